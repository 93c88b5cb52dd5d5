"""What a run is made of."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from fewtrials.advice.advice import Advice
from fewtrials.agents import agent_class
from fewtrials.agents.base import Agent, Context
from fewtrials.engine.bound import for_python, is_compiled
from fewtrials.engine.contracts import Actor
from fewtrials.errors import FewtrialsError
from fewtrials.memory.record import LEAVE_OUT
from fewtrials.memory.store import Memory
from fewtrials.run.environments import Recipe
from fewtrials.run.lessons.advising import take_advice
from fewtrials.run.lessons.teaching import ADVISED_AGENTS, Teaching
from fewtrials.run.model import checked_model
from fewtrials.run.options import Budget, parse_settings
from fewtrials.run.origin import Origin
from fewtrials.run.safety import Guard
from fewtrials.run.storage.packing import packed, unpacked
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.observations import Grids
from fewtrials.spaces.sensor import Sensor

# The keywords that are or name code, which a run file cannot hold.
GUARDS = ("forbid", "fallback", "controller")
FUNCTIONS = (*GUARDS, "model", "advice", "teacher")
STALE = 1.1  # a rig's policy is renewed when the steps have grown by this factor


class Parts:
    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        given: Mapping[str, Any],
    ) -> None:
        settings = dict(given)
        *guards, model, advice, teacher = (settings.pop(name, None) for name in FUNCTIONS)
        self.settings, self.agent_settings = parse_settings(settings)
        self.actions = Actions(action_space)
        self.grids: Grids = {}
        self.origin: Origin | None = None  # of a run that was fitted to logs
        self.sensor = Sensor(
            observation_space, self.actions.count, self.settings.history, self.grids
        )
        self.guard = Guard(self.actions, *guards)
        self.memory = Memory(self.sensor.layout.width, self.actions.count)
        self.recipe = Recipe()
        self.slots: tuple[object, Any] | None = None  # an environment, and the states saved in it
        self.evaluation_steps = 0
        self.aim: list[int | None] = [0, 0]  # the steps and episodes that `train` set out for
        self.settled = -1  # the real steps that the policy was last brought up to date with
        self.advice = self._blank_advice(given=advice is not None or teacher is not None)
        refiner = None if advice is None else take_advice(advice, self)
        self.teaching = Teaching(self, refiner, teacher)
        self.context = Context(
            layout=self.sensor.layout,
            actions=self.actions.count,
            memory=self.memory,
            seed=self.settings.seed,
            discount=self.settings.discount,
            restore=self.settings.restore,
            model=checked_model(model, self.settings, observation_space, action_space),
            advice=self.advice,
        )
        self.agent: Agent = agent_class(self.settings.agent)(self.context, self.agent_settings)
        self._callable: tuple[Actor, Actor] | None = None
        self.owes_cut = False  # the agent has yet to hear that its episode was left
        self.torn = False  # an error stopped the agent half way through an update
        self._snapshot: bytes | None = None  # the agent as it was last written or read

    def _blank_advice(self, given: bool) -> Advice:
        settings, layout = self.settings, self.sensor.layout
        agent = agent_class(settings.agent)
        if given and not agent.takes_advice:
            raise FewtrialsError(
                f"The agent {settings.agent!r} takes no advice. Use one of {ADVISED_AGENTS}."
            )
        values = agent.advice_values(self.agent_settings)
        values = replace(values, values=settings.advice_values or values.values)
        return Advice(layout, self.actions.count, self.memory, settings, values, settings.seed)

    def is_attended(self) -> bool:
        """Whether a teacher or an advice function needs Python at each step."""
        return self.teaching.is_attended()

    def actor(self) -> Actor:
        """The agent's actor, for calls from Python, kept up to date with its teacher."""
        own, teaching = self.own_actor(), self.teaching
        return teaching if self.memory.presses or teaching.is_attended() else own

    def own_actor(self) -> Actor:
        if self._callable is None or self._callable[0] is not self.agent.actor:
            self._callable = self.agent.actor, for_python(self.agent.actor)
        return self._callable[1]

    def spare_sensor(self) -> Sensor:
        """A sensor for observations that are not part of the record."""
        return Sensor(self.sensor.space, self.actions.count, self.settings.history)

    def leave_episode(self) -> None:
        """End the open episode, if there is one, as truncated.

        The agent learns from a cut, so it is told only before the next step. Until then the policy
        is the same, however often the run is evaluated, saved and loaded.
        """
        record = self.memory.record
        if not record.is_open():
            return
        if not record.counts[LEAVE_OUT]:  # bad input may have reached the buffers
            record.observation[:], record.mask[:] = record.origin, record.origin_mask
        record.cut()
        self.owes_cut = True

    def cut_episode(self) -> None:
        """Leave the open episode, and tell the agent now."""
        self.leave_episode()
        owed, self.owes_cut = self.owes_cut, False
        if owed and not self.torn:
            with self.learning():
                self.agent.reserve(1)
                self.actor().cut(self.memory.record.observation, self.memory.record.mask)

    @contextmanager
    def learning(self) -> Iterator[None]:
        """A block in which the agent is updated. If it is stopped there, it is not trusted."""
        try:
            yield
        except BaseException as error:
            # A compiled actor's update cannot be stopped half way.
            self.torn |= _is_from_agent(error) and not is_compiled(self.agent.actor)
            raise

    def mend(self) -> None:
        """Replace a torn agent with its last snapshot, which learns the later steps again."""
        if self.torn:
            practising, self.slots = self.agent.practising, None
            self.agent = type(self.agent)(self.context, self.agent_settings)
            self.agent.heed()
            self.agent.absorb(self.revive(self._snapshot, practising))
            self.torn, self.settled = False, -1

    def snapshot(self) -> bytes:
        seen = {"seen": np.array([self.memory.stored, self.settled])}
        state = {f"agent.{name}": array for name, array in self.agent.state().items()}
        self._snapshot = packed(seen | state)
        return self._snapshot

    def revive(self, snapshot: bytes | None, practising: bool) -> int:
        """Give a new agent that state. Returns the first stored step that it has yet to see."""
        seen = 0
        if snapshot:
            state = unpacked(snapshot)
            seen, self.settled = map(int, state.pop("seen"))
            if not 0 <= seen <= self.memory.stored:
                raise ValueError("the agent does not belong to these steps")
            self.agent.load({name.removeprefix("agent."): array for name, array in state.items()})
        self.agent.practising, self._snapshot = practising, snapshot
        self.owes_cut &= seen == self.memory.stored  # or else it reads of the cut in the steps
        return seen

    def is_offline(self) -> bool:
        """Whether all its steps come from logs."""
        return self.origin is not None and self.origin.steps == self.memory.taken

    def aim_for(self, budget: Budget) -> None:
        self.aim = [
            None if more is None else count + more
            for count, more in zip(self.counts(), (budget.steps, budget.episodes), strict=True)
        ]

    def unspent(self) -> list[int | None]:
        """The steps and episodes that the last `train` had left when it was stopped."""
        pairs = zip(self.counts(), self.aim, strict=True)
        left = [None if aim is None else aim - count for count, aim in pairs]
        if any(more is not None and more <= 0 for more in left):
            raise FewtrialsError("The run has spent its budget. Give more steps or episodes.")
        return left

    def counts(self) -> tuple[int, int]:
        """Real steps and finished episodes."""
        return self.memory.taken, self.memory.finished

    def is_stale(self) -> bool:
        """Whether the policy is well behind the last gap, or before the first, the last step."""
        memory = self.memory
        gap = memory.record.episodes.steps[memory.finished - 1] if memory.finished else memory.taken
        return self.torn or bool(gap > STALE * self.settled)

    def use_pause(self) -> None:
        """A rig can wait now, and could not in `policy`."""
        if self.memory.taken > STALE * self.settled:
            self.settle()

    def settle_if_sound(self) -> None:
        """A run that has diverged can still be closed and opened."""
        with suppress(FewtrialsError):
            self.settle()

    def settle(self) -> None:
        """Bring the policy up to date."""
        self.mend()
        self.teaching.catch_up()
        if self.settled != self.memory.taken:
            self.agent.check()
            self.agent.settle()
            self.settled = self.memory.taken


def _is_from_agent(error: BaseException) -> bool:
    """Asked afterwards, since marking each call to the agent would slow every step."""
    frames = traceback.walk_tb(error.__traceback__)
    modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
    return any(module.startswith("fewtrials.agents") for module in modules)
