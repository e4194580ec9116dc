"""Directions for a slice of a study, such as a subgroup or an early horizon.

A direction taken from the slice itself would lift every C to at least 0.5, and so hide a marker
that fails there. It comes from the whole study instead.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.concordance.concordance import concordance
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.provenance import amend_attrs
from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import observed_data
from concordwidgets.data.layout import covariate
from concordwidgets.runtime.errors import InputError
from concordwidgets.runtime.progress import Progress

_COLUMNS = ("weights", "strata", "censoring_by")
_DESIGN = (*_COLUMNS, "adjust", "categorical", "linear")
_DESIGN_WORDS = {
    "weights": "weights",
    "strata": "strata",
    "censoring_by": "censoring groups",
    "adjust": "adjustment",
}
_WHOLE_STUDY = "all subjects, before any subgroup or horizon was chosen"
# The options that make the slice, and those that cannot turn a marker round.
_LEFT_OUT = {
    "by",
    "horizon",
    "measure",
    "ties",
    "variance",
    "level",
    "correction",
    "seed",
    "cluster",
}


def options_of_directions(options: Mapping[str, Any], subgroup: bool) -> dict[str, Any] | None:
    """Those options that `directions` needs; None if the analysis may find its own directions."""
    horizon = options.get("horizon", AUTO)
    times = horizon.values() if isinstance(horizon, Mapping) else [horizon]
    cut_short = any(time not in (AUTO, None) for time in times)
    if options.get("direction") in (1, -1) or not (subgroup or cut_short):
        return None
    kept = {name: value for name, value in options.items() if name not in _LEFT_OUT}
    # The whole follow-up is no slice, so whoever asks for it gets its directions.
    if isinstance(horizon, Mapping):
        horizon = {outcome: None for outcome, time in horizon.items() if time is None}
    return kept | (
        {"horizon": horizon} if horizon is None or (isinstance(horizon, dict) and horizon) else {}
    )


def directions(data: xr.Dataset, *, progress: Progress = True, **options: Any) -> xr.Dataset:
    """Each marker's direction in the whole study, to use in a slice of it.

    Parameters
    ----------
    data : xarray.Dataset
        All subjects. Those without a weight, stratum or censoring group are left out.
    **options
        As for `concordance`. If the whole study cannot be analysed with `censoring_by`, the
        directions are found without it; failing that, without any weights, strata or adjustment.

    Returns
    -------
    xarray.Dataset
        `direction` and `direction_declared`.

    Examples
    --------
    >>> whole = cw.directions(data)
    >>> men = cw.compare(data.isel(subject=data.sex == "m"), direction=whole.direction)
    >>> men = cw.as_slice(men, "men", directions=whole)
    """
    usable = np.ones(data.sizes["subject"], bool)
    for name in (name for option in _COLUMNS for name in as_list(options.get(option))):
        usable &= pd.notna(covariate(observed_data(data), name))
    data = data if usable.all() else data.isel(subject=usable)
    # The whole study may refuse a design that its slice can have, such as censoring groups that
    # run short only late. Its directions are then found with less of that design.
    for dropped in ((), ("censoring_by",)):
        with suppress(InputError):
            return _find_directions(data, options, dropped, progress)
    return _find_directions(data, options, _DESIGN, progress)


def _find_directions(
    data: xr.Dataset, options: Mapping[str, Any], dropped: Collection[str], progress: Progress
) -> xr.Dataset:
    kept = {name: value for name, value in options.items() if name not in dropped}
    found = concordance(data, progress=progress, **kept)[["direction", "direction_declared"]]
    lost = [words for x, words in _DESIGN_WORDS.items() if x in dropped and as_list(options.get(x))]
    if not lost:
        return found
    reason = (
        f"without the {' or '.join(lost)}, since the whole study could not be analysed that way"
    )
    return amend_attrs(found, directions_from=f"{_WHOLE_STUDY} ({reason})")


def as_slice(
    result: xr.Dataset, subgroup: str | None = None, *, directions: xr.Dataset | None = None
) -> xr.Dataset:
    """Record that a result is of a slice, so that its sentences, tables and figures say so.

    Parameters
    ----------
    result : xarray.Dataset
    subgroup : str, optional
        Who was kept, in words.
    directions : xarray.Dataset, optional
        The result of `directions` that was passed on. They then count as taken from the data.
    """
    if directions is not None:
        made = ConcordanceProvenance.of(directions)
        result = amend_attrs(
            result.assign(direction_declared=directions["direction_declared"]),
            direction=made.direction,
            directions_from=made.directions_from or _WHOLE_STUDY,
        )
    return amend_attrs(result, subgroup=subgroup) if subgroup else result
