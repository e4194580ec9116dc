"""The labelled dataset that every analysis takes, and the one check of it."""

import json
import re
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.cells.classes import order_classes
from concordwidgets.data.cells.forms import as_printed
from concordwidgets.data.imputed import refuse_imputed
from concordwidgets.data.limits import check_limits
from concordwidgets.data.messages import quote, quote_all, unknown
from concordwidgets.data.survey import design_variables
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

TIME_TO_EVENT = "time to event"
UNCENSORED = "uncensored"

LABELLED = ("subject", "biomarker", "outcome")
# `where` leaves subjects with no status. `validate` gives them one, and notes that it did.
BLANKED_ATTR = "has_blanked_subjects"
DIMENSIONS = {
    "marker": ("subject", "biomarker"),
    "marker_censoring": ("subject", "biomarker"),
    "response": ("subject", "outcome"),
    "event": ("subject", "outcome"),
    "entry_time": ("subject", "outcome"),
}
CODE_COORDINATES = ("levels", "event_codes", "competing_codes", "censored_codes")
OUTCOME_COORDINATES = ("kind", *CODE_COORDINATES, "time_unit")
RESERVED = frozenset({*LABELLED, *DIMENSIONS, *OUTCOME_COORDINATES})
GRADES_ATTR = "grades"  # of `marker`
# Stored datasets may have covariates of these names.
SHARED_NAMES = ("entry_time", "time_unit")


def validate(data: xr.Dataset) -> xr.Dataset:
    """The dataset in standard form, or an error that says what is wrong with it.

    Chunked markers are not read, and stay on disk.
    """
    if not isinstance(data, xr.Dataset):
        raise TypeError(
            f"Expected a dataset, not a {type(data).__name__}. Make one with "
            "cw.dataset(table, biomarkers=..., outcomes=...)."
        )
    refuse_imputed(data)
    if not _is_standard(data):
        data = _standardise(data)
    _check_labels(data)
    _check_outcomes(data)
    check_limits(data)
    return data


def covariate_names(data: xr.Dataset) -> list[str]:
    """The covariates, by the names that the user gave them."""
    return list(_covariates(data))


def covariate(data: xr.Dataset, name: str) -> np.ndarray:
    """One covariate's values; the missing ones are those where `pd.isna`."""
    values = as_printed(np.asarray(_covariate_variable(data, name).values))
    if values.dtype.kind in "OUT":
        # Files have no missing value for text, and give it back empty.
        values = values.astype(object)
        if pd.api.types.infer_dtype(values, skipna=False) != "string":  # quicker than `pd.isna`
            values[pd.isna(values)] = ""
        values[values == ""] = np.nan
    return values


def categories(data: xr.Dataset, name: str) -> pd.Categorical:
    """A covariate as the categories that occur, in their declared order or else sorted.

    Ranges such as "20-50" are sorted by their numbers. It is `ordered` if they are ranges or an
    order was declared, and the `codes` of missing values are -1.
    """
    variable, values = _covariate_variable(data, name), covariate(data, name)
    if values.dtype.kind == "f" and (np.abs(values) >= 2**53).any():
        raise InputError(
            f"The labels in {quote(name)} are decimal numbers so long that their last digits are "
            "lost, which may have merged some.",
            Remedy("read the column from its file as text"),
        )
    codes, seen = pd.factorize(values, sort=True)
    if isinstance(variable.dtype, pd.CategoricalDtype):
        declared = list(variable.dtype.categories)
    else:
        declared = json.loads(variable.attrs.get("categories", "[]"))
    found = pd.Categorical.from_codes(codes, pd.Index(seen, dtype=seen.dtype))
    place = {category: place for place, category in enumerate(declared)}
    # What is computed from a covariate inherits its attrs, but has other values.
    if not declared or seen.dtype == bool or not all(each in place for each in seen):
        classes = order_classes(seen) if seen.dtype == object else None
        return found.reorder_categories(classes, ordered=True) if classes else found
    order = np.argsort([place[each] for each in seen])
    return found.reorder_categories(found.categories[order], ordered=True)


def number_grades(labels: Sequence[object], values: np.ndarray) -> dict[str, float]:
    """Give each label's number.

    Words are numbered from 0, but the labels of a Stata or SPSS file keep its own codes.
    """
    numbers = np.unique(values[~np.isnan(values)])
    if np.isin(numbers, np.arange(len(labels))).all():
        numbers = np.arange(len(labels), dtype=np.float64)
    if len(numbers) != len(labels):
        return {}
    return dict(zip(map(str, labels), numbers.tolist(), strict=True))


