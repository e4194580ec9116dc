"""The one way to apply a model: check a cohort, match its labels and units, and score it.

`predict`, `validate` and the workbench all take their risks from here, so none can skip a check.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.design import sampling_of
from concordwidgets.analysis.models.adapt import CHANGES_ATTR
from concordwidgets.analysis.models.base import COX, Base, Names
from concordwidgets.analysis.models.final_model import BASE, MODEL, FinalModel, read_models
from concordwidgets.analysis.models.inputs import (
    Inputs,
    count_unseen,
    long_follow_up,
    outcome_grades,
    read_inputs,
    read_markers,
    refuse_other_unit,
)
from concordwidgets.analysis.models.matching import REFUSED_FACTOR, match_labels
from concordwidgets.analysis.models.overlap import hash_subjects, overlaps
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import OUTCOME_LEAKS, refuse_imputed
from concordwidgets.data.labels import read_labels
from concordwidgets.data.messages import quote, quote_all, unknown
from concordwidgets.data.times import DAYS_IN, time_units
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import COMPETING


@dataclass(frozen=True)
class ScoredOutcome:
    """One outcome's model, applied to every subject of a cohort.

    Arrays are (base model, whole model) x subject, with NaN for a subject who gets no score.
    """

    name: Any
    kind: str  # COX, LOGISTIC or LEAST_SQUARES
    final: FinalModel | None  # None if `combine` could fit no model
    risk_horizon: float  # the model's own
    by_cause: np.ndarray  # the linear predictors, with the cause as a middle axis
    entry: np.ndarray | None  # from when each risk runs, if the model had delayed entry
    filled: np.ndarray  # by subject: the missing markers that counted as the median
    beyond_range: np.ndarray  # by subject: its values outside the first cohort's range
    unscored: int  # the subjects who have a category that the model never saw
    notes: list[str]

    @property
    def fitted(self) -> bool:
        return self.final is not None

    @property
    def markers(self) -> list[Any]:
        return list(self.final.grids) if self.final else []

    @property
    def scores(self) -> np.ndarray:
        """The linear predictors of the event."""
        return self.by_cause[:, 0]

    @property
    def last_time(self) -> float:
        """The latest horizon at which there is a risk."""
        return float(self.final.baseline.times[-1]) if self.final and self.kind == COX else np.nan

    def risks(self, horizon: float = np.nan) -> np.ndarray:
        """The risk by the horizon, the chance of a yes, or the mean."""
        if self.final is None:
            return self.scores
        if self.kind == COX:
            self._check_horizon(self.final, horizon)
        return self.final.risks(self.by_cause, horizon, self.entry)

    def ranking(self, horizon: float = np.inf) -> np.ndarray:
        """What C ranks the subjects by: their cumulative incidence, if events compete."""
        if self.final is None or not self.final.has_competing_events:
            return self.scores
        risks = self.final.risks(self.by_cause, min(horizon, self.last_time))
        if self.final.baselines[BASE] is None:
            risks[BASE] = self.scores[BASE]
        return risks

    def _check_horizon(self, final: FinalModel, horizon: float) -> None:
        first, last = final.baseline.times[[0, -1]]
        if first <= horizon <= last:
            return
        problem = f"The model of {quote(self.name)} has no risk at {quote(horizon)}: "
        within = Remedy("choose a time within that", "horizon")
        if final.is_cut and horizon > last:
            refit = Remedy("fit it again to all follow-up", "follow_up", 'follow_up="all"', "all")
            raise InputError(f"{problem}it was fitted to follow-up until {last:g}.", within, refit)
        raise InputError(
            f"{problem}its subjects were followed from about {first:g} to {last:g}.", within
        )


def score_subjects(
    model: xr.Dataset, data: xr.Dataset, rescale: bool = False, accept: Names = None
) -> list[ScoredOutcome]:
    """Score subjects whose outcomes need not be known."""
    refuse_imputed(data, OUTCOME_LEAKS)
    data = layout.validate(data)
    has_outcome = ~np.isnan(data.variables["response"].values).all(axis=1)
    accepted, scored = _accepted_columns(model, accept), []
    for part, final in read_models(model):
        entry = _entry_times(part, final, data) if final and final.has_delayed_entry else None
        # `where` blanks a subject's outcomes and markers, but leaves its covariates.
        markers = read_markers(data, list(final.grids) if final else [])[0]
        present = has_outcome | ~np.isnan(markers).all(axis=0)
        inputs = read_inputs(final, data, present * 1.0, rescale, accepted) if final else None
        scored.append(_score(part, final, inputs, entry, len(present)))
    return scored


def score_cohort(
    model: xr.Dataset,
    data: xr.Dataset,
    rescale: bool = False,
    accept: Names = None,
    weights: Names = None,
) -> tuple[xr.Dataset, list[ScoredOutcome]]:
    """Score a cohort on which a model is to be judged, or refuse it.

    Also gives the cohort with the model's outcomes, in the model's units of time and grades, and
    blank for the subjects who get no score. `weights` names any sampling weights.
    """
    refuse_imputed(data, OUTCOME_LEAKS)
    models, accepted = list(read_models(model)), _accepted_columns(model, accept)
    data = _select_outcomes(layout.validate(data), [part["outcome"].item() for part, _ in models])
    has_outcome = ~np.isnan(data.variables["response"].values)
    weight = sampling_of(data, has_outcome.any(axis=1), weights).weight
    scored = []
    for number, (part, final) in enumerate(models):
        if final is None:
            scored.append(_score(part, None, None, None, len(has_outcome)))
            continue
        notes = json.loads(data.attrs.get(CHANGES_ATTR, "[]"))
        notes += _match_outcome(part, final, data, number)
        present = ~np.isnan(data.variables["response"].values[:, number])
        own_weight = present * (1.0 if weight is None else weight)
        inputs = read_inputs(final, data, own_weight, rescale, accepted)
        _refuse_the_same_subjects(part, final, data, number, own_weight > 0)
        entry = _entry_times(part, final, data) if final.has_delayed_entry else None
        each = _score(part, final, inputs, entry, len(present))
        data.variables["response"].values[np.isnan(each.scores[MODEL]), number] = np.nan
        if filled := int(each.filled.sum()):
            notes.append(
                f"Missing marker values counted as the median: {filled:,} in "
                f"{np.count_nonzero(each.filled):,} of the subjects."
            )
        scored.append(replace(each, notes=each.notes + notes))
    return data, scored


def _score(
    part: xr.Dataset,
    final: FinalModel | None,
    inputs: Inputs | None,
    entry: np.ndarray | None,
    subjects: int,
) -> ScoredOutcome:
    name, kind, horizon = (part[each].item() for each in ("outcome", "model", "risk_horizon"))
    if final is None or inputs is None:
        none, notes = np.zeros(subjects, np.int64), [f"There is no model. {part['note'].item()}"]
        scores = np.full((2, 2, subjects), np.nan)
        return ScoredOutcome(name, kind, None, horizon, scores, None, none, none, 0, notes)
    scores = np.where(inputs.complete, final.scores(inputs.columns), np.nan)
    counts = inputs.filled, inputs.beyond_range, inputs.unscored
    return ScoredOutcome(name, kind, final, horizon, scores, entry, *counts, inputs.notes)


def _accepted_columns(model: xr.Dataset, accept: Names) -> Collection[Any]:
    """The columns whose levels may differ from those of the model's cohort."""
    known = [*ModelProvenance.of(model).base, *model["kept_marker"].values.tolist()]
    for name in as_list(accept):
        if name not in known:
            raise unknown("predictor", name, known)
    return set(as_list(accept))


