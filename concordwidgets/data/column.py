"""One column of a table, which can point at its own cells in an error."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, time, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.codes import Codes
from concordwidgets.data.cells.dates import duration_of
from concordwidgets.data.cells.numbers import (
    LabValues,
    as_printed,
    fit_for_gaps,
    lab_values,
    narrowed,
    plain_numbers,
)
from concordwidgets.data.cells.words import (
    SHEET_ERRORS,
    UNCALCULATED,
    as_list,
    as_objects,
    distinct,
    key,
    text,
)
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
    def labels(self) -> Mapping[Any, str]:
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
        also = f" Likewise {some([*others, *[''] * (len(rows) - 6)], 5)}." if others else ""
        problem = f"Column {shown(self.name)}, {self.place(rows[0])}: {cell(rows[0])} {fault}."
        raise InputError(problem + also, *remedies)

    def refuse_codes(self, cells: np.ndarray, fault: str) -> None:
        """Ask what these cells mean, unless the user has said that they are real values."""
        real = self.table.not_missing
        if real is True or not cells.any():
            return
        if isinstance(real, Mapping):
            real = [x for name in real if key(name) == key(self.name) for x in as_list(real[name])]
        if real := as_list(real):
            cells = cells & ~Codes(real).among(self.values, self.labels, self.table.marks)
        missing = self.declare_missing(cells)
        keep = Remedy(
            "if it is a real value, keep it", "not_missing", f"not_{missing.code}", missing.value
        )
        self.refuse(cells, fault, missing, keep)

    def refuse_sheet_errors(self, places: np.ndarray, cells: list[Any]) -> None:
        if not SHEET_ERRORS.isdisjoint(cells):
            self.refuse(
                np.array([cell == UNCALCULATED for cell in cells])[places],
                "stands for a formula that was never calculated",
                Remedy("open the workbook in a spreadsheet program and save it again"),
            )
            failed = np.array([cell in SHEET_ERRORS for cell in cells])[places]
            self.refuse(failed, "is not a number", Remedy("mend it"), self.declare_missing(failed))

    def declare_missing(self, cells: np.ndarray) -> Remedy:
        codes = distinct(self.values[cells])[1][:-1][:6]
        words = (text(code).removesuffix(" 00:00:00") for code in codes)
        typed = [x if isinstance(x, float | int) else w for x, w in zip(codes, words, strict=True)]
        return missing_remedy(self.name, typed)

    def lab_values(self) -> LabValues:
        return lab_values(self.stored if self.is_text else self.values, self.table.marks)

    def typed(self) -> Any:
        """Numbers or dates where every cell is one; otherwise the cells, with empty ones NaN."""
        if self.is_text:
            numbers = plain_numbers(self.stored, self.table.marks)
            return self.stored if numbers is None else narrowed(numbers)
        if (values := self.stored).dtype != object:
            return narrowed(values)
        kind = pd.api.types.infer_dtype(values)
        if kind in ("floating", "mixed-integer-float"):
            return narrowed(pd.Series(values).to_numpy(np.float64, na_value=np.nan))
        places, cells = distinct(values)
        if kind == "boolean" and not pd.isna(values).any():
            return values.astype(bool)
        if kind in ("date", "datetime"):
            return _as_dates(cells[:-1])[places]
        if kind in ("time", "timedelta", "mixed") and all(
            isinstance(x, time | timedelta) for x in cells[:-1]
        ):
            microseconds = np.array([duration_of(cell) for cell in cells]) * 86_400e6
            return np.round(microseconds).astype("m8[us]")[places]
        if (numbers := plain_numbers(as_objects(cells), self.table.marks)) is not None:
            return narrowed(numbers[places])
        return _tidied(cells)[places]

    def without(self, codes: Codes) -> Any:
        """The column with these codes blanked."""
        blank = codes.among(self.values, self.labels, self.table.marks)
        if not blank.any():
            return self.stored
        kept = stored_form(pd.Series(fit_for_gaps(without_arrow(self.stored))).mask(blank))
        return replace(self, stored=kept).typed() if isinstance(kept, np.ndarray) else kept


def _as_dates(cells: list[Any]) -> np.ndarray:
    """Dates and then NaT. In microseconds, since nanoseconds cannot hold 9999-12-31."""
    local = [
        x.astimezone(UTC).replace(tzinfo=None) if getattr(x, "tzinfo", None) else x for x in cells
    ]
    return np.array([*local, None], "M8[us]")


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


def stored_form(series: pd.Series) -> Any:
    """A Series in one of few forms: numbers, dates, durations, objects or a Categorical."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return series.array
    if isinstance(dtype, pd.DatetimeTZDtype):
        return series.dt.tz_convert(None).to_numpy()
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return series.to_numpy()
    if dtype.kind == "f":
        return series.to_numpy(dtype.numpy_dtype, na_value=np.nan)
    if dtype.kind in "iub" and not series.hasnans:
        return series.to_numpy()
    if dtype.kind in "iub":
        cells = fit_for_gaps(series.array)
        return cells if cells.dtype == object else cells.to_numpy(np.float64, na_value=np.nan)
    if dtype.kind in "Mm":  # Arrow's
        return stored_form(pd.Series(series.tolist()))
    return series.to_numpy(object, na_value=np.nan)
