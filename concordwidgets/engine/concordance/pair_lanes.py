"""Many pairs of markers at once, each on the subjects who have both.

A marker's order, and so its paths through the sweep's tree, are the same for every partner. Only
the weights differ. So the kernels of `pair_weights` and `estimate` are given eight partners'
weights side by side, as lanes. Eight markers against eight others make a tile, in which each
side is estimated on the other's subjects, and the influences are then subtracted.

This serves the ordinary case. A pair that needs a note or a horizon of its own is not `regular`,
and is left to those two functions.
"""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.concordance.censoring import (
    CensoringCurves,
    add_curves_influence,
    fit_curves,
)
from concordwidgets.engine.concordance.estimands.c import fill_factors
from concordwidgets.engine.concordance.horizon import TOO_FEW_KEPT, sound_horizon
from concordwidgets.engine.concordance.influence import sum_residuals
from concordwidgets.engine.concordance.pair_weights import (
    LEAST_EFFECTIVE_EVENTS,
    LEAST_SHARE_OUTSIDE,
    NO_WEIGHT,
    ZERO_VARIANCE,
    measure_concentration,
    sum_by_unit,
)
from concordwidgets.engine.concordance.panel import PanelEstimates
from concordwidgets.engine.concordance.sweep import sweep_markers
from concordwidgets.engine.concordance.terms import EARLIER, sum_partners
from concordwidgets.runtime import lanes
from concordwidgets.runtime.compiled import kernel, summing_kernel
from concordwidgets.runtime.lanes import WIDTH

MOST_SUBJECTS = 100_000  # A thread needs 3 kB for each.


class Shared(NamedTuple):
    """Row x column: one side's marker, on the subjects whom it shares with the other side's."""

    c: np.ndarray
    variance: np.ndarray
    effective_events: np.ndarray
    n: np.ndarray
    last_time: np.ndarray
    kept: np.ndarray  # the share of the largest effective number of events, as in `sound_horizon`
    least_outside: np.ndarray  # the least share of the pair weight that spares one subject


class Strip(NamedTuple):
    """Up to eight markers against any number of others."""

    rows: Shared
    columns: Shared
    moments: np.ndarray  # the sums of the squares and fourth powers of the influences' differences
    round_off: np.ndarray
    regular: np.ndarray


def suits(panel: PanelEstimates) -> bool:
    """Whether the pairs differ in nothing but their subjects' weights."""
    outcome = panel.outcome
    special = outcome.sampling.clustered or outcome.has_groups or outcome.has_entry
    return panel.estimator.measure == "c" and not special and 0 < len(outcome.time) <= MOST_SUBJECTS


