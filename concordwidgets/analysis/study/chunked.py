"""A dataset's markers in chunks, each of which a dask task loads as `Markers`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import xarray as xr

from concordwidgets.analysis.chunks import join_chunks, share_between_tasks, whole
from concordwidgets.analysis.study.axes import Place
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Study
from concordwidgets.data.limits import refuse_reversed


class Piece(NamedTuple):
    """Some markers: their numbers in the dataset, and the task that loads them."""

    numbers: np.ndarray
    markers: Any


class ChunkedMarkers:
    def __init__(self, study: Study, data: xr.Dataset) -> None:
        self.study, self.shared_study = study, share_between_tasks(study)
        self._values = data.variables["marker"].data.rechunk({0: -1})
        self._censoring, self._limit_attrs = None, {}
        if "marker_censoring" in data.variables:
            censoring = da.asarray(data.variables["marker_censoring"].data)
            self._censoring = censoring.rechunk(self._values.chunks)
            self._limit_attrs = data.variables["marker_censoring"].attrs
        self._complete = None
        if study.options.missing == "complete":
            self._complete = whole(~da.isnan(self._values).any(axis=1))
        numbers = np.split(np.arange(len(study.biomarkers)), np.cumsum(self._values.chunks[1])[:-1])
        self.pieces = self._load(numbers, self._values, self._censoring)

    def recorded(self, data: xr.Dataset) -> dict[str, Any]:
        """The fields of a result's provenance that are known before any marker is read."""
        unknown = {} if self._complete is None else {"subjects": None, "clusters": None}
        return self.study.recorded(data) | unknown

    def some(self, numbers: np.ndarray) -> Piece:
        chosen = [
            None if array is None else array[:, numbers].rechunk(-1)
            for array in (self._values, self._censoring)
        ]
        return self._load([numbers], *chosen)[0]

    def joined(self, tasks: Sequence[Any], blank: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """Join the tasks of the pieces, whose stacked arrays are like those in `blank`."""
        lengths = [len(piece.numbers) for piece in self.pieces]
        return join_chunks(tasks, lengths, blank, axis=len(Place._fields))

    def _load(self, numbers: list[np.ndarray], values: Any, censoring: Any) -> list[Piece]:
        sides = [None] * len(numbers) if censoring is None else censoring.to_delayed()[0]
        load, study = dask.delayed(_markers), self.shared_study
        return [
            Piece(rows, load(study, rows, block, side, self._complete, self._limit_attrs))
            for rows, block, side in zip(numbers, values.to_delayed()[0], sides, strict=True)
        ]


def _markers(
    study: Study,
    numbers: np.ndarray,
    values: np.ndarray,
    censoring: np.ndarray | None,
    complete: np.ndarray | None,
    limit_attrs: dict[Any, Any],
) -> Markers:
    if censoring is not None:
        refuse_reversed(values, censoring, study.biomarkers[numbers], limit_attrs)
    return Markers(values, censoring, study.direction[numbers], complete, numbers)
