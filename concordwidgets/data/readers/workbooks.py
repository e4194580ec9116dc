"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError

from concordwidgets.data.cells.words import Names, as_objects
from concordwidgets.data.messages import listed, unknown, warn
from concordwidgets.data.readers import grid

MOST_UNPACKED_BYTES = 2**30
UNCALCULATED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def workbook_sheet(content: bytes, file: str, options: grid.Options) -> grid.Sheet:
    with _opened(content, file) as book:
        sheet = _chosen(book, file, options.sheet)
        cells = _cells(book.get_sheet_by_name(sheet, load_merged_cells=False))
        file = f"{file}, sheet {sheet!r}" if len(book.sheet_names) > 1 else file
    _warn_of_uncalculated(content, file)
    top = [list(map(_cell, row)) for row in grid.top_rows(cells, options)]

    def body(shape: grid.Shape) -> tuple[list[Any], np.ndarray]:
        rows = cells[shape.place + 1 :]
        columns = [_column(column) for column in zip(*rows, strict=True)]
        return columns, np.arange(len(rows)) + shape.place + 2

    return grid.Sheet(file, top, body)


def sheets_of(content: bytes, file: str) -> list[str]:
    with _opened(content, file) as book:
        return _worksheets(book)


@contextmanager
def _opened(content: bytes, file: str) -> Iterator[CalamineWorkbook]:
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                unpacked = sum(part.file_size for part in archive.infolist())
            if unpacked > MOST_UNPACKED_BYTES:
                raise ValueError(
                    f"{file} unpacks to {unpacked / 2**30:.1f} GiB, and the limit is "
                    f"{MOST_UNPACKED_BYTES / 2**30:g} GiB. Save the sheet as CSV."
                )
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{file} cannot be read as a workbook: {error}.") from None


def _worksheets(book: CalamineWorkbook) -> list[str]:
    return [sheet.name for sheet in book.sheets_metadata if str(sheet.typ).endswith("WorkSheet")]


def _chosen(book: CalamineWorkbook, file: str, sheet: str | int | None) -> str:
    names = _worksheets(book)
    if isinstance(sheet, int):
        if not 0 <= sheet < len(names):
            raise ValueError(f"{file} has no sheet {sheet}. From 0, they are {listed(names, 30)}.")
        return names[sheet]
    if sheet is not None:
        if not (found := Names(names).find(sheet)):
            raise unknown("sheet", sheet, names)
        return names[found[0]]
    if len(names) > 1:
        # A sheet of notes is no rival to a table; two tables are.
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        names = [each.name for each in sheets if each.width > 1 and each.height > 2] or names
    if len(names) != 1:
        raise ValueError(f"{file} has the sheets {listed(names, 30)}. Choose one with sheet=.")
    return names[0]


def _cells(sheet: Any) -> list[list[Any]]:
    return sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)


def _column(cells: tuple[Any, ...]) -> np.ndarray:
    if set(map(type, cells)) <= {float, int, type(None)}:
        return np.array(cells, np.float64)
    return as_objects(map(_cell, cells))


def _cell(cell: Any) -> Any:
    # An error such as #DIV/0! stays as text, so that using it is an error and not a gap.
    if isinstance(cell, CellError):
        return cell.value
    return None if isinstance(cell, str) and not cell.strip() else cell


def _warn_of_uncalculated(content: bytes, file: str) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for part in archive.namelist():
            xml = archive.read(part) if part.startswith("xl/worksheets/sheet") else b""
            if b"</f>" in xml and (cell := UNCALCULATED.search(xml)):
                warn(
                    f"The workbook of {file} has formulas that were never calculated, such as "
                    f"{cell[1].decode()}, and they read as empty. Open it and save it again."
                )
                return
