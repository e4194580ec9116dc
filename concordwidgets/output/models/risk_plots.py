"""Figures of predicted risks: calibration, decision curves, classes of risk, and groups' forest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from concordwidgets.analysis.checks import check_choice
from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.output import designs, follow_up, formats, wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.rows import Rows, draw_panel
from concordwidgets.output.drawing.ticks import at_risk, log_scale, round_ticks
from concordwidgets.output.models import risks
from concordwidgets.output.models.risks import by_when, has, is_held_out, model_names, rows_with
from concordwidgets.output.results import (
    SETTINGS,
    Grid,
    choose,
    dims_of,
    limits,
    slices,
    with_limits,
)

MODEL: style.Look = {"color": style.BLUE, "lw": 1.6}
BASE: style.Look = {"color": style.VERMILION, "lw": 1.3, "ls": style.DASHES[1]}
BAND: style.Look = {"alpha": 0.15, "lw": 0}
SPREAD_HEIGHT = 0.09  # of the panel, for the tallest bar of the risks

PANEL_WIDTH = 2.5  # inches, of a forest's panel with the numbers beside it

Key = dict[str, Artist]  # a legend's symbols, by their text


def _panels(
    result: xr.Dataset, ax: Axes | None, size: tuple[float, float], remark: str
) -> Iterator[tuple[xr.Dataset, Axes]]:
    """Give each setting a headed panel, smaller if there are many."""
    if len(slices(result)) > 2:
        size = 3.8, size[1] - 0.6
    for part, panel in panels.panels(result, SETTINGS, ax, size):
        remark = remark if is_held_out(result) else ""
        width = size[0] - 0.3 if ax is None else None
        panels.heading(panel, wording.setting(part, SETTINGS[:2]), remark, width=width)
        yield part, panel


def _say_why_empty(ax: Axes, part: xr.Dataset, otherwise: str) -> None:
    note = Grid(part)["note"].item()
    ax.set(xticks=[], yticks=[])
    panels.notice(ax, (note or otherwise) if isinstance(note, str) else "Left out of the result.")


def _in_per_cent(axis: Axis) -> None:
    axis.set_major_locator(round_ticks(6))
    axis.set_major_formatter(lambda share, _: risks.percent(share))


def _finish(ax: Axes, result: xr.Dataset, key: Key, own_figure: bool) -> Figure:
    """Add the legend, and give the groups of one outcome and horizon the same axes."""
    drawn = [each for each in style.figure_of(ax).axes if each.lines]
    if own_figure and drawn and dims_of(result, SETTINGS) == ["group"]:
        panels.same_limits(drawn, "xlim")
        panels.same_limits(drawn, "ylim")
    entries = [(symbol, style.literal(text, 40)) for text, symbol in key.items()]
    panels.key(ax, entries, own_figure, handlelength=2.4)
    return style.figure_of(ax)


@shareable("validate", "combine")
def calibration(
    result: xr.Dataset, outcome: str | None = None, *, ax: Axes | None = None, **at: Any
) -> Figure:
    """Draw observed against predicted risk: in groups, as a smooth curve, and the risks' spread.

    Parameters
    ----------
    result : xarray.Dataset
        From `validate`; or from `combine`, whose calibration in its own subjects is only apparent.
    outcome : str or list of str, optional
        By default each has a panel.
    ax : matplotlib.axes.Axes, optional
    **at
        `group=` or `horizon=`, as for `sel`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    key: Key = {}
    chosen, remark = choose(result, outcome=outcome, **at), "Apparent: in the model's own subjects"
    for part, panel in _panels(chosen, ax, (4.6, 4.7), remark):
        groups = risks.GROUPS.tidy(part)
        if groups.empty:
            _say_why_empty(panel, part, "There are too few subjects for groups.")
            continue
        measured = Grid(part)["model"].item() == LEAST_SQUARES
        what = "mean" if measured else f"risk{by_when(part)}"
        panel.set(xlabel=f"Predicted {what}", ylabel=f"Observed {what}")
        x, (y, low, high) = groups["group_predicted"], limits(groups, "group_observed")
        panel.vlines(x, low, high, style.INK, lw=0.9, zorder=3)
        panel.plot(x, y, "o", color=style.INK, ms=4, clip_on=False, zorder=3)
        key[f"Groups ({wording.confidence(part)})"] = panels.dot(style.INK)
        first, last = np.nanmin([x, y, low, high]), np.nanmax([x, y, low, high])
        room = 0.05 * (last - first) or 0.05
        ends = first - room, last + room
        if not measured:
            ends = 0.0, min(1.0, max(last + room, _draw_smooth_curves(panel, part, key)))
            _in_per_cent(panel.xaxis)
            _in_per_cent(panel.yaxis)
        panel.axline((ends[0],) * 2, (ends[1],) * 2, **style.REFERENCE)
        panel.set(xlim=ends, ylim=ends, aspect="equal")
        style.grid(panel, "both")
        _write_calibration(panel, part)
    return _finish(panel, chosen, key, ax is None)


