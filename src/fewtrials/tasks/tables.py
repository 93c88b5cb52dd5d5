"""A finite task, given as tables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.jit import compiled
from fewtrials.tasks.compiled_env import CompiledEnv
from fewtrials.tasks.dynamics import Draws

# [state][action] -> [(probability, next state, reward, terminated), ...], as in Gymnasium's `P`.
Outcomes = Mapping[int, Any] | Sequence[Any]

MOST_EVEN = 10


@compiled
class Tables(NamedTuple):
    """The outcomes of (state, action) are rows first[pair] to first[pair + 1] - 1 of the outcome
    columns, where pair = state × actions + action."""

    first: Integers
    probability: Floats
    successor: Integers
    reward: Floats
    ends: Flags
    allowed: Flags  # [state, action]
    masked: bool  # whether any action is not allowed
    start_cumulative: Floats
    even: int = 0  # if every pair has the same number of equally likely outcomes, that number

    def start(self, state: Floats, random: Draws) -> None:
        draw, low, span = random.uniform(), 0, len(self.start_cumulative)
        while span > 1:  # bisection
            half = span // 2
            low += half * (draw >= self.start_cumulative[np.uint32(low + half - 1)])
            span -= half
        state[0] = low

    def move(self, state: Floats, action: int, random: Draws) -> tuple[float, bool]:
        pair = np.uint32(int(state[0]) * self.allowed.shape[1] + action)
        if self.even:  # the draw need not wait for the action, so it costs no time
            outcome = pair * self.even + random.below(self.even)
        else:
            outcome, last, draw = self.first[pair], self.first[pair + 1] - 1, random.uniform()
            if last < outcome:  # an action that is not allowed leaves the state as it is
                return 0.0, False
            for row in range(outcome, last):  # counted without a branch, which would be a guess
                draw -= self.probability[np.uint32(row)]
                outcome += draw >= 0
        chosen = np.uint32(outcome)
        state[0] = self.successor[chosen]
        return self.reward[chosen], self.ends[chosen]

    def allow(self, state: Floats, mask: Flags) -> None:
        if self.masked:
            for action in range(len(mask)):
                mask[action] = self.allowed[int(state[0]), action]


def tables(outcomes: Outcomes, starts: ArrayLike) -> Tables:
    """An action that has no outcomes in a state is not allowed there."""
    by_state = [_indexed(row) for _, row in sorted(_indexed(outcomes).items())]
    states, actions = len(by_state), 1 + max((max(row, default=0) for row in by_state), default=0)
    lists = [row.get(action, ()) for row in by_state for action in range(actions)]
    counts = np.array([len(listed) for listed in lists], np.int64)
    try:
        rows = np.array([outcome for listed in lists for outcome in listed], float)
        probability, successor, reward, ends = rows.reshape(counts.sum(), 4).T.copy()
    except (TypeError, ValueError):
        raise FewtrialsError(
            "Each outcome must be (probability, next state, reward, terminated)."
        ) from None
    pairs = np.repeat(np.arange(len(lists)), counts)
    sums = np.bincount(pairs, probability, len(lists))
    for wrong, what in (
        (~(probability >= 0) | ~np.isclose(sums[pairs], 1), "probabilities that do not sum to 1"),
        (~np.isin(successor, np.arange(states)), f"a next state outside 0 to {states - 1}"),
        (~np.isfinite(reward), "a reward that is not finite"),
    ):
        if wrong.any():
            state, action = divmod(int(pairs[wrong][0]), actions)
            raise FewtrialsError(f"State {state}, action {action} has {what}.")
    shares = np.asarray(starts, float)
    if shares.shape != (states,) or not (shares >= 0).all() or not np.isclose(shares.sum(), 1):
        raise FewtrialsError(f"starts must be {states} probabilities that sum to 1.")
    allowed = counts.reshape(states, actions) > 0
    allowed[~allowed.any(axis=1)] = True  # a final state: nothing changes there
    # If all probabilities are multiples of 1 / n, outcomes are repeated to make n equal ones.
    whole = (
        n
        for n in range(1, MOST_EVEN + 1)
        if abs(n * probability - np.rint(n * probability)).max(initial=0) < 1e-12
    )
    even = next(whole, 0) if counts.all() else 0
    kept = np.arange(len(pairs))
    if even:
        kept = kept.repeat(np.rint(even * probability).astype(int))
        counts[:], probability[:] = even, 1 / even
    return Tables(
        first=np.concatenate([[0], counts.cumsum()]),
        probability=probability[kept],
        successor=successor[kept].astype(np.int64),
        reward=reward[kept],
        ends=ends[kept] != 0,
        allowed=allowed,
        masked=not allowed.all(),
        start_cumulative=shares.cumsum(),
        even=even,
    )


def _indexed(entries: Outcomes) -> Mapping[int, Any]:
    return entries if isinstance(entries, Mapping) else dict(enumerate(entries))


class TableEnv(CompiledEnv):
    """A finite task from its outcomes and the probability of starting in each state."""

    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012

    def __init__(self, outcomes: Outcomes, starts: ArrayLike, horizon: int | None = None) -> None:
        self.tables = tables(outcomes, starts)
        states, actions = self.tables.allowed.shape
        super().__init__(self.tables, spaces.Discrete(states), actions, horizon=horizon)


def tabulate(env: gym.Env[Any, Any] | str, **keywords: Any) -> TableEnv:
    """A compiled twin of one of Gymnasium's toy-text tasks, such as Taxi or FrozenLake."""
    made = gym.make(env, **keywords) if isinstance(env, str) else env
    inner: Any = made.unwrapped
    if not hasattr(inner, "P") or not hasattr(inner, "initial_state_distrib"):
        raise FewtrialsError(
            f"{inner} has no table of outcomes (`P`). Build a TableEnv from your own tables."
        )
    return TableEnv(
        inner.P, inner.initial_state_distrib, made.spec.max_episode_steps if made.spec else None
    )
