"""A run's memory: it grows the record between chunks of steps, and shows what is in it."""

from typing import Any, TypeVar

import numpy as np

from fewtrials.arrays import columns, enlarged
from fewtrials.memory.episodes import Episodes, blank_episodes
from fewtrials.memory.presses import Press
from fewtrials.memory.record import COUNTS, DEPTH, FINISHED, RESTORES, STORED, TAKEN, Record
from fewtrials.memory.steps import Steps, blank_steps

Rows = TypeVar("Rows", Steps, Episodes)


def select(table: Rows, rows: Any) -> Rows:
    """Some rows of every column."""
    return type(table)(*(column[rows] for column in table))


class Memory:
    def __init__(self, width: int, actions: int) -> None:
        counts = np.zeros(COUNTS, np.int64)
        counts[DEPTH] = -1
        self.record = Record(
            steps=blank_steps(0, width, actions),
            episodes=blank_episodes(1),
            counts=counts,
            rewards=np.zeros(2),
            observation=np.zeros(width),
            mask=np.ones(actions, np.bool_),
            origin=np.zeros(width),
            origin_mask=np.ones(actions, np.bool_),
        )
        self.presses: list[Press] = []

    @property
    def taken(self) -> int:
        return int(self.record.counts[TAKEN])

    @property
    def stored(self) -> int:
        return int(self.record.counts[STORED])

    @property
    def finished(self) -> int:
        return int(self.record.counts[FINISHED])

    @property
    def restores(self) -> int:
        return int(self.record.counts[RESTORES])

    @property
    def steps(self) -> Steps:
        """Views of the stored steps. Ask again after more were taken."""
        return select(self.record.steps, slice(self.stored))

    @property
    def episodes(self) -> Episodes:
        return select(self.record.episodes, slice(self.finished))

    def reserve(self, steps: int, episodes: int) -> None:
        """Make room for that many more rows. This may replace `record`."""
        record = self.record
        # One spare row lets an episode be cut at any time.
        step_rows, episode_rows = self.stored + steps, self.finished + episodes + 1
        if step_rows > len(record.steps.reward) or episode_rows > len(record.episodes.total):
            self.record = record._replace(
                steps=_with_room(record.steps, step_rows),
                episodes=_with_room(record.episodes, episode_rows),
            )

    def extend(self, steps: Steps, episodes: Episodes) -> None:
        """Add rows in bulk. Their row numbers and counts must go on from the present ones."""
        added, finished = len(steps.reward), len(episodes.total)
        self.reserve(added, finished)
        for table, rows, first in (
            (self.record.steps, steps, self.stored),
            (self.record.episodes, episodes, self.finished),
        ):
            for column, new in zip(columns(table), columns(rows), strict=True):
                column[first : first + len(new)] = new
        self.record.counts[[TAKEN, STORED, FINISHED]] += added, added, finished


def _with_room(table: Rows, rows: int) -> Rows:
    if rows <= len(table[0]):
        return table
    return type(table)(*(enlarged(column, max(rows, 2 * len(column))) for column in table))
