"""A panel of markers, sorted and grouped by their patterns of missing values."""

from dataclasses import dataclass

import numpy as np

from concordwidgets.engine.sorting import sort_rows
from concordwidgets.runtime.threads import blocks, in_threads


@dataclass(frozen=True)
class Pattern:
    """Markers that were measured on the same subjects."""

    markers: np.ndarray  # in rising order
    measured: np.ndarray  # by subject
    reweight: np.ndarray | None = None  # by subject, in a survey's subsample: own weight / main

    def weights(self, also_measured: np.ndarray | None = None) -> np.ndarray:
        """What each subject's sampling weight is multiplied by."""
        measured = self.measured if also_measured is None else self.measured & also_measured
        return measured if self.reweight is None else measured * self.reweight


@dataclass(frozen=True)
class SortedMarkers:
    order: np.ndarray  # marker x place: the subjects from the lowest value to the highest
    rises: np.ndarray  # marker x place: False where the value is tied with the one before
    limits: dict[int, np.ndarray]  # by subject, for censored markers: -1 below, +1 above the value
    patterns: list[Pattern]

    def __len__(self) -> int:
        return len(self.order)

    def have_ties(self) -> np.ndarray:
        tied = np.count_nonzero(self.rises, axis=1) < self.rises.shape[1]
        tied[list(self.limits)] = True
        return np.asarray(tied)


def sort_markers(values: np.ndarray, censoring: np.ndarray | None = None) -> SortedMarkers:
    """Sort `values` (marker x subject) once, for use with every outcome."""
    count, subjects = values.shape
    order, rises = np.empty(values.shape, np.uint32), np.ones(values.shape, np.bool_)

    def sort(block: slice) -> None:
        side = None if censoring is None else censoring[block]
        order[block], rank = sort_rows(values[block], side)
        np.not_equal(rank[:, 1:], rank[:, :-1], out=rises[block, 1:])

    tasks = blocks(count, 100_000 // max(subjects, 1))
    list(in_threads(sort, tasks, worthwhile=len(tasks) > 1))

    limits = {}
    if censoring is not None:
        limits = {int(row): censoring[row] for row in np.flatnonzero(censoring.any(axis=1))}
    return SortedMarkers(order, rises, limits, patterns_of(values))


def patterns_of(values: np.ndarray) -> list[Pattern]:
    """Group the markers of `values` (marker x subject) by the subjects who have them."""
    if not np.isnan(values.max(initial=-np.inf)):
        return [Pattern(np.arange(len(values)), np.ones(values.shape[1], np.bool_))]
    measured = np.isnan(values, order="C")
    np.logical_not(measured, out=measured)
    members: dict[bytes, list[int]] = {}
    for marker, bits in enumerate(np.packbits(measured, axis=1)):
        members.setdefault(bits.tobytes(), []).append(marker)
    return [Pattern(np.array(markers), measured[markers[0]]) for markers in members.values()]
