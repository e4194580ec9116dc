"""Finding the table in a sheet or text file: its header, and the rows that are not subjects."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import Marks, is_number, read_cell
from concordwidgets.data.cells.words import MISSING, SUMMARIES, key, text
from concordwidgets.data.messages import listed, shown, warn
from concordwidgets.data.table import Table

UNIT = re.compile(
    r"[(\[]?(?:[^/]*[^\W\d][^/]*/ ?\d*[^\W\d].*|/\w+|%|units?|days?|weeks?|months?|years?|yrs?"
    r"|kg|g|cm|mm|m|mmhg|s|sec|seconds|fl|pg)[)\]]?"
)


@dataclass(frozen=True)
class Options:
    """The options of `read_table`."""

    sheet: str | int | None = None
    header: int | None = None
    rows: int | None = None
    skip: Sequence[int] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise ValueError(f"separator must be one character, not {self.separator!r}.")
        for name in ("header", "rows"):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int | np.integer) or value < 1):
                raise ValueError(f"{name} counts rows from 1, so it cannot be {value!r}.")


def filled(row: Sequence[Any]) -> list[Any]:
    return [cell for cell in row if (cell.strip() if isinstance(cell, str) else cell is not None)]


def top_rows(rows: Iterable[list[Any]], options: Options) -> Iterator[list[Any]]:
    """The first rows, which are searched for the header and for the way numbers are written."""
    cells = 0
    for number, row in enumerate(rows, 1 - (options.header or 0)):
        yield row
        width = len(row) - row.count("") - row.count(None)
        cells += width * (number > 0)
        if number >= 100 or (cells > 2000 and cells >= 5 * width > 100):
            return


def header_place(top: Sequence[Sequence[Any]], file: str, options: Options) -> int:
    """The place of the column names: the first row about as wide as the table."""
    widths = [len(filled(row)) for row in top]
    if not any(widths):
        raise ValueError(f"{file} is empty.")
    if options.header is not None:
        if options.header > len(top) or not widths[options.header - 1]:
            raise ValueError(f"Row {options.header} of {file} is empty, so it is not the header.")
        return options.header - 1
    enough = min(0.75 * max(widths), max(max(widths) - 1, 2))
    place, *below = (row for row, width in enumerate(widths) if width >= enough)
    above = place - 1
    # Remarks beside the table can make a row of data wider than the names over it.
    if place and widths[above] >= max(2, widths[place] / 2) and _has_values(top[place]):
        return place if _has_values(top[above]) else above
    for row in below:
        # A row of group names has gaps or repeats, which the names below it do not.
        unnamed_index = not text(top[place][0])
        fuller = len(set(filled(top[row]))) > len(set(filled(top[place]))) + unnamed_index
        if not fuller or _has_values(top[row]):
            break
        place = row
    first = filled(top[place])
    if place == 0 and any("." in text(cell) and is_number(cell) for cell in first[:50]):
        warn(f"The column names of {file} look like data: {listed(first)}. Does it have a header?")
    return place


def _has_values(row: Sequence[Any]) -> bool:
    return any(read_cell(cell) is not None for cell in filled(row))


def file_marks(top: Sequence[Sequence[Any]], options: Options) -> Marks:
    """The decimal and thousands marks in the first rows of data."""
    cells = [cell for cell in chain.from_iterable(top) if isinstance(cell, str)]
    points = islice((cell for cell in cells if "." in cell), 200)
    commas = islice((cell for cell in cells if "," in cell), 200)
    return Marks.of_file(chain(points, commas), options.decimal)


def unique_names(cells: Sequence[Any], place: str = "column") -> list[str]:
    """Names, with empty and repeated ones told apart by their place."""
    names = [text(cell) for cell in cells]
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name} ({place} {number})".lstrip()
        for number, name in enumerate(names, 1)
    ]


def table_of(
    header: Sequence[Any],
    columns: list[np.ndarray],
    rows: np.ndarray,
    file: str,
    marks: Marks,
    options: Options,
) -> Table:
    """The table under a header. Columns hold numbers, or objects with None where empty."""
    header = [*header, *[None] * (len(columns) - len(header))]
    used = [j for j, column in enumerate(columns) if text(header[j]) or pd.notna(column).any()]
    names = unique_names(header)
    names, columns = [names[j] for j in used], [columns[j] for j in used]

    empty = np.arange(len(rows))
    for column in columns:
        empty = empty[pd.isna(column[empty])] if len(empty) else empty
    keep = np.isin(rows, options.skip, invert=True)
    keep[empty] = False
    kept = np.flatnonzero(keep)[: options.rows]
    kept = _without_notes(columns, kept, rows, file)
    if len(kept) == 0:
        raise ValueError(f"{file} has column names but no rows of data.")
    if len(kept) < len(rows):
        columns, rows = [column[kept] for column in columns], rows[kept]
    table = Table(names, columns, pd.RangeIndex(len(rows)), [rows] * len(names), file, marks)
    return replace(table, columns=[table.at(j).typed() for j in range(len(names))])


def is_footnote(cells: Sequence[Any]) -> bool:
    """Whether a row's filled cells are a remark: words, in one cell."""
    return (
        len(cells) == 1
        and isinstance(cells[0], str)
        and bool(re.match(r"[*#\u2020\u2021`]|.*[^\W\d]{2}.*[ :].*[^\W\d]{2}|.*:", cells[0]))
    )


