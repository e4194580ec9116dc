"""Does a marker's hazard ratio change with time? The score test of Grambsch and Therneau (1994).

The alternative adds the term x g(t) to Cox's model, where g is the rank of t among the events. With
V_j the covariance of the columns in the risk set of draw j, and in the notation of cox.py:

    U = sum(weight event g x) - sum(v g m_x)
    information of U = sum(v g^2 V_xx) - c' I^-1 c,  where c = sum(v g V_x.)
"""

import numpy as np

from concordwidgets.engine.models.fit import Fit
from concordwidgets.engine.survival.cox import Cox, over_follow_up


class TimeTrend:
    """The test of the last column, for any fits to the rows of `cox`."""

    def __init__(self, cox: Cox) -> None:
        draws = cox.draws
        times, place = np.unique(cox.slot_time, return_inverse=True)
        events = np.bincount(place[draws.slot], draws.weight, len(times))
        by_slot = ((np.cumsum(events) - events / 2) / events.sum() - 0.5)[place]
        self.cox, self.g = cox, by_slot[draws.slot]
        self.observed = cox.observed * by_slot[cox.leaves >> 1]
        self.weight = draws.weight * self.g

    def test(self, fit: Fit) -> tuple[float, float, np.ndarray]:
        """U, its variance under the model, and I^-1 c."""
        draws, (size, means) = self.cox.draws, fit.point.risk_sets
        x, risk_x = fit.columns[-1], fit.point.fitted * fit.columns[-1]
        hazard, weighted_mean = self.weight / size, self.weight * means[-1]
        c = fit.columns @ (risk_x * over_follow_up(hazard, draws)) - means @ weighted_mean
        whole = (risk_x * x) @ over_follow_up(hazard * self.g, draws)
        whole -= weighted_mean @ (self.g * means[-1])
        explained = fit.inverse @ c
        return self.observed @ x - weighted_mean.sum(), whole - c @ explained, explained

    def residuals(self, fit: Fit, explained: np.ndarray) -> np.ndarray:
        """Each row's part of U, less what the coefficients take up, for a robust variance."""
        timed = self.cox.score_residuals(fit.columns[-1:], fit.point, self.g)
        return (timed - self.cox.score_residuals((explained @ fit.columns)[None], fit.point))[0]
