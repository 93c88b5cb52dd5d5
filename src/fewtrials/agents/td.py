"""The agent `td`: state values, and a model to look one step ahead."""

from dataclasses import dataclass

import numpy as np

from fewtrials.agents.base import Context
from fewtrials.agents.temporal import TemporalAgent, TemporalSettings, update_for
from fewtrials.errors import FewtrialsError
from fewtrials.exploration.epsilon import epsilon_greedy
from fewtrials.learners.td import StateTd
from fewtrials.randomness import stream
from fewtrials.settings import setting
from fewtrials.tasks.dynamics import is_random
from fewtrials.values.catalogue import build_values

USUAL_SAMPLES = 60  # divisible by 2 to 6, so equally likely outcomes are weighed exactly


@dataclass(frozen=True)
class TdSettings(TemporalSettings):
    samples: int | None = setting(
        None,
        "Outcomes drawn for each action: 1, or 60 if the model is random.",
        least=1,
        most=10**4,
    )


class TdAgent(TemporalAgent):
    Settings = TdSettings
    needs_model = True

    def __init__(self, context: Context, settings: TdSettings) -> None:
        if context.model is None:
            raise FewtrialsError(
                "The agent 'td' looks one step ahead, so it needs a model. Give model= a "
                "compiled task or a toy-text environment, or use 'sarsa', which needs none."
            )
        self.settings = settings
        random = is_random(context.model, context.layout.width, context.actions)
        learner = StateTd(
            values=build_values(context.layout, 1, settings, context.seed),
            chooser=epsilon_greedy(settings, context.seed),
            update=update_for(context, settings),
            scores=np.zeros(context.actions),
            model=context.model,
            samples=settings.samples or (USUAL_SAMPLES if random else 1),
            imagined=np.zeros(context.layout.width),
            random=stream(0, "look-ahead"),
        )
        super().__init__(context, learner)
