"""The differences between a panel's markers, each with its standard error."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.engine.concordance import pair_lanes
from concordwidgets.engine.concordance.influence import estimate
from concordwidgets.engine.concordance.markers import Pattern
from concordwidgets.engine.concordance.pair_weights import PairWeights, count_subjects, pair_weights
from concordwidgets.engine.concordance.panel import FEWEST_FOR_THREADS, PanelEstimates
from concordwidgets.engine.inference.differences import differences
from concordwidgets.engine.inference.estimates import Estimates, capped_df
from concordwidgets.engine.inference.t_tests import standardise
from concordwidgets.runtime.lanes import WIDTH
from concordwidgets.runtime.progress import Tick
from concordwidgets.runtime.threads import blocks, in_threads

# With more markers in a pattern, one sweep of each serves many pairs, which is quicker than lanes.
MOST_ALIKE_IN_LANES, FEWEST_IN_LANES = 4, 12
VALUES_IN_A_STRIP = 10_000_000  # pairs x subjects in one task of a thread


class PairArrays(NamedTuple):
    """Arrays that broadcast to marker x versus; those that do not vary are kept small."""

    delta: np.ndarray
    variance: np.ndarray  # exactly 0 if no unit moves the difference, NaN if there is none
    df: np.ndarray
    n: np.ndarray
    c: np.ndarray
    c_variance: np.ndarray
    horizon: np.ndarray


def pair_available(panel: PanelEstimates, versus: np.ndarray | None) -> PairArrays:
    """Each marker on its own subjects, against those in `versus` or against all."""
    own = panel.estimates
    found = differences(own, own if versus is None else own[versus])
    n, horizon = panel.counts["n"][:1, None], panel.counts["horizon_used"][:, None]
    if len(panel.markers.patterns) > 1:
        n = _overlap(panel, slice(None) if versus is None else versus)
    return PairArrays(*found, n, own.value[:, None], panel.variance[:, None], horizon)


def _overlap(panel: PanelEstimates, columns: np.ndarray | slice) -> np.ndarray:
    patterns = panel.markers.patterns
    pattern_of = np.empty(len(panel.markers), np.intp)
    subjects = panel.outcome.subject[panel.outcome.weight > 0]
    measured = np.empty((len(patterns), len(subjects)))
    for number, pattern in enumerate(patterns):
        pattern_of[pattern.markers] = number
        measured[number] = pattern.measured[subjects]
    needed, column_of = np.unique(pattern_of[columns], return_inverse=True)
    return (measured @ measured[needed].T).astype(np.int64)[np.ix_(pattern_of, column_of)]


def count_pairwise_sweeps(patterns: list[Pattern], versus: np.ndarray | None) -> int:
    """How many sweeps `pair_on_shared_subjects` makes."""
    markers, others = sum(len(pattern.markers) for pattern in patterns), len(patterns) - 1
    if versus is None:
        return markers * others
    chosen = np.zeros(markers, np.bool_)
    chosen[versus] = True
    rows = sum(markers - len(p.markers) for p in patterns if chosen[p.markers].any())
    return rows + len(versus) * others


def _shared_weights(left: Pattern, right: Pattern) -> np.ndarray | None:
    """A pair takes the weights of its subsample. Markers of two subsamples stay each on its own."""
    if right.reweight is None or right.reweight is left.reweight:
        return left.weights(right.measured)
    return right.weights(left.measured) if left.reweight is None else None


def _estimate_again(
    panel: PanelEstimates, markers: np.ndarray, shared: np.ndarray
) -> tuple[Estimates, PairWeights]:
    """Some markers on the `shared` subjects, in the directions that they had on their own."""
    pairs = pair_weights(panel.outcome, shared, panel.estimator)
    return estimate(panel.markers, markers, panel.direction[markers], pairs)[0], pairs


def pair_on_shared_subjects(
    panel: PanelEstimates, versus: np.ndarray | None, tick: Tick
) -> PairArrays:
    """Recompute, on the subjects who have both, the pairs whose markers miss different values."""
    patterns, count = panel.markers.patterns, len(panel.markers)
    available = pair_available(panel, versus)
    if len(patterns) == 1:
        return available
    found = PairArrays(
        *(np.broadcast_to(array, available.delta.shape).copy() for array in available)
    )
    column_of = np.arange(count)
    if versus is not None:
        column_of[:] = -1
        column_of[versus] = np.arange(len(versus))

    # Markers that miss values of their own are paired in lanes, and the rest by their patterns.
    lonely = _find_lonely(panel)
    irregular = _fill_in_lanes(panel, lonely, column_of, versus is None, found, tick)

    def fill(job: tuple[Pattern, Pattern]) -> int:
        left, right = job
        both, split = np.concatenate([left.markers, right.markers]), len(left.markers)
        if (shared := _shared_weights(left, right)) is None:
            return len(both)
        own, pairs = _estimate_again(panel, both, shared)
        delta, variance, df = differences(own[:split], own[split:])
        c, c_variance = own.value, own.variance_and_df()[0]

        cells: Any = np.s_[left.markers[0], column_of[right.markers[0]], None, None]
        if len(both) > 2:  # The usual two markers are spared the cost of an array of indices.
            cells = left.markers[:, None], column_of[right.markers]
        counts = count_subjects(pairs)
        n, horizon = counts["n"], counts["horizon_used"]
        these = delta, variance, df, n, c[:split, None], c_variance[:split, None], horizon
        for array, values in zip(found, these, strict=True):
            array[cells] = values
        if versus is None:
            mirrored = -delta, variance, df, n, c[split:], c_variance[split:], horizon
            for array, values in zip(found, mirrored, strict=True):
                array.T[cells] = values
        return len(both)

    def jobs() -> Iterator[tuple[Pattern, Pattern]]:
        pattern_of = {
            marker: pattern for pattern in patterns for marker in pattern.markers.tolist()
        }
        for pair in irregular:
            left, right = (replace(pattern_of[each], markers=np.array([each])) for each in pair)
            yield left, right
        is_lonely = np.isin([pattern.markers[0] for pattern in patterns], lonely)
        for number, pattern in enumerate(patterns):
            right = replace(pattern, markers=pattern.markers[column_of[pattern.markers] >= 0])
            if len(right.markers):
                lefts = np.flatnonzero(~(is_lonely & is_lonely[number]))
                lefts = lefts[lefts < number if versus is None else lefts != number]
                yield from ((patterns[k], right) for k in lefts)

    values = max(panel.outcome.level.size * panel.outcome.groups, 1)
    waiting = jobs()
    size = max(200_000 * len(patterns) // (values * count), 1)
    tasks = iter(lambda: list(islice(waiting, size)), [])
    worthwhile = values * count / len(patterns) > FEWEST_FOR_THREADS
    for sweeps in in_threads(lambda task: sum(map(fill, task)), tasks, worthwhile=worthwhile):
        tick(sweeps)
    return found


def _find_lonely(panel: PanelEstimates) -> np.ndarray:
    """The markers that suit lanes: few others miss the same subjects, and they have no limits."""
    patterns, limited = panel.markers.patterns, panel.markers.limits.keys()
    lonely = [
        marker
        for pattern in (patterns if pair_lanes.suits(panel) else [])
        if len(pattern.markers) <= MOST_ALIKE_IN_LANES and not limited & {*pattern.markers.tolist()}
        for marker in pattern.markers
    ]
    return np.array(sorted(lonely) if len(lonely) >= FEWEST_IN_LANES else [], np.intp)


def _fill_in_lanes(
    panel: PanelEstimates,
    markers: np.ndarray,
    column_of: np.ndarray,
    mirror: bool,
    found: PairArrays,
    tick: Tick,
) -> list[tuple[int, int]]:
    """Fill in the regular pairs among `markers`, and give the others."""
    if not len(columns := markers[column_of[markers] >= 0]):
        return []
    outcome, estimator = panel.outcome, panel.estimator
    measured = np.zeros((len(panel.markers), len(outcome.time)), np.bool_)
    pattern_of = np.empty(len(panel.markers), np.intp)
    for number, pattern in enumerate(panel.markers.patterns):
        measured[pattern.markers] = pattern.measured[outcome.subject]
        pattern_of[pattern.markers] = number

    def fill(strip: tuple[np.ndarray, np.ndarray]) -> tuple[int, list[tuple[int, int]]]:
        rows, columns = strip
        first, second, moments, round_off, regular = pair_lanes.estimate_strip(
            panel, measured, *strip
        )
        wanted = pattern_of[rows, None] != pattern_of[columns]
        if mirror:
            wanted &= rows[:, None] < columns
        variance = np.where(moments[0] <= round_off, 0.0, moments[0])
        df = np.full(variance.shape, np.inf)
        if estimator.variance == "jackknife":
            df = first.effective_events - 1
        if panel.estimates.caps_df:
            df = capped_df(df, variance, moments[1])
        horizon = np.minimum(first.last_time, estimator.horizon)
        a, b = np.nonzero(wanted & regular)
        sides = [
            (first, second, rows[a], column_of[columns[b]]),
            (second, first, columns[b], rows[a]),
        ]
        for own, other, *cells in sides if mirror else sides[:1]:
            these = own.c - other.c, variance, df, first.n, own.c, own.variance, horizon
            for array, values in zip(found, these, strict=True):
                array[*cells] = values[a, b]
        left, right = np.nonzero(wanted & ~regular)
        return 2 * len(a), list(zip(rows[left].tolist(), columns[right].tolist(), strict=True))

    width = WIDTH * max(VALUES_IN_A_STRIP // (WIDTH**2 * len(outcome.time)), 1)
    strips = [
        (markers[rows], others[block])
        for rows in blocks(len(markers), WIDTH)
        for others in [columns[rows.start :] if mirror else columns]
        for block in blocks(len(others), width)
    ]
    irregular = []
    for sweeps, pairs in in_threads(fill, strips):
        irregular += pairs
        tick(sweeps)
    return irregular


def statistics_on_shared_subjects(
    panel: PanelEstimates, patterns: dict[int, Pattern], first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The statistic and df of marker first[k] against second[k], for each k."""
    both = np.column_stack([first, second])
    delta, variance, df = np.empty((3, len(both)))

    def fill(block: slice) -> None:
        for k in range(block.start, block.stop):
            shared = patterns[first[k]].weights(patterns[second[k]].measured)
            again = _estimate_again(panel, both[k], shared)[0]
            pair = again[:1] - again[1:]
            (delta[k],), (variance[k],), (df[k],) = pair.value, *pair.variance_and_df()

    values = len(panel.outcome.time)
    tasks = blocks(len(both), min(200_000 // max(values, 1), len(both) // 4))
    list(in_threads(fill, tasks, worthwhile=values > FEWEST_FOR_THREADS))
    return standardise(delta, variance)["statistic"], df
