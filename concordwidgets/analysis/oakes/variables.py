"""A regression's variables: their dimensions, and their values from what the engine found."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.regress import Regression
from concordwidgets.engine.oakes.sample import OakesSample, alone, one_limit, term_means
from concordwidgets.engine.oakes.shape import SPLINE_POINTS, along_spline, by_groups
from concordwidgets.runtime.errors import NoFit

NUMBERS = ("slope", "slope_se", "complete_case_slope", "complete_case_se", "agreement_p", "df")
COUNTS = ("n", "n_censored", "n_used")
FLAGS = ("one_limit", "one_curve")
TEXT = ("method", "reason", "note")
BY_TERM = ("coefficient", "complete_case_coefficient", "term_mean")
BY_GROUP = ("group_from", "group_to", "group_n", "group_censored", "group_difference", "group_se")
BY_POINT = ("spline_value", "spline_difference", "spline_se")
BY_SUBJECT = (
    *("predictor_value", "censoring", "response_value"),
    *("conditional_mean", "restricted_mean", "tail_share", "fitted", "residual", "weight"),
)
# Each estimate's prefix in the names of its standard error and limits, and the name of its test.
ESTIMATES = {
    "slope": ("slope", "p"),
    "complete_case_slope": ("complete_case", None),
    "coefficient": ("coefficient", "coefficient_p"),
    "group_difference": ("group", "group_p"),
    "spline_difference": ("spline", None),
}
_OF_PREDICTOR = ("edge_value", "measured_share", "model_share", "location", "shape")
_ON_THE_PREDICTORS_SCALE = ("group_from", "group_to", "spline_value", "spline_reference")


def dimensions(job: Regressions) -> dict[str, tuple[str, ...]]:
    """Of each real number that a fit gives, beyond predictor and response."""
    dims: dict[str, tuple[str, ...]] = dict.fromkeys(NUMBERS, ())
    dims |= dict.fromkeys(BY_TERM, ("term",)) | {"covariance": ("term", "term_2")}
    dims |= METHODS[job.recipe.method].extras
    if job.groups:
        dims |= dict.fromkeys(BY_GROUP, ("exposure_group",)) | {"trend_p": ()}
    if job.spline:
        dims |= dict.fromkeys(BY_POINT, ("spline_point",))
        dims |= {"spline_reference": (), "nonlinear_p": ()}
    if job.recipe.per_subject:
        dims |= dict.fromkeys(BY_SUBJECT, ("subject",))
    return dims


def labels(job: Regressions) -> dict[str, Any]:
    """Of every dimension that a variable may have."""
    slopes = map(str, job.predictors) if job.made.joint else ["(predictor)"]
    terms = ["(intercept)", *slopes, *job.adjustment.terms]
    return {
        "predictor": job.predictors,
        "response": [response.name for response in job.responses],
        "term": terms,
        "term_2": terms,
        **METHODS[job.recipe.method].labels,
        "exposure_group": range(1, job.groups + 1),
        "spline_point": range(SPLINE_POINTS),
        "subject": job.subjects,
    }


def blank(job: Regressions, predictors: int) -> Arrays:
    """The variables of so many predictors that have no fit."""
    cells, named = (predictors, len(job.responses)), labels(job)
    arrays = {
        name: np.full((*cells, *(len(named[dim]) for dim in dims)), np.nan)
        for name, dims in dimensions(job).items()
    }
    for names, kind in (COUNTS, np.int64), (FLAGS, np.bool_), (TEXT, object):
        arrays |= {name: np.zeros(cells, kind) for name in names}
    return arrays


def store_fit(
    arrays: Arrays,
    cell: tuple[int, int],  # The place of a predictor in its block, and that of a response.
    found: Regression,
    sample: OakesSample,
    k: int,
    terms: np.ndarray | None,
    rows: np.ndarray,
) -> None:
    """For the k-th predictor of a model. `terms` places its terms if it lacks some."""
    fit, complete, slope = found.fit, found.complete, k + 1
    values = {"method": found.method, "reason": found.reason, "note": found.note, "df": sample.df}
    values["one_limit"], values["one_curve"] = one_limit(sample)[k], found.one_curve
    by_term = {}
    if complete is not None:
        by_term["complete_case_coefficient"] = complete.coefficients
        values["complete_case_slope"] = complete.coefficients[slope]
        values["complete_case_se"] = complete.covariance[slope, slope] ** 0.5
    if fit is not None:
        by_term["coefficient"], by_term["term_mean"] = fit.coefficients, term_means(sample)
        arrays["covariance"][cell if terms is None else (*cell, terms[:, None], terms)] = (
            fit.covariance
        )
        values["slope"] = fit.coefficients[slope]
        values["slope_se"] = fit.covariance[slope, slope] ** 0.5
        values["n_used"] = np.count_nonzero(fit.weight != 0)
        if found.agreement is not None:
            values["agreement_p"] = found.agreement[k]
        for name, value in fit.extras.items():
            # In a joint model they describe the censored predictor alone.
            if name in arrays and (name not in _OF_PREDICTOR or sample.censoring[k].any()):
                values[name] = value
    _store(arrays, cell, values)
    _store(arrays, cell if terms is None else (*cell, terms), by_term)
    if "residual" in arrays:
        seen = {"predictor_value": sample.x[k], "censoring": sample.censoring[k]}
        fitted = {} if fit is None else fit.by_subject(sample, k)
        _store(arrays, (*cell, rows), {**seen, "response_value": sample.y, **fitted})


def _store(arrays: Arrays, place: tuple[Any, ...], values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        arrays[name][place] = value


def store_shape(
    arrays: Arrays,
    cell: tuple[int, int],
    sample: OakesSample,
    k: int,
    cuts: np.ndarray | None,
    name: Any,
    job: Regressions,
) -> None:
    """The groups and the spline, with values of the predictor back in its own units."""
    sample, family, transform = alone(sample, k), job.recipe.family, job.made.transform_of(name)
    shapes: dict[str, Callable[[], Arrays]] = {}
    if cuts is not None:
        shapes["groups"] = partial(by_groups, sample, family, cuts)
    if job.spline:
        shapes["spline"] = partial(along_spline, sample, family)
    for what, fit in shapes.items():
        try:
            found = fit()
        except NoFit as failure:
            if str(failure) not in (note := arrays["note"][cell]):
                arrays["note"][cell] = f"{note} No {what}: {failure}".strip()
            continue
        for field, values in found.items():
            if transform and field in _ON_THE_PREDICTORS_SCALE:
                values = np.where(np.isinf(values), values, transform.undone(values))
            if np.ndim(values):  # Ties can leave fewer groups than were asked for.
                arrays[field][cell][: len(values)] = values
            else:
                arrays[field][cell] = values


def with_tests(arrays: Arrays, level: float) -> Arrays:
    """Add each estimate's limits, estimate -+ t se, and its two-sided p-value."""
    arrays["coefficient_se"] = np.sqrt(arrays["covariance"].diagonal(axis1=2, axis2=3))
    arrays["intercept"] = arrays["coefficient"][..., 0].copy()
    critical = stdtrit(arrays["df"], 0.5 + level / 2)
    for name, (prefix, test) in ESTIMATES.items():
        if name not in arrays:
            continue
        estimate, error = arrays[name], arrays[f"{prefix}_se"]
        each = (..., None) if estimate.ndim > 2 else (...,)
        margin = critical[each] * error
        arrays[f"{prefix}_low"], arrays[f"{prefix}_high"] = estimate - margin, estimate + margin
        if test:
            statistic = np.abs(estimate) / np.where(error > 0, error, np.nan)
            arrays[test] = 2 * stdtr(arrays["df"][each], -statistic)
    return arrays
