"""From a fit to all subjects to the final model, which holds nothing of any one of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.final_model import BASE, MODEL, FinalModel
from concordwidgets.analysis.models.inputs import (
    long_follow_up,
    outcome_grades,
    record_references,
    refuse_without_logarithm,
)
from concordwidgets.analysis.models.matching import MOST_VALUES, Reference
from concordwidgets.analysis.models.points import MOST_PREDICTORS, PointsTable, fit_link
from concordwidgets.analysis.time_axis import regular
from concordwidgets.data.labels import read_labels
from concordwidgets.data.layout import marker_grades
from concordwidgets.data.messages import quote
from concordwidgets.data.times import time_units
from concordwidgets.engine.models.cross_validation import Trained
from concordwidgets.engine.models.fit import Sample
from concordwidgets.engine.models.marker_coding import (
    moments,
)
from concordwidgets.engine.models.normal_scores import QuantileGrid
from concordwidgets.engine.models.risk import BaselineHazard, FollowUp
from concordwidgets.engine.models.terms import Term
from concordwidgets.engine.survival.cox import Cox
from concordwidgets.runtime.errors import InputError
from concordwidgets.runtime.status import CENSORED
from concordwidgets.runtime.threads import in_threads

MANY_SUBJECTS = 20_000  # From so many, threads pay for the steps outside the folds too.


@dataclass(frozen=True)
class FittedSubjects:
    """The subjects of one outcome's model, and what was asked of that model."""

    data: xr.Dataset
    outcome: int
    kind: str
    sample: Sample
    follow_up: FollowUp  # all of it, even if the fit is cut
    candidates: list[Any]
    values: np.ndarray  # candidate x row
    side: np.ndarray
    transform: str | None
    until: float  # the time at which the fit is cut
    horizon: float  # of the model's own risk

    @property
    def weight(self) -> np.ndarray:
        return self.sample.likelihood.weight

    @cached_property
    def unranked_markers(self) -> tuple[np.ndarray, np.ndarray]:
        """The markers as they enter without ranks, and which of them are logarithms."""
        values, is_logged = self.values.copy(), np.zeros(len(self.values), np.bool_)
        if np.isinf(values).any():
            name = self.candidates[np.isinf(values).any(axis=1).argmax()]
            raise InputError(f"{quote(name)} has infinite values, so only its ranks can be fitted.")
        if self.transform != "log2":
            return values, is_logged
        rows, graded = self.data.isel(subject=self.sample.subjects), marker_grades(self.data)
        for k, name in enumerate(self.candidates):
            # A yes or no, or a grade, has no doubling.
            if name not in graded and len(np.unique(values[k][~np.isnan(values[k])])) > 2:
                refuse_without_logarithm(rows, name, values[k])
                values[k], is_logged[k] = np.log2(values[k]), True
        return values, is_logged


def make_final_model(subjects: FittedSubjects, trained: Trained) -> tuple[FinalModel, np.ndarray]:
    """Make the model that is stored. Also give the risks that it gives its own subjects."""
    alone, panel = trained.panels
    coefficients = np.zeros((2, *panel.coefficients.shape))
    coefficients[BASE, :, : alone.coefficients.shape[1]] = alone.coefficients
    coefficients[MODEL] = panel.coefficients
    data, covariates = subjects.data, subjects.sample.covariates
    has_points = len(panel.markers) + len(trained.terms) <= MOST_PREDICTORS
    grids, markers = _describe_markers(subjects, panel.markers, has_points)
    unit = read_labels(data).units.get(str(data.get_index("outcome")[subjects.outcome]), "")
    final = FinalModel(
        *(subjects.kind, trained.terms, grids, coefficients),
        baselines=[None, None],
        references=record_references(data, trained.terms, covariates, markers, subjects.weight),
        response=Reference(grades=outcome_grades(data, subjects.outcome), unit=unit),
    )
    scores = final.scores(np.concatenate([trained.base.columns, trained.x[panel.markers]]))
    if subjects.transform != "normal":
        final = _in_own_units(final, subjects, panel.markers)
    if isinstance(own := trained.base.likelihood, Cox):
        final = _with_baselines(final, subjects, own, trained.competing, scores)
    if has_points:
        return _with_error_of_points(final, subjects, trained)
    return final, final.risks(scores, subjects.horizon)[MODEL]


