"""Any source of steps as a `Log`."""

import dataclasses
import glob
import itertools
import json
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fewtrials.errors import FewtrialsError
from fewtrials.run.logs import datasets, text
from fewtrials.run.logs.assembly import log_of
from fewtrials.run.logs.cells import unshielded
from fewtrials.run.logs.database import Database, database, literal
from fewtrials.run.logs.exported import about_of, read_export
from fewtrials.run.logs.log import Log
from fewtrials.run.logs.names import ABOUT, known_names, listed
from fewtrials.run.logs.options import LogSettings
from fewtrials.run.logs.roles import Finder, Roles
from fewtrials.run.logs.rows import Rows
from fewtrials.run.logs.table import Table
from fewtrials.run.run import Run
from fewtrials.run.storage.recalling import recall

_JSON_START = re.compile(r'(?:\s|(?:#|//).*)*+(?=(?:\[\s*)?\{\s*")')  # after any comments
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read(source: Any, settings: LogSettings) -> Log:
    if isinstance(source, Run):
        return log_of(source.parts, "The run", settings.partial)
    if datasets.is_dataset(source):
        return datasets.read(source)
    if isinstance(source, str | PathLike):
        return _read_file(Path(source).expanduser(), settings)
    with database("Cannot read the table") as (connection, scratch):
        if isinstance(source, Mapping | list):
            table = _json_table(connection, scratch, _json_lines(source), "The table")
        elif hasattr(source, "columns"):
            indexed = any(getattr(getattr(source, "index", None), "names", ()))
            connection.register(
                "frame", source.reset_index(allow_duplicates=True) if indexed else source
            )
            table = Table(connection, "FROM frame", "The data frame")
        else:
            raise FewtrialsError(
                f"A log is a file, a data frame, a Minari data set or a run, not {source!r:.80}."
            )
        return _read_table(table, settings, "")


def _read_file(path: Path, settings: LogSettings) -> Log:
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise FewtrialsError(f"Cannot read the log {path}: {error.strerror}.") from None
    if start.startswith(b"SQLite format"):
        return log_of(recall(path, {})[0], str(path), settings.partial)
    if start.startswith(_WORKBOOKS):
        raise FewtrialsError(f"{path} is a workbook or an archive. Save the table as CSV.")
    with database(f"Cannot read {path}") as (connection, scratch):
        if start.startswith(b"PAR1"):
            file_name = literal(glob.escape(str(path.resolve())))
            query = f"FROM read_parquet({file_name}, hive_partitioning = false)"
            return _read_table(Table(connection, query, str(path)), settings, "Parquet, ")
        return _read_table(*_text_table(connection, scratch, path, settings))


def _text_table(
    connection: Database, scratch: Path, path: Path, settings: LogSettings
) -> tuple[Table, LogSettings, str]:
    content, encoding = text.decoded(path, settings.encoding)
    if not content or content.isspace():
        raise FewtrialsError(f"{path} is empty.")
    if start := _JSON_START.match(content):
        content = "\n" * start[0].count("\n") + content[start.end() :]
        return _json_table(connection, scratch, content, str(path)), settings, "JSON, "
    header = text.find_header(content, known_names(settings))
    content, separator, copy = text.body(content, header), header.separator, scratch / "rows"
    if line := text.unclosed_quote(content, separator):
        raise FewtrialsError(f"{path}, row {header.line + line}: a quote is not closed. Close it.")
    copy.write_text(content, "utf-8", newline="")
    # One more column catches the cells of a row that is too long.
    columns = [f"c{place}" for place in range(len(header.names) + 1)]
    filled = " OR ".join(f"regexp_matches({column}, '[^ \t]')" for column in columns)
    query = f"""
        FROM read_csv(
            {literal(glob.escape(str(copy)))}, columns = {dict.fromkeys(columns, "VARCHAR")},
            delim = {literal(separator)}, quote = '"', escape = '"', new_line = '\\n',
            header = false, auto_detect = false, null_padding = true, strict_mode = false,
            hive_partitioning = false, parallel = {chr(34) not in content}
        ) WHERE {filled}
    """
    table = Table(
        connection,
        query,
        str(path),
        [*map(unshielded, header.names), ""],
        lambda row: header.line + text.line_of(copy, separator, row),
    )
    table.separator = separator
    name = encoding.replace("_", "-").upper()
    return table, settings, f"{name}, {text.SEPARATORS[separator]}, header in row {header.line}, "


