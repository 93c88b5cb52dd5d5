"""Table 3.1 of Frommberger (2001): what exploration costs until the maze is solved for good."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewtrials.settings import setting
from fewtrials.study import statistics
from fewtrials.study.experiments import maze_maps
from fewtrials.study.experiments.maze_trial import STEP_COST, MazeTrial
from fewtrials.study.reporting import figures
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.cases import Case, Results
from fewtrials.study.running.runner import Runner

SEEDS = 30
FIRST_TEST, MOST_STEPS = 250, 1_000_000
GROWTH = 1.06  # of the steps from one test to the next
# A solution counts once it has passed every test up to this multiple of its steps, and this step.
HOLD, HOLD_UNTIL = 2, 3000
RATES = (0.0, 0.1, 0.2, 0.3, 0.5, 0.7)
TUNING_SEEDS = range(10**6, 10**6 + 4)

# Obstacles: cost and boundary hits of ε-greedy, and of the phases. None: it never got there.
THESIS = {
    0: ((23544, 5773), (4661, 4283)),
    1: ((23160, 14063), (3900, 3171)),
    2: ((11579, 10658), (3546, 5651)),
    3: ((58500, 40806), (3331, 5132)),
    4: (None, (5494, 9952)),
    5: (None, (19459, 12917)),
}
RULES: dict[str, dict[str, Any]] = {
    "backward": {"agent": "phasewise", "discount": 1, "rule": "backward"},
    "one-step": {"agent": "phasewise", "discount": 1, "rule": "one-step", "step_size": 1},
}
EPSILON, AS_PRINTED, PHASES = "ε-greedy", "ε-greedy, the thesis's rate", "phases, restores"
PHASED: dict[str, dict[str, Any]] = {
    PHASES: {"restore": True},
    "phases, simulated distribution": {},
    "phases, no distribution": {"distribution": False},
}
AUTO: dict[str, dict[str, Any]] = {"auto, restores": {"restore": True}, "auto": {}}


@dataclass(frozen=True)
class Settings:
    obstacles: tuple[int, ...] = setting(tuple(THESIS), "The table's rows.", least=0, most=5)


def steps_to_solve(trial: MazeTrial) -> float:
    """The steps from which on every test start reaches the goal; infinite if there are none."""
    steps, solved = FIRST_TEST, math.inf
    while steps <= (MOST_STEPS if solved == math.inf else max(HOLD * solved, HOLD_UNTIL)):
        trial.train_until(steps)
        solved = min(solved, steps) if all(trial.arrivals()) else math.inf
        # Once solved, fewer tests will do: they only look for a relapse.
        steps = math.ceil(steps * GROWTH ** (1 if solved == math.inf else 4))
    return solved


def measure(seed: int, obstacles: int, settings: Mapping[str, Any]) -> dict[str, float]:
    trial = MazeTrial(seed, obstacles, settings)
    steps = steps_to_solve(trial)
    hits = trial.boundary_hits(steps) if steps < math.inf else math.inf
    return {"cost": STEP_COST * steps, "boundary hits": hits}


def portrait(seed: int, obstacles: int, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The run at the moment when it has solved the maze, or given up."""
    steps = min(steps_to_solve(MazeTrial(seed, obstacles, settings)), MOST_STEPS)
    trial = MazeTrial(seed, obstacles, {**settings, "keep_steps": True})
    trial.train_until(int(steps))
    return maze_maps.survey(trial)


def reproduce(runner: Runner, seeds: range, settings: Settings) -> Report:
    rates = _best_rates(runner, settings.obstacles)
    cases = [
        _case(obstacles, rule, method, given)
        for obstacles in settings.obstacles
        for rule, method, given in _methods(obstacles, rates)
    ]
    results = runner.run(cases, seeds)
    report = Report("Phase-wise exploration (Frommberger 2001, Table 3.1)")
    report.say(
        "Movement cost (0.1 a step, no penalties) and boundary hits until each of 40 test starts "
        f"reaches the goal from then on, that is, in every test up to {HOLD} times that cost "
        f"and at least up to {STEP_COST * HOLD_UNTIL:.0f}. Tests are {GROWTH - 1:.0%} apart. "
        f"Medians over {len(seeds)} seeds with 95% intervals; a run that has not got there at a "
        f"cost of {STEP_COST * MOST_STEPS:,.0f} counts as infinite. ε is the best of {RATES} on "
        "other seeds. The thesis's starts and four of its obstacles are lost, so these are ours."
    )
    captions = {rule: f"With the {rule} table rule." for rule in RULES} | {"auto": "The default."}
    for rule, caption in captions.items():
        rows = [_row(one, rates) for one in results if one.labels["rule"] == rule]
        report.table(rule, caption, rows)
    _draw_costs(report, results)
    _draw_maps(report, runner, seeds, max(settings.obstacles), rates)
    return report


