"""The network method of `auto`, made to drive from the first step."""

import runpy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import fewtrials as ft
from fewtrials.agents.auto import network
from fewtrials.learners.replayed import storage
from fewtrials.learners.replayed.shaping import shaping, without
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


class Ledge(gym.Env):
    """Each step costs 1. The first five episodes end after ten steps, and later ones never."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (1,)), spaces.Discrete(2)

    def __init__(self, last_reward, step_reward=-1.0):
        self.last_reward, self.step_reward, self.episodes = last_reward, step_reward, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.age, self.episodes = 0, self.episodes + 1
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.age += 1
        ended = self.episodes <= 5 and self.age == 10
        reward = self.last_reward if ended else self.step_reward
        return self.np_random.normal(size=1).astype(np.float32), reward, ended, self.age == 600, {}


@pytest.mark.parametrize(("last_reward", "bold"), [(-100.0, 1), (100.0, 0)])
def test_one_learner_is_bold_and_has_no_say_while_every_ending_was_dear(last_reward, bold):
    method = ft.train(Ledge(last_reward), episodes=2, effort=0.7).parts.agent.method
    method.think()
    assert len(method.answer.members) == network.LEARNERS - bold
    for number, each in enumerate(method.learners):
        outcomes = each.policy.model.outcomes(np.linspace(-2, 2, 41, dtype=np.float32)[:, None])
        gain = (outcomes.reward + 1).sum() / (1 - outcomes.going_on).sum()
        share = 1 - network.FORGIVEN * (number < bold)
        assert gain == pytest.approx(share * (last_reward + 1), abs=20)


def test_stalled_episodes_are_pushed_then_given_up_and_still_count_in_full(monkeypatch):
    monkeypatch.setattr(network, "FIRST_THOUGHT", 10**6)
    run = ft.train(Ledge(-1.0), episodes=11)
    # The first trial that stalls runs on, since no time limit is known yet.
    assert run.episode_log.length.tolist() == [10] * 5 + [600] + [300] * 4 + [200]
    pushes = run.step_log.action[850:950].reshape(2, 50)
    assert (pushes == pushes[:, :1]).all()
    assert run.parts.agent.expected_return() == pytest.approx((-10 - 600 - 600) / 3)


@pytest.mark.parametrize(("last_reward", "length"), [(-1.0, 600), (1.0, 300)])
def test_lasting_for_free_is_a_stall_only_if_an_ending_can_pay(last_reward, length, monkeypatch):
    monkeypatch.setattr(network, "FIRST_THOUGHT", 10**6)
    assert ft.train(Ledge(last_reward, 0.0), episodes=7).episode_log.length[-1] == length


class Runaway(gym.Env):
    """The state grows tenfold in each of two steps, and the second action pays."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (1,), float), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.age = self.np_random.normal(size=1), 0
        return self.place, {}

    def step(self, action):
        self.place, self.age = 10 * self.place, self.age + 1
        return self.place, float(action), False, self.age == 2, {}


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_rollouts_of_an_unstable_task_do_not_overflow(monkeypatch):
    monkeypatch.setattr(network, "FIRST_THOUGHT", 150)
    run = ft.train(Runaway(), steps=150)
    assert np.isfinite(run.parts.agent.action_values(np.ones(1))).all()


def test_stored_learners_whose_parts_do_not_fit_together_are_refused():
    state = ft.train(Slider(), steps=20).parts.agent.method.state()
    assert len(storage.stored(network.Learner, state, "learner")) == network.LEARNERS
    moments = [k for k in state if k.startswith("learner.0.values.optimiser") and state[k].size > 9]
    for key in ("learner.0.averaged", "learner.0.policy.coding.entries", *moments):
        with pytest.raises(ft.FewtrialsError, match="damaged"):
            storage.stored(network.Learner, state | {key: state[key][:-1]}, "learner")


class Homing(Slider):
    """The reward is the progress towards 0, so no state is worth more than its distance."""

    def step(self, action):
        before = abs(self.place)
        observation, _, *rest = super().step(action)
        return observation, before - abs(self.place), *rest


def test_action_values_are_those_of_the_task_although_its_shaping_is_taken_out(monkeypatch):
    monkeypatch.setattr(network, "FIRST_THOUGHT", 300)
    agent = ft.train(Homing(), steps=850, discount=0.9).parts.agent
    agent.think()
    assert all(each.potential.unit for each in agent.method.answer.members)
    far, near = (agent.action_values(np.array([place, 0, 0])).max() for place in (0.8, 0.0))
    assert far == pytest.approx(0.1 * (1 - 0.9**8) / (1 - 0.9), abs=0.2)
    assert near == pytest.approx(0, abs=0.2)


def test_networks_stored_in_an_earlier_form_are_learned_again_from_the_steps(monkeypatch):
    monkeypatch.setattr(network, "FIRST_THOUGHT", 1000)
    run = ft.train(env := Slider(), steps=850)
    monkeypatch.setattr(network, "FIRST_THOUGHT", 300)
    assert distance(run, env) > 0.4
    run.parts.agent.method.load({"counts": np.zeros(5, np.int64), "first.averaged": np.zeros(9)})
    assert distance(run, env) < 0.16


def test_a_potential_is_found_where_there_is_one_and_not_in_noise():
    generator = np.random.default_rng(0)
    states = generator.normal(size=(1000, 2)).astype(np.float32)
    following = states + generator.normal(0, 0.1, states.shape).astype(np.float32)
    actions, never = generator.integers(2, size=1000), np.zeros(1000, np.bool_)
    progress = np.linalg.norm(states, axis=1) - np.linalg.norm(following, axis=1)
    moves = Moves(states, actions, progress - 0.3 * actions, following, never, never)
    left = without(shaping(moves, 1.0, 0.99, generator)[0], moves).rewards + 0.3 * actions
    assert abs(left).mean() < 0.2 * abs(progress).mean()
    noise = moves._replace(rewards=generator.normal(size=1000))
    assert shaping(noise, 1.0, 0.99, generator)[0].unit == 0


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
