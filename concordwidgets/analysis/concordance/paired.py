"""The paired tests of a block of markers, as arrays by cell."""

import math
from typing import NamedTuple

import numpy as np

from concordwidgets.analysis.concordance.differences import PairNote, intervals, standardise
from concordwidgets.analysis.concordance.estimates import marker_arrays, standard_error, summarise
from concordwidgets.analysis.concordance.family import Layout, correct_each_horizon, study_influence
from concordwidgets.analysis.study.labels import stack, stack_each
from concordwidgets.analysis.study.study import Markers, Run, Study, running
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress

Arrays = dict[str, np.ndarray]

PAIR_VARIABLES = {
    **dict.fromkeys(("delta", "delta_se", "delta_low", "delta_high"), np.float64),
    **dict.fromkeys(("statistic", "df", "p", "p_adjusted"), np.float64),
    "pair_n": np.int64,
    **dict.fromkeys(("pair_c", "pair_c_se"), np.float64),
    "pair_note": np.int8,
}


class Uncorrected(NamedTuple):
    own: Arrays
    pairs: Arrays  # all but the corrected p-values and the intervals
    distinct_p: np.ndarray
    influence: np.ndarray | None


def uncorrected_tests(run: Run, layout: Layout, keep_influence: bool = False) -> Uncorrected:
    study = run.study
    run.expect_pairs(layout.versus)
    summaries, found, influences = {}, {}, {}
    for cell in run.cells(keep_influence=True):
        summaries[cell.index] = summarise(cell.panel)
        found[cell.index] = vars(run.pairs(cell.panel, layout.versus))
        if keep_influence:
            influences[cell.index] = study_influence(study, cell)
    raw = stack_each(study, found)
    del found

    pairs = standardise(raw["delta"], raw["variance"])
    pairs["statistic"][layout.itself] = np.nan
    pairs["pair_note"][layout.itself] = PairNote.SAME_MARKER
    p = layout.p_values(pairs["statistic"], raw["df"])
    pairs |= {"df": raw["df"], "p": layout.spread(p), "pair_n": raw["n"], "pair_c": raw["c"]}
    pairs["pair_c_se"] = standard_error(raw["c_variance"])
    influence = stack(study, influences) if keep_influence else None
    return Uncorrected(marker_arrays(study, summaries), pairs, p, influence)


def compare_markers(
    study: Study, markers: Markers, versus: np.ndarray | None, progress: Progress
) -> tuple[Arrays, Arrays, int]:
    """Give the arrays by marker, those by pair, and the size of the largest family."""
    layout = Layout.of(len(markers.values), versus)
    by_draws = study.options.correction == "maxt"
    if by_draws:
        check_memory(
            24 * markers.values.size * math.prod(study.shape),
            'correction="maxt"',
            'Use correction="holm", or work in chunks with data.chunk(biomarker=...).',
        )
    with running(study, markers, progress) as run:
        own, pairs, p, influence = uncorrected_tests(run, layout, keep_influence=by_draws)
        adjusted, tails, size = correct_each_horizon(study, p, layout, influence)
        pairs["p_adjusted"] = layout.spread(adjusted)
        pairs |= intervals(pairs["delta"], pairs["delta_se"], pairs["df"], tails)
    return own, pairs, size
