"""A model, an aim and some starts: all that is needed to compare rules."""

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.learners.rehearsed.rehearsal import Aim, Luck, rehearse
from fewtrials.learners.rehearsed.rules import Rule
from fewtrials.models.numeric.fitting import Model
from fewtrials.models.numeric.regression import DRAWS
from fewtrials.models.numeric.world import LANES, Singles, singles

SHOCKS = 4096


class Stage:
    def __init__(
        self, model: Model, aim: Aim, starts: Floats, horizon: int, random: np.random.Generator
    ) -> None:
        self.model, self.aim, self.starts, self.horizon = model, aim, starts, horizon
        # Real residuals keep what a normal distribution would lose: rare jumps, and correlations.
        luck = random.random(SHOCKS)
        readings = model.blur * random.standard_normal((SHOCKS, len(model.blur)))
        changes = [own[(luck * len(own)).astype(np.int64)] for own in model.residuals]
        self.shocks = singles(np.stack([np.hstack([own, readings]).T for own in changes], axis=1))

    def play(
        self, rules: Rule, random: np.random.Generator, blocks: int = DRAWS, steps: int = 0
    ) -> Singles:
        """Results [row, rule, episode] of the rules in the lanes, all with the same luck."""
        count = rules.units.shape[2]
        each = LANES // count
        starts = self.starts[random.integers(len(self.starts), size=(blocks, each))]
        states = self.inputs(np.tile(starts, (1, count, 1)).reshape(blocks * LANES, -1))
        results = self.run(rules, states, self.luck(blocks, random, count), steps or self.horizon)
        by_rule = results.reshape(-1, blocks, count, each).swapaxes(1, 2)
        return by_rule.reshape(len(results), count, -1)

    def luck(self, blocks: int, random: np.random.Generator, rules: int = 1) -> Luck:
        places = random.integers(SHOCKS, size=(blocks, LANES // rules), dtype=np.uint32)
        draws = np.arange(blocks) * max(1, DRAWS // blocks) % DRAWS
        return Luck(draws, self.shocks, np.tile(places, rules))

    def inputs(self, coordinates: Floats) -> Singles:
        return self.blocks(self.model.encoding.features(coordinates))

    def blocks(self, features: Floats) -> Singles:
        """States [block, input, lane]. The last block is filled up with zeros."""
        codes = self.model.world.codes
        padded = np.pad(features, ((0, -len(features) % LANES), (0, codes.shape[1])))
        return singles(padded.reshape(-1, LANES, padded.shape[1]).swapaxes(1, 2))

    def run(self, rules: Rule, states: Singles, luck: Luck, steps: int) -> Singles:
        each = LANES // rules.units.shape[2]
        units, outputs = rules.units.repeat(each, axis=2), rules.outputs.repeat(each, axis=2)
        spread = Rule(units, outputs, rules.grid)
        return rehearse(self.model.world, self.aim, spread, states, luck, steps)
