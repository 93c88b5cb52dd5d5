"""A table, for the terminal and the page, and as tidy CSV, Parquet and JSON."""

import csv
import math
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from rich.cells import cell_len

from fewtrials.study.statistics import Estimate

FORMATS = ("csv", "parquet")
MOST_SHOWN = 200  # rows; the files hold all
PROSE_WIDTH = 100
NOTHING = "–"


class Table(NamedTuple):
    """A cell is text, a number, an `Estimate` or None."""

    name: str
    caption: str
    columns: Mapping[str, Sequence[Any]]

    @classmethod
    def of(cls, name: str, caption: str, rows: Iterable[Mapping[str, Any]]) -> Self:
        rows = list(rows)
        names = dict.fromkeys(key for row in rows for key in row)
        return cls(name, caption, {key: [row.get(key) for row in rows] for key in names})

    @property
    def height(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def tidy(self) -> dict[str, list[Any]]:
        """Plain columns: an estimate becomes three, with its bounds in `_low` and `_high`."""
        tidy: dict[str, list[Any]] = {}
        for name, cells in self.columns.items():
            key = name.replace(" ", "_")
            if Estimate not in set(map(type, cells)):
                tidy[key] = list(map(_plain, cells))
                continue
            triples = [cell if isinstance(cell, Estimate) else (cell, None, None) for cell in cells]
            for suffix, part in zip(("", "_low", "_high"), zip(*triples, strict=True), strict=True):
                tidy[key + suffix] = list(map(_plain, part))
        return tidy

    def records(self) -> list[dict[str, Any]]:
        tidy = self.tidy()
        return [dict(zip(tidy, row, strict=True)) for row in zip(*tidy.values(), strict=True)]

    def cells(self) -> list[list[str]]:
        """The heading and the first rows, as people read them."""
        columns = [
            [printable(name.replace("_", " ")), *map(shown, cells[:MOST_SHOWN])]
            for name, cells in self.columns.items()
        ]
        return [list(row) for row in zip(*columns, strict=True)]

    def remark(self) -> str:
        left_out = self.height - MOST_SHOWN
        return f"{left_out:,} more rows are in the table's file." if left_out > 0 else ""

    def __str__(self) -> str:
        rows = self.cells()
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        lines = [
            "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True))
            for row in rows
        ]
        return "\n".join(
            filter(None, [wrapped(self.caption), *map(str.rstrip, lines), self.remark()])
        )

    def write(self, folder: Path, format: str) -> None:
        file = folder / f"{self.name}.{format}"
        (_write_csv if format == "csv" else _write_parquet)(self.tidy(), file)


def shown(cell: Any) -> str:
    if isinstance(cell, Estimate):
        blurred = (n for n in range(6) if _rounded(cell.low, n) == _rounded(cell.high, n))
        more = max(blurred, default=-1) + 1 if cell.low < cell.high else 0
        value, low, high = (_rounded(number, more) for number in cell)
        return f"{value} [{low}, {high}]" if cell.low < math.inf else value
    match cell := _plain(cell):
        case None:
            return NOTHING
        case bool():
            return "yes" if cell else "no"
        case int():
            return f"{cell:,}"
        case float():
            # A setting such as a discount of 0.9995 is exact, and must not pass for 1.
            is_short = abs(cell) < 1000 and float(f"{cell:g}") == cell
            return f"{cell + 0.0:g}" if is_short else _rounded(cell)
    return printable(str(cell))


def _rounded(number: float, more: int = 0) -> str:
    """`more` digits than usual keep the bounds of a narrow interval apart."""
    if math.isnan(number) or number == math.inf:
        return "never" if number > 0 else NOTHING
    if 1000 <= abs(number) < 1e12:
        return f"{number:,.{more}f}"
    return f"{number + 0.0:.{more + (4 if abs(number) >= 10 else 3)}g}"


def wrapped(text: str) -> str:
    """Prose for a terminal."""
    lines = map(printable, text.split("\n"))
    return "\n".join(textwrap.fill(line, PROSE_WIDTH, break_on_hyphens=False) for line in lines)


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey and that SVG forbids."""
    return "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic | np.ndarray) else cell
    return None if cell != cell else cell


def _write_csv(columns: Mapping[str, list[Any]], file: Path) -> None:
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(_inert, columns))
        writer.writerows(zip(*(map(_inert, cells) for cells in columns.values()), strict=True))


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell


def _write_parquet(columns: Mapping[str, list[Any]], file: Path) -> None:
    import duckdb

    with duckdb.connect() as database:
        database.register("tidy", {name: _typed(cells) for name, cells in columns.items()})
        database.table("tidy").write_parquet(str(file))


def _typed(cells: list[Any]) -> Any:
    kinds = set(map(type, cells))
    if kinds <= {bool, int, float, type(None)}:
        return np.array(cells, np.float64 if None in cells else None)
    return np.array([None if cell is None else str(cell) for cell in cells], object)
