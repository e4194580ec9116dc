"""The steps that answer one set of choices, in such a way that slicing cannot flatter."""

from dataclasses import dataclass
from typing import Any

import xarray as xr

from concordwidgets.widgets import subgroups
from concordwidgets.widgets.settings import as_list
from concordwidgets.widgets.steps import Step, call, part

MOST_IN_ALL_PAIRS = 2500
_AFFECT_DIRECTION = ("method", "direction", "missing", "weights", "strata", "censoring_by")


@dataclass(eq=False)
class Plan:
    """Every marker and outcome is always computed, so hiding some changes no corrected p-value."""

    result: Step
    ranking: Step | None = None
    subjects: Step | None = None
    options: dict[str, Any] | None = None


class Planner:
    """Makes plans for one dataset, and remembers what the full data say of directions."""

    def __init__(self, source: Step) -> None:
        self.source = source
        self._whole: tuple[dict[str, Any], Step] | None = None

    def plan(self, subgroup: subgroups.Subgroup, options: dict[str, Any], versus: Any) -> Plan:
        data: xr.Dataset = self.source.run()
        subgroup = subgroups.having_values(data, as_list(options.get("by"))) | subgroup
        subjects = subgroups.step(self.source, subgroup)
        sliced = subjects is not self.source or "horizon" in options
        whole = self._directions(options) if sliced and not _is_sign(options) else None
        if whole:
            options = options | {"direction": part(whole, "direction")}

        def analysis(name: str, function: str, **more: Any) -> Step:
            step = call(name, function, subjects, **more, **options)
            attrs: dict[str, Any] = {"subgroup": subgroups.describe(subgroup)} if subgroup else {}
            if whole:
                # Passed on, the directions would count as declared, though they came from the data.
                declared = part(whole, "direction_declared")
                step = call(name, ".assign", step, direction_declared=declared)
                attrs["direction"] = part(whole, "direction", attr=True)
                attrs["directions_from"] = "all subjects at full follow-up"
            return call(name, ".assign_attrs", step, **attrs) if attrs else step

        if versus:
            result = analysis("result", "compare", versus=versus)
        else:
            paired = 1 < data.sizes["biomarker"] <= MOST_IN_ALL_PAIRS
            result = analysis("result", "compare" if paired else "concordance")
        ranking = analysis("ranking", "rank") if data.sizes["biomarker"] > 1 else None
        return Plan(result, ranking, subjects, options)

    def _directions(self, options: dict[str, Any]) -> Step:
        relevant = {name: options[name] for name in _AFFECT_DIRECTION if name in options}
        if self._whole is None or self._whole[0] != relevant:
            design = [x for name in _AFFECT_DIRECTION[3:] for x in as_list(options.get(name))]
            usable = subgroups.having_values(self.source.run(), design)
            step = call(
                "whole", "concordance", subgroups.step(self.source, usable, "usable"), **relevant
            )
            step.comment = "Directions come from all subjects at full follow-up."
            self._whole = relevant, step
        return self._whole[1]


def _is_sign(options: dict[str, Any]) -> bool:
    return options.get("direction") in (1, -1)
