"""What the agents that learn by temporal differences have in common."""

from dataclasses import dataclass

from fewtrials.agents.base import Context
from fewtrials.agents.component import ComponentAgent
from fewtrials.errors import FewtrialsError
from fewtrials.exploration.epsilon import EpsilonSettings
from fewtrials.learners.temporal import Update, UpdateSettings, update
from fewtrials.values.catalogue import ValueSettings

USUAL_DISCOUNT = 0.99
DIVERGED = 1e8  # times the largest reward: more than any episode can add up to


@dataclass(frozen=True)
class TemporalSettings(ValueSettings, EpsilonSettings, UpdateSettings):
    pass


def update_for(context: Context, settings: UpdateSettings) -> Update:
    return update(settings, USUAL_DISCOUNT if context.discount is None else context.discount)


class TemporalAgent(ComponentAgent):
    settings: ValueSettings

    def rule(self) -> Update:
        found: Update = self.actor.update
        return found

    def check(self) -> None:
        reward, error = self.rule().largest
        if not error <= DIVERGED * (1 + reward + abs(self.settings.initial_value)):
            raise FewtrialsError(
                f"The values diverged by step {self.context.memory.taken:,}: an error reached "
                f"{error:.3g}. Lower step_size, trace_decay or discount."
            )
