"""The power curve of a planned study."""

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from concordwidgets.analysis.planning.provenance import PowerProvenance
from concordwidgets.output import wording
from concordwidgets.output.drawing import style
from concordwidgets.output.drawing.figures import shareable
from concordwidgets.output.planning.plans import difference, has_events, planned_horizon


@shareable("power")
def power(result: xr.Dataset, *, ax: Axes | None = None) -> Figure:
    """Power against the number of subjects, with the planned study marked.

    Parameters
    ----------
    result : xarray.Dataset
        From `cw.power`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    ax = style.axes(ax, 6.0, 3.4)
    n, reached = int(result["n"]), float(result["power"])
    ax.plot(result["curve_n"], result["curve_power"], color=style.BLUE, lw=1.8, clip_on=False)
    ax.plot([0, n, n], [reached, reached, 0], color=style.GREY, lw=0.8, ls=":")
    ax.plot(n, reached, "o", color=style.VERMILION, clip_on=False)
    chance = "over 99%" if reached > 0.995 else f"{reached:.0%}"
    events = f", {float(result['events']):,.0f} events" if has_events(result) else ""
    ax.annotate(
        f"{n:,} subjects{events}\n{chance} power",
        (n, reached),
        (8, -6) if reached > 0.3 else (-8, 6),
        textcoords="offset points",
        fontsize=style.FONT,
        color=style.INK,
        ha="left" if reached > 0.3 else "right",
        va="top" if reached > 0.3 else "bottom",
    )
    ax.set(xlim=(0, None), ylim=(0, 1), xlabel="Subjects", ylabel="Power")
    ax.xaxis.set(major_locator=MaxNLocator(6), major_formatter=StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="y", color=style.FAINT)
    made = PowerProvenance.of(result)
    shared = f" over {made.comparisons:,} tests" if made.comparisons > 1 else ""
    group = "" if made.group is None else wording.group_name(result, made.group)
    setting = ", ".join(filter(None, [group, planned_horizon(made)]))
    title = (
        f"Power to detect {difference(result)}, at α = {made.alpha:g}{shared}\n{setting}".strip()
    )
    style.title(ax, style.literal(title))
    return style.figure_of(ax)
