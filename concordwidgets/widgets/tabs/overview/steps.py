"""The overview's results and figures."""

from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call

VOLCANO = "Volcano plot"


def results(state: State) -> list[Step]:
    if (view := Selection.of(state)) is None:
        return []
    return [state.visible(step) for step in (view.step, view.ranked) if step]


def figures(state: State, top: int | None = None) -> dict[str, Step]:
    if (view := Selection.of(state)) is None or not view.rows:
        return {}
    listed = view.listed(view.ranked or view.step, biomarker=view.rows)
    order = {"sort": state.sort == "c", "top": top}
    screened = {VOLCANO: call("", "plots.volcano", state.visible(view.step), **view.at)}
    return {
        "Heatmap": call("", "plots.heatmap", listed, **order),
        "Forest plot": call("", "plots.forest", listed, outcome=view.outcome, **order),
    } | (screened if "c_p_adjusted" in view.result and len(view.by_c) > 1 else {})
