"""Tables and words for the summary of a dataset."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import xarray as xr

from concordwidgets.output import formats, journal
from concordwidgets.output.presentation import Block, Presentation, Table
from concordwidgets.version import __version__

_MARKER_COUNTS = {"below_limit": "Below a limit", "above_limit": "Above a limit"}
_OUTCOME_COUNTS = {"events": "Events", "competing": "Competing events", "censored": "Censored"}


def as_result(given: Any) -> Any:
    """The DataFrame of `describe` in the form of the other results, which pass unchanged."""
    if not isinstance(given, pd.DataFrame) or "median_follow_up" not in given:
        return given
    numbers = dict.fromkeys(given.select_dtypes("number"), float)
    attrs = {"analysis": "describe", "version": __version__, **given.attrs}
    columns = given.reset_index().astype(numbers).items()
    return xr.Dataset({name: ("row", column.to_numpy()) for name, column in columns}, attrs=attrs)


def everything(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker and each outcome."""
    counts = dict.fromkeys(["n", "missing", *_MARKER_COUNTS, *_OUTCOME_COUNTS], "Int64")
    return result.to_dataframe().reset_index(drop=True).astype(counts)


def markers(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker."""
    rows = everything(result).query("kind == 'biomarker'").reset_index(drop=True)
    others = ["kind", *_OUTCOME_COUNTS, "median_follow_up"]
    return rows.drop(columns=others).rename(columns={"name": "biomarker"})


def outcomes(result: xr.Dataset) -> pd.DataFrame:
    """A row for each outcome."""
    rows = everything(result).query("kind != 'biomarker'").reset_index(drop=True)
    return rows.drop(columns=list(_MARKER_COUNTS)).rename(columns={"name": "outcome"})


def journal_counts(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The counts that are not all zero. The range is left out, since each end is one subject's."""
    columns = {
        name.capitalize(): list(map(str, tidy[name])) for name in ("name", "kind") if name in tidy
    }
    for name, head in {"n": "n", "missing": "Missing", **_MARKER_COUNTS, **_OUTCOME_COUNTS}.items():
        if name in ("n", "missing") or (name in tidy and (name == "events" or tidy[name].any())):
            counts = tidy[name].astype(float)
            columns[head] = ["" if pd.isna(count) else formats.count(count) for count in counts]
    footnotes = []
    if "events" in tidy and tidy["events"].notna().any():
        medians = zip(tidy["events"], tidy["median_follow_up"], strict=True)
        columns["Median follow-up"] = [
            "" if pd.isna(events) else formats.plain(median) for events, median in medians
        ]
        footnotes.append("Median follow-up is by the reverse Kaplan-Meier method.")
    else:
        columns.pop("Events", None)
    caption = "Markers" if "biomarker" in tidy else "Outcomes" if "outcome" in tidy else "The data"
    return journal.assemble(tidy, columns, caption, footnotes)


def sentences(result: xr.Dataset) -> Iterator[str]:
    """The methods."""
    yield "Values beyond a detection limit were counted as present, not as missing."
    if result["events"].notnull().any():
        yield "Median follow-up was estimated by the reverse Kaplan-Meier method."


def section(result: xr.Dataset) -> Iterator[Block]:
    """What a report shows."""
    if "subjects" in result.attrs:
        yield f"The data hold {result.attrs['subjects']:,} subjects."
    tables = (DESCRIBE.tables[rows].printed(result) for rows in ("outcomes", "markers"))
    yield from filter(len, tables)


DESCRIBE = Presentation(
    heading="The data",
    tables={
        "all": Table(everything, journal_counts),
        "markers": Table(markers, journal_counts),
        "outcomes": Table(outcomes, journal_counts),
    },
    methods=sentences,
    section=section,
)
