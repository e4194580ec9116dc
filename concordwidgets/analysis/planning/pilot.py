"""What a pilot study says of a planned one that is like it in all but size."""

import math
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import nctdtr, ndtr

from concordwidgets.analysis.concordance.compare import compare
from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.provenance import made_by, verify_stamp
from concordwidgets.analysis.study.horizons import AUTO
from concordwidgets.data.layout import TIME_TO_EVENT, validate
from concordwidgets.data.messages import quote_all, unknown
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.runtime.errors import InputError, Remedy

# What the planned analysis takes over from the pilot's.
_KEPT = (
    *("measure", "method", "ties", "variance", "horizon", "adjust", "subgroup"),
    *("by", "strata", "cluster", "weights", "censoring_by", "survey"),
)

_Pair = dict[str, Any]  # one cell of a comparison: its labels and numbers, by name


class PilotPlan:
    """Studies that test a pilot's pair of markers at `alpha`. `delta` starts as the pilot's."""

    def __init__(self, result: xr.Dataset, labels: dict[str, Any], alpha: float) -> None:
        pair, mirror = _pair(result, labels), _mirror(result, labels)
        if not pair["delta_se"] > 0:
            names = "{biomarker!r} against {versus!r} on {outcome!r}".format(**labels)
            raise InputError(
                f"The pilot gives no standard error for {names}: it has too few events, or they "
                "order its subjects alike."
            )
        self.alpha, self.delta, self.se = alpha, pair["delta"], pair["delta_se"]
        self.subjects, self.df = int(pair["pair_n"]), pair["df"]
        nearest = _nearest(pair, mirror)
        shares = [each["events"] / each["n"] for each in nearest]
        self.event_share = float(np.mean(shares)) if shares else np.nan

        made = ConcordanceProvenance.of(result)
        self.recorded: dict[str, Any] = {
            **{name: str(pair[name]) for name in ("biomarker", "versus", "outcome", "kind")},
            **{name: getattr(made, name) for name in _KEPT},
            "basis": "pilot",
            "c": [pair["pair_c"], pair["pair_c"] - self.delta],
            "pilot_n": self.subjects,
            "pilot_delta": self.delta,
            "pilot_se": self.se,
            "pilot_correlation": _correlation(pair, mirror) if mirror else None,
            "delayed_entry": [name for name in made.delayed_entry if name == str(pair["outcome"])],
        }
        if made.by:
            group = pair["group"]
            self.recorded["group"] = group if isinstance(group, float) else str(group)
        if pair["kind"] == TIME_TO_EVENT:
            self.recorded["time_unit"] = pair.get("time_unit") or None
            self.recorded["pilot_horizon"] = _horizon(nearest or [pair], made)
            self.recorded["censored"] = 1 - self.event_share if nearest else None

    def aim_at(self, delta: float) -> None:
        """Plan for this difference. The weaker marker stays as it was, so the other must fit."""
        weaker = min(self.recorded["c"])
        if weaker + abs(delta) >= 1:
            largest = math.floor(1000 * (1 - weaker)) / 1000
            raise InputError(
                f"The weaker marker has {weaker:.3f} in the pilot, so a difference of {delta:g} "
                "would put the other above 1.",
                Remedy(f"plan for a difference below {largest:g}", "delta"),
            )
        self.delta = delta

    def guess(self, target: float) -> float:
        return self.subjects

    def delta_at(self, n: int) -> float:
        return self.delta

    def power_at(self, n: int, rough: bool = False) -> float:
        """P(|T| > t), for T noncentral about delta / (se sqrt(m / n)), from a pilot of m subjects.

        The effective events, df + 1, grow with n; in a survey the df, units minus strata, do.
        """
        lost = 0 if self.recorded["survey"] else 1
        df = (self.df + lost) * n / self.subjects - lost
        if df < 1:
            return 0.0
        shift = self.delta / (self.se * math.sqrt(self.subjects / n))
        t, shifts = float(critical_value(self.alpha / 2, df)), np.array([shift, -shift])
        tails = ndtr(shifts - t) if df > 1e6 else nctdtr(df, -shifts, -t)
        # The noncentral t gives NaN so far out that the answer is 0 or 1.
        return min(float(np.where(np.isnan(tails), shifts > t, tails).sum()), 1.0)


