"""`table`: any result as a DataFrame."""

import os

import pandas as pd
import xarray as xr

from concordwidgets.analysis.subjects import read_flow
from concordwidgets.output.analyses import find_presentation, presentation_of
from concordwidgets.output.flow import FLOW
from concordwidgets.output.formats import listing
from concordwidgets.output.labels import show_labels
from concordwidgets.output.presentation import TableForms
from concordwidgets.output.results import Result, analysis_of, as_dataset, naming_lost_variables
from concordwidgets.output.wording import subgroup_of
from concordwidgets.output.writers.tables import write_table


def table_names(result: Result) -> list[str]:
    """The values of `rows` that `table` takes for this result, the default first."""
    return list(_tables_of(as_dataset(result)))


def _tables_of(result: xr.Dataset) -> dict[str, TableForms]:
    """The analysis's own tables, and the flow of subjects that any result may have."""
    return {**presentation_of(result).tables, **({"flow": FLOW} if read_flow(result) else {})}


def _basis(result: xr.Dataset) -> str:
    """What a table must say to stand alone, such as "Estimator: ... Horizon: ... Design: ..."."""
    facts = {**presentation_of(result).basis(result), "Subgroup": subgroup_of(result)}
    return " ".join(f"{name}: {fact}." for name, fact in facts.items() if fact)


def table(
    result: Result,
    rows: str | None = None,
    *,
    journal: bool = False,
    digits: int = 3,
    path: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """Turn a result into a table.

    Parameters
    ----------
    result : xarray.Dataset, or what `covariance` or `describe` gives
        From any analysis, whole or sliced with `sel` or `where`.
    rows : str, optional
        Which table, by what a row is. The first is the default. Any result also has "flow", which
        counts the subjects who were left out, and why. A result of imputed data has "imputation",
        which sets it beside that of the complete cases.

        ============= ==========================================
        `concordance` "markers"
        `compare`     "pairs" (each distinct pair), "markers"
        `rank`        "markers" (best first), "winners"
        `contrast`    "contrasts", "markers"
        `covariance`  "covariance"
        `diagnostics` "outcomes", "weights", "censoring", "markers"
        `influential` "subjects"
        `oakes`       "regressions", "terms", "groups", "models", "sensitivity"
        `describe`    "all" (Table 1), "markers", "outcomes"
        `added_value` "markers", "pairs"
        `regress`     "terms", "checks", "periods", "subgroups"
        `combine`     "coefficients", "outcomes", "points", "markers", "sizes", "scores",
                      "decisions", "classes", "calibration"
        `validate`    "outcomes", "measures", "calibration", "decisions",
                      "classes", "cohorts"
        `survival`    "groups", "times", "shares"
        `roc`         "cutoffs", "markers", "counts"
        `power`       "plan", "curve"
        ============= ==========================================
    journal : bool
        False gives the numbers in full, under the result's own names. True gives the labels, and
        text such as "0.761 (0.720 to 0.798)", with a caption and footnotes in `attrs`.
    digits : int
        Decimals of C in the journal form, and significant digits of a slope.
    path : str or path, optional
        Also write the table there, as `write_table` does.

    Returns
    -------
    pandas.DataFrame
        Its `attrs["basis"]` names the estimator, horizon, design and subgroup, and is written to
        every kind of file.
    """
    result, presentation = find_presentation(result)
    tables = {**presentation.tables, "flow": FLOW}
    names = list(tables)
    if rows is not None and rows not in names:
        raise ValueError(
            f"A result of cw.{analysis_of(result)} has no table {rows!r}; it has "
            f"{listing(map(repr, names))}. To write a file, give path=."
        )
    if not isinstance(digits, int) or not 1 <= digits <= 15:
        raise ValueError(f"digits must be a whole number from 1 to 15, not {digits!r}.")
    forms = tables[rows or names[0]]
    result = result.compute()
    with naming_lost_variables():
        frame = forms.printed(result, digits) if journal else forms.tidy(result)
        frame.attrs["basis"] = _basis(show_labels(result))
    if path is not None:
        write_table(frame, path)
    return frame
