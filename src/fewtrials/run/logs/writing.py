"""Columns as a CSV, TSV, Parquet or JSON Lines file."""

from pathlib import Path

import numpy as np

from fewtrials.arrays import Array
from fewtrials.run.logs.cells import EXACT_BELOW, shielded
from fewtrials.run.logs.database import database, identifier, literal
from fewtrials.run.logs.exported import Columns
from fewtrials.run.logs.log import Column

FORMATS = {
    "csv": "FORMAT csv, HEADER",
    "tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    "parquet": "FORMAT parquet",
    "jsonl": "FORMAT json",
}


def write_table(columns: Columns, path: Path, form: str, packed: bool) -> None:
    is_sheet = form in ("csv", "tsv")
    arrays: dict[str, Array] = {}
    selected, labels = [], {}
    for place, (name, column) in enumerate(columns.items()):
        cell = own = f"c{place}"
        if isinstance(column, Column) and _has_words(column):
            texts = (
                shielded(w) if is_sheet and isinstance(w, str) else w for w in column.labels or ()
            )
            labels[own], cell = list(map(str, texts)), f"nullif((${own}::VARCHAR[])[{own}], '')"
            arrays[own] = column.numbers.astype(np.int64) + 1
        else:
            array = _numbers(column) if isinstance(column, Column) else column
            arrays[own] = array.astype(np.int8) if is_sheet and array.dtype == np.bool_ else array
        selected.append(f"{cell} AS {identifier(shielded(name) if is_sheet else name)}")
    options = FORMATS[form] + (", COMPRESSION gzip" if packed else "")
    with database(f"Cannot write {path.name}") as (connection, _):
        connection.register("cells", {n: np.ascontiguousarray(a) for n, a in arrays.items()})
        query = f"SELECT {', '.join(selected)} FROM cells"
        connection.execute(f"COPY ({query}) TO {literal(path)} ({options})", labels)


def _has_words(column: Column) -> bool:
    """Or whole numbers that only text can hold exactly."""
    labels = column.labels
    return labels is not None and any(isinstance(w, str) or abs(w) >= EXACT_BELOW for w in labels)


def _numbers(column: Column) -> Array:
    numbers = column.numbers
    if column.labels is not None:
        numbers = np.array(column.labels, np.float64)[numbers.astype(np.int64)]
    whole = Column(numbers).is_whole() and abs(numbers).max(initial=0) < EXACT_BELOW
    return numbers.astype(np.int64) if whole else numbers
