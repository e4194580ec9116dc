"""Two censored predictors: each one's curve among the rows that are near in the other.

Oakes, section 8, needs E(T1 | T1 > x1, T2 = t2). Here it is M[t] of curve.py, along the conditional
Kaplan-Meier curve of Beran (1981). For row i, a row j whose T2 is observed has the weight

    w_j max{1 - ((rank_j - rank_i) / width_i)^2, 0}

where w_j is its case weight and the ranks are those of T2. Each predictor has a tail term, as in
tail_free.py, and rows with both censored are left out.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.curve import Curve, conditional_moments
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.linear import solve_reweighted
from concordwidgets.engine.oakes.resampling import jackknife
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, row_counts, sides
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
from concordwidgets.runtime.compiled import kernel

FEWEST_NEIGHBOURS = 10


class Moments(NamedTuple):
    mean: np.ndarray  # (predictor, row)
    share: np.ndarray  # (predictor, row)
    spread: np.ndarray  # The two variances and the covariance.


def local_curves(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    mean, share, spread = find_local_moments(sample, tail_free=True)
    columns, terms = design(sample, mean, share), len(start.coefficients)
    columns.values[:, sample.censoring.all(axis=0)] = 0.0
    solution = solve_reweighted(sample, columns, spread, start)
    fit = solution.as_fit(mean, partial(jackknife, local_curves, sample, recipe))
    fit.tail_share, fit.tail_shift = share, solution.coefficients[terms:, None] * share
    return fit


def find_local_moments(sample: OakesSample, *, tail_free: bool) -> Moments:
    """Conditional moments in the rows where just one of the predictors is censored."""
    count = len(sample.y)
    mean, share, spread = sample.x.copy(), np.zeros((2, count)), np.zeros((3, count))
    for k, side in enumerate(sides(sample)):
        known = np.flatnonzero(sample.censoring[1 - k] == 0)
        curve = Curve(sample.x[k], sample.censoring[k], side, known, row_counts(sample))
        if not len(rows := curve.censored_rows):
            continue
        other = sample.x[1 - k, curve.rows]
        ordered = np.sort(other)
        rank = (ordered.searchsorted(other, "left") + ordered.searchsorted(other, "right")) / 2
        widths = _half_widths(np.sort(rank), rank[~curve.failed])
        cut = curve.censored_step[-1] if tail_free else curve.last
        mean[k, rows], spread[k, rows], beyond = _local_moments(
            curve.x, curve.step, curve.failed, curve.weight, rank, widths, cut, curve.time[cut]
        )
        if tail_free:
            share[k, rows] = beyond
            spread[k, rows] += (beyond * curve.working_tail()) ** 2
    return Moments(mean, share, spread)


def _half_widths(ordered: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A window is 0.6 n^(2/3) ranks wide each way. It narrows at the edges, but holds ten rows."""
    count = len(ordered)
    width = np.minimum(0.6 * count ** (2 / 3), np.minimum(at, count - at))
    fewest = min(FEWEST_NEIGHBOURS, count)
    first = (ordered.searchsorted(at)[:, None] - np.arange(fewest + 1)).clip(0, count - fewest)
    reach = np.maximum(at[:, None] - ordered[first], ordered[first + fewest - 1] - at[:, None])
    return np.maximum(width, reach.min(axis=1) + 0.5)


@kernel
def _local_moments(
    x: np.ndarray,
    step: np.ndarray,
    failed: np.ndarray,
    case_weight: np.ndarray,
    rank: np.ndarray,
    widths: np.ndarray,
    cut: int,
    cut_time: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each censored row's mean and variance up to the cut, and its share beyond."""
    mean, variance, share = np.empty(len(widths)), np.empty(len(widths)), np.empty(len(widths))
    near, near_step = np.empty(len(x), np.int64), np.empty(len(x), np.int64)
    near_failed, weight, time = np.empty(len(x), np.bool_), np.empty(len(x)), np.empty(len(x))
    done = 0
    for row in range(len(x)):
        if failed[row]:
            continue
        found = 0
        for other in range(row, len(x)):
            near[found] = other
            found += (abs(rank[other] - rank[row]) < widths[done]) & (step[other] > step[row])
        # Step 0 stands for the row's own value, on passing which all is conditional.
        steps, local_cut, time[0] = 0, 0, x[row]
        for k in range(found):
            other = near[k]
            steps += k == 0 or step[other] != step[near[k - 1]]
            near_step[k], near_failed[k], time[steps] = steps, failed[other], x[other]
            weight[k] = case_weight[other] * (1 - ((rank[other] - rank[row]) / widths[done]) ** 2)
            if step[other] <= cut:
                local_cut = steps
        mean[done], variance[done], share[done] = cut_time, 0.0, 1.0
        if found:
            _, hazard, survival = kaplan_meier(
                near_step[:found], near_failed[:found], weight[:found]
            )
            means, variances = conditional_moments(hazard, time, local_cut, cut_time, 0.0)
            mean[done], variance[done], share[done] = means[0], variances[0], survival[local_cut]
        done += 1
    return mean, variance, share
