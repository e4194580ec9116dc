"""One pair in detail: its estimates, its values and its most influential subjects."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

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
    comparison = one_pair(chosen, biomarker, versus).compute()
    markers = [comparison["biomarker"].item(), comparison["versus"].item()]
    grid, name = Grid(comparison), wording.measure(result)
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
    above = f"{wording.c_name(comparison)} ({wording.confidence(result)})"
    look: style.Look = {"ha": "center", "fontsize": style.FONT, "color": style.INK}
    panel.annotate(above, (0.5, 1), (0, 22), "axes fraction", "offset points", **look)
    panel.set_xlabel(f"{phrases.difference_label(result)}\n{_verdict(comparison)}")
    panels.heading(panel, wording.setting(comparison), width=4.8 if ax is None else None)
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


def _verdict(comparison: xr.Dataset) -> str:
    if np.isnan(p := float(Grid(comparison)["p_adjusted"])):
        return textwrap.fill(why_untested(comparison) or "No test", 60)
    return findings.corrected_p(comparison, p)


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
    pair = PairValues.of(data, biomarker, versus, outcome, horizon)
    panel, x, y = style.axes(ax, 4.8, 4.0), pair.x, pair.y
    look: style.Look = {
        "s": float(np.clip(6000 / max(1, len(x)), 2, 16)),
        "rasterized": len(x) > 5000,
    }
    entries: list[tuple[Artist, str]] = []
    for text, colour, shape, these in pair.fates:
        dots = panel.scatter(x[these], y[these], c=colour, marker=shape, alpha=0.75, lw=0, **look)
        entries.append((dots, text))
    if outcome is None:
        panel.scatter(x, y, color=style.BLUE, alpha=0.6, lw=0, **look)
    elif pair.response is not None:
        dots = panel.scatter(x, y, c=pair.response, cmap="viridis", lw=0, **look)
        bar = style.figure_of(panel).colorbar(dots, cax=panel.inset_axes((1.04, 0.15, 0.04, 0.7)))
        bar.ax.tick_params(labelsize=style.SMALL_FONT)
        coloured_by = read_labels(data).label_with_unit(outcome)
        bar.set_label(style.literal(coloured_by, 36), fontsize=style.FONT, color=style.INK)
    if (limited := pair.limited).any():
        ring: style.Look = {"facecolors": "none", "edgecolors": style.INK, "lw": 0.3}
        entries.append((panel.scatter(x[limited], y[limited], **ring, **look), "At a limit"))

    names = style.labels(pair.names, 44)
    for axis, name, shown in zip((panel.xaxis, panel.yaxis), names, (x, y), strict=True):
        axis.set_label_text(name)
        if len(shown) and shown.min() > 0 and (is_long_tailed(shown) if log is None else log):
            log_scale(axis)
            axis.set_minor_locator(NullLocator())
    panels.heading(panel, pair.title)
    panels.key(panel, entries, ax is None, markerscale=(16 / look["s"]) ** 0.5)
    return style.figure_of(panel)


@dataclass
class PairValues:
    """What a scatter plot shows of the subjects who have both markers and the outcome."""

    x: np.ndarray
    y: np.ndarray
    names: list[str]  # of the two axes
    title: str
    limited: np.ndarray  # whether either marker is at a limit of detection
    # For a time to event, each fate's words, colour, shape and subjects. Events come last, so that
    # rare ones are drawn on top.
    fates: list[tuple[str, str, str, np.ndarray]]
    response: np.ndarray | None  # for any other outcome

    @classmethod
    def of(
        cls, data: xr.Dataset, biomarker: str, versus: str, outcome: str | None, horizon: Any = None
    ) -> "PairValues":
        both = choose(validate(data), biomarker=[versus, biomarker], outcome=outcome)
        values, labels = both["marker"].transpose("biomarker", "subject").values, read_labels(data)
        kept = np.isfinite(values).all(axis=0)
        title, fates, response = [], [], None
        if outcome is not None:
            kept &= both["response"].notnull().values
            response = both["response"].values[kept]
            title.append(labels.label_with_unit(outcome))
        if response is not None and both["kind"].item() == TIME_TO_EVENT:
            event = both["event"].values[kept]
            end = np.inf if horizon is None else in_own_unit(horizon, follow_up.unit(both), outcome)
            if end < np.inf:
                event = np.where(response > end, _PAST_HORIZON, event)
                title.append(f"up to {follow_up.time(both, end)}")
            fates = [(*look, event == code) for code, look in _FATES.items() if code in event]
            response = None
        limited = np.zeros(kept.sum(), bool)
        if "marker_censoring" in both:
            limited = (np.abs(both["marker_censoring"]) == 1).any("biomarker").values[kept]
        title.append(f"n = {kept.sum():,}")
        if infinite := int(np.isinf(values).any(axis=0).sum()):
            title[-1] += f"; {infinite:,} infinite not shown"
        names = [labels.label_with_unit(name) for name in (versus, biomarker)]
        x, y = values[:, kept]
        return cls(x, y, names, ", ".join(title), limited, fates, response)


def is_long_tailed(values: np.ndarray) -> bool:
    """Whether values are better seen on a logarithmic axis."""
    return bool(len(values) and values.min() > 0 and values.max() > 8 * np.median(values))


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
