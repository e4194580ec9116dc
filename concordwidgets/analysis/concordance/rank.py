"""Which marker is best for each outcome."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.estimates import marker_arrays, marker_variables, summarise
from concordwidgets.analysis.concordance.joint import joints, on_all_units
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.concordance.screening import screened
from concordwidgets.analysis.concordance.sweeps import Swept, counting, pairwise_sweeps, sweep_cells
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Study, study_of
from concordwidgets.data.layout import validate
from concordwidgets.engine.concordance.pairs import pair_available, pair_on_shared_subjects
from concordwidgets.engine.concordance.panel import Panel, Tick, estimate_panel
from concordwidgets.engine.inference.max_t import DRAWS
from concordwidgets.engine.inference.ranking import (
    MOST_SIMULATED,
    Reversal,
    corrected_winner_c,
    rank_markers,
)
from concordwidgets.engine.inference.t_tests import standardise


@takes_options
def rank(data: xr.Dataset, **options: Any) -> xr.Dataset:
    """Find, for each outcome, the markers that cannot be told from the best.

    The best set holds the truly best marker with probability `level`, and all the rank intervals
    of an outcome hold together with that probability. Each outcome, group and horizon is a
    question of its own. The procedure is always max-T, and `correction` is for `c_p_adjusted`.

    Parameters
    ----------
    data
        From `dataset`. Markers may outnumber subjects.

    Returns
    -------
    xarray.Dataset
        What `concordance` gives, and `in_best_set`, `rank`, `rank_low` and `rank_high`. On
        `outcome`: the `winner`, `winner_c`, `winner_c_corrected` for having been picked, and
        `global_p`, the test of any difference: each marker against the mean of all, by max-T.
    """
    data, chosen = validate(data), parse_options(options)
    study = study_of(data, chosen)
    markers = Markers.of(data, study)
    more_sweeps = pairwise_sweeps(study, markers, None) * (1 + (len(markers) > MOST_SIMULATED))
    summaries, influences, by_marker, by_cell = {}, {}, {}, {}
    with counting(study, chosen.progress, more_sweeps) as tick:
        for swept in sweep_cells(study, markers, tick, keep_influence=True, keep_reference=True):
            place = swept.cell.place
            summaries[place] = summarise(swept)
            if chosen.correction == "maxt":
                influences[place] = swept.panel.estimates.influence
            by_marker[place], by_cell[place] = _rank_cell(study, swept, tick)

    axes = study.axes
    own, screening = screened(study, marker_arrays(study, summaries), joints(study, influences))
    variables = marker_variables(study, own)
    variables |= {k: axes.variable(v, "biomarker") for k, v in axes.stack_each(by_marker).items()}
    variables |= {k: axes.variable(v) for k, v in axes.stack_each(by_cell).items()}
    facts = study.recorded(data, markers.complete) | screening
    facts.update(seed=int(chosen.seed), draws=DRAWS, conservative=len(markers) > MOST_SIMULATED)
    return axes.result(
        ConcordanceProvenance(analysis="rank", correction="maxt", **facts), variables
    )


def _rank_cell(study: Study, swept: Swept, tick: Tick) -> tuple[dict[str, Any], dict[str, Any]]:
    (cell, panel, _), options = swept, study.options
    c, influence = panel.estimates.value, panel.estimates.influence

    def tests(columns: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        tick(0)
        if options.missing == "pairwise":
            pairs = pair_on_shared_subjects(panel, columns, tick)
        else:
            pairs = pair_available(panel, columns)
        statistic = standardise(pairs.delta, pairs.variance)["statistic"]
        rows = np.arange(len(c)) if columns is None else columns
        statistic[rows, np.arange(len(rows))] = np.nan
        return statistic, pairs.df

    ranking = rank_markers(c, influence, tests, cell.units, options.level, options.seed)
    winner, winner_c, corrected, notes = "", np.nan, np.nan, []
    if (first := np.flatnonzero(ranking.rank == 1)).size:
        winner, winner_c = str(study.biomarkers[first[0]]), c[first[0]]
        if panel.variance[first[0]] > 0:
            influence = on_all_units(study, cell.group, influence)
            corrected = corrected_winner_c(c, influence, _reversal(study, swept), options.seed)
        if len(first) > 1:
            notes.append(f"{len(first)} markers tie for the highest estimate; the first is named.")
        if not ranking.in_best_set[first[0]]:
            notes.append("On the subjects that they share, another marker beats the winner.")
    if len(c) > MOST_SIMULATED:
        notes.append("Conservative: so many markers take Bonferroni's critical values.")
    by_marker = ranking._asdict()
    return by_marker, {
        "global_p": by_marker.pop("global_p"),
        "winner": np.array(winner, object),
        "winner_c": winner_c,
        "winner_c_corrected": corrected,
        "rank_note": np.array(" ".join(notes), object),
    }


def _reversal(study: Study, swept: Swept) -> Reversal | None:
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


def _half_tie_c(panel: Panel) -> np.ndarray:
    if panel.estimator.ties != "half":
        half = replace(panel.estimator, ties="half")
        panel = estimate_panel(panel.markers, panel.outcome, panel.direction, half, False)
    return panel.estimates.value
