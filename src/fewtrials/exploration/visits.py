"""Which edges were visited, within a limit on memory (Frommberger, 2001, sections 3.2 and 3.5)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Flags, Integers, cell, enlarged
from fewtrials.exploration.digests import Digests, Pairs, pairs
from fewtrials.exploration.forest import NO_NODE, Forest, Nodes, forest
from fewtrials.exploration.path import GOAL, UNFINISHED, Path
from fewtrials.jit import compiled
from fewtrials.settings import setting

STORES = ("trees", "trees-then-table", "table")
TABLE_BYTES = 2**18

# Bits of Visits.marks.
CLOSED = 1  # the subtree was purged, and exploration keeps out of it
FRUITFUL = 2  # a branch through this node reached a goal


@dataclass(frozen=True)
class VisitSettings:
    memory_limit: float = setting(2.0, "Megabytes for trees and table.", least=0.01, most=10**5)
    visits: str = setting(
        "trees",
        "Trees, which are forgotten in turn at the limit; a table from then on; or only a table.",
        choices=STORES,
    )
    purge_complete: bool = setting(True, "Delete a subtree once all of it was visited.")
    purge_hopeless: int | None = setting(
        None, "Delete a subtree after so many branches, if none reached a goal.", least=1, most=255
    )
    skip_levels: int = setting(0, "The last levels before the horizon get no nodes.", least=0)


@compiled
class Visits(NamedTuple):
    forest: Forest
    marks: NDArray[np.uint8]
    misses: NDArray[np.uint8]  # branches through the node, as long as none reached a goal
    table: Pairs
    digests: Digests
    nodes: Nodes  # along the path; NO_NODE where it has left the tree
    in_table: Flags
    longest: Integers  # of all paths so far, which stands for the horizon
    falls_back: bool
    purge_complete: bool
    purge_hopeless: int
    skip_levels: int

    def enter(self, root: int, path: Path) -> None:
        """Make room for a branch, and walk down the tree to where the path stands."""
        if self.falls_back and self.forest.lacks(self.longest[0]):
            self.in_table[0] = True
        self.forest.forget_until_free(self.forest.most if self.in_table[0] else self.longest[0])
        self.nodes[0] = root
        for depth in range(path.depth[0]):
            self.note(path, depth)

    def note(self, path: Path, depth: int) -> None:
        """Mark the path's edge at that depth as visited."""
        node, action, child = self.nodes[depth], path.actions[depth], NO_NODE
        if self.falls_back:
            self.table.add(self.digests.of(path.observations[depth]), action)
        skipped = self.skip_levels and depth >= self.longest[0] - self.skip_levels
        if node and not (self.in_table[0] or skipped or self.marks[node] & CLOSED):
            child = self.forest.find(node, action)
            if not child:
                child = self.forest.add(node, action)
                self.marks[child], self.misses[child] = 0, 0
        self.nodes[depth + 1] = child

    def find_unvisited(self, path: Path, out: Flags) -> bool:
        """Write the allowed actions not yet taken here. Outside the tree that is all of them."""
        depth, found = path.depth[0], False
        digest = self.digests.of(path.observations[depth]) if self.in_table[0] else 0
        for action in range(len(out)):
            visited = self.in_table[0] and self.table.holds(digest, action)
            out[action] = path.masks[depth, action] and not visited
        child = self.forest.child[self.nodes[depth]]
        while child:
            out[self.forest.action[child]] = False
            child = self.forest.sibling[child]
        for action in range(len(out)):
            found |= out[action]
        return found

    def find_open(self, path: Path, depth: int, out: Flags) -> bool:
        """Write the allowed actions that lead into no purged subtree."""
        found, child = False, self.forest.child[self.nodes[depth]]
        for action in range(len(out)):
            out[action] = path.masks[depth, action]
        while child:
            out[self.forest.action[child]] &= not self.marks[child] & CLOSED
            child = self.forest.sibling[child]
        for action in range(len(out)):
            found |= out[action]
        return found

    def leave(self, path: Path, spare: Flags) -> None:
        """Purge what the finished branch has shown to be complete or hopeless."""
        last, ending = path.depth[0], path.ending[0]
        self.longest[0] = max(self.longest[0], last)
        for depth in range(last if ending != UNFINISHED else 0, 0, -1):
            node = self.nodes[depth]
            if not node:
                continue
            if not self.marks[node] & FRUITFUL:
                # A goal opens a subtree again that was wrongly given up.
                self.marks[node] = FRUITFUL if ending == GOAL else self.marks[node]
                self.misses[node] = 0 if ending == GOAL else min(self.misses[node], 254) + 1
            complete = self.purge_complete and (
                depth == last or not self.find_open(path, depth, spare)
            )
            if complete or 0 < self.purge_hopeless <= self.misses[node]:
                self.forest.release(node)
                self.marks[node] |= CLOSED

    def size(self) -> int:
        """The bytes that are set aside. Called from Python."""
        arrays = *self.forest[:-1], self.marks, self.misses, self.table.bits
        return sum(array.nbytes for array in arrays)

    def with_room(self, steps: int) -> "Visits":
        grown = self.forest.with_room(0 if self.in_table[0] else steps + len(self.nodes))
        if grown is self.forest:
            return self
        marks, misses = (enlarged(part, len(grown.child)) for part in (self.marks, self.misses))
        return self._replace(forest=grown, marks=marks, misses=misses)


def visits(settings: VisitSettings, size: int, digests: Digests, horizon: int) -> Visits:
    """`size` is in bytes. It leaves room for each root's place in the phases."""
    falls_back = settings.visits != "trees"
    table = pairs(min(TABLE_BYTES, size // 4) if falls_back else 16)
    trees = forest(size - len(table.bits), node_bytes=2, root_bytes=8)
    return Visits(
        forest=trees,
        marks=np.zeros(len(trees.child), np.uint8),
        misses=np.zeros(len(trees.child), np.uint8),
        table=table,
        digests=digests,
        nodes=np.zeros(horizon + 1, np.int32),
        in_table=cell(settings.visits == "table"),
        longest=cell(0),
        falls_back=falls_back,
        purge_complete=settings.purge_complete,
        purge_hopeless=settings.purge_hopeless or 0,
        skip_levels=settings.skip_levels,
    )
