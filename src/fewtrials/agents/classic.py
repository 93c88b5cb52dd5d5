"""The agents `q-learning` and `sarsa`."""

from dataclasses import dataclass

import numpy as np

from fewtrials.agents.base import Context
from fewtrials.agents.temporal import TemporalAgent, TemporalSettings, update_for
from fewtrials.arrays import cell
from fewtrials.exploration.epsilon import epsilon_greedy
from fewtrials.learners.q_learning import QLearning
from fewtrials.learners.sarsa import Sarsa
from fewtrials.settings import changed_default
from fewtrials.values.catalogue import build_values


class QLearningAgent(TemporalAgent):
    Settings = TemporalSettings

    def __init__(self, context: Context, settings: TemporalSettings) -> None:
        self.settings = settings
        learner = QLearning(
            values=build_values(context.layout, context.actions, settings, context.seed),
            chooser=epsilon_greedy(settings, context.seed),
            update=update_for(context, settings),
            scores=np.zeros(context.actions),
            best=cell(0.0),
        )
        super().__init__(context, learner)


@dataclass(frozen=True)
class SarsaSettings(TemporalSettings):
    trace_decay: float = changed_default(TemporalSettings, "trace_decay", 0.9)


class SarsaAgent(TemporalAgent):
    Settings = SarsaSettings

    def __init__(self, context: Context, settings: SarsaSettings) -> None:
        self.settings = settings
        learner = Sarsa(
            values=build_values(context.layout, context.actions, settings, context.seed),
            chooser=epsilon_greedy(settings, context.seed),
            update=update_for(context, settings),
            scores=np.zeros(context.actions),
        )
        super().__init__(context, learner)
