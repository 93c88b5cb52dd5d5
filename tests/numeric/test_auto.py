"""`auto` on numeric observations, as users meet it."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit, TransformObservation
from toys import Corridor

import fewtrials as ft
from fewtrials.agents.auto.settings import PATIENCE
from fewtrials.arrays import flatten
from fewtrials.learners.rehearsed.rules import blank_policy, stored_policy


class Rules(gym.Env):
    """One number, drawn from [-1, 1] at the start. `rule` gives the next, reward and end."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, rule, actions=2):
        self.rule, self.action_space = rule, spaces.Discrete(actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        return np.array([self.x]), {}

    def step(self, action):
        self.x, reward, ended = self.rule(self.x, action)
        return np.array([self.x]), reward, ended, False, {}


def heater(x, action):
    return 0.98 * x + 0.2 * (action - 0.5), -abs(x - 2), False


def answers(run, *places):
    return [run.policy(np.array([x])) for x in places]


def solved(task, steps, mark, seeds, **settings):
    runs = (ft.train(task, steps=steps, seed=seed, **settings) for seed in range(seeds))
    return sum(run.evaluate(10).mean_return >= mark for run in runs)


@pytest.mark.parametrize(
    ("task", "steps", "mark"), [("MountainCar-v0", 300, -110), ("CartPole-v1", 100, 475)]
)
def test_a_few_hundred_steps_are_enough_for_auto_and_not_for_sarsa(task, steps, mark):
    assert solved(task, steps, mark, seeds=6) >= 5
    assert solved(task, steps, mark, seeds=6, agent="sarsa") <= 1


def test_the_expected_return_is_near_the_real_one():
    run = ft.train("MountainCar-v0", steps=600, seed=0)
    assert run.summary().expected_return == pytest.approx(run.evaluate(50).mean_return, rel=0.1)


def test_units_order_and_useless_inputs_do_not_matter():
    noise = np.random.default_rng(0)
    space = spaces.Box(-np.inf, np.inf, (4,), np.float64)
    env = TransformObservation(
        gym.make("MountainCar-v0"),
        lambda seen: np.array([noise.normal(), 1000 * seen[1], 7.0, 1000 + 1000 * seen[0]]),
        space,
    )
    assert ft.train(env, steps=500, seed=0).evaluate(10).mean_return >= -110


def test_a_saved_run_goes_on_as_an_unbroken_one_however_often_it_is_asked(tmp_path):
    whole = ft.train("MountainCar-v0", episodes=3, seed=1)
    ft.train("MountainCar-v0", episodes=2, seed=1, out=tmp_path / "car.ft")
    resumed = ft.load(tmp_path / "car.ft").train(episodes=1)
    np.testing.assert_array_equal(resumed.step_log.action, whole.step_log.action)
    np.testing.assert_equal(resumed.parts.agent.state(), whole.parts.agent.state())


def test_a_stored_policy_that_points_outside_its_arrays_is_refused():
    state = flatten(blank_policy(2, 3), "plan")
    stored_policy(state, "plan", 2, 3)
    state["plan.rule.grid.nodes"] = np.array([1000])
    with pytest.raises(ft.FewtrialsError, match="does not fit"):
        stored_policy(state, "plan", 2, 3)


def test_the_last_reward_may_depend_on_the_state_and_the_action():
    env = Rules(lambda x, action: (x, x if action else -x, True))
    assert answers(ft.train(env, steps=100, seed=0), -0.8, -0.3, 0.3, 0.8) == [0, 0, 1, 1]


@pytest.mark.parametrize("last", [lambda x: x, lambda x: 0.0, lambda x: -99.0, lambda x: x + 0.7])
def test_a_wrong_turn_is_avoided_whatever_the_last_observation_shows(last):
    def lock(x, action):
        notch = int((x + 1) / 0.7)
        if action != notch % 2:
            return last(x), 0.0, True
        return x + 0.7, float(notch == 2), notch == 2

    runs = (ft.train(Rules(lock), episodes=60, seed=seed) for seed in range(4))
    assert [answers(run, -0.65, 0.05, 0.7) for run in runs] == [[0, 1, 0]] * 4


def test_an_ending_may_depend_on_a_state_that_the_next_one_does_not_show():
    draws = np.random.default_rng(0)
    quiz = Rules(lambda x, action: (draws.uniform(-1, 1), 1.0, action != (x > 0)))
    run = ft.train(TimeLimit(quiz, 20), steps=100, seed=0)
    assert answers(run, -0.8, -0.3, 0.3, 0.8) == [0, 0, 1, 1]


class Rooms(gym.Env):
    """The goal is behind an inner wall, whose door is at the top."""

    observation_space, action_space = spaces.Box(0, 1, (2,), np.float64), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(0.1, 0.2, 2)
        return self.place, {}

    def step(self, action):
        move = [(0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1)][action]
        x, y = np.clip(self.np_random.normal(self.place + move, 0.01), 0, 1)
        if (x < 0.5) == (self.place[0] < 0.5) or y > 0.7:
            self.place = np.array([x, y])
        return self.place, -1.0, self.place[0] > 0.8 and self.place[1] < 0.2, False, {}


def test_an_inner_wall_is_walked_around():
    # The way round takes about 20 steps, and a plan that tries to pass through takes all 100.
    assert solved(TimeLimit(Rooms(), 100), steps=700, mark=-35, seeds=3) >= 2


def test_a_worn_part_is_replaced_and_a_new_one_is_kept():
    # Replacing every 8 or 9 steps is best: a cycle of n steps costs 4 + 0.05 n (n - 1).
    env = Rules(lambda wear, action: (0.0, -4, False) if action else (wear + 0.1, -wear, False))
    run = ft.train(TimeLimit(env, 100), steps=600, seed=0)
    assert answers(run, 0.0, 0.4, 1.3) == [0, 0, 1]


def test_the_plan_allows_for_actions_that_will_be_forbidden():
    # The better exit is on the right, but the way there is barred.
    env = Rules(lambda x, action: (y := x + 0.2 * action - 0.1, -1 + 60 * (y > 2), abs(y) > 2))
    run = ft.train(TimeLimit(env, 100), steps=150, seed=0)
    assert answers(run, 0.5) == [1]
    barred = ft.train(
        TimeLimit(env, 100), steps=400, seed=0, forbid=lambda seen, action: action and seen[0] > 1.5
    )
    assert answers(barred, -0.5, 0.5) == [0, 0]


def drive(run, env, steps):
    observation = env.reset(seed=0)[0]
    for _ in range(steps):
        observation, reward, terminated, truncated, _ = env.step(run.act(observation))
        run.observe(reward, observation, terminated, truncated)


@pytest.mark.parametrize(("think", "thinks"), [(None, True), ("between-episodes", False)])
def test_a_rig_without_gaps_learns_late_unless_told_never_to_pause(think, thinks):
    env = Rules(heater)
    run = ft.Run(env.observation_space, env.action_space, seed=0, think=think)
    drive(run, env, PATIENCE - 1)
    assert run.summary().expected_return is None
    drive(run, env, 1)
    assert (run.summary().expected_return is not None) == thinks
    run.think()
    assert answers(run, 1.0, 3.0) == [1, 0]


def test_a_one_hot_board_goes_to_the_discrete_method():
    env = TransformObservation(Corridor(6), lambda n: np.eye(7)[n], spaces.Box(0, 1, (7,), float))
    run = ft.train(TimeLimit(env, 50), steps=100, seed=0)
    assert run.parts.agent.name == "discrete"
    assert run.evaluate(1).mean_return == -6


def test_integer_readings_with_a_wide_range_are_treated_as_numbers():
    env = TransformObservation(
        gym.make("MountainCar-v0"),
        lambda seen: np.rint(10_000 * seen).astype(np.int64),
        spaces.Box(-20_000, 20_000, (2,), np.int64),
    )
    assert ft.train(env, steps=500, seed=0).evaluate(10).mean_return >= -110


@pytest.mark.parametrize("sign", [1, -1])
def test_good_advice_is_followed_and_bad_advice_is_dropped(sign):
    def advice(observation, action):
        return sign * (action - 1) * np.sign(observation[1])

    run = ft.train("MountainCar-v0", steps=500, seed=0, advice=advice)
    log = run.step_log
    followed = [advice(*pair) > 0 for pair in zip(log.observation, log.action, strict=True)]
    assert np.mean(followed[:40]) > 0.7
    assert (np.mean(followed[-300:]) > 0.6) == (sign > 0)
    assert run.evaluate(10).mean_return >= -110


ODD_RULES = {
    "frozen": lambda x, action: (x, 0.0, False),
    "constant": lambda x, action: (0.5, float(action), False),
    "exploding": lambda x, action: (3 * x + action, -abs(x), False),
    "minute": lambda x, action: (1e-30 * action + 1e-31 * (x > 0), 1e-30 * x, False),
    "chaotic": lambda x, action: (np.sin(1e4 * x + action), 1e12 * x, x > 0.9),
}


@pytest.mark.parametrize("actions", [1, 20])
@pytest.mark.parametrize("name", ODD_RULES)
def test_degenerate_systems_give_an_action_and_a_finite_expectation(name, actions):
    env = TimeLimit(Rules(ODD_RULES[name], actions), 25)
    run = ft.train(env, steps=60, seed=0, effort=0.05)
    assert run.policy(np.array([0.3])) in env.action_space
    assert np.isfinite(run.summary().expected_return)


class Berth(gym.Env):
    """Each step costs 1 until a boat touches the quay. Touching it fast costs 100."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.gap, self.speed = self.np_random.uniform(60, 100), 0.0
        return np.array([self.gap, self.speed]), {}

    def step(self, action):
        self.speed = 0.95 * self.speed + 0.25 * (action - 1)
        self.gap -= self.speed
        reward = -100.0 if self.gap <= 0 and self.speed > 1.5 else -1.0
        return np.array([self.gap, self.speed]), reward, self.gap <= 0, False, {}


def test_a_dear_ending_is_not_taken_as_the_quickest_way_out_of_small_costs():
    class Costs(gym.Wrapper):
        def step(self, action):
            seen, _, fell, *rest = self.env.step(action)
            return seen, -100.0 * fell - (seen[0] - 1) ** 2, fell, *rest

    assert solved(Costs(gym.make("CartPole-v1")), steps=400, mark=-100, seeds=2) == 2


def test_when_every_ending_is_dear_it_tries_other_ways_to_end():
    assert solved(TimeLimit(Berth(), 150), steps=1100, mark=-100, seeds=3) >= 2
