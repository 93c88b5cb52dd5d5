"""Where something happens, such as the end of an episode, from very few examples."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from fewtrials.arrays import Flags, Floats
from fewtrials.models.numeric.kernels import MOST_INPUTS, Kernel, likeness, squared_distances
from fewtrials.models.numeric.regression import DRAWS, Design, Function, constant

NEVER = -30.0  # log odds
FAR = 1e9
CENTRES = 48
AMPLITUDE = 400.0  # borders are usually sharp
# The log odds far from all points. The ground that was survived is ringed by endings, so beyond
# it they are likely. That is a warning where they are failures, and a lure where they are goals.
USUAL = 3.0
# Noise explains an example on the wrong side of a limit if it is near. Another counts many times.
NEAR, GROSS = 0.4, 10
ENOUGH = 6  # examples from which inputs that the actions do not affect are considered too


class Region(NamedTuple):
    """For each draw, what lies beyond its limits or has positive log odds."""

    low: Floats
    high: Floats
    odds: Function
    kernel: Kernel
    evidence: float = 0.0  # roughly, the log probability of the examples

    @property
    def uses(self) -> Flags:
        return np.asarray(self.odds.uses | ((self.low > -FAR) | (self.high < FAR)).any(axis=0))


def find_region(
    points: Floats, inside: Flags, likely: Flags, kernel: Kernel, *, tune: bool
) -> Region:
    """Limits on single inputs if they explain the examples, and otherwise a smooth border.

    While a few examples fit both accounts, half of the draws follow each. `likely` marks the
    inputs to try first.
    """
    width, examples = points.shape[1], int(inside.sum())
    low, high = np.full((DRAWS, width), -FAR), np.full((DRAWS, width), FAR)
    if not examples:
        return Region(low, high, constant(NEVER, width), kernel)
    signed = np.column_stack([points, -points])
    limits = _limits(signed, inside, _possible(points, inside, likely))
    beyond = (signed - limits).max(axis=1)
    errors = np.where(np.abs(beyond) > NEAR, GROSS, 1)[(beyond > 0) != inside].sum()
    rules = np.count_nonzero(limits < FAR)
    fitting = rules > 0 and errors <= 0.15 * examples and rules <= 2 + examples / 6
    by_limits = 0 if not fitting else DRAWS if examples > 2 * rules else DRAWS // 2
    low[:by_limits], high[:by_limits] = -limits[width:], limits[:width]
    if by_limits == DRAWS:
        evidence = -2 * float(errors * np.log(len(points)))
        return Region(low, high, constant(NEVER, width), kernel, evidence)
    odds, kernel, evidence = classify(points, inside, likely, kernel, tune=tune)
    odds.linear[:by_limits], odds.weights[:by_limits] = constant(NEVER, width).linear[0], 0.0
    return Region(low, high, odds, kernel, evidence)


def classify(
    points: Floats, inside: Flags, likely: Flags, kernel: Kernel, *, tune: bool
) -> tuple[Function, Kernel, float]:
    """The log odds of being inside, their kernel, and the log evidence."""
    if tune or not kernel.relevance.any():
        kernel = _choose_kernel(points, inside, likely)
    evidence, odds = _classify(points, inside, kernel)
    return odds, kernel, evidence


def _possible(points: Floats, inside: Flags, likely: Flags) -> Flags:
    return np.asarray((likely | (inside.sum() >= ENOUGH)) & (np.ptp(points, axis=0) > 0))


def _limits(signed: Floats, inside: Flags, possible: Flags) -> Floats:
    """Upper limits on the inputs and their negatives, chosen greedily."""
    limits = np.full(signed.shape[1], FAR)
    while inside.any() and len(inside) > 1:
        order = np.argsort(-signed, axis=0, kind="stable")
        values = np.take_along_axis(signed, order, axis=0)
        gaps = values[:-1] - values[1:]
        gains = np.where(inside[order], 1, -1).cumsum(axis=0)[:-1]
        # Of limits that explain as many examples, the one with the widest margin is the likeliest.
        merit = (gains + gaps / (1 + gaps)) * (gaps > 0) * np.tile(possible, 2)
        rank, column = np.unravel_index(merit.argmax(), merit.shape)
        if merit[rank, column] < 1:
            break
        limits[column] = values[rank, column] - gaps[rank, column] / 2
        beyond = signed[:, column] > limits[column]
        signed, inside = signed[~beyond], inside[~beyond]
    return limits


def _choose_kernel(points: Floats, inside: Flags, likely: Flags) -> Kernel:
    """The best length, and then each input in or out, by the evidence."""

    def rated(relevance: Floats) -> tuple[float, Kernel]:
        kernel, used = Kernel(relevance, AMPLITUDE, 1.0), np.count_nonzero(relevance)
        if not 0 < used <= MOST_INPUTS:
            return -np.inf, kernel
        return _classify(points, inside, kernel)[0] - np.count_nonzero(relevance[~likely]), kernel

    first = (likely & (likely.cumsum() <= MOST_INPUTS)).astype(np.float64)
    best = max((rated(first * value) for value in (0.01, 0.05, 0.3)), key=lambda pair: pair[0])
    value = best[1].relevance.max()
    for entry in np.flatnonzero(_possible(points, inside, likely)):
        relevance = best[1].relevance.copy()
        relevance[entry] = value - relevance[entry]
        if (changed := rated(relevance))[0] > best[0] + 0.5:
            best = changed
    return best[1]


def _classify(points: Floats, inside: Flags, kernel: Kernel) -> tuple[float, Function]:
    """Logistic regression by Newton's method, and Laplace's approximation of its log evidence."""
    scaled = points * np.sqrt(kernel.relevance)
    priority = 0.02 + likeness(squared_distances(scaled, scaled[inside][-64:]).min(axis=1))
    design = Design(points, kernel, priority, CENTRES)
    features, width = design.features, points.shape[1]
    features[:, :width] *= kernel.relevance > 0
    weights, identity = np.zeros(features.shape[1]), np.eye(features.shape[1])

    def merit(weights: Floats) -> float:
        odds = USUAL + features @ weights
        return float(odds[inside].sum() - np.logaddexp(0, odds).sum() - weights @ weights / 2)

    reached = merit(weights)
    for _ in range(25):
        chance = expit(USUAL + features @ weights)
        factor = cho_factor(features.T @ ((chance * (1 - chance))[:, None] * features) + identity)
        step = cho_solve(factor, features.T @ (inside - chance) - weights)
        while (better := merit(weights + step)) < reached - 1e-6:
            step /= 2
        weights, gain, reached = weights + step, better - reached, better
        if gain < 0.02:
            break
    weights[width] += USUAL
    evidence = reached - np.log(factor[0].diagonal()).sum()
    return float(evidence), design.function(np.tile(weights, (DRAWS, 1)))
