"""A pooled result also holds what the same analysis gives without imputation."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import xarray as xr

from concordwidgets.analysis.provenance import Provenance
from concordwidgets.data.imputed import is_imputed, observed_data
from concordwidgets.runtime.errors import InputError

Analysis = TypeVar("Analysis", bound=Callable[..., xr.Dataset])

PREFIX = "unimputed_"
_COUNTS = ("n", "n_used", "pair_n")


def keeps_unimputed(analysis: Analysis) -> Analysis:
    """Make an analysis that pools add `unimputed_c` beside `c`, and so for its other estimates."""

    @functools.wraps(analysis)
    def run(data: xr.Dataset, *arguments: Any, **options: Any) -> xr.Dataset:
        result = analysis(data, *arguments, **options)
        if not is_imputed(data) or not (made := Provenance.of(result)).imputation:
            return result
        same: dict[str, Any] = {"progress": False}
        if "direction" in result and "direction" in inspect.signature(analysis).parameters:
            same["direction"] = result["direction"].fillna(1)
        try:
            plain = analysis(observed_data(data).compute(), *arguments, **options | same)
        except InputError:  # Too few subjects are complete, so there is nothing to set beside it.
            return result
        estimates = [name + end for name in made.scales or () for end in ("", "_low", "_high")]
        shared = [name for name in (*estimates, *_COUNTS) if name in result and name in plain]
        plain = plain[shared].reindex_like(result)
        return result.assign({PREFIX + name: plain.variables[name] for name in shared})

    return cast(Analysis, run)
