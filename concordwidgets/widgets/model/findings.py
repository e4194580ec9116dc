"""What the tabs that run an analysis of their own have in common."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from concordwidgets.data import layout
from concordwidgets.data.messages import plain
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.jobs import Report
from concordwidgets.widgets.model.options import OPTIONS, narrowed
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Request


@dataclass(eq=False)
class Findings:
    """The value of a tab's job."""

    results: Sequence[Step]
    figures: Mapping[str, Step] = field(default_factory=dict)
    beside: Sequence[Step] = ()
    remarks: Sequence[str] = ()
    lacks: Sequence[str] = ()  # the rows of `cw.table` that these results have none of
    error: Exception | None = None  # of a part that the rest does not need

    def get(self, name: str) -> Any:
        """The value of the step that has this name, if there is one."""
        return next((x.run() for x in (*self.results, *self.beside) if x.name == name), None)


def found(tab: str, state: State) -> Findings:
    return state.jobs[tab].value or Findings(())


def handed_on(tab: str) -> dict[str, Any]:
    """The fields of a `Tab` by which its findings reach Export and Show code."""
    return {
        "results": lambda state: found(tab, state).results,
        "beside": lambda state: found(tab, state).beside,
        "lacks": lambda state: found(tab, state).lacks,
        "figures": lambda state, top: found(tab, state).figures,
    }


def asking(find: Callable[..., Findings], source: Step, *choices: Any) -> Request:
    """The request for `find(source, *choices, report)`, with the choices as they are now."""
    choices = copy.deepcopy(choices)
    return choices, partial(find, source, *choices)


def options(state: State, names: Iterable[str], outcome: Any = None) -> dict[str, Any]:
    """Those of these shared options that were changed; with `outcome`, its own horizon."""
    chosen = {name: value for name, value in state.options().items() if name in names}
    chosen = chosen if outcome is None else narrowed(chosen, outcome)
    return {name: value for name, value in chosen.items() if value != OPTIONS[name].default}


def groups(state: State) -> list[Any]:
    """The groups that stand side by side, in the order of the comparison."""
    if state.by is None:
        return []
    data = state.dataset()
    present = layout.categories(data, state.by)[subgroups.members(data, state.subgroup)]
    return list(map(plain, present.remove_unused_categories().categories))


def in_any_group(state: State) -> subgroups.Subgroup:
    """The subgroup, without those who belong to none of the groups side by side."""
    return subgroups.in_any_group(state.dataset(), state.by, state.subgroup)


def in_group_shown(state: State) -> subgroups.Subgroup:
    """The subgroup, narrowed to the one group that the bar shows."""
    if not (present := groups(state)):
        return state.subgroup
    return state.subgroup | {state.by: [state.group if state.group in present else present[0]]}


def analysis(
    name: str,
    function: str,
    subjects: Step,
    rules: subgroups.Subgroup,
    /,
    **arguments: Any,
) -> Step:
    """A call on the subjects of a subgroup, whose result says who they were."""
    return subgroups.naming(call(name, function, subjects, **arguments), subgroups.describe(rules))


def subjects_of(source: Step, rules: subgroups.Subgroup) -> Step:
    return subgroups.step(source, rules, "subjects")


def done(findings: Findings, report: Report) -> Findings:
    for step in (*findings.results, *findings.beside):
        step.run(report)
    return findings
