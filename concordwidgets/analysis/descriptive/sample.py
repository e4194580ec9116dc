"""Who is described, and with what weight."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.design import recorded_design, sampling_of
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.survey import survey_of
from concordwidgets.engine.inference.sampling import Sampling


class Described:
    """The design of the subjects who are `present`, less those whose weight is zero."""

    def __init__(
        self, data: xr.Dataset, present: np.ndarray, weights: Any = None, cluster: Any = None
    ) -> None:
        self._sampling = whole = sampling_of(data, present, weights, cluster)
        self.present = present if whole.weight is None else whole.weight > 0
        survey = survey_of(data)
        self._own_weights = survey.marker_weights if survey else {}
        self.columns = [*as_list(weights), *as_list(cluster)]  # which describe nobody
        if survey:
            parts = (survey.columns[part] for part in ("weights", "strata", "psu"))
            self.columns = [name for names in parts for name in as_list(names)]
            self.columns += survey.columns["marker_weights"].values()
        self.recorded: dict[str, Any] = recorded_design(data, whole, self.present) | {
            "weights": as_list(weights),
            "cluster": as_list(cluster),
            "subgroup": data.attrs.get("subgroup"),
        }

    def sampling(self, marker: Any = None) -> Sampling:
        """A marker that a survey measured on a subsample has weights of its own."""
        if marker not in self._own_weights:
            return self._sampling
        return replace(self._sampling, weight=self._own_weights[marker] * self.present)