def estimate_strip(
    panel: PanelEstimates, measured: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> Strip:
    """`measured` is marker x position. No marker may have limits."""
    outcome, estimator, size = panel.outcome, panel.estimator, len(panel.outcome.time)
    tiles = -(-len(columns) // WIDTH)
    # The last markers are repeated to fill the lanes.
    padded = np.resize(rows, WIDTH), np.resize(columns, (tiles, WIDTH))
    reversed_ties = (panel.direction < 0) if estimator.ties == "strict" else 0.5
    tie_score = np.broadcast_to(reversed_ties, len(panel.direction)).astype(np.float64)
    weighted, terms = estimator.method == "ipcw", len(outcome.level)
    facts = lanes.empty(tiles, 2, WIDTH, len(Shared._fields))
    moments = np.empty((tiles, 2, WIDTH, WIDTH))
    _estimate_tiles(
        (panel.markers.order, panel.markers.rises, panel.direction, tie_score, measured),
        (outcome.time, outcome.status, outcome.events, outcome.level, outcome.weight),
        (outcome.position, outcome.entry_position, outcome.stratum, outcome.starts, outcome.group),
        (estimator.horizon, estimator.horizon if weighted else -np.inf),
        (weighted and estimator.variance != "fixed_weights", estimator.variance == "jackknife"),
        (lanes.empty(8, size), lanes.empty(5, terms, size, 2), lanes.empty(4 * size + 4)),
        (lanes.empty(2, size), lanes.empty(2, WIDTH, size)),
        padded,
        facts,
        moments,
    )

    def as_matrices(by_tile: np.ndarray) -> np.ndarray:
        """From anything x row x tile x column."""
        return by_tile.reshape(len(by_tile), WIDTH, -1)[:, : len(rows), : len(columns)]

    first = Shared(*as_matrices(facts[:, 0].transpose(2, 1, 0, 3)))
    second = Shared(*as_matrices(facts[:, 1].transpose(2, 3, 0, 1)))
    with np.errstate(divide="ignore", invalid="ignore"):
        round_off = ZERO_VARIANCE / first.effective_events
    regular = np.minimum(first.variance, second.variance) > round_off
    regular &= first.effective_events > LEAST_EFFECTIVE_EVENTS
    regular &= first.least_outside > LEAST_SHARE_OUTSIDE
    if estimator.automatic:
        regular &= first.kept >= TOO_FEW_KEPT
    return Strip(first, second, as_matrices(moments.transpose(1, 2, 0, 3)), round_off, regular)


@kernel
def _estimate_tiles(
    markers: tuple,
    outcome: tuple,
    layout: tuple,
    horizons: tuple[float, float],
    variance: tuple[bool, bool],
    room: tuple,
    room_for_tile: tuple,
    chosen: tuple[np.ndarray, np.ndarray],
    facts: np.ndarray,
    moments: np.ndarray,
) -> None:
    measured, case_weight = markers[-1], outcome[-1]
    work = lanes.as_lanes(room[0]), lanes.as_lanes(room[1]), lanes.as_lanes(room[2])
    partners, influence = room_for_tile
    for tile in range(len(chosen[1])):
        sides = chosen[0], chosen[1][tile]
        for side in range(2):
            for lane in range(WIDTH):
                theirs = measured[sides[1 - side][lane]]
                for k in range(len(case_weight)):
                    partners[side, k, lane] = case_weight[k] * theirs[k]
            for place in range(WIDTH):
                marker, weight = sides[side][place], work[0][0]
                own, theirs_in_lanes = measured[marker], lanes.as_lanes(partners)[side]
                for k in range(len(weight)):
                    weight[k] = theirs_in_lanes[k] * own[k]
                found = (
                    lanes.as_lanes(facts)[tile, side, place],
                    lanes.as_lanes(influence)[side, place],
                )
                _estimate_marker(marker, markers, outcome, layout, horizons, variance, work, *found)
        _sum_differences(influence[0], influence[1], moments[tile])


@summing_kernel
def _estimate_marker(
    marker: int,
    markers: tuple,
    outcome: tuple,
    layout: tuple,
    horizons: tuple[float, float],
    variance: tuple[bool, bool],
    work: tuple,
    facts: np.ndarray,
    influence: np.ndarray,
) -> None:
    """Take the steps of `pair_weights` and `estimate`, for the weights in `work`."""
    order, rises, direction, tie_score, _ = markers
    time, status, events, level, _ = outcome
    position, entry_position, stratum, starts, group = layout
    (horizon, curves_until), (moves_curves, jackknife) = horizons, variance
    by_position, by_role, tree = work
    weight, uncensored, scratch = by_position[0], by_position[1:2], by_position[5:]
    jump, drift, outside = by_position[2], by_position[3], by_position[4]
    factor, comparable, residual = by_role[0], by_role[1], by_role[2:3]
    size = len(time)

    jump[:] = drift[:] = 0.0
    curves = CensoringCurves(uncensored, jump, drift, weight, group, starts)
    fit_curves(curves, time, status, curves_until, scratch)
    fill_factors(time, status, weight, group, uncensored, horizon, factor)
    sum_partners(level, factor, stratum, len(starts) - 1, comparable)
    shares = scratch[:2]
    shares[:] = 0.0
    total = sum_by_unit(comparable, np.arange(size), shares)
    concentration = measure_concentration(shares, 1.0 / total, outside)

    # Nobody is compared in a stratum without a pair.
    n, last_time, least_outside = 0.0, -np.inf, 1.0
    for s in range(len(starts) - 1):
        in_stratum, members, last = 0.0, 0.0, -np.inf
        for k in range(np.uint64(starts[s]), np.uint64(starts[s + 1])):
            in_stratum += shares[EARLIER, k]
            members += lanes.if_positive(weight[k], 1.0, 0.0)
            last = lanes.if_positive(weight[k], time[k], last)
            least_outside = lanes.if_positive(least_outside - outside[k], outside[k], least_outside)
        has_pairs = in_stratum - NO_WEIGHT * total
        n += lanes.if_positive(has_pairs, members, 0.0)
        last = lanes.if_positive(has_pairs, last, -np.inf)
        last_time = lanes.if_positive(last - last_time, last, last_time)

    rows, ties = np.full(1, marker), tie_score[marker : marker + 1]
    by_outcome = (position, entry_position), stratum, starts, level, factor, comparable
    slots, sums = np.empty((4, size), np.uint32), by_role[3:].reshape(-1, size, 2)
    sweep_markers(order, rises, rows, ties, *by_outcome, slots, sums, tree, residual)
    forward_c = sum_residuals(residual[0], comparable, total, influence)
    if moves_curves:
        add_curves_influence(curves, residual[0], 1, influence)
    scale, squares = direction[marker] / total, 0.0
    for k in range(size):
        influence[k] *= scale / outside[k] if jackknife else scale
        squares += influence[k] * influence[k]

    c = forward_c if direction[marker] > 0 else 1.0 - forward_c
    kept = sound_horizon(time, events, comparable)[1]
    facts[0], facts[1], facts[2] = c, squares, 1.0 / concentration
    facts[3], facts[4], facts[5], facts[6] = n, last_time, kept, least_outside


@summing_kernel
def _sum_differences(first: np.ndarray, second: np.ndarray, moments: np.ndarray) -> None:
    """Row a's influences for the partner b are in lane b, and column b's for a in lane a."""
    moments[:] = 0.0
    for start in range(0, first.shape[1], 32):  # A stretch of the tile fits the nearest cache.
        for a in range(WIDTH):
            for b in range(WIDTH):
                squares = fourths = 0.0
                for k in range(np.uint64(start), np.uint64(min(start + 32, first.shape[1]))):
                    square = (first[a, k, b] - second[b, k, a]) ** 2
                    squares, fourths = squares + square, fourths + square * square
                moments[0, a, b] += squares
                moments[1, a, b] += fourths
