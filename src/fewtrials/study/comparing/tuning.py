"""A sweep picks on seeds of its own: the best of many settings on some seeds was lucky there."""

from typing import Any

import numpy as np

from fewtrials.study import statistics
from fewtrials.study.comparing.agents import Variant
from fewtrials.study.comparing.plan import Plan, case_of
from fewtrials.study.comparing.scores import Scores, scores_of
from fewtrials.study.comparing.tasks import spelled
from fewtrials.study.running.runner import Runner

Picks = dict[tuple[str, str], Variant]  # by the names of task and agent


def tune(plan: Plan, runner: Runner) -> tuple[Picks, list[dict[str, Any]]]:
    """The variant of each agent for each task, and a row about each one that was tried."""
    pairs = [(task, contender) for task in plan.tasks for contender in plan.contenders]
    picks = {(task.name, contender.name): contender.variants[0] for task, contender in pairs}
    sweeps = [(task, contender) for task, contender in pairs if len(contender.variants) > 1]
    cases = [case_of(task, each, variant) for task, each in sweeps for variant in each.variants]
    results = iter(runner.run(cases, plan.tuning_seeds) if cases else ())
    rows = []
    for task, contender in sweeps:
        tried = [scores_of(task, contender.name, next(results)) for _ in contender.variants]
        merits = [_merit(scores, plan.settings.pick_by) for scores in tried]
        order = sorted(range(len(tried)), key=merits.__getitem__, reverse=True)
        picks[task.name, contender.name] = contender.variants[order[0]]
        rows += [_row(tried[n], contender.variants[n], n == order[0]) for n in order]
    return picks, rows


def _merit(scores: Scores, criterion: str) -> tuple[float, ...]:
    """Fewest failed runs first. Ties, as when all solve the task, go to the sooner learner."""
    if not len(scores.returns):
        return (-np.inf,)
    if criterion == "steps_to_mark":
        main = -statistics.median(scores.steps_to_mark).value
    else:
        main = float(statistics.middle_mean(getattr(scores, criterion)))
    return -len(scores.results.errors), main, float(statistics.middle_mean(scores.mean_return))


def _row(scores: Scores, variant: Variant, picked: bool) -> dict[str, Any]:
    swept = {
        key: value if isinstance(value, int | float) else spelled(value)
        for key, value in variant.swept.items()
    }
    return scores.labels | swept | {"picked": picked} | scores.summary()
