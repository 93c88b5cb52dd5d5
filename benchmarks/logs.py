"""The figures of docs/logs.md.

python benchmarks/logs.py scale ROWS     time and memory to load and to fit a log
python benchmarks/logs.py cartpole       the score from 5,000 random steps
python benchmarks/logs.py maze SEEDS HOW a network and five obstacles, online or offline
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
from fewtrials.tasks.maze import MOVES

STATES = 10_000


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


def random_log(env: gym.Env, steps: int, seed: int) -> list[dict[str, object]]:
    rows, (state, _) = [], env.reset(seed=seed)
    for action in np.random.default_rng(seed).integers(env.action_space.n, size=steps).tolist():
        then, reward, terminated, truncated, _ = env.step(action)
        flags = {"terminated": terminated, "truncated": truncated}
        rows.append(
            {"state": state, "action": action, "reward": reward, "next_state": then} | flags
        )
        state = env.reset()[0] if terminated or truncated else then
    return rows


def cartpole() -> None:
    for seed in range(10):
        env = gym.make("CartPole-v1")
        rows, started = random_log(env, 5000, seed), process_time()
        run = ft.fit(rows, seed=seed)
        seconds = process_time() - started
        print(
            f"seed {seed}: {run.evaluate(20, env=env).mean_return:.1f}, fitted in {seconds:.1f} s"
        )


def maze(seeds: str = "30", how: str = "online") -> None:
    """The share of all starts that reach the goal, and again after half as many steps more."""
    for seed in range(int(seeds)):
        env = gym.make("fewtrials/Maze-v0", obstacles=5)
        settings = {"agent": "fitted-q", "values": "network", "seed": seed}
        if how == "online":
            run = ft.train(env, steps=0, **settings)
            runs = (run.train(steps) for steps in (8000, 4000))
        else:
            rows = random_log(env, 30_000, seed)
            runs = (ft.fit(rows[:steps], **settings) for steps in (20_000, 30_000))
        shares = [share_reached(run, env.unwrapped) for run in runs]
        print(f"seed {seed}: {shares[0]:.3f}, then {shares[1]:.3f}", flush=True)


def share_reached(run: ft.Run, maze: gym.Env) -> float:
    def reaches(place: np.ndarray) -> bool:
        for _ in range(maze.horizon):
            place = place + MOVES[run.policy(place)]
            if maze.blocked[*(place + maze.edge)] or not place.any():
                return not place.any()
        return False

    return float(np.mean([reaches(start) for start in maze.starts]))


if __name__ == "__main__":
    steps = {f.__name__: f for f in (scale, write, load, fit, cartpole, maze)}
    steps[sys.argv[1]](*sys.argv[2:])
