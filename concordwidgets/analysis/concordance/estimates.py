"""Each marker's own C, with its interval, test and note."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from concordwidgets.analysis.study.labels import Index, stack_each, variable
from concordwidgets.analysis.study.study import Markers, Study, running
from concordwidgets.engine.concordance.censoring import FEWEST_AT_RISK
from concordwidgets.engine.concordance.panel import Note, Panel
from concordwidgets.engine.inference.student import critical_value, two_sided_p
from concordwidgets.runtime.progress import Progress

NOTES = {
    Note.NONE: "",
    Note.NO_SUBJECTS: "No subject has both the marker and the outcome.",
    Note.SMALL_CENSORING_GROUP: f"A censoring group has fewer than {FEWEST_AT_RISK} subjects.",
    Note.NO_EVENTS: "No events, so no comparable pair.",
    Note.NO_PAIRS: "No comparable pair.",
    Note.ONE_UNIT: "No standard error: one event, subject or cluster is in every pair.",
    Note.CONSTANT: "The marker is constant, so C has no standard error.",
    Note.PERFECT: "No standard error: all pairs score alike, as in a perfect ordering.",
    Note.NO_VARIATION: "No standard error: no subject moves C, as when all pairs are tied.",
}
_NOTE_TEXT = np.array([NOTES[note] for note in Note], dtype=object)

MARKER_VARIABLES = {
    **dict.fromkeys(("c", "c_se", "c_low", "c_high", "c_p", "c_df"), np.float64),
    **{"direction": np.int8, "note": _NOTE_TEXT.dtype, "n": np.int64, "events": np.int64},
    **dict.fromkeys(("effective_events", "horizon_used", "at_risk"), np.float64),
}


def summarise(panel: Panel) -> dict[str, np.ndarray]:
    """What is kept of a panel once its influences have served."""
    kept = {name: getattr(panel, name) for name in ("c", "variance", "df", "direction", "note")}
    # Under strict ties a useless marker with tied values has a C below one half.
    strict = panel.estimator.ties == "strict"
    kept["half_is_null"] = ~(panel.markers.have_ties() & strict)
    return kept | panel.counts


def standard_error(variance: np.ndarray) -> np.ndarray:
    """A variance of zero says that the data cannot show the error, not that there is none."""
    return np.sqrt(np.where(variance > 0, variance, np.nan))


def marker_arrays(
    study: Study, summaries: Mapping[Index, dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """The variables of a concordance result, as outcome x group x horizon x marker."""
    found = stack_each(study, summaries)
    c, df = found.pop("c"), found.pop("df")
    se = standard_error(found.pop("variance"))
    with np.errstate(invalid="ignore", divide="ignore"):
        logit, logit_se = special.logit(c), se / (c * (1 - c))
        margin = critical_value((1 - study.options.level) / 2, df) * logit_se
        low, high = special.expit(logit - margin), special.expit(logit + margin)
        p = np.where(found.pop("half_is_null"), two_sided_p(logit / logit_se, df), np.nan)
    found["note"] = _NOTE_TEXT[found["note"]]
    for name in ("horizon_used", "at_risk"):
        found[name][~study.timed] = np.nan
    return {"c": c, "c_se": se, "c_low": low, "c_high": high, "c_p": p, "c_df": df} | found


def estimate_markers(
    study: Study, markers: Markers, progress: Progress = False
) -> dict[str, np.ndarray]:
    with running(study, markers, progress) as run:
        cells = run.cells(keep_influence=False)
        return marker_arrays(study, {cell.index: summarise(cell.panel) for cell in cells})


def marker_variables(study: Study, arrays: Mapping[str, Any]) -> dict[str, xr.Variable]:
    variables = {name: variable(study, array, "biomarker") for name, array in arrays.items()}
    dims = ("biomarker", "outcome")
    variables["direction"] = xr.Variable(dims, arrays["direction"][:, 0, 0].T, fastpath=True)
    variables["direction_declared"] = xr.Variable(dims, study.direction != 0, fastpath=True)
    return variables
