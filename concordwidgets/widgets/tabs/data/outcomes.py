"""The forms of outcomes: a time to event, the order of grades, and the yes of two values."""

from functools import partial
from typing import Any

from concordwidgets.data.times import DAYS_IN
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Controls, Tie, Widget, attribute, column, row
from concordwidgets.widgets.tabs.data import choices as roles
from concordwidgets.widgets.tabs.data.choices import Endpoint
from concordwidgets.widgets.tabs.data.draft import Draft

_ORDERS = {None: "automatic", True: "day first", False: "month first"}


def counted(draft: Draft, name: str | None) -> dict[Any, str]:
    labels = draft.value_labels.get(name, {})
    return {
        code: f"{code}{f' = {labels[code]}' if code in labels else ''} (n = {count:,})"
        for code, count in (draft.codes(name) if name is not None else {}).items()
    }


def columns(draft: Draft, none: str, *having: str, suit: Any = None) -> dict[Any, str]:
    """The choices of a menu: the columns of these roles that `suit`."""
    names = [name for name, role in draft.roles.items() if role in having]
    return {None: none} | {name: str(name) for name in filter(suit or str, names)}


def time_to_event(controls: Controls, draft: Draft, endpoint: Endpoint) -> Widget:
    spare = roles.COVARIATE, roles.UNUSED

    def with_empty() -> dict[Any, str]:
        empty, codes = draft.missing.get(endpoint.status), counted(draft, endpoint.status)
        return codes | {roles.EMPTY: f"empty (n = {empty:,})"} if empty else codes

    def codes(label: str, help: str, meaning: str, choices: Any = None) -> Widget:
        tie = Tie(lambda: getattr(endpoint, meaning), partial(endpoint.tick, meaning))
        return controls.checklist(
            label, help, choices or (lambda: counted(draft, endpoint.status)), tie
        )

    def is_time(name: str) -> bool:
        return draft.holds_numbers(name) or name in draft.dates() or draft.roles[name] == roles.TIME

    def time(label: str, help: str, which: str, none: str) -> Widget:
        tie = Tie(lambda: getattr(endpoint, which), partial(draft.choose_time, endpoint, which))
        offered = partial(columns, draft, none, roles.TIME, *spare, suit=is_time)
        return controls.dropdown(label, help, offered, tie, 160)

    def menu(label: str, help: str, name: str, choices: Any, width: int = 130) -> Widget:
        return controls.dropdown(label, help, choices, attribute(endpoint, name), width)

    def statuses() -> dict[Any, str]:
        offered = columns(draft, "choose", roles.STATUS, *spare, suit=draft.codes)
        return {k: v for k, v in offered.items() if k is not None or endpoint.status is None}

    def dated() -> Any:
        return endpoint.start or (endpoint.time and draft.may_hold_dates(endpoint.time))

    def units() -> dict[Any, str]:
        return {None: "automatic" if endpoint.start else "not given"} | {x: x for x in DAYS_IN}

    starts = partial(columns, draft, "none", *spare, roles.TIME, suit=draft.may_hold_dates)
    entries = partial(columns, draft, "none", *spare, roles.TIME, suit=is_time)
    status = Tie(lambda: endpoint.status, partial(draft.choose_status, endpoint))
    other = time("Or else", "A second column, for those with no Time", "other_time", "none")
    help = "Optional. Once one is ticked here, every code must be ticked somewhere"
    censored = codes("Censored", help, "censored", with_empty)
    competing = codes("Competing event", "After which the event cannot happen", "competing")
    return column(
        row(
            controls.text("Name", "As results will call it", attribute(endpoint, "name"), 115),
            controls.when(dated, menu("Start date", "From which time is counted", "start", starts)),
            time("Time", "To the event or the censoring, or its date", "time", "choose"),
            controls.when(lambda: endpoint.other_time or draft.missing.get(endpoint.time), other),
            controls.dropdown("Status", "What happened then", statuses, status, 160),
            menu("Unit", "Of the time; from dates it is days unless you choose", "unit", units, 95),
            menu(
                "Entry time",
                "For delayed entry: when observation began, such as the age at enrolment",
                "entry",
                entries,
                95,
            ),
            controls.when(
                lambda: endpoint.start,
                menu("Date order", "Of a date such as 03/04/21", "dayfirst", _ORDERS, 115),
            ),
            controls.button("Remove", "This outcome", partial(draft.remove_endpoint, endpoint)),
        ),
        row(
            controls.when(lambda: endpoint.status, codes("Event", "One code or several", "event")),
            controls.when(lambda: len(counted(draft, endpoint.status)) > 2, competing),
            controls.when(
                lambda: len(with_empty()) > 2 or roles.EMPTY in with_empty() or endpoint.censored,
                censored,
            ),
        ),
        look="drawer",
    )


def to_be_ordered(draft: Draft) -> list[str]:
    """The outcomes of words, and those of two values that are not 0 and 1."""
    return [
        name
        for name in draft.having(roles.OUTCOME)
        if (codes := set(draft.codes(name)))
        and not getattr(draft.table[name].dtype, "ordered", False)
        and (not draft.holds_numbers(name) or (len(codes) == 2 and codes != {0, 1}))
    ]


def grades(controls: Controls, draft: Draft, name: str) -> Widget:
    orders, codes = draft.choices.orders, counted(draft, name)
    tie = Tie(lambda: orders.get(name, []), partial(orders.__setitem__, name))
    if len(codes) == 2:

        def choose(yes: Any) -> None:
            tie.set([] if yes is None else sorted(codes, key=lambda code: code == yes))

        yes = Tie(lambda: tie.get()[-1] if tie.get() else None, choose)
        choices = {None: "automatic"} | codes
        return row(controls.dropdown(f"Yes, in {name}", "Counts as 1", choices, yes, 200))
    order = controls.pane(lambda: markup.hint(" < ".join(map(str, tie.get()))))
    return row(controls.checklist(name, "Lowest first", codes, tie), order)
