"""The way of restoring that each environment gets, and what it costs; the size of the trees.

python benchmarks/restores.py
"""

import time

import numpy as np

import fewtrials as ft
from fewtrials.exploration.forest import PEAK
from fewtrials.memory.steps import LIVE
from fewtrials.run.restores.snapshots import reseed
from fewtrials.tasks.maze import MazeEnv

NAMES = (
    "CartPole-v1",
    "Acrobot-v1",
    "FrozenLake8x8-v1",
    "Taxi-v4",
    "minigrid:MiniGrid-MultiRoom-N4-S5-v1",
    "LunarLander-v3",
)
REPEATS = 200
THESIS_STEPS = 194_590  # the dearest row of Table 3.1


def milliseconds(work) -> float:
    started = time.process_time()
    for _ in range(REPEATS):
        work()
    return 1000 * (time.process_time() - started) / REPEATS


def restoring(name: str) -> str:
    run = ft.train(name, steps=1000, agent="phasewise", restore=True, horizon=30)
    way, check = run.parts.slots[1].way, np.argmax(run.step_log.source == LIVE)
    if way is None:
        return f"seed and replay, check {check} steps"
    snapshot = way.take()
    back = milliseconds(lambda: (way.put_back(snapshot), reseed(run.env, 0)))
    times = f"save {milliseconds(way.take):.2f} ms, restore {back:.2f} ms"
    return f"{type(way).__name__}, check {check} steps, {times}"


def trees(steps: int, **settings) -> str:
    given = {"agent": "phasewise", "rule": "backward", "discount": 1, "restore": True} | settings
    agent = ft.train(MazeEnv(obstacles=5), steps, **given).parts.agent
    nodes = agent.actor.learner.chooser.visits.forest.counts[PEAK]
    return f"{steps:>9,} steps {nodes:>7,} nodes {agent.tree_bytes() / 1e6:.2f} MB {settings}"


if __name__ == "__main__":
    for name in NAMES:
        print(f"{name:38} {restoring(name)}", flush=True)
    for measure in (
        {"purge_complete": False},
        {},
        {"purge_hopeless": 8},
        {"skip_levels": 5},
        {"visits": "table"},
    ):
        print(trees(THESIS_STEPS, **measure))
    for limit in (64, 2):
        print(trees(10 * THESIS_STEPS, memory_limit=limit))
