"""A table of any format as flat columns of numbers and text. A vector has a column an entry."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fewtrials.arrays import Array, Floats
from fewtrials.errors import FewtrialsError
from fewtrials.run.logs.database import Database, identifier, literal
from fewtrials.spaces.observations import LARGEST_GRID

SAMPLE = 200  # rows that show what kind of cells a column has
_NUMBER_TYPE = re.compile(r"u?(tiny|small|big|huge)?int(eger)?|float|double|decimal|boolean")
_WRAPPERS = r"np\.\w+|array|tensor|dtype=[\w.]+"
_VECTOR = re.compile(r"[\[(]([-+\d.eE\s,;\[\]()]|true|false)*\d?[\])]", re.IGNORECASE)
_COMMA_NUMBER = r"[-+−]?\d[\d.\x{a0}\x{202f} ]*,\d+([eE][-+]?\d+)?"


class Field(NamedTuple):
    name: str
    expression: str
    is_number: bool
    vector: int = 0  # the number of entries of the vector that it belongs to


class Cells(NamedTuple):
    numbers: Floats  # NaN where there is none
    words: list[str]  # the distinct texts that are no number
    codes: Array  # each cell's place among those, or -1


class Table:
    def __init__(
        self,
        database: Database,
        query: str,
        where: str,
        names: Sequence[str] | None = None,
        line: Callable[[int], int] = lambda row: row + 1,
    ) -> None:
        """`line` gives the number by which the user knows a row."""
        self.database, self.where, self.line = database, where, line
        self.separator: str | None = None
        self.decimal: str | None = None  # None: no cell shows which it is
        self.rows = 0
        relation = database.sql(query)
        self._sample = relation.limit(SAMPLE).fetchall()
        if not self._sample:
            raise FewtrialsError(f"{where} has no rows of data.")
        self.fields: list[Field] = []
        selected = []
        for place, (column, kind) in enumerate(zip(relation.columns, relation.types, strict=True)):
            name, source = names[place] if names else column, identifier(column)
            cells = [row[place] for row in self._sample]
            if width := _written_vector(cells):
                stripped = f"regexp_replace({source}, {literal(_WRAPPERS)}, '', 'g')"
                source = rf"regexp_extract_all({stripped}, '[^\s,;\[\]()]+')"
                kind, cells = database.list_type(database.type("VARCHAR")), [[""] * width]
            selected.append(f"{source} AS f{place}")
            self.fields += _flattened(name, f"f{place}", kind, cells)
        self._query = f"(SELECT {', '.join(selected)} FROM ({query}))"
        self.names = [field.name for field in self.fields]

    def error(self, row: int, problem: str) -> FewtrialsError:
        return FewtrialsError(f"{self.where}, row {self.line(int(row))}: {problem}")

    def load(self, columns: Sequence[int], decimal: str | None) -> None:
        """Read these columns in one pass. Only they can be asked for."""
        self.decimal = decimal
        if decimal is None:
            self._store(columns, f"LIMIT {SAMPLE}")
            self.decimal = self._decimal_mark(columns)
        self._store(columns)
        if self.decimal is None:
            self.decimal = self._decimal_mark(columns)
            if self.decimal == ",":
                self._store(columns)
        (self.rows,) = self._one("SELECT count(*) FROM cells")

    def cells(self, column: int) -> Cells:
        numbers = self._array(f"SELECT coalesce(n{column}, 'NaN') FROM cells")
        return Cells(numbers, *self._coded(f"t{column}", "cells"))

    def text(self, column: int) -> Cells:
        """Every cell as it was written, numbers too."""
        text = f"{self.fields[column].expression}::VARCHAR"
        self.database.execute(f"CREATE OR REPLACE TABLE raw AS SELECT {text} t FROM {self._query}")
        return Cells(np.full(self.rows, np.nan), *self._coded("t", "raw"))

    def first_text(self, column: int) -> str:
        text = self.fields[column].expression
        found = f"SELECT {text}::VARCHAR t FROM {self._query} WHERE t <> '' LIMIT 1"
        return str(self._one(f"SELECT coalesce(({found}), '')")[0])

    def moments(self, column: int, numbers_too: bool) -> Floats:
        """Times such as 2024-05-01 12:00:00 as seconds, and NaN for other cells."""
        text = f"{self.fields[column].expression}::VARCHAR"
        number = f"try_cast({text} AS DOUBLE)" if numbers_too else "NULL"
        moment = f"coalesce({number}, epoch(try_cast({text} AS TIMESTAMP)), 'NaN')"
        return self._array(f"SELECT {moment} FROM {self._query}")

    def is_numeric(self, column: int) -> bool:
        return self.mostly(column, r"(?i)[-+−\d.,e\s]*\d\s*|true|false")

    def mostly(self, column: int, pattern: str) -> bool:
        """Whether most of the first rows' cells are written so."""
        text = f"{self.fields[column].expression}::VARCHAR"
        share = f"avg(regexp_full_match({text}, {literal(pattern)})::INT)"
        return bool((self._one(f"SELECT {share} FROM (FROM {self._query} LIMIT 50)")[0] or 0) > 0.5)

    def _store(self, columns: Sequence[int], limit: str = "") -> None:
        inner, outer = [], []
        for column in columns:
            cell = self.fields[column].expression
            if self.fields[column].is_number:
                inner.append(f"{cell}::DOUBLE n{column}")
                outer.append(f"n{column}, NULL::VARCHAR t{column}")
                continue
            # DuckDB would read the label 1_2 as twelve.
            number = f"replace({cell}, '_', '?')"
            if self.decimal == ",":
                number = f"replace(replace({number}, '.', '?'), ',', '.')"
            inner.append(f"try_cast({number} AS DOUBLE) n{column}, {cell} t{column}")
            outer.append(f"n{column}, CASE WHEN n{column} IS NULL THEN t{column} END t{column}")
        self.database.execute(
            f"CREATE OR REPLACE TABLE cells AS SELECT {', '.join(outer)} "
            f"FROM (SELECT {', '.join(inner)} FROM {self._query} {limit})"
        )

    def _decimal_mark(self, columns: Sequence[int]) -> str | None:
        """The mark that most cells use, unless each comma could as well group or list numbers."""
        if self.separator is None:
            return "."
        clear = r",(\d{1,2}|\d{4,})\b|\b0,|[.\x{a0} ]\d{3},"
        clear = {";": ",", ",": r",(\d{2}|\d{4,})\b|\b0,\d{3}|\.\d{3},"}.get(self.separator, clear)
        points = commas = certain = 0
        for column in columns:
            comma = f"regexp_full_match(trim(t{column}), {literal(_COMMA_NUMBER)})"
            fraction = f"n{column} <> floor(n{column})"
            if self.separator == ";":  # there, 1.200 is likely to be twelve hundred
                fraction += f" AND (abs(n{column}) < 1 OR n{column} <> round(n{column}, 3))"
            counts = self._one(
                f"SELECT count_if({fraction} "
                rf"OR regexp_matches(t{column}, '^[^.]*\d,\d{{3}}\.\d')), count_if({comma}), "
                f"count_if({comma} AND regexp_matches(t{column}, {literal(clear)})) FROM cells"
            )
            points, commas, certain = np.add([points, commas, certain], [n or 0 for n in counts])
        return "," if certain and commas >= points else "." if points else None

    def _coded(self, text: str, table: str) -> tuple[list[str], Array]:
        if not self._one(f"SELECT count({text}) FROM {table}")[0]:
            return [], np.broadcast_to(np.int32(-1), self.rows)
        distinct = f"SELECT DISTINCT {text} FROM {table} WHERE {text} IS NOT NULL"
        self.database.execute(f"CREATE OR REPLACE TYPE words AS ENUM ({distinct})")
        (words,) = self._one("SELECT enum_range(NULL::words)")
        return words, self._array(
            f"SELECT coalesce(enum_code({text}::words)::INT, -1) FROM {table}"
        )

    def _one(self, query: str) -> tuple[Any, ...]:
        return self.database.execute(query).fetchall()[0]

    def _array(self, query: str) -> Array:
        return np.asarray(next(iter(self.database.execute(query).fetchnumpy().values())))


