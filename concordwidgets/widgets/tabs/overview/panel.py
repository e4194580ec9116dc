"""Markers by outcomes: the heatmap of C and the forest plot."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from concordwidgets.data.messages import plain
from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.concordance.headline import WIDE, headline
from concordwidgets.output.concordance.phrases import observed_signs
from concordwidgets.output.results import Grid
from concordwidgets.widgets.model.options import FILTERS, SORTS
from concordwidgets.widgets.model.selection import Selection, label_of, nothing_to_show
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, attribute, column, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.parts.texts import telling
from concordwidgets.widgets.parts.views import Ranking
from concordwidgets.widgets.tabs.overview.steps import VOLCANO

_BEST, _NOTED, _INVERSE, _OPPOSED, _UNCLEAR, _FOUND = 1, 2, 4, 8, 16, 32
_MOST_GROUPED_COLUMNS = 4
_TWO_FAMILIES = (
    "The best set is judged within one outcome, while Pairs corrects for every test, so the two "
    "can differ."
)


class Overview(Panel):
    """C of each marker on each outcome as a heatmap, and a forest plot with the best set."""

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.table = Ranking(private=False)
        self.table.handlers["pick"] = controls.guarded(self._pick)
        self.table.handlers["open"] = controls.guarded(self._open)
        controls.effect(self.table, self._listed, self._draw)
        tools = row(
            controls.text(
                "Search",
                "List only the markers whose name holds this text",
                attribute(state, "search"),
                180,
                continuous_update=True,
                placeholder="part of a name",
            ),
            controls.dropdown(
                "Sort by", "Also orders the pairs", self._sorts, attribute(state, "sort")
            ),
            controls.dropdown(
                "List",
                "Better than chance: the uncorrected interval lies above 0.5",
                FILTERS,
                attribute(state, "only"),
                170,
            ),
        )
        self.summary = controls.pane(self._summary, key=self._story)
        self.remarks, self.volcano = (
            controls.pane(self._remarks, key=self._listed),
            self.figure(VOLCANO, self._screen),
        )
        tools = controls.when(lambda: Selection.of(state), tools)
        parts = self.summary, tools, self.table, self.remarks, row(self.volcano)
        return [self.status, column(*parts, look="result")]

    def _sorts(self) -> dict[str, str]:
        view = Selection.of(self.state)
        return SORTS | ({"c": f"Highest {wording.measure(view.result)}"} if view else {})

    def _story(self) -> Hashable:
        view = Selection.of(self.state)
        return (view.plan, view.ranked, *view.at.values()) if view else nothing_to_show(self.state)

    def _screen(self) -> Hashable:
        """A wide panel gets its volcano plot."""
        view = Selection.of(self.state)
        if view is None or len(shown := self.state.shown("biomarker")) <= WIDE:
            return None
        return view.plan, tuple(shown), *view.at.values()

    def _open(self, marker: str) -> None:
        self.state.update(marker=label_of(self.state, "biomarker", marker), tab="Curves")

    def _pick(self, marker: str | None = None, outcome: str | None = None, group: int = 0) -> None:
        state, chosen = self.state, {}
        if marker is not None:
            chosen["marker"] = label_of(state, "biomarker", marker)
        if outcome is not None and (selection := Selection.of(state)):
            chosen["outcome"] = label_of(state, "outcome", outcome)
            chosen["group"] = selection.groups[group] if selection.groups else None
        state.update(**chosen)

    def _listed(self) -> Any:
        state = self.state
        shown = state.markers, state.outcomes, state.sort, state.only, state.search
        return self._story(), state.marker, *shown

    def _draw(self, key: Any) -> None:
        selection = Selection.of(self.state)
        self.table.show(_content(selection) if selection and selection.rows else None)

    def _summary(self) -> str:
        selection = Selection.of(self.state)
        if selection is None:
            return markup.hint(nothing_to_show(self.state))
        return markup.finding(_finding(selection))

    def _remarks(self) -> str:
        if (selection := Selection.of(self.state)) is None:
            return ""
        if not selection.rows and self.state.only == "best" and selection.ranking is None:
            return markup.hint("The best set is not known yet. Choose All markers under List.")
        if not selection.rows:
            return markup.hint("No marker passes the search and the filter.")
        result = selection.result
        listed: dict[str, list[Any]] = {}
        grid = Grid(result, "outcome", "group", "biomarker")
        notes, markers = grid["note"], grid.labels["biomarker"]
        rows, outcomes = set(selection.rows), self.state.shown("outcome")
        for *cell, marker in zip(*np.nonzero(notes != ""), strict=True):
            outcome = grid.labels["outcome"][cell[0]]
            if markers[marker] in rows and outcome in outcomes:
                group = (
                    f", {wording.group_name(result, selection.groups[cell[1]])}" if cell[1:] else ""
                )
                where = f"on {outcome}{group}: {notes[*cell, marker]}"
                listed.setdefault(where, []).append(markers[marker])
        lines = (f"{formats.listing(names, 6)} {where}" for where, names in listed.items())
        estimand = str(selection.here["estimand"].item()) if "estimand" in result.coords else ""
        clusters = selection.made.clusters if selection.made.cluster else None
        corrected = wording.correction(wording.against_chance(result))
        corrected = f", after {corrected}" if corrected else ""
        return markup.notes(lines) + markup.hint(
            estimand and f"{wording.measure(result)} on {selection.outcome}: {estimand}.",
            f"Standard errors rest on {clusters:,} clusters." if clusters else "",
            wording.directions(result),
            f"Each p tests one marker against chance{corrected}.",
            _TWO_FAMILIES * (selection.ranking is not None),
        )


def _finding(selection: Selection) -> str:
    """The report's own headline. It is of all markers, hidden or not, as the best set is."""
    if selection.ranking is None:
        return headline(selection.here)
    return headline(selection.ranking, **selection.at)


