"""Finding the table in a sheet or text file: its header, and its rows of data."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.forms import without_arrow
from concordwidgets.data.cells.numbers import NumberMarks, is_number, read_cell
from concordwidgets.data.cells.words import key, text, unique_names
from concordwidgets.data.column import Column
from concordwidgets.data.messages import quote, quote_all, warn
from concordwidgets.data.readers.notes import read_heading, without_totals
from concordwidgets.data.readers.options import ReadOptions
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.threads import in_threads

ROW_NAMES = "row.names"
NAMES_COMPARED = 3  # A row that begins with so many of the header's names repeats the header.
TOP_ROWS, TOP_CELLS = 100, 2000  # how much of a file is searched for its header
# A first name that says what the rows are, and so may stand where it belongs.
NAMES_ROWS = re.compile(
    r"(^|[\W_])(id|no|name|symbol)$|^(id_ref|gene|probe|marker|protein|analyte|sample|subject|patient)s?(id)?$|^$"
)


@dataclass(frozen=True)
class Shape:
    """What is known of a table from its first rows."""

    place: int  # of the header
    width: int
    least: int  # a row of text with fewer cells has lost one
    sample: list[list[Any]]
    marks: NumberMarks


@dataclass(frozen=True)
class Sheet:
    """The rows of a text file or a worksheet."""

    file: str
    top: list[list[Any]]
    body: Callable[[Shape], tuple[list[Any], np.ndarray]]  # columns, and their row numbers
    records: Callable[[], Iterable[list[Any]]]  # every row, from the first
    # Given the header's row, a quick look for an empty row or a second header below it.
    is_interrupted: Callable[[int], bool]
    cut: Callable[[int, int, ReadOptions], "Sheet"]  # empties all but these first to last rows
    separator: str = ""
    quoted: bool = False  # whether every line begins with a quote, as R's do by default

    def shape(self, place: int, options: ReadOptions) -> Shape:
        header, sample = self.top[place], self.top[place + 1 :]
        marks = file_marks(sample, options)
        if self.separator == ";" and not marks.decimal:
            marks = NumberMarks(
                ","
            )  # semicolons are what spreadsheets write where the comma is decimal
        named = next(end for end in range(len(header), 0, -1) if text(header[end - 1]))
        return Shape(place, len(header), named, sample, marks)


def filled_cells(row: Sequence[Any]) -> list[Any]:
    return [cell for cell in row if (cell.strip() if isinstance(cell, str) else cell is not None)]


def top_rows(rows: Iterable[list[Any]], options: ReadOptions) -> Iterator[list[Any]]:
    """The first rows, which are searched for the header and for the way numbers are written."""
    cells = 0
    for number, row in enumerate(rows, 1 - (options.header or 0)):
        yield row
        width = len(row) - row.count("") - row.count(None)
        if number > 0 and not _is_comment(row):
            cells += width
        # Five rows of a wide table are enough.
        if number >= TOP_ROWS or (cells > TOP_CELLS and cells >= 5 * width > TOP_ROWS):
            return


def header_place(top: Sequence[Sequence[Any]], file: str, options: ReadOptions) -> int:
    """The place of the column names: the first row about as wide as the table."""
    widths = [len(filled_cells(row)) for row in top]
    if not any(widths):
        raise InputError(f"{file} is empty.")
    if options.header is not None:
        if options.header > len(top) or not widths[options.header - 1]:
            raise InputError(f"Row {options.header} of {file} is empty, so it is not the header.")
        return options.header - 1
    # Several full rows that begin with "#" describe the columns, as cBioPortal's do.
    first = next(
        (row for row, cells in enumerate(top) if widths[row] and not _is_comment(cells)), 0
    )
    if sum(width >= widths[first] for width in widths[:first]) > 1 and not has_values(top[first]):
        widths[:first] = [0] * first
    enough = min(0.75 * max(widths), max(max(widths) - 1, 2))
    place, *below = (row for row, width in enumerate(widths) if width >= enough)
    above = place - 1
    # Remarks beside the table can make a row of data wider than the names over it.
    if place and widths[above] >= max(2, widths[place] / 2) and has_values(top[place]):
        return place if has_values(top[above]) else above
    for row in below:
        # A row of group names has gaps or repeats, which the names below it do not.
        unnamed_index = 0 if text(top[place][0]) else 1
        fuller = (
            len(set(filled_cells(top[row]))) > len(set(filled_cells(top[place]))) + unnamed_index
        )
        if not fuller or has_values(top[row]):
            break
        place = row
    names = filled_cells(top[place])
    if place == 0 and any("." in text(cell) and is_number(cell) for cell in names[:50]):
        warn(
            f"The column names of {file} look like data: {quote_all(names)}. Does it have a header?"
        )
    return place


def _is_comment(row: Sequence[Any]) -> bool:
    return bool(row) and isinstance(row[0], str) and row[0].startswith("#")


def has_values(row: Sequence[Any]) -> bool:
    return any(read_cell(cell) is not None for cell in filled_cells(row))


def file_marks(top: Sequence[Sequence[Any]], options: ReadOptions) -> NumberMarks:
    """The decimal and thousands marks in the first rows of data."""

    def cells_with(mark: str) -> Iterator[str]:
        return islice((x for row in top for x in row if isinstance(x, str) and mark in x), 200)

    points, commas = cells_with("."), list(cells_with(","))
    if not commas:  # then one decimal point says it all
        points = islice((cell for cell in points if NumberMarks.of_file([cell], None).decimal), 1)
    return NumberMarks.of_file(chain(points, commas), options.decimal)


def read_grid(sheet: Sheet, options: ReadOptions) -> Table:
    """The table under the header."""
    file = sheet.file
    shape = sheet.shape(header_place(sheet.top, file, options), options)
    header = sheet.top[shape.place]
    if _has_row_names(sheet, shape, options):
        header = [ROW_NAMES, *header[: shape.least]]
        shape = replace(shape, width=len(header), least=len(header))
    columns, rows = sheet.body(shape)
    header = [*header, *[None] * (len(columns) - len(header))]
    used = [j for j, column in enumerate(columns) if text(header[j]) or pd.notna(column).any()]
    columns = [columns[j] for j in used]

    empty = np.arange(len(rows))
    for column in columns:
        empty = empty[pd.isna(column[empty])] if len(empty) else empty
    keep = np.isin(rows, options.skip, invert=True)
    keep[empty] = False
    skipped = len(rows) - len(empty) - int(keep.sum())
    kept = np.flatnonzero(keep)
    heading = read_heading([header[j] for j in used], columns, kept, rows, file)
    for place, name in zip(used, heading.names, strict=True):
        header[place] = name
    every_name = unique_names(header)
    names = [every_name[j] for j in used]
    kept = without_totals(columns, kept[heading.descriptions :][: options.rows], rows, file)
    if len(kept) == 0:
        raise InputError(f"{file} has column names but no rows of data.")
    if len(kept) < len(rows):
        columns, rows = [column[kept] for column in columns], rows[kept]
    table = typed_table(names, columns, rows, file, shape.marks)
    left_out = {"skipped on reading": skipped} if skipped else {}
    return replace(table, left_out=left_out, variable_labels=heading.labels, units=heading.units)


def _has_row_names(sheet: Sheet, shape: Shape, options: ReadOptions) -> bool:
    """Whether the header is one cell short, as R's write.table leaves it over its row names."""
    if options.row_names is not None:
        return options.row_names
    header, named = sheet.top[shape.place], shape.least
    if not any(filled_cells(row[named:]) for row in shape.sample):
        return False
    rows = [row for row in shape.sample if len(filled_cells(row)) > 1]
    labels = {text(row[0]) for row in rows}
    longer = all(filled_cells(row[named:]) and not filled_cells(row[named + 1 :]) for row in rows)
    if not (rows and longer and len(labels - {""}) == len(rows)):
        return False
    # Remarks, or a decimal comma in the last column, would also add a cell to every row.
    last = [row[named] for row in rows]
    split = sheet.separator == "," and all(text(cell).isdigit() for cell in last)
    numbers = not split and all(map(read_cell, last))
    short = bool(sheet.separator) and len(header) == named
    if not NAMES_ROWS.search(key(header[0])):
        if short and (numbers or sheet.quoted):
            return True
    elif split or not (numbers or short):
        return False
    elif short and sheet.quoted:
        return True
    raise InputError(
        f"The last column of {sheet.file} has values, such as {quote(rows[0][named])}, but no "
        f"name. If the header is one cell short, as R writes it, {quote(header[0])} belongs over "
        f"{quote(rows[0][1])} and not over {quote(rows[0][0])}.",
        Remedy("move the names one column to the right", "row_names", "row_names=True", True),
        Remedy("leave them where they are", "row_names", "row_names=False", False),
    )


def typed_table(
    names: list[str], columns: list[Any], rows: np.ndarray, file: str, marks: NumberMarks
) -> Table:
    """A table in which the columns that hold only numbers or dates have become so."""
    table = Table(names, columns, pd.RangeIndex(len(rows)), [rows] * len(names), file, marks)
    held = map(table.at, range(len(names)))
    return replace(
        table, columns=list(in_threads(Column.infer_type, held, worthwhile=len(rows) > 1e4))
    )


def frame_table(frame: pd.DataFrame, file: str) -> Table:
    """The table of a file whose columns have types of their own."""
    table = Table.of_frame(frame)
    table.columns = list(map(without_arrow, table.columns))
    columns = [table.at(place).infer_type() for place in range(len(table.names))]
    rows = [np.arange(len(frame)) + 1] * len(columns)
    return replace(table, columns=columns, rows=rows, file=file)
