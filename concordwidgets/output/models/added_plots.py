"""Figures of `added_value`: each marker's gain and effect, and the volcano plot of a screen."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.engine.models.marker_columns import Unit
from concordwidgets.output import formats, wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.rows import Rows, draw_rows
from concordwidgets.output.drawing.ticks import log_scale
from concordwidgets.output.drawing.volcano import draw_volcano, volcano_key
from concordwidgets.output.models import phrases
from concordwidgets.output.models.added import write_gain
from concordwidgets.output.results import (
    SETTINGS,
    Grid,
    alpha_of,
    choose,
    keep_top,
    labels_of,
    limits,
    top_remark,
    with_limits,
)

_USUAL_UNITS = (Unit.SD, Unit.DOUBLING, Unit.UNIT)
_ROUND_RATIOS = np.array([1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10, 100, 1e4, 1e8])


def _draw_markers(
    shown: xr.Dataset,
    chosen: xr.Dataset,
    names: np.ndarray,
    ax: Axes | None,
    variable: str,
    digits: int,
    **look: Any,
) -> list[Axes]:
    """Draw a row for each marker that is `shown`, of those that the user has `chosen`."""
    alpha = alpha_of(shown)

    def read(series: xr.Dataset) -> Rows:
        grid = Grid(series, "biomarker")
        rows = Rows.of(grid, variable, grid["p_adjusted"] <= alpha, digits)
        if variable == "gain":
            numbers = grid.frame([*with_limits("gain"), *grid.kept(["p_adjusted", "competing_p"])])
            texts = (write_gain(row, alpha, digits) for row in numbers.to_dict("records"))
            rows.texts = [text.replace("-", "−") for text in texts]
        return rows

    base, marks = phrases.base(shown), (wording.significance(shown), "Not shown to add")
    remarks = [f"Added to {base}" if base else "Unadjusted", top_remark(shown, chosen)]
    remark = "; ".join(filter(None, remarks))
    return draw_rows(shown, style.labels(names, 50), read, ax, remark=remark, marks=marks, **look)


def marker_gains(
    chosen: xr.Dataset, label: str, top: int | None, sort: bool, ax: Axes | None
) -> Figure:
    """Draw each marker's gain, for `plots.gains`."""
    shown = keep_top(chosen.compute(), top, sort, by="gain")
    names = labels_of(shown, "biomarker")
    drawn = _draw_markers(shown, chosen, names, ax, "gain", 3, label=label, reference=0.0)
    return style.figure_of(drawn[0])


@shareable("added_value")
def effects(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    top: int | None = 30,
    sort: bool = True,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw the forest plot of `added_value`: each marker's ratio on a log axis, or its slope."""
    chosen = _as_fitted(choose(result, outcome=outcome, **at))
    is_slope, outcomes = LEAST_SQUARES in phrases.models(chosen), labels_of(chosen, "outcome")
    if is_slope and len(outcomes) > 1:
        choices = formats.listing(map(repr, outcomes.tolist()))
        raise ValueError(f"A slope needs its own axis. Choose one with outcome=, from {choices}.")
    shown = keep_top(chosen.compute(), top, sort, by="gain")
    names = labels_of(shown, "biomarker")
    units = Grid(shown, "biomarker", *SETTINGS)["scale"].reshape(len(names), -1)
    names = np.array([_with_odd_unit(name, own) for name, own in zip(names, units, strict=True)])
    label = f"{_effect_label(chosen, units)} ({wording.confidence(result)})"
    draw = partial(_draw_markers, shown, chosen, names, ax, label=label)
    if is_slope:
        digits = formats.decimals_for(float(chosen["coefficient_se"].fillna(np.inf).min()), 2)
        return style.figure_of(draw("coefficient", max(1, digits), reference=0.0)[0])
    drawn, ends = draw("ratio", 2, reference=1.0), np.append(1.0, limits(shown, "ratio"))
    low, high = np.clip([np.nanmin(ends), np.nanmax(ends)], 1e-4, 1e4)
    room = max(high / low, 1.01) ** 0.05
    for panel in drawn:
        panel.set_xlim(low / room, high * room)
        log_scale(panel.xaxis)
    return style.figure_of(drawn[0])


@shareable("added_value")
def volcano(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    top: int = 8,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw the volcano plot of `added_value`: each marker's adjusted effect against its p-value."""
    chosen = _as_fitted(choose(result, outcome=outcome, **at)).compute()
    for part, panel in panels.panels(chosen, SETTINGS, ax, (5.4, 4.0)):
        grid = Grid(part, "biomarker")
        x, p, found = grid["coefficient"], grid["p"], grid["p_adjusted"] <= alpha_of(part)
        least = np.fmin.reduce(grid["coefficient_se"], initial=1.0)
        edge = draw_volcano(panel, x, p, found, grid.labels["biomarker"], top, least)
        if phrases.models(part) != [LEAST_SQUARES]:
            _mark_ratios(panel, edge)
        panel.set_xlabel(_effect_label(part, grid["scale"]))
        counted = (
            f"{found.sum():,} of {np.isfinite(p).sum():,} markers {phrases.describe_success(part)}"
        )
        panels.heading(panel, wording.setting(part), counted)
    volcano_key(panel, wording.significance(result), ax is None)
    return style.figure_of(panel)


def _as_fitted(chosen: xr.Dataset) -> xr.Dataset:
    """Drop a horizon that cuts C alone, so that the title of an effect does not name it."""
    if phrases.is_cut(chosen):
        return chosen
    made = replace(ModelProvenance.of(chosen), horizon=None)
    chosen = chosen.isel(horizon=0, missing_dims="ignore")
    chosen = chosen.drop_vars(["horizon", "horizon_used"], errors="ignore")
    chosen.attrs = made.attrs()
    return chosen


def _effect_label(part: xr.Dataset, units: np.ndarray) -> str:
    """Such as "Hazard ratio per SD"."""
    usual = [unit.value for unit in _USUAL_UNITS if (units == unit.value).any()]
    return " ".join([phrases.effect(part).capitalize(), *usual])


def _with_odd_unit(name: object, units: np.ndarray) -> str:
    """Name a marker with its unit, if that is not the one on the axis."""
    odd = [
        x
        for x in dict.fromkeys(units.tolist())
        if isinstance(x, str) and x not in ("", *_USUAL_UNITS)
    ]
    return f"{name} ({', '.join(odd)})" if odd else str(name)


def _mark_ratios(ax: Axes, edge: float) -> None:
    """Label an axis of coefficients with round ratios, far enough apart to be read."""
    steps = [0.0]
    for step in np.log(_ROUND_RATIOS):
        if steps[-1] + edge / 4 <= step <= edge:
            steps.append(step)
    ax.set_xticks(np.union1d(steps, np.negative(steps)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{np.exp(x):.{3 if x > 0 else 2}g}"))
