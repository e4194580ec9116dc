"""Write what the engine found into a cell's record."""

from typing import Any

import numpy as np

from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.engine.oakes.regress import Regression
from concordwidgets.engine.oakes.sample import OakesSample, alone, one_limit, term_means
from concordwidgets.engine.oakes.shape import along_spline, by_groups
from concordwidgets.runtime.errors import NoFit

OF_PREDICTOR = ("edge_value", "measured_share", "model_share", "location", "shape")
_ON_THE_PREDICTORS_SCALE = ("group_from", "group_to", "spline_value", "spline_reference")


def fill(
    record: Any,
    found: Regression,
    sample: OakesSample,
    k: int,
    terms: np.ndarray | None,
    rows: np.ndarray | None,
) -> None:
    """For the k-th predictor of the model.

    `terms` places the fit's terms if it lacks some, and `rows` the sample if subjects are kept.
    """
    fit, complete, record["method"], record["reason"], record["note"], agreement, one_curve = found
    record["one_limit"], record["one_curve"] = one_limit(sample)[k], one_curve
    own = ... if terms is None else terms
    if rows is not None:
        record["predictor_value"][rows], record["response_value"][rows] = sample.x[k], sample.y
        record["censoring"][rows] = sample.censoring[k]
    if complete is not None:
        record["complete_case_coefficient"][own] = complete.coefficients
        record["complete_case_slope"] = complete.coefficients[k + 1]
        record["complete_case_se"] = complete.covariance[k + 1, k + 1] ** 0.5
    record["df"] = sample.df
    if fit is None:
        return
    record["slope"] = fit.coefficients[k + 1]
    record["slope_se"] = fit.covariance[k + 1, k + 1] ** 0.5
    record["coefficient"][own], record["term_mean"][own] = fit.coefficients, term_means(sample)
    record["covariance"][... if terms is None else np.ix_(terms, terms)] = fit.covariance
    record["n_used"] = np.count_nonzero(fit.weight != 0)
    if agreement is not None:
        record["agreement_p"] = agreement[k]
    for name, value in fit.extras.items():
        # In a joint model they describe the censored predictor alone.
        if name in record.dtype.fields and (name not in OF_PREDICTOR or sample.censoring[k].any()):
            record[name] = value
    if rows is not None:
        record["conditional_mean"][rows] = fit.conditional_mean(k, sample.censoring[k])
        record["restricted_mean"][rows] = fit.mean[k]
        share = 0.0 if fit.tail_share is None else fit.tail_share[k]
        record["tail_share"][rows] = np.where(np.isnan(fit.fitted), np.nan, share)
        record["fitted"][rows], record["residual"][rows] = fit.fitted, sample.y - fit.fitted
        record["weight"][rows] = fit.weight


def fill_shape(
    record: Any, sample: OakesSample, k: int, cuts: np.ndarray | None, name: Any, job: Regressions
) -> None:
    """The groups and the spline, with values of the predictor back in its own units."""
    sample, family, transform = alone(sample, k), job.recipe.family, job.made.transform_of(name)
    wanted = {"groups": cuts is not None, "spline": job.spline}
    for what in filter(wanted.get, wanted):
        try:
            if cuts is not None and what == "groups":
                found = by_groups(sample, family, cuts)
            else:
                found = along_spline(sample, family)
        except NoFit as failure:
            if str(failure) not in record["note"]:
                record["note"] = f"{record['note']} No {what}: {failure}".strip()
            continue
        for field, values in found.items():
            if transform and field in _ON_THE_PREDICTORS_SCALE:
                values = np.where(np.isinf(values), values, transform.undone(values))
            if np.ndim(values):
                record[field][: len(values)] = values
            else:
                record[field] = values
