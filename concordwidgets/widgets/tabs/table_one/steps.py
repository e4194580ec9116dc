"""The step that describes the subjects."""

from typing import Any

from concordwidgets.analysis.descriptive import grouping
from concordwidgets.data.cells.words import as_list
from concordwidgets.widgets.model import findings, subgroups
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.selection import nothing_to_show
from concordwidgets.widgets.model.settings import Setting, name_of, names_of, numbers_by, one_of
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings

KINDS = ("covariate", "outcome", "biomarker")
SETTINGS = {
    "table_by": Setting(None, name_of(*KINDS)),
    "table_groups": Setting(3, one_of(range(2, 11))),
    "table_cuts": Setting({}, numbers_by(*KINDS)),
    "table_categorical": Setting([], names_of("covariate")),
    "table_without": Setting([], names_of("covariate")),
}


def split_by(state: State) -> Any:
    """The column whose groups the table has: its own choice, or else Side by side."""
    return state.by if state.table_by is None else state.table_by


def is_measurement(state: State, name: Any) -> bool:
    return name is not None and grouping.is_measurement(state.dataset(), name)


def request(state: State) -> Request | None:
    if state.source is None or nothing_to_show(state):
        return None
    coded = [name for name in state.table_categorical if name not in state.table_without]
    arguments = {"by": (by := split_by(state)), "categorical": coded}
    if cuts := state.table_cuts.get(by):
        arguments["cuts"] = cuts
    elif is_measurement(state, by):
        arguments["groups"] = state.table_groups
    arguments = {name: value for name, value in arguments.items() if value not in (None, [])}
    kept = {}
    for dim in ("biomarker", "outcome"):
        shown = {by, *state.shown(dim)}
        if not shown.issuperset(state.labels(dim)):
            kept[dim] = [name for name in state.labels(dim) if name in shown]
    arguments |= findings.options(state, ["weights", "cluster"])
    needed = [by, *as_list(state.weights), *as_list(state.cluster)]
    dropped = [name for name in state.table_without if name not in needed]
    rules = subgroups.in_any_group(state.dataset(), state.by, state.subgroup)
    return findings.make_request(_find, state.source, rules, kept, dropped, arguments)


def _find(
    source: Step,
    rules: subgroups.Subgroup,
    kept: dict[str, list[Any]],
    dropped: list[str],
    arguments: dict[str, Any],
    report: Reporter,
) -> Findings:
    subjects = subgroups.record_subgroup(
        subgroups.step(source, rules), subgroups.describe(source.run(), rules)
    )
    subjects = call("subjects", ".sel", subjects, **kept) if kept else subjects
    if dropped:
        stored = subgroups.stored_names(source.run())
        subjects = call("subjects", ".drop_vars", subjects, [stored[name] for name in dropped])
    return Findings([call("description", "describe", subjects, **arguments)])
