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
from concordwidgets.output.names import shorten_names
from concordwidgets.output.results import (
    SETTINGS,
    WITH_C,
    Grid,
    choose,
    provenance,
    without_pairs,
)

_LINE = 0.06  # of the panel's height, between two names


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
        From `concordance`, `compare`, `rank` or `contrast`. Markers are coloured where
        `c_p_adjusted` is significant.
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
    found = wording.significance(wording.against_chance(result))
    entries = [
        (panels.dot(style.VERMILION, line=False), found),
        (panels.dot(style.GREY, filled=False, line=False), "Not significant"),
    ]
    panels.key(panel, entries, ax is None)
    return style.figure_of(panel)


def _draw(ax: Axes, part: xr.Dataset, top: int) -> None:
    grid = Grid(part, "biomarker")
    x = np.nan_to_num(directions.upward(part)) * np.abs(grid["c"] - 0.5)
    y = -np.log10(np.maximum(grid["c_p"], np.finfo(float).tiny))
    found = grid["c_p_adjusted"] <= provenance(part).alpha
    look: style.Look = {"ls": "none", "ms": 3 if len(x) > 100 else 5, "rasterized": len(x) > 500}
    ax.plot(x[~found], y[~found], "o", mec=style.GREY, mfc="none", mew=0.5, **look)
    ax.plot(x[found], y[found], "o", color=style.VERMILION, mew=0, **look)
    ax.axvline(0, **style.REFERENCE, zorder=1)

    reach, height = (np.fmax.reduce(v, initial=least) for v, least in ((abs(x), 0.05), (y, 2.0)))
    named = np.flatnonzero(found)[np.argsort(-y[found], kind="stable")][: max(0, top)]
    short = shorten_names(grid.labels["biomarker"], 18)
    names = [style.literal(short[marker]) for marker in named]
    # The names stand in a margin on each side, clear of the points.
    edge = 1.08 * reach / (1 - 2 * min(0.3, (panels.text_width(names) + 0.2) / 4.8))
    ax.set(xlim=(-edge, edge), ylim=(0, 1.06 * height))
    lowest = {-1.0: np.inf, 1.0: np.inf}
    for marker, name in zip(named, names, strict=True):
        side = np.copysign(1, x[marker])
        lowest[side] = min(y[marker], lowest[side] - _LINE * height)
        ax.annotate(
            name,
            (x[marker], y[marker]),
            (1.12 * side * reach, max(lowest[side], 0)),
            ha="left" if side > 0 else "right",
            va="center",
            fontsize=style.SMALL_FONT,
            color=style.INK,
            arrowprops={
                "arrowstyle": "-",
                "color": style.GREY,
                "lw": 0.4,
                "relpos": (float(side < 0), 0.5),
            },
        )

    ticks = np.asarray(round_ticks(6, symmetric=True).tick_values(-edge, edge))
    ax.set_xticks(ticks[np.abs(ticks) <= min(edge, 0.5)])
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{0.5 + abs(value):.4g}"))
    timed = bool(follow_up.timed_outcomes(part))
    left, right = (wording.direction(sign, timed) for sign in ((1, -1) if timed else (-1, 1)))
    ax.set_xlabel(f"{wording.c_name(part)}\n← {left}      {right} →")
    ax.set_ylabel("−log₁₀ p, uncorrected")
    counted = f"{found.sum():,} of {grid.present().sum():,} markers differ from chance"
    panels.heading(ax, wording.setting(part), counted)
