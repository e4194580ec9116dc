"""What every result records of its data: the labels and units, and who was left out and why.

A subject is counted once, at the first of these steps that it fails:

    in the file > read > in the subgroup > weight > outcome > covariates > marker
"""

import inspect
import json
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data import layout
from concordwidgets.data.imputed import IMPUTATION, is_imputed
from concordwidgets.data.intake import read_intake
from concordwidgets.data.labels import read_labels
from concordwidgets.data.survey import WEIGHT, design_variables

SOURCE_ATTR = "source"  # where the data came from, in words, for a report's Methods
FLOW_ATTR = "flow"
OUTCOME_DIMS, MARKER_DIMS = ("outcome", "response"), ("biomarker", "predictor")

Analysis = TypeVar("Analysis", bound=Callable[..., Any])


@dataclass(frozen=True)
class Flow:
    """Counts of subjects, from the file to the analysis."""

    in_file: int
    not_read: dict[str, int]  # rows that gave no subject, by the reason in words
    not_joined: int  # subjects without a row of assays. They stay, and lack those markers.
    unmatched_samples: int  # rows of assays without a subject
    outside_subgroup: int
    without_weight: int
    # By outcome: those without it, and then those without a covariate.
    by_outcome: dict[str, list[int]]
    # By each marker that anyone lacks, a count for each outcome. A lazy result has None.
    without_marker: dict[str, list[int]] | None
    each_marker: bool  # whether markers have results of their own
    covariates: list[str]  # those that anyone lacks
    groups: int  # of `by=`


def read_flow(result: xr.Dataset) -> Flow | None:
    """None for a result that was saved before results recorded it, or joined from several."""
    if FLOW_ATTR not in result.attrs or result.attrs.get("joined"):
        return None
    return Flow(**json.loads(result.attrs[FLOW_ATTR]))


def records_subjects(*needs: str, each_marker: bool = True) -> Callable[[Analysis], Analysis]:
    """Make an analysis record its data's labels and units, and the flow of its subjects.

    `needs` are the attrs of its result that list the variables which every subject must have. With
    `each_marker`, a marker's own result leaves out whoever lacks that marker.
    """

    def decorate(analysis: Analysis) -> Analysis:
        place = list(inspect.signature(analysis).parameters).index("data")

        @wraps(analysis)
        def run(*arguments: Any, **options: Any) -> Any:
            result = analysis(*arguments, **options)
            data = arguments[place] if len(arguments) > place else options["data"]
            needed = [name for attr in needs for name in _listed_in(result, attr)]
            flow = _count_flow(data, result, needed, each_marker)
            # An analysis may have recorded more labels than its data have.
            result.attrs = read_labels(data).as_attrs() | result.attrs
            result.attrs[FLOW_ATTR] = json.dumps(vars(flow))
            if isinstance(source := data.attrs.get(SOURCE_ATTR), str):
                result.attrs[SOURCE_ATTR] = source
            return result

        return cast(Analysis, run)

    return decorate


def _listed_in(result: Any, attr: str) -> list[Any]:
    """The names in an attr that holds a list of them, or a mapping of such lists."""
    names = json.loads(result.attrs.get(attr, "[]"))
    return [name for each in names.values() for name in each] if isinstance(names, dict) else names


def _names_along(result: Any, dims: Iterable[str]) -> list[Hashable] | None:
    if isinstance(result, pd.DataFrame):  # from `describe`
        return None
    found = [result.get_index(dim).tolist() for dim in dims if dim in result.dims]
    return found[0] if found else None


