"""From what was found for each marker and outcome to one labelled result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.provenance import Provenance, stamped
from concordwidgets.data.layout import OUTCOME_COORDINATES

Found = dict[str, Any]  # by variable; one that does not apply is absent
Dims = dict[str, tuple[str, ...]]  # by variable: those beside biomarker and outcome
_TEXT = ("note", "label", "shows", "category_name", "positive", "cutoff_note")


def estimate_names(name: str) -> list[str]:
    """The variables of an estimate, in the order of the rows that the engine gives."""
    return [name, f"{name}_se", f"{name}_low", f"{name}_high"]


def named(name: str, rows: np.ndarray) -> Found:
    return dict(zip(estimate_names(name), rows, strict=True))


def stacked(parts: Sequence[Found]) -> Found:
    """Each variable of the parts, along a new first axis."""
    return {name: np.array([part[name] for part in parts]) for name in parts[0]}


def labelled(
    data: xr.Dataset,
    made: Provenance,
    variable_dims: Dims,
    by_marker: list[list[Found]],
    coordinate_dims: Dims,
    by_outcome: Sequence[Found] = (),
) -> xr.Dataset:
    """`by_marker` has each marker's variables on each outcome, and `by_outcome` coordinates.

    Along their own dims they differ in length from cell to cell, and are padded with NaN or "".
    """
    cells, dims = [cell for row in by_marker for cell in row], variable_dims | coordinate_dims
    sizes = {dim: 1 for own in dims.values() for dim in own}
    for found in (*cells, *by_outcome):
        for name, array in found.items():
            for dim, size in zip(dims[name], np.shape(array), strict=True):
                sizes[dim] = max(sizes[dim], size)

    def padded(name: str, parts: Sequence[Found], *outer: str) -> tuple:
        shape = [sizes[dim] for dim in dims[name]]
        whole = np.full([len(parts), *shape], np.array("", object) if name in _TEXT else np.nan)
        for k, part in enumerate(parts):
            if name in part:
                whole[k : k + 1, *(slice(size) for size in np.shape(part[name]))] = part[name]
        whole = whole.astype(str) if name in _TEXT else whole
        return (*outer, *dims[name]), whole.reshape([data.sizes[dim] for dim in outer] + shape)

    kept = ("biomarker", "outcome", *OUTCOME_COORDINATES)
    coords: dict[str, Any] = {name: data.variables[name] for name in kept if name in data.variables}
    coords |= {dim: np.arange(1, size + 1) for dim, size in sizes.items()}
    coords |= {name: padded(name, by_outcome, "outcome") for name in coordinate_dims}
    variables = {name: padded(name, cells, "biomarker", "outcome") for name in variable_dims}
    return stamped(xr.Dataset(variables, coords, made.attrs()), like="note")
