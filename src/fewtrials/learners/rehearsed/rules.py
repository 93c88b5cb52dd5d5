"""The form of a rehearsed policy: each action's score is linear + a small network + a grid."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Array, Flags, Floats, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.jit import kernel, routine
from fewtrials.models.numeric.encoding import Encoding
from fewtrials.models.numeric.world import ZERO, Singles, singles

MOST_AXES = 4


class Grid(NamedTuple):
    """Scores at the nodes of a grid, interpolated linearly along each axis."""

    features: Integers  # [axis, 2]: a plain feature and -1, or an angle's cosine and sine
    low: Floats
    spacing: Floats
    nodes: Integers  # along each axis; those of an angle go round
    scores: Singles  # [node, action], the last axis counting fastest; no rows if there is no grid


class Rule(NamedTuple):
    """A rule for each lane. The first units are the actions' scores, and the rest are hidden."""

    units: Singles  # [unit, feature and bias, lane]
    outputs: Singles  # [action, hidden unit, lane]
    grid: Grid


class Policy(NamedTuple):
    encoding: Encoding
    rule: Rule  # of one lane

    def act(self, observation: Floats, mask: Flags) -> int:
        units = np.empty((len(self.rule.units), 1), np.float32)
        score(self.rule, singles(self.encoding.encode(observation)[:, None]), units)
        allowed = mask.nonzero()[0]
        return int(allowed[units[allowed, 0].argmax()])


def no_grid(actions: int) -> Grid:
    whole, scores = np.zeros((0, 2), np.int64), np.zeros((0, actions), np.float32)
    return Grid(whole, np.zeros(0), np.zeros(0), np.zeros(0, np.int64), scores)


def linear_rule(weights: Floats) -> Rule:
    """From an array [action, feature and bias]."""
    actions = len(weights)
    return Rule(
        singles(weights[..., None]), np.zeros((actions, 0, 1), np.float32), no_grid(actions)
    )


def blank_policy(width: int, actions: int) -> Policy:
    none = np.zeros(0, np.int64)
    encoding = Encoding(np.zeros(width), np.ones(width), np.arange(width), none, none, none)
    return Policy(encoding, linear_rule(np.zeros((actions, width + 1))))


def stored_policy(state: Mapping[str, Array], path: str, width: int, actions: int) -> Policy:
    """The policy that `flatten` took apart, checked because compiled code checks no index."""

    def arrays(part: str, names: tuple[str, ...]) -> list[Array]:
        return [state[f"{path}.{part}.{name}"].copy() for name in names]

    encoding = Encoding(*arrays("encoding", Encoding._fields))
    grid = Grid(*arrays("rule.grid", Grid._fields))
    units, outputs = arrays("rule", ("units", "outputs"))
    features, axes = len(encoding.owners), len(grid.nodes)
    shapes = {
        (encoding.centre.shape, (width,)),
        (units.shape, (len(units), features + 1, 1)),
        (outputs.shape, (actions, len(units) - actions, 1)),
        (grid.features.shape + grid.low.shape + grid.spacing.shape, (axes, 2, axes, axes)),
        (grid.scores.shape, (math.prod(grid.nodes.tolist()) if axes else 0, actions)),
    }
    inside = (grid.features < features).all() and (grid.features >= (0, -1)).all()
    if any(a != b for a, b in shapes) or not inside or axes > MOST_AXES or (grid.nodes < 2).any():
        raise FewtrialsError(f"The stored agent does not fit its settings (at {path!r}).")
    return Policy(encoding, Rule(units, outputs, grid))


@routine
def score(rule: Rule, features: Singles, units: Singles) -> None:
    """Write each lane's scores to the first rows of `units`."""
    actions, hidden, lanes = rule.outputs.shape
    for unit in range(actions + hidden):
        total, weights = units[unit], rule.units[unit]
        for lane in range(lanes):
            total[lane] = weights[-1, lane]
        for feature in range(len(weights) - 1):
            for lane in range(lanes):
                total[lane] += weights[feature, lane] * features[feature, lane]
    for action in range(actions):
        for unit in range(hidden):
            total, level, weight = units[action], units[actions + unit], rule.outputs[action, unit]
            for lane in range(lanes):
                total[lane] += weight[lane] * max(level[lane], ZERO)
    grid = rule.grid
    if len(grid.scores):
        nodes, shares = np.empty(2**MOST_AXES, np.int32), np.empty(2**MOST_AXES, np.float32)
        for lane in range(lanes):
            corners(grid, features, lane, nodes, shares)
            for corner in range(1 << len(grid.nodes)):
                for action in range(actions):
                    units[action, lane] += shares[corner] * grid.scores[nodes[corner], action]


@kernel
def corners(grid: Grid, features: Singles, lane: int, nodes: Integers, shares: Singles) -> None:
    """Write the nodes around a lane's state, and their shares in it."""
    nodes[0], shares[0] = 0, 1.0
    for axis in range(len(grid.nodes)):
        count, sine = grid.nodes[axis], grid.features[axis, 1]
        value = features[grid.features[axis, 0], lane]
        place = math.atan2(features[sine, lane], value) if sine >= 0 else value
        place = (place - grid.low[axis]) / grid.spacing[axis]
        place = min(place, count - (1e-6 if sine >= 0 else 1.0)) if place > 0 else 0.0
        below = int(place)
        above, part = below + 1 if below + 1 < count else 0, place - below
        for corner in range(1 << axis):
            other = corner + (1 << axis)
            nodes[other], shares[other] = nodes[corner] * count + above, shares[corner] * part
            nodes[corner], shares[corner] = (
                nodes[corner] * count + below,
                shares[corner] * (1 - part),
            )
