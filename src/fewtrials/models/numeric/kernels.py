"""The covariance of an unknown function, and its choice by the evidence.

A function is linear plus a Gaussian process (Rasmussen and Williams, 2006, chapters 4 and 5). The
kernel is rational quadratic, which needs no exponential and so is quick to rehearse with.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from fewtrials.arrays import Floats, Integers

MOST_INPUTS = 8  # of the curved part of one function
LEAST_NOISE = 1e-5  # of a target's variance; a closer fit would drown in float32 rounding
PRICE = 3.0  # the log evidence that an input must earn
ITERATIONS = 30


class Kernel(NamedTuple):
    """For a target of variance 1."""

    relevance: Floats  # an inverse squared length for each input; 0 leaves it out
    amplitude: float  # variance of the curved part
    noise: float


def straight(inputs: int) -> Kernel:
    """The kernel of a linear function."""
    return Kernel(np.zeros(inputs), 0.0, 0.1)


def squared_distances(first: Floats, second: Floats) -> Floats:
    lengths = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * first @ second.T, 0.0))


def likeness(distances: Floats) -> Floats:
    """The kernel, from squared distances."""
    return np.asarray(np.square(np.square(1 / (1 + distances))))


def basis(
    points: Floats, priority: Floats, most: int, tolerance: float
) -> tuple[Integers, Floats, Floats]:
    """Centres by pivoted Cholesky: their rows, each point's features, and the variance left out.

    A smooth function needs few centres, so it costs little to rehearse with.
    """
    features, left = np.zeros((most, len(points))), np.ones(len(points))
    columns, rows = np.ascontiguousarray(points.T), list[int]()
    while len(rows) < most and left.max() > tolerance:
        row, known = int(np.argmax(priority * left * (left > tolerance))), features[: len(rows)]
        column = likeness(np.square(columns - columns[:, row, None]).sum(axis=0))
        features[len(rows)] = (column - known[:, row] @ known) / np.sqrt(left[row])
        left = np.maximum(left - features[len(rows)] ** 2, 0.0)
        rows.append(row)
    return np.array(rows, np.int64), features[: len(rows)].T, left


def choose_kernel(inputs: Floats, target: Floats) -> Kernel:
    """Maximise the evidence, and then leave out each input that does not earn its price."""
    count, width = inputs.shape
    design = np.column_stack([inputs, np.ones(count)])
    unexplained = float(np.var(target - design @ np.linalg.lstsq(design, target)[0]))
    if unexplained < LEAST_NOISE or count < width + 8:
        return straight(width)
    evidence = _Evidence(inputs, target, design @ design.T)
    start = np.log([*np.full(width, 0.1 / width), 2 * unexplained, 0.2 * unexplained])
    limits = np.log([*[(1e-6, 10.0)] * width, (1e-6, 100.0), (LEAST_NOISE, 2.0)])
    options = {"maxfun": ITERATIONS, "ftol": 1e-4}
    found = minimize(evidence.loss, start, jac=True, bounds=limits, options=options)  # type: ignore[call-overload]
    *relevance, amplitude, noise = np.exp(found.x)
    kernel = Kernel(np.array(relevance), amplitude, noise)
    best = evidence.of(kernel)
    for entry in np.argsort(kernel.relevance * inputs.var(axis=0)):
        fewer = kernel._replace(relevance=kernel.relevance * (np.arange(width) != entry))
        value = evidence.of(fewer)
        if value > best - PRICE or np.count_nonzero(kernel.relevance) > MOST_INPUTS:
            kernel, best = fewer, value
    linear = straight(width)._replace(noise=unexplained * count / (count - width - 1))
    price = PRICE * (1 + np.count_nonzero(kernel.relevance))
    return kernel if kernel.relevance.any() and best - price > evidence.of(linear) else linear


class _Evidence(NamedTuple):
    inputs: Floats
    target: Floats
    linear: Floats  # the covariance of the linear part

    def of(self, kernel: Kernel) -> float:
        return self._solve(kernel)[0]

    def loss(self, logarithms: Floats) -> tuple[float, Floats]:
        """The negative log evidence for each point, and its gradient."""
        values = np.exp(logarithms)
        kernel = Kernel(values[:-2], values[-2], values[-1])
        evidence, factor, solved, distances = self._solve(kernel)
        lower = lapack.dpotri(factor, lower=True)[0]
        slope = lower + lower.T - np.diag(lower.diagonal()) - np.outer(solved, solved)
        by_amplitude = slope * likeness(distances) * kernel.amplitude
        by_distance = -4 * by_amplitude / (1 + distances)
        inputs = self.inputs
        spread = by_distance.sum(axis=1) @ inputs**2 - (inputs * (by_distance @ inputs)).sum(axis=0)
        gradient = [
            *(2 * spread * kernel.relevance),
            by_amplitude.sum(),
            slope.trace() * values[-1],
        ]
        scale = len(inputs) ** -0.5  # keeps the optimiser's first step short
        return -evidence * scale, np.array(gradient) * scale / 2

    def _solve(self, kernel: Kernel) -> tuple[float, Floats, Floats, Floats]:
        points = self.inputs * np.sqrt(kernel.relevance)
        distances = squared_distances(points, points)
        covariance = kernel.amplitude * likeness(distances) + self.linear
        covariance.flat[:: len(points) + 1] += kernel.noise
        factor = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
        solved = lapack.dpotrs(factor, self.target, lower=True)[0]
        evidence = -self.target @ solved / 2 - np.log(factor.diagonal()).sum()
        return float(evidence), factor, solved, distances
