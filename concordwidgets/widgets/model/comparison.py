"""The comparison of all markers, which several tabs show."""

import copy
import json
import time
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.parts import all_pairs_are_quick
from concordwidgets.analysis.concordance.slices import options_of_directions
from concordwidgets.widgets.model import imputation, subgroups
from concordwidgets.widgets.model.jobs import PAUSE, Reporter, Request
from concordwidgets.widgets.model.steps import Step, call

_RANKED_AT_ONCE = 30  # markers, whose ranking is too quick to delay the estimates
_RANKING = "ranking"  # the attr by which a downloaded result keeps its best set


@dataclass(eq=False)
class Plan:
    """The steps that compare the markers.

    Every marker and outcome is always computed, so hiding some changes no corrected p-value.
    """

    estimates: Step  # of each marker, which come first; `result` takes its place once it has run
    result: Step  # the same with the tests of pairs, unless those are too many
    ranking: Step | None = None
    subjects: Step | None = None
    options: dict[str, Any] = field(default_factory=dict)
    whole: Step | None = None  # that gives a slice its directions
    observed: Step | None = None  # the subjects without any imputed values


def with_ranking(result: xr.Dataset, ranking: xr.Dataset) -> xr.Dataset:
    """Put a result and its ranking in one dataset, which `plan_from_result` can take apart."""
    more = ranking[[name for name in ranking.data_vars if name not in result]]
    record = {
        "attrs": ranking.attrs,
        "others": [x for x in result.variables if x not in ranking.variables],
    }
    as_text = json.dumps(record, default=lambda value: value.item())
    return result.merge(more, compat="override").assign_attrs({_RANKING: as_text})


def plan_from_result(source: Step) -> Plan:
    """The plan of a result that was computed elsewhere."""
    result = source.run()
    if _RANKING not in result.attrs:
        return Plan(source, source, source if "in_best_set" in result else None)
    record = json.loads(result.attrs[_RANKING])
    ranking = call("ranking", ".drop_vars", source, record["others"], errors="ignore")
    ranking = call("ranking", ".drop_attrs", ranking, deep=False)
    return Plan(source, source, call("ranking", ".assign_attrs", ranking, record["attrs"]))


def drop_hidden(state: Any, step: Step) -> Step:
    """A result without the markers and outcomes that are hidden."""
    shown = {dim: state.shown(dim) for dim in ("biomarker", "outcome")}
    kept = {dim: names for dim, names in shown.items() if names != state.labels(dim)}
    if not kept:
        return step
    columns = step.run().indexes.get("versus", [])
    if "biomarker" in kept and np.array_equal(columns, state.labels("biomarker")):
        kept["versus"] = kept["biomarker"]
    hidden = call(step.name, ".sel", step, **kept)
    hidden.comment = "Hidden afterwards, so that the correction still counts every test."
    return hidden


def request_estimates(state: Any) -> Request:
    """The request for a new plan, with its estimates."""
    choices = copy.deepcopy((state.subgroup, state.options(), state.versus))
    imputed = imputation.imputed_subjects(state)
    source, for_pairs = state.source, state.tab == "Pairs"

    def work(report: Reporter) -> Plan:
        plan = _make_plan(state, source, imputed, *choices)
        if for_pairs:  # whose tests bring the estimates with them
            plan.estimates = plan.result
        plan.estimates.run(report)
        return plan

    return (choices, imputed), work


def request_best_sets(state: Any) -> Request:
    """The request for the step of the ranking, which waits for the estimates."""

    def work(report: Reporter) -> Step | None:
        if not (plan := state.scheduler.analysis.wait()) or not plan.ranking:
            return None
        if plan.ranking.value is None and len(state.labels("biomarker")) > _RANKED_AT_ONCE:
            time.sleep(PAUSE)
        report(0.0)
        return plan.ranking.evaluate(report)

    return state.scheduler.analysis.asked, work


def request_pairs(state: Any) -> Request:
    """The request for the plan, once its pairs have been tested."""

    def work(report: Reporter) -> Plan | None:
        if plan := state.scheduler.analysis.wait():
            report(0.0)
            plan.estimates = plan.result.evaluate(report)
        return plan

    return state.scheduler.analysis.asked, work


def _make_plan(
    state: Any,
    source: Step,
    imputed: Step | None,
    subgroup: subgroups.Subgroup,
    options: dict[str, Any],
    versus: Any,
) -> Plan:
    """Write the steps for these choices, without running them."""
    subgroup = subgroups.in_any_group(source.run(), options.get("by"), subgroup)
    subjects, whole = subgroups.step(source, subgroup, "subgroup"), None
    observed, complete = subjects, {}
    if imputed:  # which leaves no pair with subjects of its own
        subjects, (observed,), complete = imputed, imputed.needs, {"missing": "complete"}
    if (of_whole := options_of_directions(options, bool(subgroup))) is not None:
        directions = partial(call, "whole", "directions", source, **of_whole)
        whole = state.cached("directions", directions, (source, of_whole))  # for the next slice too

    def analysis(name: str, function: str, **more: Any) -> Step:
        return subgroups.analysis(name, function, subjects, whole=whole, **more, **options)

    estimates = result = analysis("result", "concordance")
    if versus:
        result = analysis("result", "compare", versus=versus)
    elif all_pairs_are_quick(observed.run(), options | complete):
        result = analysis("result", "compare")
    ranking = analysis("ranking", "rank") if source.run().sizes["biomarker"] > 1 else None
    return Plan(estimates, result, ranking, subjects, options, whole, observed)
