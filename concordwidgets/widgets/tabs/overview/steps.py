"""The overview's results and figures."""

from concordwidgets.widgets.model.comparison import visible
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import call
from concordwidgets.widgets.model.tab import Findings

VOLCANO = "Volcano plot"


def shows(state: State, found: Findings) -> Findings:
    if (view := Selection.of(state)) is None:
        return found
    results = [visible(state, step) for step in (view.step, view.ranked) if step]
    if not view.rows:
        return Findings(results)
    listed = view.listed(view.ranked or view.step, biomarker=view.rows)
    order = {"sort": state.sort == "c", "top": None}
    figures = {
        "Heatmap": call("", "plots.heatmap", listed, **order),
        "Forest plot": call("", "plots.forest", listed, outcome=view.outcome, **order),
    }
    if "c_p_adjusted" in view.result and len(view.by_c) > 1:
        figures[VOLCANO] = call("", "plots.volcano", visible(state, view.step), **view.at)
    return Findings(results, figures)
