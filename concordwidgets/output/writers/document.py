"""A document as a list of elements, from which both the HTML page and the Word file are written.

All text in it is plain. Each writer escapes it in its own way.
"""

import math
import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, TypeAlias

import pandas as pd

from concordwidgets.output.formats import MISSING

NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
FIGURE = re.compile(
    rf"[<>]?{NUMBER}%?(?: \(.*\))?|{MISSING}|[Rr]eference|(?:{NUMBER}|{MISSING})/{NUMBER}|"
)
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # XML forbids them
# The columns that say which analysis a row belongs to, and those that tend to follow from them.
_SETTINGS = ("Outcome", "Response", "Group", "Horizon", "Model", "Hazard")
_FACTS_OF_A_SETTING = ("n", "Events", "Horizon used", "At risk", "Cases", "Controls", "Scale")


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1


@dataclass(frozen=True)
class Paragraph:
    text: str
    kind: Literal["body", "note", "prompt", "reference"] = "body"  # a prompt is for the author
    lead: str = ""  # bold words in front of it


@dataclass(frozen=True)
class Figure:
    number: str
    caption: str
    drawing: Any  # a matplotlib figure


@dataclass(frozen=True)
class Table:
    number: str
    caption: str
    columns: list[str]
    numeric: list[bool]  # by column: whether it is aligned on the right
    rows: list[list[str]]
    subheadings: dict[int, str]  # by the row that each stands over
    footnotes: list[str]


@dataclass(frozen=True)
class Options:
    """All that one result records of how it was made. The page folds it away; Word omits it."""

    heading: str
    values: dict[str, str]


Element: TypeAlias = Heading | Paragraph | Figure | Table | Options


@dataclass(frozen=True)
class Document:
    title: str
    elements: list[Element] = field(default_factory=list)


def cell_text(cell: object) -> str:
    """A table's cell on one line. An indent, as of a category under its variable, is kept."""
    if isinstance(cell, float):
        return MISSING if math.isnan(cell) else f"{cell:.6g}"
    text = str(cell)
    indent = "\u2003" if text.startswith((" ", "\u00a0", "\u2003")) and text.strip() else ""
    return indent + " ".join(text.split())


def holds_figures(column: pd.Series) -> bool:
    """Whether a column is one of numbers, to be aligned on the right."""
    return all(FIGURE.fullmatch(cell_text(cell)) for cell in column.head(200))


def with_notes_below(table: pd.DataFrame) -> pd.DataFrame:
    """For a page: each row's note, too long for a column, becomes a numbered footnote."""
    if "Note" not in table:
        return table
    marks = {note: f"({k})" for k, note in enumerate(filter(None, table["Note"].unique()), 1)}
    marked = table.assign(Note=[marks.get(note, "") for note in table["Note"]])
    notes = [f"{mark} {note}" for note, mark in marks.items()]
    marked.attrs = {**table.attrs, "footnotes": [*table.attrs.get("footnotes", []), *notes]}
    return marked


def lay_out_table(frame: pd.DataFrame, number: str = "") -> Table:
    """A table for print. What a run of rows has in common moves to a subheading over them."""
    frame = with_notes_below(frame)
    names = [cell_text(name) for name in frame.columns]
    rows = [[cell_text(cell) for cell in row] for row in frame.itertuples(index=False, name=None)]
    subheadings, moved = _find_subheadings(names, rows)
    kept = [k for k in range(len(names)) if k not in moved]
    return Table(
        number=number,
        caption=frame.attrs.get("caption", ""),
        columns=[names[k] for k in kept],
        numeric=[holds_figures(frame.iloc[:, k]) for k in kept],
        rows=[[row[k] for k in kept] for row in rows],
        subheadings=subheadings,
        footnotes=list(frame.attrs.get("footnotes", [])),
    )


def _find_subheadings(names: list[str], rows: list[list[str]]) -> tuple[dict[int, str], list[int]]:
    """Such as "death (n: 418; events: 161)" by its first row, and the columns that it replaces."""
    settings = [k for k, name in enumerate(names) if name in _SETTINGS]
    runs = [list(run) for _, run in groupby(rows, lambda row: [row[k] for k in settings])]
    if not settings or len(settings) == len(names) or 2 * len(runs) > len(rows):
        return {}, []
    facts = [
        k
        for k, name in enumerate(names)
        if name in _FACTS_OF_A_SETTING and all(row[k] == run[0][k] for run in runs for row in run)
    ]
    subheadings, first = {}, 0
    for run in runs:
        setting = ", ".join(
            f"{names[k].lower()} {run[0][k]}" if names[k] in ("Group", "Horizon") else run[0][k]
            for k in settings
            if run[0][k]
        )
        known = [
            f"{names[k].lower()}: {run[0][k]}" for k in facts if run[0][k] not in ("", MISSING)
        ]
        subheadings[first] = setting + (f" ({'; '.join(known)})" if known else "")
        first += len(run)
    return subheadings, settings + facts