def _select_outcomes(data: xr.Dataset, names: list[Any]) -> xr.Dataset:
    """Give the model's outcomes in arrays of their own, which may then be changed."""
    known = data.get_index("outcome")
    if absent := [name for name in names if name not in known]:
        raise InputError(
            f"The model predicts {quote_all(absent)}, but these subjects have {quote_all(known)}.",
            Remedy("give the same outcome the same name"),
            Remedy("validate only some of the model's", "outcomes", "model.sel(outcome=...)"),
        )
    units = np.array(time_units(data), object)[known.get_indexer(names)]
    data = data.sel(outcome=names).assign_coords(time_unit=xr.Variable("outcome", units))
    times = [name for name in ("response", "entry_time") if name in data.variables]
    return data.assign({name: data.variables[name].copy() for name in times})


def _match_outcome(part: xr.Dataset, final: FinalModel, data: xr.Dataset, number: int) -> list[str]:
    """Put one outcome of `data` in the model's unit of time or grades. Give any notes."""
    name, response = part["outcome"].item(), data.variables["response"].values[:, number]
    is_timed = data.variables["kind"].values[number] == layout.TIME_TO_EVENT
    if is_timed and final.kind == COX:
        factor = _time_factor(part, final, data)
        for times in {"response", "entry_time"} & set(data.variables):
            data.variables[times].values[:, number] = _convert(
                data.variables[times].values[:, number], factor
            )
        if unit := time_units(part)[0]:
            data.variables["time_unit"].values[number] = unit
        competing = data.variables["event"].values[~np.isnan(response), number] == COMPETING
        if final.has_competing_events == competing.any() or final.is_cut and competing.any():
            return []
        return ["Only one of the two cohorts has competing events, so their risks may differ."]

    notes = []
    refuse_other_unit(name, final.response.unit, read_labels(data).units.get(str(name), ""))
    grades = {number: label for label, number in outcome_grades(data, number).items()}
    if grades and final.response.grades:
        matched = match_labels(response, grades, final.response.grades)
        notes = count_unseen(name, matched, list(final.response.grades), ~np.isnan(response))
        response[:] = matched.values
    if not np.isnan(response).all() and Base(data, None).model(number) != final.kind:
        is_constant = not is_timed and np.nanmin(response) == np.nanmax(response)
        if not is_constant:
            raise InputError(
                f"{quote(name)} had a {final.kind} model, but here it is of another kind."
            )
    return notes


