"""Kills commands, fills a disk and damages run files. It stops at the first broken promise.

    python benchmarks/faults.py kills [--share 0.1]   # 200 kills, or that share of them
    python benchmarks/faults.py disk FOLDER           # an empty file system of about 256 kB
    python benchmarks/faults.py damage
    NUMBA_BOUNDSCHECK=1 python benchmarks/faults.py bounds

Each process after a kill goes on with the killed one's file, so that is tested each time too.
"""

import argparse
import itertools
import json
import math
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from limits import Drift, numbers
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from witness import Witnessed, read_diary

import fewtrials as ft
from fewtrials.memory.record import TAKEN
from fewtrials.run.storage.file import read

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from classroom import PATIENCE, Server, wait_until
from toys import same_arrays

WITNESSED = f"{Path(__file__).resolve().with_name('witness.py')}:Witnessed"
SLOW = 0.01  # seconds a step
# The task, its delay (None: compiled, with no witness), the agent and the number of kills.
TRAININGS = [
    ("Taxi-v4", SLOW, "q-learning", 25),
    ("MountainCar-v0", SLOW, "sarsa", 25),
    ("CartPole-v1", 0.0, "sarsa", 25),
    ("fewtrials/MountainCar-v0", None, "sarsa", 20),
    ("FrozenLake8x8-v1", SLOW, "auto", 20),
    ("MountainCar-v0", SLOW, "auto", 10),
]
LESSON_KILLS, STUDY_KILLS = 40, 35
EARLY = 0.2  # the share of kills that fall anywhere in the start-up, and not after it
chance = random.Random(0)


def start(*words):
    command = [sys.executable, "-m", "fewtrials", *map(str, words)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, start_new_session=True)


def finish(*words, status=0):
    process = start(*words, "--json")
    output, errors = process.communicate(timeout=3 * PATIENCE)
    assert process.returncode == status and "Traceback" not in errors, errors
    return json.loads(output)


class Killer:
    """It learns how long a command takes to get going, so as to hit the start-up too."""

    def __init__(self):
        self.start_up = None

    def kill(self, words, has_progress, committed):
        """Returns what was committed just before."""
        process, started = start(*words), time.monotonic()
        try:
            if self.start_up and chance.random() < EARLY:
                time.sleep(chance.uniform(0.5, 1) * self.start_up)
            else:
                wait_until(lambda: process.poll() is not None or has_progress())
                self.start_up = min(self.start_up or math.inf, time.monotonic() - started)
                time.sleep(chance.uniform(0, 0.3))
            assert process.poll() is None, process.communicate()
            return committed()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            assert "Traceback" not in (errors := process.communicate()[1]), errors


def steps_in(file):
    entries = read(file, "progress") if file.exists() else ()
    return sum(json.loads(entry.data)["counts"][TAKEN] for entry in entries)


def kill_training(folder, task, delay, agent, kills):
    file, diary, killer = folder / "run.ft", folder / "diary", Killer()
    keywords = {"task": task, "delay": delay, "diary": diary}
    env = [WITNESSED, *(f"--env-kwarg={key}={value}" for key, value in keywords.items())]
    env, again = ([task], []) if delay is None else (env, ["--env", *env])
    losses = [(0, 0.0)]
    for _ in range(kills):
        diary.write_bytes(b"")
        before = steps_in(file)
        first = ["train", *env, "--agent", agent, "--steps", 10**10, "--out", file]
        committed = killer.kill(
            ["resume", file, *again] if file.exists() else first,
            lambda before=before: diary.stat().st_size or steps_in(file) > before,
            lambda: steps_in(file),
        )
        assert steps_in(file) >= committed >= before
        if file.exists():
            run = ft.load(file, out=False)
            if delay is not None:
                losses.append(loss(run, before, diary))
    steps, seconds = np.max(losses, axis=0)
    assert steps <= 1 if delay else seconds <= 0.1, losses
    assert finish("resume", file, *again, "--steps", 3)["steps"] == run.steps + 3
    assert sorted(folder.iterdir()) == [diary, file]
    lost = "nothing committed" if delay is None else f"at most {steps:.0f} steps, {seconds:.3f} s"
    return f"train {task}, {agent}, delay {delay}: {kills} kills, lost {lost}"


def loss(run, before, diary):
    """The steps that were taken and not kept, and the time that they span."""
    times, actions, rewards = read_diary(diary)
    kept = run.steps - before
    assert np.array_equal(run.step_log.action[before:], actions[:kept])
    assert np.array_equal(run.step_log.reward[before:], rewards[:kept])
    # The last may have come after a pause in which no step was taken.
    return len(times) - kept, np.ptp(times[kept:-1]) if len(times) > kept + 1 else 0.0


