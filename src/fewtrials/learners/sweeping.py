"""Values of a belief, by sweeping back from whatever has changed (Moore and Atkeson, 1993)."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from fewtrials.arrays import Floats, Integers
from fewtrials.jit import compiled, routine
from fewtrials.models.graph.belief import END, Belief
from fewtrials.models.graph.scales import Scales

CAUTION = 0.25  # the share of doubts that are expected to turn out badly
PRECISION = 1e-7  # as a share of the size of rewards
LAST = -1


@compiled
class Agenda(NamedTuple):
    """A queue of nodes that are due for a backup, in which each stands at most once."""

    after: Integers  # the next node plus one, LAST at the back, or 0 if it is not queued
    ends: Integers  # the front and the back, plus one

    def push(self, node: int) -> None:
        if not self.after[node]:
            if self.ends[0] > 0:
                self.after[self.ends[1] - 1] = node + 1
            else:
                self.ends[0] = node + 1
            self.after[node], self.ends[1] = LAST, node + 1

    def push_sources(self, belief: Belief, node: int) -> None:
        edge = belief.nodes.first_in[node]
        while edge:
            self.push(belief.edges.source[edge])
            edge = belief.edges.next_in[edge]

    def pop(self) -> int:
        """The front node, or a negative number if there is none."""
        node = int(self.ends[0]) - 1
        if node >= 0:
            self.ends[0], self.after[node] = self.after[node], 0
        return node


def full_agenda(nodes: int) -> Agenda:
    """The newest come first, as they tend to lie farthest from the start."""
    after = np.arange(nodes)
    after[0] = LAST
    return Agenda(after, np.array([nodes, 1]))


@compiled
class Values(NamedTuple):
    """The return that each node promises to one who stays with what is known."""

    belief: Belief
    value: Floats
    ahead: Floats  # for the node of the last backup: each action's value if the belief is right
    risk: Floats  # what its doubt takes off that
    error: Floats  # the variance of the estimate
    discount: float
    stuck: float  # the value of getting nowhere
    loss: float
    tolerance: float

    def back_up(self, node: int) -> bool:
        """Whether the node's value has changed."""
        old, best = self.value[node], -math.inf
        for action in range(len(self.ahead)):
            if self.belief.nodes.allowed[node, action]:
                stay = self.rate(node, action)
                # An action that may lead back here is solved for, which saves many sweeps.
                change = (self.ahead[action] - self.risk[action] - old) / (1 - self.discount * stay)
                best = max(best, change)
        if best == -math.inf or abs(best) <= self.tolerance:
            return False
        self.value[node] = old + best
        return True

    def rate(self, node: int, action: int) -> float:
        """Fill in the action's entries, and return the chance that it leads back to the node."""
        nodes, edges, old = self.belief.nodes, self.belief.edges, self.value[node]
        total = first = second = stay = 0.0
        edge = nodes.first_out[node, action]
        while edge:
            weight, target = edges.weight[edge], edges.target[edge]
            gain = edges.reward[edge] + self.discount * self.value[target] - old
            total += weight
            first += weight * gain
            second += weight * gain * gain
            stay += weight * (target == node)
            edge = edges.next_out[edge]
        noise = nodes.noise[node, action] / (nodes.tries[node, action] + 1)
        if total == 0:
            self.ahead[action], self.risk[action] = self.stuck, self.loss
            self.error[action] = noise
            return 0.0
        mean = first / total
        self.ahead[action] = old + mean
        self.risk[action] = CAUTION * self.loss * self.belief.doubt(node, action)
        self.error[action] = max(0.0, second / total - mean * mean) / (total + 1) + noise
        return stay / total


class Planner(Protocol):
    def back_up(self, node: int) -> bool: ...


@routine
def sweep(planner: Planner, belief: Belief, agenda: Agenda, work: int) -> int:
    """Back up nodes until all agree or the work, in edges, is spent. Returns what is left of it."""
    while work > 0:
        node = agenda.pop()
        if node < 0:
            break
        work -= belief.nodes.degree[node] + max(8, belief.nodes.tries.shape[1])
        if planner.back_up(node):
            agenda.push_sources(belief, node)
    return work


def first_values(belief: Belief, scales: Scales, discount: float) -> Values:
    """They start at the value of getting nowhere, from where good news spreads in few sweeps."""
    stuck = scales.usual / (1 - discount)
    value = np.full(len(belief.nodes.seen), stuck)
    value[END] = 0.0
    size = scales.highest - scales.lowest or abs(scales.usual) or 1.0
    ahead, risk, error = np.zeros((3, belief.nodes.allowed.shape[1]))
    return Values(belief, value, ahead, risk, error, discount, stuck, scales.loss, PRECISION * size)


def solved_values(belief: Belief, scales: Scales, discount: float, work: int) -> Values:
    values = first_values(belief, scales, discount)
    sweep(values, belief, full_agenda(len(values.value)), work)
    return values


@routine
def action_table(values: Values) -> Floats:
    """What each action is worth in each node."""
    table = np.empty(values.belief.nodes.tries.shape)
    for node in range(len(table)):
        for action in range(len(values.ahead)):
            values.rate(node, action)
            table[node, action] = values.ahead[action] - values.risk[action]
    return table
