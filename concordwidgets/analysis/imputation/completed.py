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
    USE_OBSERVED,
    count_filled,
    imputation_record,
    is_imputed,
    observed_data,
    stored_names,
    without_masks,
)
from concordwidgets.data.layout import validate
from concordwidgets.data.messages import quote, quote_all
from concordwidgets.engine.inference.pooling import pool
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.progress import Progress, report_progress

__all__ = ["completed_datasets", "observed_data", "pool_over", "recorded_imputation"]

Found = TypeVar("Found")


def completed_datasets(
    data: xr.Dataset,
    *,
    by: Any = None,
    subgroups: Any = None,
    design: Any = None,
    classes: Any = None,
    adjusted_for: Any = None,
    markers: Any = None,
) -> list[xr.Dataset]:
    """Each imputation as a validated dataset, or the data alone if nothing was imputed.

    The covariates in `by` and `design` keep their missing values, so that all imputations have the
    same groups, strata and weights. `subgroups` are like `by`, but a measurement among them is cut.
    `classes` are those of the design that divide the subjects, such as strata and clusters.
    `adjusted_for` names the terms of a model, which each of the `markers` joins in turn. By default
    those are all of the data's.
    """
    if not is_imputed(data):
        return [validate(data)]
    data = data.compute()
    if not count_filled(data):
        return [validate(observed_data(data))]
    if data.sizes[IMPUTATION] < 2:
        raise InputError(
            "One imputation cannot show how uncertain the missing values are.",
            Remedy("keep all the imputations"),
        )
    record = imputation_record(data)
    in_data = data["biomarker"].values.ravel().tolist()  # One selected marker has no dimension.
    _check_subgroups(record, as_list(subgroups), in_data)
    by = [*as_list(by), *as_list(subgroups)]
    _check_groups(record, by)
    joining = in_data if markers is None else as_list(markers)
    _check_adjustment(record, list(map(str, as_list(adjusted_for))), list(map(str, joining)))
    _check_covariates(record, [*as_list(design), *as_list(adjusted_for)], as_list(classes))
    unfilled = stored_names(data, [*by, *as_list(design), *as_list(classes)])
    data = without_masks(observed_data(data, only=unfilled))
    return [validate(data.isel({IMPUTATION: k}, drop=True)) for k in range(data.sizes[IMPUTATION])]


def pool_over(
    datasets: Sequence[Any], fit: Callable[[Any, Progress], Found], progress: Progress = False
) -> Found:
    """Run `fit` on each dataset, and pool its estimates by Rubin's rules."""
    if len(datasets) == 1:
        return fit(datasets[0], progress)
    with report_progress(progress, "Imputations") as report:

        def report_part(done: int, share: float) -> None:
            report((done + share) / len(datasets))

        found = [fit(each, partial(report_part, k)) for k, each in enumerate(datasets)]
    pooled: Found = pool(found)
    return pooled


def recorded_imputation(data: xr.Dataset) -> dict[str, Any] | None:
    """What a result's provenance says of the imputations; None if no value was imputed."""
    if not is_imputed(data) or not (filled := count_filled(data)):
        return None
    record = imputation_record(data)
    if "left_out" in record:
        record["crowded"] = bool(record["left_out"])
    for name in ("left_out", "unused", "splines"):  # These serve only the checks below.
        record.pop(name, None)
    return record | {"m": data.sizes[IMPUTATION], "filled": filled}


def _check_subgroups(record: dict[str, Any], factors: list[Any], markers: list[Any]) -> None:
    """`impute` takes its groups from a covariate's categories, so not from a measurement."""
    numbers = [x for x in factors if x in markers or x in record.get("splines", ())]
    if "by" in record and numbers:
        raise InputError(
            f"The subgroups of {quote_all(numbers)} were imputed together, which makes them look "
            f"more alike than they are.",
            Remedy(
                "add the classes to your table as a covariate of text, keep the subjects who have "
                "one, impute within its groups, and name it for the subgroups"
            ),
            USE_OBSERVED,
        )


def _check_groups(record: dict[str, Any], by: list[Any]) -> None:
    """Imputations that were made elsewhere have no record, so their maker answers for this."""
    if "by" in record and (others := [name for name in by if name not in record["by"]]):
        raise InputError(
            f"The groups of {quote_all(others)} were imputed together, which makes them look more "
            "alike than they are.",
            Remedy("impute within each group", "impute_by", f"cw.impute(data, by={by!r})"),
            USE_OBSERVED,
        )


def _check_covariates(record: dict[str, Any], used: list[Any], classes: list[Any]) -> None:
    """Imputed values know nothing of a covariate that was left out, which biases its analysis."""
    if unused := [name for name in (*used, *classes) if name in record.get("unused", ())]:
        raise InputError(
            f"{quote_all(unused)} had no part in the imputation, so the imputed values are "
            f"unrelated to it.",
            Remedy("impute from it too", "impute_from", "cw.impute(data, covariates=[...])"),
        )
    if numbers := [name for name in classes if name in record.get("splines", ())]:
        raise InputError(
            f"The imputation took {quote_all(numbers)} for a measurement, not for codes of groups.",
            Remedy("impute again", "impute_codes", f"cw.impute(data, categorical={numbers!r})"),
        )


def _check_adjustment(record: dict[str, Any], terms: list[str], markers: list[str]) -> None:
    """Where one of a term and a marker did not help to impute the other, they share the credit."""
    left_out = record.get("left_out", {})
    for name in (*terms, *markers):
        beside = [*terms, *markers] if name in terms else terms
        if absent := [other for other in left_out.get(name, ()) if other in beside]:
            raise InputError(
                f"{quote(name)} has too few values to be imputed from every marker, and "
                f"{quote_all(absent)} had no part in it. In one model, either could take the "
                f"credit for the other's effect.",
                Remedy("choose fewer markers, and then impute", "biomarkers", "data.sel(...)"),
            )
