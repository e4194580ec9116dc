"""Covariates: numbers, dates or categories."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.classes import order_classes
from concordwidgets.data.cells.forms import as_printed
from concordwidgets.data.cells.numbers import is_number, lab_values, looks_like_id
from concordwidgets.data.cells.words import MISSING, as_list, as_objects, key, numbers_first, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import missing_remedy, quote, quote_all, warn
from concordwidgets.data.roles.declared import Categories, Censored, Classes, Ordered, TimeToEvent
from concordwidgets.data.roles.joining import Tables
from concordwidgets.data.roles.measurements import (
    Measurements,
    read_grades,
    read_uncensored,
    refuse_ambiguous,
    refuse_codes,
    refuse_labelled,
)
from concordwidgets.runtime.errors import InputError, Remedy

MOST_LABELLED_CODES = 20  # A column with more values holds measurements.


def covariate_values(tables: Tables, role: Any) -> tuple[np.ndarray, list[Any]]:
    """A covariate's values, and its categories in order if they have one."""
    if isinstance(role, Censored | TimeToEvent):
        raise ValueError(f"A covariate cannot be a cw.{type(role).__name__}.")
    if isinstance(role, Ordered | Categories | Classes):
        column = tables.column(role.value)
        if isinstance(role, Ordered):
            place, _, levels = read_grades(column, role.levels)
        elif isinstance(role, Categories):
            place, _, levels = _read_categories(column, role.labels)
        else:
            place, _, levels = _cut_into_classes(column, role.cuts)
        values = as_objects([*levels, np.nan])[np.nan_to_num(place, nan=-1).astype(int)]
        return values, list(dict.fromkeys(levels))
    column = tables.column(role)
    values = _read_plain_covariate(column)
    if values.dtype.kind in "fi" and not isinstance(column.stored, pd.Categorical):
        numbers = values.astype(np.float64)
        if column.labels and len(seen := np.unique(numbers)) > MOST_LABELLED_CODES:
            refuse_labelled(column, numbers, [code for code in seen if code in column.labels])
        refuse_codes(column, numbers, graded=False)  # 9 may be a centre
    if isinstance(column.stored, pd.Categorical):
        order = as_printed(np.asarray(column.stored.categories))
        if values.dtype == object:
            names = [text(each) for each in order]
            is_alphabetical = not column.stored.ordered and names == sorted(names)
            return values, (is_alphabetical and order_classes(names)) or names
        return values, list(order) if column.stored.ordered and order.dtype.kind in "fiu" else []
    labels = [label for _, label in sorted(column.labels.items())]
    return values, labels if values.dtype == object else []


def _read_categories(column: Column, labels: Mapping[Any, Any] | None) -> Measurements:
    if labels:
        place = read_grades(column, list(labels)).value
        return Measurements(place, None, [text(label) for label in labels.values()])
    codes = [cell for cell in column.distinct[1] if key(cell) not in MISSING]
    codes.sort(key=numbers_first)
    codes = order_classes(codes) or codes
    place_of = {code: place for place, code in enumerate(codes)}
    place = column.each(lambda cell: place_of.get(cell, np.nan))
    return Measurements(place, None, [text(column.labels.get(code, code)) for code in codes])


def _cut_into_classes(column: Column, cuts: Sequence[float] | int) -> Measurements:
    value = read_uncensored(column).value
    present = value[~np.isnan(value)]
    if isinstance(cuts, int | np.integer):
        if not 2 <= cuts <= len(present):
            raise InputError(f"Column {quote(column.name)} cannot be cut into {cuts} classes.")
        # Each class starts at a value that occurs, so that its label is exact.
        starts = np.sort(present)[np.arange(1, cuts) * len(present) // cuts]
        starts = np.unique(starts[starts > present.min()])
    else:
        starts = np.unique(as_printed(np.asarray(as_list(cuts))).astype(float))
    if len(starts) == 0 or np.isnan(starts).any():
        raise InputError(
            f"That gives no place at which to cut column {quote(column.name)}.",
            Remedy("name the values at which the classes start", "cuts", "cuts=[50, 65]"),
        )
    shown_starts = [text(float(f"{start:.6g}")) for start in starts]
    if len(set(shown_starts)) < len(starts):
        shown_starts = [text(start) for start in starts]
    middle = [f"{low} to <{high}" for low, high in pairwise(shown_starts)]
    levels = [f"<{shown_starts[0]}", *middle, f"\u2265{shown_starts[-1]}"]
    place = np.searchsorted(starts, value, side="right")
    return Measurements(np.where(np.isnan(value), np.nan, place), None, levels)


def _read_plain_covariate(column: Column) -> np.ndarray:
    declared = isinstance(column.stored, pd.Categorical)
    if column.kind != "O" and not column.labels:
        return column.values.copy()
    places, cells = column.distinct
    column.refuse_sheet_errors()
    labels = [column.labels[cell] for cell in cells if cell in column.labels]
    if len(set(labels)) == len(cells) - 1 > 0:  # every code has a label of its own
        return as_objects([*labels, np.nan])[places]
    if not declared:
        occurring = cells[: places.max() + 1]  # None only if some cell is empty
        typed = replace(column, stored=as_objects(occurring)).infer_type()
        if typed.dtype != object:
            return typed[places]
    categories = [text(cell) for cell in cells]
    if not declared:
        _refuse_spoilt_numbers(column)
        categories = _without_missing_words(column, categories)
    return as_objects(category or np.nan for category in categories)[places]


def _refuse_spoilt_numbers(column: Column) -> None:
    """One typo must not turn ages into a hundred categories."""
    places, cells = column.distinct
    if not any(map(is_number, cells)):
        return
    read = lab_values(cells, column.table.marks)
    if not read.unreadable.any():
        refuse_ambiguous(column, read.ambiguous[places])
    spoilt = read.unreadable | (read.side != 0)
    numbers = ~spoilt & ~np.isnan(read.value)
    if numbers.sum() > max(10, 5 * spoilt.sum()) and not any(map(looks_like_id, cells)):
        code = f"cw.Categories({quote(column.name)})"
        column.refuse_strange(
            spoilt[places],
            "is not a number, though the rest of the column is",
            Remedy("read the column as labels", "categories", code),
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
            f"In column {quote(column.name)}, 'NA' was kept as a category, like "
            f"{quote_all(real, 3)}.",
            missing_remedy(column.name, ["NA"]),
        )
    # Not merged, because the genotypes Aa and aa differ.
    spellings = Counter(map(key, real))
    if len(spellings) < len(real):
        alike = sorted((category for category in real if spellings[key(category)] > 1), key=key)
        warn(
            f"In column {quote(column.name)}, {quote_all(alike)} were kept as separate categories."
        )
    return ["" if category in blank else category for category in categories]
