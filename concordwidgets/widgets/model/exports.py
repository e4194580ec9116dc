"""What can be taken away from the workbench, gathered from the tabs' findings."""

import io

import xarray as xr

import concordwidgets as cw
from concordwidgets.output.table import table_names
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call, script
from concordwidgets.widgets.model.tab import EXPORT


def tabs(state: State, tab: str) -> list[str]:
    """The tabs whose findings a tab has. Export has those of all."""
    return list(state.tabs) if tab == EXPORT else [tab]


def results(state: State, tab: str = EXPORT) -> dict[str, Step]:
    """The steps that give a tab's results, by name."""
    return {step.name: step for each in tabs(state, tab) for step in state.findings(each).results}


def tables(state: State) -> dict[tuple[str, str], str]:
    """Each table as its result's name and its rows, with a label."""
    known = results(state)
    return {
        (name, rows): label
        for tab in state.tabs.values()
        for (name, rows), label in tab.tables.items()
        if (step := known.get(name)) and rows in table_names(step.run())
        if rows not in state.findings(tab.name).lacks
    }


def figures(state: State, tab: str = EXPORT) -> dict[str, Step]:
    """The steps that draw a tab's figures, by name."""
    return {k: v for each in tabs(state, tab) for k, v in state.findings(each).figures.items()}


def code(state: State, tab: str = EXPORT) -> str:
    """A cell that gives the results and the figures of one tab, and then opens the same view."""
    steps = [*results(state, tab).values(), *state.findings(tab).beside]
    steps = [state.source, *steps] if state.source else steps
    if not steps:
        return ""
    start = state.source or (state.plan and state.plan.result)
    view = call("", "explore", *filter(None, [start]), **state.chosen() | {"tab": state.tab})
    assert view.code is not None
    cell = script(*steps, *view.needs, figures=list(figures(state, tab).values()))
    return f"{cell}\n{view.code(())}"


def as_file(result: xr.Dataset) -> bytes:
    """The bytes of a file that `cw.load` opens."""
    cw.save(result, file := io.BytesIO())
    return file.getvalue()
