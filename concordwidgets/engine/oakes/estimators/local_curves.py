"""Two censored predictors: each one's curve among the rows that are near in the other."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.bootstrap import bootstrapped
from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.curve import Curve, conditional_moments
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.linear import reweighted
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, sides
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.errors import NoFit

MOST_ROWS = 20_000
FEWEST_NEIGHBOURS = 10
BIASED = (
    "With two censored predictors this estimator is biased, badly so under a fixed limit or"
    " bounded follow-up. Compare the complete-case slope."
)


class Moments(NamedTuple):
    mean: np.ndarray  # (predictor, row)
    share: np.ndarray  # (predictor, row)
    spread: np.ndarray  # The two variances and the covariance.


def local_curves(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    if len(sample.y) > MOST_ROWS:
        raise NoFit(f"The kernel method takes at most {MOST_ROWS:,} rows.")
    fit = bootstrapped(estimate, sample, start, recipe)
    fit.notes.append(BIASED)
    return fit


def estimate(sample: OakesSample, start: OakesFit) -> OakesFit:
    mean, share, spread = singly_censored(sample, tail_free=True)
    dropped, terms = sample.censoring.all(axis=0), len(start.coefficients)
    mean[:, dropped] = np.nan
    columns = design(sample, mean, share)
    columns.values[:, dropped] = 0.0
    solution = reweighted(sample, columns, spread, start)
    fit = solution.as_fit(mean, None)
    fit.fitted[dropped], fit.weight[dropped] = np.nan, 0.0
    fit.tail_share, fit.tail_shift = share, solution.coefficients[terms:, None] * share
    return fit


def singly_censored(sample: OakesSample, *, tail_free: bool) -> Moments:
    """Conditional moments in the rows where just one of the predictors is censored."""
    count = len(sample.y)
    mean, share, spread = sample.x.copy(), np.zeros((2, count)), np.zeros((3, count))
    for k, side in enumerate(sides(sample)):
        known = np.flatnonzero(sample.censoring[1 - k] == 0)
        curve = Curve(sample.x[k], sample.censoring[k], side, known)
        if not len(rows := curve.censored_rows):
            continue
        other = sample.x[1 - k, curve.rows]
        ordered = np.sort(other)
        rank = (ordered.searchsorted(other, "left") + ordered.searchsorted(other, "right")) / 2
        widths = _half_widths(np.sort(rank), rank[~curve.failed])
        cut = curve.censored_step[-1] if tail_free else curve.last
        mean[k, rows], spread[k, rows], beyond = _local_moments(
            curve.x, curve.step, curve.failed, rank, widths, cut, curve.time[cut]
        )
        if tail_free:
            share[k, rows] = beyond
            spread[k, rows] += (beyond * curve.working_tail()) ** 2
    return Moments(mean, share, spread)


def _half_widths(ordered: np.ndarray, at: np.ndarray) -> np.ndarray:
    """In ranks: 0.6 n^(2/3), narrowed to stay symmetric at the edges, yet holding ten rows."""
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
    rank: np.ndarray,
    widths: np.ndarray,
    cut: int,
    cut_time: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each censored row: the mean and variance restricted to the cut, and the share beyond."""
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
            weight[k] = 1 - ((rank[other] - rank[row]) / widths[done]) ** 2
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
