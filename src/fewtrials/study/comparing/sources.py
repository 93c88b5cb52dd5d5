"""Code and files that a study names, in a form that a worker elsewhere can use."""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from fewtrials.errors import FewtrialsError
from fewtrials.run.importing import imported
from fewtrials.study.running.identity import is_users


class Source(NamedTuple):
    """`file.py:name`, `module:name` or a plain file."""

    file: Path
    name: str | None = None
    module: str | None = None

    def __str__(self) -> str:
        return ":".join(filter(None, (self.module or os.fspath(self.file), self.name)))


def source(given: Any, folder: Path, *, is_file: bool) -> Any:
    """A `Source` if the value names something of the user's. `is_file`: a plain word does too."""
    if not isinstance(given, str | os.PathLike):
        return given
    place, _, name = (text := os.fspath(given)).rpartition(":")
    if place.endswith(".py"):
        return Source(existing(place, folder), name)
    if all(word.isidentifier() for word in place.split(".")) and name[:1] not in "\\/":
        file = module_file(place)
        return Source(file, name, place) if file else text
    return Source(existing(text, folder)) if is_file else text


def module_file(module: str) -> Path | None:
    """The module's source, if that is the user's own."""
    file = Path(getattr(sys.modules.get(module) or imported(module), "__file__", None) or "")
    return file.resolve() if is_users(file) else None


def existing(name: Any, folder: Path) -> Path:
    if not isinstance(name, str | os.PathLike) or not os.path.isfile(folder / name):  # noqa: PTH113
        raise FewtrialsError(f"There is no file {name!r} in {folder.resolve()}.")
    return (folder / name).resolve()


def named(value: Any) -> Any:
    """The value as `train` takes it."""
    return str(value) if isinstance(value, Source) else value
