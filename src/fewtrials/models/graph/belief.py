"""What is believed of each action in each state: a weighted graph that live steps add to."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers, enlarged
from fewtrials.jit import compiled, routine
from fewtrials.memory.record import copy_into
from fewtrials.values.index import StateIndex, state_index, with_room

END = 0  # the node between episodes; its first action leads to the starts. State n is node n + 1.
FLUKES = 0.1  # pairs that are expected to seem certain without being so


class Nodes(NamedTuple):
    """A row for each node, and in most arrays a column for each action."""

    allowed: Flags
    tries: Floats
    strength: Floats  # the steps that the rules are worth
    doubt: Floats  # the chance that the rules are wrong
    wonder: Floats  # the chance that an outcome is of a new kind
    noise: Floats  # the variance of the mean reward, times tries + 1
    first_out: Integers  # edges are chained; edge 0 stands for none
    first_in: Integers
    degree: Integers  # edges in and out, which is the work of a backup
    seen: Flags  # other states are only predicted
    hazard: Floats  # the chance that an unseen state ends the episode, or allows a new action
    remote: Flags  # no episode gets there in time to act


class Edges(NamedTuple):
    source: Integers
    target: Integers
    weight: Floats  # steps, real or predicted
    reward: Floats
    next_out: Integers
    next_in: Integers


@compiled
class Belief(NamedTuple):
    states: StateIndex
    nodes: Nodes
    edges: Edges
    size: Integers  # of the edges
    fluke: float  # the chance that a pair which seems certain has another outcome

    def doubt(self, node: int, action: int) -> float:
        """The chance that the next try goes otherwise than the graph says."""
        return self.remaining(self.nodes.doubt[node, action], node, action)

    def wonder(self, node: int, action: int) -> float:
        """The chance that it shows something of a new kind."""
        return self.remaining(self.nodes.wonder[node, action], node, action)

    def remaining(self, chance: float, node: int, action: int) -> float:
        """What the pair's own tries leave of a chance that the rules are wrong."""
        tries, strength = self.nodes.tries[node, action], self.nodes.strength[node, action]
        if tries == 0:
            return float(min(1.0, chance + self.nodes.hazard[node]))
        return float((chance * strength / (strength + tries) + self.fluke) / (tries + 1) ** 2)

    def enter(self, key: Floats, mask: Flags) -> int:
        """The node of a state that is seen now."""
        nodes, known = self.nodes, self.states.size[0]
        node = self.states.add(key) + 1
        if node > known:
            for action in range(len(mask)):
                nodes.doubt[node, action] = nodes.wonder[node, action] = 1.0
        nodes.seen[node], nodes.remote[node], nodes.hazard[node] = True, False, 0.0
        copy_into(nodes.allowed[node], mask)
        return node

    def add(self, node: int, action: int, target: int, reward: float) -> None:
        edges = self.edges
        self.nodes.tries[node, action] += 1
        edge = self.nodes.first_out[node, action]
        # Endings are told apart by their rewards.
        while edge and (
            edges.target[edge] != target or (target == END and edges.reward[edge] != reward)
        ):
            edge = edges.next_out[edge]
        if edge:
            edges.weight[edge] += 1
            edges.reward[edge] += (reward - edges.reward[edge]) / edges.weight[edge]
        else:
            self.link(node, action, target, 1.0, reward)

    def link(self, node: int, action: int, target: int, weight: float, reward: float) -> None:
        nodes, edges, edge = self.nodes, self.edges, self.size[0]
        self.size[0] += 1
        edges.source[edge], edges.target[edge] = node, target
        edges.weight[edge], edges.reward[edge] = weight, reward
        edges.next_out[edge], edges.next_in[edge] = (
            nodes.first_out[node, action],
            nodes.first_in[target],
        )
        nodes.first_out[node, action] = nodes.first_in[target] = edge
        nodes.degree[node] += 1
        nodes.degree[target] += 1


class Links(NamedTuple):
    """Edges between nodes, before they are chained."""

    source: Integers
    action: Integers
    target: Integers
    weight: Floats
    reward: Floats


def blank_belief(index: StateIndex, actions: int, edges: int, fluke: float) -> Belief:
    rows = int(index.size[0]) + 1
    wide = (np.zeros((rows, actions), kind) for kind in (bool, *[float] * 5, np.int64))
    narrow = (np.zeros(rows, kind) for kind in (np.int64, np.int64, bool, float, bool))
    columns = (
        np.zeros(edges + 1, kind) for kind in (*[np.int64] * 2, *[float] * 2, *[np.int64] * 2)
    )
    return Belief(index, Nodes(*wide, *narrow), Edges(*columns), np.ones(1, np.int64), fluke)


def empty_belief(width: int, actions: int) -> Belief:
    return blank_belief(state_index(width), actions, 0, FLUKES)


def room_in(belief: Belief) -> int:
    """How many more nodes and edges it can take."""
    nodes = len(belief.nodes.seen) - 1 - belief.states.size[0]
    return int(min(nodes, len(belief.edges.source) - belief.size[0]))


def enlarged_belief(belief: Belief, more: int) -> Belief:
    """A copy with room for that many more nodes and edges."""
    nodes, edges = int(belief.states.size[0]) + 1 + more, int(belief.size[0]) + more
    return belief._replace(
        states=with_room(belief.states, more),
        nodes=Nodes(*(enlarged(column[:nodes], nodes) for column in belief.nodes)),
        edges=Edges(*(enlarged(column[:edges], edges) for column in belief.edges)),
    )


@routine
def link_all(belief: Belief, links: Links) -> None:
    for row in range(len(links.source)):
        source, action, target = links.source[row], links.action[row], links.target[row]
        belief.link(source, action, target, links.weight[row], links.reward[row])
