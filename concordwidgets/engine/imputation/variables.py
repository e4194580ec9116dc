"""The variables of the imputation model as columns, and which columns predict which variable."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.models.normal_scores import Ranked
from concordwidgets.engine.models.splines import spline
from concordwidgets.engine.models.terms import MOST_VALUES_FOR_A_LINE, Covariate, learn_terms
from concordwidgets.engine.survival.risk_sets import RiskSets, over
from concordwidgets.runtime.status import COMPETING, EVENT

KNOTS = (-1.28, 0.0, 1.28)  # the 10th, 50th and 90th percentiles of a normal score
# A variable's observed values for each column that predicts it: as a rule, and at the least.
VALUES_FOR_A_COLUMN, FEWEST_FOR_A_COLUMN = 10, 5
SECOND_WEIGHT = 0.5  # of the second prediction in a match, beside the first
CONSTANT = 1e-9  # a column with a smaller SD, beside its largest value, does not vary


class Variable(NamedTuple):
    """A marker, covariate or outcome. The arrays but `observed` run over its observed subjects."""

    name: str
    observed: np.ndarray  # by subject
    columns: np.ndarray  # subject x column, with which it predicts the others
    targets: np.ndarray  # subject x at most two, on whose predictions its donors are matched
    levels: np.ndarray | None = None  # for categories, in place of targets: each subject's number
    is_marker: bool = False  # Markers are predictors only as far as there is room.


def number_variable(
    name: str, values: np.ndarray, side: np.ndarray | None = None, is_marker: bool = False
) -> Variable:
    """Its normal score and, with over five values, one spline term."""
    observed = ~np.isnan(values)
    score = _normal_scores(values[observed], None if side is None else side[observed])
    curved = len(np.unique(score)) > MOST_VALUES_FOR_A_LINE
    columns = spline(score, KNOTS) if curved else score[None]
    return Variable(
        name, observed, _standardise(columns), _matching_targets(columns), None, is_marker
    )


def covariate_variable(covariate: Covariate, events: int) -> Variable:
    """It predicts as flexibly as a base model with so many `events` could use it."""
    observed = covariate.codes >= 0
    known = covariate.among(np.flatnonzero(observed))
    used, levels = np.unique(known.codes, return_inverse=True)
    if covariate.categorical:
        return Variable(covariate.name, observed, _indicators(levels), np.empty(0), levels)
    number = number_variable(covariate.name, np.where(observed, covariate.codes, np.nan))
    if len(used) <= MOST_VALUES_FOR_A_LINE:  # Indicators serve a line and categories alike.
        return number._replace(columns=_indicators(levels))
    [term] = learn_terms([known], np.ones(len(levels)), events)
    return number._replace(columns=_standardise(term.columns(known)))


def follow_up_variable(
    name: str, time: np.ndarray, status: np.ndarray, entry: np.ndarray | None
) -> Variable:
    """For each kind of event: its indicator d, the Nelson-Aalen hazard H, d H and d score(H).

    White and Royston (2009) derive d and H for a weak effect. A strong one needs their product.
    H is near zero for all early events, which its normal score tells apart.
    """
    observed = ~np.isnan(time)
    time, status = time[observed], status[observed]
    columns = []
    for cause in (EVENT, COMPETING):
        event = status == cause
        sets = RiskSets(time, event, None if entry is None else entry[observed])
        steps = over(sets.leaving(1.0 * event), sets.at_risk(np.ones(len(time))), len(time))
        hazard = sets.while_at_risk(steps)
        columns += [event, hazard, event * hazard, event * _normal_scores(hazard)]
    stacked = np.array(columns, np.float64)
    return Variable(name, observed, _standardise(stacked), _matching_targets(stacked[:2]))


def _indicators(levels: np.ndarray) -> np.ndarray:
    return _standardise(levels == np.arange(1, levels.max(initial=0) + 1)[:, None])


def _normal_scores(values: np.ndarray, side: np.ndarray | None = None) -> np.ndarray:
    ranked = Ranked.of(values[None], None if side is None else side[None])
    return np.asarray(ranked.normal_scores(np.ones(len(values)))[0])


def _standardise(columns: np.ndarray) -> np.ndarray:
    """From column x subject to subject x column, with mean 0 and SD 1, less any constant."""
    sd = columns.std(axis=1)
    varies = sd > CONSTANT * np.abs(columns).max(axis=1, initial=0)
    kept = columns[varies]
    return np.asarray((kept.T - kept.mean(axis=1)) / sd[varies])


def _matching_targets(columns: np.ndarray) -> np.ndarray:
    """Two columns: the first standardised, and what the second adds to it. Zeros fill a lack."""
    standard = _standardise(columns)
    if standard.shape[1] == 2:
        first, second = standard.T
        rest = second - first * (first @ second) / len(first)
        standard = _standardise(np.array([first, rest] if rest.std() > CONSTANT else [first]))
    return np.pad(standard, [(0, 0), (0, 2 - standard.shape[1])]) * [1, SECOND_WEIGHT]


class Predictors(NamedTuple):
    """What predicts one variable."""

    columns: np.ndarray  # their places among the columns of all variables, after the constant's 0
    needed: int  # how many of them come from outcomes, covariates and the design
    left_out: list[str]  # the markers for which there was no room


def column_ranges(variables: Sequence[Variable]) -> list[range]:
    """Where each variable's columns stand among those of all. Column 0 is the constant."""
    ends = 1 + np.cumsum([0, *(each.columns.shape[1] for each in variables)])
    return [range(start, stop) for start, stop in zip(ends[:-1], ends[1:], strict=True)]


def choose_predictors(variables: Sequence[Variable]) -> dict[int, Predictors]:
    """For each incomplete variable: all that are not markers, and markers while there is room.

    Markers join by falling absolute correlation, first their scores and then their spline terms.
    """
    ranges = column_ranges(variables)
    standard = np.zeros((len(variables[0].observed), ranges[-1].stop))
    known = np.zeros(standard.shape)
    for variable, own in zip(variables, ranges, strict=True):
        standard[variable.observed, own.start : own.stop] = variable.columns
        known[variable.observed, own.start : own.stop] = 1.0
    correlation = np.abs(standard.T @ standard) / np.maximum(known.T @ known, 1)

    chosen = {}
    for k, variable in enumerate(variables):
        if variable.observed.all():
            continue
        others = [j for j in range(len(variables)) if j != k and ranges[j]]
        needed = [c for j in others if not variables[j].is_marker for c in ranges[j]]
        markers = [j for j in others if variables[j].is_marker]
        strength = {j: correlation[ranges[k], ranges[j][0]].max(initial=0) for j in markers}
        markers.sort(key=strength.__getitem__, reverse=True)
        optional = [ranges[j][0] for j in markers] + [c for j in markers for c in ranges[j][1:]]
        room = _room_for_markers(int(variable.observed.sum()), len(needed), len(markers))
        left_out = [variables[j].name for j in markers[room:]] if ranges[k] else []
        chosen[k] = Predictors(np.array([0, *needed, *optional[:room]]), len(needed), left_out)
    return chosen


def _room_for_markers(values: int, needed: int, markers: int) -> int:
    """How many columns the markers may have, beside those that are `needed`."""
    usual, spare = values // VALUES_FOR_A_COLUMN, values // FEWEST_FOR_A_COLUMN - needed
    # They keep half of the usual number, even where covariates and a design take the rest.
    room = max(usual - needed, min(usual // 2, spare), 0)
    # A marker that is left out bars an adjusted analysis, so all are let in if they just fit.
    return max(room, markers) if markers <= spare else room
