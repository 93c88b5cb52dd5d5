import gymnasium as gym
import numpy as np
import pytest
from logged import HEADER, as_table, random_steps
from toys import Corridor

import fewtrials as ft
from fewtrials.learners import counted

MAZE = "fewtrials/Maze-v0"


def share_reached(run, maze):
    def reaches(start):
        maze.reset()
        maze.state[:] = place = start
        for _ in range(maze.horizon):
            place, reward, terminated, *_ = maze.step(run.policy(place))
            if terminated:
                return reward > -1
        return False

    return np.mean([reaches(start) for start in maze.starts])


def test_a_network_reaches_the_goal_from_every_start_past_five_obstacles():
    for seed in range(2):
        maze = gym.make(MAZE, obstacles=5).unwrapped
        log = as_table(random_steps(maze, 30_000, seed))
        spaces = {"observation_space": maze.observation_space}
        assert share_reached(ft.fit(log, values="network", seed=seed, **spaces), maze) == 1
    assert share_reached(ft.fit(log, values="network", updates=80, **spaces), maze) < 0.5


@pytest.mark.parametrize("values", ["table", "tiles", "rbf", "network"])
def test_every_value_function_learns_a_corridor_of_real_numbers(values):
    draws, rows = np.random.default_rng(0), []
    for x, action in zip(draws.uniform(0, 1, 600), draws.integers(2, size=600), strict=True):
        following = max(0.0, x + (0.2 if action else -0.2))
        rows.append((x, action, -1, following, following > 1, False))
    run = ft.fit(as_table(rows, HEADER), values=values, rounds=30, updates=3000)
    assert [run.policy(x) for x in np.linspace(0.05, 0.95, 7)] == [1] * 7
    assert run.parts.agent.expected_return() == pytest.approx(-3, abs=0.6)


def test_it_learns_online_and_a_resumed_run_equals_an_unbroken_one(tmp_path):
    whole = ft.train(Corridor(8), episodes=20, agent="fitted-q")
    ft.train(Corridor(8), episodes=9, agent="fitted-q", out=tmp_path / "run.ft")
    resumed = ft.load(tmp_path / "run.ft", env=Corridor(8)).train(episodes=11)
    assert whole.evaluate(1).mean_return == -8
    assert np.array_equal(whole.step_log.action, resumed.step_log.action)
    assert whole.summary().expected_return == resumed.summary().expected_return == -8


def test_online_it_finds_a_far_goal_where_every_step_costs():
    for seed in range(3):
        run = ft.train("CliffWalking-v1", steps=3000, agent="fitted-q", seed=seed)
        assert run.evaluate(1, cap=50).mean_return == -13


def test_a_discount_near_one_is_solved_exactly():
    rows = [(0, 0, 1, 0, 0, 0), (0, 0, 1, 1, 0, 0), (1, 0, 0, 1, 0, 0), (1, 0, 0, 0, 0, 1)]
    solution = counted.solve(counted.count(ft.fit(as_table(rows)).step_log), 0.999999)
    future = 0.999999 * 0.5 / (1 - 0.999999)
    assert solution.exact
    assert solution.values == pytest.approx([1 + future, future], rel=1e-8)


def test_a_free_loop_does_not_keep_a_value_that_was_once_too_high():
    rows = [(0, 0, 0, 0, 0, 0), (0, 1, 1, 1, 0, 0), (1, 0, -5, 2, 1, 0), (0, 2, 0.5, 2, 1, 0)]
    assert ft.fit(as_table(rows)).policy(0) == 2
