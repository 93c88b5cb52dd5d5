"""The fitted model of a numeric task, against systems whose rules are known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from fewtrials.memory.steps import blank_steps
from fewtrials.models.numeric import kernels
from fewtrials.models.numeric.changes import sensor_errors
from fewtrials.models.numeric.encoding import find_encoding
from fewtrials.models.numeric.experience import MOST_ROWS, Experience
from fewtrials.models.numeric.fitting import fit_model
from fewtrials.models.numeric.regions import find_region
from fewtrials.models.numeric.regression import DRAWS, Function, Sample, regress
from fewtrials.models.numeric.world import LANES, _turn, evaluate, pack, singles
from fewtrials.spaces.layout import layout_of


def unbounded(width):
    return layout_of([-np.inf] * width, [np.inf] * width, whole=False, category=False)


def walk(move, start, count, actions=2, read=lambda state, random: state):
    """One episode of random actions."""
    random, state = np.random.default_rng(0), np.array(start, float)
    steps, seen = blank_steps(count, len(start), actions), read(state, random)
    for row in range(count):
        action = random.integers(actions)
        state = np.array(move(state, action, random))
        steps.observation[row], seen = seen, read(state, random)
        steps.next_observation[row], steps.action[row] = seen, action
    steps.parent[:], steps.depth[:], steps.mask[:] = np.arange(count) - 1, np.arange(count), True
    return steps


def model_of(steps):
    layout = unbounded(steps.observation.shape[1])
    return fit_model(layout, steps, np.zeros((0, 0)), np.random.default_rng(0), tune=True)


def fitted(inputs, target, groups=None):
    sample = Sample(inputs, target, np.ones(len(target), bool), groups)
    return regress(sample, kernels.straight(inputs.shape[1]), np.random.default_rng(0), tune=True)


def test_the_gradient_of_the_evidence_matches_finite_differences():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(30, 3))
    evidence = kernels._Evidence(inputs, np.sin(inputs[:, 0]), inputs @ inputs.T)
    point = np.log([0.3, 0.1, 0.02, 1.5, 0.05])
    slow = approx_fprime(point, lambda at: evidence.loss(at)[0], 1e-6)
    np.testing.assert_allclose(evidence.loss(point)[1], slow, atol=1e-4)


def test_a_curve_is_recovered_and_the_other_inputs_are_dropped():
    inputs, fresh = np.random.default_rng(1).uniform(-1, 1, (2, 80, 6))
    function = fitted(inputs, np.cos(3 * inputs[:, 2]) + 0.5 * inputs[:, 4]).function
    assert np.flatnonzero(function.uses).tolist() == [2, 4]
    truth = np.cos(3 * fresh[:, 2]) + 0.5 * fresh[:, 4]
    np.testing.assert_allclose(function.mean(fresh), truth, atol=0.02)


@pytest.mark.parametrize(("jumps", "ignored"), [(2, True), (16, False)])
def test_rare_jumps_are_exceptions_and_common_ones_are_noise(jumps, ignored):
    inputs = np.random.default_rng(2).normal(size=(200, 2))
    jumped = np.arange(200) < jumps
    fit = fitted(inputs, inputs[:, 0] + 5 * jumped, groups=np.zeros(200, np.int64))
    assert (fit.ordinary == ~(jumped & ignored)).all()


@settings(max_examples=20)
@given(st.integers(1, 12), st.integers(0, 5), st.integers(0, 2**32))
def test_compiled_functions_equal_their_definition(width, centres, seed):
    random = np.random.default_rng(seed)
    relevance = random.random(width) * (random.permutation(width) < kernels.MOST_INPUTS)
    linear, weights = (np.tile(random.normal(size=n), (DRAWS, 1)) for n in (width + 1, centres))
    function = Function(linear, relevance, random.normal(size=(centres, width)), weights)
    inputs, out = random.normal(size=(LANES, width)), singles(np.zeros(LANES))
    evaluate(pack([function]), 0, 1, singles(inputs.T), out, singles(np.zeros(8 * LANES)))
    np.testing.assert_allclose(out, function.mean(inputs), atol=1e-4)


@given(st.floats(-np.pi, np.pi), st.floats(-np.pi, np.pi))
def test_a_turn_adds_to_the_angle(angle, change):
    cosine, sine = singles([np.cos(angle)]), singles([np.sin(angle)])
    _turn(cosine, sine, singles([change]))
    expected = np.cos(angle + change), np.sin(angle + change)
    np.testing.assert_allclose([cosine[0], sine[0]], expected, atol=1e-3)


def test_angles_are_found_as_shifted_pairs_and_as_entries_that_wrap():
    time = np.arange(200) / 10
    wrapping, switch = (0.7 * time + np.pi) % (2 * np.pi), time // 7 % 2
    seen = np.column_stack([5 + 9 * np.sin(time), time, switch, 1000 * np.cos(time), wrapping])
    encoding = find_encoding(unbounded(5), seen[:-1], seen[1:])
    assert sorted([*encoding.cosines, *encoding.sines]) == [0, 3]
    assert (encoding.wrapped.tolist(), encoding.plain.tolist()) == ([4], [1, 2])
    coordinates = encoding.coordinates(seen)
    turns = encoding.difference(coordinates[1:], coordinates[:-1])[:, 2:]
    np.testing.assert_allclose(np.abs(np.median(turns, axis=0)), [0.1, 0.07], rtol=0.02)


def test_a_few_endings_beyond_one_limit_give_that_limit():
    points = np.random.default_rng(3).normal(size=(300, 3))
    inside = points[:, 1] < -2
    region = find_region(points, inside, np.ones(3, bool), kernels.straight(3), tune=True)
    assert region.uses.tolist() == [False, True, False]
    assert (points[inside, 1].max() < region.low[:, 1]).all()
    assert (region.low[:, 1] < points[~inside, 1].min()).all()


def test_a_round_goal_is_told_from_its_surroundings():
    points, fresh = np.random.default_rng(4).uniform(-2, 2, (2, 600, 2))
    inside, truth = (np.linalg.norm(each - 0.5, axis=1) < 0.6 for each in (points, fresh))
    region = find_region(points, inside, np.ones(2, bool), kernels.straight(2), tune=True)
    assert ((region.odds.mean(fresh) > 0) != truth).sum() < truth.sum() / 3


def test_the_smoother_solves_its_least_squares_problem():
    residuals, ties = np.array([1.0, -2.0, 0.5]), np.array([2.0, 3.0, 4.0])
    # Two episodes: the readings 0, 1, 2 and 3, 4.
    differences = np.array([[-1, 1, 0, 0, 0], [0, -1, 1, 0, 0], [0, 0, 0, -1, 1]])
    weighted = differences.T * ties
    errors = np.linalg.solve(np.eye(5) + weighted @ differences, weighted @ residuals)
    found = sensor_errors(residuals, ties, np.array([False, True, False]))
    np.testing.assert_allclose(found, [errors[[0, 1, 3]], errors[[1, 2, 4]]])


@pytest.mark.parametrize(("own", "sensor"), [(0.2, 0.0), (0.0, 0.2)])
def test_a_noisy_sensor_is_told_from_a_noisy_system(own, sensor):
    steps = walk(
        lambda x, action, random: random.normal(0.95 * x + action - 0.5, own),
        [0.0],
        600,
        read=lambda x, random: random.normal(x, sensor),
    )
    model = model_of(steps)
    found = np.array([np.std(model.residuals[0]), model.blur[0]]) * model.encoding.scale
    np.testing.assert_allclose(found, [own, sensor], atol=0.06)


def test_actions_that_slip_leave_the_law_exact_and_become_that_actions_noise():
    def move(x, action, random):
        return 0.9 * x + (action != (random.random() < 0.15)) - 0.5

    model = model_of(walk(move, [0.0], 100))
    (scale,), functions = model.encoding.scale, model.world.functions
    np.testing.assert_allclose(functions.linear[0, 0, :2], [-0.1, 0.5 / scale], atol=0.002)
    for action, slip in enumerate([1.0, -1.0]):
        assert set(np.round(scale * model.residuals[action].ravel(), 1)) == {0.0, slip}


def test_an_action_that_always_runs_into_a_wall_is_learned():
    steps = walk(lambda x, action, random: [(0.0, 4.0, 8.0, 12.0)[action]], [0.0], 100, actions=4)
    model = model_of(steps)
    inputs = np.column_stack([np.zeros(4), model.world.codes, np.ones(4)])
    reached = model.world.functions.linear[0, 0] @ inputs.T * model.encoding.scale
    np.testing.assert_allclose(reached + model.encoding.centre, [0, 4, 8, 12], atol=0.1)


def test_only_what_the_actions_reach_or_depend_on_is_rehearsed():
    def move(state, action, random):
        place, speed, wind, _ = state
        speed = 0.9 * speed + action - 0.5 + wind
        return 0.9 * place + speed, speed, 0.8 * wind + random.normal(0, 0.1), random.normal()

    model = model_of(walk(move, [0, 0, 0, 0], 200))
    assert model.controlled.tolist() == [True, True, False, False]
    assert model.world.moving.tolist() == [0, 1, 2]


def test_a_long_record_is_sampled_without_losing_its_rare_rewards():
    steps = walk(lambda x, action, random: x + action - 0.5, [0.0], 5 * MOST_ROWS)
    steps.reward[[17, 4321, 9999]] = 1.0
    kept = Experience(unbounded(1), steps, np.random.default_rng(0)).steps
    assert len(kept.reward) == MOST_ROWS
    assert kept.reward.sum() == 3
