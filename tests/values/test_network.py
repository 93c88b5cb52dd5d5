"""The network against NumPy, finite differences and arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fewtrials as ft
from fewtrials.randomness import stream
from fewtrials.spaces.layout import joined, layout_of
from fewtrials.values.network import layers
from fewtrials.values.network.optimisers import ADAM, BACKPROPAGATION, RPROP, improve, optimiser
from fewtrials.values.network.values import (
    NetworkSettings,
    encode_all,
    fit_values,
    network_values,
    values_of,
)

SQUARE = layout_of([-1, -1], [1, 1], whole=False, category=False)
FUNCTIONS = (lambda x: np.maximum(x, 0), np.tanh, lambda x: 1 / (1 + np.exp(-x)), lambda x: x)


def slow_outputs(network, weights, inputs):
    for layer, activation in enumerate(network.activations):
        block = weights[network.starts[layer] : network.starts[layer + 1]]
        block = block.reshape(-1, network.sizes[layer + 1]).astype(float)
        inputs = FUNCTIONS[activation](inputs @ block[:-1] + block[-1])
    return inputs


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    sizes=st.lists(st.integers(1, 150), min_size=2, max_size=4),
    rows=st.integers(1, 300),
    hidden=st.integers(0, 3),
    output=st.sampled_from([layers.LINEAR, layers.SIGMOID]),
)
def test_outputs_and_gradients_match_a_slow_reference(sizes, rows, hidden, output):
    generator = np.random.default_rng(rows)
    network = layers.network(sizes, generator, hidden, output)
    inputs = generator.normal(size=(rows, sizes[0])).astype(np.float32)
    expected = slow_outputs(network, network.weights, inputs)
    assert layers.predict(network, inputs) == pytest.approx(expected, abs=1e-5)

    errors = generator.normal(size=expected.shape)
    batch, gradient = layers.batch_for(network, rows), np.zeros_like(network.weights)
    batch.units[: inputs.size] = inputs.ravel()
    batch.errors[layers.forward(network, batch.units, rows) :] = errors.ravel()
    layers.backward(network, batch, rows, gradient)
    change = 1e-8 * generator.normal(size=len(gradient))
    ahead, behind = (slow_outputs(network, network.weights + c, inputs) for c in (change, -change))
    slope = (errors * (ahead - behind)).sum() / 2
    assert gradient @ change == pytest.approx(slope, abs=1e-12 * float(np.linalg.norm(gradient)))


def test_the_python_body_of_forward_gives_what_the_compiled_one_does():
    network = layers.network((3, 70, 2), np.random.default_rng(0))
    compiled, plain = np.ones((2, 5 * 75), np.float32)
    layers.forward(network, compiled, 5)
    getattr(layers.forward, "__wrapped__", layers.forward)(network, plain, 5)
    assert plain == pytest.approx(compiled, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "directions", "moved"),
    [
        (BACKPROPAGATION, [2, -5], 0.01 * (2 - 5)),
        (RPROP, [7, 3, -1, -1], 0.01 + 0.012 + 0 - 0.006),
        (ADAM, [4, 2], 0.01 + 0.01 * (0.56 / 0.19) / np.sqrt(0.019984 / 0.001999)),
    ],
)
def test_an_optimiser_moves_as_its_paper_says(kind, directions, moved):
    rule, weights = optimiser(kind, 1, 0.01), np.zeros(1, np.float32)
    for direction in directions:
        improve(rule, weights, np.full(1, direction, np.float32))
    assert weights[0] == pytest.approx(moved, rel=1e-4)


def small(**given):
    chosen = {"hidden": (5,), "activation": "sigmoid", "optimiser": "backpropagation"} | given
    values = network_values(SQUARE, 3, NetworkSettings(**chosen), 0, initial=2.0, step_size=0.1)
    values.encode(np.array([0.3, -0.6]), 0)
    values.encode(np.array([-0.8, 0.1]), 1)
    return values


def finite_differences(values, slot, action):
    weights, slopes = values.network.weights, []
    for weight, kept in enumerate(weights.copy()):
        weights[weight] = kept + 0.02
        ahead = values.value(slot, action)
        weights[weight] = kept - 0.02
        slopes.append((ahead - values.value(slot, action)) / 0.04)
        weights[weight] = kept
    return np.array(slopes)


@pytest.mark.parametrize("given", [{}, {"action_input": True, "sigmoid_output": -3.0}])
def test_a_nudge_is_step_size_times_error_times_gradient(given):
    values = small(**given)
    expected = values.network.weights + 0.1 * 0.7 * finite_differences(values, 0, 2)
    values.nudge(0, 2, 0.7)
    assert values.network.weights == pytest.approx(expected, abs=1e-5)


def test_traces_add_fade_replace_and_are_followed():
    values = small()
    first, second = finite_differences(values, 0, 1), finite_differences(values, 1, 2)
    values.mark(0, 1, 2.0)
    values.fade(0.25)
    assert values.overlap(1, 2) == pytest.approx(0.1 * 0.5 * first @ second, abs=1e-5)
    values.refresh(1, 2)
    trace = np.where(abs(second) > abs(first / 2), second, first / 2)
    expected = values.network.weights + 0.1 * -3 * trace
    values.follow(-3.0)
    assert values.network.weights == pytest.approx(expected, abs=1e-4)


def test_pooled_updates_move_once_by_their_mean():
    values = small(pooled_updates=2)
    before, slopes = values.network.weights.copy(), finite_differences(values, 0, 0)
    values.nudge(0, 0, 1.0)
    assert (values.network.weights == before).all()
    values.nudge(0, 0, 3.0)
    assert values.network.weights == pytest.approx(before + 0.1 * 2 * slopes, abs=1e-4)


@pytest.mark.parametrize("action_input", [False, True])
@pytest.mark.parametrize(("rule", "batch"), [("rprop", 300), ("adam", 32)])
def test_batch_fitting_finds_a_function_of_state_and_action(rule, batch, action_input):
    chosen = NetworkSettings(optimiser=rule, action_input=action_input)
    values, generator = network_values(SQUARE, 2, chosen, 0), np.random.default_rng(0)
    states, actions = generator.uniform(-1, 1, (400, 2)), generator.integers(2, size=400)
    truth = np.column_stack([states.prod(axis=1), abs(states[:, 0])])
    encoded, targets = encode_all(values, states), truth[np.arange(400), actions]
    fit_values(values, encoded[:300], actions[:300], targets[:300], 1000, batch, stream(0, "fit"))
    found, one = values_of(values, encoded), np.zeros(2)
    assert abs(found - truth)[300:].mean() < 0.04
    values.encode(states[7], 0)
    values.evaluate(0, one)
    assert one == pytest.approx(found[7], abs=1e-6)


def test_categories_are_one_hot_and_numbers_are_centred():
    layout = joined([layout_of(5, 7, whole=True, category=True), SQUARE])
    values = network_values(layout, 2, NetworkSettings(), 0)
    assert encode_all(values, np.array([[6, 0.5, -1.0]])).tolist() == [[0, 1, 0, 0.5, -1]]


def test_a_digest_and_a_huge_network_are_refused():
    digest = layout_of(-np.inf, np.inf, whole=True, category=True)
    with pytest.raises(ft.FewtrialsError, match="digest"):
        network_values(digest, 2, NetworkSettings(), 0)
    with pytest.raises(ft.FewtrialsError, match="limit"):
        network_values(SQUARE, 2, NetworkSettings(hidden=(4096, 4096)), 0)


@pytest.mark.parametrize("agent", ["q-learning", "sarsa", "td"])
def test_classic_agents_learn_to_balance_with_the_default_network(agent):
    def median_return(**given):
        runs = (
            ft.train(
                "fewtrials/CartPole-v0",
                steps=30_000,
                seed=seed,
                agent=agent,
                values="network",
                **given,
            )
            for seed in range(3)
        )
        return np.median([run.episode_log.total[-20:].mean() for run in runs])

    assert median_return() > 100
    assert median_return(step_size=1e-12) < 50
