"""Follow-up from a start date and an end date."""

import re
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from dateutil import parser

from concordwidgets.data.cells.words import MISSING, distinct, key, text
from concordwidgets.data.column import Column
from concordwidgets.runtime.errors import Remedy

YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)(?!\d)")
COMPACT = re.compile(r"(?:19|20)\d{6}")
# A spreadsheet's day number, from 1927 to 2173.
SERIAL = re.compile(r"[1-9]\d{4}(?:\.\d+)?")
EPOCH = datetime(1970, 1, 1)


def days_since(start: Column, ends: list[Column], dayfirst: bool | None) -> list[np.ndarray]:
    columns = [(column, *distinct(column.values)) for column in (start, *ends)]
    dayfirst = _day_comes_first(columns, dayfirst)
    days, serial = [], []
    for column, places, cells in columns:
        missing = np.array([key(cell) in MISSING for cell in cells])
        value = np.array([_day(cell, dayfirst) for cell in cells])
        column.refuse((np.isnan(value) & ~missing)[places], "is not a whole date")
        days.append(value[places])
        serial.append(np.array([bool(SERIAL.fullmatch(text(cell))) for cell in cells])[places])
    # Programs count days from different origins, so a day number compares only with another.
    if any(
        (~np.isnan(each) & ~numbered).any() for each, numbered in zip(days, serial, strict=True)
    ):
        for column, numbered in zip((start, *ends), serial, strict=True):
            column.refuse(numbered, "is a day number among dates", Remedy("format it as a date"))
    return [end - days[0] for end in days[1:]]


def _day_comes_first(columns: list[tuple[Column, np.ndarray, list]], given: bool | None) -> bool:
    """The order that the user gave, or that dates such as 31/01/2024 prove."""
    parts: list[Any] = []
    for column, places, cells in columns:
        matches = [YEAR_LAST.match(text(cell)) for cell in cells]
        numbers = np.array([[int(x) for x in m.groups()] if m else [0, 0, 9999] for m in matches])
        parts.append((column, *numbers[places].T))
    dayfirst = any((first > 12).any() for _, first, _, _ in parts) if given is None else given
    proved = dayfirst or any((second > 12).any() for _, _, second, _ in parts)
    remedy = Remedy("say which", "dayfirst", "cw.TimeToEvent(..., dayfirst=True) or dayfirst=False")
    for column, first, second, year in parts:
        if given is None:
            column.refuse(year < 100, "is ambiguous: the day, month or year may be first", remedy)
            if not proved:
                column.refuse(first != second, "is ambiguous: day or month may be first", remedy)
        order = "day" if dayfirst else "month"
        why = f"other dates have the {order} first" if given is None else f"the {order} is first"
        column.refuse((second if dayfirst else first) > 12, f"has no such month, as {why}")
    return dayfirst


def _day(cell: Any, dayfirst: bool) -> float:
    """Days since 1970, or NaN if the cell is not a whole date."""
    word = text(cell)
    if SERIAL.fullmatch(word):
        return float(word)
    try:
        if isinstance(cell, date) or COMPACT.fullmatch(word) or re.match(r"\d{4}-\d\d-\d\d", word):
            moment = datetime.fromisoformat(word)
        elif re.fullmatch(r"[\d.]*", word) and not YEAR_LAST.match(word) and word.count(".") < 2:
            return np.nan
        else:
            # The parser fills in what is absent, so a whole date is one that two fillings agree on.
            order = dayfirst if YEAR_LAST.match(word) else False
            moment, other = (
                parser.parse(word, default=filling, dayfirst=order, ignoretz=True)
                for filling in (datetime(2000, 1, 1), datetime(2004, 3, 2))
            )
            year_first = re.match(r"\d{4}\D+(\d\d?)\D", word)
            if moment != other or (year_first and int(year_first[1]) != moment.month):
                return np.nan
    except (ValueError, OverflowError):
        return np.nan
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return (moment - EPOCH).total_seconds() / 86400
