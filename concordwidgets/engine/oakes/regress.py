"""One regression from start to finish: complete case, the chosen method, and their agreement."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from concordwidgets.engine.inference.sampling import FEWEST_CLUSTERS
from concordwidgets.engine.oakes.choice import FEWEST_UNCENSORED, ONE_LIMIT, automatic
from concordwidgets.engine.oakes.collinearity import involved, reduced
from concordwidgets.engine.oakes.curve import groups
from concordwidgets.engine.oakes.estimators.complete_case import complete_case
from concordwidgets.engine.oakes.fit import OakesFit, departure
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.resampling import bootstrap
from concordwidgets.engine.oakes.sample import (
    OakesSample,
    Recipe,
    alone,
    centre,
    observed,
    one_limit,
    shared,
    spelled_out,
)
from concordwidgets.runtime.errors import NoFit


class Regression(NamedTuple):
    """Both fits are in the users' own units, and None where they failed."""

    fit: OakesFit | None
    complete: OakesFit | None
    method: str
    reason: str
    note: str
    agreement: list[float] | None = None  # For each slope, the p-value against complete case's.
    one_curve: bool = False  # The predictor was taken to be independent of the covariates.

    @classmethod
    def impossible(cls, why: str) -> "Regression":
        return cls(None, None, "none", "No fit is possible.", why)


def regress(sample: OakesSample, recipe: Recipe) -> Regression:
    method = METHODS[recipe.method]
    if sample.indicators.size and not method.many_strata:
        sample = spelled_out(sample).with_response(sample.y)
    with np.errstate(all="ignore"):  # Overflow surfaces as a fit that does not converge.
        if len(sample.x) > 1 and not method.two_predictors:
            censored = sample.censoring.any(axis=1)
            if censored.sum() == 1:
                return _beside_covariates(sample, recipe, int(censored.argmax()))
        return _regress(sample, recipe)


def _regress(whole: OakesSample, recipe: Recipe) -> Regression:
    try:
        _check_size(whole)
        smaller, kept, unknown, holds_if_censored = reduced(whole)
        sample = whole if smaller is None else smaller.with_response(whole.y)
        complete = complete_case(sample, recipe.family)
    except NoFit as failure:
        return Regression.impossible(str(failure))

    fit, method, reason, notes = _chosen_fit(sample, complete, recipe, holds_if_censored)
    fits = [complete] if fit is None or fit is complete else [complete, fit]
    for each in fits:
        each.covariance = each.covariance_in(sample)
    agreement, one_curve = None, False
    if fit is not None:
        if one_curve := _takes_one_curve(sample, method) and not recipe.independent:
            notes.append("Assumes that the predictor is independent of the covariates.")
        if len(observed(sample)) < FEWEST_UNCENSORED:
            notes.append(
                f"With under {FEWEST_UNCENSORED} uncensored rows, intervals may be too narrow."
            )
        if fit is not complete:
            agreement = _agreement(sample, fit, complete)
            if any(p < 0.05 for p in agreement):
                notes.append(_disagreement(method))
    if smaller is not None:
        notes.append("Terms that are constant or collinear in the uncensored rows are NaN.")

    no_error = None
    if "decided" in complete.extras:
        no_error = involved(sample, complete.extras["decided"])
        notes.append("A coefficient that rests on a single row has no standard error.")
    if complete.extras.get("sigma") == 0:
        no_error = np.ones(len(complete.coefficients), bool)
        notes.append("The uncensored rows fit exactly, so there are no standard errors.")
    for each in fits:
        _in_own_units(each, sample, no_error)
        if smaller is not None:
            _with_every_term(each, kept, unknown)
    return Regression(fit, complete, method, reason, " ".join(notes), agreement, one_curve)


def _chosen_fit(
    sample: OakesSample, complete: OakesFit, recipe: Recipe, holds_if_censored: bool
) -> tuple[OakesFit | None, str, str, list[str]]:
    """The fit, the method that gave it, the reason for that method, and any notes."""
    method, reason = recipe.method, "Chosen by name."
    if len(observed(sample)) == len(sample.y):
        method, reason = "complete_case", "Nothing is censored, so this is the ordinary fit."
    elif method == "auto":
        method, reason = automatic(sample, recipe.family)
    if method == "complete_case":
        return complete, method, reason, []
    try:
        if not holds_if_censored:
            raise NoFit("Some covariate values occur only in censored rows.")
        fit = _estimate(sample, complete, recipe, method)
    except NoFit as failure:
        if recipe.method == "auto":
            return complete, "complete_case", f"The tail-free fit failed. {failure}", []
        return None, method, reason, [str(failure)]
    if fit is complete:
        nothing = "The censored rows add nothing to the slope."
        method, reason = "complete_case", ONE_LIMIT if one_limit(sample)[0] else nothing
    return fit, method, reason, fit.notes


