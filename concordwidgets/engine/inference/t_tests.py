"""Differences in C as t statistics, and the reasons for the lack of a test."""

from enum import IntEnum

import numpy as np

from concordwidgets.runtime.threads import blocks, in_threads

ROUND_OFF = 1e-12  # two concordances nearer than this are equal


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
    "No standard error: one event, subject or cluster is in every pair, or clusters are too few.",
    "No standard error: no subject moves the difference.",
]


def standard_error(variance: np.ndarray) -> np.ndarray:
    """A variance of zero says that the data cannot show the error, not that there is none."""
    return np.sqrt(np.where(variance > 0, variance, np.nan))


def standardise(delta: np.ndarray, variance: np.ndarray) -> dict[str, np.ndarray]:
    """Give `delta`, `delta_se`, `statistic` and `pair_note`, reusing the memory of the inputs.

    Markers that order every pair alike differ by exactly 0, with a statistic of 0.
    """
    statistic, note = np.empty(delta.shape), np.zeros(delta.shape, np.int8)
    flat = [array.reshape(-1) for array in (delta, variance, statistic, note)]

    def fill(block: slice) -> None:
        delta, se, statistic, note = (array[block] for array in flat)
        np.sqrt(se, out=se)
        # Where the error is zero or missing, the difference gets a note in place of a test.
        odd = np.flatnonzero(~(se > 0))
        with np.errstate(invalid="ignore", divide="ignore"):
            np.divide(delta, se, out=statistic)
        alike = (se[odd] == 0) & (np.abs(delta[odd]) < ROUND_OFF)
        note[odd[~alike]] = PairNote.NO_VARIATION
        note[odd[np.isnan(se[odd])]] = PairNote.ONE_UNIT
        note[odd[np.isnan(delta[odd])]] = PairNote.NO_PAIRS
        se[odd] = statistic[odd] = np.where(alike, 0.0, np.nan)
        delta[odd[alike]] = 0.0

    tasks = blocks(delta.size, 60_000)
    list(in_threads(fill, tasks, worthwhile=len(tasks) > 1))
    delta, se = (array.reshape(delta.shape) for array in flat[:2])
    return {"delta": delta, "delta_se": se, "statistic": statistic, "pair_note": note}
