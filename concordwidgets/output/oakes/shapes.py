"""Figures that check a regression's model: the response's shape, and the predictor's."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from concordwidgets.output import formats, wording
from concordwidgets.output.drawing import style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.ticks import log_scale
from concordwidgets.output.oakes import phrases
from concordwidgets.output.oakes.drawing import (
    select_fit,
    set_predictor_axis,
    set_title,
    slope_label,
)
from concordwidgets.output.results import alpha_of


@shareable("oakes")
def oakes_shape(
    result: xr.Dataset,
    predictor: Any = None,
    response: Any = None,
    *,
    group: Any = None,
    show: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The response by group of exposure, and along a spline over the measured values.

    Parameters
    ----------
    result : xarray.Dataset
        From `oakes` with `groups`, `spline` or both.
    predictor, response, group : optional
        The fit to draw, if there are several. Of several adjustment sets, the last is drawn.
    show : {"groups", "spline"}, optional
        By default, all that the result has. One `ax` takes only one of them.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    if show not in (None, *_SHAPES):
        raise ValueError(f"show must be 'groups', 'spline' or None, not {show!r}.")
    held = [name for name, (dim, *_) in _SHAPES.items() if dim in getattr(result, "dims", ())]
    chosen = [show] if show else held or ["groups"]
    for name in chosen:
        dim, variable, option, _ = _SHAPES[name]
        one_fit = select_fit(
            result,
            {"predictor": predictor, "response": response, "group": group},
            variable,
            dim,
            option,
        )
    if ax is not None and len(chosen) > 1:
        raise ValueError("One ax takes one figure. Choose with show='groups' or show='spline'.")
    axes = [ax]
    if len(chosen) > 1:
        axes = list(style.new_figure(9.0, 3.8).subplots(1, 2))
    for name, each in zip(chosen, axes, strict=True):
        drawn = style.axes(each, 5.2, 3.8)
        _SHAPES[name][-1](drawn, one_fit)
    return style.figure_of(drawn)


def _draw_groups(ax: Axes, one_fit: xr.Dataset) -> None:
    family = phrases.family_of(one_fit)
    held = one_fit.isel(exposure_group=one_fit["group_se"].notnull().values).sortby(
        "exposure_group"
    )
    value, low, high = (
        family.reported(held[f"group_{part}"].values) for part in ("difference", "low", "high")
    )
    places = np.arange(len(value))
    ax.vlines(places, low, high, color=style.BLUE, lw=1.3)
    ax.plot(places, value, "o", color=style.BLUE, ms=5)
    ranges = zip(*(held[f"group_{part}"].values for part in ("from", "to", "n")), strict=True)
    names = [f"{phrases.group_range(a, b)}\nn = {formats.count(n)}" for a, b, n in ranges]
    names = [name.replace(" to ", " to\n") for name in names]
    ax.set_xticks(places, names, fontsize=style.SMALL_FONT, rotation=0 if len(names) < 8 else 90)
    ax.set_xlim(-0.5, max(len(places), 1) - 0.5)
    ax.set_xlabel(
        style.literal(
            wording.with_unit(
                one_fit, phrases.predictor_names(one_fit)[one_fit["predictor"].item()]
            ),
            60,
        )
    )
    _set_response_axis(ax, one_fit, "the lowest group")
    set_title(ax, one_fit, "group_se", _quote_test(one_fit, "Trend", "trend_p"))


def _draw_spline(ax: Axes, one_fit: xr.Dataset) -> None:
    family, one_fit = phrases.family_of(one_fit), one_fit.sortby("spline_point")
    set_predictor_axis(ax, one_fit)
    x, reference = one_fit["spline_value"].values, one_fit["spline_reference"].item()
    value, low, high = (
        family.reported(one_fit[f"spline_{part}"].values) for part in ("difference", "low", "high")
    )
    if np.isfinite(x).any():
        ax.fill_between(x, low, high, color=style.BLUE, alpha=0.15, lw=0)
        ax.plot(x, value, color=style.BLUE, lw=1.6)
    _set_response_axis(
        ax, one_fit, f"the median, {formats.plain_number(float(f'{reference:.3g}'))}"
    )
    set_title(
        ax,
        one_fit,
        "spline_se",
        _quote_test(one_fit, "Measured values; non-linearity", "nonlinear_p"),
    )


_SHAPES = {
    "groups": ("exposure_group", "group_difference", "groups=4", _draw_groups),
    "spline": ("spline_point", "spline_difference", "spline=True", _draw_spline),
}


def _quote_test(one_fit: xr.Dataset, what: str, name: str) -> str:
    return f"{what} {formats.p_phrase(one_fit[name].item(), alpha_of(one_fit))}"


def _set_response_axis(ax: Axes, one_fit: xr.Dataset, reference: str) -> None:
    family = phrases.family_of(one_fit)
    response = style.shorten(phrases.response_names(one_fit)[one_fit["response"].item()], 26)
    ax.axhline(float(family.is_ratio), **style.REFERENCE)
    if family.is_ratio:
        log_scale(ax.yaxis)
    what = f"{family.contrast} {'of' if family.is_ratio else 'in'} {response}"
    ax.set_ylabel(style.literal(f"{what}\nagainst {reference} ({wording.confidence(one_fit)})"))


@shareable("oakes")
def oakes_distribution(
    result: xr.Dataset,
    predictor: Any = None,
    response: Any = None,
    *,
    group: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """The likelihood's model for the predictor, against a histogram of the measured values.

    Its heading gives both slopes and the test of their agreement.
    The bar at each end holds all that lies further out, censored values included. A model that
    misses the bars cannot be trusted beyond the limit, where nothing can check it.

    Parameters
    ----------
    result : xarray.Dataset
        From ``oakes(..., method="likelihood")``.
    predictor, response, group : optional
        The fit to draw, if there are several. Of several adjustment sets, the last is drawn.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    one_fit = select_fit(
        result,
        {"predictor": predictor, "response": response, "group": group},
        "model_share",
        "edge",
        'method="likelihood"',
    )
    one_fit, ax = one_fit.sortby("edge"), style.axes(ax, 6.0, 4.2)
    edges = one_fit["edge_value"].values
    if not np.isfinite(edges).all() or len(edges) < 2:
        set_title(ax, one_fit, "slope", "No model for the predictor was fitted.")
        return style.figure_of(ax)
    own = set_predictor_axis(ax, one_fit)
    edges = np.r_[2 * edges[0] - edges[1], edges, 2 * edges[-1] - edges[-2]]
    measured, model = (
        100 * np.diff(one_fit[name].values, prepend=0, append=1)
        for name in ("measured_share", "model_share")
    )
    colours = [style.GREY, *[style.BLUE] * (len(measured) - 2), style.GREY]
    look: style.Look = {"align": "edge", "alpha": 0.45, "edgecolor": "white", "linewidth": 0.5}
    bars = ax.bar(own(edges[:-1]), measured, np.diff(own(edges)), color=colours, **look)
    middles = own((edges[1:] + edges[:-1]) / 2)
    (line,) = ax.plot(middles[1:-1], model[1:-1], "o-", color=style.VERMILION, ms=3.5, lw=1.4)
    ax.plot(middles[[0, -1]], model[[0, -1]], "o", color=style.VERMILION, ms=5)
    ax.set_ylabel("Subjects (%)")
    low, high = (formats.plain_number(float(f"{own(edges[k]):.3g}")) for k in (1, -2))
    texts = ["Measured", f"All under {low}; all over {high}", "The model"]
    style.legend(ax, [bars[1], bars[0], line], texts, loc="best")
    agreement = _quote_test(one_fit, "Agreement:", "agreement_p")
    slopes = [
        slope_label(method, one_fit).capitalize() for method in ("likelihood", "complete_case")
    ]
    set_title(
        ax, one_fit, "slope", *slopes, agreement if np.isfinite(one_fit["agreement_p"]) else ""
    )
    return style.figure_of(ax)
