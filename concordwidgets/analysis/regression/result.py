"""From the pooled numbers of `regress` to its labelled result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.provenance import Provenance, as_json
from concordwidgets.analysis.regression.cohort import Hazard, Place
from concordwidgets.analysis.regression.fits import Found
from concordwidgets.analysis.regression.plan import Plan
from concordwidgets.analysis.regression.rows import term_coordinates
from concordwidgets.data import layout
from concordwidgets.engine.inference.multiplicity import adjust
from concordwidgets.engine.inference.wald import Estimate, infer, largest_p

Arrays = dict[str, tuple[tuple[str, ...], np.ndarray]]

# The dimensions of what a fit finds, where they are not those of a value for each row.
_OWN_DIMS = {
    **dict.fromkeys(["n", "events"], ()),
    **dict.fromkeys(["curve", "trend"], ("term", "point")),
    "trend_time": ("point",),
}
_ORDER = ("fit", "outcome", "group", "subgroup", "period")  # of the dimensions that follow those


@dataclass(frozen=True, kw_only=True)
class RegressionProvenance(Provenance):
    terms: Sequence[str] = as_json()
    models: Mapping[str, Sequence[str]] | None = as_json(None)  # each named model's terms
    errors: str = "larger"
    horizon: Any = as_json(None)  # as it was asked for; `horizon_used` has the times
    censoring_by: Sequence[str] = as_json()
    delayed_entry: Sequence[str] = as_json()  # the outcomes that have it
    limited: Mapping[str, int] | None = as_json(None)  # each term's values beyond a limit
    with_rare: Sequence[str] = as_json()  # the terms that have categories too rare to be named


def label_dimensions(data: xr.Dataset, plan: Plan) -> dict[str, Any]:
    """Give the result's coordinates."""
    kept = ("outcome", *layout.OUTCOME_COORDINATES)
    coords = term_coordinates(data, list(plan.variables.values())) | plan.subgroups.coordinates()
    coords |= {name: data.variables[name] for name in kept if name in data.variables}
    included = np.zeros((plan.rows, len(plan.asked.fits)), np.bool_)
    for number, models in enumerate(plan.asked.fits.values()):
        for name in {name for held in models for name in held}:
            included[plan.variables[name].rows, number] = True
    coords |= {
        "fit": list(plan.asked.fits),
        "included": (("term", "fit"), included),
        "model": ("outcome", plan.models),
        "horizon_used": ("outcome", np.where(np.isinf(plan.until), np.nan, plan.until)),
    }
    if plan.groups is not None:
        coords["group"] = layout.as_index(pd.Series(list(plan.groups)).to_numpy(), "group")
    if count := max(map(len, plan.periods)):
        starts, ends = np.full((2, len(plan.until), count + 1), np.nan)
        for k, cuts in enumerate(plan.periods):
            if cuts:
                starts[k, : len(cuts) + 1], ends[k, : len(cuts) + 1] = (
                    [0, *cuts],
                    [*cuts, plan.until[k]],
                )
        coords["period"] = np.arange(1, count + 2)
        coords["period_start"] = ("outcome", "period"), starts
        coords["period_end"] = ("outcome", "period"), ends
    return coords


def infer_all(found: Found, sizes: Mapping[Any, int], plan: Plan, level: float) -> Arrays:
    """Give limits and p-values, and gather them in arrays of these `sizes`."""
    arrays: Arrays = {}
    for place, numbers in found.items():
        at = {dim: k for dim, k in place._asdict().items() if dim != "hazard" and k is not None}
        is_ratio = plan.models[place.outcome] != LEAST_SQUARES
        for name, value in numbers.items():
            own_dims = _OWN_DIMS.get(name, ("term",))
            dims = (*own_dims, *(dim for dim in _ORDER if dim in at))
            parts = _infer(name, value, plan, is_ratio, level)
            for part, array in parts.items():
                if (key := _name_at(place, part)) not in arrays:
                    blank = np.array("", object) if part == "note" else np.nan
                    arrays[key] = dims, np.full([sizes[dim] for dim in dims], blank)
                arrays[key][1][*(at.get(dim, slice(None)) for dim in dims)] = array
    return arrays


def _name_at(place: Place, name: str) -> str:
    """Give a name such as "competing_period_ratio". `interaction_p` serves subgroups too."""
    section = ""
    if place.period is not None:
        section = "period_"
    elif place.subgroup is not None and name != "interaction_p":
        section = "subgroup_"
    return f"{place.hazard}{section}{name}"


def _infer(name: str, value: Any, plan: Plan, is_ratio: bool, level: float) -> dict[str, Any]:
    if isinstance(value, Mapping):  # The tests of each variable, of which the largest p counts.
        p = np.full(plan.rows, np.nan)
        for tested, tests in value.items():
            p[plan.variables[tested].rows] = largest_p(tests)
        return {f"{name}_p": p}
    if not isinstance(value, Estimate):
        return {name: value}
    inferred = infer(value, level)
    if name != "coefficient":
        return {name: inferred.value, f"{name}_low": inferred.low, f"{name}_high": inferred.high}
    ratios = {part: x if is_ratio else np.nan for part, x in inferred.ratios("ratio").items()}
    return inferred.named(name) | ratios | {"df": inferred.df, "p": inferred.p}


def correct_interactions(arrays: Arrays, plan: Plan, correction: str) -> int:
    """Add `interaction_p_adjusted`, and give the size of the largest family.

    The tests of one fit and hazard are a family. A variable's rows repeat its test, and so do a
    factor's subgroups, so only the first of each is counted.
    """
    variables, factors, largest = plan.variables.values(), plan.subgroups.factor, 0
    first_rows = [x.first_row for x in variables for _ in range(x.first_row, x.rows.stop)]
    first_subgroups = [factors.index(name) for name in factors]
    for hazard in Hazard:
        if f"{hazard}interaction_p" not in arrays:
            continue
        dims, p = arrays[f"{hazard}interaction_p"]  # term x fit x outcome, and any subgroup
        rows, repeated_rows = np.unique(first_rows, return_inverse=True)
        distinct = p[rows]
        if "subgroup" in dims:
            subgroups, repeated_subgroups = np.unique(first_subgroups, return_inverse=True)
            distinct = distinct[..., subgroups]
        for family in distinct.swapaxes(0, 1):
            largest = max(largest, int(np.isfinite(family).sum()))
            family[...] = adjust(family.ravel(), correction).reshape(family.shape)
        if "subgroup" in dims:
            distinct = distinct[..., repeated_subgroups]
        arrays[f"{hazard}interaction_p_adjusted"] = dims, distinct[repeated_rows]
    return largest
