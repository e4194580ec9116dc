"""A document as a list of elements, from which both the HTML page and the Word file are written.

All text in it is plain. Each writer escapes it in its own way.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any, Literal, TypeAlias

import pandas as pd

from concordwidgets.output.formats import MISSING, capitalise

PRINT_DPI = 300
NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
FIGURE = re.compile(
    rf"[<>]?{NUMBER}%?(?: \(.*\))?|{MISSING}|[Rr]eference|(?:{NUMBER}|{MISSING})/{NUMBER}|"
)
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # XML forbids them
# The columns that say which analysis a row belongs to, and those that tend to follow from them.
_SETTINGS = ("Outcome", "Response", "Group", "Horizon", "Model", "Hazard")
_FACTS_OF_A_SETTING = ("n", "Events", "Horizon used", "At risk", "Cases", "Controls", "Scale")
_NAMES = ("Marker", "Predictor", "Variable")
_PARTS_OF_A_NAME = ("Value", "Values", "Term", "Censored values")
_OF_A_WHOLE_VARIABLE = ("median (IQR)", "recorded, n", "yes, n (%)", "coded 1, n (%)")
INDENT = "\u2003"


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
    indent = INDENT if text.startswith((" ", "\u00a0", "\u2003")) and text.strip() else ""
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
    """A table for print, in which nothing is repeated from row to row.

    What all rows have in common moves to the caption, and what a run of them has to a subheading.
    """
    frame = with_notes_below(frame)
    names = [cell_text(name) for name in frame.columns]
    rows = [[cell_text(cell) for cell in row] for row in frame.itertuples(index=False, name=None)]
    caption, moved = _move_to_caption(frame.attrs.get("caption", ""), names, rows)
    if names[:2] == ["Characteristic", "Summary"]:
        rows, moved = _indent_summaries(names, rows), [1]
    _name_groups(names, rows, frame.attrs.get("groups", {}))
    numeric = [holds_figures(pd.Series([row[k] for row in rows])) for k in range(len(names))]
    left = ["" if k in moved else name for k, name in enumerate(names)]
    subheadings, over_runs = _find_subheadings(left, rows)
    if moved and not subheadings and len(rows) > 1:
        over_runs = _find_facts(left, [rows])
        caption += _write_facts(left, rows[0], over_runs)
    _blank_repeated_names(left, rows, subheadings)
    kept = [k for k in range(len(names)) if k not in (*moved, *over_runs)]
    return Table(
        number=number,
        caption=capitalise(caption),
        columns=[names[k] for k in kept],
        numeric=[numeric[k] for k in kept],
        rows=[[row[k] for k in kept] for row in rows],
        subheadings=subheadings,
        footnotes=list(frame.attrs.get("footnotes", [])),
    )


def _name_groups(names: list[str], rows: list[list[str]], in_full: dict[str, str]) -> None:
    """Write "sex = f" for the group "f"."""
    if "Group" in names:
        k = names.index("Group")
        for row in rows:
            row[k] = in_full.get(row[k], row[k])


def _indent_summaries(names: list[str], rows: list[list[str]]) -> list[list[str]]:
    """Table 1 with each variable's categories and counts indented under its name."""
    indented = []
    for name, summary, *cells in rows:
        if name and summary in _OF_A_WHOLE_VARIABLE:
            indented.append([f"{name}, {summary}", "", *cells])
            continue
        if name:
            heading = [name, "", *[""] * len(cells)]
            if names[-1] == "Standardised difference":  # It is the variable's, not a category's.
                heading[-1], cells[-1] = cells[-1], ""
            indented.append(heading)
        indented.append([INDENT + summary, "", *cells])
    return indented


def _move_to_caption(
    caption: str, names: list[str], rows: list[list[str]]
) -> tuple[str, list[int]]:
    """The caption with the only outcome or marker of a table, and the columns that it replaces."""
    shared = [
        k
        for k, name in enumerate(names[:-1])
        if caption
        and (name in ("Outcome", "Response") or (name in _NAMES and len(rows) > 1))
        and len({row[k] for row in rows}) == 1
    ]
    for k in shared:
        if not re.search(rf"(?:by|for|:) {re.escape(rows[0][k])}(?:[,;]|$)", caption):
            caption += f". {names[k]}: {rows[0][k]}"
    return caption, shared


def _find_facts(names: list[str], runs: list[list[list[str]]]) -> list[int]:
    """The columns, such as n, that have one value in each run of rows."""
    return [
        k
        for k, name in enumerate(names)
        if name in _FACTS_OF_A_SETTING and all(row[k] == run[0][k] for run in runs for row in run)
    ]


def _write_facts(names: list[str], row: list[str], facts: list[int]) -> str:
    """Such as " (n: 418; events: 161)"."""
    known = [f"{names[k].lower()}: {row[k]}" for k in facts if row[k] not in ("", MISSING)]
    return f" ({'; '.join(known)})" if known else ""


def _find_subheadings(names: list[str], rows: list[list[str]]) -> tuple[dict[int, str], list[int]]:
    """Such as "Death (n: 418; events: 161)" by its first row, and the columns that it replaces."""
    settings = [k for k, name in enumerate(names) if name in _SETTINGS]
    runs = [list(run) for _, run in groupby(rows, lambda row: [row[k] for k in settings])]
    if not settings or len(settings) == len(names) or 2 * len(runs) > len(rows):
        return {}, []

    def name_setting(head: str, cell: str) -> str:
        return f"horizon {cell}" if head == "Horizon" else cell

    facts, subheadings, first = _find_facts(names, runs), {}, 0
    for run in runs:
        setting = ", ".join(name_setting(names[k], run[0][k]) for k in settings if run[0][k])
        subheadings[first] = setting + _write_facts(names, run[0], facts)
        first += len(run)
    return subheadings, settings + facts


def _blank_repeated_names(names: list[str], rows: list[list[str]], starts: Collection[int]) -> None:
    """Name a variable only in the first row of its values."""
    for k, (name, following) in enumerate(pairwise(names)):
        if name in _NAMES and following in _PARTS_OF_A_NAME:
            for place in range(len(rows) - 1, 0, -1):
                if place not in starts and rows[place][: k + 1] == rows[place - 1][: k + 1]:
                    rows[place][k] = ""
