"""What goes into the report and the saved result."""

import tempfile
from pathlib import Path
from typing import Any

import xarray as xr

import concordwidgets as cw
from concordwidgets.data.cells.words import as_list
from concordwidgets.widgets.model import exports, subgroups
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.model.settings import one_of
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call

SUBJECTS = "Subjects"


def sections(state: State) -> dict[str, str]:
    """The report's sections with their labels: the subjects, the comparison and each tab's work."""
    return {SUBJECTS: "The subjects", "Overview": "Comparison"} | {tab: tab for tab in state.jobs}


def check_sections(state: State, names: Any) -> list[str]:
    return [one_of(sections(state))(state, name) for name in as_list(names)]


def report(state: State) -> list[Step]:
    """The results of the chosen sections, once they answer the current choices."""
    state.settle(*state.report_sections)
    steps: dict[str, Step] = {}
    for name in filter(state.report_sections.__contains__, sections(state)):
        if name == SUBJECTS:
            steps |= _subjects(state)
        elif found := exports.results(state, name):
            steps |= found
        else:
            why = state.jobs.get(name, state.analysis).error or "It has no result."
            raise ValueError(f"Untick {sections(state)[name]}, or mend it in its tab. {why}")
    if not steps:
        raise ValueError("Tick at least one section of the report.")
    return list(steps.values())


def _subjects(state: State) -> dict[str, Step]:
    view = Selection.of(state)
    if view is None or (subjects := view.plan.subjects) is None:
        return {}
    subjects = state.visible(subgroups.naming(subjects, view.made.subgroup))
    options = {name: value for name, value in state.options().items() if name in ("by", "weights")}
    return {"subjects": call("subjects", "describe", subjects, **options)}


def with_best_set(result: xr.Dataset, ranking: xr.Dataset | None = None) -> bytes:
    """The comparison as a file, with the variables that only its ranking has."""
    if ranking is not None:
        more = ranking[[name for name in ranking.data_vars if name not in result]]
        result = result.merge(more, compat="override").assign_attrs(ranking.attrs | result.attrs)
    with tempfile.TemporaryDirectory(prefix="concordwidgets-") as folder:
        cw.save(result, path := Path(folder, "saved.nc"))
        return path.read_bytes()
