"""Keeps a run's file up to date."""

import itertools
import secrets
import threading
from os import PathLike
from pathlib import Path
from time import perf_counter

from fewtrials.errors import FewtrialsError
from fewtrials.memory.record import LEAVE_OUT
from fewtrials.run import entries
from fewtrials.run.file import Writer
from fewtrials.run.parts import Parts

StrPath = str | PathLike[str]

CHECKPOINT_SECONDS = 5.0  # a killed run learns this much again from its stored steps
PATIENCE = 10  # a checkpoint waits for this many times what the last one took


def full_path(path: StrPath) -> Path:
    if not isinstance(path, str | PathLike):
        raise FewtrialsError(f"A run file is named by a path, not by {path!r}.")
    return Path(path).expanduser().resolve()


class Journal:
    """It holds the file's lock from `open` to `close`, and notices writers in between."""

    def __init__(self, parts: Parts, path: Path, revision: str | None = None) -> None:
        """With a revision, the file holds the run as it is now."""
        self.parts, self.path, self.revision = parts, path, revision
        self._written = entries.written(parts) if revision else entries.Written()
        self._writer: Writer | None = None
        self.lock = threading.RLock()  # a press may come from another thread
        self._last_checkpoint, self._checkpoint_cost = perf_counter(), 0.0

    def create(self, overwrite: bool) -> None:
        """Write the whole run to a new file, and keep it open."""
        writer = Writer(self.path)
        try:
            if self.path.exists() and not overwrite:
                raise FewtrialsError(
                    f"{self.path} exists. Choose another name, go on with it (resume, ft.load), "
                    "or replace it (--overwrite, overwrite=True)."
                )
            revision = secrets.token_hex(8)
            news = entries.news(self.parts, entries.Written(), revision)
            state = entries.agent_state(self.parts)
            writer.create(itertools.chain(entries.header(self.parts), news, state))
        except BaseException:
            writer.close()
            raise
        self._writer, self.revision, self._written = writer, revision, entries.written(self.parts)

    def open(self) -> Writer:
        """Call this before a step is taken, so that a refusal costs none."""
        with self.lock:
            if self._writer is None:
                self._writer = self._reopened()
            return self._writer

    def _reopened(self) -> Writer:
        writer = Writer(self.path)
        try:
            if entries.revision_of(self.path) != self.revision:
                raise FewtrialsError(
                    f"Another run has written {self.path} since this one did. Load it again, "
                    "or load it with out= to go on in a new file."
                )
            writer.write(entries.header(self.parts))
        except BaseException:
            writer.close()
            raise
        return writer

    def keep(self) -> None:
        """Write what is new between steps, and leave the file as open or as free as it was."""
        was_open = self.is_open()
        try:
            self._write(with_agent=bool(self.parts.memory.record.counts[LEAVE_OUT]))
        finally:
            if not was_open:
                self.release()

    def keep_press(self, number: int) -> None:
        """Write one press alone, since another thread may be half way through a step."""
        with self.lock:
            was_open = self.is_open()
            self.open().write([entries.press_entry(self.parts, number)])
            if not was_open:
                self.release()

    def commit(self) -> None:
        """Write the new steps, episodes and presses."""
        if not self.parts.memory.record.counts[LEAVE_OUT]:
            self._write(with_agent=False)

    def checkpoint(self) -> None:
        """Write the agent's state too. The agent must have observed every stored step."""
        started = perf_counter()
        self._write(with_agent=True)
        self._last_checkpoint = perf_counter()
        self._checkpoint_cost = self._last_checkpoint - started

    def checkpoint_if_due(self) -> None:
        # Steps that are left out can only be kept as what the agent has learned from them.
        least = 0.0 if self.parts.memory.record.counts[LEAVE_OUT] else CHECKPOINT_SECONDS
        if perf_counter() - self._last_checkpoint >= max(least, PATIENCE * self._checkpoint_cost):
            self.checkpoint()

    def close(self, checkpoint: bool = True) -> None:
        if self._writer is not None:
            try:
                self.checkpoint() if checkpoint else self.commit()
            finally:
                self.release()

    def release(self) -> None:
        with self.lock:
            if self._writer is not None:
                self._writer.close()
                self._writer = None

    def is_open(self) -> bool:
        return self._writer is not None

    def _write(self, with_agent: bool) -> None:
        with self.lock:
            writer, revision = self.open(), secrets.token_hex(8)
            news = entries.news(self.parts, self._written, revision)
            state = entries.agent_state(self.parts) if with_agent else ()
            writer.write(itertools.chain(news, state))
            self.revision, self._written = revision, entries.written(self.parts)
