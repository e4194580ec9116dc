"""The settings that all tabs share: the options of `cw.compare`, and what is on show.

An option with a `Choice` or `Columns` record gets its control in the bar, or in one of its drawers.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.study.directions import declared_directions
from concordwidgets.analysis.study.horizons import AUTO, checked_horizon
from concordwidgets.analysis.study.options import Options
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.survey import design_variables
from concordwidgets.output.wording import CORRECTIONS
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.settings import Check, Setting, name_of, names_of, of_type, one_of

SORTS = {"c": "Highest C", "name": "Name", "data": "Order in the data"}
FILTERS = {
    "all": "All markers",
    "best": "The best set",
    "informative": "Better than chance",
    "discovered": "The same, corrected",
    "noted": "Those with a note",
}
# The drawers of the bar that hold options, and the bar itself.
METHOD, ADJUST, BAR = "Method and design", "Adjust for", ""
_MOST_STRATA = 200


def _shown(dim: str) -> Check:
    return lambda state, names: None if names is None else names_of(dim)(state, names)


def covariates(state: Any, names: Any, or_markers: bool = False) -> Any:
    """The check of a setting that names covariates."""
    for name in (names := as_list(names)):
        if not (or_markers and name in state.labels("biomarker")):
            layout.covariate(state.dataset(), name)
    return names if len(names) > 1 else names[0] if names else None


def _by(state: Any, names: Any) -> Any:
    if isinstance(name := covariates(state, names), list):
        raise ValueError("The workbench sets the groups of one covariate side by side.")
    return name


def _direction(state: Any, value: Any) -> Any:
    markers, outcomes = state.labels("biomarker"), state.labels("outcome")
    if markers:
        signs = declared_directions(value, pd.Index(markers), pd.Index(outcomes))
        if isinstance(value, xr.DataArray | pd.Series):  # which shown code could not spell
            rows = zip(markers, signs.tolist(), strict=True)
            return {m: {o: x for o, x in zip(outcomes, row, strict=True) if x} for m, row in rows}
    return (dict(value) or "auto") if isinstance(value, Mapping) else value


def _horizon(state: Any, value: Any) -> Any:
    if isinstance(value := checked_horizon(value), dict):
        names_of("outcome")(state, list(value))
        value = {name: time for name, time in value.items() if time != AUTO} or AUTO
    elif isinstance(value, list):
        raise ValueError("The workbench takes one horizon, or one for each outcome.")
    return value


def _pair(state: Any, value: Any) -> Any:
    if (names := _shown("biomarker")(state, value)) is not None and len(names) != 2:
        raise ValueError(f"A pair is two different markers, not {value!r}.")
    return names and tuple(names)


def _is_no_survey(data: xr.Dataset) -> bool:
    """A survey brings its own weights and clusters."""
    return not design_variables(data)


def _is_number(values: np.ndarray) -> bool:
    return values.dtype.kind in "fiu"


def _names_groups(values: np.ndarray, most: int = _MOST_STRATA) -> bool:
    """A column of measurements would make a stratum or a cluster of nearly every subject."""
    distinct = pd.unique(values[pd.notna(values)])
    whole = values.dtype.kind != "f" or len(distinct) <= 8 or (distinct == distinct.round()).all()
    return 1 < len(distinct) <= most and bool(whole)


@dataclass(frozen=True)
class Choice:
    """One of a few values, each with its label."""

    label: str
    help: str
    values: Mapping[Any, str] = field(default_factory=dict)
    width: int = 150
    place: str = METHOD


@dataclass(frozen=True)
class Columns:
    """Covariates, among those whose values `suit`."""

    label: str
    help: str
    suit: Callable[[np.ndarray], bool] = lambda values: True
    several: bool = True
    applies: Callable[[xr.Dataset], Any] = lambda data: True
    or_markers: bool = False
    within: str = ""  # another option, among whose columns these are chosen
    place: str = METHOD


FORM: dict[str, Choice | Columns] = {
    "measure": Choice(
        "Measure",
        "C orders all events up to the horizon; the AUC sets cases by that time against the rest",
        {"c": "C-index", "auc": "AUC at a time"},
        120,
        BAR,
    ),
    "adjust": Columns(
        "What is already known",
        "Only subjects of about the same risk, as these predict it, are compared",
        or_markers=True,
        place=ADJUST,
    ),
    "categorical": Columns(
        "Of those, codes of categories",
        "Such as centres 1, 2 and 3",
        _is_number,
        within="adjust",
        place=ADJUST,
    ),
    "linear": Columns(
        "Of those, straight lines",
        "Other numbers enter as splines",
        _is_number,
        within="adjust",
        or_markers=True,
        place=ADJUST,
    ),
    "method": Choice(
        "Estimator",
        "Harrell's C shifts with the amount of censoring; weights (Liu et al.; Uno) undo that",
        {"ipcw": "Weighted for censoring", "harrell": "Harrell's C"},
        185,
    ),
    "missing": Choice(
        "Missing values",
        "On which subjects two markers are compared",
        {"pairwise": "Those with both", "complete": "Those with all"}
        | {"available": "Each on its own"},
    ),
    "correction": Choice(
        "Correction",
        "For all pairs, outcomes and groups; max-T uses the correlation between the tests",
        {**CORRECTIONS, None: "None"},
        165,
    ),
    "level": Choice(
        "Level", "Of intervals, tests and the best set", {0.9: "90%", 0.95: "95%", 0.99: "99%"}, 75
    ),
    "ties": Choice(
        "Tied markers", "What a tie scores", {"half": "One half", "strict": "Zero"}, 100
    ),
    "variance": Choice(
        "Variance",
        "The jackknife keeps its level with few events; fixed weights is what R's survival gives",
        {"jackknife": "Jackknife", "asymptotic": "Asymptotic", "fixed_weights": "Fixed weights"},
    ),
    "weights": Columns(
        "Sampling weights",
        "Such as those of a case-cohort sample; a weight of zero leaves a subject out",
        lambda values: _is_number(values) and not (values < 0).any(),
        several=False,
        applies=_is_no_survey,
    ),
    "cluster": Columns(
        "Clusters",
        "Subjects who are not independent; several columns name one together",
        lambda values: _names_groups(values, 2 * len(values) // 3),
        applies=_is_no_survey,
    ),
    "strata": Columns(
        "Compare only within",
        "Adjusts C for these. A survey's strata belong in its design, in the Data tab",
        _names_groups,
    ),
    "censoring_by": Columns(
        "Censoring depends on",
        "Each group gets its own censoring curve",
        _names_groups,
        applies=lambda data: (data["kind"] == layout.TIME_TO_EVENT).any(),
    ),
}


def _option(name: str) -> Setting:
    def plain(state: Any, value: Any) -> Any:
        Options(**{name: value})
        return value

    own = {"direction": _direction, "horizon": _horizon, "by": _by}
    check: Check = own.get(name, plain)
    if isinstance(record := FORM.get(name), Columns):
        check = partial(covariates, or_markers=record.or_markers)
    return Setting(getattr(Options, name), check, of_data=check is not plain)


OPTIONS = {each.name: _option(each.name) for each in fields(Options) if each.name != "progress"}
# In what is on show, None stands for all, or for the first or the best.
SHARED = OPTIONS | {
    "subgroup": Setting({}, lambda state, x: subgroups.checked(state.dataset(), x) if x else {}),
    "versus": Setting(None, lambda state, names: names_of("biomarker")(state, names) or None),
    "markers": Setting(None, _shown("biomarker")),
    "outcomes": Setting(None, _shown("outcome")),
    "outcome": Setting(None, name_of("outcome")),
    "marker": Setting(None, name_of("biomarker")),
    "group": Setting(),
    "pair": Setting(None, _pair),
    "sort": Setting("c", one_of(SORTS), of_data=False),
    "only": Setting("all", one_of(FILTERS), of_data=False),
    "search": Setting("", of_type(str)),
}
# Where a user finds what a `Remedy` names.
CONTROLS = {
    name: f"{x.label}, in {x.place}" if x.place else x.label for name, x in FORM.items()
} | {
    "direction": "Method and design",
    "horizon": "Up to time",
    "by": "Side by side",
    "subgroup": "Subgroup",
    "adjust": ADJUST,
    "cuts": "Cut a number into classes, in the Data tab",
    "categories": "Codes that are categories, in the Data tab",
    "survey": "Add a survey design, in the Data tab",
    "unit": "Unit, in the Data tab",
    "event": "Event, in the Data tab",
    "censored": "Censored, in the Data tab",
    "outcomes": "Role, in the Data tab",
    "biomarkers": "Role, in the Data tab",
    "versus": "Test only against, in Markers and outcomes",
}


def narrowed(options: Mapping[str, Any], outcome: Any, markers: Any = None) -> dict[str, Any]:
    """The options for data that hold only this outcome and, if they are given, these markers."""
    options = dict(options)
    if isinstance(horizons := options.get("horizon"), dict):
        options["horizon"] = horizons.get(outcome, AUTO)
    if markers and isinstance(declared := options.get("direction"), dict):
        # It may be by marker, by (marker, outcome), or by marker and then outcome.
        signs = {name: declared.get((name, outcome), declared.get(name)) for name in markers}
        signs = {name: x.get(outcome) if isinstance(x, dict) else x for name, x in signs.items()}
        options["direction"] = {name: sign for name, sign in signs.items() if sign} or "auto"
    return options


def given(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The options of the analysis among these settings."""
    options = {name: value for name, value in chosen.items() if name in OPTIONS}
    for name, record in FORM.items():
        if isinstance(record, Columns) and record.within:
            allowed = as_list(options.get(record.within))
            if names := [each for each in as_list(options.pop(name, None)) if each in allowed]:
                options[name] = names
    return options
