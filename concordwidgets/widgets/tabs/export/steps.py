"""What goes into the report."""

from typing import Any

from concordwidgets.data.cells.words import as_list
from concordwidgets.widgets.model import exports
from concordwidgets.widgets.model.settings import one_of
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.model.tab import Findings


def sections(state: State) -> dict[str, str]:
    """The report's sections with their labels: the comparison, and each tab's own work."""
    labels = {"Overview": "Comparison"} | {tab: tab for tab in state.scheduler.own}
    return {tab: labels[tab] for tab in state.tabs if tab in labels}


def check_sections(state: State, names: Any) -> list[str]:
    return [one_of(sections(state))(state, name) for name in as_list(names)]


def report(state: State) -> Findings:
    """The chosen sections' results once they are current, with a remark on any part that failed."""
    state.settle(*state.report_sections)
    steps: dict[str, Step] = {}
    for name in filter(state.report_sections.__contains__, sections(state)):
        if found := exports.results(state, name):
            steps |= found
        elif name != "Table 1" or state.data is not None:  # A finished result has no subjects.
            why = (
                state.scheduler.own.get(name, state.scheduler.analysis).error or "It has no result."
            )
            raise ValueError(f"Untick {sections(state)[name]}, or mend it in its tab. {why}")
    if not steps:
        raise ValueError("Tick at least one section of the report.")
    left_out = (state.findings(name).left_out for name in state.report_sections)
    return Findings(list(steps.values()), remarks=list(filter(None, left_out)))
