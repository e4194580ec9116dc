"""The paired test of every two markers on every outcome."""

import json
import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.differences import PAIR_NOTES
from concordwidgets.analysis.concordance.estimates import marker_variables
from concordwidgets.analysis.concordance.family import family_attrs
from concordwidgets.analysis.concordance.paired import PAIR_VARIABLES, compare_markers
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.labels import result, variable
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Study
from concordwidgets.data.layout import validate
from concordwidgets.runtime.memory import check_memory


@takes_options
def compare(
    data: xr.Dataset, *, versus: Hashable | Sequence[Hashable] | None = None, **options: Any
) -> xr.Dataset:
    """Estimate every marker's concordance, and test the difference between every two markers.

    The test is paired: it allows for both markers being measured on the same subjects.

    Parameters
    ----------
    data
        From `dataset`. If it is chunked by biomarker, the result is lazy.
    versus
        One or a few markers against which to test all the others, in place of all pairs.

    Returns
    -------
    xarray.Dataset
        What `concordance` gives, and on `biomarker`, `versus` and `outcome`: `delta` (biomarker
        minus versus) with `delta_se`, `delta_low` and `delta_high`; `statistic`, `df`, `p` and
        `p_adjusted`; and `pair_n`, `pair_c` and `pair_c_se` on the pair's subjects. With missing
        values `delta` can differ from the difference of the two markers' own `c`.

    Examples
    --------
    >>> result = cw.compare(cw.examples.pbc())
    >>> result.sel(biomarker="bili", versus="albumin", outcome="death")
    """
    data, chosen = validate(data), parse_options(options)
    study = Study(data, chosen)
    columns = _columns(study, versus)
    labels = study.labels["biomarker"].values[slice(None) if columns is None else columns]
    shape = (*study.shape, len(study.biomarkers), len(labels))
    attrs = family_attrs(study)

    if data.variables["marker"].chunks is None:
        check_memory(
            math.prod(shape) * (80 if chosen.correction != "maxt" else 130),
            f"Testing {shape[3]:,} markers against {shape[4]:,}",
            "Name a few markers with versus=, use cw.rank, or work in chunks with "
            "data.chunk(biomarker=500) and write the result to zarr.",
        )
        own, pairs, tests = compare_markers(study, study.markers(data), columns, chosen.progress)
        attrs["family_size"] = tests
    else:
        from concordwidgets.analysis.concordance.lazy import Chunks

        chunks = Chunks(study, data)
        own, pairs = chunks.estimate_markers(), chunks.compare_markers(columns)

    variables = marker_variables(study, own)
    for name in PAIR_VARIABLES:
        whole = pairs[name] if pairs[name].shape == shape else np.broadcast_to(pairs[name], shape)
        variables[name] = variable(study, whole, "biomarker", "versus")
    variables["pair_note"].attrs["meanings"] = json.dumps(PAIR_NOTES)
    return result(study, "compare", variables, {"versus": labels}, **attrs)


def _columns(study: Study, versus: Any) -> np.ndarray | None:
    if versus is None:
        return None
    names = np.atleast_1d(
        np.asarray(sorted(versus) if isinstance(versus, set) else versus, object)
    ).tolist()
    if not names:
        raise ValueError("versus names no marker. Leave it out to compare all pairs.")
    return np.array([locate("biomarker", name, study.biomarkers) for name in dict.fromkeys(names)])