def _time_factor(part: xr.Dataset, final: FinalModel, data: xr.Dataset) -> tuple[int, int]:
    """The fraction that turns the cohort's times into the model's."""
    name = part["outcome"].item()
    number = data.get_index("outcome").get_loc(name)
    own, given = time_units(part)[0], time_units(data)[number]
    if own and given:
        return (DAYS_IN[given] / DAYS_IN[own]).as_integer_ratio()
    old, new = final.long_follow_up, long_follow_up(data.variables["response"].values[:, number])
    if max(old, new) > REFUSED_FACTOR * min(old, new):
        lacking = "These subjects' times have" if own else "The model's times have"
        raise InputError(
            f"Follow-up for {quote(name)} lasted up to about {old:g} in the model's cohort, and "
            f"{new:g} here. {lacking} no stated unit, so the units may differ.",
            Remedy("give the unit in both cohorts", "unit", "cw.TimeToEvent(..., unit='days')"),
        )
    return 1, 1


def _convert(times: np.ndarray, factor: tuple[int, int]) -> np.ndarray:
    """Multiply before dividing, so that 60 months are exactly 1826.25 days."""
    return times * factor[0] / factor[1]


def _entry_times(part: xr.Dataset, final: FinalModel, data: xr.Dataset) -> np.ndarray:
    """Give each subject's entry in the model's unit. Without one, it and the risk are NaN."""
    entries = dict(zip(data.get_index("outcome"), layout.entry_times(data), strict=True))
    if (entry := entries.get(part["outcome"].item())) is None:
        return np.full(data.sizes["subject"], np.nan)
    return _convert(entry, _time_factor(part, final, data))


def _refuse_the_same_subjects(
    part: xr.Dataset, final: FinalModel, data: xr.Dataset, number: int, present: np.ndarray
) -> None:
    hashes = hash_subjects(
        data, number, [term.name for term in final.terms], final.hashed_markers, present
    )
    if len(hashes) and overlaps(part["fingerprint"].item(), hashes):
        raise InputError(
            f"The model of {quote(part['outcome'].item())} was fitted to these subjects, or to "
            "many of them, so they cannot validate it. Its own cross-validated results are the "
            "honest ones for them.",
            Remedy("use another cohort"),
        )
