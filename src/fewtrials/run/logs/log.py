"""Steps in the user's own terms, between a file and a run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fewtrials.arrays import Array, Floats
from fewtrials.memory.presses import Press

Label = str | int | float


class Column(NamedTuple):
    """One entry of each step's state or action."""

    numbers: Floats  # with labels, the place of each step's label among them
    labels: Sequence[Label] | None = None

    def take(self, rows: Any) -> "Column":
        return Column(self.numbers[rows], self.labels)

    def at(self, row: int) -> Label:
        number = float(self.numbers[row])
        return plain(number) if self.labels is None else self.labels[int(number)]

    def is_whole(self) -> bool:
        return self.labels is not None or bool((self.numbers == np.rint(self.numbers)).all())

    def labelled(self) -> "Column":
        if self.labels is not None:
            return self
        distinct, places = np.unique(self.numbers, return_inverse=True)
        return Column(places.astype(np.float64), [plain(x) for x in distinct.tolist()])

    def places_among(self, labels: Sequence[Label]) -> Floats:
        """Where each step's value is among those labels, or -1."""
        own, places = self.labelled(), {label: place for place, label in enumerate(labels)}
        table = np.array([places.get(label, -1) for label in own.labels or ()], np.float64)
        return table[own.numbers.astype(np.int64)]


def plain(number: float) -> int | float:
    return int(number) if number.is_integer() else number


def aligned(columns: Sequence[Column]) -> list[Column]:
    """The columns with one sorted list of labels, if any of them has labels."""
    if all(column.labels is None for column in columns):
        return list(columns)
    columns = [column.labelled() for column in columns]
    found = {label for column in columns for label in column.labels or ()}
    labels = sorted(found, key=lambda label: (isinstance(label, str), label))
    return [Column(column.places_among(labels), labels) for column in columns]


def joined(columns: Sequence[Column]) -> Column:
    columns = aligned(columns)
    return Column(np.concatenate([column.numbers for column in columns]), columns[0].labels)


@dataclass
class Log:
    where: str  # how messages name it
    names: list[str]  # of the state's entries
    state: list[Column]
    action: list[Column]
    next_state: list[Column]
    # reward, terminated, truncated, parent and cut (the episode was given up, or the log stops).
    # Perhaps also source, started, ended, mask and next_mask.
    columns: dict[str, Array]
    # What a run knew beyond its steps, as JSON: perhaps "observations" and "actions" (described
    # spaces), "environment", "settings", "names", "restores", "scattered" and others.
    about: dict[str, Any] = field(default_factory=dict)
    presses: list[Press] = field(default_factory=list)
    reading: list[str] = field(default_factory=list)  # how it was understood, for the user

    def __len__(self) -> int:
        return len(self.columns["reward"])
