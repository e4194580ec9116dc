"""A column as named classes: a measurement that is cut, or numbers with few values."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.messages import as_entered
from concordwidgets.engine.descriptive.classes import MOST_UNKNOWN, UNKNOWN, Bounds
from concordwidgets.runtime.errors import InputError, Remedy

FEWEST_DESCRIBED = 5  # subjects, whose summary would otherwise be nearly their own values
MOST_CLASSES = 12
FEW_VALUES = 6  # a column with no more distinct numbers than this holds categories


def check_groups(groups: Any) -> None:
    if not isinstance(groups, int | np.integer) or not 2 <= groups <= MOST_CLASSES:
        raise InputError(
            f"A marker can be cut into 2 to {MOST_CLASSES} groups, not {groups!r}.",
            Remedy("name the values at which groups start", "cuts"),
        )


def cut(
    marker: Bounds, weight: np.ndarray, groups: int, cuts: np.ndarray | None
) -> tuple[np.ndarray, list[str]]:
    """Each value's class, or UNKNOWN where its limit leaves that open, and the classes' names."""
    if cuts is None:
        cuts = marker.even_cuts(groups, weight)
    if not 0 < len(cuts) < MOST_CLASSES:
        raise InputError("There are too many cuts." if len(cuts) else "The values do not vary.")
    classes = marker.classes(cuts)
    if (open_ := classes == UNKNOWN).mean() > MOST_UNKNOWN:
        raise InputError(
            f"A cut lies beyond the limit of {open_.sum():,} values, whose group is not known.",
            Remedy("cut within the measured range", "cuts"),
        )
    values = np.unique(marker.low) if len(cuts) == 1 else ()
    if len(values) == 2 and (marker.low == marker.high).all() and classes.min() < classes.max():
        return classes, [str(as_entered(marker.precision(each))) for each in values]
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
    return pd.Categorical.from_codes(codes, [str(as_entered(each)) for each in seen])


def outcome_levels(data: xr.Dataset, outcome: int) -> pd.Categorical | None:
    """An uncensored outcome's grades under their own names, or None if it is a measurement."""
    values = data.variables["response"].values[:, outcome]
    names = json.loads(data["levels"].values[outcome] or "[]") if "levels" in data.coords else []
    if names and np.isin(values[~np.isnan(values)], range(len(names))).all():
        codes = np.nan_to_num(values, nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, [str(as_entered(each)) for each in names])
    return few_values(values)
