"""`added_value` for a dataset that is chunked by biomarker: the eager code, a chunk at a time."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from concordwidgets.analysis.concordance.layout import Layout
from concordwidgets.analysis.concordance.lazy import Chunks
from concordwidgets.analysis.models.panel import (
    PAIR_VARIABLES,
    VARIABLES,
    FitPlan,
    add_markers,
    blank,
)
from concordwidgets.analysis.models.variables import corrected, finished
from concordwidgets.analysis.study.axes import Arrays
from concordwidgets.analysis.study.markers import Markers


def in_chunks(plan: FitPlan, data: xr.Dataset, layout: Layout | None) -> dict[str, Any]:
    chunks, shared = Chunks(plan.study, data), dask.delayed(plan, traverse=False)
    others = None if layout is None else chunks.some(layout.columns).markers
    held = dask.delayed(layout, traverse=False)
    tasks = [dask.delayed(_chunk)(shared, piece.markers, others, held) for piece in chunks.pieces]
    arrays = {}
    for name, example in _example(plan, layout).items():
        parts = [
            da.from_delayed(
                task[name],
                (*example.shape[:3], len(piece.numbers), *example.shape[4:]),
                example.dtype,
            )
            for task, piece in zip(tasks, chunks.pieces, strict=True)
        ]
        arrays[name] = da.concatenate(parts, axis=3)
        if example.dtype == object:  # xarray would compute it to learn how to store it.
            arrays[name] = arrays[name].astype(np.dtypes.StringDType())

    # One task gathers every p-value. It takes the chunks' own results, so that they run once.
    adjusted = dask.delayed(_corrected)(shared, tasks, held)
    for name in {"p", "delta_p"} & set(arrays):
        whole = da.from_delayed(adjusted[f"{name}_adjusted"], arrays[name].shape, np.float64)
        arrays[f"{name}_adjusted"] = whole.rechunk(arrays[name].chunks)
    return arrays


def _chunk(
    plan: FitPlan, markers: Markers, others: Markers | None, layout: Layout | None
) -> Arrays:
    return finished(plan, add_markers(plan, markers, others), markers.numbers, layout)


def _corrected(plan: FitPlan, parts: list[Arrays], layout: Layout | None) -> Arrays:
    p, delta_p = (
        np.concatenate([part[name] for part in parts], axis=3) if name in parts[0] else None
        for name in ("p", "delta_p")
    )
    assert p is not None
    return corrected(plan, p, delta_p, layout)


def _example(plan: FitPlan, layout: Layout | None) -> Arrays:
    """The result of one blank marker, which has the names, shapes and types of any."""
    shape = (*plan.study.axes.shape, 1)
    found = blank(VARIABLES, shape)
    if layout is not None:
        found |= blank(PAIR_VARIABLES, (*shape, len(layout.columns)))
    return finished(plan, found, np.zeros(1, np.intp), layout)
