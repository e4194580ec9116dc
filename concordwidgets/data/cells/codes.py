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
from concordwidgets.data.messages import plain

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


class Codes:
    """The user's codes, which match a cell however either of them is typed or stored."""

    def __init__(self, codes: Sequence[Any]) -> None:
        self.words = {key(code) for code in codes}
        readings = [read_cell(plain(code)) for code in codes]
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
    """The numbers that look like codes and lie apart from the rest, in a table of `columns`.

    If the values may be `graded`, so does the 9 beside a scale that ends by 4.
    """
    lowest, highest = float(np.fmin.reduce(value)), float(np.fmax.reduce(value))
    low_end = lowest < 0 and (lowest.is_integer() or -lowest in USUAL)
    if not (low_end or highest in USUAL or highest in (9, np.inf)):
        return []
    seen, counts = np.unique(value[np.isfinite(value)], return_counts=True)
    usual = [abs(x) in USUAL for x in (*seen[:5], *seen[-5:])]
    step = next((x for x in 0.1 ** np.arange(6) if _on_grid(seen, x)), 0.0)

    def is_chance(code: float) -> bool:
        """Among thousands of columns some end on 99 or -1, unless they have many decimals."""
        return columns > 200 and columns * step > abs(code) / 2

    # Peel the codes off each end, as far in as a wide gap parts them from what is left.
    low = high = 0
    for taken in range(1, min(5, len(seen))):
        if all(usual[:taken]) and seen[taken - 1] < 0 and seen[taken] > seen[taken - 1] / 3:
            low = taken
        code, under = seen[-taken], seen[-taken - 1]
        if all(usual[-taken:]) and code >= 97 and under > 0 and not usual[-taken - 1]:
            recurs = counts[-taken:].sum() > 1
            if code / under > (2 if recurs else 5) and (recurs or not is_chance(code)):
                high = taken
    if graded and highest == 9 and step == 1 and columns <= 200 and counts[-1] > 2:
        scale = seen[(seen >= 0) & (seen < 7)]
        if len(scale) > 1 and scale[0] <= 1 and scale[-1] <= 4 and (np.diff(scale) == 1).all():
            high = int((seen >= 7).sum())
    inner = slice(low, len(seen) - high)
    negative = _negative_codes(seen[inner], counts[inner], is_chance(1))
    return [*seen[:low], *negative, *seen[inner.stop :]]


def _negative_codes(seen: np.ndarray, counts: np.ndarray, by_chance: bool) -> list[float]:
    """Whole negative numbers that are no lower tail of the other values."""
    below = seen < 0
    negative, rest = seen[below].tolist(), seen[~below]
    if not negative or len(rest) < 2 or not all(map(float.is_integer, negative)):
        return []
    recurs, gap = counts[below].sum() > 1, rest[0] - negative[-1]
    spread = np.ptp(np.percentile(np.repeat(rest, counts[~below]), [25, 75]))
    if negative[0] < -9:
        apart = len(rest) >= 12 and counts[below].min() > 1 and gap > max(5, 2 * spread)
    elif np.mean(rest % 1 != 0) > 0.5:  # measured to decimals, except below zero
        apart = (recurs or gap > spread / 2) and not _is_log_of_counts(negative[-1], rest[:4])
    else:
        near = [counts[seen == x].sum() for x in range(4)]
        # A tail thins out. Counts stop short at zero, and a code stands out from its neighbours.
        stops = near[0] >= max(20, *near) and (len(negative) == 1 or gap > 2)
        stands_out = counts[below].max() >= 3 + 4 * max(near[:3])
        apart = gap > max(2 * np.diff(rest).min(), min(spread, 20))
        apart |= len(rest) >= 12 and (stops or stands_out)
    return negative if apart and (recurs or gap > 20 or not by_chance) else []


def _is_log_of_counts(lowest: float, following: np.ndarray) -> bool:
    """In log2(count + 0.5), or with 0.5 in place of zero, -1 is a real value."""
    for base in (2.0, 10.0):
        for added in (0, base**lowest):
            counts = base ** np.minimum(following, 12) - added
            whole = np.round(counts)
            close = np.abs(counts - whole) < np.minimum(0.012 * whole, 0.06)
            if close.all() and np.diff(whole).all() and (following % 1).any():
                return True
    return False


def _on_grid(values: np.ndarray, step: float) -> bool:
    return np.allclose(values / step, np.round(values / step), rtol=0, atol=1e-3)
