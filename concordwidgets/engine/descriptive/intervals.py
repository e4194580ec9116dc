"""Intervals for shares, which stay between 0 and 1 and take their variance from any design."""

import numpy as np

from concordwidgets.engine.inference.student import critical_value


def wilson(
    share: np.ndarray, variance: np.ndarray, df: np.ndarray, weight: np.ndarray, level: float
) -> np.ndarray:
    """Wilson's (1927) limits, with the effective size n = p (1 - p) / variance for the true one.

    `weight` has those of each share's denominator, by subject. n is at most their number, since a
    variance from few cases can be far too small. Where a share is 0 or 1 it is (sum w)^2 / sum w^2.
    """
    t2 = critical_value((1 - level) / 2, df) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        inside = (share > 1e-12) & (share < 1 - 1e-12)
        effective = np.minimum(share * (1 - share) / variance, np.count_nonzero(weight, axis=-1))
        n = np.where(inside, effective, weight.sum(axis=-1) ** 2 / np.vecdot(weight, weight))
        margin = np.sqrt(t2 * (share * (1 - share) / n + t2 / (4 * n**2)))
        return np.clip((share + t2 / (2 * n) + np.array([-margin, margin])) / (1 + t2 / n), 0, 1)


def log_log(survival: np.ndarray, variance: np.ndarray, df: np.ndarray, level: float) -> np.ndarray:
    """Limits formed on the scale log(-log S), where the standard error is se / (S |log S|)."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        spread = np.sqrt(variance) / (survival * -np.log(survival))
        margin = critical_value((1 - level) / 2, df) * spread
        return np.where(variance > 0, survival ** np.exp([margin, -margin]), np.nan)
