"""`read_imputations`: imputations that were made elsewhere, from the long form of R's mice."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.data.imputed import attach_imputations, given_name, stored_names
from concordwidgets.data.layout import covariate_names
from concordwidgets.data.messages import quote, quote_all, unknown
from concordwidgets.data.readers.files import read_table
from concordwidgets.data.roles.build import dataset
from concordwidgets.runtime.errors import InputError, Remedy

ORIGINAL = 0  # the number that mice, Stata and SPSS give to the data as they were observed
ROUNDING = 1e-6  # An observed value may be written with fewer digits in an imputation.


def read_imputations(
    table: Any,
    biomarkers: Any,
    outcomes: Any,
    covariates: Any = (),
    subject: str = ".id",
    *,
    imputation: str = ".imp",
    **options: Any,
) -> xr.Dataset:
    """Read imputations that another program made, so that the analyses pool them.

    In R, write ``complete(imp, "long", include = TRUE)`` to a file. The imputation model should
    have held the outcomes, and every variable and group that you will analyse. Imputed outcomes are
    not used: those subjects stay without the outcome.

    Parameters
    ----------
    table : DataFrame, path or file object
        One row for each subject in each imputation.
    biomarkers, outcomes, covariates
        As for `dataset`.
    subject : column
        The subject's id, which is the same in every imputation.
    imputation : column
        The imputation's number, with 0 for the data as they were observed.
    **options
        The other options of `dataset`, such as `survey` and `labels`.

    Returns
    -------
    xarray.Dataset
        As from `impute`.
    """
    frame = table if isinstance(table, pd.DataFrame) else read_table(table)
    frame = frame.reset_index(drop=True)
    rows = _rows_by_imputation(frame, subject, imputation)
    roles = biomarkers, outcomes, covariates
    original = frame.iloc[rows.iloc[0]].drop(columns=imputation)
    observed = dataset(original, *roles, subject, **options)
    # All imputations are read as one table, so that their categories and codes agree.
    stacked = frame.drop(columns=imputation).assign(**{subject: frame.index})
    whole = dataset(stacked, *roles, subject, **options | {"survey": None})
    whole = whole.sel(subject=rows.to_numpy().ravel())

    completed = {}
    for name in ("marker", "marker_censoring", *stored_names(whole, covariate_names(whole))):
        if name in whole.variables:
            variable = whole.variables[name]
            values = np.asarray(variable.values).reshape(*rows.shape, *variable.shape[1:])
            observed[name] = xr.Variable(variable.dims, values[0], variable.attrs)
            if name != "marker_censoring":
                _check_imputations(observed, name, values, rows.index)
            if "biomarker" in variable.dims or (pd.isna(values[1]) != pd.isna(values[0])).any():
                completed[name] = values[1:]
    return attach_imputations(observed, completed, {"elsewhere": True})


def _check_imputations(
    observed: xr.Dataset, name: Hashable, values: np.ndarray, numbers: pd.Index
) -> None:
    """All imputations must keep the observed values, and fill the same gaps."""
    known = pd.notna(values)
    if values.dtype.kind == "f":
        kept = np.isclose(values, values[0], rtol=ROUNDING, atol=0)
    else:
        kept = values == values[0]
    uneven = known != known[1]
    uneven[0] = False
    faults = {"changes the observed value": known[0] & ~kept, "alone has or lacks a value": uneven}
    for fault, cells in faults.items():
        if cells.any():
            number, row, *column = np.argwhere(cells)[0]
            what = observed["biomarker"].values[column[0]] if column else given_name(observed, name)
            raise InputError(
                f"Imputation {numbers[number]:g} {fault} of {quote(what)} for subject "
                f"{quote(observed['subject'].values[row])}.",
                Remedy("check that the column of ids names the same subjects in all", "subject"),
            )


def _rows_by_imputation(frame: pd.DataFrame, subject: str, imputation: str) -> pd.DataFrame:
    """Imputation x subject: the row of the table. The observed data come first."""
    for name in (imputation, subject):
        if name not in frame:
            raise unknown("column", name, frame.columns)
        if (blank := frame[name].isna()).any():
            empty = quote_all(frame.index[blank] + 1)
            raise InputError(f"Column {quote(name)} is empty in rows {empty}.")
    number = pd.to_numeric(frame[imputation].astype(object), errors="coerce")
    if (wrong := ~(number >= 0)).any():
        raise InputError(
            f"Column {quote(imputation)} must number the imputations from 0, and has "
            f"{quote_all(frame[imputation][wrong].unique())}."
        )
    if not (number == ORIGINAL).any():
        raise InputError(
            f"No row has {imputation} = 0, so the values that were imputed cannot be told from "
            "those that were observed.",
            Remedy('export the observed data too, as complete(imp, "long", include = TRUE) does'),
        )
    if number.nunique() < 3:
        raise InputError("Pooling needs at least two imputations, beside the observed data.")
    keys = pd.MultiIndex.from_arrays([number, frame[subject].astype(object)])
    if keys.has_duplicates:
        twice, who = keys[keys.duplicated()][0]
        raise InputError(f"Imputation {twice:g} has subject {quote(who)} more than once.")
    every = pd.MultiIndex.from_product([np.unique(number), keys.get_level_values(1).unique()])
    place = keys.get_indexer(every)
    if (place < 0).any():
        lacking, who = every[place.argmin()]
        raise InputError(
            f"Imputation {lacking:g} has no row for subject {quote(who)}. Each imputation must "
            "hold the same subjects.",
            Remedy("name a column that identifies a subject in them all", "subject"),
        )
    return pd.DataFrame(place.reshape(number.nunique(), -1), np.unique(number))
