"""The variance of the difference between two estimates, from their influences."""

import numpy as np

from concordwidgets.runtime.compiled import summing_kernel
from concordwidgets.runtime.threads import blocks, in_threads

TILE = 256


def difference_moments(
    left: np.ndarray, right: np.ndarray, round_off: float, with_fourth: bool
) -> np.ndarray:
    """Sum the squares, and if asked the fourth powers, of each row of `left` minus each of `right`.

    Returns moment x left x right. The result is exactly symmetric if `left is right`.
    """
    moments = np.zeros((1 + with_fourth, len(left), len(right)))
    if len(left) * len(right) <= 16:
        _sum_directly(left, right, np.zeros(moments.shape[1:], np.bool_), round_off, moments)
        return moments

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        diagonal = left is right and rows == columns
        a = left[rows]
        part = _by_products(a, a if diagonal else right[columns], round_off, with_fourth)
        moments[:, rows, columns] = part
        if left is right and not diagonal:
            moments[:, columns, rows] = part.transpose(0, 2, 1)

    # Tiles do not depend on the number of threads, so neither does any rounding.
    size = min(TILE, max(len(left) // 2 + 1, 32))
    tiles = [
        (rows, columns)
        for rows in blocks(len(left), size)
        for columns in blocks(len(right), size)
        if left is not right or rows.start <= columns.start
    ]
    list(in_threads(fill, tiles, worthwhile=left.size * len(right) > 5_000_000))
    return moments


def _by_products(a: np.ndarray, b: np.ndarray, round_off: float, with_fourth: bool) -> np.ndarray:
    moments = np.empty((1 + with_fourth, len(a), len(b)))
    scale = np.vecdot(a, a)[:, None] + np.vecdot(b, b)
    np.subtract(scale, 2 * (a @ b.T), out=moments[0])
    # Nearly equal markers lose their digits to cancellation, and are summed directly.
    trusted = moments[0] > 1e-4 * scale + round_off
    if with_fourth:
        a2 = a * a
        b2 = a2 if a is b else b * b
        cubes = (a2 * a) @ b.T
        cubes = cubes + (cubes.T if a is b else a @ (b2 * b).T)
        scale = np.vecdot(a2, a2)[:, None] + np.vecdot(b2, b2)
        moments[1] = scale - 4 * cubes + 6 * (a2 @ b2.T)
        trusted &= moments[1] > 1e-4 * scale
    _sum_directly(a, b, trusted | np.isnan(scale), round_off, moments)
    return moments


@summing_kernel
def _sum_directly(
    left: np.ndarray, right: np.ndarray, skip: np.ndarray, round_off: float, moments: np.ndarray
) -> None:
    for a in range(len(left)):
        for b in range(len(right)):
            if not skip[a, b]:
                second = fourth = 0.0
                for unit in range(left.shape[1]):
                    difference = left[a, unit] - right[b, unit]
                    square = difference * difference
                    second += square
                    fourth += square * square
                moments[-1, a, b] = fourth
                moments[0, a, b] = 0.0 if second <= round_off else second


def capped_df(df: np.ndarray | float, second: np.ndarray, fourth: np.ndarray) -> np.ndarray:
    """No more df than the effective number of units that carry the variance."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(second > 0, np.minimum(df, second * second / fourth), df)
