"""Which actions the stored steps say anything about, in a state or near it."""

import copy
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.jit import compiled
from fewtrials.memory.steps import Steps
from fewtrials.values.index import StateIndex, add_all, state_index, with_room

CHUNK = 2**16
MOST_POINTS = 20_000
NEIGHBOURS_AN_ACTION = 12  # evenly tried, an action is missing from so many once in 10⁵ times
BLOCK = 128  # observations whose distances to all points are held at once


@compiled
class Tried(NamedTuple):
    """How often each action was taken in each discrete state."""

    states: StateIndex
    counts: Integers  # [state, action]

    def narrow(self, observation: Floats, mask: Flags) -> bool:
        """Clear the flags of untried actions. If that would leave none, say no and clear none."""
        state, known = self.states.find(observation), False
        if state >= 0:
            for action in range(len(mask)):
                known |= mask[action] and self.counts[state, action] > 0
            for action in range(len(mask) if known else 0):
                mask[action] &= self.counts[state, action] > 0
        return known

    def numbers(self, observations: Floats) -> Integers:
        """Unknown states get the numbers after the known ones'. Called from Python."""
        return numbered(copy.deepcopy(self.states), observations)[1]


def numbered(index: StateIndex, observations: Floats) -> tuple[StateIndex, Integers]:
    """The index with these observations in it, and their numbers."""
    numbers = np.empty(len(observations), np.int64)
    for first in range(0, len(numbers), CHUNK):
        chunk = observations[first : first + CHUNK]
        index = with_room(index, len(chunk))
        numbers[first : first + CHUNK] = add_all(index, chunk)
    return index, numbers


def tried(steps: Steps) -> tuple[Tried, Integers]:
    """The counts, and the number of each step's state."""
    index, state = numbered(state_index(steps.observation.shape[1]), steps.observation)
    size, actions = int(index.size[0]), steps.mask.shape[1]
    counts = np.bincount(state * actions + steps.action, minlength=size * actions)
    snug = with_room(state_index(index.keys.shape[1]), size)
    snug = numbered(snug, index.keys[:size])[0]
    return Tried(snug, counts.reshape(size, actions)), state


class Nearby(NamedTuple):
    """The actions of the steps that are nearest to an observation of real numbers."""

    middle: Floats
    spread: Floats
    points: Floats  # standardised observations
    lengths: Floats  # their squared lengths
    actions: Integers
    neighbours: int

    def nearest(self, observations: Floats) -> tuple[Integers, Floats]:
        """For each observation: its neighbours among the points, and the farthest's distance."""
        scaled = (observations - self.middle) / self.spread
        squares = self.lengths - 2 * scaled @ self.points.T
        rows = np.argpartition(squares, self.neighbours - 1, axis=1)[:, : self.neighbours]
        farthest = squares[np.arange(len(rows)), rows[:, -1]] + (scaled * scaled).sum(axis=1)
        return rows, np.sqrt(np.maximum(farthest, 0))

    def narrow(self, observation: Floats, mask: Flags) -> bool:
        """Clear the flags of actions that no neighbour took, unless that would leave none."""
        near = np.zeros_like(mask)
        near[self.actions[self.nearest(observation[None])[0]]] = True
        if (mask & near).any():
            mask &= near
        return True


def sample(rows: int, most: int) -> Integers:
    """That many rows at most, in order. Every k-th one could miss a periodic action."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def nearby(steps: Steps) -> Nearby:
    rows = sample(len(steps.action), MOST_POINTS)
    observations, actions = steps.observation[rows], steps.action[rows]
    middle, spread = observations.mean(axis=0), observations.std(axis=0)
    spread = np.where(np.ptp(observations, axis=0) > 0, spread, np.maximum(1, abs(middle)))
    points, kinds = (observations - middle) / spread, len(np.unique(actions))
    neighbours = min(NEIGHBOURS_AN_ACTION * kinds, max(kinds, len(rows) // 4))
    return Nearby(middle, spread, points, (points * points).sum(axis=1), actions, neighbours)


class Surroundings(NamedTuple):
    """Of many observations, a row each."""

    supported: Flags  # the mask that `Nearby.narrow` leaves
    neighbours: Integers  # some of them


def surroundings(near: Nearby, observations: Floats, masks: Flags) -> Surroundings:
    taken, kept = np.zeros_like(masks), []
    for first in range(0, len(masks), BLOCK):
        neighbours = near.nearest(observations[first : first + BLOCK])[0]
        np.put_along_axis(taken[first : first + BLOCK], near.actions[neighbours], True, axis=1)
        kept.append(neighbours[:, : 4 * NEIGHBOURS_AN_ACTION].copy())
    taken &= masks
    return Surroundings(np.where(taken.any(axis=1, keepdims=True), taken, masks), np.vstack(kept))
