"""Tile coding (Albus, 1975; Sutton and Barto, 2018, section 9.5.4)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.jit import compiled
from fewtrials.randomness import scramble
from fewtrials.settings import setting
from fewtrials.spaces.layout import Layout
from fewtrials.values.linear import Indices
from fewtrials.values.scale import Scale, ScaleSettings, category_counts, scale

MOST_TILES = 2**18  # beyond this, tiles are hashed and some share a weight


@dataclass(frozen=True)
class TileSettings(ScaleSettings):
    tilings: int = setting(10, "Tiles: how many shifted grids.", least=1, most=1024)
    tiles: int = setting(9, "Tiles: how many span each number's range.", least=1, most=10**4)


@compiled
class Tiles(NamedTuple):
    scale: Scale
    category: Flags  # each value of a category has tiles of its own
    tiles: int
    shifts: Floats  # [entry, tiling], as a share of a tile
    strides: Integers
    places: Integers  # [tiling], scratch
    features: int
    hashed: bool

    def encode(self, observation: Floats, indices: Indices, strengths: Floats, learn: bool) -> int:
        tilings = len(self.places)
        for tiling in range(tilings):
            self.places[tiling] = tiling
        for entry in range(len(self.strides)):
            if self.category[entry]:
                position = observation[entry] - self.scale.low[entry]
            else:
                position = self.scale.unit(observation, entry) * self.tiles
            for tiling in range(tilings):
                tile = int(position + self.shifts[entry, tiling])
                # Hashed places are meant to overflow, and these functions do not warn of it.
                offset = np.multiply(tile, self.strides[entry])
                self.places[tiling] = np.add(self.places[tiling], offset)
        for tiling in range(tilings):
            place = np.uint64(self.places[tiling] & 0x7FFFFFFFFFFFFFFF)
            if self.hashed:
                place = scramble(place) & np.uint64(MOST_TILES - 1)
            indices[tiling] = min(place, np.uint64(self.features - 1))
        return tilings

    def size(self) -> int:
        return self.features

    def most_active(self) -> int:
        return len(self.places)

    def with_room(self, steps: int) -> "Tiles":
        return self


def tiles(layout: Layout, settings: TileSettings) -> Tiles:
    tilings = settings.tilings
    sides = np.where(layout.category, category_counts(layout), settings.tiles + 1).tolist()
    features = tilings * math.prod(sides)
    if hashed := features > MOST_TILES:
        strides = np.random.default_rng(0).integers(2**62, size=layout.width) | 1
    else:
        strides = tilings * np.cumprod([1, *sides[:-1]]).astype(np.int64)
    # Odd multiples keep the tilings from lining up along the diagonal (Miller and Glanz, 1996).
    shifts = np.outer(2 * np.arange(layout.width) + 1, np.arange(tilings)) % tilings / tilings
    return Tiles(
        scale=scale(layout, settings),
        category=layout.category,
        tiles=settings.tiles,
        shifts=shifts * ~layout.category[:, None],
        strides=strides,
        places=np.zeros(tilings, np.int64),
        features=MOST_TILES if hashed else int(features),
        hashed=hashed,
    )
