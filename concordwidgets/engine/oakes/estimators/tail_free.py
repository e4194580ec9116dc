"""The default: Kaplan-Meier means up to the last censored value, and a free coefficient beyond.

For a censored row, E(T | T > x) = E{min(T, cut) | T > x} + P(T > cut | T > x) e(cut). Only
e(cut) involves the unseen tail, so the slope times e(cut) is estimated from the response.
"""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.curve import Curve, curves
from concordwidgets.engine.oakes.linear import (
    CurveError,
    as_fit,
    joined,
    reweighted,
    sandwich,
)
from concordwidgets.engine.oakes.sample import Fit, Options, Sample, design, shared, sides


class Tail(NamedTuple):
    """Of one curve, at each step up to its cut."""

    curve: Curve
    jump: np.ndarray  # The step's value minus the restricted mean beyond it.
    share: np.ndarray  # The chance of lying beyond the cut, given that of lying beyond the step.


class Prepared(NamedTuple):
    columns: np.ndarray
    restricted_mean: np.ndarray
    shares: np.ndarray  # (curve, row)
    spread: np.ndarray
    error: CurveError
    tails: list[Tail]


@shared
def prepare(sample: Sample) -> Prepared:
    mean, spread = sample.x.copy(), np.zeros(len(sample.y))
    usable = [curve for curve in curves(sample) if len(curve.censored_rows) > 1]
    for curve in curves(sample):
        if curve not in usable:  # Its own coefficient would fit a lone censored row exactly.
            mean[0, curve.censored_rows] = np.nan
    shares = np.zeros((len(usable), len(sample.y)))
    tails, errors = [], []
    for curve, share in zip(usable, shares, strict=True):
        rows, steps = curve.censored_rows, curve.censored_step
        cut = steps[-1]
        restricted, _ = curve.moments(curve.time, cut, curve.time[cut])
        beyond = curve.survival[cut] / curve.survival[: cut + 1]
        mean[0, rows], share[rows] = restricted[steps], beyond[steps]
        tails.append(Tail(curve, curve.time[: cut + 1] - restricted, beyond))

        excess = curve.working_tail()
        tail_mean = curve.time[-1] + curve.side * excess
        working, variances = curve.moments(curve.time, curve.last, tail_mean, excess**2)
        spread[rows] = variances[steps]
        errors.append(curve.error(curve.time - working, len(rows)))

    columns = design(sample, mean, shares)
    columns[:, np.isnan(mean[0])] = 0.0
    return Prepared(columns, mean, shares, spread, joined(errors), tails)


def tail_free(sample: Sample, start: Fit, options: Options) -> Fit:
    columns, restricted, shares, spread, error, tails = prepare(sample)
    solution = reweighted(columns, sample.y, spread, start, error)
    residual = sample.y - solution.fitted
    effect, influence = sandwich(columns, solution.weighted, solution.inverse, residual)
    terms = len(start.coefficients)
    slope, free = solution.coefficients[1], solution.coefficients[terms:]
    for tail, coefficient in zip(tails, free, strict=True):
        jump = slope * tail.jump - coefficient * tail.share
        tail.curve.add_influence(influence[:terms], effect[:terms], jump)

    fit = as_fit(solution, terms, restricted, influence)
    if len(tails) < len(curves(sample)):
        dropped = np.isnan(restricted[0])
        fit.fitted[dropped], fit.weight[dropped] = np.nan, 0.0
    fit.extras["tail_coefficient"] = free[0] if len(free) == 1 else np.nan
    if not options.per_subject:
        return fit
    return with_tail(fit, sample, shares.sum(axis=0)[None], (free @ shares)[None])


def with_tail(fit: Fit, sample: Sample, share: np.ndarray, response_shift: np.ndarray) -> Fit:
    """Complete a fit's restricted means by the part of the response that it put down to the tail.

    That part over the slope is a distance along the predictor, but only if the slope is clearly
    not zero. Otherwise the data say nothing of the tail, and the conditional mean is NaN.
    """
    fit.restricted_mean, fit.tail_share = fit.conditional_mean, share
    fit.conditional_mean = fit.restricted_mean.copy()
    for k, side in enumerate(sides(sample)):
        slope = fit.coefficients[k + 1]
        if abs(slope) > 2 * fit.covariance[k + 1, k + 1] ** 0.5:
            fit.conditional_mean[k] += side * np.maximum(response_shift[k] * (side / slope), 0)
        else:
            fit.conditional_mean[k, share[k] > 0] = np.nan
    return fit
