"""Reading markers one at a time, and naming the classes and categories of a column."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.checks import check_numbers
from concordwidgets.data.limits import refuse_reversed
from concordwidgets.data.messages import plain, unknown
from concordwidgets.engine.descriptive.classes import MOST_UNKNOWN, UNKNOWN, Bounds
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.threads import blocks, in_threads

Value = TypeVar("Value")

FEWEST = 5  # subjects in a group, whose summary would otherwise be nearly their own values
MOST_GROUPS = 12
FEW_VALUES = 6  # a column with no more distinct numbers than this holds categories


class Marker(NamedTuple):
    place: int
    name: Hashable
    values: np.ndarray
    sides: np.ndarray | None  # -1 under a limit and 1 over it

    def bounds(self, subjects: np.ndarray) -> Bounds:
        return Bounds.of(
            self.values[subjects], None if self.sides is None else self.sides[subjects]
        )


def each_marker(data: xr.Dataset, work: Callable[[Marker], Value]) -> Iterator[Value]:
    """`work` on every marker in turn, with only a block of them in memory at a time."""
    names, subjects = data["biomarker"].values, data.sizes["subject"]
    marker, censoring = data.variables["marker"], data.variables.get("marker_censoring")

    def read() -> Iterator[Marker]:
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

    return in_threads(work, read(), worthwhile=subjects > 10_000)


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


def check_groups(groups: Any) -> None:
    if not isinstance(groups, int | np.integer) or not 2 <= groups <= MOST_GROUPS:
        raise InputError(
            f"A marker can be cut into 2 to {MOST_GROUPS} groups, not {groups!r}.",
            Remedy("name the values at which groups start", "cuts"),
        )


class CannotCut(InputError):
    """A column gives no usable groups."""


def cut(
    marker: Bounds, weight: np.ndarray, groups: int, cuts: np.ndarray | None
) -> tuple[np.ndarray, list[str]]:
    """Each value's class, or UNKNOWN where its limit leaves that open, and the classes' names."""
    if cuts is None:
        cuts = marker.even_cuts(groups, weight)
    if not 0 < len(cuts) < MOST_GROUPS:
        raise CannotCut("There are too many cuts." if len(cuts) else "The values do not vary.")
    classes = marker.classes(cuts)
    if (open_ := classes == UNKNOWN).mean() > MOST_UNKNOWN:
        raise CannotCut(
            f"A cut lies beyond the limit of {open_.sum():,} values, whose group is not known.",
            Remedy("cut within the measured range", "cuts"),
        )
    values = np.unique(marker.low) if len(cuts) == 1 else ()
    if len(values) == 2 and (marker.low == marker.high).all() and classes.min() < classes.max():
        return classes, [str(plain(marker.precision(each))) for each in values]
    middle = [
        f"{from_cut(low).removeprefix('≥')} to {under_cut(high)}" for low, high in pairwise(cuts)
    ]
    return classes, [under_cut(cuts[0]), *middle, from_cut(cuts[-1])]


def from_cut(cut: float) -> str:
    """Such as "≥5"; or ">5", for a cut just past the limit 5."""
    text = f"{cut:z.15g}"
    return f">{text}" if np.nextafter(cut, -np.inf) == float(text) else f"≥{text}"


def under_cut(cut: float) -> str:
    return from_cut(cut).translate(str.maketrans("≥>", "<≤"))


def few_values(values: np.ndarray, most: int = FEW_VALUES) -> pd.Categorical | None:
    """Numbers as categories, if no more than `most` of them are distinct."""
    for part in (values[: 10 * most], values):  # Most columns show their variety at once.
        seen = np.unique(part[~np.isnan(part)])
        if len(seen) > most:
            return None
    codes = np.where(np.isnan(values), -1, np.searchsorted(seen, values))
    return pd.Categorical.from_codes(codes, [str(plain(each)) for each in seen])


def outcome_levels(data: xr.Dataset, outcome: int) -> pd.Categorical | None:
    """An uncensored outcome's grades under their own names, or None if it is a measurement."""
    values = data.variables["response"].values[:, outcome]
    names = json.loads(data["levels"].values[outcome] or "[]") if "levels" in data.coords else []
    if names and np.isin(values[~np.isnan(values)], range(len(names))).all():
        codes = np.nan_to_num(values, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, [str(plain(each)) for each in names])
    return few_values(values)
