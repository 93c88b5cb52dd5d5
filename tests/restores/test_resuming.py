import json
import threading

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fewtrials as ft
from fewtrials.run.restores.plain import from_json, to_json


def locked():
    env = gym.make("FrozenLake-v1")
    env.unwrapped.lock = threading.Lock()
    return env


@pytest.mark.parametrize("agent", ["phasewise", "auto"])
@pytest.mark.parametrize("env", ["fewtrials/Maze7x7-v0", "FrozenLake-v1", locked])
def test_a_run_with_restores_resumes_exactly(agent, env, tmp_path):
    ft.train(env, episodes=14, agent=agent, restore=True, out=tmp_path / "run.ft")
    ft.load(tmp_path / "run.ft").save()
    resumed = ft.load(tmp_path / "run.ft", env).train(episodes=20)
    unbroken = ft.train(env, episodes=34, agent=agent, restore=True)
    assert resumed.summary().restores == unbroken.summary().restores > 0
    for column in ("parent", "action", "next_observation"):
        assert np.array_equal(getattr(resumed.step_log, column), getattr(unbroken.step_log, column))


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
numbers = arrays(st.sampled_from(["f4", "i8", "?"]), (2, 1))


@given(
    st.recursive(
        leaves | numbers | numbers.map(np.max),
        lambda inner: (
            st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner)
        ),
        max_leaves=6,
    )
)
def test_plain_data_comes_back_as_it_was(value):
    assert repr(from_json(json.loads(json.dumps(to_json(value))))) == repr(value)
