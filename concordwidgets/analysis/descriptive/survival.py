"""`survival`: how each outcome goes in the thirds, quarters or other groups of each marker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis import time_axis
from concordwidgets.analysis.checks import check_level
from concordwidgets.analysis.descriptive import classes
from concordwidgets.analysis.descriptive.classes import FEWEST_DESCRIBED
from concordwidgets.analysis.descriptive.markers import Marker, each_marker, numbers_by_marker
from concordwidgets.analysis.descriptive.result import (
    Found,
    estimate_names,
    labelled,
    named,
    stacked,
)
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.analysis.provenance import Provenance, as_json
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data import layout
from concordwidgets.data.times import time_units
from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.descriptive.classes import UNKNOWN
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.survival.log_rank import incidence_test, log_rank_test
from concordwidgets.engine.survival.risk_sets import RiskSets
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress
from concordwidgets.runtime.status import COMPETING, EVENT

SURVIVAL, INCIDENCE, DISTRIBUTION = "survival", "cumulative incidence", "distribution"
GRAY, FINE_GRAY, CAUSE_SPECIFIC = "Gray's test", "Fine-Gray test", "cause-specific log-rank"
ENOUGH_TO_START = 10  # at risk in every group, before curves with delayed entry begin
_DIMS = {
    **dict.fromkeys(["p", "start", "note"], ()),
    **dict.fromkeys(["label", "n", "events", "competing", *by_group.SPREAD], ("band",)),
    **dict.fromkeys(estimate_names("mean"), ("band",)),
    **dict.fromkeys(estimate_names("share"), ("band", "category")),
    **dict.fromkeys([*estimate_names("probability"), "at_risk"], ("band", "tick")),
    **dict.fromkeys(["curve", "curve_low", "curve_high"], ("band", "point")),
}
_COORDS = {"shows": (), "time": ("tick",), "curve_time": ("point",), "category_name": ("category",)}


@dataclass(frozen=True, kw_only=True)
class SurvivalProvenance(Provenance):
    groups: int = 3  # into which a marker was cut, unless it had cuts of its own
    cuts: Mapping[str, Any] | None = as_json(None)
    delayed_entry: Sequence[str] = as_json()  # the outcomes that have it
    # What compared curves of cumulative incidence. Earlier results have the cause-specific test.
    incidence_test: str = CAUSE_SPECIFIC


@records_subjects()
def survival(
    data: xr.Dataset,
    *,
    groups: int = 3,
    cuts: Mapping[Any, Sequence[float]] | Sequence[float] | None = None,
    times: Any = None,
    weights: str | None = None,
    cluster: str | Sequence[str] | None = None,
    level: float = 0.95,
    progress: Progress = True,
) -> xr.Dataset:
    """Cut each marker into groups, and describe each outcome in each group.

    A time to event gets survival curves, or cumulative incidence where events compete. An
    uncensored outcome gets its distribution. Each cell uses the subjects who have both.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset`. Select the markers and outcomes wanted with `sel`.
    groups : int
        Groups of equal weight: 3 for thirds, 4 for quarters. Ties can leave fewer.
    cuts : mapping by marker, or list if there is one marker
        The values at which the second and later groups start. Other markers follow `groups`.
    times : list, or mapping by outcome
        When to give estimates and numbers at risk, such as ``["1 year", "5 years"]``.
    weights, cluster, level, progress
        As in `compare`. A survey's design is used without being named.

    Returns
    -------
    xarray.Dataset
        On `biomarker` and `outcome`: the curves' `p`, uncorrected, and any `note`. On `band` too,
        which numbers the groups from the lowest: their `label`, `n` and `events`.

        - For a time: `probability` with its error and limits, and `at_risk`, at each `time`; and
          `curve` with its limits at each `curve_time`. The coordinate `shows` says of what.
        - For an uncensored outcome: `mean` with its error and limits; `p10`, `q1`, `median`, `q3`
          and `p90`; and for grades the `share` of each `category_name`.

    Notes
    -----
    Curves are the estimates of Kaplan and Meier, or of Aalen and Johansen, with pointwise intervals
    on the log(-log) scale from each subject's influence. They are read on a regular grid, so that
    they hold nobody's own time. With delayed entry they begin at `start`, when every group has ten
    at risk, and describe those who are free of the event then.

    Survival is compared by the log-rank test, and cumulative incidence by Gray's test. Under
    weights, clusters or a survey, that becomes a Wald test in Fine and Gray's model. Cumulative
    incidence with delayed entry gets no test.

    References
    ----------
    Kaplan and Meier (1958), JASA 53, 457-481. Aalen and Johansen (1978), Scandinavian Journal of
    Statistics 5, 141-150. Binder (1992), Biometrika 79, 139-147. Gray (1988), Annals of
    Statistics 16, 1141-1154.

    Examples
    --------
    >>> curves = cw.survival(cw.examples.pbc(), cuts={"bili": [1, 3]})
    >>> cw.plots.survival(curves, "bili", "death")
    """
    data = layout.validate(data)
    classes.check_groups(groups)
    check_level(level)
    given = numbers_by_marker(cuts, data.get_index("biomarker"), "cuts")
    present = ~np.isnan(data.variables["response"].values).all(axis=1)
    sample = Described(data, present, weights=weights, cluster=cluster)
    outcomes = [
        _Curves(data, k, sample.present, asked, level)
        if data["kind"].values[k] == layout.TIME_TO_EVENT
        else _Distributions(data, k, level)
        for k, asked in enumerate(time_axis.asked_times(times, data))
    ]
    check_memory(
        64 * data.sizes["biomarker"] * len(outcomes) * groups * time_axis.POINTS,
        f"The curves of {data.sizes['biomarker']:,} markers",
        Remedy("choose fewer markers", "biomarkers", "data.sel(biomarker=[...])"),
    )

    def of_marker(marker: Marker) -> list[Found]:
        sampling, own_cuts = sample.sampling(marker.name), given.get(marker.name)
        return [_cell(marker, each, sampling, groups, own_cuts) for each in outcomes]

    entries = zip(data["outcome"].values, layout.entry_times(data), strict=True)
    design = sample.sampling()
    made = SurvivalProvenance(
        analysis="survival",
        level=level,
        groups=int(groups),
        cuts={str(name): each for name, each in given.items()} or None,
        delayed_entry=[str(name) for name, entry in entries if entry is not None],
        incidence_test=FINE_GRAY if design.clustered or design.weight is not None else GRAY,
        **sample.recorded,
    )
    found = each_marker(data, of_marker, progress, "Curves")
    return labelled(data, made, _DIMS, found, _COORDS, [each.coords for each in outcomes])


def _cell(
    marker: Marker,
    outcome: "_Curves | _Distributions",
    sampling: Sampling,
    groups: int,
    cuts: np.ndarray | None,
) -> Found:
    """One outcome in the groups of one marker, or only a note on why there are none."""
    weight, fewest = sampling.case_weights, FEWEST_DESCRIBED
    used = np.flatnonzero(~np.isnan(marker.values) & ~np.isnan(outcome.response) & (weight > 0))
    if len(used) < 2 * fewest:
        return {"note": f"Fewer than {2 * fewest} subjects have both the marker and the outcome."}
    try:
        band, labels = classes.cut(marker.bounds(used), weight[used], groups, cuts)
        members = [used[band == k] for k in range(len(labels))]
        if min(sizes := [len(each) for each in members]) < fewest:
            small = labels[np.argmin(sizes)]
            raise InputError(f"The group {small} has fewer than {fewest} subjects.")
        found = outcome.in_groups(members, sampling)
    except InputError as reason:
        return {"note": reason.problem}
    notes = []
    if unplaced := np.count_nonzero(band == UNKNOWN):
        notes.append(f"Left out: {unplaced:,} with a limit that leaves their group open.")
    if not all(map(sampling.has_variance, members)):
        notes.append("A group that lies in fewer than five clusters has no interval.")
    return found | {"label": labels, "n": sizes, "note": " ".join(notes)}


class _Distributions:
    """An uncensored outcome: its quantiles and mean, and the shares of any grades."""

    def __init__(self, data: xr.Dataset, k: int, level: float) -> None:
        self.response, self.level = data.variables["response"].values[:, k], level
        self.grades = classes.outcome_levels(data, k)
        self.coords: Found = {"shows": DISTRIBUTION}
        if self.grades is not None:
            self.coords["category_name"] = list(self.grades.categories)

    def in_groups(self, members: list[np.ndarray], sampling: Sampling) -> Found:
        return stacked([self._in_group(each, sampling.of(each)) for each in members])

    def _in_group(self, members: np.ndarray, sampling: Sampling) -> Found:
        values = self.response[members]
        found = named("mean", by_group.mean(values, sampling, self.level))
        if self.grades is not None:
            is_in = self.grades.codes[members] == np.arange(len(self.grades.categories))[:, None]
            found |= named("share", by_group.shares(is_in, sampling, self.level))
        return found | by_group.spread(values, sampling)


class _Curves:
    """A time to event: its curve and numbers at risk in each group, and their test."""

    def __init__(
        self, data: xr.Dataset, k: int, present: np.ndarray, asked: np.ndarray | None, level: float
    ) -> None:
        self.response, self.status = (data.variables[n].values[:, k] for n in ("response", "event"))
        known, entry = present & ~np.isnan(self.response), layout.entry_times(data)[k]
        self.delayed, self.level = entry is not None, level
        self.entry = np.full(len(known), -np.inf) if entry is None else entry
        first = self.entry[known].min() if self.delayed and known.any() else 0.0
        last = self.response[known].max(initial=0.0)
        ticks, self.grid = time_axis.regular(first, last, time_units(data)[k])
        self.ticks = ticks if asked is None else asked
        self.shows = INCIDENCE if (self.status[known] == COMPETING).any() else SURVIVAL
        self.coords = {"shows": self.shows, "time": self.ticks, "curve_time": self.grid}

    def in_groups(self, members: list[np.ndarray], sampling: Sampling) -> Found:
        start = self._start(members) if self.delayed else -np.inf
        found = stacked([self._in_group(each, sampling, start) for each in members])
        if sampling.has_variance(used := np.concatenate(members)):
            band = np.repeat(np.arange(len(members)), [len(each) for each in members])
            time, status, sampling = self.response[used], self.status[used], sampling.of(used)
            if self.shows == SURVIVAL:
                sets = RiskSets(time, status == EVENT, self.entry[used])
                found["p"] = log_rank_test(sets, status == EVENT, band, sampling).p_value()
            elif not self.delayed:
                found["p"] = incidence_test(time, status, band, sampling).p_value()
        return found | {"start": start if self.delayed else np.nan}

    def _at_risk(self, members: np.ndarray, times: np.ndarray) -> np.ndarray:
        entered = np.searchsorted(np.sort(self.entry[members]), times, side="right")
        return entered - np.searchsorted(np.sort(self.response[members]), times)

    def _start(self, members: list[np.ndarray]) -> float:
        """One early event among the first few to enter would pull down all the rest of a curve."""
        fewest = np.min([self._at_risk(each, self.grid) for each in members], axis=0)
        if not (enough := fewest >= ENOUGH_TO_START).any():
            raise InputError(
                f"At no time does every group have {ENOUGH_TO_START} subjects at risk."
            )
        return float(self.grid[enough][0])

    def _in_group(self, members: np.ndarray, sampling: Sampling, start: float) -> Found:
        later = members[self.response[members] > start]  # so that no earlier event counts
        follow_up = self.response[later], self.status[later], self.entry[later]
        times = np.concatenate([self.ticks, self.grid])
        rows = by_group.event_free(*follow_up, sampling.of(later), times, self.level)
        end = self.response[later].max() + self.grid[1] - self.grid[0]  # to draw a last drop
        rows[:, (times < start) | (times > end)] = np.nan
        if self.shows == INCIDENCE:
            free, se, low, high = rows
            rows = np.array([1 - free, se, 1 - high, 1 - low])
        at_ticks, (curve, _, low, high) = np.split(rows, [len(self.ticks)], axis=1)
        return named("probability", at_ticks) | {
            "events": np.count_nonzero(self.status[members] == EVENT),
            "competing": np.count_nonzero(self.status[members] == COMPETING),
            "at_risk": self._at_risk(members, self.ticks),
            **{"curve": curve, "curve_low": low, "curve_high": high},
        }
