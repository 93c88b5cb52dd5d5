import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Discrete
from hypothesis import given
from hypothesis import strategies as st
from toys import Corridor, action_values, same_arrays

import fewtrials as ft

TOYS = Path(__file__).parents[1] / "toys.py"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run #1?.ft"


def slow_training(file, diary, **options):
    command = [sys.executable, "-m", "fewtrials", "train", f"{TOYS}:Corridor", "--out", file]
    command += ["--agent", "sarsa", "--steps", "100000", "--env-kwarg", "delay=0.01"]
    command += ["--env-kwarg", f"diary={diary}"]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def wait_for_steps(process, diary, steps):
    while not diary.exists() or diary.stat().st_size < steps:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def test_a_closed_run_is_one_file_that_holds_everything(file):
    run = ft.train("CartPole-v1", episodes=30, agent="sarsa", out=file)
    loaded = ft.load(file)
    assert same_arrays(loaded.step_log._asdict(), run.step_log._asdict())
    assert same_arrays(loaded.episode_log._asdict(), run.episode_log._asdict())
    assert loaded.evaluate(5) == run.evaluate(5)
    assert list(file.parent.iterdir()) == [file]


def test_after_a_kill_the_main_file_alone_holds_every_finished_step(file, tmp_path):
    process = slow_training(file, tmp_path / "diary")
    wait_for_steps(process, tmp_path / "diary", 30)
    with pytest.raises(ft.FewtrialsError, match="Another run"):
        ft.load(file, Corridor()).train(1)
    process.kill()
    process.communicate()
    taken, copy = (tmp_path / "diary").stat().st_size, shutil.copy(file, tmp_path / "copy.ft")
    run = ft.load(file, Corridor())
    assert run.steps >= taken - 1
    assert run.train(5).steps == ft.load(file).steps
    with suppress(ft.FewtrialsError):  # a kill in the middle of a write needs the log beside it
        assert ft.load(copy).steps >= taken - 1


def test_ctrl_c_keeps_the_step_under_way(file, tmp_path):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    process = slow_training(file, tmp_path / "diary", preexec_fn=as_in_a_terminal)
    wait_for_steps(process, tmp_path / "diary", 10)
    process.send_signal(signal.SIGINT)
    assert "fewtrials resume" in process.communicate()[1]
    assert process.returncode == 130
    assert ft.load(file).steps == (tmp_path / "diary").stat().st_size


