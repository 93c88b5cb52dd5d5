"""Whole columns of states and actions as a run stores them, and back."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.errors import FewtrialsError
from fewtrials.run.logs.log import Column
from fewtrials.spaces.actions import Actions
from fewtrials.spaces.choices import Choices
from fewtrials.spaces.leaves import Leaf, leaves, width
from fewtrials.spaces.observations import Grids, codec
from fewtrials.spaces.sensor import NO_ACTION


def state_vectors(space: gym.Space[Any], columns: Sequence[Column], grids: Grids) -> Floats:
    _check_width("states", space, columns)
    vectors, place = np.empty((len(columns[0].numbers), codec(space).layout.width)), 0
    for leaf in leaves(space):
        own = columns[leaf.entries]
        for numbers in [_digests(leaf, own, grids)] if leaf.is_grid() else _checked(leaf, own):
            vectors[:, place] = numbers
            place += 1
    return vectors


def state_columns(space: gym.Space[Any], vectors: Floats, grids: Grids) -> list[Column]:
    """Of the newest observation, if the vectors hold a history."""
    columns, entries = [], iter(vectors.T)
    for leaf in leaves(space):
        if leaf.is_grid():
            digests, rows = np.unique(next(entries), return_inverse=True)
            cells = b"".join(grids[int(digest)] for digest in digests)
            table = np.frombuffer(cells, leaf.space.dtype).reshape(len(digests), leaf.size)
            columns += [Column(entry[rows].astype(np.float64)) for entry in table.T]
        else:
            columns += [Column(next(entries), leaf.labels) for _ in range(leaf.size)]
    return columns


def action_indices(actions: Actions, columns: Sequence[Column]) -> Integers:
    _check_width("actions", actions.space, columns)
    if isinstance(actions.space, Choices):
        return _places("action", actions.space, columns[0]).astype(np.int64)
    parts = []
    for column, size, start in zip(columns, actions.sizes, actions.starts, strict=True):
        _check_range("action", actions.space, column, start, start + size - 1, whole=True)
        parts.append((_numbers(column) - start).astype(np.int64))
    return np.asarray(np.ravel_multi_index(parts, actions.sizes), np.int64)


def action_columns(actions: Actions, indices: Integers) -> list[Column]:
    if isinstance(actions.space, Choices):
        return [Column(indices.astype(np.float64), actions.space.labels)]
    parts = zip(np.unravel_index(indices, actions.sizes), actions.starts, strict=True)
    return [Column((part + start).astype(np.float64)) for part, start in parts]


def places_of(ours: Actions, theirs: Actions) -> Integers:
    """The index that each of our actions has among theirs."""
    return action_indices(theirs, action_columns(ours, np.arange(ours.count)))


def with_history(
    now: Floats, action: Integers, then: Floats, parent: Integers, history: int
) -> tuple[Floats, Floats]:
    """The vectors that a `Sensor` shows before and after each step."""
    if history == 1:
        return now, then
    frame = np.column_stack([now, np.where(parent < 0, NO_ACTION, action[parent])])
    frames, rows = [np.column_stack([then, action])], np.arange(len(parent))
    for _ in range(history):
        frames.append(frame[rows])
        rows = np.where(parent[rows] < 0, rows, parent[rows])
    return np.hstack(frames[1:]), np.hstack(frames[:-1])


def _checked(leaf: Leaf, columns: Sequence[Column]) -> list[Floats]:
    if leaf.labels is not None:
        return [_places("state", leaf.space, columns[0])]
    for column, low, high, whole, named in zip(columns, *codec(leaf.space).layout, strict=True):
        low, high = (low, high) if named else (-np.inf, np.inf)
        _check_range("state", leaf.space, column, low, high, whole)
    return [_numbers(column) for column in columns]


def _digests(leaf: Leaf, columns: Sequence[Column], grids: Grids) -> Floats:
    cells, writer = np.column_stack([_numbers(c) for c in columns]), codec(leaf.space, grids)
    digests = np.empty((len(cells), 1))
    for grid, digest in zip(cells, digests, strict=True):
        writer.write(grid.reshape(leaf.space.shape), digest)
    return digests[:, 0]


def _numbers(column: Column) -> Floats:
    """NaN for a word."""
    if column.labels is None:
        return column.numbers
    values = [np.nan if isinstance(label, str) else label for label in column.labels]
    return np.array(values, np.float64)[column.numbers.astype(np.int64)]


def _places(what: str, space: Choices, column: Column) -> Floats:
    places = column.places_among(space.labels)
    _refuse(what, space, column, places < 0)
    return places


def _check_range(
    what: str, space: gym.Space[Any], column: Column, low: float, high: float, whole: bool
) -> None:
    numbers = _numbers(column)
    fits = (numbers >= low) & (numbers <= high) & np.isfinite(numbers)
    _refuse(what, space, column, ~(fits & (numbers == np.rint(numbers)) if whole else fits))


def _refuse(what: str, space: gym.Space[Any], column: Column, wrong: Flags) -> None:
    if wrong.any():
        value = column.at(int(wrong.argmax()))
        hint = f"Check that the log and the space count their {what}s alike."
        if isinstance(value, str):
            hint = f"Fit the log with --{what}-names, which lists all words in the space's order."
        raise FewtrialsError(
            f"The log has the {what} {value!r}, which is not in {space!r:.200}. {hint}"
        )


def _check_width(what: str, space: gym.Space[Any], columns: Sequence[Column]) -> None:
    if len(columns) != width(space):
        raise FewtrialsError(
            f"The log's {what} have {len(columns)} entries, but those of {space!r:.200} have "
            f"{width(space)}. Name the columns with --{what[:-1]}."
        )
