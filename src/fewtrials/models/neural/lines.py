"""The linear part of a model: a line for each action in each regime, not misled by bumps.

Free motion is often linear, or nearly so. A line then errs far less than a network fitted to the
same steps, above all in states that no step has visited.
"""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Integers
from fewtrials.values.network.layers import Singles

MOST_SWITCHES = 3
MOST_WEIGHTS = 2**20
WIDEST = 128  # columns
ROWS_A_WEIGHT = 3  # before an action in a regime gets a line of its own
RIDGE = 3.0
LEAST_ERROR = 1e-3


class Lines(NamedTuple):
    switches: Integers  # the flags whose values name a regime, such as contact with the ground
    weights: Singles  # [regime, action, input, output]

    def regimes(self, states: Singles) -> Integers:
        return np.asarray((states[:, self.switches] > 0) @ 2 ** np.arange(len(self.switches)))

    def inputs(self, states: Singles) -> Singles:
        return np.hstack([states, np.ones_like(states[:, :1])])[:, -self.weights.shape[2] :]

    def for_all(self, states: Singles) -> Singles:
        """[action, row, output]"""
        regimes, inputs = self.regimes(states), self.inputs(states)
        counts = np.bincount(regimes)
        outputs: Singles = inputs @ self.weights[counts.argmax()]
        for regime in np.flatnonzero(counts):
            if regime != counts.argmax():
                outputs[:, regimes == regime] = inputs[regimes == regime] @ self.weights[regime]
        return outputs

    def for_taken(self, states: Singles, actions: Integers) -> Singles:
        """[row, output]"""
        inputs = self.inputs(states)
        outputs = np.empty((len(states), self.weights.shape[3]), np.float32)
        for key, rows in _groups(self, states, actions).items():
            outputs[rows] = inputs[rows] @ self.weights[key]
        return outputs


def lines(states: Singles, actions: int, outputs: int) -> Lines:
    """Flat lines. Where the weights would be too many, there are no regimes, or only constants."""
    width = states.shape[1]
    fits = width <= WIDEST and actions * (width + 1) * outputs <= MOST_WEIGHTS
    switches = np.flatnonzero((abs(states) == 1).all(axis=0))[: MOST_SWITCHES * fits]
    shape = 2 ** len(switches), actions, width * fits + 1, outputs
    return Lines(switches, np.zeros(shape, np.float32))


def straighten(found: Lines, states: Singles, actions: Integers, targets: Singles) -> None:
    """One step of least squares, reweighted for Cauchy's loss.

    A regime's line leans on that of the usual regime, which leans on those of the other actions.
    """
    inputs, before = found.inputs(states).astype(np.float64), found.weights.copy()
    fewest = ROWS_A_WEIGHT * inputs.shape[1]
    groups = {k: rows for k, rows in _groups(found, states, actions).items() if len(rows) >= fewest}
    usual = np.bincount(found.regimes(states), minlength=1).argmax()
    found.weights[:] = before[usual]
    if known := [action for regime, action in groups if regime == usual]:
        found.weights[usual] = np.median(before[usual, known], axis=0)
    ridge = np.diag([RIDGE] * (inputs.shape[1] - 1) + [0.0])
    for key, rows in groups.items():
        errors = targets[rows] - inputs[rows] @ before[key]
        typical = 1.5 * np.median(abs(errors), axis=0) + LEAST_ERROR
        weighted = inputs[rows].T / (1 + np.square(errors / typical).mean(axis=1))
        pull = weighted @ targets[rows] + ridge @ found.weights[key]
        found.weights[key] = np.linalg.solve(weighted @ inputs[rows] + ridge, pull)


def _groups(found: Lines, states: Singles, actions: Integers) -> dict[tuple[int, int], Integers]:
    """The rows of each regime and action."""
    count = found.weights.shape[1]
    keys = found.regimes(states) * count + actions
    order = np.argsort(keys, kind="stable")
    present, firsts = np.unique(keys[order], return_index=True)
    parts = zip(present.tolist(), np.split(order, firsts[1:]), strict=False)
    return {divmod(key, count): rows for key, rows in parts}
