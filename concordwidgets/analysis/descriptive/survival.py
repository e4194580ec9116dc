"""`survival`: how each outcome goes in the thirds, quarters or other groups of each marker."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis import time_axis
from concordwidgets.analysis.checks import check_level
from concordwidgets.analysis.descriptive import columns
from concordwidgets.analysis.descriptive.cells import Cell, assemble
from concordwidgets.analysis.descriptive.columns import FEWEST, CannotCut, Marker
from concordwidgets.analysis.descriptive.provenance import SurvivalProvenance
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.data import layout
from concordwidgets.data.times import time_units
from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.descriptive.classes import UNKNOWN
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.survival.log_rank import log_rank
from concordwidgets.engine.survival.risk_sets import RiskSets
from concordwidgets.runtime.errors import Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, reporting
from concordwidgets.runtime.status import COMPETING, EVENT

SURVIVAL, INCIDENCE, DISTRIBUTION = "survival", "cumulative incidence", "distribution"
ENOUGH_TO_START = 10  # at risk in every group, before curves with delayed entry begin
_ESTIMATE = ("", "_se", "_low", "_high")
_DIMS = {
    **dict.fromkeys(["p", "start", "note"], ()),
    **dict.fromkeys(["label", "n", "events", "competing", *by_group.SPREAD], ("band",)),
    **{f"mean{part}": ("band",) for part in _ESTIMATE},
    **{f"share{part}": ("band", "category") for part in _ESTIMATE},
    **{f"probability{part}": ("band", "tick") for part in _ESTIMATE},
    "at_risk": ("band", "tick"),
    **dict.fromkeys(["curve", "curve_low", "curve_high"], ("band", "point")),
}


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
        On `biomarker` and `outcome`: the log-rank `p`, uncorrected, and any `note`. On `band` too,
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
    at risk, and describe those who are free of the event then. Where events compete, the log-rank
    test is of the rate of the event among those at risk, and not of its cumulative incidence.

    References
    ----------
    Kaplan and Meier (1958), JASA 53, 457-481. Aalen and Johansen (1978), Scandinavian Journal of
    Statistics 5, 141-150. Binder (1992), Biometrika 79, 139-147.

    Examples
    --------
    >>> curves = cw.survival(cw.examples.pbc(), cuts={"bili": [1, 3]})
    >>> cw.plots.survival(curves, "bili", "death")
    """
    data = layout.validate(data)
    columns.check_groups(groups)
    check_level(level)
    given = columns.numbers_by_marker(cuts, data.get_index("biomarker"), "cuts")
    present = ~np.isnan(data.variables["response"].values).all(axis=1)
    sample = Described(data, present, weights=weights, cluster=cluster)
    asked = time_axis.asked_times(times, data)
    outcomes = [_outcome(data, k, sample.present, each) for k, each in enumerate(asked)]
    markers = data.sizes["biomarker"]
    check_memory(
        64 * markers * len(outcomes) * groups * time_axis.POINTS,
        f"The curves of {markers:,} markers",
        Remedy("choose fewer markers", "biomarkers", "data.sel(biomarker=[...])"),
    )

    def of_marker(marker: Marker) -> list[Cell]:
        sampling = sample.sampling(marker.name)
        at = given.get(marker.name)
        return [_cell(marker, each, sampling, groups, at, level) for each in outcomes]

    cells = []
    with reporting(progress, "Curves") as report:
        for row in columns.each_marker(data, of_marker):
            cells.append(row)
            report(len(cells) / markers)
    made = SurvivalProvenance(
        analysis="survival",
        level=level,
        groups=int(groups),
        cuts={str(name): each for name, each in given.items()} or None,
        delayed_entry=[
            str(name)
            for name, each in zip(data["outcome"].values, outcomes, strict=True)
            if each.entry is not None
        ],
        **sample.recorded,
    )
    by_outcome = {
        "shows": ((), [each.shows for each in outcomes]),
        "time": (("tick",), [each.ticks for each in outcomes]),
        "curve_time": (("point",), [each.grid for each in outcomes]),
        "category_name": (("category",), [each.categories for each in outcomes]),
    }
    return assemble(data, cells, _DIMS, by_outcome, made, like="p")


@dataclass(frozen=True)
class _Outcome:
    shows: str
    response: np.ndarray  # NaN for a subject who is left out
    status: np.ndarray
    entry: np.ndarray | None = None
    ticks: Any = ()
    grid: Any = ()
    levels: pd.Categorical | None = None

    @property
    def categories(self) -> list[str]:
        return [] if self.levels is None else list(self.levels.categories)


def _outcome(data: xr.Dataset, k: int, present: np.ndarray, asked: np.ndarray | None) -> _Outcome:
    response = np.where(present, data.variables["response"].values[:, k], np.nan)
    status, known = data.variables["event"].values[:, k], ~np.isnan(response)
    if data["kind"].values[k] != layout.TIME_TO_EVENT:
        return _Outcome(DISTRIBUTION, response, status, levels=columns.outcome_levels(data, k))
    entry = layout.entry_times(data)[k]
    first = 0.0 if entry is None or not known.any() else entry[known].min()
    ticks, grid = time_axis.regular(first, response[known].max(initial=0.0), time_units(data)[k])
    shows = INCIDENCE if (status[known] == COMPETING).any() else SURVIVAL
    return _Outcome(shows, response, status, entry, ticks if asked is None else asked, grid)


