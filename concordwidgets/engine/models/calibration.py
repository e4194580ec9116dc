"""How well predicted risks agree with what was observed."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.models.risk import FollowUp
from concordwidgets.engine.survival.incidence import Incidence
from concordwidgets.engine.survival.kaplan_meier import reverse_kaplan_meier
from concordwidgets.runtime.status import CENSORED, EVENT

MOST_GROUPS = 10
EVENTS_FOR_A_GROUP = 20
FEWEST = 5


class Observed(NamedTuple):
    """What is known of each subject: the event by a horizon, a yes or no, or a value."""

    y: np.ndarray
    known: np.ndarray  # the inverse of the chance that y is known, and 0 where it is not
    weight: np.ndarray
    follow_up: FollowUp | None = None
    horizon: float = np.nan

    def mean(self, rows: np.ndarray | slice = slice(None)) -> tuple[float, np.ndarray]:
        """Among `rows`, with every subject's influence. Censored, it is Aalen and Johansen's."""
        influence, weight = np.zeros(len(self.y)), self.weight[rows]
        if self.follow_up is None:
            mean, influence[rows] = weighted_mean(self.y[rows], weight)
            return mean, influence
        time, status = self.follow_up.time[rows], self.follow_up.status[rows]
        if time.max() < self.horizon and (status[time == time.max()] == CENSORED).any():
            return np.nan, influence + np.nan
        curve = Incidence(time, status, None, weight)
        (mean,), (influence[rows],) = curve.at(np.array([self.horizon]))
        return mean, influence

    def brier(self, predicted: np.ndarray | float) -> float:
        """The mean of known (y - predicted)^2, which allows for censoring (Graf et al. 1999)."""
        return float(np.average(self.known * (self.y - predicted) ** 2, weights=self.weight))


def observed_by(follow_up: FollowUp, weight: np.ndarray, horizon: float) -> Observed:
    """The status is known of those who had any event by the horizon, or were followed to it.

    Each stands for 1/G(min(time, horizon)-) subjects, where G is the curve of the censoring times.
    """
    time, censored = follow_up.time, follow_up.status == CENSORED
    times, followed = reverse_kaplan_meier(time, censored, weight)
    before = np.append(1.0, followed)[np.searchsorted(times, np.minimum(time, horizon))]
    known = (~censored | (time >= horizon)) / before
    y = (follow_up.status == EVENT) & (time <= horizon)
    return Observed(y * 1.0, known, weight, follow_up, horizon)


def weighted_mean(values: np.ndarray, weight: np.ndarray) -> tuple[float, np.ndarray]:
    """With each subject's influence on it."""
    mean = float(np.average(values, weights=weight))
    return mean, weight * (values - mean) / weight.sum()


def risk_groups(predicted: np.ndarray, events: int) -> list[np.ndarray]:
    """The rows of three to ten groups of about equal size, without any that is nearly one subject.

    Equal predictions stay together.
    """
    count = int(np.clip(events // EVENTS_FOR_A_GROUP, 3, MOST_GROUPS))
    group = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
    return [np.flatnonzero(group == each) for each in np.flatnonzero(np.bincount(group) >= FEWEST)]
