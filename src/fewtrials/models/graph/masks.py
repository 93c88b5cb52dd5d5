"""Predicts which actions are allowed in states that were never seen."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.models.graph.rules import Examples, fit_rules
from fewtrials.models.graph.tally import Counts


class Masks(NamedTuple):
    allowed: Flags  # by state and action
    opening: Floats  # the chance that a state allows an action which it is not expected to


def predict_masks(counts: Counts, views: Integers) -> Masks:
    """`views` covers the counted states, followed by any others that are to be predicted."""
    seen, (_, states) = np.flatnonzero(~counts.final), views.shape
    allowed, opening = np.ones((states, counts.allowed.shape[1]), np.bool_), np.zeros(states)
    for action in np.flatnonzero(~counts.allowed[seen].all(axis=0)):
        kind = counts.allowed[seen, action].astype(np.int64)
        rules = fit_rules(views, Examples(seen, kind, np.ones(len(seen))), 2)
        chance = (rules.table[:, 1] / rules.table.sum(axis=1))[rules.leaf]
        allowed[:, action] = chance >= 0.5
        opening += (chance + rules.exception) * ~allowed[:, action]
    allowed[: len(counts.keys)] = counts.allowed
    return Masks(allowed, opening)
