"""A result of `regress` as tidy tables, from which its journal tables, words and figures follow."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.regression.cohort import Hazard
from concordwidgets.output.results import Grid, with_limits

# What the column `hazard` holds. It is there only where events compete.
HAZARDS = {
    Hazard.EVENT: "event",
    Hazard.COMPETING: "competing",
    Hazard.SUBDISTRIBUTION: "fine_gray",
}
SETTING = ("outcome", "group", "hazard", "fit")
_ESTIMATES = (*with_limits("coefficient", se=True), *with_limits("ratio"), "p", "joint_p")
_COUNTS = ("n", "events", "category_n", "category_events")
_INTERACTION = ("interaction_p", "interaction_p_adjusted")


def terms(result: xr.Dataset) -> pd.DataFrame:
    """Give a row for each term of each fit."""
    tests = ("curvature_p", "proportional_p", *_INTERACTION)
    names = (*_COUNTS, *_ESTIMATES, *(tests if "group" in result.coords else tests[:2]))
    return _gather(result, "", [], {name: name for name in names})


def checks(result: xr.Dataset) -> pd.DataFrame:
    """Give a row for each variable of each fit, with its tests."""
    rows = terms(result)
    keys = [name for name in (*SETTING, "variable") if name in rows]
    tests = ["joint_p", "curvature_p", "proportional_p"]
    return rows.drop_duplicates(keys)[[*keys, "model", *tests]].reset_index(drop=True)


def periods(result: xr.Dataset) -> pd.DataFrame:
    """Give a row for each term in each period; none without `periods=`."""
    names = {name: f"period_{name}" for name in (*_COUNTS, *_ESTIMATES)}
    return _gather(result, "period_", ["period", "period_start", "period_end"], names)


def subgroups(result: xr.Dataset) -> pd.DataFrame:
    """Give a row for the first term in each subgroup; none without `subgroups=`."""
    names = {name: f"subgroup_{name}" for name in (*_COUNTS, *_ESTIMATES)}
    names |= {name: name for name in _INTERACTION}
    rows = _gather(result, "subgroup_", ["subgroup", "factor", "factor_level"], names)
    shown = rows["coefficient"].notna() | (rows["note"] != "")
    return rows[rows["variable"].isin(rows["variable"][shown])].reset_index(drop=True)


def _gather(
    result: xr.Dataset, section: str, labels: Sequence[str], names: Mapping[str, str]
) -> pd.DataFrame:
    """Read one section's variables for each hazard. The first of the `labels` is its dimension."""
    dims = ["outcome", *(["group"] if "group" in result.coords else []), "fit", *labels[:1], "term"]
    described = [*labels[1:], "variable", "level", "is_reference", "model"]
    if section and labels[0] not in result.coords:
        return pd.DataFrame(columns=[*dims, *described, *names, "note"])
    grid, parts = Grid(result, *dims), []
    for prefix, hazard in HAZARDS.items():
        if prefix and f"{prefix}{section}note" not in result:
            continue
        # An outcome without this hazard or period has no count, and `where` blanks a note.
        keep = pd.notna(grid[f"{prefix}{section}n"]) & pd.notna(grid[f"{prefix}{section}note"])
        keep &= grid["included"]
        rows = grid.frame(described, keep)
        for name, stored in {**names, "note": f"{section}note"}.items():
            rows[name] = grid[prefix + stored][keep] if prefix + stored in result else np.nan
        rows.insert(dims.index("fit"), "hazard", hazard)
        # A run of rows shares an outcome and a group, and its hazards follow one another.
        places = np.nonzero(keep)[: dims.index("fit")]
        parts.append(rows.set_axis(np.ravel_multi_index(places, grid.shape[: len(places)])))
    rows = pd.concat([each for each in parts if len(each)] or parts[:1])
    rows = rows.sort_index(kind="stable").reset_index(drop=True)
    return rows if (rows["hazard"] != HAZARDS[Hazard.EVENT]).any() else rows.drop(columns="hazard")


def last_fit(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the fit that a finding rests on: the multivariable one, or the last named model."""
    return rows[rows["fit"] == rows["fit"].iloc[-1]] if len(rows) else rows
