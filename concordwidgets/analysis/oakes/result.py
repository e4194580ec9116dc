"""Run the regressions now, or lazily if the predictors are chunked, and label what they give."""

from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis import chunks
from concordwidgets.analysis.oakes import variables
from concordwidgets.analysis.oakes.cells import fit_block
from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.provenance import stamp_for
from concordwidgets.analysis.study.axes import Arrays, Labelled, as_text, index_of
from concordwidgets.data.limits import refuse_reversed
from concordwidgets.engine.inference.multiplicity import adjust
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.runtime.errors import Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, reporting

CELL = ("predictor", "response")
_FIRST = ("slope", "slope_se", "slope_low", "slope_high", "p", "p_adjusted", "intercept")


def in_memory(job: Regressions, x: np.ndarray, flags: Any, progress: Progress) -> Arrays:
    # The result may be copied once, and a fit holds about ten matrices with a row for each term
    # that is spelled out.
    one_predictor = sum(array.nbytes for array in variables.blank(job, 1).values())
    terms = len(job.adjustment.z)
    if not METHODS[job.recipe.method].many_strata:
        terms += job.adjustment.indicators.size
    check_memory(
        2 * one_predictor * len(x) + 80 * terms * len(job.subjects),
        "This regression",
        Remedy("ask for fewer predictors or covariates"),
        Remedy("leave out each subject's values", "per_subject", "per_subject=False"),
        Remedy("write the result to zarr, block by block", "chunks", "data.chunk(biomarker=100)"),
    )
    with reporting(progress, "Regression") as report:
        return fit_block(job, job.predictors, x, np.asarray(flags), report)


def in_chunks(job: Regressions, x: Any, flags: Any, limit_attrs: dict[Any, Any]) -> dict[str, Any]:
    import dask
    import dask.array as da

    # Zarr needs chunks of one size, which a choice of predictors upsets.
    x = x.rechunk((-1 if job.made.joint else x.chunksize[0], -1))
    blocks = zip(
        *(da.asarray(each).rechunk(x.chunks).to_delayed()[:, 0] for each in (x, flags)), strict=True
    )
    shared, fit = chunks.shared(job), dask.delayed(_fit_chunk)
    tasks = [fit(shared, k * x.chunksize[0], *block, limit_attrs) for k, block in enumerate(blocks)]
    like = variables.with_tests(variables.blank(job, 0), job.made.level)
    return chunks.joined(tasks, x.chunks[0], like, axis=0)


def _fit_chunk(
    job: Regressions, first: int, x: np.ndarray, flags: np.ndarray, limit_attrs: dict[Any, Any]
) -> Arrays:
    block = slice(first, first + len(x))
    has_limits = [not unit for unit in job.time_units[block]]  # A follow-up may end anywhere.
    refuse_reversed(x.T, flags.T * has_limits, job.predictors[block], limit_attrs)
    return fit_block(job, job.predictors[block], x, flags)


def labelled(job: Regressions, arrays: dict[str, Any]) -> xr.Dataset:
    made, dims = job.made, variables.dimensions(job)
    for name in "p", "trend_p":
        if name in arrays:
            arrays[f"{name}_adjusted"] = chunks.over_all(_adjusted, arrays[name], made.correction)
    if made.family != "gaussian":
        for part in ("", "_low", "_high"):
            arrays[f"ratio{part}"] = np.exp(np.minimum(arrays[f"slope{part}"], 700))
    for name, (prefix, _) in variables.ESTIMATES.items():
        dims |= {f"{prefix}_{part}": dims.get(name, ()) for part in ("se", "low", "high", "p")}

    found: dict[str, Any] = {}
    for name in dict.fromkeys([*_FIRST, *variables.COUNTS, *variables.TEXT, *arrays]):
        own, array = (*CELL, *dims.get(name, ())), arrays[name]
        found[name] = as_text(own, array) if array.dtype == object else (own, array)

    used = {*CELL, *(dim for name in arrays for dim in dims.get(name, ()))}
    named = {dim: _as_array(each) for dim, each in variables.labels(job).items() if dim in used}
    indexes = {dim: index_of(dim, each) for dim, each in named.items()}
    coords: dict[Any, Any] = {dim: index.create_variables()[dim] for dim, index in indexes.items()}
    coords["predictor_time"] = as_text(("predictor",), _as_array(job.time_units))
    if made.family == "binomial":
        coords["modelled"] = as_text(("response",), _as_array([y.modelled for y in job.responses]))
    if made.coding:
        everyone = [int(job.adjustment.present.sum())] * (1 + job.width)
        coords["term_subjects"] = "term", np.array(everyone + job.adjustment.term_subjects)
    attrs = made.attrs()
    found |= stamp_for(attrs, Labelled(*found["slope"]), {dim: indexes[dim].index for dim in CELL})
    return xr.Dataset(found, xr.Coordinates(coords, indexes), attrs)


def _as_array(names: Any) -> np.ndarray:
    if isinstance(names, np.ndarray):
        return names
    return np.array(names, object if any(isinstance(name, str) for name in names) else None)


def _adjusted(p: np.ndarray, correction: str) -> np.ndarray:
    return adjust(p.ravel(), correction).reshape(p.shape)
