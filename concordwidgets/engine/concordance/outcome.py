"""An outcome and its study design, sorted once for use with every marker."""

from dataclasses import dataclass

import numpy as np

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.sorting import sort_rows
from concordwidgets.runtime.status import COMPETING, EVENT


@dataclass(frozen=True)
class SortedOutcome:
    """Arrays run over positions: the subjects who have the outcome, by stratum and then time.

    At a tied time competing events come first, then events, then censorings.
    """

    subject: np.ndarray
    position: np.ndarray  # by subject; -1 for those without the outcome
    time: np.ndarray
    status: np.ndarray
    events: np.ndarray  # the positions of the events, in order of time
    step: np.ndarray  # numbers the runs of equal stratum, time and status
    level: np.ndarray  # see `_levels`
    weight: np.ndarray
    stratum: np.ndarray
    starts: np.ndarray  # each stratum's first position, and the end of the last
    group: np.ndarray  # the censoring group
    groups: int
    has_strata: bool
    has_groups: bool
    unit: np.ndarray
    sampling: Sampling


def sort_outcome(
    time: np.ndarray,
    status: np.ndarray,
    sampling: Sampling,
    strata: np.ndarray | None = None,
    censoring_groups: np.ndarray | None = None,
) -> SortedOutcome:
    """Sort one outcome. A NaN time, or a sampling weight of zero, leaves a subject out."""
    if sampling.weight is not None:
        time = np.where(sampling.weight > 0, time, np.nan)
    order, rank = sort_rows(time[None], (EVENT - status)[None])
    size = len(time) - int(np.count_nonzero(np.isnan(time)))
    subject, step = order[0, :size].astype(np.intp), rank[0, :size]
    events = subject[status[subject] == EVENT]

    stratum, starts = np.zeros(size, np.uint32), np.array([0, size])
    if strata is not None and size:
        regroup = np.argsort(strata[subject], kind="stable")
        subject, step = subject[regroup], step[regroup]
        stratum = _number_runs(strata[subject])
        step = _number_runs(step) + stratum
        starts = np.concatenate([[0], np.cumsum(np.bincount(stratum))])

    group, groups = np.zeros(size, np.uint32), 1
    if censoring_groups is not None and size:
        group = np.unique(censoring_groups[subject], return_inverse=True)[1].astype(np.uint32)
        groups = int(group.max()) + 1

    position = np.full(len(time), -1, np.int32)
    position[subject] = np.arange(size, dtype=np.int32)
    status = status[subject]
    return SortedOutcome(
        subject=subject,
        position=position,
        time=time[subject],
        status=status,
        events=position[events],
        step=step,
        level=_levels(step, status),
        weight=np.ones(size) if sampling.weight is None else sampling.weight[subject],
        stratum=stratum,
        starts=starts,
        group=group,
        groups=groups,
        has_strata=strata is not None,
        has_groups=censoring_groups is not None,
        unit=sampling.unit[subject],
        sampling=sampling,
    )


def _levels(step: np.ndarray, status: np.ndarray) -> np.ndarray:
    """Two orderings, in which an event's partners are the subjects at a higher level.

    The first row counts the event times that a subject outlived. The second, which is there only
    with competing events, runs backward in time, to reach the competing events before an event.
    """
    competing = status == COMPETING
    level = np.zeros((1 + bool(competing.any()), len(step)), np.uint32)
    ends_event_time = (status[:-1] == EVENT) & (step[1:] != step[:-1])
    level[0, 1:] = np.cumsum(ends_event_time, dtype=np.uint32)
    if len(level) > 1:
        level[1] = np.cumsum(competing[::-1])[::-1]
    return level


def _number_runs(values: np.ndarray) -> np.ndarray:
    return np.cumsum(np.diff(values, prepend=values[0]) != 0, dtype=np.uint32)
