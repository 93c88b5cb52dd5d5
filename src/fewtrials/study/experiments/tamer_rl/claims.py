"""What the slides on the paper claim, and whether a run bears it out."""

from collections.abc import Sequence
from typing import NamedTuple

from fewtrials.study import statistics
from fewtrials.study.experiments.tamer_rl.grid import Grid
from fewtrials.study.experiments.tamer_rl.setup import SARSA_ALONE, STARTS, TAMER_ALONE
from fewtrials.study.reporting.report import Report
from fewtrials.study.running.cases import Results
from fewtrials.study.statistics import Estimate

HELD, FAILED, UNDECIDED = "held", "failed", "undecided"
BOTH_ALONE = SARSA_ALONE, TAMER_ALONE


class Claim(NamedTuple):
    """Each of `better` has a higher `measure` than each of `worse`."""

    text: str
    measure: str
    better: Sequence[str]
    worse: Sequence[str]
    starts: Sequence[str] = tuple(STARTS)


CLAIMS = (
    *(
        Claim(f"{n} beats both alone", "final", [n], BOTH_ALONE, ["pessimistic"])
        for n in ("3", "3b", "4", "6", "7")
    ),
    *(Claim(f"{n} beats both alone", "cumulative", [n], BOTH_ALONE) for n in ("1", "6", "7")),
    *(Claim(f"{n} beats SARSA(λ)", "cumulative", [n], [SARSA_ALONE]) for n in ("1", "4", "6", "7")),
    *(
        Claim(f"{n} is worse than SARSA(λ)", "cumulative", [SARSA_ALONE], [n])
        for n in ("2", "3", "3b", "5", "8")
    ),
    Claim(
        "fading advice (1, 6, 7) beats changing Q (2, 3, 4)",
        "cumulative",
        ["1", "6", "7"],
        ["2", "3", "4"],
    ),
)


def lead(first: Results, second: Results, measure: str) -> Estimate:
    """Paired by seed, since a seed decides where episodes start."""
    seeds = sorted(first.runs.keys() & second.runs.keys())
    return statistics.mean([first.runs[n][measure] - second.runs[n][measure] for n in seeds])


def verdict(leads: Sequence[Estimate]) -> str:
    if any(estimate.high < 0 for estimate in leads):
        return FAILED
    return HELD if all(estimate.low > 0 for estimate in leads) else UNDECIDED


def add_claims(report: Report, grid: Grid) -> None:
    models, rows = dict.fromkeys(model for _, model, _ in grid), []
    for claim in CLAIMS:
        for start in claim.starts:
            for model in models:
                leads = [
                    lead(grid[start, model, better], grid[start, model, worse], claim.measure)
                    for better in claim.better
                    for worse in claim.worse
                ]
                labels = {"claim": claim.text, "return": claim.measure, "start": start}
                narrowest = min(leads, key=lambda estimate: estimate.value)
                rows.append(
                    labels | {"advice": model, "lead": narrowest, "verdict": verdict(leads)}
                )
    report.heading("The claims")
    caption = (
        "A claim held if every interval of a difference lies on its side of 0, and failed if one "
        "lies on the other. The lead is the smallest of its differences."
    )
    report.table("claims", caption, rows)
