"""`roc`: ROC curves, and how well a marker does as a test at a cut-off."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_numbers
from concordwidgets.analysis.concordance.concordance import concordance
from concordwidgets.analysis.concordance.imputed import datasets_for
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED, few_values, from_cut
from concordwidgets.analysis.descriptive.markers import (
    Marker,
    each_marker,
    marker_of,
    numbers_by_marker,
)
from concordwidgets.analysis.descriptive.result import (
    Found,
    estimate_names,
    labelled,
    named,
    stacked,
)
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data import layout
from concordwidgets.data.imputed import is_imputed, observed_data
from concordwidgets.data.messages import listed
from concordwidgets.engine.concordance.pair_weights import pair_weights
from concordwidgets.engine.descriptive.classes import MOST_UNKNOWN
from concordwidgets.engine.descriptive.intervals import as_rows
from concordwidgets.engine.descriptive.roc import MEASURES, DiagnosticTest, pool_accuracy, roc_curve
from concordwidgets.engine.inference.wald import Scale
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress

_OF_THE_AUC = (*estimate_names("c"), "direction", "n", "horizon_used", "note")
_DIMS = {
    **dict.fromkeys([*_OF_THE_AUC, "cases", "controls", "prevalence"], ()),
    **dict.fromkeys(["cutoff", "positive", "stated_specificity", "cutoff_note"], ("cut",)),
    **{name: ("cut",) for measure in MEASURES for name in estimate_names(measure)},
    **dict.fromkeys(["false_positive_rate", "true_positive_rate"], ("point",)),
}


@records_subjects()
@keeps_unimputed
def roc(
    data: xr.Dataset,
    *,
    horizon: Any = None,
    cutoffs: Mapping[Any, Any] | Sequence[float] | float | None = None,
    specificity: float | Sequence[float] | None = None,
    direction: Any = "auto",
    weights: str | None = None,
    cluster: str | Sequence[str] | None = None,
    censoring_by: str | Sequence[str] | None = None,
    level: float = 0.95,
    progress: Progress = True,
) -> xr.Dataset:
    """Give each marker's ROC curve, and its accuracy at cut-offs that are fixed in advance.

    Cases had the event by the `horizon`, or have the higher value of a yes/no outcome. Other
    outcomes are left out. Each marker uses all the subjects who have it.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset` or `impute`. Select the markers and outcomes wanted with `sel`.
    horizon : time, or mapping by outcome
        Such as 1826 or "5 years". A time to event needs one.
    cutoffs : mapping by marker, or list if there is one marker
        A test is positive at the cut-off and beyond it, on the side where the cases lie.
    specificity : float or list
        Also take the cut-off that first reaches this. It is 0.9 for a marker without `cutoffs`.
    direction, weights, cluster, censoring_by, level, progress
        As in `compare`. A survey's design is used without being named.

    Returns
    -------
    xarray.Dataset
        On `biomarker` and `outcome`: the AUC `c` with its error and limits, as from `concordance`;
        `cases`, `controls`, the `prevalence` and any `note`. On `point` too: `false_positive_rate`
        and `true_positive_rate`, padded with NaN. On `cut`: the `cutoff`, when a test is
        `positive`, and `sensitivity`, `specificity`, `ppv` and `npv` with their errors and limits.

    Notes
    -----
    A case weighs 1 / G(Y-) and a control 1 / G(horizon-), for the censoring curve G. One whose
    competing event came by the horizon is a control, and weighs 1 / G(Y-). Intervals are Wilson's,
    at the effective size that the influences give. They allow for estimating G, and for finding a
    cut-off from a stated specificity. Predictive values hold only at the sample's prevalence.

    References
    ----------
    Blanche, Dartigues and Jacqmin-Gadda (2013), Statistics in Medicine 32, 5381-5397. Wilson
    (1927), JASA 22, 209-212.

    Examples
    --------
    >>> found = cw.roc(cw.examples.pbc(), horizon="5 years", cutoffs={"bili": 2})
    >>> cw.plots.roc(found)
    """
    options: dict[str, Any] = {"weights": weights, "cluster": cluster, "censoring_by": censoring_by}
    options |= {"measure": "auc", "horizon": horizon, "direction": direction, "level": level}
    whole = _with_cases(data)
    data, *others = datasets_for(whole, chosen := Options(**options))
    given = numbers_by_marker(cutoffs, data.get_index("biomarker"), "cutoffs")
    stated = None if specificity is None else check_numbers("specificities", specificity)
    if stated is not None and not 0 < stated[0] <= stated[-1] < 1:
        raise InputError(f"A specificity is between 0 and 1, such as 0.9, not {specificity!r}.")
    if not isinstance(horizon, Mapping) and np.ndim(horizon):
        raise InputError("An ROC curve is for one time.", Remedy("give only one", "horizon"))
    study = study_of(data, chosen)
    corners = sum(2 * len(cell.outcome.events) for cell in study.cells)
    check_memory(
        32 * corners * len(study.biomarkers),
        f"The ROC curves of {len(study.biomarkers):,} markers",
        Remedy("choose fewer markers", "biomarkers", "data.sel(biomarker=[...])"),
    )
    areas = concordance(whole, progress=False, **options).compute()
    names = (*_OF_THE_AUC, "c_fmi") if others else _OF_THE_AUC
    of_auc = {name: areas[name].transpose("biomarker", "outcome").values for name in names}

    def of_marker(marker: Marker) -> list[Found]:
        own = given.get(marker.name, np.empty(0))
        wanted = stated if stated is not None else [] if len(own) else [0.9]
        imputations = [marker, *(marker_of(each, marker.place) for each in others)]
        row, measured = [], 1.0 - np.isnan(marker.values)
        if study.subsamples and (subsample := study.subsamples.of_marker[marker.place]) >= 0:
            measured = measured * study.subsamples.reweight[subsample]
        for k, cell in enumerate(study.cells):
            found = {name: values[marker.place, k] for name, values in of_auc.items()}
            if not np.isnan(found["c"]):
                sign = 1 if (found["direction"] > 0) != study.timed[k] else -1  # cases are high
                pairs = pair_weights(cell.outcome, measured, cell.estimator)
                tests = [
                    DiagnosticTest.of(
                        each.bounds(cell.outcome.subject).times(sign), pairs, study.timed[k]
                    )
                    for each in imputations
                ]
                together = DiagnosticTest.stack(tests)
                cuts = [(sign * cutoff, np.nan) for cutoff in own]
                cuts += [(together.cutoff_for(share), share) for share in wanted]
                found |= _curve(together, len(tests))
                found |= stacked([_at_cut(tests, sign, *cut, level) for cut in cuts])
            row.append(found)
        return row

    made = replace(
        ConcordanceProvenance.of(areas),
        analysis="roc",
        c_correction=None,
        c_family_size=None,
        scales={"c": Scale.LOGIT} | dict.fromkeys(MEASURES, Scale.WILSON),
    )
    dims = dict.fromkeys(names, ()) | _DIMS
    return labelled(data, made, dims, each_marker(data, of_marker, progress, "ROC curves"), {})


def has_cases(data: xr.Dataset, outcome: Hashable) -> bool:
    """Whether the outcome is a time to an event or a yes/no."""
    k = data.get_index("outcome").get_loc(outcome)
    timed = data["kind"].values[k] == layout.TIME_TO_EVENT
    return timed or few_values(data.variables["response"].values[:, k], 2) is not None


def _with_cases(data: xr.Dataset) -> xr.Dataset:
    observed = layout.validate(observed_data(data))
    able = [has_cases(observed, outcome) for outcome in observed["outcome"].values]
    if not any(able):
        raise InputError(
            f"An ROC curve needs a time to event or a yes/no outcome, and "
            f"{listed(observed['outcome'].values)} has more than two values.",
            Remedy("look at the outcome in groups of the marker instead"),
        )
    if not is_imputed(data):
        data = observed
    return data.isel(outcome=np.flatnonzero(able), missing_dims="ignore")


def _curve(test: DiagnosticTest, imputations: int) -> Found:
    false, true = roc_curve(test.marker, test.case, test.control)
    return {
        "cases": np.count_nonzero(test.case) // imputations,
        "controls": np.count_nonzero(test.control) // imputations,
        "prevalence": test.case.sum() / (test.case + test.control).sum(),
        "false_positive_rate": false,
        "true_positive_rate": true,
    }


def _at_cut(
    tests: list[DiagnosticTest], sign: int, cutoff: float, stated: float, level: float
) -> Found:
    """The marker and the cut-off have been multiplied by `sign`. `stated` is the specificity for
    which the cut-off was found, or NaN if the user gave it.
    """
    test, m = DiagnosticTest.stack(tests), len(tests)
    rows, open_ = np.full((4, len(MEASURES)), np.nan), test.positive(cutoff) == 0.5
    if min(np.count_nonzero(test.case), np.count_nonzero(test.control)) < m * FEWEST_DESCRIBED:
        note = f"A cut-off needs {FEWEST_DESCRIBED} cases and {FEWEST_DESCRIBED} controls."
        cutoff = cutoff if np.isnan(stated) else np.nan
    elif cutoff == np.inf:
        note, cutoff = "No value of the marker is so specific.", np.nan
    elif max(np.average(open_, weights=w) for w in (test.case, test.control)) > MOST_UNKNOWN:
        note = f"The cut-off lies beyond the limit of {math.ceil(open_.sum() / m):,} values."
    else:
        rows = as_rows(pool_accuracy(tests, cutoff, level, stated), level)
        halved = math.ceil(np.count_nonzero(open_ * (test.case + test.control)) / m)
        note = f"Counted as half positive, for their limit: {halved:,}." if halved else ""
    found = {"cutoff": sign * cutoff, "stated_specificity": stated, "cutoff_note": note}
    for measure, column in zip(MEASURES, rows.T, strict=True):
        found |= named(measure, column)
    return found | {"positive": "" if np.isnan(cutoff) else _positive(cutoff, sign)}


def _positive(cutoff: float, sign: int) -> str:
    """Such as "≥2", or "≤3.5" where low values are those of cases."""
    text = from_cut(cutoff)
    return text if sign > 0 else f"{'≤' if text[0] == '≥' else '<'}{-float(text[1:]):z.15g}"
