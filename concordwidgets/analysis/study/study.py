"""A dataset and its options, laid out as the cells (outcome, group, horizon) to estimate."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.design import recorded_design, sampling_of
from concordwidgets.analysis.study.axes import Axes, Place, index_variable
from concordwidgets.analysis.study.comparisons import (
    Comparisons,
    censoring_refusal,
    check_strata,
    comparisons_of,
)
from concordwidgets.analysis.study.directions import declared_directions
from concordwidgets.analysis.study.horizons import horizon_times
from concordwidgets.analysis.study.options import Options
from concordwidgets.data.layout import OUTCOME_COORDINATES, TIME_TO_EVENT
from concordwidgets.data.survey import OWN_WEIGHT
from concordwidgets.engine.concordance.notes import FEWEST_IN_A_GROUP, Note
from concordwidgets.engine.concordance.outcome import SortedOutcome, sort_outcome
from concordwidgets.engine.concordance.pair_weights import (
    Estimator,
    supported_horizon,
    with_sound_horizon,
)
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.status import COMPETING
from concordwidgets.runtime.threads import in_threads, thread_count


@dataclass(frozen=True)
class Group:
    subjects: np.ndarray | slice  # its rows of the dataset
    units: np.ndarray | slice  # where its units stand among those of the whole study
    sampling: Sampling


@dataclass(frozen=True)
class Cell:
    """One outcome of one group, sorted, with the estimator at one horizon."""

    place: Place
    group: Group
    outcome: SortedOutcome  # its subjects are numbered within the group
    estimator: Estimator
    note: Note  # why the cell has no subjects, if they were left out

    @property
    def units(self) -> int:
        """The independent subjects or clusters behind its estimates."""
        return max(int(np.count_nonzero(np.bincount(self.outcome.unit))), 1)


@dataclass(frozen=True)
class Study:
    """All that an analysis needs apart from the markers, so that they can come in chunks."""

    options: Options
    axes: Axes
    biomarkers: pd.Index
    outcomes: pd.Index
    timed: np.ndarray  # by outcome: whether it is a time to event
    direction: np.ndarray  # marker x outcome, as declared
    present: np.ndarray  # by subject: has an outcome and a weight
    sampling: Sampling
    groups: list[Group]
    cells: list[Cell]  # by group, then outcome, the longest horizon first
    whole: list[Cell]  # all groups together at the longest horizon, if directions need that

    def recorded(self, data: xr.Dataset, counted: np.ndarray | None = None) -> dict[str, Any]:
        """The fields of a result's provenance, if only the `counted` subjects were analysed."""
        counted = self.present if counted is None else self.present & counted
        declared = self.direction != 0
        return {
            **self.options.recorded(),
            **recorded_design(data, self.sampling, counted),
            "direction": "declared" if declared.all() else "mixed" if declared.any() else "auto",
            "detection_limits": "intervals" if "marker_censoring" in data.variables else None,
            "markers": len(self.biomarkers),
        }


def study_of(data: xr.Dataset, options: Options) -> Study:
    """Lay out a validated dataset, or refuse a design that would throw its data away."""
    response = data.variables["response"].values
    timed = data.variables["kind"].values == TIME_TO_EVENT
    present = ~np.isnan(np.fmax.reduce(response, axis=1))
    if not present.any():
        raise InputError("No subject has any outcome.")
    if options.censoring_by and not timed.any():
        raise InputError("A censoring group needs a time to event, and no outcome here is one.")
    sampling = sampling_of(data, present, options.weights, options.cluster)
    if sampling.weight is not None:
        present = sampling.weight > 0
    comparisons = comparisons_of(data, present, options)
    _check_size(response, comparisons)

    biomarkers, outcomes = data.get_index("biomarker"), data.get_index("outcome")
    direction = declared_directions(options.direction, biomarkers, outcomes)
    horizons, automatic = horizon_times(options.horizon, data)
    everyone = Group(slice(None), slice(None), sampling)
    groups = [everyone] if comparisons.group is None else _groups(comparisons.group, sampling)

    def cells_of(group: Group, place: Place, longest_only: bool = False) -> list[Cell]:
        outcome, note = _sorted_outcome(data, place.outcome, group, comparisons)
        cells = []
        for k in np.argsort(-horizons[place.outcome])[: 1 if longest_only else None].tolist():
            estimator = Estimator(options.method, options.ties, options.variance)
            if timed[place.outcome]:
                estimator = replace(estimator, horizon=float(horizons[place.outcome, k]))
                if automatic[place.outcome]:
                    estimator = with_sound_horizon(outcome, estimator)
            cells.append(Cell(place._replace(horizon=k), group, outcome, estimator, note))
        return cells

    places = [Place(o, g, 0) for g in range(len(groups)) for o in range(len(outcomes))]
    large = len(present) > 20_000 * len(groups)
    made = list(in_threads(lambda at: cells_of(groups[at.group], at), places, worthwhile=large))
    for number in range(len(outcomes)):
        _check_design(data, options, [each[0] for each in made[number :: len(outcomes)]])
    whole = []
    if options.by and not direction.all():
        whole = [cells_of(everyone, place, True)[0] for place in places[: len(outcomes)]]

    return Study(
        options=replace(options, direction="auto", progress=False),
        axes=_axes(data, options, comparisons, horizons),
        biomarkers=biomarkers,
        outcomes=outcomes,
        timed=timed,
        direction=direction,
        present=present,
        sampling=sampling,
        groups=groups,
        cells=[cell for each in made for cell in each],
        whole=whole,
    )


