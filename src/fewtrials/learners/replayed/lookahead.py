"""A policy that rates each action by a model's outcome and a network's value of that."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.exploration.greedy import first_best
from fewtrials.models.neural.coding import Coding
from fewtrials.models.neural.model import NeuralModel, Outcomes
from fewtrials.values.network.layers import Network, Singles, predict


class LookAhead(NamedTuple):
    """One step changes little, so learned action values differ mostly by their errors. Here all
    actions share one value function, whose errors cancel between neighbouring states.
    """

    coding: Coding
    model: NeuralModel
    network: Network
    centre: float
    unit: float
    discount: float

    def values(self, states: Singles) -> Floats:
        outputs = predict(self.network, np.arcsinh(states).reshape(-1, states.shape[-1]))
        return self.centre + self.unit * outputs.reshape(states.shape[:-1]).astype(np.float64)

    def look(self, states: Singles) -> tuple[Floats, Floats, Outcomes]:
        """The value of each action and that of the state after it, as [action, row]."""
        outcomes = self.model.outcomes(states)
        after = self.values(outcomes.following)
        return outcomes.reward + self.discount * outcomes.going_on * after, after, outcomes

    def rate(self, observation: Floats, mask: Flags) -> Floats:
        return self.look(self.coding.states(observation[None], mask[None]))[0][:, 0]


class Committee(NamedTuple):
    """Policies that learned apart. Each has blind spots, but seldom the same as another."""

    first: LookAhead
    second: LookAhead
    third: LookAhead
    fourth: LookAhead
    fifth: LookAhead

    def rate(self, observation: Floats, mask: Flags) -> Floats:
        members = self.first, self.second, self.third, self.fourth, self.fifth
        return np.asarray(sum(member.rate(observation, mask) for member in members) / len(members))

    def act(self, observation: Floats, mask: Flags) -> int:
        return first_best(self.rate(observation, mask), mask)
