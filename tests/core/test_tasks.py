from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fewtrials as ft

IDS = [name for name in gym.registry if name.startswith("fewtrials/")]


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("name", IDS)
def test_a_task_passes_the_checker_and_its_picture_moves(name):
    env = gym.make(name, render_mode="rgb_array")
    check_env(env.unwrapped)
    env.reset(seed=0)
    before = env.render()
    for _ in range(5):
        env.step(0)
    assert before.dtype == np.uint8
    assert (env.render() != before).any()


@pytest.mark.parametrize(
    ("ours", "theirs", "push"),
    [("MountainCar-v0", "MountainCar-v0", 2), ("CartPole-v0", "CartPole-v1", 1)],
)
def test_a_task_matches_its_twin_step_for_step(ours, theirs, push):
    ours, theirs, random = gym.make(f"fewtrials/{ours}"), gym.make(theirs), np.random.default_rng(0)
    assert ours.observation_space == theirs.observation_space
    for seed in range(20):
        seen, over = theirs.reset(seed=seed)[0], False
        assert ours.reset(seed=seed)[0] == pytest.approx(seen)
        while not over:  # pushing with the velocity reaches both walls
            action = push * int(seen[1] > 0) if seed % 2 else random.integers(push + 1)
            (seen, *expected), (mine, *outcome) = theirs.step(action), ours.step(action)
            assert mine == pytest.approx(seen, abs=1e-6)
            assert outcome == expected
            over = expected[1] or expected[2]


@pytest.mark.parametrize("name", ["fewtrials/MountainCar-v0", "fewtrials/Maze-v0"])
def test_the_compiled_loop_takes_the_steps_that_the_environment_takes(name):
    steps, env = ft.train(name, 500, agent="sarsa").step_log, gym.make(name).unwrapped
    for row in range(500):
        env.reset(options={"state": steps.observation[row]})
        after, reward, terminated, *_ = env.step(steps.action[row])
        assert after == pytest.approx(steps.next_observation[row], abs=1e-6)
        assert (reward, terminated) == (steps.reward[row], steps.terminated[row])


def test_knoxs_last_step_is_free():
    env = gym.make("fewtrials/KnoxMountainCar-v0")
    env.reset(options={"state": [0.49, 0.05]})
    assert env.step(2)[1:3] == (0, True)


def test_only_always_right_finds_the_treasure():
    env, returns = gym.make("fewtrials/DeepSea-v0", size=4), []
    for actions in np.ndindex(2, 2, 2, 2):
        env.reset()
        returns.append(sum(env.step(action)[1] for action in actions))
    assert sorted(returns)[-2:] == pytest.approx([0, 0.99])


def test_a_crash_costs_more_than_the_longest_walk():
    env = gym.make("fewtrials/Maze-v0", obstacles=1)
    env.reset(options={"state": [0, 3]})
    _, reward, terminated, *_ = env.step(2)
    assert terminated
    assert reward < -0.1 * 21


@pytest.mark.parametrize("share", [0.25, 0.123])
def test_a_table_task_draws_outcomes_by_their_probability(share):
    row = [[(share, 0, 1, True), (0, 0, 9, True), (1 - share, 1, 0, True)]] * 4
    run = ft.train(ft.TableEnv([row] * 16, np.full(16, 1 / 16)), 40_000, agent="q-learning")
    assert run.step_log.reward.mean() == pytest.approx(share, abs=0.01)
    assert np.bincount(run.step_log.observation[:, 0].astype(int)) == pytest.approx(2500, rel=0.1)


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ((0.5, 0, 0, False), "sum to 1"),
        ((1, 7, 0, False), "next state"),
        ((1, 0, np.nan, False), "reward"),
    ],
)
def test_a_wrong_table_is_refused_with_its_place(outcome, message):
    with pytest.raises(ft.FewtrialsError, match=f"State 0, action 1 .*{message}"):
        ft.TableEnv([[[(1, 0, 0, False)], [outcome]]], [1])


@ft.compiled
class Countdown(NamedTuple):
    """Action 0 would end it at once, but is never allowed."""

    last_reward: float

    def start(self, state, random):
        state[0] = 3

    def move(self, state, action, random):
        state[0] = state[0] - 1 if action else 0
        return (self.last_reward if state[0] == 0 else 1.0), state[0] == 0

    def allow(self, state, mask):
        mask[0] = False


def test_a_users_own_task_runs_compiled_with_its_mask_and_is_checked_for_nan():
    def train(last_reward):
        env = ft.CompiledEnv(Countdown(last_reward), gym.spaces.Discrete(4), 2)
        return ft.train(env, episodes=50, agent="q-learning", epsilon=1)

    assert train(5.0).episode_log.total.tolist() == [7] * 50
    with pytest.raises(ft.FewtrialsError, match=r"At step 3: .*NaN"):
        train(np.nan)
