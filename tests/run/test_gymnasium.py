"""What Gymnasium really does."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st
from toys import Corridor, Guess, Script

import fewtrials as ft
from fewtrials.spaces.description import describe, rebuild
from fewtrials.spaces.observations import codec

SIMPLE = [
    Discrete(5, start=-2),
    Discrete(10**9),
    MultiDiscrete([[2, 3], [4, 2]], start=[[1, 1], [-1, 0]]),
    MultiBinary(3),
    Box(-np.inf, np.inf, (2,)),
    Box(np.float32([0, 5]), np.float32([1, 5])),
    Box(-1, 1, ()),
    Box(0, 9, (2,), np.int32),
    Box(0, 10, (7, 7, 3), np.uint8),
]
NESTED = [Tuple([Discrete(2), Box(0, 1, (1,))]), Dict(a=Discrete(4), b=Text(5), c=MultiBinary(2))]
nested_spaces = st.recursive(
    st.sampled_from(SIMPLE),
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(Tuple)
        | st.dictionaries(st.text(max_size=2), parts, min_size=1, max_size=3).map(Dict)
    ),
    max_leaves=5,
)


@given(nested_spaces, st.integers(0, 100))
def test_spaces_and_observations_come_back_as_they_were(space, seed):
    space.seed(seed)
    observation, coder = space.sample(), codec(rebuild(describe(space)), {})
    vector = np.zeros(coder.layout.width)
    coder.write(observation, vector)
    assert rebuild(describe(space)).contains(observation)
    np.testing.assert_equal(coder.decode(vector), observation)


@pytest.mark.parametrize("space", SIMPLE + NESTED, ids=str)
def test_every_kind_of_observation_is_told_apart(space):
    run = ft.train(Guess(space, Discrete(2)), 200, agent="q-learning", values="table")
    assert run.evaluate(20).mean_return == 1


@pytest.mark.parametrize(
    "space", [Discrete(3, start=-1), MultiDiscrete([2, 3], start=[1, 5]), MultiBinary([1, 2])]
)
def test_every_kind_of_action_is_given_in_its_own_form(space):
    env = Guess(Discrete(2), space)
    run = ft.train(env, 300, agent="q-learning")
    assert np.array_equal(run.policy(env.observations[1]), env.answers[1])


def test_a_mask_counts_from_zero_and_the_policy_remembers_it():
    class Masked(Corridor):
        def reset(self, **keywords):
            self.action_space = Discrete(2, start=5)
            return super().reset(**keywords)[0], {"action_mask": np.int8([0, 1])}

        def step(self, action):
            assert action == 6
            return *super().step(1)[:4], {"action_mask": np.int8([0, 1])}

    env = Masked()
    env.reset()
    assert ft.train(env, 100, agent="q-learning", epsilon=1).policy(2) == 6


def test_a_mask_for_each_factor_is_understood():
    run = ft.Run(Discrete(2), MultiDiscrete([2, 3]), agent="q-learning")
    assert run.act(0, mask=(np.int8([0, 1]), np.int8([0, 0, 1]))).tolist() == [1, 2]


def test_a_reused_observation_array_is_copied():
    buffer = np.zeros(2, np.float32)

    def reuse(observation):
        buffer[:] = observation
        return buffer

    reusing = gym.wrappers.TransformObservation(gym.make("MountainCar-v0"), reuse, None)
    first, second = (ft.train(env, 300, agent="sarsa") for env in (reusing, "MountainCar-v0"))
    assert data_equivalence(first.step_log.observation, second.step_log.observation, exact=True)


def test_the_seed_alone_fixes_a_run():
    def actions(seed):
        return ft.train("FrozenLake-v1", 500, agent="sarsa", seed=seed).step_log.action.tolist()

    assert actions(1) == actions(1) != actions(2)


def test_an_episode_with_no_time_limit_is_cut_in_evaluation():
    result = ft.train("CliffWalking-v1", 0, agent="q-learning").evaluate(2, cap=50)
    assert (result.mean_return, result.capped) == (-50, 2)


def test_minigrid_is_learned_and_its_mission_is_ignored():
    settings = {"agent": "q-learning", "initial_value": 1, "step_size": 1, "epsilon": 0}
    run = ft.train("minigrid:MiniGrid-Empty-5x5-v0", 10_000, discount=0.9, **settings)
    assert run.evaluate(1).mean_return > 0.9


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("MountainCar-v9", "Did you mean 'MountainCar-v0'"),
        ("Taxi-v3", "Did you mean 'Taxi-v4'"),
        ("cartpol-v1", "Did you mean 'CartPole-v1'"),
        ("Pendulum-v1", "DiscretizeAction"),
        ("missing.py:make", "no file missing.py"),
        ("no_such_module:Thing-v0", "Cannot import"),
        (Guess(Box(0, 255, (96, 96, 3), np.uint8), Discrete(2), [0]), "camera image"),
        (Guess(Discrete(2), MultiBinary(40)), "more than 4,096 actions"),
        (42, "not 42"),
    ],
)
def test_an_unusable_environment_is_refused_with_a_way_out(env, message):
    with pytest.raises(ft.FewtrialsError, match=message):
        ft.train(env, 10, agent="sarsa")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((1, np.nan, False, False, {}), "reward must be a finite number"),
        ((1, None, False, False, {}), "reward must be a finite number"),
        ((np.nan, 0, False, False, {}), "not in Discrete"),
        ((3, 0, False, False, {}), "not in Discrete"),
        (([1, 2], 0, False, False, {}), r"shape \(2,\)"),
        ((1, 0, False, {}), "step must return"),
        ((1, 0, False, False, {"action_mask": [0, 0]}), "allows no action"),
        ((1, 0, False, False, {"action_mask": [1]}), "needs 2 flags"),
    ],
)
def test_a_bad_answer_is_named_with_its_step_and_earlier_steps_are_kept(answer, message):
    with pytest.raises(ft.FewtrialsError, match=f"At step 2: .*{message}") as caught:
        ft.train(Script([(1, 0, False, False, {}), answer]), 5, agent="q-learning")
    assert caught.value.run.steps == (2 if "action_mask" in answer[-1] else 1)


def test_history_reveals_what_a_lagging_sensor_hides():
    class Lagging(Guess):
        """The cue is shown one step before it is needed."""

        def reset(self, **keywords):
            self.waiting = True
            return super().reset(**keywords)

        def step(self, action):
            if self.waiting:
                self.waiting = False
                return 2, 0.0, False, False, {}
            return super().step(action)

    def score(history):
        env = Lagging(Discrete(3), Discrete(2), [0, 1])
        return ft.train(env, 2000, agent="q-learning", history=history).evaluate(100).mean_return

    assert score(2) == 1
    assert score(1) < 0.7
