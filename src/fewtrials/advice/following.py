"""TAMER's way to act: greedily on Ĥ, with no thought of the future (Knox and Stone, 2009)."""

from typing import Any, NamedTuple

from fewtrials.advice.counsel import Advised
from fewtrials.advice.techniques.kit import observe_with_bonus
from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.exploration.greedy import any_at_least, best_value
from fewtrials.jit import compiled
from fewtrials.memory.steps import Step
from fewtrials.randomness import Random

PERSISTENCE = 0.8  # the chance of keeping to the last action, among equals
LONGEST_HORIZON = 200  # steps


@compiled
class Wary(NamedTuple):
    """Starts a learner's values as low as if the mean cost of a step went on for ever.

    Where steps cost something, values that start at 0 make every untried action look better than
    the taught ones, and practice would begin by undoing the lesson. The rewards are shaped with a
    constant potential, which is the same as starting the values there.
    """

    learner: Any
    discount: float
    rewards: Floats  # their number and their mean

    def act(self, observation: Floats, mask: Flags) -> int:
        return int(self.learner.act(observation, mask))

    def observe(self, step: Step) -> None:
        self.rewards[0] += 1
        self.rewards[1] += (step.reward - self.rewards[1]) / self.rewards[0]
        start = min(0.0, self.rewards[1]) / max(1 - self.discount, 1 / LONGEST_HORIZON)
        future = 0.0 if step.terminated else self.discount * start
        observe_with_bonus(self.learner, step, future - start)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.learner.cut(observation, mask)

    def rate(self, observation: Floats, out: Floats) -> None:
        self.learner.rate(observation, out)


@compiled
class Following(NamedTuple):
    """A learner of reward watches every step, so that it can take over at any of them."""

    pupil: Advised
    practising: Flags  # whether it has
    last: Integers  # action
    random: Random

    def act(self, observation: Floats, mask: Flags) -> int:
        own = self.pupil.act(observation, mask)
        if self.practising[0]:
            return own
        advice, last = self.pupil.counsel.advice, int(self.last[0])
        self.pupil.counsel.opinion.rate(observation, advice)
        best = best_value(advice, mask)
        # A late press cannot tell apart actions that change at every step.
        if last >= 0 and mask[last] and advice[last] == best:  # noqa: SIM102
            if self.random.uniform() < PERSISTENCE:
                return last
        return any_at_least(best, advice, mask, self.random)

    def observe(self, step: Step) -> None:
        self.last[0] = step.action
        self.pupil.observe(step)

    def cut(self, observation: Floats, mask: Flags) -> None:
        self.pupil.cut(observation, mask)

    def rate(self, observation: Floats, out: Floats) -> None:
        if self.practising[0]:
            self.pupil.rate(observation, out)
        else:
            self.pupil.counsel.opinion.rate(observation, out)
