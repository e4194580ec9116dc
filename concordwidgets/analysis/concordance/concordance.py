"""Each marker's concordance with each outcome."""

from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.estimates import estimate_cells, marker_variables
from concordwidgets.analysis.concordance.family import screened
from concordwidgets.analysis.concordance.joint import Influences, check_influences, joints
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.concordance.sweeps import counting
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Study, study_of
from concordwidgets.data.layout import validate
from concordwidgets.runtime.progress import Progress
from concordwidgets.runtime.threads import blocks

VALUES_AT_ONCE = 8_000_000


@takes_options
def concordance(data: xr.Dataset, **options: Any) -> xr.Dataset:
    """Estimate the concordance (C-index) of every marker with every outcome.

    C is the weighted share of comparable pairs of subjects that the marker puts in the same order
    as the outcome: 0.5 for a useless marker and 1 for a perfect one. The cost is linear in the
    number of markers.

    Parameters
    ----------
    data
        From `dataset`. If it is chunked by biomarker, the result is lazy.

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
    data, chosen = validate(data), parse_options(options)
    study = study_of(data, chosen)
    if data.variables["marker"].chunks is None:
        markers = Markers.of(data, study)
        arrays, influences = estimate_markers(study, markers, chosen.progress)
        arrays, screening = screened(study, arrays, joints(study, influences))
        facts = study.recorded(data, markers.complete) | screening
    else:
        from concordwidgets.analysis.concordance.lazy import Chunks

        chunks = Chunks(study, data)
        arrays, facts = chunks.estimate_markers(), chunks.recorded(data)
    provenance = ConcordanceProvenance(analysis="concordance", **facts)
    return study.axes.result(provenance, marker_variables(study, arrays))


def estimate_markers(
    study: Study, markers: Markers, progress: Progress = False
) -> tuple[Arrays, Influences]:
    """A block of markers at a time, which takes little memory; but max-T needs every influence."""
    size = max(VALUES_AT_ONCE // len(study.present), 16)
    if study.options.correction == "maxt":
        size = len(markers)
        check_influences(study, "The max-T correction", size)
    with counting(study, progress) as tick:
        parts = [estimate_cells(study, markers[each], tick) for each in blocks(len(markers), size)]
    own = {name: np.concatenate([part.own[name] for part in parts], -1) for name in parts[0].own}
    return own, parts[0].kept
