"""`auto` on numeric observations.

python benchmarks/numeric.py steps [TASK ...]      # real steps until the policy first passes
python benchmarks/numeric.py classic [TASK ...]    # the same for the best of the classic learners
python benchmarks/numeric.py budget TASK:STEPS ... # seeds that pass after exactly that many steps
python benchmarks/numeric.py ablation              # the same with one part left out at a time
python benchmarks/numeric.py cost                  # time against steps, and time to answer
"""

import argparse
import contextlib
import functools
import math
import time
from typing import Any
from unittest import mock

import numpy as np
from numeric_tasks import TASKS

import fewtrials as ft
from fewtrials.agents.auto import numeric
from fewtrials.models.numeric.kernels import straight
from fewtrials.run.start import prepare
from fewtrials.spaces.sensor import Sensor
from fewtrials.study import statistics
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.cases import Case
from fewtrials.study.running.runner import Runner

FIRST_CHECK = 50  # steps; each further check comes after twice as many
CLASSIC = [
    {"agent": agent, "tiles": tiles, "trace_decay": 0.9, "step_size": step, "epsilon": epsilon}
    for agent, tiles, step, epsilon in [
        ("sarsa", 9, 0.05, 0.0),
        ("sarsa", 4, 0.03, 0.0),
        ("sarsa", 2, 0.01, 0.05),
        ("q-learning", 6, 0.03, 0.1),
    ]
]
ABLATED = ["MountainCar:200", "CartPole:50", "Acrobot:200", "Car-blurred:400"]


def dithering(agent: Any, observation: Any, mask: Any, act: Any = numeric.NumericAuto.act) -> int:
    planned = agent.mode == numeric.PLAN
    return act(agent, observation, mask) if planned else agent.random.below(len(mask))


ABLATIONS: dict[str, tuple[str, Any] | None] = {
    "nothing": None,
    "the search for novelty": ("agents.auto.numeric.NumericAuto.act", dithering),
    "the Gaussian process": (
        "models.numeric.regression.choose_kernel",
        lambda inputs, _: straight(inputs.shape[1]),
    ),
    "the grid": ("agents.auto.planning.fits_grid", lambda _: False),
    "caution": ("agents.auto.planning.CAUTION", 0.0),
    "endings beyond the data": ("models.numeric.regions.USUAL", -6.0),
    "smoothing": ("models.numeric.changes.FAINT", math.inf),
}


def passes(run: ft.Run, task: str, episodes: int) -> bool:
    """Five episodes that are far off save playing the rest."""
    make, _, mark = TASKS[task]
    glance = run.evaluate(5, env=make(), seed=1).mean_return
    near = glance >= mark - 0.4 * abs(mark)
    return near and run.evaluate(episodes, env=make()).mean_return >= mark


@functools.cache
def ranges(task: str) -> dict[str, Any]:
    """Tiles need bounds. Where none are declared, those of many random steps are given free."""
    env = TASKS[task].make()
    low = Sensor(env.observation_space, env.action_space.n, 1).layout.low
    if (low > -1e15).all():
        return {}
    seen = ft.train(env, steps=3000, agent="sarsa", values="tiles", epsilon=1).step_log.observation
    margin = 0.25 * np.ptp(seen, axis=0)
    return {"low": seen.min(axis=0) - margin, "high": seen.max(axis=0) + margin}


def first_pass(seed: int, task: str, most: int, settings: dict[str, Any]) -> dict[str, float]:
    extra = {"values": "tiles", **ranges(task)} if settings else {}
    run = prepare(TASKS[task].make(), seed=seed, **settings, **extra)
    while run.steps < most:
        if passes(run.train(max(FIRST_CHECK, run.steps)), task, 20):
            return {"steps": run.steps}
    return {"steps": math.inf}


def at_budget(seed: int, spec: str, without: str, episodes: int) -> dict[str, float]:
    (task, _, steps), change = spec.partition(":"), ABLATIONS[without]
    with mock.patch(f"fewtrials.{change[0]}", change[1]) if change else contextlib.nullcontext():
        started = time.process_time()
        run = ft.train(TASKS[task].make(), steps=int(steps or TASKS[task].budget), seed=seed)
        seconds = time.process_time() - started
    score = run.evaluate(episodes, env=TASKS[task].make()).mean_return
    return {"passed": score >= TASKS[task].mark, "return": score, "seconds": seconds}


def steps(runner: Runner, seeds: range, options: Any, report: Report) -> None:
    rows = []
    for task in options.tasks or TASKS:
        cases = [
            Case({}, first_pass, {"task": task, "most": options.most, "settings": settings})
            for settings in (CLASSIC if options.claim == "classic" else [{}])
        ]
        found = [results["steps"] for results in runner.run(cases, seeds) if results.runs]
        best = min(found, key=np.median)
        rows.append({"task": task, "median": np.median(best), "seeds": str(best.tolist())})
        print(rows[-1], flush=True)
    report.table("steps", "Real steps to a first passing policy.", rows)


def budget(runner: Runner, seeds: range, options: Any, report: Report) -> None:
    rows = []
    for without in ABLATIONS if options.claim == "ablation" else ["nothing"]:
        for spec in options.tasks or ABLATED:
            arguments = {"spec": spec, "without": without, "episodes": options.episodes}
            (found,) = runner.run([Case({}, at_budget, arguments)], seeds)
            medians = {name: statistics.median(found[name]).value for name in ("return", "seconds")}
            passed = f"{int(found['passed'].sum())}/{len(seeds)}"
            rows.append({"task": spec, "without": without, "passed": passed, **medians})
            print(rows[-1], flush=True)
    report.table("budget", "Medians; seconds are CPU time.", rows)


def cost(runner: Runner, seeds: range, options: Any, report: Report) -> None:
    ft.train("MountainCar-v0", steps=20)  # compiles
    rows = []
    for task in options.tasks or ["CartPole", "Acrobot"]:
        for count in (1_000, 10_000):
            started = time.process_time()
            run = ft.train(TASKS[task].make(), steps=count, seed=seeds[0])
            trained, observation = time.process_time(), TASKS[task].make().reset(seed=0)[0]
            for _ in range(1000):
                run.policy(observation)
            times = {"seconds": trained - started, "policy, ms": time.process_time() - trained}
            rows.append({"task": task, "steps": count, "method": run.parts.agent.name, **times})
    report.table("cost", "CPU time.", rows)


def main() -> None:
    claims = {"steps": steps, "classic": steps, "budget": budget, "ablation": budget, "cost": cost}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("claim", choices=claims)
    parser.add_argument("tasks", nargs="*", help=", ".join(TASKS))
    defaults = {"seeds": 5, "first-seed": 0, "workers": 0, "most": 6400, "episodes": 30}
    for flag, default in defaults.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    options = parser.parse_intermixed_args()
    seeds, report = range(options.first_seed, options.first_seed + options.seeds), Report("Numeric")
    with Runner(out=None, workers=options.workers) as runner:
        claims[options.claim](runner, seeds, options, report)
        print(report, *runner.failures, sep="\n")


if __name__ == "__main__":
    main()
