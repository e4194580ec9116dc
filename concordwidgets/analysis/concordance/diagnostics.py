"""What a reviewer asks to see: the censoring curves, the weights, and who drives a result."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.dependent_censoring import predict_censoring
from concordwidgets.analysis.concordance.estimates import follow_up_shown
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.concordance.sweeps import sweep_cells, track_sweeps
from concordwidgets.analysis.design import classes
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import parse_options, takes_options_but
from concordwidgets.analysis.study.study import Study, study_of
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data.layout import validate
from concordwidgets.data.messages import quote_all
from concordwidgets.engine.concordance.censoring import censoring_curves
from concordwidgets.engine.concordance.notes import NOTES, Note
from concordwidgets.engine.concordance.outcome import sort_outcome
from concordwidgets.engine.concordance.pair_weights import PairWeights, count_subjects, pair_weights
from concordwidgets.engine.concordance.panel import PanelEstimates
from concordwidgets.engine.concordance.terms import EARLIER
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.runtime.errors import InputError

POINTS = 201
PLACES = 10
# A curve of fewer subjects, as of a matched set, would give away their times.
FEWEST_ON_A_CURVE = 10


@records_subjects("adjust", each_marker=False)
@takes_options_but("correction", "ties", "variance", "direction", "seed")
def diagnostics(data: xr.Dataset, **options: Any) -> xr.Dataset:
    """Check what the censoring weights assume, and how much a few heavy events count.

    If a marker predicts censoring, or a few events weigh much, an earlier `horizon` helps.
    All subjects with the outcome are described, whichever markers they have, unless
    `missing="complete"`.

    Parameters
    ----------
    data
        From `dataset`.

    Returns
    -------
    xarray.Dataset
        `censoring_survival` and `curve_at_risk` on a grid of `time`; `largest_weight` and
        `largest_share` of the ten heaviest events; `n`, `events`, `effective_events`,
        `horizon_used` and `at_risk`. Nothing in it singles out a subject: if a stratum or
        censoring group has fewer than ten, one curve describes all subjects together.

        For each marker, `censoring_c` with its limits is its C for the time to censoring, which is
        0.5 if censoring does not depend on it. `censoring_p_adjusted` tests that.

    Notes
    -----
    An event at time Y weighs 1 / G(Y-)^2 in each of its pairs, for the censoring curve G. With each
    subject's shares f and g of the pair weight, as the earlier and as the later member,
    `effective_events` is 1 / max(sum f^2, sum g^2).

    References
    ----------
    Uno, Cai, Pencina, D'Agostino and Wei (2011), Statistics in Medicine 30, 1105-1117.
    """
    data, chosen = validate(data), parse_options(options)
    study = study_of(data, chosen)
    complete = Markers.of(data, study).complete if chosen.missing == "complete" else None
    curve, curve_names = _curve_numbers(data, study)
    ends = np.where(study.timed, np.fmax.reduce(data.variables["response"].values), np.nan)

    curves, heaviest, counts = {}, {}, {}
    for cell in study.cells:
        subjects = cell.group.subjects
        measured = None if complete is None else complete[subjects]
        pairs = pair_weights(cell.outcome, measured, cell.estimator)
        grid = np.linspace(0, ends[cell.place.outcome], POINTS)
        own_curve = curve[subjects][cell.outcome.subject]
        curves[cell.place] = _curves(pairs, own_curve, len(curve_names), grid)
        heaviest[cell.place], counts[cell.place] = _heaviest(pairs), count_subjects(pairs)

    axes = study.axes
    times = axes.stack({place: np.linspace(0, ends[place.outcome], POINTS) for place in curves})
    variables = {"time": axes.variable(times, "point")}
    follow_up = axes.stack_each(counts)
    for name in ("horizon_used", "at_risk"):
        follow_up[name] = follow_up_shown(study, follow_up[name], follow_up["n"])
    variables |= axes.variables(axes.stack_each(curves), "curve", "point")
    variables |= axes.variables(axes.stack_each(heaviest), "place") | axes.variables(follow_up)
    provenance = ConcordanceProvenance(analysis="diagnostics", **study.recorded(data, complete))
    found = axes.result(provenance, variables, curve=curve_names, place=np.arange(1, PLACES + 1))
    found = found.transpose("outcome", "curve", "point", "place", *axes.dims[1:], ...)
    horizons = found["horizon_used"].to_numpy().reshape(len(study.outcomes), -1)
    return found.assign(predict_censoring(data, chosen, np.fmax.reduce(horizons, axis=1)))


def _curve_numbers(data: xr.Dataset, study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's curve, and the curves' names."""
    if names := list(dict.fromkeys([*study.options.strata, *study.options.censoring_by])):
        curve, labels = classes(data, study.present, "strata", names, named=True)
        if np.bincount(curve[study.present]).min() >= FEWEST_ON_A_CURVE:
            return curve, labels
    return np.zeros(len(study.present), np.int64), np.array(["all"], object)


