"""One run of a comparison: train, and score the policy at checkpoints in a second environment."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import cloudpickle
import numpy as np

from fewtrials.memory.episodes import failures
from fewtrials.run.environments import Env, time_limit
from fewtrials.run.evaluation import Evaluation
from fewtrials.run.run import Run
from fewtrials.run.snapshots import plain_compiled
from fewtrials.run.start import prepare
from fewtrials.study.comparing.keys import Schedule
from fewtrials.study.comparing.sources import named
from fewtrials.study.comparing.tasks import Maker

USUAL_CHECKPOINTS = 20
USUAL_SPACING = 20  # steps between checkpoints, at the least
USUAL_CAP = 1000  # early policies never end an episode, and are scored hundreds of times

_reusable: dict[bytes, list[Env]] = {}  # holds the last compiled task


def checkpoints(schedule: Schedule) -> int:
    usual = min(USUAL_CHECKPOINTS, max(1, (schedule.steps or 10**9) // USUAL_SPACING))
    return min(filter(None, (schedule.checkpoints or usual, schedule.steps, schedule.episodes)))


def trial(
    seed: int, maker: Maker, schedule: Schedule, settings: Mapping[str, Any]
) -> dict[str, Any]:
    with _environments(maker) as (env, arena):
        run = prepare(env, seed=seed, **{key: named(value) for key, value in settings.items()})
        cap = schedule.cap or (None if time_limit(arena) else USUAL_CAP)
        count, steps, scores = checkpoints(schedule), [], list[Evaluation]()
        for point in range(1, count + 1):
            _train_to(run, schedule, point, count)
            episodes = schedule.evaluation_episodes if point < count else schedule.final_episodes
            # Each seed has its own episodes, so that intervals include the luck of their draw.
            scores.append(run.evaluate(episodes, env=arena, seed=seed, cap=cap))
            steps.append(run.steps)
    return {
        "steps": np.array(steps),
        "returns": np.array([score.mean_return for score in scores]),
        "episodes": run.episodes,
        "failures": failures(run.episode_log).sum(),
        "restores": run.parts.memory.restores,
        "evaluation_steps": sum(score.steps for score in scores),
        "capped": scores[-1].capped,
    }


def _train_to(run: Run, schedule: Schedule, point: int, count: int) -> None:
    """Until that share of the steps or of the episodes is spent, whichever comes first."""
    left = [
        None if whole is None else max(0, whole * point // count - spent)
        for whole, spent in ((schedule.steps, run.steps), (schedule.episodes, run.episodes))
    ]
    run.train(left[0], left[1])


@contextmanager
def _environments(maker: Maker) -> Iterator[list[Env]]:
    """Fresh ones, except of a compiled task: it has no memory, and its class takes compiling."""
    key = cloudpickle.dumps(maker)
    environments = _reusable.get(key) or maker.make(2)
    if plain_compiled(environments[0]):
        _reusable.clear()
        _reusable[key] = environments
        yield environments
        return
    try:
        yield environments
    finally:
        for env in environments:
            env.close()
