"""Kaplan-Meier means up to the last censored value, and a free coefficient beyond.

For a censored row, E(T | T > x) = E{min(T, cut) | T > x} + P(T > cut | T > x) e(cut). Only
e(cut) involves the unseen tail, so the slope times e(cut) is estimated from the response. With
M, S and the cut J as in curve.py, a row that is censored at step k has the mean response

    intercept + c'z + slope m + tail q,     m = M_k[t] with g* = t_J,     q = S_J / S_k

This extends section 6 of Oakes. Its weights allow for the curve's error, by Greenwood (1926).
"""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.columns import DesignMatrix, add_own_terms, design
from concordwidgets.engine.oakes.curve import Curve, curves
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.linear import CurveError, join_curve_errors, solve_reweighted
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, once_per_sample


class Tail(NamedTuple):
    """One curve's tail, at each step up to its cut."""

    curve: Curve
    jump: np.ndarray  # The step's value minus the restricted mean beyond it.
    share: np.ndarray  # The chance of lying beyond the cut, given that of lying beyond the step.


class TailDesign(NamedTuple):
    columns: DesignMatrix
    restricted_mean: np.ndarray
    share: np.ndarray
    spread: np.ndarray
    error: CurveError
    tails: list[Tail]


@once_per_sample
def prepare_tails(sample: OakesSample) -> TailDesign:
    mean, share, spread = sample.x.copy(), np.zeros(len(sample.y)), np.zeros(len(sample.y))
    tails, errors, alone = [], [], []
    for curve in curves(sample):
        rows, steps = curve.censored_rows, curve.censored_step
        if len(rows) == 1:  # Its own coefficient would fit a lone censored row exactly.
            alone.append(rows[0])
            continue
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

    parts = [tail.curve.censored_rows for tail in tails]
    columns = add_own_terms(design(sample, mean), sample, parts, share)
    if alone:
        columns.values[:, alone] = 0.0
    return TailDesign(columns, mean, share[None], spread, join_curve_errors(errors), tails)


def tail_free(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    columns, restricted, share, spread, error, tails = prepare_tails(sample)
    solution = solve_reweighted(sample, columns, spread, start, error)
    influence = solution.influence(sample)
    slope, free = solution.coefficients[1], solution.coefficients[solution.terms :]
    for (curve, jump, beyond), coefficient in zip(tails, free, strict=True):
        in_response = slope * jump - coefficient * beyond
        curve.add_influence(influence.scores.values, solution.weighted.values, in_response)

    fit = solution.as_fit(restricted, influence)
    fit.tail_share = share
    if recipe.per_subject:
        fit.tail_shift = columns.linear_predictor(np.r_[np.zeros(solution.terms), free])[None]
    fit.extras["tail_coefficient"] = free[0] if len(free) == 1 else np.nan
    return fit
