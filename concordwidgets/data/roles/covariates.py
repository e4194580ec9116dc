"""Covariates: numbers, dates or categories."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import lab_values, looks_like_id
from concordwidgets.data.cells.words import MISSING, as_objects, distinct, key, text
from concordwidgets.data.messages import listed, shown, warn
from concordwidgets.data.roles.declared import Censored, Ordered, TimeToEvent
from concordwidgets.data.roles.joining import Tables
from concordwidgets.data.roles.measurements import graded, refuse_ambiguous
from concordwidgets.data.table import Column


def covariate_values(tables: Tables, role: Any) -> np.ndarray:
    if isinstance(role, Censored | TimeToEvent):
        raise ValueError(f"A covariate cannot be a cw.{type(role).__name__}.")
    if isinstance(role, Ordered):
        place, _, levels = graded(tables.column(role.value), role.levels)
        return as_objects([*levels, np.nan])[np.nan_to_num(place, nan=-1).astype(int)]
    column = tables.column(role)
    declared = isinstance(column.stored, pd.Categorical)
    if column.values.dtype != object and not column.labels:
        return column.values.copy()
    places, cells = distinct(column.values)
    labels = [column.labels[cell] for cell in cells if cell in column.labels]
    if len(set(labels)) == len(cells) - 1 > 0:  # every code has a label of its own
        return as_objects([*labels, np.nan])[places]
    if not declared:
        occurring = cells if pd.isna(column.values[places.argmax()]) else cells[:-1]
        typed = replace(column, stored=as_objects(occurring)).typed()
        if typed.dtype != object:
            return typed[places]
    categories = [text(cell) for cell in cells]
    if not declared:
        _refuse_spoilt_numbers(column, places, cells)
        categories = _without_missing_words(column, categories)
    return as_objects(category or np.nan for category in categories)[places]


def _refuse_spoilt_numbers(column: Column, places: np.ndarray, cells: list[Any]) -> None:
    """One typo must not turn ages into a hundred categories."""
    read = lab_values(cells, column.table.marks)
    if not read.unreadable.any():
        refuse_ambiguous(column, read.ambiguous[places])
    spoilt = read.unreadable | (read.side != 0)
    numbers = ~spoilt & ~np.isnan(read.value)
    if numbers.sum() > max(10, 5 * spoilt.sum()) and not any(map(looks_like_id, cells)):
        column.refuse(
            spoilt[places],
            "is not a number, though the rest of the column is",
            "Mend it or name it in missing=; if these are labels, make the column categorical.",
        )


def _without_missing_words(column: Column, categories: list[str]) -> list[str]:
    real = sorted({category for category in categories if key(category) not in MISSING})
    blank = set(categories) - set(real)
    if "+" in real:
        blank.discard("-")
    # NA among EU and AS is North America; among F and M it is R's missing value.
    if "NA" in blank and real and all(len(x) == 2 and x.isalpha() and x.isupper() for x in real):
        blank.discard("NA")
        warn(
            f"In column {shown(column.name)}, 'NA' was kept as a category, like {listed(real, 3)}. "
            "If it means no value, pass missing=['NA']."
        )
    # Not merged, because the genotypes Aa and aa differ.
    folded = pd.Index([key(category) for category in real])
    if not folded.is_unique:
        alike = sorted(np.array(real)[folded.duplicated(keep=False)], key=key)
        warn(f"In column {shown(column.name)}, {listed(alike)} were kept as separate categories.")
    return ["" if category in blank else category for category in categories]
