"""Each marker's concordance with each outcome."""

from typing import Any

import xarray as xr

from concordwidgets.analysis.concordance.estimates import estimate_markers, marker_variables
from concordwidgets.analysis.study.labels import result
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Study
from concordwidgets.data.layout import validate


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
        On `biomarker` and `outcome`: `c` with `c_se`, `c_low`, `c_high` and `c_p`; `direction`,
        `n` and `events`; and a `note` where a number is missing.
    """
    data, chosen = validate(data), parse_options(options)
    study = Study(data, chosen)
    if data.variables["marker"].chunks is None:
        arrays = estimate_markers(study, study.markers(data), chosen.progress)
    else:
        from concordwidgets.analysis.concordance.lazy import Chunks

        arrays = Chunks(study, data).estimate_markers()
    return result(study, "concordance", marker_variables(study, arrays))
