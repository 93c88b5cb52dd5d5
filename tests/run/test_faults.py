"""What goes wrong around a run: its disk, its signals, its agent and its start."""

import json
import signal
import sqlite3
from contextlib import closing, contextmanager

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from toys import Corridor, same_arrays

import fewtrials as ft
from fewtrials.run.driving import training
from fewtrials.run.storage import file as run_file
from fewtrials.run.storage import packing


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.ft"


@pytest.fixture
def usual_signals():
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in usual.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@contextmanager
def full_disk():
    def refuse(database, entries):
        raise sqlite3.OperationalError("database or disk is full")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_file, "_insert", refuse)
        yield


def rig(file, agent="sarsa", **settings):
    return ft.Run(Discrete(5), Discrete(2), agent=agent, out=file, **settings)


def walk(run, steps):
    for step in range(steps):
        run.act(step % 4)
        run.observe(-1.0, step % 4 + 1, step % 4 == 3)


def same_agents(first, second):
    return same_arrays(first.parts.agent.state(), second.parts.agent.state())


def rewrite(file, kind, change):
    """As a forger would, with a checksum that fits."""
    entry = next(iter(list(run_file.read(file, kind))))
    entry = entry._replace(data=change(entry.data))
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (*entry, entry.checksum()))


def test_observe_on_a_full_disk_can_be_repeated_and_counts_once(file):
    run, untroubled = rig(file), rig(None)
    walk(untroubled, 1)
    run.act(0)
    with full_disk():
        for _ in range(2):
            with pytest.raises(ft.FewtrialsError, match="kept in memory"):
                run.observe(-1.0, 1)
    run.observe(-1.0, 1)
    assert run.steps == ft.load(file).steps == 1
    assert same_agents(run, untroubled)


def test_a_rig_gets_no_action_while_a_step_is_unwritten_and_can_move(file, tmp_path):
    run = rig(file)
    run.act(0)
    with full_disk():
        for call in (lambda: run.observe(-1.0, 1), lambda: run.act(1)):
            with pytest.raises(ft.FewtrialsError, match="disk is full"):
                call()
    run.write_to(tmp_path / "elsewhere.ft")
    run.act(1)
    run.observe(-1.0, 2)
    assert ft.load(tmp_path / "elsewhere.ft").step_log.parent.tolist() == [-1, 0]


def test_the_agent_learns_the_step_whose_write_failed(file):
    disk = full_disk()
    env = Corridor(delay=0.006, fault=lambda step: step == 7 and disk.__enter__())
    with pytest.raises(ft.FewtrialsError, match="disk is full") as caught:
        ft.train(env, 20, agent="sarsa", out=file)
    disk.__exit__(None, None, None)
    run, untroubled = caught.value.run, ft.train(Corridor(), 7, agent="sarsa")
    untroubled.abandon()
    run.close()
    assert env.taken == ft.load(file).steps == 7
    assert same_agents(run, untroubled)


@pytest.mark.usefixtures("usual_signals")
def test_ctrl_c_inside_observe_waits_for_the_step(file):
    def forbid(state, action):
        if (state, action) == (1, 0):
            signal.raise_signal(signal.SIGINT)

    run = rig(file, forbid=forbid)
    run.act(0)
    with pytest.raises(KeyboardInterrupt):
        run.observe(-1.0, 1)
    assert ft.load(file).steps == 1


@pytest.mark.usefixtures("usual_signals")
def test_sigterm_ends_training_with_the_step_under_way_kept(file):
    env = Corridor(fault=lambda step: step == 33 and signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit) as caught:
        ft.train(env, 100, agent="sarsa", out=file)
    assert (caught.value.code, env.taken, ft.load(file).steps) == (143, 33, 33)
    assert list(file.parent.iterdir()) == [file]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_an_agent_stopped_half_way_is_neither_saved_nor_used(file):
    def observe_half(step):
        run.parts.agent.state = run.parts.agent.policy = None  # any later use would fail
        raise MemoryError

    run = ft.Run(gym.spaces.Box(0, 4, ()), Discrete(2), out=file)
    walk(run, 6)
    run.act(2)
    run.parts.agent._driver().observe = observe_half
    with pytest.raises(MemoryError):
        run.observe(-1.0, 3)
    run.close()
    assert run.policy(3) == ft.load(file).policy(3)
    walk(run, 4)
    run.close()
    assert ft.load(file).steps == 11


def test_an_abandoned_episode_is_one_for_the_agent_after_a_kill(file):
    run = rig(file)
    walk(run, 2)
    run.save()
    run.abandon()
    walk(run, 4)
    assert same_agents(ft.load(file), run)


