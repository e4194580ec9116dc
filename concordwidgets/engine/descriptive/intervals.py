"""Intervals for shares, which stay between 0 and 1 and take their variance from any design."""

import numpy as np

from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.student import critical_value


def wilson(shares: Estimates, weight: np.ndarray, level: float) -> np.ndarray:
    """Rows of the shares p, their errors, and Wilson's (1927) limits

        (p + t^2 / 2n -+ t sqrt(p (1 - p) / n + t^2 / 4n^2)) / (1 + t^2 / n)

    at the effective size n = p (1 - p) / variance. `weight` has those of each share's denominator,
    by subject. n is at most their number, since a variance from few cases can be far too small.
    Where a share is 0 or 1 it is (sum w)^2 / sum w^2.
    """
    p, (variance, df) = shares.value, shares.variance_and_df()
    t2 = critical_value((1 - level) / 2, df) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        inside = (p > 1e-12) & (p < 1 - 1e-12)
        effective = np.minimum(p * (1 - p) / variance, np.count_nonzero(weight, axis=-1))
        n = np.where(inside, effective, weight.sum(axis=-1) ** 2 / np.vecdot(weight, weight))
        margin = np.sqrt(t2 * (p * (1 - p) / n + t2 / (4 * n**2)))
        limits = np.clip((p + t2 / (2 * n) + np.array([-margin, margin])) / (1 + t2 / n), 0, 1)
    return np.array([p, np.sqrt(variance), *limits])


def log_log(survival: np.ndarray, variance: np.ndarray, df: np.ndarray, level: float) -> np.ndarray:
    """Rows of S, its error se, and limits from the log(-log) scale: S^exp(+-t se / (S |log S|))."""
    se = np.sqrt(variance)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        margin = critical_value((1 - level) / 2, df) * (se / (survival * -np.log(survival)))
        limits = np.where(se > 0, survival ** np.exp([margin, -margin]), np.nan)
    return np.array([survival, se, *limits])