def kill_lesson(folder, kills):
    keys, saved, last_row = itertools.count(), set(), -1
    for number in range(kills):
        words = ["lesson.ft"] if number else ["fewtrials/MountainCar-v0", "--out", "lesson.ft"]
        server = Server(folder, *words)
        try:
            with suppress(ConnectionClosed), teacher_of(server) as ask:
                ask({"type": "step"}, "frame")
                threading.Timer(chance.uniform(0, 0.4), server.process.kill).start()
                while True:
                    frame, key = ask({"type": "step"}, "frame"), f"press-{next(keys)}"
                    if frame["row"] is not None and frame["row"] >= 0:
                        last_row = frame["row"]
                        seen = {"rows": [last_row], "appeared": [0.4], "left": [0]}
                        press = {"type": "press", "key": key, "good": True, "stamp": frame["stamp"]}
                        saved.add(ask(press | seen, "saved")["key"])
                    time.sleep(0.005)
            assert "Traceback" not in (said := server.wait()), said
        finally:
            server.process.kill()
        run = server.run()
        counts = Counter(press.key for press in run.presses)
        assert run.steps > last_row and saved <= counts.keys() and set(counts.values()) <= {1}
    return f"teach: {kills} kills, all {len(saved):,} acknowledged presses kept, none twice"


@contextmanager
def teacher_of(server):
    def ask(message, kind):
        connection.send(json.dumps(message))
        return hear(kind)

    def hear(kind):
        while (answer := json.loads(connection.recv(PATIENCE)))["type"] != kind:
            pass
        return answer

    address = server.address.replace("http", "ws") + "socket"
    origin = f"http://127.0.0.1:{server.port}"
    with connect(address, origin=origin, proxy=None, max_queue=None) as connection:
        hear("frame")
        yield ask


def kill_study(folder, kills):
    def words(name, workers):
        task = ["--env-kwarg=task=FrozenLake-v1", "--env-kwarg=delay=0.002"]
        sizes = ["--steps=20", "--checkpoints=2", "--evaluation-episodes=2", "--final-episodes=2"]
        places = ["--out", folder / name, "--workers", workers, "--seeds", 10 + 4 * kills]
        return ["compare", WITNESSED, "--agent=q-learning", *task, *sizes, *places]

    def kept(name="killed"):
        address = f"{(folder / name / 'runs.sqlite').as_uri()}?mode=rw"
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(address, uri=True)) as db:
            return set(db.execute("SELECT * FROM runs"))
        return set()

    killer = Killer()
    for number in range(kills):
        before = kept()
        command = words("killed", workers=int(number % 5 == 4))
        committed = killer.kill(command, lambda before=before: kept() > before, kept)
        assert before <= committed <= kept()
    survivors = kept()
    assert finish(*words("killed", 0))["summary"] == finish(*words("unbroken", 0))["summary"]
    assert survivors <= kept() == kept("unbroken")
    return f"compare: {kills} kills, {len(survivors)} runs kept, results equal an unbroken study's"


