"""From what was found for each column, outcome and group to one labelled result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Found = dict[str, Any]  # by variable; one that does not apply is absent
Dims = Mapping[str, tuple[str, ...]]  # by variable: its own dimensions
_TEXT = ("note", "label", "shows", "category_name")


def estimate_names(name: str) -> list[str]:
    """The variables of an estimate: its value, standard error and limits."""
    return [name, f"{name}_se", f"{name}_low", f"{name}_high"]


def measure_sizes(parts: Sequence[Found], dims: Dims) -> dict[str, int]:
    """The length of each dimension in the part where it is longest, and at least 1."""
    sizes = {dim: 1 for own in dims.values() for dim in own}
    for name, own in dims.items():
        for shape in (
            {np.shape(part[name]) for part in parts if part.get(name) is not None} if own else ()
        ):
            sizes |= {dim: max(sizes[dim], size) for dim, size in zip(own, shape, strict=True)}
    return sizes


def stack_parts(
    parts: Sequence[Found], outer: Mapping[str, int], dims: Dims, sizes: Mapping[str, int]
) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    """Each variable on the `outer` dimensions and its own, padded with NaN or ""."""
    variables = {}
    for name, own in dims.items():
        shape = tuple(sizes[dim] for dim in own)
        whole = np.full((len(parts), *shape), np.array("", object) if name in _TEXT else np.nan)
        for k, part in enumerate(parts):
            if (values := part.get(name)) is not None:
                corner: Any = (k, *map(slice, np.shape(values)))
                whole[corner] = values
        whole = whole.astype(str) if name in _TEXT else whole
        variables[name] = (*outer, *own), whole.reshape(*outer.values(), *shape)
    return variables
