"""One column of a table, which can point at its own cells in an error."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import (
    LabValues,
    Marks,
    as_printed,
    fit_for_gaps,
    lab_values,
    narrowed,
    plain_numbers,
)
from concordwidgets.data.cells.words import as_objects, distinct, key, text
from concordwidgets.data.messages import listed, missing_remedy, shown, some
from concordwidgets.runtime.errors import InputError, Remedy

if TYPE_CHECKING:
    from concordwidgets.data.table import Table

ONE_WORD = re.compile("[!-~]*")  # ASCII with no space, which needs no tidying


@dataclass
class Column:
    name: Any
    stored: Any
    rows: Any
    table: "Table"
    _values: Any = field(default=None, init=False)

    @property
    def values(self) -> np.ndarray:
        if self._values is None:
            self._values = as_printed(np.asarray(without_arrow(self.stored)))
        return self._values

    @property
    def is_text(self) -> bool:
        """Whether this is text that is still in Arrow, where it is much quicker to read."""
        return isinstance(self.stored, pd.arrays.ArrowExtensionArray)

    @property
    def labels(self) -> Mapping[float, str]:
        return self.table.value_labels.get(self.name, {})

    @property
    def is_numeric(self) -> bool:
        return not self.is_text and self.values.dtype.kind in "fiub"

    def place(self, row: int) -> str:
        table = self.table
        file = f" of {table.file}" if table.file else ""
        subject = "" if table.subjects is None else f" (subject {shown(table.subjects[row])})"
        return f"row {shown(self.rows[row])}{file}{subject}"

    def places(self, cells: np.ndarray) -> str:
        rows = np.flatnonzero(cells)
        file = f" of {self.table.file}" if self.table.file else ""
        return f"row{'s' * (len(rows) > 1)} {listed(self.rows[rows])}{file}"

    def refuse(self, cells: np.ndarray, fault: str, *remedies: Remedy) -> None:
        """Raise an error that names the column, row and value, if any of `cells` is true."""
        if not cells.any():
            return
        rows, values = np.flatnonzero(cells), self.values

        def cell(row: int) -> str:
            return shown(values[row]) if text(values[row]) else "an empty cell"

        others = [f"row {shown(self.rows[row])} ({cell(row)})" for row in rows[1:6]]
        more = f" and {len(rows) - 6:,} more" if len(rows) > 6 else ""
        also = f" Likewise {some(others)}{more}." if others else ""
        raise InputError(
            f"Column {shown(self.name)}, {self.place(rows[0])}: {cell(rows[0])} {fault}.{also}",
            *remedies,
        )

    def declare_missing(self, cells: np.ndarray) -> Remedy:
        codes = distinct(self.values[cells])[1][:-1][:6]
        return missing_remedy(
            self.name, [x if isinstance(x, float | int) else text(x) for x in codes]
        )

    def lab_values(self) -> LabValues:
        return lab_values(self.stored if self.is_text else self.values, self.table.marks)

    def typed(self) -> Any:
        """Numbers or dates where every cell is one; otherwise the cells, with empty ones NaN."""
        if self.is_text:
            numbers = plain_numbers(self.stored, self.table.marks)
            return self.stored if numbers is None else narrowed(numbers)
        values = self.values
        if values.dtype != object:
            return narrowed(values)
        kind = pd.api.types.infer_dtype(values)
        if kind in ("floating", "mixed-integer-float"):
            return narrowed(pd.Series(values).to_numpy(np.float64, na_value=np.nan))
        places, cells = distinct(values)
        if kind == "boolean" and not pd.isna(values).any():
            return values.astype(bool)
        if kind in ("date", "datetime"):
            return stored_form(pd.Series(pd.to_datetime(values, utc=True)))
        if (numbers := plain_numbers(as_objects(cells), self.table.marks)) is not None:
            return narrowed(numbers[places])
        return _tidied(cells)[places]

    def without(self, codes: Sequence[Any]) -> Any:
        """The column with these codes blanked, whether they are held as numbers or as text."""
        read = lab_values([*codes, None], Marks())
        numbers, words = read.value[read.side == 0], {key(code) for code in codes}
        numbers = numbers[~np.isnan(numbers)]
        if self.is_numeric:
            named = [code for code, label in self.labels.items() if key(label) in words]
            blank = np.isin(self.values, [*numbers, *named])
        else:
            places, cells = distinct(self.values)
            own = lab_values(cells, self.table.marks)
            same = np.isin(own.value, numbers) & (own.side == 0)
            blank = (same | [key(cell) in words for cell in cells])[places]
        if not blank.any():
            return self.stored
        kept = stored_form(pd.Series(fit_for_gaps(without_arrow(self.stored))).mask(blank))
        return replace(self, stored=kept).typed() if isinstance(kept, np.ndarray) else kept


def without_arrow(stored: Any) -> Any:
    if not isinstance(stored, pd.arrays.ArrowExtensionArray):
        return stored
    places, cells = pd.factorize(stored)  # one object for each distinct cell
    return _tidied([*cells.to_numpy(object), None])[places]


def _tidied(cells: list[Any]) -> np.ndarray:
    """Distinct cells without stray spaces, and NaN for the empty ones."""
    words = cells[:-1]
    if set(map(type, words)) == {str} and ONE_WORD.fullmatch("".join(words)) and "" not in words:
        return as_objects([*words, np.nan])
    return as_objects((text(x) or np.nan) if isinstance(x, str | None) else x for x in cells)


def _with_nan(series: pd.Series) -> np.ndarray:
    return series.to_numpy(np.float64 if series.dtype.kind in "iub" else object, na_value=np.nan)


def stored_form(series: pd.Series) -> Any:
    """A Series in one of few forms: numbers, dates, durations, objects or a Categorical."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return series.array
    if isinstance(dtype, pd.DatetimeTZDtype):
        return series.dt.tz_convert(None).to_numpy()
    if isinstance(dtype, np.dtype):
        return as_printed(series.to_numpy())
    if dtype.kind == "f":
        return as_printed(series.to_numpy(dtype.numpy_dtype, na_value=np.nan))
    if dtype.kind in "iub" and not series.hasnans:
        return series.to_numpy()
    if dtype.kind in "iub":
        return pd.Series(fit_for_gaps(series.array)).pipe(_with_nan)
    if dtype.kind in "Mm":  # Arrow's
        return stored_form(pd.Series(series.tolist()))
    return series.to_numpy(object, na_value=np.nan)
