"""Scores the policy on fresh episodes, whose steps are not learned from."""

import math
from dataclasses import dataclass, field

import numpy as np

from fewtrials.arrays import Floats
from fewtrials.memory.episodes import failures
from fewtrials.run.driving.arena import Arena
from fewtrials.run.environments import Env
from fewtrials.run.parts import Parts
from fewtrials.settings import setting

USUAL_CAP = 10_000


@dataclass(frozen=True)
class EvaluationSettings:
    episodes: int = setting(100, "Episodes to play.", least=1, most=10**7)
    seed: int = setting(0, "Decides the episodes, the same for every run.", least=0)
    cap: int | None = setting(
        None, "Cut an episode after this many steps; 10,000 if there is no time limit.", least=1
    )


@dataclass(frozen=True)
class Evaluation:
    mean_return: float
    interval: tuple[float, float] | None  # 95% for the mean (Student's t); needs two episodes
    episodes: int
    steps: int
    failures: int
    capped: int  # episodes that the cap cut short
    returns: Floats = field(repr=False, compare=False)
    unknown: int = 0  # steps in states that a fitted log does not know

    def __float__(self) -> float:
        return self.mean_return

    def __str__(self) -> str:
        text = f"mean return {self.mean_return:.5g}"
        if self.interval:
            text += f" (95% interval {self.interval[0]:.5g} to {self.interval[1]:.5g})"
        text += f" over {self.episodes:,} episodes, {self.steps:,} steps"
        if self.unknown:
            text += f"\nThe log knew nothing of {self.unknown:,} steps' states; there, "
            text += "its commonest action was taken."
        return text + (f"\n{self.capped:,} episodes did not end and were cut." * bool(self.capped))


def evaluate(parts: Parts, env: Env, settings: EvaluationSettings) -> Evaluation:
    arena = Arena(parts, env, settings.seed, settings.cap, USUAL_CAP, settings.episodes)
    returns = arena.play(settings.episodes)
    return Evaluation(
        mean_return=float(returns.mean()),
        interval=_interval(returns),
        episodes=settings.episodes,
        steps=arena.memory.taken,
        failures=int(failures(arena.memory.episodes).sum()),
        capped=arena.capped(),
        returns=returns,
        unknown=arena.trial.unknown if arena.trial else 0,
    )


def _interval(returns: Floats) -> tuple[float, float] | None:
    if len(returns) < 2:
        return None
    from scipy.special import stdtrit

    error = np.std(returns, ddof=1) / math.sqrt(len(returns))
    reach = float(stdtrit(len(returns) - 1, 0.975) * error)
    return float(returns.mean()) - reach, float(returns.mean()) + reach
