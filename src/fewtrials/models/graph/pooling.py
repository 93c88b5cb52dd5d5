"""How far one pair's own steps give way to those of its like (empirical Bayes)."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from fewtrials.arrays import Floats, Integers
from fewtrials.models.graph.tally import Counts

# How many steps a rule may be worth. The first stands for a pair that has only one outcome.
STRENGTHS = np.array([1e-4, 0.5, 4.0, 40.0, 400.0])
SPREADS = np.array([0.0, 1 / 64, 1 / 8, 1.0, 8.0])  # of like rewards, as shares of their noise
ROUNDS = 8
MOST_VISITS = 10.0  # that one edge counts for in the reward of its like
OUTLIER = 3.0  # standard errors


class Rewards(NamedTuple):
    mean: Floats  # of each edge
    variance: Floats  # of that mean
    usual: Floats  # of each group
    oddness: Floats  # the share of a group's edges whose reward is not the usual one


def randomness(counts: Counts) -> float:
    """The share of repeated pairs that had more than one outcome."""
    pair = counts.pair
    repeated = np.count_nonzero(np.bincount(pair, counts.visits) > 1)
    return float((np.count_nonzero(np.bincount(pair) > 1) + 0.1) / (repeated + 1))


def rule_strength(counts: Counts, chance: Floats) -> tuple[Floats, float]:
    """The steps that the rules are worth in each edge's pair, and in an untried pair.

    `chance` is what the rules gave each edge. A pair that contradicts them goes its own way.
    """
    _, pair = np.unique(counts.pair, return_inverse=True)
    tries = np.bincount(pair, counts.visits)
    fit = np.zeros((len(tries), len(STRENGTHS)))
    for column, strength in enumerate(STRENGTHS):
        terms = gammaln(strength * chance + counts.visits) - gammaln(strength * chance)
        fit[:, column] = np.bincount(pair, terms) - gammaln(strength + tries) + gammaln(strength)
    random = randomness(counts)
    prior = np.array([1 - random, *[random / 4] * 4])
    posterior, shares = _mixture(fit, prior)
    trust = (posterior * STRENGTHS / (STRENGTHS + tries[:, None])).sum(axis=1)
    untried = float(shares @ (STRENGTHS / (STRENGTHS + 1)))
    return (tries * trust / (1 - trust))[pair], untried / (1 - untried)


def pooled_rewards(counts: Counts, group: Integers, groups: int) -> Rewards:
    """Noisy rewards shrink towards their group's, unless they stand out (Stephens, 2017)."""
    visits, reward = counts.visits, counts.reward
    size = np.bincount(group, minlength=groups)
    middle = np.cumsum(size) - size + (size - 1) // 2
    usual = np.append(reward[np.lexsort((reward, group))], 0.0)[middle]
    overall = counts.scatter.sum() / max(1.0, (visits - 1).sum())
    repeats = np.bincount(group, visits - 1, groups)
    noise = (np.bincount(group, counts.scatter, groups) + overall) / (repeats + 1)
    error = (counts.scatter + 3 * noise[group]) / (visits + 2) / visits
    reach = OUTLIER * np.sqrt(error)
    odd = abs(reward - usual[group]) > reach
    oddness = np.bincount(group, odd, groups) / (size + 1)
    if overall == 0:
        return Rewards(reward, error, usual, oddness)
    weight = np.minimum(visits, MOST_VISITS)
    weights = np.bincount(group, weight, groups).clip(1)
    usual += (
        np.bincount(group, weight * (reward - usual[group]).clip(-reach, reach), groups) / weights
    )
    offset = reward - usual[group]
    spread = np.append(SPREADS * overall, max(64 * overall, (offset**2).max()))
    total = spread + error[:, None]
    fit = -0.5 * (offset[:, None] ** 2 / total + np.log(total))
    posterior, _ = _mixture(fit, np.full(len(spread), 1 / len(spread)))
    kept = (posterior * spread / total).sum(axis=1)
    # The group's own reward is uncertain too.
    variance = kept * error + (1 - kept) * (noise / (repeats + size.clip(1)))[group]
    return Rewards(usual[group] + kept * offset, variance, usual, oddness)


def _mixture(fit: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """Each row's posterior over the columns, and their shares, by expectation-maximisation."""
    likelihood = np.exp(fit - fit.max(axis=1, keepdims=True))
    shares = prior
    for _ in range(ROUNDS):
        shares = (shares * ((1 / (likelihood @ shares)) @ likelihood) + 4 * prior) / (len(fit) + 4)
    return likelihood * shares / (likelihood @ shares)[:, None], shares
