"""How a dataset holds its imputations.

`marker`, `marker_censoring` and each incomplete covariate lie on the dimension `imputation`. Two
masks say which values were filled in, and the dimension's own attrs say how. All three outlive a
choice of subjects or markers.
"""

import json
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.runtime.errors import InputError, Remedy

IMPUTATION = "imputation"
MARKER_MASK = "marker_imputed"  # subject x biomarker
COVARIATE_MASK = "covariate_imputed"  # subject x FILLED
FILLED = "imputed_covariate"  # labelled by the names under which those covariates are stored
RECORD = "record"

USE_OBSERVED = Remedy("use the observed values", "imputations", "the dataset before cw.impute")
CANNOT_POOL = (
    "This analysis cannot pool imputed values, and one imputation alone would pass guesses off as "
    "measurements."
)
OUTCOME_LEAKS = (
    "Imputed values were drawn with each subject's outcome in view, so a score of them would seem "
    "to predict that outcome, even in cross-validation."
)


def is_imputed(data: object) -> bool:
    return isinstance(data, xr.Dataset) and IMPUTATION in data.dims


def refuse_imputed(data: object, reason: str = CANNOT_POOL) -> None:
    """Stop an analysis that does not pool, which could only use one imputation."""
    if is_imputed(data):
        raise InputError(reason, USE_OBSERVED)


def attach_imputations(
    data: xr.Dataset, completed: Mapping[Hashable, np.ndarray], record: Mapping[str, Any]
) -> xr.Dataset:
    """Put `completed` values, with imputations on their first axis, in place of the observed."""
    imputed, masks = data.copy(), {}
    for name, values in completed.items():
        observed = data.variables[name]
        attrs = dict(observed.attrs)
        if isinstance(dtype := observed.dtype, pd.CategoricalDtype):  # which has one dimension
            attrs["categories"] = json.dumps(dtype.categories.tolist())
        imputed[name] = xr.Variable((IMPUTATION, *observed.dims), values, attrs)
        masks[name] = _is_missing(np.asarray(observed.values)) & ~_is_missing(values[0])
    imputed[MARKER_MASK] = ("subject", "biomarker"), masks.pop("marker")
    masks.pop("marker_censoring", None)
    if masks:
        imputed[COVARIATE_MASK] = ("subject", FILLED), np.column_stack(list(masks.values()))
        imputed.coords[FILLED] = np.array(list(masks), object)
    numbers = np.arange(1, len(completed["marker"]) + 1)
    return imputed.assign_coords({IMPUTATION: (IMPUTATION, numbers, {RECORD: json.dumps(record)})})


def imputation_record(data: xr.Dataset) -> dict[str, Any]:
    """How the imputations were made. It is empty for some that the user put together."""
    attrs = data.variables[IMPUTATION].attrs if IMPUTATION in data.variables else {}
    return dict(json.loads(attrs.get(RECORD, "{}")))


def filled_in(data: xr.Dataset, name: Hashable) -> xr.Variable:
    """Where a variable on the dimension `imputation` holds a value that was not observed."""
    variable = data.variables[name]
    # What the user computes from imputed values has no mask, but differs between imputations.
    differs = (variable != variable.isel({IMPUTATION: 0})) & variable.notnull()
    filled = differs.any(IMPUTATION)
    if name in ("marker", "marker_censoring") and MARKER_MASK in data.variables:
        return filled | (data.variables[MARKER_MASK] == 1)
    if COVARIATE_MASK in data.variables and name in data.get_index(FILLED):
        return filled | (data[COVARIATE_MASK].sel({FILLED: name}).variable == 1)
    return filled


def imputed_names(data: xr.Dataset) -> list[Hashable]:
    """The variables that lie on the dimension `imputation`."""
    on_it = (name for name, variable in data.variables.items() if IMPUTATION in variable.dims)
    return [name for name in on_it if name != IMPUTATION]


def count_filled(data: xr.Dataset) -> dict[str, int]:
    """For each marker or covariate that has any, the number of values that were imputed."""
    counts: dict[str, int] = {}
    for name in imputed_names(data):
        if name == "marker":
            by_marker = filled_in(data, name).sum("subject").values.ravel().tolist()
            counts |= dict(zip(map(str, data["biomarker"].values.ravel()), by_marker, strict=True))
        elif name != "marker_censoring":
            counts[given_name(data, name)] = int(filled_in(data, name).sum())
    return {name: count for name, count in counts.items() if count}


def given_name(data: xr.Dataset, stored: Hashable) -> str:
    """The user's name for the covariate that is stored under this one."""
    given = str(data.variables[stored].attrs.get("covariate", stored))
    # What is computed from a covariate inherits its attrs, and is stored after it.
    claims = (name for name, each in data.variables.items() if each.attrs.get("covariate") == given)
    own = given if given in data.variables and data[given].dims[-1:] == ("subject",) else None
    return given if stored == (own or next(claims, stored)) else str(stored)


def stored_names(data: xr.Dataset, covariates: Collection[str]) -> list[Hashable]:
    """The variables that hold these covariates."""
    by_subject = (name for name, each in data.variables.items() if each.dims[-1:] == ("subject",))
    return [name for name in by_subject if given_name(data, name) in covariates]


def observed_data(data: xr.Dataset, only: Collection[Hashable] | None = None) -> xr.Dataset:
    """The dataset as it was observed, with its missing values. Plain data come back as they are.

    With `only`, just those variables are put back, and the others keep their imputations.
    """
    if not is_imputed(data):
        return data
    observed = data.copy()
    for name in imputed_names(data):
        if only is None or name in only:
            first, filled = data.variables[name].isel({IMPUTATION: 0}), filled_in(data, name)
            blank = 0 if name == "marker_censoring" else _missing_value(first.dtype)
            values = np.where(filled.transpose(*first.dims).values, blank, first.values)
            observed[name] = xr.Variable(first.dims, values, first.attrs)
    if only is not None:
        return observed
    return without_masks(observed).drop_vars(IMPUTATION, errors="ignore")


def without_masks(data: xr.Dataset) -> xr.Dataset:
    return data.drop_vars([MARKER_MASK, COVARIATE_MASK, FILLED], errors="ignore")


def _is_missing(values: np.ndarray) -> np.ndarray:
    """Files have no missing value for text, and give it back empty."""
    missing = pd.isna(values)
    return missing | (values == "") if values.dtype.kind in "OUT" else missing


def _missing_value(dtype: np.dtype) -> Any:
    if dtype.kind in "mM":
        return np.array("NaT", dtype)
    return "" if dtype.kind in "UT" else np.nan
