"""How a covariate becomes columns of a model: as it is, as categories, or as a spline.

A `Term` is learned from some subjects, and can then be applied to any others.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from concordwidgets.runtime.compiled import kernel

KNOTS = np.array([0.1, 0.5, 0.9])
MOST_VALUES_FOR_A_LINE = 5


class Covariate(NamedTuple):
    name: str
    values: np.ndarray  # the distinct values, in order
    codes: np.ndarray  # by subject: its place among `values`, or -1 if it has none
    categorical: bool = False
    linear: bool = False

    def among(self, rows: np.ndarray) -> Self:
        """Of the rows with these numbers, which all have a value."""
        codes = self.codes[rows]
        if len(self.values) <= 2 * len(rows):
            return self._replace(codes=codes)
        used, codes = np.unique(codes, return_inverse=True)  # A small group keeps only its own.
        return self._replace(values=self.values[used], codes=codes)


class Term(NamedTuple):
    """With neither knots nor levels, the covariate enters as it is."""

    name: str
    knots: Sequence[float] = ()
    levels: Sequence[Any] = ()  # the first is the reference
    centre: float = 0.0  # subtracted from a number, which keeps sums of squares accurate

    @property
    def width(self) -> int:
        if self.levels:
            return len(self.levels) - 1
        return 2 if self.knots else 1

    def fill(self, covariate: Covariate, columns: np.ndarray) -> None:
        """Write column x subject. A category that the term never saw counts as the reference."""
        if self.levels:
            for level, column in zip(self.levels[1:], columns, strict=True):
                column[:] = (covariate.values == level)[covariate.codes]
            return
        x = covariate.values.take(covariate.codes, out=columns[0], mode="wrap")
        if self.knots:
            _spline(x, columns[1], *self.knots)
        x -= self.centre

    def columns(self, covariate: Covariate) -> np.ndarray:
        columns = np.empty((self.width, len(covariate.codes)))
        self.fill(covariate, columns)
        return columns


def learn(covariate: Covariate, weight: np.ndarray) -> Term:
    """The term for subjects who all have a value. A constant gets no column."""
    totals = np.bincount(covariate.codes, weight, len(covariate.values))
    distinct = np.count_nonzero(totals > 0)
    if covariate.categorical or distinct == 1:
        return Term(covariate.name, levels=covariate.values[totals > 0].tolist())
    low, median, high = interpolated_quantiles(covariate.values, totals, KNOTS).tolist()
    curved = distinct > MOST_VALUES_FOR_A_LINE and not covariate.linear and low < median < high
    return Term(covariate.name, (low, median, high) if curved else (), centre=median)


def interpolated_quantiles(
    values: np.ndarray, weight: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Of sorted values, each repeated `weight` times, by the default rule of NumPy and R.

    Counting the repeats from 0, that is the one at share (total - 1), or between two of them.
    """
    passed = weight.cumsum()
    part, whole = np.modf(shares * max(passed[-1] - 1, 0.0))
    but_last = passed[: passed.searchsorted(passed[-1])]
    below, above = values[but_last.searchsorted([whole, whole + 1], "right")]
    return below + part * (above - below)


def spline(x: np.ndarray, knots: Sequence[float]) -> np.ndarray:
    """The two columns of a restricted cubic spline, the straight one centred on the middle knot."""
    columns = np.array([x - knots[1], x])
    _spline(x, columns[1], *knots)
    return columns


@kernel
def _spline(x: np.ndarray, curved: np.ndarray, a: float, b: float, c: float) -> None:
    """The curved column of a restricted cubic spline, which is straight beyond its outer knots:

    {(x-a)+^3 - (x-b)+^3 (c-a)/(c-b) + (x-c)+^3 (b-a)/(c-b)} / (c-a)^2

    Harrell (2015), Regression Modeling Strategies, section 2.4.5. Beyond c the cubes cancel, so
    the line that they leave is computed directly.
    """
    for k in range(len(x)):
        inside = min(max(x[k], a), c)
        cubic = (inside - a) ** 3 - max(inside - b, 0.0) ** 3 * ((c - a) / (c - b))
        curved[k] = (cubic + 3 * (c - a) * (b - a) * max(x[k] - c, 0.0)) / (c - a) ** 2
