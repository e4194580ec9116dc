"""How an analysis takes imputed data: it is run on each completed dataset, and pooled.

Plain data are the case of one dataset, so an analysis has only one path:

    datasets = completed_datasets(data, by=by)
    found = pool_over(datasets, fit, progress)
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import xarray as xr

from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import (
    IMPUTATION,
    filled_in,
    imputation_record,
    imputed_names,
    is_imputed,
    observed_data,
    without_masks,
)
from concordwidgets.data.layout import validate
from concordwidgets.data.messages import listed, shown
from concordwidgets.engine.inference.pooling import pool
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress, reporting

__all__ = ["completed_datasets", "observed_data", "pool_over", "recorded_imputation"]

Found = TypeVar("Found")


def completed_datasets(
    data: xr.Dataset, *, by: Any = None, design: Any = None, adjusted_for: Any = None
) -> list[xr.Dataset]:
    """Each imputation as a validated dataset, or the data alone if nothing was imputed.

    The covariates in `by` and `design` keep their missing values, so that all imputations have the
    same groups, strata and weights. `adjusted_for` names the terms that share a model with the
    markers.
    """
    if not is_imputed(data):
        return [validate(data)]
    data = data.compute()
    if not _count_filled(data):
        return [validate(observed_data(data))]
    if data.sizes[IMPUTATION] < 2:
        raise InputError(
            "One imputation cannot show how uncertain the missing values are.",
            Remedy("keep all the imputations"),
        )
    record = imputation_record(data)
    _check_groups(record, as_list(by))
    _check_adjustment(record, as_list(adjusted_for), data)
    unfilled = {*as_list(by), *as_list(design)}
    stored = [name for name in imputed_names(data) if _given_name(data, name) in unfilled]
    data = without_masks(observed_data(data, only=stored))
    return [validate(data.isel({IMPUTATION: k}, drop=True)) for k in range(data.sizes[IMPUTATION])]


def pool_over(
    datasets: Sequence[Any], fit: Callable[[Any, Progress], Found], progress: Progress = False
) -> Found:
    """Run `fit` on each dataset, and pool its estimates by Rubin's rules."""
    if len(datasets) == 1:
        return fit(datasets[0], progress)
    with reporting(progress, "Imputations") as report:

        def report_part(done: int, share: float) -> None:
            report((done + share) / len(datasets))

        found = [fit(each, partial(report_part, k)) for k, each in enumerate(datasets)]
    pooled: Found = pool(found)
    return pooled


def recorded_imputation(data: xr.Dataset) -> dict[str, Any] | None:
    """What a result's provenance says of the imputations; None if no value was imputed."""
    if not is_imputed(data) or not (filled := _count_filled(data)):
        return None
    record = imputation_record(data)
    record.pop("left_out", None)
    return record | {"m": data.sizes[IMPUTATION], "filled": filled}


def _count_filled(data: xr.Dataset) -> dict[str, int]:
    """For each marker or covariate that has any, the number of values that were imputed."""
    counts = {}
    for name in imputed_names(data):
        if name == "marker":
            by_marker = filled_in(data, name).sum("subject").values.ravel().tolist()
            counts |= dict(zip(map(str, data["biomarker"].values.ravel()), by_marker, strict=True))
        elif name != "marker_censoring":
            counts[_given_name(data, name)] = int(filled_in(data, name).sum())
    return {name: count for name, count in counts.items() if count}


def _given_name(data: xr.Dataset, stored: Any) -> str:
    return str(data.variables[stored].attrs.get("covariate", stored))


def _check_groups(record: dict[str, Any], by: list[Any]) -> None:
    """Of imputations made elsewhere nothing is known, so their maker answers for this."""
    if "by" in record and (others := [name for name in by if name not in record["by"]]):
        raise InputError(
            f"The groups of {listed(others)} were imputed together, which makes them look more "
            "alike than they are.",
            Remedy("impute within each group", "impute_by", f"cw.impute(data, by={by!r})"),
        )


def _check_adjustment(record: dict[str, Any], terms: list[Any], data: xr.Dataset) -> None:
    """A marker that did not help to impute a term would take the credit for that term."""
    used = {*map(str, data["biomarker"].values.ravel()), *map(str, terms)}
    for term in map(str, terms):
        if absent := [name for name in record.get("left_out", {}).get(term, []) if name in used]:
            raise InputError(
                f"{shown(term)} has too few observed values to be imputed from every marker. "
                f"{listed(absent)} had no part in it, and could take the credit for its effect.",
                Remedy("choose fewer markers, and then impute", "biomarkers", "data.sel(...)"),
            )
