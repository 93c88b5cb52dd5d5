"""Estimates with 95% intervals, from one number a seed.

Infinity stands for "never", as in steps to a mark. With too few seeds an interval is NaN.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, ndtr, ndtri, stdtrit

from fewtrials.arrays import Floats

TAIL = 0.025
Z = float(ndtri(1 - TAIL))
RESAMPLES = 2000
BLOCK = 2**20  # numbers resampled at once


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


def mean(values: ArrayLike) -> Estimate:
    """With Student's interval."""
    return Estimate(*map(float, mean_band(values)))


def mean_band(curves: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """The mean and its interval at each point of curves that have a row for each seed."""
    rows = np.asarray(curves, np.float64)
    unknown = np.full(rows.shape[1:], np.nan)
    if len(rows) < 2:
        return rows[0] if len(rows) else unknown, unknown, unknown
    with np.errstate(invalid="ignore"):
        middle, error = rows.mean(axis=0), rows.std(axis=0, ddof=1) / math.sqrt(len(rows))
        reach = stdtrit(len(rows) - 1, 1 - TAIL) * error
        return middle, middle - reach, middle + reach


def difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The first mean minus the second, with Welch's interval. For pairs, use `mean(a - b)`."""
    samples = [np.asarray(sample, np.float64) for sample in (first, second)]
    value = mean(first).value - mean(second).value
    if min(map(len, samples)) < 2:
        return Estimate(value)
    errors = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    if not errors.any():
        return Estimate(value, value, value)
    freedom = errors.sum() ** 2 / (errors**2 / [len(sample) - 1 for sample in samples]).sum()
    reach = float(stdtrit(freedom, 1 - TAIL) * math.sqrt(errors.sum()))
    return Estimate(value, value - reach, value + reach)


def median(values: ArrayLike) -> Estimate:
    """With the interval between order statistics, which assumes nothing and needs six seeds."""
    ordered = np.sort(np.asarray(values, np.float64))
    if not (count := len(ordered)):
        return Estimate(math.nan)
    outside = int((bdtr(np.arange(count), count, 0.5) <= TAIL).sum())
    bounds = (ordered[outside - 1], ordered[-outside]) if outside else ()
    return Estimate(float(np.median(ordered)), *map(float, bounds))


def share(successes: ArrayLike) -> Estimate:
    """With Wilson's interval, which has a width even when every seed agrees."""
    flags = np.asarray(successes, np.bool_)
    if not (count := len(flags)):
        return Estimate(math.nan)
    value, prior = float(flags.mean()), Z**2 / count
    middle = (value + prior / 2) / (1 + prior)
    reach = math.sqrt(prior * value * (1 - value) + prior**2 / 4) / (1 + prior)
    return Estimate(value, max(0.0, middle - reach), min(1.0, middle + reach))


def interquartile_mean(*tasks: ArrayLike, expand: bool = True) -> Estimate:
    """The mean of the middle half of all scores (Agarwal et al., 2021), given a sample a task.

    Its bootstrap resamples within tasks. Plain percentiles cover too little with few seeds, so
    they are moved outwards as Student's t is from the normal (Hesterberg, 2015).
    """
    samples = [np.sort(np.asarray(task, np.float64)) for task in tasks]
    scores = np.concatenate(samples)
    if not len(scores):
        return Estimate(math.nan)
    value, fewest = float(middle_mean(scores)), min(map(len, samples))
    if fewest < 2:
        return Estimate(value)
    random, rows = np.random.default_rng(0), max(1, BLOCK // len(scores))
    draws = [
        middle_mean(
            np.hstack([random.choice(s, (min(rows, RESAMPLES - first), len(s))) for s in samples])
        )
        for first in range(0, RESAMPLES, rows)
    ]
    freedom = len(scores) - len(samples)
    widened = ndtr(math.sqrt(fewest / (fewest - 1)) * stdtrit(freedom, TAIL))
    tail = float(widened) if expand else TAIL
    low, high = np.quantile(np.concatenate(draws), [tail, 1 - tail], method="nearest")
    return Estimate(value, float(low), float(high))


def middle_mean(scores: Floats) -> Floats:
    """The interquartile mean along the last axis, without an interval."""
    count = scores.shape[-1]
    return np.asarray(np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1))


Pairs = Sequence[tuple[ArrayLike, ArrayLike]]  # the scores of two agents on each task


def improvement(tasks: Pairs) -> Estimate:
    """The chance that a run of the first beats a run of the second, on a random one of the tasks.

    A tie counts half. The interval is Newcombe's (2006), because a bootstrap claims certainty
    whenever a few seeds do not overlap.
    """
    value, first, second = _wins(tasks)
    chance, half = np.linspace(0, 1, 2001)[:, None], (first + second) / 2 - 1
    overlap = 1 + half * ((1 - chance) / (2 - chance) + chance / (1 + chance))
    variance = (chance * (1 - chance) * overlap / (first * second)).mean(axis=1) / len(tasks)
    plausible = chance[np.abs(chance[:, 0] - value) <= Z * np.sqrt(variance)]
    return Estimate(value, float(plausible.min(initial=value)), float(plausible.max(initial=value)))


def p_value(tasks: Pairs) -> float:
    """Of Mann and Whitney's test, two-sided, that `improvement` is one half.

    Ties narrow the spread of the ranks, and they are common: solved runs share a return.
    """
    value, first, second = _wins(tasks)
    pools, count = [np.append(*pair) for pair in tasks], first + second
    spread = np.array([beaten(pool, pool).var() for pool in pools]) * count**2 / (count - 1)
    error = math.sqrt((spread / (first * second)).mean() / len(tasks))
    lead = abs(value - 0.5) - 0.5 / (first * second).sum()  # corrected for continuity
    return float(2 * ndtr(-lead / error)) if lead > 0 else 1.0


def holm(p_values: ArrayLike, tests: int | None = None) -> Floats:
    """Raised so that the chance of any false claim among them all stays at its level.

    `tests` is how many there are, if these are only the most promising.
    """
    values = np.asarray(p_values, np.float64)
    order = np.argsort(values)
    raised = np.maximum.accumulate(values[order] * ((tests or len(values)) - np.arange(len(order))))
    return np.minimum(1.0, raised)[np.argsort(order)]


def beaten(scores: ArrayLike, others: ArrayLike) -> Floats:
    """For each score, the share of the others that it beats. A tie counts half."""
    ours, theirs = np.asarray(scores, np.float64), np.sort(np.asarray(others, np.float64))
    below = theirs.searchsorted(ours, "left") + theirs.searchsorted(ours, "right")
    return np.asarray(below / (2 * len(theirs)))


def _wins(tasks: Pairs) -> tuple[float, Floats, Floats]:
    """The share of wins, and the sizes of the first samples and of the second."""
    shares, sizes = [], []
    for first, second in tasks:
        shares.append(beaten(first, second).mean())
        sizes.append((np.size(first), np.size(second)))
    counts = np.array(sizes, np.float64)
    return float(np.mean(shares)), counts[:, 0], counts[:, 1]
