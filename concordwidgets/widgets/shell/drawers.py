"""The drawers of the bar, and the controls of the options, which are made from their records."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.analysis.study.directions import declared_directions
from concordwidgets.analysis.study.option import ADJUST, METHOD, Choice
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.concordance.influence import AUTOMATIC
from concordwidgets.widgets.model import imputation
from concordwidgets.widgets.model.options import FORM
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.parts.controls import Binding, Controls, Widget, local_choice, row
from concordwidgets.widgets.parts.views import Checklist
from concordwidgets.widgets.shell.subgroup import subgroup_form

_IMPUTE, _IMPUTATIONS = "impute", [10, 20, 50, 100]
_MENU_PIXELS, _LETTER_PIXELS = 57, 6  # the width of an empty menu, and of each letter in it
_DIRECTIONS = {
    1: "Declared: higher marker, longer survival or higher outcome",
    -1: "Declared: higher marker, shorter survival or lower outcome",
}


@dataclass(frozen=True)
class Drawer:
    """A form of the bar that opens on a button."""

    label: str
    help: str
    settings: Collection[str]  # It is offered above a tab that uses one of these.
    form: Callable[[Controls, Collection[str]], list[Widget]]  # also given all that the tab uses
    count: Callable[[State], object]  # what follows the label in brackets, if anything


def options_in(place: str) -> list[str]:
    """The names of the options whose controls stand in this drawer, or in the bar."""
    return [name for name, option in FORM.items() if option.place == place]


def option_control(controls: Controls, name: str) -> Widget:
    """The menu or checklist for an option, as its record describes it."""
    state, option, binding = controls.state, FORM[name], controls.setting(name)
    if isinstance(option, Choice):
        width = _MENU_PIXELS + _LETTER_PIXELS * max(map(len, option.values.values()))
        return controls.dropdown(option.label, option.tooltip, option.values, binding, width)
    data = state.dataset()
    names = [x for x in layout.covariate_names(data) if option.suit(layout.covariate(data, x))]
    if not option.several:
        choices = {None: "none"} | {x: x for x in names}
        menu = controls.dropdown(option.label, option.tooltip, choices, binding)
        return controls.when(lambda: option.applies(data) or binding.get(), menu)
    names += state.labels("biomarker") if option.or_markers else []
    names = list(dict.fromkeys([*names, *as_list(binding.get())]))

    def offered() -> list[Any]:
        if option.within:
            return [x for x in names if x in as_list(getattr(state, option.within))]
        return names if option.applies(data) else as_list(binding.get())

    def write(ticked: list[Any]) -> None:
        binding.set([*(x for x in as_list(binding.get()) if x not in offered()), *ticked])

    ticked = Binding(binding.get, write)
    return controls.when(offered, controls.checklist(option.label, option.tooltip, offered, ticked))


def _option_form(place: str, controls: Controls, used: Collection[str]) -> list[Widget]:
    names = [name for name in options_in(place) if name in used]
    imputes = place == METHOD and "imputations" in used
    made = [option_control(controls, x) for x in names if not (imputes and x == "missing")]
    lists: list[Widget] = [each for each in made if isinstance(each, Checklist)]
    if imputes:
        lists = [*_missing_form(controls, pairs="missing" in used), *lists]
    if place == METHOD and "direction" in used:
        lists += _direction_form(controls)
    return [row(*(each for each in made if each not in lists)), *lists]


def _missing_form(controls: Controls, pairs: bool) -> list[Widget]:
    """One menu for the subjects of a pair and for imputation, and then what imputation needs."""
    state, option = controls.state, FORM["missing"]
    assert isinstance(option, Choice)
    choices = dict(option.values) if pairs else {option.default: "Leave them out"}

    def read() -> str:
        if state.imputations:
            return _IMPUTE
        return state.missing if pairs else option.default

    def write(choice: str) -> None:
        if choice == _IMPUTE:
            state.update(imputations=imputation.USUAL, missing=option.default)
        else:
            state.update(imputations=None, missing=choice)

    help = f"{option.tooltip}. Imputation keeps every subject, if values are missing at random"
    menu = controls.dropdown(
        option.label, help, choices | {_IMPUTE: "Impute them"}, Binding(read, write), 165
    )
    help = "More imputations take longer, and depend less on chance"
    count = controls.dropdown("Imputations", help, _IMPUTATIONS, "imputations", 90)
    covariates = state.columns("covariate")
    ticked = controls.setting("impute_from").convert(
        lambda names: covariates if names is None else names,
        lambda names: None if len(names) == len(covariates) else names,
    )
    help = "Beside the markers and outcomes. Keep every covariate that an analysis will use"
    sources = controls.checklist("Impute from", help, covariates, ticked, bulk=True)
    return [
        row(menu, controls.when(lambda: state.imputations, count)),
        controls.when(lambda: state.imputations and covariates, sources),
    ]


def _direction_form(controls: Controls) -> list[Widget]:
    state = controls.state
    markers, outcomes = pd.Index(state.labels("biomarker")), pd.Index(state.labels("outcome"))
    scopes = {None: "All outcomes"} | {name: str(name) for name in outcomes}
    scope = local_choice(scopes.keys)

    def signs() -> np.ndarray:
        return declared_directions(state.direction, markers, outcomes)

    def columns() -> np.ndarray:
        return np.full(len(outcomes), True) if scope.get() is None else outcomes == scope.get()

    def declared(sign: int) -> Binding:
        def having() -> np.ndarray:
            return (signs()[:, columns()] == sign).all(axis=1)

        def write(names: list[Any]) -> None:
            new, ticked = signs(), markers.isin(names)
            new[np.ix_(having() & ~ticked, columns())] = AUTOMATIC
            new[np.ix_(ticked, columns())] = sign
            state.direction = _as_direction(new, markers.tolist(), outcomes.tolist())

        return Binding(lambda: markers[having()].tolist(), write)

    help = "A higher marker may be bad for one outcome and good for another"
    menu = controls.dropdown("Declare directions for", help, scopes, scope, 180)
    help = "The direction of a marker that is not ticked is taken from all subjects"
    lists = [
        controls.checklist(label, help, markers.tolist(), declared(sign), bulk=True)
        for sign, label in _DIRECTIONS.items()
    ]
    return [controls.when(lambda: len(outcomes) > 1, row(menu)), *lists]


def _as_direction(signs: np.ndarray, markers: list[Any], outcomes: list[Any]) -> Any:
    """The shortest value of `direction` that declares these signs, given by marker and outcome."""
    if signs.min() == signs.max() != AUTOMATIC:
        return int(signs.max())
    direction: dict[Any, Any] = {}
    for marker, own in zip(markers, signs.tolist(), strict=True):
        by_outcome = {name: x for name, x in zip(outcomes, own, strict=True) if x != AUTOMATIC}
        if by_outcome:
            direction[marker] = own[0] if len(set(own)) == 1 else by_outcome
    return direction


def _marker_form(controls: Controls, used: Collection[str]) -> list[Widget]:
    state = controls.state

    def shown(label: str, dim: str, setting: str, bulk: bool) -> Widget:
        # With all ticked it is None again, or a marker that is added later would start hidden.
        binding = controls.setting(setting).convert(
            lambda names: state.shown(dim),
            lambda ticked: None if len(ticked) == len(state.labels(dim)) else ticked,
        )
        return controls.checklist(
            label, "Unticked ones are hidden", state.labels(dim), binding, bulk=bulk
        )

    parts = [
        shown("Outcomes shown", "outcome", "outcomes", bulk=False),
        shown("Markers shown", "biomarker", "markers", bulk=True),
        controls.hint("What is hidden still counts in the correction and the best set."),
    ]
    if state.source:
        label = "Test only against (none ticked: all pairs)"
        help = "For a reference marker that was named before seeing the results"
        parts.append(controls.checklist(label, help, state.labels("biomarker"), "versus"))
    return parts


def _count_shown(state: State) -> str:
    shown, every = len(state.shown("biomarker")), len(state.labels("biomarker"))
    return f"{shown:,} of {every:,}" if shown < every else ""


_OF_METHOD = [*options_in(METHOD), "direction", "imputations"]
# Only the first serves a finished result, which has no subjects.
DRAWERS = [
    Drawer(
        "Markers and outcomes", "Hide markers and outcomes", ["markers"], _marker_form, _count_shown
    ),
    Drawer(
        "Subgroup",
        "Keep only some subjects",
        ["subgroup"],
        lambda controls, used: subgroup_form(controls),
        lambda state: len(state.subgroup),
    ),
    Drawer(
        ADJUST,
        "Compare markers among subjects of the same predicted risk",
        options_in(ADJUST),
        partial(_option_form, ADJUST),
        lambda state: len(as_list(state.adjust)),
    ),
    Drawer(
        METHOD,
        "Estimator, directions, missing values, correction, weights and clusters",
        _OF_METHOD,
        partial(_option_form, METHOD),
        lambda state: len(state.chosen(_OF_METHOD)),
    ),
]
