"""The model that counting a finite task's steps gives, and its best values."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fewtrials.arrays import Floats, Integers
from fewtrials.learners.chains import chain_values
from fewtrials.learners.support import Tried, tried
from fewtrials.memory.steps import Steps

ENDLESS_DISCOUNT = 0.99  # where an undiscounted return has no limit
ALMOST_ONE = 1 - 1e-9  # undiscounted, standing still would tie with going on
TOLERANCE = 1e-10  # of the largest reward
WORK = 5 * 10**9  # outcomes that one solution may visit; a pair counts as three
TRIAL_WORK = 5 * 10**8  # the same, to find out whether undiscounted values have a limit
MOST_SWEEPS = 100_000
LONGEST_EPISODE = 2000  # steps that a return is followed for; the rest is extrapolated


class Counted(NamedTuple):
    """A row for each pair of a state and an action that was tried there, ordered by state."""

    tried: Tried
    state: Integers
    action: Integers
    reward: Floats  # the mean
    moves: Any  # sparse [pair, state]: the chance of going on in that state
    unknown: Floats  # the chance of going on in a state where nothing was tried
    first: Integers  # each state's first pair
    starts: Floats  # the share of episodes that start in each state
    ends: bool  # whether any step terminated


class Solution(NamedTuple):
    values: Floats  # of each pair
    discount: float
    exact: bool  # false if the sweeps ran out first


def count(steps: Steps) -> Counted:
    seen, state = tried(steps)
    states, actions = seen.counts.shape
    pairs = np.flatnonzero(seen.counts)
    visits = seen.counts.ravel()[pairs]
    pair = (np.cumsum(seen.counts > 0) - 1)[state * actions + steps.action]
    successor = np.minimum(seen.numbers(steps.next_observation), states)
    outcomes, times = np.unique(
        (pair * (states + 1) + successor)[~steps.terminated], return_counts=True
    )
    row, column = (part.astype(np.int32) for part in np.divmod(outcomes, states + 1))
    moves = sparse.csr_array((times / visits[row], (row, column)), (len(pairs), states + 1))
    starts = np.bincount(state[steps.parent < 0], minlength=states)
    return Counted(
        tried=seen,
        state=pairs // actions,
        action=pairs % actions,
        reward=np.bincount(pair, steps.reward) / visits,
        moves=moves[:, :states],
        unknown=moves[:, states:].toarray().ravel(),
        first=np.searchsorted(pairs, np.arange(states) * actions),
        starts=starts / starts.sum(),
        ends=bool(steps.terminated.any()),
    )


def solve(model: Counted, discount: float | None) -> Solution:
    """By default undiscounted, if episodes end and the values then have a limit."""
    if discount is None and model.ends:
        trial = _cautious(model, 1.0, TRIAL_WORK)
        if trial.exact:
            return trial
    return _cautious(model, ENDLESS_DISCOUNT if discount is None else discount, WORK)


def _cautious(model: Counted, discount: float, work: int) -> Solution:
    """A state where nothing was tried is a step worse than the worst known one, and 0 at best."""
    sweeps = min(MOST_SWEEPS, max(200, work // (model.moves.nnz + 3 * len(model.reward))))
    solution = _best(model, model.reward, discount, sweeps, np.zeros(len(model.first)))
    if not model.unknown.any() or (discount == 1 and not solution.exact):
        return solution
    best = np.maximum.reduceat(solution.values, model.first)
    if (worst := best.min() + min(0, np.median(model.reward))) >= 0:
        return solution
    return _best(model, model.reward + discount * worst * model.unknown, discount, sweeps, best)


def _best(model: Counted, reward: Floats, discount: float, sweeps: int, start: Floats) -> Solution:
    solution = _sweep(model, reward, discount, sweeps, start)
    if solution.exact or not model.ends:
        return solution
    values = chain_values(model.moves, reward, model.state, min(discount, ALMOST_ONE))
    return solution if values is None else Solution(values, discount, True)


def _sweep(model: Counted, reward: Floats, discount: float, sweeps: int, start: Floats) -> Solution:
    """Value iteration (Bellman, 1957)."""
    free_loops = discount == 1 and not reward.all()  # they keep any value that was once too high
    if free_loops:
        start = np.zeros_like(start)
        if reward.min() < 0 < reward.max():
            costs = _sweep(model, np.minimum(reward, 0), 1, sweeps, start)
            start = np.maximum.reduceat(costs.values, model.first)
    moves, tolerance = model.moves * min(discount, ALMOST_ONE), TOLERANCE * abs(reward).max()
    best, change, earlier, patience = start, np.zeros_like(start), np.inf, len(start) + 200
    for sweep in range(1, sweeps + 1):
        values = moves @ best
        values += reward
        last, best = best, np.maximum.reduceat(values, model.first)
        if sweep % 10 == 9:
            change = best - last
        elif sweep % 10 == 0:
            size = abs(best - last).max()
            if size <= tolerance + 1e-14 * abs(best).max():
                return Solution(values, discount, True)
            if discount == 1 and sweep % patience < 10:
                if size > 0.999 * earlier:
                    break
                earlier = size
            if not free_loops:
                best = best + _remainder(change, best - last)
    return Solution(values, discount, False)


def _remainder(earlier: Floats, change: Floats) -> Floats | float:
    """The sum of all further changes, once each is a fixed share of the one before."""
    share = change @ earlier / (earlier @ earlier or 1)
    steady = np.linalg.norm(change - share * earlier) < 0.05 * (1 - share) * np.linalg.norm(change)
    return change * (share / (1 - share)) if steady and share < 1 - 1e-7 else 0.0


def best_pairs(model: Counted, values: Floats) -> Integers:
    """Each state's first pair with the highest value."""
    best = np.flatnonzero(values >= np.maximum.reduceat(values, model.first)[model.state])
    return best[np.searchsorted(best, model.first)]


def expected_return(moves: Any, reward: Floats, starts: Floats, limits: Integers) -> float:
    """The undiscounted return of a Markov chain, over episodes cut after each of `limits`."""
    onward = moves.T.tocsr()
    followed = min(int(limits.max()), LONGEST_EPISODE, max(200, TRIAL_WORK // (4 * onward.nnz + 1)))
    shares, rewards = starts, np.zeros(followed)
    for step in range(followed):
        rewards[step], shares = shares @ reward, onward @ shares
        if shares.sum() < 1e-12:
            break
    beyond = np.maximum(limits - followed, 0) * rewards[-max(1, followed // 4) :].mean()
    return float((np.cumsum(rewards)[np.minimum(limits, followed) - 1] + beyond).mean())
