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

from concordwidgets.data.cells.words import MISSING, as_objects, key, text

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


class CellValue(NamedTuple):
    """One cell. A word such as "<LOD" has a `side` and no `value`."""

    value: float
    side: int = 0
    percent: bool = False
    decimal: str = ""  # the decimal mark that the cell proves
    thousands: str = ""  # likewise
    either: str = ""  # the mark of "1,234", which `value` takes as decimal
    as_thousands: float = math.nan


def read_cell(cell: Any) -> CellValue | None:
    """What a cell says, or None if it is neither a laboratory value nor missing."""
    if isinstance(cell, Real | Decimal | np.bool_):
        return CellValue(float(cell)) if type(cell) is not int or abs(cell) < 1e308 else None
    word = key(cell)
    if word in MISSING:
        return CellValue(math.nan)
    # Folding would turn a footnote mark or a power, as in 10³, into a digit.
    if not str(cell).isascii() and any(c.isnumeric() and not c.isdecimal() for c in str(cell)):
        return None
    if not (match := VALUE.fullmatch(word)):
        side = -1 if BELOW.fullmatch(word) else 1 if ABOVE.fullmatch(word) else 0
        return CellValue(math.nan, side) if side else None
    side, percent = SIDES.get(match["side"], 0), bool(match["percent"])
    sign = -1.0 if match["sign"] in ("-", "\u2212") else 1.0
    if match["infinite"]:
        return CellValue(sign * math.inf, side, percent)
    digits, power = match["digits"], match["power"] or ""

    def number(plain: str) -> float:
        return sign * float(plain.replace(",", ".") + power)

    if not power and (either := EITHER.fullmatch(digits)):
        whole = number(digits.replace(either[1], ""))
        return CellValue(number(digits), side, percent, either=either[1], as_thousands=whole)
    if ungrouped := UNGROUPED.fullmatch(digits):
        return CellValue(number(digits), side, percent, ungrouped[1] or "")
    if grouped := GROUPED.fullmatch(digits):
        value = number(digits.replace(grouped[1], ""))
        return CellValue(value, side, percent, grouped[2] or "", grouped[1])
    return None


def limit_text(sign: str, limit: float) -> str:
    """A cell such as "<1.5". One more digit keeps 1.234 from being taken for over a thousand."""
    return sign + text(limit) + ("0" if EITHER.fullmatch(text(abs(limit))) else "")


def is_number(cell: Any) -> bool:
    reading = read_cell(cell)
    return reading is not None and not math.isnan(reading.value)


@dataclass(frozen=True)
class NumberMarks:
    """The decimal and thousands marks that some cells prove, or that the user declared."""

    decimal: str = ""
    thousands: str = ""
    declared: bool = False

    @classmethod
    def seen_in(cls, readings: Iterable[CellValue | None]) -> "NumberMarks":
        read = [each for each in readings if each]
        decimal, thousands = {each.decimal for each in read}, {each.thousands for each in read}
        return cls("".join(sorted(decimal)), "".join(sorted(thousands)))

    @classmethod
    def of_file(cls, cells: Iterable[Any], decimal: str | None) -> "NumberMarks":
        if decimal:
            return cls(decimal, OTHER[decimal], declared=True)
        # 1.234.567 alone may be a record number, which says nothing of the other columns.
        return cls.seen_in(each for each in map(read_cell, cells) if each and each.decimal)

    def is_decimal(self, mark: str, column: "NumberMarks") -> bool | None:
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


