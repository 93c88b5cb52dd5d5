"""A table's cells as numbers, flags or labels. One that is none of them is named with its row."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fewtrials.arrays import Flags, Floats
from fewtrials.errors import FewtrialsError
from fewtrials.run.logs.log import Column, Label, aligned
from fewtrials.run.logs.table import Cells, Table

FORMULA_START = "=+-@\t\r\n'"  # a spreadsheet may run text that starts so, unless ' precedes it
EXACT_BELOW = 2**53
RECURRING = 3  # a word among whole numbers that occurs so often is meant as a label
_TRUTH = {"true": 1.0, "false": 0.0}
_FLAGS = dict.fromkeys(["yes", "y", "t", "x", "wahr", "ja", "vrai", "oui"], 1.0) | dict.fromkeys(
    ["no", "n", "f", "falsch", "nein", "faux", "non"], 0.0
)
_MISSING = re.compile(r"|n/a|nan|null|<na>|#[a-z/0]+[!?]|#n/a|#nv", re.IGNORECASE)
_PERHAPS_MISSING = re.compile(r"\W*|na|none|missing|unknown|err(or)?", re.IGNORECASE)


def shielded(text: str) -> str:
    """Text that a spreadsheet shows and does not run."""
    return f"'{text}" if text and text[0] in FORMULA_START else text


def unshielded(text: str) -> str:
    return text[1:] if text[:1] == "'" and text[1:2] and text[1] in FORMULA_START else text


class Reader:
    """`needed` flags the rows whose cells are used. The others may hold anything."""

    def __init__(self, table: Table, verbatim: bool) -> None:
        self.table, self.verbatim = table, verbatim

    def blank(self, column: int) -> Flags:
        """Which cells hold nothing, or a mark for nothing such as n/a."""
        cells = self._cells(column)
        marks = [_MISSING, _PERHAPS_MISSING] if np.isfinite(cells.numbers).any() else [_MISSING]
        empty = [any(mark.fullmatch(word.strip()) for mark in marks) for word in cells.words]
        return np.asarray(np.isnan(cells.numbers) & np.array([*empty, True])[cells.codes])

    def lenient(self, column: int) -> Floats:
        """Numbers, with NaN for the cells that hold none."""
        return self._cells(column).numbers

    def numbers(self, column: int, needed: Flags | bool = True) -> Floats:
        cells = self._cells(column)
        self._refuse(column, cells, ~np.isfinite(cells.numbers) & needed, "a finite number")
        self._refuse_grouped(column, cells.numbers)
        return cells.numbers

    def flags(self, column: int, needed: Flags | bool = True) -> Flags:
        cells = self._cells(column)
        meanings = [_FLAGS.get(word.strip().casefold(), math.nan) for word in cells.words]
        numbers = np.fmin(cells.numbers, np.array([*meanings, math.nan])[cells.codes])
        if not (numbers == 0).any():  # only the ends are marked
            numbers[self.blank(column)] = 0
        self._refuse(column, cells, (numbers != 0) & (numbers != 1) & needed, "true or false")
        return np.asarray(numbers == 1)

    def keys(self, column: int) -> Floats:
        """A number for each distinct value."""
        cells = self._cells(column)
        if np.isfinite(cells.numbers).all() and abs(cells.numbers).max() < EXACT_BELOW:
            return cells.numbers
        return self._labels(column, np.ones(self.table.rows, np.bool_)).numbers

    def values(self, columns: Sequence[int], needed: Sequence[Flags]) -> list[Column]:
        """Columns that hold the same kind of thing: all numbers, or all labels."""
        pairs = list(zip(columns, needed, strict=True))
        cells = [self._cells(column) for column in columns]
        if self._are_labels(cells, needed):
            found = aligned([self._labels(*pair) for pair in pairs])
            self._refuse_slips(columns, found, needed)
            return found
        if any((abs(own.numbers) >= EXACT_BELOW).any() for own in cells):
            with suppress(FewtrialsError):  # long identifiers, which a float would merge
                found = aligned([self._labels(*pair) for pair in pairs])
                if all(isinstance(label, int) for label in found[0].labels or ()):
                    return found
        for own, (column, rows) in zip(cells, pairs, strict=True):
            whole = Column(own.numbers[np.isfinite(own.numbers)]).is_whole()
            kind = "a finite number" + " like the rest (--verbatim takes it as a word)" * whole
            self._refuse(column, own, ~np.isfinite(own.numbers) & rows, kind)
            self._refuse_grouped(column, own.numbers)
        return [Column(own.numbers) for own in cells]

    def exact(self, column: int, labels: Sequence[Label]) -> Column:
        """A column of an export, whose labels are known."""
        cells, places = self.table.text(column), {str(label): n for n, label in enumerate(labels)}
        words = map(unshielded, cells.words) if self.table.separator else cells.words
        found = np.array([*(places.get(word, -1) for word in words), places.get("", -1)])
        self._refuse(column, cells, found[cells.codes] < 0, "one of the export's own labels")
        return Column(found[cells.codes].astype(np.float64), labels)

    def _cells(self, column: int) -> Cells:
        numbers, words, codes = self.table.cells(column)
        if not words:
            return Cells(numbers, words, codes)
        read = np.array([*(_number(word, self.table.decimal) for word in words), math.nan])
        numbers = np.where(codes < 0, numbers, read[codes])
        return Cells(numbers, words, np.where(np.isnan(numbers), codes, -1))

    def _are_labels(self, cells: Sequence[Cells], needed: Sequence[Flags]) -> bool:
        counts: dict[str, int] = {}
        numbers, whole = 0, True
        for own, rows in zip(cells, needed, strict=True):
            times = np.bincount(own.codes[rows] + 1, minlength=len(own.words) + 1)[1:]
            for place in np.flatnonzero(times):
                word = own.words[place].strip()
                counts[word] = counts.get(word, 0) + int(times[place])
            found = own.numbers[rows & np.isfinite(own.numbers)]
            numbers, whole = numbers + len(found), whole and Column(found).is_whole()
        if not counts or self.verbatim:
            return bool(counts)
        if self.table.decimal is None and any(map(_is_ambiguous, counts)):
            return False
        measured = sum(n for word, n in counts.items() if re.match(r"[-(]?\d+[.,]\d", word))
        if 2 * measured > sum(counts.values()) and len(counts) > 8:  # numbers with units
            return False
        meant = all(n >= RECURRING and not _PERHAPS_MISSING.fullmatch(w) for w, n in counts.items())
        return sum(counts.values()) > numbers or (whole and meant)

    def _labels(self, column: int, needed: Flags) -> Column:
        cells = self.table.cells(column)
        if not np.isnan(cells.numbers).all():
            cells = self.table.text(column)
        labels = [_label(word) for word in cells.words]
        missing = [not (self.verbatim and w) and bool(_MISSING.fullmatch(str(w))) for w in labels]
        self._refuse(column, cells, np.array([*missing, True])[cells.codes] & needed, "a value")
        # A row that is not needed borrows a needed row's label, so that it adds none of its own.
        codes = np.where(needed, cells.codes, cells.codes[needed.argmax()])
        used, codes = np.unique(codes, return_inverse=True)
        own = [labels[code] for code in used] if needed.any() else [""]
        return aligned([Column(codes.astype(np.float64), own)])[0]

    def _refuse_slips(
        self, columns: Sequence[int], found: Sequence[Column], needed: Sequence[Flags]
    ) -> None:
        """Two spellings of one word would silently become two states or actions."""
        labels = found[0].labels or ()
        spellings: dict[str, int] = {}
        for place, label in enumerate(() if self.verbatim else labels):
            key = unicodedata.normalize("NFKC", str(label)).casefold().rstrip(".")
            if len(key) > 1 and (other := spellings.setdefault(key, place)) != place:
                rare, usual = sorted((place, other), key=lambda n: (found[0].numbers == n).sum())
                for column, own, rows in zip(columns, found, needed, strict=True):
                    if (wrong := (own.numbers == rare) & rows).any():
                        raise self.table.error(
                            int(wrong.argmax()),
                            f"{self.table.names[column]} is {labels[rare]!r}, and elsewhere "
                            f"{labels[usual]!r}. Spell it one way, or keep both with --verbatim.",
                        )

    def _refuse_grouped(self, column: int, numbers: Floats) -> None:
        """Between semicolons, 1.234 beside 950 may well be over a thousand."""
        if self.table.separator != ";" or self.table.decimal or not (numbers % 1 > 0).any():
            return
        cells = self.table.text(column)
        words = [word.strip().lstrip("+-") for word in cells.words]
        pointed = [word for word in words if "." in word]
        if all(re.fullmatch(r"\d{1,3}\.\d{3}", word) for word in pointed) and any(
            re.fullmatch(r"\d{2,3}", word) for word in words
        ):
            self._refuse(column, cells, numbers % 1 > 0, "a plain number")

    def _refuse(self, column: int, cells: Cells, wrong: Flags, kind: str) -> None:
        if wrong.any():
            raise self._complaint(column, cells, int(wrong.argmax()), int(wrong.sum()), kind)

    def _complaint(
        self, column: int, cells: Cells, row: int, count: int, kind: str
    ) -> FewtrialsError:
        field, code, number = self.table.fields[column], cells.codes[row], cells.numbers[row]
        text = cells.words[code].strip() if code >= 0 else "" if np.isnan(number) else f"{number:g}"
        if not text:
            short = f", or its vector does not have {field.vector} entries" * bool(field.vector)
            problem = f"is blank or NaN{short}."
        elif self.table.decimal is None and _is_ambiguous(text):
            return self.table.error(
                row,
                f"{field.name} is {text!r}, which can be read in two ways. Give --decimal , if "
                "the file has decimal commas, and --decimal . if it has decimal points.",
            )
        else:
            problem = f"is {text!r:.80}, which is not {kind}."
        more = f" The column has {count - 1:,} more such cells." if count > 1 else ""
        return self.table.error(row, f"{field.name} {problem}{more} Correct or remove the row.")


def _is_ambiguous(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+[,.]\d+", text))


def _number(text: str, decimal: str | None) -> float:
    """What DuckDB does not read: typographic digits and signs, and grouped thousands."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip().casefold()
    if text in _TRUTH:
        return _TRUTH[text]
    groups, point = {",": (". '", ","), ".": (", '", r"\."), None: ("'", r"\.")}[decimal]
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{groups}]\d{{3}})+({point}\d+)?", text):
        text = re.sub(f"[{groups}]", "", text)
    if re.fullmatch(rf"[-+]?(\d+{point}?\d*|{point}\d+)(e[-+]?\d+)?", text):
        return float(text.replace(",", "."))
    return math.nan


def _label(text: str) -> Label:
    text = unshielded(unicodedata.normalize("NFC", text).replace("\0", "").strip())
    whole = re.fullmatch(r"(-?(?:0|[1-9]\d{0,99}))(\.0*)?", text)
    return int(whole[1]) if whole else text
