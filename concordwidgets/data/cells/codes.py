"""Codes that stand for no value: those that the user names, and those that give themselves away."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from concordwidgets.data.cells.dates import as_days, day_of, duration_of
from concordwidgets.data.cells.forms import as_printed, distinct
from concordwidgets.data.cells.numbers import NumberMarks, lab_values, read_cell
from concordwidgets.data.cells.words import key
from concordwidgets.data.messages import as_entered

NO_ANSWER = re.compile(
    r"unknown|missing|refused|declined|do ?n.?t know|no (answer|response|data)|n/?a|not (known"
    r"|applicable|available|assessed|done|recorded|reported|stated|answered|measured)"
)
DATE = re.compile(r"\d{8}|\d\D+\w+\D+\d")
# 99, 888, 9997, 99.9 and the like, with either sign.
USUAL = frozenset(
    {float(digit * length) for digit in "6789" for length in range(2, 10)}
    | {float("9" * length + last) for length in range(1, 9) for last in "5678"}
    | {float(f"{'9' * length}.{nines}") for length in range(2, 6) for nines in ("9", "99")}
    | {9.99}
)

# These thresholds are rules of thumb. They decide only which numbers are suspected of being codes.
MOST_AT_AN_END = 5  # distinct values that are looked at, from each end of a column
MOST_DECIMALS = 5
MANY_COLUMNS = 200  # In a wider table, some column ends on a usual code by chance.
# A high code is at least 97, and so many times the next value: less if it recurs.
LEAST_HIGH_CODE, RATIO_IF_RECURRING, RATIO_IF_SINGLE = 97, 2, 5
RATIO_OF_A_LOW_CODE = 3
# In a questionnaire, 7, 8 and 9 are codes beside a scale that ends by 4.
HIGHEST_GRADE, FIRST_GRADE_CODE, LAST_GRADE_CODE, FEWEST_GRADE_CODES = 4, 7, 9, 3
LOWEST_SHORT_CODE = -9  # From here to -1, a code may be mistaken for a lower tail.
ENOUGH_VALUES = 12  # distinct ones, from which a column's shape can be judged
NARROW_GAP, WIDE_GAP = 5, 20  # between the negative numbers and the others
MANY_ZEROS = 20
# A count is recovered from its rounded logarithm within this share of it, and at most this error.
COUNT_ERROR_SHARE, COUNT_ERROR = 0.012, 0.06
LARGEST_LOG_COUNT = 12


class Codes:
    """The user's codes, which match a cell however either of them is typed or stored."""

    def __init__(self, codes: Sequence[Any]) -> None:
        self.words = {key(code) for code in codes}
        readings = [read_cell(as_entered(code)) for code in codes]
        exact = [each.value for each in readings if each and not each.side]
        with np.errstate(over="ignore"):
            # 99.9 that was once a float32, and has been widened since, is 99.90000153.
            narrow = np.array([x for x in exact if x % 1 or abs(x) in USUAL], np.float32)
        self.numbers = np.array([*exact, *narrow.tolist(), *as_printed(narrow)])
        self.durations = [*exact, *map(duration_of, codes)]  # in days
        dates = [x for x in codes if isinstance(x, date | np.datetime64) or DATE.search(key(x))]
        # Day first and month first; 31/12/9999 has the one order that it can have in both.
        days = np.floor([[day_of(x, first) for x in dates] for first in (True, False)])
        self.days = np.where(np.isnan(days), days[::-1], days)
        real = self.days[0][np.isfinite(self.days[0])].astype(int).astype("M8[D]")
        self.compact = [float(str(day).replace("-", "")) for day in real]  # as 99991231

    def among(
        self, values: np.ndarray, labels: Mapping[Any, str], marks: NumberMarks
    ) -> np.ndarray:
        """Which of a column's values are codes, or carry a code as their label."""
        labelled = [code for code, label in labels.items() if key(label) in self.words]
        if values.dtype.kind in "fiub":
            return np.isin(values, [*self.numbers, *labelled, *self.compact])
        if values.dtype.kind == "M":
            return np.isin(np.floor(as_days(values)), self.days)
        if values.dtype.kind == "m":
            return np.isin(values / np.timedelta64(1, "D"), self.durations)
        places, cells = distinct(values)
        found = np.array([key(cell) in self.words or cell in labelled for cell in cells])
        own = lab_values(cells, marks)
        found |= np.isin(own.value, self.numbers) & (own.side == 0)
        for dayfirst, codes in zip((True, False), self.days, strict=True):
            if len(codes):
                found |= np.isin(np.floor([day_of(x, dayfirst) for x in cells]), codes)
        return found[places]


