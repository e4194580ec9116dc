"""Outcomes: times to event, alone or as the first of several, and uncensored scores and grades."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.data.cells.forms import first_filled
from concordwidgets.data.cells.words import as_json
from concordwidgets.data.column import Column
from concordwidgets.data.layout import TIME_TO_EVENT, UNCENSORED
from concordwidgets.data.messages import quote, quote_all, warn
from concordwidgets.data.roles.declared import Censored, Ordered, TimeToEvent
from concordwidgets.data.roles.follow_up import read_times
from concordwidgets.data.roles.joining import Tables
from concordwidgets.data.roles.measurements import read_grades, read_uncensored
from concordwidgets.data.roles.statuses import UNKNOWN, read_statuses
from concordwidgets.data.times import DAYS_IN
from concordwidgets.runtime.errors import Remedy
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

SEVERAL_TIMES = Remedy(
    "if their times are in another column, name both",
    "time",
    "cw.TimeToEvent(['days_to_death', 'days_to_last_visit'], ...)",
)
FILL_IN = Remedy("fill in their times, if need be with an estimate")
EMPTY_CODE = "cw.TimeToEvent(..., censored='')"


class OutcomeArrays(NamedTuple):
    """One outcome, under the names that the dataset gives its parts."""

    response: np.ndarray
    event: np.ndarray
    kind: str
    levels: str = "[]"
    event_codes: str = "[]"
    competing_codes: str = "[]"
    censored_codes: str = "[]"
    time_unit: str = ""
    entry: np.ndarray | None = None


@dataclass
class Component:
    """One time and status of an outcome, with the columns that they came from."""

    time: np.ndarray
    event: np.ndarray
    codes: dict[int, list[Any]]  # the statuses that went into each event code
    unit: str
    time_column: Column
    status_column: Column
    time_remedy: Remedy  # for events that have no time
    entry: np.ndarray | None = None


def read_outcome(tables: Tables, role: Any) -> OutcomeArrays:
    if isinstance(role, TimeToEvent):
        return _read_time_to_event(tables, role)
    if isinstance(role, Censored):
        raise ValueError("cw.Censored is for markers; a censored outcome is a cw.TimeToEvent.")
    if isinstance(role, Ordered):
        read = read_grades(tables.column(role.value), role.levels)
    else:
        read = read_uncensored(tables.column(role))
    observed = np.ones(len(read.value), np.int8)
    return OutcomeArrays(read.value, observed, UNCENSORED, as_json(read.levels))


def _read_time_to_event(tables: Tables, role: TimeToEvent) -> OutcomeArrays:
    main = _read_component(tables, role)
    others = [
        *(_read_further(tables, each, role, main, EVENT) for each in role.further("also")),
        *(_read_further(tables, each, role, main, COMPETING) for each in role.further("competing")),
    ]
    components = [main, *others]
    complete = _find_complete(tables, components)
    time, event = main.time, main.event
    if others:
        time, event = _first_event(tables, components, complete, role.late_events)
    entry = None
    if main.entry is not None:
        column, unknown = tables.column(role.entry), np.isnan(main.entry)
        _warn_left_out(tables, column, complete & unknown, "no entry time", event)
        complete = complete & ~unknown
        column.refuse(
            complete & (main.entry >= time),
            f"is an entry at or after the exit in {quote(main.time_column.name)}",
            Remedy("mend the times"),
            Remedy("leave out subjects who were never under observation"),
        )
        entry = np.where(complete, main.entry, np.nan)

    def codes(meaning: int) -> str:
        further = (f"{x.status_column.name} = {code}" for x in others for code in x.codes[meaning])
        return as_json([*main.codes[meaning], *further])

    return OutcomeArrays(
        np.where(complete, time, np.nan),
        np.where(complete, event, CENSORED),
        TIME_TO_EVENT,
        event_codes=codes(EVENT),
        competing_codes=codes(COMPETING),
        censored_codes=codes(CENSORED),
        time_unit=main.unit,
        entry=entry,
    )


def _read_component(tables: Tables, role: TimeToEvent) -> Component:
    columns = [tables.column(source) for source in role.time_columns()]
    statuses = tables.column(role.status)
    entries = [] if role.entry is None else [tables.column(role.entry)]
    start = None if role.start is None else tables.column(role.start)
    times, unit = read_times([*columns, *entries], start, role)
    entry = times.pop() if entries else None
    event, codes = read_statuses(statuses, role)
    if len(columns) == 1:
        return Component(times[0], event, codes, unit, columns[0], statuses, SEVERAL_TIMES, entry)
    time, own = _choose_times(np.array(times), statuses.distinct[0], event)
    return Component(time, event, codes, unit, columns[own], statuses, FILL_IN, entry)


def _choose_times(times: np.ndarray, status: np.ndarray, event: np.ndarray) -> tuple[Any, int]:
    """Each subject's time out of several columns, and the place of the events' own column.

    The first filled column counts, unless a status has a column of its own, as death has in "days
    to death". The last visit of someone who died says only that they were alive then.
    """
    time, filled, own_column = first_filled(list(times)), ~np.isnan(times), 0
    censored = event == CENSORED
    if not censored.any():
        return time, own_column
    among_censored = filled[:, censored].mean(axis=1)
    for code in np.unique(status[np.isin(event, (EVENT, COMPETING))]):
        rows = status == code
        # Allow for a stray entry: one in twenty as often among the censored.
        own = np.flatnonzero(among_censored < filled[:, rows].mean(axis=1) / 20)
        if len(own):
            time[rows], own_column = first_filled(list(times[own]))[rows], own[0]
    return time, own_column


def _read_further(
    tables: Tables, role: TimeToEvent, outcome: TimeToEvent, main: Component, meaning: int
) -> Component:
    """An event in its own columns, on the scale of the `main` one, to count with this `meaning`."""
    inherited = {name: getattr(outcome, name) for name in ("start", "unit", "dayfirst")}
    role = replace(role, **{k: v for k, v in inherited.items() if getattr(role, k) is None})
    part = _read_component(tables, role)
    if part.unit != main.unit:
        if not (part.unit and main.unit):
            raise ValueError(
                f"Only one of {quote(main.time_column.name)} and {quote(part.time_column.name)} "
                "has a known unit of time. Give the outcome its unit with unit=."
            )
        ratio = DAYS_IN[part.unit] / DAYS_IN[main.unit]
        part.time = part.time * ratio.numerator / ratio.denominator
    if meaning == COMPETING:
        part.event = np.where(part.event == EVENT, COMPETING, part.event)
        part.codes |= {EVENT: [], COMPETING: part.codes[EVENT] + part.codes[COMPETING]}
    return part


def _find_complete(tables: Tables, components: list[Component]) -> np.ndarray:
    """The subjects who have every status, and the times that they need. The others get a warning.

    Among several events, one that did not happen needs no time if another says when follow-up
    ended: a date of relapse is often filled in only for those who relapsed.
    """
    followed = ~np.isnan(first_filled([each.time for each in components]))
    complete = np.ones(len(followed), bool)
    for each in components:
        has_time = ~np.isnan(each.time) | (followed & (each.event == CENSORED))
        has_status = each.event != UNKNOWN
        _refuse_one_sided_gaps(each, has_time)
        no_status, no_time = complete & followed & ~has_status, complete & has_status & ~has_time
        _warn_left_out(tables, each.status_column, no_status, "a time but no status", each.event)
        remedies = [each.time_remedy] if (each.event[no_time] == EVENT).any() else []
        lack = "a status but no time"
        _warn_left_out(tables, each.time_column, no_time, lack, each.event, *remedies)
        complete &= has_time & has_status
    return complete


def _first_event(
    tables: Tables, components: list[Component], complete: np.ndarray, late_events: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Whatever happened first. Without any event, a subject is known to be free of them all only
    until the earliest end of follow-up. An event on the day of a competing one counts."""
    times = np.array([each.time for each in components])
    events = np.array([each.event for each in components])

    def earliest(code: int) -> np.ndarray:
        return np.where((events == code) & ~np.isnan(times), times, np.inf).min(axis=0)

    event_time, competing_time, end = earliest(EVENT), earliest(COMPETING), earliest(CENSORED)
    first = np.minimum(event_time, competing_time)
    happened = np.isfinite(first)
    late = complete & happened & (first > end)
    if late_events == "censor":
        happened &= ~late
    elif late_events is None and late.any():
        ended = [x.status_column.name for x in components if (x.time < first)[late].any()]
        choice = "cw.TimeToEvent(..., late_events='{}')".format
        warn(
            f"{late.sum():,} subjects had an event after their follow-up for {quote_all(ended)} "
            f"had "
            "ended. It was counted as their first, though another may have gone unseen in between.",
            Remedy("confirm that", "late_events", choice("count")),
            Remedy("censor them where that follow-up ended", "late_events", choice("censor")),
            subjects=tables.subjects[late],
        )
    kind = np.where(event_time <= competing_time, EVENT, COMPETING)
    return np.where(happened, first, end), np.where(happened, kind, CENSORED)


