"""The examples run as they are, and really learn."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fewtrials as ft

EXAMPLES = Path(__file__).parents[1] / "examples"
SEEDS = range(3)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_a_rig_that_is_killed_keeps_its_steps_and_learns_to_hold_the_ball():
    command = [sys.executable, EXAMPLES / "slow_rig.py", "--step-seconds"]
    with subprocess.Popen([*command, "0.01"], stdout=subprocess.PIPE, text=True) as first:
        assert any(line.startswith("Trial 2") for line in first.stdout)
        first.kill()
    killed = ft.load("beam.ft", out=False)
    assert killed.episodes >= 2

    second = subprocess.run([*command, "0"], capture_output=True, text=True, check=True)
    run = ft.load("beam.ft")
    assert f"Starting with {killed.steps} steps" in second.stdout
    assert run.steps >= 600 > killed.steps
    assert np.array_equal(run.step_log.observation[: killed.steps], killed.step_log.observation)

    rig = example("slow_rig")

    def score(pupil):
        return np.mean([rig["perform"](pupil, rig["Beam"](0, seed)) for seed in range(100, 110)])

    assert score(run) > 85
    assert score(ft.Run(rig["SENSORS"], rig["COMMANDS"])) < 30


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fitted_log_beats_its_operator_and_real_steps_beat_the_log(seed):
    operator, fitted, online = example("plant_log")["main"](seed).values()
    assert fitted > operator
    assert online > 0.6 * fitted  # returns are costs, and only the high flame saves so much


def test_a_taught_ferry_berths_at_once_and_then_outdoes_its_teacher():
    ferry = example("taught_agent")
    taught, alone = np.median([[*ferry["main"](seed).values()] for seed in SEEDS], axis=0)
    untaught = [ft.train(ferry["make_ferry"], episodes=1, seed=seed) for seed in SEEDS]
    # A crash or a missed quay returns less than -100, and creeping 80 m at 1.1 m a step about -75.
    assert taught > -100 > np.median([run.episode_log.total[0] for run in untaught])
    assert alone > -55
