"""Rules and rehearsals, against slow references."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

import fewtrials as ft
from fewtrials.agents.auto.planning import Planner
from fewtrials.learners.rehearsed.improvement import improve
from fewtrials.learners.rehearsed.rehearsal import VALUE, Luck
from fewtrials.learners.rehearsed.rules import Grid, Policy, Rule, linear_rule, score
from fewtrials.learners.rehearsed.search import search
from fewtrials.learners.rehearsed.stage import Stage
from fewtrials.memory.steps import blank_steps
from fewtrials.models.numeric.fitting import fit_model
from fewtrials.models.numeric.world import LANES, singles
from fewtrials.spaces.layout import layout_of


@settings(max_examples=25)
@given(st.integers(0, 3), st.integers(0, 2**32))
def test_a_score_is_a_line_plus_a_network_plus_an_interpolated_grid(hidden, seed):
    random = np.random.default_rng(seed)
    place, angle = random.uniform(-2, 4), random.uniform(-np.pi, np.pi)
    features = np.array([place, np.cos(angle), np.sin(angle)])
    units, outputs = random.normal(size=(2 + hidden, 4)), random.normal(size=(2, hidden))
    table = random.normal(size=(3, 4, 2))
    grid = Grid(
        features=np.array([[0, -1], [1, 2]]),
        low=np.array([0.0, -np.pi]),
        spacing=np.array([1.0, np.pi / 2]),
        nodes=np.array([3, 4]),
        scores=singles(table.reshape(-1, 2)),
    )
    out = singles(np.zeros((2 + hidden, 1)))
    rule = Rule(singles(units[..., None]), singles(outputs[..., None]), grid)
    score(rule, singles(features[:, None]), out)
    lines = np.arange(3), np.linspace(-np.pi, np.pi, 5)
    smooth = RegularGridInterpolator(lines, table[:, [0, 1, 2, 3, 0]])
    levels = units @ np.append(features, 1)
    expected = levels[:2] + outputs @ levels[2:].clip(0) + smooth((np.clip(place, 0, 2), angle))
    np.testing.assert_allclose(out[:2, 0], expected, atol=1e-4)


def test_forty_rehearsed_steps_end_where_real_ones_do():
    run, random = ft.train("MountainCar-v0", steps=200, seed=0), np.random.default_rng(0)
    model = fit_model(run.parts.context.layout, run.step_log, np.zeros((0, 0)), random, tune=True)
    env = gym.make("MountainCar-v0")
    start = model.encoding.coordinates(env.reset(seed=0)[0][None])
    for _ in range(40):
        real = env.step(2)[0]
    stage = Stage(model, Planner(model, 200, None, random)._cautious_aim(), start, 40, random)
    states, right = stage.inputs(start), linear_rule(np.outer([0, 0, 1], [0, 0, 1]))
    calm = Luck(np.array([0]), singles(np.zeros((4, 3, 1))), np.zeros((1, LANES), np.uint32))
    stage.run(right, states, calm, 40)
    assert states[0, :2, 0] == pytest.approx(model.encoding.encode(real), abs=0.03)


def test_policy_iteration_finds_a_rule_that_no_line_gives():
    random, steps = np.random.default_rng(0), blank_steps(300, 3, 2)
    steps.observation[:], steps.next_observation[:] = random.uniform(-1, 1, (2, 300, 3))
    steps.action[:], steps.mask[:] = random.integers(2, size=300), True
    steps.reward[:] = steps.observation[:, :2].prod(axis=1) * (2 * steps.action - 1)
    layout = layout_of([-1] * 3, [1] * 3, whole=False, category=False)
    model = fit_model(layout, steps, np.zeros((0, 0)), random, tune=True)
    stage = Stage(model, Planner(model, 5, None, random)._cautious_aim(), model.starts, 5, random)
    blank = linear_rule(np.zeros((2, 4)))
    improved, line = improve(stage, blank, 8, 5, random), search(stage, [blank], 10, 8, random)
    assert stage.play(improved, random)[VALUE].mean() > 1.2 * stage.play(line, random)[VALUE].mean()
    corners = [(0.6, 0.6, 0), (0.6, -0.6, 0), (-0.6, 0.6, 0), (-0.6, -0.6, 0)]
    policy = Policy(model.encoding, improved)
    assert [policy.act(np.array(at), np.ones(2, bool)) for at in corners] == [1, 0, 0, 1]
