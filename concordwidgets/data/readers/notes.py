"""Rows that are not subjects: units under the header, and totals or footnotes at the end."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import is_number
from concordwidgets.data.cells.words import MISSING, SUMMARIES, key
from concordwidgets.data.messages import shown, warn

UNIT = re.compile(
    r"[(\[]?(?:[^/]*[^\W\d][^/]*/ ?\d*[^\W\d].*|/\w+|%|units?|days?|weeks?|months?|years?|yrs?"
    r"|kg|g|cm|mm|m|mmhg|s|sec|seconds|fl|pg)[)\]]?"
)


def is_footnote(cells: Sequence[Any]) -> bool:
    """Whether a row's filled cells are a remark: words, in one cell."""
    return (
        len(cells) == 1
        and isinstance(cells[0], str)
        and bool(re.match(r"[*#\u2020\u2021`]|.*[^\W\d]{2}.*[ :].*[^\W\d]{2}|.*:", cells[0]))
    )


def without_notes(columns: list[Any], kept: np.ndarray, rows: np.ndarray, file: str) -> np.ndarray:
    """Leave out, with a warning, units under the header and totals or footnotes at the end."""

    def cells(row: int) -> list[Any]:
        return [column[row] for column in columns if not pd.isna(column[row])]

    if len(kept) > 1 and _holds_units(columns, kept[0], kept[1:6]):
        warn(f"Row {rows[kept[0]]} of {file} holds units, not a subject, and was left out.")
        kept = kept[1:]
    while len(kept) > 1:
        last = kept[-1]
        first = next(column for column in columns if not pd.isna(column[last]))
        if _is_bare_total(columns, kept):
            warn(f"Row {rows[last]} of {file} sums or averages the others, and was left out.")
            kept = kept[:-1]
            continue
        if first.dtype.kind == "f":
            break
        # A word that recurs in its column is a category, such as a total gastrectomy.
        word = key(first[last]).rstrip(":")
        if word == "n" and key(first[kept[-2]]) in SUMMARIES:  # alone, it is "no"
            word = "count"
        summary = word in SUMMARIES and (first == first[last]).sum() == 1
        if not summary and not (len(columns) > 2 and is_footnote(cells(last))):
            break
        warn(f"Row {rows[last]} of {file} ({shown(first[last])}) is no subject, and was left out.")
        kept = kept[:-1]
    return kept


def _is_bare_total(columns: list[Any], kept: np.ndarray) -> bool:
    """Whether the last row has no label, and only the sums or means of the rows above."""
    above, last = kept[:-1], kept[-1]
    if not pd.isna(columns[0][last]) or pd.isna(columns[0][above]).any() or len(above) < 3:
        return False
    for column in columns:
        if not pd.isna(column[last]):
            values = pd.Series(pd.to_numeric(column[kept], errors="coerce"), dtype=float)
            summaries = [values[:-1].sum(), values[:-1].mean()]
            if not np.isclose(values.iloc[-1], summaries, rtol=1e-3).any():
                return False
    return True


def _holds_units(columns: list[Any], row: int, below: np.ndarray) -> bool:
    if any(is_number(column[row]) for column in columns):
        return False
    words = [(key(column[row]), column) for column in columns if key(column[row]) not in MISSING]
    return not words or any(
        UNIT.fullmatch(word) and any(map(is_number, column[below])) for word, column in words
    )
