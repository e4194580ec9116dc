"""What goes into the report."""

from typing import Any

from concordwidgets.data.cells.words import as_list
from concordwidgets.output import wording
from concordwidgets.output.manuscript.guidelines import GUIDELINES
from concordwidgets.widgets.model import exports, subgroups
from concordwidgets.widgets.model.settings import one_of
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.model.tab import Findings

GUIDELINE_CHOICES: dict[Any, str] = {"auto": "As suits the analyses"}
GUIDELINE_CHOICES |= {name: name for name in GUIDELINES} | {None: "None"}
_USUAL = ("Table 1", "Overview")


def sections(state: State) -> dict[str, str]:
    """The report's sections with their labels: the comparison, and each tab's own work."""
    labels = {"Overview": "Comparison"} | {tab: tab for tab in state.scheduler.own}
    return {tab: labels[tab] for tab in state.tabs if tab in labels}


def check_sections(state: State, names: Any) -> list[str] | None:
    if names is None:
        return None
    return [one_of(sections(state))(state, name) for name in as_list(names)]


def ticked_sections(state: State) -> list[str]:
    """Those that the user ticked; until then, the usual ones and every tab that was used."""
    if state.report_sections is not None:
        return [name for name in sections(state) if name in state.report_sections]
    return [name for name in sections(state) if name in _USUAL or _was_used(state, name)]


def _was_used(state: State, tab: str) -> bool:
    job = state.scheduler.own[tab]
    if state.scheduler.was_asked(tab):
        return job.pending or job.value is not None
    # A reopened analysis has the settings of its tabs, which have not been opened again.
    settings = state.tabs[tab].settings
    return bool(settings and state.chosen(settings))


def title(state: State) -> str:
    """The report's title, with the subgroup that all its sections share."""
    subgroup: str | None = None
    if state.data is not None:
        subgroup = subgroups.describe(state.data, state.subgroup)
    elif state.plan:
        subgroup = wording.subgroup_of(state.plan.result.run())
    return f"{state.report_title} ({subgroup})" if subgroup else state.report_title


def report(state: State) -> Findings:
    """The chosen sections' results once they are current, with a remark on any part that failed."""
    state.settle(*ticked_sections(state))
    steps: dict[str, Step] = {}
    for name in (ticked := ticked_sections(state)):
        if found := exports.results(state, name):
            steps |= found
        elif name != "Table 1" or state.data is not None:  # A finished result has no subjects.
            job = state.scheduler.own.get(name, state.scheduler.analysis)
            why = job.error or "It has no result."
            raise ValueError(f"Untick {sections(state)[name]}, or mend it in its tab. {why}")
    if not steps:
        raise ValueError("Tick at least one section of the report.")
    left_out = (state.findings(name).left_out for name in ticked)
    return Findings(list(steps.values()), remarks=list(filter(None, left_out)))