def _describe_markers(
    subjects: FittedSubjects, kept: np.ndarray, has_points: bool
) -> tuple[dict[Any, QuantileGrid], dict[Any, Reference]]:
    def describe(k: int) -> tuple[QuantileGrid, Reference]:
        values, side = subjects.values[k], subjects.side[k]
        grid = QuantileGrid.of(values, side, subjects.weight)
        # Without points, only a marker of few values needs more. Each gives up to four points.
        if has_points or len(grid.value) <= 4 * MOST_VALUES:
            return grid, Reference.of_number(values, side, grid)
        return grid, Reference(grid)

    described = in_threads(describe, kept, worthwhile=len(subjects.weight) > MANY_SUBJECTS)
    grids, references = zip(*described, strict=True)
    names = [subjects.candidates[k] for k in kept]
    return dict(zip(names, grids, strict=True)), dict(zip(names, references, strict=True))


def _in_own_units(final: FinalModel, subjects: FittedSubjects, kept: np.ndarray) -> FinalModel:
    """Turn the markers' coefficients for one SD into those for one unit, or one doubling."""
    values, is_logged = (each[kept] for each in subjects.unranked_markers)
    _, means, sds = moments(values, subjects.weight)
    coefficients = final.coefficients.copy()
    coefficients[..., -len(kept) :] /= sds
    each = zip(final.grids, means.tolist(), is_logged.tolist(), strict=True)
    lines = {name: Term(name, centre=mean, log2=log2) for name, mean, log2 in each}
    return replace(final, coefficients=coefficients, lines=lines)


def _with_baselines(
    final: FinalModel, subjects: FittedSubjects, own: Cox, other: Cox | None, scores: np.ndarray
) -> FinalModel:
    time, status, entry = subjects.follow_up
    causes = [own, other or Cox.of(time, np.zeros(len(time), np.bool_))]
    # The ends are round times, and so are nobody's own.
    unit = time_units(subjects.data)[subjects.outcome]
    start, end = regular(subjects.follow_up.start, time.max(), unit)[1][[0, -1]]
    events, fixed = time[status != CENSORED], [start, subjects.horizon, min(end, subjects.until)]
    return replace(
        final,
        baselines=[BaselineHazard.estimate(causes, each, events, fixed) for each in scores],
        long_follow_up=long_follow_up(time),
        is_cut=bool(subjects.until < time.max()),
        has_delayed_entry=entry is not None,
    )


def _with_error_of_points(
    final: FinalModel, subjects: FittedSubjects, trained: Trained
) -> tuple[FinalModel, np.ndarray]:
    """Hold the table of points against the risks that `predict` gives. Also give those risks."""
    inputs = {x.name: (x.values[x.codes], x.side) for x in subjects.sample.covariates}
    for name, k in zip(final.grids, trained.panels[-1].markers, strict=True):
        inputs[name] = subjects.values[k], subjects.side[k]
    markers = [final.code_marker(name, *inputs[name]) for name in final.grids]
    scores = final.scores(np.vstack([trained.base.columns, *markers]))
    risks = final.risks(scores, subjects.horizon)[MODEL]
    if final.has_competing_events:
        final = replace(final, link=fit_link(scores[MODEL], risks))
    if table := PointsTable.of(final, subjects.horizon):
        totals = np.sum([each.award(*inputs[each.name]) for each in table.scorings], axis=0)
        final = replace(final, points_error=table.largest_error(totals, risks))
    return final, risks
