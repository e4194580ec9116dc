"""Which marker is best for each outcome."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.differences import standardise
from concordwidgets.analysis.concordance.estimates import marker_arrays, marker_variables, summarise
from concordwidgets.analysis.concordance.family import study_influence
from concordwidgets.analysis.study.labels import result, stack_each, variable
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Cell, Run, Study, running
from concordwidgets.data.layout import validate
from concordwidgets.engine.concordance.panel import Panel, estimate_panel
from concordwidgets.engine.inference.max_t import DRAWS
from concordwidgets.engine.inference.ranking import (
    MOST_SIMULATED,
    Reversal,
    corrected_winner_c,
    rank_markers,
)


@takes_options
def rank(data: xr.Dataset, **options: Any) -> xr.Dataset:
    """Find, for each outcome, the markers that cannot be told from the best.

    The best set holds the truly best marker with probability `level`, and all the rank intervals
    of an outcome hold together with that probability. Each outcome, group and horizon is a
    question of its own. The procedure is always max-T, whatever `correction` says.

    Parameters
    ----------
    data
        From `dataset`. Markers may outnumber subjects.

    Returns
    -------
    xarray.Dataset
        What `concordance` gives, and `in_best_set`, `rank`, `rank_low` and `rank_high`. On
        `outcome`: the `winner`, `winner_c`, `winner_c_corrected` for having been picked, and
        `global_p`, the test of any difference among the markers.
    """
    data, chosen = validate(data), parse_options(options)
    study = Study(data, chosen)
    summaries, ranks = {}, {}
    with running(study, study.markers(data), chosen.progress) as run:
        run.expect_pairs(None, repeats=1 if len(study.biomarkers) <= MOST_SIMULATED else 2)
        for cell in run.cells(keep_influence=True, keep_reference=True):
            summaries[cell.index] = summarise(cell.panel)
            ranks[cell.index] = _rank_cell(run, cell)

    variables = marker_variables(study, marker_arrays(study, summaries))
    for name, array in stack_each(study, ranks).items():
        variables[name] = variable(study, array, *["biomarker"] * (array.ndim - 3))
    return result(study, "rank", variables, correction="maxt", seed=int(chosen.seed), draws=DRAWS)


def _rank_cell(run: Run, cell: Cell) -> dict[str, Any]:
    panel, options = cell.panel, run.study.options

    def tests(columns: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        pairs = run.pairs(panel, columns)
        statistic = standardise(pairs.delta, pairs.variance)["statistic"]
        rows = np.arange(len(panel.c)) if columns is None else columns
        statistic[rows, np.arange(len(rows))] = np.nan
        return statistic, pairs.df

    units = run.study.units[cell.index[:2]]
    ranking = rank_markers(panel.c, panel.influence, tests, units, options.level, options.seed)
    winner, winner_c, corrected, notes = "", np.nan, np.nan, []
    if (first := np.flatnonzero(ranking.rank == 1)).size:
        winner, winner_c = str(run.study.biomarkers[first[0]]), panel.c[first[0]]
        if panel.variance[first[0]] > 0:
            reversal = _reversal(run, cell)
            influence = study_influence(run.study, cell)
            corrected = corrected_winner_c(panel.c, influence, reversal, options.seed)
        if len(first) > 1:
            notes.append(f"{len(first)} markers tie for the highest C; the first is named.")
        if not ranking.in_best_set[first[0]]:
            notes.append("On the subjects that they share, another marker beats the winner.")
    if len(panel.c) > MOST_SIMULATED:
        notes.append("Conservative: so many markers take Bonferroni's critical values.")
    return ranking._asdict() | {
        "winner": np.array(winner, object),
        "winner_c": winner_c,
        "winner_c_corrected": corrected,
        "rank_note": np.array(" ".join(notes), object),
    }


def _reversal(run: Run, cell: Cell) -> Reversal | None:
    if cell.reference is None:
        return None
    half_c = _half_tie_c(cell.panel)
    return Reversal(
        automatic=run.markers.direction[:, cell.index[0]] == 0,
        deciding_c=half_c if cell.reference is cell.panel else _half_tie_c(cell.reference),
        deciding_influence=cell.reference.influence,
        # Strict ties lose the same share in either direction.
        reversed_c=1 - half_c - (half_c - cell.panel.c),
    )


def _half_tie_c(panel: Panel) -> np.ndarray:
    if panel.estimator.ties == "half":
        return panel.c
    half = replace(panel.estimator, ties="half")
    return estimate_panel(panel.markers, panel.outcome, panel.direction, half, False).c
