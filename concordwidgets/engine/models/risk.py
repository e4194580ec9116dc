"""A subject's chance of the event by a time, from Cox models' scores and baseline hazards.

Each cause has a cumulative baseline hazard H and a score s. Over a step of time, a subject's hazard
of the event grows by a = dH1 exp(s1), and that of the competing events by b = dH2 exp(s2). Those
who are still free of both then have the event with chance

    a / (a + b) * (1 - exp(-a - b)).

The risk is the sum of these chances over the steps. Where nothing competes, b is 0 and the sum is
1 - exp(-H1(horizon) exp(s1)).
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.compiled import kernel

# A stored time is shared by this many events, or is the mean of this many. So it is nobody's own.
FEWEST_EVENTS = 5
MOST_MEAN_TIMES = 1000
# Twenty steps are enough to order the risks. Risks that are reported take more.
STEPS_TO_RANK, STEPS_TO_REPORT = 20, 400


class FollowUp(NamedTuple):
    time: np.ndarray
    status: np.ndarray
    entry: np.ndarray | None

    @property
    def start(self) -> float:
        """The time from which anyone is at risk."""
        return 0.0 if self.entry is None else max(self.entry.min(), 0.0)


class BaselineHazard(NamedTuple):
    """Cumulative hazards at a score of 0, which are straight between the times.

    A time that stands twice is a jump: first comes the hazard before it, and then the one after.
    """

    times: np.ndarray
    hazards: np.ndarray  # cause x time: the event's, and then that of the competing events

    @classmethod
    def estimate(
        cls, causes: Sequence[Cox], scores: np.ndarray, events: np.ndarray, fixed: Sequence[float]
    ) -> Self:
        """Breslow's estimate, at times that single out no subject.

        `events` are the times of the events of every cause. The estimate is exact at the `fixed`
        times, which include its start and its end, and it jumps at each time that five or more
        events share. In between, every five events give one point: their mean time and hazard.
        """

        def exact(times: np.ndarray, side: str = "right") -> np.ndarray:
            pairs = zip(causes, scores, strict=True)
            return np.array([cumulative_hazard(cox, score, times, side) for cox, score in pairs])

        events = np.sort(events[events <= max(fixed)])
        distinct, counts = np.unique(events, return_counts=True)
        shared = distinct[counts >= FEWEST_EVENTS]
        anchors = np.union1d(shared, fixed)
        between = events[~np.isin(events, anchors)]
        block = _number_blocks(np.searchsorted(anchors, between))
        between, block = between[block >= 0], block[block >= 0]
        size = np.bincount(block)
        means = np.array([np.bincount(block, row) / size for row in (between, *exact(between))])

        jumps = np.union1d(shared, anchors[:1])  # Events at the very start must count too.
        times = np.concatenate([jumps, anchors, means[0]])
        hazards = np.concatenate([exact(jumps, "left"), exact(anchors), means[1:]], axis=1)
        order = np.argsort(times, kind="stable")
        return cls(times[order], np.maximum.accumulate(hazards[:, order], axis=1))

    @property
    def has_competing_events(self) -> bool:
        return bool(self.hazards[1].any())

    def at(self, times: np.ndarray) -> np.ndarray:
        """Cause x time: the hazards up to and including each of these times."""
        last = len(self.times) - 1
        before = (np.searchsorted(self.times, times, "right") - 1).clip(0, last)
        after = np.minimum(before + 1, last)
        span = self.times[after] - self.times[before]
        share = np.divide(times - self.times[before], span, out=np.zeros(len(span)), where=span > 0)
        return self.hazards[:, before] * (1 - share) + self.hazards[:, after] * share

    def risk(
        self, scores: np.ndarray, horizon: float, entry: np.ndarray | None = None
    ) -> np.ndarray:
        """The chance of the event by the horizon, for scores that are cause x subject.

        It runs from each subject's `entry`, and is NaN if that is outside the times or too late.
        """
        passed = self.hazards[:, self.times <= horizon]
        steps = np.column_stack([passed, self.at(np.array([horizon]))])
        count = STEPS_TO_REPORT if self.has_competing_events else 1
        if steps.shape[1] > count + 1:
            steps = steps[:, np.linspace(0, steps.shape[1] - 1, count + 1).astype(np.intp)]
        if entry is None:
            return cumulative_incidence(steps, scores)
        is_covered = (self.times[0] <= entry) & (entry <= horizon)
        at_entry = self.at(np.where(is_covered, entry, horizon))
        return np.where(is_covered, cumulative_incidence(steps, scores, at_entry), np.nan)


def _number_blocks(stretch: np.ndarray) -> np.ndarray:
    """Put sorted events in blocks of five or more within each stretch. Those of none get -1."""
    least = max(FEWEST_EVENTS, len(stretch) // MOST_MEAN_TIMES)
    _, first, stretch, size = np.unique(stretch, True, True, True)
    blocks = size // least
    place = np.arange(len(stretch)) - first[stretch]
    within = place * blocks[stretch] // size[stretch]
    return np.where(blocks[stretch] > 0, (blocks.cumsum() - blocks)[stretch] + within, -1)


def cumulative_hazard(
    cox: Cox, score: np.ndarray, times: np.ndarray, side: str = "right"
) -> np.ndarray:
    """H(t), the sum of v / S over the draws up to t, at a score of 0. "left" stops just before."""
    order = np.argsort(cox.slot_time, kind="stable")  # Strata, if any, are averaged.
    passed = np.searchsorted(cox.slot_time[order], times, "left" if side == "left" else "right") - 1
    total = np.cumsum(cox.baseline_hazard(score)[order]) / np.count_nonzero(cox.draws.opens)
    return total[np.maximum(passed, 0)]


def incidence_steps(own: Cox, other: Cox, scores: np.ndarray, horizon: float) -> np.ndarray:
    """Cause x step: both hazards at the ends of twenty steps with equal numbers of events."""
    events = np.sort(np.concatenate([cox.slot_time[cox.draws.slot] for cox in (own, other)]))
    events = np.append(-np.inf, events[events <= horizon])
    ends = events[np.linspace(0, len(events) - 1, STEPS_TO_RANK + 1).astype(np.intp)]
    pairs = zip((own, other), scores, strict=True)
    return np.array([cumulative_hazard(cox, score, ends) for cox, score in pairs])


def cumulative_incidence(
    hazards: np.ndarray, scores: np.ndarray, at_entry: np.ndarray | None = None
) -> np.ndarray:
    """The risk by the last step, from `hazards` (cause x step) and `scores` (cause x subject).

    `at_entry` (cause x subject) are the hazards that had passed before each subject entered.
    """
    at_entry = np.zeros(scores.shape) if at_entry is None else at_entry
    arrays = hazards, np.exp(np.minimum(scores, 600.0)), at_entry  # which cannot overflow
    return _sum_over_steps(*(np.ascontiguousarray(each, np.float64) for each in arrays))


@kernel
def _sum_over_steps(hazards: np.ndarray, relative: np.ndarray, at_entry: np.ndarray) -> np.ndarray:
    risk = np.zeros(relative.shape[1])
    for row in range(len(risk)):
        if np.isnan(relative[0, row] + relative[1, row]):
            risk[row] = np.nan
            continue
        free = 1.0
        for step in range(1, hazards.shape[1]):
            own = max(hazards[0, step] - max(hazards[0, step - 1], at_entry[0, row]), 0.0)
            other = max(hazards[1, step] - max(hazards[1, step - 1], at_entry[1, row]), 0.0)
            own, other = own * relative[0, row], other * relative[1, row]
            if own + other > 0:
                leaving = -np.expm1(-own - other) * free
                risk[row] += leaving * (own / (own + other))
                free -= leaving
    return risk
