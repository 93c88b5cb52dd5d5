"""Technique 8: R′ = R + weight × (γ Φ(s′) − Φ(s)), where Φ(s) = max Ĥ(s, ·)"""

from typing import Any, NamedTuple

from fewtrials.advice.counsel import Counsel
from fewtrials.advice.techniques.kit import Kit, observe_with_bonus
from fewtrials.arrays import Flags, Floats, cell
from fewtrials.exploration.greedy import best_value
from fewtrials.jit import compiled
from fewtrials.memory.steps import Step


@compiled
class PotentialShaping(NamedTuple):
    learner: Any
    counsel: Counsel
    before: Floats  # the weighted potential of the state that the step starts in

    def potential(self, observation: Floats, mask: Flags) -> float:
        weight = self.counsel.consult(observation)
        return weight * best_value(self.counsel.advice, mask)

    def act(self, observation: Floats, mask: Flags) -> int:
        self.before[0] = self.potential(observation, mask)
        return int(self.learner.act(observation, mask))

    def observe(self, step: Step) -> None:
        bonus = 0.0  # on the last step, as in Knox's code: Ĥ says nothing of a terminal state
        if not step.terminated:
            after = self.potential(step.next_observation, step.next_mask)
            bonus = self.learner.update.discount * after - self.before[0]
        observe_with_bonus(self.learner, step, bonus)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.learner.cut(observation, mask)

    def rate(self, observation: Floats, out: Floats) -> None:
        self.learner.rate(observation, out)


def potential_shaping(kit: Kit) -> PotentialShaping:
    return PotentialShaping(kit.learner(), kit.counsel, cell(0.0))
