"""Technique 7: Ĥ's action is taken with probability min(1, weight), and the learner watches."""

from typing import Any, NamedTuple

from fewtrials.advice.counsel import Counsel
from fewtrials.advice.techniques.kit import Kit
from fewtrials.arrays import Flags, Floats
from fewtrials.exploration.greedy import any_at_least, best_value
from fewtrials.jit import compiled
from fewtrials.memory.record import copy_into
from fewtrials.memory.steps import Step
from fewtrials.randomness import Random, stream


@compiled
class ControlSharing(NamedTuple):
    learner: Any
    counsel: Counsel
    random: Random

    def act(self, observation: Floats, mask: Flags) -> int:
        action = int(self.learner.act(observation, mask))
        if self.random.uniform() < self.counsel.consult(observation):
            advice = self.counsel.advice
            return any_at_least(best_value(advice, mask), advice, mask, self.random)
        return action

    def observe(self, step: Step) -> None:
        self.learner.observe(step)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.learner.cut(observation, mask)

    def rate(self, observation: Floats, out: Floats) -> None:
        """The opinion of whichever has control more often."""
        if self.counsel.consult(observation) > 0.5:
            copy_into(out, self.counsel.advice)
        else:
            self.learner.rate(observation, out)


def control_sharing(kit: Kit) -> ControlSharing:
    return ControlSharing(kit.learner(), kit.counsel, stream(kit.advice.seed, "control sharing"))
