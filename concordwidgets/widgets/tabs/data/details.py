"""The details that some roles need: event codes, the order of grades and detection limits."""

from functools import partial
from typing import Any

import pandas as pd

from concordwidgets.output import wording
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Controls, Tie, Widget, attribute, column, row
from concordwidgets.widgets.parts.texts import telling
from concordwidgets.widgets.tabs.data import draft as roles
from concordwidgets.widgets.tabs.data.draft import Draft, Endpoint, Limit


def form(controls: Controls, draft: Draft) -> list[Widget]:
    def section(title: str, help: str, items: Any, make: Any, *more: Widget) -> Widget:
        def key() -> list[Any]:
            return [id(item) if isinstance(item, Endpoint | Limit) else item for item in items()]

        heading = controls.pane(lambda: markup.heading(title) + markup.hint(help))
        rows = controls.rebuilt(key, lambda: [make(controls, draft, item) for item in items()])
        return controls.when(items, column(heading, rows, *more))

    def graded() -> list[str]:
        return [
            name
            for name in draft.having(roles.OUTCOME)
            if not draft.holds_numbers(name)
            and not getattr(draft.table[name].dtype, "ordered", False)
            and draft.codes(name)
        ]

    another = controls.button("Add a time to event", "Such as a second cause", draft.add_endpoint)
    limit = controls.button(
        "Add a detection limit",
        'For flagged values, "<LOD", "ND" or top-coding; "<0.5" is understood without it',
        lambda: draft.limits.append(Limit(None)),
    )
    return [
        section(
            "Times to event",
            "Tick the code that means the event. A code left unticked counts as a censoring.",
            lambda: draft.endpoints,
            _endpoint,
        ),
        section("Grades", "Tick each from the lowest to the highest.", graded, _grades),
        section(
            "Detection limits",
            "Type the limit where flagged cells hold a stand-in for it, such as the limit over √2.",
            lambda: draft.limits,
            _limit,
        ),
        row(controls.when(lambda: draft.endpoints, another), limit),
    ]


def _counted(draft: Draft, name: str) -> dict[Any, str]:
    labels = draft.value_labels.get(name, {})
    return {
        code: f"{code}{f' = {labels[code]}' if code in labels else ''} (n = {count:,})"
        for code, count in draft.codes(name).items()
    }


def _endpoint(controls: Controls, draft: Draft, endpoint: Endpoint) -> Widget:
    def with_empty() -> dict[Any, str]:
        empty = draft.missing[list(draft.roles).index(endpoint.status)]
        counted = _counted(draft, endpoint.status)
        return counted | {roles.EMPTY: f"empty (n = {empty:,})"} if empty else counted

    def codes(label: str, help: str, meaning: str, choices: Any = None) -> Widget:
        tie = Tie(lambda: getattr(endpoint, meaning), partial(endpoint.tick, meaning))
        choices = choices or (lambda: _counted(draft, endpoint.status))
        return controls.checklist(label, help, choices, tie)

    def starts() -> dict[str | None, str]:
        dates = [name for name in draft.roles if draft.may_hold_dates(name)]
        return {None: "none"} | {name: name for name in dates if name != endpoint.time}

    status = Tie(lambda: endpoint.status, partial(draft.choose_status, endpoint))
    start = controls.dropdown(
        "Start date", "If the time is a date", starts, attribute(endpoint, "start"), 120
    )
    orders = {None: "automatic", True: "day first", False: "month first"}
    order = controls.dropdown(
        "Date order", "Of a date such as 03/04/21", orders, attribute(endpoint, "dayfirst"), 115
    )
    days = controls.pane(lambda: markup.hint("Follow-up and horizons are counted in days."))
    help = "Optional. Once one is ticked here, every code must be ticked somewhere"
    censored = codes("Censored", help, "censored", with_empty)
    competing = codes("Competing event", "After which the event cannot happen", "competing")
    return column(
        row(
            controls.text("Name", "As results will call it", attribute(endpoint, "name"), 130),
            controls.dropdown(
                "Time",
                "To the event or the censoring",
                partial(draft.having, roles.TIME),
                attribute(endpoint, "time"),
                130,
            ),
            controls.when(lambda: endpoint.start or draft.may_hold_dates(endpoint.time), start),
            controls.dropdown(
                "Status", "What happened then", partial(draft.having, roles.STATUS), status, 130
            ),
            controls.button(
                "Remove", "Drop this outcome", partial(draft.remove_endpoint, endpoint)
            ),
        ),
        controls.when(lambda: endpoint.start, row(order, days)),
        row(
            codes("Event", "One code or several", "event"),
            controls.when(lambda: len(draft.codes(endpoint.status)) > 2, competing),
            controls.when(
                lambda: len(with_empty()) > 2 or roles.EMPTY in with_empty() or endpoint.censored,
                censored,
            ),
        ),
        look="drawer",
    )


def _grades(controls: Controls, draft: Draft, name: str) -> Widget:
    tie = Tie(lambda: draft.orders.get(name, []), partial(draft.orders.__setitem__, name))
    order = controls.pane(lambda: markup.hint(" < ".join(map(str, tie.get()))))
    return row(controls.checklist(name, "Lowest first", _counted(draft, name), tie), order)


def _limit(controls: Controls, draft: Draft, limit: Limit) -> Widget:
    def markers() -> dict[str | None, str]:
        return {None: "choose"} | {name: name for name in draft.having(roles.BIOMARKER)}

    def flags() -> dict[str | None, str]:
        spare = (roles.FLAG, roles.COVARIATE, roles.UNUSED)
        names = [name for name, role in draft.roles.items() if role in spare]
        return {None: "none"} | {name: name for name in names if 0 < len(draft.codes(name)) <= 2}

    flag = Tie(lambda: limit.flag, partial(draft.choose_flag, limit))
    sides = {"left": "below the limit", "right": "above the limit"}
    return row(
        controls.dropdown("Biomarker", "The measurements", markers, attribute(limit, "marker")),
        controls.dropdown("Flag", "1 or yes where the value is censored", flags, flag, 190),
        controls.dropdown(
            "The true value is", "Above for top-coding", sides, attribute(limit, "side"), 135
        ),
        controls.number(
            "Limit",
            "Empty if the cells hold it",
            attribute(limit, "limit"),
            placeholder="as in cell",
        ),
        controls.button(
            "Remove", "Treat the values as measured", partial(draft.remove_limit, limit)
        ),
        look="table",
    )


def preview(draft: Draft, rows: int = 6) -> list[list[str]]:
    """Each column's name, missing count and first values, for static/columns.js."""

    def cell(value: Any) -> str:
        return (
            "–"
            if pd.isna(value)
            else f"{value:.10g}"
            if isinstance(value, float)
            else wording.label(value)[:40]
        )

    first = draft.table.head(rows).astype(object).to_numpy().T
    columns = zip(draft.roles, telling(list(draft.roles), 22), draft.missing, first, strict=True)
    return [
        [str(name), short, f"{missing:,}" if missing else "", " · ".join(map(cell, values))]
        for name, short, missing, values in columns
    ]
