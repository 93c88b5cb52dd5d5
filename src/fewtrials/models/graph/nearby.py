"""Predicts what an action does from what the other actions did in the same state.

Where outcomes are random, a state's actions often lead to the same few places, with other chances.
This needs no structure in the states' numbers.
"""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.models.graph.outcomes import ODD, Outcomes
from fewtrials.models.graph.pooling import randomness
from fewtrials.models.graph.tally import Counts, numbered, totals

SCEPTICISM = 3  # edges that are taken to have led where no other action does


class Nearby(NamedTuple):
    """The ways out of each state, whichever action took them."""

    way: Integers  # of each edge
    source: Integers  # of each way
    target: Integers
    ends: Flags
    chance: Floats  # by way and action, going by the other actions alone


def nearby_outcomes(counts: Counts, outcomes: Outcomes, shares: bool) -> Nearby:
    """The ways share the chance that no rule explains, as far as they account for such edges."""
    way, ways = numbered(counts.source, counts.target, counts.ends)
    source, target, ends = ways.T.astype(np.int64)
    others = np.bincount(way)[:, None].repeat(counts.allowed.shape[1], axis=1)
    others[way, counts.action] -= 1
    total = np.column_stack([totals(source, column) for column in others.T])
    telling = (outcomes.kind == ODD) & (total[counts.source, counts.action] > 0)
    foreseen = np.count_nonzero(others[way, counts.action][telling])
    share = shares * randomness(counts) * foreseen / (telling.sum() + SCEPTICISM)
    unexplained = outcomes.chance[outcomes.leaf[source], ODD]
    chance = share * unexplained * others / total[source].clip(1)
    return Nearby(way, source, target, ends > 0, chance)
