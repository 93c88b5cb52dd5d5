"""What a study costs beyond its runs, and what a second core gains.

python benchmarks/studies.py scale     # 10,000 short runs
python benchmarks/studies.py cores     # needs two idle cores, and takes about a minute
python benchmarks/studies.py coverage  # how often the 95% intervals hold the truth
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np

import fewtrials as ft
from fewtrials.study import statistics

RUNS, TRIALS = 10_000, 2000
SHORT = "fewtrials/Maze-v0 --agent q-learning --workers 1"
LONG = "CartPole-v1 --agent sarsa --agent q-learning --steps 20000"


def cost(words: str, out: str | None = None) -> tuple[float, float]:
    """Wall-clock and CPU seconds of the whole command, with its workers and its report."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "fewtrials", "compare", *words.split()]
        before, started = cpu(), time.perf_counter()
        subprocess.run([*command, "--out", out or folder], check=True, capture_output=True)
        return time.perf_counter() - started, cpu() - before


def scale() -> None:
    """Overhead is all the CPU time beyond that of the same calls of `train`."""
    for steps in (25, 500):
        cost(f"{SHORT} --steps {steps} --seeds 1")  # compiles
        ft.train("fewtrials/Maze-v0", steps, agent="q-learning")
        started = time.process_time()
        for seed in range(1000):
            ft.train("fewtrials/Maze-v0", steps, agent="q-learning", seed=seed)
        training = time.process_time() - started
        with tempfile.TemporaryDirectory() as folder:
            fresh, again = (
                cost(f"{SHORT} --steps {steps} --seeds {RUNS}", folder)[1] for _ in "ab"
            )
        whole = 1000 * fresh / RUNS
        print(
            f"{RUNS:,} runs of {steps} steps: {whole:.2f} ms each, of which train takes "
            f"{training:.2f} and the rest {whole - training:.2f}; once kept, {again:.1f} s in all"
        )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(
        f"The largest process took {peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB"
    )


def cores() -> None:
    cost(f"{LONG} --seeds 1")  # compiles
    one, two = (cost(f"{LONG} --seeds 20 --workers {workers}")[0] for workers in (1, 2))
    print(f"40 runs: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f} times as fast")


def coverage() -> None:
    random = np.random.default_rng(0)
    shapes = {
        "normal": lambda n: random.normal(size=n),
        "skewed": lambda n: random.lognormal(size=n),
        "split": lambda n: np.where(random.random(n) < 0.7, 500, 100) + random.normal(size=n),
    }
    print("scores   seeds  interquartile mean  improvement")
    for name, draw in shapes.items():
        middle = statistics.middle_mean(draw(10**6))
        chance = np.mean(draw(10**6) + 1 > draw(10**6))
        for seeds in (5, 10, 30):
            covered = np.zeros(2)
            for _ in range(TRIALS):
                first = statistics.interquartile_mean(draw(seeds))
                second = statistics.improvement([(draw(seeds) + 1, draw(seeds))])
                covered += first.low <= middle <= first.high, second.low <= chance <= second.high
            print(f"{name:8} {seeds:5}  {covered[0] / TRIALS:18.0%}  {covered[1] / TRIALS:11.0%}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scale, cores, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
