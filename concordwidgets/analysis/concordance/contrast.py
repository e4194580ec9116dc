"""One marker on two outcomes or in two groups, and the covariance behind any other contrast."""

import math
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.differences import intervals, standardise
from concordwidgets.analysis.concordance.estimates import marker_arrays, marker_variables, summarise
from concordwidgets.analysis.concordance.family import (
    Layout,
    correct_each_horizon,
    family_attrs,
    study_influence,
)
from concordwidgets.analysis.study.labels import CELL_DIMS, result, stack_each
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Markers, Study, running
from concordwidgets.data.layout import validate
from concordwidgets.engine.inference.differences import capped_df, difference_moments
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress
from concordwidgets.runtime.threads import serial_blas

Arrays = dict[str, np.ndarray]


@takes_options
def contrast(data: xr.Dataset, *, across: str | None = None, **options: Any) -> xr.Dataset:
    """Test whether each marker's C differs between outcomes, or between groups.

    The standard error allows for the subjects and clusters that the two estimates share. Each C
    uses all the subjects who have its marker and outcome, and its own outcome's direction.

    C changes over follow-up, so groups are compared only up to the last time that they all reach.
    Outcomes may have different time scales, and each keeps its own `horizon`.

    Parameters
    ----------
    data
        From `dataset`.
    across
        "outcome" or "group". The default is "group" with `by=`, and otherwise "outcome".

    Returns
    -------
    xarray.Dataset
        What `concordance` gives, and with the added dimension `versus_outcome` or `versus_group`:
        `delta`, `delta_se`, `delta_low`, `delta_high`, `statistic`, `df`, `p` and `p_adjusted`.

    Examples
    --------
    >>> result = cw.contrast(cw.examples.rotterdam(), across="outcome")
    >>> result.sel(biomarker="pgr", outcome="recurrence", versus_outcome="death")
    """
    data, chosen = validate(data), parse_options(options)
    study = Study(data, chosen)
    across = across or ("group" if "group" in study.dims else "outcome")
    if across not in ("outcome", "group"):
        raise ValueError(f'across must be "outcome" or "group", not {across!r}.')
    axis = CELL_DIMS.index(across)
    if study.shape[axis] < 2:
        how = ", given by by=" if across == "group" else ""
        raise ValueError(f"A contrast across {across}s needs at least two {across}s{how}.")

    markers = study.markers(data)
    if across == "group":
        study.share_follow_up(markers.complete)
    own, joint = _joint(study, markers, chosen.progress)
    # The outcomes or groups take the place that markers have in `compare`.
    turned = {name: np.swapaxes(array, axis, 3) for name, array in joint.items()}
    with serial_blas():
        tests, family_size = _tests(study, turned, axis)

    variables = marker_variables(study, own)
    dims = [*CELL_DIMS, across, f"versus_{across}"]
    dims[axis] = "biomarker"
    unused = dict.fromkeys(set(CELL_DIMS) - set(study.dims), 0)
    for name, array in tests.items():
        labelled = xr.Variable(dims, array).isel(unused)
        variables[name] = labelled.transpose("biomarker", across, dims[-1], ...)
    coords = {dims[-1]: study.labels[across].values}
    attrs = family_attrs(study)
    attrs.update(across=across, family_size=family_size)
    return result(study, "contrast", variables, coords, **attrs)


def _tests(study: Study, joint: Arrays, axis: int) -> tuple[Arrays, int]:
    c, influence = joint["c"], joint["influence"]
    capped = study.design.caps_df(study.options.variance)
    delta = np.ascontiguousarray(c[..., None] - c[..., None, :])
    moments = np.empty((1 + capped, *delta.shape))
    for cell in np.ndindex(c.shape[:3]):
        rows, round_off = np.ascontiguousarray(influence[cell]), joint["round_off"][cell].max()
        moments[:, *cell] = difference_moments(rows, rows, round_off, capped)
    df = np.minimum(joint["df"][..., None], joint["df"][..., None, :])
    if capped:
        df = capped_df(df, *moments)

    layout = Layout.of(c.shape[3], None)
    tests = standardise(delta, moments[0])
    del tests["pair_note"]
    tests["statistic"][layout.itself] = np.nan
    p = layout.p_values(tests["statistic"], df)
    units = np.broadcast_to(study.units.mean(axis, keepdims=True), p.shape[:2])
    adjusted, tails, size = correct_each_horizon(study, p, layout, influence, units)
    tests |= intervals(tests["delta"], tests["delta_se"], df, tails)
    return tests | {"df": df, "p": layout.spread(p), "p_adjusted": layout.spread(adjusted)}, size


@takes_options
def covariance(data: xr.Dataset, **options: Any) -> xr.DataArray:
    """The joint covariance of every `c` that `concordance` gives with the same options.

    Parameters
    ----------
    data
        From `dataset`.

    Returns
    -------
    xarray.DataArray
        On `biomarker`, `outcome`, `biomarker_2` and `outcome_2`, and likewise for groups and
        horizons. It is NaN for a C that has no standard error for want of events.
    """
    data, chosen = validate(data), parse_options(options)
    study = Study(data, chosen)
    count = len(study.biomarkers) * math.prod(study.shape)
    check_memory(
        8 * count**2, f"The covariance of {count:,} estimates", "Select fewer with data.sel(...)."
    )
    _, joint = _joint(study, study.markers(data), chosen.progress)
    rows = np.moveaxis(joint["influence"], 3, 0).reshape(count, -1)
    dims = ["biomarker", *study.dims]
    second = {f"{dim}_2": study.labels[dim].values for dim in dims}
    with serial_blas():
        matrix = (rows @ rows.T).reshape([len(labels) for labels in second.values()] * 2)
    labelled = result(
        study, "covariance", {"covariance": xr.Variable([*dims, *second], matrix)}, second
    )
    return labelled["covariance"].assign_attrs(labelled.attrs)


def _joint(study: Study, markers: Markers, progress: Progress) -> tuple[Arrays, Arrays]:
    check_memory(
        24 * len(study.biomarkers) * math.prod(study.shape) * study.design.units,
        "The influences of every marker on every outcome",
        "Select fewer with data.sel(...).",
    )
    summaries, joint = {}, {}
    with running(study, markers, progress) as run:
        for cell in run.cells(keep_influence=True):
            panel = cell.panel
            summaries[cell.index] = summarise(panel)
            joint[cell.index] = {
                "c": panel.c,
                "df": panel.pair_df,
                "round_off": panel.round_off,
                "influence": study_influence(study, cell),
            }
    return marker_arrays(study, summaries), stack_each(study, joint)
