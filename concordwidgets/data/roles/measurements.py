"""Columns as numbers: laboratory values, scores and grades."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from concordwidgets.data.cells.classes import class_ends, order_classes
from concordwidgets.data.cells.codes import NO_ANSWER, find_suspect_codes
from concordwidgets.data.cells.forms import is_arrow
from concordwidgets.data.cells.numbers import is_number, read_cell
from concordwidgets.data.cells.words import MISSING, YES_NO, NameLookup, as_list, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import quote, quote_all
from concordwidgets.runtime.errors import Remedy

ANSWERS = {**YES_NO, "0": 0.0, "1": 1.0, **dict.fromkeys(MISSING, np.nan)}
LONGEST_SCALE = 21  # points, as from 0 to 20


class Measurements(NamedTuple):
    value: np.ndarray
    side: np.ndarray | None = None  # -1 below the value, +1 above; None if nothing is censored
    levels: Sequence[Any] = ()


def read_uncensored(column: Column) -> Measurements:
    """Read a column in which no value may be censored."""
    read = read_measurements(column)
    if read.side is not None:
        column.refuse(
            read.side != 0,
            "is a limit, not a value",
            Remedy("make the column a marker, since only those can hold limits"),
            Remedy("give a censored outcome a time and a status", "status", "cw.TimeToEvent"),
        )
    return read


def read_measurements(column: Column) -> Measurements:
    """Read numbers, laboratory values, yes/no words, ranges or ordered categories."""
    stored = column.stored
    if isinstance(stored, pd.Categorical) and stored.ordered:
        categories = stored.categories
        numeric = categories.dtype.kind in "fiu" and categories.is_monotonic_increasing
        if not numeric:
            return read_grades(column, list(categories))
    if column.is_numeric:
        value = column.values.astype(np.float64, copy=False)
        levels = _labelled_levels(column, value) if column.labels else ()
        refuse_codes(column, value)
        return Measurements(value, None, levels)
    if column.kind in "Mm":
        column.refuse(pd.notna(column.values), "is a date or a duration, not a number")
    read = column.lab_values()
    if read.unreadable.any() or (not is_arrow(stored) and infer_dtype(column.values) == "boolean"):
        column.refuse_sheet_errors()
        cells = column.distinct[1]
        if all(key(cell) in ANSWERS for cell in cells):
            return Measurements(column.each(lambda cell: ANSWERS[key(cell)]), None, ["no", "yes"])
        words = [text(cell) for cell in cells if key(cell) not in MISSING]
        if (classes := order_classes(words)) and all(map(_is_range, words)):
            return read_grades(column, classes)
        grades = [text(cell) for cell in cells if read_cell(cell) is None]
        if len(grades) > 1 and not any(map(is_number, cells)):
            action = f"if {quote_all(grades)} are grades, list them from the lowest to the highest"
            remedy = Remedy(action, "levels", f"cw.Ordered({quote(column.name)}, [...])")
            column.refuse(read.unreadable, "is not a number", remedy)
        column.refuse_strange(read.unreadable, "is not a number")
    refuse_ambiguous(column, read.ambiguous)
    if read.percent.any():
        plain = ~read.percent & (np.abs(read.value) > 0)
        column.refuse(plain, "has no % sign, though other cells do, so its scale is not known")
    refuse_codes(column, np.where(read.side == 0, read.value, np.nan))
    # As in a spreadsheet, 50% is 0.5.
    value = read.value / 100 if read.percent.any() else read.value
    return Measurements(value, read.side if read.side.any() else None)


def _is_range(word: str) -> bool:
    ends = class_ends(word)
    return ends is not None and ends[0] < ends[1]


def refuse_ambiguous(column: Column, rows: np.ndarray) -> None:
    column.refuse(
        rows,
        "is ambiguous: its mark may be decimal or separate thousands",
        Remedy("say which mark is decimal", "decimal", "decimal='.' or decimal=','"),
    )


def read_grades(column: Column, levels: Sequence[Any]) -> Measurements:
    """Each cell's place among the levels, from 0."""
    levels = as_list(levels)
    names = [text(level) for level in levels]
    if len(set(names)) < max(len(names), 2):
        raise ValueError(f"The levels of {quote(column.name)} must be two or more, all different.")
    lookup = NameLookup(names)

    def grade(cell: Any) -> float:
        found = lookup.find(text(cell)) or lookup.find(text(column.labels.get(cell, cell)))
        return found[0] if len(found) == 1 else np.nan if key(cell) in MISSING else -1

    value = column.each(grade, np.float64)
    column.refuse(value < 0, f"is not one of the levels {quote_all(levels, 20)}")
    return Measurements(value, None, names)


def refuse_codes(column: Column, value: np.ndarray, graded: bool = True) -> None:
    if found := find_suspect_codes(value, len(column.table.names), graded and not column.labels):
        fault = "lies far from the other values, and looks like a code for no value"
        column.refuse_codes(np.isin(value, found), fault)


def refuse_labelled(column: Column, value: np.ndarray, codes: Sequence[float]) -> None:
    for code in codes:
        fault = f"is labelled {column.labels[code]!r}, but the file does not declare it missing"
        column.refuse_codes(value == code, fault)


def _labelled_levels(column: Column, value: np.ndarray) -> list[str]:
    """The labels of a column's numbers, if every one has a label and none stands for no value."""
    seen = np.unique(value[~np.isnan(value)])
    labels = {code: column.labels[code] for code in seen if code in column.labels}
    # Among measurements a label marks a code, unless it only names the ends of a scale.
    ends = len(labels) > 1 and {seen[0], seen[-1]} <= set(labels) and np.diff(seen).max() <= 2
    graded_scale = len(labels) == len(seen) or (ends and len(seen) <= LONGEST_SCALE)
    codes = [x for x in labels if not graded_scale or NO_ANSWER.fullmatch(key(labels[x]))]
    refuse_labelled(column, value, codes)
    return list(labels.values()) if len(labels) == len(seen) else []
