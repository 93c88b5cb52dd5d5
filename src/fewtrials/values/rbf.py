"""Gaussians on a grid. They are separable, and negligible beyond a few spacings."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.jit import compiled
from fewtrials.settings import setting
from fewtrials.spaces.layout import Layout
from fewtrials.values.linear import MOST_WEIGHTS, Indices
from fewtrials.values.scale import Scale, ScaleSettings, category_counts, scale

MOST_ACTIVE = 2**16
USUAL_SIZE = 4096


@dataclass(frozen=True)
class RbfSettings(ScaleSettings):
    centres: int | None = setting(
        None, "RBF: centres along each number; 40, or fewer for many numbers.", least=2, most=10**4
    )
    width: float = setting(1.0, "RBF: σ, in spacings of the centres.", least=0.1, most=100)
    reach: float = setting(4.0, "RBF: a Gaussian counts as 0 beyond this many σ.", least=1, most=25)
    constant: float = setting(0.0, "RBF: strength of one more feature that is always on.", least=0)


@compiled
class Rbf(NamedTuple):
    """The outer centres lie on the bounds. The last entry varies fastest; the constant is last."""

    scale: Scale
    category: Flags  # each value of a category has Gaussians of its own
    sides: Integers
    windows: Integers  # how many of the nearest centres count, for each entry
    sharpness: float  # 1 / 2σ², in spacings
    constant: float
    features: int

    def encode(self, observation: Floats, indices: Indices, strengths: Floats, learn: bool) -> int:
        indices[0], strengths[0] = 0, 1.0
        active, stride = 1, 1
        for entry in range(len(self.sides) - 1, -1, -1):
            side, window = self.sides[entry], self.windows[entry]
            position = self.scale.unit(observation, entry) * (side - 1)
            first = max(0, min(math.floor(position + 1 - window / 2), side - window))
            # From the far end, so that the block being multiplied is overwritten last.
            for offset in range(window - 1, -1, -1):
                distance = 0.0 if self.category[entry] else position - (first + offset)
                gaussian = math.exp(-self.sharpness * distance * distance)
                shift, block = (first + offset) * stride, offset * active
                for earlier in range(active):
                    place = np.uint32(block + earlier)
                    indices[place] = indices[earlier] + shift
                    strengths[place] = strengths[earlier] * gaussian
            active *= window
            stride *= side
        if self.constant:
            indices[active], strengths[active] = stride, self.constant
            active += 1
        return active

    def size(self) -> int:
        return self.features

    def most_active(self) -> int:
        return int(self.windows.prod()) + 1

    def with_room(self, steps: int) -> "Rbf":
        return self


def rbf(layout: Layout, settings: RbfSettings) -> Rbf:
    numbers = max(1, int((~layout.category).sum()))
    centres = settings.centres or max(2, min(40, int(USUAL_SIZE ** (1 / numbers) + 1e-9)))
    window = min(centres, math.ceil(2 * settings.reach * settings.width))
    sides = np.where(layout.category, category_counts(layout), centres)
    windows = np.where(layout.category, 1, window)
    if math.prod(sides.tolist()) > MOST_WEIGHTS or math.prod(windows.tolist()) > MOST_ACTIVE:
        raise FewtrialsError(
            "This observation has too many numbers or categories for a grid of Gaussians. "
            "Use fewer centres, or values='tiles' or 'table'."
        )
    return Rbf(
        scale=scale(layout, settings),
        category=layout.category,
        sides=sides.astype(np.int64),
        windows=windows,
        sharpness=0.5 / settings.width**2,
        constant=settings.constant,
        features=int(sides.prod()) + bool(settings.constant),
    )