def _written_vector(cells: Sequence[Any]) -> int:
    """The usual number of entries, if the cells are texts such as "[0.1, 2]" or "(3 4)"."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    if not any(text.rstrip()[-1] in "])" for text in texts):
        return 0
    texts = [re.sub(_WRAPPERS, "", text).strip() for text in texts]
    widths = [len(re.findall(r"[^\s,;\[\]()]+", t)) for t in texts if _VECTOR.fullmatch(t)]
    return Counter(widths).most_common(1)[0][0] if 2 * len(widths) > len(texts) else 0


def _flattened(
    name: str, expression: str, kind: Any, cells: Sequence[Any], vector: int = 0
) -> Iterator[Field]:
    cells = [cell for cell in cells if cell is not None]
    if kind.id == "struct":
        for place, (key, part) in enumerate(kind.children):
            parts = [list(c.values())[place] if isinstance(c, dict) else c[place] for c in cells]
            inner = f"struct_extract_at({expression}, {place + 1})"
            yield from _flattened(f"{name}_{key or place}", inner, part, parts, vector)
    elif kind.id in ("list", "array") and cells:
        width = min(Counter(map(len, cells)).most_common(1)[0][0], LARGEST_GRID + 1)
        whole = [cell for cell in cells if len(cell) == width][:3]
        for place in range(width):
            inner = f"(CASE WHEN len({expression}) = {width} THEN {expression}[{place + 1}] END)"
            parts = [cell[place] for cell in whole]
            yield from _flattened(f"{name}_{place}", inner, kind.children[0][1], parts, width)
    elif _NUMBER_TYPE.fullmatch(kind.id):
        yield Field(name, expression, True, vector)
    else:
        text = f"({expression} ->> '$')" if str(kind) == "JSON" else f"{expression}::VARCHAR"
        yield Field(name, text, False, vector)
