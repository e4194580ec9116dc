"""From what was found for each marker and outcome to one labelled result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.provenance import Provenance, stamped
from concordwidgets.data.layout import OUTCOME_COORDINATES

Cell = dict[str, Any]  # by variable; one that does not apply is absent
_TEXT = ("note", "label", "shows", "category_name", "positive", "cutoff_note")


def assemble(
    data: xr.Dataset,
    cells: list[list[Cell]],
    dims: Mapping[str, tuple[str, ...]],
    by_outcome: Mapping[str, tuple[tuple[str, ...], Sequence[Any]]],
    made: Provenance,
    like: str,
) -> xr.Dataset:
    """Arrays on `dims` differ in length from cell to cell, and are padded with NaN or ""."""
    flat = [cell for row in cells for cell in row]
    pieces = {name: (own, [cell.get(name) for cell in flat]) for name, own in dims.items()}
    sizes = {dim: 1 for own in dims.values() for dim in own}
    for own, arrays in (*pieces.values(), *by_outcome.values()):
        for array in (array for array in arrays if array is not None):
            sizes |= {dim: max(sizes[dim], n) for dim, n in zip(own, np.shape(array), strict=True)}

    def padded(name: str, outer: tuple[str, ...], own: tuple[str, ...], arrays: Any) -> tuple:
        shape = [sizes[dim] for dim in own]
        blank = np.array("", object) if name in _TEXT else np.nan
        whole = np.full([len(arrays), *shape], blank)
        for k, array in enumerate(arrays):
            if array is not None:
                filled = [slice(k, k + 1), *(slice(size) for size in np.shape(array))]
                whole[tuple(filled)] = array
        whole = whole.astype(str) if name in _TEXT else whole
        return (*outer, *own), whole.reshape([data.sizes[dim] for dim in outer] + shape)

    cell_dims = ("biomarker", "outcome")
    coords: dict[str, Any] = {dim: data[dim].variable for dim in cell_dims}
    coords |= {name: data.variables[name] for name in OUTCOME_COORDINATES if name in data.variables}
    coords |= {dim: np.arange(1, size + 1) for dim, size in sizes.items()}
    coords |= {name: padded(name, ("outcome",), *each) for name, each in by_outcome.items()}
    variables = {name: padded(name, cell_dims, *each) for name, each in pieces.items()}
    return stamped(xr.Dataset(variables, coords, made.attrs()), like)
