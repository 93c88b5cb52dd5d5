import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewtrials as ft


def random_task(seed, states=3):
    random = np.random.default_rng(seed)
    moves, rewards = random.dirichlet(np.ones(states), (states, 2)), random.normal(size=(states, 2))
    outcomes = [
        [[(p, after, rewards[s, a], False) for after, p in enumerate(moves[s, a])] for a in (0, 1)]
        for s in range(states)
    ]
    return ft.TableEnv(outcomes, np.full(states, 1 / states)), moves, rewards


@given(st.integers(0, 10**6))
def test_value_iteration_equals_the_best_of_all_policies(seed):
    env, moves, rewards = random_task(seed)
    rows = np.arange(3)
    solved = {
        policy: np.linalg.solve(np.eye(3) - 0.8 * moves[rows, policy], rewards[rows, policy])
        for policy in itertools.product((0, 1), repeat=3)
    }
    plan = ft.value_iteration(env.tables, discount=0.8)
    assert plan.values == pytest.approx(np.max(list(solved.values()), axis=0), abs=1e-8)
    assert solved[tuple(plan.policy)] == pytest.approx(plan.values, abs=1e-8)


def test_the_best_action_depends_on_the_time_that_is_left():
    take_one, wait_for_five = [(1, 0, 1, True)], [(1, 1, 0, False)]
    env = ft.TableEnv([[take_one, wait_for_five], [[(1, 1, 5, True)]]], [1, 0])
    plan = ft.finite_horizon(env.tables, horizon=2)
    assert plan.values[:, 0].tolist() == [5, 1, 0]
    assert plan.policy[:, 0].tolist() == [1, 0]


def test_an_undiscounted_policy_does_not_stand_still():
    env = ft.tabulate("FrozenLake-v1", is_slippery=False)
    policy, (state, _) = ft.value_iteration(env.tables).policy, env.reset(seed=0)
    for _ in range(6):
        state, reward, *_ = env.step(policy[state])
    assert reward == 1


def test_values_without_bound_are_reported():
    with pytest.raises(ft.FewtrialsError, match="discount below 1"):
        ft.value_iteration(ft.TableEnv([[[(1, 0, 1, False)]]], [1]).tables, most_sweeps=100)
