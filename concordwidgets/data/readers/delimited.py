"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from concordwidgets.data.cells.numbers import Marks, is_number, looks_like_id, read_cell
from concordwidgets.data.cells.words import MISSING
from concordwidgets.data.messages import shown
from concordwidgets.data.readers import grid
from concordwidgets.data.table import Table
from concordwidgets.runtime.threads import in_threads

# A table is mostly digits, which is too little to tell one regional code page from another.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SEPARATORS = [",", ";", "\t", "|"]
SPELLINGS = sorted({form for word in MISSING for form in (word, word.upper())} | {"NaN"})
MISSING_CELLS = pa.array(SPELLINGS)
NAN = pa.scalar(np.nan)
FRACTION = re.compile(r"-?[0-9]*\.[0-9]+")


def read_delimited(content: bytes, file: str, options: grid.Options) -> Table:
    examined = 4096 if content.isascii() else len(content)
    encoding = (
        options.encoding
        or chardet.detect(content, max_bytes=examined, include_encodings=ENCODINGS)["encoding"]
    )
    try:
        if encoding is not None:
            return _read(content, file, replace(options, encoding=encoding))
    except UnicodeError:
        pass
    raise ValueError(
        f"{file} is not text in {options.encoding or 'UTF-8, UTF-16 or Windows-1252'}, or it holds "
        "control characters. If it is text, name its encoding, as in encoding='cp1251'."
    )


def _read(content: bytes, file: str, options: grid.Options) -> Table:
    def lines() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(content), options.encoding, newline="")

    first = list(islice(lines(), (options.header or 0) + 30))
    sample = "".join(
        first if sum(map(len, first)) < 200_000 else first[: (options.header or 0) + 6]
    )
    separator = options.separator or _separator(sample, file, options)
    spaced = separator == " " or f'{separator} "' in sample
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=spaced, strict=True)
    records = _checked(reader, file)
    top, ends = [], []
    for record in grid.top_rows(records, options):
        top.append(record)
        ends.append(reader.line_num)
    if top and top[0]:
        top[0][0] = top[0][0].removeprefix("\ufeff")
    place = grid.header_place(top, file, options)
    header, body = top[place], top[place + 1 :]
    marks = grid.file_marks(body, options)
    if separator == ";" and not marks.decimal:
        marks = Marks(",")  # semicolons are what spreadsheets write where the comma is decimal

    cells = None
    if not spaced:
        cells = _regular(content, ends[place], len(header), body, separator, marks, options)
    if cells is None:
        cells = _irregular(header, body, records, place + 2, file, separator, options)
    convert = partial(_numbers_or_text, marks=marks)
    columns = list(in_threads(convert, cells.columns, worthwhile=cells.num_rows > 20_000))
    rows = np.arange(cells.num_rows) + place + 2
    return grid.table_of(header, columns, rows, file, marks, options)


def _separator(sample: str, file: str, options: grid.Options) -> str:
    if sample.startswith("sep=") and len(sample) > 4:
        return sample[4]
    if not sample.strip():
        raise ValueError(f"{file} is empty.")
    below_title = sample.splitlines(keepends=True)[(options.header or 1) - 1 :]
    sample = "".join(below_title).replace("\0", "")
    candidates = [each for each in SEPARATORS if each in sample]
    candidates = candidates or [" " if " " in sample else ","]
    if len(candidates) == 1:
        return candidates[0]
    dialect = clevercsv.Sniffer().sniff(sample, candidates)
    if dialect is None:
        raise ValueError(f"Cannot tell what separates the columns of {file}; give separator=.")
    return dialect.delimiter or ","


def _checked(reader: Iterator[list[str]], file: str) -> Iterator[list[str]]:
    row = 0
    try:
        for row, record in enumerate(reader, 1):  # noqa: B007
            yield record
    except csv.Error as error:
        raise ValueError(f"Row {row + 1} of {file} has an unmatched quote ({error}).") from None


