"""What states are worth, by λ-returns along real and imagined steps."""

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.jit import routine
from fewtrials.learners.replayed.lookahead import LookAhead
from fewtrials.models.neural.model import Moves
from fewtrials.values.network.layers import Singles

REAL_DECAY, IMAGINED_DECAY = 0.8, 0.9  # λ
# Of what the model says that a better action would have gained. Some of that is its own error,
# and crediting it in full makes the values of doubtful states feed on themselves.
CREDITED, CREDITED_IN_DOUBT = 0.7, 0.5
IMAGINED_STEPS = 16
DITHER = 0.05
LOOKED_AT_ONCE = 2**13  # pairs of state and action


@routine
def carried_back(amounts: Floats, carry: Floats) -> Floats:
    """result[row] = amounts[row] + carry[row] × result[row + 1]"""
    result = amounts.copy()
    for row in range(len(result) - 2, -1, -1):
        result[row] += carry[row] * result[row + 1]
    return result


def real_targets(policy: LookAhead, moves: Moves, tried: Flags, most_doubt: float) -> Floats:
    """λ-returns, corrected for actions that were not the best (Harutyunyan and others, 2016)."""
    chunk, missed = max(1, LOOKED_AT_ONCE // len(tried)), np.empty(len(moves.actions))
    for first in range(0, len(missed), chunk):
        rows = slice(first, first + chunk)
        states = moves.states[rows]
        worth, _, outcomes = policy.look(states)
        best = np.where(_allowed(policy, states, tried), worth, -np.inf).max(axis=0)
        missed[rows] = best - worth[moves.actions[rows], np.arange(len(states))]
        missed[rows] *= np.where(
            outcomes.doubt.max(axis=0) > most_doubt, CREDITED_IN_DOUBT, CREDITED
        )
    values = policy.values(moves.states)
    after = np.roll(values, -1)
    after[~moves.chained] = policy.values(moves.following[~moves.chained])
    errors = moves.rewards + policy.discount * ~moves.terminated * after - values
    carry = np.where(moves.chained, policy.discount * REAL_DECAY, 0.0)
    return values + carried_back(errors + missed, carry)


def imagined_targets(
    policy: LookAhead,
    states: Singles,
    tried: Flags,
    most_doubt: float,
    generator: np.random.Generator,
) -> tuple[Singles, Floats]:
    """The states of short rollouts from these, and their λ-returns.

    A rollout stops where the model doubts itself, so only real steps teach the values there.
    """
    rows = np.arange(len(states))
    # Half of the rollouts first hold one action, which leads beside the states that were seen.
    held = generator.integers(len(tried), size=len(rows))
    holding = generator.integers(-IMAGINED_STEPS // 2, IMAGINED_STEPS // 2, size=len(rows))
    alive, path = np.ones(len(rows), np.bool_), []
    for depth in range(IMAGINED_STEPS):
        worth, after, outcomes = policy.look(states)
        allowed = _allowed(policy, states, tried)
        worth = np.where(allowed, worth, -np.inf)
        astray = (depth < holding) | (generator.random(len(rows)) < DITHER)
        actions: Integers = np.where(astray & allowed[held, rows], held, worth.argmax(axis=0))
        trusted = alive & ~(allowed & (outcomes.doubt > most_doubt)).any(axis=0)
        going_on = outcomes.going_on[actions, rows]
        path.append((states, trusted, worth.max(axis=0), going_on, after[actions, rows]))
        alive, states = trusted & (going_on > 0.5), outcomes.following[actions, rows]
        policy.coding.snap(states)
    visited, known, best, going, promised = (np.stack(part) for part in zip(*path, strict=True))
    for depth in range(IMAGINED_STEPS - 2, -1, -1):
        surprise = np.where(known[depth + 1], best[depth + 1] - promised[depth], 0)
        best[depth] += policy.discount * IMAGINED_DECAY * going[depth] * surprise
    return visited[known], best[known]


def _allowed(policy: LookAhead, states: Singles, tried: Flags) -> Flags:
    """The model knows nothing of an action that was never taken."""
    allowed = policy.coding.masks(states, len(tried)) & tried[:, None]
    return np.asarray(allowed | (~allowed.any(axis=0) & tried[:, None]))
