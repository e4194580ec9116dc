"""A column of statuses as events, competing events and censorings."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from concordwidgets.data.cells.codes import NO_ANSWER, USUAL
from concordwidgets.data.cells.numbers import read_cell
from concordwidgets.data.cells.words import (
    MISSING,
    TRUE_FALSE,
    YES_NO,
    as_list,
    key,
    numbers_first,
    text,
)
from concordwidgets.data.column import Column
from concordwidgets.data.messages import missing_remedy, quote, some, warn
from concordwidgets.data.roles.declared import TimeToEvent
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

UNKNOWN = -1  # beside the status codes, until such a subject is left out
CENSORED_CODES = "cw.TimeToEvent(..., censored=[...])"
NAME_IT = (
    Remedy("mend it"),
    Remedy("name it as the event", "event"),
    Remedy("name it as a censoring", "censored"),
)
TYPO_SIMILARITY = 0.75  # "daed" and "dead" have this much in common
Code = float | str | None


def _status_code(cell: Any) -> Code:
    """A status as it is compared: 2, "2" and 2.0 are one, as are Dead and dead."""
    word = key(cell)
    if word in MISSING:
        return None
    if (read := read_cell(cell)) and not read.side and not read.percent:
        return read.value
    return TRUE_FALSE.get(word, word.rstrip("."))


def read_statuses(column: Column, role: TimeToEvent) -> tuple[np.ndarray, dict[int, list[Any]]]:
    """Each subject's event code, and the statuses that went into each."""
    places, cells = column.distinct
    column.refuse_sheet_errors()
    codes = [_status_code(cell) for cell in cells]
    labels = {_status_code(code): label for code, label in column.labels.items()}
    counts: dict[Code, int] = {}
    spelled: dict[Code, Any] = {}
    for code, cell, count in zip(codes, cells, np.bincount(places), strict=False):
        if code is not None:
            counts[code] = counts.get(code, 0) + int(count)
            spelled.setdefault(code, text(cell) if isinstance(code, str) else code)

    def tally(chosen: Sequence[Code]) -> str:
        about = {code: f" = {label}" for code, label in labels.items()}
        ordered = sorted(chosen, key=numbers_first)
        return some((f"{quote(spelled[c])}{about.get(c, '')} ({counts[c]:,})" for c in ordered), 20)

    def rows_with(chosen: Sequence[Code]) -> np.ndarray:
        return np.array([code in chosen for code in codes])[places]

    if not counts:
        raise InputError(f"Column {quote(column.name)} holds no status for any subject.")
    codes_held = f"holds these codes (and counts): {tally(list(counts))}"
    about, held = f"Column {quote(column.name)} {codes_held}.", f"the column {codes_held}"
    meanings = _named_meanings(column, role, set(counts), about)
    unnamed = [code for code in counts if code not in meanings]
    if role.censored is not None:
        column.refuse(
            rows_with(unnamed),
            f"is none of the codes given for an event, a competing event or a censoring; {held}",
            *NAME_IT,
        )
    elif blanks := [code for code in unnamed if _means_no_status(code, unnamed, labels)]:
        column.refuse(
            rows_with(blanks),
            f"would count as a censoring, but seems to mean no status; {held}",
            missing_remedy(column.name, [spelled[code] for code in blanks]),
            Remedy("if not, name it as a censoring", "censored", CENSORED_CODES),
        )
    elif len(unnamed) > 1 and any(isinstance(code, str) for code in unnamed):
        column.refuse(
            rows_with([code for code in unnamed if _resembles(code, list(meanings))]),
            f"is much like the code of an event, but would count as a censoring; {held}",
            *NAME_IT,
        )
        warn(
            f"In column {quote(column.name)}, all of {tally(unnamed)} count as censorings.",
            Remedy("to confirm that, name them as censorings", "censored", CENSORED_CODES),
        )
    meanings = {None: UNKNOWN, **dict.fromkeys(unnamed, CENSORED), **meanings}
    named: dict[int, list[Any]] = {CENSORED: [], EVENT: [], COMPETING: []}
    for code, meaning in meanings.items():
        if meaning != UNKNOWN:
            named[meaning].append(spelled.get(code, "" if code is None else code))
    for each in named.values():
        each.sort(key=numbers_first)
    return np.array([meanings[code] for code in codes], np.int8)[places], named


def _named_meanings(
    column: Column, role: TimeToEvent, seen: set[Code], about: str
) -> dict[Code, int]:
    """The codes that the user named, each checked against those in the column."""
    zero_one = seen <= {0.0, 1.0}
    if not as_list(role.event) and not zero_one:
        raise InputError(
            about, Remedy("say which is the event", "event", "cw.TimeToEvent(..., event=)")
        )
    if not as_list(role.event) and re.search("cens|cnsr|alive", key(column.name)):
        warn(
            f"In column {quote(column.name)}, 1 or true was taken as the event, though the name "
            "suggests a censoring.",
            Remedy("say which is the event", "event", "cw.TimeToEvent(..., event=0) or event=1"),
        )
    by_label = {_status_code(label): _status_code(code) for code, label in column.labels.items()}
    meanings: dict[Code, int] = {}
    for option, meaning, given in (
        ("event", EVENT, as_list(role.event) or [1]),
        ("competing", COMPETING, role.competing_codes()),
        ("censored", CENSORED, as_list(role.censored)),
    ):
        for each in given:
            code = _status_code(each)
            code = code if code in seen else by_label.get(code, code)
            if meanings.setdefault(code, meaning) != meaning:
                raise InputError(f"The code {quote(each)} cannot have two meanings. {about}")
            if code in seen or meaning == CENSORED or (zero_one and code in (0.0, 1.0)):
                continue
            fault = f"The {option} code {quote(each)} occurs nowhere. {about}"
            if not (zero_one and isinstance(code, float)):
                raise InputError(fault)
            warn(fault)
    return meanings


def _means_no_status(code: Code, unnamed: list[Code], labels: dict[Code, str]) -> bool:
    if not isinstance(code, float) or labels:
        return bool(NO_ANSWER.fullmatch(key(labels.get(code, code))))
    # Beside another code for a censoring, -1 and a 9 that ends no series are the usual unknowns.
    stray = code < 0 or (code == 9 and not {5.0, 6.0, 7.0, 8.0} & set(unnamed))
    return abs(code) in USUAL or (stray and len(unnamed) > 1)


def _resembles(code: Code, events: list[Code]) -> bool:
    def answer(each: Code) -> Code:
        return YES_NO.get(each, each) if isinstance(each, str) else each

    if answer(code) in map(answer, events):  # Y, yes and 1
        return True
    if not isinstance(code, str) or code.startswith(("no", "un")):
        return False
    words = [event for event in events if isinstance(event, str)]
    return any(SequenceMatcher(None, code, word).ratio() >= TYPO_SIMILARITY for word in words)
