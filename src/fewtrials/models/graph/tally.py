"""Stored steps, counted: equal observations are one state, and equal steps are one edge."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers, enlarged
from fewtrials.jit import routine
from fewtrials.memory.record import copy_into
from fewtrials.memory.steps import Steps
from fewtrials.memory.store import Memory
from fewtrials.values.index import StateIndex, add_all, state_index, with_room

CHUNK = 65_536  # rows that room is made for at a time


class Counts(NamedTuple):
    """A graph of states, and of the distinct outcomes of their actions."""

    keys: Floats  # a row for each state
    allowed: Flags
    starts: Floats  # episodes that began in the state
    source: Integers  # a row for each edge
    action: Integers
    target: Integers
    ends: Flags
    visits: Floats
    reward: Floats  # the mean
    scatter: Floats  # the sum of squared deviations from it

    @property
    def pair(self) -> Integers:
        """The number of each edge's state and action."""
        return np.asarray(self.source * self.allowed.shape[1] + self.action)

    @property
    def final(self) -> Flags:
        """The states that ended the episode whenever they were entered."""
        final = np.ones(len(self.keys), np.bool_)
        final[self.source] = final[self.target[~self.ends]] = False
        return final


class _Sums(NamedTuple):
    states: StateIndex
    allowed: Flags
    starts: Floats
    edges: StateIndex  # of source, action, target and whether the episode terminated
    moments: Floats  # visits, mean reward and scatter


class Tally:
    """It keeps up with a memory. The counts do not depend on when they were asked for."""

    def __init__(self, memory: Memory) -> None:
        self.memory, self._counted = memory, 0
        width, actions = len(memory.record.observation), len(memory.record.mask)
        self._sums = _Sums(
            state_index(width),
            np.zeros((1, actions), np.bool_),
            np.zeros(1),
            state_index(4),
            np.zeros((1, 3)),
        )

    def counts(self) -> Counts:
        stored = self.memory.stored
        for first in range(self._counted, stored, CHUNK):
            last = min(stored, first + CHUNK)
            self._make_room(last - first)
            _count(self._sums, self.memory.record.steps, first, last)
        self._counted, sums = stored, self._sums
        states, edges = slice(sums.states.size[0]), slice(sums.edges.size[0])
        source, action, target, ends = sums.edges.keys[edges].T.astype(np.int64, order="C")
        keys, allowed = sums.states.keys[states].copy(), sums.allowed[states].copy()
        starts, moments = sums.starts[states].copy(), sums.moments[edges].T.copy()
        return Counts(keys, allowed, starts, source, action, target, ends > 0, *moments)

    def _make_room(self, steps: int) -> None:
        old = self._sums
        states, edges = with_room(old.states, 2 * steps), with_room(old.edges, steps)
        if states is not old.states or edges is not old.edges:
            allowed, starts = (enlarged(x, len(states.keys)) for x in (old.allowed, old.starts))
            moments = enlarged(old.moments, len(edges.keys))
            self._sums = _Sums(states, allowed, starts, edges, moments)


def totals(group: Integers, values: Floats | Flags, groups: int = 0) -> Floats:
    """The sum of the values in each group."""
    return np.asarray(np.bincount(group, values, groups), np.float64)


def numbered(*columns: Floats | Integers | Flags) -> tuple[Integers, Floats]:
    """A number for each row of the columns, equal for equal rows, and the distinct rows."""
    rows = np.ascontiguousarray(np.column_stack(columns), np.float64)
    index = with_room(state_index(rows.shape[1]), len(rows))
    return add_all(index, rows), index.keys[: index.size[0]]


def merged(counts: Counts, kept: Flags) -> Counts:
    """The counts as they would be if only the kept entries were observed, and the others were 0."""
    if kept.all():
        return counts
    state, keys = numbered(counts.keys * kept)
    allowed = np.zeros((len(keys), counts.allowed.shape[1]), np.bool_)
    np.logical_or.at(allowed, state, counts.allowed)
    edge, rows = numbered(state[counts.source], counts.action, state[counts.target], counts.ends)
    source, action, target, ends = rows.T.astype(np.int64, order="C")
    visits = totals(edge, counts.visits)
    # Offsets from one of the merged rewards, so that equal rewards stay exactly as they are.
    some = np.zeros(len(rows))
    some[edge] = counts.reward
    reward = some + totals(edge, counts.visits * (counts.reward - some[edge])) / visits
    scatter = counts.scatter + counts.visits * (counts.reward - reward[edge]) ** 2
    starts, scatter = totals(state, counts.starts), totals(edge, scatter)
    return Counts(keys, allowed, starts, source, action, target, ends > 0, visits, reward, scatter)


@routine
def _count(sums: _Sums, steps: Steps, first: int, last: int) -> None:
    key = np.empty(4)
    for row in range(first, last):
        source = sums.states.add(steps.observation[row])
        copy_into(sums.allowed[source], steps.mask[row])
        sums.starts[source] += steps.depth[row] == 0
        known = sums.states.size[0]
        target = sums.states.add(steps.next_observation[row])
        if target == known:
            copy_into(sums.allowed[target], steps.next_mask[row])
        key[0], key[1], key[2], key[3] = source, steps.action[row], target, steps.terminated[row]
        moments = sums.moments[sums.edges.add(key)]
        # Welford's update keeps the scatter of a constant reward at exactly zero.
        change = steps.reward[row] - moments[1]
        moments[0] += 1
        moments[1] += change / moments[0]
        moments[2] += change * change * (moments[0] - 1) / moments[0]
