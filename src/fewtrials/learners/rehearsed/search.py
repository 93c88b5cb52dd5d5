"""The cross-entropy method (Rubinstein, 1999) over linear rules and small networks."""

from collections.abc import Sequence

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.learners.rehearsed.rehearsal import LIFE, VALUE
from fewtrials.learners.rehearsed.rules import Rule, no_grid
from fewtrials.learners.rehearsed.stage import Stage
from fewtrials.models.numeric.world import singles

POPULATION = 64
ELITE = 10
HIDDEN = 6
SHORTEST = 100  # steps of a rehearsal


class Family:
    """Rules with that many hidden units, as vectors. They ignore what does not matter."""

    def __init__(self, stage: Stage, hidden: int) -> None:
        model = stage.model
        self.actions, self.hidden = len(model.world.codes), hidden
        self.heeded = np.append(np.isin(model.encoding.owners, model.world.moving), True)
        self.weights = (self.actions + hidden) * int(self.heeded.sum())
        self.size = self.weights + self.actions * hidden

    def rules(self, vectors: Floats) -> Rule:
        units = np.zeros((self.actions + self.hidden, len(self.heeded), len(vectors)), np.float32)
        units[:, self.heeded] = vectors.T[: self.weights].reshape(len(units), -1, len(vectors))
        outputs = vectors.T[self.weights :].reshape(self.actions, self.hidden, len(vectors))
        return Rule(units, singles(outputs), no_grid(self.actions))

    def vector(self, rule: Rule, random: np.random.Generator) -> Floats:
        """A rule of this family or a linear one, which gets hidden units that do nothing yet."""
        units = random.normal(size=(self.actions + self.hidden, self.heeded.sum()))
        outputs = np.zeros((self.actions, self.hidden))
        units[: len(rule.units)] = rule.units[:, self.heeded, 0]
        outputs[:, : rule.outputs.shape[1]] = rule.outputs[..., 0]
        # Only differences of scores count, so their level and scale are free.
        units[: self.actions] -= units[: self.actions].mean(axis=0)
        scale = (
            np.sqrt(np.mean(units[: self.actions] ** 2) + np.sum(outputs**2) / units.size) or 1.0
        )
        units[: self.actions] /= scale
        return np.concatenate([units.ravel(), outputs.ravel() / scale])

    def guesses(self, count: int, random: np.random.Generator) -> Floats:
        """Random vectors. Half treat the actions as levels of one force, and heed few features."""
        vectors, inputs = random.normal(size=(count, self.size)), int(self.heeded.sum())
        pushes = random.normal(size=(count // 2, 1, inputs))
        pushes *= np.where(random.random(pushes.shape) < 0.5, 1.7, 0.1)
        ranked = np.linspace(-1, 1, self.actions)[:, None] * pushes
        vectors[: count // 2, : self.actions * inputs] = ranked.reshape(count // 2, -1)
        return vectors


def search(
    stage: Stage,
    hidden: int,
    known: Sequence[Rule],
    generations: int,
    blocks: int,
    random: np.random.Generator,
) -> Rule:
    """The best rule found, starting from known ones and from guesses."""
    family, steps = Family(stage, hidden), stage.horizon
    vectors = family.guesses(2 * POPULATION, random)
    for place, rule in enumerate(known):
        share = POPULATION * (2 if hidden else 1) // len(known)
        near = vectors[::-1][place * share : (place + 1) * share]
        near[:] = family.vector(rule, random) + np.linspace(0, 0.6, share)[:, None] * near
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
