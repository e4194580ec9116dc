"""Every marker on one outcome: its own C, on all the subjects who have it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from concordwidgets.engine.concordance.influence import estimate
from concordwidgets.engine.concordance.markers import Pattern, SortedMarkers
from concordwidgets.engine.concordance.outcome import EVENT, SortedOutcome
from concordwidgets.engine.concordance.pair_weights import Estimator, PairWeights, pair_weights
from concordwidgets.engine.inference.differences import capped_df
from concordwidgets.runtime.threads import blocks, in_threads, thread_count

# Called with a number of sweeps just finished. It may raise, which stops the work.
Tick = Callable[[int], None]


class Note(IntEnum):
    NONE = 0
    NO_SUBJECTS = 1
    SMALL_CENSORING_GROUP = 2
    NO_EVENTS = 3
    NO_PAIRS = 4
    ONE_UNIT = 5
    CONSTANT = 6
    PERFECT = 7
    NO_VARIATION = 8


@dataclass(frozen=True)
class Panel:
    """What was estimated, and arrays by marker."""

    markers: SortedMarkers
    outcome: SortedOutcome
    estimator: Estimator
    c: np.ndarray
    variance: np.ndarray
    df: np.ndarray  # of the marker's own C
    pair_df: np.ndarray  # the same before any cap for uneven weights
    direction: np.ndarray
    influence: np.ndarray  # marker x unit; it has no columns unless it was asked for
    round_off: np.ndarray
    note: np.ndarray
    counts: dict[str, np.ndarray]

    @property
    def caps_df(self) -> bool:
        return self.outcome.design.caps_df(self.estimator.variance)


def count_subjects(pairs: PairWeights) -> dict[str, float]:
    """How much data is behind an estimate."""
    present = pairs.case_weight > 0
    time = pairs.outcome.time[present]
    horizon = min(pairs.horizon, time.max(initial=-np.inf))
    events = (pairs.outcome.status[present] == EVENT) & (time <= horizon)
    return {
        "n": len(time),
        "events": int(np.count_nonzero(events)),
        "effective_events": pairs.effective_events,
        "horizon_used": horizon if np.isfinite(horizon) else np.nan,
        "at_risk": float(np.count_nonzero(time >= horizon)) if np.isfinite(horizon) else np.nan,
    }


def estimate_panel(
    markers: SortedMarkers,
    outcome: SortedOutcome,
    direction: np.ndarray,
    estimator: Estimator,
    keep_influence: bool = True,
    tick: Tick = lambda sweeps: None,
) -> Panel:
    """Estimate every marker, on all cores."""
    count = len(markers)
    panel = Panel(
        markers,
        outcome,
        estimator,
        c=np.empty(count),
        variance=np.empty(count),
        df=np.empty(count),
        pair_df=np.empty(count),
        direction=direction.astype(np.int8),
        influence=np.empty((count, outcome.design.units if keep_influence else 0)),
        round_off=np.empty(count),
        note=np.zeros(count, np.int8),
        counts={name: np.empty(count, np.int64) for name in ("n", "events")}
        | {name: np.empty(count) for name in ("effective_events", "horizon_used", "at_risk")},
    )

    def fill(patterns: list[Pattern]) -> int:
        for pattern in patterns:
            _fill(panel, pattern)
        return sum(len(pattern.markers) for pattern in patterns)

    values = max(outcome.level.size, 1)
    worthwhile = count * values > 50_000
    tasks = _share_out(markers.patterns, values, thread_count() if worthwhile else 1)
    for sweeps in in_threads(fill, tasks, worthwhile=worthwhile):
        tick(sweeps)
    return panel


def _share_out(patterns: list[Pattern], values: int, threads: int) -> list[list[Pattern]]:
    """Tasks of about equal work, the same number for each thread, each a fraction of a second."""
    count = sum(len(pattern.markers) for pattern in patterns)
    rounds = -(-count // (threads * max(4_000_000 // values, 4)))
    size = -(-count // (threads * rounds))
    tasks: list[list[Pattern]] = []
    room = 0
    for pattern in patterns:
        for block in blocks(len(pattern.markers), size):
            if block.stop - block.start > room:
                tasks.append([])
                room = size
            tasks[-1].append(Pattern(pattern.markers[block], pattern.measured))
            room -= block.stop - block.start
    return tasks


def _fill(panel: Panel, pattern: Pattern) -> None:
    pairs = pair_weights(panel.outcome, pattern.measured, panel.estimator)
    counts = count_subjects(pairs)
    for name, value in counts.items():
        panel.counts[name][pattern.markers] = value
    panel.df[pattern.markers] = panel.pair_df[pattern.markers] = pairs.df
    panel.round_off[pattern.markers] = pairs.round_off

    for block in blocks(len(pattern.markers), 200_000 // max(panel.outcome.design.units, 1)):
        rows = pattern.markers[block]
        found = estimate(panel.markers, rows, panel.direction[rows], pairs, panel.estimator)
        panel.c[rows], panel.variance[rows], panel.direction[rows] = found[:3]
        if panel.influence.size:
            panel.influence[rows] = found.influence
        if panel.caps_df:
            squares = found.influence**2
            panel.df[rows] = capped_df(pairs.df, found.variance, np.vecdot(squares, squares))

    if not pairs.has_variance:
        panel.note[pattern.markers] = _why_no_variance(pairs, counts)
    for row in pattern.markers[panel.variance[pattern.markers] == 0]:
        panel.note[row] = _why_zero_variance(panel, pairs, row)


def _why_no_variance(pairs: PairWeights, counts: dict[str, float]) -> Note:
    if not counts["n"]:
        return Note.NO_SUBJECTS
    if pairs.horizon == -np.inf and pairs.outcome.design.censoring_group is not None:
        return Note.SMALL_CENSORING_GROUP
    if not counts["events"]:
        return Note.NO_EVENTS
    return Note.ONE_UNIT if pairs.comparable_weight else Note.NO_PAIRS


def _why_zero_variance(panel: Panel, pairs: PairWeights, row: int) -> Note:
    position = panel.outcome.position[panel.markers.order[row]]
    ranks = panel.markers.rank[row][(position >= 0) & (pairs.case_weight[position] > 0)]
    if ranks[0] == ranks[-1]:
        return Note.CONSTANT
    return Note.PERFECT if panel.c[row] in (0, 1) else Note.NO_VARIATION
