"""Does a hazard ratio change with time? A test, a smooth curve, and the likelihood of one period.

The score test of Grambsch and Therneau (1994) asks whether the terms x g(t) belong in Cox's model,
where g is the rank of t among the events. With V the covariance of the columns in the risk set of a
draw, and in the notation of cox.py:

    U = sum(weight event g x) - sum(v g m_x)
    covariance of U = sum(v g^2 V_xx) - c' I^-1 c,  where c = sum(v g V_.x)
"""

from dataclasses import replace

import numpy as np

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.inference.wald import JointTest
from concordwidgets.engine.models.errors import design_covariance, has_design
from concordwidgets.engine.models.fit import Fit
from concordwidgets.engine.models.splines import KNOT_SHARES, spline
from concordwidgets.engine.survival.cox import Cox, over_follow_up

EVENTS_FOR_FIVE_KNOTS = 200  # in the smooth curve


class TimeTrend:
    """The tests and curves of any fits to the rows of `cox`."""

    def __init__(self, cox: Cox) -> None:
        draws = cox.draws
        times, place = np.unique(cox.slot_time, return_inverse=True)
        events = np.bincount(place[draws.slot], draws.weight, len(times))
        rank = (np.cumsum(events) - events / 2) / events.sum()
        self.cox, self.event_times, self.event_rank = cox, times[events > 0], rank[events > 0]
        self.rank_of_draw, self.rank_of_row = rank[place[draws.slot]], rank[place[cox.leaves >> 1]]
        self.g = self.rank_of_draw - 0.5
        self.draw_g, self.event_g = draws.weight * self.g, cox.observed * (self.rank_of_row - 0.5)

    @property
    def varies(self) -> bool:
        """Whether the events are at more than one time, as those of matched sets are not."""
        return len(self.event_times) > 1

    def test(self, fit: Fit, contrasts: np.ndarray, sampling: Sampling | None = None) -> JointTest:
        """Test x = contrasts @ fit.columns jointly. `sampling` is that of its rows."""
        cox, g, (size, means) = self.cox, self.g, fit.point.risk_sets
        x, x_means = contrasts @ fit.columns, contrasts @ means
        hazard = self.draw_g / size
        risk_x, weighted_means = x * fit.point.fitted, x_means * self.draw_g
        score = x @ self.event_g - weighted_means.sum(axis=1)
        shared = (risk_x * over_follow_up(hazard, cox.draws)) @ fit.columns.T
        shared -= weighted_means @ means.T  # c'
        explained = shared @ fit.inverse
        if sampling is not None and has_design(sampling):
            # Each row's part of U, less what the coefficients take up.
            residuals = cox.score_residuals(x, fit.point, g)
            residuals -= cox.score_residuals(explained @ fit.columns, fit.point)
            covariance, df = design_covariance(residuals, sampling, np.full(len(x), np.inf))
            return JointTest(score, covariance, float(df.min()), hotelling=True)
        whole = (risk_x * over_follow_up(hazard * g, cox.draws)) @ x.T
        whole -= (weighted_means * g) @ x_means.T
        return JointTest(score, whole - explained @ shared.T, np.inf)

    def smooth(
        self, fit: Fit, contrasts: np.ndarray, times: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give each contrast at each of the times, and by time the factor on its variance.

        An event's scaled Schoenfeld residual, b + events I^-1 (z - m), estimates the coefficients
        at its time. The curve is their least-squares fit on a spline of the rank of time.
        """
        cox, weight = self.cox, self.cox.draws.weight
        events = np.count_nonzero(cox.observed)
        knots = KNOT_SHARES[5 if events >= EVENTS_FOR_FIVE_KNOTS else 3].tolist()

        def basis(rank: np.ndarray) -> np.ndarray:
            return np.vstack([np.ones(len(rank)), spline(rank, knots)])

        by_draw, solved = basis(self.rank_of_draw), contrasts @ fit.inverse
        totals = (solved @ fit.columns * cox.observed) @ basis(self.rank_of_row).T
        totals -= (solved @ fit.point.risk_sets[1] * weight) @ by_draw.T
        inverse = np.linalg.pinv((by_draw * weight) @ by_draw.T / weight.sum(), 1e-10, True)
        wanted = basis(np.interp(times, self.event_times, self.event_rank))
        curves = (contrasts @ fit.coefficients)[:, None] + totals @ inverse @ wanted
        return curves, (wanted * (inverse @ wanted)).sum(axis=0)


def restrict_to_period(cox: Cox, start: float, end: float) -> Cox:
    """Give the likelihood of the events in (start, end]. Their risk sets stay as they are."""
    time, is_event = cox.slot_time[cox.leaves >> 1], cox.leaves & 1
    outside = (time <= start) | (time > end)
    return replace(cox, leaves=np.where(outside, cox.leaves - is_event, cox.leaves))
