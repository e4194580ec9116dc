"""The axes along which an analysis is repeated, and the labels that its result takes from them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from xarray.indexes import PandasIndex

from concordwidgets.analysis.provenance import Provenance, stamp_for
from concordwidgets.data.layout import as_index

Arrays = dict[str, np.ndarray]


Variables = dict[str, xr.Variable]


class Place(NamedTuple):
    """Where a cell stands. A stacked array has these as its first three axes."""

    outcome: int
    group: int
    horizon: int


@dataclass(frozen=True)
class Axes:
    """The outcomes, groups and horizons of a study, which label its result."""

    shape: Place  # the size of each axis
    dims: tuple[str, ...]  # those that a result shows: a group or a horizon only if asked for
    labels: dict[Hashable, xr.Variable]  # the data's own, on biomarker and outcome
    added: dict[Hashable, xr.Variable]  # those of the groups, horizons and estimands
    indexes: dict[Hashable, xr.Index]  # of both, which xarray is slow to build again

    def values(self, dim: str) -> np.ndarray:
        return (self.added[dim] if dim in self.added else self.labels[dim]).values

    def stack(self, by_cell: Mapping[Place, Any]) -> np.ndarray:
        arrays = [np.asarray(array) for array in by_cell.values()]
        if len(arrays) == 1:
            return arrays[0][None, None, None]
        shape = np.broadcast_shapes(*{array.shape for array in arrays})
        stacked = np.empty((*self.shape, *shape), np.result_type(*{a.dtype for a in arrays}))
        for place, array in zip(by_cell, arrays, strict=True):
            stacked[*place, ...] = array
        return stacked

    def stack_each(self, by_cell: Mapping[Place, Mapping[str, Any]]) -> Arrays:
        names = next(iter(by_cell.values()))
        return {name: self.stack({k: cell[name] for k, cell in by_cell.items()}) for name in names}

    def variable(self, stacked: Any, *dims: str) -> xr.Variable:
        """Label a stacked array: its own `dims` first, then the axes that are shown."""
        return self.variables({"": stacked}, *dims)[""]

    def variables(self, stacked: Mapping[str, Any], *dims: str) -> Variables:
        """Label several stacked arrays that have the same `dims` of their own."""
        shown = tuple(slice(None) if dim in self.dims else 0 for dim in Place._fields)
        names, first = (*dims, *self.dims), len(self.dims)
        order = (*range(first, len(names)), *range(first))
        arrays = {name: array[shown].transpose(order) for name, array in stacked.items()}
        return {name: xr.Variable(names, array) for name, array in arrays.items()}

    def result(
        self,
        provenance: Provenance,
        variables: Mapping[str, xr.Variable],
        **new_dims: np.ndarray,
    ) -> xr.Dataset:
        """The Dataset, with the labels of the dimensions that its variables have."""
        used = {dim for variable in variables.values() for dim in variable.dims} | {"outcome"}
        added, indexes = dict(self.added), dict(self.indexes)
        for dim, labels in new_dims.items():
            indexes[dim] = index_of(dim, labels)
            added |= indexes[dim].create_variables()
        taken = {*variables, *added}
        coords: dict[Hashable, xr.Variable] = {
            # A user's annotation gives way to a name of the result, and is kept beside it.
            f"{name}_" if name in taken else name: label
            for name, label in self.labels.items()
            if label.dims[0] in used
        }
        coords, attrs = coords | added, provenance.attrs()
        if (main := variables.get("c", variables.get("n"))) is not None:
            by_dim = {dim: indexes[dim].to_pandas_index() for dim in main.dims if dim in indexes}
            variables = {**variables, **stamp_for(attrs, main, by_dim)}
        indexes = {dim: index for dim, index in indexes.items() if dim in coords}
        return xr.Dataset(variables, xr.Coordinates(coords, indexes), attrs)


def index_of(dim: str, labels: np.ndarray) -> PandasIndex:
    return PandasIndex(as_index(labels, dim), dim)
