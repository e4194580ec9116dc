"""Each marker's own C, with its interval, test and note."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from concordwidgets.analysis.concordance.joint import Influences
from concordwidgets.analysis.concordance.sweeps import Swept, sweep_cells
from concordwidgets.analysis.study.axes import Arrays, Labelled, Place, Variables
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Study
from concordwidgets.engine.concordance.notes import FEWEST_IN_A_GROUP, NOTES, Note
from concordwidgets.engine.concordance.panel import COUNTS
from concordwidgets.engine.inference.student import critical_value, two_sided_p
from concordwidgets.engine.inference.t_tests import logit_limits, standard_error
from concordwidgets.runtime.progress import Tick
from concordwidgets.runtime.status import COMPETING, EVENT

ONE_SUBJECT = "Only one subject has both the marker and the outcome."
_NOTE_TEXT = np.array([NOTES[note] for note in Note], dtype=object)

MARKER_VARIABLES = {
    **dict.fromkeys(("c", "c_se", "c_low", "c_high", "c_p", "c_df"), np.float64),
    **{"direction": np.int8, "note": _NOTE_TEXT.dtype},
    **COUNTS,
}


class Estimated(NamedTuple):
    own: Arrays  # the variables of a concordance result, stacked
    kept: Influences  # empty unless they were asked for, or max-T needs them
    further: dict[Place, Any]


def estimate_cells(
    study: Study,
    markers: Markers,
    tick: Tick,
    further: Callable[[Swept], Any] | None = None,
    *,
    keep: bool = False,
    influence_type: type = np.float64,
    keep_reference: bool = False,
) -> Estimated:
    """The one pass of every analysis. `further` sees each cell while it has its influences."""
    keep = keep or study.options.correction == "maxt"
    summaries, kept, found = {}, {}, {}
    kind = influence_type if keep or further else None
    for swept in sweep_cells(study, markers, tick, kind, keep_reference):
        place = swept.cell.place
        summaries[place] = _summary(swept)
        if keep:
            kept[place] = swept.panel.estimates
        if further:
            found[place] = further(swept)
    return Estimated(_with_tests(study, summaries), kept, found)


def _summary(swept: Swept) -> Arrays:
    """What is kept of a panel once its influences have served."""
    cell, panel, _ = swept
    strict = panel.estimator.ties == "strict"
    return {
        "c": panel.estimates.value,
        "variance": panel.variance,
        "df": panel.df,
        "direction": panel.direction,
        "note": np.full(len(panel.note), cell.note, object)
        if cell.note
        else _NOTE_TEXT[panel.note],
        # Under strict ties a useless marker with tied values has a C below one half.
        "half_is_null": ~panel.markers.have_ties() if strict else np.ones(1, np.bool_),
        **panel.counts,
    }


def _with_tests(study: Study, summaries: Mapping[Place, Arrays]) -> Arrays:
    """Stack the cells. Each C's interval, and its test against one half, are on the logit scale."""
    found = study.axes.stack_each(summaries)
    c, df = found.pop("c"), found.pop("df")
    se = standard_error(found.pop("variance"))
    low, high = logit_limits(c, critical_value((1 - study.options.level) / 2, df) * se)
    with np.errstate(invalid="ignore", divide="ignore"):
        statistic = special.logit(c) / (se / (c * (1 - c)))
    p = np.where(found.pop("half_is_null"), two_sided_p(statistic, df), np.nan)
    # Cells without a pair decide no direction; all the others agree.
    found["direction"][:] = np.where((found["direction"] < 0).any((1, 2), keepdims=True), -1, 1)
    for name in ("horizon_used", "at_risk"):
        found[name] = follow_up_shown(study, found[name], found["n"])
    found["note"][found["n"] == 1] = ONE_SUBJECT  # Any other reason would tell of its status.
    return {"c": c, "c_se": se, "c_low": low, "c_high": high, "c_p": p, "c_df": df} | found


def follow_up_shown(study: Study, stacked: np.ndarray, n: np.ndarray) -> np.ndarray:
    """NaN if the outcome is uncensored, or if it would give away the times of a few subjects."""
    timed = study.timed.reshape(-1, *[1] * (n.ndim - 1))
    return np.where(timed & (n >= FEWEST_IN_A_GROUP), stacked, np.nan)


def marker_variables(study: Study, arrays: Mapping[str, Any]) -> Variables:
    variables = study.axes.variables(arrays, "biomarker")
    dims = ("biomarker", "outcome")
    variables["direction"] = Labelled(dims, arrays["direction"][:, 0, 0].T)
    variables["direction_declared"] = Labelled(dims, study.direction != 0)
    return variables | outcome_counts(study)


def outcome_counts(study: Study) -> Variables:
    """Of all who have the outcome, over the whole follow-up."""
    counts = np.empty((3, *study.axes.shape[:2]), np.int64)
    for cell in study.cells:
        by_status = np.bincount(cell.outcome.status[cell.outcome.weight > 0], minlength=3)
        counts[:, *cell.place[:2]] = by_status.sum(), by_status[EVENT], by_status[COMPETING]
    dims = tuple(dim for dim in study.axes.dims if dim != "horizon")
    shown = counts if "group" in dims else counts[:, :, 0]
    names = "outcome_n", "outcome_events", "outcome_competing"
    return {name: Labelled(dims, array) for name, array in zip(names, shown, strict=True)}
