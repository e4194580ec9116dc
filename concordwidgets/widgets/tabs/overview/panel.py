"""Markers by outcomes: the heatmap of C and the forest plot."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

import concordwidgets as cw
from concordwidgets.output import formats, wording
from concordwidgets.output.concordance.headline import WIDE
from concordwidgets.output.results import Grid, without_pairs
from concordwidgets.widgets.model.options import FILTERS, SORTS
from concordwidgets.widgets.model.selection import Selection, label_of, nothing_to_show
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, column, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.parts.views import MarkerTable
from concordwidgets.widgets.tabs.overview import steps, table

_TWO_FAMILIES = (
    "The best set is judged within one outcome, while Pairs corrects for every test, so the two "
    "can differ."
)


class Overview(Panel):
    """C of each marker on each outcome as a heatmap, and a forest plot with the best set."""

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.table = MarkerTable(private=False)
        self.table.handlers["pick"] = controls.guard(self._pick)
        self.table.handlers["open"] = controls.guard(self._open_curves)
        controls.effect(self.table, self._table_key, self._draw_table)
        search = controls.text(
            "Search",
            "List only the markers whose name or label holds this text",
            "search",
            180,
            continuous_update=True,
            placeholder="part of a name",
        )
        sort = controls.dropdown("Sort by", "Also orders the pairs", self._list_sorts, "sort")
        help = "Better than chance: the uncorrected interval lies above 0.5"
        tools = row(search, sort, controls.dropdown("List", help, FILTERS, "only", 170))
        self.summary = controls.pane(self._write_summary, key=self._summary_key)
        self.remarks = controls.pane(self._write_remarks, key=self._table_key)
        self.volcano = self.figure(steps.VOLCANO, self._volcano_key)
        tools = controls.when(lambda: Selection.of(state), tools)
        parts = self.summary, tools, self.table, self.remarks, row(self.volcano)
        return [self.status, column(*parts, look="result")]

    def _list_sorts(self) -> dict[str, str]:
        view = Selection.of(self.state)
        return SORTS | ({"c": f"Highest {wording.measure(view.result)}"} if view else {})

    def _summary_key(self) -> Hashable:
        view = Selection.of(self.state)
        return (view.plan, view.ranked, *view.at.values()) if view else nothing_to_show(self.state)

    def _volcano_key(self) -> Hashable:
        """Only a wide panel gets a volcano plot. For any other this is None."""
        view = Selection.of(self.state)
        if view is None or len(shown := self.state.shown("biomarker")) <= WIDE:
            return None
        return view.plan, tuple(shown), *view.at.values()

    def _open_curves(self, marker: str) -> None:
        self.state.update(marker=label_of(self.state, "biomarker", marker), tab="Curves")

    def _pick(self, marker: str | None = None, outcome: str | None = None, group: int = 0) -> None:
        state, chosen = self.state, {}
        if marker is not None:
            chosen["marker"] = label_of(state, "biomarker", marker)
        if outcome is not None and (view := Selection.of(state)):
            chosen["outcome"] = label_of(state, "outcome", outcome)
            chosen["group"] = view.groups[group] if view.groups else None
        state.update(**chosen)

    def _table_key(self) -> Any:
        state = self.state
        shown = state.shown("biomarker"), state.shown("outcome")
        return self._summary_key(), shown, state.marker, state.sort, state.only, state.search

    def _draw_table(self, key: Any) -> None:
        view = Selection.of(self.state)
        self.table.show(table.content(view, rows) if view and (rows := steps.rows(view)) else None)

    def _write_summary(self) -> str:
        """Write the headline. It speaks of all markers, hidden or not, as the best set does."""
        if (view := Selection.of(self.state)) is None:
            return markup.hint(nothing_to_show(self.state))
        return markup.finding(
            cw.sentence(without_pairs((view.ranked or view.step).run()), **view.at)
        )

    def _write_remarks(self) -> str:
        if (view := Selection.of(self.state)) is None:
            return ""
        if not (rows := steps.rows(view)):
            if self.state.only == "best" and view.ranking is None:
                return markup.hint("The best set is not known yet. Choose All markers under List.")
            return markup.hint("No marker passes the search and the filter.")
        result = view.result
        estimand = view.of_markers("estimand")[0] if "estimand" in result.coords else ""
        clusters = view.made.clusters if view.made.cluster else None
        corrected = wording.correction(wording.against_chance(result))
        corrected = f", after {corrected}" if corrected else ""
        return markup.notes(_list_notes(view, set(rows))) + markup.hint(
            estimand
            and f"{wording.measure(result)} on {self.state.label(view.outcome)}: {estimand}.",
            f"Standard errors rest on {clusters:,} clusters." if clusters else "",
            wording.directions(result),
            f"Each p tests one marker against chance{corrected}.",
            "" if view.ranking is None else _TWO_FAMILIES,
        )


def _list_notes(view: Selection, rows: set[Any]) -> list[str]:
    """Each note once for an outcome and group, with the markers that have it."""
    grid, outcomes = Grid(view.result, "outcome", "group", "biomarker"), view.state.shown("outcome")
    notes, having, label = grid["note"], defaultdict(list), view.state.label
    for *cell, place in zip(*np.nonzero(notes != ""), strict=True):
        outcome, marker = grid.labels["outcome"][cell[0]], grid.labels["biomarker"][place]
        if marker in rows and outcome in outcomes:
            group = f", {view.name_group(view.groups[cell[1]])}" if cell[1:] else ""
            having[f"on {label(outcome)}{group}: {notes[*cell, place]}"].append(label(marker))
    return [f"{formats.listing(names, 6)} {where}" for where, names in having.items()]
