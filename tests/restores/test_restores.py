"""Restores in the loop, with an agent that follows a script."""

import random
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils import EzPickle
from gymnasium.wrappers import TimeLimit

import fewtrials as ft
from fewtrials.agents import AGENTS
from fewtrials.agents.base import Agent
from fewtrials.engine.contracts import drop, restore, save, slot_and_request
from fewtrials.memory.steps import LIVE, RETRACED
from fewtrials.run.restores.snapshots import Copies, OwnSnapshots
from fewtrials.run.start import prepare


@dataclass(frozen=True)
class NoSettings:
    pass


class Brancher(Agent):
    """Takes `lead` steps, saves, and then plays branches of `length` steps from there."""

    Settings, can_restore, lead, length = NoSettings, True, 2, 3

    def __init__(self, context, settings):
        self.actor, self.losses, self.since, self.is_saved = self, 0, 0, False

    def forget_slots(self):
        self.losses, self.since, self.is_saved = self.losses + 1, 0, False

    def act(self, observation, mask):
        if not self.is_saved and self.since == self.lead:
            self.is_saved, self.since = True, 0
            return save(4000)
        if self.is_saved and self.since >= self.length:
            self.since = 0
            return restore(4000)
        return int(np.flatnonzero(mask)[min(1, mask.sum() - 1)])

    def observe(self, step):
        self.since += 1
        if step.terminated or step.truncated:
            self.cut(None, None)

    def cut(self, observation, mask):
        self.since = self.length if self.is_saved else 0

    def policy(self, observation, mask):
        return int(np.argmax(mask))

    def state(self):
        return {}

    def load(self, state):
        pass

    def absorb(self, first):
        pass


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    monkeypatch.setitem(AGENTS, "phasewise", "builtins:Brancher")
    monkeypatch.setattr("builtins.Brancher", Brancher, raising=False)


def branching(env, **settings):
    return prepare(env, agent="phasewise", restore=True, **settings)


def way_of(run):
    way = run.parts.slots[1].way
    return way and type(way)


class Line(gym.Env):
    """Counts up by the action plus one, and by noise from the named source."""

    observation_space = gym.spaces.Box(-1e9, 1e9, (1,), np.float64)
    action_space = gym.spaces.Discrete(2)
    calls = 0

    def __init__(self, noise=None):
        self.noise, self.private = noise, random.Random()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = np.zeros(1)
        return self.position.copy(), {}

    def step(self, action):
        Line.calls += 1
        sources = {"np_random": self.np_random, "private": self.private, "global": np.random}
        self.position += 1 + action + (sources[self.noise].random() if self.noise else 0)
        return self.position.copy(), -1.0, False, False, {}


class Locked(Line):
    def __init__(self, noise=None):
        super().__init__(noise)
        self.lock = threading.Lock()


class Own(Locked):
    def snapshot(self):
        return self.position.copy()

    def restore(self, snapshot):
        self.position = snapshot.copy()


class Forgetful(Own):
    def restore(self, snapshot):
        pass


class Aliasing(Own):
    def restore(self, snapshot):
        self.position = snapshot


class Rebuilt(Line, EzPickle):
    def __init__(self, noise=None):
        Line.__init__(self, noise)
        EzPickle.__init__(self, noise)


class Outside(Line):
    """Its state is where no copy reaches it."""

    place = np.zeros(1)
    position = property(lambda self: self.place, lambda self, value: np.copyto(self.place, value))


def blind(env):
    class Blind(gym.Env):
        observation_space, action_space = env.observation_space, env.action_space

        def reset(self, *, seed=None, options=None):
            return env.reset(seed=seed)

        def step(self, action):
            return env.step(action)

    return Blind()


WAYS = [
    (Own, OwnSnapshots),
    (Line, Copies),
    (Rebuilt, Copies),
    (Locked, None),
    (Outside, None),
    (lambda noise=None: blind(Line(noise)), None),
]
MAKERS = [make for make, _ in WAYS]


def assert_is_a_tree(steps):
    children = np.flatnonzero(steps.parent >= 0)
    parents = steps.parent[children]
    assert (steps.depth[steps.parent < 0] == 0).all()
    assert (steps.depth[children] == steps.depth[parents] + 1).all()
    assert (steps.observation[children] == steps.next_observation[parents]).all()


def test_answers_name_their_slot_and_request():
    answers = [ask(slot) for slot in (0, 5000) for ask in (save, restore, drop)]
    assert list(map(slot_and_request, answers)) == [(s, r) for s in (0, 5000) for r in range(3)]


@pytest.mark.parametrize(("make", "way"), WAYS)
def test_branches_go_on_from_the_saved_state(make, way):
    run = branching(make()).train(60)
    steps = run.step_log
    assert way_of(run) is way
    assert_is_a_tree(steps)
    assert (steps.next_observation[:, 0] == steps.observation[:, 0] + 1 + steps.action).all()
    assert set(steps.depth[steps.source == LIVE][2:]) == {2, 3, 4}
    assert (run.episode_log.total == -run.episode_log.length).all()
    assert run.summary().restores >= 7


