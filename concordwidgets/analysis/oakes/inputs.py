"""From the labelled dataset to the predictors, responses and covariate terms of a regression."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.messages import listed, shown, unknown

Names = Hashable | Iterable[Hashable] | None
Coding = dict[str, list[str] | None]  # Each covariate's categories, or None for a number.

MOST_CATEGORIES = 100
COMPETING = 2  # Among censoring codes: right-censored by a competing event.


class Predictors(NamedTuple):
    """Some of the predictors, as (predictor, subject) arrays that may be chunked."""

    places: np.ndarray  # In the list of all of them.
    x: Any
    censoring: Any


class Covariates(NamedTuple):
    coding: Coding
    z: np.ndarray  # (term, subject), NaN where missing
    strata: np.ndarray | None


def as_list(names: Names) -> list[Any]:
    if names is None:
        return []
    if isinstance(names, xr.DataArray | np.ndarray):
        names = np.asarray(names).ravel().tolist()
    each = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return list(dict.fromkeys(each))


def labels(data: xr.Dataset, dimension: str) -> list[Any]:
    return data.variables[dimension].values.tolist()


def read_predictors(data: xr.Dataset, names: Sequence[Any]) -> list[Predictors]:
    """The biomarkers among the names, and then the outcomes."""
    biomarkers = {name: k for k, name in enumerate(labels(data, "biomarker"))}
    outcomes = labels(data, "outcome")
    for name in names:
        if name not in biomarkers and name not in outcomes:
            raise unknown("possible predictor", name, [*biomarkers, *outcomes])
    is_marker = np.array([name in biomarkers for name in names])
    parts = []
    if is_marker.any():
        columns: Any = [biomarkers[name] for name in names if name in biomarkers]
        if columns == list(range(len(biomarkers))):
            columns = slice(None)
        censoring = data.variables.get("marker_censoring")
        x = data.variables["marker"].data.T[columns]
        flags = None if censoring is None else censoring.data.T[columns]
        parts.append(Predictors(np.flatnonzero(is_marker), x, flags))
    if not is_marker.all():
        columns = [outcomes.index(name) for name in names if name not in biomarkers]
        event = data.variables["event"].values.T[columns]
        flags = np.where(event == 2, COMPETING, event == 0).astype(np.int8)
        x = data.variables["response"].values.T[columns]
        parts.append(Predictors(np.flatnonzero(~is_marker), x, flags))
    return parts


def read_responses(data: xr.Dataset, names: Names, family: str) -> dict[Any, np.ndarray]:
    """The named responses, or every uncensored outcome that suits the family."""
    chosen = as_list(names)
    if names is None:
        kinds = zip(labels(data, "outcome"), labels(data, "kind"), strict=True)
        chosen = [name for name, kind in kinds if kind == layout.UNCENSORED]
    if not chosen:
        raise ValueError(
            "There is no response. Name an uncensored outcome or biomarker in `responses=`."
        )
    responses, faults = {}, []
    for name in chosen:
        y = _uncensored(data, name, "response")
        bad = np.zeros(len(y), bool)
        if family == "binomial":
            bad, needed = (y != 0) & (y != 1), "0 or 1"
        elif family == "poisson":
            bad, needed = y < 0, "a count"
        if (bad := bad & ~np.isnan(y)).any():
            faults.append(
                f"With family={family!r} the response {shown(name)} must be {needed}, but is "
                f"{shown(y[bad][0])} for subject {shown(data['subject'].values[bad][0])}."
            )
        else:
            responses[name] = y
    if faults and (names is not None or not responses):
        raise ValueError(faults[0])
    return responses


def read_covariates(
    data: xr.Dataset, names: Names, strata: Names, categorical: Names, blank: np.ndarray
) -> Covariates:
    """Strata are adjusted for too: were they not, their effects would bias the slope.

    `blank` rows are in no fit, as after `where`. A category of theirs must not be the reference.
    """
    adjusting, stratifying, categories = as_list(names), as_list(strata), as_list(categorical)
    coding: Coding = {}
    columns = {}
    for name in as_list([*adjusting, *stratifying]):
        values = _covariate(data, name)
        if values.dtype.kind in "mM":
            raise ValueError(f"Covariate {shown(name)} holds dates or durations. Make it a number.")
        if values.dtype.kind in "fiub" and name in adjusting and name not in categories:
            refuse_infinite(values, f"Covariate {shown(name)}", data.variables["subject"].values)
            coding[str(name)] = None
        else:
            values = np.where(blank, np.nan, values.astype(object))
            found = pd.Categorical(values).categories
            if len(found) > MOST_CATEGORIES:
                raise ValueError(
                    f"Covariate {shown(name)} has {len(found):,} categories ({listed(found, 3)}), "
                    f"and the limit is {MOST_CATEGORIES}. Is it an identifier, or a number as text?"
                )
            coding[str(name)] = [category(value) for value in found]
        columns[str(name)] = values
    for name in categories:
        if str(name) not in coding:
            raise ValueError(f"`categorical` names {shown(name)}, which is not in `covariates`.")

    codes = None
    if stratifying:
        frame = pd.DataFrame({name: columns[str(name)] for name in stratifying})
        codes = frame.groupby(stratifying).ngroup().fillna(-1).to_numpy(np.int64)
        if codes.max() >= MOST_CATEGORIES:
            raise ValueError(
                f"There are {codes.max() + 1:,} strata; the limit is {MOST_CATEGORIES}."
            )
    blocks = [encode(name, values, coding[name]) for name, values in columns.items()]
    return Covariates(
        coding, np.concatenate([np.empty((0, data.sizes["subject"])), *blocks]), codes
    )


def category(value: Any) -> str:
    return value if isinstance(value, str) else shown(value)


def term_names(name: str, categories: list[str] | None) -> list[str]:
    return [name] if categories is None else [f"{name}={each}" for each in categories[1:]]


def encode(name: str, values: np.ndarray, categories: list[str] | None) -> np.ndarray:
    """A covariate's terms: itself, or an indicator of each category but the first."""
    if categories is None:
        return np.asarray(values, np.float64)[None]
    codes, found = pd.factorize(values)
    for value in found:
        if category(value) not in categories:
            raise unknown(f"{name!r} value", value, categories)
    places = np.array([*(categories.index(category(value)) for value in found), -1])[codes]
    return np.where(places < 0, np.nan, places == np.arange(1, len(categories))[:, None])


