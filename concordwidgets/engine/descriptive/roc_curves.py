"""ROC curves of several markers at once.

Each subject has a factor: its weight over the chance that its status is known. It is zero for one
who is neither a case nor a control. Markers come turned so that cases tend to be higher.
"""

import numpy as np

from concordwidgets.engine.descriptive.classes import Bounds
from concordwidgets.runtime.compiled import kernel

SAME_RATE = 1e-13  # Two false positive rates this close differ by round-off.


def roc_curves(markers: Bounds, case: np.ndarray, control: np.ndarray) -> np.ndarray:
    """Give the corners, as (false, true positive rate) x marker x point, padded with NaN.

    All arguments are marker x subject. Let a be the share of the controls that are certainly above
    a case, and b the share that may be at or above it. The case's weight is added evenly between
    the false positive rates a and b. So ties make the usual diagonal, and the area is the AUC even
    where several limits leave the subjects in no single order.
    """
    by_low = np.argsort(-markers.low, axis=1)
    by_high = by_low if markers.high is markers.low else np.argsort(-markers.high, axis=1)
    most = 4 * (np.count_nonzero(case, axis=1).max() + 1)
    corners = np.full((len(case), most, 2), np.nan)
    longest = _trace_all(markers.low, markers.high, by_low, by_high, case, control, corners)
    return corners[:, :longest].transpose(2, 0, 1).copy()


@kernel
def _trace_all(
    low: np.ndarray,
    high: np.ndarray,
    by_low: np.ndarray,
    by_high: np.ndarray,
    case: np.ndarray,
    control: np.ndarray,
    corners: np.ndarray,
) -> int:
    longest, rate = 0, np.empty((2, low.shape[1]))
    for m in range(len(low)):
        _share_above(high[m], by_high[m], low[m], by_low[m], control[m], False, rate[0])
        _share_above(low[m], by_low[m], high[m], by_high[m], control[m], True, rate[1])
        longest = max(longest, _trace(rate[0], by_high[m], rate[1], by_low[m], case[m], corners[m]))
    return longest


@kernel
def _share_above(
    own: np.ndarray,
    own_order: np.ndarray,
    other: np.ndarray,
    other_order: np.ndarray,
    control: np.ndarray,
    or_equal: bool,
    share: np.ndarray,
) -> None:
    """Write, for each subject, the share of the controls whose `other` is above its `own`."""
    total, passed, place = control.sum(), 0.0, 0
    for subject in own_order:
        while place < len(other):
            value = other[other_order[place]]
            if value < own[subject] or (value == own[subject] and not or_equal):
                break
            passed += control[other_order[place]]
            place += 1
        share[subject] = min(passed / total, 1.0)


@kernel
def _trace(
    start: np.ndarray,
    by_start: np.ndarray,
    stop: np.ndarray,
    by_stop: np.ndarray,
    case: np.ndarray,
    corners: np.ndarray,
) -> int:
    """Walk from (0, 0) to (1, 1), with each case rising from its `start` to its `stop`.

    Give the number of corners that were written.
    """
    total, size = case.sum(), len(case)
    started = stopped = rising = count = 0
    rate = height = slope = 0.0
    while True:
        jump = 0.0
        while started < size:
            k = by_start[started]
            if case[k] > 0:
                if start[k] > rate + SAME_RATE:
                    break
                if stop[k] > start[k] + SAME_RATE:
                    slope, rising = slope + case[k] / total / (stop[k] - start[k]), rising + 1
                else:
                    jump += case[k] / total
            started += 1
        while stopped < size:
            k = by_stop[stopped]
            if case[k] > 0 and stop[k] > start[k] + SAME_RATE:
                if stop[k] > rate + SAME_RATE:
                    break
                slope, rising = slope - case[k] / total / (stop[k] - start[k]), rising - 1
            stopped += 1

        corners[count, 0], corners[count, 1] = rate, min(height, 1.0)
        count += 1
        if jump > 0:
            height += jump
            corners[count, 0], corners[count, 1] = rate, min(height, 1.0)
            count += 1
        if rate == 1.0:
            return count
        following = start[by_start[started]] if started < size else 1.0
        if stopped < size:
            following = min(following, stop[by_stop[stopped]])
        if following > 1.0 - SAME_RATE:
            following = 1.0
        if rising:
            height += slope * (following - rate)
        else:
            slope = 0.0
        rate = following
