"""The `horizon` option, as a time for each outcome."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.study.directions import locate
from concordwidgets.data.layout import TIME_TO_EVENT
from concordwidgets.data.messages import as_entered
from concordwidgets.data.times import in_own_unit, time_units
from concordwidgets.runtime.errors import InputError, Remedy

AUTO = "auto"


def check_horizon(horizon: Any) -> Any:
    """Give the option as plain values: one horizon, a dict by outcome, or a list of times."""
    if isinstance(horizon, xr.DataArray) and "outcome" in horizon.coords:
        if set(horizon.dims) - {"outcome"}:
            raise ValueError(f"A horizon may vary by outcome alone, not by {horizon.dims}.")
        # A result's `horizon_used` is NaN for an uncensored outcome.
        outcomes, times = (np.atleast_1d(x.values).tolist() for x in (horizon["outcome"], horizon))
        horizon = {name: t for name, t in zip(outcomes, times, strict=True) if not pd.isna(t)}
    if isinstance(horizon, pd.Series):
        raise TypeError("Give horizon as a dict by outcome, or as a list, not as a Series.")
    if isinstance(horizon, Mapping):
        return {outcome: _one(time) for outcome, time in horizon.items()}
    if np.ndim(horizon) == 0:
        return _one(horizon)
    times = [_one(time) for time in horizon]
    if AUTO in times or not 0 < len(times) == len(set(times)):
        raise ValueError(f"A list of horizons needs distinct times, not {horizon!r}.")
    return times


def _one(time: Any) -> Any:
    if isinstance(time, xr.DataArray | np.ndarray):
        time = np.asarray(time)[()]
    if time is None or isinstance(time, str):
        if time not in (None, AUTO):
            in_own_unit(time, "days", None)  # Refuses text that is no time.
        return time and str(time)
    if isinstance(time, bool) or not isinstance(time, Real) or not float(time) >= 0:
        raise ValueError(f"A horizon must be a time of zero or more, not {time!r}.")
    return as_entered(time)


def horizon_times(horizon: Any, data: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Outcome x horizon: the latest time that counts. And by outcome: whether it is automatic."""
    outcomes = data.get_index("outcome")
    asked = [horizon if isinstance(horizon, list) else [horizon]] * len(outcomes)
    if isinstance(horizon, dict):
        asked = [[AUTO]] * len(outcomes)
        for name, time in horizon.items():
            asked[locate("outcome", name, outcomes)] = [time]
    timed = data.variables["kind"].values == TIME_TO_EVENT
    times = np.full((len(asked), len(asked[0])), math.inf)
    for k, unit in enumerate(time_units(data)):
        for place, time in enumerate(asked[k]):
            if time not in (None, AUTO) and (timed[k] or not isinstance(time, str)):
                times[k, place] = in_own_unit(time, unit, outcomes[k])
    return times, np.array([each == [AUTO] for each in asked])


def horizon_labels(horizons: list[Any], data: xr.Dataset) -> np.ndarray:
    """A list of horizons as the labels of a dimension, in the unit that the outcomes share."""
    timed = data.variables["kind"].values == TIME_TO_EVENT
    times = horizon_times(horizons, data)[0][timed if timed.any() else slice(1)]
    if (times != times[0]).any():
        raise InputError(
            "These outcomes have different units of time, so they cannot share a list of horizons.",
            Remedy("select those with one unit", "outcomes", "data.sel(outcome=...)"),
        )
    if len(set(times[0])) < len(horizons):
        raise InputError(f"A list of horizons needs distinct times, not {horizons!r}.")
    return np.asarray(times[0])
