"""TAMER+RL (Knox and Stone, 2010): eight ways to use Ĥ, against SARSA(λ) and TAMER alone."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from fewtrials.advice.techniques import NAMES
from fewtrials.errors import FewtrialsError
from fewtrials.settings import setting
from fewtrials.study import statistics
from fewtrials.study.experiments.tamer_rl import setup
from fewtrials.study.experiments.tamer_rl.charts import add_charts
from fewtrials.study.experiments.tamer_rl.claims import add_claims
from fewtrials.study.experiments.tamer_rl.grid import Grid, Weights, measured, tuned
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.runner import Runner

SEEDS = 30
TUNING_SEEDS, TUNING_OFFSET = 4, 10**6


@dataclass(frozen=True)
class Settings:
    advice: tuple[str, ...] = setting((), "A Knox model or taught run file; repeatable.")
    episodes: int = setting(setup.EPISODES, "Of each run.", least=1, most=10**5)
    tune: bool = setting(False, "Choose the weights again first, on other seeds.")


def reproduce(runner: Runner, seeds: range, settings: Settings) -> Report:
    report = Report("TAMER+RL on Mountain Car (Knox and Stone, 2010)")
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(name).expanduser() for name in settings.advice]
        models = _named(files or setup.simulated_advice(Path(folder)))
        weights: Weights = setup.WEIGHTS
        if settings.tune:
            first = seeds.stop + TUNING_OFFSET
            weights = tuned(runner, range(first, first + TUNING_SEEDS), models, settings.episodes)
        grid = measured(runner, seeds, models, weights, settings.episodes)
    report.say(
        f"{len(seeds)} seeds of {settings.episodes} episodes. Ĥ: {', '.join(models)}"
        + ("." if files else ", each from one lesson by a simulated teacher.")
        + " Cumulative is the mean return of all episodes, and final that of the last fifth."
        " Intervals are 95%. The weights were chosen on other seeds."
    )
    _add_returns(report, grid)
    add_charts(report, grid)
    add_claims(report, grid)
    return report


def _named(files: list[Path]) -> dict[str, Path]:
    if len({file.resolve() for file in files}) < len(files):
        raise FewtrialsError("One advice file is named twice.")
    distinct = len({file.stem for file in files}) == len(files)
    return {file.stem if distinct else str(file): file for file in files}


def _add_returns(report: Report, grid: Grid) -> None:
    labelled = [
        ({"start": start, "advice": model, "agent": agent, "name": NAMES.get(agent, "")}, found)
        for (start, model, agent), found in grid.items()
    ]
    rows = [
        labels
        | {"weight": found.case.arguments.get("weight")}
        | {name: statistics.mean(found[name]) for name in ("cumulative", "final")}
        for labels, found in labelled
    ]
    report.table("returns", "Mean return of an episode.", rows)
    runs = [
        labels | {"seed": seed} | {name: float(run[name]) for name in ("cumulative", "final")}
        for labels, found in labelled
        for seed, run in found.runs.items()
    ]
    report.table("runs", "Each run.", runs, shown=False)
