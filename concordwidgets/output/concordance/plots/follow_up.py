"""Over follow-up: C by horizon, the censoring curve and the weights that it gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.concordance import phrases, tidy
from concordwidgets.output.concordance.sentence import one_pair
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.ticks import at_risk, round_ticks
from concordwidgets.output.results import (
    PAIR,
    SETTINGS,
    WITH_C,
    Grid,
    analysis_of,
    choose,
    keep_top,
    labels_of,
    top_remark,
)

_LINE = 0.16  # inches for a row of the numbers at risk
_MOST_TICKS = 9
_MOST_NAMED = len(style.COLOURS)
_THIN = {"color": style.BLUE, "lw": 0.6, "alpha": 0.5}  # of curves too many to name


def _keep_timed_outcomes(result: xr.Dataset) -> xr.Dataset:
    """Without the outcomes that have no follow-up."""
    timed = np.isin(labels_of(result, "outcome"), follow_up.timed_outcomes(result))
    if not timed.any():
        raise ValueError("This figure needs a time-to-event outcome, and the result has none.")
    return result.isel(outcome=timed) if "outcome" in result.dims else result


def spaced_places(times: np.ndarray, span: float) -> list[int]:
    """The places of those times that have room for a tick, on an axis as long as `span`."""
    places: list[int] = []
    for place in np.argsort(times)[: np.isfinite(times).sum()]:
        if not places or times[place] - times[places[-1]] >= span / _MOST_TICKS:
            places.append(place)
    return places


def _at_risk(
    ax: Axes, times: np.ndarray, counts: np.ndarray, names: Sequence[str], coloured: bool = True
) -> None:
    """Ticks at those `times` that have room, and a row for each series or one if all agree."""
    colours = style.COLOURS[: len(counts)] if coloured else (style.INK,) * len(counts)
    if (np.nan_to_num(counts) == np.nan_to_num(counts[0])).all():
        counts, names, colours = counts[:1], [""], (style.INK,)
    columns = spaced_places(times, np.ptp(ax.get_xlim()))
    ticks = times[columns]
    ax.set_xticks(
        ticks, [formats.plain_number(round(t, formats.decimals_for(t, 4))) for t in ticks]
    )
    at_risk(ax, ticks, counts[:, columns], names, colours)


def _curve(ax: Axes, x: np.ndarray, grid: Grid, name: str, row: int, rows: int) -> Line2D:
    look = panels.series_look(row)
    low, high = grid[f"{name}_low"][row], grid[f"{name}_high"][row]
    if len(x) > 12 or (rows == 1 and len(x) > 1):
        ax.fill_between(x, low, high, color=look["color"], alpha=0.3 / (1 + rows), lw=0)
    else:  # Overlapping bands would be mud, so stand bars side by side.
        x = x + (row - (rows - 1) / 2) * 0.011 * np.ptp(x)
        ax.vlines(x, low, high, color=look["color"], lw=0.8, alpha=0.7)
    every = max(1, len(x) // 12)
    return ax.plot(x, grid[name][row], ms=4, lw=1.4, markevery=every, **look)[0]


def still_followed(grid: Grid, times: np.ndarray) -> np.ndarray:
    """A marker whose subjects have all left before a horizon has nobody at risk there."""
    return np.where(grid["horizon_used"] < times, 0, grid["at_risk"])


@shareable(*WITH_C)
def horizons(
    result: xr.Dataset,
    biomarker: str | Sequence[str] | None = None,
    versus: str | None = None,
    outcome: str | None = None,
    *,
    top: int | None = 4,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw C, or one pair's difference, over horizons, with the numbers at risk.

    Parameters
    ----------
    result : xarray.Dataset
        From `concordance`, `compare` or `rank` with a list for `horizon`.
    biomarker : str or list of str, optional
        The markers to draw; by default the leaders.
    versus : str, optional
        Draw the difference of `biomarker` from this marker. So does a result sliced to a pair.
    outcome : str, optional
        By default each time-to-event outcome and each group has a panel.
    top : int or None
        How many leaders at the last horizon to draw. Past seven, the others are thin grey lines.
    ax : matplotlib.axes.Axes, optional
        Draw here, for one outcome and group.
    **at
        `group=`, as for `sel`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if "horizon" not in result.coords:
        raise ValueError("This figure needs a result made with a list, as in horizon=[365, 730].")
    chosen = _keep_timed_outcomes(choose(result, outcome=outcome, **at))
    if "horizon" in chosen.dims:
        chosen = chosen.sortby("horizon")
    paired = versus is not None or ("versus" in chosen.coords and set(PAIR).isdisjoint(chosen.dims))
    if paired:
        analysis_of(result, "compare")
        whole, shown = chosen, one_pair(chosen, biomarker, versus)  # type: ignore[arg-type]
        remark = phrases.pair_name(shown)
    else:
        shown = chosen = choose(chosen, biomarker=biomarker)
        last = chosen.isel(horizon=-1, missing_dims="ignore")
        if biomarker is None:
            # In the result's order if all have a colour, so that figures agree on the colours.
            many = min(top or np.inf, last.sizes.get("biomarker", 1)) > _MOST_NAMED
            leaders = labels_of(keep_top(last, top, sort=many), "biomarker")
            shown = choose(chosen, biomarker=list(leaders))
        remark = top_remark(shown, chosen)
    markers = labels_of(shown, "biomarker")[:_MOST_NAMED]
    name = "delta" if paired else "c"
    short = style.labels(markers, 18)
    size = (5.0 + max(0, panels.text_width(short) - 0.5), 3.5 + _LINE * len(markers))
    drawn = panels.panels(shown.compute(), SETTINGS[:2], ax, size)

    for part, panel in drawn:
        grid = Grid(part, "biomarker", "horizon")
        # Follow-up, or the smallest censoring group, may end before a horizon.
        times = np.fmin(grid.labels["horizon"], np.fmax.reduce(grid["horizon_used"]))
        times[np.isinf(times)] = np.nan
        axis, scale = follow_up.scaled_axis(part, times, "Horizon")
        if len(others := grid[name][_MOST_NAMED:]):
            panel.plot(times / scale, others.T, color=style.GREY, lw=0.3, alpha=0.3, zorder=1)
        lines = [
            _curve(panel, times / scale, grid, name, row, len(markers))
            for row in range(len(markers))
        ]
        panel.axhline(0 if paired else 0.5, **style.REFERENCE, zorder=1)
        style.grid(panel, "y")
        panel.set_xlabel(axis)
        if paired:
            panel.set_ylabel(phrases.difference_label(result))
            _pair_at_risk(panel, times, scale, whole, part)
        else:
            panel.set_ylabel(f"{wording.c_name(result)} ({wording.confidence(result)})")
            _at_risk(panel, times / scale, still_followed(grid, times)[: len(markers)], short)
        panels.heading(panel, wording.setting(part, SETTINGS[:2]), remark)
    panels.same_limits([panel for _, panel in drawn], "ylim")
    if not paired:
        panels.key(panel, list(zip(lines, style.labels(markers), strict=True)), ax is None)
    return style.figure_of(panel)


def _pair_at_risk(
    ax: Axes, times: np.ndarray, scale: float, whole: xr.Dataset, part: xr.Dataset
) -> None:
    """A result counts those at risk by marker, not by pair, so give both markers' counts."""
    known = labels_of(whole, "biomarker")
    markers = [name for name in (part["biomarker"].item(), part["versus"].item()) if name in known]
    place = {dim: part[dim].values for dim in SETTINGS[:2] if dim in part.coords}
    own = choose(whole, biomarker=markers, **place)
    counts = still_followed(Grid(own, "biomarker", "horizon"), times)
    _at_risk(ax, times / scale, counts, style.labels(markers, 18), coloured=False)


