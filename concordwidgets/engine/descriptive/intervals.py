"""Intervals for shares, which stay between 0 and 1 and take their variance from any design."""

import numpy as np

from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.wald import Estimate, Scale

NEARLY_NONE = 1e-12  # A share within this of 0 or 1 differs from it by round-off.


def share_estimate(shares: Estimates, weight: np.ndarray) -> Estimate:
    """Shares p on Wilson's scale, at the effective size n = p (1 - p) / variance.

    `weight` has those of each share's denominator, by subject. n is at most their number, since a
    variance from few cases can be far too small. Where a share is 0 or 1 it is (sum w)^2 / sum w^2.
    """
    p, (variance, df) = shares.value, shares.variance_and_df()
    with np.errstate(divide="ignore", invalid="ignore"):
        inside = (p > NEARLY_NONE) & (p < 1 - NEARLY_NONE)
        effective = np.minimum(p * (1 - p) / variance, np.count_nonzero(weight, axis=-1))
        n = np.where(inside, effective, weight.sum(axis=-1) ** 2 / np.vecdot(weight, weight))
    return Estimate(p, variance, df, Scale.WILSON, size=n)


def as_rows(estimate: Estimate, level: float) -> np.ndarray:
    """Rows of the values, their standard errors, and their lower and upper limits."""
    return np.array([estimate.value, estimate.se, *estimate.limits(level)])


def wilson(shares: Estimates, weight: np.ndarray, level: float) -> np.ndarray:
    """Those rows for shares, with Wilson's limits."""
    return as_rows(share_estimate(shares, weight), level)
