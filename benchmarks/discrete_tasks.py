"""The development set of the default agent for discrete observations.

Most tasks are tables, so that a policy is scored exactly. Others' tasks are scored by sampling.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import discrete_tables as tables
import gymnasium as gym
import numpy as np
from discrete_tables import Table
from gymnasium import spaces

from fewtrials.tasks.tables import TableEnv


def table_env(table: Table, digits: bool) -> gym.Env[Any, Any]:
    """Without `digits` it is compiled, which changes nothing for a learner with a table."""
    env = TableEnv(table.outcomes, table.starts, None if table.endless else table.horizon)
    if not (digits and table.shape):
        return env
    return gym.wrappers.TransformObservation(
        env,
        lambda state: np.array(np.unravel_index(state, table.shape)),
        spaces.MultiDiscrete(table.shape),
    )


class Scorer:
    """Exact returns, by dynamic programming over the horizon."""

    def __init__(self, table: Table) -> None:
        self.table, self.rules = table, TableEnv(table.outcomes, table.starts).tables
        self.pair = np.repeat(np.arange(self.rules.allowed.size), np.diff(self.rules.first))
        allowed = self.rules.allowed
        self.best = self.value(lambda worth: np.where(allowed, worth, -np.inf).max(axis=1))
        self.random = self.value(lambda worth: (worth * allowed).sum(axis=1) / allowed.sum(axis=1))

    def value(self, choose: Callable[[np.ndarray], np.ndarray]) -> float:
        rules, values = self.rules, np.zeros(len(self.table.starts))
        for _ in range(self.table.horizon):
            gains = rules.probability * (rules.reward + values[rules.successor] * ~rules.ends)
            worth = np.bincount(self.pair, gains, rules.allowed.size)
            values = choose(worth.reshape(rules.allowed.shape))
        return float(values @ self.table.starts)

    def __call__(self, policy: Callable[..., int], digits: bool) -> float:
        shape, states = self.table.shape, np.arange(len(self.table.starts))
        seen = (
            np.transpose(np.unravel_index(states, shape)) if digits and shape else states.tolist()
        )
        actions = [policy(*given) for given in zip(seen, self.rules.allowed, strict=True)]
        return self.value(lambda worth: worth[states, actions])


class Bsuite(gym.Env[Any, Any]):
    """One of bsuite's tasks (Osband et al., 2020) as a Gymnasium environment."""

    def __init__(self, name: str, **options: Any) -> None:
        from bsuite.environments import catch, deep_sea

        self.inner = {"catch": catch.Catch, "deep_sea": deep_sea.DeepSea}[name](seed=0, **options)
        self.observation_space = spaces.Box(0, 1, self.inner.observation_spec().shape, np.uint8)
        self.action_space = spaces.Discrete(self.inner.action_spec().num_values)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.inner._rng.seed(seed)
        return self.inner.reset().observation.astype(np.uint8), {}

    def step(self, action: int) -> Any:
        step = self.inner.step(action)
        return step.observation.astype(np.uint8), step.reward, step.last(), False, {}


class FixedLayout(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], layout: int) -> None:
        super().__init__(env)
        self.layout = layout

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self.env.reset(seed=self.layout)


def minigrid(name: str, layout: int = 0) -> gym.Env[Any, Any]:
    from minigrid.wrappers import FullyObsWrapper

    return FixedLayout(FullyObsWrapper(gym.make(f"MiniGrid-{name}")), layout)


class Task(NamedTuple):
    """A table is solved within `slack` of its best return; any other task at that return."""

    make: Callable[[], Table | gym.Env[Any, Any]]
    slack: float
    most: int  # real steps
    episodes: int = 0  # that a policy is scored on, if the task is no table


cliff = functools.partial(tables.toy_text, "CliffWalking-v1")
taxi = functools.partial(tables.toy_text, "Taxi-v4")
lake8 = functools.partial(tables.toy_text, "FrozenLake8x8-v1")

