"""Weighted quantiles, also of values that are known only to lie beyond a limit."""

from collections.abc import Sequence

import numpy as np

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
    values, wanted = np.asarray(values, float), np.asarray(shares)
    if sides is not None and sides.any():
        weight = np.ones(len(values)) if weight is None else weight
        return _beyond_limits(values, wanted, weight, sides < 0, sides > 0)
    if weight is None:
        places = np.ceil(len(values) * (wanted + [[-ROUND_OFF], [ROUND_OFF]])).astype(int) - 1
        return np.sort(values)[places].mean(axis=0)
    order = np.argsort(values)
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


def _beyond_limits(
    values: np.ndarray, wanted: np.ndarray, weight: np.ndarray, under: np.ndarray, over: np.ndarray
) -> np.ndarray:
    """Each quantile comes from the curve that runs down, unless it lies past an upper limit."""
    found = -_over(-np.where(over, np.inf, values), 1 - wanted, weight, under)
    if (high := found >= values[over].min(initial=np.inf)).any():
        found[high] = _over(np.where(under, -np.inf, values), wanted[high], weight, over)
    return found
