"""Technique 1: R′(s, a) = R(s, a) + weight × Ĥ(s, a)"""

from typing import Any, NamedTuple

import numpy as np

from fewtrials.advice.counsel import Counsel
from fewtrials.advice.techniques.kit import Kit, observe_with_bonus
from fewtrials.arrays import Flags, Floats
from fewtrials.jit import compiled
from fewtrials.memory.steps import Step


@compiled
class RewardShaping(NamedTuple):
    learner: Any
    counsel: Counsel
    bonuses: Floats  # for every action, since a rig may execute another than the chosen one

    def act(self, observation: Floats, mask: Flags) -> int:
        weight = self.counsel.consult(observation)
        for action in range(len(self.bonuses)):
            self.bonuses[action] = weight * self.counsel.advice[action]
        return int(self.learner.act(observation, mask))

    def observe(self, step: Step) -> None:
        observe_with_bonus(self.learner, step, self.bonuses[step.action])

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.learner.cut(observation, mask)

    def rate(self, observation: Floats, out: Floats) -> None:
        self.learner.rate(observation, out)


def reward_shaping(kit: Kit) -> RewardShaping:
    return RewardShaping(kit.learner(), kit.counsel, np.zeros(kit.advice.actions))
