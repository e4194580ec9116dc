"""Read a regression's predictors, responses and groups from the dataset."""

import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.design import classes
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import as_entered, quote, quote_all, unknown
from concordwidgets.data.times import time_units
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

Names = Hashable | Iterable[Hashable] | None

MOST_GROUPS_OF_BY = 50


class ResponseColumn(NamedTuple):
    name: Any
    y: np.ndarray
    modelled: str = ""  # In a logistic regression, the value whose odds are modelled.


def list_names(names: Names) -> list[Any]:
    if isinstance(names, xr.DataArray | np.ndarray):
        names = np.asarray(names).ravel().tolist()
    return list(dict.fromkeys(as_list(names)))


def labels(data: xr.Dataset, dimension: str) -> list[Any]:
    return data.variables[dimension].values.tolist()


def read_groups(
    data: xr.Dataset, present: np.ndarray, by: list[Any]
) -> tuple[np.ndarray | None, np.ndarray]:
    """Each subject's group, and the groups' labels. One of under five is -1, and has no label."""
    if not by:
        return None, np.array([""], object)
    group, names = classes(data, present, "by", by)
    large = np.bincount(group[present], minlength=len(names)) >= FEWEST_TO_NAME
    if len(names) > MOST_GROUPS_OF_BY or not large.any():
        raise InputError(
            f"{quote_all(by)} puts {present.sum():,} subjects in {len(names):,} groups. There may "
            f"be at most {MOST_GROUPS_OF_BY}, and a group needs {FEWEST_TO_NAME} subjects.",
            Remedy("choose a covariate with a few categories", "by"),
        )
    number = np.where(large, np.cumsum(large) - 1, -1)
    return np.where(present, number[group], -1), names[large]


def read_predictors(data: xr.Dataset, names: Sequence[Any]) -> tuple[Any, Any]:
    """Values on (predictor, subject), which may be chunked, and their censoring.

    That is -1 below the value, 0 observed, +1 above it, or COMPETING.
    """
    biomarkers = {name: k for k, name in enumerate(labels(data, "biomarker"))}
    outcomes, variables = labels(data, "outcome"), data.variables
    for name in names:
        if name not in biomarkers and name not in outcomes:
            raise unknown("possible predictor", name, [*biomarkers, *outcomes])
    is_marker = np.array([name in biomarkers for name in names])
    parts = []
    if is_marker.any():
        columns: Any = [biomarkers[name] for name in names if name in biomarkers]
        if columns == list(range(len(biomarkers))):
            columns = slice(None)
        x = variables["marker"].data.T[columns]
        if "marker_censoring" in variables:
            sides = variables["marker_censoring"].data.T[columns]  # NaN where `where` blanked
            parts.append((x, np.nan_to_num(sides) if sides.dtype.kind == "f" else sides))
        else:  # No value is censored, and saying so must take no memory.
            in_memory = isinstance(x, np.ndarray)
            none = np.broadcast_to(np.int8(0), x.shape) if in_memory else np.zeros_like(x, np.int8)
            parts.append((x, none))
    if not is_marker.all():
        columns = [outcomes.index(name) for name in names if name not in biomarkers]
        for column in columns:
            if layout.entry_times(data)[column] is not None:
                raise InputError(
                    f"The predictor {quote(outcomes[column])} has delayed entry, which a "
                    "regression on it cannot allow for.",
                    Remedy("choose another predictor", "predictors"),
                )
        event = variables["event"].values.T[columns]
        flags = np.where(event == COMPETING, COMPETING, event == CENSORED).astype(np.int8)
        parts.append((variables["response"].values.T[columns], flags))
    if len(parts) == 1:
        return parts[0]
    as_named = np.argsort(np.argsort(~is_marker, kind="stable"))
    x, flags = (np.concatenate(both)[as_named] for both in zip(*parts, strict=True))
    return x, flags


def time_units_of(data: xr.Dataset, names: Sequence[Any]) -> list[str]:
    """Give each time to an event its unit, or else "units". Any other predictor gets ""."""
    markers = set(labels(data, "biomarker"))
    outcomes = zip(labels(data, "outcome"), labels(data, "kind"), time_units(data), strict=True)
    timed = {name: unit or "units" for name, kind, unit in outcomes if kind == layout.TIME_TO_EVENT}
    return ["" if name in markers else timed.get(name, "") for name in names]


