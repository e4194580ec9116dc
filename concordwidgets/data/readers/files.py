"""Users' files as tables: the reader for each format, by a file's suffix and by what it holds.

Most readers are imported only when they are needed, since their libraries are slow to load.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from concordwidgets.data.cells.numbers import NumberMarks
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.readers import blocks, frames, grid, notes, olink
from concordwidgets.data.readers.contents import open_archive, read_bytes
from concordwidgets.data.readers.options import ReadOptions, choose_sheet, choosing_within
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".adat")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
STATISTICAL = (".sas7bdat", ".xpt", ".sav", ".zsav", ".dta")
R_DATA = (".rds", ".rda", ".rdata")
TABLES = (*TEXT, *WORKBOOKS, *PARQUET, *STATISTICAL, *R_DATA)
ARCHIVES = (".zip", ".tar")
SUFFIXES = (*TABLES, *ARCHIVES, ".gz")
GDC_CASES = "clinical.tsv"  # the table that users want of the Genomic Data Commons' archive
ADAT_HEADER_BYTES = 2**20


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
    qc_warnings: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument, Parquet, SAS, SPSS, Stata or R file.

    Olink, SomaScan, GEO, cBioPortal and GDC files are recognised, and any file may be zipped.

    A column becomes numbers only if that loses nothing. One that holds "<0.5", a typo or an id
    such as 007 stays as it was written, for `dataset` to interpret.

    Parameters
    ----------
    source : path, bytes or file object
    name : str, optional
        The file's name, whose suffix gives the format. Needed only if `source` has none.
    sheet : str or int, optional
        Which table, by name or by position from 0, if the file holds several: see `sheet_names`.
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
    qc_warnings : {"keep", "drop"}, optional
        What becomes of its values with a QC warning. By default they are kept and counted.

    Returns
    -------
    pandas.DataFrame
        Labelled variables hold their codes. Its attrs keep any "value_labels", "variable_labels"
        and "variable_units", for `dataset`.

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
        qc_warnings=qc_warnings,
    ).to_frame()


def sheet_names(source: Any, *, name: str | None = None) -> list[str]:
    """List the tables in a file, from which `sheet=` chooses.

    They are the sheets of a workbook, the blocks of a text file, the members of a SAS transport
    library, the data frames of an R file, or the tables in an archive.

    Parameters
    ----------
    source, name
        As for `read_table`.

    Returns
    -------
    list of str
        Empty if the file is no workbook and holds only one table.
    """
    file = _file_name(source, name)
    if (suffix := _suffix(file)) not in (*TEXT, *WORKBOOKS, *R_DATA, *ARCHIVES, ".xpt"):
        return []
    content = read_bytes(source, file)
    with _needing_extra(file):
        if suffix in WORKBOOKS:
            from concordwidgets.data.readers.workbooks import list_worksheets

            return list_worksheets(content, file)
        if suffix in ARCHIVES:
            with open_archive(content, file) as members:
                names = _tables_among(members)
        elif suffix in R_DATA:
            names = list(frames.r_frames(content, file, suffix))
        elif suffix == ".xpt":
            from concordwidgets.data.readers.statistical import split_library

            names = list(split_library(content))
        else:
            names = _list_blocks(content, file)
    return names if len(names) > 1 else []


def open_table(source: Any, *, name: str | None = None, missing: Any = None, **given: Any) -> Table:
    """A DataFrame or a file as a `Table`; the options are those of `read_table`."""
    if strangers := set(given) - set(ReadOptions.__dataclass_fields__):
        raise TypeError(f"There is no option {min(strangers)!r}.")
    options = ReadOptions(**{**given, "skip": tuple(as_list(given.get("skip")))})
    if isinstance(source, pd.DataFrame | dict):
        if replace(options, decimal=None, below_lod="censor", qc_warnings=None) != ReadOptions():
            raise ValueError("Of the options for reading, a DataFrame takes decimal and missing.")
        table = Table.of_frame(source if isinstance(source, pd.DataFrame) else pd.DataFrame(source))
    else:
        table = _read_file(source, _file_name(source, name), options)
    if options.decimal:
        table = replace(table, marks=NumberMarks.of_file((), options.decimal))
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


def _suffix(file: str) -> str:
    return Path(file.lower().removesuffix(".gz")).suffix


def _read_file(source: Any, file: str, options: ReadOptions) -> Table:
    if (suffix := _suffix(file)) not in SUFFIXES:
        raise InputError(
            f"The format of {file} is not known. The known suffixes are {', '.join(SUFFIXES)}.",
            Remedy("save the table as CSV or Excel"),
            Remedy("if it has one of these formats, name it so", "name", "name='table.csv'"),
        )
    if not (content := read_bytes(source, file)):
        raise InputError(f"{file} is empty.")
    if suffix in ARCHIVES:
        return _read_archive(content, file, options)
    if suffix in PARQUET:
        return frames.parquet_table(content, file, options)
    with _needing_extra(file):
        if suffix in R_DATA:
            return frames.r_table(content, file, suffix, options)
        if suffix in STATISTICAL:
            from concordwidgets.data.readers.statistical import statistical_table

            return statistical_table(content, file, suffix, options)
        if suffix in WORKBOOKS:
            from concordwidgets.data.readers.workbooks import read_workbook

            return read_workbook(content, file, options, _read_sheet)
        return _read_text(content, file, options)


def _read_archive(content: bytes, file: str, options: ReadOptions) -> Table:
    with open_archive(content, file) as members:
        if not (names := _tables_among(members)):
            raise InputError(f"{file} holds no table whose name ends in {', '.join(TABLES)}.")
        cases = [name for name in names if Path(name).name == GDC_CASES]
        sheet = cases[0] if options.sheet is None and len(cases) == 1 else options.sheet
        name, inner = choose_sheet(names, sheet, file)
        member = members[name]()
    with choosing_within(name, names):
        return _read_file(member, Path(name).name, replace(options, sheet=inner))


def _tables_among(members: Collection[str]) -> list[str]:
    return [name for name in members if _suffix(name) in TABLES]


def _read_text(content: bytes, file: str, options: ReadOptions) -> Table:
    from concordwidgets.data.readers import delimited, geo

    content = delimited.as_utf8(content, file, options.encoding)
    if _suffix(file) == ".adat" or _is_adat(content):
        from concordwidgets.data.readers.somascan import adat_table

        return adat_table(content, file)
    if options.header is None and geo.is_series_matrix(content):
        return geo.series_table(content, file)
    return _read_sheet(delimited.text_sheet(content, file, options), options)


def _list_blocks(content: bytes, file: str) -> list[str]:
    from concordwidgets.data.readers import delimited, geo

    try:
        content = delimited.as_utf8(content, file, None)
        if _is_adat(content) or geo.is_series_matrix(content):
            return []
        sheet = delimited.text_sheet(content, file, ReadOptions())
        return [] if olink.is_wide(sheet) else list(blocks.find_blocks(sheet, ReadOptions()))
    except InputError:  # The file needs options, and reading it will say which.
        return []


def _is_adat(content: bytes) -> bool:
    """One character is looked for first, which is ten times as quick as a word."""
    has_mark = content.find(b"^", 0, ADAT_HEADER_BYTES) >= 0
    return has_mark and b"^TABLE_BEGIN" in content[:ADAT_HEADER_BYTES]


def _read_sheet(sheet: grid.Sheet, options: ReadOptions) -> Table:
    if options.header is None and olink.is_wide(sheet):
        return olink.wide_table(sheet, options)
    return notes.keep_primary_diagnoses(grid.read_grid(*blocks.choose_block(sheet, options)))


@contextmanager
def _needing_extra(file: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f"Reading {file} needs {error.name}. In your copy of the concordwidgets repository, "
            'run: pip install ".[files]"'
        ) from None
