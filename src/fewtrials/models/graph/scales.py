"""The horizon and the size of rewards, as far as the steps tell."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from fewtrials.arrays import Floats
from fewtrials.memory.episodes import TRUNCATED, Episodes
from fewtrials.models.graph.belief import END, Links
from fewtrials.models.graph.tally import Counts

SHORTEST_GUESS = 100  # of a horizon that no time limit has shown yet
LONGEST_HORIZON = 1000  # unless the graph is deep


class Scales(NamedTuple):
    limit: float = np.inf  # steps that an episode may last; infinite if none was cut short
    horizon: int = SHORTEST_GUESS
    depth: int = 0  # steps from a start to the farthest state that was seen
    usual: float = 0.0  # the reward of an ordinary step
    lowest: float = 0.0
    highest: float = 0.0
    loss: float = 0.0  # what an episode loses when its plan fails


def distances(links: Links, nodes: int) -> Floats:
    """The fewest steps from a start to each node."""
    graph = sparse.csr_array((links.weight, (links.source, links.target)), (nodes, nodes))
    return np.asarray(csgraph.dijkstra(graph, indices=[END], unweighted=True)[0] - 1)


def scales_of(counts: Counts, episodes: Episodes, distance: Floats) -> Scales:
    depths = distance[1 : len(counts.keys) + 1]
    depth = int(depths[np.isfinite(depths)].max(initial=0))
    longest = int(episodes.length.max(initial=0))
    # An episode that ran out of time early was stopped by something other than a limit.
    timed_out = episodes.length[episodes.ending == TRUNCATED]
    limit = longest if longest in timed_out and longest >= depth else np.inf
    guess = max(SHORTEST_GUESS, 2 * longest, 4 * depth) if counts.ends.any() else np.inf
    horizon = int(min(limit if limit < np.inf else guess, max(LONGEST_HORIZON, 4 * depth)))
    ordinary = counts.reward[~counts.ends]
    usual = float(np.median(ordinary)) if len(ordinary) else 0.0
    lowest, highest = float(counts.reward.min()), float(counts.reward.max())
    loss = highest - lowest + abs(usual) * horizon * counts.ends.any()
    return Scales(float(limit), horizon, depth, usual, lowest, highest, float(loss))
