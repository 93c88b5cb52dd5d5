"""What an update rule asks of a value function."""

from typing import Protocol, Self

from fewtrials.arrays import Floats

# An observation is encoded once into a slot, and then named by that slot. Learners use slots 0
# and 1 in turn. A glance is for asking only: it leaves no mark, not even a new row in a table.
GLANCE = 2
SLOTS = 3


class Values(Protocol):
    """A value for each action in each state, with an eligibility trace and a step size."""

    def encode(self, observation: Floats, slot: int) -> None: ...

    def value(self, slot: int, action: int) -> float:
        """The value under the present weights."""

    def evaluate(self, slot: int, out: Floats) -> None:
        """Write the value of every action."""

    def nudge(self, slot: int, action: int, error: float) -> None:
        """weights += step size × error × gradient"""

    def mark(self, slot: int, action: int, amount: float) -> None:
        """trace += amount × gradient"""

    def refresh(self, slot: int, action: int) -> None:
        """trace = gradient, for each weight where that is the larger in size."""

    def overlap(self, slot: int, action: int) -> float:
        """step size × trace · gradient"""

    def follow(self, error: float) -> None:
        """weights += step size × error × trace"""

    def fade(self, factor: float) -> None:
        """trace ×= factor"""

    def with_room(self, steps: int) -> Self:
        """Itself, or a larger copy if that many steps might not fit. Called from Python."""
