import numpy as np
import pytest
from gymnasium.spaces import Discrete
from toys import Corridor, same_arrays

import fewtrials as ft
from fewtrials.memory.steps import LIVE, OVERRIDDEN


def test_training_in_pieces_with_questions_between_equals_training_at_once():
    whole = ft.train("MountainCar-v0", 700, agent="sarsa")
    pieces = ft.train("MountainCar-v0", 130, agent="sarsa")
    pieces.policy([0.1, 0.02])
    assert pieces.evaluate(2).steps == pieces.summary().evaluation_steps == 400
    pieces.train(steps=570)
    assert pieces.steps == 700
    assert np.array_equal(pieces.step_log.observation, whole.step_log.observation)


def test_evaluating_in_the_training_environment_cuts_its_episode():
    run = ft.train(Corridor(length=50), 5, agent="q-learning")
    run.evaluate(1, cap=10)
    steps = run.train(1).step_log
    assert steps.truncated.tolist() == [False] * 4 + [True, False]
    assert steps.parent[5] == -1


def test_the_interval_is_students():
    result = ft.train("CartPole-v1", 100, agent="sarsa").evaluate(5)
    reach = 2.776445 * np.std(result.returns, ddof=1) / np.sqrt(5)
    assert reach > 0
    assert result.interval == pytest.approx(
        (result.mean_return - reach, result.mean_return + reach)
    )


def test_a_rig_learns_what_train_learns():
    env, rig = Corridor(), ft.Run(Discrete(5), Discrete(2), agent="sarsa")
    for _ in range(20):
        observation, over = env.reset()[0], False
        while not over:
            observation, reward, over, *_ = env.step(rig.act(observation))
            rig.observe(reward, observation, over, False)
    trained = ft.train(Corridor(), episodes=20, agent="sarsa")
    assert same_arrays(rig.parts.agent.state(), trained.parts.agent.state())


def test_a_rig_may_override_and_abandon():
    run = ft.Run(Discrete(3), Discrete(2), agent="q-learning")
    other = 1 - run.act(0)
    run.observe(1.0, 1, executed=other)
    run.act(1)
    run.abandon()
    run.act(2)
    run.observe(0.0, 0)
    steps = run.step_log
    assert steps.action[0] == other
    assert steps.source.tolist() == [OVERRIDDEN, LIVE]
    assert (steps.truncated.tolist(), steps.parent.tolist()) == ([True, False], [-1, -1])


def test_a_refused_call_changes_nothing():
    run = ft.Run(Discrete(3), Discrete(2), agent="q-learning")
    with pytest.raises(ft.FewtrialsError, match="Call act first"):
        run.observe(0.0, 1)
    run.act(0)
    for call, message in (
        (lambda: run.act(0), "twice"),
        (lambda: run.observe(np.inf, 1), "finite"),
        (lambda: run.observe(0.0, 7), "not in Discrete"),
        (lambda: run.observe(0.0, 1, executed=2), "not in Discrete"),
    ):
        with pytest.raises(ft.FewtrialsError, match=message):
            call()
    run.observe(2.0, 1)
    assert (run.steps, run.step_log.reward[0], run.step_log.observation[0]) == (1, 2, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agent": "sarssa"}, "Did you mean 'sarsa'"),
        ({"agent": "sarsa", "epsilom": 0}, "Did you mean 'epsilon'"),
        ({"agent": "sarsa", "epsilon": 2}, "epsilon must be at most 1, not 2"),
        ({"discount": np.nan}, "discount must be a finite number"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"steps": 1.5}, "steps must be a whole number"),
        ({"steps": None}, "how long"),
        ({"agent": "sarsa", "restore": True}, "no use for restores"),
    ],
)
def test_a_bad_setting_is_refused_before_any_step_or_file(settings, message, tmp_path):
    env = Corridor()
    with pytest.raises(ft.FewtrialsError, match=message):
        ft.train(env, out=tmp_path / "run.ft", **{"steps": 5} | settings)
    assert (env.taken, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize(
    ("env", "failed"),
    [
        ("CartPole-v1", lambda steps: steps.terminated),
        ("FrozenLake-v1", lambda steps: steps.terminated & (steps.reward == 0)),
        ("fewtrials/Maze7x7-v0", lambda steps: steps.reward < -0.5),
        (Corridor(), lambda steps: steps.reward > 0),
    ],
)
def test_bad_endings_are_counted_as_failures(env, failed):
    run = ft.train(env, 3000, agent="sarsa", epsilon=0.5)
    assert run.summary().failures == failed(run.step_log).sum()


def test_the_summary_says_when_there_is_nothing_to_learn_from():
    assert "No reward" in str(ft.train("FrozenLake8x8-v1", 5, agent="sarsa").summary())
    assert "terminated yet" in str(ft.train("MountainCar-v0", 5, agent="sarsa").summary())
    assert ft.train(Corridor(), episodes=1, agent="sarsa").summary().notes == ()
