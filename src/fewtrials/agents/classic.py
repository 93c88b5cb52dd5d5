"""The agents `q-learning` and `sarsa`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewtrials.agents.advised import AdvisedAgent, AdvisedSettings
from fewtrials.agents.base import Context
from fewtrials.agents.temporal import TemporalSettings, update_for
from fewtrials.arrays import cell
from fewtrials.exploration.epsilon import epsilon_greedy
from fewtrials.learners.q_learning import QLearning
from fewtrials.learners.sarsa import Sarsa
from fewtrials.settings import changed_default
from fewtrials.values.catalogue import build_values


def q_learning(context: Context, settings: TemporalSettings, actions: int) -> QLearning:
    return QLearning(
        values=build_values(context.layout, actions, settings, context.seed),
        chooser=epsilon_greedy(settings, context.seed),
        update=update_for(context, settings),
        scores=np.zeros(actions),
        best=cell(0.0),
    )


def sarsa(context: Context, settings: TemporalSettings, actions: int) -> Sarsa:
    return Sarsa(
        values=build_values(context.layout, actions, settings, context.seed),
        chooser=epsilon_greedy(settings, context.seed),
        update=update_for(context, settings),
        scores=np.zeros(actions),
    )


class QLearningAgent(AdvisedAgent):
    Settings = AdvisedSettings

    def __init__(self, context: Context, settings: AdvisedSettings) -> None:
        super().__init__(context, settings, partial(q_learning, context, settings))


@dataclass(frozen=True)
class SarsaSettings(AdvisedSettings):
    trace_decay: float = changed_default(TemporalSettings, "trace_decay", 0.9)


class SarsaAgent(AdvisedAgent):
    Settings = SarsaSettings

    def __init__(self, context: Context, settings: SarsaSettings) -> None:
        super().__init__(context, settings, partial(sarsa, context, settings))
