"""Times in words: their units, and the horizon that was in effect."""

from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.data.layout import TIME_TO_EVENT
from concordwidgets.data.times import YEAR
from concordwidgets.output import formats
from concordwidgets.output.results import (
    SETTINGS,
    group_name,
    labels_of,
    provenance,
    slices,
)

_READ_HERE = {*SETTINGS, "kind", "time_unit", "horizon_used", "horizon_cut"}
_READ_HERE |= {"pair_horizon", "pair_n", "n"}


def timed_outcomes(result: xr.Dataset) -> list[str]:
    """The outcomes that are times to an event."""
    outcomes = labels_of(result, "outcome")
    if "kind" not in result.coords:
        return outcomes.tolist()
    return outcomes[labels_of(result, "kind") == TIME_TO_EVENT].tolist()


def units(result: xr.Dataset) -> np.ndarray:
    """Each outcome's unit of time; empty text where none is known."""
    if "time_unit" not in result.coords:
        return np.full(result.sizes.get("outcome", 1), "")
    return labels_of(result, "time_unit")


def unit(result: xr.Dataset) -> str:
    """The unit of time that the outcomes of a result or of the data share; otherwise empty."""
    known = units(result)
    if any(known) and "kind" in result.coords:
        known = known[labels_of(result, "kind") == TIME_TO_EVENT]
    return str(known[0]) if len(set(known)) == 1 else ""


def time(result: xr.Dataset, value: float) -> str:
    """A time on the scale of the result's outcomes, such as "5 years"."""
    return formats.time(value, unit(result))


def time_axis(result: xr.Dataset, name: str = "Time") -> str:
    """Such as "Time (days)"."""
    return f"{name} ({known})" if (known := unit(result)) else name


def scaled_axis(result: xr.Dataset, ticks: np.ndarray, name: str = "Time") -> tuple[str, float]:
    """The label and divisor of an axis: days are drawn as years if the `ticks` are half-years."""
    if unit(result) == "days" and ticks.any() and not (ticks % float(YEAR / 2)).any():
        return f"{name} (years)", float(YEAR)
    return time_axis(result, name), 1.0


def at_a_time(result: xr.Dataset) -> bool:
    """Whether the measure describes its horizon, as an AUC does, and not all time up to it."""
    return provenance(result).estimand.at_a_time


def reach(result: xr.Dataset, when: str) -> str:
    """Such as "up to 5 years" for C, and "at 5 years" for an AUC."""
    return f"at {when}" if at_a_time(result) else f"up to {when}"


def rows_only(result: xr.Dataset) -> xr.Dataset:
    """A covariance matrix without the horizons of its columns, whose names end in "_2"."""
    return result.drop_vars("horizon_used_2") if "horizon_used_2" in result else result


def of_columns(result: xr.Dataset) -> str:
    """The horizons of a covariance matrix's columns, if a slice has left the rows with others."""
    if "horizon_used_2" not in result:
        return ""
    names = {name: str(name)[:-2] for name in result.coords if str(name).endswith("_2")}
    columns = horizons(result.drop_vars(set(result.variables) - set(names)).rename(names))
    return "" if columns == horizons(rows_only(result)) else columns or "no horizon"


def is_limited(result: xr.Dataset, outcome: object) -> bool:
    """Whether the user or the censoring groups set a horizon, even if no event lay beyond it."""
    asked = asked_for(result, outcome)
    return asked not in (None, np.inf, "auto") or bool(provenance(result).censoring_by)


def horizon(result: xr.Dataset) -> str:
    """Such as "up to 190 months", "over all follow-up to 4,795 days" or "at 5 years".

    It is empty unless all of the result's outcomes, groups and horizons share one.
    """
    if "outcome" not in result.coords:  # as in a difference between outcomes
        return (
            _name_asked_horizon(result)
            if "horizon" in result and result["horizon"].size == 1
            else ""
        )
    timed = timed_outcomes(result)
    untimed = len(timed) < len(labels_of(result, "outcome"))
    if untimed or result.sizes.get("horizon", 1) > 1 or of_columns(result):
        return ""
    used = result.variables.get("horizon_used")
    if used is None or np.isnan(used.values).all():
        return _name_asked_horizon(result)
    markers = tuple(axis for axis, dim in enumerate(used.dims) if dim not in SETTINGS)
    ends = np.fmax.reduce(used.values, axis=markers)
    # An AUC's horizon is the same in every group, whether or not the group has an estimate.
    earliest, end = (np.nanmin if at_a_time(result) else np.min)(ends), np.nanmax(ends)
    if earliest != end or len(set(units(result))) > 1:
        return ""

    limited = any(is_limited(result, outcome) for outcome in timed)

    def when(value: float) -> str:
        """A time that the user gave is repeated as it was given."""
        if not unit(result):
            return f"time {time(result, value)}"
        return time(result, value) if limited else formats.spoken_time(value, unit(result))

    if at_a_time(result):
        return f"at {when(end)}"
    cut = np.full(used.shape, bool(provenance(result).censoring_by))
    if "horizon_cut" in result:
        cut |= result.variables["horizon_cut"].set_dims(used.sizes).values == 1
    if not cut.any() and not limited:
        # It is one subject's own time, or age, so its last decimals are nobody's business.
        return f"over all follow-up to {when(round(end, formats.decimals_for(end)))}"
    # A marker or a pair with missing values may have to stop sooner than its outcome does.
    sooner = (cut & (used.values < end)).any() or _pair_stops_sooner(result, end)
    return f"up to {when(end)}" + (" at most" if sooner else "")


