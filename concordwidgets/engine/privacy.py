"""Summaries of a column that give away no single subject's value."""

from collections.abc import Sequence

import numpy as np

FEWEST_TO_NAME = 5  # What is said of fewer subjects could identify them.


def value_span(column: np.ndarray) -> tuple[float, float]:
    """The means of the five lowest and the five highest values: a range that is nobody's own."""
    few = min(FEWEST_TO_NAME, len(column))
    parted = np.partition(column, [few - 1, len(column) - few])
    return float(parted[:few].mean()), float(parted[-few:].mean())


def private_quantiles(
    column: np.ndarray, shares: Sequence[float] | np.ndarray, weight: np.ndarray | None = None
) -> np.ndarray:
    """Quantiles that can be shown: a value that five subjects share, or else a mean of five."""
    order = np.argsort(column)
    ordered, few = column[order], min(FEWEST_TO_NAME, len(column))
    passed = np.arange(1.0, len(column) + 1) if weight is None else weight[order].cumsum()
    place = passed.searchsorted(np.asarray(shares) * passed[-1]).clip(max=len(column) - 1)
    value, first = ordered[place], (place - few // 2).clip(0, len(column) - few)
    shared = ordered.searchsorted(value, "right") - ordered.searchsorted(value) >= few
    return np.where(shared, value, ordered[first[:, None] + np.arange(few)].mean(axis=1))
