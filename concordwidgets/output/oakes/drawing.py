"""What the figures of one regression share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import formats
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.oakes import phrases
from concordwidgets.output.results import analysis_of, choose, single


def one_fit(
    result: xr.Dataset, predictor: Any, response: Any, needed: str, option: str
) -> xr.Dataset:
    """The chosen fit, which must have the variable that `option` adds."""
    analysis_of(result, "oakes")
    if needed not in result:
        raise ValueError(f"This plot needs the result of cw.oakes(..., {option}).")
    chosen = choose(result, predictor=predictor, response=response)
    cell = single(chosen, ("predictor", "response")).compute()
    if "n" not in cell or not {"predictor", "response"} <= set(cell.coords) or cell["n"].ndim:
        raise ValueError("This plot needs whole fits. Select only predictors and responses.")
    if np.isnan(cell["n"]):
        raise ValueError("That fit has been blanked out of this result.")
    return cell


class _LogTicks(LogLocator):
    """Round numbers however short the axis is, as that of an odds ratio often is."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        if vmax < 5 * vmin:
            return MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(vmin, vmax)
        steps = (1, 2, 5) if vmax < 200 * vmin else (1,)
        return LogLocator(subs=steps, numticks=8).tick_values(vmin, vmax)


def plain_log_ticks(axis: Axis) -> None:
    axis.set_major_locator(_LogTicks())
    axis.set_major_formatter(FuncFormatter(lambda value, _: formats.plain(value)))
    axis.set_minor_formatter(NullFormatter())


def on_log_axis(ax: Axes, cell: xr.Dataset) -> Callable[[Any], Any]:
    """Set up the predictor's axis, and return what takes the model's scale to its own units."""
    name = cell["predictor"].item()
    transform = OakesProvenance.of(cell).transform_of(name)
    unit = phrases.time_units(cell)[name]
    scale = ", ".join(
        filter(None, [unit if unit != "units" else "", "log scale" if transform else ""])
    )
    label = style.shorten(phrases.predictor_names(cell)[name], 60)
    ax.set_xlabel(style.literal(f"{label} ({scale})" if scale else label))
    if transform is None:
        return lambda values: values
    ax.set_xscale("log")
    plain_log_ticks(ax.xaxis)
    return transform.undone


def title_of(ax: Axes, cell: xr.Dataset, drawn: str, remark: str = "") -> None:
    """Name the fit, and give its note if the variable that is `drawn` has no value."""
    made = OakesProvenance.of(cell)
    heading = " on ".join(
        style.shorten(cell[name].item(), 30) for name in ("response", "predictor")
    )
    if made.covariates or made.joint:
        heading += ", adjusted"
    if made.weights:
        heading += ", weighted"
    remark = cell["note"].item() if cell[drawn].isnull().all() else remark
    panels.heading(ax, heading, remark, width=panels.inches(ax)[0] + 0.8)
