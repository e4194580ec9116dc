"""Power from assumed values: studies are simulated at a few sizes, and interpolated.

A test rejects when the interval of the difference clears zero. With the true difference d, and the
distances a from d down to the lower limit and b from d up to the upper one,

    power = P(there is a test) (P(a < d) + P(b < -d))

Only a and b are simulated. d is computed, which takes away most of the Monte Carlo error.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from concordwidgets.analysis.planning.model import Population, to_spearman
from concordwidgets.analysis.planning.replicate import estimator_of, run_studies
from concordwidgets.analysis.study.options import Options
from concordwidgets.engine.inference.student import critical_value
from concordwidgets.runtime.errors import InputError, Remedy

# Closer together where power is furthest from its large-sample course.
SIMULATED_SIZES = (16, 20, 25, 32, 45, 64, 90, 128, 256, 512, 1024, 2048, 4096, 8192, 16_384)
# The normal scores at which the quantiles of a and b are kept.
NORMAL_SCORES = np.linspace(-2.5, 2.5, 11)
MID_TENTHS = np.linspace(0.05, 0.95, 10)


class _AtSize(NamedTuple):
    """What studies of one size are like."""

    distances: np.ndarray  # the quantiles of a and of b, times root n; skewed under heavy censoring
    tested: float  # the share of studies with enough events for a test
    delta: float  # the true difference, up to the horizons that these studies took


class AssumedPlan:
    """Studies of two markers with the true concordances `c`, each tested at `alpha`."""

    def __init__(
        self,
        c: Any,
        correlation: float | None,
        censored: float,
        options: Options,
        alpha: float,
        report: Callable[[float], None],
    ) -> None:
        if c is None or (model := Population(c, censored, correlation)).c.shape != (2, 1):
            raise InputError(
                "A plan needs a pilot study or assumed values.",
                Remedy("give the C of two markers", "c", "c=[0.75, 0.70]"),
            )
        assumed = model.c.iloc[:, 0]
        if assumed.min() < 0.5:
            raise InputError(
                f"Give each C in the marker's own direction: {1 - assumed.min():g} in place of "
                f"{assumed.min():g}, with the sign of any correlation reversed."
            )
        if correlation is None:  # Spearman's, of two normals that share only the outcome
            correlation = to_spearman(model.loading.prod())
        self.model, self.estimator = model, estimator_of(options, model)
        self.alpha, self.seed, self.report = alpha, options.seed, report
        self.delta = self._delta_to(self.estimator.horizon)
        self.event_share = model.event_share(self.estimator.horizon)
        self.recorded: dict[str, Any] = {
            "biomarker": str(assumed.index[0]),
            "versus": str(assumed.index[1]),
            "c": assumed.tolist(),
            "correlation": float(np.min(correlation)),
            "censored": float(censored),
            "method": options.method,
            "horizon": options.horizon,
            "seed": int(options.seed),
        }
        self._simulated: dict[int, _AtSize] = {}

    def guess(self, target: float) -> float:
        """Roughly how many subjects give the `target` power."""
        distances, _, delta = self._simulate(512, 100, lambda share: self.report(0.0))
        needed = distances[1] if delta < 0 else distances[0]
        return (np.interp(target, ndtr(NORMAL_SCORES), needed) / delta) ** 2

    def delta_at(self, n: int) -> float:
        """The default horizon, and so the difference, depends a little on the study's size."""
        return self._between_sizes(n, rough=False).delta

    def power_at(self, n: int, rough: bool = False) -> float:
        """`rough` spends fewer runs on any size that has not been simulated yet."""
        (a, b), tested, delta = self._between_sizes(n, rough)
        shift = delta * math.sqrt(n)
        return tested * min(_share_under(shift, a) + _share_under(-shift, b), 1.0)

    def _delta_to(self, horizon: float) -> float:
        first, second = self.model.large_sample_c(self.estimator.method, horizon)
        return float(first - second)

    def _between_sizes(self, n: int, rough: bool) -> _AtSize:
        """Linear in log n between the two nearest simulated sizes."""
        below = max(size for size in SIMULATED_SIZES if size <= n)
        above = min((size for size in SIMULATED_SIZES if size >= n), default=below)
        ends: Any = zip(self._at_size(below, rough), self._at_size(above, rough), strict=True)
        step = math.log(n / below, above / below) if above > below else 0.0
        return _AtSize(*((1 - step) * small + step * large for small, large in ends))

    def _at_size(self, n: int, rough: bool) -> _AtSize:
        if n not in self._simulated:
            left = 0.6 ** len(self._simulated)  # How many sizes will be needed is not known.
            runs = (2000 if n <= 4096 else 1000) // (4 if rough else 1)
            self._simulated[n] = self._simulate(
                n, runs, lambda share: self.report(round(1 - left * (1 - 0.4 * share), 6))
            )
        return self._simulated[n]

    def _simulate(self, n: int, runs: int, report: Callable[[float], None]) -> _AtSize:
        found = run_studies(self.model, n, runs, self.estimator, self.seed, report)
        tested = (found["delta_se"][:, 0, 1] > 0) & (found["df"] >= 1)
        if np.count_nonzero(tested) < 10:
            return _AtSize(np.array([NORMAL_SCORES, NORMAL_SCORES]), 0.0, self.delta)
        delta, se = (found[name][tested, 0, 1] for name in ("delta", "delta_se"))
        error = delta - delta.mean()
        margin = se * critical_value(self.alpha / 2, found["df"][tested])
        distances = np.quantile([margin - error, margin + error], ndtr(NORMAL_SCORES), axis=1).T
        horizons = np.quantile(found["horizon_used"][tested], MID_TENTHS, method="inverted_cdf")
        distinct, runs_at = np.unique(horizons, return_counts=True)
        centre = np.average([self._delta_to(each) for each in distinct], weights=runs_at)
        return _AtSize(distances * math.sqrt(n), tested.mean(), float(centre))


def _share_under(value: float, quantiles: np.ndarray) -> float:
    """Interpolated between normal scores, and continued past the ends with their mean slope."""
    beyond = value - np.clip(value, quantiles[0], quantiles[-1])
    slope = np.ptp(NORMAL_SCORES) / max(np.ptp(quantiles), 1e-12)
    return float(ndtr(np.interp(value, quantiles, NORMAL_SCORES) + beyond * slope))
