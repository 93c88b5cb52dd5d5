"""Fits a network to a table of targets."""

from typing import NamedTuple, Protocol

import numpy as np

from fewtrials.arrays import Integers
from fewtrials.jit import compiled, routine
from fewtrials.randomness import Random
from fewtrials.values.network.layers import (
    Batch,
    Network,
    Singles,
    backward,
    batch_for,
    forward,
    singles,
)
from fewtrials.values.network.optimisers import Optimiser, improve


class Lesson(Protocol):
    """A table of inputs, and a loss for each of its rows.

    A row may hold several inputs one after the other. Its loss then sees all their outputs.
    """

    @property
    def inputs(self) -> Singles: ...

    def blame(self, row: int, outputs: Singles, errors: Singles) -> None:
        """Write how steeply the row's loss falls as each output rises."""


@compiled
class Examples(NamedTuple):
    """The loss is importance × error² / 2."""

    inputs: Singles  # [row, input]
    targets: Singles  # [row, output]
    importance: Singles  # [row, output]; 0 where an output has no target

    def blame(self, row: int, outputs: Singles, errors: Singles) -> None:
        for output in range(len(errors)):
            error = self.targets[row, output] - outputs[output]
            errors[output] = self.importance[row, output] * error


def fit(
    network: Network,
    optimiser: Optimiser,
    lesson: Lesson,
    updates: int,
    batch: int,
    random: Random,
    sparsity: float = 0.0,
) -> None:
    """Lower the mean loss on batches of random rows.

    A batch as large as the table is the whole table, which is what RPROP is made for.
    Each update also moves every weight towards 0, by `sparsity` times the step size.
    """
    chosen = np.arange(min(batch, len(lesson.inputs)))
    if len(chosen):
        together = lesson.inputs.shape[1] // int(network.sizes[0])
        room, direction = batch_for(network, together * len(chosen)), singles(len(network.weights))
        pull = np.float32(sparsity * optimiser.step_size)
        _fit(network, optimiser, lesson, updates, random, chosen, room, direction, pull)


@routine
def _fit(
    network: Network,
    optimiser: Optimiser,
    lesson: Lesson,
    updates: int,
    random: Random,
    chosen: Integers,
    batch: Batch,
    direction: Singles,
    pull: np.float32,
) -> None:
    rows, width = lesson.inputs.shape
    together = width // network.sizes[0]
    outputs = together * network.sizes[-1]
    count, share = len(chosen), np.float32(1 / len(chosen))
    for _ in range(updates):
        for place in range(count):
            row = chosen[place] = random.below(rows) if count < rows else place
            for entry in range(width):
                batch.units[place * width + entry] = lesson.inputs[row, entry]
        start = forward(network, batch.units, together * count)
        for place in range(count):
            first, stop = start + place * outputs, start + (place + 1) * outputs
            lesson.blame(chosen[place], batch.units[first:stop], batch.errors[first:stop])
        for unit in range(start, start + count * outputs):
            batch.errors[unit] *= share
        backward(network, batch, together * count, direction)
        improve(optimiser, network.weights, direction)
        for weight in range(len(direction) if pull else 0):
            network.weights[weight] -= min(max(network.weights[weight], -pull), pull)
