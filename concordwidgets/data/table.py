"""A table that remembers where its cells came from, so that errors can point at them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.codes import Codes
from concordwidgets.data.cells.forms import as_printed, stored_form, take_rows, without_arrow
from concordwidgets.data.cells.numbers import NumberMarks, is_number
from concordwidgets.data.cells.words import NameLookup, as_list, key
from concordwidgets.data.column import Column, TakenRows
from concordwidgets.data.messages import quote, quote_all, unknown
from concordwidgets.runtime.errors import InputError, Remedy

SHORT_COLUMN = 5000  # rows


@dataclass(frozen=True)
class Vendor:
    """What an assay's own file format says of its columns."""

    format: str
    subject: str  # the column of sample ids
    annotations: tuple[str, ...]  # the columns that are no markers


@dataclass
class Table:
    names: list[Any]
    columns: list[Any]  # in the forms of `cells.forms`
    index: pd.Index
    rows: list[Any]  # for each column, its cells' row numbers in the file, or index labels
    file: str = ""
    marks: NumberMarks = NumberMarks()
    value_labels: Mapping[Any, Mapping[Any, str]] = field(default_factory=dict)
    variable_labels: Mapping[Any, str] = field(default_factory=dict)
    units: Mapping[Any, str] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows of data, by the reason
    subjects: pd.Index | None = None
    vendor: Vendor | None = None
    not_missing: Any = None  # as given to `dataset`

    def __post_init__(self) -> None:
        self._lookup = NameLookup(self.names, parts=self.vendor is not None)

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Table":
        if frame.columns.nlevels > 1:
            raise ValueError("The table has several levels of column names; join them into one.")
        attrs, frame = frame.attrs, frame.copy(deep=False)
        frame.attrs = {}  # pandas would copy them for every column
        # Short columns of floats are quicker taken as one block, which may be a copy.
        columns: dict[int, Any] = {}
        dtypes = frame.dtypes.to_numpy()
        for dtype in (
            (np.dtype("float64"), np.dtype("float32")) if len(frame) < SHORT_COLUMN else ()
        ):
            if places := np.flatnonzero(dtypes == dtype).tolist():
                columns.update(zip(places, frame.take(places, axis=1).to_numpy().T, strict=True))
        rest = [place for place in range(len(dtypes)) if place not in columns]
        for place, (_, series) in zip(rest, frame.take(rest, axis=1).items(), strict=True):
            columns[place] = stored_form(series)
        labels = attrs.get("value_labels", {})
        return cls(
            frame.columns.tolist(),
            [columns[place] for place in range(len(dtypes))],
            frame.index,
            [frame.index] * len(dtypes),
            marks=NumberMarks(**attrs.get("number_marks", {})),
            value_labels={name: _by_code(labels[name]) for name in labels},
            variable_labels=attrs.get("variable_labels", {}),
            units=attrs.get("variable_units", {}),
            vendor=Vendor(**attrs["vendor"]) if "vendor" in attrs else None,
        )

    def to_frame(self) -> pd.DataFrame:
        columns = (as_printed(without_arrow(column)) for column in self.columns)
        frame = pd.DataFrame(dict(enumerate(columns)), self.index)
        frame.columns = pd.Index(self.names)
        # What `dataset` needs to read the frame as it would have read the file.
        if self.marks.declared or "," in self.marks.decimal + self.marks.thousands:
            frame.attrs["number_marks"] = asdict(self.marks)
        if self.value_labels:
            frame.attrs["value_labels"] = self.value_labels
        if self.variable_labels:
            frame.attrs["variable_labels"] = self.variable_labels
        if self.units:
            frame.attrs["variable_units"] = self.units
        if self.vendor:
            frame.attrs["vendor"] = asdict(self.vendor)
        return frame

    @property
    def markers(self) -> list[Any]:
        """The columns that can be markers: all, unless the file's format says otherwise."""
        others = set(self.vendor.annotations if self.vendor else ())
        return [name for name in self.names if name not in others]

    def is_annotation(self, name: Any) -> bool:
        return self.vendor is not None and self.names[self.place(name)] in self.vendor.annotations

    def has(self, name: Any) -> bool:
        return bool(self._lookup.find(name))

    def place(self, name: Any) -> int:
        places = self._lookup.find(name)
        if len(places) == 1:
            return places[0]
        numbered = f"{key(name)} (column "
        copies = places or [j for j, x in enumerate(self.names) if key(x).startswith(numbered)]
        if len(copies) > 1:
            raise InputError(
                f"Several columns are called {quote(name)}: "
                f"{quote_all(self.names[place] for place in copies)}.",
                Remedy("name one of them"),
                Remedy("rename them"),
            )
        header = Remedy("if those are not the column names, give their row", "header")
        raise unknown("column", name, self.names, *[header] if self.file else [])

    def column(self, source: Any) -> "Column":
        """The column of that name, a Series matched by label, or an array by position."""
        if isinstance(source, str) or not pd.api.types.is_list_like(source):
            return self.at(self.place(source))
        if hasattr(source, "to_series"):
            source = source.to_series() if not isinstance(source, pd.Index) else source.to_numpy()
        if isinstance(source, pd.Series):
            series = self._align_series(source)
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
        return Column(name, stored_form(series), self.rows[0] if self.rows else self.index, self)

    def at(self, place: int) -> "Column":
        return Column(self.names[place], self.columns[place], self.rows[place], self)

    def take(self, source: np.ndarray, index: pd.Index) -> "Table":
        """The rows at `source`, or empty ones where it is -1."""
        columns = [take_rows(column, source) for column in self.columns]
        rows = [TakenRows(rows, source) for rows in self.rows]
        return replace(self, columns=columns, rows=rows, index=index)

    def transpose(self, names: list[Any]) -> "Table":
        """A column of each of these names for each row."""
        columns = [self.at(place).values for place in range(len(self.names))]
        numeric = all(column.dtype.kind in "fiub" for column in columns)
        cells = np.array(columns, np.float64 if numeric else object, order="F").T
        rows = np.broadcast_to(np.asarray(self.rows[0][:])[:, None], cells.shape)
        index = pd.RangeIndex(len(columns))
        return replace(self, names=names, columns=list(cells), rows=list(rows), index=index)

    def with_missing(self, missing: Any) -> "Table":
        """Blank the user's own codes for a missing value, in all columns or by column."""
        if missing is None:
            return self
        if isinstance(missing, Mapping):
            codes = {self.place(name): Codes(as_list(each)) for name, each in missing.items()}
        else:
            codes = dict.fromkeys(range(len(self.names)), Codes(as_list(missing)))
        columns = list(self.columns)
        for place, each in codes.items():
            columns[place] = self.at(place).without(each)
        return replace(self, columns=columns)

    def _align_series(self, series: pd.Series) -> pd.Series:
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
            repeated = quote_all(given[given.duplicated()].unique())
            raise ValueError(f"The Series {quote(series.name)} repeats the labels {repeated}.")
        # Equal sets of labels come before one set inside the other.
        fits = [[given.isin(x).all(), x.isin(given).all()].count(True) for x in choices]
        if max(fits) == 0:
            raise ValueError(
                f"The Series {quote(series.name)} is matched to the table by label, but the table "
                f"has no rows {quote_all(given[~given.isin(choices[0])])}. Give it the table's "
                f"index or the subject ids, or pass its .to_numpy() to match by position."
            )
        return series.reindex(choices[int(np.argmax(fits))])


def _by_code(labels: Mapping[Any, str]) -> dict[Any, str]:
    """Value labels. Parquet keeps a DataFrame's attrs as JSON, which turns 1.0 into "1.0"."""
    numbered = all(not isinstance(code, str) or is_number(code) for code in labels)
    return {float(code) if numbered else code: label for code, label in labels.items()}
