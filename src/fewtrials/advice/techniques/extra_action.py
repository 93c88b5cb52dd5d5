"""Technique 5: the learner has one more action, which does what Ĥ likes best."""

from typing import Any, NamedTuple

import numpy as np

from fewtrials.advice.counsel import Counsel
from fewtrials.advice.techniques.kit import Kit
from fewtrials.arrays import Flags, Floats, Integers, cell
from fewtrials.exploration.greedy import first_best
from fewtrials.jit import compiled
from fewtrials.memory.record import copy_into
from fewtrials.memory.steps import Step

NOT_CHOSEN = -1


@compiled
class ExtraAction(NamedTuple):
    learner: Any
    counsel: Counsel
    meant: Integers  # the real action that the extra one stood for, or NOT_CHOSEN
    wider_mask: Flags  # its last flag stays set
    wider_scores: Floats

    def widen(self, mask: Flags) -> None:
        copy_into(self.wider_mask[:-1], mask)

    def act(self, observation: Floats, mask: Flags) -> int:
        self.widen(mask)
        action = int(self.learner.act(observation, self.wider_mask))
        self.meant[0] = NOT_CHOSEN
        if action == len(mask):
            self.counsel.consult(observation)
            self.meant[0] = action = first_best(self.counsel.advice, mask)
        return action

    def observe(self, step: Step) -> None:
        action, reward, observation, mask, terminated, truncated = step
        self.widen(mask)
        own = len(mask) if action == self.meant[0] else action
        self.learner.observe(Step(own, reward, observation, self.wider_mask, terminated, truncated))

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.widen(mask)
        self.learner.cut(observation, self.wider_mask)

    def rate(self, observation: Floats, out: Floats) -> None:
        """Ĥ's action is worth the better of its two values."""
        self.learner.rate(observation, self.wider_scores)
        self.counsel.consult(observation)
        copy_into(out, self.wider_scores)
        liked = 0
        for action in range(len(out)):
            liked = action if self.counsel.advice[action] > self.counsel.advice[liked] else liked
        out[liked] = max(out[liked], self.wider_scores[-1])


def extra_action(kit: Kit) -> ExtraAction:
    wider = kit.advice.actions + 1
    mask, scores = np.ones(wider, np.bool_), np.zeros(wider)
    return ExtraAction(kit.learner_for(wider), kit.counsel, cell(NOT_CHOSEN), mask, scores)
