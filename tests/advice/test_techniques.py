"""The actors run as plain Python here, on numbers small enough to follow by hand."""

import math

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

import fewtrials as ft
from fewtrials.advice.counsel import part_of
from fewtrials.advice.techniques import NAMES, TECHNIQUES
from fewtrials.memory.steps import Step
from fewtrials.values.linear import Linear

H = np.array([[1.0, 3.0], [4.0, 2.0], [0.0, 0.0]])
ALL = np.ones(2, np.bool_)
PLAIN = {"step_size": 0.5, "discount": 0.9, "epsilon": 0, "trace_decay": 0}

learners = pytest.mark.parametrize("agent", ["sarsa", "q-learning"])


def actor_of(agent, technique, advice=H, **settings):
    chosen = PLAIN | settings | {"agent": agent, "technique": technique}
    run = ft.Run(Discrete(3), Discrete(2), advice=lambda s, a: advice[s, a], **chosen)
    return run.parts.agent.actor


def take(actor, state, action, reward, following, terminated=False):
    """Returns the actor's own choice; `action` is executed, unless it is None."""
    chosen = actor.act(np.array([float(state)]), ALL)
    executed = chosen if action is None else action
    actor.observe(Step(executed, reward, np.array([float(following)]), ALL, terminated, False))
    return chosen


def table(actor):
    values = part_of(actor, Linear)
    return values.initial + values.weights()


def rates(actor, state):
    out = np.zeros(2)
    actor.rate(np.array([float(state)]), out)
    return out


@learners
def test_reward_shaping_adds_the_executed_actions_advice_and_anneals(agent):
    actor = actor_of(agent, 1, weight=2)
    take(actor, 0, 0, -1.0, 2, terminated=True)
    take(actor, 1, 1, -1.0, 2, terminated=True)
    assert table(actor)[0, 0] == 0.5 * (-1 + 2 * 1)
    assert table(actor)[1, 1] == pytest.approx(0.5 * (-1 + 2 * 0.98 * 2))


@learners
def test_the_extra_feature_gets_a_weight_that_reaches_other_states(agent):
    actor = actor_of(agent, 2, weight=0.1)
    take(actor, 0, 1, 10.0, 2, terminated=True)
    learned = 0.5 * 10 * 0.3
    assert rates(actor, 0) == pytest.approx([learned * 0.1, 5 + learned * 0.3])
    assert rates(actor, 1) == pytest.approx([learned * 0.4, learned * 0.2])


@learners
def test_q_initialisation_adds_to_the_start_and_pretraining_replaces_it(agent):
    assert table(actor_of(agent, 3, weight=2, initial_value=-5)) == pytest.approx(2 * H - 5)
    assert table(actor_of(agent, "3b", weight=2, initial_value=-5)) == pytest.approx(2 * H)


@pytest.mark.parametrize(("agent", "next_value"), [("sarsa", 2 * 2), ("q-learning", 2 * 4)])
def test_q_augmentation_counts_on_both_sides_of_the_error(agent, next_value):
    actor = actor_of(agent, 4, weight=2)
    assert take(actor, 0, None, -1.0, 1) == 1
    take(actor, 1, 1, 0.0, 2)
    assert table(actor)[0, 1] == pytest.approx(0.5 * (-1 + 0.9 * next_value - 2 * 3))


@learners
def test_the_extra_action_does_what_advice_likes_and_has_its_own_value(agent):
    actor = actor_of(agent, 5)
    part_of(actor, Linear).base[:2, 2] = 1.0
    assert [take(actor, state, None, 7.0, 2, terminated=True) for state in (0, 1)] == [1, 0]
    assert table(actor)[0].tolist() == [0, 0, 1 + 0.5 * (7 - 1)]
    assert rates(actor, 0).tolist() == [0, 4]
    take(actor, 0, 0, 6.0, 2, terminated=True)  # overridden, so the extra action gets no credit
    assert table(actor)[0].tolist() == [3, 0, 4]


@learners
def test_action_biasing_changes_the_choice_and_not_the_target(agent):
    actor = actor_of(agent, 6, weight=1, annealing=0.5)
    assert take(actor, 0, None, -3.0, 2, terminated=True) == 1
    assert table(actor)[0].tolist() == [0, -1.5]
    assert rates(actor, 0).tolist() == [0.5 * 1, -1.5 + 0.5 * 3]
    assert take(actor, 0, None, 0.0, 2) == 0


