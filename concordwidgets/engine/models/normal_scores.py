"""A marker's normal scores, which no unit, logarithm or outlier can change."""

import numpy as np
from scipy.special import ndtri

from concordwidgets.engine.sorting import sort_rows
from concordwidgets.runtime.compiled import kernel


def normal_scores(values: np.ndarray, side: np.ndarray | None, weight: np.ndarray) -> np.ndarray:
    """x = Phi^-1((midrank - 1/2)/n) for each row of `values` (marker x subject), without NaN.

    A value under or over a limit (`side` -1 or +1) is an interval, and is tied with whatever it
    overlaps, which gives it the mean rank of that interval. A weight counts as repeated rows.
    """
    side = np.zeros(values.shape, np.int8) if side is None else np.array(side, np.int8, order="C")
    share = _share_below(*sort_rows(values, side), side, weight)
    return ndtri(share, out=share)


@kernel
def _share_below(
    order: np.ndarray, rank: np.ndarray, side: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """1/2 + (weight surely below - weight surely above)/(2 total weight)."""
    share, count, total = np.empty(order.shape), len(weight), weight.sum()
    for marker in range(len(order)):
        passed = below = 0.0
        for place in range(count):
            subject = order[marker, place]
            if rank[marker, place] != rank[marker, place - 1]:
                below = passed
            share[marker, subject] = below * (side[marker, subject] >= 0)
            passed += weight[subject] * (side[marker, subject] <= 0)
        passed = above = 0.0
        for place in range(count - 1, -1, -1):
            subject = order[marker, place]
            if place + 1 < count and rank[marker, place] != rank[marker, place + 1]:
                above = passed
            balance = share[marker, subject] - above * (side[marker, subject] <= 0)
            share[marker, subject] = 0.5 + balance / (2 * total)
            passed += weight[subject] * (side[marker, subject] >= 0)
    return share
