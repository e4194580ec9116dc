"""A screen at a glance: every marker's discrimination against its evidence."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from concordwidgets.output import follow_up, wording
from concordwidgets.output.concordance.plots import directions
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.drawing.ticks import round_ticks
from concordwidgets.output.drawing.volcano import draw_volcano, volcano_key
from concordwidgets.output.results import (
    SETTINGS,
    WITH_C,
    Grid,
    choose,
    provenance,
    without_pairs,
)


@shareable(*WITH_C)
def volcano(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    top: int = 8,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw every marker's C, to the left or right by its direction, against its p-value.

    Parameters
    ----------
    result : xarray.Dataset
        From `concordance`, `compare`, `rank` or `contrast`; or from `added_value`, whose adjusted
        effects are drawn in place of C. Markers are coloured where the corrected p is significant.
    outcome : str or list of str, optional
        By default each outcome, group and horizon has a panel.
    top : int
        How many of the significant markers to name, those with the smallest p-values.
    ax : matplotlib.axes.Axes, optional
    **at
        `group=` or `horizon=`, as for `sel`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if provenance(result).ties == "strict":
        raise ValueError("With ties counted as discordant, chance is not 0.5. Use half ties.")
    chosen = without_pairs(choose(result, outcome=outcome, **at)).compute()
    for part, panel in panels.panels(chosen, SETTINGS, ax, (5.4, 4.0)):
        _draw(panel, part, top)
    volcano_key(panel, wording.significance(wording.against_chance(result)), ax is None)
    return style.figure_of(panel)


def _draw(ax: Axes, part: xr.Dataset, top: int) -> None:
    grid = Grid(part, "biomarker")
    x = np.nan_to_num(directions.upward(part)) * np.abs(grid["c"] - 0.5)
    found = grid["c_p_adjusted"] <= provenance(part).alpha
    edge = draw_volcano(ax, x, grid["c_p"], found, grid.labels["biomarker"], top, 0.05)
    ticks = np.asarray(round_ticks(6, symmetric=True).tick_values(-edge, edge))
    ax.set_xticks(ticks[np.abs(ticks) <= min(edge, 0.5)])
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{0.5 + abs(value):.4g}"))
    timed = bool(follow_up.timed_outcomes(part))
    left, right = (wording.direction(sign, timed) for sign in ((1, -1) if timed else (-1, 1)))
    ax.set_xlabel(f"{wording.c_name(part)}\n← {left}      {right} →")
    counted = f"{found.sum():,} of {grid.present().sum():,} markers differ from chance"
    panels.heading(ax, wording.setting(part), counted)
