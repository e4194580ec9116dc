"""What Fine and Gray's model adds to Cox's risk sets: the subjects who had a competing event.

A subject whose competing event came at T stays in each later risk set, at time t, with the share
G(t-) / G(T-), where G is the chance of being still uncensored. That is a factor of the time and a
factor of the subject, so the products with A (see cox.py) gain one running sum each: forward in
time for a risk set, and backward for a subject. G counts as fixed. Each censoring group of each
stratum has its own.

References
----------
Fine and Gray (1999), JASA 94, 496-509. Geskus (2011), Biometrics 67, 39-49.
"""

from typing import NamedTuple, Self

import numpy as np

from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT


class CompetingRows(NamedTuple):
    """The two factors of G(t-) / G(T-). All three arrays are empty in Cox's own model."""

    carried: np.ndarray  # by row: 1 / G(T-) after a competing event, and otherwise 0
    group: np.ndarray  # by row: its censoring group
    uncensored: np.ndarray  # slot x group: G(t-)

    def among(self, rows: np.ndarray) -> Self:
        """Keep the rows with these numbers. G stays as it is."""
        if not len(self.carried):
            return self
        return self._replace(carried=self.carried[rows], group=self.group[rows])


NO_COMPETING_ROWS = CompetingRows(np.empty(0), np.empty(0, np.uint32), np.empty((0, 0)))


def weigh_competing_rows(
    time: np.ndarray,
    status: np.ndarray,
    weight: np.ndarray,
    group: np.ndarray,
    slot: np.ndarray,
    opens: np.ndarray,
) -> CompetingRows:
    """Estimate G. `slot` is each row's last slot at risk, and `opens` marks each new stratum."""
    stratum = np.cumsum(opens)[slot]
    order = np.lexsort((status == CENSORED, time, stratum))  # At a tied time events come first.
    group = group.astype(np.uint32)
    carried, uncensored = np.zeros(len(time)), np.zeros((len(opens), int(group.max()) + 1))
    starts = np.flatnonzero(np.diff(stratum[order], prepend=-1, append=-1))
    _follow_censoring(order, starts, status, weight, group, slot, carried, uncensored)
    return CompetingRows(carried, group, uncensored)


@kernel
def _follow_censoring(
    order: np.ndarray,
    starts: np.ndarray,
    status: np.ndarray,
    weight: np.ndarray,
    group: np.ndarray,
    slot: np.ndarray,
    carried: np.ndarray,
    uncensored: np.ndarray,
) -> None:
    """Run Kaplan and Meier's product over the censorings, and note G at each event of any kind."""
    groups = uncensored.shape[1]
    for stratum in range(len(starts) - 1):
        rows = order[starts[stratum] : starts[stratum + 1]]
        at_risk, curve = np.zeros(groups), np.ones(groups)
        for row in rows:
            at_risk[group[row]] += weight[row]
        for row in rows:
            own = group[row]
            if status[row] == EVENT:
                for each in range(groups):
                    uncensored[slot[row], each] = curve[each]
            elif weight[row] > 0 and status[row] == COMPETING:
                carried[row] = 1 / curve[own]
            elif weight[row] > 0:
                curve[own] *= max(1 - weight[row] / at_risk[own], 0.0)
            at_risk[own] -= weight[row]


@kernel
def add_to_risk_sets(
    by_row: np.ndarray,
    leaves: np.ndarray,
    opens: np.ndarray,
    competing: CompetingRows,
    by_slot: np.ndarray,
) -> None:
    """Add to each slot's sum the rows whose competing event came before it."""
    carried, group, uncensored = competing
    joining = np.zeros(uncensored.shape)
    for row in range(len(leaves)):
        joining[leaves[row] >> 1, group[row]] += by_row[row] * carried[row]
    for each in range(uncensored.shape[1]):
        so_far = 0.0
        for slot in range(len(opens)):
            if opens[slot]:
                so_far = 0.0
            by_slot[slot] += so_far * uncensored[slot, each]
            so_far += joining[slot, each]


@kernel
def add_to_follow_up(
    by_slot: np.ndarray,
    leaves: np.ndarray,
    opens: np.ndarray,
    competing: CompetingRows,
    by_row: np.ndarray,
) -> None:
    """Add to each row's sum the slots that came after its competing event."""
    carried, group, uncensored = competing
    later = np.empty(uncensored.shape)
    for each in range(uncensored.shape[1]):
        to_come = 0.0
        for slot in range(len(opens) - 1, -1, -1):
            later[slot, each] = to_come
            to_come = 0.0 if opens[slot] else to_come + by_slot[slot] * uncensored[slot, each]
    for row in range(len(leaves)):
        by_row[row] += carried[row] * later[leaves[row] >> 1, group[row]]
