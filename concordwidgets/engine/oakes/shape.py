"""The shape of the response: groups of exposure, and a spline over the measured values.

Neither gives a censored value a number, so both assume no more than complete case does.
"""

import numpy as np
from scipy.special import stdtr

from concordwidgets.engine.models.terms import KNOTS, interpolated_quantiles, spline
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.regress import regress
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, copies, observed
from concordwidgets.runtime.errors import NoFit

SPLINE_POINTS = 50
FEWEST_FOR_A_SPLINE = 10


def cut_points(x: np.ndarray, censoring: np.ndarray, weight: np.ndarray, groups: int) -> np.ndarray:
    """The lowest value of each group but the first. Ties can leave fewer groups.

    The first group takes at least everything under the limit, and each later group an equal share
    of the weight that is left. A rare high limit, as of a diluted sample, does not count.
    Nor does a follow-up that ends among the measured values: its length is not an exposure.
    """
    counted = (censoring <= 0) | (x >= x[censoring == 0].max(initial=-np.inf))
    x, censoring, weight = x[counted], censoring[counted], weight[counted]
    place = _just_beyond(x, censoring)
    order, candidates = np.argsort(place), np.unique(x)
    below = np.append(0, np.cumsum(weight[order]))[place[order].searchsorted(candidates)]
    least, placed, cuts = int(below.searchsorted(0, "right")), 0.0, []
    if (under := censoring < 0).any():
        limit = np.quantile(x[under], 0.9, weights=weight[under], method="inverted_cdf")
        least = int(candidates.searchsorted(limit))
    for left in range(groups, 1, -1):
        if least >= len(candidates):
            break
        target = placed + (weight.sum() - placed) / left
        nearest = least + np.abs(below[least:] - target).argmin()
        cuts.append(candidates[nearest])
        least, placed = nearest + 1, below[nearest]
    return np.array(cuts)


def _just_beyond(x: np.ndarray, censoring: np.ndarray) -> np.ndarray:
    return np.nextafter(x, np.where(censoring == 0, x, np.copysign(np.inf, censoring)))


def by_groups(sample: OakesSample, family: str, cuts: np.ndarray) -> dict[str, np.ndarray]:
    """Each group against the lowest, and the trend: the slope on the groups' numbers.

    A censored row is left out unless its limit puts it in the lowest or the highest group.
    """
    if not len(cuts):
        raise NoFit("The predictor has a single value.")
    side = sample.censoring[0]
    group = cuts.searchsorted(_just_beyond(sample.x[0], side), "right")
    rows = np.flatnonzero((side == 0) | (group == np.where(side < 0, 0, len(cuts))))
    sample, group, side = sample.take(rows), group[rows], side[rows]
    sizes = np.bincount(group, minlength=len(cuts) + 1)
    if not sizes.all():
        raise NoFit("A group has no subject with this response.")
    apart = _fitted(sample, group == np.arange(1, len(sizes))[:, None], family)
    trend = _fitted(sample, group[None], family)
    later = slice(1, len(sizes))
    return {
        "group_from": np.append(-np.inf, cuts),
        "group_to": np.append(cuts, np.inf),
        "group_n": sizes,
        "group_censored": np.bincount(group[side != 0], minlength=len(sizes)),
        "group_difference": np.append(0.0, apart.coefficients[later]),
        "group_se": np.append(0.0, np.sqrt(apart.covariance.diagonal()[later])),
        "trend_p": _p_value(trend, 1, sample.df),
    }


def along_spline(sample: OakesSample, family: str) -> dict[str, np.ndarray]:
    """A restricted cubic spline with three knots, as differences from the median's response."""
    if len(observed(sample)) < FEWEST_FOR_A_SPLINE:
        raise NoFit(f"It needs {FEWEST_FOR_A_SPLINE} measured values.")
    sample = sample.take(observed(sample))
    values, codes = np.unique(sample.x[0], return_inverse=True)
    totals = np.bincount(codes, copies(sample))
    low, *knots, high = interpolated_quantiles(values, totals, np.r_[0.01, KNOTS, 0.99])
    if not knots[0] < knots[1] < knots[2]:
        raise NoFit("The measured values are too tied to place its knots.")
    fit = _fitted(sample, spline(sample.x[0], knots), family)
    grid = np.linspace(low, high, SPLINE_POINTS)
    contrast = spline(grid, knots) - spline(np.array(knots[1:2]), knots)
    coefficients, covariance = fit.coefficients[1:3], fit.covariance[1:3, 1:3]
    return {
        "spline_value": grid,
        "spline_reference": np.array(knots[1]),
        "spline_difference": coefficients @ contrast,
        "spline_se": np.sqrt(np.einsum("ai,ab,bi->i", contrast, covariance, contrast)),
        "nonlinear_p": _p_value(fit, 2, sample.df),
    }


def _fitted(sample: OakesSample, x: np.ndarray, family: str) -> OakesFit:
    coded = sample.changed(x=x.astype(np.float64), censoring=np.zeros(x.shape, np.int8))
    found = regress(coded, Recipe("complete_case", family))
    if found.fit is None:
        raise NoFit(found.note)
    return found.fit


def _p_value(fit: OakesFit, term: int, df: float) -> np.ndarray:
    return 2 * stdtr(df, -abs(fit.coefficients[term]) / np.sqrt(fit.covariance[term, term]))
