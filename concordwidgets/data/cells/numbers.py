"""Numbers and laboratory values, as people write them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concordwidgets.data.cells.words import MISSING, key

OTHER = {".": ",", ",": "."}
SIDES = {"<": -1, "<=": -1, "\u2264": -1, ">": 1, ">=": 1, "\u2265": 1}
LIMIT = r"(?:[lu]?lo[dq]|[lm]?dl|lld|mql|ql|rl|lor|(?:the )?(?:detection )?limit(?: of \w+)?)"
UNDETECTED = re.compile(
    r"n\.? ?d\.?|not detect(?:ed|able)|non-? ?detect(?:ed|able)?|undetect(?:ed|able)"
    r"|undetermined|no c[tq]"
)
BELOW = re.compile(
    rf"(?:<=?|\u2264|below) ?{LIMIT}|<|oor ?<|bdl|bl[dq]|bql|bl?lo[dq]|{UNDETECTED.pattern}"
)
ABOVE = re.compile(rf"(?:>=?|\u2265|above) ?{LIMIT}|>|oor ?>|alq|aql")
VALUE = re.compile(
    r"(?P<side>[<>]=?|[\u2264\u2265])? ?(?P<sign>[-+\u2212])?"
    r"(?:(?P<infinite>inf|infinity|\u221e)"
    r"|(?P<digits>[0-9.,](?:[0-9.,'\u2019]| (?=[0-9]))*)(?P<power>e[-+]?[0-9]+)?) ?(?P<percent>%)?"
)
UNGROUPED = re.compile(r"[0-9]+|[0-9]*([.,])[0-9]+|[0-9]+\.")
GROUPED = re.compile(r"[1-9][0-9]{0,2}([., '\u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)([.,])[0-9]+)?")
EITHER = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")


class Reading(NamedTuple):
    """One cell. A word such as "<LOD" has a `side` and no `value`."""

    value: float
    side: int = 0
    percent: bool = False
    decimal: str = ""  # the decimal mark that the cell proves
    thousands: str = ""  # likewise
    either: str = ""  # the mark of "1,234", which `value` takes as decimal
    as_thousands: float = math.nan


def read_cell(cell: Any) -> Reading | None:
    """What a cell says, or None if it is neither a laboratory value nor missing."""
    if isinstance(cell, Real | Decimal | np.bool_):
        return Reading(float(cell))
    word = key(cell)
    if word in MISSING:
        return Reading(math.nan)
    # Folding would turn a footnote mark or a power, as in 10³, into a digit.
    if not str(cell).isascii() and any(c.isnumeric() and not c.isdecimal() for c in str(cell)):
        return None
    if not (match := VALUE.fullmatch(word)):
        side = -1 if BELOW.fullmatch(word) else 1 if ABOVE.fullmatch(word) else 0
        return Reading(math.nan, side) if side else None
    side, percent = SIDES.get(match["side"], 0), bool(match["percent"])
    sign = -1.0 if match["sign"] in ("-", "\u2212") else 1.0
    if match["infinite"]:
        return Reading(sign * math.inf, side, percent)
    digits, power = match["digits"], match["power"] or ""

    def number(plain: str) -> float:
        return sign * float(plain.replace(",", ".") + power)

    if not power and (either := EITHER.fullmatch(digits)):
        whole = number(digits.replace(either[1], ""))
        return Reading(number(digits), side, percent, either=either[1], as_thousands=whole)
    if ungrouped := UNGROUPED.fullmatch(digits):
        return Reading(number(digits), side, percent, ungrouped[1] or "")
    if grouped := GROUPED.fullmatch(digits):
        value = number(digits.replace(grouped[1], ""))
        return Reading(value, side, percent, grouped[2] or "", grouped[1])
    return None


def is_number(cell: Any) -> bool:
    reading = read_cell(cell)
    return reading is not None and not math.isnan(reading.value)


@dataclass(frozen=True)
class Marks:
    """The decimal and thousands marks that some cells prove, or that the user declared."""

    decimal: str = ""
    thousands: str = ""
    declared: bool = False

    @classmethod
    def seen_in(cls, readings: Iterable[Reading | None]) -> "Marks":
        read = [each for each in readings if each]
        decimal, thousands = {each.decimal for each in read}, {each.thousands for each in read}
        return cls("".join(sorted(decimal)), "".join(sorted(thousands)))

    @classmethod
    def of_file(cls, cells: Iterable[Any], decimal: str | None) -> "Marks":
        if decimal:
            return cls(decimal, OTHER[decimal], declared=True)
        # 1.234.567 alone may be a record number, which says nothing of the other columns.
        return cls.seen_in(each for each in map(read_cell, cells) if each and each.decimal)

    def is_decimal(self, mark: str, column: "Marks") -> bool | None:
        """Whether the mark in 1,234 or 1.234 is decimal, in a column of this file; None if open."""
        if self.declared:
            return mark == self.decimal
        if column.decimal == mark and mark not in column.thousands:
            return True
        decimal, thousands = self.decimal + column.decimal, self.thousands + column.thousands
        if mark in thousands:
            return None if mark in decimal else False
        if mark == ".":
            return True if "," not in decimal or "." in column.decimal else None
        return True if set(decimal) == {","} else None


class LabValues(NamedTuple):
    value: np.ndarray
    side: np.ndarray  # -1 below the value, +1 above
    percent: np.ndarray
    unreadable: np.ndarray
    ambiguous: np.ndarray


def lab_values(cells: list[Any], marks: Marks) -> LabValues:
    """Read the distinct cells of a column, which settle each other's decimal marks."""
    value, decimal, either = _ordinary_numbers(cells)
    others = np.flatnonzero(np.isnan(value))
    readings = [read_cell(cells[place]) for place in others]
    proofs = [Reading(0.0, decimal=mark) for mark in OTHER if (decimal == mark).any()]
    own = Marks.seen_in([*readings, *proofs])

    as_thousands = np.round(1000 * np.where(either != "", value, np.nan))
    side = np.zeros(len(cells), np.int8)
    percent, unreadable, ambiguous = np.zeros((3, len(cells)), bool)
    unreadable[others] = [each is None for each in readings]
    read = [each or Reading(math.nan) for each in readings]
    arrays = {"value": value, "side": side, "percent": percent, "either": either}
    for name, array in {**arrays, "as_thousands": as_thousands}.items():
        array[others] = [getattr(each, name) for each in read]
    for mark in OTHER:
        if not (is_decimal := marks.is_decimal(mark, own)):
            marked = either == mark
            value[marked], ambiguous[marked] = as_thousands[marked], is_decimal is None
    return LabValues(value, side, percent, unreadable, ambiguous)


