"""What a technique is built from."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fewtrials.advice.advice import Advice
from fewtrials.advice.counsel import Counsel
from fewtrials.engine.contracts import Actor
from fewtrials.jit import kernel
from fewtrials.memory.steps import Step


class Kit(NamedTuple):
    learner_for: Callable[[int], Any]  # a number of actions
    counsel: Counsel
    advice: Advice

    def learner(self) -> Any:
        """An Actor and Rater with the fields `values`, `chooser` and `update`."""
        return self.learner_for(self.advice.actions)


@kernel
def observe_with_bonus(learner: Actor, step: Step, bonus: float) -> None:
    action, reward, observation, mask, terminated, truncated = step
    learner.observe(Step(action, reward + bonus, observation, mask, terminated, truncated))
