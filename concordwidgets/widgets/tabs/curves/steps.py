"""The steps of the curves that the settings ask for."""

from functools import partial
from typing import Any

import concordwidgets as cw
from concordwidgets.analysis import time_axis
from concordwidgets.analysis.concordance.parts import narrow_options
from concordwidgets.analysis.concordance.slices import options_of_directions
from concordwidgets.analysis.descriptive.roc import has_cases
from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.labels import read_labels
from concordwidgets.data.times import time_units
from concordwidgets.output import formats
from concordwidgets.output.follow_up import timed_outcomes
from concordwidgets.widgets.model import findings, imputation, subgroups
from concordwidgets.widgets.model.jobs import Reporter, Request
from concordwidgets.widgets.model.selection import Selection, current_outcome
from concordwidgets.widgets.model.settings import (
    Setting,
    name_of,
    names_of,
    numbers_by,
    of_type,
    one_of,
    times_by_outcome,
)
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call
from concordwidgets.widgets.model.tab import Findings

ROC, BY_GROUP = "ROC curves", "The outcome in groups of a marker"
OF_GROUPS = ("weights", "cluster", "level")
OF_ROC = (*OF_GROUPS, "horizon", "direction", "censoring_by")


def _check_shares(state: State, given: Any) -> list[float]:
    shares = [x / 100 if x > 1 else x for x in map(float, as_list(given))]
    if not all(0 < share < 1 for share in shares):
        raise ValueError("A sensitivity or specificity lies between 0 and 100%, such as 90%.")
    return sorted(set(shares))


SETTINGS = {
    "roc_markers": Setting([], names_of("biomarker")),
    "cutoffs": Setting({}, numbers_by("biomarker")),
    "specificity": Setting([], _check_shares),
    "sensitivity": Setting([], _check_shares),
    "curve_groups": Setting(3, one_of(range(2, 11))),
    "curve_cuts": Setting({}, numbers_by("biomarker")),
    "curves_by": Setting(None, name_of("covariate")),
    "curves_within": Setting(False, of_type(bool)),  # the marker's groups
    "curve_times": Setting({}, times_by_outcome),
}


def current_marker(state: State) -> Any:
    """The picked marker, or else the leader; None until that is known."""
    if state.marker is not None:
        return state.marker
    view = Selection.of(state)
    return view.by_c[0] if view else next(iter(state.labels("biomarker")), None)


def _with_horizon(state: State, outcome: Any) -> list[Any]:
    """The times at which to read the curves: those that were typed, and any chosen horizon."""
    typed = state.curve_times.get(outcome, [])
    horizon = narrow_options({"horizon": state.horizon}, outcome)["horizon"]
    if horizon in (AUTO, None) or outcome not in timed_outcomes(state.dataset()):
        return typed
    one = state.dataset().drop_dims("biomarker").sel(outcome=[outcome])
    try:
        return time_axis.times_including(horizon, typed, one)
    except ValueError:  # The ROC curve says what is wrong with this horizon.
        return typed


def request(state: State) -> Request | None:
    if state.source is None or (outcome := current_outcome(state)) is None:
        return None
    markers = list(dict.fromkeys([marker := current_marker(state), *state.roc_markers]))
    roc = findings.options(state, OF_ROC, outcome)
    roc["cutoffs"] = {name: state.cutoffs[name] for name in markers if name in state.cutoffs}
    roc |= {"specificity": state.specificity, "sensitivity": state.sensitivity}
    groups = findings.options(state, OF_GROUPS)
    cuts = state.curve_cuts.get(marker)
    groups |= {"cuts": cuts} if cuts else findings.arguments(state, groups="curve_groups")
    if state.curves_by is not None and state.curves_within:
        groups |= {"by": state.curves_by, "within": marker}
        groups |= {"cuts": {marker: cuts}} if cuts else {}
    elif state.curves_by is not None:
        groups = findings.options(state, OF_GROUPS) | {"by": state.curves_by}
    if times := _with_horizon(state, outcome):
        groups["times"] = times
    rules = findings.subgroup_on_show(state)
    pooled, rest = imputation.subjects_of(state, rules)
    find = partial(_find, state.source)
    return findings.make_request(find, pooled, rest, rules, markers, outcome, roc, groups)


def _find(
    source: Step,
    pooled: Step,
    rest: subgroups.Subgroup,
    rules: subgroups.Subgroup,
    markers: list[Any],
    outcome: Any,
    roc: dict[str, Any],
    groups: dict[str, Any],
    report: Reporter,
) -> Findings:
    """`pooled` is the `source`, or imputed data to which only the `rest` of the rules apply."""
    selection = {"biomarker": markers, "outcome": [outcome]}
    few = call("few", ".sel", source, **selection)
    if pooled is not source:
        subjects = call(
            "pooled", ".sel", subgroups.step(pooled.evaluate(report), rest), **selection
        )
    elif any(subgroups.is_marker(source.run(), name) for name in rules):
        subjects = call("subjects", ".sel", subgroups.step(source, rules), **selection)
    else:
        subjects = subgroups.step(few, rules)
    one = call("one", ".sel", subjects, biomarker=markers[:1]) if markers[1:] else subjects
    curves = subgroups.analysis("curves", "survival", one, **groups)
    found = Findings([curves], {BY_GROUP: call("", "plots.survival", curves)})
    found.lacks = [x for x in ("times", "shares") if cw.table(curves.run(report), x).empty]
    label = read_labels(source.run()).label(outcome)
    if not has_cases(data := few.run(), outcome):
        found.remarks = [f"{label} has no ROC curve: it is neither a time to event nor a yes/no."]
        return found

    roc = {name: value for name, value in roc.items() if value}
    if data["kind"].item() != layout.TIME_TO_EVENT:
        roc.pop("horizon", None)
    elif "horizon" not in roc:
        roc["horizon"] = time_axis.round_time(data)
        found.remarks = [
            f"An ROC curve is of one time, and {formats.time(roc['horizon'], *time_units(data))} "
            "is a round one near the middle of follow-up. Type another under Up to time."
        ]
    roc = narrow_options(roc, outcome, markers)
    whole = None
    shared = {name: value for name, value in roc.items() if name in OF_ROC}
    if (of_whole := options_of_directions(shared, subgroup=True)) is not None:
        whole = call("signs", "directions", few, **of_whole)
    area = subgroups.analysis("roc", "roc", subjects, whole=whole, **roc)
    with found.optional(f"The ROC curve for {label} could not be computed, so there is none."):
        found.results = [curves, area.evaluate(report)]
        found.figures = {ROC: call("", "plots.roc", area, top=None), **found.figures}
    return found