def _pair_stops_sooner(result: xr.Dataset, end: float) -> bool:
    if "pair_horizon" in result:
        return bool((result.variables["pair_horizon"].values < end).any())
    # Older results do not say, but then only censoring groups could make it so.
    if not provenance(result).censoring_by or "pair_n" not in result or "n" not in result:
        return False
    return bool((result.variables["pair_n"] < result.variables["n"]).any())


def asked_for(result: xr.Dataset, outcome: object) -> object:
    """The horizon that the user asked for one outcome: "auto", a time, a list or None."""
    made = provenance(result)
    if not isinstance(made.horizon, dict):
        return made.horizon
    # Before the default horizon, results did not record their number of markers either.
    return made.horizon.get(str(outcome), "auto" if made.markers else None)


def _name_asked_horizon(result: xr.Dataset) -> str:
    """The horizon as it was asked for, where the one in effect is not at hand."""
    asked: Any = provenance(result).horizon
    if "horizon" in result.coords:
        asked = labels_of(result, "horizon")[0]
    elif isinstance(asked, dict):
        if len(outcomes := labels_of(result, "outcome")) > 1:
            return ""
        asked = asked_for(result, outcomes[0])
    if asked is None or asked == np.inf:
        return "over all follow-up"
    if asked == "auto":
        return "up to the default horizon"
    return reach(result, asked if isinstance(asked, str) else time(result, asked))


def horizons(result: xr.Dataset, named: bool = True) -> str:
    """Every outcome's horizon, such as "death, up to 190 months; relapse, up to 60 months"."""
    columns, result = of_columns(result), rows_only(result)
    if columns:
        return f"{horizons(result, named) or 'no horizon'} (rows) and {columns} (columns)"
    if shared := horizon(result):
        return shared
    parts, result = [], result.drop_vars(set(result.variables) - _READ_HERE)  # quicker to slice
    for part in filter(timed_outcomes, slices(result, ["outcome"])):
        words = horizon(part) or _span(part)
        parts.append(f"{labels_of(part, 'outcome')[0]}, {words}" if named else words)
    return "; ".join(parts if len(parts) <= 12 else [*parts[:11], "and others"])


def _span(result: xr.Dataset) -> str:
    """The horizons of one outcome, where its groups or the user's list give it several."""
    if result.sizes.get("horizon", 1) > 1:
        times = [
            time(result, each) if each < np.inf else "the end of follow-up"
            for each in labels_of(result, "horizon")
        ]
        return reach(result, formats.listing(times))
    if "horizon_used" not in result:
        return _name_asked_horizon(result)
    outcome = labels_of(result, "outcome")[0]
    cut = "horizon_cut" in result and (result.variables["horizon_cut"].values == 1).any()
    if not cut and not is_limited(result, outcome):
        return "over all follow-up"
    used = result["horizon_used"]
    ends = used.max(set(used.dims) - {"group"}).to_series().dropna()
    if len(ends) > 4:
        return f"up to between {formats.time(ends.min())} and {time(result, ends.max())}, by group"
    write = formats.time if is_limited(result, outcome) else formats.spoken_time
    each = (f"{write(end, unit(result))} ({group_name(result, x)})" for x, end in ends.items())
    return reach(result, formats.listing(each))


def list_horizons(result: xr.Dataset) -> str:
    """The horizons of a figure's outcomes or groups, where `horizon` has no one for them all."""
    if "outcome" not in result.coords or result.sizes.get("horizon", 1) > 1 or horizon(result):
        return ""
    return horizons(result, named=result.sizes.get("outcome", 1) > 1)
