"""Explores where what might be learned is worth more than the way there costs.

Each action's cost is its regret under the present values, so with nothing left to learn the
agent follows its best policy.
"""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Array, Flags, Floats
from fewtrials.exploration.greedy import any_at_least, best_value
from fewtrials.exploration.temper import Temper
from fewtrials.jit import compiled
from fewtrials.learners.sweeping import Agenda, Values, full_agenda, sweep
from fewtrials.memory.steps import Step
from fewtrials.models.graph.belief import END, enlarged_belief
from fewtrials.models.graph.scales import Scales
from fewtrials.randomness import Random

# Entries of Curiosity.extremes.
LOWEST, HIGHEST, TOP = range(3)  # rewards, and the best value of a state
UNSEEN = 3  # how far below that the unseen states are, on average
PRECISION = 0.1  # as a share of what a step's distance takes off
IN_PASSING = 0.35  # how much a find counts if it is made on the way to another
LEAST_ROOM = 64


@compiled
class Curiosity(NamedTuple):
    values: Values
    worth: Floats  # of exploring from each node, beyond its value
    promise: Floats  # of the best try in each node itself, with what an untried one leads to
    favour: Floats  # by node and action: advice's factor on all finds that way
    scores: Floats  # of the actions in the node of the last backup
    extremes: Floats
    temper: Temper
    agenda: Agenda
    random: Random

    def arrive(self, key: Floats, mask: Flags, starts: bool) -> int:
        """The node of the present state."""
        node = self.values.belief.enter(key, mask)
        if starts:
            self.values.belief.add(END, 0, node, 0.0)
            self.agenda.push(END)
        self.agenda.push(node)
        return node

    def learn(self, key: Floats, mask: Flags, step: Step) -> None:
        belief, target = self.values.belief, END
        node = belief.enter(key, mask)
        if not step.terminated:
            target = self.arrive(step.next_observation, step.next_mask, False)
        belief.add(node, step.action, target, step.reward)
        self.extremes[LOWEST] = min(self.extremes[LOWEST], step.reward)
        self.extremes[HIGHEST] = max(self.extremes[HIGHEST], step.reward)
        self.agenda.push(node)

    def choose(self, node: int) -> int:
        """The best action to explore with. The node's own backup never waits for its turn."""
        if self.back_up(node):
            self.agenda.push_sources(self.values.belief, node)
        allowed = self.values.belief.nodes.allowed[node]
        return any_at_least(best_value(self.scores, allowed), self.scores, allowed, self.random)

    def back_up(self, node: int) -> bool:
        values, nodes, temper = self.values, self.values.belief.nodes, self.temper
        changed = values.back_up(node)
        value, extremes = values.value[node], self.extremes
        span = extremes[HIGHEST] - extremes[LOWEST]
        span = span if span > 0 else abs(extremes[LOWEST]) + (extremes[LOWEST] == 0)
        # A surprise might make this state better than the best that is known.
        prize = (max(0.0, extremes[TOP] - value) + span) * (not nodes.remote[node])
        best = promise = 0.0
        for action in range(len(self.scores)):
            find = bonus = regret = 0.0
            if node == END:
                if action > 0:
                    break
                find = temper.uses * (extremes[UNSEEN] + span) * temper.new_start
            elif nodes.allowed[node, action]:
                doubt = values.belief.wonder(node, action) + temper.novelty * (not nodes.seen[node])
                uses = temper.uses * doubt * self.favour[node, action]
                find = prize * uses / (1 + uses / temper.most_uses)
                bonus = temper.confidence * math.sqrt(values.error[action])
                if nodes.first_out[node, action]:
                    regret = max(0.0, value - values.ahead[action])
                    regret = regret if regret > 2 * values.tolerance else 0.0
            else:
                continue
            worth = self.score(node, action, find, bonus - regret)
            best = max(best, worth)
            promise = max(promise, find + bonus - regret if nodes.tries[node, action] else worth)
        self.promise[node] = promise
        best *= temper.restart if node == END else 1.0
        if abs(best - self.worth[node]) <= PRECISION * (1 - temper.discount) * best:
            return changed
        self.worth[node] = best
        return True

    def score(self, node: int, action: int, find: float, pay: float) -> float:
        """Fill in the action's score, and return the worth of exploring by way of it."""
        stay, elsewhere = self.outlook(node, action)
        discount, favour = self.temper.discount, self.favour[node, action]
        onward = pay + discount * favour * elsewhere
        # A find is made once, so no loop may gather more than one of it.
        worth = max(pay + find, (onward + (1 - discount) * find) / (1 - discount * stay))
        # A real try uses its find up, so it can be had on the way to a greater one.
        passing = onward + discount * favour * stay * self.worth[node] + IN_PASSING * find
        self.scores[action] = max(worth, passing)
        return float(worth)

    def outlook(self, node: int, action: int) -> tuple[float, float]:
        """The chance that the action leads back to the node, and the worth expected elsewhere."""
        edges = self.values.belief.edges
        total = elsewhere = stay = 0.0
        edge = self.values.belief.nodes.first_out[node, action]
        while edge:
            weight, target = edges.weight[edge], edges.target[edge]
            total += weight
            if target == node:
                stay += weight
            else:
                elsewhere += weight * self.worth[target]
            edge = edges.next_out[edge]
        # Wherever an unknown action leads, exploring goes on from there much as it would here.
        return (stay / total, elsewhere / total) if total else (1.0, 0.0)

    def think(self, work: int) -> int:
        return sweep(self, self.values.belief, self.agenda, work)


def first_curiosity(values: Values, scales: Scales, temper: Temper, random: Random) -> Curiosity:
    """Every node is due for a backup."""
    nodes = values.belief.nodes
    size, actions = nodes.tries.shape
    top = values.value[nodes.seen].max(initial=values.stuck)
    unseen = (top - values.value[1:][~nodes.seen[1:]]).clip(0)
    below = unseen.sum() / max(1, len(unseen))
    curiosity = Curiosity(
        values=values,
        worth=np.zeros(size),
        promise=np.zeros(size),
        favour=np.ones((size, actions)),
        scores=np.zeros(actions),
        extremes=np.array([scales.lowest, scales.highest, top, below]),
        temper=temper,
        agenda=full_agenda(size),
        random=random,
    )
    return with_room(curiosity)


def with_room(curiosity: Curiosity) -> Curiosity:
    """A copy with room for more nodes and edges."""
    values, agenda = curiosity.values, curiosity.agenda
    known = int(values.belief.states.size[0]) + 1
    more = LEAST_ROOM + known // 2

    def longer(array: Array, filling: float = 0) -> Array:
        return np.concatenate(
            [array[:known], np.full((more, *array.shape[1:]), filling, array.dtype)]
        )

    belief, value = enlarged_belief(values.belief, more), longer(values.value, values.stuck)
    return curiosity._replace(
        values=values._replace(belief=belief, value=value),
        worth=longer(curiosity.worth),
        promise=longer(curiosity.promise),
        favour=longer(curiosity.favour, 1),
        agenda=agenda._replace(after=longer(agenda.after)),
    )
