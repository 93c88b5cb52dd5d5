"""The relevant trajectories as trees, with their states (Frommberger, 2001, Algorithm 5)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtrials.arrays import Flags, Floats, Integers, enlarged
from fewtrials.exploration.digests import Digests
from fewtrials.exploration.forest import USED, Forest, forest
from fewtrials.exploration.path import UNFINISHED, Path
from fewtrials.jit import compiled, routine
from fewtrials.memory.record import copy_into

# Columns of Archive.tallies. An edge is relevant while one of the first two is not 0.
LEADS_TO_GOAL = 0
LIVES = 1  # replays that it has left as part of a way to the boundary
TRAJECTORIES = 2  # the different ones that pass through it
DUE = 3  # times that the system is still to be run through it
SAMPLES = 4  # outcomes that were noted
TYPICAL = 5  # the one that is replayed

# An outcome is the state, then the mask, then these.
REWARD, ENDING = -2, -1


@compiled
class Archive(NamedTuple):
    forest: Forest
    digests: Digests
    tallies: NDArray[np.int32]  # [node, column]
    outcomes: Floats  # [node, sample, entry]: what the edge into the node brought
    best: Floats  # for each root, the highest return on a way to the goal

    def root_at(self, path: Path, depth: int) -> int:
        """Of the tree that starts in the path's state at that depth."""
        root, is_new = self.forest.root(self.digests.of(path.observations[depth]))
        if is_new or not self.forest.child[root]:
            self.tallies[root].fill(0)
            self.best[root] = -np.inf
            self.sample(root, path, depth)
        return root

    def sample(self, node: int, path: Path, depth: int) -> None:
        """Note how the path reached that depth, unless the node has all its samples."""
        count, width = self.tallies[node, SAMPLES], path.observations.shape[1]
        if count < self.outcomes.shape[1]:
            outcome = self.outcomes[node, count]
            copy_into(outcome[:width], path.observations[depth])
            copy_into(outcome[width:REWARD], path.masks[depth])
            outcome[REWARD] = path.rewards[depth - 1] if depth else 0.0
            outcome[ENDING] = path.ending[0] if depth == path.depth[0] else UNFINISHED
            self.tallies[node, SAMPLES] = count + 1
            self.tallies[node, TYPICAL] = _medoid(self.outcomes[node, : count + 1])

    def typical(self, node: int, observation: Floats, mask: Flags) -> tuple[float, int]:
        """Write the node's state, and return the reward and the ending that came with it."""
        outcome = self.outcomes[node, self.tallies[node, TYPICAL]]
        copy_into(observation, outcome)
        for action in range(len(mask)):
            mask[action] = outcome[len(observation) + action] != 0
        return float(outcome[REWARD]), int(outcome[ENDING])

    def with_room(self, steps: int) -> "Archive":
        # A trajectory whose loops are cut may bring more new nodes than it took new steps.
        grown = self.forest.with_room(4 * steps)
        if grown is self.forest:
            return self
        tallies, outcomes = (enlarged(a, len(grown.child)) for a in (self.tallies, self.outcomes))
        return self._replace(forest=grown, tallies=tallies, outcomes=outcomes)


@routine
def _medoid(samples: Floats) -> int:
    """The sample that is nearest to all others, and so no outlier."""
    distances = np.zeros(len(samples))
    for one in range(len(samples)):
        for other in range(len(samples)):
            for entry in range(samples.shape[1]):
                distances[one] += abs(samples[one, entry] - samples[other, entry])
    return int(np.argmin(distances))


@routine
def mark(archive: Archive, path: Path, depths: Integers, column: int, value: int, due: int) -> None:
    """Make the path's steps at those depths relevant, as one trajectory.

    If the tree did not have it, it becomes due for so many repetitions.
    """
    trees, tallies = archive.forest, archive.tallies
    trees.forget_until_free(len(depths))
    nodes, is_new = np.full(len(depths) + 1, archive.root_at(path, depths[0])), False
    for place, depth in enumerate(depths):
        node = trees.find(nodes[place], path.actions[depth])
        if not node:
            node, is_new = trees.add(nodes[place], path.actions[depth]), True
            if not node:
                return
            tallies[node].fill(0)
        archive.sample(node, path, depth + 1)
        tallies[node, column] = max(tallies[node, column], value)
        nodes[place + 1] = node
    for node in nodes:
        tallies[node, TRAJECTORIES] += is_new
        tallies[node, DUE] += is_new * due


@routine
def sample_again(archive: Archive, path: Path) -> None:
    """Note the outcomes of a repetition."""
    node = archive.root_at(path, 0)
    for depth in range(path.depth[0]):
        node = archive.forest.find(node, path.actions[depth])
        if not node:
            return
        archive.sample(node, path, depth + 1)


@routine
def write_due(archive: Archive, path: Path) -> None:
    """Script a trajectory from the path's start that is due, if there is one."""
    trees, tallies, length = archive.forest, archive.tallies, 0
    root = archive.root_at(path, 0)
    node = trees.child[root] if tallies[root, DUE] else 0
    while node:
        if tallies[node, DUE]:
            tallies[node, DUE] -= 1
            path.actions[length], length = trees.action[node], length + 1
            node = trees.child[node]
        else:
            node = trees.sibling[node]
    tallies[root, DUE] = tallies[root, DUE] - 1 if length else 0
    path.scripted[0] = length


@routine
def relevant_edges(archive: Archive, first_root: int, last_root: int) -> Integers:
    """Rows of (parent, child), in the depth-first order of Algorithms 6 and 7."""
    trees, tallies = archive.forest, archive.tallies
    edges, count = np.empty((trees.counts[USED], 2), np.int64), 0
    above = np.empty(trees.counts[USED] + 1, np.int64)
    for root in range(first_root, last_root + 1):
        above[0], depth, node = root, 0, trees.child[root]
        while node or depth:
            if not node:
                node, depth = trees.sibling[above[depth]], depth - 1
            elif tallies[node, LEADS_TO_GOAL] or tallies[node, LIVES]:
                edges[count, 0], edges[count, 1], count = above[depth], node, count + 1
                depth += 1
                above[depth], node = node, trees.child[node]
            else:
                node = trees.sibling[node]
    return edges[:count]


@routine
def without_loops(digests: Digests, path: Path) -> Integers:
    """The depths of the steps that remain if every return to an earlier state is cut out."""
    states = [digests.of(path.observations[depth]) for depth in range(path.depth[0])]
    last_visit = {state: depth for depth, state in enumerate(states)}
    kept, count, depth = np.empty(len(states), np.int64), 0, 0
    while depth < len(states):
        kept[count] = last_visit[states[depth]]
        count, depth = count + 1, kept[count] + 1
    return kept[:count]


def archive(size: int, digests: Digests, actions: int, samples: int) -> Archive:
    """One that stays within `size` bytes."""
    entries, columns = len(digests.whole) + actions + 2, TYPICAL + 1
    trees = forest(size, node_bytes=4 * columns + 8 * samples * entries, root_bytes=8)
    rows = len(trees.child)
    tallies, outcomes = np.zeros((rows, columns), np.int32), np.zeros((rows, samples, entries))
    return Archive(trees, digests, tallies, outcomes, np.zeros(rows))
