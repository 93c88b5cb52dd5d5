"""What is measured, and what came of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fewtrials.arrays import Array

Measures = dict[str, Array]


class Case(NamedTuple):
    """One thing to measure on each seed, as `measure(seed, **arguments)`.

    That returns numbers or arrays of numbers by name; None counts as NaN. A `Path` among the
    arguments stands for its file's content, which goes along to a cluster.
    """

    labels: Mapping[str, Any]  # what reports call it; no part of a kept result's identity
    measure: Callable[..., Mapping[str, Any]]
    arguments: Mapping[str, Any] = {}


@dataclass
class Results:
    """A case's measures on the seeds that finished, in their order, and the others' errors."""

    case: Case
    runs: dict[int, Measures] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)

    @property
    def labels(self) -> Mapping[str, Any]:
        return self.case.labels

    def __getitem__(self, name: str) -> Array:
        """That measure, with a row for each seed."""
        return np.array(self.each(name))

    def each(self, name: str) -> list[Array]:
        """The same as a list, for a measure whose shape differs between seeds."""
        return [measures[name] for measures in self.runs.values()]
