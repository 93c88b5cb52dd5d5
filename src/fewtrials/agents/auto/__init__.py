"""The default agent. It hands the work to the method that suits the observations."""

import math
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, cast

import numpy as np

from fewtrials.agents.auto.settings import AutoSettings
from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State
from fewtrials.engine.bound import for_python
from fewtrials.engine.contracts import Actor
from fewtrials.memory.record import DEPTH
from fewtrials.memory.steps import Step
from fewtrials.spaces.layout import Layout

if TYPE_CHECKING:
    from fewtrials.agents.auto.numeric import NumericAuto

METHODS = {
    "discrete": "fewtrials.agents.auto.discrete:DiscreteAuto",
    "numeric": "fewtrials.agents.auto.numeric:NumericAuto",
    "network": "fewtrials.agents.auto.network:NetworkAuto",
}
MEASUREMENT = 1000  # an integer with that many values is a reading, not the name of a state


def first_method(layout: Layout) -> str:
    spans = layout.high - layout.low
    measured = (spans[~layout.category] >= MEASUREMENT).any()
    return (
        "discrete"
        if layout.discrete and (np.isinf(spans[layout.category]).any() or not measured)
        else "numeric"
    )


class AutoAgent(Agent):
    """The numeric method may hand over to another. It answers until that one has done better."""

    Settings = AutoSettings
    needs_steps = True
    can_restore = True
    takes_advice = True

    def __init__(self, context: Context, settings: AutoSettings) -> None:
        self.context, self.settings = context, settings
        self._on_rig, self._room = False, 0
        self._start(first_method(context.layout))
        self.answerer = self.method
        self._may_hand_over = self.name == "numeric"
        self._handed_over, self._to_beat = 0, -math.inf  # the stored steps then, and the return

    @property
    def actor(self) -> Actor:  # type: ignore[override]
        return self if self._may_hand_over else self.method.actor

    @property
    def on_rig(self) -> bool:
        return self._on_rig

    @on_rig.setter
    def on_rig(self, value: bool) -> None:
        self._on_rig = self.method.on_rig = value

    def act(self, observation: Floats, mask: Flags) -> int:
        return self._driver().act(observation, mask)

    def observe(self, step: Step) -> None:
        at_gap = step.terminated or step.truncated
        if not self._hand_over(at_gap):
            self._driver().observe(step)
        if at_gap:
            self._compare()

    def cut(self, observation: Floats, mask: Flags) -> None:
        self._driver().cut(observation, mask)

    def absorb(self, first: int) -> None:
        if not self._hand_over(at_gap=True):
            self.method.absorb(first)
        self._compare()

    def policy(self, observation: Floats, mask: Flags) -> int:
        return self.answerer.policy(observation, mask)

    def state(self) -> State:
        methods = list(METHODS)
        state = {"method": np.array([methods.index(self.name), self._handed_over, self._to_beat])}
        state |= {f"driver.{key}": array for key, array in self.method.state().items()}
        if self.answerer is not self.method:
            state |= {f"answerer.{key}": array for key, array in self.answerer.state().items()}
        return state

    def load(self, state: Mapping[str, Array]) -> None:
        def part(prefix: str) -> State:
            return {k.removeprefix(prefix): a for k, a in state.items() if k.startswith(prefix)}

        number, handed_over, self._to_beat = state["method"].tolist()
        self._handed_over = int(handed_over)
        if (name := list(METHODS)[int(number)]) != self.name:
            self._start(name)
        self.method.load(part("driver."))
        if earlier := part("answerer."):
            self.answerer.load(earlier)
        else:
            self.answerer = self.method

    def greedy(self) -> Actor | None:
        return self.answerer.greedy()

    def portable(self) -> object:
        return self.answerer.portable()

    def reserve(self, steps: int) -> None:
        self._room = steps
        self.method.reserve(steps)

    def forget_slots(self) -> None:
        self.method.forget_slots()

    def heed(self) -> None:
        self.method.heed()

    def think(self) -> None:
        self.method.think()

    def may_pause(self) -> bool:
        return self.settings.may_think(self.on_rig, int(self.context.memory.record.counts[DEPTH]))

    def settle(self) -> None:
        if self.answerer is self.method:
            self.method.settle()

    def check(self) -> None:
        self.method.check()

    def action_values(self, observation: Floats) -> Floats | None:
        return self.answerer.action_values(observation)

    def expected_return(self) -> float | None:
        return self.method.expected_return() if self.answerer is self.method else self._to_beat

    def _start(self, name: str) -> None:
        self.name = name
        self.method: Agent = pkgutil.resolve_name(METHODS[name])(self.context, self.settings)
        self.method.on_rig = self._on_rig
        self._bound: tuple[Actor, Actor] | None = None

    def _driver(self) -> Actor:
        if self._bound is None or self._bound[0] is not self.method.actor:
            self._bound = self.method.actor, for_python(self.method.actor)
        return self._bound[1]

    def _hand_over(self, at_gap: bool) -> bool:
        if self.name != "numeric":
            return False
        from fewtrials.agents.auto.handover import successor  # SciPy is slow to import

        numeric = cast("NumericAuto", self.method)
        if not numeric.may_think(at_gap) or (name := successor(numeric, at_gap)) is None:
            return False
        self._start(name)
        self._handed_over, proven = self.context.memory.stored, numeric.proven_return()
        if name == "network" and proven is not None:
            numeric.answer, self._to_beat = numeric.plan, proven
        else:
            self.answerer = self.method
        self.method.absorb(0)
        self.method.reserve(self._room)
        return True

    def _compare(self) -> None:
        if self.answerer is not self.method:
            from fewtrials.agents.auto.handover import recent_return

            recent = recent_return(self.context.memory, self._handed_over)
            if recent is not None and recent >= self._to_beat:
                self.answerer = self.method
