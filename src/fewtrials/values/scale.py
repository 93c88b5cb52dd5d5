"""Brings each entry of an observation into [0, 1]."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.errors import FewtrialsError
from fewtrials.jit import compiled
from fewtrials.settings import setting
from fewtrials.spaces.layout import Layout

UNBOUNDED = 1e15  # spaces often write the largest float or integer for "no bound"


@dataclass(frozen=True)
class ScaleSettings:
    low: tuple[float, ...] | None = setting(None, "Lowest useful value of each observed number.")
    high: tuple[float, ...] | None = setting(None, "Highest useful value of each observed number.")


@compiled
class Scale(NamedTuple):
    low: Floats
    factor: Floats
    squashed: Flags

    def unit(self, observation: Floats, entry: int) -> float:
        number = float((observation[entry] - self.low[entry]) * self.factor[entry])
        if self.squashed[entry]:
            number = 0.5 + 0.5 * number / (1.0 + abs(number))
        # Written so that NaN becomes 0 too: the result is used as an index.
        return min(number, 1.0) if number > 0.0 else 0.0


def scale(layout: Layout, settings: ScaleSettings) -> Scale:
    """Linear between finite bounds; x / (1 + |x|) where one is missing."""
    low, high = layout.low, layout.high
    for name, given in (("low", settings.low), ("high", settings.high)):
        if given is not None and len(given) != layout.width:
            raise FewtrialsError(f"{name} needs {layout.width} numbers, not {len(given)}.")
    low = low if settings.low is None else np.where(layout.category, low, settings.low)
    high = high if settings.high is None else np.where(layout.category, high, settings.high)
    if (low > high).any():
        raise FewtrialsError(f"low {low.tolist()} must not exceed high {high.tolist()}.")
    squashed = (low < -UNBOUNDED) | (high > UNBOUNDED)
    low, high = np.where(squashed, 0.0, low), np.where(squashed, 1.0, high)
    return Scale(low, 1 / np.where(high > low, high - low, 1.0), squashed)


def category_counts(layout: Layout) -> Floats:
    """How many values each category has (infinite for a grid), and 0 for other entries."""
    return np.where(layout.category, layout.high - layout.low + 1, 0.0)
