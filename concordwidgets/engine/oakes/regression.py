"""One regression from start to finish: complete case, the chosen method, and their agreement."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.inference.sampling import FEWEST_CLUSTERS
from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.oakes import choice
from concordwidgets.engine.oakes.collinearity import drop_collinear, find_moved_terms
from concordwidgets.engine.oakes.curve import groups
from concordwidgets.engine.oakes.errors import (
    SAME,
    combine_covariances,
    measure_departure,
    set_errors,
)
from concordwidgets.engine.oakes.estimators.complete_case import (
    complete_case,
    complete_case_errors,
)
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.resampling import bootstrap
from concordwidgets.engine.oakes.sample import (
    OakesSample,
    Recipe,
    centre,
    isolate_predictor,
    observed_rows,
    once_per_sample,
    one_limit,
    singles_out,
    spell_out_strata,
    term_means,
)
from concordwidgets.engine.privacy import FEWEST_TO_NAME
from concordwidgets.runtime.errors import NoFit

TERMS_DROPPED = "Terms that are constant or collinear in the uncensored rows are NaN."
ONLY_CENSORED = "Some covariate values occur only in censored rows."


class Regression(NamedTuple):
    """Both fits are in the users' own units, and None where they failed."""

    fit: OakesFit | None
    complete: OakesFit | None
    method: str
    reason: str
    note: str
    departure: Estimate | None = None  # Each slope less that of complete case.
    one_curve: bool = False  # The predictor was taken to be independent of the covariates.
    separated: bool = False  # Some category's responses are all alike, so it has no coefficient.

    @classmethod
    def impossible(cls, why: str) -> "Regression":
        return cls(None, None, "none", "No fit is possible.", why)

    def with_note(self, note: str) -> "Regression":
        return self._replace(note=f"{self.note} {note}".strip())


def fit_regression(sample: OakesSample, recipe: Recipe) -> Regression:
    """Fit one response. A fit that is not possible says why in its note, and raises nothing."""
    sample, censored = _arrange_terms(sample, recipe)
    with np.errstate(all="ignore"):  # Overflow surfaces as a fit that does not converge.
        if censored is None:
            return _fit(sample, recipe)
        return _fit_beside_covariates(sample, recipe, censored)


def find_obstacle(sample: OakesSample, recipe: Recipe) -> str:
    """Why the recipe's method cannot use these censored rows, short of fitting; empty if it can."""
    if recipe.method in ("auto", "complete_case") or not sample.censoring.any():
        return ""
    sample, censored = _arrange_terms(sample, recipe)
    sample = sample if censored is None else isolate_predictor(sample, censored)
    try:
        _check_size(sample)
        smaller, _, _, holds_if_censored = drop_collinear(sample)
        _check_method(smaller or sample, recipe, recipe.method, holds_if_censored)
    except NoFit as failure:
        return str(failure)
    return ""


def _arrange_terms(sample: OakesSample, recipe: Recipe) -> tuple[OakesSample, int | None]:
    """The sample as the method takes it, and which of several predictors alone is censored."""
    method = METHODS[recipe.method]
    if sample.indicators.size and not method.many_strata:
        sample = spell_out_strata(sample).with_response(sample.y)
    if len(sample.x) > 1 and not method.two_predictors:
        censored = sample.censoring.any(axis=1)
        if censored.sum() == 1:
            return sample, int(censored.argmax())
    return sample, None


