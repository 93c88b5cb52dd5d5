"""How much Ĥ counts for a learner, here and now. Every technique asks this."""

import math
from typing import Any, NamedTuple

from fewtrials.advice.opinion import Attention, Opinion
from fewtrials.arrays import Flags, Floats
from fewtrials.jit import compiled
from fewtrials.memory.steps import Step

AS_GIVEN = -1  # as `Influence.unit`: the weight multiplies Ĥ as it is


class Influence(NamedTuple):
    """The learner's own side of its advice."""

    weight: float
    unit: int  # the entry of Opinion.scale that the weight is relative to, or AS_GIVEN
    in_rewards: bool  # whether the weight is relative to the usual reward too
    annealing: float
    level: Floats  # of advice given in advance: 1, times `annealing` after each episode
    rewards: Floats  # of those that were not 0: their number, and the mean logarithm of their size


@compiled
class Counsel(NamedTuple):
    opinion: Opinion
    attention: Attention
    taught: bool  # whether any press has reached a step
    influence: Influence
    advice: Floats  # Ĥ for each action, where `consult` last asked

    def consult(self, observation: Floats) -> float:
        """Fill `advice`, and return its weight in this state."""
        self.opinion.rate(observation, self.advice)
        level = float(self.influence.level[0])
        if self.taught and level < 1:
            level = max(level, self.attention.at(observation))
        return level * self.full_weight()

    def full_weight(self) -> float:
        influence = self.influence
        weight = influence.weight
        if influence.in_rewards:
            weight *= math.exp(influence.rewards[1])
        if influence.unit == AS_GIVEN:
            return weight
        unit = float(self.opinion.scale[influence.unit])
        return weight / unit if unit > 0 else 0.0

    def note(self, reward: float) -> None:
        """The usual reward is a geometric mean, which a rare large penalty hardly moves."""
        rewards = self.influence.rewards
        if self.influence.in_rewards and reward != 0:
            rewards[0] += 1
            rewards[1] += (math.log(abs(reward)) - rewards[1]) / rewards[0]

    def end_episode(self) -> None:
        self.influence.level[0] *= self.influence.annealing

    def with_room(self, steps: int) -> "Counsel":
        """Steps add nothing to Ĥ."""
        return self


@compiled
class Advised(NamedTuple):
    """A learner in which a technique uses `counsel`. This keeps the counsel's accounts."""

    learner: Any  # an Actor and a Rater
    counsel: Counsel

    def act(self, observation: Floats, mask: Flags) -> int:
        return int(self.learner.act(observation, mask))

    def observe(self, step: Step) -> None:
        self.counsel.note(step.reward)
        self.learner.observe(step)
        if step.terminated or step.truncated:
            self.counsel.end_episode()

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.learner.cut(observation, mask)
        self.counsel.end_episode()

    def rate(self, observation: Floats, out: Floats) -> None:
        self.learner.rate(observation, out)


def replaced(component: Any, kind: type, new: Any) -> Any:
    """The component with every part of that class replaced."""
    if isinstance(component, kind):
        return new
    if not isinstance(component, tuple):
        return component
    return type(component)(*(replaced(part, kind, new) for part in component))


def part_of(component: Any, kind: type) -> Any:
    """The component's first part of that class, or None."""
    if isinstance(component, kind):
        return component
    parts = component if isinstance(component, tuple) else ()
    return next((found for part in parts if (found := part_of(part, kind)) is not None), None)
