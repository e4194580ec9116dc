"""What the tabs that run an analysis of their own have in common."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import plain, unknown
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.jobs import Report
from concordwidgets.widgets.model.options import OPTIONS
from concordwidgets.widgets.model.settings import Check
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
    if outcome is not None and isinstance(horizons := chosen.get("horizon"), dict):
        chosen["horizon"] = horizons.get(outcome, OPTIONS["horizon"].default)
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
    return subgroups.having_values(state.dataset(), as_list(state.by)) | state.subgroup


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


def columns(state: State, *kinds: str) -> list[Any]:
    """The names of the dataset's "covariate", "biomarker" or "outcome" columns, in that order."""
    covariates = [] if state.data is None else layout.covariate_names(state.data)
    each = (covariates if kind == "covariate" else state.labels(kind) for kind in kinds)
    return list(dict.fromkeys(name for names in each for name in names))


def names_of(*kinds: str) -> Check:
    """The check of a setting that lists columns of these kinds."""

    def check(state: State, names: Any) -> list[Any]:
        known = columns(state, *kinds)
        for name in set(as_list(names)).difference(known):
            raise unknown(" or ".join(kinds), name, known)
        return list(dict.fromkeys(as_list(names)))

    return check


def name_of(*kinds: str) -> Check:
    """The same for one column, or None."""
    return lambda state, name: None if name is None else names_of(*kinds)(state, [name])[0]


def numbers_by(*kinds: str) -> Check:
    """The same for a dict that gives some columns a list of numbers."""

    def check(state: State, given: Any) -> dict[Any, list[float]]:
        if not isinstance(given, Mapping):
            raise TypeError(f"This setting takes a dict of lists of numbers, not {given!r}.")
        names_of(*kinds)(state, list(given))
        lists = {name: sorted(set(map(float, as_list(x)))) for name, x in given.items()}
        return {name: values for name, values in lists.items() if values}

    return check
