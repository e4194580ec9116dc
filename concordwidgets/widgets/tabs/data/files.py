"""The files that a dataset is made of, and how each is read."""

import re
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any

import pandas as pd

import concordwidgets as cw
from concordwidgets.data.readers import olink
from concordwidgets.data.readers.files import open_table
from concordwidgets.data.roles.joining import joined
from concordwidgets.widgets.model.steps import Step, call

READING = ("sheet", "header", "skip", "row_names", "separator", "decimal", "encoding")
# Each layout of an assay file, with its label and the record that `cw.dataset` takes for it.
LAYOUTS: dict[str, tuple[str, Any]] = {
    "wide": ("each subject, or a vendor's file", cw.Assays),
    "long": ("each measurement", cw.LongAssays),
    "markers": ("each marker", cw.MarkersAsRows),
}
_NAMED = {
    "subject": r"(sample|subject|patient)?[ _]?id",
    "biomarker": r"assay|analyte|(bio)?marker|test|protein|gene",
    "value": r"npx|value|result|concentration",
}


@dataclass(eq=False)
class File:
    path: Path
    uploaded: bool = False
    reading: dict[str, Any] = field(default_factory=dict)
    sheets: Sequence[str] = ()

    def read(self) -> pd.DataFrame:
        self.sheets = cw.sheet_names(self.path)
        return cw.read_table(self.path, **self.reading)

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
class Assays:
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
        path = str(self.file.path)
        table = (
            call("assays", "read_table", path, **self.file.reading) if self.file.reading else path
        )
        if any(needed and not self.columns.get(name) for name, needed in self.wanted().items()):
            raise ValueError("Choose the assay file's columns of markers and of values.")
        columns = {name: self.columns[name] for name in self.wanted() if self.columns.get(name)}
        return call("assays", LAYOUTS[self.layout][1].__name__, table, **columns)

    def join(self, clinical: File, subject: str | None, ids: Sequence[Any]) -> pd.DataFrame:
        """One column for each marker, and the rows of the clinical file."""
        self.file.sheets = cw.sheet_names(self.file.path)
        table = open_table(self.file.path, **self.file.reading)
        self.names = table.names
        self.vendor = (
            "Olink" if olink.is_long(table) else table.vendor.format if table.vendor else ""
        )
        if not self.layout:
            self._guess(subject, ids)
        if subject is None:
            raise ValueError("To join the files, give a column of the first the role Subject id.")
        tables = joined(open_table(clinical.path, **clinical.reading), subject, self.step().run())
        assert tables.assays is not None
        frame = tables.assays.to_frame()
        frame.attrs = {}  # pandas would copy them for every column
        return frame[tables.assays.markers].iloc[
            slice(None) if tables.owner is None else tables.owner
        ]

    def holds_only_markers(self) -> bool:
        return bool(self.vendor) or self.layout != "wide"

    def stored(self) -> dict[str, Any]:
        return self.file.stored() | {"layout": self.layout, "columns": self.columns}

    def _guess(self, subject: str | None, ids: Sequence[Any]) -> None:
        # Columns that are named after the subjects, perhaps with a sample's suffix.
        starts, names = tuple(x for x in ids if isinstance(x, str)), self.names[:100]
        if not self.vendor and 2 * sum(str(x).startswith(starts) for x in names) > len(names):
            self.layout = "markers"
            return
        for name, pattern in () if self.vendor else _NAMED.items():
            like = [x for x in self.names if re.fullmatch(pattern, str(x), re.IGNORECASE)]
            if like and not (name == "subject" and subject in self.names):
                self.columns[name] = like[0]
        self.layout = "long" if {"biomarker", "value"} <= self.columns.keys() else "wide"


def is_mended(earlier: pd.DataFrame, table: pd.DataFrame) -> bool:
    """Whether two tables hold the same study: half of their rows, or of their columns, agree.

    Names cannot tell, since two cohorts may share their columns and even the name of their file.
    """
    shared = [name for name in table.columns if name in earlier.columns]
    if 2 * len(shared) < len(earlier.columns):
        return False
    # A mend can turn a column of text into numbers, so only those that are numbers in both count.
    numbers = [name for name in shared if earlier[name].dtype.kind in "fiu"]
    if not (numbers := [name for name in numbers if table[name].dtype.kind in "fiu"][:40]):
        return earlier.equals(table)
    old, new = (each[numbers].astype(float) for each in (earlier, table))
    same_columns = sum(old[name].equals(new[name]) for name in numbers)
    old, new = (pd.util.hash_pandas_object(each, index=False) for each in (old, new))
    return 2 * same_columns > len(numbers) or bool(new.isin(old).mean() >= 0.5)
