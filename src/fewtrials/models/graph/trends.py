"""How a noisy reward varies with the parts of a state, by boosting small trees (Friedman, 2001)."""

import math

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.models.graph.pooling import MOST_VISITS
from fewtrials.models.graph.tally import Counts, totals

MOST_TREES = 20
DEPTH = 2
PACE = 0.5  # the share of a tree that is taken, so that a slope becomes many small steps
STRICTNESS = 1.0  # a split's squared z must exceed this times the log of the splits to choose from
FEWEST_EXAMPLES = 12


def reward_trends(counts: Counts, parts: Integers, group: Integers) -> Floats:
    """By state and action: how far the reward lies above that of its group of edges.

    The reward for entering a final state belongs to that state, and has no trend.
    """
    trends = np.zeros((parts.shape[1], counts.allowed.shape[1]))
    weight, lasting = np.minimum(counts.visits, MOST_VISITS), ~counts.final[counts.target]
    usual = totals(group, weight * counts.reward) / totals(group, weight).clip(1)
    offset = counts.reward - usual[group]
    for action in np.unique(counts.action[counts.scatter > 0]):
        rows = lasting & (counts.action == action)
        trends[:, action] = trend(parts, counts.source[rows], offset[rows], weight[rows])
    return trends


def trend(parts: Integers, state: Integers, reward: Floats, weight: Floats) -> Floats:
    """For each state, how far its reward lies above the mean of the examples.

    `parts` has a row for each part, with the rank of each state's value. Where no threshold on a
    part explains more than chance would, the trend is 0.
    """
    fitted = np.zeros(parts.shape[1])
    for _ in range(MOST_TREES):
        tree = _tree(parts, state, reward - fitted[state], weight, DEPTH)
        if not tree.any():
            break
        fitted += PACE * tree
    return fitted


def _tree(parts: Integers, state: Integers, reward: Floats, weight: Floats, depth: int) -> Floats:
    fitted = np.zeros(parts.shape[1])
    if not depth or len(state) < FEWEST_EXAMPLES or not len(parts):
        return fitted
    weight = weight / weight.sum()
    rest = reward - weight @ reward
    if (below := _best_split(parts, state, rest, weight)) is None:
        return fitted
    for side in (below, ~below):
        rows = side[state]
        branch = _tree(parts, state[rows], rest[rows], weight[rows], depth - 1)
        fitted[side] = np.average(rest[rows], weights=weight[rows]) + branch[side]
    return fitted


def _best_split(parts: Integers, state: Integers, rest: Floats, weight: Floats) -> Flags | None:
    """The states up to the best threshold. The weights sum to 1, and `rest` has the mean 0."""
    shape = len(parts), int(parts.max()) + 1
    cells = (parts[:, state].T + shape[1] * np.arange(shape[0])).ravel()
    share, sums = (
        totals(cells, values.repeat(shape[0]), math.prod(shape)).reshape(shape).cumsum(axis=1)
        for values in (weight, weight * rest)
    )
    balance = share * (1 - share)
    splits = balance > 1e-9
    gain = sums**2 / np.where(splits, balance, np.inf)
    price = STRICTNESS * math.log(2 + splits.sum()) * (weight @ rest**2) / len(state)
    part, threshold = np.unravel_index(gain.argmax(), shape)
    return parts[part] <= threshold if gain.max() > price else None
