"""Puts one suspect at a time back into a fitted Q iteration that works.

Every arm of a seed learns from the same trajectories, with the same number of updates.
"""

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.memory.steps import Steps
from fewtrials.memory.store import select
from fewtrials.randomness import stream
from fewtrials.study.experiments.maze_trial import STEP_COST, MazeTrial
from fewtrials.tasks.maze import MOVES
from fewtrials.values.network.values import (
    NetworkSettings,
    encode_all,
    fit_values,
    network_values,
    values_of,
)

SWAMPING = "boundary runs swamp the replay"
BOOTSTRAP = "penalty added to a bootstrapped value"
REPEATS = "transitions are repeated"
UNTRIED = "minimum over untrained actions"
SIGMOID = "sigmoid output"
SMALL = "small network"
PENALTY = "penalty of 1"
SUSPECTS = (SWAMPING, BOOTSTRAP, REPEATS, UNTRIED, SIGMOID, SMALL, PENALTY)

COLLECTOR = {"agent": "phasewise", "discount": 1, "step_size": 1, "restore": True}
STEPS, ROUNDS, UPDATES, BATCH, STEP_SIZE = 100_000, 100, 400, 64, 0.001


def measure(seed: int, obstacles: int, suspects: tuple[str, ...]) -> dict[str, float]:
    trial = MazeTrial(seed, obstacles, COLLECTOR, 1.0 if PENALTY in suspects else None)
    trial.train_until(STEPS)
    steps = trial.run.step_log
    codes = np.ravel_multi_index((*_cells(trial, steps.observation), steps.action), _shape(trial))
    _, first_rows, pair = np.unique(codes, return_index=True, return_inverse=True)
    rows = pair[_replayed(steps, pair, suspects, np.random.default_rng(seed))]
    costs = -_iterate(trial, select(steps, first_rows), rows, suspects, seed)
    edge = trial.maze.edge
    actions = costs.argmin(axis=2)
    share = trial.share_reaching_goal(lambda cell: actions[cell[0] + edge, cell[1] + edge])
    return {"share": share, "mean cost": float(costs.min(axis=2)[~trial.maze.blocked].mean())}


def _cells(trial: MazeTrial, observations: Floats) -> tuple[Integers, ...]:
    return tuple(observations.astype(np.int64).T + trial.maze.edge)


def _shape(trial: MazeTrial) -> tuple[int, ...]:
    return *trial.maze.blocked.shape, len(MOVES)


def _leading_to(ends: Flags, steps: Steps) -> Integers:
    """The rows on the way to those that are flagged (Algorithm 5)."""
    relevant, rows = np.zeros(len(ends), np.bool_), np.flatnonzero(ends)
    while len(rows):
        relevant[rows] = True
        rows = steps.parent[rows]
        rows = rows[rows >= 0]
    return np.flatnonzero(relevant)


def _replayed(
    steps: Steps, pair: Integers, suspects: tuple[str, ...], random: np.random.Generator
) -> Integers:
    """The rows that batches are drawn from."""
    crashed = steps.terminated & (steps.reward < -STEP_COST)
    good, bad = _leading_to(steps.terminated & ~crashed, steps), _leading_to(crashed, steps)
    both = np.concatenate([good, bad])
    distinct = both[np.unique(pair[both], return_index=True)[1]]
    if SWAMPING in suspects:  # whole runs, 99 rows in 100, as in offline-q's trees
        return np.concatenate([distinct, random.choice(bad, 99 * len(distinct))])
    return both if REPEATS in suspects else distinct


def _iterate(
    trial: MazeTrial, pairs: Steps, rows: Integers, suspects: tuple[str, ...], seed: int
) -> Floats:
    """The values [x, y, action] after learning from those rows of the distinct pairs.

    An action that the minimum leaves out is no answer either, so it gets minus infinity.
    """
    settings = NetworkSettings(
        hidden=(30,) if SMALL in suspects else (48, 48),
        action_input=True,
        input_reach=10.0,
        sigmoid_output=-1.0 if SIGMOID in suspects else None,
    )
    values = network_values(trial.run.parts.context.layout, len(MOVES), settings, seed)
    grid = np.argwhere(np.ones_like(trial.maze.blocked)) - trial.maze.edge
    everywhere = encode_all(values, np.ascontiguousarray(grid, np.float64))
    inputs, actions = encode_all(values, pairs.observation[rows]), pairs.action[rows]
    counted = np.zeros(_shape(trial), np.bool_)
    counted[*_cells(trial, pairs.observation[rows]), actions] = True
    counted |= ~counted.any(axis=2, keepdims=True) | (UNTRIED in suspects)
    absorbing = pairs.terminated & ~((pairs.reward < -STEP_COST) & (BOOTSTRAP in suspects))
    random = stream(seed, "batches")
    for done in range(ROUNDS):
        table = values_of(values, everywhere).reshape(counted.shape)
        best = np.where(counted, np.minimum(table, 0), -np.inf).max(axis=2)
        targets = pairs.reward + ~absorbing * best[_cells(trial, pairs.next_observation)]
        pace = STEP_SIZE * min(1.0, 2 * (1 - done / ROUNDS))
        paced = values._replace(optimiser=values.optimiser._replace(step_size=pace))
        fit_values(paced, inputs, actions, targets[rows], UPDATES, BATCH, random)
    return np.where(counted, values_of(values, everywhere).reshape(counted.shape), -np.inf)
