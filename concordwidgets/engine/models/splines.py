"""Restricted cubic splines: where their knots go, and their columns."""

from collections.abc import Sequence

import numpy as np

from concordwidgets.runtime.compiled import kernel

# The percentiles of 3, 5 and 7 knots (Harrell 2015, Regression Modeling Strategies, table 2.3).
KNOT_SHARES = {
    3: np.array([0.1, 0.5, 0.9]),
    5: np.array([0.05, 0.275, 0.5, 0.725, 0.95]),
    7: np.array([0.025, 0.1833, 0.3417, 0.5, 0.6583, 0.8167, 0.975]),
}
KNOTS = KNOT_SHARES[3]


def interpolated_quantiles(
    values: np.ndarray, weight: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """The quantiles of sorted values, each repeated `weight` times, by the rule of NumPy and R.

    Counting the repeats from 0, that is the one at share (total - 1), or between two of them.
    """
    passed = weight.cumsum()
    part, whole = np.modf(shares * max(passed[-1] - 1, 0.0))
    but_last = passed[: passed.searchsorted(passed[-1])]
    below, above = values[but_last.searchsorted([whole, whole + 1], "right")]
    return below + part * (above - below)


def spline(x: np.ndarray, knots: Sequence[float]) -> np.ndarray:
    """The columns of a restricted cubic spline, the straight one centred on the middle knot."""
    columns = np.empty((max(len(knots) - 1, 1), len(x)))
    columns[0] = x - knots[len(knots) // 2]
    fill_cubics(np.array(x, np.float64), np.array(knots, np.float64), columns[1:])
    return columns


@kernel
def fill_cubics(x: np.ndarray, knots: np.ndarray, columns: np.ndarray) -> None:
    """Write the curved columns of a restricted cubic spline, which is straight beyond its knots.

    With b and c the last two knots, each earlier knot a gives (Harrell 2015, section 2.4.5)

        {(x-a)+^3 - (x-b)+^3 (c-a)/(c-b) + (x-c)+^3 (b-a)/(c-b)} / (c - first knot)^2

    Beyond c the cubes cancel, so the line that they leave is computed directly.
    """
    for k in range(len(knots) - 2):
        a, b, c = knots[k], knots[-2], knots[-1]
        share, slope, scale = (c - a) / (c - b), 3 * (c - a) * (b - a), (c - knots[0]) ** -2
        for row in range(len(x)):
            inside = min(x[row], c)
            cubic = max(inside - a, 0.0) ** 3 - max(inside - b, 0.0) ** 3 * share
            columns[k, row] = (cubic + slope * max(x[row] - c, 0.0)) * scale
