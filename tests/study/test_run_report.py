import io
import json
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import fewtrials as ft
from fewtrials.cli import application
from fewtrials.memory.episodes import CUT, blank_episodes
from fewtrials.run.curve import training_curve
from fewtrials.study.portrait.charts import evened
from fewtrials.study.portrait.maps import maps_of
from fewtrials.study.portrait.portrait import portrait

spaces = gym.spaces


def test_the_maps_of_a_solved_grid_world_are_its_distances():
    optimistic = {"step_size": 1, "discount": 1, "epsilon": 0}
    run = ft.train("CliffWalking-v1", steps=4000, agent="q-learning", **optimistic)
    maps = maps_of(run.parts, run.env.unwrapped)
    assert maps.value[2].tolist() == list(range(-12, 0))  # the row along the cliff
    assert maps.action[2].tolist() == [1] * 11 + [2]
    assert np.isnan(maps.visits[3, 1:]).all()
    assert np.nansum(maps.visits) == 4000


def test_many_numbers_are_mapped_on_those_that_decide_the_action():
    run = ft.Run(spaces.Box(-1, 1, (4,)), spaces.Discrete(2), agent="sarsa", epsilon=0.5)
    for state in np.random.default_rng(0).uniform(-1, 1, (3000, 4)):
        run.observe(float(run.act(state) == (state[1] + state[3] > 0)), state, True)
    maps = maps_of(run.parts, None)
    assert (maps.x.label, maps.y.label) == ("observation[1]", "observation[3]")


def test_an_agent_without_values_is_mapped_by_the_returns_that_followed(monkeypatch):
    run = ft.Run(spaces.Discrete(4, start=10), spaces.Discrete(2), agent="q-learning")
    for state, reward, over in ((10, 1, False), (11, 2, True), (10, 7, True), (12, 9, False)):
        run.act(state)
        run.observe(reward, 11, over)
    monkeypatch.setattr(run.parts.agent, "action_values", lambda state: None)
    maps = maps_of(run.parts, None)
    assert np.array_equal(maps.value, [[(3 + 7) / 2, 2, np.nan, np.nan]], equal_nan=True)
    assert maps.x.centres().tolist() == [10, 11, 12, 13]


def test_values_that_differ_by_rounding_errors_get_one_colour():
    assert np.array_equal(evened(np.array([0.5, 0.5 + 1e-10, np.nan])), [0.5, 0.5, np.nan], True)
    assert evened(np.array([0.5, 0.6])).tolist() == [0.5, 0.6]


def test_the_curve_averages_whole_episodes():
    episodes = blank_episodes(6)
    episodes.steps[:], episodes.total[:] = [1, 2, 3, 4, 5, 6], [1, 3, -99, 5, 7, 9]
    episodes.ending[2] = CUT
    curve = training_curve(episodes, 3)
    assert (curve.steps.tolist(), curve.returns.tolist()) == ([2, 5, 6], [2, 6, 9])


@pytest.mark.parametrize(
    ("space", "steps"),
    [
        (spaces.Box(0, 1, (1,)), 30),
        (spaces.Box(0, 1, (3,)), 1),
        (spaces.Box(0, 1, (3,)), 0),
        (spaces.Discrete(10**9, start=-5), 30),
        (spaces.Box(0, 9, (7, 7), np.uint8), 30),
        (spaces.Tuple((spaces.Discrete(3), spaces.Box(0, 1, (1,)))), 30),
    ],
)
def test_any_rigs_run_has_a_report(space, steps):
    space.seed(0)
    run = ft.Run(space, spaces.Discrete(3), agent="q-learning")
    for _ in range(steps):
        run.act(space.sample())
        run.observe(1.0, space.sample(), True)
    report = portrait(run, "rig")
    assert report["summary"][0]["steps"] == steps
    assert report.html().count("<img") == (2 if steps else 0)
    assert not steps or np.nansum(maps_of(run.parts, None).visits) == steps


def test_the_command_animates_the_policy_and_replaces_no_file_unasked(tmp_path):
    file, page = tmp_path / "pole.ft", tmp_path / "mine.html"
    ft.train("CartPole-v1", steps=100, agent="sarsa", out=file)
    before = file.read_bytes()

    def command(*options):
        return CliRunner().invoke(application(), ["report", str(file), *map(str, options)])

    assert command().exit_code == 0
    figures = tmp_path / "pole-report" / "figures"
    names = {"curve.png", "curve.svg", "maps.png", "maps.svg", "policy.gif"}
    assert {each.name for each in figures.iterdir()} == names
    assert Image.open(io.BytesIO((figures / "policy.gif").read_bytes())).n_frames > 3
    page.write_text("mine")
    assert (command("--out", page).exit_code, page.read_text()) == (2, "mine")
    assert json.loads(command("--out", page, "--overwrite", "--json").stdout)["steps"] == 100
    assert "data:image/gif" in page.read_text(encoding="utf-8")
    assert file.read_bytes() == before


def test_a_notebook_shows_the_summary_and_the_curve():
    run = ft.train("CartPole-v1", episodes=5, agent="sarsa")
    view = ElementTree.fromstring(run._repr_html_().replace("<br>", " "))
    assert "5 episodes" in "".join(view.itertext())
    assert len({*view.find(".//{*}polyline").get("points").split()}) == 5
