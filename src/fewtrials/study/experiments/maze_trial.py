"""The benchmark of Frommberger (2001, 3.4.1.1): train from some starts, test from others."""

import functools
from collections.abc import Mapping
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

    def share_reaching_goal(self, enough: int = TEST_STARTS) -> float:
        """Of the test starts. It stops counting after `enough` failures, and then gives 0."""
        action, failures = functools.cache(self.action), 0
        blocked, edge = self.maze.blocked, self.maze.edge
        for x, y in self.tests:
            for _ in range(self.maze.horizon or 0):
                right, up = MOVES[action((x, y))]
                x, y = x + right, y + up
                if blocked[x + edge, y + edge] or x == y == 0:
                    break
            failures += (x, y) != (0, 0)
            if failures == enough:
                return 0.0
        return 1 - failures / len(self.tests)

    def boundary_hits(self, steps: float) -> int:
        """In that many first steps."""
        episodes = self.run.episode_log
        crashed = (episodes.ending == TERMINATED) & (episodes.last_reward < -STEP_COST)
        return int((crashed & (episodes.steps <= steps)).sum())
