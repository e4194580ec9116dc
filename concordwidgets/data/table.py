"""A table that remembers where its cells came from, so that errors can point at them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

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
from concordwidgets.data.cells.words import Names, as_list, as_objects, distinct, key, text
from concordwidgets.data.messages import listed, missing_remedy, shown, some, unknown
from concordwidgets.runtime.errors import InputError, Remedy

ONE_WORD = re.compile("[!-~]*")  # ASCII with no space, which needs no tidying


@dataclass
class Table:
    names: list[Any]
    columns: list[Any]  # NumPy arrays or Categoricals
    index: pd.Index
    rows: list[Any]  # for each column, its cells' row numbers in the file, or index labels
    file: str = ""
    marks: Marks = Marks()
    value_labels: Mapping[Any, Mapping[float, str]] = field(default_factory=dict)
    subjects: pd.Index | None = None

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Table":
        if frame.columns.nlevels > 1:
            raise ValueError("The table has several levels of column names; join them into one.")
        attrs, frame = frame.attrs, frame.copy(deep=False)
        frame.attrs = {}  # pandas would copy them for every column
        floats = np.array([dtype == np.float64 for dtype in frame.dtypes], bool)
        block = iter(frame.iloc[:, floats].to_numpy().T)
        rest = (_values(series) for _, series in frame.iloc[:, ~floats].items())
        labels = attrs.get("value_labels", {})
        return cls(
            list(frame.columns),
            [next(block if is_float else rest) for is_float in floats],
            frame.index,
            [frame.index] * len(floats),
            marks=Marks(**attrs.get("number_marks", {})),
            value_labels={n: {float(c): x for c, x in labels[n].items()} for n in labels},
        )

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(dict(enumerate(self.columns)), self.index)
        frame.columns = pd.Index(self.names)
        # What `dataset` needs to read the frame as it would have read the file.
        if self.marks.declared or "," in self.marks.decimal + self.marks.thousands:
            frame.attrs["number_marks"] = asdict(self.marks)
        if self.value_labels:
            frame.attrs["value_labels"] = self.value_labels
        return frame

    @cached_property
    def _lookup(self) -> Names:
        return Names(self.names)

    def has(self, name: Any) -> bool:
        return bool(self._lookup.find(name))

    def place(self, name: Any) -> int:
        places = self._lookup.find(name)
        copies = places or [
            place
            for place, known in enumerate(self.names)
            if key(known).startswith(f"{key(name)} (column ")
        ]
        if len(copies) > 1:
            raise ValueError(
                f"Several columns are called {shown(name)}: "
                f"{listed(self.names[place] for place in copies)}. Name one, or rename them."
            )
        if not places:
            header = Remedy("if those are not the column names, give their row", "header")
            raise unknown("column", name, self.names, *[header] if self.file else [])
        return places[0]

    def column(self, source: Any) -> "Column":
        """The column of that name, a Series matched by label, or an array by position."""
        if not pd.api.types.is_list_like(source):
            return self.at(self.place(source))
        if hasattr(source, "to_series"):
            source = source.to_series() if not isinstance(source, pd.Index) else source.to_numpy()
        if isinstance(source, pd.Series):
            series = self._aligned(source)
        elif np.ndim(source) == 1 and len(source) == len(self.index):
            series = pd.Series(source)
        elif isinstance(source, tuple) and len(source) == 2:
            raise ValueError(f"For a time and a status, write cw.TimeToEvent{source}.")
        else:
            raise ValueError(
                f"An array of shape {np.shape(source)} cannot be a column of a table with "
                f"{len(self.index)} rows."
            )
        name = "given as values" if series.name is None else series.name
        return Column(name, _values(series), self.rows[0] if self.rows else self.index, self)

    def at(self, place: int) -> "Column":
        name = self.names[place]
        return Column(name, self.columns[place], self.rows[place], self)

    def with_missing(self, missing: Any) -> "Table":
        """Blank the user's own codes for a missing value, in all columns or by column."""
        if isinstance(missing, Mapping):
            codes = {self.place(name): as_list(each) for name, each in missing.items()}
        else:
            codes = dict.fromkeys(range(len(self.names)), as_list(missing))
        columns = list(self.columns)
        for place, each in codes.items():
            columns[place] = self.at(place).without(each)
        return replace(self, columns=columns)

    def _aligned(self, series: pd.Series) -> pd.Series:
        given = series.index
        choices = [self.index] if self.subjects is None else [self.index, self.subjects]
        if self.subjects is not None and given.name and key(given.name) == key(self.subjects.name):
            choices = [self.subjects]
        elif given.name and given.name != self.index.name and self.has(given.name):
            # Ids from 1 would also fit an index from 0, one row off.
            choices = [pd.Index(self.column(given.name).values)]
        if given.equals(choices[0]):
            return series
        if not given.is_unique:
            repeated = listed(given[given.duplicated()].unique())
            raise ValueError(f"The Series {shown(series.name)} repeats the labels {repeated}.")
        # Equal sets of labels come before one set inside the other.
        fits = [int(given.isin(each).all()) + int(each.isin(given).all()) for each in choices]
        if max(fits) == 0:
            raise ValueError(
                f"The Series {shown(series.name)} is matched to the table by label, but the table "
                f"has no rows {listed(given[~given.isin(choices[0])])}. Give it the table's index "
                "or the subject ids, or pass its .to_numpy() to match by position."
            )
        return series.reindex(choices[int(np.argmax(fits))])


@dataclass
class Column:
    name: Any
    stored: Any
    rows: Any
    table: Table

    @property
    def values(self) -> np.ndarray:
        return as_printed(np.asarray(self.stored))

    @property
    def labels(self) -> Mapping[float, str]:
        return self.table.value_labels.get(self.name, {})

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "fiub"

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

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[Any]]:
        return distinct(self.values)

    def lab_values(self) -> LabValues:
        places, cells = self.distinct
        return LabValues(*(each[places] for each in lab_values(cells, self.table.marks)))

    def typed(self) -> np.ndarray:
        """Numbers or dates where every cell is one; otherwise the cells, with empty ones NaN."""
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
            return _values(pd.Series(pd.to_datetime(values, utc=True)))
        if (numbers := plain_numbers(cells, self.table.marks)) is not None:
            return narrowed(numbers[places])
        if kind == "string" and ONE_WORD.fullmatch("".join(cells[:-1])) and "" not in cells:
            return as_objects([*cells[:-1], np.nan])[places]
        tidy = [(text(cell) or np.nan) if isinstance(cell, str | None) else cell for cell in cells]
        return as_objects(tidy)[places]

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
        kept = _values(pd.Series(fit_for_gaps(self.stored)).mask(blank))
        return replace(self, stored=kept).typed() if isinstance(kept, np.ndarray) else kept


def _with_nan(series: pd.Series) -> np.ndarray:
    return series.to_numpy(np.float64 if series.dtype.kind in "iub" else object, na_value=np.nan)


def _values(series: pd.Series) -> Any:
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
        return _values(pd.Series(series.tolist()))
    return series.to_numpy(object, na_value=np.nan)
