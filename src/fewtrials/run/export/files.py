"""Writes an export whole or not at all, in the format that its name asks for."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewtrials.errors import FewtrialsError, unknown
from fewtrials.run.export.policies import policy_source, policy_table
from fewtrials.run.logs import datasets, writing
from fewtrials.run.logs.assembly import log_of
from fewtrials.run.logs.exported import press_columns, step_columns
from fewtrials.run.parts import Parts
from fewtrials.run.storage.journal import StrPath, full_path

CONTENTS = ("steps", "policy", "presses")
FORMATS = (*writing.FORMATS, "minari", "py")
_SUFFIXES = {"": "minari", "ndjson": "jsonl", "pq": "parquet", "tab": "tsv"}


def export(
    parts: Parts, to: StrPath, what: str | None, form: str | None, overwrite: bool, partial: bool
) -> tuple[Path, str]:
    """Where it went, and what it holds."""
    name = str(to)
    by_id = name.startswith(datasets.PREFIX)
    path = datasets.folder_of(name) if by_id else full_path(to)
    packed = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if packed else path).suffix.lower()[1:]
    form = "minari" if by_id else form or _SUFFIXES.get(suffix, suffix)
    what = what or ("policy" if form == "py" else "steps")
    _check(what, form, packed)
    with _draft(path, overwrite, is_folder=form == "minari", with_parents=by_id) as draft:
        if form == "py":
            draft.write_text(policy_source(parts), "utf-8")
        elif what == "policy":
            writing.write_table(policy_table(parts), draft, form, packed)
        else:
            log = log_of(parts, "The run", partial or what == "presses")
            if what == "steps" and not len(log):
                raise FewtrialsError("The run has no steps to export yet.")
            if form == "minari":
                identity = name.removeprefix(datasets.PREFIX) if by_id else path.name
                draft.mkdir()
                datasets.write(log, parts.sensor.space, draft, identity)
            else:
                columns = step_columns(log) if what == "steps" else press_columns(log)
                writing.write_table(columns, draft, form, packed)
    return path, what


def _check(what: str, form: str, packed: bool) -> None:
    if what not in CONTENTS:
        raise unknown("content", what, CONTENTS)
    if form not in FORMATS:
        raise FewtrialsError(
            f"{unknown('format', form, FORMATS)} The suffix names it, or --format."
        )
    if what != {"py": "policy", "minari": "steps"}.get(form, what):
        raise FewtrialsError(f"The format {form} cannot hold {what}. Name a .csv or .parquet file.")
    if packed and form not in ("csv", "tsv", "jsonl"):
        raise FewtrialsError(f"Only text tables can be packed with gzip, not {form}. Drop the .gz.")


@contextmanager
def _draft(path: Path, overwrite: bool, is_folder: bool, with_parents: bool) -> Iterator[Path]:
    """A place to write to, whose content takes the path's place once it is whole."""
    try:
        if path.exists():
            _check_replaceable(path, overwrite, is_folder)
        if with_parents:
            path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fewtrials-") as scratch:
            yield (draft := Path(scratch) / "draft")
            if is_folder and path.exists():
                shutil.rmtree(path / "data", ignore_errors=True)
                draft, path = draft / "data", path / "data"
            draft.replace(path)
    except OSError as error:
        raise FewtrialsError(f"Cannot write {path}: {error.strerror or error}.") from None


def _check_replaceable(path: Path, overwrite: bool, is_folder: bool) -> None:
    if path.is_dir() != is_folder:
        raise FewtrialsError(
            f"{path} is a {'file' if is_folder else 'folder'}. Choose another name."
        )
    if is_folder and not any(path.iterdir()):
        return
    if is_folder and not (path / "data" / "metadata.json").is_file():
        raise FewtrialsError(f"{path} holds other files. Name a new folder for the data set.")
    if not is_folder:
        with path.open("rb") as file:
            if file.read(13) == b"SQLite format":
                raise FewtrialsError(f"{path} is a run file, which no export replaces.")
    if not overwrite:
        raise FewtrialsError(
            f"{path} exists. Choose another name, or replace it (--overwrite, overwrite=True)."
        )
