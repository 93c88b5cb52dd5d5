"""What advice is worth, and what a press costs.

python benchmarks/advice.py human --model H1-100.model   # against the eight techniques
python benchmarks/advice.py teacher [Acrobot Taxi]       # regret with a simulated teacher
python benchmarks/advice.py wrong [MountainCar Acrobot Taxi]   # negated and random advice
python benchmarks/advice.py cliff                        # random presses, and advice of a detour
python benchmarks/advice.py lesson                       # how quickly `tamer` learns
python benchmarks/advice.py fits                         # the two fits of Ĥ, on Taxi
python benchmarks/advice.py presses                      # the time of a press and of an undo
"""

import argparse
import functools
import math
import tempfile
import time
import timeit
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from discrete import steps_to_pass

import fewtrials as ft
from fewtrials.learners.planning import back_up
from fewtrials.run.start import prepare
from fewtrials.study import statistics
from fewtrials.study.experiments.tamer_rl import setup
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.cases import Case
from fewtrials.study.running.runner import Runner

CHECK_EVERY = 1.2  # times the steps so far


@functools.cache
def taxi_values() -> np.ndarray:
    rules: Any = ft.tabulate("Taxi-v4").dynamics
    return back_up(rules, ft.value_iteration(rules).values, 1.0)


def taxi(observation: int, action: int) -> float:
    values = taxi_values()[observation]
    return 1.0 if values[action] >= values.max() - 1e-6 else -1.0


def swing(entry: int, observation: np.ndarray, action: int) -> float:
    """Push the way that something is moving."""
    return 1.0 if action == (2 if observation[entry] > 0 else 0) else -1.0


def detour(observation: int, action: int) -> float:
    """Keep far from the cliff: up, along the top row, and down. That takes 17 steps, not 13."""
    row, column = divmod(observation, 12)
    return 1.0 if action == (2 if column == 11 else 0 if row else 1) else -1.0


class Task(NamedTuple):
    name: str
    judge: Callable[[Any, int], float]
    solved: float  # the return that regret is counted from
    episodes: int  # that regret is counted over
    mark: float
    tests: int
    budget: int


TASKS = {
    "MountainCar": Task("MountainCar-v0", functools.partial(swing, 1), -110, 10, -110, 50, 600),
    # No optimum is known. This is about what `auto` earns in the end; the teacher earns -88.
    "Acrobot": Task("Acrobot-v1", functools.partial(swing, 5), -80, 10, -100, 30, 1_000),
    "Taxi": Task("Taxi-v4", taxi, 7.93, 150, 7.5, 500, 3_300),
}


ON_THE_CLIFF: dict[str, dict[str, Any]] = {
    "none": {},
    "random presses": {"teacher": ft.SimulatedTeacher(detour, error=0.5)},
    "presses for a detour": {"teacher": ft.SimulatedTeacher(detour)},
    "a function for a detour": {"advice": detour},
}


def early(seed: int, model: Path) -> dict[str, float]:
    run = ft.train(setup.TASK, episodes=10, seed=seed, advice=model)
    after_ten = run.evaluate(200, seed=seed).mean_return
    return {"first 20": run.train(episodes=10).episode_log.total.mean(), "final": after_ten}


def human(runner: Runner, seeds: range, options: argparse.Namespace, report: Report) -> None:
    (auto,) = runner.run([Case({}, early, {"model": options.model})], seeds)
    rows = [("auto; final: after 10 episodes", auto["first 20"], auto["final"])]
    if not options.only_advised:
        cases = [
            Case({"agent": f"{technique}, {start}"}, setup.measure, setup.SARSA | chosen)
            for start, weights in setup.WEIGHTS.items()
            for technique, weight in weights.items()
            for chosen in [
                {"technique": technique, "weight": weight, "initial_value": setup.STARTS[start]}
                | {"advice": options.model, "episodes": setup.EPISODES}
            ]
        ]
        for found in runner.run(cases, seeds):
            first = found["returns"][:, :20].mean(axis=1)
            rows.append((found.labels["agent"], first, found["final"]))
    table = [
        {"agent": name, "first 20": statistics.mean(first), "final": statistics.mean(final)}
        for name, first, final in rows
    ]
    report.table("human", "Mean return.", table)


def regret(seed: int, task: str, agent: str, step_seconds: float | None) -> dict[str, float]:
    chosen = TASKS[task]
    teacher = step_seconds and ft.SimulatedTeacher(chosen.judge, step_seconds=step_seconds)
    run = ft.train(chosen.name, episodes=chosen.episodes, seed=seed, agent=agent, teacher=teacher)
    return {"regret": (chosen.solved - run.episode_log.total).sum(), "steps": run.steps}


def teacher(runner: Runner, seeds: range, options: argparse.Namespace, report: Report) -> None:
    paces = [options.step_seconds] + [None] * (not options.only_advised)
    cases = [
        Case(
            {"task": task, "teacher": "simulated" if pace else "none"},
            regret,
            {"task": task, "agent": options.agent, "step_seconds": pace},
        )
        for task in options.tasks or ("Acrobot", "Taxi")
        for pace in paces
    ]
    rows = [
        {**found.labels, **{name: statistics.median(found[name]) for name in ("regret", "steps")}}
        for found in runner.run(cases, seeds)
    ]
    report.table("teacher", "Median return lost against a solved policy.", rows)


