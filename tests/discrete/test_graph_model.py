"""The parts of the model for discrete observations, against arithmetic and slow references."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewtrials.advice.lesson import EXECUTED, Credits
from fewtrials.exploration.approval import FOLLOWS, STRAYS, approval
from fewtrials.exploration.heeding import favour, trust_in
from fewtrials.exploration.temper import redraw
from fewtrials.learners.sweeping import solved_values
from fewtrials.memory.steps import LIVE, Step
from fewtrials.memory.store import Memory
from fewtrials.models.graph.belief import END, Links, blank_belief, link_all
from fewtrials.models.graph.masks import predict_masks
from fewtrials.models.graph.nearby import nearby_outcomes
from fewtrials.models.graph.outcomes import predict_outcomes
from fewtrials.models.graph.pooling import pooled_rewards
from fewtrials.models.graph.relevance import relevant_entries
from fewtrials.models.graph.rules import Examples, fit_rules
from fewtrials.models.graph.scales import Scales
from fewtrials.models.graph.tally import Tally, merged
from fewtrials.models.graph.trends import trend
from fewtrials.models.graph.views import strides
from fewtrials.randomness import stream
from fewtrials.values.index import add_all, state_index, with_room


def store(memory, steps):
    """Each step is (observation, action, reward, next observation, terminated)."""
    for observation, action, reward, after, ends in steps:
        memory.reserve(1, 1)
        record = memory.record
        record.observation[:] = observation
        record.begin()
        record.observation[:] = after
        record.add(Step(action, reward, record.observation, record.mask, ends, True), LIVE, 0, 0)


def counts_of(steps, actions=2):
    memory = Memory(np.size(steps[0][0]), actions)
    store(memory, steps)
    return Tally(memory).counts()


small = st.integers(0, 3)
any_step = st.tuples(small, st.integers(0, 1), st.integers(-5, 5), small, st.booleans())


@settings(max_examples=25)
@given(st.lists(any_step, min_size=1, max_size=30), st.integers(0, 30))
def test_counts_equal_a_counter_whenever_they_are_asked_for(steps, pause):
    memory = Memory(1, 2)
    tally = Tally(memory)
    store(memory, steps[:pause])
    tally.counts()
    store(memory, steps[pause:])
    counts = tally.counts()
    names = counts.keys[:, 0]
    edges = zip(names[counts.source], counts.action, names[counts.target], counts.ends, strict=True)
    found = dict(zip(edges, counts.visits, strict=True))
    assert found == Counter((state, action, to, ends) for state, action, _, to, ends in steps)
    assert counts.visits @ counts.reward == pytest.approx(sum(step[2] for step in steps))
    squares = counts.scatter.sum() + counts.visits @ counts.reward**2
    assert squares == pytest.approx(sum(step[2] ** 2 for step in steps))


def test_merging_states_pools_their_rewards():
    counts = counts_of([((0, 1), 0, 1.0, (1, 1), False), ((0, 2), 0, 3.0, (1, 5), False)])
    pooled = merged(counts, np.array([True, False]))
    assert pooled.keys.tolist() == [[0, 0], [1, 0]]
    assert (pooled.visits[0], pooled.reward[0], pooled.scatter[0]) == (2, 2, 2)


def test_strides_are_read_from_how_actions_change_the_number():
    # As in Taxi: rows of 100, columns of 20, and a passenger who moves in steps of 4.
    assert strides(np.array([100.0] * 9 + [-20] * 7 + [16, -12, 0])) == [1, 4, 20, 100]


def test_rules_split_off_the_row_that_differs_and_nothing_in_noise():
    states = np.arange(64)
    views = np.array([states // 8, states % 8])
    wall = Examples(states, (states // 8 == 3).astype(np.int64), np.ones(64))
    assert (fit_rules(views, wall, 2).leaf == wall.kind).all()
    noise = wall._replace(kind=np.random.default_rng(0).integers(2, size=64))
    assert not fit_rules(views, noise, 2).leaf.any()


def test_noisy_rewards_are_pooled_but_a_prize_stands():
    random = np.random.default_rng(0)
    truth = np.append(np.full(40, -1.0), 20.0)
    steps = [(n, 0, mean + random.normal(), n + 1, False) for n, mean in enumerate(truth)]
    steps += [(n, 0, mean + random.normal(), n + 1, False) for n, mean in enumerate(truth)]
    counts = counts_of(steps)
    mean = pooled_rewards(counts, np.zeros(41, np.int64), 1).mean
    assert abs(mean - truth)[:40].mean() < 0.5 * abs(counts.reward - truth)[:40].mean()
    assert mean[40] == pytest.approx(counts.reward[40], rel=0.01)


@pytest.mark.parametrize("pays", [False, True])
def test_a_restless_entry_is_left_out_unless_the_reward_depends_on_it(pays):
    random, steps = np.random.default_rng(0), []
    for place, weather, action, next_weather in random.integers((5, 4, 2, 4), size=(400, 4)):
        after = (place + 2 * action - 1) % 5, next_weather, 7
        steps.append(((place, weather, 7), action, float(pays and weather == 2), after, False))
    assert relevant_entries(counts_of(steps)).tolist() == [True, pays, True]


@pytest.mark.parametrize("seed", range(3))
def test_sweeping_equals_value_iteration(seed):
    random, nodes, discount = np.random.default_rng(seed), 13, 0.9
    source, action = np.divmod(np.arange(2, 2 * nodes).repeat(3), 2)
    target, weight = random.integers(nodes, size=len(source)), random.random(len(source))
    links = Links(source, action, target, weight, random.normal(size=len(source)))
    states = with_room(state_index(1), nodes)
    add_all(states, np.arange(nodes - 1.0)[:, None].copy())
    belief = blank_belief(states, 2, len(source), 0.0)
    link_all(belief, links)
    belief.nodes.allowed[END + 1 :] = True

    expected, share = np.zeros(nodes), weight / weight.reshape(-1, 3).sum(axis=1).repeat(3)
    for _ in range(300):
        gains = share * (links.reward + discount * expected[target])
        expected[1:] = gains.reshape(-1, 2, 3).sum(axis=2).max(axis=1)
    found = solved_values(belief, Scales(), discount, 10**7).value
    assert found == pytest.approx(expected, abs=1e-5)


def test_advice_is_trusted_as_far_as_it_agrees_with_experience():
    random = np.random.default_rng(0)
    values, tried = random.normal(size=(400, 3)), np.ones((400, 3), np.bool_)
    assert trust_in(values, values, tried, 0.0) == 1
    assert trust_in(-values, values, tried, 0.0) == -1
    assert abs(trust_in(random.normal(size=(400, 3)), values, tried, 0.0)) < 0.1
    assert (favour(values, tried, 0.0) == 1).all()
    assert (favour(values, tried, -1.0).argmax(axis=1) == values.argmin(axis=1)).all()


def test_a_trend_follows_a_noisy_slope_and_finds_little_in_noise():
    states = np.arange(400)
    parts, noise = np.array([states // 20, states % 20]), np.random.default_rng(0).normal(size=400)
    slope = (parts[0] - 9.5) / 5
    assert (trend(parts, states, slope + noise, np.ones(400)) - slope).std() < 0.35
    assert trend(parts, states, noise, np.ones(400)).std() < 0.2


@pytest.mark.parametrize("alike", [True, False])
def test_actions_lend_each_other_outcomes_only_where_they_have_them_in_common(alike):
    random = np.random.default_rng(0)
    names, steps = random.choice(10**6, (30, 7), replace=False), []
    for state, *places in names:
        for action in (0, 1) * 10:
            place = places[random.integers(3) + 3 * action * (not alike)]
            steps.append((state, action, 0.0, place, False))
    counts = counts_of(steps)
    outcomes = predict_outcomes(counts, np.zeros((0, len(counts.keys)), np.int64))
    lent = nearby_outcomes(counts, outcomes, shares=True).chance.sum() / (30 * 2)
    assert lent == pytest.approx(float(alike), abs=0.15)


def test_an_unseen_state_may_allow_a_rare_action_only_where_that_is_untested():
    # Of a grid of 8 × 8, the first six rows were seen. The second action is allowed in column 2.
    states = np.arange(64)
    counts = counts_of([(state, 0, 0.0, state, False) for state in range(48)])
    counts.allowed[:, 1] = states[:48] % 8 == 2
    masks = predict_masks(counts, np.array([states // 8, states % 8]))
    assert masks.allowed[:, 0].all()
    assert (masks.allowed[:, 1] == (states % 8 == 2)).all()
    assert ((masks.opening > 0) == ((states >= 48) & (states % 8 != 2))).all()


def test_redrawn_chances_have_the_mean_and_variance_of_their_posterior():
    belief = blank_belief(state_index(1), 1, 4000, 0.0)
    belief.edges.weight[1:] = np.tile([2.0, 6.0], 2000)
    redraw(belief, stream(0, "test"))
    first, second = belief.edges.weight[1:].reshape(-1, 2).T
    share = first / (first + second)
    assert (share.mean(), share.var()) == pytest.approx((2 / 8, 2 * 6 / (8**2 * 9)), rel=0.1)


@pytest.mark.parametrize(
    ("wrong", "error", "content"), [((), 0.1, 1), ((7,), 0.1, 0), ((), 0.5, 0), ((), 0.9, 0)]
)
def test_late_presses_approve_a_plan_unless_a_step_is_wrong_or_they_are(wrong, error, content):
    # A round of 40 steps, of which the first five stray. Each press is shared by four.
    random, presses = np.random.default_rng(0), 1500
    rows = (random.integers(40, size=(presses, 1)) + np.arange(4)) % 40
    meant = rows[np.arange(presses), random.integers(4, size=presses)]
    right = ~np.isin(meant, [*range(5), *wrong])
    value = np.where(right != (random.random(presses) < error), 1.0, -1.0).repeat(4)
    rows, ones = rows.ravel(), np.ones(4 * presses, np.int64)
    credits = Credits(np.arange(presses).repeat(4), rows, EXECUTED * ones, ones / 4, value)
    assert approval(credits, np.where(rows < 5, STRAYS, FOLLOWS), rows) == content
