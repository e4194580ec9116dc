"""Cutting a marker: where the cuts go, and on which side of one a value lies."""

from decimal import ROUND_FLOOR, Decimal
from typing import NamedTuple, Self

import numpy as np

from concordwidgets.engine.descriptive.quantiles import ROUND_OFF

UNKNOWN = -1
# A value such as "<5" may lie on either side of a cut at 2. Past this share, the cut is refused.
MOST_UNKNOWN = 0.05


class Bounds(NamedTuple):
    """The least and the most that each value can be. They differ only beyond a limit."""

    low: np.ndarray
    high: np.ndarray
    precision: type  # that in which the marker is held, and so a cut must be

    @classmethod
    def of(cls, values: np.ndarray, sides: np.ndarray | None = None) -> Self:
        exact = values.astype(np.float64)
        if sides is None or not sides.any():
            return cls(exact, exact, values.dtype.type)
        low = np.select([sides < 0, sides > 0], [-np.inf, np.nextafter(exact, np.inf)], exact)
        high = np.select([sides < 0, sides > 0], [np.nextafter(exact, -np.inf), np.inf], exact)
        return cls(low, high, values.dtype.type)

    def times(self, sign: int) -> "Bounds":
        return self if sign > 0 else Bounds(-self.high, -self.low, self.precision)

    def held(self, cut: float) -> float:
        """A typed 0.7 as the marker would hold it. A cut just past a limit stays there."""
        if self.precision is np.float64 or np.isinf(cut):
            return cut
        typed = float(f"{cut:.15g}")
        return float(self.precision(typed)) + (cut - typed)

    def classes(self, cuts: np.ndarray) -> np.ndarray:
        """How many of the rising cuts each value is at or above, or UNKNOWN."""
        held = [self.held(cut) for cut in cuts]
        least, most = (np.searchsorted(held, end, side="right") for end in (self.low, self.high))
        return np.where(least == most, least, UNKNOWN)

    def cut_between(self, below: float, above: float) -> float:
        """The roundest cut that parts two values, so that a label is exact and is nobody's own."""
        if below < 0 <= above:
            return 0.0
        if above == np.inf:
            return float(np.nextafter(below, np.inf))
        top = Decimal(str(self.precision(above)))
        for digits in range(1, 16):
            cut = float(top.quantize(Decimal(1).scaleb(top.adjusted() + 1 - digits), ROUND_FLOOR))
            if below < self.held(cut) <= above:
                return cut
        return above

    def even_cuts(self, classes: int, weight: np.ndarray) -> np.ndarray:
        """Cuts into classes of as equal weight as ties allow; fewer, where ties are heavy."""
        recorded = np.where(np.isfinite(self.low), self.low, self.high)
        distinct, place = np.unique(recorded, return_inverse=True)
        gaps = even_gaps(np.bincount(place, weight), classes)
        return np.array([self.cut_between(distinct[k], distinct[k + 1]) for k in gaps])


def even_gaps(totals: np.ndarray, classes: int) -> np.ndarray:
    """Choose where to part sorted values, of these total weights, into classes of equal weight.

    Gap k lies after value k. Each cut takes the gap nearest to its share, or the lower of two.
    """
    if len(totals) < 2:
        return np.empty(0, np.intp)
    under = np.cumsum(totals)[:-1] / totals.sum()
    halfway = (under[:-1] + under[1:]) / 2
    return np.unique(halfway.searchsorted(np.arange(1, classes) / classes - ROUND_OFF))


def equal_groups(values: np.ndarray, count: int, weight: np.ndarray | None = None) -> np.ndarray:
    """Give each value's group, from 0, among `count` of equal size. Equal values stay together."""
    place = np.unique(values, return_inverse=True)[1]
    return even_gaps(np.bincount(place, weight), count).searchsorted(place)
