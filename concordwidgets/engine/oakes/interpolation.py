"""Chebyshev interpolation: a few passes along a curve stand in for one pass for each subject."""

import math
from functools import cache

import numpy as np

from concordwidgets.runtime.errors import NoFit

MOST_NODES = 2000
# With N nodes the error falls as exp{-N asinh(strip / half)}, and it should fall by this much.
LOG_PRECISION = math.log(1e12)


def interpolation(values: np.ndarray, strip: float) -> tuple[np.ndarray, np.ndarray]:
    """Nodes, and weights (node, value) such that f(values) = f(nodes) @ weights to about 1e-12.

    f must be analytic and bounded within `strip` of the real line.
    """
    low, high = float(values.min()), float(values.max())
    middle, half = (high + low) / 2, (high - low) / 2
    if half < 1e-13:
        return np.array([middle]), np.ones((1, len(values)))
    if not half < MOST_NODES * strip / LOG_PRECISION:
        raise NoFit("The fit did not converge: a covariate has an extreme effect.")
    count = 1 + math.ceil(LOG_PRECISION / math.asinh(strip / half))
    points, factors = _chebyshev(count)
    distance = (values - middle) / half - points[:, None]
    distance[distance == 0] = 1e-100
    weights = factors[:, None] / distance
    return middle + half * points, weights / weights.sum(axis=0)


@cache
def _chebyshev(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points of the first kind, and their factors in the barycentric formula."""
    angles = (np.arange(count) + 0.5) * np.pi / count
    return np.cos(angles), np.sin(angles) * (-1.0) ** np.arange(count)
