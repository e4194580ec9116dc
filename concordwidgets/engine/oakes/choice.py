"""One cell from start to finish: the complete-case fit, the choice of method, and its checks."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.collinearity import involved, reduced
from concordwidgets.engine.oakes.curve import MOST_PATTERNS, groups
from concordwidgets.engine.oakes.estimators.complete_case import complete_case
from concordwidgets.engine.oakes.estimators.cox import cox
from concordwidgets.engine.oakes.estimators.dabrowska import dabrowska
from concordwidgets.engine.oakes.estimators.exponential_components import exponential_components
from concordwidgets.engine.oakes.estimators.kaplan_meier import kaplan_meier
from concordwidgets.engine.oakes.estimators.known_moments import known_moments
from concordwidgets.engine.oakes.estimators.likelihood import likelihood
from concordwidgets.engine.oakes.estimators.local_curves import local_curves
from concordwidgets.engine.oakes.estimators.tail_free import tail_free
from concordwidgets.engine.oakes.generalized import generalized
from concordwidgets.engine.oakes.sample import Fit, NoFit, Options, Sample, centre, observed, shared

ESTIMATORS: dict[str, Callable[[Sample, Fit, Options], Fit]] = {
    "tail_free": tail_free,
    "kaplan_meier": kaplan_meier,
    "known_moments": known_moments,
    "exponential_components": exponential_components,
    "likelihood": likelihood,
    "cox": cox,
    "kernel": local_curves,
    "dabrowska": dabrowska,
}
METHODS = ("auto", "complete_case", *ESTIMATORS)
FOR_TWO_PREDICTORS = ("kernel", "dabrowska")
FOR_EVERY_FAMILY = ("auto", "complete_case", "tail_free", "kaplan_meier")
BOOTSTRAPPED = ("cox", *FOR_TWO_PREDICTORS)
FEWEST_UNCENSORED = 20
BY_NAME = "Chosen by name."
ONE_CURVE = "Assumes that the predictor is independent of the covariates."


class Cell(NamedTuple):
    """Both fits are in the users' own units, and None where they failed."""

    fit: Fit | None
    complete: Fit | None
    method: str
    reason: str
    note: str


def regress(sample: Sample, options: Options) -> Cell:
    with np.errstate(all="ignore"):  # Overflow surfaces as a fit that does not converge.
        if len(sample.x) == 2 and options.method not in FOR_TWO_PREDICTORS:
            censored = sample.censoring.any(axis=1)
            if censored.sum() == 1:
                return _beside_a_covariate(sample, options, int(censored.argmax()))
        return _regress(sample, options)


def _regress(whole: Sample, options: Options) -> Cell:
    method, reason = options.method, BY_NAME
    automatic, events = method == "auto", len(observed(whole))
    try:
        if events <= len(whole.x) + 1:
            raise NoFit(f"Too few uncensored rows: {events}.")
        smaller, kept, unknown, holds_if_censored = reduced(whole)
        sample = whole if smaller is None else smaller.with_response(whole.y)
        complete = complete_case(sample, options.family)
    except NoFit as failure:
        return Cell(None, None, "none", "No fit is possible.", str(failure))

    if events == len(sample.y):
        method, reason = "complete_case", "Nothing is censored, so this is the ordinary fit."
    elif automatic and options.family != "gaussian" and len(sample.z):
        method, reason = "complete_case", "A logistic or Poisson model has covariates."
    elif automatic:
        method, reason = _automatic(sample)

    fit: Fit | None = complete
    notes = []
    if method != "complete_case":
        try:
            if not holds_if_censored:
                raise NoFit("Some covariate values occur only in censored rows.")
            fit = _estimate(sample, complete, options, method)
        except NoFit as failure:
            if automatic:
                method, reason = "complete_case", f"The tail-free fit failed. {failure}"
            else:
                fit, notes = None, [str(failure)]
    if fit is not None:
        notes = fit.notes + _cautions(sample, fit, complete)
        if method == "tail_free" and _same_slope(fit, complete):
            reason += " The censored rows add nothing to the slope, as happens with a single limit."
    if smaller is not None:
        notes.append("Terms that are constant or collinear in the uncensored rows are NaN.")

    no_error = np.zeros(len(complete.coefficients), bool)
    if (decided := complete.extras.pop("decided")).size:
        no_error = involved(sample, decided)
        notes.append("A coefficient that rests on a single row has no standard error.")
    if complete.extras.get("sigma") == 0:
        no_error[:] = True
        notes.append("The uncensored rows fit exactly, so there are no standard errors.")
    for each in [complete] if fit is None or fit is complete else [complete, fit]:
        _in_own_units(each, sample, no_error)
        if smaller is not None:
            _with_every_term(each, kept, unknown)
    return Cell(fit, complete, method, reason, " ".join(notes))


