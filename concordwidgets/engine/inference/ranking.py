"""Which markers cannot be told from the best, and how good the winner really is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.inference import max_t
from concordwidgets.engine.inference.student import critical_value, two_sided_p
from concordwidgets.engine.inference.t_tests import ROUND_OFF
from concordwidgets.runtime.threads import blocks

# Above this many markers, Bonferroni's critical values replace the simulated ones.
MOST_SIMULATED = 1_000
WINNER_DRAWS = 500

# The statistics and df of all markers against some, or against all if given None.
Tests = Callable[[np.ndarray | None], tuple[np.ndarray, np.ndarray]]


class Ranking(NamedTuple):
    in_best_set: np.ndarray
    rank: np.ndarray
    rank_low: np.ndarray
    rank_high: np.ndarray
    global_p: float


def rank_markers(
    c: np.ndarray, influence: np.ndarray, tests: Tests, units: float, level: float, seed: int
) -> Ranking:
    """Hsu's comparison with the best, and rank limits from simultaneous intervals."""
    ranked = ~np.isnan(c)
    count = int(ranked.sum())
    pairs = count * (count - 1) // 2
    against_each = largest = None
    column_sets: list[np.ndarray | None] = [None]
    if len(c) <= MOST_SIMULATED:
        root = max_t.covariance_root(influence)
        scale = max_t.standardising_scale(root, root, units) * np.outer(ranked, ranked)
        draws = max_t.gaussian_draws(root, max_t.DRAWS, seed)
        against_each = max_t.largest_against_each(scale, draws)
        largest = against_each.max(axis=0)
    else:
        width = min(4_000_000 // len(c), len(c) // 4)
        column_sets = [np.arange(block.start, block.stop) for block in blocks(len(c), width)]
    best_tail = max_t.critical_tail(against_each, 1 - level, count - 1, sides=1)
    rank_tail = float(max_t.critical_tail(largest, 1 - level, pairs, sides=2))

    summaries = [_summarise(*tests(columns), rank_tail) for columns in column_sets]
    better, worse, tail_against = map(np.concatenate, zip(*summaries, strict=True))

    ascending = np.sort(c[ranked])
    rank = np.where(ranked, 1 + count - np.searchsorted(ascending, c + ROUND_OFF), np.nan)
    return Ranking(
        in_best_set=ranked & ~(tail_against < best_tail),
        rank=rank,
        # With missing values a pair's test and the markers' own C's may disagree.
        rank_low=np.minimum(1 + better, rank),
        rank_high=np.maximum(count - worse, rank),
        global_p=max_t.single_step_p(2 * np.fmin.reduce(tail_against), largest, pairs),
    )


def _summarise(statistic: np.ndarray, df: np.ndarray, tail: float) -> tuple[np.ndarray, ...]:
    """By column: how many are clearly better, how many worse, and the smallest one-sided p."""
    critical = critical_value(tail, df)
    better, worse = (statistic > critical).sum(axis=0), (statistic < -critical).sum(axis=0)
    if df.size == 1:
        statistic = np.fmax.reduce(statistic, axis=0, keepdims=True)
    upper_tail = two_sided_p(np.maximum(statistic, 0), df) / 2
    return better, worse, np.fmin.reduce(upper_tail, axis=0)


class Reversal(NamedTuple):
    """How automatic directions would be chosen again."""

    automatic: np.ndarray
    deciding_c: np.ndarray  # the half-tie C from which each direction was taken
    deciding_influence: np.ndarray
    reversed_c: np.ndarray


def corrected_winner_c(
    c: np.ndarray, influence: np.ndarray, reversal: Reversal | None, seed: int
) -> float:
    """Pick on C + e/2 and score on C - 2e: for noise e like C's own, the two are independent."""
    rows = influence
    if reversal is not None and reversal.deciding_influence is not influence:
        rows = np.vstack([influence, reversal.deciding_influence])
    root = np.nan_to_num(rows) if len(c) > MOST_SIMULATED else max_t.covariance_root(rows)
    half = np.hstack(max_t.gaussian_draws(root, WINNER_DRAWS, seed))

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
