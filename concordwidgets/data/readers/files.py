"""Users' files as tables."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from concordwidgets.data.cells.words import as_list
from concordwidgets.data.readers import gdc, olink
from concordwidgets.data.readers.grid import ReadOptions, Sheet, frame_table, table_of
from concordwidgets.data.readers.sizes import check_cells, check_fits
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".adat")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STATISTICAL = (".sas7bdat", ".xpt", ".sav", ".zsav", ".dta")
SUFFIXES = (*TEXT, *WORKBOOKS, *PARQUET, *STATISTICAL, ".gz")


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
    file = _file_name(source, name)
    if Path(file).suffix.lower() not in WORKBOOKS:
        return []
    with _extra(file):
        from concordwidgets.data.readers.workbooks import sheets_of
    return sheets_of(_content(source, file), file)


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
        table = _read(source, _file_name(source, name), options)
    if options.decimal:
        table = replace(table, marks=table.marks.of_file((), options.decimal))
    return table.with_missing(missing)


def _read(source: Any, file: str, options: ReadOptions) -> Table:
    packed = file.lower().endswith(".gz")
    suffix = Path(file[:-3] if packed else file).suffix.lower()
    if suffix not in SUFFIXES and not (packed and suffix == ".tar"):
        raise InputError(
            f"The format of {file} is not known. The known suffixes are {', '.join(SUFFIXES)}.",
            Remedy("give it a name that ends in one of these", "name", "name='table.csv'"),
        )
    content = _content(source, file)
    content = _unpacked(content, file) if packed else content
    if suffix == ".tar":
        content, suffix = gdc.clinical_file(content, file), ".tsv"
    if not content:
        raise InputError(f"{file} is empty.")
    if suffix in PARQUET:
        return _parquet(content, file, options)
    if suffix in STATISTICAL:
        with _extra(file):
            from concordwidgets.data.readers.statistical import statistical_table
        return statistical_table(content, file, suffix, options)
    if suffix in WORKBOOKS:
        with _extra(file):
            from concordwidgets.data.readers.workbooks import workbook_sheet

            return _table(workbook_sheet(content, file, options), options)

    from concordwidgets.data.readers import delimited, geo

    content = delimited.as_utf8(content, file, options.encoding)
    if suffix == ".adat" or b"^TABLE_BEGIN" in content[: 2**20]:
        with _extra(file):
            from concordwidgets.data.readers.somascan import adat_table
        return adat_table(content, file)
    if options.header is None and geo.is_series_matrix(content):
        return geo.series_table(content, file)
    return _table(delimited.text_sheet(content, file, options), options)


def _table(sheet: Sheet, options: ReadOptions) -> Table:
    if options.header is None and olink.is_wide(sheet):
        return olink.wide_table(sheet, options)
    return gdc.primary_diagnoses(table_of(sheet, options))


def _unpacked(content: bytes, file: str) -> bytes:
    """In pieces, since only unpacking tells the size."""
    whole = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as packed:
            while piece := packed.read(2**24):
                check_fits(f"{file}, unpacked,", whole.tell() + len(piece))
                whole.write(piece)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{file} is not a whole gzip file: {error}") from None
    return whole.getvalue()


def _parquet(content: bytes, file: str, options: ReadOptions) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    def nullable(kind: pa.DataType) -> Any:
        """A gap would otherwise turn long ids into floats."""
        return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or kind == pa.bool_() else None

    try:
        stored = parquet.ParquetFile(pa.BufferReader(content))
        check_cells(file, stored.metadata.num_rows, stored.metadata.num_columns, each=20)
        frame = stored.read().to_pandas(
            types_mapper=nullable, split_blocks=True, self_destruct=True
        )
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file} cannot be read as Parquet: {error}") from None
    frame.attrs = json.loads((stored.metadata.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
    return frame_table(
        frame.reset_index(drop=not any(frame.index.names)).iloc[: options.rows], file
    )


@contextmanager
def _extra(file: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f"Reading {file} needs {error.name}. In your copy of the concordwidgets repository, "
            'run: pip install ".[files]"'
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
        check_fits(file, path.stat().st_size)
        return path.read_bytes()
    if hasattr(source, "read"):
        # From the start, since a caller may list the sheets and then read one.
        if source.seekable():
            check_fits(file, source.seek(0, os.SEEK_END))
            source.seek(0)
        source = source.read()
    check_fits(file, len(source))
    return source.encode() if isinstance(source, str) else bytes(source)
