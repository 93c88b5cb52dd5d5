"""Runs one of the papers' experiments."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fewtrials.errors import unknown
from fewtrials.settings import declared, parse
from fewtrials.study.experiments import EXPERIMENTS
from fewtrials.study.reporting.closing import add_account, require_results
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.runner import Runner
from fewtrials.study.seeds import Seeds


def reproduce(name: str, options: Mapping[str, Any], out: Path | None, **running: Any) -> Report:
    """`options` are those of `Seeds` and the experiment's own; `running` are the runner's."""
    if name not in EXPERIMENTS:
        raise unknown("experiment", name, EXPERIMENTS)
    experiment = importlib.import_module(EXPERIMENTS[name])
    shared, own = declared(Seeds), declared(experiment.Settings)
    for key in options.keys() - {*shared, *own}:
        raise unknown(f"option of {name}", key, [*shared, *own])
    chosen = parse(Seeds, {key: options[key] for key in options if key in shared})
    settings = parse(experiment.Settings, {key: options[key] for key in options if key in own})
    seeds = chosen.span(experiment.SEEDS)
    with Runner(out, **running) as runner:
        try:
            report: Report = experiment.reproduce(runner, seeds, settings)
        finally:
            require_results(runner)
    add_account(report, runner)
    return report
