"""How far the data support an analysis. Neither rule looks at a marker."""

import numpy as np

from concordwidgets.engine.concordance.notes import FEWEST_AT_RISK
from concordwidgets.engine.concordance.outcome import SortedOutcome
from concordwidgets.engine.concordance.terms import EARLIER
from concordwidgets.runtime import lanes
from concordwidgets.runtime.compiled import kernel

NEAR_THE_MOST = 0.95
# A marker's own subjects stop before the shared horizon only if they keep less than this there.
TOO_FEW_KEPT = 0.5


@kernel
def sound_horizon(time: np.ndarray, events: np.ndarray, totals: np.ndarray) -> tuple[float, float]:
    """The last event time at which the effective number of events is near its largest.

    That number is E(t) = (sum w)^2 / sum w^2 over the events up to t, where w is the weight of an
    event's pairs in `totals`. Gives that time, or infinity if it cuts no pair, and the share of
    the largest E that is left without the cut.
    """
    horizon, most, effective, weights, squares, gained = np.inf, 0.0, 0.0, 0.0, 0.0, 0.0
    for place in range(len(events)):
        k, w = events[place], 0.0
        for term in range(len(totals)):
            w += totals[term, k, EARLIER]
        weights, squares, gained = weights + w, squares + w * w, gained + w
        if place + 1 == len(events) or time[events[place + 1]] > time[k]:
            effective = lanes.if_positive(squares, weights * weights / squares, 0.0)
            most = lanes.if_positive(effective - most, effective, most)
            if_gained = lanes.if_positive(NEAR_THE_MOST * most - effective, horizon, time[k])
            horizon, gained = lanes.if_positive(gained, if_gained, horizon), 0.0
    horizon = lanes.if_positive(NEAR_THE_MOST * most - effective, horizon, np.inf)
    return horizon, lanes.if_positive(most, effective / most, 1.0)


def last_supported_time(outcome: SortedOutcome, weight: np.ndarray) -> tuple[float, int]:
    """The last time at which every censoring curve has five at risk.

    Also gives the position of a subject of the curve that runs short first.
    """
    present = np.flatnonzero(weight)
    if not len(present):
        return -np.inf, -1
    curve = (outcome.stratum * outcome.groups + outcome.group)[present]
    sizes = np.bincount(curve)
    sizes = sizes[sizes > 0]
    by_curve, ends = present[np.argsort(curve, kind="stable")], np.cumsum(sizes)
    if sizes.min() < FEWEST_AT_RISK:
        return -np.inf, int(by_curve[ends[sizes.argmin()] - 1])
    fifth_last = by_curve[ends - FEWEST_AT_RISK]
    shortest = int(fifth_last[outcome.time[fifth_last].argmin()])
    return float(outcome.time[shortest]), shortest


def events_by(outcome: SortedOutcome, weight: np.ndarray, time: float) -> int:
    events = outcome.events
    return int(np.count_nonzero((outcome.time[events] <= time) & (weight[events] > 0)))
