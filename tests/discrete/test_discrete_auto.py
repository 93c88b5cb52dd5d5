"""The default agent on discrete observations. Each claim of learning has a control that fails."""

import gymnasium as gym
import numpy as np
import pytest

import fewtrials as ft
from fewtrials.learners.planning import back_up
from fewtrials.tasks.tables import TableEnv


def cliff():
    return gym.make("CliffWalking-v1", max_episode_steps=200)


def sea(size):
    return lambda: gym.make("fewtrials/DeepSea-v0", size=size)


def solved(make, mark, seeds, episodes=1, **settings):
    runs = (ft.train(make(), seed=seed, **settings) for seed in range(seeds))
    return sum(run.evaluate(episodes).mean_return >= mark for run in runs)


def test_the_cliff_is_learned_in_150_steps_only_by_sharing_between_states():
    assert solved(cliff, -13, 8, steps=150) >= 7
    assert solved(cliff, -13, 4, steps=150, sharing="nothing") <= 1
    assert solved(cliff, -13, 4, steps=150, agent="q-learning") == 0


def test_curiosity_reaches_a_treasure_that_dithering_misses():
    assert solved(sea(16), 0.98, 4, steps=16 * 80) == 4
    assert solved(sea(16), 0.98, 4, steps=16 * 80, agent="q-learning") == 0


def test_with_restores_each_pair_is_tried_about_once():
    pairs = 24 * 25
    assert solved(sea(24), 0.98, 4, steps=pairs + 100, restore=True) == 4
    assert solved(sea(24), 0.98, 3, steps=pairs + 100) == 0


def test_the_slippery_lake_is_crossed_about_as_often_as_expected():
    # The best policy crosses in 74% of episodes, and a random one in 1%.
    runs = [ft.train(ft.tabulate("FrozenLake-v1"), steps=3000, seed=seed) for seed in range(4)]
    returns = [run.evaluate(1000).mean_return for run in runs]
    assert np.median(returns) > 0.68
    expected = [run.summary().expected_return for run in runs]
    assert np.median(expected) == pytest.approx(np.median(returns), abs=0.15)


def test_an_entry_of_pure_noise_costs_few_steps():
    def distracted():
        random = np.random.default_rng(0)
        space = gym.spaces.MultiDiscrete([48, 50])
        return gym.wrappers.TransformObservation(
            cliff(), lambda state: np.array([state, random.integers(50)]), space
        )

    assert solved(distracted, -13, 3, 20, steps=300) == 3
    assert solved(distracted, -13, 1, 20, steps=300, sharing="rules") == 0


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1000, 0), (1e-3, -1000)])
def test_an_endless_chain_is_learned_at_any_scale_of_reward(factor, shift):
    # Going back pays a little at once. Only the far end pays well.
    outcomes = [
        [
            [(1.0, 0, shift + 0.1 * factor, False)],
            [(1.0, min(state + 1, 11), shift + factor * (state == 11), False)],
        ]
        for state in range(12)
    ]
    run = ft.train(TableEnv(outcomes, np.eye(12)[0]), steps=200)
    assert [run.policy(state) for state in range(12)] == [1] * 12


@pytest.mark.parametrize(("discount", "action"), [(None, 1), (0.5, 0)])
def test_a_given_discount_makes_the_agent_impatient(discount, action):
    # 1 now, or 1.5 a step later.
    outcomes = [[[(1.0, 2, 1.0, True)], [(1.0, 1, 0.0, False)]], [[(1.0, 2, 1.5, True)]] * 2, []]
    run = ft.train(TableEnv(outcomes, [1, 0, 0]), steps=30, discount=discount)
    assert run.policy(0) == action