def marker_grades(data: xr.Dataset) -> dict[str, dict[str, float]]:
    """The number of each grade, for the markers that have grades.

    They were recorded on reading, so they hold when a selection leaves out a grade.
    """
    return json.loads(data.variables["marker"].attrs.get(GRADES_ATTR, "{}"))


def entry_times(data: xr.Dataset) -> list[np.ndarray | None]:
    """For each outcome of a validated dataset, its subjects' delayed entries, or None."""
    if "entry_time" not in data.variables:
        return [None] * data.sizes["outcome"]
    entries = data.variables["entry_time"].values.T
    return [None if np.isnan(entry).all() else entry for entry in entries]


def escape_name(name: str, taken: Collection[Hashable]) -> str:
    """A name that netCDF and zarr accept and that is not `taken`."""
    stored = re.sub(r"^[\W_]+|[^\w.\-]", "_", name).lstrip("_")[:60] or "unnamed"
    while stored in taken:
        stored += "_"
    return stored


def as_index(labels: np.ndarray, name: str | None = None) -> pd.Index:
    """Labels for a dimension, with text held as objects."""
    return pd.Index(labels, dtype=object if labels.dtype.kind in "OU" else None, name=name)


def _covariate_variable(data: xr.Dataset, name: str) -> xr.Variable:
    stored = _covariates(data)
    if name not in stored and name not in stored.values():
        raise unknown("covariate", name, stored)
    return data.variables[stored.get(name, name)]


def _covariates_with_shared_names(data: xr.Dataset) -> list[str]:
    """The covariates that are stored under one of the `SHARED_NAMES`."""
    found = [x for x in SHARED_NAMES if x in data.variables and data[x].dims == ("subject",)]
    # Selecting one outcome also leaves its entry times on the subjects alone.
    selected = "outcome" not in data.dims and "entry_time" in data.data_vars
    return [name for name in found if not (selected and name == "entry_time")]


def _covariates(data: xr.Dataset) -> dict[str, Hashable]:
    stored: dict[str, Hashable] = {}
    others = {*RESERVED, *design_variables(data)}.difference(_covariates_with_shared_names(data))
    for name, variable in data.variables.items():
        if variable.dims == ("subject",) and name not in others:
            # What is computed from a covariate inherits its attrs, but is not that covariate.
            given = str(variable.attrs.get("covariate", name))
            own = given not in stored and str(name).rstrip("_") == escape_name(given, ()).rstrip(
                "_"
            )
            stored[given if own else str(name)] = name
    return stored


def _is_standard(data: xr.Dataset) -> bool:
    variables = data.variables
    times = [name for name in ("response", "entry_time") if name in variables]
    return (
        all(name in variables for name in ("marker", "response", "event", "kind"))
        and all(isinstance(variables.get(dim), xr.IndexVariable) for dim in LABELLED)
        and all(variables[n].dims == dims for n, dims in DIMENSIONS.items() if n in variables)
        and all(variables[n].dims == ("outcome",) for n in OUTCOME_COORDINATES if n in variables)
        and variables["marker"].dtype.kind == "f"
        and all(variables[name].dtype == np.float64 for name in times)
        and variables["event"].dtype == np.int8
        and all(type(variables[name].data) is np.ndarray for name in (*times, "event", "kind"))
    )


def _standardise(data: xr.Dataset) -> xr.Dataset:
    for name in ("marker", "response"):
        if name not in data.variables:
            raise ValueError(
                f"The dataset has no variable {name!r} on {DIMENSIONS[name]}. "
                "Pass the data from cw.dataset, not a result."
            )
    for name in _covariates_with_shared_names(data):
        moved = data[name].assign_attrs(covariate=name).variable
        data = data.drop_vars(name).assign_coords({escape_name(name, data.variables): moved})
    data = _with_dimensions(data)
    # All but the markers is small, and every analysis reads it.
    for label, variable in list(data.variables.items()):
        if variable.chunks is not None and "biomarker" not in variable.dims:
            data[label] = variable.compute()
    if data["marker"].dtype.kind != "f":
        data["marker"] = data["marker"].astype(np.float64)
    if "event" not in data:
        if "kind" in data.variables and (data["kind"] == TIME_TO_EVENT).any():
            raise ValueError("A time to event needs the variable 'event' (1 observed, 0 censored).")
        for label, variable in data.variables.items():
            beside = label not in DIMENSIONS and set(variable.dims) == {"subject", "outcome"}
            if beside and "kind" not in data.variables:
                raise ValueError(
                    f"The dataset has {label!r} but no 'event'. If that is the status, call it "
                    f"'event' (1 observed, 0 censored); if not, give the 'kind' {UNCENSORED!r}."
                )
        data["event"] = xr.ones_like(data["response"], dtype=np.int8)

    for name in {"response", "entry_time"} & set(data.variables):
        times = as_printed(data[name].values).astype(np.float64)
        data[name] = data.variables[name].copy(data=times)
    response = data["response"].values
    event = data["event"].values.astype(np.float64)
    present = ~np.isnan(response)
    _refuse_subjects(data, present & np.isnan(event), "has a response but no 'event' code")
    _refuse_subjects(
        data,
        present & ~np.isin(event, (CENSORED, EVENT, COMPETING)),
        "has an 'event' other than 0, 1 or 2",
    )
    if "kind" not in data.variables:
        censored = (present & (event != 1)).any(axis=0)
        kinds = np.where(censored, TIME_TO_EVENT, UNCENSORED).astype(object)
        data = data.assign_coords(kind=("outcome", kinds))
    if np.isnan(event).all(axis=1).any():
        data = data.assign_attrs({BLANKED_ATTR: 1})
    event = np.where(present, event, data["kind"].values == UNCENSORED)
    data["event"] = data.variables["event"].copy(data=event.astype(np.int8))
    return data