def _draw_smooth_curves(ax: Axes, part: xr.Dataset, key: Key) -> float:
    """Draw the curves and the spread of the risks. Give the highest risk that the curve reaches."""
    if not has(part, "risk_share"):
        return 0.0
    grid, (model, base) = Grid(part, "risk_point"), model_names(part)
    risk, share = grid["risk_grid"], grid["risk_share"]
    heights = SPREAD_HEIGHT * share / max(share.max(), 1e-12)
    floor = ax.get_xaxis_transform()
    ax.vlines(risk, 0, heights, style.GREY, lw=1.2, alpha=0.7, transform=floor)
    key["Spread of the risks"] = Patch(color=style.GREY, alpha=0.7, lw=0)
    curve, low, high = limits(grid, "calibration_curve")
    if np.isfinite(curve).any():
        ax.fill_between(risk, low, high, color=style.BLUE, **BAND)
        key[f"{model} ({wording.confidence(part)})"] = ax.plot(risk, curve, **MODEL)[0]
    if has(part, "base_calibration_curve"):
        key[base] = ax.plot(risk, grid["base_calibration_curve"], **BASE)[0]
    return float(risk[np.isfinite(curve)].max(initial=0))


def _write_calibration(ax: Axes, part: xr.Dataset) -> None:
    if is_held_out(part):  # In a model's own subjects these are 1 by construction.
        return
    facts = {"Slope": "risk_slope"} if has(part, "risk_slope") else {"Slope of the score": "slope"}
    facts["Observed/expected"] = "observed_to_expected"
    row = rows_with(part, [each for name in facts.values() for each in with_limits(name)]).iloc[0]
    lines = [
        f"{words} {formats.interval(*limits(row, name), digits=2)}"
        for words, name in facts.items()
        if has(part, name)
    ]
    look: style.Look = {"va": "top", "fontsize": style.SMALL_FONT, "color": style.INK}
    ax.text(0.03, 0.98, "\n".join(lines), transform=ax.transAxes, **look)