def _cell(
    marker: Marker,
    outcome: _Outcome,
    sampling: Sampling,
    groups: int,
    cuts: np.ndarray | None,
    level: float,
) -> Cell:
    weight = np.ones(len(marker.values)) if sampling.weight is None else sampling.weight
    used = np.flatnonzero(~np.isnan(marker.values) & ~np.isnan(outcome.response) & (weight > 0))
    if len(used) < 2 * FEWEST:
        return {"note": f"Fewer than {2 * FEWEST} subjects have both the marker and the outcome."}
    try:
        band, labels = columns.cut(marker.bounds(used), weight[used], groups, cuts)
    except CannotCut as reason:
        return {"note": reason.problem}
    members = [used[band == k] for k in range(len(labels))]
    if min(map(len, members)) < FEWEST:
        small = labels[int(np.argmin(list(map(len, members))))]
        return {"note": f"The group {small} has fewer than {FEWEST} subjects."}

    cell: Cell = {"label": labels, "n": list(map(len, members))}
    notes = []
    if unplaced := np.count_nonzero(band == UNKNOWN):
        notes.append(f"Left out: {unplaced:,} with a limit that leaves their group open.")
    if not all(sampling.has_variance(each) for each in members):
        notes.append("A group that lies in fewer than five clusters has no interval.")
    if outcome.shows == DISTRIBUTION:
        cell |= _stacked(lambda each: _distribution(outcome, each, sampling, level), members)
    elif (start := _start(outcome, members)) == math.inf:
        return {"note": f"At no time does every group have {ENOUGH_TO_START} subjects at risk."}
    else:
        cell |= _stacked(lambda each: _curve(outcome, each, sampling, start, level), members)
        cell["start"] = start if outcome.entry is not None else np.nan
        used, band = used[band != UNKNOWN], band[band != UNKNOWN]
        if sampling.has_variance(used):
            event = outcome.status[used] == EVENT
            sets = RiskSets(outcome.response[used], event, _entry(outcome, used))
            cell["p"] = log_rank(sets, event, band, sampling.of(used))
    return cell | {"note": " ".join(notes)}


def _stacked(of_band: Callable[[np.ndarray], Cell], members: list[np.ndarray]) -> Cell:
    bands = list(map(of_band, members))
    return {name: np.array([band[name] for band in bands]) for name in bands[0]}


def _named(name: str, rows: np.ndarray) -> Cell:
    return {name + part: row for part, row in zip(_ESTIMATE, rows, strict=True)}


def _distribution(outcome: _Outcome, members: np.ndarray, sampling: Sampling, level: float) -> Cell:
    values, own = outcome.response[members], sampling.of(members)
    found = by_group.spread(values, own) | _named("mean", by_group.mean(values, own, level))
    if outcome.levels is not None:
        is_in = outcome.levels.codes[members] == np.arange(len(outcome.categories))[:, None]
        found |= _named("share", by_group.shares(is_in, own, level))
    return found


def _entry(outcome: _Outcome, members: np.ndarray) -> np.ndarray:
    return np.full(len(members), -np.inf) if outcome.entry is None else outcome.entry[members]


def _at_risk(outcome: _Outcome, members: np.ndarray, times: np.ndarray) -> np.ndarray:
    entered = np.searchsorted(np.sort(_entry(outcome, members)), times, side="right")
    return entered - np.searchsorted(np.sort(outcome.response[members]), times)


def _start(outcome: _Outcome, members: list[np.ndarray]) -> float:
    """One early event among the first few to enter would pull down all the rest of a curve."""
    if outcome.entry is None:
        return -math.inf
    fewest = np.min([_at_risk(outcome, each, outcome.grid) for each in members], axis=0)
    return float(outcome.grid[fewest >= ENOUGH_TO_START].min(initial=math.inf))


def _curve(
    outcome: _Outcome, members: np.ndarray, sampling: Sampling, start: float, level: float
) -> Cell:
    status = outcome.status[members]
    found: Cell = {
        "events": np.count_nonzero(status == EVENT),
        "competing": np.count_nonzero(status == COMPETING),
        "at_risk": _at_risk(outcome, members, outcome.ticks),
    }
    members = members[outcome.response[members] > start]  # so no earlier event counts
    follow_up = outcome.response[members], outcome.status[members], _entry(outcome, members)
    times = np.concatenate([outcome.ticks, outcome.grid])
    rows = by_group.survival(*follow_up, sampling.of(members), times, level)
    end = follow_up[0].max() + outcome.grid[1] - outcome.grid[0]  # so that a last drop is drawn
    rows[:, (times < start) | (times > end)] = np.nan
    if outcome.shows == INCIDENCE:
        rows = np.array([1 - rows[0], rows[1], 1 - rows[3], 1 - rows[2]])
    at_ticks, (curve, _, low, high) = np.split(rows, [len(outcome.ticks)], axis=1)
    return (
        found
        | _named("probability", at_ticks)
        | {"curve": curve, "curve_low": low, "curve_high": high}
    )
