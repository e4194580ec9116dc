"""An outcome and its study design, sorted once for use with every marker."""

from dataclasses import dataclass

import numpy as np

from concordwidgets.engine.sorting import sort_rows

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True)
class Design:
    """How each subject was sampled. Strata and censoring groups are numbered from 0."""

    unit: np.ndarray  # the independent unit: the subject's own number, or that of its cluster
    units: int
    clustered: bool = False
    weight: np.ndarray | None = None
    stratum: np.ndarray | None = None
    censoring_group: np.ndarray | None = None

    def caps_df(self, variance: str) -> bool:
        """Whether a few heavily weighted subjects may carry the variance, which lowers its df."""
        uneven = self.weight is not None or self.censoring_group is not None
        return uneven and variance == "jackknife"

    def of(self, subjects: np.ndarray) -> "Design":
        """The design of some subjects, with their units numbered anew in the same order."""
        unit = _renumber(self.unit[subjects])
        columns = (self.weight, self.stratum, self.censoring_group)
        chosen = (None if column is None else column[subjects] for column in columns)
        return Design(unit, int(unit.max()) + 1, self.clustered, *chosen)


@dataclass(frozen=True)
class SortedOutcome:
    """Arrays run over positions: the subjects who have the outcome, by stratum and then time.

    At a tied time competing events come first, then events, then censorings.
    """

    subject: np.ndarray
    position: np.ndarray  # by subject; -1 for those without the outcome
    time: np.ndarray
    status: np.ndarray
    step: np.ndarray  # numbers the runs of equal stratum, time and status
    level: np.ndarray  # term x position: see `_levels`
    weight: np.ndarray
    stratum: np.ndarray
    starts: np.ndarray  # each stratum's first position, and the end of the last
    group: np.ndarray  # the censoring group
    groups: int
    unit: np.ndarray
    cluster_in_stratum: np.ndarray | None
    design: Design


def sort_outcome(time: np.ndarray, status: np.ndarray, design: Design) -> SortedOutcome:
    """Sort one outcome. A NaN time, or a sampling weight of zero, leaves a subject out."""
    if design.weight is not None:
        time = np.where(design.weight > 0, time, np.nan)
    order, rank = sort_rows(time[None], (EVENT - status)[None])
    size = len(time) - int(np.count_nonzero(np.isnan(time)))
    subject, step = order[0, :size].astype(np.intp), rank[0, :size]

    stratum, starts = np.zeros(size, np.uint32), np.array([0, size])
    if design.stratum is not None and size:
        regroup = np.argsort(design.stratum[subject], kind="stable")
        subject, step = subject[regroup], step[regroup]
        stratum = _number_runs(design.stratum[subject])
        step = _number_runs(step) + stratum
        starts = np.concatenate([[0], np.cumsum(np.bincount(stratum))])

    group, groups = np.zeros(size, np.uint32), 1
    if design.censoring_group is not None and size:
        group = _renumber(design.censoring_group[subject])
        groups = int(group.max()) + 1

    position = np.full(len(time), -1, np.int32)
    position[subject] = np.arange(size, dtype=np.int32)
    status, unit = status[subject], design.unit[subject]
    return SortedOutcome(
        subject=subject,
        position=position,
        time=time[subject],
        status=status,
        step=step,
        level=_levels(step, status, groups),
        weight=np.ones(size) if design.weight is None else design.weight[subject],
        stratum=stratum,
        starts=starts,
        group=group,
        groups=groups,
        unit=unit,
        cluster_in_stratum=(
            _renumber(unit.astype(np.int64) * len(starts) + stratum) if design.clustered else None
        ),
        design=design,
    )


def _levels(step: np.ndarray, status: np.ndarray, groups: int) -> np.ndarray:
    """An event is comparable with exactly those subjects of its stratum at a higher level.

    There is one row for each term of the pair weight. That of each censoring group counts the
    event times that a subject outlived. That of competing events, if there are any, runs
    backward in time, since an event is compared with the competing events before it.
    """
    competing = status == COMPETING
    level = np.zeros((groups + bool(competing.any()), len(step)), np.uint32)
    ends_event_time = (status[:-1] == EVENT) & (step[1:] != step[:-1])
    level[:groups, 1:] = np.cumsum(ends_event_time, dtype=np.uint32)
    if len(level) > groups:
        level[groups] = np.cumsum(competing[::-1])[::-1]
    return level


def _number_runs(values: np.ndarray) -> np.ndarray:
    return np.cumsum(np.diff(values, prepend=values[0]) != 0, dtype=np.uint32)


def _renumber(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_inverse=True)[1].astype(np.uint32)
