"""From the cells' records, in memory or chunked, to the labelled result."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import stdtr, stdtrit

from concordwidgets.analysis.oakes.regressions import COUNTS, TEXT, Regressions
from concordwidgets.analysis.provenance import stamp_for
from concordwidgets.engine.inference.multiplicity import adjust

CELL = ("predictor", "response")
# Each estimate's prefix in the names of its standard error and limits, and the name of its test.
_ESTIMATES = {
    "slope": ("slope", "p"),
    "complete_case_slope": ("complete_case", None),
    "coefficient": ("coefficient", "coefficient_p"),
    "group_difference": ("group", "group_p"),
    "spline_difference": ("spline", None),
}
_FIRST = ("slope", "slope_se", "slope_low", "slope_high", "p", "p_adjusted", "intercept")


def as_result(
    records: Any, job: Regressions, described: dict[str, tuple[str, list[str]]]
) -> xr.Dataset:
    """`described` holds the coordinates that say more of each predictor or response."""
    made, dims = job.made, dict(job.fields)
    values = {name: records[name].copy() for name in records.dtype.names}
    if not isinstance(records, np.ndarray):  # To save lazy objects, xarray would compute twice.
        values |= {name: values[name].astype(np.dtypes.StringDType()) for name in TEXT}
    variances = [values["covariance"][..., k, k] for k in range(len(job.labels["term"]))]
    values["coefficient_se"], dims["coefficient_se"] = np.sqrt(np.stack(variances, -1)), ("term",)
    values["intercept"] = values["coefficient"][..., 0].copy()

    critical = stdtrit(values["df"], 0.5 + made.level / 2)
    for name, (prefix, test) in _ESTIMATES.items():
        if name not in values:
            continue
        estimate, error = values[name], values[f"{prefix}_se"]
        each = (..., None) if dims[name] else (...,)
        margin = critical[each] * error
        found = {f"{prefix}_low": estimate - margin, f"{prefix}_high": estimate + margin}
        if test:
            statistic = np.abs(estimate) / np.where(error > 0, error, np.nan)
            found[test] = 2 * stdtr(values["df"][each], -statistic)
        values |= found
        dims |= dict.fromkeys(found, dims[name])
    values["p_adjusted"] = _adjusted(values["p"], made.correction)
    if job.groups:
        values["trend_p_adjusted"] = _adjusted(values["trend_p"], made.correction)
    if made.family != "gaussian":
        for part in ("", "_low", "_high"):
            values[f"ratio{part}"] = np.exp(np.minimum(values[f"slope{part}"], 700))

    order = dict.fromkeys([*_FIRST, *COUNTS, *TEXT, *values])
    variables = {name: ((*CELL, *dims.get(name, ())), values[name]) for name in order}
    labels = {"predictor": job.predictors, "response": job.response_names, **job.labels}
    coords: dict[str, Any] = {dim: _labels(each) for dim, each in labels.items()}
    coords |= {name: (dim, _labels(texts)) for name, (dim, texts) in described.items()}
    if made.coding:
        everyone = [int(job.adjustment.present.sum())] * (1 + job.width)
        coords["term_subjects"] = "term", np.array(everyone + job.adjustment.term_subjects)
    attrs, cells = made.attrs(), {dim: xr.Variable(dim, coords[dim]) for dim in CELL}
    stamp = stamp_for(attrs, xr.Variable(*variables["slope"]), cells)
    return xr.Dataset(variables | stamp, coords, attrs)


def _labels(names: Any) -> np.ndarray:
    if isinstance(names, np.ndarray):
        return names
    return np.array(names, object if any(isinstance(name, str) for name in names) else None)


def _adjusted(p: Any, correction: Any) -> Any:
    if isinstance(p, np.ndarray):
        return adjust(p.ravel(), correction).reshape(p.shape)
    whole = p.rechunk(-1).map_blocks(_adjusted, correction, meta=np.empty((0, 0)))
    return whole.rechunk(p.chunks)
