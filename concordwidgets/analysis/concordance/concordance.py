"""Each marker's concordance with each outcome."""

from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.estimates import (
    SCALES,
    estimate_cells,
    infer_concordance,
    marker_variables,
)
from concordwidgets.analysis.concordance.family import correct_markers
from concordwidgets.analysis.concordance.imputed import complete_studies, datasets_for
from concordwidgets.analysis.concordance.joint import Influences, check_influences, joint_by_horizon
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.concordance.sweeps import track_sweeps
from concordwidgets.analysis.imputation.completed import pool_over, recorded_imputation
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Study, study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.engine.inference.wald import Estimate
from concordwidgets.runtime.progress import Progress
from concordwidgets.runtime.threads import blocks

VALUES_AT_ONCE = 8_000_000


@records_subjects("adjust")
@keeps_unimputed
@takes_options
def concordance(data: xr.Dataset, **options: Any) -> xr.Dataset:
    """Estimate the concordance (C-index) of every marker with every outcome.

    C is the weighted share of comparable pairs of subjects that the marker puts in the same order
    as the outcome: 0.5 for a useless marker and 1 for a perfect one. The cost is linear in the
    number of markers.

    Parameters
    ----------
    data
        From `dataset`. If it is chunked by biomarker, the result is lazy. From `impute`, the
        result is pooled, and `c_fmi` is the fraction of missing information.

    Returns
    -------
    xarray.Dataset
        On `biomarker` and `outcome`: `c` with `c_se`, `c_low`, `c_high`, and its test against 0.5,
        `c_p` and `c_p_adjusted`; `direction`, `n` and `events`; and a `note` for a missing number.

    Notes
    -----
    C = sum(W K) / sum(W) over pairs in which the earlier subject had the event, where K is 1 if the
    marker orders them as the outcome does, and W = 1 / G(Y-)^2 for the censoring curve G.

    References
    ----------
    Liu, Jin and Graziano (2012). Comparing paired biomarkers in predicting quantitative health
    outcome subject to random censoring. Statistical Methods in Medical Research.
    """
    chosen = parse_options(options)
    datasets = datasets_for(data, chosen)
    first = datasets[0]
    study = study_of(first, chosen)
    if first.variables["marker"].chunks is None:
        if chosen.correction == "maxt":
            check_influences(study, "The max-T correction", len(datasets))
        completed = complete_studies(datasets, study, chosen)
        own, influences = pool_over(
            completed, lambda each, progress: estimate_markers(*each, progress), chosen.progress
        )
        arrays = infer_concordance(study, own)
        arrays, screening = correct_markers(study, arrays, joint_by_horizon(study, influences))
        facts = study.recorded(first, completed[0].markers.complete) | screening
    else:
        from concordwidgets.analysis.concordance.lazy import Chunks

        chunks = Chunks(study, first)
        arrays, facts = chunks.estimate_markers(), chunks.recorded(first)
    provenance = ConcordanceProvenance(
        analysis="concordance", scales=SCALES, imputation=recorded_imputation(data), **facts
    )
    return study.axes.result(provenance, marker_variables(study, arrays))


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
