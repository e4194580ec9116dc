"""Sorting, done once for each marker and once for each outcome."""

import numpy as np

from concordwidgets.runtime.compiled import kernel


def sort_rows(
    values: np.ndarray, tiebreak: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending order of each row, NaN last, and the dense rank at each place in it.

    `tiebreak` (-1, 0 or +1) orders equal values. It sorts integers that hold a value's leading
    bits and its index. With `argsort`, a panel's concordances take 1.4 to 2.4 times as long.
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

    order, rank = np.empty(values.shape, np.uint32), np.empty(values.shape, np.uint32)
    misplaced = np.zeros(len(values), np.bool_)
    _unpack(values, keys, index_bits, order, rank, misplaced)
    if misplaced.any():  # Some values differ only in the bits that were dropped.
        for row in np.flatnonzero(misplaced):
            alike = np.diff(keys[row] >> (index_bits + 2)) == 0
            close = np.flatnonzero(np.append(alike, False) | np.append(False, alike))
            exact = np.argsort(values[row, order[row, close]], kind="stable")
            keys[row, close] = keys[row, close[exact]]
        _unpack(values, keys, index_bits, order, rank, misplaced)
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
def _unpack(
    values: np.ndarray,
    keys: np.ndarray,
    index_bits: int,
    order: np.ndarray,
    rank: np.ndarray,
    misplaced: np.ndarray,
) -> None:
    for row in range(len(keys)):
        count = -1
        for place in range(keys.shape[1]):
            order[row, place] = keys[row, place] & ((1 << index_bits) - 1)
            differing_bits = (keys[row, place] ^ keys[row, place - 1]) >> index_bits
            if place == 0 or differing_bits >> 2:
                count += 1
            else:
                value, previous = values[row, order[row, place]], values[row, order[row, place - 1]]
                count += (value != previous) | (differing_bits != 0)
                misplaced[row] |= value < previous
            rank[row, place] = count