def _rank(rank: float, low: float, high: float) -> str:
    if np.isnan(rank):
        return "–"
    return f"{rank:.0f}" if np.isnan(low) else f"{rank:.0f} ({low:.0f}–{high:.0f})"


def _trends(timed: bool) -> list[tuple[str, str]]:
    """The arrow and the words of directions +1 and -1. As in the figures, up is more risk."""
    return [("↑↓"[timed == (x > 0)], wording.direction(x, timed)) for x in (1, -1)]


def _content(selection: Selection) -> dict[str, Any]:
    """What static/overview.js draws, with arrays as marker x outcome x group."""
    result, state = selection.result, selection.state
    outcomes = state.shown("outcome")
    if len(outcomes) * len(selection.groups) > _MOST_GROUPED_COLUMNS:
        outcomes = [selection.outcome]
    cells = np.ix_(selection.places(selection.rows), selection.places(outcomes, "outcome"))

    def values(name: str, source: Any = result) -> np.ndarray:
        array = Grid(source, "biomarker", "outcome", "group")[name][cells]
        return array.reshape(len(selection.rows), len(outcomes), -1)

    def as_printed(array: np.ndarray) -> bytes:
        # JavaScript rounds a half up, and the tables to even.
        return np.array([round(x, 3) for x in array.ravel().tolist()]).tobytes()

    c, low, high, notes = map(values, ("c", "c_low", "c_high", "note"))
    # Results that an earlier version saved have no corrected p.
    p, used = map(values, ("c_p_adjusted" if "c_p_adjusted" in result else "c_p", "direction"))
    signs = observed_signs(result, used, c)
    flags = _NOTED * (notes != "") + _INVERSE * (signs < 0) + _OPPOSED * (signs == -used)
    flags += _UNCLEAR * ~((c >= 0.5) | (signs == -used)) + _FOUND * (p <= selection.made.alpha)
    column = outcomes.index(selection.outcome)
    group = selection.groups.index(selection.group) if selection.groups else 0
    ranks = []
    if selection.ranking is not None:
        flags += _BEST * (values("in_best_set", selection.ranking) == 1)
        names = ("rank", "rank_low", "rank_high")
        places = (values(name, selection.ranking)[:, column, group].tolist() for name in names)
        ranks = list(map(_rank, *places))
    ends = np.append([c[:, column], low[:, column], high[:, column]], [0.48, 0.55])
    axis = np.nanmin(ends) - 0.005, np.nanmax(ends) + 0.005
    crowded = c[0].size >= _MOST_GROUPED_COLUMNS  # which leaves the forest plot little room
    ticks = MaxNLocator(3 if crowded else 5, steps=[1, 2, 5, 10]).tick_values(*axis)
    timed = follow_up.timed_outcomes(result)
    return {
        "markers": list(map(str, selection.rows)),
        "labels": telling(selection.rows, 19),
        "outcomes": list(map(str, outcomes)),
        "headings": telling(outcomes, 18),
        "horizons": [
            [selection.horizon(outcome, group) for group in selection.groups or [None]]
            for outcome in outcomes
        ],
        "ranks": ranks,
        "rank_help": f"rank among all markers ({wording.confidence(result)})" if ranks else "",
        "groups": [wording.group_name(result, group) for group in selection.groups] or [""],
        "marker": None if state.marker is None else str(state.marker),
        "outcome": column,
        "group": group,
        "measure": wording.measure(result),
        "trends": [_trends(outcome in timed) for outcome in outcomes],
        "p": [formats.p_value(x, selection.made.alpha) for x in p[:, column, group].tolist()],
        "p_name": "Corrected p" if wording.correction(wording.against_chance(result)) else "p",
        "c": as_printed(c),
        "low": as_printed(low),
        "high": as_printed(high),
        "n": np.nan_to_num(values("n")).astype(np.int32).tobytes(),
        "flags": flags.astype(np.uint8).tobytes(),
        "notes": {str(i): str(notes.flat[i]) for i in np.flatnonzero(notes != "")},
        "axis": [float(end) for end in axis],
        "ticks": [round(float(tick), 3) for tick in ticks if axis[0] <= tick <= axis[1]],
        "reach": float(np.nanmax(np.append(np.abs(result["c"].values - 0.5), 0.15))),
        "interval": f"{wording.measure(result)} ({wording.confidence(result)})"
        + f", {plain(selection.group)}" * bool(selection.groups),
        "ranked": selection.ranking is not None,
    }
