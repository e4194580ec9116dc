"""A marker's direction in a figure: in words where there is room, and otherwise as an arrow."""

import numpy as np
import xarray as xr

from concordwidgets.output import follow_up, wording
from concordwidgets.output.concordance.phrases import observed_signs
from concordwidgets.output.results import Grid, labels_of


def signs(series: xr.Dataset) -> np.ndarray:
    """Each marker's direction for one outcome as the data show it; NaN where it has none."""
    grid = Grid(series, "biomarker")
    if "direction" not in series:
        return np.full(grid.sizes["biomarker"], np.nan)
    return observed_signs(series, grid["direction"], grid["c"])


def upward(series: xr.Dataset) -> np.ndarray:
    """+1 where a higher marker goes with more risk or a higher score, as a coefficient's sign."""
    return -signs(series) if follow_up.timed_outcomes(series) else signs(series)


def words(series: xr.Dataset) -> list[str]:
    timed = bool(follow_up.timed_outcomes(series))
    return ["" if np.isnan(sign) else wording.direction(sign, timed) for sign in signs(series)]


def arrows(series: xr.Dataset) -> list[str]:
    return [{1: "↑", -1: "↓"}.get(sign, "") for sign in upward(series)]


def arrow_key(result: xr.Dataset) -> list[str]:
    """What the two arrows mean for the result's outcomes."""
    timed = len(follow_up.timed_outcomes(result))
    if "direction" not in result:
        return []
    if not timed:
        return ["↑ Rises with the outcome", "↓ Falls with it"]
    if timed == len(labels_of(result, "outcome")):
        return ["↑ Higher is worse", "↓ Higher is better"]
    return ["↑ Higher is worse, or rises with a score", "↓ Higher is better, or falls with a score"]
