"""The controls of the options, from their records, and those of the directions."""

from collections.abc import Collection, Mapping
from typing import Any

from concordwidgets.analysis.study.option import METHOD, Choice
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.widgets.model.options import FORM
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


def options_in(place: str) -> list[str]:
    return [name for name, option in FORM.items() if option.place == place]


def option_control(controls: Controls, name: str) -> Widget:
    state, option, tie = controls.state, FORM[name], attribute(controls.state, name)
    if isinstance(option, Choice):
        width = 57 + 6 * max(map(len, option.values.values()))  # in pixels
        return controls.dropdown(option.label, option.tooltip, option.values, tie, width)
    data = state.dataset()
    names = [x for x in layout.covariate_names(data) if option.suit(layout.covariate(data, x))]
    if not option.several:
        choices = {None: "none"} | {x: x for x in names}
        menu = controls.dropdown(option.label, option.tooltip, choices, tie)
        return controls.when(lambda: option.applies(data) or tie.get(), menu)
    names += state.labels("biomarker") if option.or_markers else []
    names = list(dict.fromkeys([*names, *as_list(tie.get())]))

    def offered() -> list[Any]:
        if option.within:
            return [x for x in names if x in as_list(getattr(state, option.within))]
        return names if option.applies(data) else as_list(tie.get())

    def write(ticked: list[Any]) -> None:
        tie.set([*(x for x in as_list(tie.get()) if x not in offered()), *ticked])

    ticked = Tie(lambda: as_list(tie.get()), write)
    return controls.when(offered, controls.checklist(option.label, option.tooltip, offered, ticked))


def drawer_form(controls: Controls, place: str, used: Collection[str]) -> list[Widget]:
    made = [option_control(controls, name) for name in options_in(place) if name in used]
    lists = [each for each in made if isinstance(each, Checklist)]
    if place == METHOD and "direction" in used:
        lists += _directions(controls)
    return [row(*(each for each in made if each not in lists)), *lists]


def _directions(controls: Controls) -> list[Widget]:
    state, markers = controls.state, controls.state.labels("biomarker")

    def signs() -> dict[Any, Any]:
        if isinstance(state.direction, Mapping):
            return dict(state.direction)
        return {} if state.direction == "auto" else dict.fromkeys(markers, state.direction)

    def declared(sign: int) -> Tie:
        def write(names: list[Any]) -> None:
            given = {k: v for k, v in signs().items() if v != sign} | dict.fromkeys(names, sign)
            state.direction = sign if len(names) == len(markers) else given

        return Tie(lambda: [name for name, given in signs().items() if given == sign], write)

    help = "The direction of a marker that is not ticked is taken from all subjects"
    return [
        controls.checklist(label, help, markers, declared(sign), bulk=True)
        for sign, label in _DIRECTIONS.items()
    ]
