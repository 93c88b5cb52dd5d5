"""Policy iteration by rehearsal, for rules with many hidden units.

Each round tries every action in many states, follows the rule from there, and fits the advantages.
The rule's scores are a fading sum of these fits, which changes it gently (Politex: Abbasi-Yadkori
and others, 2019). A search would need far more rehearsals for so many weights.
"""

import numpy as np

from fewtrials.arrays import Array, Flags, Floats
from fewtrials.learners.rehearsed.rehearsal import ALIVE, VALUE
from fewtrials.learners.rehearsed.rules import Rule, linear_rule, no_grid
from fewtrials.learners.rehearsed.stage import Stage
from fewtrials.models.numeric.world import LANES, singles

HIDDEN = 128
TRIES = 36  # blocks of a round, shared among the actions
FADING = 0.93
RIDGE = 0.005
EVENNESS = 0.7  # at 1, all states count alike however much is at stake in them
CHECK_EVERY = 4  # rounds


def improve(stage: Stage, rule: Rule, rounds: int, reach: int, random: np.random.Generator) -> Rule:
    """The best rule on the way. An action is judged by the `reach` steps that follow it."""
    model, actions = stage.model, len(rule.outputs)
    count = max(4, TRIES // actions) * LANES
    heeded = np.isin(model.encoding.owners, model.world.moving)
    hidden, luck = _hidden_units(stage, heeded, random), random.integers(2**32)
    states = _states_met(stage, rule, count, random)
    weights = _fitted(hidden, states * heeded, _scores(rule, states), 1e-5)
    best, best_value = rule, -np.inf
    for left in reversed(range(rounds)):
        gains = _advantages(stage, rule, states, reach, random)
        weights = FADING * weights + _fitted(hidden, states * heeded, gains, RIDGE)
        linear, outputs = np.split(weights.T, [hidden.shape[1]], axis=1)
        units = np.vstack([linear, hidden])
        rule = Rule(singles(units[..., None]), singles(outputs[..., None]), no_grid(actions))
        states = _states_met(stage, rule, count, random)
        if left % CHECK_EVERY == 0:
            value = stage.play(rule, np.random.default_rng(luck), 2)[VALUE].mean()
            best, best_value = (rule, value) if value > best_value else (best, best_value)
    return best


def _hidden_units(stage: Stage, heeded: Flags, random: np.random.Generator) -> Floats:
    """Each bends at a visited state, across a random direction in some of the features."""
    visited = stage.model.encoding.features(stage.model.visited)
    shape = HIDDEN, len(heeded)
    directions = random.normal(size=shape) * heeded * (random.random(shape) < 0.6)
    directions /= directions.std(axis=1, keepdims=True) + 0.1
    bends = (directions * random.choice(visited, HIDDEN)).sum(axis=1)
    return np.column_stack([directions, -bends])


def _states_met(stage: Stage, rule: Rule, count: int, random: np.random.Generator) -> Floats:
    """The features of states on the rule's way, and of some that were really visited."""
    model = stage.model
    met: list[Array] = [model.encoding.features(random.choice(model.visited, 4 * LANES))]
    states, alive = stage.inputs(random.choice(stage.starts, 2 * LANES)), np.ones((2, LANES))
    moments = np.unique((stage.horizon ** np.sqrt(random.random(10))).astype(np.int64))
    for steps in np.diff(moments, prepend=0).tolist():
        met.append(states.swapaxes(1, 2)[alive > 0.5, : model.world.features])
        alive *= stage.run(rule, states, stage.luck(2, random), steps)[ALIVE]
    return random.choice(np.concatenate(met), count)


def _advantages(
    stage: Stage, rule: Rule, states: Floats, reach: int, random: np.random.Generator
) -> Floats:
    """[state, action], with the same luck for all actions, and scaled to a spread of 1."""
    actions, values = len(rule.outputs), []
    first, later = (stage.luck(len(states) // LANES, random) for _ in range(2))
    for action in range(actions):
        forced = np.zeros((actions, states.shape[1] + 1))
        forced[action, -1] = 1.0
        moved = stage.blocks(states)
        step = stage.run(linear_rule(forced), moved, first, 1)
        rest = stage.run(rule, moved, later, reach)
        values.append((step[VALUE] + stage.aim.discount * step[ALIVE] * rest[VALUE]).ravel())
    gains = np.array(values, np.float64).T
    gains -= gains.mean(axis=1, keepdims=True)
    gains /= (np.abs(gains).max(axis=1, keepdims=True) + 1e-4) ** EVENNESS
    return np.asarray(gains / (gains.std() + 1e-9))


def _levels(units: Array, states: Floats) -> Floats:
    return np.asarray(states @ units[:, :-1].T + units[:, -1])


def _scores(rule: Rule, states: Floats) -> Floats:
    linear, hidden = np.split(_levels(rule.units[..., 0], states), [len(rule.outputs)], axis=1)
    return np.asarray(linear + hidden.clip(0) @ rule.outputs[..., 0].T)


def _fitted(hidden: Floats, states: Floats, target: Floats, ridge: float) -> Floats:
    """Weights [feature, bias and hidden unit, action]."""
    design = np.column_stack([states, np.ones(len(states)), _levels(hidden, states).clip(0)])
    penalty = ridge * len(design) * np.eye(design.shape[1])
    return np.asarray(np.linalg.solve(design.T @ design + penalty, design.T @ target))
