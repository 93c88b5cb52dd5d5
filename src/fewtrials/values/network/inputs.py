"""Turns an observation into a network's inputs."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.jit import compiled
from fewtrials.spaces.layout import Layout
from fewtrials.values.network.layers import Singles
from fewtrials.values.scale import Scale, ScaleSettings, category_counts, scale

MOST_INPUTS = 2**14


@compiled
class Inputs(NamedTuple):
    """A number becomes one input in [-reach, reach]. A category has one for each value."""

    scale: Scale
    category: Flags
    starts: Integers  # each entry's first input, and the number of inputs
    reach: float

    def write(self, observation: Floats, out: Singles) -> None:
        for entry in range(len(self.category)):
            first, stop = self.starts[entry], self.starts[entry + 1]
            if self.category[entry]:
                for place in range(first, stop):
                    out[place] = observation[entry] - self.scale.low[entry] == place - first
            else:
                out[first] = self.reach * (2 * self.scale.unit(observation, entry) - 1)


def inputs(layout: Layout, settings: ScaleSettings, reach: float = 1.0) -> Inputs:
    counts = np.where(layout.category, category_counts(layout), 1)
    if np.isinf(counts).any():
        raise FewtrialsError(
            "A network cannot read a grid: the agent sees only a digest of it, and like grids "
            "have unlike digests. Use values='table'."
        )
    if counts.sum() > MOST_INPUTS:
        raise FewtrialsError(
            f"A network needs an input for each value of a category, {counts.sum():,.0f} in all, "
            f"and the limit is {MOST_INPUTS:,}. Use values='table'."
        )
    starts = np.cumsum([0, *counts]).astype(np.int64)
    return Inputs(scale(layout, settings), layout.category, starts, reach)
