"""Decision curves (Vickers and Elkin 2006): what is gained by treating from a threshold of risk.

To choose the threshold p is to say that one case found is worth (1 - p)/p controls treated. So

    net benefit = share who are treated cases - share who are treated controls * p/(1 - p).

Two ways of deciding differ only in the subjects who cross the threshold between them.
"""

import numpy as np

from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.engine.risks.observed import Observed
from concordwidgets.runtime.threads import blocks

VALUES_AT_ONCE = 2**18  # of threshold x subject


def treated_shares(
    observed: Observed, thresholds: np.ndarray, risk: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the shares of all subjects who are treated cases, and who are treated controls."""
    cases, controls = (
        _total_from(thresholds, risk, factor) / observed.weight.sum()
        for factor in (observed.case, observed.control)
    )
    return cases, controls


def net_benefit(observed: Observed, thresholds: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """Give the net benefit at each of the rising thresholds, without its error."""
    cases, controls = treated_shares(observed, thresholds, risk)
    return cases - controls * thresholds / (1 - thresholds)


def net_benefit_gain(
    observed: Observed, thresholds: np.ndarray, risk: np.ndarray, other: np.ndarray | float
) -> Estimate:
    """Estimate the net benefit of `risk` less that of `other`: 0 treats nobody, and 1 everyone.

    When few subjects cross, it may be that none is a case, and their spread then shows far too
    small an error. So the variance is at least that of crossers whose risk is the threshold:

        sum of their w^2 * {p a + (1 - p) b (p/(1 - p))^2} / sum(w)^2,

    where a and b are a typical case's and control's 1/G. If nobody crosses there is no variance.
    """
    weight, odds = observed.weight, thresholds / (1 - thresholds)
    value, variance, df, design_df, crossing = np.empty((5, len(thresholds)))
    for block in blocks(len(thresholds), VALUES_AT_ONCE // len(risk)):
        threshold = thresholds[block, None]
        change = (risk >= threshold).astype(np.float64) - (other >= threshold)
        worth = observed.y - (1 - observed.y) * odds[block, None]
        found = observed.means(change * worth)
        value[block], design_df[block] = found.value, found.df
        variance[block], df[block] = found.variance_and_df()
        crossing[block] = np.abs(change) @ weight**2

    a, b = (_typical_factor(factor, weight) for factor in (observed.case, observed.control))
    floor = crossing * (thresholds * a + (1 - thresholds) * b * odds**2) / weight.sum() ** 2
    df = np.where(floor > variance, design_df, df)
    return Estimate(value, np.where(crossing > 0, np.maximum(variance, floor), np.nan), df)


def _typical_factor(factor: np.ndarray, weight: np.ndarray) -> float:
    """Give the mean of 1/G, weighted by itself, which is what multiplies a variance."""
    return float(np.average(factor / weight, weights=factor)) if factor.any() else 1.0


def _total_from(thresholds: np.ndarray, risk: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Sum the `values` of those whose risk is at or above each threshold."""
    passed = np.searchsorted(thresholds, risk, side="right")
    return np.cumsum(np.bincount(passed, values, len(thresholds) + 1)[:0:-1])[::-1]