def test_a_full_disk_stops_the_run_with_its_steps_kept(file, tmp_path):
    resource = pytest.importorskip("resource")
    ft.train(Corridor(), 5, agent="sarsa")  # so that the child need not write compiled code
    process = slow_training(
        file,
        tmp_path / "diary",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert "Cannot write" in process.communicate()[1]
    assert process.returncode == 2
    assert ft.load(file).steps >= (tmp_path / "diary").stat().st_size - 1 > 10


def test_an_exception_in_the_environment_loses_no_step_and_no_learning(file):
    with pytest.raises(ZeroDivisionError):
        ft.train(Corridor(fault=lambda step: step == 58 and 1 / 0), 100, agent="sarsa", out=file)
    loaded = ft.load(file)
    assert loaded.steps == 57
    assert loaded.step_log.truncated[-1] or loaded.step_log.terminated[-1]
    unbroken = ft.train(Corridor(), 57, agent="sarsa")
    unbroken.abandon()
    assert same_arrays(loaded.parts.agent.state(), unbroken.parts.agent.state())


def test_a_rigs_step_is_in_the_file_when_observe_returns(file):
    with ft.Run(Discrete(3), Discrete(2), agent="sarsa", out=file) as run:
        run.act(0)
        run.observe(1.5, 2)
        assert ft.load(file).step_log.reward.tolist() == [1.5]
    assert list(file.parent.iterdir()) == [file]


def test_a_long_compiled_run_leaves_steps_out_and_still_resumes_exactly(file):
    settings = {"env": ft.tabulate("Taxi-v4"), "agent": "q-learning"}
    ft.train(episodes=8000, out=file, **settings)
    resumed, whole = (
        ft.load(file, settings["env"]).train(episodes=500),
        ft.train(episodes=8500, **settings),
    )
    assert resumed.steps == whole.steps > len(whole.step_log.reward) == 100_000
    assert same_arrays(resumed.parts.agent.state(), whole.parts.agent.state())
    assert len(ft.train(steps=120_000, keep_steps=True, **settings).step_log.reward) == 120_000


def test_leaving_an_episode_changes_the_agent_only_with_the_next_step(file, tmp_path):
    def values_of(run):
        return [action_values(run, state).tolist() for state in range(50)]

    agent = "sarsa"
    run = ft.train(Corridor(50), 30, agent=agent, out=file)
    run.evaluate(1, cap=5)
    ft.load(file).save()
    loaded, untouched = ft.load(file, Corridor(50)), ft.train(Corridor(50), 30, agent=agent)
    for left in (run, loaded):
        assert values_of(left) == values_of(untouched)
    untouched.abandon()
    assert values_of(loaded) != values_of(untouched)
    untouched.train(20)
    loaded.write_to(tmp_path / "next.ft", draft=True)
    loaded.journal.checkpoint = lambda: None  # as if it were killed before its next save
    loaded.train(20)
    untouched.abandon()
    killed = ft.load(tmp_path / "next.ft")
    killed.abandon()
    assert values_of(killed) == values_of(untouched)


def test_a_file_is_not_overwritten_unasked(file):
    file.write_text("precious")
    run = ft.train(Corridor(), 5, agent="sarsa")
    for write in (lambda: run.save(file), lambda: ft.train(Corridor(), 5, agent="sarsa", out=file)):
        with pytest.raises(ft.FewtrialsError, match="exists"):
            write()
    assert file.read_text() == "precious"
    run.save(file, overwrite=True)
    run.train(5).save(file)
    assert ft.load(file).steps == 10


def test_a_run_does_not_write_over_steps_that_another_added(file):
    first = ft.train(env := Corridor(), 5, agent="sarsa", out=file)
    ft.load(file, Corridor()).train(7)
    with pytest.raises(ft.FewtrialsError, match="Another run has written"):
        first.train(1)
    assert (env.taken, ft.load(file).steps) == (5, 12)


def test_loading_runs_nothing_that_the_file_names(file, tmp_path):
    source, witness = tmp_path / "rig.py", tmp_path / "ran"
    source.write_text(f"open({str(witness)!r}, 'w').close()\nfrom toys import Corridor")
    ft.train(f"{source}:Corridor", 5, env_kwargs={"length": 9}, agent="sarsa", out=file)
    witness.unlink()
    with pytest.raises(ft.FewtrialsError, match=r"--env .*rig.py:Corridor"):
        ft.load(file).evaluate()
    assert not witness.exists()
    assert ft.load(file, f"{source}:Corridor").train(1).env.length == 9
    with pytest.raises(ft.FewtrialsError, match="observations are Discrete"):
        ft.load(file, "Taxi-v4")


def test_a_newer_format_is_named(file):
    ft.train(Corridor(), 5, agent="sarsa", out=file)
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ft.FewtrialsError, match="format 99, from a newer version"):
        ft.load(file)


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    path = tmp_path_factory.mktemp("intact") / "run.ft"
    return ft.train(Corridor(), 200, agent="sarsa", out=path), path.read_bytes()


@given(
    place=st.floats(0, 1, exclude_max=True),
    cut=st.booleans(),
    noise=st.binary(min_size=1, max_size=9),
)
def test_a_damaged_file_is_refused_or_is_still_whole(intact, tmp_path, place, cut, noise):
    run, content = intact
    start, path = int(place * len(content)), tmp_path / f"{os.urandom(4).hex()}.ft"
    path.write_bytes(content[:start] + (b"" if cut else noise + content[start + len(noise) :]))
    with suppress(ft.FewtrialsError):
        loaded = ft.load(path)
        assert np.array_equal(loaded.step_log.action, run.step_log.action)
        assert [loaded.policy(state) for state in range(4)] == [
            run.policy(state) for state in range(4)
        ]
