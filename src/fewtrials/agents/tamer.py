"""The agent `tamer`: it does what its teacher would praise, and can practise on reward too."""

import dataclasses
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fewtrials.advice.following import Following, Wary
from fewtrials.advice.techniques import USUAL_TECHNIQUE
from fewtrials.agents.advised import AdvisedAgent
from fewtrials.agents.base import Context
from fewtrials.agents.classic import SarsaSettings, sarsa
from fewtrials.arrays import cell
from fewtrials.randomness import stream
from fewtrials.settings import changed_default, declared, setting
from fewtrials.values.catalogue import ValueSettings


@dataclass(frozen=True)
class TamerSettings(SarsaSettings):
    """The value function is that of Ĥ. Practice uses its features, with SARSA(λ)."""

    practising: bool = setting(False, "Learn from reward too, with Ĥ as advice.")
    technique: str | None = changed_default(SarsaSettings, "technique", USUAL_TECHNIQUE)
    epsilon: float = changed_default(SarsaSettings, "epsilon", 0.01)


class TamerAgent(AdvisedAgent):
    Settings = TamerSettings

    def __init__(self, context: Context, settings: TamerSettings) -> None:
        practice = dataclasses.replace(
            settings,
            step_size=None,
            initial_value=0.0,
            technique=settings.technique or USUAL_TECHNIQUE,
        )
        super().__init__(context, practice, partial(sarsa, context, practice))
        wary = Wary(self.actor.learner, self.rule().discount, np.zeros(2))
        pupil, random = self.actor._replace(learner=wary), stream(context.seed, "ties")
        self.actor = Following(pupil, cell(settings.practising), cell(-1), random)

    @classmethod
    def advice_values(cls, settings: Any) -> ValueSettings:
        return ValueSettings(**{name: getattr(settings, name) for name in declared(ValueSettings)})

    @property
    def practising(self) -> bool:
        return bool(self.actor.practising[0])

    @practising.setter
    def practising(self, on: bool) -> None:
        self.actor.practising[0] = on

    def check(self) -> None:
        if self.practising:
            super().check()