def _with_dimensions(data: xr.Dataset) -> xr.Dataset:
    """Every variable on its own dimensions, with those that a scalar `sel` took put back."""
    variables = dict(data.variables)
    expected: dict[str, tuple[str, ...]] = {
        **DIMENSIONS,
        **dict.fromkeys(OUTCOME_COORDINATES, ("outcome",)),
        **{name: (name,) for name in ("biomarker", "outcome")},
    }
    for name, dims in expected.items():
        if name not in variables:
            continue
        variable = variables[name]
        absent = set(dims) - set(variable.dims)
        if set(variable.dims) - set(dims) or "subject" in absent or absent & set(data.dims):
            raise ValueError(
                f"{name!r} must have the dimensions {dims}, but has {variable.dims}. "
                "A condition given to `where` should vary by subject alone."
            )
        if name in DIMENSIONS and variable.dtype.kind not in "fiub":
            raise ValueError(f"{name!r} must hold numbers, but holds {variable.dtype}.")
        if variable.dims != dims:
            variables[name] = variable.set_dims(dims)
    labels = {*data.coords, *OUTCOME_COORDINATES} - set(DIMENSIONS)
    data = xr.Dataset(
        {name: variable for name, variable in variables.items() if name not in labels},
        {name: variable for name, variable in variables.items() if name in labels},
        data.attrs,
    )
    unlabelled = set(LABELLED) - set(data.coords)
    return data.assign_coords({name: np.arange(data.sizes[name]) for name in unlabelled})


def _check_labels(data: xr.Dataset) -> None:
    for name in LABELLED:
        if len(index := data.get_index(name)) == 0:
            raise ValueError(f"The dataset has no {name}s.")
        if not index.is_unique:
            repeated = index[index.duplicated()].unique()
            raise ValueError(f"Each {name} must occur once; repeated: {quote_all(repeated)}.")


def _check_outcomes(data: xr.Dataset) -> None:
    variables = data.variables
    response, event = variables["response"].values, variables["event"].values
    kinds = variables["kind"].values.tolist()
    for column, (kind, entry) in enumerate(zip(kinds, entry_times(data), strict=True)):
        values, codes = response[:, column], event[:, column]
        if kind == TIME_TO_EVENT:
            faults = {
                "has a negative or infinite time": (values < 0) | (values == np.inf),
                "has an 'event' other than 0, 1 or 2": codes.view(np.uint8) > 2,
            }
        elif kind == UNCENSORED:
            faults = {"is uncensored but has an 'event' other than 1": codes != 1}
        else:
            raise ValueError(f"'kind' must be {TIME_TO_EVENT!r} or {UNCENSORED!r}, not {kind!r}.")
        if entry is not None:
            faults |= {
                "is uncensored but has an entry time": np.isfinite(entry) & (kind == UNCENSORED),
                "has a missing or negative entry time": ~(entry >= 0),
                "has an entry at or after the exit": entry >= values,
            }
        for fault, rows in faults.items():
            if rows.any():
                _refuse_subjects(
                    data.isel(outcome=[column]), (rows & ~np.isnan(values))[:, None], fault
                )


def _refuse_subjects(data: xr.Dataset, faulty: np.ndarray, fault: str) -> None:
    if faulty.any():
        column = faulty.any(axis=0).argmax()
        outcome = quote_all([data["outcome"].values[column]])
        subjects = quote_all(data["subject"].values[faulty[:, column]])
        raise InputError(f"Outcome {outcome} {fault}, for subjects {subjects}.")