@pytest.mark.parametrize("make", MAKERS)
def test_checks_and_replays_are_real_steps_that_keep_to_the_budget(make):
    run, before = branching(make()), Line.calls
    for budget in range(1, 50):
        run.train(1)
        assert Line.calls - before == run.steps == budget
    whole = branching(make()).train(49).step_log
    assert (whole.next_observation == run.step_log.next_observation).all()
    assert whole.source[0] == RETRACED


@pytest.mark.parametrize(
    ("make", "noise"),
    [(make, "np_random") for make in MAKERS]
    + [(make, noise) for make in (Own, Line) for noise in ("private", "global")],
)
def test_each_branch_gets_fresh_noise(make, noise):
    steps = branching(make(noise)).train(70).step_log
    first = (steps.source == LIVE) & (steps.depth == 2)
    assert len(set(steps.observation[first, 0])) == 1
    assert len(set(steps.next_observation[first, 0])) == first.sum() > 5


@pytest.mark.parametrize("make", MAKERS)
def test_the_time_limit_counts_from_the_start_of_the_episode(make):
    run = branching(TimeLimit(make(), 4)).train(60)
    assert (run.episode_log.length[-5:] == 4).all()
    assert run.step_log.depth.max() == 3


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        (Forgetful(), "not faithful"),
        (Aliasing(), "not faithful"),
        (Locked("private"), "do not repeat"),
        (Locked("global"), "do not repeat"),
    ],
)
def test_an_unfaithful_environment_is_refused_before_the_agent_acts(env, reason):
    run, before = branching(env), Line.calls
    with pytest.raises(ft.FewtrialsError, match=reason):
        run.train(100)
    assert run.steps == Line.calls - before < 15
    assert (run.step_log.source == RETRACED).all()


def test_a_copy_that_fails_its_check_leaves_the_environment_its_own_objects():
    env = Outside()
    private = env.private
    assert way_of(branching(env).train(30)) is None
    assert env.private is private


def test_an_environment_that_takes_a_lock_later_is_told_so():
    run = branching(env := Line()).train(8)
    env.lock = threading.Lock()
    with pytest.raises(ft.FewtrialsError, match="no longer be copied"):
        run.train(30)


def test_a_controller_drives_the_check_and_the_first_episode():
    steps = branching(TimeLimit(Line(), 50), controller=lambda observation: 0).train(30).step_log
    assert steps.action[: np.argmax(steps.source == LIVE)].tolist() == [0] * (7 + 2 + 3)


def test_a_history_is_restored_with_the_state():
    steps = branching(Line(), history=3).train(30).step_log
    first = (steps.source == LIVE) & (steps.depth == 2)
    assert steps.observation[first].tolist() == [[4, 1, 2, 1, 0, -1]] * first.sum()


@pytest.mark.parametrize("make", MAKERS)
def test_slots_outlast_an_evaluation_in_the_same_environment(make):
    run = branching(make()).train(30)
    for _ in range(8):
        run.evaluate(1, cap=5)
        run.train(4)
    assert run.parts.agent.losses == 1
    assert_is_a_tree(run.step_log)
    assert run.step_log.observation[run.step_log.depth == 2][-1] == 4


def test_a_loaded_run_tells_its_agent_of_slots_that_a_file_cannot_hold(tmp_path):
    class Wearing(Line):
        def step(self, action):
            self.gear = SimpleNamespace(last_action=action)
            return super().step(action)

    first = branching(Wearing(), out=tmp_path / "run.ft").train(30)
    run = ft.load(tmp_path / "run.ft", env=Wearing()).train(30)
    assert run.parts.agent.losses == 1
    assert run.summary().restores > first.summary().restores
    assert_is_a_tree(run.step_log)


def test_a_rig_refuses_restores():
    run = ft.Run(Line.observation_space, Line.action_space, agent="phasewise", restore=True)
    with pytest.raises(ft.FewtrialsError, match="act and observe"):
        run.act(np.zeros(1))


@pytest.mark.parametrize(
    ("name", "way"),
    [
        ("CartPole-v1", Copies),
        ("MountainCar-v0", Copies),
        ("Acrobot-v1", Copies),
        ("Taxi-v4", Copies),
        ("FrozenLake8x8-v1", Copies),
        ("minigrid:MiniGrid-DoorKey-5x5-v0", Copies),
        ("LunarLander-v3", None),
        ("fewtrials/Maze-v0", OwnSnapshots),
    ],
)
def test_well_known_environments_are_restored(name, way):
    run = branching(name).train(120)
    assert way_of(run) is way
    assert run.summary().restores >= 5
    assert_is_a_tree(run.step_log)
