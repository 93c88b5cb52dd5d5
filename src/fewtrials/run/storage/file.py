"""The run file: one SQLite database of checksummed entries. `docs/run-file.md` has the format."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fewtrials.errors import FewtrialsError

FORMAT = 1
APPLICATION = int.from_bytes(b"fewt")
_SCHEMA = """
    CREATE TABLE entries (
        kind TEXT NOT NULL,
        position INTEGER NOT NULL,
        data BLOB NOT NULL,
        checksum INTEGER NOT NULL,
        UNIQUE (kind, position)
    )
"""
_LOGS = ("-wal", "-shm", "-journal")  # SQLite's own files beside a database
_NO_ACCESS = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
)


class Entry(NamedTuple):
    """Writing one replaces any of the same kind and position."""

    kind: str
    position: int
    data: bytes

    def checksum(self) -> int:
        return zlib.crc32(self.data, zlib.crc32(f"{self.kind} {self.position}".encode()))


def damaged(path: Path, cause: object) -> FewtrialsError:
    return FewtrialsError(f"{path} is damaged or is no run file: {cause}.")


def read(path: Path, kind: str = "%") -> Iterator[Entry]:
    """All entries or those of one kind, as of one moment, by kind and position."""
    if not path.is_file():
        raise FewtrialsError(f"There is no run file {path}.")
    try:
        with closing(_connect(path, _reading_mode(path))) as database:
            _check_kind(database, path)
            query = "SELECT * FROM entries WHERE kind LIKE ? ORDER BY kind, position"
            for *fields, checksum in database.execute(query, [kind]):
                entry = Entry(*fields)
                if entry.checksum() != checksum:
                    raise damaged(path, f"its {entry.kind!r} entry {entry.position} has changed")
                yield entry
    except (sqlite3.Error, TypeError, UnicodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NO_ACCESS:
            raise FewtrialsError(
                f"Cannot read {path}: {error}. Copy it, with its -wal file if it has one, to a "
                "folder that you can write."
            ) from error
        raise damaged(path, error) from error


def _check_kind(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone() != (APPLICATION,):
        raise damaged(path, "it lacks the mark of fewtrials")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise FewtrialsError(
            f"{path} has format {version}, from a newer version of fewtrials; this one "
            f"reads up to {FORMAT}. Upgrade fewtrials."
        )
    # Views, triggers and computed columns are code.
    schema = database.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL")
    if [str(sql).split() for (sql,) in schema] != [_SCHEMA.split()]:
        raise damaged(path, "its tables are not those of a run")


def _reading_mode(path: Path) -> str:
    """A killed run's file asks for a log beside it, which a protected folder cannot be given."""
    alone = not any(Path(f"{path}{suffix}").exists() for suffix in _LOGS)
    return "immutable=1" if alone and not os.access(path.parent, os.W_OK) else "mode=rw"


class Writer:
    """The one writer of a run file, until it is closed."""

    def __init__(self, path: Path) -> None:
        from filelock import FileLock, Timeout

        self.path = path
        self._database: sqlite3.Connection | None = None
        self._draft: Path | None = None
        self._identity: os.stat_result | None = None
        # SQLite would let writers take turns, and their steps would interleave.
        self._lock = FileLock(f"{path}-lock", blocking=False, thread_local=False)
        if not path.parent.is_dir():
            raise FewtrialsError(f"Cannot write {path}: there is no folder {path.parent}.")
        with self._writing():
            try:
                self._lock.acquire()
                if not Path(self._lock.lock_file).exists():  # its last holder was removing it
                    self._lock.release()
                    self._lock.acquire()
            except Timeout:
                raise FewtrialsError(
                    f"Another run is writing {path}. Wait for it, or close it first."
                ) from None

    def draft(self, entries: Iterable[Entry]) -> None:
        """Write a whole new file under another name, which `publish` or `write` changes."""
        self._draft = Path(f"{self.path}-draft")
        with self._writing():
            self._draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(self._draft)) as database:
                database.execute("PRAGMA journal_mode = OFF")
                database.execute(f"PRAGMA application_id = {APPLICATION}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
                database.execute(_SCHEMA)
                _insert(database, entries)

    def publish(self) -> None:
        if self._draft:
            with self._writing():
                for suffix in _LOGS:  # they would be applied to the new file
                    Path(f"{self.path}{suffix}").unlink(missing_ok=True)
                self._draft.replace(self.path)
            self._draft = None

    def write(self, entries: Iterable[Entry]) -> None:
        """All of them or none, on disk when this returns."""
        self.publish()
        with self._writing():
            # SQLite would go on writing to a file that no longer has a name.
            present = self.path.stat()
            self._identity = self._identity or present
            if not os.path.samestat(self._identity, present):
                raise OSError("another file has taken its name")
            _insert(self._connection(), entries)

    def _connection(self) -> sqlite3.Connection:
        if self._database is None:
            database = _connect(self.path)
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            # So that the main file is whole even if it is copied alone after a kill.
            database.execute("PRAGMA wal_autocheckpoint = 1")
            self._database = database
        return self._database

    def close(self) -> None:
        if self._database is not None:
            with suppress(sqlite3.Error):  # with a reader about, the last to close tidies up
                self._database.execute("PRAGMA busy_timeout = 0")
                self._database.execute("PRAGMA journal_mode = DELETE")
            self._database.close()
            self._database = None
        for leftover in ("-draft", "-lock"):
            with suppress(OSError):
                Path(f"{self.path}{leftover}").unlink()
        self._lock.release()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise FewtrialsError(
                f"Cannot write {self.path}: {error}. What was written before is safe."
            ) from error


def is_taken(path: Path) -> bool:
    """Whether a file has this name, or a writer is about to give it."""
    return os.path.lexists(path) or Path(f"{path}-lock").exists()


def _connect(path: Path, mode: str = "mode=rw") -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{mode}"  # rw never creates, and reads a protected file
    database = sqlite3.connect(address, uri=True, check_same_thread=False)
    database.execute("PRAGMA trusted_schema = OFF")
    return database


def _insert(database: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    with database:
        rows = ((*entry, entry.checksum()) for entry in entries)
        database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
