"""Plays a fitted log's policy in an environment, whose spaces may be larger than the log's."""

from fewtrials.arrays import Flags, Floats
from fewtrials.memory.store import Memory
from fewtrials.run.driving.gym_task import GymTask
from fewtrials.run.environments import Env
from fewtrials.run.logs.encoding import places_of
from fewtrials.run.parts import Parts
from fewtrials.run.policy import Policy, UnknownState
from fewtrials.run.safety import Guard
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.sensor import Sensor


class Trial:
    """The task and its actor in one. It keeps to its own buffers, which have the task's sizes."""

    def __init__(self, parts: Parts, env: Env, memory: Memory, limit: int) -> None:
        actions = Actions(env.action_space)
        self.parts, self.policy = parts, Policy(parts)
        self.sensor = Sensor(env.observation_space, actions.count, 1, {})
        self.task = GymTask(env, self.sensor, Guard(actions), memory, limit)
        self.buffers = Memory(self.sensor.layout.width, actions.count).record
        self.places = places_of(parts.actions, actions)
        self.unknown = 0

    def reset(self, seed: int, observation: Floats, mask: Flags) -> None:
        self.task.reset(seed, self.buffers.observation, self.buffers.mask)

    def step(self, action: int, observation: Floats, mask: Flags) -> tuple[float, bool, bool]:
        return self.task.step(action, self.buffers.observation, self.buffers.mask)

    def act(self, observation: Floats, mask: Flags) -> int:
        seen, allowed = self.sensor.decode(self.buffers.observation), self.buffers.mask[self.places]
        if not allowed.any():
            self.unknown += 1
            return int(self.buffers.mask.argmax())
        try:
            index = self.policy.index(seen, allowed, first=self.task.elapsed == 0)
        except UnknownState:
            self.unknown += 1
            index = self.policy.guess(seen, allowed)
        return int(self.places[index])
