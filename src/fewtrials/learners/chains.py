"""Policy iteration (Howard, 1960) for counted models whose ends lie far away.

Value iteration carries a value one state a sweep, which is too slow along a chain of thousands.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from fewtrials.arrays import Array, Floats, Integers
from fewtrials.jit import routine

DEEP = 100  # steps from the median state to an end
MOST_ROUNDS = 20
ENDLESS = 1e6  # times the largest reward: a policy that gathers more never ends
PRECISION = 1e-12  # of the largest value


def chain_values(moves: Any, reward: Floats, state: Integers, discount: float) -> Floats | None:
    """The best value of each pair, or None if the model is no chain or has no such values.

    `moves` is sparse [pair, state], and `state` is each pair's own, in rising order.
    """
    distance, chosen = _ways_out(moves, state)
    if not np.isfinite(distance).all() or np.median(distance) < DEEP:
        return None
    moves, order = moves * discount, np.argsort(distance, kind="stable")
    bounds, there_and_back = np.searchsorted(state, np.arange(len(order) + 1)), [order, order[::-1]]
    for _ in range(MOST_ROUNDS):
        best = _policy_values(moves[chosen], reward[chosen])
        if best is None:
            return None
        rows, least = (moves.indptr, moves.indices, moves.data), PRECISION * abs(best).max()
        if not _improve(rows, reward, bounds, np.concatenate(there_and_back), best, chosen, least):
            return np.asarray(reward + moves @ best)
    return None


def _ways_out(moves: Any, state: Integers) -> tuple[Floats, Integers]:
    """Each state's fewest steps to an end, and the pair that is expected to come nearest to one."""
    states, edges = moves.shape[1], moves.tocoo()
    backwards = sparse.csr_array(
        (edges.data, (edges.col, state[edges.row].astype(edges.col.dtype))), (states, states)
    )
    exits = np.unique(state[moves.sum(axis=1) < 1 - 1e-9])
    distance = csgraph.dijkstra(backwards, indices=exits, unweighted=True, min_only=True) + 1
    nearest_first = np.lexsort((moves @ distance, state))
    return distance, nearest_first[np.searchsorted(state, np.arange(states))]


def _policy_values(moves: Any, reward: Floats) -> Floats | None:
    """The factors' size is bounded. They are exact for a chain, and otherwise fail the check."""
    system = (sparse.eye_array(len(reward)) - moves).tocsc()
    try:
        factors = linalg.spilu(system, drop_tol=0, fill_factor=20)
    except RuntimeError:
        return None
    values: Floats = factors.solve(reward)
    exact = abs(system @ values - reward).max() <= PRECISION * abs(values).max()
    ends = factors.solve(abs(reward)).max() <= ENDLESS * abs(reward).max()
    return values if exact and ends else None


@routine
def _improve(
    rows: tuple[Array, Array, Floats],
    reward: Floats,
    bounds: Integers,
    order: Integers,
    best: Floats,
    chosen: Integers,
    least: float,
) -> bool:
    """Back up in place, so that one pass carries a better choice along the whole chain."""
    starts, successors, chances = rows
    changed = False
    for state in order:
        for pair in range(bounds[state], bounds[state + 1]):
            value = reward[pair]
            for edge in range(starts[pair], starts[pair + 1]):
                value += chances[edge] * best[successors[edge]]
            if value > best[state] + least:
                changed |= pair != chosen[state]
                best[state], chosen[state] = value, pair
    return changed
