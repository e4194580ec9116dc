"""Coloured grids: markers by outcomes, markers by markers, and the covariance."""

import textwrap
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from concordwidgets.output import follow_up, wording
from concordwidgets.output.concordance import phrases
from concordwidgets.output.concordance.plots import directions
from concordwidgets.output.drawing import matrix, panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.names import shorten_names
from concordwidgets.output.results import (
    PAIR,
    SETTINGS,
    WITH_C,
    Grid,
    alpha_of,
    choose,
    dims_of,
    keep_top,
    labels_of,
    leading_pairs,
    slices,
    top_remark,
    without_pairs,
)


def _stack_name(*parts: str) -> str:
    """A column's name on several short lines."""
    return "\n".join(textwrap.fill(part, 18) for part in parts if part)


def _symbol(text: str) -> Line2D:
    shape: Any = {"*": (6, 2, 0), ".": "o", "s": "s"}[text]
    colour, size = ("#BDBDBD", 8) if text == "s" else (style.INK, 5 if text == "*" else 3)
    return Line2D([], [], marker=shape, color=colour, markersize=size, mew=0.7, ls="none")


@shareable(*WITH_C)
def heatmap(
    result: xr.Dataset,
    *,
    top: int | None = 30,
    sort: bool = True,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw C and its direction for each marker and outcome, starring a ranking's best set.

    Parameters
    ----------
    result : xarray.Dataset
        From `concordance`, `compare`, `rank` or `contrast`. Groups and horizons add columns.
    top, sort, ax, **at
        As for `forest`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = without_pairs(choose(result, **at))
    shown = keep_top(chosen, top, sort).compute()
    grid = Grid(shown, "biomarker", *SETTINGS)
    rows = style.labels(grid.labels["biomarker"])
    varying = dims_of(shown, SETTINGS) or ["outcome"]
    if not follow_up.horizon(shown):
        varying = list(dict.fromkeys([*varying, "horizon"]))
    # An uncensored outcome is the same at every horizon, so it needs one column.
    parts = slices(shown)
    places = {
        tuple(wording.setting(part, [dim]) for dim in varying): k for k, part in enumerate(parts)
    }
    kept = list(places.values())
    columns = style.labels([", ".join(filter(None, texts)) for texts in places], 60)
    if len(places) <= 9:
        firsts = shorten_names([texts[0] for texts in places], 54)
        columns = [
            style.literal(_stack_name(first, *texts[1:]))
            for first, texts in zip(firsts, places, strict=True)
        ]
    c, present = (each.reshape(len(rows), -1)[:, kept] for each in (grid["c"], grid.present()))
    best = np.zeros(c.shape, bool)
    if "in_best_set" in shown:
        best = grid["in_best_set"].reshape(len(rows), -1)[:, kept] == 1
    remark = top_remark(shown, chosen)
    if remark and best.mean() > 0.8:  # A star on nearly every cell would say nothing.
        remark += f"; {'all' if best.all() else 'most'} are in the best set"
        best = np.zeros(c.shape, bool)

    cell = float(np.clip(panels.text_width(columns) + 0.15, 0.8, 1.5))
    room = [max(2.0, min(9.5, len(columns) * cell)), max(1.1, panels.rows_height(len(rows), 0.24))]
    slanted = panels.text_width(columns) > 0.95 * room[0] / len(columns)
    below = 0.72 * panels.text_width(columns) if slanted else 0
    lines = max(column.count("\n") + 1 for column in columns)
    left = max(below, panels.text_width(rows) if len(rows) <= panels.MOST_NAMES else 0.7)
    panel = style.axes(ax, room[0] + left + 1.3, room[1] + below + 0.65 + 0.15 * lines)
    room = room if ax is None else list(panels.inches(ax))
    scale = matrix.around(0.5, c, 0.1)
    large = matrix.paint(panel, c, rows, columns, room, scale, wording.c_name(shown))
    panel.child_axes[-1].set_ylim(bottom=np.fmin.reduce(c, axis=None, initial=0.5))
    if large and room[0] / len(columns) >= matrix.CELL + 0.15:
        arrows = np.transpose([directions.arrows(parts[place]) for place in kept])
        matrix.write(panel, c, scale, 3, " " + arrows + np.where(best, "*", ""), ~present)
        key = directions.arrow_key(shown) + (["* In the best set"] if best.any() else [])
        if ax is None:
            panels.key(panel, [(panels.NO_SYMBOL, text) for text in key], own_figure=True)
        else:  # A legend would hide cells.
            panel.set_xlabel("\n".join(key), fontsize=style.SMALL_FONT)
    fixed = wording.setting(shown, [dim for dim in SETTINGS if dim not in varying])
    panels.heading(panel, fixed, remark, width=room[0] + 0.9)
    return style.figure_of(panel)


@shareable("compare")
def pairs(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    top: int | None = 30,
    sort: bool = True,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw the matrix of differences in C, row minus column, marking corrected significance.

    Where cells are too small to mark, only the significant ones are coloured.

    Parameters
    ----------
    result : xarray.Dataset
        From `compare`.
    outcome, top, sort, **at
        As for `forest`. Each outcome, group and horizon has a panel.
    ax : matplotlib.axes.Axes, optional
        Draw here, for one outcome, group and horizon.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = choose(result, outcome=outcome, **at)
    parts = [_leading_square(part, top, sort) for part in slices(chosen)]
    names = [style.labels(labels_of(part, dim), 28) for part in parts for dim in PAIR]
    room, size = matrix.square_room(names[0], names[1], max(map(panels.text_width, names)))
    drawn = panels.panels(chosen, SETTINGS, ax, size)
    room = room if ax is None else list(panels.inches(ax))
    grids = [Grid(part.compute(), *PAIR) for part in parts]
    scale = matrix.around(0.0, np.concatenate([grid["delta"].ravel() for grid in grids]), 0.1)

    name = wording.measure(result)
    entries, marked = {}, wording.significance(result)
    if not any((grid["p_adjusted"] <= alpha_of(result)).any() for grid in grids):
        marked += " (none here)"
    empty: set[str] = set()
    for grid, (whole, panel) in zip(grids, drawn, strict=True):
        rows, columns = (style.labels(grid.labels[dim], 28) for dim in PAIR)
        itself = grid.labels["biomarker"][:, None] == grid.labels["versus"]
        delta = np.where(itself, 0.0, grid["delta"])
        present = grid.present_pairs() | itself
        significant = grid["p_adjusted"] <= alpha_of(result)
        label = f"{name} of row − {name} of column" if room[1] > 1.5 else f"{name}, row − column"
        notes = []
        if phrases.pairs_lose_subjects(grid.result):
            notes.append(f"Each {phrases.SHARED_SUBJECTS_BRIEF}")
        if not matrix.paint(panel, delta, rows, columns, room, scale, label, significant):
            notes.append(f"Coloured where {wording.significance(result)}")
        elif room[0] / len(columns) >= matrix.CELL:
            digits = 3 if room[0] / len(columns) > 0.53 else 2
            matrix.write(
                panel, delta, scale, digits, np.where(significant, "*", ""), itself | ~present
            )
            entries["*"] = marked
        else:
            y, x = np.nonzero(significant)
            panel.scatter(x, y, 7, matrix.inks(delta, scale)[y, x].tolist(), linewidths=0)
            entries["."] = marked
        if ax is not None and entries:
            notes.append(f"{'*' if '*' in entries else '•'} {marked}")
        panel.set_xlabel("\n".join(notes), fontsize=style.SMALL_FONT)
        if np.isnan(delta).any():
            empty |= set(np.where(present[np.isnan(delta)], "no estimate", "left out"))
            entries["s"] = ", or ".join(sorted(empty)).capitalize()
        remark = top_remark(grid.result, whole)
        if grid.sizes["versus"] < whole.sizes.get("versus", 1) and not remark:
            remark = f"{grid.sizes['versus']:,} of {whole.sizes['versus']:,} columns"
        panels.heading(panel, wording.setting(whole), remark, width=room[0] + 0.8)
    if ax is None:
        panels.key(panel, [(_symbol(sign), text) for sign, text in entries.items()], True)
    return style.figure_of(panel)


def _leading_square(result: xr.Dataset, top: int | None, sort: bool) -> xr.Dataset:
    """The leading rows, and at most `top` columns: those that the rows do least well against."""
    if Grid(result, "biomarker").present().any():
        result = leading_pairs(result, top, sort)
    else:
        result = result.head({"biomarker": top} if top and "biomarker" in result.dims else {})
    if top is None or result.sizes.get("versus", 1) <= top:
        return result
    delta = np.nan_to_num(Grid(result, *PAIR)["delta"], nan=1.0).mean(axis=0)
    return result.isel(versus=np.argsort(delta, kind="stable")[:top])


@shareable("covariance")
def covariance(result: Any, *, ax: Axes | None = None, **at: Any) -> Figure:
    """Draw the joint covariance of the estimates of C.

    Parameters
    ----------
    result : xarray.DataArray
        From `covariance`.
    ax : matplotlib.axes.Axes, optional
    **at
        Labels to keep on both sides, such as `outcome="death"`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = choose(result, **at, **{f"{dim}_2": label for dim, label in at.items()})
    dims = list(Grid(chosen, *SETTINGS, "biomarker").labels)
    grid = Grid(chosen, *dims, *(f"{dim}_2" for dim in dims))
    # A setting that is the same in every row and column goes in the title.
    varying = [
        dim
        for dim in dims
        if dim == "biomarker" or len({*grid.labels[dim], *grid.labels[f"{dim}_2"]}) > 1
    ]
    shared = [dim for dim in SETTINGS if dim not in varying]
    rows, columns = (_names([grid.labels[dim + end] for dim in varying]) for end in ("", "_2"))
    values = grid["covariance"].reshape(len(rows), len(columns))
    room, size = matrix.square_room(rows, columns, panels.text_width([*rows, *columns]))
    panel = style.axes(ax, size[0] + 0.3, size[1])
    room = room if ax is None else list(panels.inches(ax))
    scale = matrix.around(0.0, values, 1e-12)
    matrix.paint(panel, values, rows, columns, room, scale, "Covariance")
    above = wording.setting(chosen, shared), follow_up.list_horizons(chosen)
    panels.heading(panel, *above, width=room[0] + 0.8)
    return style.figure_of(panel)


def _names(labels: Sequence[np.ndarray]) -> list[str]:
    """A name for each combination of the labels, with the marker, which is the last, in front."""
    return style.labels([", ".join(map(str, each[::-1])) for each in product(*labels)], 40)
