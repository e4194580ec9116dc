"""Sorting, done once for each marker and once for each outcome."""

import numpy as np

from concordwidgets.engine.compiled import kernel


def sort_rows(
    values: np.ndarray, tiebreak: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending order of each row, NaN last, and the dense rank at each place in it.

    `tiebreak` (-1, 0 or +1) orders equal values. Sorting integers that hold a value's leading
    bits and its index takes a third of the time of `argsort`.
    """
    values = np.ascontiguousarray(values, dtype=np.float64).view()
    if tiebreak is None:
        tiebreak = np.zeros(values.shape, np.int8)
    tiebreak = np.ascontiguousarray(tiebreak, dtype=np.int8).view()
    # pandas hands out read-only arrays, and numba would compile again for each kind.
    values.flags.writeable = tiebreak.flags.writeable = False

    index_bits = values.shape[1].bit_length()
    keys = np.empty(values.shape, np.int64)
    _pack(values, values.view(np.int64), tiebreak, index_bits, keys)
    keys.sort(axis=1)
    keys &= (1 << index_bits) - 1
    order = keys.astype(np.uint32)

    rank = np.empty_like(order)
    misplaced = np.zeros(len(values), np.bool_)
    _rank(values, tiebreak, order, rank, misplaced)
    if misplaced.any():  # Some values differ only in the bits that were dropped.
        for row in np.flatnonzero(misplaced):
            order[row] = order[row, np.argsort(values[row].take(order[row]), kind="stable")]
        _rank(values, tiebreak, order, rank, misplaced)
    return order, rank


@kernel
def _pack(
    values: np.ndarray, bits: np.ndarray, tiebreak: np.ndarray, index_bits: int, keys: np.ndarray
) -> None:
    largest = 0x7FFFFFFFFFFFFFFF
    for row in range(values.shape[0]):
        for k in range(values.shape[1]):
            size = largest if np.isnan(values[row, k]) else bits[row, k] & largest
            key = -size if values[row, k] < 0 else size
            key = (key >> (index_bits + 2) << 2) + tiebreak[row, k] + 1
            keys[row, k] = (key << index_bits) + k


@kernel
def _rank(
    values: np.ndarray,
    tiebreak: np.ndarray,
    order: np.ndarray,
    rank: np.ndarray,
    misplaced: np.ndarray,
) -> None:
    for row in range(values.shape[0]):
        count, previous, previous_break, wrong = -1, np.nan, 0, False
        for place in range(values.shape[1]):
            value, tie_break = values[row, order[row, place]], tiebreak[row, order[row, place]]
            count += (value != previous) | (tie_break != previous_break)
            wrong |= value < previous
            rank[row, place] = count
            previous, previous_break = value, tie_break
        misplaced[row] = wrong
