"""The default agent on discrete observations: median real steps to a first passing policy.

python benchmarks/discrete.py compare [TASK ...]    # against classic learners tuned for each task
python benchmarks/discrete.py ablation [TASK ...]   # with less shared between states
python benchmarks/discrete.py restores [TASK ...]   # with and without restores
"""

import argparse
import functools
import itertools
import math
from typing import Any

import numpy as np
from discrete_tables import Table
from discrete_tasks import HARD_TASKS, TASKS, Scorer, table_env

from fewtrials.run.start import prepare
from fewtrials.study import statistics
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.cases import Case
from fewtrials.study.running.runner import Runner

ALL_TASKS = TASKS | HARD_TASKS
CHECK_EVERY = 1.25  # times the steps so far
TUNING_SEEDS = range(1000, 1003)
ABLATED = ("cliff", "cliff, irrelevant entry", "taxi", "lake 8x8", "rooms")
RESTORED = ("cliff", "taxi", "lake 8x8", "rooms", "river swim", *HARD_TASKS)


@functools.cache
def scorer(name: str) -> Scorer | None:
    made = ALL_TASKS[name].make()
    return Scorer(made) if isinstance(made, Table) else None


def steps_to_pass(seed: int, name: str, settings: dict[str, Any], most: float = math.inf) -> dict:
    task, score, digits = ALL_TASKS[name], scorer(name), "agent" not in settings
    run = prepare(table_env(score.table, digits) if score else task.make(), seed=seed, **settings)
    steps = task.most // 500
    while steps <= min(most, task.most):
        run.train(steps - run.steps)
        if score:
            passed = score(run.policy, digits) >= score.best - task.slack
        else:
            passed = run.evaluate(task.episodes).mean_return >= task.slack
        if passed:
            return {"steps": steps}
        steps = math.ceil(steps * CHECK_EVERY)
    return {"steps": math.inf}


def tuned(name: str) -> dict[str, Any]:
    """The classic learner with the best median on other seeds. A trial stops once it has lost."""
    score = scorer(name)
    # An optimistic start needs the best return, which only the classic learners are told.
    starts = dict.fromkeys((0.0, score.best if score else 1.0))
    learners = [("q-learning", 1.0), ("q-learning", 0.2), ("sarsa", 0.1)]
    best, fewest = {"agent": "q-learning"}, math.inf
    for (agent, size), start, epsilon in itertools.product(learners, starts, (0.02, 0.3)):
        settings = {"agent": agent, "step_size": size, "initial_value": start, "epsilon": epsilon}
        if score and score.table.endless:
            settings["initial_value"] = start * 100 / score.table.horizon  # at a discount of 0.99
        trials = [steps_to_pass(seed, name, settings, fewest)["steps"] for seed in TUNING_SEEDS]
        if np.median(trials) < fewest:
            best, fewest = settings, np.median(trials)
    return best


def columns(question: str, name: str) -> dict[str, dict[str, Any]]:
    if question == "compare":
        return {"auto": {}, "tuned classic": tuned(name)}
    if question == "ablation":
        return {level: {"sharing": level} for level in ("all", "rules", "actions", "nothing")}
    return {"without restores": {}, "with": {"restore": True}}


def main() -> None:
    usual = {"compare": TASKS, "ablation": ABLATED, "restores": RESTORED}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("question", choices=usual)
    parser.add_argument("tasks", nargs="*", help="; ".join(ALL_TASKS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_intermixed_args()
    seeds, rows = range(options.first_seed, options.first_seed + options.seeds), []
    with Runner(out=None, workers=0) as runner:
        for name in options.tasks or usual[options.question]:
            cases = [
                Case({"column": column}, steps_to_pass, {"name": name, "settings": settings})
                for column, settings in columns(options.question, name).items()
            ]
            results = {found.labels["column"]: found["steps"] for found in runner.run(cases, seeds)}
            print(
                name,
                {column: sorted(steps.tolist()) for column, steps in results.items()},
                flush=True,
            )
            rows.append({"task": name} | {key: statistics.median(x) for key, x in results.items()})
        report = Report("Discrete observations")
        report.table(options.question, "Median real steps to a first passing policy.", rows)
        print(report, *runner.failures, sep="\n")


if __name__ == "__main__":
    main()
