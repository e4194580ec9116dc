"""Run the regressions now, or lazily if the predictors are chunked."""

from typing import Any

import numpy as np

from concordwidgets.analysis.oakes.cells import Report, fit_block
from concordwidgets.analysis.oakes.inputs import Predictors
from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.runtime.errors import Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, reporting


def run(parts: list[Predictors], job: Regressions, progress: Progress) -> Any:
    """The records, on (predictor, response)."""
    if job.made.joint:
        parts = [_together(parts)]
    if isinstance(parts[0].x, np.ndarray):
        _check_memory(job)
        with reporting(progress, "Regression") as report:
            blocks, done = [], 0
            for places, x, censoring in parts:
                flags = None if censoring is None else np.asarray(censoring)
                share = _share(report, done, len(places), len(job.predictors))
                blocks.append(fit_block(x, flags, places, job, share))
                done += len(places)
    else:
        blocks = [_lazily(part, job) for part in parts]
    records = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)[_order(parts)]
    # Zarr needs chunks of one size, which a choice of predictors upsets.
    return records if isinstance(records, np.ndarray) else records.rechunk(records.chunksize)


def _check_memory(job: Regressions) -> None:
    # The records and the result's variables exist together for a moment, and a fit holds about
    # ten matrices with a row for each term that is spelled out.
    kept = 2 * job.blank.itemsize * len(job.predictors) * len(job.responses)
    terms = len(job.adjustment.z)
    if not METHODS[job.recipe.method].many_strata:
        terms += job.adjustment.indicators.size
    check_memory(
        kept + 80 * terms * len(job.subjects),
        "This regression",
        Remedy("ask for fewer predictors or covariates"),
        Remedy("leave out each subject's values", "per_subject", "per_subject=False"),
        Remedy("write the result to zarr, block by block", "chunks", "data.chunk(biomarker=100)"),
    )


def _order(parts: list[Predictors]) -> np.ndarray:
    return np.argsort(np.concatenate([part.places for part in parts]))


def _share(report: Report, done: int, count: int, total: int) -> Report:
    return lambda share: report((done + share * count) / total)


def _together(parts: list[Predictors]) -> Predictors:
    order = _order(parts)
    flags = [np.zeros(x.shape, np.int8) if each is None else each for _, x, each in parts]
    x = np.concatenate([part.x for part in parts])
    return Predictors(np.arange(len(order)), x[order], np.concatenate(flags)[order])


def _lazily(part: Predictors, job: Regressions) -> Any:
    import dask
    import dask.array as da

    x = da.asarray(part.x).rechunk({0: -1, 1: -1} if job.made.joint else {1: -1})
    flags: tuple[Any, Any] = (None, None)
    if part.censoring is not None:
        flags = (da.asarray(part.censoring).rechunk(x.chunks), "ps")
    return da.blockwise(
        fit_block,
        "pr",
        *(x, "ps"),
        *flags,
        *(da.from_array(part.places, chunks=x.chunks[:1]), "p"),
        *(dask.delayed(job, traverse=False), None),
        new_axes={"r": len(job.responses)},
        concatenate=True,
        meta=np.empty((0, 0), job.blank.dtype),
    )
