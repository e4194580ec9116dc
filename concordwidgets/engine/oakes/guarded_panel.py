"""The guarded fit of a whole linear panel that has no covariates, in one kernel.

It calls the kernels of estimators/tail_free.py and estimators/guarded.py in their order, and those
files give the formulas. Each predictor's rows are put in the order of its curve.
"""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes import curve
from concordwidgets.engine.oakes.columns import DesignMatrix, row_leverages
from concordwidgets.engine.oakes.estimators.guarded import NO_DIFFERENCE, guard_share
from concordwidgets.engine.oakes.fit import LARGEST_LEVERAGE, scale_scores
from concordwidgets.engine.oakes.linear import CurveError, iterate_weights
from concordwidgets.engine.oakes.panel import Censoring, PanelFits, add_multiple, dot
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
from concordwidgets.runtime.compiled import summing_kernel


class GuardedFits(NamedTuple):
    """Arrays on (predictor, response), with the terms centred as complete case's are."""

    done: np.ndarray  # By predictor.
    coefficients: np.ndarray
    covariance: np.ndarray  # That of the influences, before the rule for errors widens it.
    gap: np.ndarray  # The tail-free slope less that of complete case.
    gap_variance: np.ndarray
    share: np.ndarray
    tail: np.ndarray


def guard_panel(x: np.ndarray, flags: np.ndarray, y: np.ndarray, start: PanelFits) -> GuardedFits:
    """Move those complete-case fits whose predictors have several limits on one side."""
    shape = len(x), len(y)
    found = GuardedFits(
        np.zeros(len(x), np.bool_),
        np.zeros((*shape, 2)),
        np.zeros((*shape, 2, 2)),
        *np.zeros((4, *shape)),
    )
    chosen = np.flatnonzero(start.done & (start.censoring == Censoring.SEVERAL_LIMITS))
    if len(chosen):  # NumPy sorts several times as fast as numba, if there is no NaN.
        order = np.argsort(np.nan_to_num(x[chosen], nan=np.inf), axis=1)
        _guard_each(chosen, order, x, flags, y, start, found)
    return found


@summing_kernel
def _guard_each(
    chosen: np.ndarray,
    order: np.ndarray,
    x: np.ndarray,
    flags: np.ndarray,
    y: np.ndarray,
    start: PanelFits,
    found: GuardedFits,
) -> None:
    for place, k in enumerate(chosen):
        count, side = 0, -1 if flags[k].min() < 0 else 1
        for value in x[k]:
            count += not np.isnan(value)
        values, failed, responses = (
            np.empty(count),
            np.empty(count, np.bool_),
            np.empty((len(y), count)),
        )
        for row in range(count):
            subject = np.uint64(order[place, row if side > 0 else count - 1 - row])
            values[row], failed[row] = x[k, subject], flags[k, subject] == 0
            for j in range(len(y)):
                responses[j, row] = y[j, subject]
        if count - start.used[k] > 1:  # The general path leaves out a lone censored row.
            found.done[k] = _guard_one(values, failed, side, responses, start, found, k)


@summing_kernel
def _guard_one(
    x: np.ndarray,
    failed: np.ndarray,
    side: int,
    responses: np.ndarray,
    start: PanelFits,
    found: GuardedFits,
    k: int,
) -> bool:
    count, ones, rows = len(x), np.ones(len(x)), np.arange(len(x))
    step, time = curve.number_steps(x)
    at_risk, hazard, survival = kaplan_meier(step, failed, ones)
    censored = np.flatnonzero(~failed)
    steps, last = step[censored], len(time) - 1
    cut, excess = steps[-1], curve.mean_excess(x, side, failed, ones)
    restricted = curve.conditional_moments(hazard, time, cut, time[cut], 0.0)[0]
    tail_mean = time[last] + side * excess
    working, variances = curve.conditional_moments(hazard, time, last, tail_mean, excess**2)
    gap = curve.greenwood_gaps(time - working, steps, at_risk, hazard, survival)
    error = CurveError(censored, survival[steps], gap, censored == censored[-1])
    jump, beyond = time[: cut + 1] - restricted, survival[cut] / survival[: cut + 1]

    values, spread, centre = np.zeros((3, count)), np.zeros((1, count)), start.means[k, 1]
    squares = 0.0
    for row in range(count):
        values[0, row], values[1, row] = 1.0, x[row] - centre
        squares += failed[row] * values[1, row] ** 2
    # A row's influence on complete case is its residual times these.
    on_start = np.empty((2, count))
    for row in range(count):
        own, centred = 1 / start.used[k], values[1, row] * failed[row]
        factor = failed[row] / (1 - own - centred * centred / squares)
        on_start[0, row], on_start[1, row] = own * factor, centred / squares * factor
    for place in censored:
        values[1, place], values[2, place] = restricted[step[place]] - centre, beyond[step[place]]
        spread[0, place] = variances[step[place]]
    columns = DesignMatrix(values, rows[:0], np.arange(3).reshape(1, 3), 3)

    weighted, first = np.empty((3, count)), np.empty((2, count))
    for j, residual in enumerate(responses):
        complete, free = start.coefficients[k, j], np.zeros(3)
        for a in range(2):
            free[a] = complete[a]
            add_multiple(residual, -complete[a], values[a])
        for a in range(2):
            for row in range(count):
                first[a, row] = on_start[a, row] * residual[row]
        noise = start.model[k, j, 0, 0] * start.used[k]
        inverse, settled = iterate_weights(
            free, ones.copy(), weighted, residual, spread, noise, columns, error
        )
        if not (settled and inverse[0, 0] > 0 and inverse[1, 1] > 0):
            return False
        for a in range(3):
            add_multiple(residual, (complete[a] if a < 2 else 0.0) - free[a], values[a])
        leverage = row_leverages(weighted, inverse, values, columns.group, columns.term)
        scores = scale_scores(weighted, residual, leverage, LARGEST_LEVERAGE)
        in_response = free[1] * jump - free[2] * beyond
        curve.add_curve_influence(
            scores, weighted, in_response, rows, ones, step, failed, at_risk, hazard, survival
        )
        found.tail[k, j] = free[2]
        if not _move_toward(complete, first, free, inverse, scores, found, k, j):
            return False
    return True


@summing_kernel
def _move_toward(
    complete: np.ndarray,
    first: np.ndarray,
    free: np.ndarray,
    inverse: np.ndarray,
    scores: np.ndarray,
    found: GuardedFits,
    k: int,
    j: int,
) -> bool:
    """`first` holds the influences on complete case, and becomes those on the guarded fit."""
    apart = np.zeros(first.shape)
    for a in range(2):
        add_multiple(apart[a], -1.0, first[a])
        for b in range(3):
            add_multiple(apart[a], inverse[a, b], scores[b])
    variance, gap = dot(apart[1], apart[1]), free[1] - complete[1]
    if not variance > NO_DIFFERENCE * dot(first[1], first[1]):
        return False
    share = guard_share(dot(first[1], apart[1]), variance, gap)
    for a in range(2):
        moved = share * (free[a] - complete[a])
        found.coefficients[k, j, a] = complete[a] + moved
        add_multiple(first[a], share, apart[a])
        add_multiple(first[a], -2 * moved * gap / (variance + gap**2), apart[1])
        for b in range(a + 1):
            found.covariance[k, j, a, b] = found.covariance[k, j, b, a] = dot(first[a], first[b])
    found.gap[k, j], found.gap_variance[k, j], found.share[k, j] = gap, variance, share
    return True