def lab_values(cells: Any, marks: NumberMarks) -> LabValues:
    """Read a column, whose cells settle each other's decimal marks.

    Arrow converts the cells that are bare numbers, and `read_cell` each distinct one of the rest.
    """
    cells = as_objects(cells) if isinstance(cells, list) else cells
    mark = "," if marks.decimal == "," else "."
    value, words = _bare_numbers(cells, mark)
    others, places, readings = _read_others(cells, value)
    own = NumberMarks.seen_in(readings)
    if (
        own.thousands
        or own.decimal.strip(mark)
        or not marks.is_decimal(mark, own)
        or any(each and each.either == OTHER[mark] for each in readings)
    ):
        # The marks are in doubt, so 1.234 is no bare number, and 12.5 is evidence.
        value[_matches(words, f"^-?{EITHER.pattern}$")] = np.nan
        proved = (_matches(words, f"[{mark}]") & ~np.isnan(value)).any()
        others, places, readings = _read_others(cells, value)
        own = NumberMarks.seen_in([*readings, CellValue(0.0, decimal=mark) if proved else None])

    verdicts = {"": True, **{each: marks.is_decimal(each, own) for each in OTHER}}
    read = [each or CellValue(math.nan) for each in readings]
    side = np.zeros(len(value), np.int8)
    column = LabValues(value, side, *np.zeros((3, len(value)), bool))
    distinct = (
        [each.value if verdicts[each.either] else each.as_thousands for each in read],
        [each.side for each in read],
        [each.percent for each in read],
        [each is None for each in readings],
        [verdicts[each.either] is None for each in read],
    )
    for array, found in zip(column, distinct, strict=True):
        array[others] = np.array(found, array.dtype)[places]
    return column


def _read_others(cells: Any, value: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Any]]:
    """The rows that are filled but have no value yet, and the readings of their distinct cells."""
    rows = np.flatnonzero(np.isnan(value))
    if len(rows) == 0:
        return rows, rows, []
    places, distinct = pd.factorize(cells[rows])
    return rows[places >= 0], places[places >= 0], [read_cell(cell) for cell in distinct.tolist()]


def _bare_numbers(cells: Any, mark: str) -> tuple[np.ndarray, Any]:
    """The cells that are floats, or text like -12.5, with NaN for the rest; and the text cells."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(cells, np.ndarray):
        words = pa.array([x if type(x) is str and x.isascii() else None for x in cells], "string")
    else:
        words = pa.array(cells)

    def converted(chosen: Any) -> np.ndarray:
        bare = words if pc.all(chosen).as_py() else pc.if_else(chosen, words, None)
        bare = pc.replace_substring(bare, ",", ".") if mark == "," else bare
        bare[:100].cast("float64")  # a cast that fails is slow, so try a little first
        return np.asarray(bare.cast("float64")).copy()  # Arrow's own memory is read-only.

    try:
        # What sorts among the digits is nearly always a number, and is found without a pattern.
        likely = pc.and_(pc.greater_equal(words, "-0"), pc.less(words, ":"))
        value = converted(
            pc.and_not(likely, pc.match_substring(words, ".")) if mark == "," else likely
        )
    except pa.ArrowInvalid:
        value = converted(pc.match_substring_regex(words, f"^-?[0-9]+(?:[{mark}][0-9]+)?$"))
    if isinstance(cells, np.ndarray) and words.null_count:
        value = np.fmin(value, [x if type(x) is float else np.nan for x in cells])
    return value, words


def _matches(words: Any, pattern: str) -> np.ndarray:
    import pyarrow.compute as pc

    return np.asarray(pc.match_substring_regex(words, pattern).fill_null(False))


# Leading zeros, more digits than a float holds, and plate wells such as 1E2.
IDENTIFIER = re.compile(r"\s*(?:0[0-9]+|-?[0-9]{16,}|[0-9]+[eE][0-9]+)\s*")


def looks_like_id(cell: Any) -> bool:
    if isinstance(cell, int | np.integer | Decimal):
        return len(digits := str(cell).lstrip("-")) > 15 and digits.isdigit()
    return isinstance(cell, str) and bool(IDENTIFIER.fullmatch(cell))


def plain_numbers(cells: Any, marks: NumberMarks) -> np.ndarray | None:
    """The cells as numbers, or None if that would lose or guess anything."""
    # Most text gives itself away at once.
    top = np.asarray(cells[:100], object)
    for cell in [*top[:5], *(x for x in top if type(x) is str and x >= ":")]:
        if looks_like_id(cell) or (read := read_cell(cell)) is None or read.side:
            return None
    column = lab_values(cells, marks)
    if any(flags.any() for flags in column[1:]):
        return None
    if isinstance(cells, np.ndarray):
        return None if any(map(looks_like_id, cells)) else column.value
    import pyarrow as pa
    import pyarrow.compute as pc

    # As `looks_like_id`, but for the whole column at once.
    size = np.abs(column.value)
    zero_first = np.asarray(pc.starts_with(pa.array(cells), "0").fill_null(False))
    is_id = (zero_first & (size >= 1)) | ((size >= 1e15) & (size < np.inf))
    return None if is_id.any() else column.value
