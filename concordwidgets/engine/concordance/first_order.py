"""Paired tests on shared subjects, to first order, from each marker's own influences.

Leaving out the subjects who lack marker b moves a's C by minus their influences, and scales the
others' influences up by s = a's subjects / the shared subjects. With I the influences and M the
0/1 matrix of measured values, every sum over shared subjects is a matrix product:

    delta    = C_a + s_a (I M' - sum I_a)  -  C_b - s_b (M I' - sum I_b)
    variance = s_a^2 (I^2) M'  -  2 s_a s_b I I'  +  s_b^2 M (I^2)'

That decides most pairs of a ranking. Those near a decision are swept exactly.

How near is near? Let T = delta / sqrt(V) be the statistic, q the share of the pair weight that the
pair loses, E the effective number of events, and P = E n / strata the effective number of pairs.
An error e in delta moves T by e / sqrt(V), and one in V by T e / 2V. The formulas leave out:

1. The pairs' own noise, which no subject's influence holds. A pair's score has a variance of at
   most 1/4, a share 2q of the P pairs goes, and there are two markers. So delta gets the variance
   q / P, and so does the sum of the squared influences. With u = q / (P V), T moves by
   sqrt(u) + |T| u / 2.
2. Chance in the factor s, which is a ratio of sums over E events, of which a share q goes. Its
   relative error is sqrt(q / E), and T moves by |T| sqrt(q / E).
3. The next term of each shift, which is q times that shift.

Their sum is the scale of T's error. It is an order of size and no bound, so the exact sweeps check
it, and widen the margin if they find a larger error.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.engine.concordance.markers import Pattern
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.pair_weights import pair_weights
from concordwidgets.engine.concordance.pairs import statistics_on_shared_subjects
from concordwidgets.engine.concordance.panel import PanelEstimates
from concordwidgets.engine.inference.estimates import capped_df
from concordwidgets.engine.inference.ranking import PairTally
from concordwidgets.runtime.threads import blocks, in_threads

TILE, SUBJECTS_AT_ONCE = 512, 2_048
FEWEST_IN_A_STRATUM = 20
# A pair is near a decision within a margin times the scale of its error. The margin is SAFETY
# times the largest error that the exact sweeps find, and is widened until enough have been checked.
LEAST_MARGIN, WIDEST_SEARCH, SAFETY, FEWEST_CHECKED = 1.0, 8.0, 1.25, 100
SINGLE_PRECISION = 1e-5  # the relative error of the matrix products
# A pair that loses more of a marker's subjects may have a horizon of its own.
MOST_LOST = 0.4
_SIZES = ("effective_events", "n")


class Approximate(NamedTuple):
    statistic: np.ndarray
    df: np.ndarray
    error: np.ndarray  # the scale of the statistic's error


def applies(outcome: SortedOutcome) -> bool:
    """Whether each subject has an influence of its own, and only a small one on any other's."""
    small_strata = outcome.has_strata and np.diff(outcome.starts).mean() < FEWEST_IN_A_STRATUM
    return not (outcome.sampling.clustered or outcome.has_groups or small_strata)


def enter_first_order_tests(
    panel: PanelEstimates, tally: PairTally, report: Callable[[int, float], None]
) -> None:
    """Enter every pair. `report` is told how many sweeps to expect, and each share of work done."""
    patterns = {int(m): pattern for pattern in panel.markers.patterns for m in pattern.markers}
    tested = np.flatnonzero(~np.isnan(panel.variance))
    # The best come first, so that most markers are known early to be outside the best set.
    tested = tested[np.argsort(-panel.estimates.value[tested], kind="stable")]
    sets = [tested[block] for block in blocks(len(tested), TILE)]
    tiles = [(rows, columns) for k, rows in enumerate(sets) for columns in sets[k:]]
    load, margin, checked = _weigh_subjects(panel), LEAST_MARGIN, 0
    for rows, columns in tiles:
        statistic, df, error = _approximate(panel, patterns, load, rows, columns)
        if rows is columns:
            statistic[np.tri(len(rows), dtype=np.bool_)] = np.nan
        reach, swept = margin, 0.0
        while reach > swept:
            near = tally.near(rows, columns, statistic, df, reach * error)
            a, b = np.nonzero(near)
            report(2 * len(a) * len(tiles), 0.0)
            exact, df[near] = statistics_on_shared_subjects(panel, patterns, rows[a], columns[b])
            found = np.abs(exact - statistic[near]) / error[near]
            margin = max(margin, SAFETY * np.fmax.reduce(found, initial=0.0))
            checked += int(np.isfinite(error[near]).sum())
            statistic[near], error[near], swept = exact, 0.0, reach
            reach = max(margin, min(2 * reach, WIDEST_SEARCH) if checked < FEWEST_CHECKED else 0.0)
        tally.enter(columns, statistic, df)
        tally.enter(rows, -statistic.T, df.T)
        report(0, 1 / len(tiles))


