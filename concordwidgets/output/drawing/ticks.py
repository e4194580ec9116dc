"""Ticks at round numbers, on plain and logarithmic axes, and the numbers at risk under them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import offset_copy

from concordwidgets.output import formats
from concordwidgets.output.drawing import style

_FIRST_ROW, _ROW = 36.0, 12.0  # points, from the axis to the numbers at risk and between their rows


def round_ticks(most: int = 5, **options: Any) -> MaxNLocator:
    """A locator of up to `most` steps, each 1, 2 or 5 times a power of ten."""
    return MaxNLocator(most, steps=[1, 2, 5, 10], **options)


class LogTicks(LogLocator):
    """Round numbers however short the axis is, as that of an odds ratio often is."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        if vmax < 5 * vmin:
            ticks = list(round_ticks().tick_values(vmin, vmax))
            unmarked = 0.5 < vmin < 0.7 and not any(vmin <= tick < 1 for tick in ticks)
            return sorted([*ticks, 0.7]) if unmarked else ticks  # so that ratios under 1 have one
        steps = (1, 2, 5) if vmax < 200 * vmin else (1,)
        return LogLocator(subs=steps, numticks=8).tick_values(vmin, vmax)


def log_scale(axis: Axis) -> None:
    """Make the axis logarithmic, with plain numbers at its ticks."""
    axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
    axis.set_major_locator(LogTicks())
    axis.set_major_formatter(FuncFormatter(lambda value, _: formats.plain_number(value)))
    axis.set_minor_formatter(NullFormatter())


def at_risk(
    ax: Axes, times: np.ndarray, counts: np.ndarray, names: Sequence[str], colours: Sequence[str]
) -> None:
    """Write a row of `counts` for each name under the axis, so that a user's axes get them too.

    A single row whose name is empty stands beside the words "At risk".
    """
    margin = 6 + 2.6 * len(formats.count(np.fmax.reduce(counts, axis=None, initial=0)))

    def write(text: str, row: int, time: float | None = None, **look: Any) -> None:
        """Under a time, or else in the left margin."""
        frame, left = (ax.transAxes, margin) if time is None else (ax.get_xaxis_transform(), 0)
        place = offset_copy(frame, style.figure_of(ax), -left, -_FIRST_ROW - _ROW * row, "points")
        look |= {"ha": "right" if time is None else "center", "va": "top", "transform": place}
        ax.text(time or 0, 0, text, fontsize=style.SMALL_FONT, **look)

    write("At risk", 0, color=style.INK, weight="bold")
    for row, (name, numbers, colour) in enumerate(
        zip(names, counts, colours, strict=True), start=1 if any(names) else 0
    ):
        write(name, row, color=colour)
        for time, count in zip(times, numbers, strict=True):
            if not np.isnan(count):
                write(formats.count(count), row, time, color=style.INK)
