"""Arrays by cell in, a labelled result out."""

import json
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any

import numpy as np
import xarray as xr
from xarray.indexes import PandasIndex

from concordwidgets.analysis.study.study import Study
from concordwidgets.data.layout import as_index
from concordwidgets.engine.concordance.outcome import COMPETING
from concordwidgets.version import __version__

Index = tuple[int, int, int]
CELL_DIMS = ("outcome", "group", "horizon")


def stack(study: Study, by_cell: Mapping[Index, np.ndarray]) -> np.ndarray:
    """One array, with outcome, group and horizon as its first three axes."""
    arrays = list(by_cell.values())
    if len(arrays) == 1:
        return np.asarray(arrays[0])[None, None, None]
    shape = np.broadcast_shapes(*{np.shape(array) for array in arrays})
    stacked = np.empty((*study.shape, *shape), np.result_type(*map(np.asarray, arrays)))
    for index, array in by_cell.items():
        stacked[*index, ...] = array
    return stacked


def stack_each(study: Study, by_cell: Mapping[Index, Mapping[str, Any]]) -> dict[str, np.ndarray]:
    names = next(iter(by_cell.values()))
    return {name: stack(study, {k: cell[name] for k, cell in by_cell.items()}) for name in names}


def variable(study: Study, stacked: Any, *dims: str) -> xr.Variable:
    """Label a stacked array: its own `dims` first, then the cell dimensions that were asked for."""
    used, order = _arrangement(tuple(study.dims), len(dims))
    return xr.Variable((*dims, *study.dims), stacked[used].transpose(order), fastpath=True)


@cache
def _arrangement(cell_dims: tuple[str, ...], own: int) -> tuple[tuple[Any, ...], tuple[int, ...]]:
    used, cells = tuple(slice(None) if dim in cell_dims else 0 for dim in CELL_DIMS), len(cell_dims)
    return used, (*range(cells, cells + own), *range(cells))


def result(
    study: Study,
    analysis: str,
    variables: Mapping[str, xr.Variable],
    coords: Mapping[str, np.ndarray] | None = None,
    without: str = "",
    **attrs: Any,
) -> xr.Dataset:
    labels = {
        name: label
        for name, label in study.labels.items()
        if label.dims[0] != without and name not in variables
    }
    labels["estimand"] = xr.Variable("outcome", np.array(_estimands(study), object), fastpath=True)
    attrs = {"analysis": analysis, "version": __version__, **study.options.attrs(), **attrs}
    declared = study.direction != 0
    attrs["direction"] = "declared" if declared.all() else "mixed" if declared.any() else "auto"
    attrs["subjects"] = int(np.count_nonzero(study.counted))
    if study.has_limits:
        attrs["detection_limits"] = "intervals"
    if study.design.clustered:
        attrs["clusters"] = len(np.unique(study.design.unit[study.counted]))
    return _assemble(variables, labels, study.indexes, coords or {}, attrs)


def _assemble(
    variables: Mapping[str, xr.Variable],
    labels: Mapping[Hashable, xr.Variable],
    known: Mapping[Hashable, xr.Index],
    new_dims: Mapping[str, np.ndarray],
    attrs: dict[str, Any],
) -> xr.Dataset:
    """As `xr.Dataset(...)`, whose aligning and merging would be a quarter of a small analysis."""
    coords = {name: label.copy(deep=False) for name, label in labels.items()}
    indexes = {name: index for name, index in known.items() if name in labels}
    unindexed = {n: v.values for n, v in labels.items() if v.dims == (n,) and n not in indexes}
    for name, values in [*unindexed.items(), *new_dims.items()]:
        indexes[name] = PandasIndex(as_index(values), name, values.dtype)
        coords |= indexes[name].create_variables()
    everything: dict[Any, xr.Variable] = {**variables, **coords}
    return xr.Dataset._construct_direct(everything, set(coords), attrs=attrs, indexes=indexes)


def _estimands(study: Study) -> list[str]:
    codes = study.labels.get("censored_codes")
    estimands = []
    for outcome, timed in enumerate(study.timed):
        censored = json.loads(codes.values[outcome] or "[]") if codes is not None and timed else []
        if not timed:
            words = "order of an uncensored outcome"
        elif (study.status[:, outcome] == COMPETING).any():
            words = "time to event, with competing events"
        elif len(censored) > 1:
            words = "cause-specific time to event: every other status counts as censored"
        else:
            words = "time to event"
        estimands.append(words + ("; within strata" if study.design.stratum is not None else ""))
    return estimands
