"""Bayesian regression of one output, with draws from the posterior."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.models.numeric.kernels import (
    LEAST_NOISE,
    MOST_INPUTS,
    Kernel,
    basis,
    choose_kernel,
    likeness,
    squared_distances,
)

DRAWS = 8  # models that a policy is rehearsed in
CENTRES = 96
TUNING_ROWS = 200
FEWEST = 8  # ordinary rows; with fewer, the exceptions count too
ROUGH = 0.003  # of the variance; a closer fit is not worth refining
RARE = 0.03
STRAY = 6.0  # a residual of that many times the ninth decile is an exception, such as a collision


class Function(NamedTuple):
    """Several draws of `linear · (input, 1) + Σ weight × likeness(input, centre)`."""

    linear: Floats  # a row for each draw
    relevance: Floats
    centres: Floats
    weights: Floats  # a row for each draw

    @property
    def uses(self) -> Flags:
        """Which inputs it depends on."""
        return np.asarray(self.linear[:, :-1].any(axis=0) | (self.relevance > 0))

    def mean(self, inputs: Floats) -> Floats:
        scale, linear = np.sqrt(self.relevance), self.linear.mean(axis=0)
        near = likeness(squared_distances(inputs * scale, self.centres * scale))
        return np.asarray(inputs @ linear[:-1] + linear[-1] + near @ self.weights.mean(axis=0))


def constant(value: float, inputs: int) -> Function:
    linear = np.zeros((DRAWS, inputs + 1))
    linear[:, -1] = value
    return Function(linear, np.zeros(inputs), np.zeros((0, inputs)), np.zeros((DRAWS, 0)))


class Design:
    """Features in which a function is linear, with a standard normal prior on its weights."""

    def __init__(self, inputs: Floats, kernel: Kernel, priority: Floats, most: int) -> None:
        self.inputs, self.kernel = inputs, kernel
        used = kernel.relevance > 0
        points = inputs[:, used] * np.sqrt(kernel.relevance[used])
        tolerance = max(LEAST_NOISE, 0.01 * kernel.noise / max(kernel.amplitude, kernel.noise))
        self.rows, self._curved, left = basis(points, priority, most * bool(used.any()), tolerance)
        self.left_out = kernel.amplitude * left
        curved = np.sqrt(kernel.amplitude) * self._curved
        self.features = np.column_stack([inputs, np.ones(len(inputs)), curved])

    def function(self, draws: Floats) -> Function:
        linear, curved = np.split(draws, [self.inputs.shape[1] + 1], axis=1)
        if len(self.rows):
            factor = self._curved[self.rows].T
            curved = np.sqrt(self.kernel.amplitude) * solve_triangular(factor, curved.T).T
        return Function(linear, self.kernel.relevance, self.inputs[self.rows], curved)


class Fit(NamedTuple):
    function: Function
    kernel: Kernel
    residuals: Floats
    ordinary: Flags  # the rows that were no exceptions


class Sample(NamedTuple):
    inputs: Floats
    target: Floats
    usable: Flags
    # With groups, stray rows that are rare in their group are ignored. Without, they are prized.
    groups: Integers | None = None


def regress(sample: Sample, kernel: Kernel, random: np.random.Generator, *, tune: bool) -> Fit:
    inputs, target, rows, groups = sample
    rows = rows | (rows.sum() < FEWEST)
    middle, spread = float(target[rows].mean()), float(target[rows].std())
    if spread <= 1e-9 * abs(middle):
        return Fit(constant(middle, inputs.shape[1]), kernel, target - middle, rows)
    scaled = (target - middle) / spread
    priority = 1e-3 + rows * (1 + np.abs(scaled - np.median(scaled)) * (groups is None))

    def posterior_for(kernel: Kernel) -> _Posterior:
        return _Posterior(Design(inputs, kernel, priority, CENTRES), scaled, rows, groups)

    if tune:
        usual = rows if groups is None else posterior_for(kernel).rows
        # A state that the policy dwells in must not crowd out the others.
        cells = kinds(np.floor(inputs))
        chance = usual * priority / np.bincount(cells)[cells]
        order = np.argsort(-chance / random.exponential(size=len(rows)))
        chosen = order[: min(TUNING_ROWS, usual.sum())]
        kernel = choose_kernel(inputs[chosen], scaled[chosen])
    posterior = posterior_for(kernel)
    for _ in range(2 if tune and rows.sum() > TUNING_ROWS and posterior.noise > ROUGH else 0):
        # The kernel was chosen on a few rows. All of them may show finer detail.
        kernel = _sharper(kernel)
        if (finer := posterior_for(kernel)).noise < 0.9 * posterior.noise:
            posterior = finer
    design = posterior.design
    mean, draws = posterior.sparse_draws(random)
    draws *= spread
    draws[:, inputs.shape[1]] += middle
    residuals = spread * (scaled - design.features @ mean)
    return Fit(design.function(draws), design.kernel, residuals, posterior.rows)


def _sharper(kernel: Kernel) -> Kernel:
    if kernel.relevance.any():
        return kernel._replace(relevance=5 * kernel.relevance)
    first = np.arange(len(kernel.relevance)) < MOST_INPUTS
    return Kernel(0.5 * first / first.sum(), 1.0, kernel.noise)


def kinds(rows: Floats) -> Integers:
    """A number for each row, the same for equal rows."""
    return np.unique(rows, axis=0, return_inverse=True)[1]


def _exceptions(misses: Floats, rows: Flags, groups: Integers) -> Flags:
    stray = rows & (misses > STRAY * max(np.quantile(misses[rows], 0.9), LEAST_NOISE**0.5))
    sizes = np.bincount(groups, rows)
    rare = np.bincount(groups, stray) <= np.minimum(2, 0.1 * sizes) + RARE * sizes
    return np.asarray(stray & rare[groups])


class _Posterior:
    """Of the weights, with the noise and the exceptions estimated in turns."""

    def __init__(
        self, design: Design, target: Floats, rows: Flags, groups: Integers | None
    ) -> None:
        self.design, self.target, self.rows = design, target, rows
        features, noise = design.features, design.kernel.noise
        for _ in range(3):
            weight = self._condition(noise)
            spread = features @ self.covariance
            free = np.maximum(1 - weight * (spread * features).sum(axis=1), 1e-3)
            misses = np.abs(target - features @ self.covariance @ self.moment) / np.sqrt(free)
            if groups is not None:
                self.rows = rows & ~_exceptions(misses, rows, groups)
            noise = max(float(np.mean(misses[self.rows] ** 2)), LEAST_NOISE)
        self._condition(noise)
        self.noise = noise

    def _condition(self, noise: float) -> Floats:
        features, weight = self.design.features, self.rows / (noise + self.design.left_out)
        identity = np.eye(features.shape[1])
        precision = features.T @ (weight[:, None] * features) + identity
        self.covariance = cho_solve(cho_factor(precision), identity)
        self.precision, self.moment = precision, features.T @ (weight * self.target)
        return np.asarray(weight)

    def sparse_draws(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """The mean and draws around it, without the linear terms that could be chance."""
        covariance, mean = self.covariance, self.covariance @ self.moment
        kept = np.ones(len(mean), np.bool_)
        doubtful = list(np.flatnonzero(self.design.kernel.relevance == 0))
        while doubtful:
            strength = mean[doubtful] ** 2 / np.maximum(covariance.diagonal()[doubtful], 1e-300)
            if strength.min() > 2 * np.log(self.rows.sum()) + 2:
                break
            term = doubtful.pop(int(strength.argmin()))
            gain = covariance[term] / covariance[term, term]
            mean, covariance = (
                mean - gain * mean[term],
                covariance - np.outer(gain, covariance[term]),
            )
            kept[term] = False
        factor = cho_factor(self.precision[np.ix_(kept, kept)])
        mean, offsets = np.zeros(len(kept)), np.zeros((DRAWS // 2, len(kept)))
        mean[kept] = cho_solve(factor, self.moment[kept])
        offsets[:, kept] = solve_triangular(
            factor[0], random.normal(size=(kept.sum(), DRAWS // 2))
        ).T
        return mean, mean + np.concatenate([offsets, -offsets])