def wrong_advice(kind: str, task: Task, seed: int) -> Callable[[Any, int], float] | None:
    def negated(observation: Any, action: int) -> float:
        return -task.judge(observation, action)

    def random(observation: Any, action: int) -> float:
        place = np.append(np.round(observation, 2), (action, seed))
        return zlib.crc32(place.tobytes()) / 2**31 - 1

    return {"none": None, "right": task.judge, "negated": negated, "random": random}[kind]


def steps_to_mark(seed: int, task: str, agent: str, kind: str) -> dict[str, float]:
    chosen = TASKS[task]
    run = prepare(chosen.name, seed=seed, agent=agent, advice=wrong_advice(kind, chosen, seed))
    while run.steps < 4 * chosen.budget:
        run.train(round(run.steps * (CHECK_EVERY - 1)) or chosen.budget // 10)
        if run.evaluate(chosen.tests).mean_return >= chosen.mark:
            return {"steps": run.steps}
    return {"steps": math.inf}


def wrong(runner: Runner, seeds: range, options: argparse.Namespace, report: Report) -> None:
    kinds = ["none"] * (not options.only_advised) + ["negated", "random"]
    cases = [
        Case({"task": task, "advice": kind}, steps_to_mark, arguments | {"kind": kind})
        for task in options.tasks or TASKS
        for arguments in [{"task": task, "agent": options.agent}]
        for kind in kinds
    ]
    rows = [
        {**found.labels, "steps": statistics.median(found["steps"])}
        for found in runner.run(cases, seeds)
    ]
    report.table("wrong", "Median real steps to a first passing policy.", rows)


def on_the_cliff(seed: int, kind: str) -> dict[str, float]:
    return steps_to_pass(seed, "cliff", ON_THE_CLIFF[kind])


def cliff(runner: Runner, seeds: range, options: argparse.Namespace, report: Report) -> None:
    cases = [Case({"advice": kind}, on_the_cliff, {"kind": kind}) for kind in ON_THE_CLIFF]
    rows = [
        {**found.labels, "steps": statistics.median(found["steps"]), "most": found["steps"].max()}
        for found in runner.run(cases, seeds)
    ]
    report.table("cliff", "Real steps to the best policy: the median, and the most.", rows)


def taught(seed: int, step_seconds: float) -> dict[str, Any]:
    task = TASKS["MountainCar"]
    simulated = ft.SimulatedTeacher(task.judge, step_seconds=step_seconds)
    run = ft.train(task.name, episodes=5, seed=seed, agent="tamer", teacher=simulated)
    return {"lengths": run.episode_log.length}


def lesson(runner: Runner, seeds: range, options: argparse.Namespace, report: Report) -> None:
    (found,) = runner.run([Case({}, taught, {"step_seconds": options.step_seconds})], seeds)
    rows = [
        {
            "episode": episode + 1,
            "steps": statistics.median(found["lengths"][:, episode]),
            "under 130 by now": statistics.share(found["lengths"][:, : episode + 1].min(1) < 130),
        }
        for episode in range(5)
    ]
    report.table("lesson", "A simulated teacher on MountainCar-v0.", rows)


def delivered(seed: int, fit: str, step_seconds: float) -> dict[str, float]:
    simulated = ft.SimulatedTeacher(taxi, step_seconds=step_seconds)
    run = ft.train("Taxi-v4", 15_000, seed=seed, agent="tamer", teacher=simulated, advice_fit=fit)
    return {"delivered": run.step_log.terminated.sum()}


def fits(runner: Runner, seeds: range, options: argparse.Namespace, report: Report) -> None:
    choices = [{"fit": f, "step_seconds": s} for s in (0.15, 1.0) for f in ("presses", "labels")]
    rows = [
        {**found.labels, "delivered": statistics.median(found["delivered"])}
        for found in runner.run([Case(choice, delivered, choice) for choice in choices], seeds)
    ]
    report.table("fits", "Passengers that `tamer` delivers in 15,000 steps.", rows)


def presses(runner: Runner, seeds: range, options: argparse.Namespace, report: Report) -> None:
    task, rows = TASKS["MountainCar"], []
    for steps in (100, 1_000, 30_000):  # the first lesson only warms up
        with tempfile.TemporaryDirectory() as folder:
            simulated, out = ft.SimulatedTeacher(task.judge), Path(folder, "run.ft")
            run = ft.train(task.name, steps, out=out, agent="tamer", teacher=simulated)
            row: dict[str, float] = {"presses": len(run.presses)}
            for name, call in (("press", functools.partial(run.feedback, 1)), ("undo", run.undo)):
                seconds = timeit.timeit(call, timer=time.process_time, number=3) / 3
                row[f"{name}, ms"] = 1000 * seconds
            rows.append(row)
    report.table("presses", "CPU time, with a run file.", rows[1:])


def main() -> None:
    questions = human, teacher, wrong, cliff, lesson, fits, presses
    claims = {claim.__name__: claim for claim in questions}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("claim", choices=claims)
    parser.add_argument("tasks", nargs="*", help=", ".join(TASKS))
    parser.add_argument("--model", type=Path, help="Knox's H1-100.model")
    parser.add_argument("--agent", default="auto")
    parser.add_argument("--step-seconds", type=float, default=0.15)
    parser.add_argument("--only-advised", action="store_true", help="leave out the baselines")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=0)
    options = parser.parse_intermixed_args()
    if options.claim == "human" and not options.model:
        parser.error("human needs --model")
    seeds, report = range(options.first_seed, options.first_seed + options.seeds), Report("Advice")
    with Runner(out=None, workers=options.workers) as runner:
        claims[options.claim](runner, seeds, options, report)
        print(report, *runner.failures, sep="\n")


if __name__ == "__main__":
    main()
