"""What states are worth, by λ-returns along real and imagined steps."""

from typing import NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.jit import routine
from fewtrials.learners.replayed.lookahead import ARRIVED, LookAhead
from fewtrials.models.neural.model import Moves
from fewtrials.values.network.layers import Singles

REAL_DECAY, IMAGINED_DECAY = 0.8, 0.97  # λ
# Of what the model says that a better action would have gained. Some of that is its own error,
# and where surprises are likely, crediting any of it makes the values feed on themselves.
CREDITED = 0.7
IMAGINED_STEPS, LONGEST_HOLD = 48, 8
UNLIKELY = 0.1  # a rollout stops when its chance of getting that far unsurprised is less
DITHER = 0.05
RUNAWAY = 1e12  # spreads; unstable lines would otherwise carry a rollout past single precision
LOOKED_AT_ONCE = 2**13  # pairs of state and action


class Real(NamedTuple):
    """For each move."""

    here: Floats  # the λ-return from its state
    after: Floats  # and from the state that followed
    heading: Singles  # the state that the model expects
    doubt: Floats  # the greatest chance of a surprise, whatever the action


@routine
def carried_back(amounts: Floats, carry: Floats) -> Floats:
    """result[row] = amounts[row] + carry[row] × result[row + 1]"""
    result = amounts.copy()
    for row in range(len(result) - 2, -1, -1):
        result[row] += carry[row] * result[row + 1]
    return result


def real_targets(policy: LookAhead, moves: Moves, tried: Flags) -> Real:
    """λ-returns, corrected for actions that were not the best (Harutyunyan and others, 2016)."""
    chunk, going_on = max(1, LOOKED_AT_ONCE // len(tried)), ~moves.terminated
    (missed, doubt), heading = np.empty((2, len(going_on))), np.empty_like(moves.states)
    for first in range(0, len(missed), chunk):
        rows = slice(first, first + chunk)
        states = moves.states[rows]
        worth, _, outcomes = policy.look(states)
        taken = moves.actions[rows], np.arange(len(states))
        best = np.where(_allowed(policy, states, tried), worth, -np.inf).max(axis=0)
        missed[rows], heading[rows] = best - worth[taken], outcomes.following[taken]
        doubt[rows] = outcomes.surprise[tried].max(axis=0)
    missed *= CREDITED * (1 - doubt)
    values, after = (policy.values(each)[:, ARRIVED] for each in (moves.states, moves.following))
    rewards = moves.rewards + policy.potential.rent(moves.states, going_on, policy.discount)
    errors = rewards + policy.discount * going_on * after - values
    carry = REAL_DECAY * moves.chained
    excess = carried_back(errors + missed, policy.discount * carry)
    return Real(values + excess, after + carry * np.roll(excess, -1), heading, doubt)


def imagined_targets(
    policy: LookAhead, states: Singles, tried: Flags, noise: Singles, generator: np.random.Generator
) -> tuple[Singles, Floats]:
    """The states of rollouts from these, and their λ-returns.

    A rollout follows the outcomes that are no surprise. Only real steps teach what the rest bring.
    """
    rows = np.arange(len(states))
    # Half of the rollouts first hold one action, which leads beside the states that were seen.
    held = generator.integers(len(tried), size=len(rows))
    holding = generator.integers(-LONGEST_HOLD, LONGEST_HOLD, size=len(rows))
    chance, path = np.ones(len(rows)), []
    for depth in range(IMAGINED_STEPS):
        worth, after, outcomes = policy.look(states)
        allowed = _allowed(policy, states, tried)
        worth = np.where(allowed, worth, -np.inf)
        astray = (depth < holding) | (generator.random(len(rows)) < DITHER)
        actions: Integers = np.where(astray & allowed[held, rows], held, worth.argmax(axis=0))
        calm = (outcomes.going_on * (1 - outcomes.surprise))[actions, rows]
        path.append((states, chance > UNLIKELY, worth.max(axis=0), calm, after[actions, rows]))
        chance, states = chance * calm, outcomes.following[actions, rows]
        states += noise[actions, generator.integers(noise.shape[1], size=len(rows))]
        policy.coding.snap(states.clip(-RUNAWAY, RUNAWAY, out=states))
    visited, known, best, going, promised = (np.stack(part) for part in zip(*path, strict=True))
    for depth in range(IMAGINED_STEPS - 2, -1, -1):
        gain = np.where(known[depth + 1], best[depth + 1] - promised[depth], 0)
        best[depth] += policy.discount * IMAGINED_DECAY * going[depth] * gain
    return visited[known], best[known]


def _allowed(policy: LookAhead, states: Singles, tried: Flags) -> Flags:
    """The model knows nothing of an action that was never taken."""
    allowed = policy.coding.masks(states, len(tried)) & tried[:, None]
    return np.asarray(allowed | (~allowed.any(axis=0) & tried[:, None]))
