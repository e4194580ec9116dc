"""A dataset and its options, laid out as the cells (outcome, group, horizon) to estimate."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.design import Covariates
from concordwidgets.analysis.study.directions import declared_directions, locate
from concordwidgets.analysis.study.options import Options, horizon_value
from concordwidgets.data.layout import OUTCOME_COORDINATES, TIME_TO_EVENT
from concordwidgets.engine.concordance.censoring import last_supported_time
from concordwidgets.engine.concordance.markers import SortedMarkers, sort_markers
from concordwidgets.engine.concordance.outcome import Design, SortedOutcome, sort_outcome
from concordwidgets.engine.concordance.pair_weights import Estimator
from concordwidgets.engine.concordance.pairs import (
    Pairs,
    count_pairwise_sweeps,
    pair_available,
    pair_on_shared_subjects,
)
from concordwidgets.engine.concordance.panel import Panel, estimate_panel
from concordwidgets.runtime.memory import check_memory, check_sweeps
from concordwidgets.runtime.progress import Progress, reporting
from concordwidgets.runtime.threads import in_threads, serial_blas


class Markers(NamedTuple):
    """Some or all of a dataset's markers, in memory."""

    values: np.ndarray  # marker x subject
    censoring: np.ndarray | None
    direction: np.ndarray  # marker x outcome, as declared
    complete: np.ndarray | None  # the subjects with every marker, if only they count


@dataclass(frozen=True)
class Cell:
    index: tuple[int, int, int]  # outcome, group, horizon
    panel: Panel
    reference: Panel | None  # the panel from which automatic directions were taken
    units: np.ndarray | slice  # where the panel's units stand among those of the whole study


class Study:
    """All that an analysis needs apart from the markers, so that they can come in chunks."""

    def __init__(self, data: xr.Dataset, options: Options) -> None:
        self.options = replace(options, direction="auto", progress=False)
        variables = data.variables
        self.response, self.status = variables["response"].values, variables["event"].values
        self.timed = variables["kind"].values == TIME_TO_EVENT
        self.has_limits = "marker_censoring" in variables
        self.biomarkers, self.outcomes = data.get_index("biomarker"), data.get_index("outcome")
        self.direction = declared_directions(options.direction, self.biomarkers, self.outcomes)
        self.labels = {
            name: variable
            for name, variable in variables.items()
            if variable.dims in (("biomarker",), ("outcome",))
            and (name in data.coords or name in OUTCOME_COORDINATES)
        }
        self.indexes = {name: index for name, index in data.xindexes.items() if name in self.labels}

        present = np.zeros(len(self.response), np.bool_)
        for column in self.response.T:
            present |= ~np.isnan(column)
        if not present.any():
            raise ValueError("No subject has any outcome.")
        if options.columns("censoring_by") and not self.timed.any():
            raise ValueError("censoring_by needs a time to event, and no outcome here is one.")
        covariates = Covariates(data, options, present)
        self.design = covariates.design()
        self.present = self.counted = covariates.present

        self.dims = ["outcome"]
        self.groups: list[np.ndarray | slice] = [slice(None)]
        if options.columns("by"):
            codes, names = covariates.categories("by")
            codes[~self.present] = -1
            self.groups = [np.flatnonzero(codes == k) for k in range(len(names))]
            self._add_dimension("group", names)
        self.horizons = self._horizons(options.horizon)
        self.shape = (len(self.outcomes), len(self.groups), self.horizons.shape[1])

    @cached_property
    def units(self) -> np.ndarray:
        """Outcome x group: the independent subjects or clusters behind the estimates."""
        units = np.empty(self.shape[:2])
        for outcome, group in np.ndindex(units.shape):
            rows = self.groups[group]
            used = self.present[rows] & ~np.isnan(self.response[rows, outcome])
            units[outcome, group] = np.count_nonzero(np.bincount(self.design.unit[rows][used]))
        return np.maximum(units, 1)

    def share_follow_up(self, complete: np.ndarray | None) -> None:
        """End each outcome's horizon where the first group's follow-up ends."""
        for outcome in np.flatnonzero(self.timed).tolist():
            for subjects in self.groups:
                ordered = self.sorted_outcome(outcome, subjects, complete)
                end = ordered.time.max(initial=-np.inf)
                if ordered.design.censoring_group is not None:
                    end = last_supported_time(ordered, ordered.weight)
                if np.isfinite(end):
                    self.horizons[outcome] = np.minimum(self.horizons[outcome], end)

    def _add_dimension(self, name: str, labels: np.ndarray) -> None:
        self.dims.append(name)
        self.labels[name] = xr.Variable(name, labels)

    def _horizons(self, horizon: Any) -> np.ndarray:
        """Outcome x horizon."""
        times = np.full((len(self.outcomes), 1), math.inf)
        if isinstance(horizon, Mapping):
            for name, time in horizon.items():
                times[locate("outcome", name, self.outcomes)] = horizon_value(time)
        elif np.ndim(horizon) == 0:
            times[:] = horizon_value(horizon)
        else:
            listed = np.array([horizon_value(time) for time in np.asarray(horizon, dtype=object)])
            if not 0 < len(listed) == len(set(listed)):
                raise ValueError(f"A list of horizons needs distinct times, not {horizon!r}.")
            self._add_dimension("horizon", listed)
            times = np.tile(listed, (len(self.outcomes), 1))
        times[~self.timed] = math.inf
        return times

    def markers(self, data: xr.Dataset) -> Markers:
        """Every marker of the dataset that this study was made from."""
        marker = data.variables["marker"]
        check_memory(
            marker.size * 20,
            f"Sorting {marker.shape[1]:,} markers of {marker.shape[0]:,} subjects",
            "cw.concordance and cw.compare work a chunk at a time on data.chunk(biomarker=...).",
        )
        values = marker.values
        censoring = data.variables.get("marker_censoring")
        complete = None
        if self.options.missing == "complete":
            complete = ~np.isnan(values).any(axis=1)
            self.counted = self.present & complete
        return some_markers(
            values, None if censoring is None else censoring.values, self.direction, complete
        )

    def estimator(self, outcome: int, horizon: int) -> Estimator:
        options = self.options
        time = float(self.horizons[outcome, horizon])
        return Estimator(options.method, options.ties, options.variance, time)

    def sorted_outcome(
        self, outcome: int, subjects: np.ndarray | slice, complete: np.ndarray | None
    ) -> SortedOutcome:
        design: Design = self.design if isinstance(subjects, slice) else self.design.of(subjects)
        if not self.timed[outcome]:
            design = replace(design, censoring_group=None)
        time = self.response[subjects, outcome]
        if complete is not None:
            time = np.where(complete[subjects], time, np.nan)
        return sort_outcome(time, np.ascontiguousarray(self.status[subjects, outcome]), design)


