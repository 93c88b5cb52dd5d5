"""The paper's set-up, with the constants of Knox's own code."""

import dataclasses
import math
from pathlib import Path
from typing import Any, cast

from fewtrials.advice.knox import FEATURES, write_model
from fewtrials.advice.teacher import SimulatedTeacher
from fewtrials.arrays import Floats
from fewtrials.run.start import prepare, train
from fewtrials.values.linear import Linear

TASK = "fewtrials/KnoxMountainCar-v0"
EPISODES = 500
FINAL_SHARE = 0.2  # of the episodes: the last 100 of 500
STARTS = {"pessimistic": -120.0, "optimistic": 0.0}
SARSA_ALONE, TAMER_ALONE = "SARSA(λ) alone", "TAMER alone"
SARSA = dataclasses.asdict(FEATURES) | {
    "agent": "sarsa",
    "discount": 1.0,
    "step_size": 0.15,
    "trace_decay": 0.84,
    "epsilon": 0.00625,
    "epsilon_decay": 0.99,
}

# For an Ĥ whose spread is about 1, as with Knox's models. `--tune` chooses among CANDIDATES.
WEIGHTS = {
    "pessimistic": {"1": 1, "2": 0.1, "3": 10, "3b": 1, "4": 10, "5": 1, "6": 100, "7": 2, "8": 1},
    "optimistic": {"1": 0.1, "2": 0.1, "3": 1, "3b": 1, "4": 1, "5": 1, "6": 100, "7": 2, "8": 1},
}
CANDIDATES = {
    "1": (0.1, 1, 10),
    "2": (0.1, 1),
    "3": (1, 10, 100),
    "3b": (1, 10, 100),
    "4": (1, 10, 100),
    "5": (1,),
    "6": (10, 100, 1000),
    "7": (0.5, 1, 2),
    "8": (1, 10),
}
SCALE_FREE = "5", "7"

TEACHERS = {
    "simulated-careless": {"rate": 0.3, "error": 0.2, "bias": 0.3, "fatigue": 0.1},
    "simulated-careful": {"rate": 0.6, "error": 0.05, "bias": 0.3, "fatigue": 0.1},
}
LESSON_EPISODES = 20


def measure(seed: int, episodes: int, **settings: Any) -> dict[str, Any]:
    returns = train(TASK, episodes=episodes, seed=seed, **settings).episode_log.total
    final = returns[-math.ceil(FINAL_SHARE * episodes) :]
    return {"returns": returns, "cumulative": returns.mean(), "final": final.mean()}


def unit_of(advice: Path) -> float:
    """The power of two that is nearest to Ĥ's spread. It is 1 for both of Knox's models."""
    spread = prepare(TASK, agent="tamer", advice=advice).parts.advice.spread
    return float(2 ** round(math.log2(spread))) if spread else 1.0


def simulated_advice(folder: Path) -> list[Path]:
    """Each teacher gives one lesson, whose Ĥ is kept in Knox's format."""
    files = []
    for name, habits in TEACHERS.items():
        teacher = SimulatedTeacher(_swing, **habits)
        features = dataclasses.asdict(FEATURES)
        lesson = train(TASK, episodes=LESSON_EPISODES, agent="tamer", teacher=teacher, **features)
        files.append(folder / f"{name}.model")
        write_model(files[-1], cast(Linear, lesson.parts.advice.opinion.values))
    return files


def _swing(observation: Floats) -> int:
    """Push the way the car is going."""
    return 2 if observation[1] > 0 else 0
