"""Limits that lie on the wrong side of a marker's measured values."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.data.messages import quote
from concordwidgets.runtime.errors import InputError, Remedy

# An attr of `marker_censoring`: the markers whose own cells, such as "<50", put a limit there.
AS_WRITTEN = "as_written"


def wrong_side(value: np.ndarray, sides: np.ndarray) -> int:
    """The side, -1 or 1, whose limits sit at the far end of the measured values; otherwise 0.

    Values under a detection limit are the lowest. In 1/x or -x they are the highest, and still say
    "below". A few limits that all differ may fall there by chance, so they prove little.
    """
    for side in (-1, 1):
        limits = side * value[np.flatnonzero(sides == side)]  # turned so that beyond is above
        limits = limits[~np.isnan(limits)]
        if len(limits) < 2 or not (side * value > limits.max()).any():
            continue
        measured = side * value[(sides == 0) & ~np.isnan(value)]
        past_lowest, past_all = ((measured > x).sum() for x in (limits.min(), limits.max()))
        if past_lowest < 0.75 * len(measured) or past_all <= len(measured) / 2:
            continue  # They are not at the far end.
        count, different = len(limits), len(np.unique(limits))
        chance = (1 - past_all / (len(measured) + 1)) ** count  # that all lie so far back
        convincing = count >= 20 or 2 * different <= count or chance < 1e-5
        enough = len(measured) >= 5 or (count >= 20 and different == 1)
        if convincing and enough:
            return side
    return 0


def check_limits(data: xr.Dataset) -> None:
    """Refuse reversed limits among markers that are in memory."""
    if "marker_censoring" not in data.variables:
        return
    marker, sides = data.variables["marker"], data.variables["marker_censoring"]
    if marker.chunks is None and sides.chunks is None:
        refuse_reversed(marker.values, sides.values, data["biomarker"].values, sides.attrs)


def refuse_reversed(
    marker: np.ndarray, sides: np.ndarray, names: Sequence[Any] | np.ndarray, attrs: dict[Any, Any]
) -> None:
    """Refuse reversed limits in a block of subjects by markers, given the attrs of its sides."""
    trusted = set(json.loads(attrs.get(AS_WRITTEN, "[]")))
    for place in np.flatnonzero(sides.any(axis=0)).tolist():
        if names[place] not in trusted and (side := wrong_side(marker[:, place], sides[:, place])):
            said, lie = ("below", "highest") if side < 0 else ("above", "lowest")
            raise InputError(
                f"The values of {quote(names[place])} that are marked as {said} a limit are its "
                f"{lie}. Was it negated or inverted after its limits were set?",
                Remedy("keep the marker as measured and reverse it", "direction"),
                Remedy("put its limits on the other side", "side", "a negated marker_censoring"),
            )