@shared
def _automatic(sample: Sample) -> tuple[str, str]:
    """The tail-free fit only where the predictor may depend on covariates, or is said not to."""
    if len(sample.x) == 2:
        return "complete_case", "Both predictors are censored."
    if len(observed(sample)) < FEWEST_UNCENSORED:
        return "complete_case", f"Fewer than {FEWEST_UNCENSORED} rows are uncensored."
    if sample.censoring.min() < 0 < sample.censoring.max():
        return "complete_case", "The predictor is censored both below and above."
    if sample.strata is not None:
        return "tail_free", "The predictor is declared independent of covariates, within strata."
    if not len(sample.z):
        return "tail_free", "Enough rows are uncensored, and there are no covariates."
    if (patterns := groups(sample)) is None:
        return "complete_case", f"The covariates form more than {MOST_PATTERNS} patterns."
    if (
        min(np.count_nonzero(sample.censoring[0, rows] == 0) for rows in patterns)
        < FEWEST_UNCENSORED
    ):
        return (
            "complete_case",
            f"A covariate pattern has under {FEWEST_UNCENSORED} uncensored rows.",
        )
    return "tail_free", "Each covariate pattern has enough uncensored rows for its own curve."


def _estimate(sample: Sample, complete: Fit, options: Options, method: str) -> Fit:
    if len(sample.x) == 2 and method not in FOR_TWO_PREDICTORS:
        raise NoFit("Both predictors are censored: use complete_case, kernel or dabrowska.")
    if complete.extras.get("sigma") == 0:
        raise NoFit("There is no residual variance to weigh the censored rows against.")
    if options.family == "gaussian":
        fit = ESTIMATORS[method](sample, complete, options)
    else:
        fit = generalized(sample, complete, replace(options, method=method))
    one_curve = method in FOR_TWO_PREDICTORS or (
        method in ("tail_free", "kaplan_meier") and groups(sample) is None
    )
    if one_curve and len(sample.z) and not options.independent:
        fit.notes.append(ONE_CURVE)
    return fit


def _same_slope(fit: Fit, complete: Fit) -> bool:
    return (fit.coefficients[1] - complete.coefficients[1]) ** 2 <= 1e-12 * complete.covariance[
        1, 1
    ]


def _cautions(sample: Sample, fit: Fit, complete: Fit) -> list[str]:
    notes = []
    if len(observed(sample)) < FEWEST_UNCENSORED:
        notes.append(
            f"With under {FEWEST_UNCENSORED} uncensored rows, intervals may be too narrow."
        )
    if (
        fit.influence is not None
        and complete.influence is not None
        and not _same_slope(fit, complete)
    ):
        gap, apart = (
            fit.coefficients[1] - complete.coefficients[1],
            fit.influence - complete.influence,
        )
        if gap**2 > 1.96**2 * (apart @ apart):
            notes.append(
                "The slope differs from the complete-case slope (p < 0.05): check the line, and"
                " whether censoring depends on the predictor."
            )
    return notes


@shared
def _uncentring(sample: Sample) -> np.ndarray:
    matrix = np.eye(1 + len(centre(sample)))
    matrix[0, 1:] = -centre(sample)
    return matrix


def _in_own_units(fit: Fit, sample: Sample, no_error: np.ndarray) -> None:
    matrix = _uncentring(sample)
    fit.coefficients = matrix @ fit.coefficients
    fit.covariance = matrix @ fit.covariance @ matrix.T
    if no_error.any():
        fit.covariance[no_error] = fit.covariance[:, no_error] = np.nan


def _with_every_term(fit: Fit, kept: np.ndarray, unknown: np.ndarray) -> None:
    place = np.cumsum(kept) - 1
    fit.coefficients = np.where(unknown, np.nan, fit.coefficients[place])
    fit.covariance = fit.covariance[np.ix_(place, place)]
    fit.covariance[unknown] = fit.covariance[:, unknown] = np.nan


def _beside_a_covariate(sample: Sample, options: Options, censored: int) -> Cell:
    """Of two predictors, one that is never censored is just a covariate."""
    other = sample.x[[1 - censored]]
    alone = sample.changed(
        x=sample.x[[censored]],
        censoring=sample.censoring[[censored]],
        z=np.concatenate([other, sample.z]),
    )
    cell = _regress(alone, options)
    pair = [censored, 1 - censored]
    order = np.r_[0, np.add(pair, 1), 3 : 3 + len(sample.z)]
    for fit in {id(fit): fit for fit in cell[:2] if isinstance(fit, Fit)}.values():
        fit.coefficients = fit.coefficients[order]
        fit.covariance = fit.covariance[np.ix_(order, order)]
        fit.conditional_mean = np.concatenate([fit.conditional_mean, other])[pair]
        if fit.restricted_mean is not None and fit.tail_share is not None:
            fit.restricted_mean = np.concatenate([fit.restricted_mean, other])[pair]
            fit.tail_share = np.concatenate([fit.tail_share, 0 * other])[pair]
    return cell
