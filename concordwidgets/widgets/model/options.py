"""The settings that all tabs share: the options of `cw.compare`, and what is on show."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.analysis.checks import check_whole
from concordwidgets.analysis.imputation.impute import MOST_IMPUTATIONS
from concordwidgets.analysis.study.directions import declared_directions
from concordwidgets.analysis.study.horizons import AUTO, check_horizon
from concordwidgets.analysis.study.option import ADJUST, Choice, Covariates
from concordwidgets.analysis.study.options import OPTIONS as RECORDS
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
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


def _names_or_all(dim: str) -> Check:
    """The check of a list of markers or outcomes, where None stands for all."""
    return lambda state, names: None if names is None else names_of(dim)(state, names)


def covariates(state: Any, names: Any, or_markers: bool = False) -> Any:
    """The check of a setting that names covariates."""
    for name in (names := as_list(names)):
        if not (or_markers and name in state.labels("biomarker")):
            layout.covariate(state.dataset(), name)
    return names if len(names) > 1 else names[0] if names else None


def _check_by(state: Any, names: Any) -> Any:
    if isinstance(name := covariates(state, names), list):
        raise ValueError("The workbench sets the groups of one covariate side by side.")
    return name


def _check_direction(state: Any, value: Any) -> Any:
    markers, outcomes = state.labels("biomarker"), state.labels("outcome")
    if markers:
        signs = declared_directions(value, pd.Index(markers), pd.Index(outcomes))
        if isinstance(value, xr.DataArray | pd.Series):  # which shown code could not spell
            rows = zip(markers, signs.tolist(), strict=True)
            return {m: {o: x for o, x in zip(outcomes, row, strict=True) if x} for m, row in rows}
    return (dict(value) or "auto") if isinstance(value, Mapping) else value


def _check_horizon(state: Any, value: Any) -> Any:
    if isinstance(value := check_horizon(value), dict):
        names_of("outcome")(state, list(value))
        value = {name: time for name, time in value.items() if time != AUTO} or AUTO
    elif isinstance(value, list):
        raise ValueError("The workbench takes one horizon, or one for each outcome.")
    return value


def _check_imputations(state: Any, m: Any) -> int | None:
    return None if m is None else check_whole("imputations", m, 2, MOST_IMPUTATIONS)


def _check_pair(state: Any, value: Any) -> Any:
    if (names := _names_or_all("biomarker")(state, value)) is not None and len(names) != 2:
        raise ValueError(f"A pair is two different markers, not {value!r}.")
    return names and tuple(names)


# The options that get a control of a usual kind, in the bar or in one of its drawers.
FORM = {name: x for name, x in RECORDS.items() if isinstance(x, Choice | Covariates) and x.label}


def _setting_for_option(name: str) -> Setting:
    def plain(state: Any, value: Any) -> Any:
        RECORDS[name].checked(name, value)
        return value

    own = {"direction": _check_direction, "horizon": _check_horizon, "by": _check_by}
    check: Check = own.get(name, plain)
    if isinstance(record := FORM.get(name), Covariates):
        check = partial(covariates, or_markers=record.or_markers)
    return Setting(RECORDS[name].default, check, of_data=check is not plain)


OPTIONS = {name: _setting_for_option(name) for name in RECORDS if name != "progress"}
# In what is on show, None stands for all, or for the first or the best.
SHARED = OPTIONS | {
    "subgroup": Setting(
        {}, lambda state, x: subgroups.check_subgroup(state.dataset(), x) if x else {}
    ),
    "imputations": Setting(None, _check_imputations),
    "impute_from": Setting(None, _names_or_all("covariate")),
    "versus": Setting(None, lambda state, names: names_of("biomarker")(state, names) or None),
    "markers": Setting(None, _names_or_all("biomarker")),
    "outcomes": Setting(None, _names_or_all("outcome")),
    "outcome": Setting(None, name_of("outcome")),
    "marker": Setting(None, name_of("biomarker")),
    "group": Setting(),
    "pair": Setting(None, _check_pair),
    "sort": Setting("c", one_of(SORTS), of_data=False),
    "only": Setting("all", one_of(FILTERS), of_data=False),
    "search": Setting("", of_type(str)),
}
# Where a user finds what a `Remedy` names.
CONTROLS = {
    name: f"{x.label}, in {x.place}" if x.place else x.label for name, x in FORM.items()
} | {
    "direction": "Method and design",
    "imputations": "Missing values, in Method and design",
    "impute_from": "Impute from, in Method and design",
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
