"""A regression on a censored predictor: the fitted line, and its residuals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from concordwidgets.analysis.oakes.predict import predict
from concordwidgets.output import wording
from concordwidgets.output.drawing import style
from concordwidgets.output.drawing.figures import shows_subjects
from concordwidgets.output.oakes import phrases
from concordwidgets.output.oakes.drawing import (
    select_fit,
    set_predictor_axis,
    set_title,
    slope_label,
)

MOST_POINTS = 3000
MOST_ARROWS = 400


@shows_subjects("oakes")
def oakes(
    result: xr.Dataset,
    predictor: Any = None,
    response: Any = None,
    *,
    group: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """The subjects, the fitted line with its confidence band, and the complete-case line.

    A censored subject is an arrow from its limit toward its conditional mean, or only an arrowhead
    where the method gives no such mean. The lines hold other terms at their means. A large study
    is thinned at random, and the legend says so.

    Parameters
    ----------
    result : xarray.Dataset
        From ``oakes(..., per_subject=True)``.
    predictor, response, group : optional
        The fit to draw, if there are several. Of several adjustment sets, the last is drawn.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    one_fit, ax = _select_subjects(result, predictor, response, group), style.axes(ax, 6.5, 4.4)
    x, y, side = (
        one_fit[name].values for name in ("predictor_value", "response_value", "censoring")
    )
    own = set_predictor_axis(ax, one_fit)
    entries = [_draw_dots(ax, own(x), y, side == 0, "Observed", style.BLUE, "o")]
    rows = _thin_rows(np.abs(side) == 1, MOST_ARROWS)
    if len(rows):
        tips = _draw_arrows(ax, one_fit, rows, own)
        marker = "<" if side[rows[0]] < 0 else ">"
        handle = Line2D([], [], color=style.VERMILION, marker=marker, markersize=4, linewidth=0.8)
        entries.append((handle, _label_count("Censored", len(rows), np.sum(np.abs(side) == 1))))
        x = np.concatenate([x, tips])

    if np.isfinite(one_fit["slope"]):
        grid = np.linspace(np.nanmin(x), np.nanmax(x), 100)
        entries += _draw_lines(ax, one_fit, own(grid))
    response = phrases.response_names(one_fit)[one_fit["response"].item()]
    ax.set_ylabel(style.literal(wording.with_unit(one_fit, response), 50))
    return _add_title_and_legend(ax, one_fit, entries)


