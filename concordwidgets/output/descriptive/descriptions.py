"""Tables and words for the summary of a dataset."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive.describe import (
    BIOMARKER,
    CATEGORY,
    COUNTS,
    DIFFERENCE,
    EVERYONE,
    QUARTILES,
)
from concordwidgets.analysis.provenance import Provenance
from concordwidgets.data.layout import TIME_TO_EVENT, UNCENSORED
from concordwidgets.output import designs, formats, journal, wording
from concordwidgets.output.descriptive.table_one import characteristics
from concordwidgets.output.presentation import Block, Presentation, TableForms

_MOST_MARKERS, _MOST_OUTCOMES = 15, 6
_MARKER_COUNTS = {"below_limit": "Below a limit", "above_limit": "Above a limit"}
_OUTCOME_COUNTS = {"events": "Events", "competing": "Competing events", "censored": "Censored"}


def everything(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker, outcome, covariate and category."""
    return result.to_dataframe().reset_index(drop=True).astype(dict.fromkeys(COUNTS, "Int64"))


def _some(result: xr.Dataset, kinds: list[str], name: str, columns: list[str]) -> pd.DataFrame:
    rows = everything(result)
    rows = rows[rows["kind"].isin(kinds)].reset_index(drop=True)
    return rows.filter(["group", "name", *columns]).rename(columns={"name": name})


def markers(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker."""
    columns = ["n", "missing", *_MARKER_COUNTS, "min", "max", *QUARTILES]
    return _some(result, [BIOMARKER], "biomarker", columns)


def outcomes(result: xr.Dataset) -> pd.DataFrame:
    """A row for each outcome."""
    columns = ["kind", "n", "missing", *_OUTCOME_COUNTS, "median_follow_up", "min", "max", "unit"]
    return _some(result, [TIME_TO_EVENT, UNCENSORED], "outcome", columns)


def journal_counts(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """The counts that are not all zero. The range is left out, since each end is one subject's."""
    columns = {"Kind": tidy["kind"].tolist()} if "kind" in tidy else {}
    for name, head in {"n": "n", "missing": "Missing", **_MARKER_COUNTS, **_OUTCOME_COUNTS}.items():
        if name in ("n", "missing") or (name in tidy and (name == "events" or tidy[name].any())):
            columns[head] = journal.blank_if_missing(journal.counts(tidy[name].astype(float)))
    footnotes = []
    if "events" in tidy and tidy["events"].notna().any():
        medians = zip(tidy["events"], tidy["median_follow_up"], tidy["unit"], strict=True)
        columns["Median follow-up"] = [
            "" if pd.isna(events) else formats.spoken_time(median, unit)
            for events, median, unit in medians
        ]
        footnotes.append("Median follow-up is by the reverse Kaplan-Meier method.")
    else:
        columns.pop("Events", None)
    caption = "Markers" if "biomarker" in tidy else "Outcomes"
    return journal.assemble(tidy, columns, caption, footnotes)


def sentences(result: xr.Dataset) -> Iterator[str]:
    """The methods."""
    made = Provenance.of(result)
    yield "Measurements were summarised by medians and quartiles, and categories by counts."
    if made.weights or made.survey:
        weights = formats.listing(made.weights) or "the survey's weights"
        yield f"Percentages and quantiles were weighted by {weights}."
    if (result["below_limit"] + result["above_limit"] > 0).any():
        yield (
            "Values beyond a detection limit were counted as present, and the quantiles of such a "
            "marker came from its Kaplan-Meier curve."
        )
    if result["events"].notnull().any():
        yield "Median follow-up was estimated by the reverse Kaplan-Meier method."
    if DIFFERENCE in result:
        yield "Groups were compared by standardised differences (Yang and Dalton 2012)."


def finding(result: xr.Dataset) -> str:
    """The size of the study, its events and its follow-up."""
    rows = everything(result)
    rows = rows[rows["group"] == EVERYONE] if "group" in rows else rows
    rows = rows[rows["kind"] != CATEGORY]
    if rows.empty:
        return ""
    size = int(rows["n"].iloc[0] + rows["missing"].iloc[0])
    told = [f"There were {size:,} subjects{wording.subgroup(result)}."]
    for row in rows[rows["kind"] == TIME_TO_EVENT].head(_MOST_OUTCOMES).itertuples():
        text = f"For {row.name}, there were {row.events:,} events"
        if row.competing:
            text += f" and {row.competing:,} competing events"
        if pd.notna(row.median_follow_up):
            median = formats.spoken_time(row.median_follow_up, row.unit)
            text += f", over a median follow-up of {median}"
        told.append(f"{text}.")
    return " ".join(told)


def basis(result: xr.Dataset) -> dict[str, str]:
    made = Provenance.of(result)
    return {"Design": designs.brief(replace(made, by=()))} if made.weights or made.survey else {}


def section(result: xr.Dataset) -> Iterator[Block]:
    """Table 1, in which a wide panel has only its first markers."""
    names = pd.unique(result["variable"].values[result["kind"].values == BIOMARKER])
    shown = names[: _MOST_MARKERS if len(names) > 2 * _MOST_MARKERS else None]
    kept = ~pd.Index(result["variable"].values).isin(names[len(shown) :])
    table = DESCRIBE.tables["all"].printed(result.isel(row=kept))
    if not kept.all():
        table.attrs["footnotes"].append(f"The first {len(shown)} of {len(names):,} markers.")
        table.attrs["make_whole"] = partial(DESCRIBE.tables["all"].printed, result)
    yield finding(result)
    yield table


DESCRIBE = Presentation(
    heading="The subjects",
    tables={
        "all": TableForms(everything, characteristics),
        "markers": TableForms(markers, journal_counts),
        "outcomes": TableForms(outcomes, journal_counts),
    },
    basis=basis,
    sentence=finding,
    methods=sentences,
    works={
        "Yang and Dalton 2012": (
            "Yang D, Dalton JE (2012). A unified approach to measuring the effect size between two "
            "groups using SAS. SAS Global Forum, paper 335."
        )
    },
    section=section,
)
