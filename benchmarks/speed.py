"""Learning steps a second through `ft.train`, beside JAX; overhead around Gymnasium; start-up.

    python benchmarks/speed.py [--peers FOLDER --peer-python PYTHON]

The peers need an environment of their own, with jax and gymnax. Pin the script to one core.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym

import fewtrials as ft
from fewtrials.study.running.cases import Case
from fewtrials.study.running.runner import Runner

# The settings are those of the peers' scripts.
Q_LEARNING = {"agent": "q-learning", "step_size": 0.1, "discount": 0.99, "epsilon": 0.1}
SARSA = {"agent": "sarsa", "epsilon": 0, "discount": 1, "traces": "accumulating"}
TILES = SARSA | {"values": "tiles", "step_size": 0.01}
RBF = SARSA | {"values": "rbf", "step_size": 0.05}
WORK = {  # the Gymnasium task, settings, compiled steps, and the peer's script and argument
    "Q-learning, Taxi": ("Taxi-v4", Q_LEARNING, 20_000_000, "jax_q_learning.py", "Taxi-v4"),
    "Q-learning, FrozenLake8x8": (
        "FrozenLake8x8-v1", Q_LEARNING, 20_000_000, "jax_q_learning.py", "FrozenLake8x8-v1"
    ),
    "SARSA(λ), tiles": ("MountainCar-v0", TILES, 5_000_000, "jax_sarsa.py", "tiles"),
    "SARSA(λ), RBF": ("MountainCar-v0", RBF, 1_000_000, "jax_sarsa.py", "rbf"),
}  # fmt: skip
GYMNASIUM_STEPS = 50_000


def rates(seed: int, name: str, settings: dict, steps: int) -> dict[str, float]:
    compiled = f"fewtrials/{name}" if name.startswith("Mountain") else ft.tabulate(name)
    for env in (compiled, name):
        ft.train(env, 1000, **settings)
    started = time.process_time()
    ft.train(compiled, steps, seed=seed, **settings)
    rate = steps / (time.process_time() - started)

    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()  # the wall clock, so that waiting for the disk counts
        run = ft.train(name, GYMNASIUM_STEPS, seed=seed, out=Path(folder, "run.ft"), **settings)
        learning = time.perf_counter() - started
    env, actions = gym.make(name), run.step_log.action.tolist()
    env.reset(seed=seed)
    started = time.perf_counter()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    bare = time.perf_counter() - started
    return {"rate": rate, "overhead": (learning - bare) / GYMNASIUM_STEPS}


def peer_rate(python: str, script: Path, argument: str) -> float:
    """The better of one seed and 64 at once."""
    env = os.environ | {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false", "OMP_NUM_THREADS": "1"}
    lines = (subprocess.check_output([python, script, argument, n], env=env) for n in ("1", "64"))
    return max(json.loads(line)["steps_per_s"] for line in lines)


def command_seconds(words: str, cache: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "fewtrials", *words.split()],
            env=os.environ | {"FEWTRIALS_CACHE": cache},
            cwd=folder,
            capture_output=True,
            check=True,
        )
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_args()

    with Runner(out=None, workers=0) as runner:
        for label, (name, settings, steps, script, argument) in WORK.items():
            case = Case(
                {"work": label}, rates, {"name": name, "settings": settings, "steps": steps}
            )
            (results,) = runner.run([case], range(3))
            rate, overhead = (statistics.median(results[key]) for key in ("rate", "overhead"))
            line = f"{label:26} {rate / 1e6:5.1f}M steps/s  {overhead * 1e6:4.1f} µs over Gymnasium"
            if options.peers:
                peer = peer_rate(options.peer_python, options.peers / script, argument)
                line += f"  JAX {peer / 1e6:5.2f}M  ratio {rate / peer:.1f}"
            print(line, flush=True)

    for words in (
        "--help",
        "train Taxi-v4 --steps 1",
        "train MountainCar-v0 --steps 1",
        "train fewtrials/MountainCar-v0 --steps 1 --agent sarsa",
    ):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = command_seconds(words, cache), command_seconds(words, cache)
        print(f"fewtrials {words:56} cold {cold:5.2f} s  warm {warm:4.2f} s", flush=True)


if __name__ == "__main__":
    main()
