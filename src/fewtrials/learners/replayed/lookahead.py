"""A policy that rates each action by a model's outcome and a network's value of that."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.exploration.greedy import first_best
from fewtrials.models.neural.coding import Coding
from fewtrials.models.neural.model import NeuralModel, Outcomes
from fewtrials.models.neural.potential import Potential
from fewtrials.values.network.layers import Network, Singles, predict

# The network's outputs: the value of a state, and what a step that was heading for it is worth
# beyond its usual reward if it surprises.
ARRIVED, SURPRISED = range(2)


class LookAhead(NamedTuple):
    """One step changes little, so learned action values differ mostly by their errors. Here all
    actions share one value function, whose errors cancel between neighbouring states.
    """

    coding: Coding
    model: NeuralModel
    potential: Potential
    network: Network
    centre: float
    unit: float
    discount: float

    def values(self, states: Singles) -> Floats:
        """[..., output]"""
        outputs = predict(self.network, np.arcsinh(states).reshape(-1, states.shape[-1]))
        outputs = outputs.reshape(*states.shape[:-1], -1)
        return np.asarray(self.centres() + self.unit * outputs.astype(np.float64))

    def centres(self) -> Floats:
        return np.array([self.centre, self.centre * self.discount])

    def look(self, states: Singles) -> tuple[Floats, Floats, Outcomes]:
        """The value of each action and that of the state it heads for, as [action, row]."""
        outcomes = self.model.outcomes(states)
        values = self.values(outcomes.following)
        future = self.discount * values[..., ARRIVED]
        future += outcomes.surprise * (values[..., SURPRISED] - future)
        rent = self.potential.rent(states, outcomes.going_on, self.discount)
        return outcomes.reward + rent + outcomes.going_on * future, values[..., ARRIVED], outcomes

    def rate(self, observation: Floats, mask: Flags) -> Floats:
        return self.look(self.coding.states(observation[None], mask[None]))[0][:, 0]

    def lift(self, observation: Floats, mask: Flags) -> float:
        """By how much the potential raises these ratings above the task's own values."""
        states = self.coding.states(observation[None], mask[None])
        return float(np.sum(self.potential.rent(states, np.zeros(1), self.discount)))


class Committee(NamedTuple):
    """Policies that learned apart. Each has blind spots, but seldom the same as another."""

    members: tuple[LookAhead, ...]

    def rate(self, observation: Floats, mask: Flags) -> Floats:
        return np.asarray(np.mean([each.rate(observation, mask) for each in self.members], axis=0))

    def act(self, observation: Floats, mask: Flags) -> int:
        return first_best(self.rate(observation, mask), mask)