def _warn_left_out(
    tables: Tables, column: Column, gaps: np.ndarray, lack: str, event: Any, *remedies: Remedy
) -> None:
    if gaps.any():
        events = np.count_nonzero(gaps & (event == EVENT))
        among = f" {events:,} of these {gaps.sum():,} had the event." if events else ""
        warn(
            f"Column {quote(column.name)}: subjects with {lack} are left out of this outcome "
            f"({column.places(gaps)}).{among}",
            *remedies,
            subjects=tables.subjects[gaps],
        )


def _refuse_one_sided_gaps(component: Component, has_time: np.ndarray) -> None:
    """Leaving out just the censored subjects, or just the events, would bias everything."""
    times, event = component.time_column, component.event
    censored, events = event == CENSORED, event == EVENT
    if (has_time & (event != UNKNOWN)).any() and not (has_time & censored).any():
        component.status_column.refuse(
            has_time & (event == UNKNOWN),
            "gives no status, and no subject is censored",
            Remedy("if an empty status means a censoring, say so", "censored", EMPTY_CODE, [""]),
        )
        times.refuse(
            ~has_time & censored,
            "gives no time, and no censored subject has one, but each needs the end of follow-up",
            SEVERAL_TIMES,
        )
    # Refuse when over a quarter of the events lack a time, at five times the rate of the censored.
    lost = ~has_time & events
    if has_time.any() and lost.sum() > max(2, events.sum() / 4):
        share_of_censored = (~has_time & censored).sum() / max(censored.sum(), 1)
        if share_of_censored < lost.sum() / events.sum() / 5:
            times.refuse(
                lost,
                f"gives no time, as for {lost.sum():,} of the {events.sum():,} subjects with the "
                "event but hardly any others, so leaving them out would bias the result",
                component.time_remedy,
            )
