"""Markers by outcomes: the heatmap of C and the forest plot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from concordwidgets.output import formats, wording
from concordwidgets.output.results import Grid, alpha_of
from concordwidgets.widgets.model.jobs import Job
from concordwidgets.widgets.model.options import FILTERS, SORTS
from concordwidgets.widgets.model.selection import Selection, nothing_to_show
from concordwidgets.widgets.parts import markup
from concordwidgets.widgets.parts.controls import Widget, attribute, column, row
from concordwidgets.widgets.parts.panel import Panel
from concordwidgets.widgets.parts.texts import telling
from concordwidgets.widgets.parts.views import Ranking

_BEST, _NOTED, _INVERSE, _OPPOSED, _UNCLEAR = 1, 2, 4, 8, 16
_MOST_GROUPED_COLUMNS = 4
_TWO_FAMILIES = (
    "The best set is judged within one outcome, while Pairs corrects for every test, so the two "
    "can differ."
)


class Overview(Panel):
    """C of each marker on each outcome as a heatmap, and a forest plot with the best set."""

    def jobs(self) -> list[Job]:
        return [self.state.analysis, self.state.best_sets]

    def build(self) -> Sequence[Widget]:
        controls, state = self.controls, self.state
        self.table = Ranking(private=False)
        self.table.handlers["pick"] = controls.guarded(self._pick)
        controls.effect(self.table, lambda: state.revision, self._draw)
        tools = row(
            controls.text(
                "Search",
                "List only the markers whose name holds this text",
                attribute(state, "search"),
                180,
                continuous_update=True,
                placeholder="part of a name",
            ),
            controls.dropdown("Sort by", "Also orders the pairs", SORTS, attribute(state, "sort")),
            controls.dropdown(
                "List",
                "Better than chance: the uncorrected interval of C lies above 0.5",
                FILTERS,
                attribute(state, "only"),
                170,
            ),
        )
        self.summary, self.remarks = controls.pane(self._summary), controls.pane(self._remarks)
        tools = controls.when(lambda: Selection.of(state), tools)
        return [self.status, column(self.summary, tools, self.table, self.remarks, look="result")]

    def _pick(self, marker: str | None = None, outcome: str | None = None, group: int = 0) -> None:
        state, chosen = self.state, {}
        if marker is not None:
            chosen["marker"] = state.label("biomarker", marker)
        if outcome is not None and (selection := Selection.of(state)):
            chosen["outcome"] = state.label("outcome", outcome)
            chosen["group"] = selection.groups[group] if selection.groups else None
        state.update(**chosen)

    def _draw(self, revision: int) -> None:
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
        return markup.notes(lines) + markup.hint(
            estimand and f"C on {selection.outcome}: {estimand}.",
            f"Standard errors rest on {clusters:,} clusters." if clusters else "",
            wording.directions(result),
            _TWO_FAMILIES * (selection.ranking is not None),
        )


def _finding(selection: Selection) -> str:
    """The leader among all markers, hidden or not, since the best set is of them all."""
    here = selection.here
    place = wording.setting(here) + wording.subgroup(here)
    if np.isnan(c := here["c"].values).all():
        return f"No marker has a C on {place}."
    leader = here["biomarker"].values[np.nanargmax(c)]
    text = f"On {place}, {leader} has the highest C, {formats.number(np.nanmax(c))}"
    if selection.ranking is None:
        return f"{text}."
    ranked = selection.ranking.sel(selection.at)
    if np.isfinite(corrected := float(ranked["winner_c_corrected"])):
        text += f" ({formats.number(corrected)} after allowing for its having been picked)"
    order = np.argsort(-c, kind="stable")
    best = here["biomarker"].values[order][ranked["in_best_set"].values[order] == 1]
    if rivals := [name for name in best if name != leader]:
        named = 5 if len(str(rivals[0])) < 20 else 2
        text += f". It cannot be told from {formats.listing(rivals, named)}"
    elif len(best):
        text += ". It alone is in the best set"
    if np.isfinite(p := float(ranked["global_p"])):
        text += f". Any difference among the markers: {formats.p_phrase(p, alpha_of(here))}"
    return f"{text}. {ranked['rank_note'].item()}".strip()


def _rank(rank: float, low: float, high: float) -> str:
    if np.isnan(rank):
        return "–"
    return f"{rank:.0f}" if np.isnan(low) else f"{rank:.0f} ({low:.0f}–{high:.0f})"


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
    # A C under 0.5 says that the data run the other way, unless ties that score zero lowered it.
    opposed = (c < 0.5) & (selection.made.ties == "half")
    flags = _NOTED * (notes != "") + _INVERSE * ((values("direction") < 0) ^ opposed)
    flags += _OPPOSED * opposed + _UNCLEAR * ~((c >= 0.5) | opposed)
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
    timed = result["horizon_used"].notnull().any([d for d in result["c"].dims if d != "outcome"])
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
        "timed": timed.values[cells[1].ravel()].tolist(),
        "c": as_printed(c),
        "low": as_printed(low),
        "high": as_printed(high),
        "n": np.nan_to_num(values("n")).astype(np.int32).tobytes(),
        "flags": flags.astype(np.uint8).tobytes(),
        "notes": {str(i): str(notes.flat[i]) for i in np.flatnonzero(notes != "")},
        "axis": [float(end) for end in axis],
        "ticks": [round(float(tick), 3) for tick in ticks if axis[0] <= tick <= axis[1]],
        "reach": float(np.nanmax(np.append(np.abs(result["c"].values - 0.5), 0.15))),
        "interval": f"C ({wording.confidence(result)})"
        + f", {selection.group}" * bool(selection.groups),
        "ranked": selection.ranking is not None,
    }
