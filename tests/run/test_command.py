import json
import subprocess
import sys

import pytest
from toys import same_arrays

import fewtrials as ft


@pytest.fixture
def command(tmp_path):
    def run(words):
        arguments = [sys.executable, "-m", "fewtrials", *words.split()]
        return subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path, check=False)

    return run


@pytest.mark.parametrize(
    ("env", "steps", "mark"), [("MountainCar-v0", 3000, -110), ("Taxi-v4", 6000, 7)]
)
def test_the_main_job(command, env, steps, mark):
    assert f"{steps:,} steps" in command(f"train {env} --steps {steps} --out run.ft").stdout
    result = json.loads(command("evaluate run.ft --json").stdout)
    assert mark <= result["mean_return"]
    assert result["interval"][0] < result["mean_return"] < result["interval"][1]


def test_a_run_resumed_in_a_new_process_equals_an_unbroken_one(command, tmp_path):
    command(
        "train --epsilon 0.3 CartPole-v1 --agent sarsa --trace-decay=0.5 --episodes 20 --out a.ft"
    )
    command("resume a.ft --episodes 15")
    whole = ft.train("CartPole-v1", episodes=35, agent="sarsa", epsilon=0.3, trace_decay=0.5)
    assert same_arrays(ft.load(tmp_path / "a.ft").parts.agent.state(), whole.parts.agent.state())


def test_resume_spends_what_a_stopped_run_had_left(command, tmp_path):
    def stop(summary):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ft.train("Taxi-v4", 5000, agent="sarsa", out=tmp_path / "a.ft", progress=stop)
    assert ft.load(tmp_path / "a.ft").steps < 5000
    assert json.loads(command("resume a.ft --json").stdout)["steps"] == 5000


def test_json_is_alone_on_standard_output_and_a_new_name_is_picked(command, tmp_path):
    (tmp_path / "make.ft").write_text("taken")
    (tmp_path / "loud.py").write_text(
        "import os, gymnasium\n"
        "def make():\n    print('hello'); os.write(1, b'from C')\n"
        "    return gymnasium.make('Taxi-v4')"
    )
    done = command("train loud.py:make --steps 5 --agent sarsa --json")
    assert json.loads(done.stdout)["out"] == "make-2.ft"
    assert "make-2.ft" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train MountainCar-v9 --steps 5", "MountainCar-v0"),
        ("train Taxi-v4 --steps 5 --discount 2", "at most 1"),
        ("evaluate missing.ft", "no run file"),
    ],
)
def test_a_mistake_gets_a_few_lines_and_status_two(command, tmp_path, words, message):
    done = command(words)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.stderr
    assert len(done.stderr.splitlines()) <= 3


def test_help_imports_nothing_heavy():
    code = "import sys, fewtrials.cli; fewtrials.cli.application(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "matplotlib", "duckdb", "starlette", "joblib"} & set(modules)
