"""The predictor's Kaplan-Meier curve: conditional means, and each row's influence through them.

At the k-th distinct value t_k, let n_k be the weight at risk, h_k the hazard and S_k the survival
just after it. For values g, a cut J and a mean g* beyond the cut, the mean beyond t_k is

    M_k[g] = {sum over k < l <= J of S_(l-1) h_l g_l + S_J g*} / S_k

(Oakes, section 6, where J is the last step). Events precede censorings at a tied value.
"""

import numpy as np

from concordwidgets.engine.oakes.linear import CurveError
from concordwidgets.engine.oakes.sample import OakesSample, once_per_sample, row_counts, sides
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
from concordwidgets.runtime.compiled import kernel, summing_kernel

MOST_PATTERNS = 10


class Curve:
    """The curve of some rows. It runs toward the censored side: downward for a detection limit."""

    def __init__(
        self,
        x: np.ndarray,
        censoring: np.ndarray,
        side: int,
        rows: np.ndarray,
        weight: np.ndarray | None = None,
    ) -> None:
        self.side = side
        self.rows = rows[x[rows].argsort()[::side]]
        self.x, self.failed = x[self.rows], censoring[self.rows] == 0
        self.weight = np.ones(len(rows)) if weight is None else weight[self.rows]
        self.step, self.time = number_steps(self.x)
        self.last = len(self.time) - 1
        self.at_risk, self.hazard, self.survival = kaplan_meier(self.step, self.failed, self.weight)
        (places,) = (~self.failed).nonzero()
        self.censored_rows, self.censored_step = self.rows[places], self.step[places]

    def moments(
        self, values: np.ndarray, cut: int, tail_mean: float, tail_variance: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        return conditional_moments(self.hazard, values, cut, tail_mean, tail_variance)

    def working_tail(self) -> float:
        """A rough mean excess in the tail, as if exponential beyond the median. Weights use it."""
        return mean_excess(self.x, self.side, self.failed, self.weight)

    def error(self, jump: np.ndarray, count: int) -> CurveError:
        """The error in the means of the first `count` censored rows."""
        steps, last = self.censored_step[:count], np.arange(count) == count - 1
        gap = greenwood_gaps(jump, steps, self.at_risk, self.hazard, self.survival)
        return CurveError(self.censored_rows[:count], self.survival[steps], gap, last)

    def add_influence(self, scores: np.ndarray, weighted: np.ndarray, jump: np.ndarray) -> None:
        """Add to each row's score what it does to sum(A_i r_i) by moving the curve.

        `weighted` is A, and `jump` is g_k - M_k[g] up to the cut, for the mean response g. The
        derivative in the log of row j's weight w_j is

            earlier_k   = sum of A_i / S_k(i) over the rows that are censored before t_k
            if_failed_k = -earlier_k S_(k-1) jump_k / n_k
            w_j {failed_j if_failed_k(j) - sum over k <= k(j) of h_k if_failed_k}
        """
        by_row = self.rows, self.weight, self.step, self.failed
        add_curve_influence(
            scores, weighted, jump, *by_row, self.at_risk, self.hazard, self.survival
        )


@kernel
def number_steps(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each sorted value's place among the distinct values, and those values."""
    step, time, k = np.empty(len(x), np.intp), np.empty(len(x)), -1
    for row in range(len(x)):
        k += row == 0 or x[row] != x[row - 1]
        step[row], time[k] = k, x[row]
    return step, time[: k + 1]


@summing_kernel
def mean_excess(x: np.ndarray, side: int, failed: np.ndarray, weight: np.ndarray) -> float:
    """The sum of the excesses over the median event, divided by the events beyond it."""
    events = everyone = passed = excess = beyond = 0.0
    for row in range(len(x)):
        events += weight[row] * failed[row]
        everyone += weight[row]
    half, lower, upper = (events or everyone) / 2, 0, 0  # With no event, the median of all rows.
    for row in range(len(x)):
        passed += weight[row] * (failed[row] | (events == 0))
        lower += passed < half
        upper += passed <= half
    median = (x[lower] + x[upper]) / 2
    for row in range(len(x)):
        distance = max(side * (x[row] - median), 0.0)
        excess += weight[row] * distance
        beyond += weight[row] * (failed[row] & (distance > 0))
    return excess / max(1.0, beyond)


@kernel
def greenwood_gaps(
    jump: np.ndarray,
    steps: np.ndarray,
    at_risk: np.ndarray,
    hazard: np.ndarray,
    survival: np.ndarray,
) -> np.ndarray:
    """Sum (S_(k-1) jump_k)^2 h_k (1 - h_k) / n_k from each of `steps` to the next."""
    total, gap = np.empty(len(hazard)), np.empty(len(steps))
    total[0] = so_far = gap[-1] = 0.0
    for k in range(1, len(hazard)):
        so_far += (survival[k - 1] * jump[k]) ** 2 * hazard[k] * (1 - hazard[k]) / at_risk[k]
        total[k] = so_far
    for row in range(len(steps) - 1):
        gap[row] = total[steps[row + 1]] - total[steps[row]]
    return gap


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
def add_curve_influence(
    scores: np.ndarray,
    weighted: np.ndarray,
    jump: np.ndarray,
    rows: np.ndarray,
    weight: np.ndarray,
    step: np.ndarray,
    failed: np.ndarray,
    at_risk: np.ndarray,
    hazard: np.ndarray,
    survival: np.ndarray,
) -> None:
    pull, lift = np.empty(len(hazard)), np.empty(len(hazard))
    for each in range(len(hazard)):
        pull[each] = survival[each - 1] * jump[each] / at_risk[each] if 0 < each < len(jump) else 0
        lift[each] = 1 / survival[each] if survival[each] > 0 else 0
    for a in range(len(weighted)):
        earlier = if_failed = expected = 0.0
        for place in range(len(rows)):
            k, row = np.uint64(step[place]), np.uint64(rows[place])
            if place == 0 or step[place] != step[place - 1]:
                if_failed = -earlier * pull[k]
                expected += hazard[k] * if_failed
            event = np.float64(failed[place])  # As a factor, since a branch could not be foreseen.
            scores[a, row] += weight[place] * (event * if_failed - expected)
            earlier += (1 - event) * lift[k] * weighted[a, row]


@once_per_sample
def groups(sample: OakesSample) -> list[np.ndarray] | None:
    """Rows of each stratum, or else of each pattern of covariates; None if those are too many."""
    if sample.strata is not None:
        order = np.argsort(sample.strata, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(sample.strata[order])) + 1)
    rest = np.arange(len(sample.y))
    if not len(sample.z):
        return [rest]
    found: list[np.ndarray] = []
    while len(rest) and len(found) < MOST_PATTERNS:
        alike = (sample.z.take(rest, axis=1) == sample.z[:, rest[:1]]).all(axis=0)
        found.append(rest[alike])
        rest = rest[~alike]
    return None if len(rest) else found


@once_per_sample
def curves(sample: OakesSample) -> list[Curve]:
    """A curve for each group that has censored rows."""
    x, censoring, side = sample.x[0], sample.censoring[0], sides(sample)[0]
    each = groups(sample) or [np.arange(len(x))]
    weight = None if sample.sampling is None else row_counts(sample)
    return [Curve(x, censoring, side, rows, weight) for rows in each if censoring[rows].any()]