@shared
def _check_size(sample: OakesSample) -> None:
    rows, sampling = observed(sample), sample.sampling
    if len(rows) <= len(sample.x) + 1:
        raise NoFit(f"Too few uncensored rows: {len(rows)}.")
    if sampling is not None and sampling.clustered:
        units = np.count_nonzero(np.bincount(sampling.unit[rows]))
        if units < FEWEST_CLUSTERS:
            raise NoFit(
                f"A standard error needs {FEWEST_CLUSTERS} clusters or sampling units, and the "
                f"uncensored rows are in {units}."
            )


def _estimate(sample: OakesSample, complete: OakesFit, recipe: Recipe, name: str) -> OakesFit:
    method = METHODS[name]
    if len(sample.x) > 1 and not method.two_predictors:
        raise NoFit("This method takes one censored predictor. Complete case takes any number.")
    if complete.extras.get("sigma") == 0:
        raise NoFit("There is no residual variance to weigh the censored rows against.")
    if len(sample.y) > method.most_rows:
        raise NoFit(f"The {method.name} method takes at most {method.most_rows:,} rows.")
    estimator = method.linear if recipe.family == "gaussian" else method.generalized
    assert estimator is not None
    fit = estimator(sample, complete, recipe)
    if method.bootstrapped and sample.sampling is None:
        bootstrap(estimator, sample, recipe, fit, complete)
    if method.caution:
        fit.notes.append(method.caution)
    return fit


def _takes_one_curve(sample: OakesSample, name: str) -> bool:
    method = METHODS[name]
    return sample.adjusted and (
        method.two_predictors or (method.own_curves and groups(sample) is None)
    )


def _agreement(sample: OakesSample, fit: OakesFit, complete: OakesFit) -> list[float]:
    """NaN where the two slopes are the same by construction."""
    found = []
    for k, (gap, error) in enumerate(departure(sample, fit, complete), 1):
        differs = error**2 > 1e-12 * complete.covariance[k, k]
        found.append(2 * stdtr(sample.df, -abs(gap / error)) if differs else np.nan)
    return found


def _disagreement(method: str) -> str:
    what = "The slope differs from the complete-case slope (p < 0.05)"
    if method == "guarded":
        what = "The censored rows disagree with complete case (p < 0.05), and count for little"
    model = "the line and the distribution" if method == "likelihood" else "the line"
    return f"{what}: check {model}, and whether censoring depends on the predictor."


@shared
def _uncentring(sample: OakesSample) -> np.ndarray:
    means = centre(sample)
    matrix = np.eye(1 + len(means) + sample.indicators.size)
    matrix[0, 1 : 1 + len(means)] = -means
    return matrix


def _in_own_units(fit: OakesFit, sample: OakesSample, no_error: np.ndarray | None) -> None:
    matrix = _uncentring(sample)
    fit.coefficients = matrix.dot(fit.coefficients)
    fit.covariance = matrix.dot(fit.covariance).dot(matrix.T)
    if no_error is not None:
        fit.covariance[no_error] = fit.covariance[:, no_error] = np.nan


def _with_every_term(fit: OakesFit, kept: np.ndarray, unknown: np.ndarray) -> None:
    place = np.cumsum(kept) - 1
    fit.coefficients = np.where(unknown, np.nan, fit.coefficients[place])
    fit.covariance = fit.covariance[np.ix_(place, place)]
    fit.covariance[unknown] = fit.covariance[:, unknown] = np.nan


def _beside_covariates(sample: OakesSample, recipe: Recipe, censored: int) -> Regression:
    """Of several predictors, those that are never censored are just covariates."""
    found, others = _regress(alone(sample, censored), recipe), np.delete(sample.x, censored, 0)
    back = np.insert(np.arange(1, len(sample.x)), censored, 0)
    for fit in {id(fit): fit for fit in found[:2] if isinstance(fit, OakesFit)}.values():
        order = np.r_[0, 1 + back, 1 + len(back) : len(fit.coefficients)]
        fit.coefficients = fit.coefficients[order]
        fit.covariance = fit.covariance[np.ix_(order, order)]
        fit.mean = np.concatenate([fit.mean, others])[back]
        if fit.tail_share is not None:
            fit.tail_share = np.concatenate([fit.tail_share, 0 * others])[back]
        if fit.tail_shift is not None:
            fit.tail_shift = np.concatenate([fit.tail_shift, 0 * others])[back]
    if found.agreement is None:
        return found
    return found._replace(agreement=[found.agreement[0] if k == 0 else np.nan for k in back])