def refuse_infinite(values: np.ndarray, what: str, subjects: np.ndarray) -> None:
    if (infinite := np.isinf(values)).any():
        raise ValueError(
            f"{what} is {values[infinite][0]} for subjects {listed(subjects[infinite])}, and a "
            "regression needs finite values. If it is the log of 0, mark it as below a limit."
        )


def _covariate(data: xr.Dataset, name: Any) -> np.ndarray:
    if name not in layout.covariate_names(data) and (
        name in labels(data, "biomarker") or name in labels(data, "outcome")
    ):
        return _uncensored(data, name, "covariate")
    return layout.covariate(data, name)


def _uncensored(data: xr.Dataset, name: Any, role: str) -> np.ndarray:
    variables, outcomes = data.variables, labels(data, "outcome")
    if name in outcomes:
        column = outcomes.index(name)
        values = variables["response"].values[:, column]
        censored = variables["event"].values[:, column] != 1
    elif name in (biomarkers := labels(data, "biomarker")):
        column = biomarkers.index(name)
        values = variables["marker"][:, column].values
        censored = np.zeros(len(values), bool)
        if "marker_censoring" in variables:
            censored = np.abs(variables["marker_censoring"][:, column].values) == 1
    else:
        raise unknown(f"possible {role}", name, [*outcomes, *biomarkers])
    subjects = variables["subject"].values
    if (censored := censored & ~np.isnan(values)).any():
        raise ValueError(
            f"The {role} {shown(name)} is censored, for subjects {listed(subjects[censored])}. "
            "Only a predictor may be censored."
        )
    refuse_infinite(values, f"The {role} {shown(name)}", subjects)
    return np.ascontiguousarray(values, np.float64)
