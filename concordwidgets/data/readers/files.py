"""Users' files as tables."""

import io
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.words import as_list
from concordwidgets.data.readers.grid import Options, table_of
from concordwidgets.data.table import Table

MOST_BYTES = 2 * 2**30
TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STATISTICAL = {
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
}
SUFFIXES = (*TEXT, *WORKBOOKS, *PARQUET, *STATISTICAL)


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
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, Parquet, SAS, SPSS or Stata file.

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
    file = _file_name(source, name)
    if Path(file).suffix.lower() not in WORKBOOKS:
        return []
    with _extra(file):
        from concordwidgets.data.readers.workbooks import sheets_of
    return sheets_of(_content(source, file), file)


def open_table(source: Any, *, name: str | None = None, missing: Any = None, **given: Any) -> Table:
    """A DataFrame or a file as a `Table`; the options are those of `read_table`."""
    if strangers := set(given) - set(Options.__dataclass_fields__):
        raise TypeError(f"There is no option {min(strangers)!r}.")
    options = Options(**{**given, "skip": tuple(as_list(given.get("skip")))})
    if isinstance(source, pd.DataFrame | dict):
        if replace(options, decimal=None) != Options():
            raise ValueError("Of the options for reading, a DataFrame takes decimal and missing.")
        table = Table.of_frame(source if isinstance(source, pd.DataFrame) else pd.DataFrame(source))
    else:
        table = _read(source, _file_name(source, name), options)
    if options.decimal:
        table = replace(table, marks=table.marks.of_file((), options.decimal))
    return table if missing is None else table.with_missing(missing)


def _read(source: Any, file: str, options: Options) -> Table:
    suffix = Path(file).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(
            f"The format of {file} is not known. The known suffixes are {', '.join(SUFFIXES)}; "
            "to read it as one of these, pass a name such as name='table.csv'."
        )
    content = _content(source, file)
    if not content:
        raise ValueError(f"{file} is empty.")
    if suffix in TEXT:
        from concordwidgets.data.readers.delimited import as_utf8, text_sheet

        return table_of(
            text_sheet(as_utf8(content, file, options.encoding), file, options), options
        )
    if suffix in WORKBOOKS:
        with _extra(file):
            from concordwidgets.data.readers.workbooks import workbook_sheet
        return table_of(workbook_sheet(content, file, options), options)
    frame = _typed_file(io.BytesIO(content), file, suffix, options).iloc[: options.rows]
    table = Table.of_frame(frame)
    columns = [
        table.at(place).typed() if isinstance(column, np.ndarray) else column
        for place, column in enumerate(table.columns)
    ]
    rows = [np.arange(len(frame)) + 1] * len(columns)
    return replace(table, columns=columns, rows=rows, file=file)


def _typed_file(content: io.BytesIO, file: str, suffix: str, options: Options) -> pd.DataFrame:
    """A file whose columns have their own types. Its declared missing codes are NaN."""
    if suffix in PARQUET:
        from pyarrow import ArrowException

        try:
            frame = pd.read_parquet(content, dtype_backend="numpy_nullable")
        except (ArrowException, OSError) as error:
            raise ValueError(f"{file} cannot be read as Parquet: {error}") from None
        return frame.reset_index(drop=not any(frame.index.names))
    with _extra(file):
        import pyreadstat
    try:
        frame, about = getattr(pyreadstat, STATISTICAL[suffix])(content, encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise ValueError(f"{file} cannot be read as a {suffix} file: {error}") from None
    frame.attrs["value_labels"] = {
        name: numbered
        for name, labels in about.variable_value_labels.items()
        if (numbered := {code: x for code, x in labels.items() if not isinstance(code, str)})
    }
    return frame


@contextmanager
def _extra(file: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f"Reading {file} needs {error.name}. Install it with: "
            'pip install "concordwidgets[files]"'
        ) from None


def _file_name(source: Any, name: str | None) -> str:
    path = name or (
        source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    )
    if isinstance(path, str | os.PathLike):
        return Path(path).name
    if isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "read"):
        raise ValueError("Give the file's name, as in name='study.csv', to say what format it is.")
    raise TypeError(f"Expected a DataFrame, a path or a file, not a {type(source).__name__}.")


def _content(source: Any, file: str) -> bytes:
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        _check_size(path.stat().st_size, file)
        return path.read_bytes()
    if hasattr(source, "read"):
        # From the start, since a caller may list the sheets and then read one.
        if source.seekable():
            _check_size(source.seek(0, os.SEEK_END), file)
            source.seek(0)
        source = source.read()
    _check_size(len(source), file)
    return source.encode() if isinstance(source, str) else bytes(source)


def _check_size(size: int, file: str) -> None:
    if size > MOST_BYTES:
        raise ValueError(
            f"{file} is {size / 2**30:.1f} GiB, and the limit is {MOST_BYTES / 2**30:g} GiB. "
            "Read the columns that you need with pandas, and pass the DataFrame."
        )