def _regular(
    content: bytes,
    skipped: int,
    width: int,
    top: list[list[str]],
    separator: str,
    marks: Marks,
    options: grid.Options,
) -> pa.Table | None:
    """The cells, read at speed, if every line is one row as wide as the header."""
    names = [str(number) for number in range(width)]
    # Measurements are parsed as they are read. Whole numbers wait, since they may be ids.
    measured = set()
    if marks.decimal == ".":
        measured = {j for row in top[:4] for j, cell in enumerate(row) if FRACTION.fullmatch(cell)}
    types = [pa.float64() if j in measured else pa.string() for j in range(width)]
    for attempt in (types, [pa.string()] * width):
        try:
            cells = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    skip_rows=skipped,
                    column_names=names,
                    encoding=options.encoding,
                    block_size=min(max(2**19, 8192 * width), 2**28),
                ),
                pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict(zip(names, attempt, strict=True)), null_values=SPELLINGS
                ),
            )
        except pa.ArrowInvalid:
            continue
        # A stray quote swallows the lines after it, and this reader would not object.
        swallowed = b'"' in content and any(
            pc.any(pc.match_substring_regex(column, "[\r\n]")).as_py()
            for column in cells.columns
            if column.type == pa.string()
        )
        return None if swallowed else cells
    return None


def _irregular(
    header: list[str],
    top: list[list[str]],
    rest: Iterator[list[str]],
    first_row: int,
    file: str,
    separator: str,
    options: grid.Options,
) -> pa.Table:
    """The cells of a file with notes or stray separators. Shifted cells are an error."""
    width = len(header)
    named = max(place for place, name in enumerate(header, 1) if name.strip())
    batches, batch, number, counted = [], top, first_row, 0
    while batch:
        for row in batch:
            if len(row) != width and _is_prose(row):
                row[:] = [separator.join(row)]
            has_data = any(map(str.strip, row))
            unwanted = number in options.skip or counted >= (options.rows or np.inf)
            fits = len(row) >= named and not grid.filled(row[width:])
            if not (fits or unwanted or not has_data or grid.is_footnote(row)):
                raise ValueError(
                    f"Row {number} of {file} has {len(row)} cells but the header has {width}: "
                    f"{shown(separator.join(row))}. Is a {separator!r} missing, or one too many "
                    f"inside a value? Mend the row, or leave it out with skip=[{number}]."
                )
            counted += has_data and not unwanted
            number += 1
        columns = islice(zip_longest(header, *batch, fillvalue=""), width)
        arrays = [pa.array(column[1:], pa.string()) for column in columns]
        batches.append(pa.table(arrays, header))
        batch = list(islice(rest, 1 + 2**18 // width))
    if not batches:
        raise ValueError(f"{file} has column names but no rows of data.")
    return pa.concat_tables(batches)


def _is_prose(row: list[str]) -> bool:
    """Whether a row is a sentence that was cut at its commas."""
    return all(cell.startswith(" ") for cell in row[1:]) and not any(map(is_number, row))


def _numbers_or_text(column: pa.ChunkedArray, marks: Marks) -> np.ndarray:
    """Numbers where a column plainly holds nothing else; otherwise its cells, None if empty."""
    if column.type != pa.string():
        return column.fill_null(NAN).to_numpy()
    if (numbers := _plain_numbers(column, marks)) is not None:
        return numbers
    coded = column.dictionary_encode().combine_chunks()  # one object for each distinct cell
    cells = coded.dictionary
    cells = pc.if_else(pc.equal(pc.utf8_trim_whitespace(cells), ""), None, cells)
    return cells.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()]


def _plain_numbers(column: pa.ChunkedArray, marks: Marks) -> np.ndarray | None:
    if any(looks_like_id(cell) or read_cell(cell) is None for cell in column[:5].to_pylist()):
        return None
    if not pc.all(pc.ascii_is_decimal(column)).as_py():
        column = pc.if_else(pc.is_in(column, MISSING_CELLS), None, column)
    if "," in marks.decimal or "." in marks.thousands:
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        if marks.decimal == ",":
            column = pc.replace_substring(column, ",", ".")
    try:
        column[:200].cast(pa.float64())  # a cast that fails is slow, so try a little first
        numbers = column.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    size = np.abs(numbers)
    padded = (size >= 1) & pc.starts_with(column, "0").fill_null(False).to_numpy()
    return None if (padded | ((size >= 1e15) & (size < np.inf))).any() else numbers
