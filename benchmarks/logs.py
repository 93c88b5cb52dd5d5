"""The figures of docs/logs.md.

python benchmarks/logs.py scale ROWS     time and memory to load and to fit a log
python benchmarks/logs.py cartpole       the score from 5,000 random steps
python benchmarks/logs.py maze           fitted-q with a network, five obstacles
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time

import duckdb
import gymnasium as gym
import numpy as np

import fewtrials as ft

STATES = 10_000
MAZE_STEPS = 8000


def finite_log(rows: int) -> dict[str, np.ndarray]:
    """Episodes of a random task: 4 actions, 8 outcomes each, and a chance of 2% to end."""
    draws = np.random.default_rng(0)
    outcomes, rewards = draws.integers(STATES, size=(STATES, 4, 8)), draws.normal(size=(STATES, 4))
    action, luck = draws.integers(4, size=(1000, rows // 1000)), draws.integers(8, size=rows)
    state = np.zeros((1000, rows // 1000 + 1), np.int64)
    state[:, 0] = draws.integers(STATES, size=1000)
    for step, drawn in enumerate(luck.reshape(-1, 1000)):
        state[:, step + 1] = outcomes[state[:, step], action[:, step], drawn]
    now, action = state[:, :-1].ravel(), action.ravel()
    columns = {"state": now, "action": action, "reward": rewards[now, action].round(4)}
    return columns | {"next_state": state[:, 1:].ravel(), "terminated": draws.random(rows) < 0.02}


def numeric_log(rows: int) -> dict[str, np.ndarray]:
    draws = np.random.default_rng(0)
    walk = draws.normal(size=(4, rows + 1)).astype(np.float32)
    columns = {f"x{n}": entry[:-1] for n, entry in enumerate(walk)}
    columns |= {"action": draws.integers(2, size=rows), "reward": np.ones(rows)}
    columns |= {f"next_x{n}": entry[1:] for n, entry in enumerate(walk)}
    return columns | {"terminated": draws.random(rows) < 0.05}


def scale(rows: str = "1000000") -> None:
    """Each step has a process of its own, whose peak memory is then that step's."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("finite.csv", "finite.parquet", "numeric.csv"):
            path = Path(folder) / name
            for step in ("write", "load", "fit")[: 3 if "finite" in name else 2]:
                subprocess.run([sys.executable, __file__, step, path, rows], check=True)
            path.unlink()


def write(path: str, rows: str) -> None:
    duckdb.register("log", (finite_log if "finite" in Path(path).name else numeric_log)(int(rows)))
    duckdb.execute(f"COPY log TO '{path}'")


def load(path: str, rows: str) -> None:
    from fewtrials.run.fit import _stored
    from fewtrials.run.logs.options import LogSettings

    started = process_time()
    _stored([path], LogSettings(), (None, None), {}, {})
    report(f"{Path(path).name}: load {int(rows):,} rows", process_time() - started)


def fit(path: str, rows: str) -> None:
    ft.fit(path, out=f"{path}.ft").summary()
    report(f"{Path(path).name}: start, load, fit and save", process_time())


def report(what: str, seconds: float) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{what}: {seconds:.1f} s, {peak:,.0f} MB")


def cartpole(agent: str = "auto") -> None:
    for seed in range(10):
        env, draws, rows = gym.make("CartPole-v1"), np.random.default_rng(seed), []
        state, _ = env.reset(seed=seed)
        for action in draws.integers(2, size=5000).tolist():
            then, reward, terminated, truncated, _ = env.step(action)
            rows.append({"s": state, "a": action, "r": reward, "s2": then, "done": terminated})
            state = env.reset()[0] if terminated or truncated else then
        started = process_time()
        run = ft.fit(rows, agent=agent, seed=seed)
        seconds = process_time() - started
        print(f"seed {seed}: {run.evaluate(20, env=env).mean_return:.1f}, fitted in {seconds:.1f} s")


def maze(seeds: str = "30") -> None:
    """The share of all starts that reach the goal, and again after half as many steps more."""
    for seed in range(int(seeds)):
        env, shares = gym.make("fewtrials/Maze-v0", obstacles=5), []
        run = ft.train(env, steps=0, agent="fitted-q", values="network", seed=seed)
        for steps in (MAZE_STEPS, MAZE_STEPS // 2):
            run.train(steps)
            shares.append(np.mean([reaches(run, start) for start in env.unwrapped.starts]))
        print(f"seed {seed}: {shares[0]:.3f}, then {shares[1]:.3f}", flush=True)


def reaches(run: ft.Run, start: np.ndarray) -> bool:
    env = gym.make("fewtrials/Maze-v0", obstacles=5, starts=[start])
    place, _ = env.reset()
    while True:
        place, _, terminated, truncated, _ = env.step(run.policy(place))
        if terminated or truncated:
            return not place.any()


if __name__ == "__main__":
    steps = {f.__name__: f for f in (scale, write, load, fit, cartpole, maze)}
    steps[sys.argv[1]](*sys.argv[2:])
