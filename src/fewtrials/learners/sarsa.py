"""SARSA(λ) (Rummery and Niranjan, 1994)."""

from typing import NamedTuple

from fewtrials.arrays import Flags, Floats
from fewtrials.exploration.epsilon import Chooser
from fewtrials.jit import compiled
from fewtrials.learners.temporal import Update
from fewtrials.memory.steps import Step
from fewtrials.values.contract import GLANCE, Values


@compiled
class Sarsa(NamedTuple):
    """An update waits until the next action was executed, since a rig may override the choice."""

    values: Values
    chooser: Chooser
    update: Update
    scores: Floats

    def act(self, observation: Floats, mask: Flags) -> int:
        self.values.encode(observation, self.update.free_slot())
        self.values.evaluate(self.update.free_slot(), self.scores)
        return self.chooser.choose(observation, self.scores, mask)

    def observe(self, step: Step) -> None:
        self.update.complete(self.values, self.scores[step.action])
        self.update.hold(self.values, step.action, step.reward, self.chooser.explored())
        if step.terminated:
            self.end(0.0)
        elif step.truncated:
            self.cut(step.next_observation, step.next_mask)

    def cut(self, observation: Floats, mask: Flags) -> None:
        # A time limit cuts the trial short, but the next state keeps its value.
        action = self.act(observation, mask)
        self.end(self.scores[action])

    def end(self, next_value: float) -> None:
        self.update.complete(self.values, next_value)
        self.update.end(self.values)
        self.chooser.end_episode()

    def rate(self, observation: Floats, out: Floats) -> None:
        self.values.encode(observation, GLANCE)
        self.values.evaluate(GLANCE, out)
