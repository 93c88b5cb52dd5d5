"""Rules that move weights along a direction in which the error falls."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Integers, cell
from fewtrials.jit import kernel, routine
from fewtrials.jit.outline import out_of_line
from fewtrials.values.network.layers import ONE, ZERO, Singles

OPTIMISERS = ("backpropagation", "rprop", "adam")
BACKPROPAGATION, RPROP, ADAM = range(3)

GROWTH, SHRINKAGE = np.float32(1.2), np.float32(0.5)
SHORTEST_STRIDE, LONGEST_STRIDE = np.float32(1e-6), np.float32(0.1)
MEAN_MEMORY, SQUARE_MEMORY = np.float32(0.9), np.float32(0.999)
TINY = np.float32(1e-20)  # keeps decaying sums out of the subnormal numbers, which are slow


class Optimiser(NamedTuple):
    kind: int
    step_size: float  # for RPROP, the first stride
    weight_decay: float  # Adam only: the share of a weight lost in a step, over the step size
    directions: Singles  # Adam: their running mean. RPROP: the last one
    lengths: Singles  # Adam: the running mean square. RPROP: each weight's stride
    steps: Integers


def optimiser(kind: int, weights: int, step_size: float, weight_decay: float = 0.0) -> Optimiser:
    return Optimiser(
        kind=kind,
        step_size=float(step_size),
        weight_decay=float(weight_decay),
        directions=np.zeros(weights, np.float32),
        lengths=np.full(weights, step_size if kind == RPROP else 0, np.float32),
        steps=cell(0),
    )


@routine
def improve(optimiser: Optimiser, weights: Singles, direction: Singles) -> None:
    """Take one step. `direction` is error × gradient."""
    out_of_line()
    optimiser.steps[0] += 1
    if optimiser.kind == ADAM:
        _adam(optimiser, weights, direction)
    elif optimiser.kind == RPROP:
        _rprop(optimiser, weights, direction)
    else:
        for weight in range(len(weights)):
            weights[weight] += np.float32(optimiser.step_size) * direction[weight]


@kernel
def _rprop(optimiser: Optimiser, weights: Singles, direction: Singles) -> None:
    """Riedmiller and Braun (1993), with no step after a change of sign (Igel and Hüsken, 2000)."""
    for weight in range(len(weights)):
        sign = np.sign(direction[weight])
        agreement = sign * optimiser.directions[weight]
        factor = GROWTH if agreement > ZERO else SHRINKAGE if agreement < ZERO else ONE
        stride = min(max(optimiser.lengths[weight] * factor, SHORTEST_STRIDE), LONGEST_STRIDE)
        sign = ZERO if agreement < ZERO else sign
        weights[weight] += sign * stride
        optimiser.directions[weight], optimiser.lengths[weight] = sign, stride


@kernel
def _adam(optimiser: Optimiser, weights: Singles, direction: Singles) -> None:
    """Kingma and Ba (2015), with decoupled weight decay (Loshchilov and Hutter, 2019)."""
    steps, means, squares = float(optimiser.steps[0]), optimiser.directions, optimiser.lengths
    unbiased = np.sqrt(1.0 - SQUARE_MEMORY**steps) / (1.0 - MEAN_MEMORY**steps)
    rate = np.float32(optimiser.step_size * unbiased)
    kept = np.float32(1.0 - optimiser.step_size * optimiser.weight_decay)
    for weight in range(len(weights)):
        change = direction[weight]
        mean = MEAN_MEMORY * means[weight] + (ONE - MEAN_MEMORY) * change + TINY
        square = SQUARE_MEMORY * squares[weight] + (ONE - SQUARE_MEMORY) * change * change + TINY
        weights[weight] = kept * weights[weight] + rate * mean / np.sqrt(square)
        means[weight], squares[weight] = mean, square
