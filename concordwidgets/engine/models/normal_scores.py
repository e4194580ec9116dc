"""A marker's normal scores, which no unit, logarithm or outlier can change.

x = Phi^-1((midrank - 1/2)/n). A value under or over a limit (`side` -1 or +1) is an interval, and
is tied with whatever it overlaps, which gives it the mean rank of that interval. A weight counts as
repeated rows.
"""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from concordwidgets.engine.sorting import sort_rows
from concordwidgets.runtime.compiled import kernel

SIDES = (-1, 0, 1)
MOST_MEANS, NEIGHBOURS = 101, 5
COMMON = 0.02  # the share of subjects at one value from which the score jumps there


class Ranked(NamedTuple):
    """Markers, sorted once, to be scored under any weights."""

    order: np.ndarray
    rank: np.ndarray
    side: np.ndarray
    measured: np.ndarray  # by marker: how many subjects have it

    @classmethod
    def of(cls, values: np.ndarray, side: np.ndarray | None) -> Self:
        """Sort `values`, which are marker x subject."""
        side = (
            np.zeros(values.shape, np.int8) if side is None else np.array(side, np.int8, order="C")
        )
        return cls(*sort_rows(values, side), side, values.shape[1] - np.isnan(values).sum(axis=1))

    def normal_scores(self, weight: np.ndarray) -> np.ndarray:
        """Score each marker. A missing value gets 0, the score of the median.

        A subject of weight zero is placed among the others, and moves none of them.
        """
        share = _share_below(*self, weight)
        return ndtri(share, out=share)


class QuantileGrid(NamedTuple):
    """One marker's distribution, frozen: some values, and the normal scores there."""

    value: np.ndarray
    score: np.ndarray  # side x value

    @classmethod
    def of(cls, values: np.ndarray, side: np.ndarray | None, weight: np.ndarray) -> Self:
        """Make a grid that can be stored: values that many share, and means of five neighbours.

        The means are at equal steps of the score, and no two of them have a subject in common.
        """
        ordered = np.sort(values[np.isfinite(values)])
        if len(ordered) < NEIGHBOURS:
            return cls(np.zeros(1), np.zeros((3, 1)))
        points = _storable_points(ordered, _first_neighbours(len(ordered)))
        return cls._at(points, values, side, weight)

    @classmethod
    def exact(
        cls, distinct: np.ndarray, codes: np.ndarray, side: np.ndarray | None, weight: np.ndarray
    ) -> Self:
        """Make the grid of every subject's own value, `distinct[codes]`. It must not be stored."""
        totals = np.bincount(codes, weight, len(distinct))
        points, totals = distinct[totals > 0], totals[totals > 0]
        if side is not None:
            return cls._at(points, distinct[codes], side, weight)
        score = ndtri((totals.cumsum() - totals / 2) / totals.sum())
        return cls(points, np.broadcast_to(score, (len(SIDES), len(score))))

    @classmethod
    def _at(
        cls, points: np.ndarray, values: np.ndarray, side: np.ndarray | None, weight: np.ndarray
    ) -> Self:
        """Rank each point, on each side, as a further subject who weighs nothing."""
        side = np.zeros(len(values), np.int8) if side is None else side
        share = _share_below_points(points, values, side, weight)
        return cls(points, ndtri(share, out=share))

    def normal_scores(self, values: np.ndarray, side: np.ndarray | None) -> np.ndarray:
        """Score any subjects. A missing value gets 0."""
        if side is None:
            measured = np.interp(values, self.value, self.score[SIDES.index(0)])
            return np.where(np.isnan(values), 0.0, measured)
        scores = np.zeros(len(values))
        for each, score in zip(SIDES, self.score, strict=True):
            rows = (side == each) & ~np.isnan(values)
            scores[rows] = np.interp(values[rows], self.value, score)
        return scores


@lru_cache(256)
def _first_neighbours(count: int) -> np.ndarray:
    """The place of the lowest of each set of neighbours, among so many sorted values."""
    blocks = count // NEIGHBOURS
    reach = ndtri(1 - 0.5 / blocks)
    chosen = np.unique((blocks * ndtr(np.linspace(-reach, reach, MOST_MEANS))).astype(np.intp))
    return chosen * (count - NEIGHBOURS) // max(blocks - 1, 1)


@kernel
def _storable_points(ordered: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    points = []
    for first in firsts:
        near = ordered[first : first + NEIGHBOURS]
        points.append(min(max(near.mean(), near[0]), near[-1]))
    start = 0
    for end in range(1, len(ordered) + 1):
        if end == len(ordered) or ordered[end] != ordered[start]:
            if end - start >= max(NEIGHBOURS, COMMON * len(ordered)):
                shared = ordered[start]  # The score jumps on either side of it.
                points += [np.nextafter(shared, -np.inf), shared, np.nextafter(shared, np.inf)]
            start = end
    return np.unique(np.array(points))


@kernel
def _share_below_points(
    points: np.ndarray, values: np.ndarray, side: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """`_share_below` for each of the sorted points on each side, as side x point.

    Place 3k + 1 + side is point k on that side. Even slots are the gaps between those places.
    """
    may_be_below, may_be_above = np.zeros((2, 6 * len(points) + 1))
    total, least = 0.0, np.inf
    for row in range(len(values)):
        if np.isnan(values[row]) or weight[row] == 0:
            continue
        k = np.searchsorted(points, values[row])
        is_at_point = k < len(points) and points[k] == values[row]
        slot = 2 * (3 * k + 1 + side[row]) + 1 if is_at_point else 6 * k
        may_be_below[slot] += weight[row] * (side[row] <= 0)
        may_be_above[slot] += weight[row] * (side[row] >= 0)
        total, least = total + weight[row], min(least, weight[row])
    below, above = may_be_below.cumsum(), may_be_above[::-1].cumsum()[::-1]
    share = np.full((3, len(points)), 0.5)
    for place in range(3 * len(points) if total > 0 else 0):
        k, end = place // 3, place % 3 - 1
        balance = below[2 * place] * (end >= 0) - above[2 * place + 2] * (end <= 0)
        share[end + 1, k] += min(max(balance, least - total), total - least) * 0.5 / total
    return share


@kernel
def _share_below(
    order: np.ndarray, rank: np.ndarray, side: np.ndarray, measured: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """1/2 + (weight surely below - weight surely above)/(2 total weight), never 0 or 1."""
    share = np.full(order.shape, 0.5)
    for marker in range(len(order)):
        count = measured[marker]
        total = passed = below = 0.0
        least = np.inf
        for place in range(count):
            subject = order[marker, place]
            if rank[marker, place] != rank[marker, place - 1]:
                below = passed
            share[marker, subject] = below * (side[marker, subject] >= 0)
            passed += weight[subject] * (side[marker, subject] <= 0)
            total += weight[subject]
            least = min(least, weight[subject]) if weight[subject] > 0 else least
        passed = above = 0.0
        scale, most = (0.5 / total, total - least) if total > 0 else (0.0, 0.0)
        for place in range(count - 1, -1, -1):
            subject = order[marker, place]
            if place + 1 < count and rank[marker, place] != rank[marker, place + 1]:
                above = passed
            balance = share[marker, subject] - above * (side[marker, subject] <= 0)
            share[marker, subject] = 0.5 + min(max(balance, -most), most) * scale
            passed += weight[subject] * (side[marker, subject] >= 0)
    return share