def pilot_comparison(
    pilot: Any, biomarker: Any, versus: Any, outcome: Any, method: str | None, horizon: Any
) -> tuple[xr.Dataset, dict[str, Any]]:
    """A result of `compare`, and the labels of the pair in it that the plan rests on."""
    if not isinstance(pilot, xr.Dataset):
        raise TypeError(
            f"A pilot is a dataset or a result of cw.compare, not a {type(pilot).__name__}. "
            "Give assumed values by keyword, as in c=[0.75, 0.70]."
        )
    compared = made_by(pilot) == "compare"
    pilot = pilot if compared else validate(pilot)
    markers = _labels(pilot, "biomarker")
    others = _labels(pilot, "versus") if compared else markers
    if others == [biomarker]:  # The result has this pair only the other way round.
        biomarker, versus = versus, biomarker
    if biomarker is None and len(markers) == 2:
        biomarker = markers[versus == markers[0]]
    biomarker = _choose("biomarker", biomarker, markers)
    if versus == biomarker:
        raise InputError(f"The two markers must differ, but both are {versus!r}.")
    versus = _choose("versus", versus, [name for name in others if name != biomarker])
    outcome = _choose("outcome", outcome, _labels(pilot, "outcome"))
    labels = {"biomarker": biomarker, "versus": versus, "outcome": outcome}

    if not compared:
        both = _keep_labels(pilot, biomarker=[biomarker, versus], outcome=[outcome])
        return compare(both, method=method or "ipcw", horizon=horizon, progress=False), labels
    made = ConcordanceProvenance.of(pilot := verify_stamp(pilot))
    if made.imputation:
        raise InputError(
            "The pilot's values were imputed, so its error would plan for the same missing values.",
            Remedy("compare the observed values"),
        )
    for name, given, default in (("method", method, None), ("horizon", horizon, AUTO)):
        if given not in (default, own := getattr(made, name)):
            raise ValueError(f"The pilot's result has {name}={own!r}, not {given!r}.")
    two = [biomarker, versus]
    pilot = _keep_labels(pilot, biomarker=two, versus=two, outcome=[outcome])
    for dim, size in pilot["delta_se"].sizes.items():
        if size > 1 and dim not in labels:
            remedy = Remedy(f"choose one {dim}", str(dim), f"result.sel({dim}=...)")
            raise InputError(f"The pilot has more than one {dim}.", remedy)
    return pilot.compute(), labels


def _choose(name: str, label: Any, known: list) -> Any:
    if not known:
        raise InputError("A pilot needs two markers.")
    if label is None and len(known) > 1:
        raise InputError(f"The pilot has {quote_all(known)}.", Remedy("choose one", name))
    if label is not None and label not in known:
        raise unknown("outcome" if name == "outcome" else "biomarker", label, known)
    return known[0] if label is None else label


def _labels(result: xr.Dataset, dim: str) -> list:
    return np.atleast_1d(result.variables[dim].values).tolist()


def _keep_labels(pilot: xr.Dataset, **wanted: list) -> xr.Dataset:
    """Only those labels, as far as it has them."""
    known = {dim: _labels(pilot, dim) for dim in wanted if dim in pilot.dims}
    return pilot.isel(
        {dim: [has.index(x) for x in wanted[dim] if x in has] for dim, has in known.items()}
    )


def _pair(result: xr.Dataset, labels: dict[str, Any]) -> _Pair:
    """Read with NumPy, since `sel` would cost as much as the comparison itself."""
    place: dict[Any, int] = {dim: _labels(result, dim).index(labels[dim]) for dim in labels}
    return {
        str(name): variable.values.item(*(place.get(dim, 0) for dim in variable.dims))
        for name, variable in result.variables.items()
    }


def _mirror(result: xr.Dataset, labels: dict[str, Any]) -> _Pair | None:
    """The pair the other way round. Against a few markers there is none, but the cell of `versus`
    against itself has that marker's own numbers.
    """
    biomarker, versus = labels["biomarker"], labels["versus"]
    if versus not in _labels(result, "biomarker"):
        return None
    other = biomarker if biomarker in _labels(result, "versus") else versus
    return _pair(result, labels | {"biomarker": versus, "versus": other})


def _nearest(pair: _Pair, mirror: _Pair | None) -> list[_Pair]:
    """The marker, or both, whose own subjects are closest to the pair's, whichever is named first.

    Their events and horizons stand for the pair's. A slice may have lost them.
    """
    if mirror is None or math.isnan(mirror["n"]):
        return [pair] if pair["n"] == pair["pair_n"] else []
    return [each for each in (pair, mirror) if each["n"] == min(pair["n"], mirror["n"])]


def _correlation(pair: _Pair, mirror: _Pair) -> float | None:
    """Find the correlation of the pair's two C's, from var(a - b) = var a + var b - 2 cov."""
    if mirror["versus"] == pair["biomarker"]:
        a, b = pair["pair_c_se"], mirror["pair_c_se"]
    else:
        a, b = pair["pair_c_se"], mirror["c_se"] if mirror["n"] == pair["pair_n"] else np.nan
    return (a**2 + b**2 - pair["delta_se"] ** 2) / (2 * a * b) if a * b > 0 else None


def _horizon(markers: list[_Pair], made: ConcordanceProvenance) -> float | None:
    """The time at which the pilot's analysis stopped, unless that was the end of follow-up."""
    asked = made.horizon not in (None, AUTO) or made.censoring_by
    if asked or any(each.get("horizon_cut") for each in markers):
        return min(each["horizon_used"] for each in markers)
    return None
