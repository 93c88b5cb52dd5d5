"""The cross-entropy method (Rubinstein, 1999) over linear rules."""

from collections.abc import Sequence

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.learners.rehearsed.rehearsal import LIFE, VALUE
from fewtrials.learners.rehearsed.rules import Rule, no_grid
from fewtrials.learners.rehearsed.stage import Stage

POPULATION = 64
ELITE = 10
SHORTEST = 100  # steps of a rehearsal


class Family:
    """Linear rules as vectors. They ignore what does not matter."""

    def __init__(self, stage: Stage) -> None:
        model = stage.model
        self.actions = len(model.world.codes)
        self.heeded = np.append(np.isin(model.encoding.owners, model.world.moving), True)

    def rules(self, vectors: Floats) -> Rule:
        units = np.zeros((self.actions, len(self.heeded), len(vectors)), np.float32)
        units[:, self.heeded] = vectors.T.reshape(self.actions, -1, len(vectors))
        outputs = np.zeros((self.actions, 0, len(vectors)), np.float32)
        return Rule(units, outputs, no_grid(self.actions))

    def vector(self, rule: Rule) -> Floats:
        """Only differences of scores count, so their level and scale are free."""
        units = rule.units[:, self.heeded, 0] - rule.units[:, self.heeded, 0].mean(axis=0)
        return np.asarray(units.ravel() / (units.std() or 1.0))

    def guesses(self, count: int, random: np.random.Generator) -> Floats:
        """Random vectors. Half treat the actions as levels of one force, and heed few features."""
        vectors = random.normal(size=(count, self.actions, self.heeded.sum()))
        pushes = random.normal(size=(count // 2, 1, self.heeded.sum()))
        pushes *= np.where(random.random(pushes.shape) < 0.5, 1.7, 0.1)
        vectors[: count // 2] = np.linspace(-1, 1, self.actions)[:, None] * pushes
        return vectors.reshape(count, -1)


def search(
    stage: Stage, known: Sequence[Rule], generations: int, blocks: int, random: np.random.Generator
) -> Rule:
    """The best rule found, starting from known ones and from guesses."""
    family, steps = Family(stage), stage.horizon
    vectors, share = family.guesses(2 * POPULATION, random), POPULATION // len(known)
    for place, rule in enumerate(known):
        near = vectors[::-1][place * share : (place + 1) * share]
        near[:] = family.vector(rule) + np.linspace(0, 0.6, share)[:, None] * near
    for generation in range(generations):
        # The first generation is twice as large, so it gets twice the blocks.
        results = stage.play(
            family.rules(vectors), random, blocks * len(vectors) // POPULATION, steps
        )
        order = np.argsort(-results[VALUE].mean(axis=1), kind="stable")[:ELITE]
        # Once good rules end their episodes early, the rest need not be followed for long.
        steps = min(stage.horizon, max(SHORTEST, int(1.5 * results[LIFE, order[:3]].max())))
        elite = vectors[order]
        vectors = _offspring(elite, 0.25 * (1 - generation / generations) ** 2 + 0.02, random)
    finalists = np.concatenate([vectors[:1], elite[:7]])
    values = stage.play(family.rules(finalists), random, max(1, blocks // 2), steps)[VALUE]
    return family.rules(finalists[[values.mean(axis=1).argmax()]])


def _offspring(elite: Floats, jitter: float, random: np.random.Generator) -> Floats:
    """The elite's mean, its best three, and draws from a normal distribution fitted to it."""
    weights = np.log(len(elite) + 0.5) - np.log(np.arange(1, len(elite) + 1))
    weights /= weights.sum()
    mean = weights @ elite
    along = (random.normal(size=(POPULATION, len(elite))) * np.sqrt(weights)) @ (elite - mean)
    vectors = mean + along + jitter * random.normal(size=along.shape)
    vectors[0], vectors[1:4] = mean, elite[:3]
    return np.asarray(vectors)
