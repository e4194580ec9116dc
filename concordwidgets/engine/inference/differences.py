"""The difference between every two estimates, with its variance from their influences."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.inference.estimates import Estimates, capped_df
from concordwidgets.runtime.compiled import summing_kernel
from concordwidgets.runtime.threads import blocks, in_threads

TILE = 256  # estimates on each side of one matrix product
FEW_PAIRS = 16  # So few are quicker summed directly.
CANCELLED = 1e-4  # A sum under this share of its terms has lost too many digits.


class Differences(NamedTuple):
    """Arrays that broadcast to left x right; a df that does not vary is kept small."""

    delta: np.ndarray
    variance: np.ndarray  # exactly 0 if no unit moves the difference, NaN if there is none
    df: np.ndarray


def differences(left: Estimates, right: Estimates) -> Differences:
    """Each of `left` minus each of `right`, on the same units, with the smaller of their df."""
    moments = difference_moments(left.influence, right.influence, left.round_off, left.caps_df)
    left_df, right_df = _once_if_equal(left.df), _once_if_equal(right.df)
    delta, df = left.value[:, None] - right.value, np.minimum(left_df[:, None], right_df)
    return Differences(delta, moments[0], capped_df(df, *moments) if left.caps_df else df)


def _once_if_equal(df: np.ndarray) -> np.ndarray:
    return df[:1] if len(df) == 1 or (df == df[0]).all() else df


def differences_between(sets: list[Estimates]) -> Differences:
    """Estimate x set x set: each estimate against itself in other sets on the same units."""
    value, influence, df = (
        np.stack([getattr(each, name) for each in sets], axis=1)
        for name in ("value", "influence", "df")
    )
    caps_df, round_off = any(s.caps_df for s in sets), max(s.round_off for s in sets)
    found = np.empty((3, *value.shape, len(sets)))
    for k in range(len(value)):
        same = Estimates(value[k], influence[k], df[k], caps_df, round_off)
        found[:, k] = np.broadcast_arrays(*differences(same, same))
    return Differences(*found)


def independent_differences(sets: list[Estimates]) -> Differences:
    """Estimate x set x set, for sets that share no unit, so that their variances add."""

    def outer(combine: np.ufunc, by_set: list[np.ndarray]) -> np.ndarray:
        stacked = np.stack(by_set, axis=1)
        return np.asarray(combine(stacked[:, :, None], stacked[:, None]))

    variance = outer(np.add, [each.variance_and_df()[0] for each in sets]) * (1 - np.eye(len(sets)))
    df = outer(np.minimum, [each.df for each in sets])
    if any(each.caps_df for each in sets):
        fourth = outer(np.add, [np.square(each.influence**2).sum(axis=1) for each in sets])
        df = capped_df(df, variance, fourth)
    return Differences(outer(np.subtract, [each.value for each in sets]), variance, df)


def difference_moments(
    left: np.ndarray, right: np.ndarray, round_off: float, with_fourth: bool
) -> np.ndarray:
    """Sum the squares, and if asked the fourth powers, of each row of `left` minus each of `right`.

    Returns moment x left x right. The result is exactly symmetric if `left is right`.
    """
    moments = np.zeros((2 if with_fourth else 1, len(left), len(right)))
    if len(left) * len(right) <= FEW_PAIRS:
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
    """sum (a - b)^2 = a.a - 2 a.b + b.b, and likewise the fourth power, by matrix products."""
    moments = np.empty((2 if with_fourth else 1, len(a), len(b)))
    scale = np.vecdot(a, a)[:, None] + np.vecdot(b, b)
    np.subtract(scale, 2 * (a @ b.T), out=moments[0])
    # Nearly equal markers lose their digits to cancellation, and are summed directly.
    trusted = moments[0] > CANCELLED * scale + round_off
    if with_fourth:
        a2 = a * a
        b2 = a2 if a is b else b * b
        cubes = (a2 * a) @ b.T
        cubes = cubes + (cubes.T if a is b else a @ (b2 * b).T)
        scale = np.vecdot(a2, a2)[:, None] + np.vecdot(b2, b2)
        moments[1] = scale - 4 * cubes + 6 * (a2 @ b2.T)
        trusted &= moments[1] > CANCELLED * scale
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
