"""What a run is made of."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym

from fewtrials.advice.advice import Advice
from fewtrials.agents import agent_class
from fewtrials.agents.base import Agent, Context
from fewtrials.engine.bound import for_python
from fewtrials.engine.contracts import Actor
from fewtrials.errors import FewtrialsError
from fewtrials.memory.record import LEAVE_OUT
from fewtrials.memory.store import Memory
from fewtrials.run.advising import take_advice
from fewtrials.run.environments import Recipe
from fewtrials.run.model import checked_model
from fewtrials.run.options import Budget, parse_settings
from fewtrials.run.origin import Origin
from fewtrials.run.safety import Guard
from fewtrials.run.teaching import ADVISED_AGENTS, Teaching
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.observations import Grids
from fewtrials.spaces.sensor import Sensor


class Parts:
    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        given: Mapping[str, Any],
    ) -> None:
        settings = dict(given)
        functions = {
            name: settings.pop(name, None) for name in ("forbid", "fallback", "controller")
        }
        model, advice, teacher = (settings.pop(key, None) for key in ("model", "advice", "teacher"))
        self.settings, self.agent_settings = parse_settings(settings)
        self.actions = Actions(action_space)
        self.grids: Grids = {}
        self.origin: Origin | None = None  # of a run that was fitted to logs
        self.sensor = Sensor(
            observation_space, self.actions.count, self.settings.history, self.grids
        )
        self.guard = Guard(self.actions, **functions)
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

    def cut_episode(self) -> None:
        """End the open episode, if there is one, as truncated."""
        record = self.memory.record
        if not record.is_open():
            return
        if not record.counts[LEAVE_OUT]:  # bad input may have reached the buffers
            record.observation[:], record.mask[:] = record.origin, record.origin_mask
        record.cut()
        self.agent.reserve(1)
        self.actor().cut(record.observation, record.mask)

    def is_offline(self) -> bool:
        """Whether all its steps come from logs."""
        return self.origin is not None and self.origin.steps == self.memory.taken

    def aim_for(self, budget: Budget) -> None:
        self.aim = [
            None if more is None else count + more
            for count, more in zip(self._counts(), (budget.steps, budget.episodes), strict=True)
        ]

    def unspent(self) -> list[int | None]:
        """The steps and episodes that the last `train` had left when it was stopped."""
        pairs = zip(self._counts(), self.aim, strict=True)
        left = [None if aim is None else aim - count for count, aim in pairs]
        if any(more is not None and more <= 0 for more in left):
            raise FewtrialsError("The run has spent its budget. Give more steps or episodes.")
        return left

    def _counts(self) -> tuple[int, int]:
        return self.memory.taken, self.memory.finished

    def settle(self) -> None:
        """Bring the policy up to date."""
        self.teaching.catch_up()
        if self.settled != self.memory.taken:
            self.agent.check()
            self.agent.settle()
            self.settled = self.memory.taken
