"""Figures 4.1 and 4.2 of Frommberger (2001), and why offline Q-learning failed there."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fewtrials.errors import FewtrialsError
from fewtrials.settings import setting
from fewtrials.study import statistics
from fewtrials.study.experiments import offline_suspects as suspects
from fewtrials.study.experiments.maze_trial import STEP_COST, MazeTrial
from fewtrials.study.reporting import figures
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.cases import Case, Results
from fewtrials.study.running.runner import Runner

SEEDS = 5
TESTS, LAST_TESTS = 15, 3


@dataclass(frozen=True)
class Settings:
    obstacles: int = setting(1, "The thesis failed with one.", least=0, most=5)
    steps: int = setting(150_000, "Real steps of each run.", least=TESTS, most=10**6)


class Arm(NamedTuple):
    settings: dict[str, Any]
    penalty: float | None = 1.0  # the network's largest output; None: the maze's own


def _written(penalty: float | None = 1.0, **changes: Any) -> Arm:
    return Arm({"agent": "offline-q", "discount": 1, "restore": True} | changes, penalty)


WRITTEN, FITTED, ONLINE = "as written", "fitted-q", "online TD"
EXPIRING, RPROP, PAIRS = "boundary runs expire", "runs expire, RPROP", "only the crash is kept"
LINEAR = {"sigmoid_output": None, "step_size": 0.02}
# A run is then one episode, and about fifty of them take as many steps as one start's phases.
DITHERING: dict[str, Any] = {"exploration": "epsilon", "epsilon": 0.2, "replay_every": 50}
# The thesis's network, but with an output that can hold every cost.
ONLINE_TD = LINEAR | {"agent": "q-learning", "discount": 1, "epsilon": 0.2, "values": "network"}
ONLINE_TD |= {"hidden": (30,), "activation": "sigmoid", "optimiser": "backpropagation"}
ONLINE_TD |= {"action_input": True, "input_reach": 10}

PANELS = {
    "Figure 4.1: the boundary": {
        WRITTEN: _written(),
        EXPIRING: _written(boundary="expiring"),
        PAIRS: _written(boundary="pairs"),
    },
    "Figure 4.2: offline and online": {
        RPROP: _written(boundary="expiring", optimiser="rprop", step_size=0.01),
        ONLINE: Arm(ONLINE_TD, None),
        FITTED: Arm({"agent": "fitted-q", "values": "network", "refit": 2}, None),
    },
    "Sections 4.2.2 and 4.3.2.1": {
        "rarer replay": _written(replay_every=10),
        "new network now and then": _written(replay_every=2, reinitialise_every=10),
        "system alongside": _written(alongside=True),
        "repeated trajectories": _written(repeats=2),
    },
    "Section 4.4": {
        "selected trajectories": _written(select=True),
        "watched outputs": _written(saturation=0.8),
        "as a supplement": _written(
            None, supplement=True, boundary="ignored", **DITHERING | LINEAR
        ),
    },
}
CURES = {
    suspects.SWAMPING: _written(boundary="pairs"),
    suspects.BOOTSTRAP: _written(bootstrap_boundary=False),
    suspects.REPEATS: _written(distinct=True),
    suspects.UNTRIED: _written(tried_only=True),
    suspects.SIGMOID: _written(**LINEAR),
    suspects.SMALL: _written(hidden=(48, 48), replay_every=4),
    suspects.PENALTY: _written(None),
}


def measure(
    seed: int, obstacles: int, steps: int, settings: Mapping[str, Any], penalty: float | None
) -> dict[str, Any]:
    trial, curve = MazeTrial(seed, obstacles, settings, penalty), np.zeros(TESTS)
    trial.train_until(0)  # a mistake in the settings must not pass for divergence
    mean_cost = np.inf
    with suppress(FewtrialsError):  # a network that has diverged solves nothing from then on
        for test in range(TESTS):
            trial.train_until(steps * (test + 1) // TESTS)
            curve[test] = trial.share_reaching_goal()
        values = [trial.run.parts.agent.action_values(np.array(x, float)) for x in trial.tests]
        mean_cost = -np.max(np.array(values), axis=1).mean()
    return {"curve": curve, "share": curve[-LAST_TESTS:].mean(), "mean cost": mean_cost}


def reproduce(runner: Runner, seeds: range, settings: Settings) -> Report:
    def run(arms: Mapping[str, Arm]) -> dict[str, Results]:
        shared = {"obstacles": settings.obstacles, "steps": settings.steps}
        cases = [Case({"method": name}, measure, shared | arms[name]._asdict()) for name in arms]
        return dict(zip(arms, runner.run(cases, seeds), strict=True))

    methods = run({name: arm for arms in PANELS.values() for name, arm in arms.items()})
    report = Report("Offline learning (Frommberger 2001, chapter 4)")
    report.say(
        f"The share of 40 test starts that reach the goal; obstacles: {settings.obstacles}. Means "
        f"over {len(seeds)} seeds with 95% intervals. The last share is over the last "
        f"{LAST_TESTS} of {TESTS} tests in {settings.steps:,} real steps. An expected cost of 1 is "
        "the largest output of the thesis's network; an infinite one has diverged."
    )
    _draw_curves(report, methods, settings.steps)
    rows = [{"method": name} | _cells(results, "last share") for name, results in methods.items()]
    report.table("methods", "Chapter 4 and its variants, online TD, and fitted-q.", rows)
    cured = {"none": methods[WRITTEN]} | run(CURES)
    _ablation(report, cured, _put_back(runner, seeds, settings.obstacles))
    return report


def _cells(results: Results, share: str, cost: str = "expected cost") -> dict[str, Any]:
    return {share: _share(results), cost: statistics.median(results["mean cost"]).value}


def _share(results: Results) -> statistics.Estimate:
    return statistics.Estimate(*np.clip(statistics.mean(results["share"]), 0, 1).tolist())


def _put_back(runner: Runner, seeds: range, obstacles: int) -> dict[str, Results]:
    chosen = {"none": ()} | {name: (name,) for name in suspects.SUSPECTS}
    cases = [
        Case({"put back": name}, suspects.measure, {"obstacles": obstacles, "suspects": names})
        for name, names in chosen.items()
    ]
    return dict(zip(chosen, runner.run(cases, seeds), strict=True))


def _draw_curves(report: Report, methods: Mapping[str, Results], steps: int) -> None:
    costs = STEP_COST * steps * np.arange(1, TESTS + 1) / TESTS
    caption = "Test starts that reach the goal, by the movement cost of training."
    with report.figure("curves", caption, panels=len(PANELS)) as panels:
        for axes, (title, arms) in zip(panels, PANELS.items(), strict=True):
            for index, name in enumerate(arms):
                figures.curve(axes, costs, 100 * methods[name]["curve"], name, index)
            axes.set(title=title, ylim=(-2, 102), xlabel="movement cost", ylabel="% at the goal")
            axes.legend(fontsize=7.5)


def _ablation(report: Report, cured: Mapping[str, Results], back: Mapping[str, Results]) -> None:
    report.heading("Which suspects cause the failure?")
    report.say(
        "Taken out: Algorithms 5 to 7 as written, with that one suspect removed. Put back: a "
        "fitted Q iteration with none of them, on the trajectories of chapter 3's table, with "
        "that one suspect added."
    )
    rows = [
        {"suspect": name}
        | _cells(cured[name], "taken out", "its expected cost")
        | _cells(back[name], "put back", "expected cost then")
        for name in cured
    ]
    report.table("ablation", "The share of test starts that reach the goal.", rows)
    titles = "taken out of the thesis's learner", "put back into a working one"
    with report.figure("ablation", "One suspect at a time.", panels=2, height=2.3) as panels:
        for axes, title, results in zip(panels, titles, (cured, back), strict=True):
            figures.intervals(axes, list(results), [_share(one) for one in results.values()])
            axes.set(title=title, xlim=(-0.04, 1.04), xlabel="share at the goal")
        panels[1].set_yticklabels([])