Rates = Mapping[tuple[int, str], float]


def _case(obstacles: int, rule: str, method: str, settings: Mapping[str, Any]) -> Case:
    labels = {"obstacles": obstacles, "rule": rule, "method": method}
    return Case(labels, measure, {"obstacles": obstacles, "settings": settings})


def _dithering(rule: str, rate: float) -> dict[str, Any]:
    return RULES[rule] | {"exploration": "epsilon", "epsilon": rate}


def _best_rates(runner: Runner, rows: tuple[int, ...]) -> Rates:
    keys = [(obstacles, rule) for obstacles in rows for rule in RULES]
    cases = [_case(*key, f"ε = {rate}", _dithering(key[1], rate)) for key in keys for rate in RATES]
    results, never = runner.run(cases, TUNING_SEEDS), HOLD * STEP_COST * MOST_STEPS
    costs = [np.log(np.minimum(one["cost"], never)).mean() for one in results]
    best = np.reshape(costs, (len(keys), len(RATES))).argmin(axis=1)
    return {key: RATES[index] for key, index in zip(keys, best, strict=True)}


def _methods(obstacles: int, rates: Rates) -> list[tuple[str, str, dict[str, Any]]]:
    found = []
    for rule, settings in RULES.items():
        found.append((rule, EPSILON, _dithering(rule, rates[obstacles, rule])))
        if rule == "backward":
            found.append((rule, AS_PRINTED, _dithering(rule, 0.2 if obstacles else 0.3)))
        found += [(rule, method, settings | more) for method, more in PHASED.items()]
    return found + [("auto", method, settings) for method, settings in AUTO.items()]


def _row(results: Results, rates: Rates) -> dict[str, Any]:
    obstacles, rule, method = (results.labels[name] for name in ("obstacles", "rule", "method"))
    row = {
        "obstacles": obstacles,
        "method": f"{method}, ε = {rates[obstacles, rule]}" if method == EPSILON else method,
        "cost": statistics.median(results["cost"]),
        "boundary hits": statistics.median(results["boundary hits"]),
        "got there": statistics.share(np.isfinite(results["cost"])),
    }
    if rule == "backward":
        printed = dict(zip((AS_PRINTED, PHASES), THESIS[obstacles], strict=True))
        cost, hits = printed.get(method, (None, None)) or (math.inf, math.inf)
        row |= {"thesis's cost": cost, "thesis's hits": hits}
    return row


def _draw_costs(report: Report, results: list[Results]) -> None:
    caption = "Median cost until the maze is solved. Crosses are the thesis's own figures."
    with report.figure("costs", caption, panels=2, height=3.0) as panels:
        for axes, rule in zip(panels, RULES, strict=True):
            shown = [one for one in results if one.labels["rule"] in (rule, "auto")]
            rows = sorted({one.labels["obstacles"] for one in shown})
            for index, method in enumerate((AS_PRINTED, *PHASED, EPSILON, *AUTO)):
                costs = [one["cost"] for one in shown if one.labels["method"] == method]
                # What never got there is drawn above the panel's edge.
                lines = np.minimum([statistics.median(cost) for cost in costs], 10 * MOST_STEPS)
                if costs:
                    label = f"{method}, best rate" if method == EPSILON else method
                    figures.band(axes, rows, list(lines.T), label, index)
            axes.set(yscale="log", xticks=rows, xlabel="obstacles", title=f"{rule} table rule")
            axes.set_ylim(STEP_COST * FIRST_TEST, STEP_COST * MOST_STEPS)
        for index in range(2):
            printed = [(THESIS[row][index] or (math.nan,))[0] for row in rows]
            panels[0].plot(rows, printed, "x", color=figures.COLOURS[index])
        panels[0].set_ylabel("movement cost")


def _draw_maps(report: Report, runner: Runner, seeds: range, obstacles: int, rates: Rates) -> None:
    cases = [
        Case({"method": method}, portrait, {"obstacles": obstacles, "settings": settings})
        for rule, method, settings in _methods(obstacles, rates)
        if rule != "one-step" and method in (EPSILON, PHASES, "auto, restores")
    ]
    results = runner.run(cases, seeds[:1])
    surveys = {one.labels["method"]: run for one in results for run in one.runs.values()}
    maze_maps.draw(report, surveys)
