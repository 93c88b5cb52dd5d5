"""Text files as people save them, rewritten so that DuckDB has nothing to guess."""

import csv
import gzip
import io
import itertools
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from fewtrials.errors import FewtrialsError

ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
HEADER_WITHIN = 100  # lines


class Header(NamedTuple):
    names: list[str]
    separator: str
    line: int
    end: int  # the place in the text where the rows begin


def decoded(path: Path, encoding: str | None) -> tuple[str, str]:
    """The file's text with plain line ends, and its encoding."""
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if path.suffix.lower() == ".gz" else data
        # Any text will do: a table of numbers and odd words looks like no language.
        match = from_bytes(data, threshold=1e9, cp_isolation=[encoding] if encoding else ENCODINGS)
    except (OSError, EOFError, zlib.error) as error:
        raise FewtrialsError(f"Cannot read {path}: {error}.") from None
    best = match.best()
    if best is None or str(best).count("\0", 0, 40) > 10:
        raise FewtrialsError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Name its encoding (--encoding), or save it as CSV in UTF-8."
        )
    text = str(best).removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith("```"):  # copied with its code fence
        text = re.sub(r"(?m)^```\w*$", "", text)
    return text, best.encoding


def find_header(text: str, score: Callable[[list[str]], int]) -> Header:
    """The first of the lines that have the most known names. Titles and notes may precede it."""
    candidates, lines = [], list(itertools.islice(io.StringIO(text[: 2**22]), HEADER_WITHIN))
    for separator, first in itertools.product(SEPARATORS, range(len(lines))):
        line = lines[first].removeprefix("# ")
        line = line.strip() if separator == " " else line
        # A name in quotes may go on in the next line.
        reader = csv.reader([line, *lines[first + 1 :]], delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            names, last = [" ".join(name.split()) for name in next(reader)], first + reader.line_num
            rank = score(names), separator != " " and len(names) > 1, -first, len(names)
            candidates.append((rank, Header(names, separator, last, sum(map(len, lines[:last])))))
    return max(candidates, default=((), Header([], ",", 0, 0)))[1]


def body(text: str, header: Header) -> str:
    rows = text[header.end :]
    if header.separator == " ":  # aligned columns
        return re.sub(r"(?m)^ +| +$| +(?= )", "", rows)
    return rows


def line_of(path: Path, separator: str, row: int) -> int:
    """The line on which a row starts. Empty rows are not counted as rows."""
    with path.open(encoding="utf-8", newline="") as file:
        reader, line, rows = csv.reader(file, delimiter=separator), 1, 0
        try:
            for fields in reader:
                rows += any(field.strip(" \t") for field in fields)
                if rows > row:
                    break
                line = reader.line_num + 1
        except csv.Error:  # a field is too long for this reader
            return line + row - rows
    return line


def unclosed_quote(rows: str, separator: str) -> int | None:
    """The line of a quote that opens a field and does not close it. It would swallow rows."""
    if '"' not in rows:
        return None
    edge = re.escape(separator) + r"\n"
    quoted = rf'(?<![^{edge}])"(?:[^"]++|"")*+"(?= *(?:[{edge}]|\Z))'
    sound = re.match(rf'(?:[^"]++|{quoted}|(?<=[^{edge}])")*+', rows)
    assert sound is not None
    return rows.count("\n", 0, sound.end()) + 1 if sound.end() < len(rows) else None
