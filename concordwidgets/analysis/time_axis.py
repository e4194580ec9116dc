"""The times at which curves are read."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.checks import check_numbers
from concordwidgets.data.layout import TIME_TO_EVENT, entry_times
from concordwidgets.data.messages import unknown
from concordwidgets.data.times import YEAR, in_own_unit, time_units
from concordwidgets.runtime.errors import InputError

POINTS, MOST_TICKS, MOST_TIMES = 301, 7, 100


def regular(first: float, last: float, unit: str) -> tuple[np.ndarray, np.ndarray]:
    """A few round times within the follow-up, and a fine grid that covers it."""
    least = (last - first or 1.0) / MOST_TICKS
    scale = float(YEAR) if unit == "days" and least > 100 else 1.0
    steps = 10.0 ** math.floor(math.log10(least / scale)) * scale * np.array([1, 2, 5, 10])
    if unit == "months" and 1 <= least <= 120:
        steps = np.array([1.0, 2, 3, 6, 12, 24, 36, 60, 120])
    step = steps[steps >= least].min()
    ticks = step * np.arange(math.ceil(first / step), math.floor(last / step) + 1)
    start, end = step / 10 * (np.floor(10 * np.array([first, last]) / step) + [0, 1])
    return np.array([float(f"{tick:.12g}") for tick in ticks]), np.linspace(start, end, POINTS)


def round_time(data: xr.Dataset) -> float:
    """The tick of the first outcome's axis that is nearest to its median time."""
    times = data["response"].values[:, 0]
    times, entry = times[~np.isnan(times)], entry_times(data)[0]
    first = 0.0 if entry is None else float(np.nanmin(entry))
    ticks = regular(first, times.max(), time_units(data)[0])[0]
    ticks = ticks[(first < ticks) & (ticks < times.max())]
    middle = np.median(times)
    return float(min(ticks, key=lambda tick: abs(tick - middle), default=middle))


def times_including(horizon: Any, asked: list[Any], data: xr.Dataset) -> list[float]:
    """The first outcome's `asked` times, or else its round ones, and the horizon among them."""
    unit, name = time_units(data)[0], data.get_index("outcome")[0]
    horizon = in_own_unit(horizon, unit, name)
    times = [in_own_unit(time, unit, name) for time in asked]
    if not times:
        entry = entry_times(data)[0]
        first = 0.0 if entry is None else float(np.nanmin(entry))
        last = float(np.nanmax(data["response"].values[:, 0]))
        # A tick that is nearer than this to the horizon would be drawn over it.
        gap = (last - first) / (2 * MOST_TICKS)
        times = [x for x in regular(first, last, unit)[0].tolist() if abs(x - horizon) >= gap]
    return sorted({*times, horizon})


def asked_times(times: Any, data: xr.Dataset) -> list[np.ndarray | None]:
    """For each outcome the times that the user named, on its own scale."""
    names = data.get_index("outcome")
    if not isinstance(times, Mapping):
        times = dict.fromkeys(names, times)
    if strange := [name for name in times if name not in names]:
        raise unknown("outcome", strange[0], names)
    found: list[np.ndarray | None] = []
    for name, kind, unit in zip(names, data["kind"].values, time_units(data), strict=True):
        if (given := times.get(name)) is None or kind != TIME_TO_EVENT:
            found.append(None)
            continue
        given = [given] if np.ndim(given) == 0 else given
        own = check_numbers("times", [in_own_unit(time, unit, name) for time in given])
        if own[0] < 0 or len(own) > MOST_TIMES:
            raise InputError(f"Curves can be read at up to {MOST_TIMES} times, none before 0.")
        found.append(own)
    return found
