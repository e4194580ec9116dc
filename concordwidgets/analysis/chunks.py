"""Lazy results for data that are chunked by marker: the eager code runs on a chunk at a time.

Dask is optional, so it is imported only once an array turns out to be lazy.
"""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np


def join_chunks(
    tasks: Sequence[Any], lengths: Sequence[int], blank: Mapping[str, np.ndarray], axis: int
) -> dict[str, Any]:
    """Lazy arrays by name, from one delayed mapping of arrays for each chunk.

    A chunk's arrays have the types and shapes of those in `blank`, but its own length on `axis`.
    """
    import dask.array as da
    from dask.base import tokenize
    from dask.highlevelgraph import HighLevelGraph

    # One layer for each array: with `from_delayed`, one for each chunk takes longer than the work.
    token, arrays = tokenize([task.key for task in tasks]), {}
    for name, like in blank.items():
        key = f"{name}-{token}"
        before, after = (0,) * axis, (0,) * (like.ndim - axis - 1)
        layer: dict[Any, Any] = {
            (key, *before, k, *after): (itemgetter(name), x.key) for k, x in enumerate(tasks)
        }
        graph = HighLevelGraph.from_collections(key, layer, tasks)
        chunks = [tuple(lengths) if k == axis else (size,) for k, size in enumerate(like.shape)]
        arrays[name] = da.Array(graph, key, tuple(chunks), like.dtype)
        if like.dtype == object:  # xarray would compute it to learn how to store it.
            arrays[name] = arrays[name].astype(np.dtypes.StringDType())
    return arrays


def over_all(function: Callable[..., np.ndarray], array: Any, *arguments: Any) -> Any:
    """`function(array, *arguments)`, for a step that needs every marker, such as a correction.

    The answer has the shape and type of `array`. If that is lazy it is too, in the same chunks.
    """
    if isinstance(array, np.ndarray):
        return function(array, *arguments)
    import dask
    import dask.array as da

    inputs = [whole(each) if isinstance(each, da.Array) else each for each in (array, *arguments)]
    answer = dask.delayed(function)(*inputs)
    return da.from_delayed(answer, array.shape, array.dtype).rechunk(array.chunks)


def whole(array: Any) -> Any:
    """One task for a whole lazy array, with the keys of its inputs kept so that they run once."""
    return array.rechunk(-1).to_delayed(optimize_graph=False).item()


def share_between_tasks(value: Any) -> Any:
    """An argument of many tasks, which dask should store once and not search for lazy parts."""
    import dask

    return dask.delayed(value, traverse=False)
