"""Observations as states of unit scale, with the scales taken from the steps."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.memory.steps import Steps
from fewtrials.spaces.layout import Layout
from fewtrials.values.network.layers import Singles

MOST_VALUES = 64  # of a category that get a column each; later ones share "none of these"
FARTHEST = 1e6  # spreads from the centre


class Coding(NamedTuple):
    """A column for each number, each value of a category, and each action that a mask forbade.

    With the mask in the state, a model predicts what will be allowed like anything else.
    """

    entries: Integers  # of the observation and the mask, joined, that each column reads
    names: Floats  # the value of a category that a column stands for; NaN for a number
    centre: Floats
    spread: Floats
    flags: Integers  # the columns that are -1 or 1
    guarded: Integers  # the actions whose mask is in the last columns

    def states(self, observations: Floats, masks: Flags) -> Singles:
        read = np.hstack([observations, masks])[:, self.entries]
        read = np.where(np.isnan(self.names), read, read == self.names)
        scaled = ((read - self.centre) / self.spread).clip(-FARTHEST, FARTHEST)
        return np.ascontiguousarray(scaled, np.float32)

    def snap(self, states: Singles) -> None:
        states[:, self.flags] = np.where(states[:, self.flags] > 0, 1, -1)

    def masks(self, states: Singles, actions: int) -> Flags:
        """[action, row]"""
        allowed = np.ones((actions, len(states)), np.bool_)
        allowed[self.guarded] = states[:, len(self.entries) - len(self.guarded) :].T > 0
        return allowed

    def suits(self, fresh: "Coding", factor: float) -> bool:
        """Whether it still reads steps well of which `fresh` is the coding."""
        return bool(
            np.array_equal(self.names, fresh.names, equal_nan=True)
            and np.array_equal(self.entries, fresh.entries)
            and np.array_equal(self.flags, fresh.flags)
            and (fresh.spread <= factor * self.spread).all()
        )


def coding(layout: Layout, steps: Steps) -> Coding:
    seen = np.hstack([steps.next_observation, steps.next_mask])
    seen = np.vstack([seen, np.hstack([steps.observation, steps.mask])[steps.parent < 0]])
    guarded = np.flatnonzero(~seen[:, layout.width :].all(axis=0))
    columns = [
        (entry, name) for entry in range(layout.width) for name in _names(layout, entry, seen)
    ]
    columns += [(layout.width + action, 1.0) for action in guarded.tolist()]
    entries, names = (np.array(part) for part in zip(*columns, strict=True))
    read, named = np.asfortranarray(seen[:, entries]), ~np.isnan(names)
    low, high = np.where(named, 0, read.min(axis=0)), np.where(named, 1, read.max(axis=0))
    flag = named | ((low < high) & ((read == low) | (read == high)).all(axis=0))
    # Medians, so that a few wild episodes do not squeeze the states that matter together.
    centre = np.where(flag, (high + low) / 2, np.median(read, axis=0))
    spread = np.maximum(1.5 * np.median(abs(read - centre), axis=0), read.std(axis=0) / 6)
    spread = np.where(flag, (high - low) / 2, spread)
    # What has not varied gets a tiny spread, so that the coding is renewed once it does.
    spread = np.maximum(spread, 1e-9 * abs(centre) + 1e-30)
    return Coding(entries, names, centre, spread, np.flatnonzero(flag), guarded)


def _names(layout: Layout, entry: int, seen: Floats) -> Floats:
    if not layout.category[entry]:
        return np.array([np.nan])
    if layout.high[entry] - layout.low[entry] < MOST_VALUES:
        return np.arange(layout.low[entry], layout.high[entry] + 1)
    values, firsts = np.unique(seen[:, entry], return_index=True)
    return np.asarray(values[np.argsort(firsts)[:MOST_VALUES]])
