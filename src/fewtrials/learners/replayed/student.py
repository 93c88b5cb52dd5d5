"""A network in training."""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.randomness import Random
from fewtrials.values.network.fitting import Lesson, fit
from fewtrials.values.network.layers import Network, Singles, singles
from fewtrials.values.network.optimisers import ADAM, Optimiser, optimiser

BATCH = 128
WEIGHT_DECAY = 0.03
FEW_ROWS = 1000


class Student(NamedTuple):
    """The restless weights under an optimiser. Their running mean is what gets used."""

    network: Network
    optimiser: Optimiser

    def study(
        self, lesson: Lesson, updates: int, sparsity: float, generator: np.random.Generator
    ) -> None:
        """A weight stays at 0 unless its gradient is `sparsity` times what chance would give.

        Under Adam a step is the mean gradient over its spread, and in a table of pure noise that
        is about the root of batch / rows.
        """
        sparsity *= math.sqrt(BATCH / max(len(lesson.inputs), FEW_ROWS))
        random = Random(generator.integers(2**63, size=1, dtype=np.uint64))
        fit(self.network, self.optimiser, lesson, updates, BATCH, random, sparsity)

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
