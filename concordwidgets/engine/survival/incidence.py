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

from concordwidgets.engine.survival.risk_sets import RiskSets, over
from concordwidgets.runtime.status import CENSORED, EVENT


class Incidence:
    """The curve F of one group. An `entry` of -inf, or None for all, is the start."""

    def __init__(
        self, time: np.ndarray, status: np.ndarray, entry: np.ndarray | None, weight: np.ndarray
    ) -> None:
        self.weight, self.ended, self.event = weight, status != CENSORED, status == EVENT
        self.sets = sets = RiskSets(time, self.ended, entry)
        total, at_risk = weight.sum(), sets.at_risk(weight)
        ending = sets.leaving(weight * self.ended)
        self.per_stayer = over(np.ones(len(at_risk)), at_risk - ending, total)  # 1 / (R - d)
        self.any_hazard = over(ending, at_risk, total)
        self.hazard = over(sets.leaving(weight * self.event), at_risk, total)
        free_before = np.append(1.0, np.cumprod(1 - self.any_hazard)[:-1])
        self.free_per_weight = over(free_before, at_risk, total)  # S(s-) / R
        self.curve = np.cumsum(free_before * self.hazard).clip(0, 1)

    def at(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """F at these times, and by time x subject each weight times the derivative in it."""
        step, enters, leaves = self.sets.steps(times)[:, None], self.sets.enters, self.sets.leaves
        f, carried = self.curve[step], self.curve * self.per_stayer
        # A sum of (F(t) - F(s)) x(s) is F(t) sum x - sum F x, so both are cumulative sums.
        fixed = np.cumsum(self.free_per_weight * self.hazard + carried * self.any_hazard)
        scaled = np.cumsum(self.per_stayer * self.any_hazard)
        own_fixed = self.event * self.free_per_weight[leaves] + self.ended * carried[leaves]
        own_scaled = self.ended * self.per_stayer[leaves]

        on_leaving = own_fixed - fixed[leaves] - f * (own_scaled - scaled[leaves])
        derivative = np.where(leaves <= step, on_leaving, f * scaled[step] - fixed[step])
        if enters.any():
            derivative += fixed[enters] - f * scaled[enters]
            derivative *= enters < step
        return f[:, 0], derivative * self.weight
