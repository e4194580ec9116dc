"""The labelled dataset that every analysis takes, and the one check of it."""

import re
from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.messages import listed, unknown

TIME_TO_EVENT = "time to event"
UNCENSORED = "uncensored"

DIMENSIONS = {
    "marker": ("subject", "biomarker"),
    "marker_censoring": ("subject", "biomarker"),
    "response": ("subject", "outcome"),
    "event": ("subject", "outcome"),
}
OUTCOME_COORDINATES = ("kind", "levels", "event_codes", "competing_codes", "censored_codes")
RESERVED = frozenset({"subject", "biomarker", "outcome", *DIMENSIONS, *OUTCOME_COORDINATES})


def validate(data: xr.Dataset) -> xr.Dataset:
    """The dataset in standard form, or an error that says what is wrong with it.

    Markers are never read, so chunked ones stay on disk.
    """
    if not isinstance(data, xr.Dataset):
        raise TypeError(
            f"Expected a dataset, not a {type(data).__name__}. Make one with "
            "cw.dataset(table, biomarkers=..., outcomes=...)."
        )
    if not _is_standard(data):
        data = _standardised(data)
    _check_labels(data)
    _check_outcomes(data)
    return data


def covariate_names(data: xr.Dataset) -> list[str]:
    """The covariates, by the names that the user gave them."""
    return list(_covariates(data))


def covariate(data: xr.Dataset, name: str) -> np.ndarray:
    """One covariate's values; the missing ones are those where `pd.isna`."""
    stored = _covariates(data)
    if name in stored:
        variable = stored[name]
    elif name in stored.values():
        variable = name
    else:
        raise unknown("covariate", name, stored)
    values = np.asarray(data.variables[variable].values)
    if values.dtype.kind in "OUT":
        # Files have no missing value for text, and give it back empty.
        values = values.astype(object)
        values[pd.isna(values)] = ""
        values[values == ""] = np.nan
    return values


def escaped(name: str, taken: Collection[Hashable]) -> str:
    """A name that netCDF and zarr accept and that is not `taken`."""
    stored = re.sub(r"^[\W_]+|[^\w.\-]", "_", name).lstrip("_")[:60] or "unnamed"
    while stored in taken:
        stored += "_"
    return stored


def as_index(labels: np.ndarray) -> pd.Index:
    """Labels for a dimension. Given a plain array, xarray would import dask to inspect it."""
    return pd.Index(labels, dtype=object if labels.dtype.kind in "OU" else None)


def _covariates(data: xr.Dataset) -> dict[str, Hashable]:
    stored: dict[str, Hashable] = {}
    for name, variable in data.variables.items():
        if variable.dims == ("subject",) and name not in RESERVED:
            # What is computed from a covariate inherits its attrs, but is not that covariate.
            given = str(variable.attrs.get("covariate", name))
            own = given not in stored and str(name).rstrip("_") == escaped(given, ()).rstrip("_")
            stored[given if own else str(name)] = name
    return stored


def _is_standard(data: xr.Dataset) -> bool:
    variables = data.variables
    needed = ("marker", "response", "event", "kind", "subject", "biomarker", "outcome")
    return (
        all(name in variables for name in needed)
        and all(variables[n].dims == dims for n, dims in DIMENSIONS.items() if n in variables)
        and variables["kind"].dims == ("outcome",)
        and variables["marker"].dtype.kind == "f"
        and variables["response"].dtype == np.float64
        and variables["event"].dtype == np.int8
        and all(type(variables[name].data) is np.ndarray for name in ("response", "event", "kind"))
    )


def _standardised(data: xr.Dataset) -> xr.Dataset:
    for name in ("marker", "response"):
        if name not in data.variables:
            raise ValueError(
                f"The dataset has no variable {name!r} on {DIMENSIONS[name]}. "
                "Pass the data from cw.dataset, not a result."
            )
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
            beside = label != "response" and set(variable.dims) == {"subject", "outcome"}
            if beside and "kind" not in data.variables:
                raise ValueError(
                    f"The dataset has {label!r} but no 'event'. If that is the status, call it "
                    f"'event' (1 observed, 0 censored); if not, give the 'kind' {UNCENSORED!r}."
                )
        data["event"] = xr.ones_like(data["response"], dtype=np.int8)

    response = data["response"].values.astype(np.float64)
    event = data["event"].values.astype(np.float64)
    present = ~np.isnan(response)
    _refuse(data, present & np.isnan(event), "has a response but no 'event' code")
    _refuse(data, present & ~np.isin(event, (0, 1, 2)), "has an 'event' other than 0, 1 or 2")
    if "kind" not in data.variables:
        censored = (present & (event != 1)).any(axis=0)
        kinds = np.where(censored, TIME_TO_EVENT, UNCENSORED).astype(object)
        data = data.assign_coords(kind=("outcome", kinds))
    event = np.where(present, event, data["kind"].values == UNCENSORED)
    data["response"] = data.variables["response"].copy(data=response)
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
    unlabelled = {"subject", "biomarker", "outcome"} - set(data.coords)
    return data.assign_coords({name: np.arange(data.sizes[name]) for name in unlabelled})


def _check_labels(data: xr.Dataset) -> None:
    indexes = data.xindexes
    for name in ("subject", "biomarker", "outcome"):
        index = indexes[name].to_pandas_index() if name in indexes else pd.Index(data[name].values)
        if len(index) == 0:
            raise ValueError(f"The dataset has no {name}s.")
        if not index.is_unique:
            repeated = index[index.duplicated()].unique()
            raise ValueError(f"Each {name} must occur once; repeated: {listed(repeated)}.")


def _check_outcomes(data: xr.Dataset) -> None:
    variables = data.variables
    response, event = variables["response"].values, variables["event"].values
    for column, kind in enumerate(variables["kind"].values.tolist()):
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
        for fault, rows in faults.items():
            if rows.any():
                _refuse(data.isel(outcome=[column]), (rows & ~np.isnan(values))[:, None], fault)


def _refuse(data: xr.Dataset, cells: np.ndarray, fault: str) -> None:
    if cells.any():
        column = cells.any(axis=0).argmax()
        outcome = listed([data["outcome"].values[column]])
        subjects = listed(data["subject"].values[cells[:, column]])
        raise ValueError(f"Outcome {outcome} {fault}, for subjects {subjects}.")
