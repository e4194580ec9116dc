"""Every marker on one outcome: its own C, on all the subjects who have it."""

from dataclasses import dataclass, replace

import numpy as np

from concordwidgets.engine.concordance.influence import estimate
from concordwidgets.engine.concordance.markers import Pattern, SortedMarkers
from concordwidgets.engine.concordance.notes import Note
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.pair_weights import (
    Estimator,
    PairWeights,
    count_subjects,
    pair_weights,
)
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.runtime.progress import Tick
from concordwidgets.runtime.threads import blocks, in_threads, thread_count

# With fewer values to each set of subjects, threads would mostly wait for each other's Python.
FEWEST_FOR_THREADS = 4_000

COUNTS = {
    **dict.fromkeys(("n", "events"), np.int64),
    **dict.fromkeys(("effective_events", "horizon_used"), np.float64),
    **{"horizon_cut": np.bool_, "at_risk": np.float64},
}


@dataclass(frozen=True)
class PanelEstimates:
    """What was estimated, and arrays by marker."""

    markers: SortedMarkers
    outcome: SortedOutcome
    estimator: Estimator
    estimates: Estimates  # its influences have no columns unless they were asked for
    variance: np.ndarray
    df: np.ndarray  # after any cap
    direction: np.ndarray
    note: np.ndarray
    counts: dict[str, np.ndarray]


def estimate_panel(
    markers: SortedMarkers,
    outcome: SortedOutcome,
    direction: np.ndarray,
    estimator: Estimator,
    influence_type: type | None = np.float64,
    tick: Tick = lambda sweeps: None,
) -> PanelEstimates:
    """Estimate every marker, on all cores. Without an `influence_type` no influence is kept."""
    count = len(markers)
    units = outcome.sampling.units if influence_type else 0
    influence: np.ndarray = np.empty((count, units), influence_type)
    panel = PanelEstimates(
        markers,
        outcome,
        estimator,
        Estimates(np.empty(count), influence, np.empty(count)),
        variance=np.empty(count),
        df=np.empty(count),
        direction=direction.astype(np.int8),
        note=np.zeros(count, np.int8),
        counts={name: np.empty(count, kind) for name, kind in COUNTS.items()},
    )

    def fill(patterns: list[Pattern]) -> tuple[int, float, bool]:
        round_off = 0.0
        for pattern in patterns:
            pairs = pair_weights(outcome, pattern.weights(), estimator)
            _fill(panel, pattern.markers, pairs)
            round_off = max(round_off, pairs.round_off)
        return sum(len(pattern.markers) for pattern in patterns), round_off, pairs.caps_df

    values = max(outcome.level.size * outcome.groups, 1)
    worthwhile = count * values > max(50_000, FEWEST_FOR_THREADS * len(markers.patterns))
    tasks = _share_out(markers.patterns, values, thread_count() if worthwhile else 1)
    estimates = panel.estimates
    for sweeps, round_off, caps_df in in_threads(fill, tasks, worthwhile=worthwhile):
        estimates = replace(
            estimates, caps_df=caps_df, round_off=max(round_off, estimates.round_off)
        )
        tick(sweeps)
    return replace(panel, estimates=estimates)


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
            tasks[-1].append(replace(pattern, markers=pattern.markers[block]))
            room -= block.stop - block.start
    return tasks


def _fill(panel: PanelEstimates, markers: np.ndarray, pairs: PairWeights) -> None:
    for name, value in count_subjects(pairs).items():
        panel.counts[name][markers] = value
    panel.estimates.df[markers], panel.note[markers] = pairs.df, pairs.note

    kept = panel.estimates.influence
    for block in blocks(len(markers), 200_000 // max(panel.outcome.sampling.units, 1)):
        rows = markers[block]
        # Fresh memory is slow to touch, so neighbouring markers are written in place.
        in_place = kept.size and kept.dtype == np.float64 and rows[-1] - rows[0] == len(rows) - 1
        out = kept[rows[0] : rows[-1] + 1] if in_place else None
        signs = panel.direction[rows]
        found, panel.direction[rows] = estimate(panel.markers, rows, signs, pairs, out)
        panel.estimates.value[rows] = found.value
        panel.variance[rows], panel.df[rows] = found.variance_and_df()
        if kept.size and not in_place:
            kept[rows] = found.influence

    for row in markers[panel.variance[markers] == 0]:
        panel.note[row] = _why_zero_variance(panel, pairs, row)


def _why_zero_variance(panel: PanelEstimates, pairs: PairWeights, row: int) -> Note:
    compared = np.isin(panel.markers.order[row], panel.outcome.subject[pairs.weight > 0])
    ranks = panel.markers.rises[row].cumsum()[compared]
    if ranks[0] == ranks[-1]:
        return Note.CONSTANT
    return Note.PERFECT if panel.estimates.value[row] in (0, 1) else Note.NO_VARIATION
