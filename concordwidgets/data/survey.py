"""A survey's design, as a dataset holds it.

Each subject has coordinates for its weight, its stratum and its unit's number in that stratum. The
number of units in every stratum is an attr, so the whole design outlives any choice of subjects.
"""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.messages import quote_all
from concordwidgets.runtime.errors import InputError, Remedy

WEIGHT, STRATUM, UNIT = "survey_weight", "survey_stratum", "survey_unit"
OWN_WEIGHT = "survey_own_weight"  # on biomarker: the coordinate with its weights, or ""
REBUILD = Remedy("build the dataset again from the survey's whole table")


@dataclass(frozen=True)
class WholeSurvey:
    """The design of the whole survey, and the place in it of each subject who is left."""

    weight: np.ndarray  # of each subject; zero for one who is outside the sample
    unit: np.ndarray  # each subject's sampling unit, numbered from 0 across the strata
    stratum_of_unit: np.ndarray  # for every unit of the survey, also those left with no subject
    marker_weights: dict[Any, np.ndarray]  # by marker, for those measured on a subsample
    columns: dict[str, Any]  # the user's names for "weights", "strata", "psu", "marker_weights"

    @property
    def units(self) -> int:
        return len(self.stratum_of_unit)


def survey_of(data: xr.Dataset) -> WholeSurvey | None:
    """The dataset's survey design, or None if it has none."""
    variables, held = data.variables, design_variables(data)
    if not held:
        return None
    if not {WEIGHT, STRATUM, UNIT} <= held or "survey" not in variables[UNIT].attrs:
        raise InputError("Part of the survey design was removed from the dataset.", REBUILD)
    record = json.loads(variables[UNIT].attrs["survey"])
    sizes = np.array(record["units"])
    labels = np.asarray(variables[STRATUM].values, object)
    stratum = pd.Index(record["strata"], dtype=object).get_indexer(pd.Index(labels, dtype=object))
    number = variables[UNIT].values
    strange = (stratum < 0) | ~(number < sizes[stratum])
    if not strange.any():
        unit = (np.cumsum(sizes) - sizes)[stratum] + number.astype(np.int64)
        if record["columns"]["psu"] is None:
            strange = np.bincount(unit)[unit] > 1
    if strange.any():
        raise InputError(
            f"The subjects {quote_all(data['subject'].values[strange])} have no place in this "
            "survey's design, as happens when two datasets are put together.",
            REBUILD,
        )

    own = {}
    if OWN_WEIGHT in variables:
        markers, sources = (variables[x].values.ravel().tolist() for x in ("biomarker", OWN_WEIGHT))
        own = {m: source for m, source in zip(markers, sources, strict=True) if source}
    if not set(own.values()) <= held:
        raise InputError("A marker's own survey weights were removed from the dataset.", REBUILD)
    weights = {name: np.asarray(variables[name].values, float) for name in {WEIGHT, *own.values()}}
    own_columns = {marker: variables[source].attrs["survey"] for marker, source in own.items()}
    return WholeSurvey(
        weights[WEIGHT],
        unit,
        np.repeat(np.arange(len(sizes)), sizes),
        {marker: weights[source] for marker, source in own.items()},
        {**record["columns"], "marker_weights": own_columns},
    )


def design_variables(data: xr.Dataset) -> set[Hashable]:
    """The variables that hold the design. A covariate may have one of their names."""
    named = {
        name: variable.attrs
        for name, variable in data.variables.items()
        if str(name).startswith((WEIGHT, STRATUM, UNIT)) and "covariate" not in variable.attrs
    }
    marked = {name for name, attrs in named.items() if "survey" in attrs}
    return marked or ({WEIGHT, STRATUM, UNIT} if {WEIGHT, STRATUM, UNIT} <= set(named) else set())
