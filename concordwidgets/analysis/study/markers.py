"""Some or all of a dataset's markers, in memory."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from concordwidgets.analysis.study.study import Study
from concordwidgets.engine.concordance.markers import SortedMarkers, sort_markers


@dataclass(frozen=True)
class Markers:
    values: np.ndarray  # subject x marker, as in a dataset
    censoring: np.ndarray | None
    direction: np.ndarray  # marker x outcome, as declared
    complete: np.ndarray | None  # the subjects with every marker, if only they count

    @classmethod
    def of(cls, data: xr.Dataset, study: Study) -> "Markers":
        values, censoring = data.variables["marker"].values, data.variables.get("marker_censoring")
        complete = ~np.isnan(values.max(axis=1)) if study.options.missing == "complete" else None
        sides = None if censoring is None else censoring.values
        return cls(values, sides, study.direction, complete)

    def __len__(self) -> int:
        return len(self.direction)

    def __getitem__(self, chosen: np.ndarray | slice | list[int]) -> "Markers":
        censoring = None if self.censoring is None else self.censoring[:, chosen]
        return Markers(self.values[:, chosen], censoring, self.direction[chosen], self.complete)

    def beside(self, others: "Markers") -> "Markers":
        sides = [each.censoring for each in (self, others) if each.censoring is not None]
        values, direction = [self.values, others.values], [self.direction, others.direction]
        censoring = np.hstack(sides) if sides else None
        return Markers(np.hstack(values), censoring, np.vstack(direction), self.complete)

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

    def sorted(self, subjects: np.ndarray | slice) -> SortedMarkers:
        return sort_markers(*self.rows(subjects))
