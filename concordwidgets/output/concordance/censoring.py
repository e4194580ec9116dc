"""What `diagnostics` says of markers that predict censoring."""

import pandas as pd
import xarray as xr

from concordwidgets.analysis.concordance.dependent_censoring import VARIABLES
from concordwidgets.output import findings, formats, journal, wording
from concordwidgets.output.presentation import TableForms
from concordwidgets.output.results import alpha_of, choose, rows_of

# A marker predicts censoring strongly if the lower limit of its C is at least this.
STRONG = 0.6
_ADVICE = (
    "The estimates assume that censoring does not depend on a marker, so they may be biased. A "
    "common cause is a marker that changed with the date of entry. Name the period of entry or the "
    "centre as censoring groups, or take an earlier horizon, and see whether the findings hold."
)


def list_tests(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker and time to event."""
    if "censoring_c" not in result:
        return pd.DataFrame(columns=["outcome", "biomarker", *VARIABLES])
    tests = result[list(VARIABLES)]
    return rows_of(tests, ("outcome", "group", "biomarker"), VARIABLES, having="censoring_c")


def print_tests(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    head = f"Concordance with censoring ({wording.confidence(result)})"
    columns = {
        "Censored sooner if": ["lower" if x > 0 else "higher" for x in tidy["censoring_direction"]],
        head: journal.intervals(tidy, "censoring_c", digits),
        "Corrected p": journal.p_column(tidy["censoring_p_adjusted"], result),
    }
    note = "The concordance is 0.5 if censoring is unrelated to the marker."
    return journal.assemble(tidy, columns, "Whether each marker predicts censoring", [note])


CENSORING_TESTS = TableForms(list_tests, print_tests)


def censoring_finding(result: xr.Dataset, **labels: object) -> str:
    """Name the markers that predict censoring strongly, or say that none does."""
    rows = list_tests(choose(result, **labels)).sort_values("censoring_c", ascending=False)
    if rows.empty:
        return "There was no censoring on which to test the markers."
    significant = rows[rows["censoring_p_adjusted"] <= alpha_of(result)]
    strong = significant[significant["censoring_c_low"] >= STRONG]
    if strong.empty and significant.empty:
        return "No marker was shown to predict censoring."
    if strong.empty:
        weak = formats.listing(dict.fromkeys(significant["biomarker"]), 6)
        return f"Censoring was related to {weak}, but not strongly."
    first = strong.iloc[0]
    names = formats.listing(dict.fromkeys(strong["biomarker"]), 6)
    return (
        f"Censoring is strongly predicted by {names}. For {first['outcome']}, the concordance of "
        f"{first['biomarker']} with the time to censoring is "
        f"{findings.estimate(result, first, 'censoring_c')}. {_ADVICE}"
    )
