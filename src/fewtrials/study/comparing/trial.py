"""One run of a comparison: train, and score the policy at checkpoints in a second environment."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import cloudpickle

from fewtrials.errors import FewtrialsError
from fewtrials.memory.episodes import failures
from fewtrials.run.driving.arena import Arena
from fewtrials.run.driving.drivers import LEAST_ROOM
from fewtrials.run.environments import Env
from fewtrials.run.restores.snapshots import plain_compiled
from fewtrials.run.run import Run
from fewtrials.run.start import prepare
from fewtrials.study.comparing.keys import Schedule
from fewtrials.study.comparing.sources import named
from fewtrials.study.comparing.tasks import Maker

USUAL_CHECKPOINTS = 20
RESERVED = 4096  # steps
USUAL_SPACING = 25  # steps between checkpoints, at the least
FEWEST_EPISODES, CHECKPOINT_STEPS = 10, 4000
USUAL_CAP = 1000  # early policies never end an episode, and are scored hundreds of times

_reusable: dict[bytes, list[Env]] = {}  # holds the last compiled task


def checkpoints(schedule: Schedule) -> int:
    usual = min(USUAL_CHECKPOINTS, max(1, (schedule.steps or 10**9) // USUAL_SPACING))
    return min(filter(None, (schedule.checkpoints or usual, schedule.steps, schedule.episodes)))


def trial(
    seed: int, maker: Maker, schedule: Schedule, settings: Mapping[str, Any]
) -> dict[str, Any]:
    count, steps, returns = checkpoints(schedule), [], []
    most = max(schedule.evaluation_episodes or 0, schedule.final_episodes)
    with _environments(maker) as (env, second):
        run = prepare(env, seed=seed, **{key: named(value) for key, value in settings.items()})
        # Each seed has its own episodes, so that intervals include the luck of their draw.
        arena = Arena(run.parts, second, seed, schedule.cap, USUAL_CAP, most)
        room = min(schedule.steps or 0, RESERVED) + LEAST_ROOM
        run.parts.memory.reserve(room, room)  # or it would grow at nearly every checkpoint
        for point in range(1, count + 1):
            _train_to(run, schedule, point, count)
            episodes = _episodes(schedule, arena) if point < count else schedule.final_episodes
            returns.append(arena.play(episodes).sum() / episodes)
            steps.append(run.steps)
    if not math.isfinite(sum(returns)):
        raise FewtrialsError("A return in evaluation was NaN or infinite.")
    return {
        "steps": steps,
        "returns": returns,
        "episodes": run.episodes,
        "failures": failures(run.episode_log).sum(),
        "restores": run.parts.memory.restores,
        "evaluation_steps": run.parts.evaluation_steps,
        "capped": arena.capped(),
    }


def _episodes(schedule: Schedule, arena: Arena) -> int:
    """Ten episodes of a chancy task miss or pass a mark by luck, so short ones are played more.

    Their length is taken from the last checkpoint: stopping by this one's would bias its mean.
    """
    if schedule.evaluation_episodes:
        return schedule.evaluation_episodes
    steps = min(CHECKPOINT_STEPS, schedule.steps // 2) if schedule.steps else CHECKPOINT_STEPS
    affordable = steps * arena.memory.finished // max(1, arena.memory.taken)
    return min(max(FEWEST_EPISODES, affordable), schedule.final_episodes)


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
        if environments[0].unwrapped is environments[1].unwrapped:
            raise FewtrialsError(
                "The factory gave the same environment twice, so scoring would disturb training. "
                "Let it make a new one at each call."
            )
        yield environments
    finally:
        for env in environments:
            env.close()
