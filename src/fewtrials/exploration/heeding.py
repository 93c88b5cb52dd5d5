"""Advice as a guide to what is worth trying, as far as it agrees with experience."""

import math

import numpy as np

from fewtrials.arrays import Flags, Floats

FIRST_AGREEMENT = 0.4  # the correlation that advice is credited with at first
FIRST_STATES = 5  # as if it had shown it in this many states
FULL_AGREEMENT = 0.4  # from here on it is trusted fully
SHARPNESS = 5.0  # the log of how much less a try promises if trusted advice rates it worst


def trust_in(rates: Floats, values: Floats, tried: Flags, tolerance: float) -> float:
    """From -1 to 1: whether advice favours the tried actions that proved best in their states."""
    known = np.where(tried, values, -np.inf)
    best = known >= known.max(axis=1, keepdims=True) - tolerance
    telling = (tried & ~best).any(axis=1)
    tried, states = tried[telling], int(telling.sum())
    advised, proved = (_centred(table[telling], tried) for table in (rates, best))
    size = math.sqrt((advised**2).sum() * (proved**2).sum())
    agreement = float((advised * proved).sum() / size) if size else 0.0
    # What chance alone would give does not count.
    evidence = math.copysign(max(0.0, abs(agreement) * states - math.sqrt(states)), agreement)
    expected = (evidence + FIRST_AGREEMENT * FIRST_STATES) / (states + FIRST_STATES)
    return max(-1.0, min(1.0, expected / FULL_AGREEMENT))


def favour(rates: Floats, allowed: Flags, trust: float) -> Floats:
    """A factor on each try's promise. `rates` are in units of their usual spread."""
    liking = np.where(allowed, trust * rates, -np.inf)
    best = liking.max(axis=-1, keepdims=True)
    dislike = np.where(allowed, best - trust * rates, 0.0)
    return np.exp(-SHARPNESS * np.minimum(dislike, abs(trust)))


def _centred(table: Floats | Flags, tried: Flags) -> Floats:
    means = (table * tried).sum(axis=1, keepdims=True) / tried.sum(axis=1, keepdims=True)
    return np.asarray((table - means) * tried)
