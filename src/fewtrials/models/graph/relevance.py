"""Finds entries of the observation that are only noise, so that states can be merged."""

import math

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.models.graph.tally import Counts, numbered, totals

LEAST_CHANGES = 10  # before an entry is judged
LEAST_RESTLESS = 0.05  # the share of steps that must change it
MOST_EDGES = 50_000  # that the tests look at
SIGNIFICANT = 3.0  # standard deviations, over all groups
STRIKING = 10.0  # in any one group


def relevant_entries(counts: Counts) -> Flags:
    """An entry is left out while it changes of its own accord and seems to affect nothing else.

    One that stays as it is for an episode, such as a destination, is always kept.
    """
    kept = np.ones(counts.keys.shape[1], np.bool_)
    if len(kept) < 2:
        return kept
    rows = slice(None, None, -(-len(counts.source) // MOST_EDGES))
    edges = Counts._make([*counts[:3], *(column[rows] for column in counts[3:])])
    before, after = edges.keys[edges.source], edges.keys[edges.target]
    kept = ~_wayward(edges, before, after)
    while not kept.all():
        group = numbered(edges.action, before[:, kept])[0]
        outcome = numbered(edges.ends, after[:, kept])[0]
        # Entries may matter only together, so all that are left out are also tried as one.
        left = np.flatnonzero(~kept)
        for entries in [*left[:, None], left][: len(left) + (len(left) > 1)]:
            factor = numbered(before[:, entries])[0]
            if _shifts_reward(group, factor, edges) or depends(
                group, factor, outcome, edges.visits
            ):
                kept[entries] = True
                break
        else:
            break
    return kept


def depends(group: Integers, factor: Integers, outcome: Integers, visits: Floats) -> bool:
    """Whether the outcome goes with the factor within groups, by Pearson's χ²."""
    row, rows = numbered(group, factor)
    column, columns = numbered(group, outcome)
    cell, cells = numbered(row, column)
    row_of, column_of = cells.T.astype(np.int64)
    row_group, column_group = rows[:, 0].astype(np.int64), columns[:, 0].astype(np.int64)
    margins = np.bincount(row, visits)[row_of] * np.bincount(column, visits)[column_of]
    size = np.bincount(group, visits)
    statistic = totals(row_group[row_of], np.bincount(cell, visits) ** 2 / margins) - 1
    freedom = (np.bincount(row_group) - 1) * (np.bincount(column_group) - 1)
    return _is_significant(statistic * (size - 1), freedom)


def _wayward(edges: Counts, before: Floats, after: Floats) -> Flags:
    """The entries that keep changing, with no regard to the action or to what it moves."""
    going = ~edges.ends
    before, after, visits = before[going], after[going], edges.visits[going]
    changes = visits @ (before != after)
    wayward = changes >= max(LEAST_CHANGES, LEAST_RESTLESS * visits.sum())
    steered, causes = np.flatnonzero(~wayward & (changes > 0)), [edges.action[going]]
    causes += [numbered(before[:, entry])[0] for entry in steered]
    everywhere = np.zeros(len(visits), np.int64)
    while causes and wayward.any():
        cause = causes.pop(0)
        for entry in np.flatnonzero(wayward):
            old, new = before[:, entry], after[:, entry]
            group = numbered(old)[0]
            # The direction of a change tells sooner than its result, but only of the action.
            direction = np.sign(new - old).astype(np.int64)
            early = np.array_equal(cause, edges.action[going]) and len(np.unique(new - old)) <= 3
            if (early and depends(everywhere, cause, direction, visits)) or depends(
                group, cause, numbered(new)[0], visits
            ):
                wayward[entry] = False
                causes.append(group)
    return np.asarray(wayward)


def _shifts_reward(group: Integers, factor: Integers, edges: Counts) -> bool:
    """Whether the mean reward differs with the factor within groups, by analysis of variance."""
    row, rows = numbered(group, factor)
    visits, row_group = edges.visits, rows[:, 0].astype(np.int64)
    size = np.bincount(group, visits)
    offset = edges.reward - (np.bincount(group, visits * edges.reward) / size)[group]
    total = np.bincount(group, edges.scatter + visits * offset**2)
    between = np.bincount(row, visits * offset) ** 2 / np.bincount(row, visits)
    varies = total > 1e-20 * np.bincount(group, visits * edges.reward**2)
    share = np.bincount(row_group, between) / np.where(varies, total, np.inf)
    return _is_significant(share * (size - 1), (np.bincount(row_group) - 1) * varies)


def _is_significant(statistic: Floats, freedom: Integers) -> bool:
    """Under independence a statistic has the mean `freedom`, and about twice that variance."""
    excess, freedom = (statistic - freedom)[freedom > 0], freedom[freedom > 0]
    together = excess.sum() > SIGNIFICANT * math.sqrt(2 * freedom.sum()) + SIGNIFICANT
    return bool(together or (excess > STRIKING * np.sqrt(2 * freedom)).any())
