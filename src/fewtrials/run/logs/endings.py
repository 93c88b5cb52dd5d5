"""Where a log's episodes end and how, as far as its rows show."""

from collections.abc import Sequence

import numpy as np

from fewtrials.arrays import Array, Flags, Integers
from fewtrials.learners.support import numbered
from fewtrials.run.logs.log import Column, Log
from fewtrials.values.index import state_index

SHORTEST_LIMIT = 20  # steps; shorter episodes are often equally long by chance
SHORT_LOG = 100  # steps
FEW_BREAKS = 0.05  # of the episodes; so many gaps hardly change the mean return


def before(flags: Array, first: object = True) -> Array:
    """Each row's flag, moved to the row after it."""
    return np.concatenate([[first], flags[:-1]])


def after(flags: Array, last: object = True) -> Array:
    """Each row's flag, moved to the row before it."""
    return np.concatenate([flags[1:], [last]])


def parents(ends: Flags) -> Integers:
    return np.where(before(ends), -1, np.arange(len(ends)) - 1)


def continues(state: Sequence[Column], next_state: Sequence[Column], slack: float = 1e-6) -> Flags:
    """Which rows' next state is the following row's state, by default in single precision."""
    same = np.ones(len(state[0].numbers) - 1, np.bool_)
    for now, then in zip(state, next_state, strict=True):
        equal = now.numbers[1:] == then.numbers[:-1]
        if not now.is_whole():
            rows = np.flatnonzero(~equal & same)
            equal[rows] = np.isclose(now.numbers[rows + 1], then.numbers[rows], slack, 0)
        same &= equal
    return np.append(same, False)


def at_time_limit(ends: Flags) -> Flags:
    """The ends of the longest episodes, if far more share that length than the one below it."""
    rows = np.flatnonzero(ends)
    lengths = np.diff(rows, prepend=-1)
    longest, limited = lengths.max(initial=0), np.zeros_like(ends)
    crowd = (lengths == longest).sum()
    if longest >= SHORTEST_LIMIT and max(2, 3 * (lengths == longest - 1).sum()) < crowd < len(rows):
        limited[rows[lengths == longest]] = True
    return limited


def are_scattered(ends: Flags, terminated: Flags, truncated: Flags) -> bool:
    """Whether the stretches of rows that follow on are mere pieces of episodes.

    They are if many stop for no visible reason, unless they are long and nothing ever ends them.
    """
    lengths = np.diff(np.flatnonzero(ends), prepend=-1)
    flagged = (terminated | truncated)[ends]
    unexplained = ~flagged & (lengths < max(2, lengths.max()))
    endless = not flagged.any() and np.median(lengths) >= SHORTEST_LIMIT
    return bool(unexplained[:-1].sum() > FEW_BREAKS * len(lengths) and not endless)


def mostly_go_on(outcome: Sequence[Column], ends: Flags, judged: Flags) -> bool:
    """Whether most judged steps occur elsewhere in the log without ending an episode."""
    if not judged.any() or not all(column.is_whole() for column in outcome):
        return False
    kinds = _kinds(outcome)
    return bool(np.isin(kinds[judged], kinds[~ends]).mean() > 0.5)


def final_states(state: Sequence[Column], next_state: Sequence[Column], ends: Flags) -> Flags:
    """The steps into discrete states that are never left, unless the log merely stops there."""
    if not all(column.is_whole() for column in (*state, *next_state)):
        return np.zeros_like(ends)
    pairs = zip(state, next_state, strict=True)
    now, then = np.split(_kinds([Column(np.append(a.numbers, b.numbers)) for a, b in pairs]), 2)
    never_left = ~np.isin(then, now)
    usual = 2 * never_left.sum() >= ends.sum() and (len(ends) < SHORT_LOG or ends.sum() > 1)
    repeats = len(np.unique(now)) <= max(SHORT_LOG, 0.9 * len(now))
    return np.asarray(never_left & ((usual and repeats) | (np.bincount(then)[then] >= 4)))


def drop_unfinished(log: Log, unfinished: Flags) -> None:
    """Leave out the last steps that did not terminate: no row shows where they led."""
    if not unfinished.any():
        return
    log.reading.append(
        f"{unfinished.sum():,} episodes stop without terminating. Their last row only shows "
        "where the step before it led."
    )
    columns, kept = log.columns, ~unfinished
    for name in ("truncated", "cut"):
        columns[name] |= after(columns[name] & unfinished & (columns["parent"] >= 0), False)
    log.columns = columns = {name: column[kept] for name, column in columns.items()}
    columns["parent"] = parents(columns["terminated"] | columns["truncated"])[: kept.sum()]
    for vector in (log.state, log.action, log.next_state):
        vector[:] = [column.take(kept) for column in vector]


def _kinds(columns: Sequence[Column]) -> Integers:
    """A number for each distinct row."""
    rows = np.column_stack([column.numbers for column in columns])
    return numbered(state_index(len(columns)), rows)[1]
