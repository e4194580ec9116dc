"""The completed datasets of a concordance analysis, with one direction and horizon for them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from concordwidgets.analysis.imputation.completed import completed_datasets
from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.options import Options
from concordwidgets.analysis.study.study import Study, study_of
from concordwidgets.engine.concordance.influence import AUTOMATIC
from concordwidgets.engine.concordance.panel import estimate_panel
from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.pooling import pool
from concordwidgets.engine.inference.t_tests import ROUND_OFF
from concordwidgets.engine.inference.wald import Estimate, Scale

SETTLED = 5  # standard errors from one half, which no other imputation would cross


class Completed(NamedTuple):
    """One imputation, or the data themselves if nothing was imputed."""

    study: Study
    markers: Markers


def datasets_for(data: xr.Dataset, options: Options, base: Sequence[Any] = ()) -> list[xr.Dataset]:
    """The completed datasets for these options. `base` names the terms of a base model."""
    return completed_datasets(
        data,
        by=options.by,
        design=options.weights,
        classes=[*options.cluster, *options.strata, *options.censoring_by],
        adjusted_for=[*options.adjust, *base],
    )


def complete_studies(datasets: list[xr.Dataset], study: Study, options: Options) -> list[Completed]:
    """Pair each dataset's markers with its study. `study` is that of the first dataset.

    A marker that chose its direction in each imputation would have a C above one half in all.
    """
    studies = [study] * len(datasets)
    if options.adjust and len(datasets) > 1:  # The strata come from a model of imputed values.
        studies = _share_horizons([study, *(study_of(each, options) for each in datasets[1:])])
    completed = [
        Completed(own, Markers.of(each, own)) for each, own in zip(datasets, studies, strict=True)
    ]
    if len(completed) == 1 or study.direction.all():
        return completed
    direction = _pooled_directions(completed)
    return [Completed(own, replace(markers, direction=direction)) for own, markers in completed]


def deciding_estimates(
    completed: Completed, direction: np.ndarray, influence_type: type | None = None
) -> Iterator[Estimates]:
    """For each outcome, the C's from which automatic directions are taken.

    They are those of all groups together, at the longest horizon, with ties scored one half.
    """
    study, markers = completed
    in_order = markers.sort_within(study, slice(None))
    for outcome, cells in groupby(study.whole or study.cells, lambda cell: cell.place.outcome):
        for cell in cells:
            half, signs = replace(cell.estimator, ties="half"), direction[:, outcome]
            found = estimate_panel(in_order, cell.outcome, signs, half, influence_type).estimates
            if not np.isnan(found.value).all():
                break
        yield found


def _pooled_directions(completed: list[Completed]) -> np.ndarray:
    """The declared signs, and elsewhere those that give a pooled C of at least one half."""
    declared = completed[0].study.direction

    def rising(each: Completed, rows: np.ndarray, influence_type: type | None) -> list[Estimates]:
        some = each._replace(markers=each.markers[rows])
        return list(deciding_estimates(some, np.ones_like(declared[rows]), influence_type))

    # The first imputation settles the markers that are far from one half, which halves the work.
    first = [each.summary() for each in rising(completed[0], np.arange(len(declared)), np.float64)]
    c = np.column_stack([each.value for each in first])
    settled = np.abs(c - 0.5) > SETTLED * np.column_stack([each.se for each in first])
    rows = np.flatnonzero((~settled & (declared == AUTOMATIC)).any(axis=1))
    if len(rows):
        values = [
            np.column_stack([x.value for x in rising(each, rows, None)]) for each in completed
        ]
        c[rows] = pool([Estimate(each, 0.0, np.inf, Scale.LOGIT) for each in values]).value
    chosen = np.where(c < 0.5 - ROUND_OFF, -1, 1)
    return np.where(declared == AUTOMATIC, chosen, declared).astype(np.int8)


def _share_horizons(studies: list[Study]) -> list[Study]:
    """End each cell at the earliest of its horizons, which is sound in every imputation."""
    ends = np.min([[cell.estimator.horizon for cell in each.cells] for each in studies], axis=0)
    shared = []
    for study in studies:
        cells = [
            replace(cell, estimator=replace(cell.estimator, horizon=end))
            for cell, end in zip(study.cells, ends.tolist(), strict=True)
        ]
        shared.append(replace(study, cells=cells))
    return shared