def _ordinary_numbers(cells: list[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`read_cell`'s value, decimal and either for all cells like 12.5 at once; NaN for the rest."""
    import pyarrow as pa
    import pyarrow.compute as pc

    words = pa.array([c if type(c) is str and c.isascii() else "" for c in cells], pa.string())
    ordinary = pc.match_substring_regex(words, r"^-?[0-9]+(?:[.,][0-9]+)?$")
    words = pc.if_else(ordinary, words, "nan")
    value = pc.replace_substring(words, ",", ".").cast(pa.float64())
    mark = np.full(len(cells), "")
    for each in OTHER:
        mark[np.asarray(pc.match_substring(words, each))] = each
    is_open = np.asarray(pc.match_substring_regex(words, f"^-?{EITHER.pattern}$"))
    return np.array(value), np.where(is_open, "", mark), np.where(is_open, mark, "")


# Leading zeros, more digits than a float holds, and plate wells such as 1E2.
IDENTIFIER = re.compile(r"\s*(?:0[0-9]+|-?[0-9]{16,}|[0-9]+[eE][0-9]+)\s*")


def looks_like_id(cell: Any) -> bool:
    if isinstance(cell, int | np.integer | Decimal):
        return bool(cell == cell and abs(cell) >= 2**53)
    return isinstance(cell, str) and bool(IDENTIFIER.fullmatch(cell))


def plain_numbers(cells: list[Any], marks: Marks) -> np.ndarray | None:
    """The cells as numbers, or None if that would lose or guess anything."""
    for cell in cells[:50]:  # most text gives itself away at once
        if (reading := read_cell(cell)) is None or reading.side:
            return None
    if any(map(looks_like_id, cells)):
        return None
    read = lab_values(cells, marks)
    return None if any(flags.any() for flags in read[1:]) else read.value


def as_printed(values: np.ndarray) -> np.ndarray:
    """Narrow floats as the decimals that they print as, so that a float32 0.7 equals a typed 0.7.

    Merely widened it would be 0.699999988. Order and ties are kept, and other types unchanged.
    """
    if values.dtype == np.float16:
        return values.astype(str).astype(np.float64)
    if values.dtype != np.float32:
        return values
    import pyarrow as pa

    return np.array(pa.array(values.ravel()).cast("string").cast("float64")).reshape(values.shape)


def fit_for_gaps(values: Any) -> Any:
    """Integers that a float would round, as text, since a gap among integers makes them floats."""
    if values.dtype.kind in "iu" and ((values >= 2**53) | (values <= -(2**53))).any():
        return np.array([str(each) if each is not pd.NA else np.nan for each in values], object)
    return values


def narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers as integers, so that an id or a code reads 7 and not 7.0."""
    if values.dtype.kind != "f" or not (are_whole(values[:20]) and are_whole(values)):
        return values
    return values.astype(np.int64)


def are_whole(values: np.ndarray) -> bool:
    return bool(((values == np.trunc(values)) & (np.abs(values) < 2**53)).all())
