"""One pass over a study's cells, which counts its sweeps to report progress."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

import numpy as np

from concordwidgets.analysis.study.markers import Markers
from concordwidgets.analysis.study.study import Cell, Study
from concordwidgets.engine.concordance.markers import SortedMarkers, patterns_of
from concordwidgets.engine.concordance.pairs import (
    PairArrays,
    count_pairwise_sweeps,
    pair_available,
    pair_on_shared_subjects,
)
from concordwidgets.engine.concordance.panel import PanelEstimates, estimate_panel
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, Tick, track_steps
from concordwidgets.runtime.threads import serial_blas

# Sweeps times their subjects, a sweep counting for at least 5,000: about half an hour.
MOST_PAIRWISE_WORK = 10**11
FEWER_MARKERS = Remedy("select fewer markers", "biomarkers", "data.sel(biomarker=...)")
IN_CHUNKS = Remedy("work a chunk at a time", "chunks", "data.chunk(biomarker=500)")


class SweptCell(NamedTuple):
    """Every marker's estimate for one outcome, group and horizon."""

    cell: Cell
    panel: PanelEstimates
    reference: PanelEstimates | None  # where automatic directions came from, if it was kept


def sweep_cells(
    study: Study,
    markers: Markers,
    tick: Tick,
    influence_type: type | None = np.float64,
    keep_reference: bool = False,
) -> Iterator[SweptCell]:
    """Estimate each cell in turn. A marker keeps one direction in all the cells of an outcome."""
    subjects = len(study.present)
    check_memory(
        len(markers) * (6 * subjects + (8 * study.sampling.units if influence_type else 0)),
        f"Sorting {len(markers):,} markers of {subjects:,} subjects",
        FEWER_MARKERS,
    )
    direction = markers.direction.copy()
    references: dict[int, PanelEstimates] = {}

    def sweep(cell: Cell, in_order: SortedMarkers, kind: type | None) -> PanelEstimates:
        signs = direction[:, cell.place.outcome]
        panel = estimate_panel(in_order, cell.outcome, signs, cell.estimator, kind, tick)
        if keep_reference and (signs != panel.direction).any():
            references.setdefault(cell.place.outcome, panel)
        signs[:] = panel.direction
        return panel

    if study.whole and not direction.all():
        in_order = markers.sort_within(study, slice(None))
        for cell in study.whole:
            if direction[:, cell.place.outcome].all():
                tick(len(markers))
            else:
                sweep(cell, in_order, np.float64 if keep_reference else None)
    for group, cells in groupby(study.cells, lambda cell: cell.place.group):
        in_order = markers.sort_within(study, study.groups[group].subjects)
        for cell in cells:
            panel = sweep(cell, in_order, influence_type)
            yield SweptCell(cell, panel, references.get(cell.place.outcome))


def pairs_of(
    study: Study, panel: PanelEstimates, versus: np.ndarray | None, tick: Tick
) -> PairArrays:
    """The differences of a panel's markers, on the subjects that `missing` asks for."""
    if study.options.missing == "pairwise":
        return pair_on_shared_subjects(panel, versus, tick)
    return pair_available(panel, versus)


def count_sweeps(study: Study, markers: Markers, versus: np.ndarray | None) -> int:
    """The sweeps that missing values add to the pairs."""
    if study.options.missing != "pairwise":
        return 0
    return count_pairwise_sweeps(patterns_of(markers.values.T), versus) * len(study.cells)


def limit_sweeps(study: Study, sweeps: int) -> int:
    """Give back the number of sweeps, or refuse so many that they would take half an hour."""
    subjects = len(study.present) // len(study.groups)
    if sweeps > (most := MOST_PAIRWISE_WORK // max(subjects, 5_000)):
        raise InputError(
            "The markers miss different values, so comparing each pair on its own subjects would "
            f"take {sweeps:,} sweeps. With {subjects:,} subjects the limit is {most:,}.",
            Remedy("take each marker on its own subjects", "missing", 'missing="available"'),
            FEWER_MARKERS,
        )
    return sweeps


@contextmanager
def track_sweeps(study: Study, progress: Progress, more_sweeps: int = 0) -> Iterator[Tick]:
    """Yield the function to which sweeps are told: every marker in every cell, and any more."""
    expected = len(study.biomarkers) * (len(study.cells) + len(study.whole)) + more_sweeps
    with track_steps(progress, "Concordance", expected) as tick, serial_blas():
        yield tick