def test_a_saved_run_answers_and_goes_on_like_an_unbroken_one(tmp_path):
    whole = ft.train("FrozenLake-v1", episodes=60)
    first = ft.train("FrozenLake-v1", episodes=25)
    first.save(tmp_path / "lake.ft")
    loaded = ft.load(tmp_path / "lake.ft")
    assert loaded.summary().expected_return == first.summary().expected_return
    assert list(map(loaded.policy, range(16))) == list(map(first.policy, range(16)))
    loaded.train(episodes=35)
    assert np.array_equal(loaded.step_log.action, whole.step_log.action)


def test_asking_for_the_policy_does_not_change_training():
    whole, asked = ft.train("FrozenLake-v1", steps=200), ft.train("FrozenLake-v1", steps=20)
    while asked.steps < 200:
        asked.train(steps=20).policy(0)
    assert np.array_equal(asked.step_log.action, whole.step_log.action)


def test_a_rig_that_overrides_actions_and_gives_masks_late_is_learned_from():
    env, random = cliff(), np.random.default_rng(0)
    run, state = ft.Run(env.observation_space, env.action_space), env.reset(seed=0)[0]
    for _ in range(400):
        mask = np.array([True, True, True, state % 12 > 0])
        chosen = run.act(state, mask)
        assert mask[chosen]
        executed = 0 if random.random() < 0.1 else chosen
        state, reward, terminated, truncated, _ = env.step(executed)
        run.observe(reward, state, terminated, truncated, executed=executed)
        state = env.reset()[0] if terminated or truncated else state
    run.attach(cliff())
    assert run.evaluate(1).mean_return == -13


def test_good_advice_saves_steps_and_its_negation_does_little_harm():
    def advice(state, action):
        return float(action == (0 if state == 36 else 2 if state % 12 == 11 else 1))

    assert solved(cliff, -13, 4, steps=30, advice=advice) == 4
    assert solved(cliff, -13, 4, steps=30) <= 1
    assert solved(cliff, -13, 3, steps=300, advice=lambda *pair: -advice(*pair)) == 3


def test_advice_of_a_detour_gives_way_to_the_shortcut_that_the_model_predicts(monkeypatch):
    def detour(state, action):
        """Along the top row, which takes 17 steps."""
        row, column = divmod(state, 12)
        return float(action == (2 if column == 11 else 0 if row else 1))

    assert solved(cliff, -13, 4, steps=250, advice=detour) == 4
    monkeypatch.setattr("fewtrials.exploration.heeding.SETTLED", np.inf)
    assert solved(cliff, -13, 4, steps=250, advice=detour) == 0


def test_every_arm_of_a_noisy_bandit_is_soon_tried():
    arms = [[(0.5, 0, arm / 10 + noise, True) for noise in (-1, 1)] for arm in range(10)]
    for seed in range(5):
        run = ft.train(TableEnv([arms], [1]), steps=14, seed=seed)
        assert len(set(run.step_log.action)) == 10


def test_blackjack_is_learned_from_trends_in_its_rewards():
    def sound(sharing):
        """Of the hands where the best action is plain, the share that get it."""
        run = ft.train("Blackjack-v1", steps=2000, sharing=sharing)
        hands = [(total, shown, 0) for total in (8, 9, 10, 11, 19, 20) for shown in range(1, 11)]
        return np.mean([run.policy(hand) == (hand[0] < 12) for hand in hands])

    assert sound("all") >= 0.95
    assert sound("actions") < 0.9


def test_a_late_and_fallible_teacher_cuts_the_regret_on_taxi():
    rules = ft.tabulate("Taxi-v4").dynamics
    values = back_up(rules, ft.value_iteration(rules).values, 1.0)
    regrets = values.max(axis=1, keepdims=True) - values

    def regret(seed, teacher):
        steps = ft.train("Taxi-v4", episodes=60, seed=seed, teacher=teacher).step_log
        return regrets[steps.observation[:, 0].astype(int), steps.action].sum()

    teacher = ft.SimulatedTeacher(lambda state, action: float(regrets[state, action] < 1e-6))
    taught, alone = (sum(regret(seed, each) for seed in range(3)) for each in (teacher, None))
    assert taught < 0.7 * alone
