"""Times to event, from numbers, durations or dates."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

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
from concordwidgets.data.cells.words import MISSING, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import quote
from concordwidgets.data.roles.declared import TimeToEvent
from concordwidgets.data.roles.measurements import read_uncensored, refuse_codes
from concordwidgets.data.times import DAYS_IN
from concordwidgets.runtime.errors import Remedy

YEAR, CENTURY = 365.25, 36525
LONGEST_LIFE, LONGEST_WITHOUT_CENTURY = 125 * YEAR, 60 * YEAR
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


def read_times(
    columns: list[Column], start: Column | None, role: TimeToEvent
) -> tuple[list[np.ndarray], str]:
    """Each column as times, and their unit."""
    days_in_unit = float(DAYS_IN[role.unit or "days"])
    if start is not None:
        spans = _days_since(start, columns, role.dayfirst)
        return [days / days_in_unit for days in spans], role.unit or "days"
    times, unit = [], role.unit or ""
    for column in columns:
        if (days := _read_durations(column)) is not None:
            refuse_codes(column, days, graded=False)
            time, unit = days / days_in_unit, unit or "days"
        else:
            time = read_uncensored(column).value
        _refuse_impossible(column, time < 0, "is a negative time to event")
        _refuse_impossible(column, time == np.inf, "is an infinite time to event")
        times.append(time)
    return times, unit


def _refuse_impossible(column: Column, rows: np.ndarray, fault: str) -> None:
    if rows.any():
        leave_out = replace(column.declare_missing(rows), action="leave it out, as a missing time,")
        column.refuse(rows, fault, Remedy("mend it"), leave_out)


def _read_durations(column: Column) -> np.ndarray | None:
    """The column in days, or None if it holds no durations."""
    start = Remedy("give the date from which time is counted", "start")
    if column.is_numeric:
        numbers = column.values[pd.notna(column.values)]
        if len(numbers) and all(
            1e7 < x < 1e8 and np.isfinite(day_of(x, True)) for x in numbers[:50]
        ):
            column.refuse(pd.notna(column.values), "is a date", start)  # such as 20240131
        return None
    if column.kind == "m":
        return column.values / np.timedelta64(1, "D")
    filled = [cell for cell in column.distinct[1][:20] if _is_filled(cell)]
    if filled and not SERIAL.fullmatch(text(filled[0])) and np.isfinite(day_of(filled[0], True)):
        column.refuse(pd.notna(column.values), "is a date", start)
    if not filled or np.isnan(duration_of(filled[0])):
        return None
    days = column.each(duration_of)
    strange = np.isnan(days) & column.each(_is_filled)
    column.refuse(strange, "is not a duration, as other cells are", column.declare_missing(strange))
    return days


def _is_filled(cell: Any) -> bool:
    return key(cell) not in MISSING


def _written_as(columns: list[Column], pattern: Callable[[str], Any]) -> np.ndarray:
    return np.array([column.each(lambda cell: bool(pattern(text(cell)))) for column in columns])


def _days_since(start: Column, ends: list[Column], given: bool | None) -> np.ndarray:
    """The days from the start to each end. Arrays here have a row for each column of dates."""
    columns = [start, *ends]
    dayfirst = _day_comes_first(columns, given)
    short_year = _written_as(columns, SHORT_YEAR.match)
    no_century = short_year[0] | short_year[1:]
    either_way = _written_as(columns, AROUND_MONTH.match)  # such as 19-Jan-05

    def read(yearfirst: bool) -> np.ndarray:
        day = partial(day_of, dayfirst=dayfirst, yearfirst=yearfirst)
        return np.array([column.each(day) for column in columns])

    def spans(days: np.ndarray) -> np.ndarray:
        """An end without a century is the first after the start."""
        span = days[1:] - days[0]
        return np.where(no_century, span % CENTURY, span)

    def is_possible(days: np.ndarray) -> bool:
        return not (
            np.isnan(days[either_way]).any() or (spans(days) > LONGEST_WITHOUT_CENTURY).any()
        )

    days = read(yearfirst=False)
    if either_way.any() and given is not True and is_possible(other := read(yearfirst=True)):
        only_names = not _written_as(columns, YEAR_LAST.match).any()
        if not is_possible(days) or (given is False and only_names):
            days = other
        else:
            for column, rows in zip(columns, either_way & (days != other), strict=True):
                column.refuse(rows, "is ambiguous: the day or the year may be first", WHICH_ORDER)

    _refuse_what_is_no_date(columns, days, short_year)
    for end, span, rows in zip(ends, found := spans(days), no_century, strict=True):
        end.refuse(
            rows & (span > LONGEST_WITHOUT_CENTURY),
            f"is before the start date in {quote(start.name)} or over 60 years after it, and a "
            "year of two digits does not say which",
            Remedy("write the years with four digits"),
        )
        _refuse_impossible(end, span < 0, f"is before the start date in {quote(start.name)}")
        too_late = f"is over 125 years after the start in {quote(start.name)}"
        _refuse_impossible(end, span > LONGEST_LIFE, too_late)
    return found


def _refuse_what_is_no_date(columns: list[Column], days: np.ndarray, short: np.ndarray) -> None:
    serial = _written_as(columns, SERIAL.fullmatch)
    # Programs count days from different origins, so a day number compares only with another.
    any_real = (~np.isnan(days) & ~serial).any()
    for column, day, numbered, two_digits in zip(columns, days, serial, short, strict=True):
        column.refuse_strange(np.isnan(day) & column.each(_is_filled), "is not a whole date")
        column.refuse(
            numbered & any_real, "is a day number among dates", Remedy("format it as a date")
        )

        usual = np.isin(np.floor(day), PLACEHOLDERS) & ~numbered & ~two_digits
        absurd = ((day < EARLIEST) | (day > LATEST)) & ~numbered
        others = day[~usual & ~absurd & ~np.isnan(day)]
        apart = np.zeros(len(day), bool)
        if len(others):
            apart = (day < others.min() - 10 * YEAR) | (day > others.max() + 10 * YEAR)
        column.refuse_codes(absurd | (usual & apart), "looks like a stand-in for no date")


def _day_comes_first(columns: list[Column], given: bool | None) -> bool:
    """The order that the user gave, or that dates such as 31/01/2024 prove."""

    def numbers(cell: Any) -> list[int]:
        match = YEAR_LAST.match(text(cell))
        return [int(part) for part in match.groups()] if match else [0, 0, 9999]

    parts = np.array([column.each(numbers).T for column in columns])
    dayfirst = bool((parts[:, 0] > 12).any()) if given is None else given
    proved = dayfirst or (parts[:, 1] > 12).any()
    for column, (first, second, year) in zip(columns, parts, strict=True):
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
