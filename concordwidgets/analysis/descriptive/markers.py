"""The markers of a dataset, read one at a time, and the numbers that an option gives each."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.checks import check_numbers
from concordwidgets.data.limits import refuse_reversed
from concordwidgets.data.messages import unknown
from concordwidgets.engine.descriptive.classes import Bounds
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress, report_progress
from concordwidgets.runtime.threads import blocks, in_threads

Value = TypeVar("Value")


class Marker(NamedTuple):
    place: int
    name: Hashable
    values: np.ndarray
    sides: np.ndarray | None  # -1 under a limit and 1 over it

    def bounds(self, subjects: np.ndarray) -> Bounds:
        sides = None if self.sides is None else self.sides[subjects]
        return Bounds.of(self.values[subjects], sides)


def iterate_markers(data: xr.Dataset) -> Iterator[Marker]:
    """Give every marker in turn, with only a block of them in memory at a time."""
    names, subjects = data["biomarker"].values, data.sizes["subject"]
    marker, censoring = data.variables["marker"], data.variables.get("marker_censoring")
    size = max(marker.chunks[1]) if marker.chunks else 2**21 // subjects
    for block in blocks(len(names), size):
        values, sides = marker[:, block].values, None
        if censoring is not None:
            sides = np.where(np.isnan(values), 0, np.nan_to_num(censoring[:, block].values))
            if marker.chunks:
                refuse_reversed(values, sides, names[block], censoring.attrs)
        for k, column in enumerate(np.ascontiguousarray(values.T)):
            limited = sides[:, k] if sides is not None and sides[:, k].any() else None
            yield Marker(block.start + k, names[block.start + k], column, limited)


def each_marker(
    data: xr.Dataset, work: Callable[[Marker], Value], progress: Progress = False, label: str = ""
) -> list[Value]:
    """Do `work` on every marker."""
    found = []
    with report_progress(progress, label) as report:
        for each in in_threads(
            work, iterate_markers(data), worthwhile=data.sizes["subject"] > 10_000
        ):
            found.append(each)
            report(len(found) / data.sizes["biomarker"])
    return found


def numbers_by_marker(given: Any, names: pd.Index, what: str) -> dict[Hashable, np.ndarray]:
    """Rising numbers from a mapping by marker, or from a list if there is only one marker."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        if len(names) > 1:
            raise InputError(
                f"Each marker has its own scale, so one list of {what} cannot serve them all.",
                Remedy("name the marker", what, f"{what}={{{names[0]!r}: {given!r}}}"),
            )
        given = {names[0]: given}
    for name in given:
        if name not in names:
            raise unknown("biomarker", name, names)
    return {name: check_numbers(what, each) for name, each in given.items()}
