"""Which marker is best for each outcome."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.estimates import (
    SCALES,
    StudyEstimates,
    estimate_cells,
    infer_concordance,
    marker_variables,
)
from concordwidgets.analysis.concordance.family import correct_markers
from concordwidgets.analysis.concordance.imputed import (
    Completed,
    complete_studies,
    datasets_for,
    deciding_estimates,
)
from concordwidgets.analysis.concordance.joint import (
    check_influences,
    joint_by_horizon,
    on_all_units,
)
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.concordance.sweeps import (
    FEWER_MARKERS,
    SweptCell,
    count_sweeps,
    limit_sweeps,
    pairs_of,
    track_sweeps,
)
from concordwidgets.analysis.imputation.completed import pool_over, recorded_imputation
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Cell, Study, study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.engine.concordance.first_order import applies, enter_first_order_tests
from concordwidgets.engine.concordance.panel import PanelEstimates, estimate_panel
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.max_t import DRAWS
from concordwidgets.engine.inference.ranking import (
    MOST_SIMULATED,
    PairTally,
    Reversal,
    corrected_winner_c,
    rank_markers,
)
from concordwidgets.engine.inference.t_tests import standardise
from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, Tick
from concordwidgets.runtime.threads import blocks

_BY_OUTCOME = ("global_p", "winner", "winner_c", "winner_c_corrected", "rank_note")
MOST_EXACT = 8  # sweeps for each marker
FIRST_ORDER_COST = 3  # in sweeps for each marker, to show progress


@records_subjects("adjust")
@keeps_unimputed
@takes_options
def rank(data: xr.Dataset, **options: Any) -> xr.Dataset:
    """Find, for each outcome, the markers that cannot be told from the best.

    The best set holds the truly best marker with probability `level`, and all the rank intervals
    of an outcome hold together with that probability. Each outcome, group and horizon is a
    question of its own. The procedure is always max-T, and `correction` is for `c_p_adjusted`.

    Parameters
    ----------
    data
        From `dataset` or `impute`. Markers may outnumber subjects.

    Returns
    -------
    xarray.Dataset
        What `concordance` gives, and `in_best_set`, `rank`, `rank_low` and `rank_high`. On
        `outcome`: the `winner`, `winner_c`, `winner_c_corrected` for having been picked, and
        `global_p`, the test of any difference: each marker against the mean of all, by max-T.

    Notes
    -----
    A marker stays in the best set unless another beats it by more than the one-sided max-T critical
    value. `rank_low` is one plus the number of markers that simultaneous intervals show to be
    better. `winner_c_corrected` picks the winner of C + e/2 and scores it on C - 2e, for Gaussian
    draws e with the covariance of the estimates, so that the pick and its score are independent.

    References
    ----------
    Hsu (1984), Annals of Statistics 12, 1136-1144. Westfall and Young (1993), Resampling-Based
    Multiple Testing, Wiley.
    """
    chosen = parse_options(options)
    datasets = datasets_for(data, chosen)
    study = study_of(datasets[0], chosen)
    completed = complete_studies(datasets, study, chosen)
    if len(completed) == 1:
        own, influences, ranked = _rank_observed(*completed[0], chosen.progress)
    else:
        own, influences, ranked = _rank_imputed(completed, chosen.progress)

    axes, joint = study.axes, joint_by_horizon(study, influences)
    own, screening = correct_markers(study, infer_concordance(study, own), joint)
    variables = marker_variables(study, own)
    for name, stacked in axes.stack_each(ranked).items():
        variables[name] = axes.variable(stacked, *([] if name in _BY_OUTCOME else ["biomarker"]))
    facts = study.recorded(datasets[0], completed[0].markers.complete) | screening
    facts.update(seed=int(chosen.seed), draws=DRAWS, imputation=recorded_imputation(data))
    provenance = ConcordanceProvenance(
        analysis="rank",
        correction="maxt",
        conservative=len(study.biomarkers) > MOST_SIMULATED,
        scales=SCALES,
        **facts,
    )
    return axes.result(provenance, variables)


def _rank_observed(study: Study, markers: Markers, progress: Progress) -> StudyEstimates:
    """Rank each cell as it is swept, so that only one cell's influences are held."""
    # Exact sweeps of all pairs, where they are few or there is no other way.
    more_sweeps = count_sweeps(study, markers, None)
    first_order = more_sweeps > MOST_EXACT * len(markers) * len(study.cells)
    first_order = first_order and all(applies(cell.outcome) for cell in study.cells)
    if first_order:
        more_sweeps = FIRST_ORDER_COST * len(markers) * len(study.cells)
    else:
        if len(markers) > MOST_SIMULATED:  # A block of columns at a time sweeps each pair twice.
            more_sweeps *= 2
        limit_sweeps(study, more_sweeps)
    # Single precision halves the memory of a wide panel, whose influences only approximate or draw.
    wide = len(markers) > MOST_SIMULATED
    single = first_order and wide and study.options.correction != "maxt"
    enter = _enter_to_first_order if first_order else _enter_exact

    with track_sweeps(study, progress, more_sweeps) as tick:

        def rank_swept(swept: SweptCell) -> dict[str, Any]:
            cell, panel, _ = swept
            enter_pairs = partial(enter, study, panel, tick)
            influence = on_all_units(study, cell.group, panel.estimates.influence)
            reversal = _reversal(study, swept)
            return _rank_cell(study, cell, panel.estimates, enter_pairs, influence, reversal)

        kind = np.float32 if single else np.float64
        return estimate_cells(
            study, markers, tick, rank_swept, influence_type=kind, keep_reference=True
        )


