"""Outcomes: times to event with their status codes, and uncensored scores and grades."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import read_cell
from concordwidgets.data.cells.words import (
    MISSING,
    TRUE_FALSE,
    YES_NO,
    as_list,
    distinct,
    key,
    text,
)
from concordwidgets.data.layout import TIME_TO_EVENT, UNCENSORED
from concordwidgets.data.messages import shown, some, warn
from concordwidgets.data.roles.declared import DAYS_IN, Censored, Ordered, TimeToEvent
from concordwidgets.data.roles.joining import Tables
from concordwidgets.data.roles.measurements import MISSING_CODES, NO_ANSWER, exact, graded
from concordwidgets.data.table import Column

CENSORED, EVENT, COMPETING, UNKNOWN = 0, 1, 2, -1
Code = float | str | None


class Outcome(NamedTuple):
    response: np.ndarray
    event: np.ndarray
    kind: str
    levels: str = "[]"
    event_codes: str = "[]"
    competing_codes: str = "[]"
    censored_codes: str = "[]"


def outcome(tables: Tables, role: Any) -> Outcome:
    if isinstance(role, TimeToEvent):
        return _time_to_event(tables, role)
    if isinstance(role, Censored):
        raise ValueError("cw.Censored is for markers; a censored outcome is a cw.TimeToEvent.")
    if isinstance(role, Ordered):
        read = graded(tables.column(role.value), role.levels)
    else:
        read = exact(tables.column(role))
    return Outcome(read.value, np.ones(len(read.value), np.int8), UNCENSORED, _json(read.levels))


def _time_to_event(tables: Tables, role: TimeToEvent) -> Outcome:
    times, statuses = tables.column(role.time), tables.column(role.status)
    time = _follow_up(tables, times, role)
    event, codes = _events(statuses, role)
    has_time, has_status = ~np.isnan(time), event != UNKNOWN
    complete = has_time & has_status

    # Leaving out exactly the censored subjects would bias everything, so that is no mere gap.
    if complete.any() and not (complete & (event == CENSORED)).any():
        statuses.refuse(
            has_time & ~has_status,
            "gives no status, and no subject is censored",
            "If an empty status means a censoring, pass cw.TimeToEvent(..., censored='').",
        )
        times.refuse(
            ~has_time & (event == CENSORED),
            "gives no time, and no censored subject has one",
            "A censored subject needs the end of follow-up.",
        )
    for column, gaps, lack in (
        (statuses, has_time & ~has_status, "a time but no status"),
        (times, has_status & ~has_time, "a status but no time"),
    ):
        if gaps.any():
            warn(
                f"Column {shown(column.name)}: subjects with {lack} are left out of this outcome "
                f"({column.places(gaps)}).",
                tables.subjects[gaps],
            )
    return Outcome(
        np.where(complete, time, np.nan),
        np.where(complete, event, CENSORED),
        TIME_TO_EVENT,
        "[]",
        *(_json(codes[meaning]) for meaning in (EVENT, COMPETING, CENSORED)),
    )


def _follow_up(tables: Tables, column: Column, role: TimeToEvent) -> np.ndarray:
    kind = column.values.dtype.kind
    if role.start is not None:
        from concordwidgets.data.cells.dates import days_between

        start = tables.column(role.start)
        time = days_between(start, column, role.dayfirst) / DAYS_IN[role.unit]
        column.refuse(time < 0, f"is before the start date in {shown(start.name)}")
        return time
    if kind == "M":
        column.refuse(pd.notna(column.values), "is a date", "Give the first date too, as start=.")
    if kind == "m":
        time = column.values / np.timedelta64(1, "D") / DAYS_IN[role.unit]
    else:
        time = exact(column).value
    column.refuse(time < 0, "is a negative time to event")
    column.refuse(time == np.inf, "is an infinite time to event")
    return time


def _code(cell: Any) -> Code:
    """A status as it is compared: 2, "2" and 2.0 are one, as are Dead and dead."""
    word = key(cell)
    if word in MISSING:
        return None
    if (read := read_cell(cell)) and not read.side and not read.percent:
        return read.value
    return TRUE_FALSE.get(word, word.rstrip("."))


def _events(column: Column, role: TimeToEvent) -> tuple[np.ndarray, dict[int, list[Any]]]:
    """Each subject's event code, and the statuses that went into each."""
    places, cells = distinct(column.values)
    codes = [_code(cell) for cell in cells]
    counts: dict[Code, int] = {}
    spelled: dict[Code, Any] = {}
    for code, cell, count in zip(codes, cells, np.bincount(places), strict=False):
        if code is not None:
            counts[code] = counts.get(code, 0) + int(count)
            spelled.setdefault(code, text(cell) if isinstance(code, str) else code)

    def tally(chosen: Sequence[Code]) -> str:
        labels: dict[Code, str] = {code: f" = {label}" for code, label in column.labels.items()}
        ordered = sorted(chosen, key=lambda code: (isinstance(code, str), code))
        return some(
            (f"{shown(spelled[c])}{labels.get(c, '')} ({counts[c]:,})" for c in ordered), 20
        )

    if not counts:
        raise ValueError(f"Column {shown(column.name)} holds no status for any subject.")
    about = f"Column {shown(column.name)} holds these codes (and counts): {tally(list(counts))}."
    meanings = _meanings(column, role, set(counts), about)
    unnamed = [code for code in counts if code not in meanings]
    if role.censored is not None:
        strange = np.array([code in unnamed for code in codes])
        column.refuse(strange[places], "is in none of event=, competing= and censored=", about)
    elif len(unnamed) > 1 and any(isinstance(code, str) for code in unnamed):
        slips = np.array([code in unnamed and _resembles(code, list(meanings)) for code in codes])
        column.refuse(
            slips[places],
            "is much like the code of an event, but would count as a censoring",
            f"Mend it, or name it in event= or censored=. {about}",
        )
        warn(
            f"In column {shown(column.name)}, all of {tally(unnamed)} count as censorings. "
            "To confirm that, name them in cw.TimeToEvent(..., censored=[...])."
        )
    elif blanks := [code for code in unnamed if _means_no_status(code, column)]:
        warn(
            f"In column {shown(column.name)}, {tally(blanks)} counts as a censoring. If it means "
            "no value, name it in missing=; if not, in cw.TimeToEvent(..., censored=[...])."
        )
    meanings = {None: UNKNOWN, **dict.fromkeys(unnamed, CENSORED), **meanings}
    named: dict[int, list[Any]] = {CENSORED: [], EVENT: [], COMPETING: []}
    for code, meaning in meanings.items():
        if meaning != UNKNOWN:
            named[meaning].append(spelled.get(code, "" if code is None else code))
    for each in named.values():
        each.sort(key=lambda code: (isinstance(code, str), code))
    return np.array([meanings[code] for code in codes], np.int8)[places], named


