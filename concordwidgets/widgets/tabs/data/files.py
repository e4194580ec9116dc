"""The files that a dataset is made of, and how each is read."""

import hashlib
from collections.abc import Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

import concordwidgets as cw
from concordwidgets.data.readers.files import open_table
from concordwidgets.data.readers.options import SeveralTables
from concordwidgets.data.roles import guesses
from concordwidgets.data.roles.joining import join_tables
from concordwidgets.data.table import Table
from concordwidgets.widgets.model.saved import FINGERPRINT_DIGITS
from concordwidgets.widgets.model.steps import Step, call

Record = dict[str, Any]  # what a saved analysis keeps of a file
READING = ("sheet", "header", "skip", "row_names", "separator", "decimal", "encoding")
# Each layout of an assay file, with its label and the record that `cw.dataset` takes for it.
LAYOUTS: dict[str, tuple[str, Any]] = {
    "wide": ("each subject, or a vendor's file", cw.Assays),
    "long": ("each measurement", cw.LongAssays),
    "markers": ("each marker", cw.MarkersAsRows),
}


def hash_file(path: Path) -> str:
    """A fingerprint by which a file is recognised under any name."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:FINGERPRINT_DIGITS]


@dataclass(eq=False)
class File:
    """A file on the kernel's computer, with the options by which it is read."""

    path: Path
    uploaded: bool = False
    reading: dict[str, Any] = field(default_factory=dict)
    sheets: Sequence[str] = ()
    fingerprint: str = ""  # of its content when it was last read

    def read(self) -> Table:
        self.sheets = cw.sheet_names(self.path)
        try:
            table = open_table(self.path, **self.reading)
        except SeveralTables as error:  # Those within a worksheet show only when it is read.
            self.sheets = list(dict.fromkeys([*self.sheets, *error.names]))
            raise
        self.fingerprint = hash_file(self.path)
        return table

    def record(self) -> Record:
        return {
            "name": self.path.name,
            "path": None if self.uploaded else str(self.path.resolve()),
            "fingerprint": self.fingerprint,
            "reading": self.reading,
        }

    def read_as(self, record: Record) -> "File":
        self.reading = {name: x for name, x in record["reading"].items() if name in READING}
        return self

    def matches(self, record: Record) -> bool:
        """Whether this is the file of a saved analysis. Version 1 knows its files by name alone."""
        if not record.get("fingerprint"):
            return self.path.name == record["name"]
        self.fingerprint = self.fingerprint or hash_file(self.path)
        return self.fingerprint == record["fingerprint"]


@dataclass
class FileFinder:
    """The places in which the files of a saved analysis are looked for."""

    paths: bool  # whether files on the kernel's computer may be opened
    folder: Path | None = None  # of the saved analysis
    opened: list[File] = field(default_factory=list)  # in this workbench so far

    def find(self, record: Record) -> File | None:
        """The file beside the analysis comes first, even if it differs: a folder may be a copy."""
        beside = self.folder and self.folder / Path(record["name"]).name
        if self.paths and beside and beside.is_file():
            return File(beside)
        if record.get("fingerprint"):
            for file in reversed(self.opened):
                again = File(file.path, file.uploaded)
                if again.path.is_file() and again.matches(record):
                    return again
        if self.paths and record["path"] and Path(record["path"]).is_file():
            return File(Path(record["path"]))
        return None

    def find_namesake(self, record: Record) -> File | None:
        """The last opened file of this name. It may hold anything, so the user must be asked."""
        named = [x for x in self.opened if x.path.name == record["name"] and x.path.is_file()]
        return File(named[-1].path, named[-1].uploaded) if named else None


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
        # A wide Olink file's limits and warnings are applied as it is read.
        olink = {x: self.columns[x] for x in ("below_lod", "qc_warnings") if self.columns.get(x)}
        table = call("assays", "read_table", path, **reading, **olink) if reading else path
        if any(needed and not self.columns.get(name) for name, needed in self.wanted().items()):
            raise ValueError("Choose the assay file's columns of markers and of values.")
        columns = {name: self.columns[name] for name in self.wanted() if self.columns.get(name)}
        return call("assays", LAYOUTS[self.layout][1].__name__, table, **columns)

    def join(self, clinical: File, subject: str | None, ids: Sequence[Any]) -> pd.DataFrame:
        """One column for each marker, and the rows of the clinical file."""
        table, first = self.file.read(), clinical.read()
        self.names, self.vendor = table.names, guesses.vendor_of(table)
        if not self.layout:
            self.layout, self.columns = guesses.guess_assay_layout(table, subject, ids)
            if "subject" in self.columns and first.has(self.columns["subject"]):
                self.columns["join_on"] = first.column(self.columns["subject"]).name
        if subject is None:
            raise ValueError("To join the files, give a column of the first the role Subject id.")
        # Whether a repeat matters depends on the outcomes, so making the dataset asks about that.
        tables = join_tables(first, subject, replace(self.step().run(), repeats="first"))
        assert tables.assays is not None
        markers = plain_frame(tables.assays)[tables.assays.markers]
        return markers if tables.owner is None else markers.iloc[tables.owner]

    def holds_only_markers(self) -> bool:
        return bool(self.vendor) or self.layout != "wide"

    def record(self) -> Record:
        return self.file.record() | {"layout": self.layout, "columns": self.columns}


def plain_frame(table: Table) -> pd.DataFrame:
    frame = table.to_frame()
    frame.attrs = {}  # pandas would copy them for every column
    return frame
