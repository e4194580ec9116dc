"""Each marker's own C, with its interval, test and note."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.joint import Influences, check_influences, on_shared_units
from concordwidgets.analysis.concordance.sweeps import SweptCell, sweep_cells, track_sweeps
from concordwidgets.analysis.study.axes import Arrays, Place, Variables
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Study
from concordwidgets.engine.concordance.notes import FEWEST_IN_A_GROUP, NOTES, Note
from concordwidgets.engine.concordance.panel import COUNTS
from concordwidgets.engine.inference.t_tests import standard_error
from concordwidgets.engine.inference.wald import Estimate, Scale, infer
from concordwidgets.runtime.progress import Progress, Tick
from concordwidgets.runtime.status import COMPETING, EVENT
from concordwidgets.runtime.threads import blocks

VALUES_AT_ONCE = 8_000_000
ONE_SUBJECT = "Only one subject has both the marker and the outcome."
_NOTE_TEXT = np.array([NOTES[note] for note in Note], dtype=object)

SCALES = {"c": Scale.LOGIT}
MARKER_VARIABLES = {
    **dict.fromkeys(("c", "c_se", "c_low", "c_high", "c_p", "c_df"), np.float64),
    **{"direction": np.int8, "note": _NOTE_TEXT.dtype},
    **COUNTS,
}


class StudyEstimates(NamedTuple):
    own: dict[str, Any]  # stacked: the Estimate "c", and each marker's counts, direction and note
    kept: Influences  # empty unless they were asked for, or max-T needs them
    further: dict[Place, Any]


def estimate_cells(
    study: Study,
    markers: Markers,
    tick: Tick,
    further: Callable[[SweptCell], Any] | None = None,
    *,
    keep: bool = False,
    influence_type: type = np.float64,
    keep_reference: bool = False,
) -> StudyEstimates:
    """Estimate every marker in every cell. `further` is run on each while it has its influences."""
    keep = keep or study.options.correction == "maxt"
    summaries, kept, found = {}, {}, {}
    kind = influence_type if keep or further else None
    for swept in sweep_cells(study, markers, tick, kind, keep_reference):
        place = swept.cell.place
        summaries[place] = _summarise(swept)
        if keep:
            kept[place] = on_shared_units(study, swept.cell.group, swept.panel.estimates)
        if further:
            found[place] = further(swept)
    own: dict[str, Any] = study.axes.stack_each(summaries)
    own["c"] = Estimate(own["c"], own.pop("variance"), own.pop("df"), Scale.LOGIT)
    return StudyEstimates(own, kept, found)


def estimate_markers(
    study: Study, markers: Markers, progress: Progress = False
) -> tuple[dict[str, Any], Influences]:
    """A block of markers at a time, which takes little memory; but max-T needs every influence."""
    size = max(VALUES_AT_ONCE // len(study.present), 16)
    if study.options.correction == "maxt":
        size = len(markers)
        check_influences(study, "The max-T correction", markers=size)
    with track_sweeps(study, progress) as tick:
        parts = [estimate_cells(study, markers[each], tick) for each in blocks(len(markers), size)]
    own = {name: _join_markers([part.own[name] for part in parts]) for name in parts[0].own}
    return own, parts[0].kept


def _join_markers(parts: list[Any]) -> Any:
    if not isinstance(parts[0], Estimate):
        return np.concatenate(parts, axis=-1)
    fields = zip(*((part.value, part.variance, part.df) for part in parts), strict=True)
    value, variance, df = (np.concatenate(each, axis=-1) for each in fields)
    return Estimate(value, variance, df, parts[0].scale)


def _summarise(swept: SweptCell) -> Arrays:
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
        "untestable": panel.markers.have_ties() if strict else np.zeros(len(panel.note), np.bool_),
        **panel.counts,
    }


def infer_concordance(study: Study, own: Mapping[str, Any]) -> Arrays:
    """The variables of a concordance result, but for the correction, which needs every marker."""
    found = dict(own)
    c = infer(found.pop("c"), study.options.level)
    tests = c.named("c") | {
        "c_se": standard_error(own["c"].variance),
        "c_p": np.where(found.pop("untestable"), np.nan, c.p),
        "c_df": c.df,
    }
    # Cells without a pair decide no direction; all the others agree.
    found["direction"][:] = np.where((found["direction"] < 0).any((1, 2), keepdims=True), -1, 1)
    for name in ("horizon_used", "at_risk"):
        found[name] = follow_up_shown(study, found[name], found["n"])
    found["note"][found["n"] == 1] = ONE_SUBJECT  # Any other reason would tell of its status.
    return tests | found


def follow_up_shown(study: Study, stacked: np.ndarray, n: np.ndarray) -> np.ndarray:
    """NaN if the outcome is uncensored, or if it would give away the times of a few subjects."""
    timed = study.timed.reshape(-1, *[1] * (n.ndim - 1))
    return np.where(timed & (n >= FEWEST_IN_A_GROUP), stacked, np.nan)


def marker_variables(study: Study, arrays: Mapping[str, Any]) -> Variables:
    variables = study.axes.variables(arrays, "biomarker")
    dims = ("biomarker", "outcome")
    variables["direction"] = xr.Variable(dims, arrays["direction"][:, 0, 0].T)
    variables["direction_declared"] = xr.Variable(dims, study.direction != 0)
    return variables | outcome_counts(study)


def outcome_counts(study: Study) -> Variables:
    """Count all who have the outcome, and their events over the whole follow-up."""
    counts = np.empty((3, *study.axes.shape[:2]), np.int64)
    for cell in study.cells:
        by_status = np.bincount(cell.outcome.status[cell.outcome.weight > 0], minlength=3)
        counts[:, *cell.place[:2]] = by_status.sum(), by_status[EVENT], by_status[COMPETING]
    dims = tuple(dim for dim in study.axes.dims if dim != "horizon")
    shown = counts if "group" in dims else counts[:, :, 0]
    names = "outcome_n", "outcome_events", "outcome_competing"
    return {name: xr.Variable(dims, array) for name, array in zip(names, shown, strict=True)}