TASKS = {
    "cliff": Task(cliff, 0.01, 5_000),
    "cliff, relabelled": Task(lambda: tables.relabelled(cliff()), 0.01, 5_000),
    "cliff, slippery": Task(lambda: cliff(is_slippery=True), 7, 30_000),
    "cliff, noisy rewards": Task(lambda: tables.noisy(cliff(), 1.0), 0.01, 10_000),
    "cliff, irrelevant entry": Task(lambda: tables.distracted(cliff(), 8), 0.01, 30_000),
    "taxi": Task(taxi, 0.43, 60_000),
    "taxi, relabelled": Task(lambda: tables.relabelled(taxi()), 0.43, 60_000),
    "taxi, rainy": Task(lambda: taxi(is_rainy=True), 1.0, 100_000),
    "taxi, masked": Task(lambda: tables.masked(taxi()), 0.43, 60_000),
    "taxi, fickle": Task(lambda: gym.make("Taxi-v4", fickle_passenger=True), 5.5, 60_000, 200),
    "lake 8x8": Task(lake8, 0.113, 100_000),
    "lake 8x8, relabelled": Task(lambda: tables.relabelled(lake8()), 0.113, 100_000),
    "lake 4x4, rewards x1000": Task(
        lambda: tables.rescaled(tables.toy_text("FrozenLake-v1", 100), 1e3), 50, 50_000
    ),
    "lake 10x10, firm": Task(lambda: tables.lake(10, 1, is_slippery=False), 0.01, 50_000),
    "lake 6x6": Task(lambda: tables.lake(6, 2), 0.1, 100_000),
    "rooms": Task(lambda: tables.rooms(15, cost=0.01), 0.001, 50_000),
    "rooms, slippery": Task(lambda: tables.rooms(11, slip=0.2, cost=0.01), 0.03, 50_000),
    "river swim": Task(lambda: tables.river_swim(12), 20, 50_000),
    "river swim, rewards +1000": Task(
        lambda: tables.rescaled(tables.river_swim(6), 1, 1000), 20, 50_000
    ),
    "bandit": Task(lambda: tables.bandit(10), 0.01, 5_000),
    "random graph": Task(lambda: tables.random_graph(30, 4), 3, 50_000),
    "stock": Task(lambda: tables.stock(10), 10, 50_000),
    "testbed": Task(lambda: tables.testbed(1, 10), 0.1, 5_000),
    "testbed, 8 contexts": Task(lambda: tables.testbed(8, 4), 0.05, 20_000),
    "windy": Task(tables.windy, 0.01, 20_000),
    "windy, gusts": Task(lambda: tables.windy((-1, 0, 1)), 3, 50_000),
    "key and door": Task(lambda: tables.key_and_door(8), 0.01, 50_000),
    "chain": Task(lambda: tables.chain(5), 50, 10_000),
    "lock": Task(lambda: tables.lock(15, 4), 0.01, 20_000),
    "gambler": Task(lambda: tables.gambler(20), 0.02, 50_000),
    "queue": Task(lambda: tables.queue(10), 15, 50_000),
    "blackjack": Task(tables.blackjack, 0.025, 100_000),
    "bsuite catch": Task(lambda: Bsuite("catch"), 1.0, 30_000, 30),
    "bsuite deep sea 14": Task(lambda: Bsuite("deep_sea", size=14, mapping_seed=0), 0.9, 30_000, 1),
    "MiniGrid DoorKey 5x5": Task(lambda: minigrid("DoorKey-5x5-v0"), 0.9, 20_000, 1),
}

HARD_TASKS = {
    "deep sea 50": Task(lambda: gym.make("fewtrials/DeepSea-v0", size=50), 0.98, 20_000, 1),
    "MiniGrid MultiRoom": Task(lambda: minigrid("MultiRoom-N4-S5-v1"), 0.1, 20_000, 1),
    "MiniGrid KeyCorridor": Task(lambda: minigrid("KeyCorridorS3R2-v0"), 0.1, 20_000, 1),
}
