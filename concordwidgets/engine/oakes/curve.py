"""The predictor's Kaplan-Meier curve: conditional means, and each row's influence through them."""

import numpy as np

from concordwidgets.engine.oakes.linear import CurveError
from concordwidgets.engine.oakes.sample import Sample, shared, sides
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
from concordwidgets.runtime.compiled import kernel

MOST_PATTERNS = 10


class Curve:
    """The curve of some rows. It runs toward the censored side: downward for a detection limit."""

    def __init__(self, x: np.ndarray, censoring: np.ndarray, side: int, rows: np.ndarray) -> None:
        self.side = side
        self.rows = rows[np.argsort(x[rows])[::side]]
        self.x = x[self.rows]
        self.failed = censoring[self.rows] == 0
        first = np.concatenate([[True], self.x[1:] != self.x[:-1]])
        self.step = np.cumsum(first) - 1
        self.time = self.x[first]
        self.last = len(self.time) - 1
        self.at_risk, self.hazard, self.survival = kaplan_meier(
            self.step, self.failed, np.ones(len(rows))
        )
        places = np.flatnonzero(~self.failed)
        self.censored_rows, self.censored_step = self.rows[places], self.step[places]

    def moments(
        self, values: np.ndarray, cut: int, tail_mean: float, tail_variance: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        return conditional_moments(self.hazard, values, cut, tail_mean, tail_variance)

    def working_tail(self) -> float:
        """A rough mean excess in the tail, as if exponential beyond the median. Weights use it."""
        events = self.x[self.failed] if self.failed.any() else self.x
        median = (events[(len(events) - 1) // 2] + events[len(events) // 2]) / 2
        excess = np.maximum(self.side * (self.x - median), 0)
        return excess.sum() / max(1, np.count_nonzero(excess[self.failed]))

    def error(self, jump: np.ndarray, count: int) -> CurveError:
        """Greenwood's error in the means of the first `count` censored rows."""
        before = np.concatenate([[1.0], self.survival[:-1]])
        error = (before * jump) ** 2 * self.hazard * (1 - self.hazard) / self.at_risk
        steps, gap, last = self.censored_step[:count], np.zeros(count), np.zeros(count, bool)
        gap[:-1], last[-1] = np.diff(np.cumsum(error)[steps]), True
        return CurveError(self.censored_rows[:count], self.survival[steps], gap, last)

    def add_influence(self, influence: np.ndarray, effect: np.ndarray, jump: np.ndarray) -> None:
        """Add what each row does to the coefficients by moving the curve.

        `jump` is, at each step up to the cut, the mean response at that value minus that beyond it.
        """
        _add_influence(
            influence,
            effect,
            jump,
            self.rows,
            self.step,
            self.failed,
            self.at_risk,
            self.hazard,
            self.survival,
        )


@kernel
def conditional_moments(
    hazard: np.ndarray, values: np.ndarray, cut: int, mean: float, variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and variance of `values` beyond each step up to `cut`, given those beyond the cut."""
    means, variances = np.empty(cut + 1), np.empty(cut + 1)
    for k in range(cut, -1, -1):
        means[k], variances[k] = mean, variance
        distance = values[k] - mean
        variance = (1 - hazard[k]) * (variance + hazard[k] * distance * distance)
        mean += hazard[k] * distance
    return means, variances


@kernel
def _add_influence(
    influence: np.ndarray,
    effect: np.ndarray,
    jump: np.ndarray,
    rows: np.ndarray,
    step: np.ndarray,
    failed: np.ndarray,
    at_risk: np.ndarray,
    hazard: np.ndarray,
    survival: np.ndarray,
) -> None:
    pull = np.empty(len(hazard))
    for k in range(len(hazard)):
        pull[k] = survival[k - 1] * jump[k] / at_risk[k] if 0 < k < len(jump) else 0.0
    for a in range(len(effect)):
        earlier = if_failed = expected = 0.0  # `earlier` sums censored rows already passed.
        for place in range(len(rows)):
            k, row = step[place], rows[place]
            if place == 0 or k != step[place - 1]:
                if_failed = -earlier * pull[k]
                expected += hazard[k] * if_failed
            if failed[place]:
                influence[a, row] += if_failed - expected
            else:
                influence[a, row] -= expected
                earlier += effect[a, row] / survival[k]


@shared
def groups(sample: Sample) -> list[np.ndarray] | None:
    """Rows of each stratum, or else of each pattern of covariates; None if those are too many."""
    if sample.strata is not None:
        return [np.flatnonzero(sample.strata == code) for code in np.unique(sample.strata)]
    rest = np.arange(len(sample.y))
    if not len(sample.z):
        return [rest]
    found: list[np.ndarray] = []
    while len(rest) and len(found) < MOST_PATTERNS:
        alike = (sample.z.take(rest, axis=1) == sample.z[:, rest[:1]]).all(axis=0)
        found.append(rest[alike])
        rest = rest[~alike]
    return None if len(rest) else found


@shared
def curves(sample: Sample) -> list[Curve]:
    """A curve for each group that has censored rows."""
    x, censoring, side = sample.x[0], sample.censoring[0], sides(sample)[0]
    each = groups(sample) or [np.arange(len(x))]
    return [Curve(x, censoring, side, rows) for rows in each if censoring[rows].any()]
