"""The usual features of Ĥ: tilings of many sizes, each across one, two or three numbers.

What a teacher likes mostly depends on a few numbers, and a lesson has few presses. These tiles
carry a press along all the numbers that they ignore.
"""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.jit import compiled
from fewtrials.spaces.layout import Layout
from fewtrials.values.linear import Indices
from fewtrials.values.scale import Scale, ScaleSettings, scale

TILINGS_A_NUMBER, MOST_TILINGS = 64, 1024
ORDERS = 1, 1, 2, 3  # how many numbers the tilings cross, in turn
COARSEST, FINEST = 1, 16  # tiles along a number
AT_ZERO = 0.25  # the share of edges that are moved onto 0, since the sign of a number often matters
ROUNDING = 1e-9  # of a tile; so 0 itself always counts as positive
ROOM = 256  # weights for each tiling; one with more tiles lets some share a weight


@compiled
class Facets(NamedTuple):
    scale: Scale
    category: Flags
    entries: Integers  # [tiling, side]
    tiles: Floats  # [tiling, side]; 0 for a side that is not used
    shifts: Floats
    strides: Integers
    positions: Floats  # [entry], scratch

    def encode(self, observation: Floats, indices: Indices, strengths: Floats, learn: bool) -> int:
        for entry in range(len(self.positions)):
            named = self.category[entry]
            self.positions[entry] = (
                observation[entry] % ROOM if named else self.scale.unit(observation, entry)
            )
        for tiling in range(len(self.entries)):
            place = 0
            for side in range(self.entries.shape[1]):
                position = self.positions[self.entries[tiling, side]] * self.tiles[tiling, side]
                place += int(position + self.shifts[tiling, side]) * self.strides[tiling, side]
            indices[tiling] = tiling * ROOM + place % ROOM
        return len(self.entries)

    def size(self) -> int:
        return len(self.entries) * ROOM

    def most_active(self) -> int:
        return len(self.entries)

    def with_room(self, steps: int) -> "Facets":
        return self


def facets(layout: Layout, settings: ScaleSettings) -> Facets:
    tilings = min(MOST_TILINGS, TILINGS_A_NUMBER * max(2, layout.width))
    random, sides = np.random.default_rng(0), min(layout.width, max(ORDERS))
    others = random.permuted(np.tile(np.arange(1, layout.width), (tilings, 1)), axis=1)
    # Each number leads in turn, so that none is left out.
    lead = np.arange(tilings)[:, None] // len(ORDERS)
    entries = np.hstack([lead, lead + others])[:, :sides] % layout.width
    order = np.minimum(sides, np.resize(ORDERS, tilings))[:, None]
    tiles = COARSEST * (FINEST / COARSEST) ** (random.random((tilings, 1)) / np.sqrt(order))
    tiles = np.where(layout.category[entries], 1.0, tiles) * (np.arange(sides) < order)
    counts = np.ceil(tiles).astype(np.int64) + 1 | 1
    scaled = scale(layout, settings)
    zeros = np.array([scaled.unit(np.zeros(layout.width), entry) for entry in range(layout.width)])
    shifts, signed = random.random(tiles.shape), (zeros > 0) & (zeros < 1)
    aligned = signed[entries] & (random.random(tiles.shape) < AT_ZERO)
    shifts = np.where(aligned, (ROUNDING - zeros[entries] * tiles) % 1, shifts)
    return Facets(
        scale=scaled,
        category=layout.category,
        entries=np.ascontiguousarray(entries),
        tiles=tiles,
        shifts=shifts * ~layout.category[entries],
        strides=np.cumprod(counts, axis=1) // counts,
        positions=np.zeros(layout.width),
    )
