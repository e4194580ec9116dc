"""The settings that all tabs share: the options of `cw.compare`, and what is on show.

An option with a `Choice` or `Columns` record gets its control under Method and design.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.study.directions import declared_directions, locate
from concordwidgets.analysis.study.horizons import AUTO, checked_horizon
from concordwidgets.analysis.study.options import Options
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.output.wording import CORRECTIONS
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.settings import Setting, of_type, one_of

SORTS = {"c": "Highest C", "name": "Name", "data": "Order in the data"}
FILTERS = {
    "all": "All markers",
    "best": "The best set",
    "informative": "Better than chance",
    "noted": "Those with a note",
}
_MOST_STRATA = 200


def labels(dim: str, state: Any, names: Any) -> list[Any] | None:
    """The check of a setting that names biomarkers or outcomes."""
    if names is None:
        return None
    index = pd.Index(known := state.labels(dim))
    return [known[locate(dim, name, index)] for name in dict.fromkeys(as_list(names))]


def label(dim: str, state: Any, name: Any) -> Any:
    return None if name is None else as_list(labels(dim, state, [name]))[0]


def covariates(state: Any, names: Any) -> Any:
    """The check of a setting that names covariates."""
    for name in (names := as_list(names)):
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
        labels("outcome", state, list(value))
        value = {name: time for name, time in value.items() if time != AUTO} or AUTO
    elif isinstance(value, list):
        raise ValueError("The workbench takes one horizon, or one for each outcome.")
    return value


def _pair(state: Any, value: Any) -> Any:
    if (names := labels("biomarker", state, value)) is not None and len(names) != 2:
        raise ValueError(f"A pair is two different markers, not {value!r}.")
    return names and tuple(names)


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


@dataclass(frozen=True)
class Columns:
    """Covariates, among those whose values `suit`."""

    label: str
    help: str
    suit: Callable[[np.ndarray], bool] = lambda values: True
    several: bool = True
    needs_times: bool = False


FORM: dict[str, Choice | Columns] = {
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
        "Of a survey or a case-cohort sample; a weight of zero leaves a subject out",
        _is_number,
        several=False,
    ),
    "cluster": Columns(
        "Clusters",
        "Subjects who are not independent; several columns name one together",
        lambda values: _names_groups(values, len(values) // 2),
    ),
    "strata": Columns(
        "Compare only within",
        "Adjusts C for these. A survey's strata go under Clusters",
        _names_groups,
    ),
    "censoring_by": Columns(
        "Censoring depends on",
        "Each group gets its own censoring curve",
        _names_groups,
        needs_times=True,
    ),
}


def _option(name: str) -> Setting:
    def plain(state: Any, value: Any) -> Any:
        Options(**{name: value})
        return value

    own = {"direction": _direction, "horizon": _horizon, "by": _by}
    check = covariates if isinstance(FORM.get(name), Columns) else own.get(name, plain)
    return Setting(getattr(Options, name), check, of_data=check is not plain)


OPTIONS = {each.name: _option(each.name) for each in fields(Options) if each.name != "progress"}
# In what is on show, None stands for all, or for the first or the best.
SHARED = OPTIONS | {
    "subgroup": Setting({}, lambda state, x: subgroups.checked(state.dataset(), x) if x else {}),
    "versus": Setting(None, lambda state, names: labels("biomarker", state, names) or None),
    "markers": Setting(None, partial(labels, "biomarker")),
    "outcomes": Setting(None, partial(labels, "outcome")),
    "outcome": Setting(None, partial(label, "outcome")),
    "marker": Setting(None, partial(label, "biomarker")),
    "group": Setting(),
    "pair": Setting(None, _pair),
    "sort": Setting("c", one_of(SORTS), of_data=False),
    "only": Setting("all", one_of(FILTERS), of_data=False),
    "search": Setting("", of_type(str)),
}
# Where a user finds what a `Remedy` names.
CONTROLS = {name: f"{each.label}, in Method and design" for name, each in FORM.items()} | {
    "direction": "Method and design",
    "horizon": "Up to time",
    "by": "Side by side",
    "subgroup": "Subgroup",
    "versus": "Test only against, in Markers and outcomes",
}