def _json_lines(source: Mapping[str, Any] | list[Any]) -> str:
    """Of a dictionary of columns, or a list of rows."""
    try:
        if isinstance(source, Mapping):
            rows = zip(*source.values(), strict=True)
            source = [dict(zip(source, row, strict=True)) for row in rows]
        return "\n".join(json.dumps(row, default=lambda cell: cell.tolist()) for row in source)
    except (TypeError, ValueError, AttributeError) as error:
        raise FewtrialsError(
            f"A table needs columns of equal length that hold numbers, words or vectors: {error}."
        ) from None


def _json_table(connection: Database, scratch: Path, content: str, where: str) -> Table:
    copy, is_array = scratch / "rows", content[:1000].lstrip().startswith("[")
    copy.write_text(content, "utf-8", newline="")

    def line(row: int) -> int:
        with copy.open(encoding="utf-8") as file:
            filled = (number for number, line in enumerate(file, 1) if line.strip())
            return row + 1 if is_array else next(itertools.islice(filled, row, None))

    connection.execute(
        f"CREATE TABLE records AS FROM read_json({literal(glob.escape(str(copy)))}, "
        f"format = '{'array' if is_array else 'newline_delimited'}', records = true, "
        "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0, "
        "hive_partitioning = false)"
    )
    return Table(connection, "FROM records", where, line=line)


def _read_table(table: Table, settings: LogSettings, form: str) -> Log:
    about = about_of(table)
    if about and not settings.state and (names := about.get("names")):
        following = tuple(f"next_{name}" for name in names)
        settings = dataclasses.replace(settings, state=tuple(names), next_state=following)
    roles = Finder(table.where, table.names, table.is_numeric, settings).find()
    used = [column for column in roles.used() if column != roles.single.get(ABOUT)]
    spare = [len(table.names) - 1] if table.separator else []
    table.load(used + spare, settings.decimal)
    if spare:
        _refuse_long_rows(table, spare[0])
    if about is not None and roles.next_state:
        log = read_export(table, roles, about)
    else:
        rows = Rows(table, roles, settings)
        log = rows.transitions() if roles.next_state else rows.time_steps()
    log.reading[:0] = _understood(table, roles, form)
    return log


def _refuse_long_rows(table: Table, spare: int) -> None:
    numbers, words, codes = table.cells(spare)
    filled = ~np.isnan(numbers) | np.array([*(bool(word.strip()) for word in words), False])[codes]
    if filled.any():
        raise table.error(
            int(filled.argmax()),
            "there are more cells than the header has names. Put text and decimal commas in "
            "quotes, or name every column.",
        )


def _understood(table: Table, roles: Roles, form: str) -> list[str]:
    places = {"state": roles.state, "action": roles.action, "next state": roles.next_state}
    places |= {role: [place] for role, place in roles.single.items() if role != ABOUT}
    places["mask"] = roles.mask + roles.next_mask
    places["time"] = [] if roles.clock is None else [roles.clock]
    places["not used"] = sorted({*range(len(table.names))} - {*roles.used(), *places["time"]})
    lines = {role: listed([table.names[place] for place in own]) for role, own in places.items()}
    form += "decimal commas, " * (table.decimal == ",")
    kind = "transition" if roles.next_state else "time step"
    heading = f"{table.where}: {form}{table.rows:,} rows, each a {kind}."
    return [heading, *(f"  {role:11} {names}" for role, names in lines.items() if names)]
