"""What the choices pick out of the result on show: the outcome, the rows and the pair."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.parts import markers_needed
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.data import layout
from concordwidgets.data.times import time_units
from concordwidgets.output import formats, wording
from concordwidgets.output.results import Grid
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.comparison import Plan
from concordwidgets.widgets.model.options import narrowed
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call, part


def current_outcome(state: State) -> Any:
    shown = state.shown("outcome")
    return state.outcome if state.outcome in shown else next(iter(shown), None)


def label_of(state: State, dim: str, text: str) -> Any:
    """The biomarker or outcome that the browser knows by this text."""
    return next((label for label in state.labels(dim) if str(label) == text), text)


def timed_outcomes(data: xr.Dataset | None) -> list[Any]:
    if data is None:
        return []
    return data["outcome"].values[data["kind"].values == layout.TIME_TO_EVENT].tolist()


def nothing_to_show(state: State) -> str:
    """Why a panel is empty, unless its status line says so."""
    if not state.labels("biomarker"):
        return "There is no data yet: open a file or an example under Data."
    if not (state.shown("outcome") and state.shown("biomarker")):
        return "Tick at least one marker and one outcome under Markers and outcomes."
    return ""


class Selection:
    """The view at one moment. It only looks things up: `of` gives None if nothing is on show."""

    def __init__(self, state: State, plan: Plan) -> None:
        self.state, self.plan = state, plan
        self.step = plan.estimates
        self.result: xr.Dataset = self.step.run()
        self.made = ConcordanceProvenance.of(self.result)
        self.ranked = plan.ranking if plan.ranking is state.agenda.best_sets.value else None
        self.outcome = current_outcome(state)
        self.groups = self.result["group"].values.tolist() if "group" in self.result.dims else []
        self.group = state.group if state.group in self.groups else next(iter(self.groups), None)
        self.at = {"outcome": self.outcome} | ({"group": self.group} if self.groups else {})

    @classmethod
    def of(cls, state: State, paired: bool = False) -> "Selection | None":
        """Of the latest estimates; if `paired`, of the latest that came with the tests of pairs."""
        with state.lock:
            if (plan := state.agenda.pairs.value if paired else state.plan) is None:
                return None
            return state.derived(plan, lambda: None if nothing_to_show(state) else cls(state, plan))

    @cached_property
    def here(self) -> xr.Dataset:
        """The result for the current outcome and group."""
        return self.result.sel(self.at)

    @cached_property
    def ranking(self) -> xr.Dataset | None:
        return self.ranked.run() if self.ranked else None

    def places(self, markers: list[Any], dim: str = "biomarker") -> np.ndarray:
        return self.result.indexes[dim].get_indexer(markers)

    @cached_property
    def by_c(self) -> list[Any]:
        shown = self.state.shown("biomarker")
        c = self.here["c"].values[self.places(shown)]
        return [shown[place] for place in np.argsort(-c, kind="stable")]

    @cached_property
    def ordered(self) -> list[Any]:
        """The markers that are not hidden, as sorted."""
        if self.state.sort == "c":
            return self.by_c
        shown = self.state.shown("biomarker")
        return shown if self.state.sort == "data" else sorted(shown, key=lambda x: str(x).lower())

    @cached_property
    def rows(self) -> list[Any]:
        """Those of them that pass the overview's search and filter."""
        passes = np.ones(self.result.sizes["biomarker"], bool)
        if self.state.only == "best" and self.ranking is not None:
            passes = self.ranking["in_best_set"].sel(self.at).values == 1
        elif self.state.only == "best" and len(passes) > 1:
            return []  # It has not been found yet, or the search was cancelled.
        elif self.state.only == "informative":
            passes = (self.here["c_p"].values <= self.made.alpha) & (self.here["c"].values > 0.5)
        elif self.state.only == "discovered":
            p = self.here.get("c_p_adjusted", self.here["c_p"] * np.nan).values
            passes = (p <= self.made.alpha) & (self.here["c"].values > 0.5)
        elif self.state.only == "noted":
            notes = Grid(self.result, "biomarker", "outcome", "group")["note"]
            passes = (notes != "").reshape(len(passes), -1).any(axis=1)
        wanted = self.state.search.strip().lower()
        kept = zip(self.ordered, passes[self.places(self.ordered)], strict=True)
        return [name for name, passed in kept if passed and wanted in str(name).lower()]

    @cached_property
    def columns(self) -> list[Any]:
        """The markers that the others are tested against."""
        if "versus" not in self.result.dims:
            return (self.state.versus or self.ordered) if self.plan.subjects else []
        named = self.result["versus"].values.tolist()
        return self.ordered if named == self.state.labels("biomarker") else named

    @cached_property
    def pair(self) -> tuple[Any, Any] | None:
        """The chosen pair; else the picked marker, or the leader, against the best of the rest."""
        rows, columns = set(self.ordered), set(self.columns)
        for first, second in [self.state.pair, self.state.pair[::-1]] if self.state.pair else []:
            if first in rows and second in columns:
                return first, second
        picked = [self.state.marker] if self.state.marker in rows else []
        rivals = [name for name in (*self.by_c, *self.columns) if name in columns][:3]
        pairs = ((a, b) for a in [*picked, *self.by_c[:2]] for b in rivals if a != b)
        return next(pairs, None)

    @cached_property
    def _horizons(self) -> np.ndarray:
        return Grid(self.result, "outcome", "group", "biomarker")["horizon_used"]

    def horizon_used(self, outcome: Any, group: Any) -> float | None:
        """The latest of the markers' horizons; None for an outcome that is not a time."""
        used = self._horizons[self.result.indexes["outcome"].get_loc(outcome)]
        used = used[self.groups.index(group)] if self.groups else used
        return None if np.isnan(used).all() else float(np.nanmax(used))

    def horizon(self, outcome: Any, group: Any) -> str:
        """The same in words, such as "to 1,826 days"."""
        used = self.horizon_used(outcome, group)
        unit = time_units(self.result)[self.result.indexes["outcome"].get_loc(outcome)]
        return (
            ""
            if used is None
            else f"{'at' if self.made.estimand.at_a_time else 'to'} {formats.time(used, unit)}"
        )

    def subjects(self) -> Step | None:
        """The subjects of the current subgroup and group."""
        subjects, by = self.plan.subjects, self.plan.options.get("by")
        if subjects is None or by is None:
            return subjects
        return subgroups.step(subjects, {by: [self.group]}, "group")

    def compared(self, name: str, **changed: Any) -> Step:
        """The open pair on its own, on the current outcome. Its p-value is not corrected."""
        plan, pair = self.plan, self.pair
        assert plan.subjects and pair
        options = plan.options | (
            {"direction": part(plan.whole, "direction")} if plan.whole else {}
        )
        options = narrowed(options, self.outcome, pair) | {"correction": None}
        kept: dict[str, Any] = {"outcome": [self.outcome]}
        if needed := markers_needed(pair, options):
            kept["biomarker"] = [x for x in self.state.labels("biomarker") if x in needed]
        two = call("two", ".sel", plan.subjects, **kept)
        step = call(name, "compare", two, versus=list(pair), **options | changed)
        return subgroups.naming(step, self.made.subgroup, plan.whole)

    def whom(self) -> str:
        """The current subgroup and group in words; empty for the whole study."""
        group = wording.group_name(self.result, self.group) if self.groups else None
        return "; ".join(filter(None, [self.made.subgroup, group]))

    def listed(self, step: Step, **labels: list[Any]) -> Step:
        """A result cut down to what is listed. Figures sort by C themselves."""
        labels["outcome"] = self.state.shown("outcome")
        whole = self.state.sort != "name"
        kept = {
            dim: names
            for dim, names in labels.items()
            if not (whole and len(names) == self.result.sizes[dim])
        }
        return call("view", ".sel", step, **kept) if kept else step
