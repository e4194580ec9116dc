"""Weighted quantiles, also of values that are known only to lie beyond a limit."""

from collections.abc import Sequence

import numpy as np

from concordwidgets.engine.sorting import sort_rows
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier

ROUND_OFF = 1e-11  # of a cumulative share


def quantiles(
    values: np.ndarray,
    shares: Sequence[float],
    weight: np.ndarray | None = None,
    sides: np.ndarray | None = None,
) -> np.ndarray:
    """Where the distribution function reaches each share, averaged over a flat stretch.

    This is definition 2 of Hyndman and Fan (1996), under which whole weights equal repeated rows
    and scaling the weights changes nothing. `sides` is -1 for a value under its limit and 1 for one
    over it. A quantile under the lowest limit is -inf, and one over the highest is +inf.
    """
    wanted = np.asarray(shares)
    if sides is not None and sides.any():
        weight = np.ones(len(values)) if weight is None else weight
        if (sides > 0).any():
            return _under_and_over(values, wanted, weight, sides)
        return -_over(-values, 1 - wanted, weight, sides < 0)
    if weight is None:
        return _read(np.sort(values), np.arange(1, len(values) + 1) / len(values), wanted)
    order = sort_rows(values[None])[0][0].astype(np.intp)
    return _read(values[order], np.cumsum(weight[order]) / weight.sum(), wanted)


def _read(ordered: np.ndarray, reached: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    first, last = (ordered[np.searchsorted(reached, wanted + e)] for e in (-ROUND_OFF, ROUND_OFF))
    return (first + last) / 2


def _over(
    values: np.ndarray, wanted: np.ndarray, weight: np.ndarray, over: np.ndarray
) -> np.ndarray:
    """The Kaplan-Meier curve shares a censored value's weight among the values beyond it."""
    distinct, step = np.unique(values, return_inverse=True)
    left = kaplan_meier(step, ~over, weight)[2]
    return _read(np.append(distinct, np.inf), np.append(1 - left, 1.0), wanted)


def _under_and_over(
    values: np.ndarray, wanted: np.ndarray, weight: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """With limits on both sides, each quantile comes from the curve of the side that reaches it."""
    if not (sides < 0).any():
        return _over(values, wanted, weight, sides > 0)
    from_below = _over(np.where(sides < 0, -np.inf, values), wanted, weight, sides > 0)
    from_above = -_over(-np.where(sides > 0, np.inf, values), 1 - wanted, weight, sides < 0)
    return np.where(from_above >= values[sides > 0].min(), from_below, from_above)