def _curves(pairs: PairWeights, curve: np.ndarray, curves: int, grid: np.ndarray) -> Arrays:
    """Each curve just before each time, as the weights use it, for as long as anyone is left."""
    if pairs.outcome.has_entry:  # Under delayed entry no curve is used.
        grid = np.full_like(grid, np.nan)
    sampling = replace(Sampling.simple(len(curve)), weight=pairs.weight)
    outcome = sort_outcome(pairs.outcome.time, pairs.outcome.status, sampling, strata=curve)
    uncensored = censoring_curves(outcome, outcome.weight, np.inf).uncensored[0]
    survival, at_risk = np.full((2, curves, POINTS), np.nan)
    for start, stop in zip(outcome.starts[:-1], outcome.starts[1:], strict=True):
        if np.isfinite(grid[-1]) and stop - start >= FEWEST_ON_A_CURVE:
            number = curve[outcome.subject[start]]
            gone = np.searchsorted(outcome.time[start:stop], grid)
            survival[number] = np.append(uncensored[start:stop], np.nan)[gone]
            at_risk[number] = stop - start - gone
    return {"censoring_survival": survival, "curve_at_risk": at_risk}


def _heaviest(pairs: PairWeights) -> Arrays:
    share = pairs.comparable[:, :, EARLIER].sum(axis=0)
    events = np.flatnonzero(share)
    own_term = pairs.outcome.group[events] if pairs.terms.early_terms else 0
    weight = pairs.terms.factor[own_term, events, EARLIER]
    heaviest = np.lexsort((-share[events], -weight))[:PLACES]
    largest = np.full((2, PLACES), np.nan)
    if len(events):
        largest[0, : len(heaviest)] = weight[heaviest] / weight.mean()
        largest[1, : len(heaviest)] = share[events[heaviest]] / pairs.total
    return {"largest_weight": largest[0], "largest_share": largest[1]}


@records_subjects("adjust", each_marker=False)
@takes_options_but("correction", "level", "by", "seed", "progress")
def influential(
    data: xr.Dataset,
    biomarker: Hashable,
    versus: Hashable,
    outcome: Hashable | None = None,
    *,
    top: int = 10,
    **options: Any,
) -> xr.Dataset:
    """List the subjects, or clusters, that move one difference most. It never enters a report.

    Parameters
    ----------
    data
        From `dataset`.
    biomarker, versus, outcome
        The pair of markers, and the outcome if the data have several.
    top
        How many to list.

    Returns
    -------
    xarray.Dataset
        On `subject` or `cluster`, largest first: `influence`, about how much the difference
        would fall without it, and its `variance_share`.

    Notes
    -----
    A unit's `influence` is v = v_a - v_b, the difference of its influences on the two C's. Its
    `variance_share` is v^2 / sum v^2, where that sum is the variance of the paired test.

    References
    ----------
    Liu, Jin and Graziano (2012). Comparing paired biomarkers in predicting quantitative health
    outcome subject to random censoring. Statistical Methods in Medical Research.
    """
    data, chosen = validate(data), parse_options(options)
    study = study_of(data, chosen)
    if len(study.axes.dims) > 1:
        raise ValueError(
            "influential takes one group and one horizon: select the group with data.where(...)."
        )
    if outcome is None:
        if len(study.outcomes) > 1:
            raise ValueError(f"Name the outcome: one of {quote_all(study.outcomes)}.")
        outcome = study.outcomes[0]
    if top < 1 or biomarker == versus:
        raise ValueError("influential needs two different markers, and top of at least 1.")
    if study.sampling.is_survey:
        raise InputError(
            "A survey's variance lies between its units, so no subject has a share of it."
        )
    column = locate("outcome", outcome, study.outcomes)
    rows = [locate("biomarker", name, study.biomarkers) for name in (biomarker, versus)]

    study = replace(study, cells=[study.cells[column]])

    def estimate_pair(markers: Markers) -> PanelEstimates:
        with track_sweeps(study, progress=False) as tick:
            return next(sweep_cells(study, markers, tick)).panel

    pair = Markers.of(data, study)[rows]
    facts, panel = study.recorded(data, pair.complete), estimate_pair(pair)
    if chosen.missing == "pairwise":
        pair.direction[:, column] = panel.direction
        panel = estimate_pair(replace(pair, complete=~np.isnan(pair.values).any(axis=1)))

    if np.isnan(panel.variance).any():
        reason = study.cells[0].note or NOTES[Note(panel.note[np.isnan(panel.variance)][0])]
        raise InputError(f"The difference has no variance to share out. {reason}")
    influence = np.subtract(*panel.estimates.influence)
    largest = np.argsort(-np.abs(influence), kind="stable")[:top]
    largest = largest[np.abs(influence[largest]) > np.sqrt(panel.estimates.round_off)]
    unit, names = "subject", data["subject"].values
    if study.sampling.clustered:
        unit, names = "cluster", classes(data, study.present, "cluster", chosen.cluster)[1]
    variables = {
        "influence": xr.Variable(unit, influence[largest]),
        "variance_share": xr.Variable(unit, influence[largest] ** 2 / (influence @ influence)),
    }
    provenance = ConcordanceProvenance(analysis="influential", **facts)
    found = study.axes.result(provenance, variables, **{unit: names[largest]})
    horizon = panel.counts["horizon_used"].max() if study.timed[column] else np.nan
    labels = {"horizon_used": horizon, "horizon_cut": panel.counts["horizon_cut"].any()}
    for name, label in ("biomarker", biomarker), ("versus", versus):
        labels[name] = (), label  # xarray would read a bare tuple as dimensions and values.
    return found.isel(outcome=column).assign_coords(labels)
