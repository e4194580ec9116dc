"""What can be taken away from the workbench: tables, figures, files and the code."""

import tempfile
from pathlib import Path

import xarray as xr

import concordwidgets as cw
from concordwidgets.output.table import table_names
from concordwidgets.widgets import planning
from concordwidgets.widgets.jobs import Report
from concordwidgets.widgets.selection import Selection
from concordwidgets.widgets.state import State
from concordwidgets.widgets.steps import Step, call, script

_TABLES = {
    ("result", "markers"): "C of each marker",
    ("result", "pairs"): "Differences of all pairs",
    ("ranking", "markers"): "Ranks and the best set",
    ("ranking", "winners"): "The leader of each outcome",
    ("fit", "regressions"): "Regression slope",
    ("fit", "terms"): "Regression terms",
    ("study", "plan"): "Power and sample size",
}


def results(state: State) -> dict[str, Step]:
    """The results on show, with the regression and the power only if they were asked for."""
    steps = {}
    if selection := Selection.of(state):
        steps["result"] = state.visible(selection.plan.result)
        if selection.plan.ranking and state.best_sets.status in ("running", "done"):
            steps["ranking"] = state.visible(selection.plan.ranking)
    if state.fitting.value:
        steps["fit"] = state.fitting.value.chosen
    if state.planning.value:
        steps["study"] = state.planning.value
    return steps


def ask(state: State, tab: str) -> None:
    """Start this tab's work, and bring up to date what earlier visits left."""
    if tab == "Oakes" or state.fitting.status != "idle":
        state.ask_for_fit()
    if tab == "Power" or state.planning.status != "idle":
        planning.ask_for_power(state)


def current(state: State, tab: str = "Export") -> dict[str, xr.Dataset]:
    """The results, once they answer the current choices."""
    with state.lock:
        state.settle()  # The pilot of a power calculation has to be there first.
        ask(state, tab)
        state.settle()
        return {name: step.run() for name, step in results(state).items()}


def tables(state: State) -> dict[tuple[str, str], str]:
    """Each table as its result's name and its rows, with a label."""
    known = results(state) | {"ranking": state.best_sets.value}
    return {
        (name, rows): label
        for (name, rows), label in _TABLES.items()
        if (step := known.get(name)) and rows in table_names(step.run())
    }


def figures(state: State, tab: str = "Export", top: int | None = None) -> dict[str, Step]:
    """The figures of one tab; Export has them all."""
    steps: dict[str, Step] = {}
    selection = Selection.of(state)
    if selection and tab in ("Overview", "Export"):
        steps |= selection.overview_figures(top)
    if selection and tab in ("Pairs", "Export"):
        steps |= selection.pair_figures(top)
    if state.fitting.value and tab in ("Oakes", "Export"):
        steps |= state.fitting.value.figures()
    if state.planning.value and tab in ("Power", "Export"):
        steps["Power curve"] = call("", "plots.power", state.planning.value)
    return steps


def code(state: State, tab: str = "Export") -> str:
    """A cell that gives the results and the figures of one tab."""
    shown = results(state)
    wanted = {
        "Data": (),
        "Overview": ("result", "ranking"),
        "Pairs": ("result",),
        "Oakes": ("fit",),
        "Power": ("study",),
    }
    steps = [step for name, step in shown.items() if name in wanted.get(tab, shown)]
    if (fits := state.fitting.value) and tab == "Oakes":
        steps += [*fits.by_method.values(), *fits.by_group.values()]
    steps = [state.source, *steps] if state.source else steps
    return script(*steps, figures=list(figures(state, tab).values())) if steps else ""


def saved(step: Step, report: Report) -> bytes:
    with tempfile.TemporaryDirectory(prefix="concordwidgets-") as folder:
        cw.save(step.run(report), path := Path(folder, "saved.nc"))
        return path.read_bytes()
