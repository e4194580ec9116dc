"""The figures of the matrix and of the pair that is open."""

from typing import Any

import pandas as pd
from matplotlib.ticker import MaxNLocator

from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.selection import Selection, timed_outcomes
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call, part

CURVE_POINTS = 14


def figures(state: State, top: int | None = None) -> dict[str, Step]:
    if (view := Selection.of(state)) is None or view.pair is None:
        return {}
    result = view.plan.result
    matrix = view.listed(result, biomarker=view.ordered, versus=view.columns)
    figures = {
        "Matrix of differences": call(
            "", "plots.pairs", matrix, **view.at, sort=state.sort == "c", top=top
        ),
        "The pair's estimates": call("", "plots.pair", result, *view.pair, **view.at),
    }
    if subjects := view.subjects():
        if whom := view.whom():
            subjects = call("subjects", "as_slice", subjects, whom)
        horizon = view.horizon_used(view.outcome, view.group)
        until = {} if horizon is None else {"horizon": horizon}
        scatter = call("", "plots.scatter", subjects, *view.pair, view.outcome, **until)
        figures["The pair's values"] = scatter
    if curve := _curve(view, view.pair):
        figures["The pair over horizons"] = call("", "plots.horizons", curve, *view.pair, **view.at)
    return figures


def _curve(view: Selection, pair: tuple[Any, Any]) -> Step | None:
    subjects = view.plan.subjects
    if subjects is None or view.outcome not in timed_outcomes(subjects.run()):
        return None
    outcome = subjects.run()[["response", "event"]].sel(outcome=view.outcome)
    times = outcome["response"].values[outcome["event"].values == 1]
    if not len(times := times[pd.notna(times)]):
        return None
    ticks = MaxNLocator(CURVE_POINTS, steps=[1, 2, 2.5, 5, 10]).tick_values(0, times.max())
    options = dict(view.plan.options or {}) | {
        "direction": part(view.plan.result, "direction"),
        "horizon": [float(f"{tick:.10g}") for tick in ticks if tick >= times.min()],
        "correction": None,
    }
    # With complete cases the other markers decide who is in the analysis, so they must stay.
    both = {} if options.get("missing") == "complete" else {"biomarker": list(pair)}
    two = call("two", ".sel", subjects, **both, outcome=[view.outcome])
    curve = call("curve", "compare", two, versus=pair[1], **options)
    return subgroups.naming(curve, view.made.subgroup)
