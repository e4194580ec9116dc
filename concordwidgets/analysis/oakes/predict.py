"""The mean response at new values, from a regression's result alone."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import ndtri

from concordwidgets.analysis.oakes.inputs import encode, term_names
from concordwidgets.data.messages import listed, unknown
from concordwidgets.engine.oakes.families import FAMILIES
from concordwidgets.version import __version__


def predict(
    result: xr.Dataset,
    at: ArrayLike | Mapping[Any, Any] | pd.DataFrame,
    *,
    level: float | None = None,
) -> xr.Dataset:
    """The mean response at new values of the predictors, with its confidence interval.

    Parameters
    ----------
    result : xarray.Dataset
        From `oakes`, or a selection of it.
    at : array, mapping or DataFrame
        Values of every predictor, or values by name: of the predictors wanted, and of any
        covariates. A term that is not named is held at its mean in the uncensored rows.
    level : float, optional
        Of the interval; by default that of the result.

    Returns
    -------
    xarray.Dataset
        On `predictor`, `response` and `point`: `prediction`, `prediction_se`, `prediction_low`
        and `prediction_high`, on the response's own scale, and the predictor's `value`.
    """
    if not isinstance(result, xr.Dataset) or result.attrs.get("analysis") != "oakes":
        raise TypeError("predict takes the result of cw.oakes.")
    level = result.attrs["level"] if level is None else level
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    result = with_cell_dimensions(result)
    terms, joint = result["term"].values.tolist(), result.attrs["joint"]
    coding = json.loads(result.attrs.get("coding", "{}"))
    names = terms[1:3] if joint else [str(name) for name in result["predictor"].values]
    given = dict(at.items()) if isinstance(at, Mapping | pd.DataFrame) else dict.fromkeys(names, at)
    columns = _as_columns(given)
    for name in columns:
        if name not in names and name not in coding:
            raise unknown("predictor or covariate", name, [*names, *coding])
    if not any(name in columns for name in names):
        raise ValueError(f"`at` must give values of a predictor: {listed(names)}.")
    if not joint:
        result = result.isel(predictor=[k for k, name in enumerate(names) if name in columns])

    count = len(next(iter(columns.values())))
    point = np.repeat(result["term_mean"].values[:, :, None], count, axis=2)
    for name, values in columns.items():
        if name in coding or joint:
            places = [terms.index(term) for term in term_names(name, coding.get(name))]
            point[..., places] = encode(name, values, coding.get(name)).T
    own = [str(name) for name in result["predictor"].values]
    if joint:
        value = np.stack([point[k, ..., terms.index(name)] for k, name in enumerate(own)])
    else:
        point[..., 1] = np.array([columns[name] for name in own], np.float64)[:, None]
        value = point[..., 1]

    # A term that could not be estimated spoils only the points that involve it.
    coefficient, covariance = result["coefficient"].values[:, :, None], result["covariance"].values
    linear = np.where(point == 0, 0.0, point * coefficient).sum(axis=-1)
    error = np.sqrt(((point @ np.nan_to_num(covariance)) * point).sum(axis=-1).clip(0))
    no_error = np.isnan(covariance.diagonal(axis1=2, axis2=3))[:, :, None]
    error[((point != 0) & no_error).any(axis=-1)] = np.nan
    margin = ndtri(0.5 + level / 2) * error
    mean, low, high = linear, linear - margin, linear + margin
    if family := FAMILIES.get(result.attrs["family"]):
        mean, low, high = (family.mean(each) for each in (mean, low, high))
        error = error * family.variance(linear)

    dims = ("predictor", "response", "point")
    variables = {
        "prediction": (dims, mean),
        "prediction_se": (dims, error),
        "prediction_low": (dims, low),
        "prediction_high": (dims, high),
        "value": (dims, value),
    }
    attrs = {"analysis": "predict", "version": __version__, "level": float(level)}
    coords = {name: result[name].values for name in dims[:2]}
    return xr.Dataset(variables, coords, attrs | {"family": result.attrs["family"]})


def with_cell_dimensions(result: xr.Dataset) -> xr.Dataset:
    """Put back the dimensions that a scalar `sel` took."""
    taken = [name for name in ("predictor", "response") if name not in result.dims]
    return result.expand_dims(taken).transpose("predictor", "response", ...)


def _as_columns(given: Mapping[Any, Any]) -> dict[str, np.ndarray]:
    arrays = [np.atleast_1d(np.asarray(values)) for values in given.values()]
    if any(array.ndim > 1 for array in arrays) or len({len(a) for a in arrays} - {1}) > 1:
        raise ValueError("Each entry of `at` must be one value, or a list as long as the others.")
    return dict(zip(map(str, given), np.broadcast_arrays(*arrays), strict=True))
