"""The mean response at new values, from a regression's result alone."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from concordwidgets.analysis.checks import check_level
from concordwidgets.analysis.oakes.adjustment import category_label
from concordwidgets.analysis.oakes.curves import interpolate_curve
from concordwidgets.analysis.oakes.provenance import OakesProvenance, variables_of_terms
from concordwidgets.analysis.provenance import made_by, verify_stamp
from concordwidgets.data.messages import quote_all, unknown
from concordwidgets.engine.inference.wald import Estimate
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
        On `predictor`, `response`, any `group` and `fit`, and `point`: `prediction`,
        `prediction_se`, `prediction_low`
        and `prediction_high`, on the response's own scale, and the predictor's `value`.
    """
    if made_by(result) != "oakes":
        raise TypeError("predict takes the result of cw.oakes.")
    result = verify_stamp(result)
    made = OakesProvenance.of(result)
    level = made.level if level is None else level
    check_level(level)
    return _predict_each(result, at, made, float(level))


def _predict_each(result: xr.Dataset, at: Any, made: OakesProvenance, level: float) -> xr.Dataset:
    """Predict for each group and adjustment set in turn."""
    for dim in made.repeated_along:
        if dim in result.dims:
            parts = [result.isel({dim: k}) for k in range(result.sizes[dim])]
            joined = xr.concat([_predict_each(each, at, made, level) for each in parts], dim)
            return joined.transpose("predictor", "response", dim, ...)
    labels = {dim: result[dim].values for dim in made.repeated_along if dim in result.coords}
    result = _restore_every_term(restore_dimensions(result), made)
    result, point, value = _place_points(result, at, made)

    # A term that could not be estimated spoils only the points that involve it.
    coefficient, covariance = result["coefficient"].values[:, :, None], result["covariance"].values
    linear = np.where(point == 0, 0.0, point * coefficient).sum(axis=-1)
    variance = ((point @ np.nan_to_num(covariance)) * point).sum(axis=-1).clip(0)
    no_error = np.isnan(covariance.diagonal(axis1=2, axis2=3))[:, :, None]
    variance[((point != 0) & no_error).any(axis=-1)] = np.nan
    df = result["df"].values.reshape(*linear.shape[:2], -1)[..., :1] if "df" in result else np.inf
    estimate = Estimate(linear, variance, df)
    mean, error, (low, high) = linear, estimate.se, estimate.limits(level)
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
    attrs = {"analysis": "predict", "version": __version__, "level": level, "family": made.family}
    return xr.Dataset(variables, {name: result[name].values for name in dims[:2]} | labels, attrs)


def _place_points(
    result: xr.Dataset, at: Any, made: OakesProvenance
) -> tuple[xr.Dataset, np.ndarray, np.ndarray]:
    """The predictors that `at` asks for, their terms at each point, and their own values there."""
    coding, (variables, levels) = made.coding or {}, variables_of_terms(result)
    own = [str(name) for name in result["predictor"].values]
    names = [x for x in variables if x not in ("(intercept)", *coding)] if made.joint else own
    columns = _as_columns(at, names, [*names, *coding])
    if not any(name in columns for name in names):
        raise ValueError(f"`at` must give values of a predictor: {quote_all(names)}.")
    if not made.joint:
        result = result.isel(predictor=[k for k, name in enumerate(own) if name in columns])
        own = [name for name in own if name in columns]

    def on_model_scale(name: str, covariate: bool) -> np.ndarray:
        values = _count_days(columns[name]) if name in made.in_days else columns[name].astype(float)
        transform = made.transform_of(name, covariate=covariate)
        return transform.of(values, name) if transform else values

    count = len(next(iter(columns.values())))
    point = np.repeat(result["term_mean"].values[:, :, None], count, axis=2)
    for name in columns:
        places = variables == name
        if curve := (made.curves or {}).get(name):
            _place_curve(result, point, name, interpolate_curve(curve, on_model_scale(name, True)))
        elif (categories := coding.get(name)) is not None:
            point[..., places] = _indicate(name, columns[name], categories, levels[places])
        elif name in coding or made.joint:
            point[..., places] = on_model_scale(name, name in coding)[:, None]
    if made.models:
        in_model = {*made.models[result["fit"].item()], *made.strata}
        point[..., np.isin(variables, [name for name in coding if name not in in_model])] = 0.0
    value = np.empty(point.shape[:3])
    for k, name in enumerate(own):
        place = variables.tolist().index(name if made.joint else "(predictor)")
        if not made.joint and coding.get(name, ()) is None:  # Its model holds it only once.
            point[k][..., variables == name] = 0.0
        if name in columns:
            point[k, ..., place], value[k] = on_model_scale(name, False), columns[name]
        else:
            transform, mean = made.transform_of(name), point[k, ..., place]
            value[k] = transform.invert(mean) if transform else mean
    return result, point, value


def _place_curve(result: xr.Dataset, point: np.ndarray, name: str, columns: np.ndarray) -> None:
    variables, levels = variables_of_terms(result)
    for k, column in enumerate(columns.T):
        (place,) = np.flatnonzero((variables == name) & (levels == (f"bend {k}" if k else "")))
        point[..., place] = column
        if k:  # A fit with few subjects has no bends.
            point[np.isnan(result["coefficient"].values[..., place]), :, place] = 0.0


def _count_days(values: np.ndarray) -> np.ndarray:
    """Dates as days since 1970, and durations as days, which is how they entered the model."""
    if values.dtype.kind in "fiu":
        return values.astype(float)
    index = pd.Index(values)
    spans = index if index.dtype.kind == "m" else pd.to_datetime(index) - pd.Timestamp(0)
    return np.asarray(spans / pd.Timedelta(days=1))


def _indicate(
    name: str, values: np.ndarray, categories: list[str], levels: np.ndarray
) -> np.ndarray:
    """On (point, level): 1 where the value is that level, and NaN where it is missing."""
    codes, found = pd.factorize(pd.Index(values))
    for value in found:
        if category_label(value) not in categories:
            raise unknown(f"{name!r} value", value, categories)
    given = np.array([*map(category_label, found), ""], object)[codes]
    return np.where(codes[:, None] < 0, np.nan, given[:, None] == levels)


def restore_dimensions(result: xr.Dataset) -> xr.Dataset:
    """Put back the dimensions that a scalar `sel` took."""
    taken = [name for name in ("predictor", "response") if name not in result.dims]
    if lost := [name for name in taken if name not in result.coords]:
        raise ValueError(f"The result has lost its {lost[0]!r} labels. Slice it without drop=True.")
    return result.expand_dims(taken).transpose("predictor", "response", ...)


def _restore_every_term(result: xr.Dataset, made: OakesProvenance) -> xr.Dataset:
    """The coefficients, with their covariance in the same order on both of its dimensions."""
    needed = dict.fromkeys(
        ["(intercept)", *(made.predictors if made.joint else ["(predictor)"])], 1
    )
    for name, levels in (made.coding or {}).items():
        needed[name] = 1 if levels is None else len(levels[1:])
    for name, curve in (made.curves or {}).items():
        needed[name] = len(curve["columns"])
    whole = all(name in result for name in _NEEDED) and {"term", "term_2"} <= set(result.dims)
    if whole:
        held = Counter(variables_of_terms(result)[0].tolist())
        whole = all(held[name] >= count for name, count in needed.items())
        whole = whole and set(result["term"].values) <= set(result["term_2"].values)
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