def _meanings(column: Column, role: TimeToEvent, seen: set[Code], about: str) -> dict[Code, int]:
    """The codes that the user named, each checked against those in the column."""
    zero_one = seen <= {0.0, 1.0}
    if not as_list(role.event) and not zero_one:
        raise ValueError(f"{about} Say which is the event, with cw.TimeToEvent(..., event=).")
    if not as_list(role.event) and re.search("cens|cnsr|alive", key(column.name)):
        warn(
            f"In column {shown(column.name)}, 1 or true was taken as the event, though the name "
            "suggests a censoring. Say which it is with cw.TimeToEvent(..., event=0) or event=1."
        )
    by_label = {_code(label): code for code, label in column.labels.items()}
    meanings: dict[Code, int] = {}
    for option, meaning, given in (
        ("event", EVENT, as_list(role.event) or [1]),
        ("competing", COMPETING, as_list(role.competing)),
        ("censored", CENSORED, as_list(role.censored)),
    ):
        for each in given:
            code = _code(each)
            code = code if code in seen else by_label.get(code, code)
            if meanings.setdefault(code, meaning) != meaning:
                raise ValueError(f"The code {shown(each)} cannot have two meanings. {about}")
            if code in seen or meaning == CENSORED or (zero_one and code in (0.0, 1.0)):
                continue
            fault = f"{option}={shown(each)} occurs nowhere. {about}"
            if not (zero_one and isinstance(code, float)):
                raise ValueError(fault)
            warn(fault)
    return meanings


def _means_no_status(code: Code, column: Column) -> bool:
    label = column.labels.get(code) if isinstance(code, float) else code
    return code in MISSING_CODES or bool(NO_ANSWER.fullmatch(key(label)))


def _resembles(code: Code, events: list[Code]) -> bool:
    def answer(each: Code) -> Code:
        return YES_NO.get(each, each) if isinstance(each, str) else each

    if answer(code) in map(answer, events):  # Y, yes and 1
        return True
    if not isinstance(code, str) or code.startswith(("no", "un")):
        return False
    words = [event for event in events if isinstance(event, str)]
    return any(SequenceMatcher(None, code, word).ratio() >= 0.75 for word in words)


def _json(values: Sequence[Any]) -> str:
    whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in values]
    return json.dumps(whole, ensure_ascii=False)
