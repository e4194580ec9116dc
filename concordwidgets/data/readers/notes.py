"""Rows that are not subjects: units under the header, and totals or footnotes at the end."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import Marks, is_number, lab_values
from concordwidgets.data.cells.words import MISSING, UNIT, key, text
from concordwidgets.data.messages import shown, skip_remedy, warn

TOTALS = ["total", "totals", "subtotal", "grand total", "sum"]
STATISTICS = {
    **dict.fromkeys(TOTALS, ("sum", "mean", "count")),
    **dict.fromkeys(["mean", "average"], ("mean",)),
    **dict.fromkeys(["min", "minimum"], ("min",)),
    **dict.fromkeys(["max", "maximum"], ("max",)),
    **dict.fromkeys(["n", "count"], ("count",)),
    "median": ("median",),
    "sd": ("std",),
}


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
        if _is_bare_total(columns, kept):
            warn(f"Row {rows[last]} of {file} sums or averages the others, and was left out.")
            kept = kept[:-1]
            continue
        first = next(column for column in columns if not pd.isna(column[last]))
        if first.dtype.kind == "f":
            break
        row = f"Row {rows[last]} of {file} ({shown(first[last])})"
        if not (
            _is_summary(columns, first, kept) or (len(columns) > 2 and is_footnote(cells(last)))
        ):
            label = first[last]
            if _statistic(label) not in ("", "n") and pd.Series(first).eq(label).sum() == 1:
                remedy = skip_remedy([rows[last]], "if it is no subject or marker, leave it out")
                warn(f"{row} was kept, since its numbers do not sum up the rows above.", remedy)
            break
        warn(f"{row} is no subject, and was left out.")
        kept = kept[:-1]
    return kept


def _statistic(cell: Any) -> str:
    word = key(cell).rstrip(":")
    return word if word in STATISTICS else ""


def _is_summary(columns: list[Any], labels: Any, kept: np.ndarray) -> bool:
    """Whether the last row is what its label says. MAX is also a gene, and SD a person."""
    last = kept[-1]
    if not (word := _statistic(labels[last])):
        return False
    # The row may be one of several, which all sum up the same rows.
    ends = [len(kept) - 1]
    while ends[-1] > 1 and _statistic(labels[kept[ends[-1] - 1]]):
        ends.append(ends[-1] - 1)
    if all(map(is_number, labels[kept[: ends[-1]][-50:]])):
        return True  # a word among numbered ids
    numbers = [_numbers(column[kept]) for column in columns[:30] if column is not labels]
    numbers = [values for values in numbers if not np.isnan(values[-1])]
    for end in ends:
        agree = [_agrees(values[-1], pd.Series(values[:end]), word) for values in numbers]
        if agree and np.mean(agree) > 0.6:
            return True
    return False


def _numbers(cells: Any) -> np.ndarray:
    return cells if cells.dtype.kind == "f" else lab_values(cells, Marks()).value


def _agrees(stated: float, values: pd.Series, word: str) -> bool:
    """Whether a number is the statistic, rounded to as many decimals as it shows."""
    slack = 0.51 * 10.0 ** -len(text(stated).partition(".")[2]) + 1e-9 * abs(stated)
    return any(abs(values.agg(statistic) - stated) <= slack for statistic in STATISTICS[word])


def _is_bare_total(columns: list[Any], kept: np.ndarray) -> bool:
    """Whether the last row has no label, and only the sums or means of the rows above."""
    above, last = kept[:-1], kept[-1]
    if not pd.isna(columns[0][last]) or pd.isna(columns[0][above]).any() or len(above) < 3:
        return False
    for column in columns:
        if not pd.isna(column[last]):
            values = pd.Series(_numbers(column[kept]))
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
