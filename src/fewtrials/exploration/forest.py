"""Trees of action sequences, one for each start state (Frommberger, 2001, section 3.2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Integers, enlarged
from fewtrials.jit import compiled

Nodes = NDArray[np.int32]

NO_NODE = 0
MOST_ROOTS = 4096
MOST_NODES = 2**31 - 1
PROBES = 16
LEAST_GROWTH = 2**14  # nodes; each growth makes the loop look at its arguments anew

# Entries of Forest.counts.
FRESH = 0  # the first node that was never used
FREE = 1  # the first of a chain of released nodes
USED = 2  # nodes in trees, without the roots
PEAK = 3
HAND = 4  # the tree that is forgotten next
FORGOTTEN = 5  # trees


@compiled
class Forest(NamedTuple):
    """A node stands for the visited edge that leads to it, so unvisited edges take no memory.

    Nodes 1 to `len(starts)` are the roots. A node's children are chained through `sibling`.
    """

    starts: Integers  # each root's digest, or 0
    child: Nodes
    sibling: Nodes
    action: NDArray[np.uint16]
    counts: Integers
    most: int  # nodes, without the roots

    def root(self, digest: int) -> tuple[int, bool]:
        """The start's root, and whether it is new. In a crowd it takes over another's."""
        for probe in range(PROBES + 1):
            place = (digest + probe % PROBES) % len(self.starts)
            if self.starts[place] == digest:
                return place + 1, False
            if not self.starts[place]:
                break
        self.starts[place] = digest
        self.release(place + 1)
        return place + 1, True

    def find(self, node: int, action: int) -> int:
        child = int(self.child[node])
        while child and self.action[child] != action:
            child = int(self.sibling[child])
        return child

    def add(self, node: int, action: int) -> int:
        """A new child, or NO_NODE if the forest is full."""
        counts = self.counts
        new = int(counts[FREE] or counts[FRESH])
        if new == len(self.child):
            return NO_NODE
        if counts[FREE]:
            counts[FREE] = self.sibling[new]
        else:
            counts[FRESH] += 1
        self.sibling[new], self.child[node] = self.child[node], new
        self.child[new], self.action[new] = NO_NODE, action
        counts[USED] += 1
        counts[PEAK] = max(counts[PEAK], counts[USED])
        return new

    def release(self, node: int) -> None:
        """Free all that lies below the node."""
        pending, self.child[node] = int(self.child[node]), NO_NODE
        while pending:
            gone, pending = pending, int(self.sibling[pending])
            child = int(self.child[gone])
            while child:
                following = int(self.sibling[child])
                self.sibling[child], pending, child = pending, child, following
            self.sibling[gone], self.counts[FREE] = self.counts[FREE], gone
            self.counts[USED] -= 1

    def lacks(self, nodes: int) -> bool:
        return bool(self.counts[USED] + min(nodes, self.most) > self.most)

    def forget_until_free(self, nodes: int) -> None:
        """Delete one tree after the other (section 3.5)."""
        while self.lacks(nodes):
            self.counts[HAND] = root = self.counts[HAND] % len(self.starts) + 1
            self.counts[FORGOTTEN] += self.child[root] != NO_NODE
            self.release(root)

    def with_room(self, steps: int) -> "Forest":
        first = len(self.starts) + 1
        wanted = first + min(self.most, int(self.counts[USED]) + steps)
        if wanted <= len(self.child):
            return self
        size = min(first + self.most, max(wanted, len(self.child) * 9 // 8 + LEAST_GROWTH))
        child, sibling, action = (
            enlarged(a, size) for a in (self.child, self.sibling, self.action)
        )
        return self._replace(child=child, sibling=sibling, action=action)


def forest(size: int, node_bytes: int, root_bytes: int) -> Forest:
    """One that stays within `size` bytes, with the bytes that its owner adds to nodes and roots."""
    node_bytes += 10
    root_bytes += 8 + node_bytes
    roots = max(1, min(MOST_ROOTS, size // 4 // root_bytes))
    counts = np.zeros(FORGOTTEN + 1, np.int64)
    counts[FRESH] = roots + 1
    spare = size - (roots + 1) * root_bytes - counts.nbytes
    return Forest(
        starts=np.zeros(roots, np.int64),
        child=np.zeros(roots + 1, np.int32),
        sibling=np.zeros(roots + 1, np.int32),
        action=np.zeros(roots + 1, np.uint16),
        counts=counts,
        most=max(0, min(spare // node_bytes, MOST_NODES - roots - 1)),
    )
