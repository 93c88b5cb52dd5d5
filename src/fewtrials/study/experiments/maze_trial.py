"""The benchmark of Frommberger (2001, 3.4.1.1): train from some starts, test from others."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from fewtrials.arrays import Flags
from fewtrials.memory.episodes import TERMINATED
from fewtrials.run.start import prepare
from fewtrials.tasks.maze import MOVES, MazeEnv, MazeSettings

TRAINING_STARTS, TEST_STARTS = 100, 40
STEP_COST = MazeSettings.step_cost
ANY_MOVE: Flags = np.ones(len(MOVES), np.bool_)

Cell = tuple[int, int]


class MazeTrial:
    """The thesis does not give its starts, so the seed draws them."""

    def __init__(
        self, seed: int, obstacles: int, settings: Mapping[str, Any], penalty: float | None = None
    ) -> None:
        starts = np.random.default_rng(seed).permutation(MazeEnv(obstacles).starts).tolist()
        self.tests: list[Cell] = [(x, y) for x, y in starts[:TEST_STARTS]]
        self.maze = MazeEnv(obstacles, starts[TEST_STARTS:][:TRAINING_STARTS], penalty=penalty)
        self.run = prepare(self.maze, seed=seed, **settings)

    def train_until(self, steps: int) -> None:
        self.run.train(steps - self.run.steps)

    def action(self, cell: Cell) -> int:
        return self.run.parts.agent.policy(np.array(cell, np.float64), ANY_MOVE)

    def share_reaching_goal(self, policy: Callable[[Cell], int] | None = None) -> float:
        return float(np.mean(list(self.arrivals(policy))))

    def arrivals(self, policy: Callable[[Cell], int] | None = None) -> Iterator[bool]:
        """For each test start, whether the policy reaches the goal; by default the run's does."""
        action = functools.cache(policy or self.action)
        blocked, edge = self.maze.blocked, self.maze.edge
        for x, y in self.tests:
            for _ in range(self.maze.horizon or 0):
                right, up = MOVES[action((x, y))]
                x, y = x + right, y + up
                if blocked[x + edge, y + edge] or x == y == 0:
                    break
            yield x == y == 0

    def boundary_hits(self, steps: float) -> int:
        """In that many first steps."""
        episodes = self.run.episode_log
        crashed = (episodes.ending == TERMINATED) & (episodes.last_reward < -STEP_COST)
        return int((crashed & (episodes.steps <= steps)).sum())
