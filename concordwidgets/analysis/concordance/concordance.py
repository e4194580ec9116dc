"""Each marker's concordance with each outcome."""

from typing import Any

import xarray as xr

from concordwidgets.analysis.concordance.estimates import (
    SCALES,
    estimate_markers,
    infer_concordance,
    marker_variables,
)
from concordwidgets.analysis.concordance.family import correct_markers
from concordwidgets.analysis.concordance.imputed import complete_studies, datasets_for
from concordwidgets.analysis.concordance.joint import check_influences, joint_by_horizon
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.imputation.completed import pool_over, recorded_imputation
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import study_of
from concordwidgets.analysis.subjects import records_subjects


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
            completed,
            lambda each, progress: estimate_markers(each.study, each.markers, progress),
            chosen.progress,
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
