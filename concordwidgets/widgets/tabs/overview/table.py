"""The heatmap and the forest plot, as the browser is given them."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from concordwidgets.analysis.concordance.parts import narrow_options
from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.data.messages import as_entered
from concordwidgets.data.times import time_units
from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.concordance.phrases import observed_signs
from concordwidgets.output.results import Grid
from concordwidgets.widgets.model.selection import Selection

_BEST, _NOTED, _INVERSE, _OPPOSED, _UNCLEAR, _FOUND = 1, 2, 4, 8, 16, 32
_LEAST_AXIS, _MARGIN = [0.48, 0.55], 0.005  # of the forest plot, which always shows chance
_LEAST_REACH = 0.15  # A C that is nearer than this to chance never gets the strongest colour.
_MOST_GROUPED_COLUMNS = 4
_LETTERS_IN_ROW, _LETTERS_IN_HEADING = 22, 20


def _format_rank(rank: float, low: float, high: float) -> str:
    if np.isnan(rank):
        return "–"
    return f"{rank:.0f}" if np.isnan(low) else f"{rank:.0f} ({low:.0f}–{high:.0f})"


def _name_directions(timed: bool) -> list[tuple[str, str]]:
    """The arrow and the words of directions +1 and -1. As in the figures, up is more risk."""
    arrows = {1: "↓", -1: "↑"} if timed else {1: "↑", -1: "↓"}
    return [(arrow, wording.direction(sign, timed)) for sign, arrow in arrows.items()]


def _format_horizons(view: Selection, outcome: Any) -> list[str]:
    """Give each group the latest of its markers' horizons, such as "to 1,826 days"."""
    place = view.state.labels("outcome").index(outcome)
    word = "at" if view.made.estimand.at_a_time else "to"
    latest = np.atleast_1d(np.fmax.reduce(view.cells["horizon_used"][:, place])).tolist()
    unit = time_units(view.result)[place]
    chosen = narrow_options({"horizon": view.made.horizon}, str(outcome))["horizon"] not in (
        AUTO,
        None,
    )
    say = formats.time if chosen else formats.spoken_time
    return ["" if np.isnan(time) else f"{word} {say(time, unit)}" for time in latest]


def content(view: Selection, rows: list[Any]) -> dict[str, Any]:
    """What static/overview.js draws, with arrays as marker x outcome x group."""
    result, state = view.result, view.state
    outcomes = state.shown("outcome")
    if len(outcomes) * len(view.groups) > _MOST_GROUPED_COLUMNS:
        outcomes = [view.outcome]
    cells = np.ix_(view.places(rows), view.places(outcomes, "outcome"))

    def values(name: str, grid: Grid = view.cells) -> np.ndarray:
        return grid[name][cells].reshape(len(rows), len(outcomes), -1)

    def as_printed(array: np.ndarray) -> bytes:
        # JavaScript rounds a half up, and the tables to even.
        return np.array([round(x, 3) for x in array.ravel().tolist()]).tobytes()

    c, low, high, notes = map(values, ("c", "c_low", "c_high", "note"))
    # Results that an earlier version saved have no corrected p.
    p, used = map(values, ("c_p_adjusted" if "c_p_adjusted" in result else "c_p", "direction"))
    signs = observed_signs(result, used, c)
    marks = {
        _NOTED: notes != "",
        _INVERSE: signs < 0,
        _OPPOSED: signs == -used,
        _UNCLEAR: ~((c >= 0.5) | (signs == -used)),
        _FOUND: p <= view.made.alpha,
    }
    column = outcomes.index(view.outcome)
    group = view.groups.index(view.group) if view.groups else 0
    ranks = []
    if view.ranking is not None:
        ranking = Grid(view.ranking, "biomarker", "outcome", "group")
        marks[_BEST] = values("in_best_set", ranking) == 1
        names = ("rank", "rank_low", "rank_high")
        places = (values(name, ranking)[:, column, group].tolist() for name in names)
        ranks = list(map(_format_rank, *places))
    flags = np.sum([np.where(holds, bit, 0) for bit, holds in marks.items()], axis=0)
    ends = np.append([c[:, column], low[:, column], high[:, column]], _LEAST_AXIS)
    axis = np.nanmin(ends) - _MARGIN, np.nanmax(ends) + _MARGIN
    crowded = c[0].size >= _MOST_GROUPED_COLUMNS  # which leaves the forest plot little room
    ticks = MaxNLocator(3 if crowded else 5, steps=[1, 2, 5, 10]).tick_values(*axis)
    timed = follow_up.timed_outcomes(result)
    interval = f"{wording.measure(result)} ({wording.confidence(result)})"
    short_markers = state.short_labels("biomarker", _LETTERS_IN_ROW)
    short_outcomes = state.short_labels("outcome", _LETTERS_IN_HEADING)
    return {
        "markers": list(map(str, rows)),
        "titles": list(map(state.variable_labels.label_with_unit, rows)),
        "labels": [short_markers[name] for name in rows],
        "outcomes": list(map(str, outcomes)),
        "outcome_titles": list(map(state.label, outcomes)),
        "headings": [short_outcomes[name] for name in outcomes],
        "horizons": [_format_horizons(view, outcome) for outcome in outcomes],
        "ranks": ranks,
        "rank_help": f"rank among all markers ({wording.confidence(result)})" if ranks else "",
        "groups": [view.name_group(group) for group in view.groups] or [""],
        "marker": None if state.marker is None else str(state.marker),
        "outcome": column,
        "group": group,
        "measure": wording.measure(result),
        "trends": [_name_directions(outcome in timed) for outcome in outcomes],
        "p": [formats.p_value(x, view.made.alpha) for x in p[:, column, group].tolist()],
        "p_name": "Corrected p" if wording.correction(wording.against_chance(result)) else "p",
        "c": as_printed(c),
        "low": as_printed(low),
        "high": as_printed(high),
        "n": np.nan_to_num(values("n")).astype(np.int32).tobytes(),
        "flags": flags.astype(np.uint8).tobytes(),
        "notes": {str(i): str(notes.flat[i]) for i in np.flatnonzero(notes != "")},
        "axis": [float(end) for end in axis],
        "ticks": [round(float(tick), 3) for tick in ticks if axis[0] <= tick <= axis[1]],
        "reach": float(np.nanmax(np.append(np.abs(result["c"].values - 0.5), _LEAST_REACH))),
        "interval": f"{interval}, {as_entered(view.group)}" if view.groups else interval,
        "ranked": view.ranking is not None,
    }
