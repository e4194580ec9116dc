"""An outcome and its study design, sorted once for use with every marker."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.sorting import sort_rows
from concordwidgets.runtime.compiled import kernel
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT


class SortedOutcome(NamedTuple):
    """Arrays run over positions: the subjects who have the outcome, by stratum and then time.

    At a tied time competing events come first, then events, then censorings. A subject who entered
    late has a second position, censored at its entry and with its weight negated.
    """

    subject: np.ndarray
    position: np.ndarray  # by subject; -1 for those without the outcome
    entry_position: np.ndarray  # likewise, and empty without delayed entry
    time: np.ndarray
    status: np.ndarray
    events: np.ndarray  # the positions of the events, in order of time
    level: np.ndarray  # see `_set_levels`
    weight: np.ndarray
    stratum: np.ndarray
    starts: np.ndarray  # each stratum's first position, and the end of the last
    group: np.ndarray  # the censoring group
    groups: int
    has_strata: bool
    has_groups: bool
    unit: np.ndarray
    sampling: Sampling

    @property
    def has_entry(self) -> bool:
        return len(self.entry_position) > 0


def sort_outcome(
    time: np.ndarray,
    status: np.ndarray,
    sampling: Sampling,
    strata: np.ndarray | None = None,
    censoring_groups: np.ndarray | None = None,
    entry: np.ndarray | None = None,
) -> SortedOutcome:
    """Sort one outcome. A NaN time, or a sampling weight of zero, leaves a subject out."""
    if sampling.weight is not None:
        time = np.where(sampling.weight > 0, time, np.nan)
    subjects = len(time)
    if entry is not None:
        matters = ~np.isnan(time) & (entry >= np.fmin.reduce(time[status == EVENT], initial=np.inf))
        time = np.concatenate([time, np.where(matters, entry, np.nan)])
        status = np.concatenate([status, np.full(subjects, CENSORED, status.dtype)])
    order, rank = sort_rows(time[None], (EVENT - status)[None])
    size = len(time) - int(np.count_nonzero(np.isnan(time)))
    row, step = order[0, :size].astype(np.intp), rank[0, :size]
    events = row[status[row] == EVENT]

    stratum, starts = np.zeros(size, np.uint32), np.array([0, size])
    if strata is not None and size:
        regroup = np.argsort(_smallest_type(strata).take(row, mode="wrap"), kind="stable")
        row, step = row[regroup], step[regroup]
        stratum = _number_runs(strata.take(row, mode="wrap"))
        step = _number_runs(step) + stratum
        starts = np.concatenate([[0], np.cumsum(np.bincount(stratum))])
    subject = row if entry is None else row % subjects

    group, groups = np.zeros(size, np.uint32), 1
    if censoring_groups is not None and size:
        group = np.unique(censoring_groups[subject], return_inverse=True)[1].astype(np.uint32)
        groups = int(group.max()) + 1

    position = np.full(len(time), -1, np.int32)
    position[row] = np.arange(size, dtype=np.int32)
    weight = np.ones(size) if sampling.weight is None else sampling.weight[subject]
    if entry is not None:
        weight[row >= subjects] *= -1
    status = status[row]
    level = np.zeros((2 if COMPETING in status else 1, size), np.uint32)
    _set_levels(step, status, level)
    return SortedOutcome(
        subject=subject,
        position=position[:subjects],
        entry_position=position[subjects:],
        time=time[row],
        status=status,
        events=position[events],
        level=level,
        weight=weight,
        stratum=stratum,
        starts=starts,
        group=group,
        groups=groups,
        has_strata=strata is not None,
        has_groups=censoring_groups is not None,
        unit=sampling.unit[subject],
        sampling=sampling,
    )


@kernel
def _set_levels(step: np.ndarray, status: np.ndarray, level: np.ndarray) -> None:
    """From the numbers of the runs of equal stratum, time and status: two orderings, in each of
    which an event's partners are the subjects at a higher level.

    The first row counts the event times that a subject outlived. The second, which is there only
    with competing events, runs backward in time, to reach the competing events before an event.
    """
    outlived = competing = 0
    for k in range(1, len(step)):
        outlived += (status[k - 1] == EVENT) & (step[k] != step[k - 1])
        level[0, k] = outlived
    if len(level) > 1:
        for k in range(len(step) - 1, -1, -1):
            competing += status[k] == COMPETING
            level[1, k] = competing


def _smallest_type(codes: np.ndarray) -> np.ndarray:
    """NumPy sorts numbers of one or two bytes in linear time."""
    return codes.astype(np.min_scalar_type(codes.max()))


def _number_runs(values: np.ndarray) -> np.ndarray:
    return np.cumsum(np.diff(values, prepend=values[0]) != 0, dtype=np.uint32)
