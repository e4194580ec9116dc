"""Power as a function of the number of subjects, from a pilot study or from assumed values.

A test rejects when the interval of the difference clears zero, so power follows from the
distribution of the interval's limits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import nctdtr, ndtr

from concordwidgets.analysis.planning.model import Model
from concordwidgets.analysis.planning.replicate import run_studies
from concordwidgets.engine.concordance.pair_weights import Estimator
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.runtime.errors import InputError, Remedy

FEWEST, MOST = 16, 10_000_000
# Closer together where power is furthest from its large-sample course.
SIMULATED_SIZES = (16, 20, 25, 32, 45, 64, 90, 128, 256, 512, 1024, 2048, 4096, 8192, 16_384)
# The normal scores at which the quantiles of a simulated limit are kept.
SCORES = np.linspace(-2.5, 2.5, 11)
MID_TENTHS = np.linspace(0.05, 0.95, 10)


@dataclass(frozen=True)
class PilotCurve:
    """The pilot's variance and effective events, scaled with the number of subjects."""

    delta: float
    alpha: float
    subjects: int
    se: float
    df: float
    lost_df: int  # a survey's units minus strata grow with it; elsewhere df + 1 does

    def delta_at(self, n: int) -> float:
        return self.delta

    def guess(self, target: float) -> float:
        return self.subjects

    def at(self, n: int, rough: bool = False) -> float:
        df = (self.df + self.lost_df) * n / self.subjects - self.lost_df
        if df < 1:
            return 0.0
        shift = self.delta / (self.se * math.sqrt(self.subjects / n))
        critical = float(critical_value(self.alpha / 2, df))
        shifts = np.array([shift, -shift])
        tails = ndtr(shifts - critical) if df > 1e6 else nctdtr(df, -shifts, -critical)
        # The noncentral t gives NaN so far out that the answer is 0 or 1.
        return min(float(np.where(np.isnan(tails), shifts > critical, tails).sum()), 1.0)


class _Shortfall(NamedTuple):
    """How far the lower limit lies below the true difference, and the upper limit above it."""

    quantiles: np.ndarray  # limit x score, multiplied by root n; skewed under heavy censoring
    tested: float  # the share of studies with enough events for a test
    delta: float  # the true difference, up to the horizons that these studies took


@dataclass
class SimulatedCurve:
    """Studies simulated at a few sizes, and interpolated.

    Only the error of the estimate is simulated. Its centre is computed, which takes away
    most of the Monte Carlo error.
    """

    alpha: float
    model: Model
    estimator: Estimator
    seed: int
    report: Callable[[float], None]
    _simulated: dict[int, _Shortfall] = field(default_factory=dict)

    @property
    def delta(self) -> float:
        return self._delta_to(self.estimator.horizon)

    def _delta_to(self, horizon: float) -> float:
        first, second = self.model.large_sample_c(self.estimator.method, horizon)
        return float(first - second)

    def delta_at(self, n: int) -> float:
        """The default horizon, and so the difference, depends a little on the study's size."""
        return self._between_sizes(n, False).delta

    def guess(self, target: float) -> float:
        rough, _, delta = self._simulate(512, 100, lambda share: self.report(0.0))
        return (np.interp(target, ndtr(SCORES), rough[int(delta < 0)]) / delta) ** 2

    def at(self, n: int, rough: bool = False) -> float:
        """`rough` spends fewer runs on any size that has not been simulated yet."""
        (lower, upper), tested, delta = self._between_sizes(n, rough)
        shift = delta * math.sqrt(n)
        return tested * min(_share_under(shift, lower) + _share_under(-shift, upper), 1.0)

    def _between_sizes(self, n: int, rough: bool) -> _Shortfall:
        below = max(size for size in SIMULATED_SIZES if size <= n)
        above = min((size for size in SIMULATED_SIZES if size >= n), default=below)
        ends: Any = zip(self._at_size(below, rough), self._at_size(above, rough), strict=True)
        step = math.log(n / below, above / below) if above > below else 0.0
        return _Shortfall(*((1 - step) * small + step * large for small, large in ends))

    def _at_size(self, n: int, rough: bool) -> _Shortfall:
        if n not in self._simulated:
            left = 0.6 ** len(self._simulated)  # How many sizes will be needed is not known.
            runs = (2000 if n <= 4096 else 1000) // (4 if rough else 1)
            self._simulated[n] = self._simulate(
                n, runs, lambda share: self.report(round(1 - left * (1 - 0.4 * share), 6))
            )
        return self._simulated[n]

    def _simulate(self, n: int, runs: int, report: Callable[[float], None]) -> _Shortfall:
        found = run_studies(self.model, n, runs, self.estimator, self.seed, report)
        tested = (found["delta_se"][:, 0, 1] > 0) & (found["df"] >= 1)
        if np.count_nonzero(tested) < 10:
            return _Shortfall(np.array([SCORES, SCORES]), 0.0, self.delta)
        delta, se = (found[name][tested, 0, 1] for name in ("delta", "delta_se"))
        error = delta - delta.mean()
        margin = se * critical_value(self.alpha / 2, found["df"][tested])
        quantiles = np.quantile([margin - error, margin + error], ndtr(SCORES), axis=1).T
        horizons = np.quantile(found["horizon_used"][tested], MID_TENTHS, method="inverted_cdf")
        distinct, runs_at = np.unique(horizons, return_counts=True)
        centre = np.average([self._delta_to(each) for each in distinct], weights=runs_at)
        return _Shortfall(quantiles * math.sqrt(n), tested.mean(), float(centre))


def _share_under(value: float, quantiles: np.ndarray) -> float:
    """Interpolated between normal scores, and continued past the ends with their mean slope."""
    beyond = value - np.clip(value, quantiles[0], quantiles[-1])
    slope = np.ptp(SCORES) / max(np.ptp(quantiles), 1e-12)
    return float(ndtr(np.interp(value, quantiles, SCORES) + beyond * slope))


Curve = PilotCurve | SimulatedCurve


def subjects_for(curve: Curve, target: float) -> int:
    """The fewest subjects that give the `target` power."""
    unreachable = InputError(
        f"No study of up to {MOST:,} subjects has a power of {target:g} to detect a difference "
        f"in C of {curve.delta:.2g}.",
        Remedy("plan for a larger difference"),
    )
    if not curve.delta or (guess := curve.guess(target)) > 10 * MOST:
        raise unreachable
    high = 2 ** math.ceil(math.log2(min(max(guess, FEWEST), MOST)))
    while curve.at(min(high, MOST)) < target:
        if high >= MOST:
            raise unreachable
        high *= 2
    while high > FEWEST and curve.at(high // 2) >= target:
        high //= 2
    low = max(high // 2, FEWEST - 1)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if curve.at(middle) >= target else (middle, high)
    return high
