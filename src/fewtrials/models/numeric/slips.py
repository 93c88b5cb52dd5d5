"""Actions that are sometimes replaced by others. As plain noise, that would blur the whole fit."""

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.models.numeric.experience import Experience
from fewtrials.models.numeric.regression import Fit, Sample, regress

FEWEST = 15  # steps
WORTH_EXPLAINING = 0.02  # of the changes' variance
MOST_SLIPS = 0.35
LEFT = 0.1  # of the misses; renaming actions explains some of any noise, so it must explain most


def allow_for_slips(
    data: Experience, fits: list[Fit], free: Flags, random: np.random.Generator, *, tune: bool
) -> list[Fit]:
    """The changes fitted to the actions that seem to have been done, if that explains the misses.

    The residuals remain those of the actions asked for, so that slips are rehearsed as noise.
    """
    asked, changes, rows = data.departures(), data.changes(), free.all(axis=1)
    moved = [entry for entry, fit in enumerate(fits) if fit.function.uses[data.features :].any()]
    if not moved or rows.sum() < FEWEST:
        return fits

    def misses(residuals: list[Floats]) -> Floats:
        return np.asarray(np.square(np.transpose(residuals) / spread).mean(axis=1))

    def doing(codes: Floats) -> Floats:
        inputs = asked.copy()
        inputs[:, data.features :] = codes
        return inputs

    spread = changes[:, moved].std(axis=0) + 1e-12
    missed = misses([fits[entry].residuals for entry in moved])[rows].mean()
    if missed < WORTH_EXPLAINING:
        return fits
    by_action = [
        misses([changes[:, entry] - fits[entry].function.mean(inputs) for entry in moved])
        for inputs in map(doing, data.codes)
    ]
    done = np.where(rows, np.argmin(by_action, axis=0), data.steps.action)
    if not 0 < np.mean(done != data.steps.action) < MOST_SLIPS:
        return fits
    sharper, left = list(fits), []
    for entry in moved:
        sample = Sample(doing(data.codes[done]), changes[:, entry], free[:, entry], done)
        fit = regress(sample, fits[entry].kernel, random, tune=tune)
        sharper[entry] = fit._replace(residuals=changes[:, entry] - fit.function.mean(asked))
        left.append(fit.residuals)
    return sharper if misses(left)[rows].mean() < LEFT * missed else fits
