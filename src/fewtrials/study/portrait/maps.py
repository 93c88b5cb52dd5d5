"""Where a run's states lie on a plane, for maps of them."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.memory.episodes import CUT
from fewtrials.memory.store import Memory
from fewtrials.run.parts import Parts
from fewtrials.spaces.choices import Choices

BINS = 36  # along a side, where a map covers a range of numbers
PROJECTED_BINS = 20
MOST_CELLS = 64  # along a side, where each whole number has its own
MOST_IN_A_ROW, MOST_NAMED = 128, 16  # states
MOST_ASKED = 2000  # states that the agent is asked about, where it is not asked about all
MOST_CANDIDATES = 12  # entries among which a projection's two are chosen


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    bins: int
    names: tuple[str, ...] = ()  # of the bins, where states are words

    def bin_of(self, values: Floats) -> Integers:
        places = (values - self.low) / (self.high - self.low) * self.bins
        return np.asarray(np.clip(places, 0, self.bins - 1), np.int64)

    def is_whole(self) -> bool:
        """Whether each whole number has its own bin."""
        return self.high - self.low == self.bins

    def centres(self) -> Floats:
        return self.low + (np.arange(self.bins) + 0.5) * (self.high - self.low) / self.bins


FLAT = Axis("", -0.5, 0.5, 1)


class Maps(NamedTuple):
    """Each is indexed [y, x], and NaN where it has nothing to say."""

    x: Axis
    y: Axis
    value: Floats
    action: Floats
    visits: Floats
    visited: Integers  # the cell of each stored step, counted row by row; beyond them if none
    remark: str
    value_title: str = "value"
    downward: bool = False  # y counts rows from the top


class Answers(NamedTuple):
    value: Floats
    action: Integers


def maps_of(parts: Parts, env: Any) -> Maps:
    maps = _laid_out(parts, env)
    if not np.isnan(maps.value).all():
        return maps
    followed = _cell_means(maps.visited, _returns_to_go(parts.memory), maps.value.size)
    remark = f"The agent gives no values, so the first map has those of training. {maps.remark}"
    return maps._replace(
        value=followed.reshape(maps.value.shape),
        value_title="return that followed",
        remark=maps.remark if np.isnan(followed).all() else remark,
    )


def _returns_to_go(memory: Memory) -> Floats:
    """From each stored step to the end of its episode; NaN if that was cut or is open."""
    steps, totals = memory.steps, np.cumsum(memory.steps.reward)
    last = steps.episode.searchsorted(steps.episode, "right") - 1
    whole = np.append(memory.episodes.ending != CUT, False)[steps.episode]
    ended = (steps.terminated | steps.truncated)[last]
    return np.where(whole & ended, totals[last] - totals + steps.reward, np.nan)


def _cell_means(cells: Integers, values: Floats, size: int) -> Floats:
    known = ~np.isnan(values) & (cells < size)
    totals = np.bincount(cells[known], values[known], size)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / np.bincount(cells[known], minlength=size))


def _laid_out(parts: Parts, env: Any) -> Maps:
    steps, layout = parts.memory.steps, parts.sensor.layout
    if layout.category.all() and (layout.width == 1 or not np.isfinite(layout.high).all()):
        return _listed(parts, env)
    if layout.width <= 2 and not layout.whole.any():
        return _covered(parts)
    rows = np.arange(len(steps.action))
    if layout.discrete:
        rows = np.unique(steps.observation, axis=0, return_index=True)[1]
    rows = _thinned(rows, MOST_CELLS**2 if layout.width <= 2 else MOST_ASKED)
    return _projected(parts, rows, _ask(parts, steps.observation[rows], steps.mask[rows]))


def _ask(parts: Parts, states: Floats, masks: Flags) -> Answers:
    values, actions = np.full(len(states), np.nan), np.zeros(len(states), np.int64)
    for row, (state, mask) in enumerate(zip(states.copy(), masks.copy(), strict=True)):
        actions[row] = parts.agent.policy(state, mask)
        if (scores := parts.agent.action_values(state)) is not None:
            values[row] = scores[actions[row]]
    return Answers(np.where(np.isfinite(values), values, np.nan), actions)


def _thinned(rows: Integers, most: int) -> Integers:
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, False)


def _axis(parts: Parts, entry: int, bins: int) -> Axis:
    steps, layout = parts.memory.steps, parts.sensor.layout
    if entry >= layout.width:
        return FLAT
    seen = steps.observation[:, entry], steps.next_observation[:, entry]
    low, high = float(min(map(np.min, seen))), float(max(map(np.max, seen)))
    names = parts.origin.names if parts.origin else []
    label = names[entry] if len(names) == layout.width else f"observation[{entry}]"
    if low == high or (layout.whole[entry] and high - low < MOST_CELLS):
        return Axis(label, low - 0.5, high + 0.5, int(high - low) + 1)
    return Axis(label, low, high, bins)


def _cells(x: Axis, y: Axis, states: Floats, entries: tuple[int, int]) -> Integers:
    across, up = (states[:, min(entry, states.shape[1] - 1)] for entry in entries)
    return y.bin_of(up) * x.bins + x.bin_of(across)


def _gathered(x: Axis, y: Axis, cells: Integers, answers: Answers, visited: Integers) -> Maps:
    """The mean value and the commonest action in each cell."""
    size = x.bins * y.bins
    value = _cell_means(cells, answers.value, size)
    pairs, votes = np.unique([cells, answers.action], axis=1, return_counts=True)
    action = np.full(size, np.nan)
    for cell, chosen in pairs.T[np.argsort(votes, kind="stable")]:
        action[cell] = chosen
    visits = np.bincount(visited, minlength=size)[:size]
    layers = np.reshape([value, action, np.where(visits, visits, np.nan)], (3, y.bins, x.bins))
    return Maps(x, y, layers[0], layers[1], layers[2], visited, "")


def _covered(parts: Parts) -> Maps:
    x, y = _axis(parts, 0, BINS), _axis(parts, 1, BINS)
    grid = np.stack(np.meshgrid(x.centres(), y.centres()), axis=-1).reshape(-1, 2)
    states = grid[:, : parts.sensor.layout.width]
    answers = _ask(parts, states, np.ones((len(states), parts.actions.count), np.bool_))
    visited = _cells(x, y, parts.memory.steps.observation, (0, 1))
    maps = _gathered(x, y, np.arange(len(grid)), answers, visited)
    return maps._replace(remark="Where there were no visits, value and policy are guesses.")


def _projected(parts: Parts, rows: Integers, answers: Answers) -> Maps:
    """On the two entries that tell most about the action."""
    observations, width = parts.memory.steps.observation, parts.sensor.layout.width
    states = observations[rows]
    varied = np.flatnonzero(np.ptp(states, axis=0))[:MOST_CANDIDATES].tolist()
    entries = varied if len(varied) >= 2 else range(max(2, width))[:MOST_CANDIDATES]
    coarse = {entry: _axis(parts, entry, 6) for entry in entries}

    def agreement(pair: tuple[int, int]) -> int:
        x, y = coarse[pair[0]], coarse[pair[1]]
        cells = _cells(x, y, states, pair)
        return int(
            (_gathered(x, y, cells, answers, cells).action.flat[cells] == answers.action).sum()
        )

    pair = max(itertools.combinations(entries, 2), key=agreement)
    x, y = (_axis(parts, entry, PROJECTED_BINS) for entry in pair)
    maps = _gathered(x, y, _cells(x, y, states, pair), answers, _cells(x, y, observations, pair))
    remark = (
        f"Of {width} entries, these two tell most about the action. A cell shows the mean value "
        "and the commonest action of the visited states in it."
    )
    return maps._replace(remark=remark * (width > 2))


def _listed(parts: Parts, env: Any) -> Maps:
    """States that are only names, row by row: on the environment's own grid, if it has one."""
    steps, layout = parts.memory.steps, parts.sensor.layout
    states, rows, visited = np.unique(steps.observation, True, True, axis=0)
    count = layout.high[0] - layout.low[0] + 1
    if count <= MOST_CELLS**2:
        cells, size = (states[:, 0] - layout.low[0]).astype(np.int64), int(count)
        columns, remark = _own_columns(env, size), "The states by their numbers, row by row."
    else:
        cells, size = np.argsort(np.argsort(rows)), min(len(rows), MOST_CELLS**2)
        columns, remark = None, f"The first {size:,} states in the order of their first visits."
    x, y = _sheet(size, columns or math.ceil(math.sqrt(size)))
    if count <= MOST_IN_A_ROW and not columns:
        (x, y), remark = _row_of_states(parts), ""
    drawn, visited = cells < size, cells[visited.ravel()]
    answers = _ask(parts, states[drawn], steps.mask[rows[drawn]])
    maps = _gathered(
        x, y, cells[drawn], answers, np.where(visited < size, visited, x.bins * y.bins)
    )
    return maps._replace(remark=remark, downward=True)


def _sheet(size: int, columns: int) -> tuple[Axis, Axis]:
    rows = math.ceil(size / columns)
    return Axis("column", -0.5, columns - 0.5, columns), Axis("row", -0.5, rows - 0.5, rows)


def _row_of_states(parts: Parts) -> tuple[Axis, Axis]:
    space, layout = parts.sensor.space, parts.sensor.layout
    low, high = float(layout.low[0]) - 0.5, float(layout.high[0]) + 0.5
    words = space.labels if isinstance(space, Choices) and high - low <= MOST_NAMED else []
    return Axis("state", low, high, int(high - low), tuple(map(str, words))), FLAT


def _own_columns(env: Any, states: int) -> int | None:
    """Gymnasium's grid worlds give their shape in one of these two ways."""
    for shape in (np.shape(getattr(env, "desc", ())), getattr(env, "shape", None)):
        if isinstance(shape, tuple) and len(shape) == 2 and math.prod(shape) == states:
            return int(shape[1])
    return None
