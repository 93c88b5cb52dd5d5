"""What the agent thinks: of each action here, and on a map of the task."""

import math
from collections.abc import Sequence
from time import monotonic

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.run.environments import Env
from fewtrials.run.parts import Parts
from fewtrials.teach.messages import Data

MOST_OPINIONS = 12
CELLS = (36, 24)  # across and up, for real numbers
MOST_CELLS = 64  # a side, for whole numbers
CELLS_AT_ONCE = 32
REDRAW_SECONDS = 0.4
UNBOUNDED = 1e6  # a wider range only stands for "no limit"
UNDECIDED = -1


def opinions(parts: Parts, vector: Floats, mask: Flags) -> list[tuple[int, float]]:
    """The value of each allowed action, or of the best if there are many."""
    values = parts.agent.action_values(vector)
    if values is None:
        return []
    allowed = np.flatnonzero(mask & np.isfinite(values))
    best = allowed[np.argsort(-values[allowed], kind="stable")[:MOST_OPINIONS]]
    return [(int(action), float(values[action])) for action in sorted(best)]


class PolicyMap:
    """It is filled a few cells at a time, between frames, so that it never holds one up."""

    def __init__(self, parts: Parts, env: Env, names: Sequence[str]) -> None:
        self.parts, self.names = parts, names
        self.message: Data | None = None
        self.stale = True
        self._grid = _grid_of(env, parts)
        self._points: Floats = np.zeros((0, 0))
        self._axes: list[Data] = []
        self._choices: list[tuple[int, float]] = []
        self._next_drawing = 0.0
        self._masks: Flags = np.zeros((0, 0), np.bool_)  # by cell
        self._rows_read = self._masks_read = 0
        self._seen = np.full((2, parts.sensor.layout.width), [[math.inf], [-math.inf]])

    @staticmethod
    def suits(parts: Parts, env: Env) -> bool:
        """Many numbered states with no places, such as Taxi's, make no map."""
        layout = parts.sensor.layout
        scattered = (layout.category & (layout.high - layout.low >= MOST_CELLS)).any()
        flat = layout.width <= 2 and parts.settings.history == 1
        return flat and (not scattered or _grid_of(env, parts) is not None)

    def place(self, vector: Floats) -> list[float]:
        """Where an observation is, in the units of the axes."""
        if self._grid is None:
            return [float(number) for number in vector]
        row, column = divmod(vector[0] - self.parts.sensor.layout.low[0], self._grid[1])
        return [float(column), -float(row)]

    def fill(self) -> bool:
        """False if there was nothing to do."""
        if len(self._choices) == len(self._points):
            if not self.stale or monotonic() < self._next_drawing:
                return False
            self._lay_out()
        cells = slice(len(self._choices), len(self._choices) + CELLS_AT_ONCE)
        self._choices += map(self._choice, self._points[cells], self._masks[cells])
        if len(self._choices) == len(self._points):
            self._publish()
        return True

    def _lay_out(self) -> None:
        layout = self.parts.sensor.layout
        if self._grid is None:
            ticks = [self._ticks(entry) for entry in range(layout.width)]
            axes, names = ticks, self.names
        else:
            ticks = [np.arange(layout.low[0], layout.high[0] + 1)]
            axes = [np.arange(self._grid[1], dtype=float), -np.arange(self._grid[0], dtype=float)]
            names = ["", ""]
        points = np.column_stack([axis.ravel() for axis in np.meshgrid(*ticks)])
        if not np.array_equal(points, self._points):
            self._points, self._masks_read = points, 0
            self._masks = np.ones((len(points), self.parts.actions.count), np.bool_)
        self._read_masks(ticks)
        self._axes = [
            {"name": name, "first": float(axis[0]), "last": float(axis[-1]), "cells": len(axis)}
            for name, axis in zip(names, axes, strict=True)
        ]
        self._choices, self.stale = [], False

    def _read_masks(self, ticks: list[Floats]) -> None:
        """A cell allows the moves that the latest step from there was allowed."""
        steps, fresh = self.parts.memory.steps, slice(self._masks_read, None)
        nearest = [
            ((axis[:-1] + axis[1:]) / 2).searchsorted(numbers)
            for axis, numbers in zip(ticks, steps.observation[fresh].T, strict=True)
        ]
        cells = np.ravel_multi_index(nearest, [*map(len, ticks)], order="F")
        self._masks[cells], self._masks_read = steps.mask[fresh], len(steps.mask)

    def _ticks(self, entry: int) -> Floats:
        layout = self.parts.sensor.layout
        low, high = layout.low[entry], layout.high[entry]
        if not high - low < UNBOUNDED:
            low, high = self._range_seen(entry)
        if layout.whole[entry]:
            return np.unique(np.linspace(low, high, MOST_CELLS).round())
        return np.unique(np.linspace(low, high, CELLS[entry]))

    def _range_seen(self, entry: int) -> tuple[float, float]:
        fresh = self.parts.memory.steps.next_observation[self._rows_read :]
        self._rows_read += len(fresh)
        known = np.vstack([fresh, self._seen[:1]]), np.vstack([fresh, self._seen[1:]])
        self._seen[:] = known[0].min(axis=0), known[1].max(axis=0)
        low, high = self._seen[:, entry]
        return (low, high) if low < high else (-1.0, 1.0)

    def _choice(self, point: Floats, mask: Flags) -> tuple[int, float]:
        """The best allowed action, and how far it is above the worst."""
        allowed = mask.nonzero()[0]
        values = self.parts.agent.action_values(point)
        ranked = [0.0] * len(allowed) if values is None else values[allowed].tolist()
        best = max(ranked)
        spread = best - min(ranked)
        decided = spread < math.inf and ranked.count(best) == 1
        return (allowed[ranked.index(best)], spread) if decided else (UNDECIDED, 0.0)

    def _publish(self) -> None:
        actions, spreads = np.transpose(self._choices)
        usual = np.quantile(spreads[spreads > 0], 0.8) if spreads.any() else 1.0
        self.message = {
            "type": "map",
            "axes": self._axes,
            "actions": actions.astype(int).tolist(),
            "strengths": np.minimum(1, spreads / usual).round(2).tolist(),
        }
        self._next_drawing = monotonic() + REDRAW_SECONDS


def _grid_of(env: Env, parts: Parts) -> tuple[int, int] | None:
    """The rows and columns of a grid world that numbers its cells, as Gymnasium's do."""
    layout, inner = parts.sensor.layout, env.unwrapped
    shape = getattr(inner, "shape", (getattr(inner, "nrow", 0), getattr(inner, "ncol", 0)))
    if layout.width > 1 or not layout.category[0] or np.shape(shape) != (2,):
        return None
    fits = math.prod(shape) == layout.high[0] - layout.low[0] + 1 <= MOST_CELLS**2
    return (int(shape[0]), int(shape[1])) if fits else None
