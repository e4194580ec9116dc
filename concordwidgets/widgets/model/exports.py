"""What can be taken away from the workbench, gathered from the tabs' records."""

from concordwidgets.output.table import table_names
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call, script
from concordwidgets.widgets.model.tab import EXPORT, Tab


def tabs(state: State, tab: str = EXPORT) -> list[Tab]:
    return list(state.tabs.values()) if tab == EXPORT else [state.tabs[tab]]


def results(state: State, tab: str = EXPORT) -> dict[str, Step]:
    return {step.name: step for each in tabs(state, tab) for step in each.results(state)}


def tables(state: State) -> dict[tuple[str, str], str]:
    """Each table as its result's name and its rows, with a label."""
    known = results(state)
    return {
        (name, rows): label
        for tab in tabs(state)
        for (name, rows), label in tab.tables.items()
        if (step := known.get(name)) and rows in table_names(step.run())
        if rows not in tab.lacks(state)
    }


def figures(state: State, tab: str = EXPORT, top: int | None = None) -> dict[str, Step]:
    return {k: v for each in tabs(state, tab) for k, v in each.figures(state, top).items()}


def code(state: State, tab: str = EXPORT) -> str:
    """A cell that gives the results and the figures of one tab, and then opens the same view."""
    steps = [*results(state, tab).values(), *state.tabs[tab].beside(state)]
    steps = [state.source, *steps] if state.source else steps
    if not steps:
        return ""
    start = state.source or (state.plan and state.plan.result)
    view = call("", "explore", *filter(None, [start]), **state.chosen() | {"tab": state.tab})
    assert view.code is not None
    return (
        f"{script(*steps, *view.needs, figures=list(figures(state, tab).values()))}\n{view.code()}"
    )
