"""The comparison of all markers, which several tabs show."""

import copy
import json
import time
from dataclasses import dataclass
from typing import Any

import xarray as xr

from concordwidgets.analysis.concordance.slices import options_of_directions
from concordwidgets.engine.concordance.markers import patterns_of
from concordwidgets.engine.concordance.pairs import count_pairwise_sweeps
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.jobs import PAUSE, Job, Report
from concordwidgets.widgets.model.options import CONTROLS
from concordwidgets.widgets.model.steps import Step, call, part

MOST_IN_ALL_PAIRS = 2500
MOST_PAIRWISE_WORK = 3e9  # subjects x sweeps that missing values add: about a minute on one core
_RANKED_AT_ONCE = 30  # markers, whose ranking is too quick to delay the estimates
_RANKING = "ranking"  # the attr by which a downloaded result keeps its best set


@dataclass(eq=False)
class Plan:
    """Every marker and outcome is always computed, so hiding some changes no corrected p-value."""

    estimates: Step  # of each marker, which come first; `result` takes its place once it has run
    result: Step  # the same with the tests of pairs, unless those are too many
    ranking: Step | None = None
    subjects: Step | None = None
    options: dict[str, Any] | None = None
    whole: Step | None = None  # that gives a slice its directions


def with_ranking(result: xr.Dataset, ranking: xr.Dataset) -> xr.Dataset:
    """One dataset of both, from which `finished` gets each back with its own provenance."""
    more = ranking[[name for name in ranking.data_vars if name not in result]]
    record = {
        "attrs": ranking.attrs,
        "others": [x for x in result.variables if x not in ranking.variables],
    }
    as_text = json.dumps(record, default=lambda value: value.item())
    return result.merge(more, compat="override").assign_attrs({_RANKING: as_text})


def finished(source: Step) -> Plan:
    """The plan of a result that was computed elsewhere."""
    result = source.run()
    if _RANKING not in result.attrs:
        return Plan(source, source, source if "in_best_set" in result else None)
    record = json.loads(result.attrs[_RANKING])
    ranking = call("ranking", ".drop_vars", source, record["others"], errors="ignore")
    ranking = call("ranking", ".drop_attrs", ranking, deep=False)
    return Plan(source, source, call("ranking", ".assign_attrs", ranking, record["attrs"]))


def _all_pairs_are_quick(data: xr.Dataset, options: dict[str, Any]) -> bool:
    markers = data.sizes["biomarker"]
    if not 1 < markers <= MOST_IN_ALL_PAIRS:
        return False
    most = MOST_PAIRWISE_WORK / (data.sizes["subject"] * data.sizes["outcome"])
    if options.get("missing", "pairwise") != "pairwise" or markers**2 <= most:
        return True
    values = data["marker"].transpose("biomarker", "subject").values
    return count_pairwise_sweeps(patterns_of(values), None) <= most


class Comparison:
    """`analysis` finds the estimates. `best_sets` and `pairs` follow it once they are asked for."""

    def __init__(self, state: Any) -> None:
        self.state = state
        self.analysis = Job("Comparing the markers", state.lock, CONTROLS)
        self.best_sets = Job("Finding the best set", state.lock, CONTROLS)
        self.pairs = Job("Testing the pairs", state.lock, CONTROLS)
        self._whole: tuple[Any, Step] | None = None

    def ask(self, *following: Job) -> None:
        """Bring the estimates and these jobs up to date, and stop what nobody will look at."""
        self._ask_estimates()
        for job, work in ((self.best_sets, self._rank), (self.pairs, self._test_pairs)):
            if job in following:
                job.ask(self.analysis.asked, work)
            elif job.key != self.analysis.asked:
                job.stop()

    def _ask_estimates(self) -> None:
        state = self.state
        if (source := state.source) is None:
            self._whole = None
            return
        choices = copy.deepcopy((state.subgroup, state.options(), state.versus))
        for_pairs = state.tab == "Pairs"

        def work(report: Report) -> Plan:
            plan = self._plan(source, *choices)
            if for_pairs:  # whose tests bring the estimates with them
                plan.estimates = plan.result
            plan.estimates.run(report)
            return plan

        self.analysis.ask(choices, work)

    def _rank(self, report: Report) -> Step | None:
        if not (plan := self.analysis.wait()) or not plan.ranking:
            return None
        if plan.ranking.value is None and len(self.state.labels("biomarker")) > _RANKED_AT_ONCE:
            time.sleep(PAUSE)
        report(0.0)
        return plan.ranking.done(report)

    def _test_pairs(self, report: Report) -> Plan | None:
        if plan := self.analysis.wait():
            report(0.0)
            plan.estimates = plan.result.done(report)
        return plan

    def _plan(
        self, source: Step, subgroup: subgroups.Subgroup, options: dict[str, Any], versus: Any
    ) -> Plan:
        data: xr.Dataset = source.run()
        subgroup = subgroups.in_any_group(data, options.get("by"), subgroup)
        subjects = subgroups.step(source, subgroup)
        whole = self._directions(source, options_of_directions(options, subjects is not source))
        if whole:
            options = options | {"direction": part(whole, "direction")}

        def analysis(name: str, function: str, **more: Any) -> Step:
            step = call(name, function, subjects, **more, **options)
            return subgroups.naming(step, subgroups.describe(subgroup), whole)

        markers = data.sizes["biomarker"]
        estimates = result = analysis("result", "concordance")
        if versus:
            result = analysis("result", "compare", versus=versus)
        elif _all_pairs_are_quick(subjects.run(), options):
            result = analysis("result", "compare")
        ranking = analysis("ranking", "rank") if markers > 1 else None
        return Plan(estimates, result, ranking, subjects, options, whole)

    def _directions(self, source: Step, options: dict[str, Any] | None) -> Step | None:
        """Kept between plans, since a new slice leaves it as it was."""
        if options is None:
            return None
        if self._whole is None or self._whole[0] != (source, options):
            self._whole = (source, options), call("whole", "directions", source, **options)
        return self._whole[1]
