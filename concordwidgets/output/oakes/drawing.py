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
    one_fit = single(last_model(choose(result, **at)), ("predictor", "response", "group")).compute()
    labelled = "n" in one_fit and {"predictor", "response"} <= set(one_fit.coords)
    if (
        not labelled
        or one_fit[needed].dims != (dim,)
        or any(one_fit[x].ndim for x in _SCALARS if x in one_fit)
    ):
        raise ValueError("This plot needs whole fits. Select only predictors and responses.")
    if np.isnan(one_fit["n"]):
        raise ValueError("That fit has been blanked out of this result.")
    return one_fit


def set_predictor_axis(ax: Axes, one_fit: xr.Dataset) -> Callable[[Any], Any]:
    """Set up the predictor's axis, and return what takes the model's scale to its own units."""
    name = one_fit["predictor"].item()
    transform = OakesProvenance.of(one_fit).transform_of(name)
    unit = phrases.predictor_units(one_fit)[name] or wording.unit_of(one_fit, name)
    scale = ", ".join(
        filter(None, [unit if unit != "units" else "", "log scale" if transform else ""])
    )
    label = style.shorten(phrases.predictor_names(one_fit)[name], 60)
    ax.set_xlabel(style.literal(f"{label} ({scale})" if scale else label))
    if transform is None:
        return lambda values: values
    log_scale(ax.xaxis)
    return transform.invert


def set_title(ax: Axes, one_fit: xr.Dataset, drawn: str, *remarks: str) -> None:
    """Name the fit, and give its note if the variable that is `drawn` has no value."""
    made = OakesProvenance.of(one_fit)
    names = one_fit["response"].item(), *phrases.predictor_names(one_fit).values()
    heading = " on ".join(style.shorten(name, 30) for name in names)
    if made.by:
        heading += f", {wording.group_name(one_fit, one_fit['group'].item())}"
    heading += adjusted_for(one_fit, one_fit["predictor"].item())
    if made.weights:
        heading += ", weighted"
    remarks = (one_fit["note"].item(),) if one_fit[drawn].isnull().all() else remarks
    panels.heading(ax, heading, *remarks, width=panels.inches(ax)[0] + 0.8)


def slope_label(method: str, one_fit: xr.Dataset) -> str:
    """Such as "complete case: slope per doubling -0.49 (-0.75 to -0.23)"."""
    family, per = phrases.family_of(one_fit), phrases.common_step(one_fit)
    names = ["slope", "slope_low", "slope_high"]
    if method == "complete_case":
        names = [f"complete_case_{part}" for part in ("slope", "low", "high")]
    value, low, high = (one_fit[name].item() for name in names)
    what = family.effect.lower() + ("" if per == "unit" else f" per {per}")
    return f"{phrases.method_name(method)}: {what} {phrases.effect(family, value, low, high, 2)}"
