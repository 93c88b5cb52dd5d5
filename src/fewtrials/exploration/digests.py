"""Names states by a hash, and remembers state-action pairs in a fixed amount of memory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Flags, Floats
from fewtrials.jit import compiled
from fewtrials.randomness import scramble
from fewtrials.spaces.layout import Layout
from fewtrials.values.scale import Scale, scale
from fewtrials.values.table import TableSettings

POSITIVE = 2**63 - 1


@compiled
class Digests(NamedTuple):
    """Real numbers count as equal if they share one of a table's bins."""

    scale: Scale
    whole: Flags
    bins: int

    def of(self, observation: Floats) -> int:
        bits = np.uint64(1)
        for entry in range(len(self.whole)):
            number = observation[entry]
            if not self.whole[entry]:
                number = min(self.scale.unit(observation, entry) * self.bins, self.bins - 1)
            bits = scramble(bits ^ np.uint64(np.int64(number) & POSITIVE))
        return int(np.int64(bits >> np.uint64(2))) + 1  # 0 is left for "none"


def digests(layout: Layout, settings: TableSettings) -> Digests:
    return Digests(scale(layout, settings), layout.whole, settings.bins)


@compiled
class Pairs(NamedTuple):
    """A bit for each pair of a state's digest and an action. Pairs may share one."""

    bits: NDArray[np.uint8]

    def place(self, digest: int, action: int) -> tuple[int, int]:
        return divmod((digest + action) % (8 * len(self.bits)), 8)

    def holds(self, digest: int, action: int) -> bool:
        byte, bit = self.place(digest, action)
        return bool(self.bits[byte] >> bit & 1)

    def add(self, digest: int, action: int) -> bool:
        """Whether the pair is new."""
        is_new, (byte, bit) = not self.holds(digest, action), self.place(digest, action)
        self.bits[byte] |= 1 << bit
        return is_new


def pairs(size: int) -> Pairs:
    """`size` is in bytes."""
    return Pairs(np.zeros(size, np.uint8))
