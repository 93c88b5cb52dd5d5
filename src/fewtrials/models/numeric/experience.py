"""The stored steps that a model is fitted to, and what can be read from them directly."""

import numpy as np

from fewtrials.arrays import Flags, Floats, Integers
from fewtrials.memory.steps import Steps
from fewtrials.memory.store import select
from fewtrials.models.numeric.encoding import find_encoding
from fewtrials.models.numeric.regression import kinds
from fewtrials.spaces.layout import Layout

MOST_ROWS = 2000
STRETCH = 20  # steps are kept in stretches, since sensor noise shows only in successive ones
MOST_FLAGS = 16  # more actions than this are taken to be levels of one force
LEAP = 3.0  # times the longest move within an episode
OPEN = 30.0  # standard deviations; a wall there keeps an unstable model finite


class Experience:
    """Steps in coordinates. A function's inputs are features and then the code of the action."""

    def __init__(self, layout: Layout, steps: Steps, random: np.random.Generator) -> None:
        rows, first = _telling_rows(steps, random), np.flatnonzero(steps.depth == 0)[-MOST_ROWS:]
        self.steps = kept = select(steps, rows)
        self.follows = np.concatenate([[False], kept.parent[1:] == rows[:-1]])
        self.unknown = _unshown(kept)
        kept.next_observation[self.unknown] = kept.observation[self.unknown]
        self.encoding = encoding = find_encoding(layout, kept.observation, kept.next_observation)
        self.starts = encoding.coordinates(steps.observation[first])
        self.before = encoding.coordinates(kept.observation)
        self.after = encoding.coordinates(kept.next_observation)
        self.codes = _action_codes(kept.mask.shape[1])
        self.size, self.features = self.before.shape[1], len(encoding.owners)
        self.width = self.features + self.codes.shape[1]
        self.walls = self._walls(layout)
        self.lattice = self._lattice(layout)
        self.whole = np.pad(self.lattice[:, 0] > 0, (0, encoding.angles))

    def departures(self, acting: bool = True) -> Floats:
        codes = self.codes[self.steps.action] * acting
        return np.column_stack([self.encoding.features(self.before), codes])

    def arrivals(self) -> Floats:
        return np.column_stack([self.encoding.features(self.after), self.codes[self.steps.action]])

    def changes(self) -> Floats:
        return self.encoding.difference(self.after, self.before)

    def stopped(self) -> Flags:
        """Which coordinates of each step ran into a wall."""
        touching = np.abs(self.after[:, : len(self.walls), None] - self.walls) < 1e-4
        stopped = np.pad(touching.any(axis=2), ((0, 0), (0, self.encoding.angles))) & ~self.whole
        # A wall shortens a move. A longer one is a jump, as when a counter is set back.
        moves = np.abs(self.changes())
        return np.asarray(stopped & (moves <= 1.5 * (moves * ~stopped).max(axis=0)))

    def coordinates_of(self, inputs: Flags) -> Flags:
        return np.isin(np.arange(self.size), self.encoding.owners[inputs[: self.features]])

    def inputs_of(self, coordinates: Flags) -> Flags:
        return np.pad(coordinates[self.encoding.owners], (0, self.codes.shape[1]))

    def _walls(self, layout: Layout) -> Floats:
        """Declared bounds that hold, or extremes that were reached again and again."""
        seen, encoding, walls = self.steps.next_observation, self.encoding, []
        # A task without chance repeats whole steps, which says nothing about walls.
        distinct = seen[np.unique(self.departures(), axis=0, return_index=True)[1]]
        for sign, declared in ((-1, layout.low), (1, layout.high)):
            extreme = (sign * seen).max(axis=0)
            holds = extreme <= sign * declared + 1e-4 * encoding.scale
            repeats = ((sign * distinct == extreme).sum(axis=0) >= 3) & (np.ptp(seen, axis=0) > 0)
            wall = np.where(repeats, extreme, np.where(holds, sign * declared, np.inf))
            wall = np.minimum(wall, extreme + OPEN * encoding.scale)
            walls.append((sign * wall - encoding.centre) / encoding.scale)
        return np.transpose(walls)[encoding.plain]

    def _lattice(self, layout: Layout) -> Floats:
        """The spacing and one value of each integer or two-valued coordinate; else spacing 0."""
        plain = self.encoding.plain
        seen = np.concatenate([self.before, self.after])[:, : len(plain)]
        low, high = seen.min(axis=0), seen.max(axis=0)
        switch = ((seen == low) | (seen == high)).all(axis=0)
        spacing = np.where(
            layout.whole[plain], 1 / self.encoding.scale[plain], switch * (high - low)
        )
        return np.column_stack([spacing, low])


def _telling_rows(steps: Steps, random: np.random.Generator) -> Integers:
    """All rows, or a sample in which endings and rare rewards have up to a third of the room."""
    count = len(steps.reward)
    if count <= MOST_ROWS:
        return np.arange(count)
    oddness = np.abs(steps.reward - np.median(steps.reward))
    rare = np.flatnonzero(steps.terminated | (oddness > 5 * oddness.mean()))
    room = MOST_ROWS // STRETCH
    special = random.permutation(np.unique(rare // STRETCH))[: room // 3]
    others = random.permutation(np.setdiff1d(np.arange(-(-count // STRETCH)), special))
    stretches = np.sort(np.concatenate([special, others[: room - len(special)]]))
    rows = (STRETCH * stretches[:, None] + np.arange(STRETCH)).ravel()
    return np.asarray(rows[rows < count])


def _unshown(steps: Steps) -> Flags:
    """The last steps whose observation does not show where they led.

    It may be the one before, as in a log with a row for each moment, or a dummy, or the next start.
    """
    ended, moves = steps.terminated, np.abs(steps.next_observation - steps.observation)
    leaps = (moves > LEAP * moves[~ended].max(axis=0, initial=0.0)).any(axis=1)
    finals, dummy = kinds(steps.next_observation[ended]), ended.copy()
    ways = np.unique([finals, kinds(steps.observation[ended])], axis=1)
    dummy[ended] = np.bincount(ways[0])[finals] > 1  # reached exactly, from different states
    return np.asarray(ended & (dummy | leaps | ~moves.any(axis=1)))


def _action_codes(actions: int) -> Floats:
    """Inputs that stand for each action: its rank, since many are levels of a force, and flags."""
    rank = np.linspace(-1, 1, actions)[:, None]
    return np.column_stack([rank, np.eye(actions)]) if 2 < actions <= MOST_FLAGS else rank
