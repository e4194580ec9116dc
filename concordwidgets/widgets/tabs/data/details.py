"""The form below the columns: all that their roles leave to be said."""

import shlex
from collections.abc import Callable
from functools import partial
from typing import Any

from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Controls, Tie, Widget, attribute, column, row
from concordwidgets.widgets.tabs.data import choices as roles
from concordwidgets.widgets.tabs.data import outcomes
from concordwidgets.widgets.tabs.data.choices import Codes, Cut, Detail, Limit, Sampling, Subsample
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.outcomes import columns

_SPARE = roles.COVARIATE, roles.UNUSED
_EVERY_MARKER = ("every biomarker",)  # which no column's name can equal


def form(controls: Controls, draft: Draft) -> list[Widget]:
    choices = draft.choices

    def section(title: str, help: str, items: Callable[[], list[Any]], make: Any) -> Widget:
        def key() -> list[Any]:
            return [id(item) if isinstance(item, Detail) else item for item in items()]

        heading = controls.pane(lambda: markup.heading(title) + markup.hint(help))
        rows = controls.rebuilt(key, lambda: [make(controls, draft, item) for item in items()])
        return controls.when(items, column(heading, rows))

    def adds(label: str, help: str, kind: str, make: Callable[[], Detail]) -> Widget:
        return controls.button(label, help, lambda: getattr(choices, kind).append(make()))

    def coded() -> list[str]:
        numbers = filter(draft.holds_numbers, draft.having(roles.COVARIATE))
        return [name for name in numbers if len(draft.codes(name)) > 2]

    categories = controls.checklist(
        "Codes that are categories",
        "Such as centres 1, 2 and 3. In a model, other numbers enter as a straight line",
        coded,
        attribute(choices, "categories"),
    )
    dated = controls.button(
        "Add follow-up from two dates", "With a status", draft.add_dated_endpoint
    )
    buttons = row(
        controls.button("Add a time to event", "Such as a second cause", draft.add_endpoint),
        controls.when(lambda: len(draft.dates()) > 1, dated),
        adds(
            "Add a detection limit",
            'For flagged values, "<LOD", "ND" or top-coding; "<0.5" is understood without it',
            "limits",
            Limit,
        ),
        adds("Add a code for no value", "Such as -999", "codes", Codes),
        adds("Cut a number into classes", "For groups and strata", "cuts", Cut),
        controls.when(
            lambda: not choices.sampling,
            adds("Add a survey design", "Every analysis then follows it", "sampling", Sampling),
        ),
        controls.when(
            lambda: choices.sampling,
            adds("Add subsample weights", "For some of the markers", "subsamples", Subsample),
        ),
    )
    return [
        section(
            "Times to event",
            "Tick the code that means the event. A code left unticked counts as a censoring.",
            lambda: choices.endpoints,
            outcomes.time_to_event,
        ),
        section(
            "Grades",
            "Tick each from the lowest to the highest; of two, choose the one that means yes.",
            partial(outcomes.to_be_ordered, draft),
            outcomes.grades,
        ),
        section(
            "Detection limits",
            "Type the limit where flagged cells hold a stand-in for it, such as the limit over √2.",
            lambda: choices.limits,
            _limit,
        ),
        section("Codes for no value", "", lambda: choices.codes, _codes),
        section("Classes", "Each gives a new covariate.", lambda: choices.cuts, _cut),
        section(
            "Survey design",
            "Open the survey's whole table, and choose subgroups afterwards.",
            lambda: choices.sampling,
            _sampling,
        ),
        section("Subsamples", "", lambda: choices.subsamples, _subsample),
        controls.when(coded, categories),
        buttons,
    ]


def _remove(controls: Controls, details: list[Any], detail: Detail, *with_it: list[Any]) -> Widget:
    def remove() -> None:
        details[:] = [each for each in details if each is not detail]
        for others in with_it:
            others.clear()

    return controls.button("Remove", "", remove)


