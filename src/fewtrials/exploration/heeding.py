"""Advice as a guide to what is worth trying, as far as it agrees with experience."""

import math

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.learners.sweeping import Values, action_table, full_agenda, sweep
from fewtrials.models.graph.belief import Nodes
from fewtrials.randomness import Random

FIRST_AGREEMENT = 0.4  # the correlation that advice is credited with at first
FIRST_STATES = 5  # as if it had shown it in this many states
FULL_AGREEMENT = 0.4  # from here on it is trusted fully
PATIENCE = 100  # repeated steps, over which that credit falls to 1/e
UNHEEDED = 0.2  # the share of the time in the end, lest trusted advice hide the best way for ever
ROUTINE = 10.0  # repeats of each pair, on average, from which on most of that share applies
LIKED = 0.5  # the factor on finds from which an action counts as advised
SETTLED = 1.0  # repeats of each pair, on average, from which on the model may overrule advice
SUSPICION = 0.2  # the doubt that trusted advice casts on an untried action that it rates worst
SHARPNESS = 5.0  # the log of how much less a try promises if trusted advice rates it worst


def best_among(chosen: Flags, values: Floats, tolerance: float) -> Flags:
    """In each state, those of the chosen actions that are as good as any of them."""
    known = np.where(chosen, values, -np.inf)
    return np.asarray(known >= known.max(axis=1, keepdims=True) - tolerance)


def trust_in(rates: Floats, values: Floats, tries: Floats, tolerance: float) -> float:
    """From -1 to 1: whether advice favours the tried actions that proved best in their states."""
    tried = tries > 0
    best = best_among(tried, values, tolerance)
    telling = (tried & ~best).any(axis=1)
    tried, states = tried[telling], int(telling.sum())
    advised, proved = (_centred(table[telling], tried) for table in (rates, best))
    size = math.sqrt((advised**2).sum() * (proved**2).sum())
    agreement = float((advised * proved).sum() / size) if size else 0.0
    # What chance alone would give does not count.
    evidence = math.copysign(max(0.0, abs(agreement) * states - math.sqrt(states)), agreement)
    expected = (evidence + _goodwill(tries) * FIRST_AGREEMENT * FIRST_STATES) / (
        states + FIRST_STATES
    )
    return max(-1.0, min(1.0, expected / FULL_AGREEMENT))


def favour(rates: Floats, allowed: Flags, trust: float) -> Floats:
    """A factor on each try's promise. `rates` are in units of their usual spread."""
    liking = np.where(allowed, trust * rates, -np.inf)
    best = liking.max(axis=-1, keepdims=True)
    dislike = np.where(allowed, best - trust * rates, 0.0)
    return np.exp(-SHARPNESS * np.minimum(dislike, abs(trust)))


def is_heeded(tries: Floats, random: Random) -> bool:
    """Whether advice guides the steps until the next fit."""
    return random.uniform() >= UNHEEDED * (1 - math.exp(-((_repeats(tries) / ROUTINE) ** 2)))


def shortcuts(factors: Floats, values: Values, work: int, tolerance: float) -> Flags:
    """The actions that beat all favoured ones if the model's predictions are beyond doubt.

    Advice that leads a long way round is never contradicted unless they are tried.
    """
    nodes = values.belief.nodes
    if _repeats(nodes.tries) < SETTLED:  # the first predictions are a worse guide than advice
        return np.zeros_like(nodes.allowed)
    hopes = values._replace(value=values.value.copy(), loss=0.0)
    sweep(hopes, hopes.belief, full_agenda(len(hopes.value)), work)
    best = best_among(nodes.allowed, action_table(hopes), tolerance)
    return np.asarray(best & ~(best & (factors > LIKED)).any(axis=1, keepdims=True))


def cast_doubt(nodes: Nodes, rates: Floats, trust: float) -> None:
    """Where experience is silent, the answer should lean towards advice."""
    dislike = 1 - favour(rates, nodes.allowed, trust)
    nodes.doubt[:] += SUSPICION * trust**2 * dislike * (nodes.tries == 0)


def _repeats(tries: Floats) -> float:
    return float(tries.sum() / np.count_nonzero(tries) - 1)


def _goodwill(tries: Floats) -> float:
    """Advice that leads in circles is never contradicted, so repeated steps wear its credit out."""
    return math.exp((np.count_nonzero(tries) - tries.sum()) / PATIENCE)


def _centred(table: Floats | Flags, tried: Flags) -> Floats:
    means = (table * tried).sum(axis=1, keepdims=True) / tried.sum(axis=1, keepdims=True)
    return np.asarray((table - means) * tried)