def _count_flow(data: xr.Dataset, result: Any, needed: list[Any], each_marker: bool) -> Flow:
    # Every imputation has the same values filled in, and so the same gaps left.
    columns = _Columns(data.isel({IMPUTATION: 0}, drop=True) if is_imputed(data) else data)
    in_subgroup = columns.find_observed()
    weighted = in_subgroup & columns.find_weighted(_listed_in(result, "weights"))
    gaps = {name: columns.find_missing(name) & weighted for name in needed}
    without_covariate = np.any([np.zeros_like(weighted), *gaps.values()], axis=0)

    by_outcome, remaining = {}, []
    for outcome in _names_along(result, OUTCOME_DIMS) or columns.outcomes:
        kept, counts = weighted, []
        for fails in (columns.find_missing(outcome), without_covariate):
            counts.append(int(np.count_nonzero(kept & fails)))
            kept = kept & ~fails
        by_outcome[str(outcome)] = counts
        remaining.append(kept)

    markers = (_names_along(result, MARKER_DIMS) if each_marker else None) or []
    together = result.attrs.get("missing") == "complete"
    unread = bool(markers) and columns.lazy and bool(result.chunks)
    intake, subjects = read_intake(data), len(weighted)
    if intake and intake.subjects < subjects:  # Datasets were put together.
        intake = None
    return Flow(
        in_file=intake.rows if intake else subjects,
        not_read=dict(intake.left_out) if intake else {},
        not_joined=intake.without_assays if intake else 0,
        unmatched_samples=intake.unmatched_samples if intake else 0,
        outside_subgroup=(intake.subjects if intake else subjects) - int(in_subgroup.sum()),
        without_weight=int(in_subgroup.sum() - weighted.sum()),
        by_outcome=by_outcome,
        without_marker=None if unread else columns.count_without(markers, remaining, together),
        each_marker=bool(markers),
        covariates=[str(name) for name, missing in gaps.items() if missing.any()],
        groups=len(_names_along(result, ["group"]) or []),
    )


class _Columns:
    """Any marker, outcome or covariate by its name."""

    def __init__(self, data: xr.Dataset) -> None:
        tables = {name: data.variables[name] for name in ("marker", "response")}
        reshaped = any(table.dims != layout.DIMENSIONS[name] for name, table in tables.items())
        if reshaped or not set(layout.LABELLED) <= set(data.xindexes):
            data = layout.validate(data)  # which puts back what `sel` has dropped
        self.data = data
        self.markers = data.get_index("biomarker")
        self.outcomes = data.get_index("outcome").tolist()
        self.no_outcome = np.isnan(data.variables["response"].values)
        self.lazy = data.variables["marker"].chunks is not None

    def find_missing(self, name: Any) -> np.ndarray:
        if name in self.outcomes:
            return self.no_outcome[:, self.outcomes.index(name)]
        if name in self.markers:
            return np.isnan(self.data.variables["marker"][:, self.markers.get_loc(name)].values)
        if name in layout.covariate_names(self.data):
            return np.asarray(pd.isna(layout.covariate(self.data, name)))
        return np.zeros(len(self.no_outcome), bool)  # derived by the analysis itself

    def find_observed(self) -> np.ndarray:
        """`where` leaves a subject outside the subgroup with no status, outcome or marker."""
        if layout.BLANKED_ATTR not in self.data.attrs:
            event = self.data.variables.get("event")
            if event is None:
                return np.ones(len(self.no_outcome), bool)
            return ~event.isnull().all("outcome").values
        observed = ~self.no_outcome.all(axis=1)
        if not observed.all() and not self.lazy:
            rows = self.data.variables["marker"].values[~observed]
            observed[~observed] = ~np.isnan(rows).all(axis=1)
        return observed

    def find_weighted(self, names: list[str]) -> np.ndarray:
        if names:
            return np.asarray(pd.to_numeric(layout.covariate(self.data, names[0]), "coerce") > 0)
        if WEIGHT in design_variables(self.data):
            return np.asarray(self.data.variables[WEIGHT].values > 0)
        return np.ones(len(self.no_outcome), bool)

    def count_without(
        self, markers: list[Hashable], remaining: list[np.ndarray], together: bool
    ) -> dict[str, list[int]]:
        """Count the `remaining` subjects of each outcome who lack each marker, or any."""
        if not markers:
            return {}
        gaps = self.data.variables["marker"].isnull().values
        if together:
            gaps = np.broadcast_to(gaps.any(axis=1, keepdims=True), gaps.shape)
        counts = {}
        if gaps.any():
            by_marker = np.array([np.count_nonzero(gaps[kept], axis=0) for kept in remaining]).T
            counts = dict(zip(self.markers, by_marker.tolist(), strict=True))
        for name in set(markers).difference(self.markers):  # Any column can be a predictor.
            counts[name] = [int(np.sum(kept & self.find_missing(name))) for kept in remaining]
        return {str(name): counts[name] for name in markers if any(counts.get(name, ()))}
