"""All that an agent knows about its observations in advance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fewtrials.arrays import Flags, Floats


class Layout(NamedTuple):
    """The entries of an observation vector."""

    low: Floats  # bounds may be infinite, equal, or far wider than anything that occurs
    high: Floats
    whole: Flags  # the entry is an integer: a count, a position or a category
    category: Flags  # the integer is only a name; a grid's digest is one, with infinite bounds

    @property
    def width(self) -> int:
        return len(self.low)

    @property
    def discrete(self) -> bool:
        """Whether observations repeat exactly, so that each can be a state of its own."""
        return bool(self.whole.all())


def joined(layouts: list[Layout]) -> Layout:
    return Layout(*map(np.concatenate, zip(*layouts, strict=True)))


def layout_of(low: ArrayLike, high: ArrayLike, *, whole: bool, category: bool) -> Layout:
    """Entries that are all of one kind."""
    lows, highs = (np.array(bound, np.float64).ravel() for bound in (low, high))
    return Layout(lows, highs, np.full(len(lows), whole), np.full(len(lows), category))
