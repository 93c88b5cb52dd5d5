"""The contract of a compiled task."""

from typing import Protocol

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.randomness import stream


class Draws(Protocol):
    def uniform(self) -> float:
        """A number in [0, 1)."""

    def below(self, limit: int) -> int:
        """An integer in [0, limit)."""

    def normal(self) -> float:
        """A standard normal number."""


class Dynamics(Protocol):
    """A task's rules: a `@compiled` NamedTuple that keeps no state of its own.

    The state is a vector that starts with the observation. Entries after it are hidden.
    """

    def start(self, state: Floats, random: Draws) -> None:
        """Write the first state of an episode."""

    def move(self, state: Floats, action: int, random: Draws) -> tuple[float, bool]:
        """Change the state in place. Return the reward, and whether the episode terminated."""

    def allow(self, state: Floats, mask: Flags) -> None:
        """Clear the flags of the actions that are not allowed."""


def is_random(dynamics: Dynamics, size: int, actions: int, moves: int = 200) -> bool:
    """Whether any move of a short random walk draws a random number."""
    walk, watched = stream(0, "walk"), stream(0, "watched")
    untouched, state, over = watched.state.copy(), np.zeros(size), True
    for _ in range(moves):
        if over:
            dynamics.start(state, walk)
        _, over = dynamics.move(state, walk.below(actions), watched)
    return bool(watched.state[0] != untouched[0])
