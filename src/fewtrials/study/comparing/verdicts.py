"""Which agent is better, and how sure that is."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fewtrials.study import statistics
from fewtrials.study.comparing.scores import Scores

LEVEL = 0.05
ALL_PAIRS_UP_TO = 5  # agents; beyond that, the leader meets each of the others
MOST_NAMED = 4
MEASURES = {"final_return": "in the end", "mean_return": "over the course of training"}
ALL_TASKS = "all tasks"

Field = dict[str, list[Scores]]  # each agent's scores on the tasks in question


class Duel(NamedTuple):
    measure: str
    agent: str
    against: str
    improvement: statistics.Estimate
    p: float

    @property
    def is_sure(self) -> bool:
        return self.p < LEVEL and self.improvement.value > 0.5


def ranked(field: Field, measure: str) -> list[str]:
    """The agents, from the one whose runs beat the most other runs."""
    beaten = np.zeros(len(field))
    for task in zip(*field.values(), strict=True):
        samples = [scores.of_all(measure) for scores in task]
        pooled = np.concatenate(samples)
        beaten += statistics.beaten(pooled, pooled).reshape(len(field), -1).mean(axis=1)
    return [list(field)[place] for place in np.argsort(-beaten, kind="stable")]


def duels(field: Field) -> list[Duel]:
    """Their p-values allow for every pair and measure that could have been singled out."""
    found = []
    for measure in MEASURES:
        order = ranked(field, measure)
        pairs = itertools.combinations(order, 2)
        wanted = len(order) - 1 if len(order) > ALL_PAIRS_UP_TO else None
        for names in itertools.islice(pairs, wanted):
            tasks = zip(*(field[name] for name in names), strict=True)
            samples = [(ours.of_all(measure), theirs.of_all(measure)) for ours, theirs in tasks]
            chance = statistics.improvement(samples)
            found.append(Duel(measure, *names, chance, statistics.p_value(samples)))
    tests = len(MEASURES) * math.comb(len(field), 2)
    raised = statistics.holm([duel.p for duel in found], tests)
    return [duel._replace(p=float(p)) for duel, p in zip(found, raised, strict=True)]


def rows(scope: str, found: Sequence[Duel]) -> list[dict[str, Any]]:
    return [
        {"task": scope, **duel._asdict(), "verdict": "better" if duel.is_sure else "unclear"}
        for duel in found
    ]


def winner(found: Sequence[Duel]) -> str | None:
    """The agent that is surely ahead of all others: in the end, or else during training."""
    outdone = {duel.against for duel in found if duel.is_sure and duel.measure == "final_return"}
    for measure in MEASURES:
        own = _leaders(found, measure)
        if own and all(duel.is_sure for duel in own) and own[0].agent not in outdone:
            return own[0].agent
    return None


def sentences(scope: str, found: Sequence[Duel]) -> str:
    parts = [f"On {scope}:"]
    for measure, when in MEASURES.items():
        own = _leaders(found, measure)
        sure, unsure = [d for d in own if d.is_sure], [d for d in own if not d.is_sure]
        claims = []
        if sure:
            claims.append(f"is better than {_listed(sure)}")
        if unsure:
            claims.append(f"cannot be told from {_listed(unsure)}")
        parts.append(f"{when.capitalize()}, {own[0].agent} {', and '.join(claims)}.")
    return "\n".join(parts)


def _leaders(found: Sequence[Duel], measure: str) -> list[Duel]:
    """The duels of the agent that ranks first."""
    own = [duel for duel in found if duel.measure == measure]
    return [duel for duel in own if duel.agent == own[0].agent]


def _listed(found: Sequence[Duel]) -> str:
    names = [
        f"{duel.against} (wins {duel.improvement.value:.0%} of pairings, {_p(duel.p)})"
        for duel in found[:MOST_NAMED]
    ]
    if len(found) > MOST_NAMED:
        names.append(f"{len(found) - MOST_NAMED:,} more")
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
