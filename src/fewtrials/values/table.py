"""A table with a row for each state, which grows as states appear."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.jit import compiled
from fewtrials.settings import setting
from fewtrials.spaces.layout import Layout
from fewtrials.values.index import StateIndex, state_index, with_room
from fewtrials.values.linear import Indices
from fewtrials.values.scale import Scale, ScaleSettings, category_counts, scale

MOST_NUMBERED = 2**14


@dataclass(frozen=True)
class TableSettings(ScaleSettings):
    bins: int = setting(20, "Table: bins for each real number.", least=1, most=10**6)


@compiled
class Numbered(NamedTuple):
    """The rows of a small Discrete space need no search."""

    first: int
    states: int

    def encode(self, observation: Floats, indices: Indices, strengths: Floats, learn: bool) -> int:
        # Only a compiled task that leaves its own space can need the bounds.
        indices[0] = max(0, min(int(observation[0]) - self.first, self.states - 1))
        return 1

    def size(self) -> int:
        return self.states

    def most_active(self) -> int:
        return 1

    def with_room(self, steps: int) -> "Numbered":
        return self


@compiled
class Growing(NamedTuple):
    index: StateIndex  # type: ignore[assignment]
    scale: Scale
    whole: Flags
    bins: int
    key: Floats

    def encode(self, observation: Floats, indices: Indices, strengths: Floats, learn: bool) -> int:
        for entry in range(len(self.key)):
            if self.whole[entry]:
                self.key[entry] = observation[entry]
            else:
                position = int(self.scale.unit(observation, entry) * self.bins)
                self.key[entry] = min(position, self.bins - 1)
        row = self.index.add(self.key) if learn else self.index.find(self.key)
        indices[0] = max(row, 0)
        return int(row >= 0)

    def size(self) -> int:
        return len(self.index.keys)

    def most_active(self) -> int:
        return 1

    def with_room(self, steps: int) -> "Growing":
        # A step can bring two new states: where an episode starts, and where the step leads.
        index = with_room(self.index, 2 * steps + 2)
        return self if index is self.index else self._replace(index=index)


def table(layout: Layout, settings: TableSettings) -> Numbered | Growing:
    states = category_counts(layout)[0]
    if layout.width == 1 and 0 < states <= MOST_NUMBERED:
        return Numbered(int(layout.low[0]), int(states))
    return Growing(
        index=state_index(layout.width),
        scale=scale(layout, settings),
        whole=layout.whole,
        bins=settings.bins,
        key=np.zeros(layout.width),
    )
