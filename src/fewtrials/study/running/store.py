"""Finished runs, kept in SQLite as plain arrays."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fewtrials.errors import FewtrialsError
from fewtrials.study.running.cases import Measures

WAIT = 60.0  # seconds, for another study that writes to the same file


def packed(measures: Mapping[str, Any]) -> bytes:
    """A line of JSON with names, types and shapes, and then the arrays. `savez` takes 1 ms."""
    arrays = {name: np.asarray(np.nan if x is None else x) for name, x in measures.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise FewtrialsError(f"The measure {name!r} must be numbers, not {array!r:.80}.")
    header = json.dumps([(name, array.dtype.str, array.shape) for name, array in arrays.items()])
    return b"".join([header.encode(), b"\n", *(array.tobytes() for array in arrays.values())])


def unpacked(content: bytes) -> Measures:
    offset = content.index(b"\n") + 1
    measures = {}
    for name, kind, shape in json.loads(content[:offset]):
        measures[name] = np.frombuffer(content, kind, math.prod(shape), offset).reshape(shape)
        offset += measures[name].nbytes
    return measures


class Store:
    """Without a file, runs are kept only until it is closed."""

    def __init__(self, file: Path | None) -> None:
        self.file = file
        with self._explained():
            self._database = sqlite3.connect(file or ":memory:", timeout=WAIT)
            # A commit outlives a killed process, and need not wait for the disk.
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS runs"
                " (identity TEXT, seed INTEGER, measures BLOB, PRIMARY KEY (identity, seed))"
            )

    def kept(self, identity: str, seeds: Iterable[int]) -> dict[int, Measures]:
        query = "SELECT seed, measures FROM runs WHERE identity = ? AND seed BETWEEN ? AND ?"
        wanted = set(seeds)
        with self._explained():
            rows = self._database.execute(query, (identity, min(wanted), max(wanted)))
            return {seed: unpacked(content) for seed, content in rows if seed in wanted}

    def keep(self, identity: str, runs: Mapping[int, bytes]) -> None:
        rows = [(identity, seed, content) for seed, content in runs.items()]
        with self._explained(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise FewtrialsError(
                f"Cannot use the kept runs in {self.file}: {error}. Choose another folder with out."
            ) from error
