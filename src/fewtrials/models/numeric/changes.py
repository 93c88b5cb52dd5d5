"""How each coordinate changes in a step, and how much of the rest is the sensor's noise."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from fewtrials.arrays import Flags, Floats
from fewtrials.models.numeric.experience import Experience
from fewtrials.models.numeric.kernels import Kernel
from fewtrials.models.numeric.obstacles import held_back
from fewtrials.models.numeric.regression import Fit, Sample, kinds, regress
from fewtrials.models.numeric.slips import allow_for_slips

FAINT = 0.004  # standard deviations; a sensor's noise below this does no harm
MOST_SMOOTHING = 30.0
MODES = 8  # an integer with no more values may switch between laws
OWN_NOISE = 15  # steps from which an action has noise of its own


class Changes(NamedTuple):
    fits: list[Fit]
    residuals: list[Floats]  # for each action [step, coordinate]: the system's own noise
    blur: Floats  # the standard deviation of each sensor
    unexplained: Floats  # the share of each change's variance that the fit misses
    held: Flags  # [step, coordinate]: what an obstacle kept from changing


def fit_changes(
    data: Experience, kernels: list[Kernel], random: np.random.Generator, *, tune: bool
) -> Changes:
    fitter, read = _Fitter(data, random, tune), data.changes()
    fits = allow_for_slips(data, fitter.free_moves(kernels), fitter.free, random, tune=tune)
    noise, blur = np.transpose([_split_noise(found, data.follows) for found in fits])
    blur[data.whole] = 0.0
    if blur.any():
        fits = fitter.smoothed(fits, noise, blur)
    missed = np.array([found.residuals for found in fits]).T
    usual = np.all([found.ordinary for found in fits], axis=0)
    shocks, actions = missed[usual] if usual.any() else 0 * missed[:1], data.steps.action[usual]
    shocks *= np.where(blur > 0, noise / (shocks.std(axis=0) + 1e-12), 1.0)
    # Without noise, the guessed arrivals could be told from the real ones.
    data.after[data.unknown] += random.choice(shocks, data.unknown.sum()) - missed[data.unknown]
    counts = np.bincount(actions, minlength=len(data.codes))
    residuals = [shocks[actions == a] if n >= OWN_NOISE else shocks for a, n in enumerate(counts)]
    unexplained = _power(missed, fitter.free) / (_power(read, fitter.free) + 1e-12)
    return Changes(fits, residuals, blur, unexplained, fitter.held)


class _Fitter:
    def __init__(self, data: Experience, random: np.random.Generator, tune: bool) -> None:
        self.data, self.random, self.tune = data, random, tune
        modes = [column for column in data.before.T[data.whole] if len(np.unique(column)) <= MODES]
        self.situations = kinds(np.column_stack([data.steps.action, *modes]))
        self.stopped = stopped = data.stopped()
        # A collision upsets the other coordinates too. If it is common, they must allow for it.
        upset = stopped[:, stopped.mean(axis=0) < 0.05].any(axis=1) | data.unknown
        self.free, self.held = ~(stopped | upset[:, None]), np.zeros_like(stopped)

    def fit(self, entry: int, kernel: Kernel, rows: Flags, retune: bool = True) -> Fit:
        # A switch's rare flips are all that it does, so they are no exceptions.
        groups = None if self.data.whole[entry] else self.situations
        sample = Sample(self.data.departures(), self.data.changes()[:, entry], rows, groups)
        return regress(sample, kernel, self.random, tune=self.tune and retune)

    def free_moves(self, kernels: list[Kernel]) -> list[Fit]:
        """The changes as they would be without walls and obstacles."""
        data, free = self.data, self.free
        self.held = held_back(data, free, lambda entry, rows: self.fit(entry, kernels[entry], rows))
        free[self.held.any(axis=1)] = False
        fits = [self.fit(entry, kernel, free[:, entry]) for entry, kernel in enumerate(kernels)]
        for entry, found in enumerate(fits):
            if (short := _falling_short(found, data.after[:, entry], self.stopped[:, entry])).any():
                free[:, entry] |= short & ~data.unknown
                fits[entry] = self.fit(entry, found.kernel, free[:, entry])
        return fits

    def smoothed(self, fits: list[Fit], noise: Floats, blur: Floats) -> list[Fit]:
        """Noisy readings would bias the fits, so `data` is smoothed and they are made again."""
        data, ordinary = self.data, [found.ordinary for found in fits]
        read, before, after = data.changes(), data.before.copy(), data.after.copy()
        for retune in (True, False):
            inputs = data.departures()
            for entry in np.flatnonzero(blur).tolist():
                ties = ordinary[entry] * min(MOST_SMOOTHING, (blur[entry] / noise[entry]) ** 2)
                residuals = read[:, entry] - fits[entry].function.mean(inputs)
                errors = sensor_errors(residuals, ties, data.follows)
                data.before[:, entry] = before[:, entry] - errors[0]
                data.after[:, entry] = after[:, entry] - errors[1]
            fits = [self.fit(e, fit.kernel, ordinary[e], retune) for e, fit in enumerate(fits)]
        return fits


def _falling_short(fit: Fit, arrivals: Floats, stopped: Flags) -> Flags:
    """The steps that reached a wall which the fit keeps them from, if those are many.

    A wall hides how far a step would have gone, but not that it got there.
    """
    outwards = np.sign(arrivals - arrivals.mean())
    short = stopped & (outwards * fit.residuals > 3 * fit.residuals[fit.ordinary].std() + FAINT)
    return np.asarray(short & (short.sum() > max(2, 0.1 * stopped.sum())))


def _power(values: Floats, counted: Flags) -> Floats:
    return np.asarray((values**2 * counted).sum(axis=0))


def _split_noise(fit: Fit, follows: Flags) -> tuple[float, float]:
    """The standard deviations of a coordinate's own noise and of its sensor's.

    A sensor's error enters two successive changes with opposite signs.
    """
    residuals, ordinary = fit.residuals, fit.ordinary
    variance = float(np.mean(residuals[ordinary] ** 2))
    pairs = follows[1:] & ordinary[1:] & ordinary[:-1]
    shared = -float((residuals[1:] * residuals[:-1])[pairs].sum()) / max(1, pairs.sum())
    if shared <= max(FAINT**2, variance * max(0.15, 2.5 / np.sqrt(1 + pairs.sum()))):
        return variance**0.5, 0.0
    # What is left after the sensor's share is a small difference of two rough figures.
    return max(variance - 2.3 * shared, 0.01 * variance) ** 0.5, min(shared, variance / 2) ** 0.5


def sensor_errors(residuals: Floats, ties: Floats, follows: Flags) -> tuple[Floats, Floats]:
    """The likeliest errors of the readings before and after each step (a Whittaker smoother).

    A step's tie is the sensor's variance over that of the step's own noise.
    """
    before = np.arange(len(residuals)) + np.cumsum(~follows) - 1
    after = before + 1
    bands, pull = np.zeros((2, after[-1] + 1)), np.zeros(after[-1] + 1)
    bands[0, after], bands[1] = -ties, 1.0
    for readings, sign in ((before, -1), (after, 1)):
        bands[1, readings] += ties
        pull[readings] += sign * ties * residuals
    errors = solveh_banded(bands, pull)
    return errors[before], errors[after]
