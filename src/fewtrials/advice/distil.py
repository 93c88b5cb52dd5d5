"""Teaches one value function what another one, or a Python function, says."""

import math
from typing import cast

import numpy as np

from fewtrials.arrays import Floats, Integers
from fewtrials.jit import kernel, routine
from fewtrials.spaces.layout import Layout
from fewtrials.values.contract import GLANCE, Values
from fewtrials.values.linear import Linear
from fewtrials.values.scale import UNBOUNDED

SAMPLES = 2**13
MOST_ANSWERS = 2**17  # states × actions
PASSES = 12
SHARE = 0.3  # of an error that one update corrects


def every_state(layout: Layout, actions: int) -> Floats | None:
    """None if there are too many."""
    sides = (layout.high - layout.low + 1).tolist() if layout.discrete else [math.inf]
    if math.prod(sides) * actions > MOST_ANSWERS:
        return None
    places = np.array(list(np.ndindex(*map(int, sides))))
    return np.asarray(layout.low + places)


def some_states(layout: Layout, actions: int) -> Floats:
    """Uniform between finite bounds, and standard normal where one is missing."""
    unbounded = (layout.low < -UNBOUNDED) | (layout.high > UNBOUNDED)
    if (unbounded & layout.category).any():  # a grid cannot be made up from its digest
        return np.zeros((0, layout.width))
    random, shape = np.random.default_rng(0), (min(SAMPLES, MOST_ANSWERS // actions), layout.width)
    low, high = np.where(unbounded, 0, (layout.low, layout.high + layout.whole))
    states = np.where(unbounded, random.normal(size=shape), random.uniform(low, high, shape))
    return np.asarray(np.where(layout.whole, np.floor(states), states).clip(*layout[:2]))


def distilled(values: Values, observations: Floats, targets: Floats, exact: bool) -> Values:
    """The values, fitted to targets[observation, action]. `exact` suits a table."""
    values = values.with_room(len(observations))
    observations, targets = np.ascontiguousarray(observations), np.ascontiguousarray(targets)
    rows = np.arange(len(observations))
    if exact:
        regress(cast(Linear, values)._replace(step_size=1.0), observations, targets, rows, 1.0)
    else:
        order = np.random.default_rng(0).permutation(np.tile(rows, PASSES))
        haste = _haste(values, observations[0]) if len(observations) else 1.0
        regress(values, observations, targets, order, haste)
    return values


def _haste(values: Values, observation: Floats) -> float:
    """These targets have no noise, so linear values may take larger steps than their own."""
    if not isinstance(values, Linear):
        return 1.0
    strengths = np.ones(values.features.most_active())
    active = values.features.encode(observation, values.indices[GLANCE], strengths, False)
    return SHARE / float(values.step_size * np.square(strengths[: max(1, active)]).sum())


@routine
def regress(
    values: Values, observations: Floats, targets: Floats, order: Integers, haste: float
) -> None:
    for row in order:
        values.encode(observations[row], 0)
        for action in range(targets.shape[1]):
            values.nudge(0, action, haste * (targets[row, action] - values.value(0, action)))


@kernel
def match(values: Values, observation: Floats, targets: Floats) -> None:
    """Make linear values equal the targets here: one nudge shows how far the next must go."""
    values.encode(observation, 0)
    for action in range(len(targets)):
        error = targets[action] - values.value(0, action)
        values.nudge(0, action, error)
        left = targets[action] - values.value(0, action)
        if abs(left) < abs(error):
            values.nudge(0, action, left * error / (error - left))