def test_what_was_learned_from_steps_left_out_outlives_an_error_and_a_rig(file):
    def stop(summary):
        if summary.steps > 150_000:
            raise RuntimeError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(RuntimeError) as caught:
        patch.setattr(training, "PROGRESS_EVERY", 0)
        ft.train(ft.tabulate("Taxi-v4"), 10**7, agent="q-learning", out=file, progress=stop)
    run = ft.load(file)
    assert run.steps == caught.value.run.steps
    assert same_agents(run, caught.value.run)
    walk(run, 4)
    assert same_agents(ft.load(file), run)


@pytest.mark.parametrize("before", [[], ["precious"]])
def test_a_start_that_fails_makes_and_replaces_no_file(file, before):
    for text in before:
        file.write_text(text)
    env = Corridor(fault=lambda step: 1 / 0)
    with pytest.raises(ZeroDivisionError) as caught:
        ft.train(env, 5, agent="sarsa", out=file, overwrite=True)
    assert [path.read_text() for path in file.parent.iterdir()] == before
    env.fault = None
    caught.value.run.train(3)
    assert ft.load(file).steps == 3


def test_a_file_that_is_deleted_under_a_run_is_missed_and_written_again(file):
    run = rig(file)
    walk(run, 4)
    run.act(0)
    file.unlink()
    with pytest.raises(ft.FewtrialsError, match="Cannot write"):
        run.observe(0.0, 1)
    run.save()
    run.close()
    assert ft.load(file).steps == 5


def test_a_link_is_the_file_that_it_leads_to(file, tmp_path):
    (link := tmp_path / "link.ft").symlink_to(file)
    (loop := tmp_path / "loop.ft").symlink_to(loop)
    with rig(link), pytest.raises(ft.FewtrialsError, match="Another run"):
        ft.load(file).act(0)
    assert link.is_symlink()
    for path, message in ((loop, "Cannot use the path"), (tmp_path, "folder")):
        with pytest.raises(ft.FewtrialsError, match=message):
            rig(path, overwrite=True)


@pytest.mark.parametrize("name", ["forbid", "controller", "model", "advice"])
def test_a_forged_setting_starts_no_code(file, tmp_path, name):
    def name_code(data):
        header = json.loads(data)
        header["settings"][name] = f"{source}:start"
        return json.dumps(header).encode()

    source, witness = tmp_path / "code.py", tmp_path / "ran"
    source.write_text(f"open({str(witness)!r}, 'w').close()")
    rig(file).close()
    rewrite(file, "header", name_code)
    with pytest.raises(ft.FewtrialsError, match="name code"):
        ft.load(file)
    assert not witness.exists()


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("steps", lambda data: np.int64(99).tobytes() + data[8:], "a parent is out of range"),
        ("agent", lambda data: data[:-30], "damaged"),
        ("agent", lambda data: packing.packed({"seen": np.array([99, 0])}), "does not belong"),
        ("header", lambda data: b"[" * 100_000, "damaged"),
        ("progress", lambda data: data.replace(b"[9, 9,", b"[9, 9999999999,"), "steps are missing"),
    ],
)
def test_forged_content_is_refused(file, kind, change, message):
    ft.train(Corridor(), 9, agent="sarsa", out=file)
    rewrite(file, kind, change)
    with pytest.raises(ft.FewtrialsError, match=message):
        ft.load(file)


def test_an_episode_that_never_ends_stops_training_by_episodes(monkeypatch):
    monkeypatch.setattr(training, "LONG_EPISODE", 1)
    monkeypatch.setattr(training, "ENDLESS_EPISODE", 3000)
    env = Corridor(length=10**4)
    with pytest.warns(match="never ends"), pytest.raises(ft.FewtrialsError, match="3,000 steps"):
        ft.train(env, episodes=1, agent="sarsa")
    assert ft.train(gym.wrappers.TimeLimit(env, 4000), episodes=1, agent="sarsa").steps == 4000


class OldStyle(Corridor):
    def reset(self):
        return 0


class Duck:
    reset, step = Corridor.reset, Corridor.step


@pytest.mark.parametrize(
    ("env", "keywords", "message"),
    [
        (OldStyle(), {}, r"reset\(self, \*, seed"),
        (Duck(), {}, "Derive its class"),
        (gym.make_vec("Taxi-v4", 2), {}, "not a vector"),
        (Corridor, {"env_kwargs": {"lenght": 3}}, "lenght"),
        (Corridor, {"env_kwargs": {"max_episode_steps": "x"}}, "whole number"),
        (Corridor, {"forbid": lambda observation: [0]}, r"forbid\(observation, action\)"),
    ],
)
def test_code_of_the_wrong_form_is_refused_with_the_right_one(env, keywords, message):
    with pytest.raises(ft.FewtrialsError, match=message):
        ft.train(env, 5, agent="sarsa", **keywords)


def test_a_rig_learns_no_value_from_a_forbidden_action():
    settings = {"agent": "q-learning", "forbid": lambda state, action: action == 0}
    run = rig(None, **settings)
    walk(run, 40)
    assert same_agents(run, ft.train(Corridor(), 40, **settings))
