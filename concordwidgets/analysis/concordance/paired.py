"""The paired tests of a block of markers, stacked."""

from typing import Any, NamedTuple

import numpy as np

from concordwidgets.analysis.concordance.estimates import estimate_cells, follow_up_shown
from concordwidgets.analysis.concordance.family import GaussianTests, uncorrected_tests
from concordwidgets.analysis.concordance.joint import Influences, Joint
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.concordance.sweeps import (
    count_sweeps,
    limit_sweeps,
    pairs_of,
    track_sweeps,
)
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Study
from concordwidgets.engine.inference.max_t import standardising_scale
from concordwidgets.engine.inference.t_tests import standard_error
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.runtime.progress import Progress

PAIR_VARIABLES = {
    **dict.fromkeys(("delta", "delta_se", "delta_low", "delta_high"), np.float64),
    **dict.fromkeys(("statistic", "df", "p", "p_adjusted"), np.float64),
    "pair_n": np.int64,
    **dict.fromkeys(("pair_c", "pair_c_se", "pair_horizon"), np.float64),
    "pair_note": np.int8,
}


class PairEstimates(NamedTuple):
    """Stacked estimates of the markers and their pairs, ready for pooling."""

    own: dict[str, Any]
    pairs: dict[str, Any]
    influences: Influences  # empty unless max-T needs them


def estimate_pairs(
    study: Study, markers: Markers, layout: Layout, progress: Progress = False
) -> PairEstimates:
    more_sweeps = limit_sweeps(study, count_sweeps(study, markers, layout.versus))
    with track_sweeps(study, progress, more_sweeps) as tick:
        own, influences, found = estimate_cells(
            study, markers, tick, lambda x: pairs_of(study, x.panel, layout.versus, tick)._asdict()
        )
    arrays = study.axes.stack_each(found)
    pairs = {
        "delta": Estimate(arrays["delta"], arrays["variance"], arrays["df"], Scale.DIFFERENCE),
        "c": Estimate(arrays["c"], arrays["c_variance"], np.inf, Scale.LOGIT),
        "n": arrays["n"],
        "horizon": arrays["horizon"],
    }
    return PairEstimates(own, pairs, influences)


def infer_pairs(study: Study, pairs: dict[str, Any], layout: Layout) -> tuple[Arrays, np.ndarray]:
    """The pairs' variables but for those that a correction moves, and each distinct p-value."""
    tests, p = uncorrected_tests(pairs["delta"], layout)
    return tests | {
        "pair_n": pairs["n"],
        "pair_c": pairs["c"].value,
        "pair_c_se": standard_error(pairs["c"].variance),
        "pair_horizon": follow_up_shown(study, pairs["horizon"], pairs["n"]),
    }, p


def drawn_pairs(study: Study, layout: Layout, joint: Joint) -> GaussianTests:
    """The distinct pairs of every outcome and group, as differences between rows of the draws."""
    row, column = np.nonzero(layout.distinct)
    scale = np.empty((*study.axes.shape[:2], len(row)))
    for cell in (cell for cell in study.cells if cell.place.horizon == 0):
        rows = joint.root(*cell.place[:2])
        columns = rows if layout.versus is None else rows[layout.versus]
        scale[cell.place[:2]] = standardising_scale(rows, columns, cell.units)[layout.distinct]
    offset = len(layout.distinct) * np.arange(scale.shape[0] * scale.shape[1])[:, None]
    return GaussianTests(joint, row + offset, layout.columns[column] + offset, scale)
