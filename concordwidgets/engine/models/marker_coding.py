"""Markers as the columns of a score, coded from the weights of a training set."""

import numpy as np
from scipy.special import ndtri

from concordwidgets.engine.models.normal_scores import Ranked
from concordwidgets.runtime.compiled import kernel


class NormalScoreCoder:
    """Gives `Ranked.normal_scores`, and takes a third of the time where subjects weigh the same.

    A score is then one of the few that n subjects can have, so it is looked up and not computed.
    """

    def __init__(self, values: np.ndarray, side: np.ndarray) -> None:
        self.ranked, self.has_limits = Ranked.of(values, side), bool(side.any())
        self.gaps = np.nonzero(np.isnan(values))

    def __call__(self, weight: np.ndarray) -> np.ndarray:
        order, rank, _, measured = self.ranked
        counted = weight > 0
        gaps = np.bincount(self.gaps[0], counted[self.gaps[1]], len(order)).astype(np.intp)
        totals, table_of = np.unique(np.count_nonzero(counted) - gaps, return_inverse=True)
        is_weighted = (weight[counted] != weight.max()).any()
        if self.has_limits or is_weighted or 4 * len(totals) > len(order) or not totals[0]:
            return self.ranked.normal_scores(weight)
        # By twice the number of counted subjects below, where each tied one counts a half.
        halves = np.arange(2 * totals[-1] + 1).clip(1, 2 * totals[:, None] - 1)
        tables = ndtri(halves / (2 * totals[:, None]))
        return _look_up(order, rank, measured, counted.view(np.uint8), tables, table_of)


@kernel
def _look_up(
    order: np.ndarray,
    rank: np.ndarray,
    measured: np.ndarray,
    counted: np.ndarray,
    tables: np.ndarray,
    table_of: np.ndarray,
) -> np.ndarray:
    scores = np.zeros(order.shape)
    for marker in range(len(order)):
        table, own, ranks, row = (
            tables[table_of[marker]],
            order[marker],
            rank[marker],
            scores[marker],
        )
        start = below = tied = 0
        for place in range(measured[marker]):
            tied += counted[own[place]]
            if place + 1 == measured[marker] or ranks[place + 1] != ranks[place]:
                for each in range(start, place + 1):
                    row[own[each]] = table[2 * below + tied]
                start, below, tied = place + 1, below + tied, 0
    return scores


@kernel
def count_uncommon(values: np.ndarray) -> np.ndarray:
    """For each marker, count the subjects who have another value than that of the majority.

    Where no value has a majority, the count is over half. This is Boyer and Moore's vote.
    """
    counts = np.zeros(len(values), np.int64)
    for marker in range(len(values)):
        leader, lead = np.nan, 0
        for value in values[marker]:
            if not np.isnan(value):
                leader = leader if lead else value
                lead += 1 if value == leader else -1
        for value in values[marker]:
            if value != leader and not np.isnan(value):
                counts[marker] += 1
    return counts


def moments(values: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill each marker's gaps with its median. Give it so filled, with its mean and its SD."""
    filled = values.copy()
    for row in np.flatnonzero(np.isnan(values).any(axis=1)):
        known = np.isfinite(values[row]) & (weight > 0)
        median = 0.0
        if known.any():
            median = np.quantile(
                values[row, known], 0.5, weights=weight[known], method="inverted_cdf"
            )
        filled[row, np.isnan(values[row])] = median
    means = filled @ weight / weight.sum()
    sds = np.sqrt((filled - means[:, None]) ** 2 @ weight / weight.sum())
    # What is left of a constant is round-off, which must not be scaled up.
    return filled, means, np.where(sds > 1e-12 * np.abs(means), sds, np.inf)


def standardise(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Give markers that are not ranked an SD of 1, so that one penalty suits them all."""
    filled, means, sds = moments(values, weight)
    return (filled - means[:, None]) / sds[:, None]
