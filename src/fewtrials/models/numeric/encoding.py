"""Observations in units of their own spread, with angles found and put on the circle."""

import itertools
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats, Integers
from fewtrials.spaces.layout import Layout

FEWEST_FOR_CIRCLE = 8  # points


class Encoding(NamedTuple):
    """Coordinates are the plain entries and then the angles.

    Features are the plain entries, the angles' cosines and then their sines.
    """

    centre: Floats
    scale: Floats
    plain: Integers
    cosines: Integers  # with `sines`, the pairs of entries that show an angle
    sines: Integers
    wrapped: Integers  # entries that jump from one end of their range to the other

    @property
    def angles(self) -> int:
        return len(self.cosines) + len(self.wrapped)

    @property
    def owners(self) -> Integers:
        """The coordinate of each feature."""
        coordinates = np.arange(len(self.plain) + self.angles)
        return np.concatenate([coordinates, coordinates[len(self.plain) :]])

    def coordinates(self, observations: Floats) -> Floats:
        scaled = ((observations - self.centre) / self.scale).T
        if not self.angles:
            return scaled.T
        paired = np.arctan2(scaled[self.sines], scaled[self.cosines])
        return np.concatenate([scaled[self.plain], paired, scaled[self.wrapped]]).T

    def features(self, coordinates: Floats) -> Floats:
        if not self.angles:
            return coordinates
        plain, angles = coordinates.T[: len(self.plain)], coordinates.T[len(self.plain) :]
        return np.concatenate([plain, np.cos(angles), np.sin(angles)]).T

    def encode(self, observations: Floats) -> Floats:
        return self.features(self.coordinates(observations))

    def difference(self, after: Floats, before: Floats) -> Floats:
        """Of coordinates. An angle goes the shorter way round."""
        change = after - before
        turns = change[:, len(self.plain) :]
        turns[:] = (turns + np.pi) % (2 * np.pi) - np.pi
        return change


def find_encoding(layout: Layout, before: Floats, after: Floats) -> Encoding:
    seen = np.concatenate([before, after])
    centre, scale = seen.mean(axis=0), seen.std(axis=0)
    scale[np.ptp(seen, axis=0) == 0] = 1.0
    free = set(np.flatnonzero(~layout.whole & (np.ptp(seen, axis=0) > 0)).tolist())
    pairs = []
    for _, pair, middle, radius in sorted(_circles(layout, after, free), key=lambda c: c[0]):
        if free.issuperset(pair):
            free.difference_update(pair)
            pairs.append(pair)
            centre[pair], scale[pair] = middle, radius
    wrapped = []
    for entry in sorted(free):
        if period := _period(layout, entry, before[:, entry], after[:, entry]):
            wrapped.append(entry)
            scale[entry] = period / (2 * np.pi)
    cosines, sines = np.array(sorted(pairs), np.int64).reshape(-1, 2).T.copy()
    plain = np.setdiff1d(np.arange(layout.width), [*cosines, *sines, *wrapped])
    return Encoding(centre, scale, plain, cosines, sines, np.array(wrapped, np.int64))


def _circles(
    layout: Layout, seen: Floats, entries: set[int]
) -> list[tuple[float, list[int], Floats, Floats]]:
    """Pairs of entries that keep to a circle: the misfit, the pair, its centre and its radii."""
    if len(seen) < FEWEST_FOR_CIRCLE:
        return []
    ones, found = np.ones(layout.width), []
    ranges = (-ones, ones), (layout.low, layout.high), (seen.min(axis=0), seen.max(axis=0))
    for low, high in ranges:
        usable = [e for e in sorted(entries) if 0 < high[e] - low[e] < np.inf]
        middle, radius = np.zeros(layout.width), ones.copy()
        middle[usable], radius[usable] = (high[usable] + low[usable]) / 2, (high - low)[usable] / 2
        squares = ((seen - middle) / radius) ** 2
        spread = squares.std(axis=0) + 1e-12
        for pair in map(list, itertools.combinations(usable, 2)):
            miss = np.sqrt(np.mean((squares[:, pair].sum(axis=1) - 1) ** 2))
            if (misfit := miss / spread[pair].min()) < 0.4 and miss < 0.15:
                found.append((misfit, pair, middle[pair], radius[pair]))
    return found


def _period(layout: Layout, entry: int, before: Floats, after: Floats) -> float:
    """The length of the entry's range if it wraps around, or 0."""
    span = float(np.ptp(np.concatenate([before, after])))
    moves = np.abs(after - before) / span
    jumps = moves > 0.8
    if not jumps.any() or jumps.mean() > 0.2 or not 0 < moves[~jumps].max() < 0.25:
        return 0.0
    declared = float(layout.high[entry] - layout.low[entry])
    return declared if span <= declared < 1.2 * span else span * (1 + float(np.median(moves)) / 2)
