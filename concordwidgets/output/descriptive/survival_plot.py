"""An outcome in groups of a marker: curves over numbers at risk, stacked shares, or boxes."""

from collections.abc import Hashable

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from concordwidgets.analysis.descriptive.curves import INCIDENCE
from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.descriptive import phrases
from concordwidgets.output.descriptive.survival import CELL, conditional, describe_test, is_timed
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.ticks import at_risk
from concordwidgets.output.results import Grid, choose, dims_of, labels_of


@shareable("survival")
def survival(
    result: xr.Dataset,
    biomarker: Hashable | None = None,
    outcome: Hashable | None = None,
    *,
    intervals: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Survival or cumulative incidence in each group of a marker, over the numbers at risk.

    An uncensored outcome gets the shares of its grades, or boxes from the first to the third
    quartile with whiskers to the outer tenths.

    Parameters
    ----------
    result : xarray.Dataset
        From `cw.survival`.
    biomarker, outcome : name, optional
        By default each has a panel.
    intervals : bool
        Shade the pointwise intervals of the curves.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    result = choose(result, biomarker=biomarker, outcome=outcome)
    alone = all(result.sizes.get(dim, 1) == 1 for dim in CELL)
    # Panels that differ only in their class are named by it, and the legend names the marker.
    repeats_names = dims_of(result, CELL) != ["group"]
    height = 3.7 + 0.17 * len(labels_of(result, "band"))
    for cell, each in panels.panels(result, CELL, ax, (5.6 if alone else 3.8, height)):
        cell = cell.expand_dims("band") if "band" not in cell.dims else cell
        marker, name = phrases.names(cell)
        grid = Grid(cell, "band")
        note, p = grid["note"][0], grid["p"][0]
        shown = cell.isel(band=~np.isnan(grid["n"]))
        test = describe_test(cell, p)
        design = phrases.design_heading(cell)
        panels.heading(
            each,
            f"{name} by {marker}" if repeats_names else str(name),
            wording.setting(cell, ["group"]),
            design,
            conditional(cell),
            test,
        )
        if not shown.sizes["band"]:
            each.set_axis_off()
            panels.notice(each, note if isinstance(note, str) else "Left out of the result.")
        elif is_timed(cell):
            _curves(each, shown, intervals)
        elif shown["share"].notnull().any():
            _shares(each, shown)
        else:
            _boxes(each, shown)
    return style.figure_of(each)


def _percent(share: float, _: float) -> str:
    return formats.percent(round(share, 6))


def _curves(ax: Axes, cell: xr.Dataset, intervals: bool) -> None:
    curves, table = Grid(cell.sortby("point"), "band", "point"), Grid(cell, "band", "tick")
    has_tick = ~np.isnan(table["time"][0])
    ticks = table["time"][0, has_tick]
    axis, scale = follow_up.scaled_axis(cell, ticks)
    time, labels = curves["curve_time"][0] / scale, style.labels(Grid(cell, "band")["label"], 24)
    looks, lines = [panels.line_look(band - 1) for band in curves.labels["band"]], []
    for k, look in enumerate(looks):
        lines += ax.step(time, curves["curve"][k], where="post", lw=1.5, clip_on=False, **look)
        if intervals:
            limits = curves["curve_low"][k], curves["curve_high"][k]
            ax.fill_between(time, *limits, step="post", color=look["color"], alpha=0.13, lw=0)

    shows = labels_of(cell, "shows")[0]
    top = np.nanmax([0.01, *curves["curve"].ravel(), *curves["curve_high"].ravel()])
    ax.set_ylim(0, min(1.0, 1.05 * top) if shows == INCIDENCE else 1)
    ax.set_xticks(ticks / scale, [formats.plain_number(tick) for tick in ticks / scale])
    ax.set_xlim(min([time[0], *ticks / scale]), max([time[-1], *ticks / scale]))
    shaded = f" ({wording.confidence(cell)})" if intervals else ""
    ax.set(xlabel=axis, ylabel=shows.capitalize() + shaded)
    ax.yaxis.set_major_formatter(_percent)
    marker = style.literal(wording.with_unit(cell, labels_of(cell, "biomarker")[0]), 40)
    title = {"title": marker, "title_fontsize": style.SMALL_FONT}
    style.legend(ax, lines, labels, loc="best", handlelength=2.6, **title)
    colours = [look["color"] for look in looks]
    at_risk(ax, ticks / scale, table["at_risk"][:, has_tick], labels, colours)


def _name_groups(ax: Axes, cell: xr.Dataset) -> np.ndarray:
    grid = Grid(cell, "band")
    names = [f"{label}\nn = {n:,.0f}" for label, n in zip(grid["label"], grid["n"], strict=True)]
    names = [name.replace(" to ", " to\n") for name in names]
    crowded = len(names) * panels.text_width(names) > 1.1 * panels.inches(ax)[0]
    ax.set_xticks(range(len(names)), names, rotation=90 if crowded else 0)
    ax.set_xlim(-0.6, len(names) - 0.4)
    ax.set_xlabel(style.literal(wording.with_unit(cell, labels_of(cell, "biomarker")[0]), 50))
    return np.arange(len(names))


def _shares(ax: Axes, cell: xr.Dataset) -> None:
    grid = Grid(cell, "band", "category")
    known = ~np.isnan(grid["share"]).all(axis=0)
    share, names = grid["share"][:, known], grid["category_name"][0, known]
    places = np.arange(len(share))
    ax.yaxis.set_major_formatter(_percent)
    if len(names) == 2:
        yes = np.flatnonzero(known)[grid.labels["category"][known].argmax()]
        ax.bar(places, grid["share"][:, yes], 0.6, color=style.SKY)
        ax.vlines(places, grid["share_low"][:, yes], grid["share_high"][:, yes], style.INK, lw=1.2)
        outcome = style.shorten(labels_of(cell, "outcome")[0], 20)
        what = f"{outcome} = {grid['category_name'][0, yes]}"
        ax.set_ylabel(style.literal(f"Share with {what} ({wording.confidence(cell)})"))
    else:
        shades = colormaps["Blues"](np.linspace(0.2, 0.95, len(names)))
        for height, top, shade in zip(share.T, np.cumsum(share, axis=1).T, shades, strict=True):
            ax.bar(places, height, 0.7, top - height, color=shade, edgecolor="white", lw=0.6)
        keys, texts = [Patch(color=shade) for shade in shades], style.labels(names, 16)
        style.legend(ax, keys[::-1], texts[::-1], loc="upper left", bbox_to_anchor=(1, 1))
        ax.set(ylim=(0, 1), ylabel="Share of subjects")
    _name_groups(ax, cell)


def _boxes(ax: Axes, cell: xr.Dataset) -> None:
    grid, places = Grid(cell, "band"), _name_groups(ax, cell)
    ax.use_sticky_edges = False
    ax.vlines(places, grid["p10"], grid["p90"], style.GREY, lw=1, zorder=0.9)
    ax.bar(places, grid["q3"] - grid["q1"], 0.5, grid["q1"], color=style.SKY)
    ax.hlines(grid["median"], places - 0.25, places + 0.25, style.INK, lw=1.5)
    ax.set_xlabel(f"{ax.get_xlabel()}\nBoxes: quartiles. Whiskers: 10th to 90th percentile")
    ax.set_ylabel(style.literal(labels_of(cell, "outcome")[0], 36))
