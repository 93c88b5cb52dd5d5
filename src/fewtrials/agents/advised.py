"""A temporal-difference agent that takes advice by one of the eight techniques."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from fewtrials.advice.counsel import Counsel, Influence, part_of, replaced
from fewtrials.advice.techniques import TechniqueSettings, advised, counsel_of
from fewtrials.agents.base import Context
from fewtrials.agents.temporal import TemporalAgent, TemporalSettings
from fewtrials.arrays import Array, State, flatten, unflatten
from fewtrials.learners.temporal import Update


@dataclass(frozen=True)
class AdvisedSettings(TechniqueSettings, TemporalSettings):
    pass


class Stored(NamedTuple):
    """What the agent's state holds of a counsel. Ĥ belongs to the run."""

    influence: Influence


class AdvisedAgent(TemporalAgent):
    """Until there is advice, or a technique was named, the actor is the plain learner."""

    takes_advice = True
    settings: AdvisedSettings

    def __init__(
        self, context: Context, settings: AdvisedSettings, learner_for: Callable[[int], Any]
    ) -> None:
        self.settings, advice = settings, context.advice
        if advice and (advice.present or settings.technique):
            super().__init__(context, advised(learner_for, advice, settings))
        else:
            super().__init__(context, learner_for(context.actions))
        self._counsel: Counsel | None = part_of(self.actor, Counsel)
        self._rule: Update = part_of(self.actor, Update)

    def rule(self) -> Update:
        return self._rule

    def heed(self) -> None:
        advice, old = self.context.advice, self._counsel
        assert advice is not None
        if old is None:
            self._add_technique()
            return
        new = counsel_of(advice, old.influence)
        if any(now is not before for now, before in zip(new[:3], old[:3], strict=True)):
            self._counsel, self.actor = new, replaced(self.actor, Counsel, new)

    def state(self) -> State:
        return flatten(self._without_advice())

    def load(self, state: Mapping[str, Array]) -> None:
        if self._counsel is None and "counsel.influence.level" in state:
            self._add_technique()
        self.actor = unflatten(self._without_advice(), state)
        if self._counsel is not None:
            influence = part_of(self.actor, Influence)
            self._counsel = self._counsel._replace(influence=influence)
            self.actor = replaced(self.actor, Stored, self._counsel)
        self._rule = part_of(self.actor, Update)

    def _add_technique(self) -> None:
        assert self.context.advice is not None
        learner = self.actor
        self.actor = advised(lambda actions: learner, self.context.advice, self.settings)
        self._counsel = self.actor.counsel

    def _without_advice(self) -> Any:
        if self._counsel is None:
            return self.actor
        return replaced(self.actor, Counsel, Stored(self._counsel.influence))
