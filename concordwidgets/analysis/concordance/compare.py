"""The paired test of every two markers on every outcome."""

import json
import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.estimates import (
    SCALES,
    infer_concordance,
    marker_variables,
)
from concordwidgets.analysis.concordance.family import (
    correct_differences,
    correct_markers,
    family_fields,
)
from concordwidgets.analysis.concordance.imputed import complete_studies, datasets_for
from concordwidgets.analysis.concordance.joint import check_influences, joint_by_horizon
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.concordance.paired import (
    PAIR_VARIABLES,
    drawn_pairs,
    estimate_pairs,
    infer_pairs,
)
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.concordance.sweeps import IN_CHUNKS
from concordwidgets.analysis.imputation.completed import pool_over, recorded_imputation
from concordwidgets.analysis.imputation.unimputed import keeps_unimputed
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Study, study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data.cells.words import as_list
from concordwidgets.engine.inference.t_tests import PAIR_NOTES
from concordwidgets.engine.inference.wald import Scale
from concordwidgets.runtime.errors import Remedy
from concordwidgets.runtime.memory import check_memory

_MEANINGS = json.dumps(PAIR_NOTES)


@records_subjects("adjust")
@keeps_unimputed
@takes_options
def compare(
    data: xr.Dataset, *, versus: Hashable | Sequence[Hashable] | None = None, **options: Any
) -> xr.Dataset:
    """Estimate every marker's concordance, and test the difference between every two markers.

    The test is paired: it allows for both markers being measured on the same subjects.

    Parameters
    ----------
    data
        From `dataset`. If it is chunked by biomarker, the result is lazy. From `impute`, the
        result is pooled, and `delta_fmi` is the fraction of missing information.
    versus
        One or a few markers against which to test all the others, in place of all pairs.

    Returns
    -------
    xarray.Dataset
        What `concordance` gives, and on `biomarker`, `versus` and `outcome`: `delta` (biomarker
        minus versus) with `delta_se`, `delta_low` and `delta_high`; `statistic`, `df`, `p` and
        `p_adjusted`; and `pair_n`, `pair_c` and `pair_c_se` on the pair's subjects. With missing
        values `delta` can differ from the difference of the two markers' own `c`.

    Notes
    -----
    The variance of a difference is the sum of squares of the differences between the two markers'
    influences, which include the effect of estimating the censoring curve.

    References
    ----------
    Liu, Jin and Graziano (2012). Comparing paired biomarkers in predicting quantitative health
    outcome subject to random censoring. Statistical Methods in Medical Research.

    Examples
    --------
    >>> result = cw.compare(cw.examples.pbc())
    >>> result.sel(biomarker="bili", versus="albumin", outcome="death")
    """
    chosen = parse_options(options)
    datasets = datasets_for(data, chosen)
    first = datasets[0]
    study = study_of(first, chosen)
    columns = _versus_columns(study, versus)
    labels = study.biomarkers if columns is None else study.biomarkers[columns]
    shape = (*study.axes.shape, len(study.biomarkers), len(labels))

    if first.variables["marker"].chunks is None:
        _check_size(study, shape, len(datasets))
        layout = Layout.of(len(study.biomarkers), columns)
        completed = complete_studies(datasets, study, chosen)
        own, pairs, influences = pool_over(
            completed,
            lambda each, report: estimate_pairs(each.study, each.markers, layout, report),
            chosen.progress,
        )
        joint = joint_by_horizon(study, influences)
        own, screening = correct_markers(study, infer_concordance(study, own), joint)
        pairs, p = infer_pairs(study, pairs, layout)
        pairs, family = correct_differences(
            chosen, pairs, p, layout, lambda horizon: drawn_pairs(study, layout, joint(horizon))
        )
        facts = study.recorded(first, completed[0].markers.complete) | screening | family
    else:
        from concordwidgets.analysis.concordance.lazy import Chunks

        chunks = Chunks(study, first, columns)
        own, pairs = chunks.estimate_markers(), chunks.compare_markers()
        facts = chunks.recorded(first) | family_fields(chosen)

    whole = {
        name: pairs[name] if pairs[name].shape == shape else np.broadcast_to(pairs[name], shape)
        for name in (*PAIR_VARIABLES, "delta_fmi")
        if name in pairs
    }
    variables = marker_variables(study, own) | study.axes.variables(whole, "biomarker", "versus")
    variables["pair_note"].attrs["meanings"] = _MEANINGS
    provenance = ConcordanceProvenance(
        analysis="compare",
        scales=SCALES | {"delta": Scale.DIFFERENCE},
        imputation=recorded_imputation(data),
        **facts,
    )
    return study.axes.result(provenance, variables, versus=labels.to_numpy())


def _versus_columns(study: Study, versus: Any) -> np.ndarray | None:
    if versus is None:
        return None
    if not (names := as_list(sorted(versus) if isinstance(versus, set) else versus)):
        raise ValueError("versus names no marker. Leave it out to compare all pairs.")
    return np.array([locate("biomarker", name, study.biomarkers) for name in dict.fromkeys(names)])


def _check_size(study: Study, shape: tuple[int, ...], imputations: int) -> None:
    by_draws = study.options.correction == "maxt"
    check_memory(
        math.prod(shape) * imputations * (130 if by_draws else 80),
        f"Testing {shape[-2]:,} markers against {shape[-1]:,}",
        Remedy("test against a few markers", "versus"),
        Remedy("find the best set", "rank", "cw.rank"),
        IN_CHUNKS,
    )
    if by_draws:
        check_influences(study, "The max-T correction", imputations)
