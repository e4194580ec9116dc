"""Users' files as tables."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import Marks
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import plain
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".adat")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STATISTICAL = (".sas7bdat", ".xpt", ".sav", ".zsav", ".dta")
SUFFIXES = (*TEXT, *WORKBOOKS, *PARQUET, *STATISTICAL, ".gz")


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`."""

    sheet: str | int | None = None
    header: int | None = None
    rows: int | None = None
    skip: Sequence[int] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    row_names: bool | None = None
    below_lod: str = "censor"

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise ValueError(f"separator must be one character, not {self.separator!r}.")
        if self.below_lod not in ("censor", "keep"):
            raise ValueError(f"below_lod must be 'censor' or 'keep', not {self.below_lod!r}.")
        try:
            b"1".decode(self.encoding or "utf-8", "replace")
        except LookupError:
            remedy = Remedy("name one such as cp1251", "encoding")
            raise InputError(f"There is no encoding {self.encoding!r}.", remedy) from None
        skipped = [("skip", plain(row)) for row in self.skip]
        for name, value in [("header", self.header), ("rows", self.rows), *skipped]:
            if value is not None and (not isinstance(value, int | np.integer) or value < 1):
                raise ValueError(f"{name} counts rows from 1, so it cannot be {value!r}.")


def read_table(
    source: Any,
    *,
    name: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    rows: int | None = None,
    skip: Collection[int] = (),
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Any = None,
    row_names: bool | None = None,
    below_lod: str = "censor",
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, Parquet, SAS, SPSS or Stata file.

    Olink, SomaScan, GEO, cBioPortal and GDC files are recognised, and any file may be gzipped.

    A column becomes numbers only if that loses nothing. One that holds "<0.5", a typo or an id
    such as 007 stays as it was written, for `dataset` to interpret.

    Parameters
    ----------
    source : path, bytes or file object
    name : str, optional
        The file's name, whose suffix gives the format. Needed only if `source` has none.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 0. Needed if several hold a table.
    header : int, optional
        The row of the column names, counted from 1 as in a spreadsheet. By default it is found.
    rows : int, optional
        Read only this many rows of data.
    skip : list of int, optional
        Rows of a text file or sheet to leave out, counted like `header`.
    separator, encoding : str, optional
        Those of a text file. By default they are detected.
    decimal : {".", ","}, optional
        The decimal mark. Needed only where the file leaves "1,234" open.
    missing : list or dict, optional
        Codes for a missing value beyond the usual spellings: ``[-999]`` for all columns, or
        ``{"stage": [9]}`` by column.
    row_names : bool, optional
        Whether the header is one cell short, as R's write.table leaves it. Needed only where the
        last column may simply have no name.
    below_lod : {"censor", "keep"}
        Whether a wide Olink file's values at or below its limit of detection become "<limit".

    Returns
    -------
    pandas.DataFrame
        Labelled variables hold their codes, with the labels in ``attrs["value_labels"]``.

    Warns
    -----
    DataWarning
        When a row of units or totals, or a footnote, is left out.
    """
    return open_table(
        source,
        name=name,
        missing=missing,
        sheet=sheet,
        header=header,
        rows=rows,
        skip=skip,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        row_names=row_names,
        below_lod=below_lod,
    ).to_frame()


def sheet_names(source: Any, *, name: str | None = None) -> list[str]:
    """List the sheets of a workbook.

    Parameters
    ----------
    source, name
        As for `read_table`.

    Returns
    -------
    list of str
        Empty if the file is not a workbook.
    """
    from concordwidgets.data.readers.formats import sheets_in

    return sheets_in(source, _file_name(source, name))


def open_table(source: Any, *, name: str | None = None, missing: Any = None, **given: Any) -> Table:
    """A DataFrame or a file as a `Table`; the options are those of `read_table`."""
    if strangers := set(given) - set(ReadOptions.__dataclass_fields__):
        raise TypeError(f"There is no option {min(strangers)!r}.")
    options = ReadOptions(**{**given, "skip": tuple(as_list(given.get("skip")))})
    if isinstance(source, pd.DataFrame | dict):
        if replace(options, decimal=None, below_lod="censor") != ReadOptions():
            raise ValueError("Of the options for reading, a DataFrame takes decimal and missing.")
        table = Table.of_frame(source if isinstance(source, pd.DataFrame) else pd.DataFrame(source))
    else:
        from concordwidgets.data.readers.formats import table_in  # a DataFrame needs no reader

        table = table_in(source, _file_name(source, name), options)
    if options.decimal:
        table = replace(table, marks=Marks.of_file((), options.decimal))
    return table.with_missing(missing)


def _file_name(source: Any, name: str | None) -> str:
    path = name or (
        source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    )
    if isinstance(path, str | os.PathLike):
        return Path(path).name
    if isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "read"):
        raise ValueError("Give the file's name, as in name='study.csv', to say what format it is.")
    raise TypeError(f"Expected a DataFrame, a path or a file, not a {type(source).__name__}.")
