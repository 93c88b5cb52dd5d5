"""Runs every agent with every Ĥ from both starts."""

import functools
import itertools
from collections.abc import Mapping
from pathlib import Path

from fewtrials.study.experiments.tamer_rl import setup
from fewtrials.study.running.cases import Case, Results
from fewtrials.study.running.runner import Runner

Grid = dict[tuple[str, str, str], Results]  # by start, Ĥ and agent; a technique by its number
Weights = Mapping[str, Mapping[str, float]]  # by start and technique


def case(start: str, model: Path, agent: str, weight: float, episodes: int) -> Case:
    """A baseline leaves out what it does not depend on, so that it is run only once."""
    settings = setup.SARSA | {"initial_value": setup.STARTS[start]}
    if agent == setup.TAMER_ALONE:
        settings = {"agent": "tamer", "advice": model}
    elif agent != setup.SARSA_ALONE:
        settings |= {"advice": model, "technique": agent, "weight": weight}
    labels = {"start": start, "advice": model.stem, "agent": agent}
    return Case(labels, setup.measure, settings | {"episodes": episodes})


def measured(
    runner: Runner, seeds: range, models: Mapping[str, Path], weights: Weights, episodes: int
) -> Grid:
    units, cases = {name: setup.unit_of(model) for name, model in models.items()}, {}
    for start, name in itertools.product(setup.STARTS, models):
        for agent in (setup.SARSA_ALONE, setup.TAMER_ALONE, *weights[start]):
            weight = _scaled(agent, weights[start].get(agent, 0), units[name])
            cases[start, name, agent] = case(start, models[name], agent, weight, episodes)
    return dict(zip(cases, runner.run(list(cases.values()), seeds), strict=True))


def tuned(runner: Runner, seeds: range, models: Mapping[str, Path], episodes: int) -> Weights:
    """For each start and technique, the best sum of cumulative and final return over every Ĥ."""
    units = {model: setup.unit_of(model) for model in models.values()}

    def score(start: str, technique: str, weight: float) -> float:
        cases = [
            case(start, model, technique, _scaled(technique, weight, unit), episodes)
            for model, unit in units.items()
        ]
        results = runner.run(cases, seeds)
        if any(found.errors for found in results):
            return -float("inf")
        return sum(float((found["cumulative"] + found["final"]).mean()) for found in results)

    return {
        start: {
            technique: max(weights, key=functools.partial(score, start, technique))
            for technique, weights in setup.CANDIDATES.items()
        }
        for start in setup.STARTS
    }


def _scaled(technique: str, weight: float, unit: float) -> float:
    return weight if technique in setup.SCALE_FREE else weight / unit