def _rank_imputed(completed: list[Completed], progress: Progress) -> StudyEstimates:
    """Pool every cell's estimates and pairs over the imputations, and then rank them."""
    study, m = completed[0].study, len(completed)
    count = len(study.biomarkers)
    check_influences(study, "Ranking imputed markers", m * len(study.groups))
    check_memory(80 * m * count**2 * len(study.cells), "Ranking imputed markers", FEWER_MARKERS)
    (own, influences, cells), deciding = pool_over(completed, _estimate_for_ranking, progress)

    ranked = {}
    for cell in study.cells:
        estimates, delta, half_c = cells[cell.place]
        estimates = replace(
            estimates, value=own["c"].value[cell.place]
        )  # pooled on the logit scale
        reversal = None
        if (automatic := study.direction[:, cell.place.outcome] == 0).any():
            reference = deciding[cell.place.outcome]
            reversed_c = 1 - half_c - (half_c - estimates.value)
            reversal = Reversal(automatic, reference.value, reference.influence, reversed_c)
        statistic = standardise(delta.value, delta.variance)["statistic"]
        enter = partial(PairTally.enter, columns=np.arange(count), statistic=statistic, df=delta.df)
        ranked[cell.place] = _rank_cell(
            study, cell, estimates, enter, estimates.influence, reversal
        )
    return StudyEstimates(own, influences, ranked)


def _estimate_for_ranking(
    completed: Completed, progress: Progress
) -> tuple[StudyEstimates, list[Estimates]]:
    """One imputation's cells, and for each outcome the estimates that decide directions."""
    study, markers = completed
    with track_sweeps(study, progress) as tick:

        def keep(swept: SweptCell) -> tuple[Estimates, Estimate, np.ndarray]:
            cell, panel, _ = swept
            pairs = pairs_of(study, panel, None, tick)
            influence = on_all_units(study, cell.group, panel.estimates.influence)
            delta = Estimate(pairs.delta, pairs.variance, pairs.df)
            return replace(panel.estimates, influence=influence), delta, _half_tie_c(panel)

        found = estimate_cells(study, markers, tick, keep)
    if study.direction.all():
        return found, []
    return found, list(deciding_estimates(completed, markers.direction, np.float64))


def _enter_exact(study: Study, panel: PanelEstimates, tick: Tick, tally: PairTally) -> None:
    """Enter the exact tests: a wide panel's some columns at a time, to need no square array."""
    count = len(panel.markers)
    width = count if count <= MOST_SIMULATED else min(4_000_000 // count, count // 4)
    for block in blocks(count, width):
        tick(0)
        columns = np.arange(count)[block]
        versus = None if width == count else columns
        pairs = pairs_of(study, panel, versus, tick)
        tally.enter(columns, standardise(pairs.delta, pairs.variance)["statistic"], pairs.df)


def _enter_to_first_order(
    study: Study, panel: PanelEstimates, tick: Tick, tally: PairTally
) -> None:
    def report(sweeps: int, share: float) -> None:
        limit_sweeps(study, sweeps)
        tick(int(FIRST_ORDER_COST * len(panel.markers) * share))

    enter_first_order_tests(panel, tally, report)


def _rank_cell(
    study: Study,
    cell: Cell,
    estimates: Estimates,
    enter_pairs: Callable[[PairTally], None],
    influence: np.ndarray,
    reversal: Reversal | None,
) -> dict[str, Any]:
    """Rank one cell. `influence` is that of the `estimates`, on the units of the `reversal`."""
    c, options = estimates.value, study.options
    ranking = rank_markers(estimates, enter_pairs, cell.units, options.level, options.seed)
    winner, winner_c, corrected, notes = "", np.nan, np.nan, []
    if (first := np.flatnonzero(ranking.rank == 1)).size:
        winner, winner_c = str(study.biomarkers[first[0]]), c[first[0]]
        if estimates[first[:1]].variance_and_df()[0][0] > 0:
            corrected = corrected_winner_c(c, influence, reversal, options.seed)
        if len(first) > 1:
            notes.append(f"{len(first)} markers tie for the highest estimate; the first is named.")
        if not ranking.in_best_set[first[0]]:
            notes.append("On the subjects that they share, another marker beats the winner.")
    if len(c) > MOST_SIMULATED:
        notes.append("Conservative: so many markers take Bonferroni's critical values.")
    return ranking._asdict() | {
        "winner": np.array(winner),
        "winner_c": winner_c,
        "winner_c_corrected": corrected,
        "rank_note": np.array(" ".join(notes)),
    }


def _reversal(study: Study, swept: SweptCell) -> Reversal | None:
    cell, panel, reference = swept
    if reference is None:
        return None
    half_c = _half_tie_c(panel)
    return Reversal(
        automatic=study.direction[:, cell.place.outcome] == 0,
        deciding_c=half_c if reference is panel else _half_tie_c(reference),
        deciding_influence=reference.estimates.influence,
        # Strict ties lose the same share in either direction.
        reversed_c=1 - half_c - (half_c - panel.estimates.value),
    )


def _half_tie_c(panel: PanelEstimates) -> np.ndarray:
    if panel.estimator.ties != "half":
        half = replace(panel.estimator, ties="half")
        panel = estimate_panel(panel.markers, panel.outcome, panel.direction, half, None)
    return panel.estimates.value
