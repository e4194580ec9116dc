"""The mean response at new values, from a regression's result alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from concordwidgets.analysis.checks import check_level
from concordwidgets.analysis.oakes.adjustment import encode, term_names
from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.analysis.provenance import made_by, verified
from concordwidgets.data.messages import listed, unknown
from concordwidgets.engine.oakes.families import LINKS
from concordwidgets.version import __version__

_NEEDED = ("coefficient", "covariance", "term_mean")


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
    at : array, mapping, Series or DataFrame
        Values of every predictor, or values by name: of the predictors wanted, and of any
        covariates. They are in the data's own units, also where the fit took logarithms. A term
        that is not named is held at its mean in the uncensored rows.
    level : float, optional
        Of the interval; by default that of the result.

    Returns
    -------
    xarray.Dataset
        On `predictor`, `response` and `point`: `prediction`, `prediction_se`, `prediction_low`
        and `prediction_high`, on the response's own scale, and the predictor's `value`.
    """
    if made_by(result) != "oakes":
        raise TypeError("predict takes the result of cw.oakes.")
    result = verified(result)
    made = OakesProvenance.of(result)
    level = made.level if level is None else level
    check_level(level)
    result, coding = _with_every_term(with_cell_dimensions(result), made), made.coding or {}
    terms, own = result["term"].values.tolist(), [str(name) for name in result["predictor"].values]
    covariate_terms = {term for each in coding.items() for term in term_names(*each)}
    names = [term for term in terms if term not in {"(intercept)", *covariate_terms}]
    names = names if made.joint else own
    columns = _as_columns(at, names, [*names, *coding])
    if not any(name in columns for name in names):
        raise ValueError(f"`at` must give values of a predictor: {listed(names)}.")
    if not made.joint:
        result = result.isel(predictor=[k for k, name in enumerate(own) if name in columns])
        own = [name for name in own if name in columns]

    def logged(name: str, covariate: bool) -> np.ndarray:
        transform = made.transform_of(name, covariate=covariate)
        return transform.of(columns[name].astype(float), name) if transform else columns[name]

    count = len(next(iter(columns.values())))
    point = np.repeat(result["term_mean"].values[:, :, None], count, axis=2)
    for name in columns:
        if name in coding or made.joint:
            places = [terms.index(term) for term in term_names(name, coding.get(name))]
            point[..., places] = encode(name, logged(name, name in coding), coding.get(name)).T
    value = np.empty(point.shape[:3])
    for k, name in enumerate(own):
        place = terms.index(name if made.joint else "(predictor)")
        if name in coding and name in terms and not made.joint:  # Its model holds it only once.
            point[k, ..., terms.index(name)] = 0.0
        if name in columns:
            point[k, ..., place], value[k] = logged(name, False), columns[name]
        else:
            transform, mean = made.transform_of(name), point[k, ..., place]
            value[k] = transform.undone(mean) if transform else mean

    # A term that could not be estimated spoils only the points that involve it.
    coefficient, covariance = result["coefficient"].values[:, :, None], result["covariance"].values
    linear = np.where(point == 0, 0.0, point * coefficient).sum(axis=-1)
    error = np.sqrt(((point @ np.nan_to_num(covariance)) * point).sum(axis=-1).clip(0))
    no_error = np.isnan(covariance.diagonal(axis1=2, axis2=3))[:, :, None]
    error[((point != 0) & no_error).any(axis=-1)] = np.nan
    df = result["df"].values.reshape(*linear.shape[:2], -1)[..., :1] if "df" in result else np.inf
    margin = stdtrit(df, 0.5 + level / 2) * error
    mean, low, high = linear, linear - margin, linear + margin
    if family := LINKS.get(made.family):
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
    return xr.Dataset(variables, coords, attrs | {"family": made.family})


def with_cell_dimensions(result: xr.Dataset) -> xr.Dataset:
    """Put back the dimensions that a scalar `sel` took."""
    taken = [name for name in ("predictor", "response") if name not in result.dims]
    if lost := [name for name in taken if name not in result.coords]:
        raise ValueError(f"The result has lost its {lost[0]!r} labels. Slice it without drop=True.")
    return result.expand_dims(taken).transpose("predictor", "response", ...)


def _with_every_term(result: xr.Dataset, made: OakesProvenance) -> xr.Dataset:
    """The coefficients, with their covariance in the same order on both of its dimensions."""
    needed = {"(intercept)", *(map(str, result["predictor"].values) if made.joint else [])}
    needed |= {term for each in (made.coding or {}).items() for term in term_names(*each)}
    needed |= {*made.predictors} if made.joint else {"(predictor)"}
    whole = all(name in result for name in _NEEDED) and all(
        dim in result.dims and needed <= set(result[dim].values) for dim in ("term", "term_2")
    )
    if not whole or [result[name].ndim for name in _NEEDED] != [3, 4, 3]:
        raise ValueError(
            "A prediction needs every term of the fit. Select only predictors and responses."
        )
    kept = result[[*_NEEDED, *{"df"} & set(result.data_vars)]].sel(term_2=result["term"].values)
    return kept.transpose("predictor", "response", "term", "term_2")


def _as_columns(at: Any, predictors: list[str], known: list[str]) -> dict[str, np.ndarray]:
    """A Series is one point if its labels are names, and a column if it bears a name itself."""
    if isinstance(at, xr.Dataset | pd.DataFrame | Mapping):
        given = dict(at.items())
    elif isinstance(at, pd.Series | xr.DataArray) and str(at.name) in known:
        given = {at.name: at}
    elif isinstance(at, pd.Series) and at.index.inferred_type == "string":
        given = at.to_dict()
    elif isinstance(at, xr.DataArray) and "predictor" in at.dims:
        given = {name: at.sel(predictor=name) for name in at["predictor"].values}
    else:
        given = dict.fromkeys(predictors, at)
    for name in given:
        if str(name) not in known:
            raise unknown("predictor or covariate", name, known)
    labelled = [each.index for each in given.values() if isinstance(each, pd.Series)]
    if not all(index.equals(labelled[0]) for index in labelled):
        raise ValueError("The Series in `at` have different labels. Put them in one DataFrame.")
    arrays = [np.atleast_1d(np.asarray(values)) for values in given.values()]
    if any(array.ndim > 1 for array in arrays) or len({len(a) for a in arrays} - {1}) > 1:
        raise ValueError("Each entry of `at` must be one value, or a list as long as the others.")
    return dict(zip(map(str, given), np.broadcast_arrays(*arrays), strict=True))
