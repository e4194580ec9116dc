"""Who is at risk at each event time: from after entry, up to and including exit."""

import numpy as np

NO_WEIGHT = 1e-13  # A smaller share of all the weight is the round-off of its sums.


class RiskSets:
    """Step k is the k-th event time, and step 0 is before them all. Times are compared exactly."""

    def __init__(
        self, time: np.ndarray, event: np.ndarray, entry: np.ndarray | None = None
    ) -> None:
        self.times = np.append(-np.inf, np.unique(time[event]))
        self.leaves = self.steps(time)  # by subject: its last step at risk
        self.enters = np.zeros_like(self.leaves) if entry is None else self.steps(entry)

    def steps(self, times: np.ndarray) -> np.ndarray:
        """The number of event times up to each of these."""
        return np.searchsorted(self.times, times, side="right") - 1

    def leaving(self, weight: np.ndarray) -> np.ndarray:
        """By step, the weight of those who are then at risk for the last time."""
        return np.bincount(self.leaves, weight, len(self.times))

    def at_risk(self, weight: np.ndarray) -> np.ndarray:
        net = self.leaving(weight) - np.bincount(self.enters, weight, len(self.times))
        return np.cumsum(net[::-1])[::-1]

    def while_at_risk(self, by_step: np.ndarray) -> np.ndarray:
        """Each subject's sum of `by_step` over its time at risk."""
        total = np.cumsum(by_step)
        return total[self.leaves] - total[self.enters]


def over(top: np.ndarray, weight: np.ndarray, scale: float) -> np.ndarray:
    """top / weight, or 0 where that is nothing but the round-off of sums of size `scale`."""
    return np.divide(top, weight, out=np.zeros(len(weight)), where=weight > NO_WEIGHT * scale)
