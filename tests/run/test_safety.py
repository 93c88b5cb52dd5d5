import gymnasium as gym
import pytest
from toys import Corridor

import fewtrials as ft


def over_the_edge(state, action):
    return (25 <= state <= 34 and action == 2) or (state == 36 and action == 1)


@pytest.mark.parametrize("agent", ["auto", "q-learning"])
def test_no_forbidden_action_is_taken_in_training_or_by_the_policy(agent):
    assert ft.train("CliffWalking-v1", 1500, agent=agent).step_log.reward.min() == -100
    run = ft.train("CliffWalking-v1", 1500, agent=agent, forbid=over_the_edge)
    assert run.step_log.reward.min() == -1
    assert not any(over_the_edge(state, run.policy(state)) for state in range(37))


def test_a_fallback_takes_over_where_anything_is_forbidden():
    run = ft.train(
        "CliffWalking-v1", 500, agent="sarsa", forbid=over_the_edge, fallback=lambda _: 0
    )
    steps = run.step_log
    assert set(steps.action[steps.observation[:, 0] == 36]) == {0}
    assert len(set(steps.action[steps.observation[:, 0] == 24])) == 4


def test_a_fallback_is_in_charge_where_everything_is_forbidden():
    settings = {"agent": "sarsa", "forbid": lambda state, action: state == 1}
    assert ft.train(Corridor(), 50, fallback=lambda _: 1, **settings).policy(1) == 1
    with pytest.raises(ft.FewtrialsError, match="Every action is forbidden at 1") as caught:
        ft.train(Corridor(), 50, **settings)
    assert caught.value.run.steps == caught.value.run.env.taken


def test_a_controller_drives_the_first_episodes_but_not_over_the_edge():
    settings = {"agent": "sarsa", "epsilon": 1, "controller": lambda _: 1}
    lengths = ft.train(
        Corridor(9), episodes=3, controller_episodes=2, **settings
    ).episode_log.length
    assert lengths[0] == lengths[1] == 9 < lengths[2]
    assert (
        ft.train("CliffWalking-v1", 50, forbid=over_the_edge, **settings).step_log.reward.min()
        == -1
    )


def test_a_rig_is_kept_safe_too():
    env = gym.make("CliffWalking-v1")
    run = ft.Run(
        env.observation_space, env.action_space, agent="sarsa", epsilon=1, forbid=over_the_edge
    )
    state = env.reset(seed=0)[0]
    for _ in range(300):
        state, reward, *_ = env.step(run.act(state))
        run.observe(reward, state)
    assert run.step_log.reward.min() == -1


def test_a_loaded_run_does_not_act_without_its_guard(tmp_path):
    ft.train("CliffWalking-v1", 20, agent="sarsa", forbid=over_the_edge, out=tmp_path / "run.ft")
    run = ft.load(tmp_path / "run.ft")
    for call in (lambda: run.policy(36), lambda: run.train(1), run.evaluate, lambda: run.act(36)):
        with pytest.raises(ft.FewtrialsError, match="forbid="):
            call()
    assert ft.load(tmp_path / "run.ft", forbid=over_the_edge).train(5).steps == 25
