"""A dataset and its options, laid out as the cells (outcome, group, horizon) to estimate."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.design import recorded_design, sampling_of
from concordwidgets.analysis.study.axes import Axes, Place, index_of
from concordwidgets.analysis.study.comparisons import (
    Comparisons,
    censoring_refusal,
    check_strata,
    comparisons_of,
)
from concordwidgets.analysis.study.directions import declared_directions
from concordwidgets.analysis.study.horizons import horizon_labels
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.outcomes import Outcome, outcomes_of
from concordwidgets.data.layout import OUTCOME_COORDINATES, TIME_TO_EVENT, entry_times
from concordwidgets.data.messages import quote_all
from concordwidgets.data.survey import OWN_WEIGHT, survey_of
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.pair_weights import (
    Estimator,
    supported_horizon,
)
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.threads import in_threads, thread_count

FEWER_OUTCOMES = Remedy("select fewer outcomes", "outcomes", "data.sel(outcome=...)")


@dataclass(frozen=True)
class Group:
    """The subjects of one group of `by=`, or all subjects."""

    subjects: np.ndarray | slice  # its rows of the dataset
    units: np.ndarray | slice  # where its units stand among those of the whole study
    sampling: Sampling


class Subsamples(NamedTuple):
    """The parts of a survey on which some markers were measured."""

    of_marker: np.ndarray  # its subsample's number, or -1
    reweight: list[np.ndarray]  # by subject: the subsample's weight over the main one


@dataclass(frozen=True)
class Cell:
    """One outcome of one group, sorted, with the estimator at one horizon."""

    place: Place
    group: Group
    outcome: SortedOutcome  # its subjects are numbered within the group
    estimator: Estimator
    note: str  # why the cell has no subjects, if they were left out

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
    subsamples: Subsamples | None
    groups: list[Group]
    cells: list[Cell]  # by group, then outcome, the longest horizon first
    whole: list[Cell]  # the same for all groups together, if directions need that

    def recorded(self, data: xr.Dataset, counted: np.ndarray | None = None) -> dict[str, Any]:
        """The fields of a result's provenance, if only the `counted` subjects were analysed."""
        counted = self.present if counted is None else self.present & counted
        declared, entries = self.direction != 0, enumerate(entry_times(data))
        return {
            **self.options.recorded(),
            **recorded_design(data, self.sampling, counted),
            "direction": "declared" if declared.all() else "mixed" if declared.any() else "auto",
            "detection_limits": "intervals" if "marker_censoring" in data.variables else None,
            "markers": len(self.biomarkers),
            "delayed_entry": [str(self.outcomes[k]) for k, entry in entries if entry is not None],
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

    biomarkers = data.get_index("biomarker")
    direction = declared_directions(options.direction, biomarkers, data.get_index("outcome"))
    outcomes = outcomes_of(data, options, sampling, comparisons)
    everyone = Group(slice(None), slice(None), sampling)
    groups = [everyone] if comparisons.group is None else _groups(comparisons.group, sampling)

    def cells_of(group: Group, place: Place) -> list[Cell]:
        outcome, cells = outcomes[place.outcome], list[Cell]()
        for k in np.argsort(-outcome.horizons).tolist():
            if not cells or outcome.by_horizon:
                own = outcome.by_horizon[k] if outcome.by_horizon else outcome
                in_order, note = own.among(group.subjects, group.sampling)
            estimator = outcome.estimator_at(k, in_order)
            cells.append(Cell(place._replace(horizon=k), group, in_order, estimator, note))
        return cells

    places = [Place(o, g, 0) for g in range(len(groups)) for o in range(len(outcomes))]
    large = len(present) > 20_000 * len(groups)
    made = list(in_threads(lambda at: cells_of(groups[at.group], at), places, worthwhile=large))
    for number, outcome in enumerate(outcomes):
        _check_design(data, options, outcome, [each[0] for each in made[number :: len(outcomes)]])
    whole = []
    if options.by and not direction.all():
        whole = [cell for place in places[: len(outcomes)] for cell in cells_of(everyone, place)]

    return Study(
        options=replace(options, direction="auto", progress=False),  # so that it can be pickled
        axes=_axes(data, options, comparisons, outcomes),
        biomarkers=biomarkers,
        outcomes=data.get_index("outcome"),
        timed=timed,
        direction=direction,
        present=present,
        sampling=sampling,
        subsamples=_subsamples(data, options, sampling),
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


def _check_size(response: np.ndarray, comparisons: Comparisons) -> None:
    """Each censoring group is a term of every subject's pairs, in every thread."""
    terms = 1 if comparisons.censoring_group is None else comparisons.censoring_group.max() + 1
    fewer_groups = Remedy(f"use fewer than {terms} censoring groups", "censoring_by")
    check_memory(
        50 * response.size + int(terms) * len(response) * 80 * thread_count(),
        f"Weighing the pairs of {len(response):,} subjects on {response.shape[1]:,} outcomes",
        *([FEWER_OUTCOMES, fewer_groups] if terms > 1 else [FEWER_OUTCOMES]),
    )


def _check_design(data: xr.Dataset, options: Options, outcome: Outcome, cells: list[Cell]) -> None:
    """Refuse a design that fails an outcome in all groups. One that fails in some gets notes."""
    if outcome.stratum is not None:
        check_strata(outcome.name, [cell.outcome for cell in cells], options)
    cells = [cell for cell in cells if cell.outcome.has_groups and len(cell.outcome.events)]
    ends = [supported_horizon(c.outcome, c.outcome.weight, c.estimator) for c in cells]
    if cells and max(ends) == -np.inf:
        cell = cells[0]
        subjects = data.isel(subject=cell.group.subjects)
        raise censoring_refusal(
            subjects, outcome.name, cell.outcome, cell.estimator.horizon, options
        )


def _subsamples(data: xr.Dataset, options: Options, sampling: Sampling) -> Subsamples | None:
    survey = survey_of(data)
    if not survey or not survey.marker_weights or sampling.weight is None:
        return None
    if options.missing == "complete":
        raise InputError(
            f"{quote_all(survey.marker_weights)} has its own survey weights, so no weights fit the "
            "subjects who have every marker.",
            Remedy("compare each pair on its own subjects", "missing", 'missing="pairwise"'),
        )
    columns = survey.columns["marker_weights"]
    own = {columns[marker]: weight for marker, weight in survey.marker_weights.items()}
    main = np.where(sampling.weight > 0, survey.weight, np.inf)
    of_marker = pd.Index(own).get_indexer([columns.get(name) for name in data["biomarker"].values])
    return Subsamples(of_marker, [weight / main for weight in own.values()])


def _axes(
    data: xr.Dataset, options: Options, comparisons: Comparisons, outcomes: list[Outcome]
) -> Axes:
    labels = {
        name: variable
        for name, variable in data.variables.items()
        if variable.dims in (("biomarker",), ("outcome",))
        and (name in data.coords or name in OUTCOME_COORDINATES)
        and name != OWN_WEIGHT
    }
    indexes = {name: index for name, index in data.xindexes.items() if name in labels}
    repeated = {"group": comparisons.group_labels}
    if isinstance(options.horizon, list):
        repeated["horizon"] = horizon_labels(options.horizon, data)
    added: dict[Any, xr.Variable] = {}
    for dim, values in repeated.items():
        if values is not None:
            indexes[dim] = index_of(dim, values)
            added |= indexes[dim].create_variables()
    groups = len(added["group"]) if "group" in added else 1
    shape, dims = Place(len(outcomes), groups, len(outcomes[0].horizons)), ("outcome", *added)
    added["estimand"] = xr.Variable(("outcome",), np.array([o.estimand for o in outcomes], object))
    return Axes(shape, dims, labels, added, indexes)
