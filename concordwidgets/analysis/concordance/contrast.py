"""One marker on two outcomes or in two groups, and the covariance behind any other contrast."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.estimates import (
    SCALES,
    estimate_cells,
    infer_concordance,
    marker_variables,
)
from concordwidgets.analysis.concordance.family import (
    GaussianTests,
    correct_differences,
    correct_markers,
    uncorrected_tests,
)
from concordwidgets.analysis.concordance.joint import (
    Influences,
    Joint,
    check_influences,
    groups_share_units,
    joint_by_horizon,
    on_all_units,
)
from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.concordance.sweeps import FEWER_MARKERS, track_sweeps
from concordwidgets.analysis.study.axes import Arrays, Place
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import parse_options, takes_options, takes_options_but
from concordwidgets.analysis.study.study import FEWER_OUTCOMES, Study, study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data.layout import validate
from concordwidgets.engine.concordance.pair_weights import count_subjects, pair_weights
from concordwidgets.engine.inference.differences import (
    Differences,
    differences_between,
    independent_differences,
)
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.max_t import widened_scale
from concordwidgets.engine.inference.wald import Estimate, Scale
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress
from concordwidgets.runtime.threads import serial_blas


@records_subjects("adjust")
@takes_options
def contrast(data: xr.Dataset, *, across: str | None = None, **options: Any) -> xr.Dataset:
    """Test whether each marker's C differs between outcomes, or between groups.

    The standard error allows for the subjects and clusters that the two estimates share. Each C
    uses all the subjects who have its marker and outcome, and its own outcome's direction.

    C changes over follow-up, so groups are compared only up to the earliest of their horizons.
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

    Notes
    -----
    t = (C_a - C_b) / sqrt(sum of (v_a - v_b)^2), over the subjects or clusters, where v is a unit's
    influence on each C, and 0 if it has no part in it. The df are the smaller of the two.

    References
    ----------
    Liu, Jin and Graziano (2012). Comparing paired biomarkers in predicting quantitative health
    outcome subject to random censoring. Statistical Methods in Medical Research.

    Examples
    --------
    >>> result = cw.contrast(cw.examples.rotterdam(), across="outcome")
    >>> result.sel(biomarker="pgr", outcome="recurrence", versus_outcome="death")
    """
    data, chosen = validate(data), parse_options(options)
    study = study_of(data, chosen)
    axes = study.axes
    across = across or ("group" if chosen.by else "outcome")
    if across not in ("outcome", "group"):
        raise ValueError(f'across must be "outcome" or "group", not {across!r}.')
    if (count := getattr(axes.shape, across)) < 2:
        remedies = [Remedy("make groups", "by")] if across == "group" else []
        raise InputError(f"A contrast across {across}s needs at least two {across}s.", *remedies)
    request = f"Contrasting {count:,} {across}s for {len(study.biomarkers):,} markers"
    tests = len(study.biomarkers) * math.prod(axes.shape) * count
    check_memory(130 * tests, request, FEWER_MARKERS, FEWER_OUTCOMES)

    markers = Markers.of(data, study)
    if across == "group":
        study = _share_follow_up(study, markers.complete)
    own, estimates = _estimate(study, markers, chosen.progress, request)
    joint = joint_by_horizon(study, estimates)
    own, screening = correct_markers(study, own, joint)
    with serial_blas():
        found, family = _tests(study, estimates, joint, across)

    # The markers have traded places with the outcomes or groups, which form the matrices.
    dims = [*("biomarker" if dim == across else dim for dim in Place._fields), across]
    dims.append(versus := f"versus_{across}")
    unused = {dim: 0 for dim in Place._fields if dim not in axes.dims}
    variables = marker_variables(study, own)
    for name, array in found.items():
        labelled = xr.Variable(dims, array).isel(unused)
        variables[name] = labelled.transpose("biomarker", across, versus, ...)
    facts = study.recorded(data, markers.complete) | screening | family
    provenance = ConcordanceProvenance(
        analysis="contrast", across=across, scales=SCALES | {"delta": Scale.DIFFERENCE}, **facts
    )
    labels = axes.values(across)
    return axes.result(provenance, variables, **{versus: labels})


def _share_follow_up(study: Study, complete: np.ndarray | None) -> Study:
    """End each outcome's horizon where the first group's ends, of those that can be tested."""
    ends = np.full(study.axes.shape, np.inf)
    for cell in study.cells:
        measured = None if complete is None else complete[cell.group.subjects]
        pairs = pair_weights(cell.outcome, measured, cell.estimator)
        if study.timed[cell.place.outcome] and not pairs.note:
            ends[cell.place] = count_subjects(pairs)["horizon_used"]
    shared = np.fmin.reduce(ends, axis=1, initial=np.inf)
    cells = []
    for cell in study.cells:
        horizon = min(cell.estimator.horizon, shared[cell.place.outcome, cell.place.horizon])
        cells.append(replace(cell, estimator=replace(cell.estimator, horizon=float(horizon))))
    return replace(study, cells=cells)


def _estimate(
    study: Study, markers: Markers, progress: Progress, request: str
) -> tuple[Arrays, Influences]:
    check_influences(study, request)
    with track_sweeps(study, progress) as tick:
        own, influences, _ = estimate_cells(study, markers, tick, keep=True)
    return infer_concordance(study, own), influences


def _tests(
    study: Study, estimates: Influences, joint: Callable[[int], Joint], across: str
) -> tuple[Arrays, dict[str, Any]]:
    """Stacked arrays in which the markers stand on the axis `across`."""
    shape, axis = study.axes.shape, Place._fields.index(across)
    count, markers = shape[axis], len(study.biomarkers)
    raw = np.empty((3, *shape._replace(**{across: markers}), count, count))
    for place in estimates:
        if place[axis] == 0:
            row = {k: estimates[place._replace(**{across: k})] for k in range(count)}
            cells = [slice(None) if dim == axis else k for dim, k in enumerate(place)]
            raw[:, *cells] = np.broadcast_arrays(*_differences(study, row, across))
    layout = Layout.of(count, None)
    tests, p = uncorrected_tests(Estimate(raw[0], raw[1], raw[2], Scale.DIFFERENCE), layout)
    del tests["pair_note"]

    def drawn(horizon: int) -> GaussianTests:
        number = np.arange(shape.outcome * shape.group * markers).reshape(*shape[:2], markers)
        number = np.swapaxes(number, axis, 2)
        first, second = (number[..., ends] for ends in np.nonzero(layout.distinct))
        units = study.axes.stack({cell.place: cell.units for cell in study.cells})[:, :, horizon]
        se = layout.pick(tests["delta_se"][:, :, horizon])
        scale = widened_scale(se, units.mean(axis, keepdims=True)[..., None])
        return GaussianTests(joint(horizon), first, second, scale)

    return correct_differences(study.options, tests, p, layout, drawn)


def _differences(study: Study, row: dict[int, Estimates], across: str) -> Differences:
    if across == "outcome" or groups_share_units(study):
        return differences_between(list(row.values()))
    return independent_differences(list(row.values()))


@records_subjects("adjust")
@takes_options_but("correction", "level", "seed")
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

    Notes
    -----
    cov(C_a, C_b) = sum of v_a v_b over the subjects or clusters, where v is a unit's influence on
    each C. The diagonal is the square of `c_se`.

    References
    ----------
    Liu, Jin and Graziano (2012). Comparing paired biomarkers in predicting quantitative health
    outcome subject to random censoring. Statistical Methods in Medical Research.
    """
    data, chosen = validate(data), parse_options(options)
    study = study_of(data, chosen)
    axes, markers = study.axes, Markers.of(data, study)
    count = len(markers) * math.prod(axes.shape)
    request = f"The covariance of {count:,} estimates"
    check_memory(8 * count * (count + 3 * study.sampling.units), request, FEWER_MARKERS)
    own, estimates = _estimate(study, markers, chosen.progress, request)
    influence = axes.stack(
        {
            place: on_all_units(study, study.groups[place.group], each.influence)
            for place, each in estimates.items()
        }
    )
    rows = np.moveaxis(influence, -2, 0).reshape(count, -1)
    dims = ["biomarker", *axes.dims]
    second = {f"{dim}_2": axes.values(dim) for dim in dims}
    with serial_blas():
        matrix = (rows @ rows.T).reshape([len(labels) for labels in second.values()] * 2)
    provenance = ConcordanceProvenance(
        analysis="covariance", **study.recorded(data, markers.complete)
    )
    found = axes.result(provenance, {"covariance": xr.Variable([*dims, *second], matrix)}, **second)
    ends = {name: np.fmax.reduce(own[name], axis=-1) for name in ("horizon_used", "horizon_cut")}
    about = axes.variables(ends) | {
        n: found.variables[n] for n in ("kind", "time_unit") if n in found
    }
    twins = {f"{n}_2": ([f"{dim}_2" for dim in v.dims], v.data) for n, v in about.items()}
    return found["covariance"].assign_coords(about | twins).assign_attrs(found.attrs)
