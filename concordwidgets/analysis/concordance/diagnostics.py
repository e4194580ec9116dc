"""What a reviewer asks to see: the censoring curves, the weights, and who drives a result."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.design import Covariates
from concordwidgets.analysis.study.directions import locate
from concordwidgets.analysis.study.labels import result, stack_each, variable
from concordwidgets.analysis.study.options import parse_options, takes_options
from concordwidgets.analysis.study.study import Markers, Study, running
from concordwidgets.data.layout import validate
from concordwidgets.data.messages import listed
from concordwidgets.engine.concordance.censoring import censoring_curves
from concordwidgets.engine.concordance.pair_weights import EARLIER, PairWeights, pair_weights
from concordwidgets.engine.concordance.panel import Panel, count_subjects

POINTS = 201
PLACES = 10


@takes_options
def diagnostics(data: xr.Dataset, **options: Any) -> xr.Dataset:
    """Show how much the estimates lean on a few heavily weighted events.

    If they do, an earlier `horizon` is the remedy. All subjects with the outcome are described,
    whichever markers they have, unless `missing="complete"`.

    Parameters
    ----------
    data
        From `dataset`.

    Returns
    -------
    xarray.Dataset
        `censoring_survival` and `curve_at_risk` on a grid of `time`; `largest_weight` and
        `largest_share` of the ten heaviest events; `n`, `events`, `effective_events`,
        `horizon_used` and `at_risk`. Nothing in it names a subject.
    """
    data, chosen = validate(data), parse_options(options)
    study = Study(data, chosen)
    complete = study.markers(data).complete if chosen.missing == "complete" else None
    curve, curve_names = np.zeros(len(study.present), np.int64), np.array(["all"])
    if chosen.columns("strata") or chosen.columns("censoring_by"):
        covariates = Covariates(data, chosen, study.present)
        curve, curve_names = covariates.categories("strata", "censoring_by", with_names=True)

    cells = {}
    for outcome, group in np.ndindex(study.shape[:2]):
        subjects = study.groups[group]
        ordered = study.sorted_outcome(outcome, subjects, complete)
        everyone = np.ones(len(ordered.position), np.bool_)
        end = np.fmax.reduce(study.response[:, outcome]) if study.timed[outcome] else np.nan
        grid = np.linspace(0, end, POINTS)
        for horizon in range(study.shape[2]):
            pairs = pair_weights(ordered, everyone, study.estimator(outcome, horizon))
            found = _curves(pairs, curve[subjects][ordered.subject], len(curve_names), grid)
            cells[outcome, group, horizon] = found | _heaviest(pairs) | count_subjects(pairs)

    arrays = stack_each(study, cells)
    for name in ("horizon_used", "at_risk"):
        arrays[name][~study.timed] = np.nan
    variables = {}
    for name, array in arrays.items():
        dims = ("place",) if name.startswith("largest") else ("curve", "point")[5 - array.ndim :]
        variables[name] = variable(study, array, *dims).transpose("outcome", ...)
    coords = {"curve": curve_names, "place": np.arange(1, PLACES + 1)}
    return result(study, "diagnostics", variables, coords, without="biomarker")


def _curves(pairs: PairWeights, curve: np.ndarray, curves: int, grid: np.ndarray) -> dict[str, Any]:
    """Each curve just before each time, as the weights use it, for as long as anyone is left."""
    outcome = pairs.outcome
    fitted = censoring_curves(outcome, pairs.case_weight, fit=True).survival
    own = fitted[outcome.group, np.arange(len(curve))]
    survival, at_risk = np.full((2, curves, POINTS), np.nan)
    by_curve = np.split(np.argsort(curve, kind="stable"), np.bincount(curve, None, curves).cumsum())
    for number, members in enumerate(by_curve[:-1] if np.isfinite(grid[-1]) else []):
        gone = np.searchsorted(outcome.time[members], grid)
        survival[number] = np.append(own[members], np.nan)[gone]
        at_risk[number] = len(members) - gone
    return {"time": grid, "censoring_survival": survival, "curve_at_risk": at_risk}


def _heaviest(pairs: PairWeights) -> dict[str, Any]:
    share = pairs.comparable[:, :, EARLIER].sum(axis=0)
    events = np.flatnonzero(share)
    weight = pairs.factor[pairs.outcome.group[events], events, EARLIER]
    heaviest = np.lexsort((-share[events], -weight))[:PLACES]
    largest = np.full((2, PLACES), np.nan)
    if len(events):
        largest[0, : len(heaviest)] = weight[heaviest] / weight.mean()
        largest[1, : len(heaviest)] = share[events[heaviest]] / pairs.comparable_weight
    return {"largest_weight": largest[0], "largest_share": largest[1]}


@takes_options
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
    """
    data, chosen = validate(data), parse_options(options)
    study = Study(data, chosen)
    if len(study.dims) > 1:
        raise ValueError(
            "influential takes one group and one horizon: select the group with data.where(...)."
        )
    if outcome is None:
        if len(study.outcomes) > 1:
            raise ValueError(f"Name the outcome: one of {listed(study.outcomes)}.")
        outcome = study.outcomes[0]
    if top < 1 or biomarker == versus:
        raise ValueError("influential needs two different markers, and top of at least 1.")
    column = locate("outcome", outcome, study.outcomes)
    rows = [locate("biomarker", name, study.biomarkers) for name in (biomarker, versus)]

    def estimated(markers: Markers) -> Panel:
        with running(study, markers) as run:
            return next(c.panel for c in run.cells(keep_influence=True) if c.index[0] == column)

    values, censoring, direction, complete = study.markers(data)
    censoring = None if censoring is None else censoring[rows]
    pair = Markers(values[rows], censoring, direction[rows], complete)
    panel = estimated(pair)
    if chosen.missing == "pairwise":
        pair.direction[:, column] = panel.direction
        panel = estimated(pair._replace(complete=~np.isnan(pair.values).any(axis=0)))

    influence = panel.influence[0] - panel.influence[1]
    largest = np.argsort(-np.abs(influence), kind="stable")[:top]
    largest = largest[np.abs(influence[largest]) > np.sqrt(panel.round_off.max())]
    unit, names = "subject", data["subject"].values
    if study.design.clustered:
        unit, names = "cluster", Covariates(data, chosen, study.present).categories("cluster")[1]
    variables = {
        "influence": xr.Variable(unit, influence[largest]),
        "variance_share": xr.Variable(unit, influence[largest] ** 2 / (influence @ influence)),
    }
    found = result(study, "influential", variables, {unit: names[largest]}, without="biomarker")
    return found.isel(outcome=column).assign_coords(biomarker=biomarker, versus=versus)
