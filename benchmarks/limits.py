"""Tries each stated limit at its edge and past it, in a process with capped memory and time.

    python benchmarks/limits.py [WORD]...   # only the cases whose name holds one of the words

Run it twice: the first time includes compiling. It needs Linux.
"""

import contextlib
import json
import os
import resource
import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary

import fewtrials as ft

MEMORY, SECONDS = 4 * 2**30, 60  # of address space and CPU time
STEPS = {"sarsa": 300, "auto": 30}
FEW, TWO = Discrete(10), Discrete(2)


class Drift(gym.Env):
    """Numbers drift with the action, and anything else is drawn anew. An episode has 50 steps."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.state, self.age = self.observation_space.sample(), 0
        return self.state, {}

    def step(self, action):
        fresh, self.age = self.observation_space.sample(), self.age + 1
        if fresh.dtype.kind == "f":
            fresh = 0.9 * self.state + 0.05 * fresh + 0.05 * float(action % 3 - 1)
        self.state = fresh
        return fresh, float(fresh.flat[0] > 0) + action % 2, False, self.age == 50, {}


def numbers(count):
    return Box(-1, 1, (count,))


def train(observations, actions=TWO, *, agent, **settings):
    ft.train(Drift(observations, actions), STEPS[agent], agent=agent, out="run.ft", **settings)
    ft.load("run.ft").policy(observations.sample())


def long_run(steps):
    ft.train("fewtrials/MountainCar-v0", steps, agent="sarsa", keep_steps=True, out="run.ft")
    assert len(ft.load("run.ft").step_log.reward) == steps


def fit(rows, actions):
    import duckdb

    duckdb.sql(
        f"COPY (SELECT n % 7 AS state, n % {actions} AS action, n % 2 AS reward, "
        f"(n + 1) % 7 AS next_state, n % 50 = 49 AS terminated FROM range({rows}) AS rows(n)) "
        "TO 'log.csv'"
    )
    ft.fit("log.csv")


def press(**keywords):
    run = ft.Run(FEW, TWO, agent="tamer")
    run.act(0)
    run.observe(0.0, 1)
    run.feedback(**{"value": 1.0, "step": 0} | keywords)


def message(shown):
    from fewtrials.teach import messages

    times = list(range(shown, 0, -1))
    seen = {"rows": list(range(shown)), "appeared": times, "left": times}
    messages.read(json.dumps({"type": "press", "key": "a", "good": True, "stamp": 0} | seen))


def study(text="", tasks=1, **keys):
    listed = ", ".join(f"{{ env = 'fewtrials/Maze7x7-v0', name = '{n}' }}" for n in range(tasks))
    Path("study.toml").write_text(f"agent = 'q-learning'\ntasks = [{listed}]\n{text}")
    ft.compare("study.toml", workers=0, **{"seeds": 2, "steps": 1000} | keys)


def both(name, attempt, within, past):
    yield f"{name}: {within:,}", partial(attempt, within), True
    yield f"{name}: {past:,}", partial(attempt, past), False


def cases():
    """A name, what to try, and whether that should work."""
    for agent in ("sarsa", "auto"):
        run = partial(train, agent=agent)
        for name, attempt, within in (
            ("actions, 10 states", lambda n, run=run: run(FEW, Discrete(n)), 4096),
            ("actions, 2 numbers", lambda n, run=run: run(numbers(2), Discrete(n)), 4096),
            ("numbers", lambda n, run=run: run(numbers(n)), 256),
            ("cells of a grid", lambda n, run=run: run(Box(0, 9, (1, n), np.uint8)), 4096),
            ("history", lambda n, run=run: run(FEW, history=n), 128),
        ):
            yield from both(f"{agent}, {name}", attempt, within, within + 1)
        yield (
            f"{agent}, 256 numbers and 4,096 actions",
            partial(run, numbers(256), Discrete(4096)),
            True,
        )
        yield f"{agent}, 256 flags", partial(run, MultiBinary(256)), True
        yield (
            f"{agent}, new states, 4,096 actions",
            partial(run, Discrete(2**53), Discrete(4096)),
            True,
        )
        yield from both(f"{agent}, states", lambda n, run=run: run(Discrete(n)), 2**53, 2**53 + 2)
    sarsa = partial(train, agent="sarsa")
    yield "flags of an action: 300,000", partial(sarsa, FEW, MultiBinary(300_000)), False
    yield (
        "table: 16,384 states, 4,096 actions",
        partial(sarsa, Discrete(2**14), Discrete(4096)),
        True,
    )
    yield from both(
        "tiles, actions", lambda n: sarsa(numbers(6), Discrete(n), values="tiles"), 256, 257
    )
    yield from both("rbf, numbers", lambda n: sarsa(numbers(n), values="rbf"), 12, 40)
    yield from both(
        "network, inputs", lambda n: sarsa(Discrete(n), values="network"), 2**14, 2**14 + 1
    )
    yield from both(
        "network, units", lambda n: sarsa(numbers(8), values="network", hidden=(n, n)), 2040, 2050
    )
    yield "stored steps: 5,000,000", partial(long_run, 5_000_000), True
    yield "log, rows: 1,000,000", partial(fit, 10**6, 2), True
    yield from both("log, actions", lambda n: fit(20_000, n), 4096, 4097)
    yield from both("log, rows with 4,096 actions", lambda n: fit(n, 4096), 2**16, 2**16 + 1)
    yield from both("press, size", lambda n: press(value=n), 10**12, 10**12 + 1)
    yield from both("press, letters of a key", lambda n: press(key="k" * n), 1000, 1001)
    yield from both("page, steps of a press", message, 200, 201)
    yield from both("study, checkpoints", lambda n: study(checkpoints=n), 1000, 1001)
    yield from both("study, bytes", lambda n: study("#" * (n - 100)), 2**20, 2**20 + 200)
    yield "study, tasks: 201", partial(study, tasks=201), False
    yield "study, runs: 200,001", partial(study, seeds=200_001), False


def capped(attempt):
    """What came of it, its CPU time and its peak memory in MB."""
    reader, writer = os.pipe()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if not (child := os.fork()):
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
            resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
            try:
                attempt()
                outcome = "works"
            except ft.FewtrialsError as error:
                outcome = f"refused: {error}"
            except Exception as error:
                outcome = f"failed: {error!r}"
            os.write(writer, outcome[:110].encode())
            os._exit(0)
        os.close(writer)
        usage = os.wait4(child, 0)[2]
    with os.fdopen(reader) as said:
        return said.read() or "killed", usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    ft.train(Drift(FEW, TWO), 1, agent="sarsa")  # so that no case pays for the imports
    surprises = 0
    for name, attempt, works in cases():
        if any(word in name for word in sys.argv[1:] or [""]):
            outcome, seconds, megabytes = capped(attempt)
            surprise = not outcome.startswith("works" if works else "refused")
            surprises += surprise
            mark = "!" if surprise else " "
            print(f"{mark} {name:44} {seconds:5.1f} s {megabytes:5.0f} MB  {outcome}", flush=True)
    sys.exit(surprises > 0)


if __name__ == "__main__":
    main()