@shareable("validate", "combine")
def decision_curve(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    gain: bool = False,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw the net benefit of treating by the model, by its base, and of treating all or none.

    Parameters
    ----------
    result : xarray.Dataset
        From `validate`; or from `combine`, which uses held-out risks.
    outcome : str or list of str, optional
        By default each has a panel.
    gain : bool
        Draw the model's gain over its base instead, with its pointwise interval.
    ax : matplotlib.axes.Axes, optional
    **at
        `group=` or `horizon=`, as for `sel`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    key: Key = {}
    chosen = choose(result, outcome=outcome, **at)
    for part, panel in _panels(chosen, ax, (5.2, 3.9), "From held-out risks"):
        if not has(part, "decision_gain" if gain else "decision_curve"):
            _say_why_empty(panel, part, f"There are no risks{' of a base model' if gain else ''}.")
            continue
        grid, (model, base) = Grid(part, "risk_point"), model_names(part)
        threshold = grid["risk_grid"]
        if gain:
            difference, low, high = limits(grid, "decision_gain")
            panel.fill_between(threshold, low, high, color=style.BLUE, **BAND)
            text = f"{model} less {risks.within_a_head(base)} ({wording.confidence(part)})"
            key[text] = panel.plot(threshold, difference, **MODEL)[0]
            panel.axhline(0, **style.REFERENCE)
        else:
            key[model] = panel.plot(threshold, grid["decision_curve"], zorder=3, **MODEL)[0]
            if has(part, "base_decision_curve"):
                key[base] = panel.plot(threshold, grid["base_decision_curve"], **BASE)[0]
            everyone = grid["treat_all_curve"]
            key["Treat all"] = panel.plot(threshold, everyone, color=style.GREY, lw=1.1)[0]
            key["Treat none"] = panel.axhline(0, color=style.INK, lw=0.9, ls=style.DASHES[2])
            top = max(everyone[0], grid["decision_curve"].max(), 1e-3)
            panel.set_ylim(-0.2 * top, 1.05 * top)
        for chosen_threshold in ModelProvenance.of(part).thresholds:
            panel.axvline(chosen_threshold, color=style.FAINT, lw=2.5, zorder=0)
        panel.set_xlim(0, threshold[-1] + threshold[0])
        panel.set_xlabel(f"Threshold: treat from this risk{by_when(part)}")
        panel.set_ylabel("Gain in net benefit" if gain else "Net benefit")
        _in_per_cent(panel.xaxis)
        style.grid(panel, "y")
    return _finish(panel, chosen, key, ax is None)


@shareable("validate", "combine")
def risk_classes(
    result: xr.Dataset, outcome: str | None = None, *, ax: Axes | None = None, **at: Any
) -> Figure:
    """Draw survival in classes of the predicted risk, with a diamond at what each was promised.

    With competing events the curves are of cumulative incidence.

    Parameters
    ----------
    result : xarray.Dataset
        From `validate`; or from `combine`, which uses held-out risks.
    outcome : str or list of str, optional
        By default each has a panel.
    ax : matplotlib.axes.Axes, optional
    **at
        `group=` or `horizon=`, as for `sel`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen, height = choose(result, outcome=outcome, **at), result.sizes.get("risk_class", 1)
    for part, panel in _panels(chosen, ax, (5.6, 4.0 + 0.17 * height), "From held-out risks"):
        if has(part, "class_curve"):
            _draw_classes(panel, part)
        else:
            _say_why_empty(panel, part, "Only a time to event has curves.")
    return style.figure_of(panel)


def _draw_classes(ax: Axes, part: xr.Dataset) -> None:
    classes, curves = Grid(part, "risk_class"), Grid(part, "risk_class", "class_point")
    table, rising = Grid(part, "risk_class", "tick"), designs.has_competing_events(part)
    has_tick = ~np.isnan(table["class_tick"][0])
    label, scale = follow_up.scaled_axis(part, ticks := table["class_tick"][0, has_tick])
    time, horizon = curves["class_time"][0] / scale, Grid(part)["risk_horizon"].item() / scale
    drawn = np.flatnonzero(~np.isnan(classes["class_n"]))
    names = [risks.class_label(classes["class_from"][k], classes["class_to"][k]) for k in drawn]
    looks, lines = [panels.line_look(int(k)) for k in drawn], []
    for k, look in zip(drawn, looks, strict=True):
        values = [
            *(each[k] for each in limits(curves, "class_curve")),
            classes["class_predicted"][k],
        ]
        curve, low, high, predicted = values if rising else [1 - each for each in values]
        lines += ax.step(time, curve, where="post", lw=1.5, **look)
        ax.fill_between(time, low, high, step="post", color=look["color"], **BAND)
        ax.plot(horizon, predicted, "D", ms=6, color=look["color"], mec="white", zorder=3)
    ax.set_ylim(0, min(1.0, ax.get_ylim()[1]) if rising else 1.0)
    ax.set_xticks(ticks / scale, [formats.plain_number(tick) for tick in ticks / scale])
    ax.set_xlim(0, max(np.nanmax(time), horizon))
    shows = "Cumulative incidence" if rising else "Free of the event"
    ax.set(xlabel=label, ylabel=f"{shows} ({wording.confidence(part)})")
    _in_per_cent(ax.yaxis)
    title = {"title": f"Predicted risk{by_when(part)}", "title_fontsize": style.SMALL_FONT}
    symbols = [*lines, panels.dot(style.GREY, "D", line=False)]
    style.legend(ax, symbols, [*names, "As predicted"], loc="best", handlelength=2.6, **title)
    counts = table["class_at_risk"][drawn][:, has_tick]
    at_risk(ax, ticks / scale, counts, names, [look["color"] for look in looks])


@shareable("validate")
def performance(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    measure: str | None = None,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw the forest plot of `validate`: discrimination and calibration in each group.

    `measure` keeps one panel: "c", "observed_to_expected" or "risk_slope". A user's axes get "c".
    """
    chosen = choose(result, outcome=outcome, **at)
    measures = {
        "c": (wording.measure(chosen), 0.5),
        "observed_to_expected": ("Observed/expected", 1.0),
        "risk_slope": ("Calibration slope", 1.0),
    }
    check_choice("measure", measure, [None, *measures])
    wanted = [name for name in measures if name == "c" or (has(chosen, name) and ax is None)]
    wanted = [measure] if measure else wanted
    varying, parts = dims_of(chosen, SETTINGS) or ["outcome"], slices(chosen)
    parts = [part for part in parts if pd.notna(Grid(part)["note"].item())]
    names = style.labels([wording.setting(part, varying) for part in parts], 50)
    rows = rows_with(chosen, [each for name in wanted for each in with_limits(name)])

    height = panels.rows_height(len(names), 0.26)
    axes = [ax]
    if ax is None:
        figure = style.new_figure(
            0.4 + panels.text_width(names) + PANEL_WIDTH * len(wanted), height + 1.2
        )
        axes = list(figure.subplots(1, len(wanted), sharey=True, squeeze=False)[0])
    for name, panel in zip(wanted, map(style.axes, axes), strict=True):
        label, reference = measures[name]
        room = height if ax is None else None
        draw_panel(panel, names, [Rows.of(rows, name, digits=2)], reference, "Place", room)
        panel.set_xlabel(f"{label}\n({wording.confidence(chosen)})")
        if name == "observed_to_expected" and (rows[name] > 0).any():
            log_scale(panel.xaxis)
        else:
            panel.xaxis.set_major_locator(round_ticks(3))
        if name == wanted[0]:
            shared = wording.setting(chosen, [dim for dim in SETTINGS if dim not in varying])
            panels.heading(panel, shared, width=PANEL_WIDTH if ax is None else None)
    return style.figure_of(panel)
