"""`predict`: a fitted result, applied to new values."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from concordwidgets.analysis.provenance import made_by


def predict(
    result: xr.Dataset,
    at: ArrayLike | Mapping[Any, Any] | pd.DataFrame | xr.Dataset,
    *,
    level: float | None = None,
    horizon: Any = None,
    rescale: bool = False,
    accept: str | Sequence[str] | None = None,
) -> xr.Dataset:
    """Score new subjects with a result of `combine`, or give the mean response of one of `oakes`.

    Parameters
    ----------
    result : xarray.Dataset
        From `combine` or `oakes`, or some of its outcomes or predictors.
    at : dataset, DataFrame, mapping or array
        For `combine`, the subjects' base and kept markers, by name. For `oakes`, values of every
        predictor, or values by name: of the predictors wanted, and of any covariates. There a term
        that is not named is held at its mean.
    level : float, optional
        For `oakes`: of the interval; by default that of the result.
    horizon : number, text such as "5 years", or mapping by outcome, optional
        For `combine`: the time of the risk; by default the model's `risk_horizon`.
    rescale : bool
        For `combine`: rank each marker among these subjects, for an assay on another scale.
    accept : name or list, optional
        For `combine`: predictors whose levels may be far from those of the model's cohort. Such a
        column is otherwise refused, since it is most often in other units.

    Returns
    -------
    xarray.Dataset
        For `combine`, on `subject` and `outcome`: the linear predictors `score` and `base_score`,
        and the `risk` and `base_risk` of the event by `risk_horizon`, or of a yes. They are NaN for
        a subject who lacks the base, or has a category that the model never saw. `markers_filled`
        counts the missing markers that counted as the median, and `beyond_range` the values
        outside the range of the model's cohort. Under delayed entry a risk runs from the subject's
        own entry, so it needs a dataset that has one.

        For `oakes`, on `predictor`, `response` and `point`: `prediction` with `_se`, `_low` and
        `_high`, on the response's own scale, and the predictor's `value`.

    Notes
    -----
    A Cox score's risk is 1 - exp(-H(t) exp(score)), for the baseline hazard H; where events
    compete, it is the cumulative incidence from both causes' hazards. For `oakes` the limits are
    x'b -+ t sqrt(x'Vx), for the coefficients b with covariance V, put through the inverse link.

    References
    ----------
    Efron (1977), JASA 72, 557-565. Oakes, Regression when the predictor may be censored.
    """
    analysis = made_by(result)
    if analysis == "combine":
        from concordwidgets.analysis.models.predict import predict_score

        if level is not None:
            raise TypeError("A combined score's predictions have no interval, and so no level.")
        return predict_score(result, at, horizon, rescale, accept)
    if analysis != "oakes":
        raise TypeError("predict takes the result of cw.oakes or cw.combine.")
    if horizon is not None or rescale or accept:
        raise TypeError("horizon, rescale and accept are for the result of cw.combine.")
    from concordwidgets.analysis.oakes import predict as regression

    return regression.predict(result, at, level=level)
