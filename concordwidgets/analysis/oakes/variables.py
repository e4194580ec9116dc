"""A regression's variables: their dimensions, and their values from what the engine found.

Every array lies on (predictor, response, group, fit), and then on any dimensions of its own.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.oakes.provenance import name_term
from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.oakes.terms import ModelTerms
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.engine.inference.pooling import pool, pool_covariance
from concordwidgets.engine.inference.wald import Estimate, JointTest, largest_p
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.regression import Regression
from concordwidgets.engine.oakes.sample import OakesSample, one_limit, term_means
from concordwidgets.engine.oakes.shape import SPLINE_POINTS


class FitIndex(NamedTuple):
    """Where one regression stands in the arrays."""

    predictor: int  # Its place in its block.
    response: int
    group: int
    fit: int


class Fits(NamedTuple):
    """What one dataset, or one imputation, gave."""

    arrays: Arrays
    # By predictor, response and fit. The p-value is the largest of the tests'.
    interactions: dict[tuple[int, int, int], list[JointTest] | None]


class Naming(NamedTuple):
    """How a result names the parts of an estimate."""

    prefix: str  # of its standard error and limits
    test: str = ""  # of its p-value, if it has one
    shown: bool = True  # if not, the result holds the p-value alone


ESTIMATES = {
    "slope": Naming("slope", "p"),
    "complete_case_slope": Naming("complete_case"),
    "coefficient": Naming("coefficient", "coefficient_p"),
    "group_difference": Naming("group", "group_p"),
    "spline_difference": Naming("spline"),
    "sensitivity_slope": Naming("sensitivity", "sensitivity_p"),
    **{name: Naming(name, f"{name}_p", False) for name in ("agreement", "trend", "nonlinear")},
}
APPROACHES = ("main", "likelihood", "substitution")
COUNTS = ("n", "n_censored", "n_used")
FLAGS = ("one_limit", "one_curve")
TEXT = ("method", "reason", "note")
BY_TERM = ("coefficient", "complete_case_coefficient", "term_mean")
BY_GROUP = ("group_from", "group_to", "group_n", "group_censored", "group_difference")
BY_SUBJECT = (
    *("predictor_value", "censoring", "response_value"),
    *("conditional_mean", "restricted_mean", "tail_share", "fitted", "residual", "weight"),
)
DISAGREEMENT_LEVEL = 0.05
_OF_PREDICTOR = ("edge_value", "measured_share", "model_share", "location", "shape")


def own_dimensions(job: Regressions) -> dict[str, tuple[str, ...]]:
    """The dimensions of each real number that a fit gives, beyond the four of every array."""
    dims: dict[str, tuple[str, ...]] = dict.fromkeys(("slope", "complete_case_slope"), ())
    dims |= dict.fromkeys(BY_TERM, ("term",)) | {"covariance": ("term", "term_2"), "agreement": ()}
    dims |= METHODS[job.recipe.method].extras
    if job.exposure_groups:
        dims |= dict.fromkeys(BY_GROUP, ("exposure_group",)) | {"trend": ()}
    if job.spline:
        dims |= dict.fromkeys(("spline_value", "spline_difference"), ("spline_point",))
        dims |= {"spline_reference": (), "nonlinear": ()}
    if job.made.sensitivity:
        dims |= dict.fromkeys(("sensitivity_slope", "sensitivity_n"), ("approach",))
    if job.recipe.per_subject:
        dims |= dict.fromkeys(BY_SUBJECT, ("subject",))
    for name in [name for name in ESTIMATES if name in dims]:
        dims |= {f"{ESTIMATES[name].prefix}_{part}": dims[name] for part in ("se", "df")}
    return dims


def list_terms(job: Regressions) -> list[tuple[str, str]]:
    """The variable and the category of each term."""
    slopes = map(str, job.predictors) if job.made.joint else ["(predictor)"]
    return [*((name, "") for name in ("(intercept)", *slopes)), *job.adjustment.terms]


def dimension_labels(job: Regressions) -> dict[str, Any]:
    """The labels of every dimension that a variable may have."""
    terms = [
        f"{name}: {level}" if level and name in (job.made.curves or ()) else name_term(name, level)
        for name, level in list_terms(job)
    ]
    return {
        "predictor": job.predictors,
        "response": [response.name for response in job.responses],
        "group": job.group_labels,
        "fit": list(job.made.models or [""]),
        "term": terms,
        "term_2": terms,
        **METHODS[job.recipe.method].labels,
        "exposure_group": range(1, job.exposure_groups + 1),
        "spline_point": range(SPLINE_POINTS),
        "approach": APPROACHES,
        "subject": job.subjects,
    }


def allocate(job: Regressions, predictors: int) -> Arrays:
    """The variables of so many predictors that have no fit."""
    sizes = {dim: len(labels) for dim, labels in dimension_labels(job).items()}
    indices = predictors, sizes["response"], sizes["group"], sizes["fit"]
    arrays = {
        name: np.full((*indices, *(sizes[dim] for dim in dims)), np.nan)
        for name, dims in own_dimensions(job).items()
    }
    counts = [*COUNTS, "n_covariate_censored"] if job.made.censored_covariates else COUNTS
    arrays |= {name: np.zeros(indices, np.int64) for name in counts}
    arrays |= {name: np.zeros(indices, np.bool_) for name in FLAGS}
    arrays |= {name: np.full(indices, "", object) for name in TEXT}
    if job.made.sensitivity:
        arrays["sensitivity_note"] = np.full((*indices, len(APPROACHES)), "", object)
    return arrays


def store_counts(arrays: Arrays, index: FitIndex, n: int, censored: int, in_sample: int) -> None:
    arrays["n"][index], arrays["n_censored"][index] = n, censored
    if "n_covariate_censored" in arrays:
        arrays["n_covariate_censored"][index] = n - in_sample


def store_estimate(arrays: Arrays, place: tuple[Any, ...], name: str, estimate: Estimate) -> None:
    prefix = ESTIMATES[name].prefix
    arrays[name][place], arrays[f"{prefix}_df"][place] = estimate.value, estimate.df
    arrays[f"{prefix}_se"][place] = estimate.variance**0.5


def store_fit(
    arrays: Arrays,
    index: FitIndex,
    found: Regression,
    sample: OakesSample,
    k: int,
    terms: ModelTerms,
    private: list[int],
) -> None:
    """Store what a regression says of the k-th predictor of its model."""
    fit, complete, at_terms = found.fit, found.complete, (*index, terms.places)
    values: dict[str, Any] = {"method": found.method, "reason": found.reason, "note": found.note}
    values["one_limit"], values["one_curve"] = one_limit(sample)[k], found.one_curve
    if complete is not None:
        store_estimate(arrays, index, "complete_case_slope", complete.estimate(k + 1))
        arrays["complete_case_coefficient"][at_terms] = complete.coefficients[terms.stored]
    if fit is not None:
        store_estimate(arrays, index, "slope", fit.estimate(k + 1))
        store_estimate(arrays, at_terms, "coefficient", fit.estimate(terms.stored))
        arrays["term_mean"][at_terms] = term_means(sample)[terms.stored]
        covariance = fit.covariance[terms.stored[:, None], terms.stored]
        arrays["covariance"][*index, terms.places[:, None], terms.places] = covariance
        values["n_used"] = np.count_nonzero(fit.weight)
        if gap := found.departure:
            store_estimate(
                arrays, index, "agreement", Estimate(gap.value[k], gap.variance[k], gap.df[k])
            )
        for name, value in fit.extras.items():
            # In a joint model they describe the censored predictor alone.
            if name in arrays and (name not in _OF_PREDICTOR or sample.censoring[k].any()):
                values[name] = value
    _store(arrays, index, values)
    if private and complete is not None:
        _blank_terms(arrays, index, terms.places[np.isin(terms.stored, private)])


def _blank_terms(arrays: Arrays, index: FitIndex, places: np.ndarray) -> None:
    """A prediction then counts the few subjects of such a term with the reference."""
    for name in ("coefficient", "coefficient_se", "complete_case_coefficient"):
        arrays[name][*index, places] = np.nan
    arrays["covariance"][index][places] = arrays["covariance"][index][:, places] = np.nan
    if 0 not in places:
        arrays["term_mean"][*index, places] = 0.0


def store_subjects(
    arrays: Arrays,
    index: FitIndex,
    found: Regression,
    sample: OakesSample,
    k: int,
    rows: np.ndarray,
) -> None:
    seen = {"predictor_value": sample.x[k], "censoring": sample.censoring[k]}
    fitted = {} if found.fit is None else found.fit.by_subject(sample, k)
    _store(arrays, (*index, rows), {**seen, "response_value": sample.y, **fitted})


def _store(arrays: Arrays, place: tuple[Any, ...], values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        arrays[name][place] = value


def infer_all(job: Regressions, found: Sequence[Fits]) -> Arrays:
    """Pool any imputations, and give each estimate its limits and its uncorrected p-value."""
    arrays = pool([_gather_estimates(each.arrays) for each in found])
    if len(found) > 1:
        stacks = (
            np.stack([x.arrays[name] for x in found]) for name in ("coefficient", "covariance")
        )
        arrays["covariance"] = pool_covariance(*stacks)
        arrays["slope_fmi"] = arrays["slope"].fmi
        for name in {"group_n", "group_censored", "sensitivity_n"} & set(arrays):
            arrays[name] = arrays[name].round()
    arrays["df"] = arrays["slope"].df
    for name, (prefix, test, shown) in ESTIMATES.items():
        if (estimate := arrays.pop(name, None)) is None:
            continue
        if shown:
            arrays[name], arrays[f"{prefix}_se"] = estimate.value, estimate.se
            arrays[f"{prefix}_low"], arrays[f"{prefix}_high"] = estimate.limits(job.made.level)
        if test:
            arrays[test] = estimate.p_value()
    arrays["intercept"] = arrays["coefficient"][..., 0].copy()
    for index in map(tuple, np.argwhere(arrays["agreement_p"] < DISAGREEMENT_LEVEL)):
        said = describe_disagreement(arrays["method"][index])
        arrays["note"][index] = f"{arrays['note'][index]} {said}".strip()
    if job.group is not None:
        arrays["interaction_p"] = np.full(arrays["p"][:, :, :1].shape, np.nan)
        for predictor, response, fit in found[0].interactions:
            tests = [each.interactions[predictor, response, fit] for each in found]
            # The imputations must agree on which groups could be fitted.
            if len({len(each[0].coefficients) if each else 0 for each in tests}) == 1 and tests[0]:
                p = largest_p(pool(tests))
                arrays["interaction_p"][predictor, response, 0, fit] = p
    return arrays


def _gather_estimates(arrays: Arrays) -> dict[str, Any]:
    """The same, with each estimate's three arrays as one `Estimate`."""
    gathered: dict[str, Any] = dict(arrays)
    for name, naming in ESTIMATES.items():
        if name in arrays:
            se, df = (gathered.pop(f"{naming.prefix}_{part}") for part in ("se", "df"))
            gathered[name] = Estimate(arrays[name], se**2, df)
    return gathered


def describe_disagreement(method: str) -> str:
    p = f"(p < {DISAGREEMENT_LEVEL})"
    what = f"The slope differs from the complete-case slope {p}"
    if method == "guarded":
        what = f"The censored rows disagree with complete case {p}, and count for little"
    model = "the line and the distribution" if method == "likelihood" else "the line"
    return f"{what}: check {model}, and whether censoring depends on the predictor."
