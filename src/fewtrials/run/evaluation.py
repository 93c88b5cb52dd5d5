"""Scores the policy on fresh episodes, whose steps are not learned from."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.engine.loop import SEEDS, take_steps
from fewtrials.jit import bind
from fewtrials.memory.episodes import failures
from fewtrials.memory.record import LEAVE_OUT
from fewtrials.memory.steps import Step
from fewtrials.memory.store import Memory
from fewtrials.randomness import stream
from fewtrials.run.drivers import COMPILED_CHUNK, simulation_of
from fewtrials.run.environments import Env, time_limit
from fewtrials.run.gym_task import GymTask
from fewtrials.run.parts import Parts
from fewtrials.run.recorder import LiveRecord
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

    def __float__(self) -> float:
        return self.mean_return

    def __str__(self) -> str:
        text = f"mean return {self.mean_return:.5g}"
        if self.interval:
            text += f" (95% interval {self.interval[0]:.5g} to {self.interval[1]:.5g})"
        text += f" over {self.episodes:,} episodes, {self.steps:,} steps"
        return text + (f"\n{self.capped:,} episodes did not end and were cut." * bool(self.capped))


@dataclass
class _Following:
    act: Callable[[Floats, Flags], int]

    def observe(self, step: Step) -> None:
        pass

    def cut(self, observation: Floats, mask: Flags) -> None:
        pass


def evaluate(parts: Parts, env: Env, settings: EvaluationSettings) -> Evaluation:
    parts.guard.require_functions()
    parts.settle()
    own_limit = time_limit(env)
    limit = min(settings.cap or own_limit or USUAL_CAP, own_limit or math.inf)
    memory = Memory(parts.context.layout.width, parts.actions.count)
    memory.reserve(0, settings.episodes)
    memory.record.counts[LEAVE_OUT] = 1
    play = _player(parts, env, memory, int(limit), stream(settings.seed, "test").below(SEEDS))
    try:
        while memory.finished < settings.episodes:
            play(memory.taken + COMPILED_CHUNK, settings.episodes)
    finally:
        parts.evaluation_steps += memory.taken
    episodes = memory.episodes
    return Evaluation(
        mean_return=float(episodes.total.mean()),
        interval=_interval(episodes.total),
        episodes=settings.episodes,
        steps=memory.taken,
        failures=int(failures(episodes).sum()),
        capped=0 if limit == own_limit else int((episodes.length == limit).sum()),
        returns=episodes.total,
    )


def _player(
    parts: Parts, env: Env, memory: Memory, limit: int, first_seed: int
) -> Callable[[int, int], None]:
    simulation, greedy = simulation_of(env, parts, limit), parts.agent.greedy()
    if simulation is not None and greedy is not None:
        return bind(take_steps, simulation, greedy, memory.record, first_seed, later=(0, 0))
    task = GymTask(env, parts.spare_sensor(), parts.guard, memory, limit)
    record = LiveRecord(memory, time.time, None)
    record.reserve(0)

    def play(steps: int, episodes: int) -> None:
        record.paused = False
        take_steps(task, _Following(parts.agent.policy), record, first_seed, steps, episodes)

    return play


def _interval(returns: Floats) -> tuple[float, float] | None:
    if len(returns) < 2:
        return None
    from scipy.special import stdtrit

    error = np.std(returns, ddof=1) / math.sqrt(len(returns))
    reach = float(stdtrit(len(returns) - 1, 0.975) * error)
    return float(returns.mean()) - reach, float(returns.mean()) + reach
