"""Technique 6: a = argmax [Q(s, a) + weight × Ĥ(s, a)], and Q is learned as without advice."""

from typing import Any, NamedTuple

import numpy as np

from fewtrials.advice.counsel import Counsel
from fewtrials.advice.techniques.kit import Kit
from fewtrials.arrays import Flags, Floats
from fewtrials.exploration.epsilon import Chooser
from fewtrials.jit import compiled
from fewtrials.memory.steps import Step


@compiled
class Biased(NamedTuple):
    chooser: Chooser
    counsel: Counsel
    scores: Floats

    def bias(self, observation: Floats, values: Floats, out: Floats) -> None:
        weight = self.counsel.consult(observation)
        for action in range(len(out)):
            out[action] = values[action] + weight * self.counsel.advice[action]

    def choose(self, observation: Floats, values: Floats, mask: Flags) -> int:
        self.bias(observation, values, self.scores)
        return self.chooser.choose(observation, self.scores, mask)

    def explored(self) -> bool:
        return self.chooser.explored()

    def end_episode(self) -> None:
        self.chooser.end_episode()


@compiled
class ActionBiasing(NamedTuple):
    """The best known action is biased too."""

    learner: Any

    def act(self, observation: Floats, mask: Flags) -> int:
        return int(self.learner.act(observation, mask))

    def observe(self, step: Step) -> None:
        self.learner.observe(step)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.learner.cut(observation, mask)

    def rate(self, observation: Floats, out: Floats) -> None:
        self.learner.rate(observation, out)
        self.learner.chooser.bias(observation, out, out)


def action_biasing(kit: Kit) -> ActionBiasing:
    learner = kit.learner()
    chooser = Biased(learner.chooser, kit.counsel, np.zeros(kit.advice.actions))
    return ActionBiasing(learner._replace(chooser=chooser))
