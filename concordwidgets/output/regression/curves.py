"""The curves of `regress`: a spline's shape, and each hazard ratio over time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.regression.rows import CURVE_SHARES, MEDIAN_POINT
from concordwidgets.output import follow_up, formats, wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.ticks import log_scale, round_ticks
from concordwidgets.output.labels import with_unit
from concordwidgets.output.regression import phrases
from concordwidgets.output.regression.findings import choose_variables
from concordwidgets.output.results import (
    Grid,
    alpha_of,
    choose,
    group_name,
    labels_of,
    limits,
    slices,
)

WIDEST_RATIO = 1000.0
DAYS_IN_YEAR = 365.25


@shareable("regress")
def spline(
    result: xr.Dataset,
    term: str | Sequence[str] | None = None,
    outcome: str | None = None,
    *,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw the curve of each term that entered as a spline, against its median, with its band.

    The curve runs from the term's 5th to its 95th percentile. Where events compete, it is that of
    the event's own hazard.

    Parameters
    ----------
    result : xarray.Dataset
        From `regress`.
    term, outcome : str or list of str, optional
        By default each has a panel.
    ax : matplotlib.axes.Axes, optional
    **at
        `fit=` or `group=`, as for `sel`. By default the last fit is drawn, with every group.

    Returns
    -------
    matplotlib.figure.Figure
    """
    missing = "None of these terms has a curve. Make one enter as a spline with spline=."
    drawn = _lay_out(result, "curve", missing, term, ax, outcome=outcome, **at)
    for part, panel in drawn:
        variable, model = labels_of(part, "variable")[0], labels_of(part, "model")[0]
        values, is_date = Grid(part, "point")["curve_value"], bool(part["is_date"].item())
        _draw_bands(panel, part, "curve", "curve_value", is_ratio=model != LEAST_SQUARES)
        if is_date:
            panel.xaxis.set_major_locator(round_ticks(3))
            panel.xaxis.set_major_formatter(
                FuncFormatter(lambda x, _: phrases.write_value(x, True))
            )
        median = values[labels_of(part, "point") == round(100 * CURVE_SHARES[MEDIAN_POINT])]
        against = (
            phrases.write_value(float(f"{median[0]:.4g}"), is_date) if len(median) else "the median"
        )
        effect = formats.capitalise(phrases.EFFECTS[model])
        panel.set_xlabel(style.literal(with_unit(part, variable), 44))
        panel.set_ylabel(f"{effect} against {against} ({wording.confidence(part)})")
        _write_heading(panel, part, {"Overall": "joint_p", "curvature": "curvature_p"})
    return _add_key(drawn, ax)


@shareable("regress")
def hazards(
    result: xr.Dataset,
    term: str | Sequence[str] | None = None,
    outcome: str | None = None,
    *,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw each term's hazard ratio over time, to show whether hazards are proportional.

    The curve smooths the scaled Schoenfeld residuals, from the 5th to the 95th percentile of the
    event times. The dotted line is the model's one ratio. Where events compete, the ratio is that
    of the event's own hazard.

    Parameters
    ----------
    result : xarray.Dataset
        From `regress`.
    term, outcome : str or list of str, optional
        By default each has a panel.
    ax : matplotlib.axes.Axes, optional
    **at
        `fit=` or `group=`, as for `sel`. By default the last fit is drawn, with every group.

    Returns
    -------
    matplotlib.figure.Figure
    """
    missing = "None of these terms has a hazard ratio that can be followed over time."
    drawn = _lay_out(result, "trend", missing, term, ax, outcome=outcome, **at)
    for part, panel in drawn:
        label = follow_up.time_axis(part)
        if follow_up.unit(part) == "days" and part["trend_time"].max() > 2 * DAYS_IN_YEAR:
            part, label = part.assign(trend_time=part["trend_time"] / DAYS_IN_YEAR), "Time (years)"
        _draw_bands(panel, part, "trend", "trend_time", is_ratio=True)
        for k, each in enumerate(slices(part, ["group"])):
            panel.axhline(each["ratio"].item(), color=panels.line_look(k)["color"], lw=1, ls=":")
        panel.set(xlabel=label, ylabel=f"Hazard ratio ({wording.confidence(part)})")
        (words,) = phrases.describe_terms(part).values()
        _write_heading(panel, part, {"Change with time:": "proportional_p"}, words.in_full())
    panels.same_limits([panel for _, panel in drawn], "ylim")
    return _add_key(drawn, ax)


def _lay_out(
    result: xr.Dataset, curve: str, missing: str, term: Any, ax: Axes | None, **at: Any
) -> list[tuple[xr.Dataset, Axes]]:
    """Give a panel to each outcome and term that has the variable `curve`, in the last fit."""
    chosen = choose_variables(choose(result, **at), term).isel(fit=-1, missing_dims="ignore")
    if curve not in chosen or chosen[curve].isnull().all():
        raise ValueError(missing)
    for dim in {"term", "outcome"} & set(chosen.dims):
        chosen = chosen.dropna(dim, how="all", subset=[curve])
    alone = all(chosen.sizes.get(dim, 1) == 1 for dim in ("term", "outcome"))
    return panels.panels(chosen, ["outcome", "term"], ax, (4.8, 3.6) if alone else (3.4, 3.1))


def _draw_bands(ax: Axes, part: xr.Dataset, curve: str, along: str, is_ratio: bool) -> None:
    """Draw the curve of each group, with its band."""
    for k, each in enumerate(slices(part, ["group"])):
        grid, look = Grid(each.sortby("point"), "point"), panels.line_look(k)
        value, low, high = limits(grid, curve)
        if is_ratio:
            most = np.log(WIDEST_RATIO)
            value, low, high = np.exp(np.clip([value, low, high], -most, most))
        ax.plot(grid[along], value, lw=1.5, **look)
        ax.fill_between(grid[along], low, high, color=look["color"], alpha=0.15, lw=0)
    ax.axhline(1.0 if is_ratio else 0.0, **style.REFERENCE, zorder=1)
    if is_ratio:
        log_scale(ax.yaxis)
    if part[curve].isnull().all():
        panels.notice(ax, "No estimate")


def _write_heading(ax: Axes, part: xr.Dataset, tests: dict[str, str], term: str = "") -> None:
    """Name the outcome and the fit, and give the tests unless each group has its own."""
    fit = "unadjusted" if phrases.has_one_term(part) else labels_of(part, "fit")[0]
    setting = " ".join([wording.setting(part, ["outcome", "group"]), phrases.name_horizons(part)])
    if part.sizes.get("group", 1) > 1:
        tests = {"Interaction:": "interaction_p"} if not term else {}
    said = [
        f"{words} {formats.p_phrase(part[name].item(), alpha_of(part))}"
        for words, name in tests.items()
        if name in part and part[name].notnull().all()
    ]
    panels.heading(
        ax, f"{setting.strip()}, {fit}", term, "; ".join(said), width=panels.inches(ax)[0] + 0.4
    )


def _add_key(drawn: list[tuple[xr.Dataset, Axes]], ax: Axes | None) -> Figure:
    part, panel = drawn[0]
    if part.sizes.get("group", 1) > 1:
        names = style.labels([group_name(part, each) for each in labels_of(part, "group")], 40)
        panels.key(panel, list(zip(panel.lines, names, strict=False)), own_figure=ax is None)
    return style.figure_of(panel)
