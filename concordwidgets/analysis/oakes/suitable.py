"""What suits a regression on a dataset, for a form that offers nothing else."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.adjustment import read_adjustment
from concordwidgets.analysis.oakes.inputs import (
    levels_of,
    list_names,
    read_measurements,
    read_predictors,
)
from concordwidgets.analysis.oakes.transforms import TRANSFORMS
from concordwidgets.data import layout
from concordwidgets.data.imputed import observed_data
from concordwidgets.data.messages import as_entered
from concordwidgets.engine.oakes.distributions import DISTRIBUTIONS
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.engine.oakes.regression import find_obstacle
from concordwidgets.engine.oakes.sample import OakesSample, Recipe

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
        data = observed_data(data)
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
    values = np.unique(read_measurements(observed_data(data), response, "response")[0])
    if len(values := values[~np.isnan(values)]) != 2:
        return []
    levels = levels_of(data, response)
    return [levels[int(value)] if levels else as_entered(value) for value in values]


def families(data: xr.Dataset, response: Any) -> list[str]:
    """The models that suit a response, the most usual first."""
    if values := two_values(data, response):
        return ["binomial", "gaussian", *(["poisson"] if values == [0, 1] else [])]
    y = read_measurements(observed_data(data), response, "response")[0]
    is_count = not ((y < 0) | (y % 1 > 0)).any()
    return ["gaussian", "poisson"] if is_count else ["gaussian"]


class Obstacles(NamedTuple):
    """Why each of the methods and distributions that cannot fit a regression cannot."""

    methods: dict[str, str]
    distributions: dict[str, str]


def find_obstacles(data: xr.Dataset, arguments: Mapping[str, Any]) -> Obstacles:
    """Check the subjects of the one regression that `cw.oakes(data, **arguments)` would fit."""
    data, family = observed_data(data), arguments.get("family", "gaussian")
    names, transform = list_names(arguments["predictors"]), arguments.get("transform")
    covariates = [name for name in list_names(arguments.get("covariates")) if name not in names]
    y = read_measurements(data, arguments["responses"], "response")[0]
    x, flags = map(np.array, read_predictors(data, names))
    blank = np.isnan(y) | np.isnan(x).any(axis=0)
    coded = [name for name in list_names(arguments.get("categorical")) if name in covariates]
    # Curves would change nothing that is checked here.
    terms = read_adjustment(data, covariates, arguments.get("strata"), coded, {}, blank)
    for values, name in zip(x, names, strict=True):
        if logged := transform.get(name) if isinstance(transform, Mapping) else transform:
            values[~blank] = TRANSFORMS[logged].of(values[~blank], name)
    rows = np.flatnonzero(terms.present & ~np.any([blank, *terms.censored.values()], axis=0))
    censoring = np.sign(flags).astype(np.int8)
    sample = OakesSample(x.astype(float), censoring, y, terms.z, terms.strata, terms.indicators)
    sample = sample.take(rows)

    def check(name: str, distribution: str = "normal") -> str:
        return find_obstacle(sample, Recipe(name, family, distribution=distribution))

    methods = {name: why for name in METHODS if (why := check(name))}
    if "likelihood" in methods:
        return Obstacles(methods, {})
    return Obstacles(methods, {x: why for x in DISTRIBUTIONS if (why := check("likelihood", x))})
