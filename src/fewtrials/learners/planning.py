"""Dynamic programming on a finite task (Bellman, 1957)."""

import math
from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Floats, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.jit import routine
from fewtrials.tasks.tables import Tables


class Plan(NamedTuple):
    """A row for each state. A finite-horizon plan has a leading axis for the time step."""

    values: Floats
    policy: Integers


@routine
def back_up(task: Tables, values: Floats, discount: float) -> Floats:
    """The value of each action in each state, given the next states' values."""
    states, actions = task.allowed.shape
    result = np.full((states, actions), -math.inf)
    for state in range(states):
        for action in range(actions):
            if task.allowed[state, action]:
                pair, total = state * actions + action, 0.0
                for outcome in range(task.first[pair], task.first[pair + 1]):
                    future = 0.0 if task.ends[outcome] else values[task.successor[outcome]]
                    total += task.probability[outcome] * (task.reward[outcome] + discount * future)
                result[state, action] = total
    return result


@routine
def _sweep(task: Tables, values: Floats, policy: Integers, discount: float, tie: float) -> Floats:
    """The backed-up values. An action of the policy is replaced if it loses by more than a tie."""
    scores, best = back_up(task, values, discount), np.empty(len(values))
    for state in range(len(values)):  # NumPy is several times slower along so short an axis
        winner = 0
        for action in range(1, scores.shape[1]):
            if scores[state, action] > scores[state, winner]:
                winner = action
        best[state] = scores[state, winner]
        if scores[state, policy[state]] < best[state] - tie:
            policy[state] = winner
    return best


def finite_horizon(task: Tables, horizon: int, discount: float = 1.0) -> Plan:
    """The best action at each of `horizon` time steps (Frommberger, 2001, equation 2.3)."""
    states = len(task.allowed)
    values, policy = np.zeros((horizon + 1, states)), np.zeros((horizon, states), np.int64)
    for time in reversed(range(horizon)):
        values[time] = _sweep(task, values[time + 1], policy[time], float(discount), 0.0)
    return Plan(values, policy)


def value_iteration(
    task: Tables, discount: float = 1.0, tolerance: float = 1e-10, most_sweeps: int = 100_000
) -> Plan:
    """The best stationary policy, by sweeps until no value moves by more than the tolerance."""
    values, policy = np.zeros(len(task.allowed)), task.allowed.argmax(axis=1)
    for _ in range(most_sweeps):
        # Undiscounted, standing still ends up worth as much as going on. The action that first
        # earned a state its value is one that makes progress, so a tie does not replace it.
        best = _sweep(task, values, policy, float(discount), tolerance / 100)
        change, values = np.abs(best - values).max(), best
        if change <= tolerance:
            return Plan(values, policy)
    raise FewtrialsError(
        f"Values still change by {change:.3g} after {most_sweeps:,} sweeps. If an episode can go "
        "on for ever, use a discount below 1 or a finite horizon."
    )
