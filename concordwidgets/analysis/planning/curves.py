"""Power as a function of the number of subjects, from a pilot study or from assumed values.

A test rejects when the interval of the difference clears zero, so power follows from the
distribution of the interval's limits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from concordwidgets.analysis.planning.model import Model
from concordwidgets.analysis.planning.replicate import run_studies
from concordwidgets.engine.concordance.pair_weights import Estimator
from concordwidgets.engine.inference.student import critical_value

FEWEST, MOST = 16, 10_000_000
# Closer together where power is furthest from its large-sample course.
SIMULATED_SIZES = (16, 20, 25, 32, 45, 64, 90, 128, 256, 512, 1024, 2048, 4096, 8192, 16_384)
# The normal scores at which the quantiles of a simulated limit are kept.
SCORES = np.linspace(-2.5, 2.5, 11)


@dataclass(frozen=True)
class PilotCurve:
    """The pilot's variance and effective events, scaled with the number of subjects."""

    delta: float
    alpha: float
    subjects: int
    se: float
    df: float

    def guess(self, target: float) -> float:
        return self.subjects

    def at(self, n: int, rough: bool = False) -> float:
        df = (self.df + 1) * n / self.subjects - 1
        if df < 1:
            return 0.0
        shift = self.delta / (self.se * math.sqrt(self.subjects / n))
        critical = float(critical_value(self.alpha / 2, df))
        spread = math.sqrt(1 + critical**2 / (2 * df))  # The standard error varies too.
        return float(ndtr((shift - critical) / spread) + ndtr((-shift - critical) / spread))


class _Shortfall(NamedTuple):
    """How far the lower limit lies below the true difference, and the upper limit above it."""

    quantiles: np.ndarray  # limit x score, multiplied by root n; skewed under heavy censoring
    tested: float  # the share of studies with enough events for a test


@dataclass
class SimulatedCurve:
    """Studies simulated at a few sizes, and interpolated.

    Only the error of the estimate is simulated. Its centre `delta` is computed, which takes away
    most of the Monte Carlo error.
    """

    delta: float
    alpha: float
    model: Model
    estimator: Estimator
    seed: int
    report: Callable[[float], None]
    _simulated: dict[int, _Shortfall] = field(default_factory=dict)

    def guess(self, target: float) -> float:
        rough = self._simulate(512, 100, lambda share: self.report(0.0)).quantiles
        return (np.interp(target, ndtr(SCORES), rough[int(self.delta < 0)]) / self.delta) ** 2

    def at(self, n: int, rough: bool = False) -> float:
        """`rough` spends fewer runs on any size that has not been simulated yet."""
        below = max(size for size in SIMULATED_SIZES if size <= n)
        above = min((size for size in SIMULATED_SIZES if size >= n), default=below)
        small, large = self._at_size(below, rough), self._at_size(above, rough)
        step = math.log(n / below, above / below) if above > below else 0.0
        lower, upper = (1 - step) * small.quantiles + step * large.quantiles
        shift = self.delta * math.sqrt(n)
        power = min(_share_under(shift, lower) + _share_under(-shift, upper), 1.0)
        return power * ((1 - step) * small.tested + step * large.tested)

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
            return _Shortfall(np.array([SCORES, SCORES]), 0.0)
        delta, se = (found[name][tested, 0, 1] for name in ("delta", "delta_se"))
        error = delta - delta.mean()
        margin = se * critical_value(self.alpha / 2, found["df"][tested])
        quantiles = np.quantile([margin - error, margin + error], ndtr(SCORES), axis=1).T
        return _Shortfall(quantiles * math.sqrt(n), tested.mean())


def _share_under(value: float, quantiles: np.ndarray) -> float:
    """Interpolated between normal scores, and continued past the ends with their mean slope."""
    beyond = value - np.clip(value, quantiles[0], quantiles[-1])
    slope = np.ptp(SCORES) / max(np.ptp(quantiles), 1e-12)
    return float(ndtr(np.interp(value, quantiles, SCORES) + beyond * slope))


Curve = PilotCurve | SimulatedCurve


def subjects_for(curve: Curve, target: float) -> int:
    """The fewest subjects that give the `target` power."""
    unreachable = ValueError(
        f"No study of up to {MOST:,} subjects has a power of {target:g} to detect a difference "
        f"in C of {curve.delta:.2g}. Plan for a larger difference."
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
