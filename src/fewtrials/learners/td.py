"""TD(λ) on state values (Sutton, 1988), acting by one-step look-ahead in a given model."""

from typing import NamedTuple

from fewtrials.arrays import Flags, Floats
from fewtrials.exploration.epsilon import Chooser
from fewtrials.jit import compiled
from fewtrials.learners.temporal import Update
from fewtrials.memory.record import copy_into
from fewtrials.memory.steps import Step
from fewtrials.randomness import Random
from fewtrials.tasks.dynamics import Dynamics
from fewtrials.values.contract import GLANCE, Values


@compiled
class StateTd(NamedTuple):
    values: Values  # with one action, which stands for the state
    chooser: Chooser
    update: Update
    scores: Floats
    model: Dynamics
    samples: int
    imagined: Floats
    random: Random

    def act(self, observation: Floats, mask: Flags) -> int:
        self.arrive(observation)
        self.rate(observation, self.scores)
        return self.chooser.choose(observation, self.scores, mask)

    def arrive(self, observation: Floats) -> None:
        self.values.encode(observation, self.update.free_slot())
        self.update.complete(self.values, self.values.value(self.update.free_slot(), 0))

    def observe(self, step: Step) -> None:
        self.update.hold(self.values, 0, step.reward, self.chooser.explored())
        if step.terminated:
            self.update.complete(self.values, 0.0)
        if step.terminated or step.truncated:
            self.cut(step.next_observation, step.next_mask)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.arrive(observation)
        self.update.end(self.values)
        self.chooser.end_episode()

    def rate(self, observation: Floats, out: Floats) -> None:
        """The mean of reward + discount × next value, over the model's outcomes."""
        for action in range(len(out)):
            total = 0.0
            # Every action meets the same draws, and the answer depends on the values alone.
            self.random.reseed(0)
            for sample in range(self.samples):
                copy_into(self.imagined, observation)
                draws = Stratum(self.random, sample, self.samples)
                reward, terminated = self.model.move(self.imagined, action, draws)
                total += reward
                if not terminated:
                    self.values.encode(self.imagined, GLANCE)
                    total += self.update.discount * self.values.value(GLANCE, 0)
            out[action] = total / self.samples


@compiled
class Stratum(NamedTuple):
    """Draws from one of several equal slices of [0, 1), so that few samples cover all outcomes."""

    random: Random
    number: int
    strata: int

    def uniform(self) -> float:
        return (self.number + self.random.uniform()) / self.strata

    def below(self, limit: int) -> int:
        return min(int(self.uniform() * limit), limit - 1)

    def normal(self) -> float:
        return self.random.normal()
