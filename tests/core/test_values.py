import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewtrials import FewtrialsError
from fewtrials.settings import parse
from fewtrials.spaces.layout import joined, layout_of
from fewtrials.values.catalogue import ValueSettings, build_values
from fewtrials.values.contract import GLANCE
from fewtrials.values.index import add_all, state_index, with_room

SQUARE = layout_of([0, 0], [1, 1], whole=False, category=False)
points = st.tuples(st.floats(0, 1), st.floats(0, 1)).map(np.array)


def values(layout=SQUARE, **settings):
    return build_values(layout, 2, parse(ValueSettings, settings), seed=0).with_room(500)


def dense(function, observation, slot=0):
    function.encode(np.asarray(observation, float), slot)
    features, active = np.zeros(len(function.base)), function.active[slot]
    np.add.at(features, function.indices[slot, :active], function.strengths[slot, :active])
    return features


@given(points)
def test_gaussians_equal_the_formula_over_the_whole_grid(point):
    centres = np.stack(np.meshgrid(*[np.arange(40)] * 2, indexing="ij"), -1).reshape(-1, 2)
    expected = np.exp(-np.square(39 * point - centres).sum(1) / (2 * 1.5**2))
    features = dense(values(values="rbf", width=1.5, reach=5, constant=0.1), point)
    assert features[:-1] == pytest.approx(expected, abs=np.exp(-(5**2) / 2))
    assert features[-1] == 0.1


@given(points, points)
def test_points_share_the_tilings_in_which_they_share_a_tile(first, second):
    shifts = np.arange(10)[:, None] * [1, 3] % 10 / 10
    shared = (np.floor(9 * first + shifts) == np.floor(9 * second + shifts)).all(1).sum()
    tiles = values(values="tiles")
    assert dense(tiles, first) @ dense(tiles, second) == shared


@pytest.mark.parametrize("kind", ["table", "tiles", "rbf"])
def test_categories_share_nothing(kind):
    layout = joined([layout_of([3], [9], whole=True, category=True), SQUARE])
    function = values(layout, values=kind)
    assert dense(function, [4, 0.5, 0.5]) @ dense(function, [5, 0.5, 0.5]) == 0


@pytest.mark.parametrize("kind", ["table", "tiles", "rbf"])
@pytest.mark.parametrize("number", [-1e300, -3.0, 7.0, 1e300, np.nan])
def test_infinite_or_equal_bounds_and_strays_give_valid_features(kind, number):
    layout = layout_of([-np.inf, 2, 0], [np.inf, 2, 1], whole=False, category=False)
    features = dense(values(layout, values=kind), [number] * 3)
    assert np.isfinite(features).all()
    assert features.sum() > 0


@pytest.mark.parametrize("kind", ["table", "tiles", "rbf"])
def test_lazy_traces_equal_dense_ones(kind):
    random, function = np.random.default_rng(0), values(values=kind, step_size=0.05)
    weights, trace = np.zeros((2, len(function.base), 2))
    for _ in range(300):
        features = dense(function, random.random(2) / 3)
        action, error, fade = random.integers(2), random.normal(), random.choice([0.9, 0.3, 0.01])
        if random.random() < 0.5:
            function.mark(0, action, error)
            trace[:, action] += error * features
        else:
            function.refresh(0, action)
            trace[:, action] = np.where(
                features > abs(trace[:, action]), features, trace[:, action]
            )
        assert function.overlap(0, action) == pytest.approx(
            0.05 * trace[:, action] @ features, abs=1e-7
        )
        function.follow(error)
        function.fade(fade)
        weights += 0.05 * error * trace
        trace *= fade
    assert function.weights() == pytest.approx(weights, abs=1e-7)


def test_a_glance_adds_no_row_to_a_table():
    table = values(values="table", initial_value=3)
    table.encode(np.array([0.1, 0.2]), GLANCE)
    assert table.value(GLANCE, 0) == 3
    assert table.features.index.size[0] == 0


@given(
    st.lists(
        st.tuples(st.integers(-4, 4), st.sampled_from([0.0, -0.0, 0.25, -0.5, 2.0**52])), min_size=1
    )
)
def test_the_index_numbers_states_as_a_dictionary_would_while_it_grows(keys):
    index, expected = state_index(2), {}
    for key in keys:
        index = with_room(index, 1)
        assert add_all(index, np.array([key], float))[0] == expected.setdefault(key, len(expected))


def test_a_setting_of_another_value_function_is_refused():
    with pytest.raises(FewtrialsError, match="tilings is a setting of values='tiles'"):
        values(values="rbf", tilings=4)


def test_a_grid_of_gaussians_over_many_numbers_is_refused():
    with pytest.raises(FewtrialsError, match="too many"):
        values(layout_of([0] * 30, [1] * 30, whole=False, category=False), values="rbf")
