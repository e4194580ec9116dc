"""Some or all of a dataset's markers, in memory."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from concordwidgets.analysis.study.study import Study
from concordwidgets.engine.concordance.markers import Pattern, SortedMarkers, sort_markers


@dataclass(frozen=True)
class Markers:
    values: np.ndarray  # subject x marker, as in a dataset
    censoring: np.ndarray | None
    direction: np.ndarray  # marker x outcome, as declared
    complete: np.ndarray | None  # the subjects with every marker, if only they count
    numbers: np.ndarray  # where the markers stand in the dataset

    @classmethod
    def of(cls, data: xr.Dataset, study: Study) -> "Markers":
        values, censoring = data.variables["marker"].values, data.variables.get("marker_censoring")
        complete = ~np.isnan(values.max(axis=1)) if study.options.missing == "complete" else None
        sides = None if censoring is None else censoring.values
        return cls(values, sides, study.direction, complete, np.arange(values.shape[1]))

    def __len__(self) -> int:
        return len(self.direction)

    def __getitem__(self, chosen: np.ndarray | slice | list[int]) -> "Markers":
        censoring = None if self.censoring is None else self.censoring[:, chosen]
        direction, numbers = self.direction[chosen], self.numbers[chosen]
        return Markers(self.values[:, chosen], censoring, direction, self.complete, numbers)

    def beside(self, others: "Markers") -> "Markers":
        sides = [each.censoring for each in (self, others) if each.censoring is not None]
        values, direction = [self.values, others.values], [self.direction, others.direction]
        censoring = np.hstack(sides) if sides else None
        numbers = np.concatenate([self.numbers, others.numbers])
        return Markers(np.hstack(values), censoring, np.vstack(direction), self.complete, numbers)

    def rows(self, subjects: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray | None]:
        """Marker x subject: the values, and on which side of its value each subject lies."""
        values = self.values[subjects].T
        if self.complete is not None:  # The others are absent, so all markers share one pattern.
            values = np.where(self.complete[subjects], values, np.nan)
        if self.censoring is None:
            return values, None
        side = np.where(np.isnan(values), 0, np.nan_to_num(self.censoring[subjects].T))
        if not np.isin(side, (-1, 0, 1)).all():
            raise ValueError("marker_censoring must be -1 (below the value), 0 or +1 (above it).")
        return values, side.astype(np.int8, order="C")

    def sort_within(self, study: Study, subjects: np.ndarray | slice) -> SortedMarkers:
        """Sort each marker among these subjects. One of a survey's subsample gets its weights."""
        in_order = sort_markers(*self.rows(subjects))
        if study.subsamples is None:
            return in_order
        of_marker = study.subsamples.of_marker[self.numbers]
        reweights = [ratio[subjects] for ratio in study.subsamples.reweight]
        patterns = []
        for pattern in in_order.patterns:
            for number in np.unique(of_marker[pattern.markers]):
                members = pattern.markers[of_marker[pattern.markers] == number]
                if number < 0:
                    patterns.append(Pattern(members, pattern.measured))
                else:
                    own = reweights[number]
                    patterns.append(Pattern(members, pattern.measured & (own > 0), own))
        return replace(in_order, patterns=patterns)
