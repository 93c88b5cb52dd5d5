"""CPU time of each command and public function, at a usual size and at ten times that.

    python benchmarks/interfaces.py [start] [commands] [functions] [rig] [--cold] [--only TEXT]

Each row has a process of its own. "First" is its first use there, with the compiled code on disk,
and "warm" its second. `--cold` adds the first use with an empty cache, which takes some minutes.
`reproduce` is timed on its experiments' pages.
"""

import argparse
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np

import fewtrials as ft
from fewtrials.agents import AGENTS

SCALES = 1, 10
TASKS = {"cart": ("CartPole-v1", 500), "taxi": ("Taxi-v4", 3000)}  # and the usual steps
LOG_ROWS = 5000

# A number in braces grows with the scale.
COMMANDS = [
    "--help",
    "settings auto",
    "train CartPole-v1 --steps {500} --out new.ft",
    "train Taxi-v4 --steps {3000} --out new.ft",
    "train fewtrials/MountainCar-v0 --agent sarsa --steps {200000} --out new.ft",
    "resume cart-{500}.ft --steps 100 --out new.ft",
    "resume taxi-{3000}.ft --steps 100 --out new.ft",
    "evaluate cart-500.ft --episodes {10}",
    "evaluate taxi-3000.ft --episodes {100}",
    "fit cart-{5000}.csv --out new.ft",
    "fit taxi-{5000}.csv --out new.ft",
    "export taxi-{3000}.ft --to new.csv",
    "export taxi-{3000}.ft --to new.py",
    "report cart-{500}.ft --out new",
    "report taxi-{3000}.ft --out new",
    "compare FrozenLake-v1 --agent sarsa --agent td --steps 1000 --seeds {5} --workers 0 --out new",
    "teach MountainCar-v0 --no-open",
]


def filled(words: str, scale: int) -> str:
    pieces = words.replace("}", "{").split("{")
    return "".join(str(int(p) * scale) if n % 2 else p for n, p in enumerate(pieces))


def prepared(name: str) -> str:
    """A run of `auto` or a log of random steps, made when it is first asked for."""
    task, _, steps = Path(name).stem.partition("-")
    if task in TASKS and not Path(name).exists():
        if name.endswith(".ft"):
            ft.train(TASKS[task][0], int(steps), out=name).close()
        else:
            ft.train(TASKS[task][0], int(steps), agent="q-learning", epsilon=1).export(name)
    return name


def loaded(task: str, scale: int) -> ft.Run:
    return ft.load(prepared(f"{task}-{TASKS[task][1] * scale}.ft"), out=False)


def taught(scale: int) -> ft.Run:
    teacher = ft.SimulatedTeacher(lambda state: 2 if state[1] > 0 else 0)
    return ft.train("MountainCar-v0", 1000 * scale, agent="tamer", teacher=teacher)


def ring(scale: int) -> tuple[list[Any], Any]:
    """The tables of a walk round 1,000 states."""
    size = 1000 * scale

    def walk(state: int, way: int) -> list[tuple[float, int, float, bool]]:
        return [(0.9, (state + way) % size, -1.0, state == 0), (0.1, state, -1.0, False)]

    return [[walk(state, 1), walk(state, -1)] for state in range(size)], np.full(size, 1 / size)


def with_run(task: str) -> dict[str, Callable[[int], Callable[[], object]]]:
    env, steps = TASKS[task]
    seen = gym.make(env).reset(seed=0)[0]
    return {
        f"`ft.train`, {steps:,} steps": lambda scale: partial(ft.train, env, steps * scale),
        "`ft.load` of those": lambda scale: partial(loaded, task, scale),
        "`run.save`": lambda scale: partial(loaded(task, scale).save, "new.ft"),
        "`run.summary`": lambda scale: loaded(task, scale).summary,
        "`run.support`": lambda scale: partial(loaded(task, scale).support, seen),
        "`run.export` as CSV": lambda scale: partial(loaded(task, scale).export, "new.csv"),
        "`run.evaluate`, 10 episodes": lambda scale: partial(loaded(task, 1).evaluate, 10 * scale),
        f"`ft.fit`, {LOG_ROWS:,} rows": lambda scale: partial(
            ft.fit, prepared(f"{task}-{LOG_ROWS * scale}.csv")
        ),
    }


# Each takes the scale, makes what is needed, and returns the call that is timed.
FUNCTIONS: dict[str, Callable[[int], Callable[[], object]]] = {
    **{f"{TASKS[task][0]}: {name}": job for task in TASKS for name, job in with_run(task).items()},
    "A lesson of 1,000 steps": lambda scale: partial(taught, scale),
    "`run.feedback` after it": lambda scale: partial(taught(scale).feedback, 1, step=-1),
    "`run.demonstrate`": lambda scale: taught(scale).demonstrate,
    "`run.undo`, and the next `policy`": lambda scale: partial(undo, taught(scale)),
    "`run.refit`": lambda scale: partial(taught(scale).refit, credit="gamma"),
    "`ft.compare`, 2 agents, 5 seeds": lambda scale: partial(
        ft.compare, "FrozenLake-v1", agents=["sarsa", "td"], steps=1000, seeds=5 * scale,
        workers=0, progress=False,
    ),
    "`ft.tabulate`, 400 states": lambda scale: partial(
        ft.tabulate, gym.make("FrozenLake-v1", desc=["S" + "F" * 19] * 20 * scale)
    ),
    "`ft.TableEnv`, 1,000 states": lambda scale: partial(ft.TableEnv, *ring(scale)),
    "`ft.value_iteration` on it, γ = 0.99": lambda scale: partial(
        ft.value_iteration, ft.TableEnv(*ring(scale)).tables, 0.99
    ),
    "`ft.finite_horizon`, 200 steps": lambda scale: partial(
        ft.finite_horizon, ft.TableEnv(*ring(scale)).tables, 200
    ),
}  # fmt: skip


