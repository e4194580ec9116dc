"""One outcome in the bands of one column: its curves, or its distribution.

Each function takes the members of every band in every imputation, and pools before it infers.
Plain data are the case of one imputation.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from concordwidgets.analysis import time_axis
from concordwidgets.analysis.descriptive import classes
from concordwidgets.analysis.descriptive.result import Found
from concordwidgets.data import layout
from concordwidgets.data.times import time_units
from concordwidgets.engine.descriptive import by_group
from concordwidgets.engine.inference.pooling import pool
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import Estimate, JointTest, Scale
from concordwidgets.engine.models.errors import estimate_errors
from concordwidgets.engine.models.fit import fit
from concordwidgets.engine.models.likelihoods import case_weights
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.engine.survival.log_rank import incidence_test, log_rank_test
from concordwidgets.engine.survival.risk_sets import RiskSets
from concordwidgets.runtime.errors import InputError, NoFit
from concordwidgets.runtime.status import COMPETING, EVENT

SURVIVAL, INCIDENCE, DISTRIBUTION = "survival", "cumulative incidence", "distribution"
ENOUGH_TO_START = 10  # at risk in every band, before curves with delayed entry begin
ROUND_OFF = 1e-9  # A curve this near one half is on it.

Bands = Sequence[np.ndarray]  # the subjects of each band, in the outcome's `order`


def _stack(estimates: Sequence[Estimate]) -> Estimate:
    """One estimate for each band, along a new first axis."""
    fields = [name for name, each in vars(estimates[0]).items() if each is not None]
    fields.remove("scale")
    stacked: Found = {name: np.array([vars(each)[name] for each in estimates]) for name in fields}
    return replace(estimates[0], **stacked)


def _name_estimate(name: str, estimate: Estimate, level: float) -> Found:
    low, high = estimate.limits(level)
    found = {name: estimate.value, f"{name}_se": estimate.se, f"{name}_low": low}
    return found | {f"{name}_high": high, f"{name}_fmi": estimate.fmi}


class Distributions:
    """An uncensored outcome: its quantiles and mean, and the shares of any grades."""

    def __init__(self, data: xr.Dataset, k: int, level: float) -> None:
        self.response, self.level = data.variables["response"].values[:, k], level
        self.order = np.flatnonzero(~np.isnan(self.response))
        self.grades = classes.outcome_levels(data, k)
        self.coords: Found = {"shows": DISTRIBUTION}
        if self.grades is not None:
            self.coords["category_name"] = list(self.grades.categories)

    def describe(self, imputations: Sequence[Bands], sampling: Sampling) -> Found:
        found = pool([self._estimate(bands, sampling) for bands in imputations])
        for name in {"mean", "share"} & set(found):
            found |= _name_estimate(name, found[name], self.level)
        return dict(found)

    def _estimate(self, bands: Bands, sampling: Sampling) -> Found:
        parts = [(self.response[members], sampling.of(members)) for members in bands]
        spreads = [by_group.spread(*part) for part in parts]
        found: Found = {name: np.array([each[name] for each in spreads]) for name in spreads[0]}
        found["mean"] = _stack([by_group.estimate_mean(*part) for part in parts])
        if self.grades is not None:
            is_in = self.grades.codes == np.arange(len(self.grades.categories))[:, None]
            shares = [by_group.estimate_shares(is_in[:, x], sampling.of(x)) for x in bands]
            found["share"] = _stack(shares)
        return found


class Curves:
    """A time to event: its curve and numbers at risk in each band, and their test."""

    def __init__(
        self,
        data: xr.Dataset,
        k: int,
        present: np.ndarray,
        asked: np.ndarray | None,
        level: float,
        details: bool,
    ) -> None:
        self.response, self.status = (
            np.ascontiguousarray(data.variables[name].values[:, k])
            for name in ("response", "event")
        )
        self.entry, self.level, self.details = layout.entry_times(data)[k], level, details
        known = np.flatnonzero(present & ~np.isnan(self.response))
        self.order = known[np.argsort(self.response[known], kind="stable")]
        self.event_times = np.unique(self.response[known][self.status[known] == EVENT])
        first = self.entry[known].min() if self.entry is not None and len(known) else 0.0
        last = self.response[known].max(initial=0.0)
        ticks, self.grid = time_axis.regular(first, last, time_units(data)[k])
        self.ticks = ticks if asked is None else asked
        self.shows = INCIDENCE if (self.status[known] == COMPETING).any() else SURVIVAL
        self.coords = {"shows": self.shows, "time": self.ticks, "curve_time": self.grid}

    def describe(self, imputations: Sequence[Bands], sampling: Sampling) -> Found:
        start = -np.inf if self.entry is None else max(map(self._find_start, imputations))
        times = np.concatenate([self.ticks, self.grid])
        by_band = list(zip(*imputations, strict=True))
        free = _stack([self._read_curve(each, sampling, start, times) for each in by_band])
        value, (low, high) = free.value, free.limits(self.level)
        found = dict(pool([self._count_and_test(bands, sampling) for bands in imputations]))
        ticks, grid = slice(len(self.ticks)), slice(len(self.ticks), None)
        if self.shows == INCIDENCE:
            value, low, high = 1 - value, 1 - high, 1 - low
        elif self.details:
            on_grid = np.stack([low, value, high], axis=1)[:, :, grid]
            pairs = zip(by_band, on_grid, strict=True)
            medians = [self._find_median(each, sampling, start, rows) for each, rows in pairs]
            names = "median_time_low", "median_time", "median_time_high"
            found |= dict(zip(names, np.transpose(medians), strict=True))

        for name in {"ratio", "competing_ratio"} & set(found):
            if found[name] is not None:
                found |= _name_estimate(name, found[name], self.level)
        test = found.pop("test", None)
        return found | {
            "p": np.nan if test is None else test.p_value(),
            "start": np.nan if self.entry is None else start,
            "probability": value[:, ticks],
            "probability_se": free.se[:, ticks],
            "probability_low": low[:, ticks],
            "probability_high": high[:, ticks],
            "probability_fmi": None if free.fmi is None else free.fmi[:, ticks],
            **{"curve": value[:, grid], "curve_low": low[:, grid], "curve_high": high[:, grid]},
        }

    def _follow_up(self, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        entry = None if self.entry is None else self.entry[subjects]
        return self.response[subjects], self.status[subjects], entry

    def _count_at_risk(self, members: np.ndarray, times: np.ndarray) -> np.ndarray:
        entered = np.full(len(times), len(members))
        if self.entry is not None:
            entered = np.searchsorted(np.sort(self.entry[members]), times, side="right")
        return entered - self.response[members].searchsorted(times)

    def _find_start(self, bands: Bands) -> float:
        """One early event among the first few to enter would pull down all the rest of a curve."""
        fewest = np.min([self._count_at_risk(each, self.grid) for each in bands], axis=0)
        if not (enough := fewest >= ENOUGH_TO_START).any():
            raise InputError(
                f"At no time does every group have {ENOUGH_TO_START} subjects at risk."
            )
        return float(self.grid[enough][0])

    def _read_curve(
        self, imputations: Bands, sampling: Sampling, start: float, times: np.ndarray
    ) -> Estimate:
        """One band's chance of being free of the event, among those who are free at the start."""
        curves = []
        for members in imputations:
            later = members if self.entry is None else members[self.response[members] > start]
            curve = by_group.estimate_event_free(*self._follow_up(later), sampling.of(later), times)
            end = self.response[later[-1]] + self.grid[1] - self.grid[0]  # to draw a last drop
            outside = (times < start) | (times > end)
            curve.value[outside] = curve.variance[outside] = np.nan
            curves.append(curve)
        pooled: Estimate = pool(curves)
        # Where only some imputations have had an event, the risk may rest on a fraction of one.
        # Its log(-log) limits would then reach 100%, so it gets none, as before any event.
        some_have_none = np.any([curve.value == 1 for curve in curves], axis=0)
        under_one_event = some_have_none & (pooled.variance > (1 - pooled.value) ** 2)
        return replace(pooled, variance=np.where(under_one_event, np.nan, pooled.variance))

    def _find_median(
        self, imputations: Bands, sampling: Sampling, start: float, on_grid: np.ndarray
    ) -> np.ndarray:
        """When the lower limit, the curve and the upper limit reach one half; NaN if never.

        The grid tells between which two points, and the curve is read again at the events there.
        A curve that rests on one half has its median in the middle of that stretch.
        """

        def find_crossings(times: np.ndarray, low: np.ndarray, *rows: np.ndarray) -> np.ndarray:
            value, high = rows
            # A lower limit may dip at a heavy subject's early event, and then recover.
            low = np.fmax.accumulate(np.fmin(low, value)[::-1])[::-1]
            reached = np.array([low, value, value + 2 * ROUND_OFF, high]) <= 0.5 + ROUND_OFF
            return np.where(reached.any(axis=1), times[reached.argmax(axis=1)], np.nan)

        # One more point, for a curve whose follow-up ends between two.
        ends = np.append(find_crossings(self.grid, *on_grid), self.response[imputations[0][-1]])
        gap, near = self.grid[1] - self.grid[0], np.zeros(len(self.event_times), np.bool_)
        for end in ends:
            near |= (self.event_times <= end) & (self.event_times >= end - 1.01 * gap)
        if not near.any():
            return np.full(3, np.nan)
        curve = self._read_curve(imputations, sampling, start, self.event_times[near])
        low, high = curve.limits(self.level)
        first, reaches, leaves, last = find_crossings(
            self.event_times[near], low, curve.value, high
        )
        return np.array([first, reaches if np.isnan(leaves) else (reaches + leaves) / 2, last])

    def _count_and_test(self, bands: Bands, sampling: Sampling) -> Found:
        used = np.concatenate(bands)
        band = np.repeat(np.arange(len(bands)), [len(each) for each in bands])
        time, status, entry = self._follow_up(used)
        found: Found = {
            "events": np.bincount(band[status == EVENT], minlength=len(bands)),
            "competing": np.bincount(band[status == COMPETING], minlength=len(bands)),
            "at_risk": np.array([self._count_at_risk(each, self.ticks) for each in bands]),
        }
        if not sampling.has_variance(used):
            return found
        sampling = sampling.of(used)
        test: JointTest | None = None
        if self.shows == SURVIVAL:
            sets = RiskSets(time, status == EVENT, entry)
            test = log_rank_test(sets, status == EVENT, band, sampling)
        elif entry is None:
            test = incidence_test(time, status, band, sampling)
        if self.details:
            found["ratio"] = _estimate_ratios(time, status == EVENT, entry, band, sampling)
        if self.details and self.shows == INCIDENCE:
            competing = status == COMPETING
            found["competing_ratio"] = _estimate_ratios(time, competing, entry, band, sampling)
        return found | {"test": test}


def _estimate_ratios(
    time: np.ndarray,
    event: np.ndarray,
    entry: np.ndarray | None,
    band: np.ndarray,
    sampling: Sampling,
) -> Estimate | None:
    """Each band's hazard ratio against the first, as `regress` gives it; None if there is none."""
    columns = (band == np.arange(1, band.max() + 1)[:, None]).astype(np.float64)
    cox = Cox.of(time, event, case_weights(sampling.case_weights), entry=entry)
    try:
        fitted = fit(cox, columns, ["the groups"] * len(columns))
    except NoFit:  # as when a band has no events
        return None
    log = estimate_errors(fitted, np.eye(len(columns)), sampling).summary()
    ratio = np.exp(np.append(0.0, log.value))
    variance = ratio**2 * np.append(np.nan, log.variance)  # of the ratio, by the delta method
    return Estimate(ratio, variance, np.append(np.nan, log.df), Scale.LOG)
