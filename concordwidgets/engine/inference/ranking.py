"""Which markers cannot be told from the best, and how good the winner really is."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from concordwidgets.engine.inference import max_t
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.student import critical_value, two_sided_p
from concordwidgets.engine.inference.t_tests import ROUND_OFF, standardise
from concordwidgets.runtime.threads import blocks

# Above this many markers, Bonferroni's critical values replace the simulated ones.
MOST_SIMULATED = 1_000
WINNER_DRAWS = 500


class PairTally:
    """For each marker, how many others have proved better or worse, and whether any beats it.

    `rank_tail` is the tail area at which a pair counts towards the limits of the ranks, and
    `best_tail` each marker's own for leaving the best set.
    """

    def __init__(self, rank_tail: float, best_tail: np.ndarray) -> None:
        self.rank_tail, self.best_tail = rank_tail, best_tail
        self.better, self.worse = np.zeros((2, len(best_tail)), np.int64)
        self.beaten = np.zeros(len(best_tail), np.bool_)

    def enter(self, columns: np.ndarray, statistic: np.ndarray, df: np.ndarray) -> None:
        """Count the tests of some markers, in the rows, against those numbered in `columns`."""
        critical = critical_value(self.rank_tail, df)
        self.better[columns] += (statistic > critical).sum(axis=0)
        self.worse[columns] += (statistic < -critical).sum(axis=0)
        if df.size == 1:
            statistic = np.fmax.reduce(statistic, axis=0, keepdims=True)
        self.beaten[columns] |= self._beats(columns, statistic, df).any(axis=0)

    def near(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        statistic: np.ndarray,
        df: np.ndarray,
        margin: np.ndarray,
    ) -> np.ndarray:
        """Mark the tests whose result for either marker could change within `margin`."""
        near = np.abs(np.abs(statistic) - critical_value(self.rank_tail, df)) < margin
        margin = 2 * margin  # The best set matters more than a rank's limit, and needs few pairs.
        sides = [
            (columns, statistic, df, margin, near),
            (rows, -statistic.T, df.T, margin.T, near.T),
        ]
        for markers, against, dfs, slack, found in sides:
            out = self._beats(markers, against - slack, dfs).any(axis=0)
            found |= self._beats(markers, against + slack, dfs) & (slack > 0) & ~out
        return near

    def _beats(self, columns: np.ndarray, statistic: np.ndarray, df: np.ndarray) -> np.ndarray:
        """Which tests put their column out of the best set, where it is not out already."""
        tail = np.broadcast_to(self.best_tail[columns], statistic.shape)
        # No t exceeds its critical value without exceeding the normal one.
        beats = (statistic > -special.ndtri(self.best_tail[columns])) & ~self.beaten[columns]
        dfs = np.broadcast_to(df, statistic.shape)[beats]
        beats[beats] = two_sided_p(statistic[beats], dfs) / 2 < tail[beats]
        return beats


class Ranks(NamedTuple):
    in_best_set: np.ndarray
    rank: np.ndarray
    rank_low: np.ndarray
    rank_high: np.ndarray
    global_p: float


def rank_markers(
    estimates: Estimates,
    enter_pairs: Callable[[PairTally], None],
    units: float,
    level: float,
    seed: int,
) -> Ranks:
    """The best set, by comparison with the best (Hsu 1984), and simultaneous limits of the ranks.

    `enter_pairs` enters the test of every marker against every other.
    """
    c, ranked = estimates.value, ~np.isnan(estimates.value)
    count = int(ranked.sum())
    against_each = largest = draws = None
    if len(c) <= MOST_SIMULATED:
        root = max_t.covariance_root(estimates.influence)
        scale = max_t.standardising_scale(root, root, units) * np.outer(ranked, ranked)
        draws = max_t.gaussian_draws(root, max_t.DRAWS, seed)
        against_each = max_t.largest_against_each(scale, draws)
        largest = against_each.max(axis=0)
    best_tail = max_t.critical_tail(against_each, 1 - level, count - 1, sides=1)
    rank_tail = float(max_t.critical_tail(largest, 1 - level, count * (count - 1) // 2, sides=2))
    tally = PairTally(rank_tail, np.broadcast_to(best_tail, c.shape))
    enter_pairs(tally)

    ascending = np.sort(c[ranked])
    rank = np.where(ranked, 1 + count - np.searchsorted(ascending, c + ROUND_OFF), np.nan)
    return Ranks(
        in_best_set=ranked & ~tally.beaten,
        rank=rank,
        # With missing values a pair's test and the markers' own C's may disagree.
        rank_low=np.minimum(1 + tally.better, rank),
        rank_high=np.maximum(count - tally.worse, rank),
        global_p=any_difference(estimates, draws, units),
    )


def any_difference(estimates: Estimates, draws: list[np.ndarray] | None, units: float) -> float:
    """Test each marker against the mean of all, and correct the smallest p by max-T.

    These p contrasts cost far less power than all p^2 pairs. Bonferroni stands in without draws.
    """
    tested = np.flatnonzero(~np.isnan(estimates.df))
    if len(tested) < 2:
        return np.nan
    parts = [tested[block] for block in blocks(len(tested), 10**6 // estimates.influence.shape[1])]
    mean = sum(estimates.influence[rows].sum(axis=0, dtype=np.float64) for rows in parts)
    mean, c = mean / len(tested), estimates.value[tested]
    variance, df = np.hstack(
        [
            replace(part, influence=part.influence - mean).variance_and_df()
            for part in (estimates[rows] for rows in parts)
        ]
    )
    contrast = c - c.mean()
    if len(tested) > 2:
        # Against many others a C is skewed as it is alone, so it is tested on the logit scale too.
        with np.errstate(invalid="ignore"):
            on_logit = (special.logit(c) - special.logit(c.mean())) * c * (1 - c)
        contrast = np.where(np.isfinite(on_logit), on_logit, contrast)
    tests = standardise(contrast, variance)
    smallest = np.fmin.reduce(two_sided_p(tests["statistic"], df))
    largest = None
    if draws is not None:
        scale = max_t.widened_scale(tests["delta_se"], units).astype(np.float32)[:, None]
        centred = (block[tested] - block[tested].mean(axis=0) for block in draws)
        largest = np.concatenate([np.abs(block * scale).max(axis=0) for block in centred])
    # Two markers have only one contrast.
    return max_t.single_step_p(smallest, largest, len(tested) if len(tested) > 2 else 1)


class Reversal(NamedTuple):
    """What is needed to choose the automatic directions again, in perturbed estimates."""

    automatic: np.ndarray
    deciding_c: np.ndarray  # the half-tie C from which each direction was taken
    deciding_influence: np.ndarray
    reversed_c: np.ndarray


def corrected_winner_c(
    c: np.ndarray, influence: np.ndarray, reversal: Reversal | None, seed: int
) -> float:
    """Estimate the winner's C without the luck that made it win.

    Draw noise e with the covariance of the estimates. Pick the winner on C + e/2, and score it on
    C - 2e. Their covariance is var(C) - var(e) = 0, so the pick cannot flatter the score.
    """
    rows = influence
    if reversal is not None and reversal.deciding_influence is not influence:
        rows = np.vstack([influence, reversal.deciding_influence])
    root = rows if len(c) > MOST_SIMULATED else max_t.covariance_root(rows)
    half = np.nan_to_num(np.hstack(max_t.gaussian_draws(root, WINNER_DRAWS, seed)))

    scores = []
    for sign in (1, -1):
        centre, noise = c[:, None], sign * half[: len(c)]
        if reversal is not None:
            deciding = reversal.deciding_c[:, None] + sign * half[-len(c) :] / 2
            reverse = reversal.automatic[:, None] & (deciding < 0.5)
            centre = np.where(reverse, reversal.reversed_c[:, None], centre)
            noise = np.where(reverse, -noise, noise)
        winners = np.nanargmax(centre + noise / 2, axis=0)[None]
        scores.append(np.take_along_axis(centre - 2 * noise, winners, axis=0))
    return float(np.mean(scores))