def some_markers(
    values: np.ndarray,
    censoring: np.ndarray | None,
    direction: np.ndarray,
    complete: np.ndarray | None,
) -> Markers:
    """From arrays that are subject x marker, as in a dataset."""
    if censoring is not None:
        censoring = np.where(np.isnan(values), 0, np.nan_to_num(censoring)).T
        if not np.isin(censoring, (-1, 0, 1)).all():
            raise ValueError("marker_censoring must be -1 (below the value), 0 or +1 (above it).")
        censoring = censoring.astype(np.int8, order="C")
    return Markers(values.T, censoring, direction, complete)


class Run:
    """One pass over a study's cells, which counts its sweeps to report progress."""

    def __init__(self, study: Study, markers: Markers, report: Callable[[float], None]) -> None:
        self.study, self.markers, self._report = study, markers, report
        self._done = 0
        self._expected = len(markers.values) * math.prod(study.shape)
        self._everyone: SortedMarkers | None = None

    def tick(self, sweeps: int) -> None:
        self._done += sweeps
        self._report(min(self._done / self._expected, 1.0))

    def expect_pairs(self, versus: np.ndarray | None, repeats: int = 1) -> None:
        """Allow for the sweeps that missing values will add, or refuse them."""
        if self.study.options.missing == "pairwise":
            sweeps = count_pairwise_sweeps(self._sorted(slice(None)), versus)
            sweeps *= repeats * math.prod(self.study.shape)
            check_sweeps(sweeps)
            self._expected += sweeps

    def cells(self, keep_influence: bool, keep_reference: bool = False) -> Iterator[Cell]:
        """Every marker keeps one direction through an outcome's groups and horizons."""
        study, direction = self.study, self.markers.direction.copy()
        references: dict[int, Panel] = {}

        def estimate(outcome: int, horizon: int, keep: bool, *ordered: Any) -> Panel:
            signs, estimator = direction[:, outcome], study.estimator(outcome, horizon)
            panel = estimate_panel(ordered[0], ordered[1], signs, estimator, keep, self.tick)
            if keep_reference and not signs.all():
                references[outcome] = panel
            direction[:, outcome] = panel.direction
            return panel

        longest_first = np.argsort(-study.horizons, axis=1, kind="stable")
        if "group" in study.dims and not direction.all():
            self._expected += direction.size
            for outcome, *ordered in self._outcomes(slice(None)):
                estimate(outcome, longest_first[outcome, 0], keep_reference, *ordered)
        for group, subjects in enumerate(study.groups):
            units = subjects
            if not isinstance(subjects, slice):
                units = np.unique(study.design.unit[subjects])
            for outcome, *ordered in self._outcomes(subjects):
                for horizon in longest_first[outcome].tolist():
                    panel = estimate(outcome, horizon, keep_influence, *ordered)
                    yield Cell((outcome, group, horizon), panel, references.get(outcome), units)

    def pairs(self, panel: Panel, versus: np.ndarray | None) -> Pairs:
        available = pair_available(panel, versus)
        self.tick(0)
        if self.study.options.missing != "pairwise":
            return available
        return pair_on_shared_subjects(panel, versus, available, self.tick)

    def _outcomes(
        self, subjects: np.ndarray | slice
    ) -> Iterator[tuple[int, SortedMarkers, SortedOutcome]]:
        markers = self._sorted(subjects)
        outcomes = in_threads(
            lambda outcome: self.study.sorted_outcome(outcome, subjects, self.markers.complete),
            range(self.study.shape[0]),
            worthwhile=markers.order.shape[1] > 20_000,
        )
        for number, outcome in enumerate(outcomes):
            yield number, markers, outcome

    def _sorted(self, subjects: np.ndarray | slice) -> SortedMarkers:
        if isinstance(subjects, slice) and self._everyone is not None:
            return self._everyone
        values, censoring, _, complete = self.markers
        values = values[:, subjects]
        if complete is not None:  # The others are absent, so all markers share one pattern.
            values = np.where(complete[subjects], values, np.nan)
        markers = sort_markers(values, None if censoring is None else censoring[:, subjects])
        if isinstance(subjects, slice):
            self._everyone = markers
        return markers


@contextmanager
def running(study: Study, markers: Markers, progress: Progress = False) -> Iterator[Run]:
    with reporting(progress, "Concordance") as report, serial_blas():
        yield Run(study, markers, report)
        report(1.0)
