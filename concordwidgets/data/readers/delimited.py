"""CSV and its relatives. Arrow reads every file; an untidy one is first written again tidily."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pandas.arrays import ArrowExtensionArray

from concordwidgets.data.cells.numbers import NumberMarks, is_number
from concordwidgets.data.cells.words import MISSING
from concordwidgets.data.messages import quote, skip_remedy
from concordwidgets.data.readers import grid
from concordwidgets.data.readers.contents import check_cells
from concordwidgets.data.readers.notes import MOST_DESCRIPTIONS, is_footnote
from concordwidgets.data.readers.options import ReadOptions
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.threads import blocks, in_threads, thread_count

# A table is mostly digits, which is too little to tell one regional code page from another.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SEPARATORS = [",", ";", "\t", "|"]
MISSING_CELLS = {*MISSING, *map(str.upper, MISSING), "NaN"}


def as_utf8(content: bytes, file: str, encoding: str | None) -> bytes:
    is_ascii, found = content.isascii(), encoding
    examined = 4096 if is_ascii else len(content)
    if encoding is None:
        found = chardet.detect(content, max_bytes=examined, include_encodings=ENCODINGS)["encoding"]
    if is_ascii and found == "utf-8":
        return content
    with suppress(UnicodeError):
        if found is not None:
            return content.decode(found).removeprefix("\ufeff").encode()
    raise InputError(
        f"{file} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, or it holds "
        "control characters.",
        Remedy("if it is text, name its encoding", "encoding", "encoding='cp1251'"),
        Remedy("save it as UTF-8"),
    )


def text_sheet(content: bytes, file: str, options: ReadOptions, above: int = 0) -> grid.Sheet:
    """The rows of UTF-8 text, which has `above` more lines over it in its file."""
    first = list(islice(_lines(content), (options.header or 0) + 30))
    if sum(map(len, first)) > 200_000:
        first = first[: (options.header or 0) + 6]
    separator = options.separator or _detect_separator(first, file, options)
    spaced = separator == " " or any(f'{separator} "' in line for line in first)
    text = Text(content, file, options, separator, spaced, above)
    top = list(grid.top_rows(text.records(), options))
    quoted = all(line[0] == '"' for line in first)
    return grid.Sheet(
        file, top, text.body, text.records, text.is_interrupted, text.cut, separator, quoted
    )


@dataclass
class Text:
    content: bytes
    file: str
    options: ReadOptions
    separator: str
    spaced: bool
    above: int

    def records(self) -> Iterator[list[str]]:
        row = self.above + 1
        try:
            for record in self._reader():
                yield record
                row += 1
        except csv.Error as error:
            raise InputError(
                f"Row {row} of {self.file} has an unmatched quote ({error})."
            ) from None

    def is_interrupted(self, header: int) -> bool:
        lines = list(islice(_lines(self.content), header))
        names = self.separator.join(lines[-1].rstrip().split(self.separator)[: grid.NAMES_COMPARED])
        end = "\n" if b"\n" in self.content else "\r"
        empty = rf'[{re.escape(self.separator)} "]*\r?{end}(?!\s*$)'
        again = re.compile(f"{end}(?:{empty}|{re.escape(names)})".encode())
        return bool(again.search(self.content, len("".join(lines).encode()) - 1))

    def cut(self, first: int, last: int, options: ReadOptions) -> grid.Sheet:
        part = io.StringIO()
        part.write("\n" * (first - 1))
        rows = islice(self.records(), first - 1, last)
        csv.writer(part, delimiter=self.separator).writerows(rows)
        options = replace(options, separator=self.separator)
        return text_sheet(part.getvalue().encode(), self.file, options)

    def body(self, shape: grid.Shape) -> tuple[list[Any], np.ndarray]:
        """The columns under the header, and their row numbers."""
        reader = self._reader()
        list(islice(reader, shape.place + 1))  # a quoted name may span lines
        start = sum(len(line.encode()) for line in islice(_lines(self.content), reader.line_num))
        end = len(self.content)
        while end > start and self.content[end - 1] in b"\r\n":
            end -= 1
        cells = None
        if not self.spaced:
            body = memoryview(self.content)[start:end]
            rows = np.arange(_count_line_ends(body) + 1) + shape.place + 2 + self.above
            check_cells(self.file, min(len(rows), len(body) // shape.width), shape.width)
            cells = self._parse_body(body, len(rows), shape)
        if cells is None:
            tidy, rows = self._tidy_body(shape)
            check_cells(self.file, len(rows), shape.width)
            cells = self._parse_body(tidy, len(rows), shape)
        if cells is None:
            raise InputError(f"{self.file} has column names but no rows of data.")
        return list(
            in_threads(_as_stored_column, cells.columns, worthwhile=len(rows) > 10_000)
        ), rows

    def _reader(self) -> Any:
        lines = _lines(self.content)
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.spaced, strict=True
        )

    def _parse_body(self, body: Any, rows: int, shape: grid.Shape) -> pa.Table | None:
        """The cells, if there are as many `rows` as expected and each is as wide as the header.

        Counting them catches a stray quote, which swallows lines without an objection from Arrow.
        """
        names = [str(number) for number in range(shape.width)]
        reading = pyarrow.csv.ReadOptions(
            column_names=names,
            block_size=min(max(2**19, 8192 * shape.width), 2**28),
            use_threads=thread_count() > 1,
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=b'"' in self.content
        )
        # Measurements are parsed as they are read. Whole numbers wait, since they may be ids.
        measured = _measurement_columns(shape.sample, shape.marks)
        for numbers in (measured, set()) if measured else (measured,):
            types = {x: pa.float64() if j in numbers else pa.string() for j, x in enumerate(names)}
            converting = pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=list(MISSING_CELLS),
                decimal_point=shape.marks.decimal if numbers else ".",
            )
            try:
                cells = pyarrow.csv.read_csv(pa.py_buffer(body), reading, parsing, converting)
            except pa.ArrowInvalid:
                continue
            return cells if cells.num_rows == rows else None
        return None

    def _tidy_body(self, shape: grid.Shape) -> tuple[bytes, np.ndarray]:
        """The rows that hold something, all of one width. Shifted cells are an error."""
        tidy, options = io.StringIO(), self.options
        numbers: list[int] = []
        writer = csv.writer(tidy, delimiter=self.separator)
        rows = enumerate(self.records(), 1 + self.above)
        for number, row in islice(rows, shape.place + 1, None):
            if number in options.skip or not any(map(str.strip, row)):
                continue
            # A few rows more than were asked for make up for any that describe the columns.
            spare = len(numbers) - options.rows if options.rows else -1
            if spare == MOST_DESCRIPTIONS or (spare >= 0 and len(row) != shape.width):
                break
            if len(row) != shape.width:
                row = self._fit_row_to_header(row, number, shape)
            writer.writerow(row)
            numbers.append(number)
        return tidy.getvalue().encode(), np.array(numbers)

    def _fit_row_to_header(self, row: list[str], number: int, shape: grid.Shape) -> list[str]:
        line = self.separator.join(row)
        # A sentence that was cut at its commas.
        if all(cell.startswith(" ") for cell in row[1:]) and not any(map(is_number, row)):
            row = [line]
        if (len(row) < shape.least or grid.filled_cells(row[shape.width :])) and not is_footnote(
            row
        ):
            raise InputError(
                f"Row {number} of {self.file} has {len(row)} cells but the header has "
                f"{shape.width}: {quote(line)}. Is a {self.separator!r} missing, or one too many "
                "inside a value?",
                Remedy("mend the row"),
                skip_remedy([number]),
            )
        return row[: shape.width] + [""] * (shape.width - len(row))


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _count_line_ends(body: memoryview) -> int:
    """Several times quicker than `bytes.count`."""
    pieces = (np.frombuffer(body[piece], np.uint8) for piece in blocks(len(body), 2**18))
    return sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces)


def _detect_separator(lines: list[str], file: str, options: ReadOptions) -> str:
    sample = "".join(lines)
    if sample.startswith("sep=") and len(sample) > 4:
        return sample[4]
    if not sample.strip():
        raise InputError(f"{file} is empty.")
    below_title = lines[(options.header or 1) - 1 :]
    sample = "".join([x for x in below_title if x[0] != "#"] or below_title).replace("\0", "")
    candidates = [each for each in SEPARATORS if each in sample]
    candidates = candidates or [" " if " " in sample else ","]
    if len(candidates) == 1:
        return candidates[0]
    dialect = clevercsv.Sniffer().sniff(sample, candidates)
    if dialect is None:
        remedy = Remedy("name the separator", "separator")
        raise InputError(f"Cannot tell what separates the columns of {file}.", remedy)
    return dialect.delimiter or ","


def _measurement_columns(sample: list[list[str]], marks: NumberMarks) -> set[int]:
    """The columns that begin with a fraction, and have no limit such as "<0.3" near the top."""
    if marks.decimal not in (".", ",") or not marks.is_decimal(marks.decimal, NumberMarks()):
        return set()
    fraction = re.compile(rf"-?[0-9]*[{marks.decimal}][0-9]+")
    found = {j for row in sample[:4] for j, cell in enumerate(row) if fraction.fullmatch(cell)}
    # Letters, "<" and ">" all sort after ":", which follows the digits.
    worded = (j for row in sample for j, x in enumerate(row) if x >= ":" and x not in MISSING_CELLS)
    return found.difference(worded)


def _as_stored_column(cells: pa.ChunkedArray) -> Any:
    if cells.type != pa.string():
        return cells.to_numpy()
    words = pc.ascii_trim_whitespace(cells.combine_chunks())
    empty = pc.equal(words, "")
    return ArrowExtensionArray(pc.if_else(empty, None, words) if empty.true_count else words)
