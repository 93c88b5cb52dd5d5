"""Numbers distinct observations in the order in which they appear."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats, Integers, cell, enlarged
from fewtrials.jit import compiled, routine
from fewtrials.randomness import scramble


@compiled
class StateIndex(NamedTuple):
    """A hash table with linear probing, for vectors that repeat exactly."""

    keys: Floats  # a row for each state
    buckets: Integers  # a state's number plus one, or 0 where empty
    size: Integers

    def bucket(self, key: Floats) -> int:
        """Where the key is, or would go."""
        bits = np.uint64(0)
        for entry in range(len(key)):
            number = np.float64(key[entry]).view(np.uint64)
            is_zero = number << np.uint64(1) == np.uint64(0)  # -0.0 is the same key as 0.0
            bits = scramble(bits ^ (np.uint64(0) if is_zero else number))
        wrap = len(self.buckets) - 1
        bucket = int(np.int64(bits & np.uint64(wrap)))
        while self.buckets[bucket] and not self.holds(self.buckets[bucket] - 1, key):
            bucket = (bucket + 1) & wrap
        return bucket

    def holds(self, state: int, key: Floats) -> bool:
        same = True
        for entry in range(len(key)):
            same &= self.keys[state, entry] == key[entry]
        return same

    def find(self, key: Floats) -> int:
        """The state's number, or -1 if it is new."""
        return int(self.buckets[self.bucket(key)]) - 1

    def add(self, key: Floats) -> int:
        """The state's number, which a new one gets now. There must be room for it."""
        bucket = self.bucket(key)
        if not self.buckets[bucket]:
            for entry in range(len(key)):
                self.keys[self.size[0], entry] = key[entry]
            self.size[0] += 1
            self.buckets[bucket] = self.size[0]
        return int(self.buckets[bucket]) - 1


def state_index(width: int) -> StateIndex:
    return StateIndex(np.zeros((1, width)), np.zeros(2, np.int64), cell(0))


def with_room(index: StateIndex, more: int) -> StateIndex:
    """The index, or a larger one with the same numbers, with room for that many more states."""
    size = int(index.size[0])
    if size + more <= len(index.keys):
        return index
    rows = 1 << (size + more - 1).bit_length()
    larger = StateIndex(enlarged(index.keys, rows), np.zeros(2 * rows, np.int64), cell(0))
    if size:
        add_all(larger, index.keys[:size])
    return larger


@routine
def add_all(index: StateIndex, keys: Floats) -> Integers:
    """The number of each row. There must be room for the new ones."""
    numbers = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        numbers[row] = index.add(keys[row])
    return numbers


@routine
def find_all(index: StateIndex, keys: Floats) -> Integers:
    """The number of each row, or -1 where it is new."""
    numbers = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        numbers[row] = index.find(keys[row])
    return numbers
