"""What the requests of the tabs that run an analysis of their own have in common."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

from concordwidgets.analysis.concordance.parts import narrow_options
from concordwidgets.data import layout
from concordwidgets.data.messages import as_entered
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.options import OPTIONS
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.model.tab import Findings


def make_request(find: Callable[..., Findings], source: Step, *choices: Any) -> Request:
    """The request to compute `find(source, *choices, report)`, with the choices as they are now."""
    choices = copy.deepcopy(choices)
    return (source, choices), lambda report: find(source, *choices, report).evaluate(report)


def request_after(
    state: State, tab: str, find: Callable[..., Findings], *choices: Any
) -> Request | None:
    """The request to compute `find(findings, *choices, report)` from another tab's findings.

    That tab's work is started if need be, and is done only once. Its error becomes this tab's.
    """
    state.scheduler.ask(tab)
    job, choices = state.scheduler.own[tab], copy.deepcopy(choices)
    if not (job.pending or job.value or job.error):
        return None

    def work(report: Reporter) -> Findings:
        if (found := job.wait()) is None:
            raise ValueError(f"This needs the result of the {tab} tab. {job.error}".strip())
        return find(found, *choices, report).evaluate(report)

    return (job.asked, choices), work


def options(state: State, names: Iterable[str], outcome: Any = None) -> dict[str, Any]:
    """The shared options of these names that were changed. With `outcome`, its own horizon."""
    chosen = {name: value for name, value in state.options().items() if name in names}
    chosen = chosen if outcome is None else narrow_options(chosen, outcome)
    return {name: value for name, value in chosen.items() if value != OPTIONS[name].default}


def options_but(refused: Iterable[str]) -> list[str]:
    """The shared options that a model takes. Its own base model says how a covariate enters."""
    others = {*refused, "categorical", "linear", "seed"}
    return [name for name in OPTIONS if name not in others]


def replace_max_t(arguments: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Give a model's arguments with Holm's correction in place of max-T, and a remark if so."""
    if arguments.get("correction") != "maxt":
        return arguments, []
    remark = "Max-T is not available here, so the correction is Holm's."
    return arguments | {"correction": "holm"}, [remark]


def arguments(state: State, **settings: str) -> dict[str, Any]:
    """Each argument with the value of the setting that is named for it, if that was changed."""
    chosen = state.chosen()
    return {argument: chosen[name] for argument, name in settings.items() if name in chosen}


def groups(state: State) -> list[Any]:
    """The groups that stand side by side, in the order of the comparison."""
    if state.by is None:
        return []
    data = state.dataset()
    present = layout.categories(data, state.by)[subgroups.members(data, state.subgroup)]
    return list(map(as_entered, present.remove_unused_categories().categories))


def subgroup_on_show(state: State) -> subgroups.Subgroup:
    """The subgroup, narrowed to the one group that the bar shows."""
    if not (present := groups(state)):
        return state.subgroup
    return state.subgroup | {state.by: [state.group if state.group in present else present[0]]}