def _without_notes(
    columns: list[np.ndarray], kept: np.ndarray, rows: np.ndarray, file: str
) -> np.ndarray:
    """Leave out, with a warning, units under the header and totals or footnotes at the end."""

    def cells(row: int) -> list[Any]:
        return [column[row] for column in columns if not pd.isna(column[row])]

    if len(kept) > 1 and _holds_units(columns, kept[0], kept[1:6]):
        warn(f"Row {rows[kept[0]]} of {file} holds units, not a subject, and was left out.")
        kept = kept[1:]
    while len(kept) > 1:
        last = kept[-1]
        first = next(column for column in columns if not pd.isna(column[last]))
        if _is_bare_total(columns, kept):
            warn(f"Row {rows[last]} of {file} sums or averages the others, and was left out.")
            kept = kept[:-1]
            continue
        if first.dtype != object:
            break
        # A word that recurs in its column is a category, such as a total gastrectomy.
        word = key(first[last]).rstrip(":")
        if word == "n" and key(first[kept[-2]]) in SUMMARIES:  # alone, it is "no"
            word = "count"
        summary = word in SUMMARIES and (first == first[last]).sum() == 1
        if not summary and not (len(columns) > 2 and is_footnote(cells(last))):
            break
        warn(f"Row {rows[last]} of {file} ({shown(first[last])}) is no subject, and was left out.")
        kept = kept[:-1]
    return kept


def _is_bare_total(columns: list[np.ndarray], kept: np.ndarray) -> bool:
    """Whether the last row has no label, and only the sums or means of the rows above."""
    above, last = kept[:-1], kept[-1]
    if not pd.isna(columns[0][last]) or pd.isna(columns[0][above]).any() or len(above) < 3:
        return False
    for column in columns:
        if not pd.isna(column[last]):
            values = pd.Series(pd.to_numeric(column[kept], errors="coerce"), dtype=float)
            summaries = [values[:-1].sum(), values[:-1].mean()]
            if not np.isclose(values.iloc[-1], summaries, rtol=1e-3).any():
                return False
    return True


def _holds_units(columns: list[np.ndarray], row: int, below: np.ndarray) -> bool:
    if any(is_number(column[row]) for column in columns):
        return False
    words = [(key(column[row]), column) for column in columns if key(column[row]) not in MISSING]
    return not words or any(
        UNIT.fullmatch(word) and any(map(is_number, column[below])) for word, column in words
    )
