"""Differences in C, as statistics, intervals and reasons for the lack of a test."""

from enum import IntEnum

import numpy as np

from concordwidgets.engine.concordance.influence import ROUND_OFF
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.runtime.threads import blocks, in_threads


class PairNote(IntEnum):
    NONE = 0
    SAME_MARKER = 1
    NO_PAIRS = 2
    ONE_UNIT = 3
    NO_VARIATION = 4


PAIR_NOTES = [
    "",
    "A marker is not tested against itself.",
    "The subjects of this pair of markers have no comparable pair.",
    "No standard error: one event, subject or cluster is in every pair.",
    "No standard error: no subject moves the difference.",
]


def standardise(delta: np.ndarray, variance: np.ndarray) -> dict[str, np.ndarray]:
    """Give `delta`, `delta_se`, `statistic` and `pair_note`, reusing the memory of the inputs.

    Markers that order every pair alike differ by exactly 0, with a statistic of 0.
    """
    statistic, note = np.empty(delta.shape), np.zeros(delta.shape, np.int8)
    flat = [array.reshape(-1) for array in (delta, variance, statistic, note)]

    def fill(block: slice) -> None:
        delta, se, statistic, note = (array[block] for array in flat)
        np.sqrt(se, out=se)
        odd = np.flatnonzero(~(se > 0))
        with np.errstate(invalid="ignore", divide="ignore"):
            np.divide(delta, se, out=statistic)
        alike = (se[odd] == 0) & (np.abs(delta[odd]) < ROUND_OFF)
        reason = np.where(np.isnan(se[odd]), PairNote.ONE_UNIT, PairNote.NO_VARIATION)
        note[odd] = np.where(np.isnan(delta[odd]), PairNote.NO_PAIRS, reason * ~alike)
        se[odd] = statistic[odd] = np.where(alike, 0.0, np.nan)
        delta[odd[alike]] = 0.0

    tasks = blocks(delta.size, 60_000)
    list(in_threads(fill, tasks, worthwhile=len(tasks) > 1))
    delta, se = (array.reshape(delta.shape) for array in flat[:2])
    return {"delta": delta, "delta_se": se, "statistic": statistic, "pair_note": note}


def intervals(
    delta: np.ndarray, se: np.ndarray, df: np.ndarray, tails: list[float]
) -> dict[str, np.ndarray]:
    """Limits for stacked arrays, with a tail area for each horizon."""
    low, high = np.empty(delta.shape), np.empty(delta.shape)

    def fill(cell: tuple[int, ...]) -> None:
        margin = np.multiply(se[cell], critical_value(tails[cell[2]], df[cell]), out=high[cell])
        np.subtract(delta[cell], margin, out=low[cell])
        margin += delta[cell]

    list(in_threads(fill, np.ndindex(delta.shape[:3]), worthwhile=delta.size > 100_000))
    return {"delta_low": low, "delta_high": high}
