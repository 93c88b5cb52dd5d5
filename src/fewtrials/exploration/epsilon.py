"""ε-greedy exploration, and the contract that it shares with other ways to choose."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fewtrials.arrays import Flags, Floats, cell
from fewtrials.exploration.greedy import any_at_least, best_value
from fewtrials.jit import compiled
from fewtrials.randomness import Random, stream
from fewtrials.settings import setting


class Chooser(Protocol):
    def choose(self, observation: Floats, values: Floats, mask: Flags) -> int:
        """An allowed action. The values must stay as they are."""

    def explored(self) -> bool:
        """Whether the last choice ignored the values."""

    def end_episode(self) -> None: ...


@dataclass(frozen=True)
class EpsilonSettings:
    epsilon: float = setting(0.1, "Share of random actions at the start.", least=0, most=1)
    epsilon_decay: float = setting(1.0, "Factor on ε after each episode.", least=0, most=1)
    epsilon_end: float = setting(0.0, "ε decays no further than this.", least=0, most=1)


@compiled
class EpsilonGreedy(NamedTuple):
    rate: Floats
    decay: float
    least: float
    was_random: Flags
    random: Random

    def choose(self, observation: Floats, values: Floats, mask: Flags) -> int:
        self.was_random[0] = explores = self.random.uniform() < self.rate[0]
        best = best_value(values, mask)
        return any_at_least(-math.inf if explores else best, values, mask, self.random)

    def explored(self) -> bool:
        return bool(self.was_random[0])

    def end_episode(self) -> None:
        self.rate[0] = max(self.least, self.rate[0] * self.decay)


def epsilon_greedy(settings: EpsilonSettings, seed: int) -> EpsilonGreedy:
    return EpsilonGreedy(
        rate=cell(settings.epsilon),
        decay=settings.epsilon_decay,
        least=min(settings.epsilon_end, settings.epsilon),
        was_random=cell(False),
        random=stream(seed, "exploration"),
    )
