"""The chance of an event by a time, with weights, competing events and delayed entry.

At each event time s let R be the weight at risk, d the weight of the events of any kind and d1 that
of the events of interest. The estimate of Aalen and Johansen (1978) is

    S(t) = product over s <= t of (1 - d/R)          free of any event
    F(t) = sum over s <= t of S(s-) d1/R             which is 1 - S(t) if nothing competes

Its derivative in the weight of subject k, who has R_k, d_k and d1_k of 0 or 1, is

    sum over s <= t of  S(s-) (d1_k - R_k d1/R) / R  -  (F(t) - F(s)) (d_k - R_k d/R) / (R - d)

whose squares sum to Greenwood's variance, for unweighted subjects followed from the start.
"""

import numpy as np

from concordwidgets.engine.survival.risk_sets import NO_WEIGHT, RiskSets
from concordwidgets.runtime.compiled import kernel, summing_kernel
from concordwidgets.runtime.status import CENSORED, EVENT


class Incidence:
    """The curve F of one group. An `entry` of -inf, or None for all, is the start."""

    def __init__(
        self, time: np.ndarray, status: np.ndarray, entry: np.ndarray | None, weight: np.ndarray
    ) -> None:
        self.sets = sets = RiskSets(time, status != CENSORED, entry)
        self._steps = sets.enters, sets.leaves
        self._terms = _estimate(*self._steps, status, np.asarray(weight, float), len(sets.times))

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """F at these times, and by time x subject each weight times the derivative in it."""
        subjects = len(self.sets.leaves)
        f, _, _, influence = self.read(times, np.arange(subjects), subjects, keep=True)
        return f, influence

    def read(
        self, times: np.ndarray, unit: np.ndarray, units: int, keep: bool
    ) -> tuple[np.ndarray, ...]:
        """F at these times, and the sums of the squares and fourth powers of the units' influences.

        Last come the influences themselves, as time x unit, if they are to be kept.
        """
        steps, unit = self.sets.steps(times), unit.astype(np.intp)
        influence = np.empty((len(times) if keep else 0, units))
        return *_read(*self._steps, *self._terms, steps, unit, units, influence), influence


@kernel
def _estimate(
    enters: np.ndarray, leaves: np.ndarray, status: np.ndarray, weight: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Give F and g by step, and by subject the terms (a, b, c) while at risk and once it has left.

    A sum of (F(t) - F(s)) x(s) is F(t) sum x - sum F x, so the derivative above needs only two
    running sums, `fixed` and `scaled`. With g(t) = F(t) scaled(t) - fixed(t), a subject's influence
    is then a + b F(t) + c g(t).
    """
    at_risk, ending, events = np.zeros(steps), np.zeros(steps), np.zeros(steps)
    for k in range(len(weight)):
        at_risk[leaves[k]] += weight[k]
        at_risk[enters[k]] -= weight[k]
        ending[leaves[k]] += weight[k] if status[k] != CENSORED else 0.0
        events[leaves[k]] += weight[k] if status[k] == EVENT else 0.0
    for s in range(steps - 2, -1, -1):
        at_risk[s] += at_risk[s + 1]

    curve, fixed, scaled = np.zeros(steps), np.zeros(steps), np.zeros(steps)
    free_per_weight, per_stayer = np.zeros(steps), np.zeros(steps)  # S(s-) / R and 1 / (R - d)
    free, least = 1.0, NO_WEIGHT * weight.sum()
    for s in range(1, steps):
        per_weight = 1 / at_risk[s] if at_risk[s] > least else 0.0
        hazard, any_hazard = events[s] * per_weight, ending[s] * per_weight
        staying = at_risk[s] - ending[s]
        per_stayer[s], free_per_weight[s] = (
            1 / staying if staying > least else 0.0,
            free * per_weight,
        )
        curve[s] = min(curve[s - 1] + free * hazard, 1.0)
        scaled[s] = scaled[s - 1] + per_stayer[s] * any_hazard
        fixed[s] = (
            fixed[s - 1] + free_per_weight[s] * hazard + curve[s] * per_stayer[s] * any_hazard
        )
        free *= 1 - any_hazard

    while_at_risk, once_left = np.empty((len(weight), 3)), np.zeros((len(weight), 3))
    for k in range(len(weight)):
        first, last, w = enters[k], leaves[k], weight[k]
        a, b = fixed[first], -scaled[first]
        while_at_risk[k, 0], while_at_risk[k, 1], while_at_risk[k, 2] = w * a, w * b, w
        a, b = a - fixed[last], b + scaled[last]
        if status[k] != CENSORED:
            a, b = a + curve[last] * per_stayer[last], b - per_stayer[last]
        if status[k] == EVENT:
            a += free_per_weight[last]
        once_left[k, 0], once_left[k, 1] = w * a, w * b
    return curve, curve * scaled - fixed, while_at_risk, once_left


@summing_kernel
def _read(
    enters: np.ndarray,
    leaves: np.ndarray,
    curve: np.ndarray,
    g: np.ndarray,
    while_at_risk: np.ndarray,
    once_left: np.ndarray,
    steps: np.ndarray,
    unit: np.ndarray,
    units: int,
    influence: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walk through the steps in order, and change each unit's terms as its subjects come and go."""
    terms, second, fourth = np.zeros((3, units)), np.empty(len(steps)), np.empty(len(steps))
    # A subject counts from the step after it enters. One who sees no event time never counts.
    by_entry, by_exit = _order_by(enters, len(curve)), _order_by(leaves, len(curve))
    entered = left = 0
    step, squares, fourths = -1, 0.0, 0.0
    for place in _order_by(steps, len(curve)):
        is_new, step = steps[place] != step, steps[place]
        while entered < len(unit) and enters[by_entry[entered]] < step:
            k, entered = by_entry[entered], entered + 1
            for j in range(3 if leaves[k] > enters[k] else 0):
                terms[j, unit[k]] += while_at_risk[k, j]
        while left < len(unit) and leaves[by_exit[left]] <= step:
            k, left = by_exit[left], left + 1
            for j in range(3 if leaves[k] > enters[k] else 0):
                terms[j, unit[k]] = (terms[j, unit[k]] - while_at_risk[k, j]) + once_left[k, j]
        a, b, c, f_now, g_now = terms[0], terms[1], terms[2], curve[step], g[step]
        if len(influence):
            for u in range(units):
                influence[place, u] = a[u] + b[u] * f_now + c[u] * g_now
        if is_new:
            squares = fourths = 0.0
            for u in range(units):
                square = (a[u] + b[u] * f_now + c[u] * g_now) ** 2
                squares, fourths = squares + square, fourths + square * square
        second[place], fourth[place] = squares, fourths
    return curve[steps], second, fourth


@kernel
def _order_by(step: np.ndarray, steps: int) -> np.ndarray:
    """Sort by counting, since the steps are small whole numbers."""
    first, order = np.zeros(steps + 1, np.intp), np.empty(len(step), np.intp)
    for each in step:
        first[each + 1] += 1
    first = np.cumsum(first)
    for k, each in enumerate(step):
        order[first[each]] = k
        first[each] += 1
    return order
