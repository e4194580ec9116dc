"""The forms of outcomes: a time to event, the order of grades, and the yes of two values."""

from functools import partial
from typing import Any

from concordwidgets.data.cells.classes import order_classes
from concordwidgets.data.roles.guesses import Role
from concordwidgets.data.times import DAYS_IN
from concordwidgets.widgets.parts.controls import Binding, Widget, attribute, column, row
from concordwidgets.widgets.tabs.data.choices import EMPTY
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.fields import SPARE, Fields

_ORDERS = {None: "automatic", True: "day first", False: "month first"}
_LATE_EVENTS = {None: "count, and warn", "count": "count", "censor": "censor before them"}


def count_codes(draft: Draft, name: str | None) -> dict[Any, str]:
    """A column's codes, each with a label such as "2 = died (n = 161)"."""
    labels = draft.value_labels.get(name, {})
    counts = draft.codes(name) if name is not None else {}
    return {
        code: f"{code}{f' = {labels[code]}' if code in labels else ''} (n = {counts[code]:,})"
        for code in order_classes(counts) or counts
    }


def time_to_event(fields: Fields) -> Widget:
    return column(
        _columns_row(fields), _codes_row(fields), _further_events_row(fields), look="drawer"
    )


def _columns_row(fields: Fields) -> Widget:
    controls, draft, endpoint = fields.controls, fields.draft, fields.detail

    def is_time(name: str) -> bool:
        return draft.holds_numbers(name) or name in draft.dates or draft.roles[name] == Role.TIME

    def dated() -> Any:
        return endpoint.start or (endpoint.time and draft.may_hold_dates(endpoint.time))

    def units() -> dict[Any, str]:
        return {None: "automatic" if endpoint.start else "not given"} | {x: x for x in DAYS_IN}

    time = partial(fields.column, roles=(Role.TIME, *SPARE), suit=is_time, width=160)
    help = "From which time is counted"
    start = time("start", "Start date", help, suit=draft.may_hold_dates, width=130)
    other = time("other_time", "Or else", "A second column, for those with no Time")
    help = "What happened then"
    status = fields.column(
        "status", "Status", help, (Role.STATUS, *SPARE), draft.codes, "choose", 160
    )
    help = "Of the time; from dates it is days unless you choose"
    unit = fields.menu("unit", "Unit", help, units, 110)
    help = "For delayed entry: when observation began, such as the age at enrolment"
    entry = time("entry", "Entry time", help, width=95)
    order = fields.menu("dayfirst", "Date order", "Of a date such as 03/04/21", _ORDERS, 115)
    name = Binding(lambda: endpoint.name, partial(draft.choices.rename, endpoint))
    return row(
        controls.text("Name", "As results will call it", name, 115),
        controls.when(dated, start),
        time("time", "Time", "To the event or the censoring, or its date", none="choose"),
        controls.when(lambda: endpoint.other_time or draft.missing.get(endpoint.time), other),
        status,
        unit,
        entry,
        controls.when(lambda: endpoint.start, order),
        fields.remove("This outcome"),
    )


def _codes_row(fields: Fields) -> Widget:
    controls, draft, endpoint = fields.controls, fields.draft, fields.detail

    def codes() -> dict[Any, str]:
        return count_codes(draft, endpoint.status)

    def with_empty() -> dict[Any, str]:
        empty = draft.missing.get(endpoint.status)
        return codes() | {EMPTY: f"empty (n = {empty:,})"} if empty else codes()

    def ticks(meaning: str, label: str, help: str, choices: Any = codes) -> Widget:
        binding = Binding(fields.binding(meaning).get, partial(endpoint.tick, meaning))
        return controls.checklist(label, help, choices, binding)

    competing = ticks("competing", "Competing event", "After which the event cannot happen")
    help = "Optional. Once one is ticked here, every code must be ticked somewhere"
    return row(
        controls.when(lambda: endpoint.status, ticks("event", "Event", "One code or several")),
        controls.when(lambda: len(codes()) > 2, competing),
        controls.when(
            lambda: len(codes()) > 2 or EMPTY in with_empty() or endpoint.censored,
            ticks("censored", "Censored", help, with_empty),
        ),
    )


def _further_events_row(fields: Fields) -> Widget:
    """The events of the other outcomes, which may count as this one's or compete with it."""
    controls, choices, endpoint = fields.controls, fields.draft.choices, fields.detail

    def others() -> list[str]:
        names = [each.name for each in choices.endpoints if each.status != endpoint.status]
        return list(dict.fromkeys([*filter(None, names), *endpoint.also, *endpoint.rivals]))

    def ticks(name: str, label: str, help: str) -> Widget:
        return controls.checklist(label, help, others, attribute(endpoint, name))

    help = "Of an event after follow-up for another has ended"
    late = fields.menu("late_events", "Late events", help, _LATE_EVENTS, 170)
    form = row(
        ticks("also", "Counts too", 'As in "relapse or death": the first to happen counts'),
        ticks("rivals", "Competing outcome", "Such as death, after which this event cannot happen"),
        controls.when(lambda: endpoint.also or endpoint.rivals, late),
    )
    return controls.when(others, form)


def to_be_ordered(draft: Draft) -> list[str]:
    """The outcomes of words, and those of two values that are not 0 and 1."""
    return [
        name
        for name in draft.having(Role.OUTCOME)
        if (codes := set(draft.codes(name)))
        and not getattr(draft.table[name].dtype, "ordered", False)
        and (not draft.holds_numbers(name) or (len(codes) == 2 and codes != {0, 1}))
    ]


def grades(fields: Fields) -> Widget:
    """Here the detail is an outcome's name."""
    controls, name = fields.controls, fields.detail
    orders, codes = fields.draft.choices.orders, count_codes(fields.draft, name)
    binding = Binding(lambda: orders.get(name, []), partial(orders.__setitem__, name))
    if len(codes) == 2:
        yes = binding.convert(
            lambda order: order[-1] if order else None,
            lambda yes: [] if yes is None else sorted(codes, key=lambda code: code == yes),
        )
        choices = {None: "automatic"} | codes
        return row(controls.dropdown(f"Yes, in {name}", "Counts as 1", choices, yes, 200))
    order = controls.hint(lambda: " < ".join(map(str, binding.get())))
    return row(controls.checklist(name, "Lowest first", codes, binding), order)
