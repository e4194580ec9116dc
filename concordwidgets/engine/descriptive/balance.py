"""How far apart groups lie on one variable, in standard deviations."""

from itertools import combinations

import numpy as np


def standardised_difference(
    columns: np.ndarray, groups: list[np.ndarray], weight: np.ndarray, sample: bool
) -> float:
    """The largest difference between two groups, as Yang and Dalton (2012) define it:

        d = sqrt(D' S^-1 D)      D = mean_1 - mean_2      S = (covariance_1 + covariance_2) / 2

    `columns` has one row for a number, or one for each category but the first. A number takes the
    `sample` variance, with its factor n / (n - 1), and a share p takes p (1 - p).
    """
    if np.isinf(columns).any():
        return np.nan
    moments = []
    for members in groups:
        if (n := np.count_nonzero(members)) > 1 and len(columns):
            values, own = columns[:, members], weight[members]
            covariance = np.atleast_2d(np.cov(values, aweights=own, ddof=0))
            factor = n / (n - 1) if sample else 1.0
            moments.append((np.average(values, axis=1, weights=own), factor * covariance))

    distances = []
    for (mean_1, covariance_1), (mean_2, covariance_2) in combinations(moments, 2):
        gap, spread = mean_1 - mean_2, (covariance_1 + covariance_2) / 2
        solved = np.linalg.lstsq(spread, gap, rcond=1e-10)[0]
        # Groups that share no category, or differ with no spread, are infinitely far apart.
        reached = np.allclose(spread @ solved, gap, rtol=1e-6, atol=1e-9 * np.abs(gap).max())
        distances.append(np.sqrt(max(gap @ solved, 0.0)) if reached else np.inf)
    return float(max(distances, default=np.nan))
