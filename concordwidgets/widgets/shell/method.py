"""The controls one step further in: estimator, directions and study design."""

from collections.abc import Collection, Mapping
from typing import Any

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.widgets.model.options import FORM, Choice, Columns
from concordwidgets.widgets.model.selection import timed_outcomes
from concordwidgets.widgets.parts.controls import (
    Controls,
    Tie,
    Widget,
    attribute,
    row,
)
from concordwidgets.widgets.parts.views import Checklist

_DIRECTIONS = {
    1: "Declared: higher marker, longer survival or higher outcome",
    -1: "Declared: higher marker, shorter survival or lower outcome",
}


def method_form(controls: Controls, used: Collection[str]) -> list[Widget]:
    state = controls.state
    data, markers = state.dataset(), state.labels("biomarker")
    covariates = layout.covariate_names(data)

    def signs() -> dict[Any, Any]:
        if isinstance(state.direction, Mapping):
            return dict(state.direction)
        return {} if state.direction == "auto" else dict.fromkeys(markers, state.direction)

    def declared(sign: int) -> Tie:
        def write(names: list[Any]) -> None:
            given = {k: v for k, v in signs().items() if v != sign} | dict.fromkeys(names, sign)
            state.direction = sign if len(names) == len(markers) else given

        return Tie(lambda: [name for name, given in signs().items() if given == sign], write)

    def control(name: str, option: Choice | Columns) -> Widget | None:
        tie = attribute(state, name)
        if isinstance(option, Choice):
            return controls.dropdown(option.label, option.help, option.values, tie, option.width)
        names = [x for x in covariates if option.suit(layout.covariate(data, x))]
        if not option.several:
            choices = {None: "none"} | {x: x for x in names}
            return controls.dropdown(option.label, option.help, choices, tie)
        names = list(dict.fromkeys([*names, *as_list(tie.get())]))
        if not names or (option.needs_times and not timed_outcomes(data)):
            return None
        tie = Tie(lambda: as_list(getattr(state, name)), tie.set)
        return controls.checklist(option.label, option.help, names, tie)

    made = [control(name, option) for name, option in FORM.items() if name in used]
    lists = [each for each in made if isinstance(each, Checklist)]
    help = "The direction of a marker that is not ticked is taken from the full data"
    directions = [
        controls.checklist(label, help, markers, declared(sign), bulk=True)
        for sign, label in _DIRECTIONS.items()
        if "direction" in used
    ]
    menus = row(*(each for each in made if each is not None and each not in lists))
    return [menus, *lists, *directions]
