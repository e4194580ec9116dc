"""The files that a dataset is made of, and how each is read."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd

import concordwidgets as cw
from concordwidgets.data.readers.files import open_table
from concordwidgets.data.roles import guesses
from concordwidgets.data.roles.joining import joined
from concordwidgets.data.table import Table
from concordwidgets.widgets.model.steps import Step, call

READING = ("sheet", "header", "skip", "row_names", "separator", "decimal", "encoding")
# Each layout of an assay file, with its label and the record that `cw.dataset` takes for it.
LAYOUTS: dict[str, tuple[str, Any]] = {
    "wide": ("each subject, or a vendor's file", cw.Assays),
    "long": ("each measurement", cw.LongAssays),
    "markers": ("each marker", cw.MarkersAsRows),
}


@dataclass(eq=False)
class File:
    path: Path
    uploaded: bool = False
    reading: dict[str, Any] = field(default_factory=dict)
    sheets: Sequence[str] = ()

    def read(self) -> Table:
        self.sheets = cw.sheet_names(self.path)
        return open_table(self.path, **self.reading)

    def stored(self) -> dict[str, Any]:
        path = None if self.uploaded else str(self.path.resolve())
        return {"name": self.path.name, "path": path, "reading": self.reading}

    def read_as(self, stored: dict[str, Any]) -> "File":
        self.reading = {name: x for name, x in stored["reading"].items() if name in READING}
        return self

    @classmethod
    def find(cls, stored: dict[str, Any], folder: Path | None) -> "File | None":
        """The file of a saved analysis: where it was, or else beside the analysis."""
        places = [stored["path"], folder and folder / Path(stored["name"]).name]
        found = [Path(place) for place in places if place and Path(place).is_file()]
        return cls(found[0]) if found else None


@dataclass(eq=False)
class AssayFile:
    """A second file, to be joined to the first on the subject id."""

    file: File
    layout: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # by the field of the layout's record
    names: Sequence[str] = ()  # of the file's own columns
    vendor: str = ""  # the name of its format, if it is a vendor's

    def wanted(self) -> dict[str, bool]:
        """The columns that this layout takes, and whether each is required."""
        record = LAYOUTS[self.layout or "wide"][1]
        return {each.name: each.default is MISSING for each in fields(record)[1:]}

    def step(self) -> Step:
        path, reading = str(self.file.path), self.file.reading
        table = call("assays", "read_table", path, **reading) if reading else path
        if any(needed and not self.columns.get(name) for name, needed in self.wanted().items()):
            raise ValueError("Choose the assay file's columns of markers and of values.")
        columns = {name: self.columns[name] for name in self.wanted() if self.columns.get(name)}
        return call("assays", LAYOUTS[self.layout][1].__name__, table, **columns)

    def join(self, clinical: File, subject: str | None, ids: Sequence[Any]) -> pd.DataFrame:
        """One column for each marker, and the rows of the clinical file."""
        table = self.file.read()
        self.names, self.vendor = table.names, guesses.vendor_of(table)
        if not self.layout:
            self.layout, self.columns = guesses.assay_layout(table, subject, ids)
        if subject is None:
            raise ValueError("To join the files, give a column of the first the role Subject id.")
        tables = joined(clinical.read(), subject, self.step().run())
        assert tables.assays is not None
        markers = plain_frame(tables.assays)[tables.assays.markers]
        return markers if tables.owner is None else markers.iloc[tables.owner]

    def holds_only_markers(self) -> bool:
        return bool(self.vendor) or self.layout != "wide"

    def stored(self) -> dict[str, Any]:
        return self.file.stored() | {"layout": self.layout, "columns": self.columns}


def plain_frame(table: Table) -> pd.DataFrame:
    frame = table.to_frame()
    frame.attrs = {}  # pandas would copy them for every column
    return frame
