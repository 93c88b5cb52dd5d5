"""Runs tasks × agents × settings × seeds, and says which is better and how sure that is."""

import os
from pathlib import Path
from typing import Any

from fewtrials.errors import FewtrialsError
from fewtrials.study.comparing.findings import findings
from fewtrials.study.comparing.keys import overridden, read_study
from fewtrials.study.comparing.plan import Plan, case_of, plan_of
from fewtrials.study.comparing.scores import scores_of
from fewtrials.study.comparing.tuning import tune
from fewtrials.study.reporting.closing import add_account, require_results
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.runner import Runner


def compare(study: Any = None, /, *, progress: bool = True, **keys: Any) -> Report:
    """Compare agents over many seeds. Print the result, or show it in a notebook.

    `study` is a TOML file, a dictionary of the same keys, a task or a list of tasks. Keywords are
    those keys too, and override it: `agents`, `seeds`, `steps`, `out`, `workers`, `cluster`, any
    agent's setting. With `out`, and always with a file, the report and the finished runs go to a
    folder, and runs that are there already are not repeated.
    """
    plan = _plan(study, {key: value for key, value in keys.items() if value is not None})
    settings = plan.settings
    with Runner(plan.out, settings.workers, settings.cluster, progress) as runner:
        picks, sweeps = tune(plan, runner)
        pairs = [(task, contender) for task in plan.tasks for contender in plan.contenders]
        cases = [case_of(task, each, picks[task.name, each.name]) for task, each in pairs]
        results = runner.run(cases, plan.seeds)
    require_results(runner)
    cells = [
        scores_of(task, contender.name, found)
        for (task, contender), found in zip(pairs, results, strict=True)
    ]
    report = findings(plan, cells, sweeps)
    add_account(report, runner)
    if plan.out:
        report.write(plan.out, settings.format)
    return report


def is_study_file(study: Any) -> bool:
    return isinstance(study, os.PathLike) or (isinstance(study, str) and study.endswith(".toml"))


def _plan(study: Any, keys: dict[str, Any]) -> Plan:
    folder = Path()
    if is_study_file(study):
        file = Path(study)
        folder, study = file.parent, {"out": f"{file.stem}-results"} | read_study(file)
        if isinstance(keys.get("out"), str | os.PathLike):
            keys["out"] = Path(keys["out"]).absolute()
    elif not isinstance(study, dict):
        if study is not None and keys.keys() & {"tasks", "env"}:
            raise FewtrialsError("Give the tasks once: as the first argument, or as tasks.")
        return plan_of(keys if study is None else {"tasks": study, **keys}, folder)
    return plan_of(overridden(study, keys), folder)
