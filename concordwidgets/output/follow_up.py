"""Times in words: their units, and the horizon that was in effect."""

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.data.layout import TIME_TO_EVENT
from concordwidgets.output import formats
from concordwidgets.output.results import SETTINGS, Result, labels_of, slices


def timed_outcomes(result: Result) -> list[str]:
    """The outcomes that are times to an event."""
    outcomes = labels_of(result, "outcome")
    if "kind" not in result.coords:
        return outcomes.tolist()
    return outcomes[labels_of(result, "kind") == TIME_TO_EVENT].tolist()


def unit(result: Result) -> str:
    """The unit of time that the outcomes of a result or of the data share; otherwise empty."""
    if "time_unit" not in result.coords:
        return ""
    units = labels_of(result, "time_unit")
    if "kind" in result.coords:
        units = units[labels_of(result, "kind") == TIME_TO_EVENT]
    return str(units[0]) if len(set(units)) == 1 else ""


def time(result: Result, value: float) -> str:
    """A time on the scale of the result's outcomes, such as "5 years"."""
    return formats.time(value, unit(result))


def time_axis(result: Result, name: str = "Time") -> str:
    """Such as "Time (days)"."""
    return f"{name} ({known})" if (known := unit(result)) else name


def is_auc(result: Result) -> bool:
    return ConcordanceProvenance.of(result).measure == "auc"


def _cut(result: xr.Dataset) -> np.ndarray:
    """Whether the horizon cut any events off, in the shape of `horizon_used`."""
    used = result.variables["horizon_used"]
    if "horizon_cut" in result:
        return result.variables["horizon_cut"].set_dims(used.sizes).values == 1
    made = ConcordanceProvenance.of(result)
    return np.full(used.shape, made.horizon is not None or bool(made.censoring_by))


def horizon(result: Result) -> str:
    """Such as "up to 190 months", "all follow-up to 4,795 days" or, for an AUC, "at 5 years".

    It is empty unless all of the result's outcomes, groups and horizons share one.
    """
    timed = timed_outcomes(result)
    if len(timed) < len(labels_of(result, "outcome")) or result.sizes.get("horizon", 1) > 1:
        return ""
    if not isinstance(result, xr.Dataset) or "horizon_used" not in result:
        return _asked(result)
    used = result.variables["horizon_used"]
    markers = tuple(axis for axis, dim in enumerate(used.dims) if dim not in SETTINGS)
    ends = np.fmax.reduce(used.values, axis=markers)
    if len(np.unique(ends)) != 1 or np.isnan(end := ends.flat[0]):
        return _asked(result) if np.isnan(ends).all() else ""
    if "time_unit" in result.coords and len(set(labels_of(result, "time_unit"))) > 1:
        return ""
    if is_auc(result):
        return f"at {time(result, end)}"
    if not (cut := _cut(result)).any() and not ConcordanceProvenance.of(result).censoring_by:
        return f"all follow-up to {time(result, end)}"
    # A marker with missing values may have to stop sooner than its outcome does.
    sooner = (cut & (used.values < end)).any()
    return f"up to {time(result, end)}" + (" at most" if sooner else "")


def _asked(result: Result) -> str:
    """The horizon as it was asked for, where the one in effect is not at hand."""
    asked = ConcordanceProvenance.of(result).horizon
    if "horizon" in result.coords:
        asked = labels_of(result, "horizon")[0]
    elif isinstance(asked, dict):
        if len(outcomes := labels_of(result, "outcome")) > 1:
            return ""
        asked = asked.get(str(outcomes[0]), "auto" if "time_unit" in result.coords else None)
    if asked is None or asked == np.inf:
        return "all follow-up"
    if asked == "auto":
        return "default horizon"
    when = asked if isinstance(asked, str) else time(result, asked)
    return f"at {when}" if is_auc(result) else f"horizon {when}"


def horizons(result: Result) -> str:
    """Every outcome's horizon, such as "death, up to 190 months; relapse, up to 60 months"."""
    if shared := horizon(result):
        return shared
    parts = []
    for part in filter(timed_outcomes, slices(result, ["outcome"])):
        parts.append(f"{labels_of(part, 'outcome')[0]}, {horizon(part) or _span(part)}")
    return "; ".join(parts if len(parts) <= 12 else [*parts[:11], "and others"])


def _span(result: Result) -> str:
    """The horizons of one outcome, where its groups or the user's list give it several."""
    if result.sizes.get("horizon", 1) > 1:
        times = [time(result, each) for each in labels_of(result, "horizon")]
        return f"at {formats.listing(times)}".replace("no limit", "the end of follow-up")
    used = result["horizon_used"]
    ends = used.max(set(used.dims) - {"group"})
    first, last = formats.plain(float(ends.min())), time(result, float(ends.max()))
    return f"up to between {first} and {last}, by group"
