"""The groups that head the columns of Table 1."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.checks import check_numbers
from concordwidgets.analysis.descriptive import classes
from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED, MOST_CLASSES
from concordwidgets.analysis.descriptive.markers import Marker, each_marker
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.data import layout
from concordwidgets.data.messages import as_entered, quote, unknown
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

NOT_KNOWN = "not known"
_ENDINGS = {CENSORED: "no event", EVENT: "event", COMPETING: "competing event"}


def groups_of(
    data: xr.Dataset, by: Hashable, sample: Described, groups: int, cuts: Any
) -> dict[str, np.ndarray]:
    """Each group's members, by its label. A group of under five subjects is not shown apart."""
    if not isinstance(by, Hashable):
        raise InputError(f"The table can be split by one column, not by {by!r}.")
    classes.check_groups(groups)
    levels = read_levels(data, by, cuts is not None)
    if isinstance(levels, Marker):
        weight = sample.present * sample.sampling(by).case_weights
        known = (weight > 0) & ~np.isnan(levels.values)
        at = None if cuts is None else check_numbers("cuts", cuts)
        codes = np.full(len(known), -1)
        try:
            codes[known], labels = classes.cut(levels.bounds(known), weight[known], groups, at)
        except InputError as why:
            raise InputError(f"{quote(by)} gives no groups. {why.problem}", *why.remedies) from None
    else:
        codes, labels = levels.codes, [str(as_entered(each)) for each in levels.categories]

    sizes = np.bincount(codes[sample.present & (codes >= 0)], minlength=len(labels))
    large = np.flatnonzero(sizes >= FEWEST_DESCRIBED)
    if len(large) > MOST_CLASSES or 2 * sizes[large].sum() <= sizes.sum():
        raise InputError(
            f"{quote(by)} makes {np.count_nonzero(sizes):,} groups, of which {len(large):,} have "
            f"{FEWEST_DESCRIBED} subjects or more. A table has room for {MOST_CLASSES} such "
            "groups, and describes no smaller one.",
            Remedy("choose a column with a few large groups", "by"),
        )
    members = {labels[k]: sample.present & (codes == k) for k in large}
    if np.count_nonzero(without := sample.present & (codes < 0)) >= FEWEST_DESCRIBED:
        members[f"({NOT_KNOWN})" if NOT_KNOWN in labels else NOT_KNOWN] = without
    return members


def is_measurement(data: xr.Dataset, by: Hashable) -> bool:
    """Whether a column has to be cut to give groups."""
    is_marker = by in data.get_index("biomarker") and by not in data.get_index("outcome")
    return is_marker or isinstance(read_levels(data, by, to_cut=False), Marker)


def read_levels(data: xr.Dataset, by: Any, to_cut: bool) -> pd.Categorical | Marker:
    """The column's categories, or its values if it is a measurement."""
    names = layout.covariate_names(data)
    markers, outcomes = data.get_index("biomarker"), data.get_index("outcome")
    if by in outcomes:
        k = outcomes.get_loc(by)
        values = data.variables["response"].values[:, k]
        if data["kind"].values[k] == layout.TIME_TO_EVENT:
            status = np.where(np.isnan(values), -1, data.variables["event"].values[:, k])
            levels = pd.Categorical.from_codes(status, [_ENDINGS[code] for code in range(3)])
            return _uncut(by, levels, to_cut)
        levels = classes.outcome_levels(data, k)
    elif by in markers:
        return each_marker(data.sel(biomarker=[by]), lambda marker: marker)[0]
    elif by in names:
        values = layout.covariate(data, by)
        if values.dtype.kind not in "fiu":
            return _uncut(by, layout.categories(data, by), to_cut)
        levels, values = classes.few_values(values), values.astype(float)
    else:
        raise unknown("column", by, [*names, *outcomes, *markers])
    return Marker(0, by, values, None) if levels is None or to_cut else levels


def _uncut(by: Any, levels: pd.Categorical, to_cut: bool) -> pd.Categorical:
    if to_cut:
        raise InputError(f"{quote(by)} is not a measurement, so it cannot be cut.")
    return levels
