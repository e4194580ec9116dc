"""The reader for each format, chosen by a file's suffix and by what it holds."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from concordwidgets.data.readers import gdc, olink
from concordwidgets.data.readers.files import (
    PARQUET,
    STATISTICAL,
    SUFFIXES,
    WORKBOOKS,
    ReadOptions,
)
from concordwidgets.data.readers.grid import Sheet, frame_table, table_of
from concordwidgets.data.readers.sizes import check_cells, check_fits
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy


def table_in(source: Any, file: str, options: ReadOptions) -> Table:
    suffix = _suffix(file)
    if suffix not in SUFFIXES and not file.lower().endswith(".tar.gz"):
        raise InputError(
            f"The format of {file} is not known. The known suffixes are {', '.join(SUFFIXES)}.",
            Remedy("give it a name that ends in one of these", "name", "name='table.csv'"),
        )
    content = _content(source, file)
    if suffix == ".tar":
        content, suffix = gdc.clinical_file(content, file), ".tsv"
    if not content:
        raise InputError(f"{file} is empty.")
    if suffix in PARQUET:
        return _parquet(content, file, options)
    if suffix in STATISTICAL:
        with _needing_extra(file):
            from concordwidgets.data.readers.statistical import statistical_table
        return statistical_table(content, file, suffix, options)
    if suffix in WORKBOOKS:
        with _needing_extra(file):
            from concordwidgets.data.readers.workbooks import workbook_sheet

            return _table(workbook_sheet(content, file, options), options)

    from concordwidgets.data.readers import delimited, geo

    content = delimited.as_utf8(content, file, options.encoding)
    if suffix == ".adat" or _is_adat(content):
        with _needing_extra(file):
            from concordwidgets.data.readers.somascan import adat_table
        return adat_table(content, file)
    if options.header is None and geo.is_series_matrix(content):
        return geo.series_table(content, file)
    return _table(delimited.text_sheet(content, file, options), options)


def sheets_in(source: Any, file: str) -> list[str]:
    if _suffix(file) not in WORKBOOKS:
        return []
    with _needing_extra(file):
        from concordwidgets.data.readers.workbooks import sheets_of
    return sheets_of(_content(source, file), file)


def _suffix(file: str) -> str:
    return Path(file.lower().removesuffix(".gz")).suffix


def _is_adat(content: bytes) -> bool:
    """One character is looked for first, which is ten times as quick as a word."""
    return content.find(b"^", 0, 2**20) >= 0 and b"^TABLE_BEGIN" in content[: 2**20]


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
def _needing_extra(file: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ImportError(
            f"Reading {file} needs {error.name}. In your copy of the concordwidgets repository, "
            'run: pip install ".[files]"'
        ) from None


def _content(source: Any, file: str) -> bytes:
    content = _bytes_of(source, file)
    return _unpacked(content, file) if file.lower().endswith(".gz") else content


def _bytes_of(source: Any, file: str) -> bytes:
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
