"""The differences between a panel's markers, each with its standard error."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from concordwidgets.engine.concordance.influence import estimate
from concordwidgets.engine.concordance.markers import Pattern
from concordwidgets.engine.concordance.pair_weights import PairWeights, count_subjects, pair_weights
from concordwidgets.engine.concordance.panel import FEWEST_FOR_THREADS, PanelEstimates
from concordwidgets.engine.inference.differences import differences
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.t_tests import standardise
from concordwidgets.runtime.progress import Tick
from concordwidgets.runtime.threads import blocks, in_threads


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
        for number, pattern in enumerate(patterns):
            right = replace(pattern, markers=pattern.markers[column_of[pattern.markers] >= 0])
            if len(right.markers):
                lefts = patterns[:number] + ([] if versus is None else patterns[number + 1 :])
                yield from ((left, right) for left in lefts)

    values = max(panel.outcome.level.size * panel.outcome.groups, 1)
    waiting = jobs()
    size = max(200_000 * len(patterns) // (values * count), 1)
    tasks = iter(lambda: list(islice(waiting, size)), [])
    worthwhile = values * count / len(patterns) > FEWEST_FOR_THREADS
    for sweeps in in_threads(lambda task: sum(map(fill, task)), tasks, worthwhile=worthwhile):
        tick(sweeps)
    return found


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
