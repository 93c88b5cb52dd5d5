"""The policy that a belief recommends, as a table."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.exploration.greedy import first_best
from fewtrials.jit import compiled
from fewtrials.learners.sweeping import action_table, solved_values
from fewtrials.memory.steps import Step
from fewtrials.models.graph.belief import END, Belief, Links
from fewtrials.models.graph.model import Model
from fewtrials.models.graph.scales import Scales
from fewtrials.values.index import StateIndex, state_index

# How far the candidates look ahead, in horizons. Under a time limit the most patient policy can
# dawdle, and a hasty one takes needless risks.
PATIENCE = (4.0, 1.0, 100.0)


@compiled
class Answer(NamedTuple):
    """Takes the best action, and learns nothing."""

    states: StateIndex
    table: Floats  # a row for each state, after one for all unknown states
    kept: Flags  # the entries of an observation that matter
    key: Floats

    def row(self, observation: Floats) -> int:
        for entry in range(len(self.key)):
            self.key[entry] = observation[entry] if self.kept[entry] else 0.0
        return self.states.find(self.key) + 1

    def act(self, observation: Floats, mask: Flags) -> int:
        return first_best(self.table[self.row(observation)], mask)

    def observe(self, step: Step) -> None:
        pass

    def cut(self, observation: Floats, mask: Flags) -> None:
        pass


def no_answer(width: int, actions: int) -> Answer:
    return Answer(state_index(width), np.zeros((1, actions)), np.ones(width, bool), np.zeros(width))


def discount_for(scales: Scales, asked: float | None, patience: float = PATIENCE[0]) -> float:
    return float(asked) if asked is not None and asked < 1 else 1 - 1 / (patience * scales.horizon)


def best_table(model: Model, asked: float | None, work: int) -> tuple[Floats, float]:
    """The action values of the candidate whose episodes return most, and that return."""
    belief, links, scales = model.belief, model.links, model.scales
    best, margin = (np.zeros(0), -np.inf), 1e-9 * scales.loss
    for discount in dict.fromkeys(discount_for(scales, asked, each) for each in PATIENCE):
        table = action_table(solved_values(belief, scales, discount, work))
        choice = np.where(belief.nodes.allowed, table, -np.inf).argmax(axis=1)
        total = episode_return(links, choice, scales)
        if total > best[1] + margin:
            best = table, total
    table, total = best
    _guess_elsewhere(table, belief)
    return table, total


def episode_return(links: Links, choice: Integers, scales: Scales) -> float:
    """The undiscounted return over the horizon, of taking `choice[node]` in each node."""
    nodes = len(choice)
    source, _, target, weight, reward = (x[links.action == choice[links.source]] for x in links)
    total = np.bincount(source, weight, nodes)
    share = weight / total[source]
    pay = np.where(total > 0, np.bincount(source, share * reward, nodes), scales.usual)
    # Where nothing is known of the chosen action, the episode is taken to get nowhere.
    moves = sparse.csr_array((share, (target, source)), (nodes, nodes))
    moves = moves + sparse.diags_array((total == 0).astype(float))
    presence, result = np.eye(1, nodes, END)[0], 0.0
    for _ in range(scales.horizon):
        presence = moves @ presence
        presence[END] = 0.0
        result += presence @ pay
    return float(result)


def _guess_elsewhere(table: Floats, belief: Belief) -> None:
    """In a state that nothing is known of, prefer the actions that are most often the best."""
    nodes = belief.nodes
    tried = nodes.tries.any(axis=1)
    known = np.where(nodes.allowed, table, -np.inf)[tried]
    best = known.max(axis=1, keepdims=True)
    guess = best.mean() + ((known == best).mean(axis=0) - 1) * (np.ptp(best) or 1.0)
    blank = ~nodes.first_out.any(axis=1)
    table[blank] = table[END] = guess