def undo(run: ft.Run) -> None:
    run.undo()
    run.policy([-0.5, 0.0])


def clear_output() -> None:
    for path in Path().glob("new*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def timed(call: Callable[[], object]) -> tuple[float, Any]:
    started = time.process_time()
    result = call()
    return time.process_time() - started, result


def function_seconds(name: str, scales: tuple[int, ...]) -> list[float]:
    seconds = []
    for scale in scales:
        clear_output()
        seconds.append(timed(FUNCTIONS[name](scale))[0])
    return seconds


def command_seconds(words: str) -> float:
    clear_output()
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "fewtrials", *words.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        if words.startswith("teach"):  # it is ready when it prints its address
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    if process.returncode and not words.startswith("teach"):
        raise RuntimeError(f"{words}: {errors.decode()}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def rig_seconds(name: str, steps: int) -> dict[str, list[float]]:
    """Of every call, on a rig that `auto` drives and whose run has a file."""
    env, seconds = gym.make(name), {}

    def call(label: str, method: Callable[..., Any], *arguments: Any) -> Any:
        took, result = timed(partial(method, *arguments))
        seconds.setdefault(label, []).append(took)
        return result

    clear_output()
    with call(
        "`ft.Run`", partial(ft.Run, out="new.ft"), env.observation_space, env.action_space
    ) as run:
        observation, _ = env.reset(seed=0)
        for _ in range(steps):
            observation, reward, *ends, _ = env.step(call("`act`", run.act, observation))
            label = "`observe`, last of an episode" if any(ends) else "`observe`"
            call(label, run.observe, reward, observation, *ends)
            if any(ends):
                observation, _ = env.reset()
        call("`policy`, first after training", run.policy, observation)
        for seen in run.step_log.observation[-500:]:
            call("`policy`", run.policy, run.parts.sensor.decode(seen))
    return seconds


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


@contextmanager
def empty_cache() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, FEWTRIALS_CACHE=cache):
        yield


def cold_and_warm(words: str, cold: bool) -> tuple[float | None, float]:
    with empty_cache() if cold else nullcontext():
        first, second = command_seconds(words), command_seconds(words)
    return first if cold else None, second


def shown(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{float(f'{1000 * seconds:.2g}'):g} ms"


def heading(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|{' --- |' * len(names)}")


def row(name: str, *seconds: float | None) -> None:
    print(f"| {name} | {' | '.join(map(shown, seconds))} |", flush=True)


def start(options: argparse.Namespace) -> None:
    heading("`fewtrials train` for one step", "Cold", "Warm")
    for agent in AGENTS:
        numbers = "fewtrials/MountainCar-v0" if agent == "td" else "MountainCar-v0"
        for env in ("FrozenLake-v1", numbers):
            if options.only in (name := f"`{agent}`, {env}"):
                words = f"train {env} --agent {agent} --steps 1 --out new.ft"
                row(name, *cold_and_warm(words, options.cold))


def commands(options: argparse.Namespace) -> None:
    heading("`fewtrials ...`", "Cold", "Warm", "× 10")
    for words in (words for words in COMMANDS if options.only in words):
        sized = list(dict.fromkeys(filled(words, scale) for scale in SCALES))
        for word in " ".join(sized).split():
            prepared(word)
        cold, warm = cold_and_warm(sized[0], options.cold)
        larger = command_seconds(sized[1]) if sized[1:] else None
        row(f"`{words.split(' --out')[0]}`", cold, warm, larger)


def functions(options: argparse.Namespace) -> None:
    heading("Function", "Cold", "First", "Warm", "× 10")
    for name in (name for name in FUNCTIONS if options.only in name):
        for task, (env, steps) in TASKS.items():  # here, so that "first" is really the first
            for scale in SCALES if env in name else ():
                prepared(f"{task}-{steps * scale}.ft")
                prepared(f"{task}-{LOG_ROWS * scale}.csv")
        with empty_cache():
            cold = apart(function_seconds, name, (1,))[0] if options.cold else None
        row(name, cold, *apart(function_seconds, name, (1, *SCALES)))


def rig(options: argparse.Namespace) -> None:
    heading("On a rig", "First call", "Median", "Longest")
    for env, steps in (("CartPole-v1", 2000), ("Acrobot-v1", 2000), ("Taxi-v4", 5000)):
        if options.only in env:
            for name, each in apart(rig_seconds, env, steps).items():
                row(f"{env}: {name}", each[0], np.median(each), max(each))


def main() -> None:
    tables = {table.__name__: table for table in (start, commands, functions, rig)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(tables)}; by default all")
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--only", default="", help="the rows that have this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in options.tables or tables:
            tables[name](options)


if __name__ == "__main__":
    main()
