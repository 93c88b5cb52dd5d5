"""The spaces of a log that states none."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from fewtrials.errors import FewtrialsError
from fewtrials.learners.support import MOST_POINTS, sample
from fewtrials.run.logs.log import Column, joined
from fewtrials.spaces.actions import MOST_ACTIONS
from fewtrials.spaces.choices import Choices
from fewtrials.spaces.observations import MOST_NUMBERS

MOST_LEVELS = 64  # of an action that is a fraction
ENOUGH_TO_TELL = 200  # steps


def observation_space(
    state: Sequence[Column], next_state: Sequence[Column], numeric: bool | None
) -> gym.Space[Any]:
    columns = [joined(pair) for pair in zip(state, next_state, strict=True)]
    if numeric is False:
        columns = [column if column.is_whole() else column.labelled() for column in columns]
    whole = all(column.is_whole() for column in columns)
    whole = whole and not (_never_repeat(state) if numeric is None else numeric)
    low, high = np.array([(column.numbers.min(), column.numbers.max()) for column in columns]).T
    dtype = np.int64 if whole else np.float64
    if len(columns) > 1 and all(column.labels is None for column in columns):
        return spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype)
    parts: list[gym.Space[Any]] = []
    for column, least, most in zip(columns, low, high, strict=True):
        if column.labels is not None:
            parts.append(Choices(column.labels))
        elif whole and len(columns) == 1:
            start = min(0, int(least))
            parts.append(spaces.Discrete(int(most) - start + 1, start=start))
        else:
            parts.append(spaces.Box(np.array(least, dtype), np.array(most, dtype), dtype=dtype))
    return parts[0] if len(parts) == 1 else spaces.Tuple(parts)


def _never_repeat(state: Sequence[Column]) -> bool:
    """Whole numbers that are spread thinly and hardly recur are readings, such as a counter's."""
    steps = len(state[0].numbers)
    plain = all(column.labels is None for column in state) and len(state) <= MOST_NUMBERS
    if steps < ENOUGH_TO_TELL or not plain:
        return False
    if math.prod(float(np.ptp(column.numbers)) + 1 for column in state) < 4 * steps:
        return False
    rows = sample(steps, 50 * MOST_POINTS)
    distinct = np.unique(np.column_stack([column.numbers[rows] for column in state]), axis=0)
    return len(distinct) > 0.8 * len(rows)


def action_space(action: Sequence[Column], masked: int) -> gym.Space[Any]:
    """`masked` is how many actions the log's masks are about, or 0."""
    if len(action) > 1:
        if any(column.labels is not None or not column.is_whole() for column in action):
            raise _continuous("The action has several parts that are not all whole numbers")
        low, high = np.array([(c.numbers.min(), c.numbers.max()) for c in action], np.int64).T
        return spaces.MultiDiscrete(high - low + 1, start=low)
    labels = list(action[0].labelled().labels or ())
    if len(labels) > (MOST_ACTIONS if action[0].is_whole() else MOST_LEVELS):
        raise _continuous(f"The action takes {len(labels):,} different values")
    if masked:
        return spaces.Discrete(masked)
    if isinstance(first := labels[0], int) and labels == [*range(first, first + len(labels))]:
        return spaces.Discrete(len(labels), start=first)
    return Choices(labels)


def _continuous(finding: str) -> FewtrialsError:
    return FewtrialsError(
        f"{finding}, and fewtrials needs finitely many actions. Round them to a few levels, "
        "or name another column with --action."
    )
