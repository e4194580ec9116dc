"""What the user checks the roles by: each column's first values, and the dataset's counts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

import concordwidgets as cw
from concordwidgets.data.labels import read_labels
from concordwidgets.output import formats
from concordwidgets.output.names import shorten_names
from concordwidgets.widgets.model.steps import Step
from concordwidgets.widgets.parts import markup

_COUNTS = {
    "n": "n",
    "missing": "Missing",
    "below_limit": "Below a limit",
    "above_limit": "Above a limit",
    "events": "Events",
    "competing": "Competing",
    "censored": "Censored",
    "median_follow_up": "Median follow-up",
    "min": "Lowest",
    "max": "Highest",
}


def preview(table: pd.DataFrame, missing: Mapping[str, int], rows: int = 6) -> list[list[str]]:
    """Each column's name, short name, missing count and first values, for static/columns.js."""

    def cell(value: Any) -> str:
        if pd.isna(value):
            return "–"
        return f"{value:.10g}" if isinstance(value, float) else formats.label(value)[:40]

    first, names = table.head(rows).astype(object).to_numpy().T, list(table.columns)
    return [
        [str(x), short, f"{missing[x]:,}" if missing[x] else "", " · ".join(map(cell, values))]
        for x, short, values in zip(names, shorten_names(names, 22), first, strict=True)
    ]


def counts(source: Step, made_of: Mapping[str, str]) -> str:
    """`made_of` gives the columns behind each time to event."""
    data = source.run()
    described, labels, html = cw.describe(data), read_labels(data), ""
    kinds = {"Outcome": set(data["kind"].values), "Biomarker": {"biomarker"}}
    for title, kind in kinds.items():
        rows = described[described["kind"].isin(kind)]
        first = rows.head(markup.MOST_ROWS + 1)
        table = {title: list(first.index)}
        shown_as = [labels.label_with_unit(name) for name in first.index]
        if shown_as != list(first.index):
            table["Shown as"] = shown_as
        if title == "Outcome" and made_of:
            table["Time; event"] = [made_of.get(name, "") for name in first.index]
        table |= {
            label: ["" if pd.isna(value) else formats.plain_number(value) for value in first[name]]
            for name, label in _COUNTS.items()
            if name in ("n", "missing", "min") or first[name].fillna(0).any()
        }
        html += markup.heading(f"{title}s ({len(rows):,})") + markup.table(pd.DataFrame(table))
    if "joined_on" in data.attrs:
        html += markup.hint(f"The files were joined on {data.attrs['joined_on']}.")
    return html + markup.hint(str(data.attrs.get("source", "")))
