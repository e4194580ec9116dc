"""Codes that stand for no value: those that the user names, and those that give themselves away."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.dates import as_days, day_of
from concordwidgets.data.cells.numbers import Marks, lab_values, read_cell
from concordwidgets.data.cells.words import distinct, key
from concordwidgets.data.messages import plain

NO_ANSWER = re.compile(
    r"unknown|missing|refused|declined|do ?n.?t know|no (answer|response|data)|n/?a|not (known"
    r"|applicable|available|assessed|done|recorded|reported|stated|answered|measured)"
)
# 99, 888, 9997, 99.9 and the like, with either sign.
USUAL = frozenset(
    {float(digit * length) for digit in "6789" for length in range(2, 10)}
    | {float("9" * length + last) for length in range(1, 9) for last in "5678"}
    | {float(f"{'9' * length}.{nines}") for length in range(2, 6) for nines in ("9", "99")}
)


class Codes:
    """The user's codes, which match a cell however either of them is typed or stored."""

    def __init__(self, codes: Sequence[Any]) -> None:
        self.words = {key(code) for code in codes}
        readings = [read_cell(plain(code)) for code in codes]
        exact = [each.value for each in readings if each and not each.side]
        with np.errstate(over="ignore"):
            # 99.9 that was once a float32, and has been widened since, is 99.90000153.
            self.numbers = np.array([*exact, *(float(np.float32(x)) for x in exact if x % 1)])
        self.dates = [
            code
            for code in codes
            if isinstance(code, date | np.datetime64)
            or re.search(r"\d{8}|\d\D+\w+\D+\d", key(code))
        ]

    def among(self, values: np.ndarray, labels: Mapping[Any, str], marks: Marks) -> np.ndarray:
        """Which of a column's values are codes, or carry a code as their label."""
        labelled = [code for code, label in labels.items() if key(label) in self.words]
        if values.dtype.kind in "fiub":
            return np.isin(values, [*self.numbers, *labelled, *self._compact_dates()])
        if values.dtype.kind == "M":
            return np.isin(np.floor(as_days(values)), [*self._days(True), *self._days(False)])
        places, cells = distinct(values)
        found = np.array([key(cell) in self.words or cell in labelled for cell in cells])
        if values.dtype == object:
            own = lab_values(cells, marks)
            found |= np.isin(own.value, self.numbers) & (own.side == 0)
            for dayfirst in (True, False) if self.dates else ():
                days = [day_of(cell, dayfirst) for cell in cells]
                found |= np.isin(np.floor(days), self._days(dayfirst))
        return found[places]

    def _days(self, dayfirst: bool) -> np.ndarray:
        """The dates, with 31/12/9999 in the one order that it can have."""
        days = np.array([[day_of(x, dayfirst), day_of(x, not dayfirst)] for x in self.dates])
        return np.floor([first if first == first else second for first, second in days])

    def _compact_dates(self) -> list[float]:
        days = (
            [np.datetime64(int(day), "D") for day in self._days(True) if day == day]
            if self.dates
            else []
        )
        return [float(str(day).replace("-", "")) for day in days]


def suspects(value: np.ndarray, many_columns: bool) -> list[float]:
    """The numbers that look like codes and lie apart from the rest of their column.

    Among thousands of skewed columns some end on 99 or -1 by chance, so there it must recur.
    """
    lowest, highest = np.fmin.reduce(value, initial=0.0), np.fmax.reduce(value, initial=0.0)
    small = -9 <= lowest < 0 and lowest % 1 == 0
    if not (small or -lowest in USUAL or highest in USUAL):
        return []
    seen, counts = np.unique(value[np.isfinite(value)], return_counts=True)
    is_usual = pd.Index(np.abs(seen)).isin(USUAL)
    found: list[float] = []

    # Peel the codes off each end, as far in as a wide gap parts them from what is left.
    low = high = 0
    for taken in range(1, min(5, len(seen))):
        if is_usual[:taken].all() and seen[taken - 1] < 0 and seen[taken] > seen[taken - 1] / 3:
            low = taken
        if (
            is_usual[-taken:].all()
            and seen[-taken] >= 97
            and not is_usual[-taken - 1] | (seen[-taken - 1] <= 0)
        ):
            ratio, recurs = seen[-taken] / seen[-taken - 1], counts[-taken:].sum() > 1
            if ratio > (2 if recurs else 5) and (recurs or not many_columns):
                high = taken
    found += [*seen[:low], *seen[len(seen) - high :]]
    seen, counts = seen[low : len(seen) - high], counts[low : len(counts) - high]

    negative, rest = seen[seen < 0], seen[seen >= 0]
    if len(negative) and len(rest) > 2 and np.isin(negative, range(-9, 0)).all():
        recurs, gap = counts[seen < 0].sum() > 1, rest[0] - negative[-1]
        quartiles = np.percentile(np.repeat(rest, counts[seen >= 0]), [25, 75])
        spread = quartiles[1] - quartiles[0]
        if np.mean(rest % 1 != 0) > 0.5:  # measured to decimals, except below zero
            apart = recurs or gap > spread / 2
        else:
            apart = gap > max(2 * np.diff(rest).min(), spread)
        if apart and (recurs or not many_columns):
            found += list(negative)
    return sorted(found)