@shows_subjects("oakes")
def oakes_residuals(
    result: xr.Dataset,
    predictor: Any = None,
    response: Any = None,
    *,
    group: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """Each residual over its standard deviation under the model, against the fitted value.

    Both kinds of subject should scatter evenly about zero. A bend speaks against a straight line,
    and censored subjects that sit apart against the model for the predictor.

    The parameters and the returned figure are as for `oakes`.
    """
    one_fit, ax = _select_subjects(result, predictor, response, group), style.axes(ax, 6.5, 4.4)
    fitted, side, weight = (one_fit[name].values for name in ("fitted", "censoring", "weight"))
    scaled = one_fit["residual"].values * np.sqrt(np.where(np.isfinite(weight), weight, 0))
    used = np.isfinite(scaled)
    entries = [_draw_dots(ax, fitted, scaled, used & (side == 0), "Observed", style.BLUE, "o")]
    if (censored := used & (side != 0)).any():
        entries.append(_draw_dots(ax, fitted, scaled, censored, "Censored", style.VERMILION, "D"))
    ax.axhline(0, color=style.INK, linewidth=0.8)
    ax.set_xlabel(style.literal(f"Fitted {style.shorten(one_fit['response'].item(), 60)}"))
    ax.set_ylabel("Standardised residual")
    return _add_title_and_legend(ax, one_fit, entries)


def _select_subjects(result: xr.Dataset, predictor: Any, response: Any, group: Any) -> xr.Dataset:
    return select_fit(
        result,
        {"predictor": predictor, "response": response, "group": group},
        "residual",
        "subject",
        "per_subject=True",
    )


def _thin_rows(chosen: np.ndarray, most: int) -> np.ndarray:
    rows = np.flatnonzero(chosen)
    if len(rows) <= most:
        return rows
    return np.random.default_rng(0).choice(rows, most, replace=False)


def _label_count(label: str, drawn: int, total: int) -> str:
    return f"{label} ({total:,})" if drawn == total else f"{label} ({drawn:,} of {total:,} drawn)"


def _draw_dots(
    ax: Axes, x: np.ndarray, y: np.ndarray, chosen: np.ndarray, label: str, colour: str, shape: str
) -> tuple[Line2D, str]:
    rows = _thin_rows(chosen, MOST_POINTS)
    opacity = 0.7 if len(rows) < 300 else 0.4
    look: dict[str, Any] = {"color": colour, "markersize": 3.5, "markeredgewidth": 0}
    (dots,) = ax.plot(x[rows], y[rows], shape, alpha=opacity, **look)
    return dots, _label_count(label, len(rows), int(chosen.sum()))


def _draw_arrows(
    ax: Axes, one_fit: xr.Dataset, rows: np.ndarray, own: Callable[[Any], Any]
) -> np.ndarray:
    everyone = one_fit["predictor_value"].values
    x, y, side = (
        everyone[rows],
        one_fit["response_value"].values[rows],
        one_fit["censoring"].values[rows],
    )
    tips = one_fit["conditional_mean"].values[rows]
    for fallback in one_fit["restricted_mean"].values[rows], x:
        tips = np.where(np.isnan(tips), fallback, tips)
    # A far-off mean would squeeze the data into a corner, so arrows stop short of it. Nor
    # do they take a concentration below zero.
    low, high = np.nanmin(everyone), np.nanmax(everyone)
    reach = (high - low) / 3
    floor = 0 if low >= 0 and ax.get_xscale() == "linear" else -np.inf
    tips = tips.clip(max(low - reach, floor), high + reach)
    ax.hlines(y, own(x), own(tips), color=style.VERMILION, linewidth=0.6, alpha=0.35, zorder=1)
    for toward, head in (-1, "<"), (1, ">"):
        these = side == toward
        look: dict[str, Any] = {"markersize": 4, "markeredgewidth": 0, "alpha": 0.7}
        ax.plot(own(tips[these]), y[these], head, color=style.VERMILION, **look)
    return tips


def _draw_lines(ax: Axes, one_fit: xr.Dataset, grid: np.ndarray) -> list[tuple[Line2D, str]]:
    at = {one_fit["predictor"].item(): grid}
    line = predict(one_fit, at).squeeze()
    ax.fill_between(
        grid, line["prediction_low"], line["prediction_high"], color=style.INK, alpha=0.13, lw=0
    )
    (drawn,) = ax.plot(grid, line["prediction"], color=style.INK, linewidth=1.6, zorder=4)
    entries = [(drawn, slope_label(one_fit["method"].item(), one_fit))]
    if one_fit["method"].item() != "complete_case":
        complete = one_fit.assign(coefficient=one_fit["complete_case_coefficient"])
        mean = predict(complete, at)["prediction"].values.ravel()
        (drawn,) = ax.plot(grid, mean, "--", color=style.GREEN, linewidth=1.4, zorder=5)
        entries.append((drawn, slope_label("complete_case", one_fit)))
    return entries


def _add_title_and_legend(
    ax: Axes, one_fit: xr.Dataset, entries: list[tuple[Line2D, str]]
) -> Figure:
    set_title(ax, one_fit, "slope")
    handles, texts = zip(*entries, strict=True)
    style.legend(ax, handles, texts, loc="upper left", bbox_to_anchor=(0, -0.13), ncols=2)
    return style.figure_of(ax)
