"""The figures of the matrix and of the pair that is open."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from concordwidgets.data.times import YEAR, time_units
from concordwidgets.output.follow_up import timed_outcomes
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.comparison import drop_hidden
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings

VALUES, HORIZONS = "The pair's values", "The pair over horizons"
CURVE_POINTS = 14


def shows(state: State, found: Findings) -> Findings:
    """The result with its tests of pairs, and the figures of the open pair."""
    if (plan := state.scheduler.pairs.value) is None:
        return found
    return Findings([drop_hidden(state, plan.result)], _list_figures(state))


def compare_alone(view: Selection | None) -> Step | None:
    """The test of the open pair, where the pairs are too many to be tested together."""
    if view is None or view.pair is None or "versus" in view.result.dims:
        return None
    return view.compare_pair("pair")


def _list_figures(state: State) -> dict[str, Step]:
    if (view := Selection.of(state, paired=True)) is None or view.pair is None:
        return {}
    figures = {}
    if (result := compare_alone(view)) is None:
        result = view.step
        matrix = view.select_listed(result, biomarker=view.ordered, versus=view.columns)
        figures["Matrix of differences"] = call(
            "", "plots.pairs", matrix, **view.at, sort=state.sort == "c", top=None
        )
    figures["The pair's estimates"] = call("", "plots.pair", result, *view.pair, **view.at)
    if subjects := view.plan.observed:
        whom = [view.made.subgroup] if view.made.subgroup else []
        if view.groups:
            subjects = subgroups.step(subjects, {view.plan.options["by"]: [view.group]}, "group")
            whom.append(view.name_group(view.group))
        if whom:
            subjects = call("subjects", "as_slice", subjects, "; ".join(whom))
        horizon = view.horizon_used()
        until = {} if horizon is None else {"horizon": horizon}
        scatter = call("", "plots.scatter", subjects, *view.pair, view.outcome, **until)
        figures[VALUES] = scatter
    if curve := _compare_over_horizons(view, view.pair):
        figures[HORIZONS] = call("", "plots.horizons", curve, *view.pair, **view.at)
    return figures


def _compare_over_horizons(view: Selection, pair: tuple[Any, Any]) -> Step | None:
    """The step that compares the pair at round horizons, if the outcome is a time."""
    subjects = view.plan.observed
    if subjects is None or view.outcome not in timed_outcomes(subjects.run()):
        return None
    data, place = subjects.run().variables, view.state.labels("outcome").index(view.outcome)
    times = data["response"].values[data["event"].values[:, place] == 1, place]
    if not len(times := times[pd.notna(times)]):
        return None
    # Whole or half years, where there are enough of them.
    in_years = (
        time_units(subjects.run())[place] == "days" and times.max() >= CURVE_POINTS * YEAR / 2
    )
    unit = float(YEAR) if in_years else 1.0
    locator = MaxNLocator(CURVE_POINTS, steps=[1, 2, 2.5, 5, 10])
    ticks = unit * np.asarray(locator.tick_values(0, times.max() / unit))
    horizons = [float(f"{tick:.10g}") for tick in ticks if tick >= times.min()]
    if view.made.censoring_by:  # A small censoring group may allow no later horizon.
        end = view.horizon_used() or 0.0
        horizons = [*(time for time in horizons if time < end), end]
    directions = view.of_markers("direction")[view.places([*pair])]
    signs = dict(zip(pair, map(int, directions), strict=True))
    return view.compare_pair("curve", direction=signs, horizon=horizons)
