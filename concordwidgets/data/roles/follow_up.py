"""Times to event, from numbers, durations or dates."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concordwidgets.data.cells.dates import (
    AROUND_MONTH,
    SERIAL,
    SHORT_YEAR,
    YEAR_LAST,
    day_of,
    duration_of,
)
from concordwidgets.data.cells.words import MISSING, distinct, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import shown
from concordwidgets.data.roles.declared import TimeToEvent
from concordwidgets.data.roles.measurements import exact, refuse_codes
from concordwidgets.data.times import DAYS_IN
from concordwidgets.runtime.errors import Remedy

YEAR, CENTURY = 365.25, 36525
# What forms and programs write for "no date" or "not yet".
PLACEHOLDERS = [
    day_of(each, False)
    for each in ("1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01", "1904-01-01")
    + ("1909-09-09", "1911-11-11", "1960-01-01", "1970-01-01", "1999-09-09")
    + ("2099-01-01", "2099-12-31", "2100-01-01")
]
EARLIEST, LATEST = day_of("1801-01-01", False), day_of("2200-01-01", False)
WHICH_ORDER = Remedy(
    "say which", "dayfirst", "cw.TimeToEvent(..., dayfirst=True) or dayfirst=False"
)


class Dates(NamedTuple):
    column: Column
    places: np.ndarray
    cells: list[Any]

    def written_as(self, pattern: Any) -> np.ndarray:
        return np.array([bool(pattern(text(cell))) for cell in self.cells])[self.places]


def times_of(
    columns: list[Column], start: Column | None, role: TimeToEvent
) -> tuple[list[np.ndarray], str]:
    """Each column as times, and their unit."""
    days_in_unit = float(DAYS_IN[role.unit or "days"])
    if start is not None:
        spans = _days_since(start, columns, role.dayfirst)
        return [days / days_in_unit for days in spans], role.unit or "days"
    times, unit = [], role.unit or ""
    for column in columns:
        if (days := _durations(column)) is not None:
            refuse_codes(column, days, graded=False)
            time, unit = days / days_in_unit, unit or "days"
        else:
            time = exact(column).value
        column.refuse(time < 0, "is a negative time to event")
        column.refuse(time == np.inf, "is an infinite time to event")
        times.append(time)
    return times, unit


def _durations(column: Column) -> np.ndarray | None:
    """The column in days, or None if it holds no durations."""
    start = Remedy("give the date from which time is counted", "start")
    if column.is_numeric:
        numbers = column.values[pd.notna(column.values)]
        if len(numbers) and all(
            1e7 < x < 1e8 and np.isfinite(day_of(x, True)) for x in numbers[:50]
        ):
            column.refuse(pd.notna(column.values), "is a date", start)  # such as 20240131
        return None
    if column.values.dtype.kind == "m":
        return column.values / np.timedelta64(1, "D")
    places, cells = distinct(column.values)
    filled = [cell for cell in cells[:20] if key(cell) not in MISSING]
    if filled and not SERIAL.fullmatch(text(filled[0])) and np.isfinite(day_of(filled[0], True)):
        column.refuse(pd.notna(column.values), "is a date", start)
    if not filled or np.isnan(duration_of(filled[0])):
        return None
    days = np.array([duration_of(cell) for cell in cells])
    strange = (np.isnan(days) & [key(cell) not in MISSING for cell in cells])[places]
    column.refuse(strange, "is not a duration, as other cells are", column.declare_missing(strange))
    return days[places]


def _days_since(start: Column, ends: list[Column], given: bool | None) -> list[np.ndarray]:
    dates = [Dates(column, *distinct(column.values)) for column in (start, *ends)]
    dayfirst = _day_comes_first(dates, given)
    short = [each.written_as(SHORT_YEAR.match) for each in dates]
    either = [each.written_as(AROUND_MONTH.match) for each in dates]

    def read(yearfirst: bool) -> list[np.ndarray]:
        days = ([day_of(cell, dayfirst, yearfirst) for cell in each.cells] for each in dates)
        return [np.array(each)[column.places] for each, column in zip(days, dates, strict=True)]

    def spans(days: list[np.ndarray]) -> list[np.ndarray]:
        """Two digits give no century, so such an end is the first after the start."""
        pairs = zip(days[1:], short[1:], strict=True)
        return [
            np.where(s | short[0], (end - days[0]) % CENTURY, end - days[0]) for end, s in pairs
        ]

    def is_possible(days: list[np.ndarray]) -> bool:
        whole = not any(np.isnan(each[rows]).any() for each, rows in zip(days, either, strict=True))
        return whole and not any((span > 60 * YEAR).any() for span in spans(days))

    days = read(False)
    if np.any(either) and given is not True and is_possible(other := read(True)):
        only_names = not any(each.written_as(YEAR_LAST.match).any() for each in dates)
        if not is_possible(days) or (given is False and only_names):
            days = other
        else:
            for each, ours, theirs, rows in zip(dates, days, other, either, strict=True):
                fault = "is ambiguous: the day or the year may be first"
                each.column.refuse(rows & (ours != theirs), fault, WHICH_ORDER)

    _refuse_what_is_no_date(dates, days, short)
    for end, span, rows in zip(ends, found := spans(days), short[1:], strict=True):
        end.refuse(
            (rows | short[0]) & (span > 60 * YEAR),
            f"is before the start date in {shown(start.name)} or over 60 years after it, and a "
            "year of two digits does not say which",
            Remedy("write the years with four digits"),
        )
        end.refuse(span < 0, f"is before the start date in {shown(start.name)}")
        end.refuse(span > 125 * YEAR, f"is over 125 years after the start in {shown(start.name)}")
    return found


def _refuse_what_is_no_date(dates: list[Dates], days: list[np.ndarray], short: list[Any]) -> None:
    serial = [each.written_as(SERIAL.fullmatch) for each in dates]
    # Programs count days from different origins, so a day number compares only with another.
    any_real = any((~np.isnan(each) & ~rows).any() for each, rows in zip(days, serial, strict=True))
    for each, day, numbered, two_digits in zip(dates, days, serial, short, strict=True):
        column = each.column
        strange = np.isnan(day) & each.written_as(lambda word: key(word) not in MISSING)
        column.refuse(
            strange, "is not a whole date", Remedy("mend it"), column.declare_missing(strange)
        )
        column.refuse(
            numbered & any_real, "is a day number among dates", Remedy("format it as a date")
        )

        usual = np.isin(np.floor(day), PLACEHOLDERS) & ~numbered & ~two_digits
        absurd = ((day < EARLIEST) | (day > LATEST)) & ~numbered
        others = day[~usual & ~absurd & ~np.isnan(day)]
        if len(others):
            usual &= (day < others.min() - 10 * YEAR) | (day > others.max() + 10 * YEAR)
        column.refuse_codes(
            absurd | (usual & bool(len(others))), "looks like a stand-in for no date"
        )


def _day_comes_first(dates: list[Dates], given: bool | None) -> bool:
    """The order that the user gave, or that dates such as 31/01/2024 prove."""
    parts: list[Any] = []
    for column, places, cells in dates:
        matches = [YEAR_LAST.match(text(cell)) for cell in cells]
        numbers = np.array([[int(x) for x in m.groups()] if m else [0, 0, 9999] for m in matches])
        parts.append((column, *numbers[places].T))
    dayfirst = any((first > 12).any() for _, first, _, _ in parts) if given is None else given
    proved = dayfirst or any((second > 12).any() for _, _, second, _ in parts)
    for column, first, second, year in parts:
        if given is None:
            column.refuse(
                year < 100, "is ambiguous: the day, month or year may be first", WHICH_ORDER
            )
            if not proved:
                column.refuse(
                    first != second, "is ambiguous: day or month may be first", WHICH_ORDER
                )
        order = "day" if dayfirst else "month"
        why = f"other dates have the {order} first" if given is None else f"the {order} is first"
        column.refuse((second if dayfirst else first) > 12, f"has no such month, as {why}")
    return dayfirst
