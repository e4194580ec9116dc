"""What suits a regression on a dataset, for a form that offers nothing else."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.inputs import levels_of, measured
from concordwidgets.data import layout
from concordwidgets.data.messages import plain

# The methods that are worth setting beside a fit, by whether the predictor has just one limit.
# Then the tail-free fit is complete case again, and Kaplan-Meier substitutes the limit.
RIVALS = {
    False: ("complete_case", "tail_free", "kaplan_meier"),
    True: ("complete_case", "likelihood"),
}


class Sides(NamedTuple):
    """The markers and outcomes that may stand on each side of the model."""

    predictors: list[Any]  # all but the outcomes with delayed entry
    censored: list[Any]  # those of the predictors that are
    responses: list[Any]  # all that are not censored

    @classmethod
    def of(cls, data: xr.Dataset) -> "Sides":
        markers, outcomes = (data[dim].values.tolist() for dim in ("biomarker", "outcome"))
        limited = np.zeros(len(markers), bool)
        if "marker_censoring" in data:
            limited = (abs(data["marker_censoring"]) == 1).any("subject").values
        timed = data["kind"].values == layout.TIME_TO_EVENT
        named = list(zip([*outcomes, *markers], [*timed, *limited], strict=True))
        entering = zip(outcomes, layout.entry_times(data), strict=True)
        delayed = {name for name, entry in entering if entry is not None}
        return cls(
            [*markers, *(name for name in outcomes if name not in delayed)],
            [name for name, is_censored in named if is_censored and name not in delayed],
            [name for name, is_censored in named if not is_censored],
        )


def two_values(data: xr.Dataset, response: Any) -> list[Any]:
    """The labels of a response that could be a yes/no; otherwise empty."""
    values = np.unique(measured(data, response, "response")[0])
    if len(values := values[~np.isnan(values)]) != 2:
        return []
    levels = levels_of(data, response)
    return [levels[int(value)] if levels else plain(value) for value in values]


def families(data: xr.Dataset, response: Any) -> list[str]:
    """Linear for any response, logistic for one of two values, and Poisson for a count."""
    y = measured(data, response, "response")[0]
    is_count = not ((y < 0) | (y % 1 > 0)).any()
    suits = {"gaussian": True, "binomial": two_values(data, response), "poisson": is_count}
    return [family for family in suits if suits[family]]
