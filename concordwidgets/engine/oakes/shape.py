"""The shape of the response: groups of exposure, and a spline over the measured values.

Neither gives a censored value a number, so both assume no more than complete case does.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from concordwidgets.engine.descriptive.classes import even_gaps
from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.models.errors import Errors
from concordwidgets.engine.models.splines import KNOTS, interpolated_quantiles, spline
from concordwidgets.engine.oakes.fit import OakesFit
from concordwidgets.engine.oakes.regression import fit_regression
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, observed_rows, row_counts
from concordwidgets.engine.privacy import FEWEST_TO_NAME, private_quantiles
from concordwidgets.runtime.errors import NoFit

SPLINE_POINTS = 50
FEWEST_FOR_A_SPLINE = 10
SHOWN_SHARES = (0.01, 0.5, 0.99)  # The quantiles at which a curve starts, is zero and ends.
USUAL_LIMITS = 0.9  # The share of the values under a limit that the lowest group must hold.


def cut_points(x: np.ndarray, censoring: np.ndarray, weight: np.ndarray, groups: int) -> np.ndarray:
    """The lowest value of each group but the first. Ties can leave fewer groups.

    The first group takes at least everything under the limit, and each later group an equal share
    of the weight that is left. A rare high limit, as of a diluted sample, does not count.
    Nor does a follow-up that ends among the measured values: its length is not an exposure.
    """
    counted = (censoring <= 0) | (x >= x[censoring == 0].max(initial=-np.inf))
    x, censoring, weight = x[counted], censoring[counted], weight[counted]
    place = _place_beyond_limits(x, censoring)
    order, candidates = np.argsort(place), np.unique(x)
    below = np.append(0, np.cumsum(weight[order]))[place[order].searchsorted(candidates)]
    totals = np.diff(below, prepend=0, append=weight.sum())  # Gap k lies just under candidate k.
    least, cuts = int(below.searchsorted(0, "right")), []
    if (under := censoring < 0).any():
        limit = np.quantile(x[under], USUAL_LIMITS, weights=weight[under], method="inverted_cdf")
        least = int(candidates.searchsorted(limit))
    placed = 0
    for left in range(groups, 1, -1):
        if least >= len(candidates):
            break
        gap = max(placed + even_gaps(totals[placed:], left)[0], least)
        cuts.append(candidates[gap])
        least = placed = gap + 1
    return np.array(cuts)


def _place_beyond_limits(x: np.ndarray, censoring: np.ndarray) -> np.ndarray:
    return np.nextafter(x, np.where(censoring == 0, x, np.copysign(np.inf, censoring)))


def compare_groups(sample: OakesSample, recipe: Recipe, cuts: np.ndarray) -> dict[str, Any]:
    """Each group against the lowest, and the trend: the slope on the groups' numbers.

    A censored row is left out unless its limit puts it in the lowest or the highest group.
    """
    if not len(cuts):
        raise NoFit("The predictor has a single value.")
    side = sample.censoring[0]
    group = cuts.searchsorted(_place_beyond_limits(sample.x[0], side), "right")
    rows = np.flatnonzero((side == 0) | (group == np.where(side < 0, 0, len(cuts))))
    sample, group, side = sample.take(rows), group[rows], side[rows]
    sizes = np.bincount(group, minlength=len(cuts) + 1)
    if sizes.min() < FEWEST_TO_NAME:
        raise NoFit(f"A group has under {FEWEST_TO_NAME} subjects with this response.")
    apart = fit_columns(sample, group == np.arange(1, len(sizes))[:, None], recipe)
    differences = apart.estimate(slice(len(sizes)))
    differences.value[0] = differences.variance[0] = 0.0  # The lowest group, against itself.
    return {
        "group_n": sizes,
        "group_censored": np.bincount(group[side != 0], minlength=len(sizes)),
        "group_difference": differences,
        "trend": fit_columns(sample, group[None], recipe).estimate(1),
    }


def place_knots(sample: OakesSample) -> tuple[list[float], np.ndarray]:
    """The three knots, and the values at which the curve starts, is zero and ends.

    The knots may be subjects' own values, and are never stored. The others are nobody's.
    """
    if len(rows := observed_rows(sample)) < FEWEST_FOR_A_SPLINE:
        raise NoFit(f"It needs {FEWEST_FOR_A_SPLINE} measured values.")
    x, weight = sample.x[0, rows], row_counts(sample.take(rows))
    values, codes = np.unique(x, return_inverse=True)
    knots = interpolated_quantiles(values, np.bincount(codes, weight), KNOTS).tolist()
    if not knots[0] < knots[1] < knots[2]:
        raise NoFit("The measured values are too tied to place its knots.")
    return knots, private_quantiles(x, SHOWN_SHARES, weight)


def fit_spline(
    sample: OakesSample, recipe: Recipe, knots: list[float], shown: np.ndarray
) -> dict[str, Any]:
    """A restricted cubic spline of the measured values, as differences from the median's."""
    sample = sample.take(observed_rows(sample))
    fit = fit_columns(sample, spline(sample.x[0], knots), recipe)
    grid = np.linspace(shown[0], shown[2], SPLINE_POINTS)
    contrast = spline(grid, knots) - spline(shown[1:2], knots)
    variances = [
        np.einsum("ai,ab,bi->i", contrast, covariance[1:3, 1:3], contrast)
        for covariance in fit.errors.covariances
    ]
    difference = fit.coefficients[1:3] @ contrast
    return {
        "spline_value": grid,
        "spline_reference": shown[1],
        "spline_difference": Estimate(difference, np.max(variances, axis=0), fit.df[1:3].min()),
        "nonlinear": fit.estimate(2),
    }


def fit_columns(sample: OakesSample, x: np.ndarray, recipe: Recipe) -> OakesFit:
    """The ordinary fit to all the rows, with these columns in place of the predictor."""
    coded = sample.with_fields(x=x.astype(np.float64), censoring=np.zeros(x.shape, np.int8))
    found = fit_regression(coded, replace(recipe, method="complete_case"))
    if found.fit is None:
        raise NoFit(found.note)
    return found.fit


def select_errors(errors: Errors, columns: int) -> Errors:
    """Keep the errors of the columns that `fit_columns` was given."""
    own = slice(1, 1 + columns)
    return replace(
        errors,
        estimate=errors.estimate[own],
        model=errors.model[own, own],
        sandwich=errors.sandwich[own, own],
        df=errors.df[own],
        influence=None if errors.influence is None else errors.influence[own],
    )
