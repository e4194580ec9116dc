"""The line that says on whom the results on show rest."""

import numpy as np
import xarray as xr

from concordwidgets.output import wording
from concordwidgets.output.follow_up import timed_outcomes
from concordwidgets.output.results import provenance
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.model.state import State


def describe_count(state: State, compared: bool) -> str:
    """Count the subjects in the open tab's own result, or in the comparison if it is `compared`."""
    if (data := state.data) is None:
        return ""
    rules = subgroups.in_any_group(data, state.by, state.subgroup)
    within, everyone = (
        f" ({subgroups.describe(data, rules)})" if rules else "",
        data.sizes["subject"],
    )
    if not compared:
        kept = subgroups.members(data, rules).sum()
        return f"{kept:,} of {everyone:,} subjects are in the subgroup{within}" if rules else ""
    if (view := Selection.of(state)) is None:
        return ""
    result = own_result(state, "n", "events") or view.result
    if view.outcome not in result.indexes["outcome"] or "band" in result.dims:  # of curves
        return ""
    place = result.indexes["outcome"].get_loc(view.outcome)
    n, events = (
        _format_range(result.variables[name].isel(outcome=place)) for name in ("n", "events")
    )
    text = f"n = {n}" if n == f"{everyone:,}" else f"n = {n} of {everyone:,}"
    if view.outcome in timed_outcomes(data):
        text += f", {events} events"
    if " to " in n + events:
        text += ", by marker"
    if imputed := provenance(result).imputation:
        text += f", pooled over {imputed['m']} imputations"
    return text + wording.subgroup(result)


def own_result(state: State, *variables: str) -> xr.Dataset | None:
    """The first result of the open tab's own work that has these variables by outcome."""
    steps = state.findings(state.tab).results if state.tab in state.scheduler.own else []
    results = (step.run() for step in steps)
    return next((x for x in results if all(name in x for name in ("outcome", *variables))), None)


def _format_range(counts: xr.Variable) -> str:
    """The count, or its range where markers with missing values have fewer."""
    values = np.nan_to_num((counts.sum("group") if "group" in counts.dims else counts).values)
    least, most = values.min(), values.max()
    return f"{most:,.0f}" if least == most else f"{least:,.0f} to {most:,.0f}"
