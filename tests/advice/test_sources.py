import json

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from toys import Corridor, same_arrays
from typer.testing import CliRunner

import fewtrials as ft
from fewtrials.advice.knox import WEIGHTS
from fewtrials.cli import application

LENGTH = 11


def forwards(observation, action):
    return float(action == 1)


@pytest.fixture
def lesson(tmp_path):
    teacher = ft.SimulatedTeacher(forwards, rate=1, error=0, delay=0.5)
    file = tmp_path / "lesson.ft"
    return ft.train(Corridor(LENGTH), episodes=5, agent="tamer", teacher=teacher, out=file), file


def test_every_form_of_advice_makes_the_first_episode_perfect(lesson, tmp_path):
    def first_episode(advice):
        run = ft.train(Corridor(LENGTH), episodes=1, agent="sarsa", epsilon=0, advice=advice)
        return run.episode_log.length[0]

    run, file = lesson
    (tmp_path / "hint.py").write_text("def hint(observation, action):\n    return action\n")
    for advice in (run, file, str(file), forwards, run.policy, f"{tmp_path}/hint.py:hint"):
        assert first_episode(advice) == LENGTH
    assert first_episode(None) > LENGTH


def test_an_advised_run_goes_on_from_its_file_without_the_advice(lesson, tmp_path):
    settings = {"agent": "sarsa", "advice": lesson[1]}
    whole = ft.train(Corridor(LENGTH), episodes=8, **settings)
    ft.train(Corridor(LENGTH), episodes=4, out=tmp_path / "run.ft", **settings)
    with pytest.raises(ft.FewtrialsError, match="holds a copy"):
        ft.load(tmp_path / "run.ft", advice=lesson[1])
    lesson[1].unlink()
    resumed = ft.load(tmp_path / "run.ft", Corridor(LENGTH)).train(episodes=4)
    assert same_arrays(resumed.parts.agent.state(), whole.parts.agent.state())


def test_presses_correct_given_advice_and_undo_brings_it_back():
    run = ft.train(Corridor(LENGTH), steps=1, agent="tamer", advice=forwards)
    run.feedback(-5, step=0)
    assert run.policy(0) == 0
    run.undo()
    assert run.parts.advice.rate([0]).tolist() == pytest.approx([0, 1])


def test_a_function_of_many_numbers_is_copied_closely_and_is_exact_where_the_run_goes():
    def advice(observation, action):
        return float(action == (observation[2] + observation[5] > 0))

    run = ft.Run(Box(-np.inf, np.inf, (6,)), Discrete(2), agent="tamer", advice=advice)
    states = np.random.default_rng(1).normal(size=(200, 6)).astype(np.float32)
    right = states[:, 2] + states[:, 5] > 0
    assert np.mean(run.parts.advice.rates(states).argmax(axis=1) == right) > 0.9
    for state, action in zip(states / 100, right, strict=True):
        assert run.act(state) == action
        run.observe(0.0, state, terminated=True)


def test_a_function_is_asked_about_each_new_grid():
    def advice(grid, action):
        return float(action == grid[0, 0])

    run = ft.Run(Box(0, 1, (6, 6), np.int64), Discrete(2), agent="tamer", advice=advice)
    for grid in np.random.default_rng(0).integers(2, size=(40, 6, 6)):
        assert run.act(grid) == grid[0, 0]
        run.observe(0.0, grid, terminated=True)


def test_a_function_need_answer_only_for_states_that_occur():
    known = {0: [0, 1], 1: [0, float("nan")]}
    with pytest.raises(ft.FewtrialsError, match="for the action 1 at 1 it is nan"):
        ft.train(Corridor(LENGTH), steps=5, agent="tamer", advice=lambda s, a: known[s][a])


def test_wrong_advice_is_refused_with_its_cause(lesson, tmp_path):
    (tmp_path / "text").write_text("left, then right")
    (tmp_path / "short").write_text("[1, 2]")
    (tmp_path / "huge").write_text(json.dumps([1e308] * WEIGHTS))
    (tmp_path / "car").write_text(json.dumps([0.0] * WEIGHTS))
    ft.train(Corridor(3), steps=0, agent="sarsa", out=tmp_path / "untaught")
    for advice, message in [
        (tmp_path / "missing", "Cannot read"),
        (tmp_path / "text", "neither a run file nor a model"),
        (tmp_path / "short", "4,803 numbers"),
        (tmp_path / "huge", "4,803 numbers within"),
        (tmp_path / "car", "model for Mountain Car"),
        (tmp_path / "untaught", "holds no advice"),
        (lesson[1], r"was taught with Discrete\(12\)"),
        (lambda: 1, r"function of \(observation, action\)"),
        (7, "advice is a taught run"),
    ]:
        with pytest.raises(ft.FewtrialsError, match=message):
            ft.train(Corridor(3), steps=1, agent="sarsa", advice=advice, out=tmp_path / "run.ft")
    assert not (tmp_path / "run.ft").exists()
    with pytest.raises(ft.FewtrialsError, match="takes no advice"):
        ft.train("fewtrials/MountainCar-v0", steps=1, agent="td", advice=tmp_path / "car")


def test_the_command_takes_advice_and_a_technique(lesson, tmp_path):
    words = f"train toys:Corridor --env-kwarg length={LENGTH} --episodes 1 --epsilon 0"
    options = ["--advice", str(lesson[1]), "--technique", "6", "--out", str(tmp_path / "run.ft")]
    result = CliRunner().invoke(application(), [*words.split(), *options])
    assert result.exit_code == 0, result.output
    assert ft.load(tmp_path / "run.ft").steps == LENGTH
