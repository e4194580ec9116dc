"""Users' files as DataFrames."""

import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd


def read_table(
    source: Any,
    *,
    name: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    rows: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    missing: Collection[Any] | None = None,
) -> pd.DataFrame:
    """Read a path, bytes or a binary file; `name` gives the format of the last two."""
    suffix = Path(name or getattr(source, "name", None) or source).suffix.lower()
    if isinstance(source, bytes | bytearray | memoryview):
        source = io.BytesIO(source)
    skip = header - 1 if header else 0
    if suffix == ".xlsx":
        return pd.read_excel(source, sheet_name=sheet or 0, skiprows=skip, nrows=rows)
    return pd.read_csv(
        source,
        sep=separator or ",",
        decimal=decimal or ".",
        encoding=encoding,
        na_values=missing,
        skiprows=skip,
        nrows=rows,
    )


def sheet_names(source: Any, *, name: str | None = None) -> list[str]:
    """The sheets of a workbook; empty for any other file."""
    if Path(name or getattr(source, "name", None) or source).suffix.lower() != ".xlsx":
        return []
    with pd.ExcelFile(io.BytesIO(source) if isinstance(source, bytes) else source) as book:
        return list(book.sheet_names)
