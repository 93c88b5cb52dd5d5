"""A task's rules with a state and a time limit: what the compiled loop steps."""

from typing import NamedTuple

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.jit import compiled
from fewtrials.randomness import Random
from fewtrials.tasks.dynamics import Dynamics

NO_LIMIT = 2**62


@compiled
class Simulation(NamedTuple):
    dynamics: Dynamics
    state: Floats
    elapsed: Integers
    limit: int
    random: Random

    def reset(self, seed: int, observation: Floats, mask: Flags) -> None:
        self.random.reseed(seed)
        self.elapsed[0] = 0
        self.dynamics.start(self.state, self.random)
        self.show(observation, mask)

    def step(self, action: int, observation: Floats, mask: Flags) -> tuple[float, bool, bool]:
        reward, terminated = self.dynamics.move(self.state, action, self.random)
        self.elapsed[0] += 1
        self.show(observation, mask)
        return float(reward), bool(terminated), bool(self.elapsed[0] >= self.limit)

    def show(self, observation: Floats, mask: Flags) -> None:
        for entry in range(len(observation)):
            observation[entry] = self.state[entry]
        for action in range(len(mask)):
            mask[action] = True
        self.dynamics.allow(self.state, mask)
