"""One column of a table, which can point at its own cells in an error."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, time, timedelta
from typing import Any, Protocol

import numpy as np
import pandas as pd

from concordwidgets.data.cells.codes import Codes
from concordwidgets.data.cells.dates import duration_of
from concordwidgets.data.cells.forms import (
    as_printed,
    distinct,
    fit_for_gaps,
    is_arrow,
    narrow_to_integers,
    stored_form,
    take_rows,
    tidy_cells,
    without_arrow,
)
from concordwidgets.data.cells.numbers import LabValues, NumberMarks, lab_values, plain_numbers
from concordwidgets.data.cells.words import (
    SHEET_ERRORS,
    UNCALCULATED,
    as_list,
    as_objects,
    key,
    text,
)
from concordwidgets.data.messages import missing_remedy, quote, quote_all
from concordwidgets.runtime.errors import InputError, Remedy

MOST_CODES_OFFERED = 20


class Origin(Protocol):
    """What a column needs to know of the `Table` that it is in."""

    names: list[Any]
    file: str
    marks: NumberMarks
    value_labels: Mapping[Any, Mapping[Any, str]]
    variable_labels: Mapping[Any, str]
    units: Mapping[Any, str]
    subjects: pd.Index | None
    not_missing: Any


@dataclass(slots=True)
class Column:
    name: Any
    stored: Any  # in one of the forms of `cells.forms`
    rows: Any  # its cells' row numbers in the file, or index labels
    table: Origin
    _values: Any = field(default=None, init=False)
    _distinct: Any = field(default=None, init=False)

    @property
    def values(self) -> np.ndarray:
        if self._values is None:
            stored = self.stored
            plain = stored if isinstance(stored, np.ndarray) else np.asarray(without_arrow(stored))
            self._values = as_printed(plain)
        return self._values

    @property
    def distinct(self) -> tuple[np.ndarray, list[Any]]:
        """Each row's place among the distinct cells, and those cells, of which the last is None."""
        if self._distinct is None:
            self._distinct = distinct(self.stored if is_arrow(self.stored) else self.values)
        return self._distinct

    def each(self, read: Callable[[Any], Any], dtype: Any = None) -> np.ndarray:
        """`read(cell)` for every row. It is called once for each distinct cell."""
        places, cells = self.distinct
        return np.array([read(cell) for cell in cells], dtype)[places]

    def take(self, source: np.ndarray, table: Origin) -> "Column":
        """The cells at `source`, or empty ones where it is -1, as a column of that table."""
        return Column(
            self.name, take_rows(self.stored, source), TakenRows(self.rows, source), table
        )

    @property
    def labels(self) -> Mapping[Any, str]:
        return self.table.value_labels.get(self.name, {})

    @property
    def kind(self) -> str:
        """NumPy's letter for the type of the values: "O" for text, "M" for dates, and so on."""
        return "O" if is_arrow(self.stored) else self.values.dtype.kind

    @property
    def is_numeric(self) -> bool:
        return self.kind in "fiub"

    def places(self, faulty: np.ndarray) -> str:
        rows = np.flatnonzero(faulty)
        file = f" of {self.table.file}" if self.table.file else ""
        return f"{'rows' if len(rows) > 1 else 'row'} {quote_all(self.rows[rows])}{file}"

    def refuse(self, faulty: np.ndarray, fault: str, *remedies: Remedy) -> None:
        """Raise an error that names the column, row and value, if any row is `faulty`."""
        if not faulty.any():
            return
        rows, values = np.flatnonzero(faulty), self.values

        def cell(row: int) -> str:
            return quote(values[row]) if text(values[row]) else "an empty cell"

        first, file, subjects = rows[0], self.table.file, self.table.subjects
        place = f"row {quote(self.rows[first])}" + (f" of {file}" if file else "")
        place += "" if subjects is None else f" (subject {quote(subjects[first])})"
        problem = f"Column {quote(self.name)}, {place}: {cell(first)} {fault}."
        if others := [f"row {quote(self.rows[row])} ({cell(row)})" for row in rows[1:6]]:
            more = f" and {len(rows) - 6:,} more" if len(rows) > 6 else ""
            problem += f" Likewise {', '.join(others)}{more}."
        raise InputError(problem, *remedies)

    def refuse_codes(self, faulty: np.ndarray, fault: str) -> None:
        """Ask what these cells mean, unless the user has said that they are real values."""
        real = self.table.not_missing
        if real is True or not faulty.any():
            return
        if isinstance(real, Mapping):
            real = [x for name in real if key(name) == key(self.name) for x in as_list(real[name])]
        if real := as_list(real):
            faulty = faulty & ~Codes(real).among(self.values, self.labels, self.table.marks)
        missing = self.declare_missing(faulty)
        keep = Remedy(
            "if it is a real value, keep it", "not_missing", f"not_{missing.code}", missing.value
        )
        self.refuse(faulty, fault, missing, keep)

    def refuse_strange(self, faulty: np.ndarray, fault: str, *remedies: Remedy) -> None:
        """Refuse cells that are typos, or else the user's own words for no value."""
        if faulty.any():
            self.refuse(faulty, fault, Remedy("mend it"), self.declare_missing(faulty), *remedies)

    def refuse_sheet_errors(self) -> None:
        if not SHEET_ERRORS.isdisjoint(self.distinct[1]):
            self.refuse(
                self.each(lambda cell: cell == UNCALCULATED),
                "stands for a formula that was never calculated",
                Remedy("open the workbook in a spreadsheet program and save it again"),
            )
            self.refuse_strange(self.each(lambda cell: cell in SHEET_ERRORS), "is not a number")

    def declare_missing(self, faulty: np.ndarray) -> Remedy:
        codes = distinct(self.values[faulty])[1][:-1][:MOST_CODES_OFFERED]
        words = (text(code).removesuffix(" 00:00:00") for code in codes)
        typed = [x if isinstance(x, float | int) else w for x, w in zip(codes, words, strict=True)]
        return missing_remedy(self.name, typed)

    def lab_values(self) -> LabValues:
        return lab_values(self.stored if is_arrow(self.stored) else self.values, self.table.marks)

    def infer_type(self) -> Any:
        """Numbers or dates where every cell is one; otherwise the cells, with empty ones NaN."""
        if is_arrow(self.stored):
            numbers = plain_numbers(self.stored, self.table.marks)
            return self.stored if numbers is None else narrow_to_integers(numbers)
        if (values := self.stored).dtype != object:
            return narrow_to_integers(values)
        kind = pd.api.types.infer_dtype(values)
        if kind in ("floating", "mixed-integer-float"):
            return narrow_to_integers(pd.Series(values).to_numpy(np.float64, na_value=np.nan))
        if kind == "boolean" and not pd.isna(values).any():
            return values.astype(bool)
        places, cells = self.distinct
        if kind in ("date", "datetime"):
            return _as_dates(cells[:-1])[places]
        if kind in ("time", "timedelta", "mixed") and all(
            isinstance(x, time | timedelta) for x in cells[:-1]
        ):
            return np.round(self.each(duration_of) * 86_400e6).astype("m8[us]")
        if (numbers := plain_numbers(as_objects(cells), self.table.marks)) is not None:
            return narrow_to_integers(numbers[places])
        return tidy_cells(cells)[places]

    def without(self, codes: Codes) -> Any:
        """The column with these codes blanked."""
        blank = codes.among(self.values, self.labels, self.table.marks)
        if not blank.any():
            return self.stored
        kept = stored_form(pd.Series(fit_for_gaps(without_arrow(self.stored))).mask(blank))
        return replace(self, stored=without_arrow(kept)).infer_type()


@dataclass
class TakenRows:
    """Row numbers in a new order, looked up only if a message needs them."""

    rows: Any
    source: np.ndarray

    def __getitem__(self, place: Any) -> Any:
        return self.rows[self.source[place]]


def _as_dates(cells: list[Any]) -> np.ndarray:
    """Dates and then NaT. In microseconds, since nanoseconds cannot hold 9999-12-31."""
    local = [
        x.astimezone(UTC).replace(tzinfo=None) if getattr(x, "tzinfo", None) else x for x in cells
    ]
    return np.array([*local, None], "M8[us]")
