"""A model, an aim and some starts: all that is needed to compare rules."""

from dataclasses import dataclass

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.learners.rehearsed.rehearsal import Aim, rehearse
from fewtrials.learners.rehearsed.rules import Rule
from fewtrials.models.numeric.fitting import Model
from fewtrials.models.numeric.regression import DRAWS
from fewtrials.models.numeric.world import LANES, Singles, singles

NOISE_ROWS = 1021  # a prime, so that the rows come round to other coordinates


@dataclass(frozen=True)
class Stage:
    model: Model
    aim: Aim
    starts: Floats  # coordinates
    horizon: int

    def play(
        self, rules: Rule, random: np.random.Generator, blocks: int = DRAWS, steps: int = 0
    ) -> Singles:
        """Results [row, rule, episode] of the rules in the lanes, all with the same luck."""
        count = rules.units.shape[2]
        each = LANES // count
        starts = self.starts[random.integers(len(self.starts), size=(blocks, each))]
        states = self.inputs(np.tile(starts, (1, count, 1)).reshape(blocks * LANES, -1))
        noise = np.tile(random.standard_normal((NOISE_ROWS, each), np.float32), count)
        draws = np.arange(blocks) * max(1, DRAWS // blocks) % DRAWS
        results = self.run(rules, states, draws, noise, steps or self.horizon)
        return (
            results.reshape(-1, blocks, count, each).swapaxes(1, 2).reshape(len(results), count, -1)
        )

    def inputs(self, coordinates: Floats) -> Singles:
        """States [block, input, lane]. The last block is filled up with zeros."""
        features = self.model.encoding.features(coordinates)
        padded = np.pad(
            features, ((0, -len(features) % LANES), (0, self.model.world.codes.shape[1]))
        )
        return singles(padded.reshape(-1, LANES, padded.shape[1]).swapaxes(1, 2))

    def run(
        self, rules: Rule, states: Singles, draws: object, noise: Singles, steps: int
    ) -> Singles:
        each = LANES // rules.units.shape[2]
        spread = Rule(
            rules.units.repeat(each, axis=2), rules.outputs.repeat(each, axis=2), rules.grid
        )
        return rehearse(self.model.world, self.aim, spread, states, np.asarray(draws), noise, steps)
