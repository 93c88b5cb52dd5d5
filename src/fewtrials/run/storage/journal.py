"""Keeps a run's file up to date."""

import itertools
import math
import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from time import perf_counter

from fewtrials.errors import FewtrialsError
from fewtrials.memory.record import LEAVE_OUT
from fewtrials.run.parts import Parts
from fewtrials.run.storage import entries
from fewtrials.run.storage.file import Entry, Writer

StrPath = str | PathLike[str]

CHECKPOINT_SECONDS = 5.0  # a killed run learns this much again from its stored steps
PATIENCE = 10  # a checkpoint waits for this many times what the last one took


def full_path(path: StrPath) -> Path:
    if not isinstance(path, str | PathLike):
        raise FewtrialsError(f"A run file is named by a path, not by {path!r}.")
    try:
        full = Path(path).expanduser().resolve()
        with suppress(FileNotFoundError):
            full.stat()
    except (OSError, RuntimeError, ValueError) as error:
        raise FewtrialsError(f"Cannot use the path {str(path)!r:.200}: {error}.") from error
    return full


class Journal:
    """It holds the file's lock from `open` to `close`, and notices writers in between."""

    def __init__(self, parts: Parts, path: Path, revision: str | None = None) -> None:
        """With a revision, the file holds the run as it is now."""
        self.parts, self.path, self.revision = parts, path, revision
        self._written = entries.written(parts) if revision else entries.Written()
        self._learned: object = None  # the `_standing` at the last checkpoint
        self._writer: Writer | None = None
        self._draft = self._overwrite = self._behind = False
        self.lock = threading.RLock()  # a press may come from another thread
        self._last_checkpoint, self._checkpoint_cost = perf_counter(), 0.0

    def create(self, overwrite: bool, draft: bool = False) -> Writer:
        """Write the whole run to a new file, and keep it open. A draft waits for the next write."""
        self.parts.mend()
        if self.path.exists() and not self.path.is_file():
            raise FewtrialsError(f"{self.path} is a folder or a device. Name a file.")
        with _closed_on_error(Writer(self.path)) as writer:
            if self.path.exists() and not overwrite:
                raise FewtrialsError(
                    f"{self.path} exists. Choose another name, go on with it (resume, ft.load), "
                    "or replace it (--overwrite, overwrite=True)."
                )
            revision = secrets.token_hex(8)
            news = entries.news(self.parts, entries.Written(), revision)
            state = entries.agent_state(self.parts)
            writer.draft(itertools.chain(entries.header(self.parts), news, state))
            if not draft:
                writer.publish()
        self._writer, self._draft, self._overwrite = writer, draft, overwrite
        self._note_written(revision, with_agent=True)
        return writer

    def open(self) -> Writer:
        """Call this between steps: a file that has vanished is written again, whole."""
        with self.lock:
            if self._behind and not self._draft and not self.path.exists():
                self.release()
            if self._writer is None:
                if self._draft or not self.path.exists():
                    return self.create(self._draft and self._overwrite, self._draft)
                self._writer = self._reopened()
            return self._writer

    def _reopened(self) -> Writer:
        with _closed_on_error(Writer(self.path)) as writer:
            if entries.revision_of(self.path) != self.revision:
                raise FewtrialsError(
                    f"Another run has written {self.path} since this one did. Load it again, "
                    "or load it with out= to go on in a new file."
                )
        return writer

    @contextmanager
    def borrowed(self) -> Iterator[Writer]:
        """The file is left as open or as free as it was."""
        with self.lock:
            was_open = self.is_open()
            try:
                yield self.open()
            finally:
                if not was_open:
                    self.release()

    def begin(self, in_haste: bool = False) -> None:
        """Call this before steps are taken, so that a refusal or a full disk costs none.

        In haste, the agent's state is left to the next `catch_up`.
        """
        with self.lock:
            # Replaying stored steps would not tell the agent of a cut, or of steps left out.
            if self._draft and self._learned != self._standing():
                self.release()
            self.open()
            if not self._draft:
                changed = self._learned != self._standing()
                self._write(changed and not in_haste, entries.header(self.parts))
                if changed and in_haste:
                    self._last_checkpoint = -math.inf

    def keep(self) -> None:
        """Write what is new between steps."""
        with self.borrowed():
            self._write(with_agent=self._leaves_out())

    def keep_press(self, number: int) -> None:
        """Write one press alone, since another thread may be half way through a step."""
        with self.borrowed() as writer:
            writer.write([entries.press_entry(self.parts, number)])
            self._draft = False

    def commit(self) -> None:
        """Write the new steps, episodes and presses."""
        if not self._leaves_out():
            self._write(with_agent=False)

    def try_commit(self) -> None:
        """For the middle of a step, which the agent has yet to see. `catch_up` tries again."""
        try:
            self.commit()
        except FewtrialsError:
            self._behind = True

    def checkpoint(self) -> None:
        """Write the agent's state too. The agent must have observed every stored step."""
        started = perf_counter()
        self._write(with_agent=True)
        self._last_checkpoint = perf_counter()
        self._checkpoint_cost = self._last_checkpoint - started

    def catch_up(self) -> None:
        """Between steps: repeat a write that failed, and make a checkpoint if one is due."""
        if self._behind:
            self.commit()
        # Steps that are left out can only be kept as what the agent has learned from them.
        least = 0.0 if self._leaves_out() else CHECKPOINT_SECONDS
        if perf_counter() - self._last_checkpoint >= max(least, PATIENCE * self._checkpoint_cost):
            self.checkpoint()

    def close(self) -> None:
        if self.is_open() or self._behind:
            try:
                self.open()
                self.commit()  # first, since the disk may have room for the steps alone
                self.checkpoint()
            finally:
                self.release()

    def close_after_error(self) -> None:
        """Keep the steps if that can be done, and do not hide the error."""
        unused = self._draft and self._learned == self._standing()
        try:
            with suppress(FewtrialsError):
                if self.is_open() and not unused:
                    self.commit()
                    if self._leaves_out():
                        self.parts.agent.check()
                        self.checkpoint()
        finally:
            self.release()

    def release(self) -> None:
        with self.lock:
            if self._writer is not None:
                self._writer.close()
                self._writer = None

    def is_open(self) -> bool:
        return self._writer is not None

    def is_draft(self) -> bool:
        return self._draft

    def stored_steps(self) -> int:
        """How many the file holds."""
        return self._written.steps

    def is_behind(self) -> bool:
        """Whether the last write failed."""
        return self._behind

    def _standing(self) -> object:
        return self.parts.counts(), self.parts.owes_cut

    def _leaves_out(self) -> bool:
        return bool(self.parts.memory.record.counts[LEAVE_OUT])

    def _write(self, with_agent: bool, header: Iterable[Entry] = ()) -> None:
        with self.lock:
            with_agent = with_agent and not self.parts.torn
            writer, revision = self._writer or self.open(), secrets.token_hex(8)
            self._behind = True
            news = entries.news(self.parts, self._written, revision)
            state = entries.agent_state(self.parts) if with_agent else ()
            writer.write(itertools.chain(header, news, state))
            self._draft = False
            self._note_written(revision, with_agent)

    def _note_written(self, revision: str, with_agent: bool) -> None:
        self.revision, self._written, self._behind = revision, entries.written(self.parts), False
        if with_agent:
            self._learned = self._standing()


@contextmanager
def _closed_on_error(writer: Writer) -> Iterator[Writer]:
    try:
        yield writer
    except BaseException:
        writer.close()
        raise
