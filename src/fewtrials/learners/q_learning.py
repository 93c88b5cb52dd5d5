"""Q-learning and Q(λ) (Watkins, 1989)."""

from typing import NamedTuple

from fewtrials.arrays import Flags, Floats
from fewtrials.exploration.epsilon import Chooser
from fewtrials.exploration.greedy import best_value
from fewtrials.jit import compiled
from fewtrials.learners.temporal import Update
from fewtrials.memory.steps import Step
from fewtrials.values.contract import GLANCE, Values


@compiled
class QLearning(NamedTuple):
    """An update waits for the next state's mask, which a rig gives only when it asks to act."""

    values: Values
    chooser: Chooser
    update: Update
    scores: Floats
    best: Floats  # the highest allowed score

    def act(self, observation: Floats, mask: Flags) -> int:
        self.arrive(observation, mask)
        self.values.evaluate(self.update.free_slot(), self.scores)
        self.best[0] = best_value(self.scores, mask)
        return self.chooser.choose(observation, self.scores, mask)

    def arrive(self, observation: Floats, mask: Flags) -> None:
        self.values.encode(observation, self.update.free_slot())
        if self.update.is_waiting():
            self.values.evaluate(self.update.free_slot(), self.scores)
            self.update.complete(self.values, best_value(self.scores, mask))

    def observe(self, step: Step) -> None:
        if self.update.traced and self.scores[step.action] < self.best[0]:
            # What follows says nothing about the greedy policy's earlier steps.
            self.update.forget_trace(self.values)
        self.update.hold(self.values, step.action, step.reward, self.chooser.explored())
        if step.terminated:
            self.update.complete(self.values, 0.0)
            self.end()
        elif step.truncated:
            self.cut(step.next_observation, step.next_mask)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.arrive(observation, mask)
        self.end()

    def end(self) -> None:
        self.update.end(self.values)
        self.chooser.end_episode()

    def rate(self, observation: Floats, out: Floats) -> None:
        self.values.encode(observation, GLANCE)
        self.values.evaluate(GLANCE, out)