def _groups(group: np.ndarray, sampling: Sampling) -> list[Group]:
    in_order = np.argsort(group, kind="stable")
    return [
        Group(
            subjects,
            slice(None) if sampling.is_survey else np.unique(sampling.unit[subjects]),
            sampling.of(subjects),
        )
        for subjects in np.split(in_order, np.bincount(group + 1).cumsum())[1:-1]
    ]


def _sorted_outcome(
    data: xr.Dataset, number: int, group: Group, comparisons: Comparisons
) -> tuple[SortedOutcome, Note]:
    subjects, note = group.subjects, Note.NONE
    time = data.variables["response"].values[subjects, number]
    status = np.ascontiguousarray(data.variables["event"].values[subjects, number])
    if not isinstance(subjects, slice) and 0 < np.sum(~np.isnan(time)) < FEWEST_IN_A_GROUP:
        time, note = np.full(len(time), np.nan), Note.SMALL_GROUP
    strata, censoring_groups = (
        None if column is None else column[subjects]
        for column in (comparisons.stratum, comparisons.censoring_group)
    )
    if data.variables["kind"].values[number] != TIME_TO_EVENT:
        censoring_groups = None
    return sort_outcome(time, status, group.sampling, strata, censoring_groups), note


def _check_size(response: np.ndarray, comparisons: Comparisons) -> None:
    """Each censoring group is a term of every subject's pairs, in every thread."""
    terms = 1 if comparisons.censoring_group is None else comparisons.censoring_group.max() + 1
    check_memory(
        50 * response.size + int(terms) * len(response) * 80 * thread_count(),
        f"Weighing the pairs of {len(response):,} subjects on {response.shape[1]:,} outcomes",
        Remedy("select fewer outcomes", "outcomes", "data.sel(outcome=...)"),
        *(
            [Remedy(f"use fewer than {terms} censoring groups", "censoring_by")]
            if terms > 1
            else []
        ),
    )


def _check_design(data: xr.Dataset, options: Options, cells: list[Cell]) -> None:
    """Of one outcome in every group. A design that fails in some groups alone gets notes there."""
    name = data.variables["outcome"].values[cells[0].place.outcome]
    if options.strata:
        check_strata(name, [cell.outcome for cell in cells], options)
    cells = [cell for cell in cells if cell.outcome.has_groups and len(cell.outcome.events)]
    ends = [supported_horizon(c.outcome, c.outcome.weight, c.estimator.horizon) for c in cells]
    if cells and max(ends) == -np.inf:
        cell = cells[0]
        subjects = data.isel(subject=cell.group.subjects)
        raise censoring_refusal(subjects, name, cell.outcome, cell.estimator.horizon, options)


def _axes(
    data: xr.Dataset, options: Options, comparisons: Comparisons, horizons: np.ndarray
) -> Axes:
    labels = {
        name: variable
        for name, variable in data.variables.items()
        if variable.dims in (("biomarker",), ("outcome",))
        and (name in data.coords or name in OUTCOME_COORDINATES)
        and name != OWN_WEIGHT
    }
    added = {}
    if comparisons.group_labels is not None:
        added["group"] = index_variable("group", comparisons.group_labels)
    if isinstance(options.horizon, list):
        added["horizon"] = index_variable("horizon", horizons[0])
    groups = len(added["group"]) if "group" in added else 1
    shape, dims = Place(len(horizons), groups, horizons.shape[1]), ("outcome", *added)
    added["estimand"] = xr.Variable("outcome", np.array(_estimands(data, options), object))
    return Axes(shape, dims, labels, added)


def _estimands(data: xr.Dataset, options: Options) -> list[str]:
    codes = data.variables.get("censored_codes")
    estimands = []
    for outcome, kind in enumerate(data.variables["kind"].values):
        if kind != TIME_TO_EVENT:
            words = "order of an uncensored outcome"
        elif (data.variables["event"].values[:, outcome] == COMPETING).any():
            words = "time to event, with competing events"
        elif codes is not None and len(json.loads(codes.values[outcome] or "[]")) > 1:
            words = "cause-specific time to event: every other status counts as censored"
        else:
            words = "time to event"
        estimands.append(words + ("; within strata" if options.strata else ""))
    return estimands
