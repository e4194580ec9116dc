"""A marker's direction in a figure: in words where there is room, and otherwise as an arrow."""

import numpy as np
import xarray as xr

from concordwidgets.output import follow_up, wording
from concordwidgets.output.concordance.phrases import observed_signs
from concordwidgets.output.results import Grid, labels_of, provenance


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
    """Such as "higher is worse", for each marker."""
    timed = bool(follow_up.timed_outcomes(series))
    shown = signs(series)
    used = Grid(series, "biomarker")["direction"] if "direction" in series else shown
    texts = np.where(shown > 0, wording.direction(1, timed), wording.direction(-1, timed))
    texts = np.where(shown != used, texts + " (reverse used)", texts)
    return np.where(np.isnan(shown), "", texts).tolist()


def arrows(series: xr.Dataset) -> list[str]:
    return [{1: "↑", -1: "↓"}.get(sign, "") for sign in upward(series)]


def arrow_key(result: xr.Dataset) -> list[str]:
    """What the two arrows mean for the result's outcomes."""
    timed = len(follow_up.timed_outcomes(result))
    if "direction" not in result:
        return []
    key = ["↑ Higher is worse, or rises with a score", "↓ Higher is better, or falls with a score"]
    if not timed:
        key = ["↑ Rises with the outcome", "↓ Falls with it"]
    elif timed == len(labels_of(result, "outcome")):
        key = ["↑ Higher is worse", "↓ Higher is better"]
    if provenance(result).ties == "half" and (result.variables["c"].values < 0.5).any():
        key.append("Under 0.5, the reverse was used")
    return key