def kill_all(share):
    trials = [(kill_training, *training) for training in TRAININGS]
    for trial, *arguments, kills in [
        *trials,
        (kill_lesson, LESSON_KILLS),
        (kill_study, STUDY_KILLS),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            print(trial(Path(folder), *arguments, math.ceil(share * kills)), flush=True)


def fill_disk(folder):
    """The ballast leaves the run more or less room, and is then removed to let it go on."""
    file, ballast = folder / "run.ft", folder / "ballast"
    for delay, room in itertools.product((SLOW, 0.0), (0, 40_000, 100_000, 140_000)):
        with tempfile.NamedTemporaryFile() as diary:
            disk = os.statvfs(folder)
            ballast.write_bytes(bytes(disk.f_bavail * disk.f_frsize - room))
            keywords = {"task": "Taxi-v4", "delay": delay, "diary": diary.name}
            env = [WITNESSED, *(f"--env-kwarg={key}={value}" for key, value in keywords.items())]
            words = ["train", *env, "--agent=q-learning", "--steps", 10**6, "--out", file]
            assert "Cannot write" in finish(*words, status=2)["error"]
            ballast.unlink()
            taken = len(read_diary(diary.name)[0])
            steps, seconds = taken, 0.0
            if file.exists():
                steps, seconds = loss(ft.load(file, out=False), 0, diary.name)
                assert (
                    finish("resume", file, "--env", *env, "--steps=2")["steps"] == taken - steps + 2
                )
                file.unlink()
            assert (steps <= 1 if delay else seconds <= 0.1) and not any(folder.iterdir())
            print(f"delay {delay}, {room:,} bytes free: {taken:,} steps taken, {steps} lost")


def damaged_copies(content):
    for end in range(0, len(content), max(1, len(content) // 200)):
        yield content[:end]
    for _ in range(600):
        size = chance.choice([1, 1, 8, 512, 4096])
        # Half of them hit the start of a page, where SQLite keeps its pointers.
        place = chance.randrange(len(content))
        place = place // 4096 * 4096 + place % 128 if chance.random() < 0.5 else place
        noise = chance.choice([bytes(size), chance.randbytes(size)])
        yield (content[:place] + noise + content[place + size :])[: len(content)]


def everything_in(run):
    state = run.parts.agent.state() | run.step_log._asdict()
    return state | {"returns": run.episode_log.total, "presses": np.array(repr(run.presses))}


def damage(folder):
    file, copy = folder / "run.ft", folder / "copy.ft"
    for agent in ("q-learning", "auto", "tamer"):
        run = ft.train(
            Witnessed("FrozenLake-v1", 0.006), 150, agent=agent, out=file, overwrite=True
        )
        for step in range(20 * (agent == "tamer")):
            run.feedback(1.0, step=step)
        whole, outcomes = everything_in(ft.load(file)), Counter()
        for content in damaged_copies(file.read_bytes()):
            copy.write_bytes(content)
            try:
                assert same_arrays(everything_in(ft.load(copy)), whole), "silently different"
                outcomes["read exactly as before"] += 1
            except ft.FewtrialsError:
                outcomes["refused"] += 1
        print(f"{agent}: {dict(outcomes)}")


@ft.compiled
class Stray(NamedTuple):
    """Rules that read past the end of their state."""

    entry: int

    def start(self, state, random):
        state[0] = 0.0

    def move(self, state, action, random):
        return state[self.entry], False

    def allow(self, state, mask):
        pass


def check_bounds():
    try:
        ft.train(ft.CompiledEnv(Stray(1), gym.spaces.Box(0, 1, (1,)), actions=2), 5, agent="sarsa")
    except IndexError:
        print("An index past the end is noticed.")
    else:
        sys.exit("Indices are not checked. Set NUMBA_BOUNDSCHECK=1.")
    maze, car = "fewtrials/Maze7x7-v0", "fewtrials/MountainCar-v0"
    with tempfile.TemporaryDirectory() as folder:
        file, lesson = Path(folder) / "run.ft", Path(folder) / "lesson.ft"
        taught = ft.train("MountainCar-v0", 300, agent="tamer", out=lesson)
        for step in range(0, 300, 3):
            taught.feedback(step % 2 - 0.5, step=step)
        for env, steps, settings in (
            ("Blackjack-v1", 3000, {"agent": "q-learning"}),
            (car, 5000, {"agent": "sarsa"}),
            ("MountainCar-v0", 1000, {"agent": "sarsa", "values": "rbf"}),
            ("CartPole-v1", 1000, {"agent": "q-learning", "values": "network"}),
            ("MountainCar-v0", 500, {"agent": "sarsa", "advice": lesson}),
            (maze, 3000, {"agent": "td"}),
            (maze, 3000, {"agent": "phasewise", "restore": True}),
            (maze, 1000, {"agent": "offline-q"}),
            ("FrozenLake-v1", 500, {"agent": "fitted-q"}),
            ("Taxi-v4", 500, {}),
            ("FrozenLake-v1", 500, {"restore": True}),
            ("MountainCar-v0", 120, {"effort": 0.1}),
            (many_numbers, 60, {"effort": 0.1}),
        ):
            ft.train(env, steps, out=file, overwrite=True, **settings)
            run = ft.load(file, env).train(steps // 10)
            run.evaluate(2, cap=100)
            print(f"{run!r} {settings}: no index error", flush=True)


def many_numbers():
    """So many that `auto` uses its network."""
    return Drift(numbers(64), gym.spaces.Discrete(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=["kills", "disk", "damage", "bounds"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--share", type=float, default=1.0)
    options = parser.parse_args()
    if options.fault == "kills":
        kill_all(options.share)
    elif options.fault == "bounds":
        check_bounds()
    elif options.fault == "disk":
        if not options.folder or not options.folder.is_mount():
            parser.error("disk needs the mount point of a small file system")
        fill_disk(options.folder)
    else:
        with tempfile.TemporaryDirectory() as folder:
            damage(Path(folder))


if __name__ == "__main__":
    main()
