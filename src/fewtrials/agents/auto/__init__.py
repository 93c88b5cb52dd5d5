"""The default agent. It hands the work to the method that suits the observations."""

import pkgutil
from collections.abc import Mapping

from fewtrials.agents.auto.settings import AutoSettings
from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State
from fewtrials.engine.contracts import Actor

METHODS = {
    "discrete": "fewtrials.agents.auto.discrete:DiscreteAuto",
    "numeric": "fewtrials.agents.auto.numeric:NumericAuto",
}


class AutoAgent(Agent):
    Settings = AutoSettings
    needs_steps = True
    can_restore = True

    def __init__(self, context: Context, settings: AutoSettings) -> None:
        name = "discrete" if context.layout.discrete else "numeric"
        self.method: Agent = pkgutil.resolve_name(METHODS[name])(context, settings)

    @property
    def actor(self) -> Actor:  # type: ignore[override]
        return self.method.actor

    @property
    def on_rig(self) -> bool:
        return self.method.on_rig

    @on_rig.setter
    def on_rig(self, value: bool) -> None:
        self.method.on_rig = value

    def policy(self, observation: Floats, mask: Flags) -> int:
        return self.method.policy(observation, mask)

    def state(self) -> State:
        return self.method.state()

    def load(self, state: Mapping[str, Array]) -> None:
        self.method.load(state)

    def absorb(self, first: int) -> None:
        self.method.absorb(first)

    def greedy(self) -> Actor | None:
        return self.method.greedy()

    def reserve(self, steps: int) -> None:
        self.method.reserve(steps)

    def think(self) -> None:
        self.method.think()

    def settle(self) -> None:
        self.method.settle()

    def check(self) -> None:
        self.method.check()

    def action_values(self, observation: Floats) -> Floats | None:
        return self.method.action_values(observation)

    def expected_return(self) -> float | None:
        return self.method.expected_return()
