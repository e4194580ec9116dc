"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import islice, zip_longest
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError

from concordwidgets.data.cells.words import as_objects
from concordwidgets.data.readers import displayed, grid
from concordwidgets.data.readers.contents import check_cells
from concordwidgets.data.readers.displayed import NumberedRows
from concordwidgets.data.readers.options import ReadOptions, choose_sheet, choosing_within
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory

MOST_UNPACKED_BYTES = 2**30
LONGEST_DURATION_YEARS = 10  # a later date is a real one


def read_workbook(
    content: bytes,
    file: str,
    options: ReadOptions,
    read_sheet: Callable[[grid.Sheet, ReadOptions], Table],
) -> Table:
    """The table that `read_sheet` finds in the chosen worksheet."""
    with _open_workbook(content, file) as book:
        closely, first_year = False, None
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                closely = displayed.needs_a_close_look(archive)
                first_year = displayed.first_year_of_dates(archive)

        def rows_of(name: str) -> NumberedRows:
            return displayed.rows_as_shown(content, name) if closely else _stored_rows(book, name)

        names = worksheets = _worksheets(book)
        if options.sheet is None and len(names) > 1:
            names = _with_tables(names, rows_of)
        name, inner = choose_sheet(names, options.sheet, file)
        cells = dict(_filled_rows(rows_of(name)))
        file = f"{file}, sheet {name!r}" if len(book.sheet_names) > 1 else file
    options = replace(options, sheet=inner)
    with choosing_within(name, worksheets):
        return read_sheet(_as_sheet(cells, file, options, first_year), options)


def _as_sheet(
    cells: dict[int, list[Any]], file: str, options: ReadOptions, first_year: int | None
) -> grid.Sheet:
    """`cells` has the rows that hold something, and `first_year` is where its dates count from."""

    def records() -> Iterator[list[Any]]:
        return (cells.get(number, []) for number in range(1, max(cells, default=0) + 1))

    def is_interrupted(header: int) -> bool:
        names = cells[header][: grid.NAMES_COMPARED]
        below = [row[: len(names)] for number, row in cells.items() if number > header]
        return len(below) < max(cells) - header or names in below

    def cut(first: int, last: int, options: ReadOptions) -> grid.Sheet:
        part = {number: row for number, row in cells.items() if first <= number <= last}
        return _as_sheet(part, file, options, first_year)

    top = [list(map(_cell, row)) for row in grid.top_rows(records(), options)]

    def body(shape: grid.Shape) -> tuple[list[Any], np.ndarray]:
        rows = [number for number in cells if number > shape.place + 1]
        check_cells(file, len(rows), max(map(len, cells.values())))
        columns = zip_longest([None] * shape.width, *(cells[number] for number in rows))
        return [_column(column[1:], first_year) for column in columns], np.array(rows, int)

    return grid.Sheet(file, top, body, records, is_interrupted, cut)


def list_worksheets(content: bytes, file: str) -> list[str]:
    with _open_workbook(content, file) as book:
        return _worksheets(book)


@contextmanager
def _open_workbook(content: bytes, file: str) -> Iterator[CalamineWorkbook]:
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
            content = displayed.ods_as_shown(content)
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, ParseError) as error:
        raise InputError(f"{file} cannot be read as a workbook: {error}.") from None


def _worksheets(book: CalamineWorkbook) -> list[str]:
    return [sheet.name for sheet in book.sheets_metadata if str(sheet.typ).endswith("WorkSheet")]


def _with_tables(names: list[str], rows_of: Callable[[str], NumberedRows]) -> list[str]:
    """The sheets that hold a table, if any do. A sheet of notes is no rival to one."""
    tops = {name: dict(islice(_filled_rows(rows_of(name)), 20)).values() for name in names}
    widths = {name: [len(grid.filled_cells(row)) for row in top] for name, top in tops.items()}
    return [name for name in names if len(widths[name]) > 2 and max(widths[name]) > 1] or names


def _stored_rows(book: CalamineWorkbook, name: str) -> NumberedRows:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start:
        margin: list[Any] = [None] * sheet.start[1]
        rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
        yield from enumerate((margin + row for row in rows), 1)


def _filled_rows(rows: NumberedRows) -> NumberedRows:
    """The rows that hold something, without the empty cells at their ends."""
    for number, row in rows:
        if row and (row[0] is not None or row.count(None) < len(row)):
            while row and _cell(row[-1]) is None:
                row.pop()
            if row:
                yield number, row


def _column(cells: tuple[Any, ...], first_year: int | None) -> np.ndarray:
    if set(map(type, cells)) <= {float, int, type(None)}:
        return np.fromiter(cells, np.float64, len(cells))
    if first_year is None:
        # Nobody writes h:mm for durations that are all under a day or over four years.
        years = [cell.year for cell in cells if isinstance(cell, date)]
        first_year = 1904 if min(years, default=0) >= 1904 else 1900
    early = all(cell is None or getattr(cell, "year", None) == first_year for cell in cells)
    kinds = (time, timedelta, datetime) if early else (time, timedelta)
    if any(isinstance(cell, kinds) for cell in cells):
        cells = tuple(_as_duration(cell, first_year) for cell in cells)
    return as_objects(map(_cell, cells))


def _as_duration(cell: Any, first_year: int) -> Any:
    """Under the format h:mm, 36 hours are noon on 1 January 1900, or on 2 January 1904."""
    if not isinstance(cell, date) or cell.year > first_year + LONGEST_DURATION_YEARS:
        return cell
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if first_year == 1904:
        return moment - datetime(1904, 1, 1)
    # Spreadsheets count a 29 February 1900.
    return moment - datetime(1899, 12, 31 if moment < datetime(1900, 3, 1) else 30)


def _cell(cell: Any) -> Any:
    # An error such as #DIV/0! stays as text, so that using it is an error and not a gap.
    if isinstance(cell, CellError):
        return cell.value
    return None if isinstance(cell, str) and not cell.strip() else cell