def _fit(whole: OakesSample, recipe: Recipe) -> Regression:
    try:
        _check_size(whole)
        smaller, kept, unknown, holds_if_censored = drop_collinear(whole)
        sample = whole if smaller is None else smaller.with_response(whole.y)
        complete = complete_case(sample, recipe.family)
    except NoFit as failure:
        return Regression.impossible(str(failure))
    complete.errors = complete_case_errors(sample, complete, recipe)
    complete.covariance, complete.df = combine_covariances(complete.errors), complete.errors.df

    fit, method, reason, notes = _choose_and_fit(sample, complete, recipe, holds_if_censored)
    fits, gap, one_curve = [complete], None, False
    if fit is not None and fit is not complete:
        fits.append(fit)
        set_errors(fit, complete, sample, method)
        gap = measure_departure(sample, fit, complete)
        if one_curve := _takes_one_curve(sample, method) and not recipe.independent:
            notes.append("Assumes that the predictor is independent of the covariates.")
    if fit is not None and len(observed_rows(sample)) < choice.FEWEST_UNCENSORED:
        notes.append(
            f"With under {choice.FEWEST_UNCENSORED} uncensored rows, intervals may be too narrow."
        )
    if smaller is not None:
        notes.append(TERMS_DROPPED)

    no_error, held = None, _held_terms(complete)
    if "decided" in complete.extras:
        no_error = find_moved_terms(sample, complete.extras["decided"])
        notes.append("A coefficient that rests on a single row has no standard error.")
    if complete.extras.get("sigma") == 0:
        no_error = np.ones(len(complete.coefficients), bool)
        notes.append("The uncensored rows fit exactly, so there are no standard errors.")
    if held is not None:
        unknown = unknown.copy()
        unknown[np.flatnonzero(kept)[1:]] |= held[1:]
        unknown[0] |= _separates_reference(sample, complete)
    for each in fits:
        _restore_own_units(each, sample, no_error)
        if unknown.any():
            _restore_every_term(each, kept, unknown)
    return Regression(
        fit, complete, method, reason, " ".join(notes), gap, one_curve, held is not None
    )


def _held_terms(complete: OakesFit) -> np.ndarray | None:
    return None if complete.model is None else complete.model.held


def _separates_reference(sample: OakesSample, complete: OakesFit) -> bool:
    """Whether the intercept, which belongs to the reference categories, is infinite too."""
    assert complete.model is not None
    columns, held = complete.model.columns, complete.model.infinite.copy()
    held[0] = False
    at_reference = (columns[held] == columns[held].min(axis=1, keepdims=True)).all(axis=0)
    return len(np.unique(sample.y[observed_rows(sample)][at_reference])) < 2


def _choose_and_fit(
    sample: OakesSample, complete: OakesFit, recipe: Recipe, holds_if_censored: bool
) -> tuple[OakesFit | None, str, str, list[str]]:
    """The fit, the method that gave it, the reason for that method, and any notes."""
    method, reason = recipe.method, choice.BY_NAME
    if len(observed_rows(sample)) == len(sample.y):
        method, reason = "complete_case", choice.NOTHING_CENSORED
    elif method == "auto":
        method, reason = choice.choose_method(sample, recipe.family)
    if method == "complete_case":
        return complete, method, reason, []
    try:
        _check_method(sample, recipe, method, holds_if_censored)
        fit = _estimate(sample, complete, recipe, method)
    except NoFit as failure:
        if recipe.method == "auto":
            return complete, "complete_case", f"The tail-free fit failed. {failure}", []
        return None, method, reason, [str(failure)]
    if fit is complete:
        method, reason = "complete_case", "The censored rows add nothing to the slope."
        if one_limit(sample)[0]:
            reason = choice.explain_one_limit(recipe.family)
    return fit, method, reason, fit.notes


@once_per_sample
def _check_size(sample: OakesSample) -> None:
    rows, sampling = observed_rows(sample), sample.sampling
    if len(rows) <= len(sample.x) + 1:
        raise NoFit(f"Too few uncensored rows: {len(rows)}.")
    if any(singles_out(x[rows]) for x in sample.x):
        raise NoFit(
            f"The predictor has one value in all but under {FEWEST_TO_NAME} subjects, so a slope "
            "would only tell of their responses."
        )
    if sampling is not None and sampling.clustered:
        units = np.count_nonzero(np.bincount(sampling.unit[rows]))
        if units < FEWEST_CLUSTERS:
            raise NoFit(
                f"A standard error needs {FEWEST_CLUSTERS} clusters or sampling units, and the "
                f"uncensored rows are in {units}."
            )


