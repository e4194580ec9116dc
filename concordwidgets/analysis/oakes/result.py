"""Run the regressions now, or lazily if the predictors are chunked, and label what they give."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis import chunks
from concordwidgets.analysis.oakes import variables
from concordwidgets.analysis.oakes.models import fit_block
from concordwidgets.analysis.oakes.regressions import Regressions
from concordwidgets.analysis.provenance import stamp_for
from concordwidgets.analysis.study.axes import Arrays, index_of
from concordwidgets.data.limits import refuse_reversed
from concordwidgets.engine.inference.multiplicity import adjust
from concordwidgets.engine.oakes.families import LARGEST_LOG
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.runtime.errors import Remedy
from concordwidgets.runtime.memory import check_memory
from concordwidgets.runtime.progress import Progress, report_progress

FIT_DIMS = ("predictor", "response", "group", "fit")
_FIRST = ("slope", "slope_se", "slope_low", "slope_high", "p", "p_adjusted", "intercept")


def fit_in_memory(runs: list[tuple[Regressions, Any, Any]], progress: Progress) -> Arrays:
    """Fit and pool the runs. Each is a job with its predictors and their flags: one imputation."""
    job, x, _ = runs[0]
    # The result may be copied once, and a fit holds about ten matrices with a row for each term
    # that is spelled out.
    one_predictor = sum(array.nbytes for array in variables.allocate(job, 1).values())
    terms = len(job.adjustment.z)
    if not METHODS[job.recipe.method].many_strata:
        terms += job.adjustment.indicators.size
    check_memory(
        2 * len(runs) * one_predictor * len(x) + 80 * terms * len(job.subjects),
        "This regression",
        Remedy("ask for fewer predictors or covariates"),
        Remedy("leave out each subject's values", "per_subject", "per_subject=False"),
        Remedy("write the result to zarr, block by block", "chunks", "data.chunk(biomarker=100)"),
    )
    with report_progress(progress, "Regression") as report:

        def report_part(done: int, share: float) -> None:
            report((done + share) / len(runs))

        found = [
            fit_block(each, job.predictors, x, np.asarray(flags), partial(report_part, done))
            for done, (each, x, flags) in enumerate(runs)
        ]
    return variables.infer_all(job, found)


def fit_in_chunks(
    job: Regressions, x: Any, flags: Any, limit_attrs: dict[Any, Any]
) -> dict[str, Any]:
    import dask
    import dask.array as da

    # Zarr needs chunks of one size, which a choice of predictors upsets.
    x = x.rechunk((-1 if job.made.joint else x.chunksize[0], -1))
    blocks = zip(
        *(da.asarray(each).rechunk(x.chunks).to_delayed()[:, 0] for each in (x, flags)), strict=True
    )
    shared, fit = chunks.share_between_tasks(job), dask.delayed(_fit_chunk)
    tasks = [fit(shared, k * x.chunksize[0], *block, limit_attrs) for k, block in enumerate(blocks)]
    like = variables.infer_all(job, [variables.Fits(variables.allocate(job, 0), {})])
    return chunks.join_chunks(tasks, x.chunks[0], like, axis=0)


def _fit_chunk(
    job: Regressions, first: int, x: np.ndarray, flags: np.ndarray, limit_attrs: dict[Any, Any]
) -> Arrays:
    block = slice(first, first + len(x))
    has_limits = [not unit for unit in job.time_units[block]]  # A follow-up may end anywhere.
    refuse_reversed(x.T, np.where(has_limits, flags.T, 0), job.predictors[block], limit_attrs)
    names = job.predictors[block]
    return variables.infer_all(job, [fit_block(job, names, x, flags)])


def label_result(job: Regressions, arrays: dict[str, Any]) -> xr.Dataset:
    """Correct the p-values, and drop the axes of `group` and `fit` unless they were asked for."""
    made, dims = job.made, variables.own_dimensions(job)
    for name in "p", "trend_p", "interaction_p":
        if name in arrays:
            arrays[f"{name}_adjusted"] = chunks.over_all(_correct, arrays[name], made.correction)
    if made.family != "gaussian":
        for part in ("", "_low", "_high"):
            arrays[f"ratio{part}"] = np.exp(np.minimum(arrays[f"slope{part}"], LARGEST_LOG))
    for name, naming in variables.ESTIMATES.items():
        parts = ("low", "high", "p", "note")
        dims |= {f"{naming.prefix}_{part}": dims.get(name, ()) for part in parts}

    found: dict[str, Any] = {}
    along = ("predictor", "response", *made.repeated_along)
    for name in dict.fromkeys([*_FIRST, *variables.COUNTS, *variables.TEXT, *arrays]):
        shown = [dim for dim in along if dim != "group" or not name.startswith("interaction")]
        array = arrays[name][tuple(slice(None) if dim in shown else 0 for dim in FIT_DIMS)]
        own = (*shown, *dims.get(name, ()))
        found[name] = xr.Variable(own, array)

    used = {*along, *(dim for name in arrays for dim in dims.get(name, ()))}
    labels = variables.dimension_labels(job)
    named = {dim: _as_array(each) for dim, each in labels.items() if dim in used}
    indexes = {dim: index_of(dim, each) for dim, each in named.items()}
    coords: dict[Any, Any] = {dim: index.create_variables()[dim] for dim, index in indexes.items()}
    coords["predictor_time"] = xr.Variable(("predictor",), _as_array(job.time_units))
    if made.family == "binomial":
        coords["modelled"] = xr.Variable(
            ("response",), _as_array([y.modelled for y in job.responses])
        )
    if made.coding:
        everyone = [int(job.adjustment.present.sum())] * (1 + job.width)
        coords["term_subjects"] = "term", np.array(everyone + job.adjustment.count_subjects())
        terms = np.array(variables.list_terms(job), object)
        coords["term_variable"], coords["term_level"] = (xr.Variable(("term",), x) for x in terms.T)
    attrs = made.attrs()
    found |= stamp_for(attrs, found["slope"], {dim: indexes[dim].index for dim in along})
    return xr.Dataset(found, xr.Coordinates(coords, indexes), attrs)


def _as_array(names: Any) -> np.ndarray:
    if isinstance(names, np.ndarray):
        return names
    return np.array(names, object if any(isinstance(name, str) for name in names) else None)


def _correct(p: np.ndarray, correction: str) -> np.ndarray:
    """Each adjustment set asks the same questions again, so each is a family of its own."""
    families = [
        adjust(each.ravel(), correction).reshape(each.shape) for each in np.moveaxis(p, -1, 0)
    ]
    return np.stack(families, axis=-1)
