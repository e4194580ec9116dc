"""The overview's rows, results and figures."""

from typing import Any

import numpy as np

from concordwidgets.widgets.model.comparison import drop_hidden
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import call
from concordwidgets.widgets.model.tab import Findings

VOLCANO, IMPUTED = "Volcano plot", "Imputed and observed values"


def rows(view: Selection) -> list[Any]:
    """The markers on show that pass the search and the filter, as sorted."""
    wanted = view.state.search.strip().lower()
    kept = zip(view.ordered, _pass_filter(view)[view.places(view.ordered)], strict=True)
    label = view.state.label
    return [x for x, passed in kept if passed and wanted in f"{x}\n{label(x)}".lower()]


def _pass_filter(view: Selection) -> np.ndarray:
    """Whether each marker belongs to the list that was chosen."""
    only, markers = view.state.only, view.result.sizes["biomarker"]
    if only == "best" and view.ranking is not None:
        return view.ranking["in_best_set"].sel(view.at).values == 1
    if only == "best":  # It has not been found yet, or the search was cancelled.
        return np.full(markers, markers == 1)
    if only == "noted":
        return (view.cells["note"] != "").reshape(markers, -1).any(axis=1)
    if only == "all":
        return np.full(markers, True)
    if (p := "c_p" if only == "informative" else "c_p_adjusted") not in view.result:
        return np.full(markers, False)
    return (view.of_markers(p) <= view.made.alpha) & (view.of_markers("c") > 0.5)


def shows(state: State, found: Findings) -> Findings:
    """The results and figures of the rows on show."""
    if (view := Selection.of(state)) is None:
        return found
    results = [drop_hidden(state, step) for step in (view.step, view.ranked) if step]
    if not (markers := rows(view)):
        return Findings(results)
    listed = view.select_listed(view.ranked or view.step, biomarker=markers)
    order = {"sort": state.sort == "c", "top": None}
    figures = {
        "Heatmap": call("", "plots.heatmap", listed, **order),
        "Forest plot": call("", "plots.forest", listed, outcome=view.outcome, **order),
    }
    if "c_p_adjusted" in view.result and len(view.by_c) > 1:
        figures[VOLCANO] = call("", "plots.volcano", drop_hidden(state, view.step), **view.at)
    if view.made.imputation and view.plan.subjects:
        figures[IMPUTED] = call("", "plots.imputed", view.plan.subjects)
    return Findings(results, figures)
