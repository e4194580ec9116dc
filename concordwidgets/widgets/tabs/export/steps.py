"""What goes into the report."""

from typing import Any

from concordwidgets.data.cells.words import as_list
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.model.settings import one_of
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step


def sections(state: State) -> dict[str, str]:
    """The report's sections with their labels: the comparison, and each tab's own work."""
    labels = {"Overview": "Comparison"} | {tab: tab for tab in state.agenda.own}
    return {tab: labels[tab] for tab in state.tabs if tab in labels}


def check_sections(state: State, names: Any) -> list[str]:
    return [one_of(sections(state))(state, name) for name in as_list(names)]


def report(state: State) -> list[Step]:
    """The results of the chosen sections, once they answer the current choices."""
    state.settle(*state.report_sections)
    steps: dict[str, Step] = {}
    for name in filter(state.report_sections.__contains__, sections(state)):
        if found := exports.results(state, name):
            steps |= found
        elif name != "Table 1" or state.data is not None:  # A finished result has no subjects.
            why = state.agenda.own.get(name, state.agenda.analysis).error or "It has no result."
            raise ValueError(f"Untick {sections(state)[name]}, or mend it in its tab. {why}")
    if not steps:
        raise ValueError("Tick at least one section of the report.")
    return list(steps.values())
