"""One pair in detail: its estimates, its values and its most influential subjects."""

import textwrap
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from concordwidgets.data.labels import read_labels
from concordwidgets.data.layout import TIME_TO_EVENT, validate
from concordwidgets.data.times import in_own_unit
from concordwidgets.output import findings, follow_up, formats, wording
from concordwidgets.output.concordance import phrases, tidy
from concordwidgets.output.concordance.sentence import one_pair, why_untested
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable, shows_subjects
from concordwidgets.output.drawing.rows import Rows, beside
from concordwidgets.output.drawing.ticks import log_scale, round_ticks
from concordwidgets.output.results import (
    Grid,
    choose,
    labels_of,
    limits,
    single,
    with_limits,
    without_pairs,
)
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

_PAST_HORIZON = -1
_FATES = {
    CENSORED: ("Censored", style.GREY, "X"),
    _PAST_HORIZON: ("No event by the horizon", style.SKY, "o"),
    COMPETING: ("Competing event", style.GREEN, "s"),
    EVENT: ("Event", style.VERMILION, "^"),
}


@shareable("compare")
def pair(
    result: xr.Dataset,
    biomarker: str | None = None,
    versus: str | None = None,
    outcome: str | None = None,
    *,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw two markers' C and, on a scale that starts at the second, their difference.

    Parameters
    ----------
    result : xarray.Dataset
        From `compare`.
    biomarker, versus, outcome : str, optional
        Each is needed only where the result leaves a choice.
    ax : matplotlib.axes.Axes, optional
    **at
        `group=` and `horizon=`, likewise.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = single(choose(result, outcome=outcome, **at))
    cell = one_pair(chosen, biomarker, versus).compute()
    markers = [cell["biomarker"].item(), cell["versus"].item()]
    grid, name = Grid(cell), wording.measure(result)
    delta, low, high = map(float, limits(grid, "delta"))
    shared = float(grid["pair_c"]) - np.array([0, delta])
    here = [marker for marker in dict.fromkeys(markers) if marker in labels_of(chosen, "biomarker")]
    alone = Grid(choose(without_pairs(chosen), biomarker=here), "biomarker")
    own = alone.frame([*with_limits("c"), "n"]).set_index("biomarker").reindex(markers)
    c = np.where(own["n"].isna(), shared, own["c"])
    origin = shared[1] if np.isfinite(shared[1]) else 0.5

    names = [*style.labels(markers, 30), "Difference"]
    panel = style.axes(ax, 5.8 + panels.text_width(names), 2.7)
    panels.name_rows(panel, names, "")
    estimates = Rows.of(own.assign(c=c), "c")
    estimates.draw(panel)
    middle, left, right = origin + np.array([[delta], [low], [high]])
    Rows(middle, left, right, shift=2, color=style.VERMILION, marker="D").draw(panel)
    panel.plot([origin] * 2, [1, 2.5], **style.REFERENCE, zorder=1)
    panel.plot([shared[0]] * 2, [0, 2], color=style.GREY, lw=0.6, ls=":", zorder=1)

    texts = [*estimates.texts, formats.interval(delta, low, high).replace("-", "−")]
    counts = [*own["n"].fillna(float(grid["pair_n"])), float(grid["pair_n"])]
    beside(panel, [f"{t}\nn = {formats.count(n)}" for t, n in zip(texts, counts, strict=True)])
    moved = np.abs(shared - c) > 1e-9
    if moved.any():
        panel.plot(shared[moved], np.flatnonzero(moved), "o", ms=5, c=style.BLUE, mfc="white")
        hollow = panels.dot(style.BLUE, filled=False)
        panels.key(panel, [(hollow, f"{name} in the subjects who have both markers")], ax is None)

    panel.spines["left"].set_visible(False)
    panel.spines["top"].set_visible(True)
    _two_scales(panel, origin)
    above = f"{wording.c_name(cell)} ({wording.confidence(result)})"
    look: style.Look = {"ha": "center", "fontsize": style.FONT, "color": style.INK}
    panel.annotate(above, (0.5, 1), (0, 22), "axes fraction", "offset points", **look)
    panel.set_xlabel(f"{phrases.difference_label(result)}\n{_verdict(cell)}")
    panels.heading(panel, wording.setting(cell), width=4.8 if ax is None else None)
    style.title(panel, panel.get_title("left"), above=38)
    return style.figure_of(panel)


def _two_scales(ax: Axes, origin: float) -> None:
    """C above, as minor ticks, and below the difference from `origin`."""
    look = {"color": style.GREY, "labelcolor": style.INK, "labelsize": style.FONT, "length": 3}
    sides = {"top": True, "labeltop": True, "bottom": False, "labelbottom": False}
    ax.tick_params("x", which="minor", **sides, **look)
    (low, high), locator = ax.get_xlim(), round_ticks(6)
    for shift, minor in ((origin, False), (0.0, True)):
        ticks = np.asarray(locator.tick_values(low - shift, high - shift))
        digits = formats.decimals_for(round(ticks[1] - ticks[0], 12), 1)
        ticks = ticks[(ticks + shift >= low) & (ticks + shift <= high)]
        texts = [formats.number(tick, digits).replace("-", "−") for tick in ticks]
        ax.set_xticks(ticks + shift, texts, minor=minor)
    ax.xaxis.remove_overlapping_locs = False


def _verdict(cell: xr.Dataset) -> str:
    if np.isnan(p := float(Grid(cell)["p_adjusted"])):
        return textwrap.fill(why_untested(cell) or "No test", 60)
    return findings.corrected_p(cell, p)


@shows_subjects()
def scatter(
    data: xr.Dataset,
    biomarker: str,
    versus: str,
    outcome: str | None = None,
    *,
    horizon: float | str | None = None,
    log: bool | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot two markers against each other. This draws every subject, so no report holds it.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset`.
    biomarker, versus : str
        On the vertical and the horizontal axis.
    outcome : str, optional
        Colour the subjects by their event, or by the value of an uncensored outcome.
    horizon : number or text such as "5 years", optional
        Only events up to this time count, as in the analysis: give a result's `horizon_used`.
    log : bool, optional
        By default an axis is logarithmic if its marker is positive with a long upper tail.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    both = choose(validate(data), biomarker=[versus, biomarker], outcome=outcome)
    values = both["marker"].transpose("biomarker", "subject").values
    kept = np.isfinite(values).all(axis=0)
    if outcome is not None:
        kept &= both["response"].notnull().values
    panel, labels = style.axes(ax, 4.8, 4.0), read_labels(data)
    coloured_by = "" if outcome is None else labels.label_with_unit(outcome)
    x, y = values[:, kept]
    look: style.Look = {
        "s": float(np.clip(6000 / max(1, len(x)), 2, 16)),
        "rasterized": len(x) > 5000,
    }
    entries: list[tuple[Artist, str]] = []
    reach = ""
    if outcome is None:
        panel.scatter(x, y, color=style.BLUE, alpha=0.6, lw=0, **look)
    elif both["kind"].item() == TIME_TO_EVENT:
        event = both["event"].values[kept]
        if horizon is not None:
            horizon = in_own_unit(horizon, follow_up.unit(both), outcome)
            event = np.where(both["response"].values[kept] > horizon, _PAST_HORIZON, event)
            reach = f"up to {follow_up.time(both, horizon)}" if horizon < np.inf else ""
        for code, (text, colour, shape) in _FATES.items():
            if (these := event == code).any():
                dots = panel.scatter(
                    x[these], y[these], c=colour, marker=shape, alpha=0.75, lw=0, **look
                )
                dots.set_zorder(1 + (code == EVENT))  # Rare events would vanish among the rest.
                entries.append((dots, text))
    else:
        dots = panel.scatter(x, y, c=both["response"].values[kept], cmap="viridis", lw=0, **look)
        bar = style.figure_of(panel).colorbar(dots, cax=panel.inset_axes((1.04, 0.15, 0.04, 0.7)))
        bar.ax.tick_params(labelsize=style.SMALL_FONT)
        bar.set_label(style.literal(coloured_by, 36), fontsize=style.FONT, color=style.INK)
    if "marker_censoring" in both:
        limited = (np.abs(both["marker_censoring"]) == 1).any("biomarker").values[kept]
        if limited.any():
            ring: style.Look = {"facecolors": "none", "edgecolors": style.INK, "lw": 0.3}
            entries.append((panel.scatter(x[limited], y[limited], **ring, **look), "At a limit"))

    names = style.labels(map(labels.label_with_unit, (versus, biomarker)), 44)
    for axis, name, shown in zip((panel.xaxis, panel.yaxis), names, (x, y), strict=True):
        axis.set_label_text(name)
        if len(shown) and shown.min() > 0 and (_long_tailed(shown) if log is None else log):
            log_scale(axis)
            if np.ptp(np.log10(shown)) < 3:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_minor_locator(NullLocator())  # They would take as long to draw as all else.
    infinite = int(np.isinf(values).any(axis=0).sum())
    counted = f"n = {len(x):,}" + (f"; {infinite:,} infinite not shown" if infinite else "")
    panels.heading(panel, ", ".join(filter(None, [coloured_by, reach, counted])))
    panels.key(panel, entries, ax is None, markerscale=(16 / look["s"]) ** 0.5)
    return style.figure_of(panel)


def _long_tailed(values: np.ndarray) -> bool:
    return bool(values.max() > 8 * np.median(values))


@shows_subjects("influential")
def influential(result: xr.Dataset, *, ax: Axes | None = None) -> Figure:
    """Draw the most influential subjects or clusters. It names them, so no report holds it.

    Parameters
    ----------
    result : xarray.Dataset
        From `influential`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    unit, rows = tidy.unit_of(result), tidy.influences(result)
    if rows.empty:
        raise ValueError(f"No {unit} moves this difference, so there is nothing to draw.")
    names = style.labels(labels_of(result, unit))
    height = panels.rows_height(len(names))
    panel = style.axes(ax, 5.8 + panels.text_width(names), height + 1.1)
    font = panels.name_rows(panel, names, "", height if ax is None else None)
    colours = np.where(rows["influence"] > 0, style.BLUE, style.VERMILION).tolist()
    panel.barh(range(len(names)), rows["influence"], 0.65, color=colours)
    panel.axvline(0, color=style.GREY, lw=0.8)
    panel.spines["left"].set_visible(False)
    panel.xaxis.set_major_locator(round_ticks())
    if font:
        beside(panel, [f"{share:.1%} of the variance" for share in rows["variance_share"]], font)
    panel.set_ylabel(unit.capitalize())
    panel.set_xlabel(f"Fall in the difference in {wording.measure(result)} without this {unit}")
    panels.heading(panel, phrases.influence_on(result), width=5 if ax is None else None)
    return style.figure_of(panel)
