"""The form below the columns: all that their roles leave to be said."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from concordwidgets.data.cells.numbers import is_number
from concordwidgets.data.cells.words import text
from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Binding, Controls, Widget, attribute, column, row
from concordwidgets.widgets.parts.forms import PARTS
from concordwidgets.widgets.tabs.data import outcomes
from concordwidgets.widgets.tabs.data.choices import (
    Cut,
    Detail,
    Endpoint,
    Label,
    Limit,
    MissingCodes,
    Recoding,
    Subsample,
    SurveyColumns,
)
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.fields import SPARE, Fields

_SPARE_OR_MARKER = *SPARE, Role.BIOMARKER
_CELLS_LOOKED_AT = 50
_EVERY_MARKER = ("every biomarker",)  # which no column's name can equal
# A code ends at a space, a semicolon, or a comma other than that of "9,9", unless it is quoted.
_WORD = r"(?:[^\s;,]|(?<=\d),(?=\d))+"
_CODE = re.compile(rf"""'(.*?)'(?!\w)|"(.*?)"|({_WORD})""")


def form(controls: Controls, draft: Draft) -> list[Widget]:
    choices = draft.choices

    def section(title: str, details: Callable[[], list[Any]], make: Any, help: str = "") -> Widget:
        heading = controls.pane(lambda: markup.heading(title) + markup.hint(help))
        rows = controls.dynamic_box(
            lambda: [*details()], lambda: [make(Fields(controls, draft, x)) for x in details()]
        )
        return controls.when(details, column(heading, rows))

    def adds(kind: type[Detail], label: str, help: str) -> Widget:
        return controls.button(label, help, partial(draft.add, kind))

    def coded() -> list[str]:
        def may_be_codes(name: str) -> bool:
            if draft.holds_numbers(name):
                return len(draft.codes(name)) > 2
            # Numbers with a word among them, such as stages 1, 2 and 2b.
            return any(map(is_number, draft.table[name].head(_CELLS_LOOKED_AT).dropna()))

        return list(filter(may_be_codes, draft.having(Role.COVARIATE)))

    categories = controls.checklist(
        "Codes that are categories",
        "Such as centres 1, 2 and 3. In a model, other numbers enter as a straight line",
        coded,
        attribute(choices, "categories"),
    )
    dated = controls.button(
        "Add follow-up from two dates", "With a status", draft.add_dated_endpoint
    )
    survey = adds(SurveyColumns, "Add a survey design", "Every analysis then follows it")
    subsample = adds(Subsample, "Add subsample weights", "For some of the markers")
    buttons = row(
        adds(Endpoint, "Add a time to event", "Such as a second cause"),
        controls.when(lambda: len(draft.dates) > 1, dated),
        adds(
            Limit,
            "Add a detection limit",
            'For flagged values, "<LOD", "ND" or top-coding; "<0.5" is understood without it',
        ),
        adds(MissingCodes, "Add a code for no value", "Such as -999"),
        adds(Cut, "Cut a number into classes", "For groups and strata"),
        adds(Recoding, "Edit categories", "Order, rename or merge those of a covariate"),
        adds(Label, "Add a label or unit", "For tables, figures and sentences"),
        controls.when(lambda: not choices.sampling, survey),
        controls.when(lambda: choices.sampling, subsample),
    )
    return [
        section(
            "Times to event",
            lambda: choices.endpoints,
            outcomes.time_to_event,
            "Tick the code that means the event. A code left unticked counts as a censoring.",
        ),
        section(
            "Grades",
            partial(outcomes.to_be_ordered, draft),
            outcomes.grades,
            "Tick each from the lowest to the highest; of two, choose the one that means yes.",
        ),
        section(
            "Detection limits",
            lambda: choices.limits,
            _limit_row,
            "Type the limit where flagged cells hold a stand-in for it, such as the limit over √2.",
        ),
        section("Codes for no value", lambda: choices.codes, _codes_row),
        section("Classes", lambda: choices.cuts, _cut_row, "Each gives a new covariate."),
        section(
            "Categories",
            lambda: choices.recodings,
            _recoding_rows,
            "The first is the reference. Give two the same name to merge them.",
        ),
        section("Labels and units", lambda: choices.labels, _label_row),
        section(
            "Survey design",
            lambda: choices.sampling,
            _survey_row,
            "Open the survey's whole table, and choose subgroups afterwards.",
        ),
        section("Subsamples", lambda: choices.subsamples, _subsample_row),
        controls.when(coded, categories),
        buttons,
    ]


def _limit_row(fields: Fields) -> Widget:
    def two_valued(name: str) -> bool:
        return 0 < len(fields.draft.codes(name)) <= 2

    sides = {"left": "below the limit", "right": "above the limit"}
    help = "1 or yes where the value is censored"
    return row(
        fields.column("marker", "Biomarker", "The measurements", [Role.BIOMARKER], none="choose"),
        fields.column("flag", "Flag", help, [Role.FLAG, *SPARE], two_valued, width=190),
        fields.menu("side", "The true value is", "Above for top-coding", sides, 135),
        fields.controls.number(
            "Limit", "Empty if the cells hold it", fields.binding("limit"), placeholder="as in cell"
        ),
        fields.remove("Treat them as measured"),
        look="table",
    )


def _codes_row(fields: Fields) -> Widget:
    controls, draft, codes = fields.controls, fields.draft, fields.detail

    def choose(column: Any) -> None:
        codes.every_marker = column == _EVERY_MARKER
        codes.column = None if codes.every_marker else column

    def offered() -> dict[Any, str]:
        return {None: "choose", _EVERY_MARKER: "every biomarker"} | {x: str(x) for x in draft.roles}

    where = Binding(lambda: _EVERY_MARKER if codes.every_marker else codes.column, choose)
    values = fields.binding("values").convert(_format_codes, _parse_codes)
    meanings = {False: "no value", True: "real values"}
    return row(
        controls.dropdown("In column", "No other column is touched", offered, where, 190),
        controls.text("Codes", "Such as -999 'not done', with spaces between", values, 170),
        fields.menu("real", "Stand for", "Real if they only look like codes", meanings, 115),
        fields.remove(),
        look="table",
    )


def _parse_codes(typed: str) -> list[str]:
    found = _CODE.findall(typed)
    if any(word.startswith(("'", '"')) for *_, word in found):
        raise ValueError("A quotation mark is not closed.")
    return ["".join(forms) for forms in found]


def _format_codes(codes: list[Any]) -> str:
    return " ".join(x if re.fullmatch(_WORD, x) else f"'{x}'" for x in map(str, codes))


def _cut_row(fields: Fields) -> Widget:
    controls, cut, is_number = fields.controls, fields.detail, fields.draft.holds_numbers
    at = fields.binding("at").convert(list, lambda typed: sorted(typed or []))
    parts = {number: word.lower() for number, word in PARTS.items()}
    equal = fields.menu("classes", "Or into", "Of about equal size", parts, 100)
    return row(
        fields.column("column", "Number", "To cut", _SPARE_OR_MARKER, is_number, "choose", 190),
        controls.numbers("Cut at", "The values at which a class starts, such as 50 65", at),
        controls.when(lambda: not cut.at, equal),
        fields.remove(),
    )


def _recoding_rows(fields: Fields) -> Widget:
    controls, draft, recoding = fields.controls, fields.draft, fields.detail

    def name_field(code: Any, counted: str) -> Widget:
        names, word = recoding.names, text(code)
        name = Binding(lambda: names.get(word, ""), partial(names.__setitem__, word))
        label = f"Name for {counted.rpartition(' (n = ')[0]}"
        return controls.text(label, "As results will show it", name, 150, placeholder="unchanged")

    def in_order() -> str:
        file_labels = draft.value_labels.get(recoding.column, {})
        role = recoding.role(draft.codes(recoding.column), file_labels)
        return "In order: " + " · ".join(dict.fromkeys(role.labels.values()))

    def editor() -> list[Widget]:
        codes = outcomes.count_codes(draft, recoding.column)
        first = attribute(recoding, "first")
        return [
            row(*(name_field(*each) for each in codes.items())),
            row(controls.checklist("Put first", "Tick them in the order you want", codes, first)),
            controls.hint(in_order),
        ]

    which = fields.column("column", "Covariate", "", [Role.COVARIATE], draft.codes, "choose", 190)
    return column(
        row(which, fields.remove("Leave them as they are")),
        controls.dynamic_box(lambda: recoding.column, editor),
        look="drawer",
    )


def _label_row(fields: Fields) -> Widget:
    controls, label = fields.controls, fields.detail

    def offered() -> dict[Any, str]:
        return {None: "choose"} | {name: name for name in fields.draft.choices.variables()}

    return row(
        fields.menu("variable", "Variable", "Its name still selects it in code", offered, 190),
        controls.text("Label", "Such as Bilirubin", attribute(label, "label"), 250),
        controls.text("Its unit", "Such as mg/dL", attribute(label, "unit"), 100),
        fields.remove(),
        look="table",
    )


def _weights_menu(fields: Fields, label: str) -> Widget:
    is_number = fields.draft.holds_numbers
    return fields.column("weights", label, "0 outside the sample", _SPARE_OR_MARKER, is_number)


def _survey_row(fields: Fields) -> Widget:
    return row(
        _weights_menu(fields, "Survey weights"),
        fields.column("strata", "Survey strata", "", _SPARE_OR_MARKER),
        fields.column("psu", "Sampling units", "PSUs, within strata", _SPARE_OR_MARKER),
        fields.remove(),
    )


def _subsample_row(fields: Fields) -> Widget:
    markers = partial(fields.draft.having, Role.BIOMARKER)
    return row(
        _weights_menu(fields, "Subsample weights"),
        fields.controls.checklist("For the markers", "", markers, fields.binding("markers")),
        fields.remove(),
    )