def read_responses(data: xr.Dataset, names: Names, family: str, event: Any) -> list[ResponseColumn]:
    """The named responses, or every uncensored outcome that suits the family."""
    chosen = list_names(names)
    if names is None:
        kinds = zip(labels(data, "outcome"), labels(data, "kind"), strict=True)
        chosen = [name for name, kind in kinds if kind == layout.UNCENSORED]
    if not chosen:
        raise InputError(
            "There is no response.", Remedy("name an uncensored outcome or marker", "responses")
        )
    for name in event if isinstance(event, Mapping) else ():
        if name not in chosen:
            raise unknown("response", name, chosen)
    responses, faults = [], []
    for name in chosen:
        y, censored = read_measurements(data, name, "response")
        if censored.any():
            raise InputError(
                f"The response {quote(name)} is censored, for subjects "
                f"{quote_all(data['subject'].values[censored])}.",
                Remedy("choose a response that is not", "responses"),
            )
        try:
            yes = event.get(name) if isinstance(event, Mapping) else event
            responses.append(_code_response(data, name, y, family, yes))
        except InputError as fault:
            faults.append(fault)
    if faults and (names is not None or isinstance(event, Mapping) or not responses):
        raise faults[0]
    return responses


def _code_response(
    data: xr.Dataset, name: Any, y: np.ndarray, family: str, yes: Any
) -> ResponseColumn:
    def refuse(bad: np.ndarray, model: str, needed: str, *remedies: Remedy) -> None:
        if (bad := bad & ~np.isnan(y)).any():
            raise InputError(
                f"In a {model} regression the response {quote(name)} must be {needed}, but is "
                f"{quote(y[bad][0])} for subject {quote(data['subject'].values[bad][0])}.",
                *remedies,
                Remedy("choose another model", "family"),
            )

    if family == "poisson":
        refuse(y < 0, "Poisson", "a count")
        if len(pair := pd.unique(y[~np.isnan(y)])) == 2 and set(pair) != {0, 1}:
            raise InputError(
                f"The response {quote(name)} has only the values {quote_all(np.sort(pair))}, so it "
                "is a yes or no, and not a count.",
                Remedy("fit a logistic model", "family", 'family="binomial"', "binomial"),
                Remedy("code it as 0 and 1, for risk ratios"),
            )
    if family != "binomial":
        return ResponseColumn(name, y)
    levels = levels_of(data, name)
    values = np.sort(pd.unique(y[~np.isnan(y)]))
    if yes is None or len(values) > 2:
        say = Remedy("say which value is the yes", "event", f"event={quote(values.max(initial=0))}")
        refuse((y != 0) & (y != 1), "logistic", "0 or 1", *[say] if len(values) == 2 else [])
        return ResponseColumn(name, y, str(levels[1]) if levels else "1")
    codes = dict(enumerate(levels)) if levels else {value: as_entered(value) for value in values}
    for code, label in codes.items():
        if label == yes or str(label) == str(as_entered(yes)):
            return ResponseColumn(name, np.where(np.isnan(y), np.nan, y == code), str(label))
    raise InputError(
        f"The response {quote(name)} has no value {quote(yes)}.",
        Remedy(f"choose one of {quote_all(codes.values())}", "event"),
    )


def levels_of(data: xr.Dataset, name: Any) -> list[Any]:
    """The labels of a graded outcome, which is scored by its place among them."""
    outcomes = labels(data, "outcome")
    if name not in outcomes or "levels" not in data.variables:
        return []
    return json.loads(labels(data, "levels")[outcomes.index(name)] or "[]")


def read_measurements(data: xr.Dataset, name: Any, role: str) -> tuple[np.ndarray, np.ndarray]:
    """An outcome, or else a marker: its values, and which of them are censored."""
    variables, outcomes = data.variables, labels(data, "outcome")
    if name in outcomes:
        column = outcomes.index(name)
        values = variables["response"].values[:, column]
        censored = variables["event"].values[:, column] != EVENT
    elif name in (biomarkers := labels(data, "biomarker")):
        column = biomarkers.index(name)
        values = variables["marker"][:, column].values
        censored = np.zeros(len(values), bool)
        if "marker_censoring" in variables:
            censored = np.abs(variables["marker_censoring"][:, column].values) == 1
    else:
        raise unknown(f"possible {role}", name, [*outcomes, *biomarkers])
    refuse_infinite(values, f"The {role} {quote(name)}", variables["subject"].values)
    return np.ascontiguousarray(values, np.float64), censored & ~np.isnan(values)


def refuse_infinite(values: np.ndarray, what: str, subjects: np.ndarray) -> None:
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{what} is {values[infinite][0]} for subjects {quote_all(subjects[infinite])}, and a "
            "regression needs finite values.",
            Remedy("if it is the log of 0, mark it as under a detection limit"),
        )
