"""Predicts what actions do from what they did in other states."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.models.graph.pooling import randomness
from fewtrials.models.graph.rules import Examples, fit_rules
from fewtrials.models.graph.tally import Counts, numbered

# Kinds of outcome. The others are changes of the observation that several states share.
ODD = 0  # an outcome that only one state had
SHARED = 1
KINDS = 13
ACCIDENTS = 0.2  # shared kinds that may be expected by chance
FEWEST_PLACES = 16
MOST_REPEATS = 60  # that one pair counts for in a rule, where all outcomes are random
UNSEEN_WEIGHT = 0.5  # of outcomes that a leaf has not had yet


class Outcomes(NamedTuple):
    kind: Integers  # of each edge
    change: Floats  # of the observation, by action and kind
    jumps: Flags  # the change is from zero: it leads to one place from everywhere
    ends: Flags  # wherever it leads, by action and kind
    leaf: Integers  # by state and action; leaves are numbered across all actions
    exception: Floats  # by state and action
    chance: Floats  # by leaf and kind; what a row lacks of 1 is the chance of a new kind


def predict_outcomes(counts: Counts, views: Integers, most_kinds: int = KINDS) -> Outcomes:
    """`views` covers the counted states, followed by any others that are to be predicted."""
    kind, change, jumps, ends = _kinds(counts, most_kinds)
    # Repeats of a pair say more about other pairs only as far as outcomes are random.
    tries, shared = (
        np.bincount(counts.pair, counts.visits)[counts.pair],
        MOST_REPEATS * randomness(counts) ** 3,
    )
    weight = counts.visits * (1 + shared) / (tries + shared)
    fitted = []
    for action in range(counts.allowed.shape[1]):
        rows = counts.action == action
        examples = Examples(counts.source[rows], kind[rows], weight[rows])
        fitted.append(fit_rules(views, examples, KINDS))
    sizes = np.array([len(rules.table) for rules in fitted])
    leaf = np.column_stack([rules.leaf for rules in fitted]) + np.cumsum(sizes) - sizes
    table = np.vstack([rules.table for rules in fitted])
    chance = table / (table.sum(axis=1, keepdims=True) + UNSEEN_WEIGHT)
    exception = np.column_stack([rules.exception for rules in fitted])
    return Outcomes(kind, change, jumps, ends, leaf, exception, chance)


def _kinds(counts: Counts, most_kinds: int) -> tuple[Integers, Floats, Flags, Flags]:
    actions, width = counts.allowed.shape[1], counts.keys.shape[1]
    # An ending that the state entered accounts for is no property of the action.
    ending = counts.ends & ~counts.final[counts.target]
    reached = counts.keys[counts.target]
    moved = reached - counts.keys[counts.source]
    alike = [numbered(counts.action, ending, result)[0] for result in (moved, reached)]
    by_change, by_target = (np.bincount(outcome)[outcome] for outcome in alike)
    jump = (by_target > by_change) & (counts.source != counts.target)
    outcome, rows = numbered(counts.action, ending, jump, np.where(jump[:, None], reached, moved))

    action, support = rows[:, 0].astype(np.int64), np.bincount(outcome)
    order = np.lexsort((-support, action))
    first = np.searchsorted(action[order], action[order])
    kind = np.empty(len(rows), np.int64)
    kind[order] = SHARED + np.arange(len(rows)) - first
    # With numbers that say nothing, outcomes would be shared by chance, as birthdays are.
    rarer, before = np.empty(len(rows)), np.cumsum(support[order]) - support[order]
    rarer[order] = np.bincount(counts.action)[action[order]] - (before - before[first])
    places = min(math.prod((np.ptp(counts.keys, axis=0) + 1).tolist()), 1e300)
    accidents = rarer / support * gammainc(support - 1, (rarer - 1) / max(places, FEWEST_PLACES))
    stays = ~rows[:, 2:].any(axis=1)
    shared = (support > 1) & (stays | (accidents < ACCIDENTS)) & (kind < most_kinds)

    described = np.zeros((actions, KINDS, width + 2))
    described[action[shared], kind[shared]] = rows[shared, 1:]
    ends, jumps, change = described[..., 0] > 0, described[..., 1] > 0, described[..., 2:]
    return np.where(shared, kind, ODD)[outcome], change, jumps, ends
