import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from toys import Corridor, action_values

import fewtrials as ft


def play(run, path):
    """Force (state, action, reward) steps on a run; the last one terminates."""
    for number, (state, action, reward) in enumerate(path, 1):
        run.act(state)
        last = number == len(path)
        run.observe(reward, state if last else path[number][0], last, executed=action)


def rig(agent, **settings):
    return ft.Run(Discrete(3), Discrete(2), agent=agent, step_size=0.5, epsilon=0, **settings)


def test_q_learning_backs_up_the_best_action_and_sarsa_the_executed_one():
    for agent, target in (("q-learning", 0.9 * 4), ("sarsa", 0.0)):
        run = rig(agent, discount=0.9, trace_decay=0)
        play(run, [(1, 1, 8.0)])
        play(run, [(0, 0, 1.0), (1, 0, 0.0)])
        assert action_values(run, 0)[0] == pytest.approx(0.5 * (1 + target))


@pytest.mark.parametrize(("traces", "trace"), [("accumulating", 0.25 + 0.5), ("replacing", 0.5)])
def test_a_second_visit_adds_to_one_kind_of_trace_and_resets_the_other(traces, trace):
    run = rig("sarsa", discount=1, trace_decay=0.5, traces=traces)
    play(run, [(0, 0, 0.0), (0, 0, 0.0), (1, 0, 1.0)])
    assert action_values(run, 0)[0] == pytest.approx(0.5 * trace)


@pytest.mark.parametrize(("action", "expected"), [(1, 0.5 * 1 + 0.5 * 3), (0, 0.5 * 1)])
def test_q_lambda_cuts_its_trace_at_an_action_that_is_not_greedy(action, expected):
    run = rig("q-learning", discount=1, trace_decay=1)
    play(run, [(1, 1, 2.0)])
    play(run, [(0, 0, 0.0), (1, action, 4.0)])
    assert action_values(run, 0)[0] == pytest.approx(expected)


def test_true_online_traces_equal_the_online_lambda_return_algorithm():
    random, size, decay, discount = np.random.default_rng(1), 0.05, 0.8, 0.9
    settings = {"step_size": size, "trace_decay": decay, "discount": discount}
    run = ft.Run(
        Box(0, 1, (1,)),
        Discrete(1),
        agent="sarsa",
        values="rbf",
        centres=4,
        traces="true-online",
        **settings,
    )
    weights = np.zeros(4)
    for _ in range(3):
        states, rewards = random.random((6, 1)), random.normal(size=6)
        play(run, [(state, 0, reward) for state, reward in zip(states, rewards, strict=True)])
        features = np.vstack([np.exp(-((3 * states - np.arange(4)) ** 2) / 2), np.zeros(4)])
        start, next_values = weights.copy(), []
        for horizon in range(1, 7):  # every update so far is made again, with longer returns
            next_values.append(weights @ features[horizon])
            targets, future = np.zeros(horizon), next_values[-1]
            for time in reversed(range(horizon)):
                blend = (1 - decay) * next_values[time] + decay * future
                targets[time] = future = rewards[time] + discount * blend
            weights = start.copy()
            for time in range(horizon):
                weights += size * (targets[time] - weights @ features[time]) * features[time]
    assert run.parts.agent.actor.values.weights()[:, 0] == pytest.approx(weights)


@pytest.mark.parametrize("agent", ["q-learning", "sarsa"])
@pytest.mark.parametrize(
    ("terminated", "truncated", "target"), [(True, False, 1), (True, True, 1), (False, True, 11)]
)
def test_only_termination_ends_bootstrapping(agent, terminated, truncated, target):
    run = rig(agent, discount=1, initial_value=10)
    action = run.act(0)
    run.observe(1.0, 1, terminated, truncated)
    assert action_values(run, 0)[action] == pytest.approx(10 + 0.5 * (target - 10))


def test_the_next_mask_limits_the_target():
    run = rig("q-learning", discount=1)
    play(run, [(1, 1, 8.0)])
    action = run.act(0)
    run.observe(1.0, 1)
    assert run.act(1, mask=[True, False]) == 0
    assert action_values(run, 0)[action] == 0.5


def test_exploring_steps_teach_nothing_if_so_set():
    for learns in (True, False):
        run = ft.train(Corridor(), 100, agent="q-learning", epsilon=1, learn_when_exploring=learns)
        assert action_values(run, 0).any() == learns


def test_epsilon_follows_its_schedule():
    settings = {"agent": "sarsa", "epsilon": 0.8, "epsilon_decay": 0.5, "epsilon_end": 0.07}
    run = ft.train(Corridor(), episodes=3, **settings)
    assert run.parts.agent.actor.chooser.rate[0] == pytest.approx(0.1)
    assert run.train(episodes=1).parts.agent.actor.chooser.rate[0] == 0.07


def test_q_learning_converges_to_value_iteration():
    env = ft.tabulate("Taxi-v4")
    exact = ft.value_iteration(env.tables, discount=0.9).values
    run = ft.train(env, 2_000_000, agent="q-learning", discount=0.9, step_size=1, epsilon=1)
    starts = np.flatnonzero(gym.make("Taxi-v4").unwrapped.initial_state_distrib)
    assert [action_values(run, state).max() for state in starts] == pytest.approx(exact[starts])


def test_td_finds_the_costs_of_the_seven_by_seven_example():
    run = ft.train("fewtrials/Maze7x7-v0", 50_000, agent="td", discount=1, epsilon=0, step_size=1)
    for x, y in [(1, 0), (-2, 1), (2, 2), (0, -3)]:
        assert action_values(run, [x, y]).max() == pytest.approx(-0.1 * (abs(x) + abs(y)))


def test_td_weighs_the_outcomes_of_a_random_model():
    run = ft.train("FrozenLake-v1", 0, agent="td")
    # Beside the goal, three of the four moves slip into it one time in three.
    assert action_values(run, 14) == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])


def test_td_without_a_model_says_so():
    with pytest.raises(ft.FewtrialsError, match="needs a model"):
        ft.train("CartPole-v1", 10, agent="td")


@pytest.mark.parametrize("values", ["tiles", "rbf"])
def test_sarsa_drives_the_car_home_and_chance_does_not(values):
    def returns(**settings):
        runs = (
            ft.train(
                "fewtrials/MountainCar-v0",
                100_000,
                agent="sarsa",
                values=values,
                seed=seed,
                **settings,
            )
            for seed in range(5)
        )
        return [run.evaluate(20).mean_return for run in runs]

    assert np.median(returns()) > -150
    assert max(returns(epsilon=1, learn_when_exploring=False)) == -200


def test_values_that_diverge_stop_the_run():
    with pytest.raises(ft.FewtrialsError, match=r"diverged by step .* Lower step_size"):
        ft.train(
            "fewtrials/MountainCar-v0", 10**6, agent="sarsa", step_size=1, traces="accumulating"
        )
