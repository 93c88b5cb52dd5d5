"""A feed-forward network on one flat array of weights, with batches forwards and backwards."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Integers
from fewtrials.errors import FewtrialsError
from fewtrials.jit import kernel, routine
from fewtrials.jit.outline import out_of_line
from fewtrials.jit.products import product

Singles = NDArray[np.float32]

ACTIVATIONS = ("relu", "tanh", "sigmoid", "linear")
RELU, TANH, SIGMOID, LINEAR = range(4)
MOST_WEIGHTS = 2**22
CHUNK = 128  # rows whose units fit in the processor's cache
ZERO, ONE, NO_FLOOR = np.float32(0), np.float32(1), np.float32(-np.inf)
STEEPEST = np.float32(16)  # beyond this a sigmoid is flat in single precision
LINE = 16  # numbers in a line of that cache


class Network(NamedTuple):
    sizes: Integers  # the units of each layer, inputs first
    activations: Integers  # of each layer but the inputs
    before: Integers  # how many units come before each layer, and their total number
    starts: Integers  # where each layer's weights start, and their total number
    weights: Singles  # for each layer a matrix [input, unit] and then a row of biases


class Batch(NamedTuple):
    """Room for a pass. Layer follows layer, each as [row, unit], so the inputs come first."""

    units: Singles
    errors: Singles  # laid out like the units
    turned: Singles  # one layer's weights, transposed


def singles(size: int) -> Singles:
    """Zeros that start on a cache line: a vector that straddles two takes twice as long to load."""
    room = np.zeros(size + LINE, np.float32)
    return room[-room.ctypes.data // 4 % LINE :][:size]


def batch_for(network: Network, rows: int) -> Batch:
    size, largest = rows * int(network.before[-1]), np.diff(network.starts)[1:].max(initial=1)
    return Batch(singles(size), singles(size), singles(largest))


def network(
    sizes: Sequence[int], generator: np.random.Generator, hidden: int = RELU, output: int = LINEAR
) -> Network:
    """Random weights that keep the units' spread (LeCun and others, 1998); outputs start near 0."""
    pairs = list(itertools.pairwise(sizes))
    starts = [0, *itertools.accumulate((inputs + 1) * units for inputs, units in pairs)]
    if starts[-1] > MOST_WEIGHTS:
        raise FewtrialsError(
            f"A network with layers of {list(sizes)} units needs {starts[-1]:,} weights, and the "
            f"limit is {MOST_WEIGHTS:,}. Use smaller hidden layers, or values='table'."
        )
    # A sigmoid is a quarter as steep as the others.
    gains = [4.0 if hidden == SIGMOID else math.sqrt(3)] * (len(pairs) - 1) + [0.1]
    blocks = [
        generator.uniform(-gain, gain, (inputs + 1) * units) / math.sqrt(inputs + 1)
        for gain, (inputs, units) in zip(gains, pairs, strict=True)
    ]
    weights = singles(starts[-1])
    weights[:] = np.concatenate(blocks)
    return Network(
        sizes=np.array(sizes, np.int64),
        activations=np.array([hidden] * (len(pairs) - 1) + [output], np.int64),
        before=np.cumsum([0, *sizes], dtype=np.int64),
        starts=np.array(starts, np.int64),
        weights=weights,
    )


def predict(network: Network, inputs: Singles) -> Singles:
    """[row, output]"""
    outputs = np.empty((len(inputs), network.sizes[-1]), np.float32)
    units = singles(min(len(inputs), CHUNK) * int(network.before[-1]))
    _predict(network, units, inputs.ravel(), outputs.ravel())
    return outputs


