"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import islice, zip_longest
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError

from concordwidgets.data.cells.words import NameLookup, as_objects
from concordwidgets.data.messages import listed
from concordwidgets.data.readers import grid, ods, xlsx
from concordwidgets.data.readers.files import ReadOptions
from concordwidgets.data.readers.sizes import check_cells
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory

MOST_UNPACKED_BYTES = 2**30


def workbook_sheet(content: bytes, file: str, options: ReadOptions) -> grid.Sheet:
    with _opened(content, file) as book:
        closely = False
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                closely = xlsx.needs_a_close_look(archive)

        def rows_of(name: str) -> xlsx.NumberedRows:
            return xlsx.rows_as_shown(content, name) if closely else _stored_rows(book, name)

        sheet = _chosen(book, file, options.sheet, rows_of)
        cells = dict(_filled_rows(rows_of(sheet)))
        file = f"{file}, sheet {sheet!r}" if len(book.sheet_names) > 1 else file
    every_row = (cells.get(number, []) for number in range(1, max(cells, default=0) + 1))
    top = [list(map(_cell, row)) for row in grid.top_rows(every_row, options)]

    def body(shape: grid.Shape) -> tuple[list[Any], np.ndarray]:
        rows = [number for number in cells if number > shape.place + 1]
        check_cells(file, len(rows), max(map(len, cells.values())))
        columns = zip_longest([None] * shape.width, *(cells[number] for number in rows))
        return [_column(column[1:]) for column in columns], np.array(rows, int)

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
                raise InputError(
                    f"{file} unpacks to {unpacked / 2**30:.1f} GiB, and the limit is "
                    f"{MOST_UNPACKED_BYTES / 2**30:g} GiB.",
                    Remedy("save the sheet as CSV"),
                )
            check_memory(5 * unpacked, f"Reading {file}", Remedy("save the sheet as CSV"))
            content = ods.as_shown(content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError) as error:
        raise InputError(f"{file} cannot be read as a workbook: {error}.") from None


def _worksheets(book: CalamineWorkbook) -> list[str]:
    return [sheet.name for sheet in book.sheets_metadata if str(sheet.typ).endswith("WorkSheet")]


def _chosen(book: CalamineWorkbook, file: str, sheet: Any, rows_of: Callable[[str], Any]) -> str:
    names = _worksheets(book)
    if isinstance(sheet, int):
        if not 0 <= sheet < len(names):
            raise InputError(f"{file} has no sheet {sheet}. From 0, they are {listed(names, 30)}.")
        return names[sheet]
    if sheet is not None:
        return names[NameLookup(names).place(sheet, "sheet")]
    if len(names) > 1:
        # A sheet of notes is no rival to a table; two tables are.
        tops = {name: dict(islice(_filled_rows(rows_of(name)), 20)).values() for name in names}
        widths = {name: [len(grid.filled(row)) for row in top] for name, top in tops.items()}
        names = [name for name in names if len(widths[name]) > 2 and max(widths[name]) > 1] or names
    if len(names) != 1:
        raise InputError(
            f"{file} has the sheets {listed(names, 30)}.", Remedy("choose one", "sheet")
        )
    return names[0]


def _stored_rows(book: CalamineWorkbook, name: str) -> xlsx.NumberedRows:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start:
        margin: list[Any] = [None] * sheet.start[1]
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        yield from enumerate((margin + row for row in rows), 1)


def _filled_rows(rows: xlsx.NumberedRows) -> xlsx.NumberedRows:
    """The rows that hold something, without the empty cells at their ends."""
    for number, row in rows:
        if row and (row[0] is not None or row.count(None) < len(row)):
            while row and _cell(row[-1]) is None:
                row.pop()
            if row:
                yield number, row


def _column(cells: tuple[Any, ...]) -> np.ndarray:
    if set(map(type, cells)) <= {float, int, type(None)}:
        return np.fromiter(cells, np.float64, len(cells))
    in_1900 = all(cell is None or getattr(cell, "year", None) == 1900 for cell in cells)
    kinds = (time, timedelta, datetime) if in_1900 else (time, timedelta)
    if any(isinstance(cell, kinds) for cell in cells):
        cells = tuple(map(_as_duration, cells))
    return as_objects(map(_cell, cells))


def _as_duration(cell: Any) -> Any:
    """Under the format h:mm, 36 hours are noon on the first day of 1900."""
    if not isinstance(cell, date) or cell.year > 1910:
        return cell
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    # Spreadsheets count a 29 February 1900.
    return moment - datetime(1899, 12, 31 if moment < datetime(1900, 3, 1) else 30)


def _cell(cell: Any) -> Any:
    # An error such as #DIV/0! stays as text, so that using it is an error and not a gap.
    if isinstance(cell, CellError):
        return cell.value
    return None if isinstance(cell, str) and not cell.strip() else cell
