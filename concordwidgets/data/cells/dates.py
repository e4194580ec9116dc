"""Dates and durations, as people write them."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from concordwidgets.data.cells.words import key, text
from concordwidgets.data.times import DAYS_IN, number_and_unit

YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)(?!\d)")
# 19-Jan-05, in which either number may be the year.
AROUND_MONTH = re.compile(r"(\d\d?)[-/. ]*([A-Za-z]{3,9})[-/., ]*(\d\d)(?!\d)")
NUMBER, MONTH = r"\d\d?[-/., ]", r"[-/. ]*[A-Za-z]{3,9}[-/., ]*"
# All that stands before a year of two digits.
SHORT_YEAR = re.compile(rf"(?:{NUMBER}+{NUMBER}+|\d\d?{MONTH}|{MONTH}{NUMBER}+)(?=\d\d(?!\d))")
COMPACT = re.compile(r"(?:1[89]|2\d|99)\d{6}")
# A spreadsheet's day number, from 1927 to 2173.
SERIAL = re.compile(r"[1-9]\d{4}(?:\.\d+)?")
CLOCK = re.compile(r"(?:(\d+) ?d(?:ays?)?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
EPOCH, DAY = datetime(1970, 1, 1), timedelta(days=1)


def as_days(dates: np.ndarray) -> np.ndarray:
    """NumPy's dates as days since 1970."""
    return (dates - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def day_of(cell: Any, dayfirst: bool, yearfirst: bool = False) -> float:
    """Days since 1970, or NaN if the cell is not a whole date.

    A year of two digits is put in the 2000s, whatever today's date is. `yearfirst` is for those
    beside the name of a month.
    """
    from dateutil import parser

    word = text(cell)
    if SERIAL.fullmatch(word):
        return float(word)
    if yearfirst and (parts := AROUND_MONTH.match(word)):
        word = f"{parts[3]} {parts[2]} {int(parts[1]):02}{word[parts.end() :]}"
    if short := SHORT_YEAR.match(word):
        word = f"{short[0]}20{word[short.end() :]}"
    try:
        if isinstance(cell, date) or COMPACT.fullmatch(word) or re.match(r"\d{4}-\d\d-\d\d", word):
            moment = datetime.fromisoformat(word)
        elif not re.search(r"\d{4}", word) or re.fullmatch(r"\d*\.?\d*", word):
            return np.nan
        else:
            # The parser fills in what is absent, so a whole date is one that two fillings agree on.
            order = dayfirst if YEAR_LAST.match(word) else False
            word = re.sub(r"(?<=\d{4}):(?=\d\d:)", " ", word)  # SAS: 01JAN2020:08:30:00
            moment, other = (
                parser.parse(word, default=filling, dayfirst=order, ignoretz=True)
                for filling in (datetime(2000, 1, 1), datetime(2004, 3, 2))
            )
            year_first = re.match(r"\d{4}\D(\d\d?)\D", word)
            if moment != other or (year_first and int(year_first[1]) != moment.month):
                return np.nan
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return np.nan
    return (moment - EPOCH) / DAY


def duration_of(cell: Any) -> float:
    """The days in a duration, in "36:30" (hours and minutes) or in "18 months"; otherwise NaN."""
    if isinstance(cell, timedelta):
        return cell / DAY
    if isinstance(cell, time):
        return (datetime.combine(EPOCH, cell, None) - EPOCH) / DAY
    if clock := CLOCK.fullmatch(word := key(cell)):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
        return days + (3600 * hours + 60 * minutes + seconds) / 86400
    if (typed := number_and_unit(word)) and typed[1]:
        return float(typed[0]) * float(DAYS_IN[typed[1]])
    return np.nan
