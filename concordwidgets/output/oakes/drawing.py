"""What the figures of one regression share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import wording
from concordwidgets.output.drawing import panels, style
from concordwidgets.output.drawing.ticks import log_scale
from concordwidgets.output.oakes import phrases
from concordwidgets.output.oakes.adjustment import adjusted_for, last_model
from concordwidgets.output.results import choose, single

_SCALARS = ("n", "slope", "note")  # A `where` on another dimension would spread them over it.


def select_fit(
    result: xr.Dataset, at: dict[str, Any], needed: str, dim: str, option: str
) -> xr.Dataset:
    """The fit with the labels `at`. It must have the `needed` variable, which `option` adds."""
    if needed not in result:
        raise ValueError(f"This plot needs the result of cw.oakes(..., {option}).")
    cell = single(last_model(choose(result, **at)), ("predictor", "response", "group")).compute()
    labelled = "n" in cell and {"predictor", "response"} <= set(cell.coords)
    if (
        not labelled
        or cell[needed].dims != (dim,)
        or any(cell[x].ndim for x in _SCALARS if x in cell)
    ):
        raise ValueError("This plot needs whole fits. Select only predictors and responses.")
    if np.isnan(cell["n"]):
        raise ValueError("That fit has been blanked out of this result.")
    return cell


def set_predictor_axis(ax: Axes, cell: xr.Dataset) -> Callable[[Any], Any]:
    """Set up the predictor's axis, and return what takes the model's scale to its own units."""
    name = cell["predictor"].item()
    transform = OakesProvenance.of(cell).transform_of(name)
    unit = phrases.predictor_units(cell)[name] or wording.unit_of(cell, name)
    scale = ", ".join(
        filter(None, [unit if unit != "units" else "", "log scale" if transform else ""])
    )
    label = style.shorten(phrases.predictor_names(cell)[name], 60)
    ax.set_xlabel(style.literal(f"{label} ({scale})" if scale else label))
    if transform is None:
        return lambda values: values
    log_scale(ax.xaxis)
    return transform.undone


def set_title(ax: Axes, cell: xr.Dataset, drawn: str, *remarks: str) -> None:
    """Name the fit, and give its note if the variable that is `drawn` has no value."""
    made = OakesProvenance.of(cell)
    names = cell["response"].item(), *phrases.predictor_names(cell).values()
    heading = " on ".join(style.shorten(name, 30) for name in names)
    if made.by:
        heading += f", {wording.group_name(cell, cell['group'].item())}"
    heading += adjusted_for(cell, cell["predictor"].item())
    if made.weights:
        heading += ", weighted"
    remarks = (cell["note"].item(),) if cell[drawn].isnull().all() else remarks
    panels.heading(ax, heading, *remarks, width=panels.inches(ax)[0] + 0.8)


def slope_label(method: str, cell: xr.Dataset) -> str:
    """Such as "complete case: slope per doubling -0.49 (-0.75 to -0.23)"."""
    family, per = phrases.family_of(cell), phrases.common_step(cell)
    names = ["slope", "slope_low", "slope_high"]
    if method == "complete_case":
        names = [f"complete_case_{part}" for part in ("slope", "low", "high")]
    value, low, high = (cell[name].item() for name in names)
    what = family.effect.lower() + ("" if per == "unit" else f" per {per}")
    return f"{phrases.method_name(method)}: {what} {phrases.effect(family, value, low, high, 2)}"
