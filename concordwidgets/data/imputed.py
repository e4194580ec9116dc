"""How a dataset holds its imputations.

`marker`, `marker_censoring` and each incomplete covariate lie on the dimension `imputation`. Two
masks say which values were filled in, and the dimension's own attrs say how. All three outlive a
choice of subjects or markers.
"""

import json
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import xarray as xr

IMPUTATION = "imputation"
MARKER_MASK = "marker_imputed"  # subject x biomarker
COVARIATE_MASK = "covariate_imputed"  # subject x FILLED
FILLED = "imputed_covariate"  # labelled by the names under which those covariates are stored
RECORD = "record"


def is_imputed(data: object) -> bool:
    return isinstance(data, xr.Dataset) and IMPUTATION in data.dims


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
    return observed if only is not None else without_masks(observed).drop_dims(IMPUTATION)


def without_masks(data: xr.Dataset) -> xr.Dataset:
    return data.drop_vars([MARKER_MASK, COVARIATE_MASK, FILLED], errors="ignore")


def _missing_value(dtype: np.dtype) -> Any:
    if dtype.kind in "mM":
        return np.array("NaT", dtype)
    return "" if dtype.kind in "OUT" else np.nan
