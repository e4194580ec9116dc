"""The differences between a panel's markers, each with its standard error."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from concordwidgets.engine.concordance.influence import estimate
from concordwidgets.engine.concordance.markers import Pattern, SortedMarkers
from concordwidgets.engine.concordance.pair_weights import pair_weights
from concordwidgets.engine.concordance.panel import Panel, Tick
from concordwidgets.engine.inference.differences import capped_df, difference_moments
from concordwidgets.runtime.threads import in_threads


@dataclass(frozen=True)
class Pairs:
    """Arrays that broadcast to marker x versus; those that do not vary are kept small."""

    delta: np.ndarray
    variance: np.ndarray  # exactly 0 if no unit moves the difference, NaN if there is none
    df: np.ndarray
    n: np.ndarray
    c: np.ndarray
    c_variance: np.ndarray


def pair_available(panel: Panel, versus: np.ndarray | None) -> Pairs:
    """Each marker on its own subjects, against those in `versus` or against all."""
    columns = slice(None) if versus is None else versus
    right = panel.influence if versus is None else panel.influence[versus]
    moments = difference_moments(panel.influence, right, panel.round_off.max(), panel.caps_df)

    if len(panel.markers.patterns) == 1:
        df, n = panel.pair_df[:1, None], panel.counts["n"][:1, None]
    else:
        df, n = np.minimum.outer(panel.pair_df, panel.pair_df[columns]), _overlap(panel, columns)
    return Pairs(
        delta=np.subtract.outer(panel.c, panel.c[columns]),
        variance=moments[0],
        df=capped_df(df, *moments) if panel.caps_df else df,
        n=n,
        c=panel.c[:, None],
        c_variance=panel.variance[:, None],
    )


def _overlap(panel: Panel, columns: np.ndarray | slice) -> np.ndarray:
    patterns = panel.markers.patterns
    pattern_of = np.empty(len(panel.c), np.intp)
    for number, pattern in enumerate(patterns):
        pattern_of[pattern.markers] = number
    measured = np.array([pattern.measured[panel.outcome.subject] for pattern in patterns], float)
    needed, column_of = np.unique(pattern_of[columns], return_inverse=True)
    return (measured @ measured[needed].T).astype(np.int64)[np.ix_(pattern_of, column_of)]


def count_pairwise_sweeps(markers: SortedMarkers, versus: np.ndarray | None) -> int:
    """How many sweeps `pair_on_shared_subjects` makes."""
    others = len(markers.patterns) - 1
    if versus is None:
        return len(markers) * others
    chosen = np.zeros(len(markers), np.bool_)
    chosen[versus] = True
    rows = sum(len(markers) - len(p.markers) for p in markers.patterns if chosen[p.markers].any())
    return rows + len(versus) * others


def pair_on_shared_subjects(
    panel: Panel, versus: np.ndarray | None, available: Pairs, tick: Tick
) -> Pairs:
    """Recompute, on the subjects who have both, the pairs whose markers miss different values."""
    patterns = panel.markers.patterns
    if len(patterns) == 1:
        return available
    shape = available.delta.shape
    delta, variance, df, c, c_variance = (
        np.broadcast_to(getattr(available, name), shape).copy()
        for name in ("delta", "variance", "df", "c", "c_variance")
    )
    column_of = np.arange(len(panel.c))
    if versus is not None:
        column_of[:] = -1
        column_of[versus] = np.arange(len(versus))

    def fill(job: tuple[Pattern, Pattern]) -> int:
        left, right = job
        pairs = pair_weights(panel.outcome, left.measured & right.measured, panel.estimator)
        both, split = np.concatenate([left.markers, right.markers]), len(left.markers)
        found = estimate(panel.markers, both, panel.direction[both], pairs, panel.estimator)
        moments = difference_moments(
            found.influence[:split], found.influence[split:], pairs.round_off, panel.caps_df
        )
        difference = found.c[:split, None] - found.c[split:]
        pair_df = capped_df(pairs.df, *moments) if panel.caps_df else pairs.df
        cells = left.markers[:, None], column_of[right.markers]
        delta[cells], variance[cells], df[cells] = difference, moments[0], pair_df
        c[cells], c_variance[cells] = found.c[:split, None], found.variance[:split, None]
        if versus is None:
            cells = cells[::-1]
            delta[cells], variance[cells], df[cells] = -difference, moments[0], pair_df
            c[cells], c_variance[cells] = found.c[split:], found.variance[split:]
        return len(both)

    def jobs() -> Iterator[tuple[Pattern, Pattern]]:
        for number, pattern in enumerate(patterns):
            right = Pattern(pattern.markers[column_of[pattern.markers] >= 0], pattern.measured)
            if len(right.markers):
                lefts = patterns[:number] + ([] if versus is None else patterns[number + 1 :])
                yield from ((left, right) for left in lefts)

    values = max(panel.outcome.level.size, 1)
    waiting = jobs()
    size = max(200_000 * len(patterns) // (values * len(panel.c)), 1)
    tasks = iter(lambda: list(islice(waiting, size)), [])
    # On few subjects the threads would mostly wait for each other's Python.
    worthwhile = values * len(panel.c) / len(patterns) > 1_500
    for sweeps in in_threads(lambda task: sum(map(fill, task)), tasks, worthwhile=worthwhile):
        tick(sweeps)
    return Pairs(delta, variance, df, available.n, c, c_variance)
