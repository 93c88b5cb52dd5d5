"""A random generator whose whole state is one array, for compiled code and the run file."""

import math
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.jit import compiled, wrapping


@wrapping
def scramble(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@wrapping
def _next_bits(state: NDArray[np.uint64]) -> np.uint64:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return scramble(state[0])


@compiled
class Random(NamedTuple):
    state: NDArray[np.uint64]

    def uniform(self) -> float:
        """A number in [0, 1)."""
        return float(np.int64(_next_bits(self.state) >> np.uint64(11))) * 2.0**-53

    def below(self, limit: int) -> int:
        """An integer in [0, limit), for a limit under 2³²."""
        bits = _next_bits(self.state) >> np.uint64(32)
        return int(np.int64((bits * np.uint64(limit)) >> np.uint64(32)))

    def normal(self) -> float:
        """A standard normal number (Box and Muller, 1958)."""
        radius = math.sqrt(-2.0 * math.log(1.0 - self.uniform()))
        return radius * math.cos(2.0 * math.pi * self.uniform())

    def reseed(self, seed: int) -> None:
        self.state[0] = scramble(np.uint64(seed))


def stream(seed: int, purpose: str) -> Random:
    """A generator that is independent of those with another seed or purpose."""
    entropy = np.random.SeedSequence([seed, zlib.crc32(purpose.encode())])
    return Random(entropy.generate_state(1, np.uint64).astype(np.uint64))
