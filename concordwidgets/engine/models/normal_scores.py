"""A marker's normal scores, which no unit, logarithm or outlier can change.

x = Phi^-1((midrank - 1/2)/n). A value under or over a limit (`side` -1 or +1) is an interval, and
is tied with whatever it overlaps, which gives it the mean rank of that interval. A weight counts as
repeated rows.
"""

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
        blocks = len(ordered) // NEIGHBOURS
        reach = ndtri(1 - 0.5 / blocks)
        chosen = np.unique((blocks * ndtr(np.linspace(-reach, reach, MOST_MEANS))).astype(np.intp))
        first = chosen * (len(ordered) - NEIGHBOURS) // max(blocks - 1, 1)
        near = ordered[first[:, None] + np.arange(NEIGHBOURS)]
        means = near.mean(axis=1).clip(near[:, 0], near[:, -1])
        # The score jumps on either side of a value that many subjects share.
        distinct, counts = np.unique(ordered, return_counts=True)
        shared = distinct[counts >= max(NEIGHBOURS, COMMON * len(ordered))]
        beside = [np.nextafter(shared, end) for end in (-np.inf, np.inf)]
        return cls._at(np.unique(np.concatenate([means, shared, *beside])), values, side, weight)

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
        ranked = Ranked.of(
            np.concatenate([values, np.tile(points, 3)])[None],
            np.concatenate([side, np.repeat(SIDES, len(points))])[None],
        )
        scores = ranked.normal_scores(np.pad(weight, (0, 3 * len(points))))
        return cls(points, scores[0, len(values) :].reshape(3, -1))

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