@learners
@pytest.mark.parametrize(("episodes", "share"), [(0, 1), (100, 2 * 0.98**100)])
def test_control_sharing_follows_advice_with_the_annealed_probability(agent, episodes, share):
    actor = actor_of(agent, 7, weight=2)
    for _ in range(episodes):
        take(actor, 1, 0, 0.0, 2, terminated=True)
    part_of(actor, Linear).base[0, 0] = 1.0
    choices = [actor.act(np.zeros(1), ALL) for _ in range(2000)]
    assert np.mean(choices) == pytest.approx(share, abs=4 * math.sqrt(share * (1 - share) / 2000))


@learners
def test_potential_shaping_adds_the_change_of_the_best_advice(agent):
    actor = actor_of(agent, 8, weight=2)
    take(actor, 0, 0, -1.0, 1)
    take(actor, 1, 1, -1.0, 2, terminated=True)
    assert table(actor)[0, 0] == pytest.approx(0.5 * (-1 + 2 * (0.9 * 4 - 3)))
    assert table(actor)[1, 1] == 0.5 * -1


def wander(actor, steps=60, reward_scale=1.0):
    random, state, choices = np.random.default_rng(0), 0, []
    for _ in range(steps):
        following, reward = int(random.integers(3)), reward_scale * random.normal()
        choices.append(take(actor, state, None, reward, following, terminated=following == 2))
        state = following % 2
    return choices


@learners
@pytest.mark.parametrize("traces", ["accumulating", "replacing", "true-online"])
def test_q_initialisation_and_q_augmentation_make_the_same_run(agent, traces):
    settings = {"weight": 2, "trace_decay": 0.8, "traces": traces, "epsilon": 0.2}
    third, fourth = (actor_of(agent, technique, **settings) for technique in (3, 4))
    assert wander(third) == wander(fourth)
    assert table(third) == pytest.approx(table(fourth) + 2 * H)


@examples(max_examples=40)
@given(st.sampled_from(list(TECHNIQUES)), st.integers(-40, 40))
def test_default_weights_do_not_depend_on_the_scale_of_advice(technique, power):
    usual, scaled = (actor_of("sarsa", technique, H * factor) for factor in (1, 2.0**power))
    assert wander(usual) == wander(scaled)
    assert table(usual) == pytest.approx(table(scaled))


def test_the_default_weight_follows_the_usual_reward():
    small, large = actor_of("sarsa", 6), actor_of("sarsa", 6)
    assert wander(small, 400) == wander(large, 400, reward_scale=1024.0)
    assert len(set(wander(small))) == 2


@pytest.mark.parametrize("technique", NAMES)
def test_no_technique_takes_an_action_that_is_not_allowed(technique):
    actor = actor_of("sarsa", technique, epsilon=0.5)
    assert {actor.act(np.zeros(1), np.array([True, False])) for _ in range(50)} == {0}


def test_q_starts_near_advice_that_has_other_features():
    def advice(observation, action):
        return float(np.sin(3 * observation[action]))

    run = ft.Run(Box(-1, 1, (2,)), Discrete(2), technique=3, weight=10, advice=advice)
    for state in np.random.default_rng(0).uniform(-1, 1, (20, 2)):
        out = np.zeros(2)
        run.parts.agent.actor.rate(state, out)
        assert out == pytest.approx(10 * np.sin(3 * state), abs=1.5)


@pytest.mark.parametrize("name", ["Q initialisation", "q_initialization", "q-initialisation", "3"])
def test_a_technique_is_found_however_its_name_is_written(name):
    assert table(actor_of("sarsa", name, weight=2)) == pytest.approx(2 * H)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"technique": 9}, "Unknown technique"),
        ({"technique": "action-bias"}, "Did you mean 'action-biasing'"),
        ({"technique": 3}, "known before the first step"),
        ({"agent": "sarsa", "weight": -1}, "at least 0"),
    ],
)
def test_a_wrong_technique_is_refused(settings, message):
    with pytest.raises(ft.FewtrialsError, match=message):
        ft.Run(Discrete(3), Discrete(2), **settings)