@routine
def _predict(network: Network, units: Singles, inputs: Singles, outputs: Singles) -> None:
    width, answers = network.sizes[0], network.sizes[-1]
    for first in range(0, len(inputs) // width, CHUNK):
        rows = min(CHUNK, len(inputs) // width - first)
        copy(inputs[first * width :], units, rows * width)
        start = forward(network, units, rows)
        copy(units[start:], outputs[first * answers :], rows * answers)


@routine
def forward(network: Network, units: Singles, rows: int) -> int:
    """Fill in the units from the inputs at their start. Return where the outputs start."""
    out_of_line()
    for layer in range(len(network.activations)):
        inputs, width = network.sizes[layer], network.sizes[layer + 1]
        weights, activation = network.weights[network.starts[layer] :], network.activations[layer]
        below = units[rows * network.before[layer] :]
        above, biases = below[rows * inputs :], weights[inputs * width :]
        floor = ZERO if activation == RELU else NO_FLOOR
        product(above, below, weights, biases, (rows, inputs, width), (inputs, 1), floor)
        if activation in (TANH, SIGMOID):
            _squash(above, rows * width, activation)
    return int(rows * network.before[-2])


@routine
def backward(network: Network, batch: Batch, rows: int, gradient: Singles) -> None:
    """Write the gradient of Σ error × output (Rumelhart, Hinton and Williams, 1986).

    Call `forward` first, and put the errors where it says that the outputs start.
    """
    out_of_line()
    nothing = gradient[:0]
    for layer in range(len(network.activations) - 1, -1, -1):
        inputs, width = network.sizes[layer], network.sizes[layer + 1]
        below, above = rows * network.before[layer], rows * network.before[layer + 1]
        errors, part = batch.errors[above:], gradient[network.starts[layer] :]
        _apply_slope(errors, batch.units[above:], rows * width, network.activations[layer])
        product(
            part, batch.units[below:], errors, nothing, (inputs, rows, width), (1, inputs), NO_FLOOR
        )
        batch.turned[0] = ONE  # the input of every bias
        product(
            part[inputs * width :],
            batch.turned,
            errors,
            nothing,
            (1, rows, width),
            (0, 0),
            NO_FLOOR,
        )
        if layer:
            _transpose(network.weights[network.starts[layer] :], batch.turned, inputs, width)
            product(
                batch.errors[below:],
                errors,
                batch.turned,
                nothing,
                (rows, width, inputs),
                (width, 1),
                NO_FLOOR,
            )


@kernel
def copy(source: Singles, target: Singles, count: int) -> None:
    for entry in range(count):
        target[entry] = source[entry]


@kernel
def _transpose(matrix: Singles, turned: Singles, rows: int, columns: int) -> None:
    for first in range(0, rows, LINE):
        for column in range(columns):
            for row in range(first, min(first + LINE, rows)):
                turned[np.uint64(column * rows + row)] = matrix[np.uint64(row * columns + column)]


@kernel
def _squash(units: Singles, count: int, activation: int) -> None:
    """tanh x = 2 sigmoid 2x - 1"""
    span = np.float32(2) if activation == TANH else ONE
    for unit in range(count):
        units[unit] = span / (ONE + _exp(-span * units[unit])) - (span - ONE)


@kernel
def _exp(power: np.float32) -> np.float32:
    """A Taylor series, squared five times. Unlike the C library's, it runs in vector registers."""
    power = -STEEPEST if power < -STEEPEST else STEEPEST if power > STEEPEST else power
    small, excess = power / np.float32(32), ZERO
    for term in range(7, 0, -1):
        excess = small / np.float32(term) * (ONE + excess)
    for _ in range(5):
        excess *= np.float32(2) + excess
    return ONE + excess


@kernel
def _apply_slope(errors: Singles, units: Singles, count: int, activation: int) -> None:
    if activation == RELU:
        for unit in range(count):
            errors[unit] *= np.float32(units[unit] > ZERO)
    elif activation != LINEAR:
        low = -ONE if activation == TANH else ZERO
        for unit in range(count):
            errors[unit] *= (units[unit] - low) * (ONE - units[unit])


def is_sound(found: Network) -> bool:
    """Whether the parts fit together. Compiled code checks no index."""
    sizes = found.sizes
    starts = np.cumsum([0, *((sizes[:-1] + 1) * sizes[1:])])
    return bool(
        sizes.min() > 0
        and np.array_equal(found.starts, starts)
        and np.array_equal(found.before, np.cumsum([0, *sizes]))
        and found.activations.shape == (len(sizes) - 1,)
        and found.weights.shape == (starts[-1],)
    )
