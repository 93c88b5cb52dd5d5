"""Users' files that a run needs. Their content decides results, and travels to a cluster."""

import ast
import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fewtrials.errors import FewtrialsError

LARGEST = 2**28  # bytes in a file


def with_paths(value: Any, change: Callable[[Path], Any]) -> Any:
    """The value with each path in it changed."""
    if isinstance(value, Path):
        return change(value)
    if type(value) is dict:
        return {key: with_paths(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(with_paths(item, change) for item in value)
    return value


class Files:
    """Reads each file once, so that a whole study sees one version of it."""

    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}
        self._stamps: dict[Path, int] = {}
        self._digests: dict[Path, str] = {}

    def digest(self, path: Path) -> str:
        """Of the file and, for Python, of the neighbours that it imports, directly or not."""
        if path not in self._digests:
            main = path.resolve()
            found, waiting = {}, [main]
            while waiting:
                if (file := waiting.pop()) not in found:
                    found[file] = hashlib.sha256(self._read(file)).digest()
                    if file.suffix == ".py":
                        waiting += _imported(file, self.contents[file], import_root(main))
            parts = b"".join(found[file] for file in sorted(found))
            self._digests[path] = hashlib.sha256(found[main] + parts).hexdigest()
        return self._digests[path]

    def require_unchanged(self) -> None:
        for file, stamp in self._stamps.items():
            if not file.exists() or (
                file.stat().st_mtime_ns != stamp and file.read_bytes() != self.contents[file]
            ):
                raise FewtrialsError(
                    f"{file} changed while the study ran. Start the study again. "
                    "A file that the runs write to must be given as a str, not as a Path."
                )

    def _read(self, file: Path) -> bytes:
        if file not in self.contents:
            if file.stat().st_size > LARGEST:
                raise FewtrialsError(f"{file} is over {LARGEST >> 20} MB, the most for a study.")
            self._stamps[file], self.contents[file] = file.stat().st_mtime_ns, file.read_bytes()
        return self.contents[file]


def import_root(file: Path) -> Path:
    """The folder from which the file's package, or else the file itself, is imported."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())


def _imported(file: Path, source: bytes, root: Path) -> Iterator[Path]:
    try:
        nodes = ast.walk(ast.parse(source, os.fspath(file)))
    except (SyntaxError, ValueError) as error:
        raise FewtrialsError(f"{file} is not valid Python: {error}.") from error
    names: list[tuple[Path, str]] = [(root, ".".join(file.parent.relative_to(root).parts))]
    for node in nodes:
        folders = {root, file.parent}
        if isinstance(node, ast.Import):
            names += [(folder, alias.name) for folder in folders for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folders = {*file.parents[node.level - 1 : node.level]} if node.level else folders
            modules = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            names += [(folder, module) for folder in folders for module in modules]
    for place, name in names:
        for part in filter(None, name.split(".")):
            place = place / part
            yield from filter(Path.is_file, (place.with_suffix(".py"), place / "__init__.py"))