def _limit(controls: Controls, draft: Draft, limit: Limit) -> Widget:
    def two_valued(name: str) -> bool:
        return 0 < len(draft.codes(name)) <= 2

    markers = partial(columns, draft, "choose", roles.BIOMARKER)
    flags = partial(columns, draft, "none", roles.FLAG, *_SPARE, suit=two_valued)
    flag = Tie(lambda: limit.flag, partial(draft.choose_flag, limit))
    sides = {"left": "below the limit", "right": "above the limit"}
    value = attribute(limit, "limit")
    return row(
        controls.dropdown("Biomarker", "The measurements", markers, attribute(limit, "marker")),
        controls.dropdown("Flag", "1 or yes where the value is censored", flags, flag, 190),
        controls.dropdown(
            "The true value is", "Above for top-coding", sides, attribute(limit, "side"), 135
        ),
        controls.number("Limit", "Empty if the cells hold it", value, placeholder="as in cell"),
        controls.button("Remove", "Treat them as measured", partial(draft.remove_limit, limit)),
        look="table",
    )


def _codes(controls: Controls, draft: Draft, codes: Codes) -> Widget:
    def choose(column: Any) -> None:
        codes.every_marker = column == _EVERY_MARKER
        codes.column = None if codes.every_marker else column

    def offered() -> dict[Any, str]:
        return {None: "choose", _EVERY_MARKER: "every biomarker"} | {x: str(x) for x in draft.roles}

    def write(text: str) -> None:
        codes.values = shlex.split(text)

    where = Tie(lambda: _EVERY_MARKER if codes.every_marker else codes.column, choose)
    values = Tie(lambda: shlex.join(map(str, codes.values)), write)
    meanings = {False: "no value", True: "real values"}
    return row(
        controls.dropdown("In column", "No other column is touched", offered, where, 190),
        controls.text("Codes", "Such as -999 'not done', with spaces between", values, 170),
        controls.dropdown(
            "Stand for",
            "Real if they only look like codes",
            meanings,
            attribute(codes, "real"),
            115,
        ),
        _remove(controls, draft.choices.codes, codes),
        look="table",
    )


def _cut(controls: Controls, draft: Draft, cut: Cut) -> Widget:
    having = roles.COVARIATE, roles.BIOMARKER, roles.UNUSED
    numbers = partial(columns, draft, "choose", *having, suit=draft.holds_numbers)
    at = Tie(lambda: cut.at, lambda values: setattr(cut, "at", sorted(values or [])))
    equal = {2: "halves", 3: "thirds", 4: "quarters", 5: "fifths"}
    return row(
        controls.dropdown("Number", "To cut", numbers, attribute(cut, "column"), 190),
        controls.numbers("Cut at", "The values at which a class starts, such as 50 65", at),
        controls.when(
            lambda: not cut.at,
            controls.dropdown(
                "Or into", "Of about equal size", equal, attribute(cut, "classes"), 100
            ),
        ),
        _remove(controls, draft.choices.cuts, cut),
    )


def _weights(controls: Controls, draft: Draft, label: str, detail: Detail) -> Widget:
    numbers = partial(columns, draft, "none", *_SPARE, roles.BIOMARKER, suit=draft.holds_numbers)
    return controls.dropdown(
        label, "0 outside the sample", numbers, _design(draft, detail, "weights")
    )


def _design(draft: Draft, detail: Detail, name: str) -> Tie:
    def write(column: str | None) -> None:
        old = getattr(detail, name)
        setattr(detail, name, column)
        # A column of the design is no marker, whatever was guessed.
        marker = column if column in draft.having(roles.BIOMARKER) else None
        draft.lend(marker, roles.UNUSED, old if old in draft.having(roles.UNUSED) else None)

    return Tie(lambda: getattr(detail, name), write)


def _sampling(controls: Controls, draft: Draft, design: Sampling) -> Widget:
    offered, choices = partial(columns, draft, "none", *_SPARE, roles.BIOMARKER), draft.choices
    return row(
        _weights(controls, draft, "Survey weights", design),
        controls.dropdown("Survey strata", "", offered, _design(draft, design, "strata")),
        controls.dropdown(
            "Sampling units", "PSUs, within strata", offered, _design(draft, design, "psu")
        ),
        _remove(controls, choices.sampling, design, choices.subsamples),
    )


def _subsample(controls: Controls, draft: Draft, subsample: Subsample) -> Widget:
    markers = partial(draft.having, roles.BIOMARKER)
    return row(
        _weights(controls, draft, "Subsample weights", subsample),
        controls.checklist("For the markers", "", markers, attribute(subsample, "markers")),
        _remove(controls, draft.choices.subsamples, subsample),
    )