def _check_method(sample: OakesSample, recipe: Recipe, name: str, holds_if_censored: bool) -> None:
    method = METHODS[name]
    if not holds_if_censored:
        raise NoFit(ONLY_CENSORED)
    if len(sample.x) > 1 and not method.two_predictors:
        raise NoFit("This method takes one censored predictor. Complete case takes any number.")
    if len(sample.y) > method.most_rows:
        raise NoFit(f"The {method.name} method takes at most {method.most_rows:,} rows.")
    method.check(sample, recipe)


def _estimate(sample: OakesSample, complete: OakesFit, recipe: Recipe, name: str) -> OakesFit:
    """Returns `complete` itself if the censored rows turn out to have no part in the slope."""
    method = METHODS[name]
    if complete.extras.get("sigma") == 0:
        raise NoFit("There is no residual variance to weigh the censored rows against.")
    if _held_terms(complete) is not None:
        raise NoFit("Only complete case can leave out a category whose responses are all alike.")
    estimator = method.linear if recipe.family == "gaussian" else method.generalized
    assert estimator is not None
    fit = estimator(sample, complete, recipe)
    # Where the tail's own coefficients fit the censored rows' means, nothing is left for the slope.
    if fit.tail_share is not None and len(sample.x) == 1 and name != "guarded":
        moved = abs(fit.coefficients[1] - complete.coefficients[1])
        if moved < SAME * complete.covariance[1, 1] ** 0.5:
            return complete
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


@once_per_sample
def _uncentring_matrix(sample: OakesSample) -> np.ndarray:
    """The matrix that takes the intercept from the mean of every term to their zero."""
    matrix = np.eye(len(term_means(sample)))
    matrix[0, 1:] = -term_means(sample)[1:]
    return matrix


def _restore_own_units(fit: OakesFit, sample: OakesSample, no_error: np.ndarray | None) -> None:
    means, matrix = centre(sample), _uncentring_matrix(sample)
    fit.coefficients = fit.coefficients.copy()
    fit.coefficients[0] -= means.dot(fit.coefficients[1 : 1 + len(means)])
    fit.covariance = matrix.dot(fit.covariance).dot(matrix.T)
    if no_error is not None:
        fit.covariance[no_error] = fit.covariance[:, no_error] = np.nan


def _restore_every_term(fit: OakesFit, kept: np.ndarray, unknown: np.ndarray) -> None:
    place = np.cumsum(kept) - 1
    fit.coefficients = np.where(unknown, np.nan, fit.coefficients[place])
    fit.covariance, fit.df = fit.covariance[np.ix_(place, place)], fit.df[place]
    fit.covariance[unknown] = fit.covariance[:, unknown] = np.nan


def _fit_beside_covariates(sample: OakesSample, recipe: Recipe, censored: int) -> Regression:
    """Fit several predictors, with those that are never censored as plain covariates."""
    found, others = (
        _fit(isolate_predictor(sample, censored), recipe),
        np.delete(sample.x, censored, 0),
    )
    back = np.insert(np.arange(1, len(sample.x)), censored, 0)
    for fit in {id(fit): fit for fit in found[:2] if isinstance(fit, OakesFit)}.values():
        order = np.r_[0, 1 + back, 1 + len(back) : len(fit.coefficients)]
        fit.coefficients = fit.coefficients[order]
        fit.covariance, fit.df = fit.covariance[np.ix_(order, order)], fit.df[order]
        fit.mean = np.concatenate([fit.mean, others])[back]
        if fit.tail_share is not None:
            fit.tail_share = np.concatenate([fit.tail_share, 0 * others])[back]
        if fit.tail_shift is not None:
            fit.tail_shift = np.concatenate([fit.tail_shift, 0 * others])[back]
    if (gap := found.departure) is None:
        return found
    value, df = np.repeat(gap.value, len(back)), np.repeat(gap.df, len(back))
    return found._replace(departure=Estimate(value, np.where(back == 0, gap.variance, np.nan), df))