def find_suspect_codes(value: np.ndarray, columns: int, graded: bool = False) -> list[float]:
    """Find the numbers that look like codes and lie apart from the rest, in a table of `columns`.

    If the values may be `graded`, so does the 9 beside a scale that ends by 4.
    """
    lowest, highest = float(np.fmin.reduce(value)), float(np.fmax.reduce(value))
    low_end = lowest < 0 and (lowest.is_integer() or -lowest in USUAL)
    if not (low_end or highest in USUAL or highest in (LAST_GRADE_CODE, np.inf)):
        return []
    seen, counts = np.unique(value[np.isfinite(value)], return_counts=True)
    usual = [abs(x) in USUAL for x in (*seen[:MOST_AT_AN_END], *seen[-MOST_AT_AN_END:])]
    step = next((x for x in 0.1 ** np.arange(MOST_DECIMALS + 1) if _on_grid(seen, x)), 0.0)

    def is_chance(code: float) -> bool:
        """Among thousands of columns some end on 99 or -1, unless they have many decimals."""
        return columns > MANY_COLUMNS and columns * step > abs(code) / 2

    # Peel the codes off each end, as far in as a wide gap parts them from what is left.
    low = high = 0
    for taken in range(1, min(MOST_AT_AN_END, len(seen))):
        code, over = seen[taken - 1], seen[taken]
        if all(usual[:taken]) and code < 0 and over > code / RATIO_OF_A_LOW_CODE:
            low = taken
        code, under = seen[-taken], seen[-taken - 1]
        if all(usual[-taken:]) and code >= LEAST_HIGH_CODE and under > 0 and not usual[-taken - 1]:
            recurs = counts[-taken:].sum() > 1
            least_ratio = RATIO_IF_RECURRING if recurs else RATIO_IF_SINGLE
            if code / under > least_ratio and (recurs or not is_chance(code)):
                high = taken
    if graded and highest == LAST_GRADE_CODE and step == 1 and columns <= MANY_COLUMNS:
        scale = seen[(seen >= 0) & (seen < FIRST_GRADE_CODE)]
        if counts[-1] >= FEWEST_GRADE_CODES and _is_short_scale(scale):
            high = int((seen >= FIRST_GRADE_CODE).sum())
    inner = slice(low, len(seen) - high)
    negative = _negative_codes(seen[inner], counts[inner], is_chance(1))
    return [*seen[:low], *negative, *seen[inner.stop :]]


def _is_short_scale(grades: np.ndarray) -> bool:
    """Whether the values run without a gap from 0 or 1 to at most the highest grade."""
    if len(grades) < 2:
        return False
    return bool(grades[0] <= 1 and grades[-1] <= HIGHEST_GRADE and (np.diff(grades) == 1).all())


def _negative_codes(seen: np.ndarray, counts: np.ndarray, by_chance: bool) -> list[float]:
    """Find the whole negative numbers that are no lower tail of the other values."""
    below = seen < 0
    negative, rest = seen[below].tolist(), seen[~below]
    if not negative or len(rest) < 2 or not all(map(float.is_integer, negative)):
        return []
    recurs, gap = counts[below].sum() > 1, rest[0] - negative[-1]
    spread = np.ptp(np.percentile(np.repeat(rest, counts[~below]), [25, 75]))
    has_shape = len(rest) >= ENOUGH_VALUES
    if negative[0] < LOWEST_SHORT_CODE:
        apart = has_shape and counts[below].min() > 1 and gap > max(NARROW_GAP, 2 * spread)
    elif np.mean(rest % 1 != 0) > 0.5:  # measured to decimals, except below zero
        apart = (recurs or gap > spread / 2) and not _is_log_of_counts(negative[-1], rest[:4])
    else:
        near = [counts[seen == x].sum() for x in range(4)]  # how often 0, 1, 2 and 3 occur
        # A tail thins out. Counts stop short at zero, and a code stands out from its neighbours.
        stops = near[0] >= max(MANY_ZEROS, *near) and (len(negative) == 1 or gap > 2)
        stands_out = counts[below].max() >= 3 + 4 * max(near[:3])
        apart = gap > max(2 * np.diff(rest).min(), min(spread, WIDE_GAP))
        apart |= has_shape and (stops or stands_out)
    return negative if apart and (recurs or gap > WIDE_GAP or not by_chance) else []


def _is_log_of_counts(lowest: float, following: np.ndarray) -> bool:
    """In log2(count + 0.5), or with 0.5 in place of zero, -1 is a real value."""
    for base in (2.0, 10.0):
        for added in (0, base**lowest):
            counts = base ** np.minimum(following, LARGEST_LOG_COUNT) - added
            whole = np.round(counts)
            close = np.abs(counts - whole) < np.minimum(COUNT_ERROR_SHARE * whole, COUNT_ERROR)
            if close.all() and np.diff(whole).all() and (following % 1).any():
                return True
    return False


def _on_grid(values: np.ndarray, step: float) -> bool:
    return np.allclose(values / step, np.round(values / step), rtol=0, atol=1e-3)
