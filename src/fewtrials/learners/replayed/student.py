"""A network in training."""

from typing import NamedTuple

import numpy as np

from fewtrials.randomness import Random
from fewtrials.values.network.fitting import Lesson, fit
from fewtrials.values.network.layers import Network, Singles, singles
from fewtrials.values.network.optimisers import ADAM, Optimiser, optimiser

BATCH = 128
WEIGHT_DECAY = 0.03


class Student(NamedTuple):
    """The restless weights under an optimiser. Their running mean is what gets used."""

    network: Network
    optimiser: Optimiser

    def study(self, lesson: Lesson, updates: int, generator: np.random.Generator) -> None:
        random = Random(generator.integers(2**63, size=1, dtype=np.uint64))
        fit(self.network, self.optimiser, lesson, updates, BATCH, random)

    def blend_into(self, mean: Singles, share: float) -> None:
        mean += np.float32(share) * (self.network.weights - mean)


def student(mean: Network, step_size: float) -> Student:
    rule = optimiser(ADAM, len(mean.weights), step_size, WEIGHT_DECAY)
    return Student(with_weights(mean, mean.weights), rule)


def with_weights(shape: Network, weights: Singles) -> Network:
    """A network with its own copy of those weights."""
    copy = singles(len(weights))
    copy[:] = weights
    return shape._replace(weights=copy)
