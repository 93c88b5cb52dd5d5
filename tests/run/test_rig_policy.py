"""When the policy of a rig is brought up to date."""

import gymnasium as gym
import pytest
from gymnasium.spaces import Discrete

import fewtrials as ft


@pytest.mark.parametrize("task", ["CartPole-v1", "FrozenLake-v1"])
def test_a_rig_renews_its_policy_between_episodes_and_not_when_asked(task, monkeypatch, tmp_path):
    def ask(run):
        with monkeypatch.context() as patch:
            patch.setattr(run.parts.agent, "settle", pytest.fail)
            assert run.policy(observation) in env.action_space

    env = gym.make(task, max_episode_steps=30)
    with ft.Run(env.observation_space, env.action_space, out=tmp_path / "rig.ft") as run:
        for _ in range(4):
            observation, over = env.reset(seed=run.steps)[0], False
            while not over:
                observation, reward, *ends, _ = env.step(run.act(observation))
                run.observe(reward, observation, *ends)
                over = any(ends)
        assert run.steps / 1.1 <= run.parts.settled <= run.steps
        for _ in range(20):  # an episode that is still open
            run.act(observation)
            run.observe(0.0, observation)
        ask(run)
    ask(ft.load(tmp_path / "rig.ft"))


@pytest.mark.parametrize("ending", ["close", "load"])
def test_the_last_trial_of_a_rig_reaches_its_policy(ending, tmp_path):
    def trial(action, reward):
        run.act(0)
        run.observe(reward, 1, terminated=True, executed=action)

    run = ft.Run(Discrete(2), Discrete(2), out=tmp_path / "rig.ft")
    for _ in range(30):
        trial(0, 1.0)
    run.think()
    trial(1, 5.0)
    assert run.policy(0) == 0  # the steps have not grown by a tenth
    if ending == "close":
        run.close()
    else:
        run.save(tmp_path / "copy.ft")
        run = ft.load(tmp_path / "copy.ft")
    assert run.policy(0) == 1
