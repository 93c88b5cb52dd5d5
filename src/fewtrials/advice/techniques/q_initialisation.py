"""Technique 3: Q starts from weight × Ĥ, and advice plays no part afterwards."""

from typing import Any

import numpy as np

from fewtrials.advice.distil import distilled
from fewtrials.advice.opinion import rates_of
from fewtrials.advice.techniques.kit import Kit
from fewtrials.arrays import flatten
from fewtrials.errors import FewtrialsError
from fewtrials.values.contract import Values
from fewtrials.values.linear import Linear
from fewtrials.values.rbf import Rbf
from fewtrials.values.table import Growing, Numbered
from fewtrials.values.tiles import Tiles

MOST_STATES = 2**17


def q_initialisation(kit: Kit) -> Any:
    """weight × Ĥ is added to the initial values."""
    learner, advice = _learner(kit), kit.advice.opinion.values
    values = learner.values
    if isinstance(values, Linear) and isinstance(advice, Linear) and _alike(values, advice):
        weight = kit.counsel.full_weight()
        values.base[:] += weight * advice.weights()
        return learner._replace(
            values=values._replace(initial=values.initial + weight * advice.initial)
        )
    return learner._replace(values=_trained(kit, values, kept=1.0))


def q_pretraining(kit: Kit) -> Any:
    """Q is trained towards weight × Ĥ, so the initial values are lost wherever Ĥ is known."""
    learner = _learner(kit)
    return learner._replace(values=_trained(kit, learner.values, kept=0.0))


def _learner(kit: Kit) -> Any:
    if kit.advice.given is None or not len(kit.advice.given.examples):
        raise FewtrialsError(
            "Technique 3 needs advice that is known before the first step. Give that as advice=, "
            "or choose q-augmentation, which does the same with advice that comes on the way."
        )
    return kit.learner()


def _trained(kit: Kit, values: Values, kept: float) -> Values:
    states = kit.advice.examples(MOST_STATES)
    targets = kit.counsel.full_weight() * kit.advice.rates(states)
    targets += kept * rates_of(values, states, kit.advice.actions)
    table = isinstance(values, Linear) and isinstance(values.features, Numbered | Growing)
    return distilled(values, states, targets, exact=table and kit.advice.layout.discrete)


def _alike(ours: Linear, theirs: Linear) -> bool:
    """Whether a weight means the same in both. Bounds may have been rounded to 32 bits."""
    first, second = ours.features, theirs.features
    if type(first) is not type(second) or not isinstance(first, Rbf | Tiles):
        return False
    mine, other = flatten(first), flatten(second)
    return all(
        mine[name].shape == other[name].shape and np.allclose(mine[name], other[name], 1e-6, 0)
        for name in mine.keys() - {"places"}  # which is scratch
    )