@shareable("diagnostics")
def censoring(
    result: xr.Dataset, outcome: str | None = None, *, ax: Axes | None = None, **at: Any
) -> Figure:
    """Draw the censoring curves, with the horizon and the numbers at risk.

    Parameters
    ----------
    result : xarray.Dataset
        From `diagnostics`.
    outcome : str, optional
        By default each time-to-event outcome and each group has a panel.
    ax : matplotlib.axes.Axes, optional
        Draw here, for one outcome and group.
    **at
        `group=`, `horizon=` or `curve=`, as for `sel`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = tidy.with_points(_keep_timed_outcomes(choose(result, outcome=outcome, **at)))
    curves = labels_of(chosen, "curve")
    if not len(curves):
        raise ValueError(
            "Every censoring curve has so few subjects that it would show their times."
        )
    named = len(curves) <= _MOST_NAMED
    short = style.labels(curves, 18)
    size = (5.0 + max(0, panels.text_width(short) - 0.5), 3.3 + _LINE * len(curves) * named)
    entries: dict[str, Artist] = {}
    for part, panel in panels.panels(chosen, SETTINGS[:2], ax, size):
        # The curves do not depend on the horizon.
        grid = Grid(part.isel(horizon=-1, missing_dims="ignore"), "curve", "point")
        times = grid["time"][0]
        for place, name in enumerate(style.labels(curves)):
            look = panels.line_look(place) if named else _THIN
            (line,) = panel.plot(times, grid["censoring_survival"][place], **look)
            if named and len(curves) > 1:
                entries[name] = line
        for horizon in np.unique(Grid(part, "horizon")["horizon_used"]):
            entries["Horizon used"] = panel.axvline(horizon, color=style.GREY, lw=0.8, ls=":")
        panel.set(ylim=(0, 1.03), xlabel=follow_up.time_axis(part))
        panel.set_ylabel("Probability of remaining uncensored")
        style.grid(panel, "y")
        if np.isfinite(times).any():
            shown = np.unique(np.linspace(0, len(times) - 1, 6).round().astype(int))
            counts = grid["curve_at_risk"][:, shown]
            _at_risk(panel, times[shown], counts if named else np.nansum(counts, 0)[None], short)
        remark = "" if named else f"{len(curves):,} curves"
        panels.heading(panel, wording.setting(part), remark)
    panels.key(panel, [(line, name) for name, line in entries.items()], ax is None)
    return style.figure_of(panel)


@shareable("diagnostics")
def weights(
    result: xr.Dataset, outcome: str | None = None, *, ax: Axes | None = None, **at: Any
) -> Figure:
    """Draw the largest event weights, and state the effective number of events.

    Parameters
    ----------
    result : xarray.Dataset
        From `diagnostics`.
    outcome, ax, **at
        As for `censoring`. Each horizon has a panel too.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = choose(result, outcome=outcome, **at)
    for part, panel in panels.panels(chosen, SETTINGS, ax, (4.6, 3.0)):
        grid = Grid(part, "place")
        places = grid.labels["place"]
        bars = panel.bar(places, grid["largest_weight"], 0.7, color=style.BLUE)
        shares = ["" if np.isnan(share) else f"{share:.1%}" for share in grid["largest_share"]]
        panel.bar_label(bars, shares, padding=2, fontsize=style.SMALL_FONT - 1, color=style.INK)
        panel.axhline(1, **style.REFERENCE)
        panel.yaxis.set_major_locator(round_ticks())
        panel.set(xticks=places, ymargin=0.1, ylabel="Weight over the mean")
        panel.set_xlabel("Heaviest events, with their shares of all pair weight")
        events, effective = (formats.count(grid[n][0]) for n in ("events", "effective_events"))
        panels.heading(panel, wording.setting(part), f"{events} events, effectively {effective}")
    return style.figure_of(panel)
