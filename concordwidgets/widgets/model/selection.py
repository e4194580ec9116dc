"""What the choices pick out of the result on show: the outcome, the markers and the pair."""

from copy import copy
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.parts import markers_needed, narrow_options
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.output import wording
from concordwidgets.output.results import Grid
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.comparison import Plan
from concordwidgets.widgets.model.state import State
from concordwidgets.widgets.model.steps import Step, call, part

# The settings from which a `Selection` is made. Its key has copies, since `+=` changes a list.
_SELECTING = ("outcome", "outcomes", "group", "markers", "sort", "versus", "marker", "pair")


def current_outcome(state: State) -> Any:
    """The chosen outcome, or else the first that is not hidden."""
    shown = state.shown("outcome")
    return state.outcome if state.outcome in shown else next(iter(shown), None)


def label_of(state: State, dim: str, text: str) -> Any:
    """The biomarker or outcome that the browser knows by this text."""
    return next((label for label in state.labels(dim) if str(label) == text), text)


def nothing_to_show(state: State) -> str:
    """Why a panel is empty, unless its status line says so."""
    if not state.labels("biomarker"):
        return "There is no data yet: open a file or an example under Data."
    if not (state.shown("outcome") and state.shown("biomarker")):
        return "Tick at least one marker and one outcome under Markers and outcomes."
    return ""


class Selection:
    """What is on show at one moment: the result, its outcome and group, and the markers."""

    def __init__(self, state: State, plan: Plan, ranked: Step | None) -> None:
        self.state, self.plan = state, plan
        self.step, self.ranked = plan.estimates, ranked
        self.result: xr.Dataset = self.step.run()
        self.ranking: xr.Dataset | None = ranked.run() if ranked else None
        self.made = ConcordanceProvenance.of(self.result)
        self.cells = Grid(self.result, "biomarker", "outcome", "group")

        self.outcome = current_outcome(state)
        self.groups = self.result["group"].values.tolist() if "group" in self.result.dims else []
        self.group = state.group if state.group in self.groups else next(iter(self.groups), None)
        self.at = {"outcome": self.outcome} | ({"group": self.group} if self.groups else {})

        # The markers that are not hidden: by C, and as sorted.
        shown = state.shown("biomarker")
        c = self.of_markers("c")[self.places(shown)]
        self.by_c = [shown[place] for place in np.argsort(-c, kind="stable")]
        self.ordered = self.by_c if state.sort == "c" else shown
        if state.sort == "name":
            self.ordered = sorted(shown, key=lambda name: state.label(name).lower())
        self.columns = self._find_columns()
        self.pair = self._find_pair()

    @classmethod
    def of(cls, state: State, paired: bool = False) -> "Selection | None":
        """Select from the latest estimates, or give None if nothing is on show.

        With `paired`, they are the latest estimates that came with the tests of pairs.
        """
        with state.lock:
            if (plan := state.scheduler.pairs.value if paired else state.plan) is None:
                return None
            ranked = plan.ranking if plan.ranking is state.scheduler.best_sets.value else None
            return state.cached(
                "selection",
                lambda: None if nothing_to_show(state) else cls(state, plan, ranked),
                [plan.estimates, ranked, *(copy(getattr(state, name)) for name in _SELECTING)],
            )

    def places(self, labels: list[Any], dim: str = "biomarker") -> np.ndarray:
        """Where these markers or outcomes stand in the result."""
        return self.result.get_index(dim).get_indexer(labels)

    def of_markers(self, name: str) -> np.ndarray:
        """A variable for every marker, on the current outcome and group."""
        values = self.cells[name][:, self.state.labels("outcome").index(self.outcome)]
        return values[:, self.groups.index(self.group)] if self.groups else values

    def name_group(self, group: Any) -> str:
        """Such as "Sex = f"."""
        by, name = self.made.by, wording.group_name(self.result, group)
        return self.state.label(by[0]) + name.removeprefix(by[0]) if len(by) == 1 else name

    def horizon_used(self) -> float | None:
        """The latest of the markers' horizons; None for an outcome that is not a time."""
        used = self.of_markers("horizon_used")
        return None if np.isnan(used).all() else float(np.nanmax(used))

    def _find_columns(self) -> list[Any]:
        """The markers that the others are tested against."""
        if "versus" not in self.result.dims:
            return (self.state.versus or self.ordered) if self.plan.subjects else []
        named = self.result.get_index("versus").tolist()
        return self.ordered if named == self.state.labels("biomarker") else named

    def _find_pair(self) -> tuple[Any, Any] | None:
        """The chosen pair; else the picked marker, or the leader, against the best of the rest."""
        rows, columns = set(self.ordered), set(self.columns)
        for first, second in [self.state.pair, self.state.pair[::-1]] if self.state.pair else []:
            if first in rows and second in columns:
                return first, second
        picked = [self.state.marker] if self.state.marker in rows else []
        rivals = [name for name in (*self.by_c, *self.columns) if name in columns][:3]
        pairs = ((a, b) for a in [*picked, *self.by_c[:2]] for b in rivals if a != b)
        return next(pairs, None)

    def compare_pair(self, name: str, observed: bool = False, **changed: Any) -> Step:
        """The open pair on its own, on the current outcome. Its p-value is not corrected.

        With `observed`, no imputed value is used.
        """
        plan, pair = self.plan, self.pair
        assert plan.subjects and pair
        options = plan.options | (
            {"direction": part(plan.whole, "direction")} if plan.whole else {}
        )
        options = narrow_options(options, self.outcome, pair) | {"correction": None}
        kept: dict[str, Any] = {"outcome": [self.outcome]}
        if needed := markers_needed(pair, options):
            kept["biomarker"] = [x for x in self.state.labels("biomarker") if x in needed]
        two = call("two", ".sel", plan.observed if observed else plan.subjects, **kept)
        step = call(name, "compare", two, versus=list(pair), **options | changed)
        return subgroups.record_subgroup(step, self.made.subgroup, plan.whole)

    def select_listed(self, step: Step, **labels: list[Any]) -> Step:
        """A result cut down to what is listed. Figures sort by C themselves."""
        labels["outcome"] = self.state.shown("outcome")
        whole = self.state.sort != "name"
        kept = {
            dim: names
            for dim, names in labels.items()
            if not (whole and len(names) == self.result.sizes[dim])
        }
        return call("view", ".sel", step, **kept) if kept else step
