"""Figures of models: each marker's effect and gain, a growing panel's gain, and calibration."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from concordwidgets.output import wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.models import phrases
from concordwidgets.output.models.added_plots import marker_gains
from concordwidgets.output.results import (
    Grid,
    analysis_of,
    choose,
    limits,
)


@shareable("added_value", "combine")
def gains(
    result: xr.Dataset,
    outcome: str | None = None,
    *,
    top: int | None = 30,
    sort: bool = True,
    ax: Axes | None = None,
    **at: Any,
) -> Figure:
    """Draw each marker's gain over the base model, or a combined score's as its panel grows.

    Parameters
    ----------
    result : xarray.Dataset
        From `added_value`, where a filled point is a marker whose coefficient is significant; or
        from `combine`.
    outcome : str or list of str, optional
        By default each has a panel.
    top, sort
        For `added_value`: draw only so many leading markers, and put the largest gain first.
    ax : matplotlib.axes.Axes, optional
    **at
        `group=`, `horizon=` or `biomarker=`, as for `sel`.

    Returns
    -------
    matplotlib.figure.Figure
    """
    chosen = choose(result, outcome=outcome, **at)
    label = f"Gain in {wording.measure(result)} ({wording.confidence(result)})"
    if analysis_of(result) == "combine":
        return _growth(chosen, label, ax)
    return marker_gains(chosen, label, top, sort, ax)


def _growth(result: xr.Dataset, label: str, ax: Axes | None) -> Figure:
    drawn = panels.panels(result, ["outcome"], ax, (4.6, 3.4), share=True)
    for part, panel in drawn:
        grid = Grid(part, "size")
        sizes, (gain, low, high) = grid.labels["size"], limits(grid, "gain_by_size")
        panel.vlines(sizes, low, high, style.BLUE, lw=1.3)
        panel.plot(sizes, gain, color=style.BLUE, marker="o", ms=5, lw=0.8, mfc="white")
        panel.plot(sizes[-1], gain[-1], color=style.BLUE, marker="o", ms=5)
        panel.axhline(0, **style.REFERENCE)
        panel.set_xscale("log")
        panel.set_xlim(sizes[0] / 1.3, sizes[-1] * 1.3)
        last = sizes[-1]
        ticks = [size for size in sizes if size == last or size * 1.25 <= last or last < 10]
        panel.set_xticks(ticks, [f"{size:,}" for size in ticks])
        panel.xaxis.set_minor_locator(NullLocator())
        style.grid(panel, "y")
        panel.set(xlabel="Markers kept (filled: the final model)", ylabel=label)
        base = f"Added to {phrases.base(part)}" if phrases.base(part) else "Against chance"
        remark = "Cross-validated, which errs on the low side"
        panels.heading(
            panel, wording.setting(part), base, remark, width=4.0 if ax is None else None
        )
        if np.isnan(gain).all():
            panels.notice(panel, part["note"].item())
    return style.figure_of(drawn[0][1])
