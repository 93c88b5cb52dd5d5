"""An agent whose whole state is one compiled actor."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from fewtrials.agents.base import Agent, Context
from fewtrials.arrays import Array, Flags, Floats, State, flatten, unflatten
from fewtrials.engine.bound import MASK, VECTOR
from fewtrials.engine.replay import replay
from fewtrials.exploration.greedy import first_best
from fewtrials.jit import bind, compiled
from fewtrials.memory.steps import Step

REPLAY_CHUNK = 50_000


class Rater(Protocol):
    def rate(self, observation: Floats, out: Floats) -> None:
        """Write what each action is worth, and change nothing that training depends on."""


@compiled
class Greedy(NamedTuple):
    """Takes the best-rated action and learns nothing."""

    rater: Rater
    scores: Floats

    def act(self, observation: Floats, mask: Flags) -> int:
        self.rater.rate(observation, self.scores)
        return first_best(self.scores, mask)

    def observe(self, step: Step) -> None:
        pass

    def cut(self, observation: Floats, mask: Flags) -> None:
        pass


def with_room(component: Any, steps: int) -> Any:
    """The component, or a copy in which each part that grows has room for that many steps."""
    if hasattr(component, "with_room"):
        return component.with_room(steps)
    if not isinstance(component, tuple):
        return component
    parts = [with_room(part, steps) for part in component]
    same = all(new is old for new, old in zip(parts, component, strict=True))
    return component if same else type(component)(*parts)


class ComponentAgent(Agent):
    """The actor is an `Actor` and a `Rater`."""

    actor: Any

    def __init__(self, context: Context, actor: Any) -> None:
        self.context, self.actor = context, actor
        self._scores = np.zeros(context.actions)
        self._bound: tuple[object, Callable[[Floats, Flags], int]] | None = None

    def greedy(self) -> Greedy:
        return Greedy(self.actor, self._scores)

    def policy(self, observation: Floats, mask: Flags) -> int:
        if self._bound is None or self._bound[0] is not self.actor:
            self._bound = self.actor, bind(Greedy.act, self.greedy(), later=(VECTOR, MASK))
        return self._bound[1](observation, mask)

    def action_values(self, observation: Floats) -> Floats:
        self.policy(observation, np.ones(self.context.actions, np.bool_))
        return self._scores.copy()

    def reserve(self, steps: int) -> None:
        self.actor = with_room(self.actor, steps)

    def absorb(self, first: int) -> None:
        steps, stored = self.context.memory.record.steps, self.context.memory.stored
        for start in range(first, stored, REPLAY_CHUNK):
            stop = min(stored, start + REPLAY_CHUNK)
            self.reserve(stop - start)
            bind(replay, self.actor, steps, start, stop)()

    def state(self) -> State:
        return flatten(self.actor)

    def load(self, state: Mapping[str, Array]) -> None:
        self.actor = unflatten(self.actor, state)
