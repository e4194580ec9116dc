"""What a pilot study says of a planned one that is like it in all but size."""

from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.compare import compare
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.provenance import verified
from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.data.layout import TIME_TO_EVENT, validate
from concordwidgets.data.messages import listed, unknown
from concordwidgets.data.times import time_units
from concordwidgets.runtime.errors import InputError, Remedy

# What the planned analysis takes over from the pilot's.
_KEPT = (
    *("measure", "method", "ties", "variance", "horizon", "adjust", "subgroup"),
    *("by", "strata", "cluster", "weights", "censoring_by", "survey"),
)


def pilot_pair(
    pilot: Any, biomarker: Any, versus: Any, outcome: Any, method: str | None, horizon: Any
) -> tuple[xr.Dataset, xr.Dataset | None]:
    """The one cell of a comparison that the plan rests on, and its mirror image if that is kept."""
    if not isinstance(pilot, xr.Dataset):
        raise TypeError(
            f"A pilot is a dataset or a result of cw.compare, not a {type(pilot).__name__}. "
            "Give assumed values by keyword, as in c=[0.75, 0.70]."
        )
    compared = "analysis" in pilot.attrs and ConcordanceProvenance.of(pilot).analysis == "compare"
    pilot = pilot if compared else validate(pilot)
    markers = np.atleast_1d(pilot["biomarker"].values).tolist()
    others = np.atleast_1d(pilot["versus"].values).tolist() if compared else markers
    if others == [biomarker]:  # The result has this pair only the other way round.
        biomarker, versus = versus, biomarker
    if biomarker is None and len(markers) == 2:
        biomarker = markers[versus == markers[0]]
    biomarker = _choose("biomarker", biomarker, markers)
    if versus == biomarker:
        raise InputError(f"The two markers must differ, but both are {versus!r}.")
    versus = _choose("versus", versus, [name for name in others if name != biomarker])
    outcome = _choose("outcome", outcome, np.atleast_1d(pilot["outcome"].values).tolist())

    if not compared:
        both = pilot.sel(biomarker=[biomarker, versus], outcome=[outcome])
        pilot = compare(both, method=method or "ipcw", horizon=horizon, progress=False)
    else:
        pilot = verified(pilot)
        made = ConcordanceProvenance.of(pilot)
        for name, given, default in (("method", method, None), ("horizon", horizon, AUTO)):
            if given not in (default, getattr(made, name)):
                raise ValueError(
                    f"The pilot's result has {name}={getattr(made, name)!r}, not {given!r}."
                )

    def cell(first: Any, second: Any) -> xr.Dataset:
        labels = {"biomarker": first, "versus": second, "outcome": outcome}
        found = pilot.sel({dim: label for dim, label in labels.items() if dim in pilot.dims})
        for dim, size in found["delta"].sizes.items():
            if size > 1:
                remedy = Remedy(f"choose one {dim}", str(dim), f"result.sel({dim}=...)")
                raise InputError(f"The pilot has more than one {dim}.", remedy)
        return found.squeeze().compute()

    # Against a few markers there is no mirror cell, but the marker's own cell has its counts.
    other = biomarker if biomarker in others else versus
    mirror = cell(versus, other) if versus in markers else None
    return cell(biomarker, versus), mirror


def _choose(name: str, label: Any, known: list) -> Any:
    if not known:
        raise InputError("A pilot needs two markers.")
    if label is None and len(known) > 1:
        raise InputError(f"The pilot has {listed(known)}.", Remedy("choose one", name))
    if label is not None and label not in known:
        raise unknown("outcome" if name == "outcome" else "biomarker", label, known)
    return known[0] if label is None else label


def pilot_facts(cell: xr.Dataset, mirror: xr.Dataset | None) -> dict[str, Any]:
    """The fields of a plan's provenance."""
    made = ConcordanceProvenance.of(cell)
    facts = {dim: str(cell[dim].item()) for dim in ("biomarker", "versus", "outcome", "kind")}
    se, delta, c = (float(cell[name]) for name in ("delta_se", "delta", "pair_c"))
    if not se > 0:
        raise InputError(
            "The pilot gives no standard error for {biomarker!r} against {versus!r} on "
            "{outcome!r}: it has too few events, or they order its subjects alike.".format(**facts)
        )
    found: dict[str, Any] = facts | {name: getattr(made, name) for name in _KEPT}
    found |= {"basis": "pilot", "c": [c, c - delta], "pilot_delta": delta, "pilot_se": se}
    found["pilot_n"] = int(cell["pair_n"])
    found["delayed_entry"] = [name for name in made.delayed_entry if name == facts["outcome"]]
    if mirror is not None:
        own, twin = float(cell["pair_c_se"]), mirror["versus"] == cell["biomarker"]
        if twin or mirror["n"] == cell["pair_n"]:
            other = float(mirror["pair_c_se" if twin else "c_se"])
            if own * other > 0:
                found["pilot_correlation"] = (own**2 + other**2 - se**2) / (2 * own * other)
    if made.by:
        group = cell["group"].item()
        found["group"] = group if isinstance(group, float) else str(group)
    if facts["kind"] == TIME_TO_EVENT:
        found["time_unit"] = time_units(cell)[0] or None
        nearest = _nearest(cell, mirror) or [cell]
        asked = made.horizon not in (None, AUTO) or made.censoring_by
        if asked or any(each.get("horizon_cut", False) for each in nearest):
            found["pilot_horizon"] = min(float(each["horizon_used"]) for each in nearest)
        if not np.isnan(share := event_share(cell, mirror)):
            found["censored"] = 1 - share
    return found


def _nearest(cell: xr.Dataset, mirror: xr.Dataset | None) -> list[xr.Dataset]:
    """The marker, or both, whose own subjects are closest to those whom the pair shares."""
    if mirror is None or mirror["n"].isnull():
        return [cell] if cell["n"] == cell["pair_n"] else []
    return [each for each in (cell, mirror) if each["n"] == min(cell["n"], mirror["n"])]


def event_share(cell: xr.Dataset, mirror: xr.Dataset | None) -> float:
    """Events for each subject, whichever marker is named first; NaN if a slice has lost that."""
    shares = [float(each["events"] / each["n"]) for each in _nearest(cell, mirror)]
    return float(np.mean(shares)) if shares else np.nan
