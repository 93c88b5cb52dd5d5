"""Fits a network to a table of targets."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Integers
from fewtrials.jit import routine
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


class Examples(NamedTuple):
    inputs: Singles  # [row, input]
    targets: Singles  # [row, output]
    importance: Singles  # [row, output]; 0 where an output has no target


def fit(
    network: Network,
    optimiser: Optimiser,
    examples: Examples,
    updates: int,
    batch: int,
    random: Random,
) -> None:
    """Lower the mean of importance × error² / 2 on batches of random rows.

    A batch as large as the table is the whole table, which is what RPROP is made for.
    """
    chosen = np.arange(min(batch, len(examples.inputs)))
    if len(chosen):
        room, direction = batch_for(network, len(chosen)), singles(len(network.weights))
        _fit(network, optimiser, examples, updates, random, chosen, room, direction)


@routine
def _fit(
    network: Network,
    optimiser: Optimiser,
    examples: Examples,
    updates: int,
    random: Random,
    chosen: Integers,
    batch: Batch,
    direction: Singles,
) -> None:
    (rows, width), outputs = examples.inputs.shape, examples.targets.shape[1]
    count, share = len(chosen), np.float32(1 / len(chosen))
    for _ in range(updates):
        for place in range(count):
            row = chosen[place] = random.below(rows) if count < rows else place
            for entry in range(width):
                batch.units[place * width + entry] = examples.inputs[row, entry]
        start = forward(network, batch.units, count)
        for place in range(count):
            row = chosen[place]
            for output in range(outputs):
                unit = start + place * outputs + output
                error = examples.targets[row, output] - batch.units[unit]
                batch.errors[unit] = share * examples.importance[row, output] * error
        backward(network, batch, count, direction)
        improve(optimiser, network.weights, direction)
