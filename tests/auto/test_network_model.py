"""The model of the network method: lines, surprises and the potential."""

import numpy as np
import pytest

from fewtrials.learners.replayed.student import student
from fewtrials.models.neural.lessons import review
from fewtrials.models.neural.lines import lines, straighten
from fewtrials.models.neural.model import Moves, neural_model
from fewtrials.models.neural.potential import potential
from fewtrials.values.network.fitting import Examples
from fewtrials.values.network.layers import network, predict


def switched(generator, rows):
    """Two numbers and a flag. The action pushes the first, and the flag damps the second."""
    states = generator.normal(size=(rows, 3)).astype(np.float32)
    states[:, 2] = np.where(generator.random(rows) < 0.3, 1, -1)
    actions = generator.integers(2, size=rows)
    changes = np.zeros_like(states)
    changes[:, 0] = 0.1 * states[:, 1] + 0.2 * actions
    changes[:, 1] = np.where(states[:, 2] > 0, -0.5 * states[:, 1], -0.05)
    return states, actions, changes


@pytest.mark.parametrize("seed", range(5))
def test_lines_find_each_regime_despite_bumps_that_mislead_least_squares(seed):
    generator = np.random.default_rng(seed)
    states, actions, changes = switched(generator, 3000)
    bumped = changes + 5 * (generator.random((3000, 1)) < 0.1).astype(np.float32)
    found = lines(states, actions=2, outputs=3)
    for _ in range(15):
        straighten(found, states, actions, bumped)
    states, actions, changes = switched(generator, 200)
    predicted = found.for_taken(states, actions)
    assert abs(predicted - changes).mean() < 0.01 < 0.3 < (bumped.mean() - changes.mean())
    assert found.for_all(states)[actions, np.arange(200)] == pytest.approx(predicted, abs=1e-5)


def test_very_wide_states_get_constants_in_place_of_lines():
    states = np.random.default_rng(0).normal(size=(50, 500)).astype(np.float32)
    found, actions = lines(states, actions=2, outputs=1), np.arange(50) % 2
    straighten(found, states, actions, actions[:, None].astype(np.float32))
    assert found.weights.size == 2
    assert found.for_taken(states, actions)[:, 0] == pytest.approx(actions)


def test_rare_jumps_and_rare_prizes_are_the_surprises():
    generator = np.random.default_rng(0)
    states, actions, changes = switched(generator, 2000)
    jump, prize = np.arange(2000) % 100 == 0, np.arange(2000) % 100 == 50
    following, never = states + changes, np.zeros(2000, np.bool_)
    following[jump, 0] += 3
    moves = Moves(states, actions, 7.0 * prize, following, never, never)
    model = neural_model(moves, 2, 10.0, generator)
    model.network.weights[:] = 0
    found = review(model, moves, 0.0, generator)
    assert (found.surprised == (jump | prize)).all()
    assert found.windfall == pytest.approx(7.0 * prize, abs=0.01)
    assert abs(found.noise).max() < 0.1


@pytest.mark.parametrize("discount", [0.5, 0.9, 1.0])
def test_rent_changes_the_return_of_a_path_only_by_where_it_starts(discount):
    generator = np.random.default_rng(1)
    found, states = potential(3, 50.0, generator), generator.normal(size=(6, 3)).astype(np.float32)
    heights, going_on, weights = found.at(states), np.arange(6) < 5, discount ** np.arange(6)
    earned = np.diff(heights) @ weights[:5]
    rent = found.rent(states, going_on, discount) @ weights
    assert rent == pytest.approx(earned + heights[0] / discount)


def test_sparsity_keeps_a_network_from_learning_noise():
    def error(sparsity):
        generator = np.random.default_rng(2)
        inputs, unseen = generator.normal(size=(2, 1000, 10)).astype(np.float32)
        targets = inputs[:, :1] + generator.normal(size=(1000, 1)).astype(np.float32)
        pupil = student(network((10, 64, 64, 1), generator), 2e-3)
        pupil.study(Examples(inputs, targets, np.ones_like(targets)), 5000, sparsity, generator)
        return abs(predict(pupil.network, unseen) - unseen[:, :1]).mean()

    assert error(0.6) < 0.5 * error(0.0)
