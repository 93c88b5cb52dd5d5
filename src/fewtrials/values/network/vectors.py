"""Arithmetic in place on vectors as long as a network's weights."""

import numpy as np

from fewtrials.jit import routine
from fewtrials.jit.outline import out_of_line
from fewtrials.values.network.layers import ZERO, Singles
from fewtrials.values.network.optimisers import TINY


@routine
def add(total: Singles, part: Singles, amount: np.float32) -> None:
    out_of_line()
    for entry in range(len(total)):
        total[entry] += amount * part[entry]


@routine
def keep_larger(kept: Singles, offered: Singles) -> None:
    out_of_line()
    for entry in range(len(kept)):
        kept[entry] = offered[entry] if abs(offered[entry]) > abs(kept[entry]) else kept[entry]


@routine
def dot(left: Singles, right: Singles) -> float:
    out_of_line()
    total = 0.0
    for entry in range(len(left)):
        total += float(left[entry] * right[entry])
    return total


@routine
def shrink(vector: Singles, factor: np.float32) -> None:
    out_of_line()
    for entry in range(len(vector)):
        shrunk = vector[entry] * factor
        vector[entry] = shrunk if abs(shrunk) > TINY else ZERO