def _weigh_subjects(panel: PanelEstimates) -> np.ndarray:
    """By subject: its part in the pair weight, each role counting as it does in the variance."""
    pairs = pair_weights(panel.outcome, None, panel.estimator)
    units = panel.outcome.sampling.units
    roles = [np.bincount(panel.outcome.unit, own, units) for own in pairs.comparable.sum(axis=0).T]
    load = sum(share * (share @ share) for share in roles)
    return np.asarray(load / (np.sum(load) or 1.0), np.float32)


def _shared_sums(
    panel: PanelEstimates, patterns: dict[int, Pattern], load: np.ndarray, *sides: np.ndarray
) -> dict[Any, np.ndarray]:
    """Sums over each pair's subjects: of I_a^i I_b^j under (i, j), and of the load.

    Under "a" and "b" stand each marker's own sums of the load and of I.
    """
    orders = (1, 2, 4) if panel.estimates.caps_df else (1, 2)
    scale = np.float32(len(load))  # keeps fourth powers within single precision

    def powers(markers: np.ndarray, subjects: slice) -> list[np.ndarray]:
        measured = np.array([patterns[m].measured[subjects] for m in markers], np.float32)
        raised = [measured, panel.estimates.influence[markers, subjects].astype(np.float32) * scale]
        while len(raised) <= orders[-1]:
            raised.append(raised[-1] * raised[1])
        return raised

    def of_some(subjects: slice) -> dict[Any, np.ndarray]:
        a = powers(sides[0], subjects)
        b = a if sides[0] is sides[1] else powers(sides[1], subjects)
        sums: dict[Any, np.ndarray] = {"load": (a[0] * load[subjects]) @ b[0].T}
        for i, j in ((order - j, j) for order in orders for j in range(order + 1)):
            mirrored = a is b and (j, i) in sums
            sums[i, j] = sums[j, i].T if mirrored else a[i] @ b[j].T / float(scale) ** (i + j)
        for name, own in {"a": a, "b": b}.items():
            sums[name] = np.array([own[0] @ load[subjects], own[1].sum(axis=1) / scale])
        return sums

    totals: dict[Any, np.ndarray] = {}
    for sums in in_threads(of_some, blocks(len(load), min(SUBJECTS_AT_ONCE, len(load) // 2 + 1))):
        totals = {key: totals.get(key, np.zeros(1)) + part for key, part in sums.items()}
    return totals


@np.errstate(invalid="ignore", divide="ignore")
def _approximate(
    panel: PanelEstimates,
    patterns: dict[int, Pattern],
    load: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
) -> Approximate:
    """The markers `a` against the markers `b`, by the formulas above."""
    own, sums = panel.estimates, _shared_sums(panel, patterns, load, a, b)
    (load_a, sum_a), (load_b, sum_b) = sums["a"][:, :, None], sums["b"]
    s_a, s_b = load_a / sums["load"], load_b / sums["load"]

    def moment(r: int) -> Any:
        """The sum of (s_a I_a - s_b I_b)^r, by the binomial theorem."""
        return sum(
            math.comb(r, j) * (-1) ** j * s_a ** (r - j) * s_b**j * sums[r - j, j]
            for j in range(r + 1)
        )

    shift_a, shift_b = s_a * (sums[1, 0] - sum_a), s_b * (sums[0, 1] - sum_b)
    variance = moment(2)
    statistic = (own.value[a, None] + shift_a - own.value[b] - shift_b) / np.sqrt(variance)
    df = np.minimum(own.df[a, None] / s_a, own.df[b] / s_b)
    if own.caps_df:
        df = capped_df(df, variance, moment(4))

    lost = np.abs(1 - 1 / np.maximum(s_a, s_b)) + SINGLE_PRECISION  # q
    events, n = (np.minimum.outer(panel.counts[x][a], panel.counts[x][b]) for x in _SIZES)
    events = np.fmin(events, df)
    pair_noise = lost * (len(panel.outcome.starts) - 1) / (events * n * variance)  # u
    rounding = SINGLE_PRECISION * (panel.variance[a, None] + panel.variance[b]) / variance
    error = np.sqrt(pair_noise) + np.abs(statistic) * (pair_noise / 2 + rounding)
    error += np.abs(statistic) * np.sqrt(lost / events)
    error += lost * (np.abs(shift_a) + np.abs(shift_b)) / np.sqrt(variance)

    early = panel.counts["horizon_cut"] & (panel.counts["horizon_used"] < panel.estimator.horizon)
    unsure = ~(np.isfinite(error) & (lost < MOST_LOST)) | early[a, None] | early[b]
    statistic[unsure], df[unsure], error[unsure] = 0.0, np.inf, np.inf
    return Approximate(statistic, df, error)
