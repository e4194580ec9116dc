"""Ticks for a log axis, as plain numbers."""

from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from concordwidgets.output import formats


class _LogTicks(LogLocator):
    """Round numbers however short the axis is, as that of an odds ratio often is."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        if vmax < 5 * vmin:
            ticks = list(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(vmin, vmax))
            unmarked = 0.5 < vmin < 0.7 and not any(vmin <= tick < 1 for tick in ticks)
            return sorted([*ticks, 0.7]) if unmarked else ticks  # so that ratios under 1 have one
        steps = (1, 2, 5) if vmax < 200 * vmin else (1,)
        return LogLocator(subs=steps, numticks=8).tick_values(vmin, vmax)


def plain_log_ticks(axis: Axis) -> None:
    axis.set_major_locator(_LogTicks())
    axis.set_major_formatter(FuncFormatter(lambda value, _: formats.plain(value)))
    axis.set_minor_formatter(NullFormatter())
