"""What can be taken away from the workbench: tables, figures, files and the code."""

import tempfile
from pathlib import Path

import concordwidgets as cw
from concordwidgets.output.table import table_names
from concordwidgets.widgets.jobs import Report
from concordwidgets.widgets.selection import Selection
from concordwidgets.widgets.state import State
from concordwidgets.widgets.steps import Step, script

_TABLES = {
    ("result", "markers"): "C of each marker",
    ("result", "pairs"): "Differences of all pairs",
    ("ranking", "markers"): "Ranks and the best set",
    ("ranking", "winners"): "The leader of each outcome",
    ("fit", "regressions"): "Regression slope",
    ("fit", "terms"): "Regression terms",
}


def results(state: State) -> dict[str, Step]:
    """The results on show, with the regression only if it has been asked for."""
    steps = {}
    if selection := Selection.of(state):
        steps["result"] = state.visible(selection.plan.result)
        if selection.plan.ranking and state.best_sets.status in ("running", "done"):
            steps["ranking"] = state.visible(selection.plan.ranking)
    if state.fitting.value:
        steps["fit"] = state.fitting.value.chosen
    return steps


def tables(state: State) -> dict[tuple[str, str], str]:
    """Each table as its result's name and its rows, with a label."""
    known = {"result": state.plan and state.plan.result, "ranking": state.best_sets.value}
    known["fit"] = state.fitting.value and state.fitting.value.chosen
    return {
        (name, rows): label
        for (name, rows), label in _TABLES.items()
        if (step := known[name]) and rows in table_names(step.run())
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
    return steps


def code(state: State, tab: str = "Export") -> str:
    """A cell that gives the results and the figures of one tab."""
    shown = results(state)
    wanted = {
        "Data": (),
        "Overview": ("result", "ranking"),
        "Pairs": ("result",),
        "Oakes": ("fit",),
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
