"""The network method of `auto`, made to drive from the first step."""

import runpy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import fewtrials as ft
from fewtrials.agents.auto import network
from fewtrials.learners.replayed import storage
from fewtrials.learners.replayed.shaping import shaping
from fewtrials.learners.replayed.targets import carried_back
from fewtrials.memory.steps import blank_steps
from fewtrials.models.neural.model import Moves


@pytest.fixture(autouse=True)
def from_the_start(monkeypatch):
    monkeypatch.setattr("fewtrials.agents.auto.first_method", lambda layout: "network")
    monkeypatch.setattr(network, "FIRST_THOUGHT", 20)


class Slider(gym.Env):
    """Keep a noisy point near 0 for 25 steps. A category swaps left and right, one input is
    irrelevant, and the mask forbids standing still while the point is far out."""

    def __init__(self, scale=1.0, shift=0.0):
        numbers = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.observation_space = spaces.Tuple([numbers, spaces.Discrete(2)])
        self.action_space, self.scale, self.shift = spaces.Discrete(3), scale, shift

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.swapped = self.np_random.uniform(-1, 1), int(self.np_random.integers(2))
        self.age = 0
        return self.sensed()

    def sensed(self):
        numbers = np.array([self.place, self.np_random.normal()]) * self.scale + self.shift
        self.mask = np.array([1, abs(self.place) < 0.5, 1], np.int8)
        return (numbers, self.swapped), {"action_mask": self.mask}

    def step(self, action):
        assert self.mask[action]
        push = 0.1 * (action - 1) * (1 - 2 * self.swapped)
        self.place += push + 0.02 * self.np_random.normal()
        self.age += 1
        observation, info = self.sensed()
        return observation, self.shift - self.scale * abs(self.place), False, self.age == 25, info


def distance(run, env):
    """The mean over 20 episodes. Steering straight home gives about 0.1, and chance 0.5."""
    total = 0.0
    for episode in range(20):
        observation, info = env.reset(seed=episode)
        for _ in range(25):
            observation, *_, info = env.step(run.policy(observation, info["action_mask"]))
            total += abs(env.place)
    return total / 500


@pytest.mark.parametrize(("seed", "scale", "shift"), [(0, 1, 0), (1, 1000, 0), (2, 1e-3, 1000)])
def test_it_learns_a_noisy_masked_task_at_any_scale(seed, scale, shift, monkeypatch):
    monkeypatch.setattr(network, "FIRST_THOUGHT", 300)
    env = Slider(scale, shift)
    assert distance(ft.train(env, steps=5, seed=seed), env) > 0.4
    assert distance(ft.train(env, steps=850, seed=seed, effort=1), env) < 0.16


def test_settling_and_resuming_leave_training_as_it_was(tmp_path):
    unbroken = ft.train(Slider(), episodes=3, seed=3, effort=0.7)
    ft.train(Slider(), episodes=2, seed=3, out=tmp_path / "run.ft", effort=0.7).close()
    with ft.load(tmp_path / "run.ft", env=Slider()) as resumed:
        resumed.train(episodes=1)
    expected, found = (run.parts.agent.state() for run in (unbroken, resumed))
    assert expected.keys() == found.keys()
    assert all(expected[key].tobytes() == found[key].tobytes() for key in expected)


def test_on_a_rig_it_thinks_only_between_episodes():
    env = Slider()
    run = ft.Run(env.observation_space, env.action_space)
    for episode in range(2):
        observation, info = env.reset(seed=episode)
        for _ in range(25):
            assert run.parts.agent.method.thought in (0, 25 * episode)
            observation, reward, _, over, info = env.step(run.act(observation, info["action_mask"]))
            run.observe(reward, observation, truncated=over)
    assert run.parts.agent.method.thought > 0


def test_the_exported_policy_picks_the_same_actions(tmp_path):
    env = Slider()
    run = ft.train(env, steps=20)
    run.export(tmp_path / "policy.py")
    exported = runpy.run_path(str(tmp_path / "policy.py"))["policy"]
    for seed in range(30):
        observation, info = env.reset(seed=seed)
        mask = info["action_mask"]
        assert exported(observation, mask) == run.policy(observation, mask)


def test_a_potential_is_found_where_there_is_one_and_not_in_noise():
    generator = np.random.default_rng(0)
    states = generator.normal(size=(1000, 2)).astype(np.float32)
    following = states + generator.normal(0, 0.1, states.shape).astype(np.float32)
    actions, never = generator.integers(2, size=1000), np.zeros(1000, np.bool_)
    progress = np.linalg.norm(states, axis=1) - np.linalg.norm(following, axis=1)
    moves = Moves(states, actions, progress - 0.3 * actions, following, never, never)
    left = shaping(moves, 1.0, generator).rest(moves) + 0.3 * actions
    assert abs(left).mean() < 0.2 * abs(progress).mean()
    noise = moves._replace(rewards=generator.normal(size=1000))
    assert (shaping(noise, 1.0, generator).rest(noise) == noise.rewards).all()


def test_amounts_are_carried_back_until_a_break():
    found = carried_back(np.array([1.0, 2, 4, 8]), np.array([0.5, 0, 0.25, 0]))
    assert found.tolist() == [1 + 0.5 * 2, 2, 4 + 0.25 * 8, 8]


def test_the_working_set_is_bounded_and_keeps_the_latest_steps_and_true_links():
    steps = blank_steps(100_050, 1, 2)
    steps.reward[:] = rows = np.arange(100_050)
    steps.parent[:] = np.where(rows % 70, rows - 1, -1)
    chosen = storage.working_set(steps, np.random.default_rng(0))
    taken = chosen.reward.astype(int)
    assert len(set(taken)) == len(taken) == storage.MOST_ROWS
    assert (taken[-8000:] == rows[-8000:]).all()
    assert ((chosen.parent[1:] >= 0) == (steps.parent[taken[1:]] == taken[:-1])).all()
