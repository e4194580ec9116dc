"""The imputation model of one group of subjects, read from a dataset and checked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.data.layout import TIME_TO_EVENT, entry_times
from concordwidgets.data.messages import quote
from concordwidgets.data.survey import WholeSurvey, survey_of
from concordwidgets.engine.imputation.variables import (
    FEWEST_FOR_A_COLUMN,
    VALUES_FOR_A_COLUMN,
    Predictors,
    Variable,
    choose_predictors,
    covariate_variable,
    follow_up_variable,
    number_variable,
)
from concordwidgets.engine.models.terms import Covariate, Form
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import EVENT

FEWEST_VALUES = 20
FEWER_COVARIATES = Remedy("impute from fewer covariates", "impute_from", "covariates=[...]")


class GroupModel(NamedTuple):
    subjects: np.ndarray  # the group's rows of the dataset
    variables: list[Variable]  # the markers, then the covariates, the outcomes and the design
    predictors: dict[int, Predictors]  # by the number of each incomplete variable


def build_model(
    data: xr.Dataset, covariates: Sequence[Covariate], subjects: np.ndarray, group: str = ""
) -> GroupModel:
    """Code the variables of some `subjects`, or refuse one that has too few values."""
    values = data.variables["marker"].values[subjects]
    sides = np.zeros(values.shape, np.int8)
    if "marker_censoring" in data.variables:
        sides[:] = np.nan_to_num(data.variables["marker_censoring"].values[subjects])
    response = data.variables["response"].values[subjects]
    covariates = [each._replace(codes=each.codes[subjects]) for each in covariates]

    markers = [str(name) for name in data["biomarker"].values]
    names = [*markers, *(each.name for each in covariates), *map(str, data["outcome"].values)]
    counts = [
        *np.count_nonzero(~np.isnan(values), axis=0),
        *(np.count_nonzero(each.codes >= 0) for each in covariates),
        *np.count_nonzero(~np.isnan(response), axis=0),
    ]
    remedies = [
        *[Remedy("leave it out", "biomarkers", "data.drop_sel(biomarker=...)")] * len(markers),
        *[Remedy("leave it out", "impute_from", "covariates=[...]")] * len(covariates),
        *[Remedy("leave it out", "outcomes", "data.drop_sel(outcome=...)")] * response.shape[1],
    ]
    for name, count, remedy in zip(names, counts, remedies, strict=True):
        if count < min(FEWEST_VALUES, len(subjects)):
            raise InputError(
                f"{quote(name)} has {count} values{group}, and imputation needs {FEWEST_VALUES}.",
                remedy,
            )

    fewest = int(min(counts))
    events = min(_most_events(data, subjects), fewest)
    variables = [
        number_variable(name, values[:, k], sides[:, k], is_marker=True)
        for k, name in enumerate(markers)
    ]
    variables += [covariate_variable(each, events) for each in covariates]
    variables += _outcome_variables(data, subjects)
    if survey := survey_of(data):
        variables += _design_variables(survey, subjects, fewest)
    predictors = choose_predictors(variables)
    for k, chosen in predictors.items():
        _check_room(variables, k, chosen.needed, group)
    return GroupModel(subjects, variables, predictors)


def _most_events(data: xr.Dataset, subjects: np.ndarray) -> int:
    """The events of the outcome that has most. Each value of an uncensored one counts."""
    response, status = (data.variables[name].values[subjects] for name in ("response", "event"))
    return int(np.count_nonzero(~np.isnan(response) & (status == EVENT), axis=0).max())


def _outcome_variables(data: xr.Dataset, subjects: np.ndarray) -> list[Variable]:
    response, status = (data.variables[name].values[subjects] for name in ("response", "event"))
    variables = []
    for k, entry in enumerate(entry_times(data)):
        name = str(data["outcome"].values[k])
        if data["kind"].values[k] == TIME_TO_EVENT:
            own_entry = None if entry is None else entry[subjects]
            variables.append(follow_up_variable(name, response[:, k], status[:, k], own_entry))
        else:
            variables.append(number_variable(name, response[:, k]))
    return variables


def _design_variables(survey: WholeSurvey, subjects: np.ndarray, fewest: int) -> list[Variable]:
    """The weight, and the sampling units; or their strata, if units are too many to tell apart."""
    unit = survey.unit[subjects]
    if len(np.unique(unit)) * VALUES_FOR_A_COLUMN > fewest:
        unit = survey.stratum_of_unit[unit]
    return [
        number_variable("the survey's weights", survey.weight[subjects]),
        covariate_variable(Covariate.of("the survey's design", unit, Form.CATEGORIES), 0),
    ]


def _check_room(variables: list[Variable], k: int, needed: int, group: str) -> None:
    count = int(variables[k].observed.sum())
    if count >= max(FEWEST_FOR_A_COLUMN * needed, FEWEST_VALUES):
        return
    others = [each for j, each in enumerate(variables) if j != k and not each.is_marker]
    widest = max(others, key=lambda each: each.columns.shape[1])
    raise InputError(
        f"{quote(variables[k].name)} has {count:,} values{group}, and needs "
        f"{FEWEST_FOR_A_COLUMN} for each of the {needed:,} columns that predict it. Of those, "
        f"{widest.columns.shape[1]:,} come from {quote(widest.name)}.",
        FEWER_COVARIATES,
        Remedy(f"leave {quote(variables[k].name)} out of the data"),
    )
