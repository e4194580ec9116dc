"""The comparison of all markers, which several tabs show."""

import copy
import json
from dataclasses import dataclass
from typing import Any

import xarray as xr

from concordwidgets.analysis.concordance.slices import options_of_directions
from concordwidgets.data.cells.words import as_list
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.jobs import Job, Report
from concordwidgets.widgets.model.options import CONTROLS
from concordwidgets.widgets.model.steps import Step, call, part

MOST_IN_ALL_PAIRS = 2500
_RANKING = "ranking"  # the attr by which a downloaded result keeps its best set


@dataclass(eq=False)
class Plan:
    """Every marker and outcome is always computed, so hiding some changes no corrected p-value."""

    result: Step
    ranking: Step | None = None
    subjects: Step | None = None
    options: dict[str, Any] | None = None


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
        return Plan(source, source if "in_best_set" in result else None)
    record = json.loads(result.attrs[_RANKING])
    ranking = call("ranking", ".drop_vars", source, record["others"], errors="ignore")
    ranking = call("ranking", ".drop_attrs", ranking, deep=False)
    return Plan(source, call("ranking", ".assign_attrs", ranking, record["attrs"]))


class Comparison:
    """`analysis` carries out the plan of the state's choices, and `best_sets` follows it."""

    def __init__(self, state: Any) -> None:
        self.state = state
        self.analysis = Job("Comparing the markers", state.lock, CONTROLS)
        self.best_sets = Job("Finding the best set", state.lock, CONTROLS)
        self.analysis.observe(self._arrived, "delivered")
        self._whole: tuple[Any, Step] | None = None

    def ask(self) -> None:
        state = self.state
        if (source := state.source) is None:
            self._whole = None
            return
        choices = copy.deepcopy((state.subgroup, state.options(), state.versus))

        def work(report: Report) -> Plan:
            plan = self._plan(source, *choices)
            plan.result.run(report)
            return plan

        self.analysis.ask(choices, work)
        if self.analysis.pending and self.best_sets.pending:
            self.best_sets.put(None)

    def _arrived(self, change: Any) -> None:
        with self.state.changing():
            self.best_sets.put(None)
            if (plan := self.analysis.value) and plan.ranking:
                self.best_sets.submit(plan.ranking.done)

    def _plan(
        self, source: Step, subgroup: subgroups.Subgroup, options: dict[str, Any], versus: Any
    ) -> Plan:
        data: xr.Dataset = source.run()
        subgroup = subgroups.having_values(data, as_list(options.get("by"))) | subgroup
        subjects = subgroups.step(source, subgroup)
        whole = self._directions(source, options_of_directions(options, subjects is not source))
        if whole:
            options = options | {"direction": part(whole, "direction")}

        def analysis(name: str, function: str, **more: Any) -> Step:
            step = call(name, function, subjects, **more, **options)
            return subgroups.naming(step, subgroups.describe(subgroup), whole)

        markers = data.sizes["biomarker"]
        if versus:
            result = analysis("result", "compare", versus=versus)
        else:
            result = analysis(
                "result", "compare" if 1 < markers <= MOST_IN_ALL_PAIRS else "concordance"
            )
        return Plan(result, analysis("ranking", "rank") if markers > 1 else None, subjects, options)

    def _directions(self, source: Step, options: dict[str, Any] | None) -> Step | None:
        """Kept between plans, since a new slice leaves it as it was."""
        if options is None:
            return None
        if self._whole is None or self._whole[0] != (source, options):
            self._whole = (source, options), call("whole", "directions", source, **options)
        return self._whole[1]
