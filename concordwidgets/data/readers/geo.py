"""GEO's series matrix: samples in columns, described above the probes."""

import csv
from dataclasses import replace
from typing import Any

import numpy as np

from concordwidgets.data.cells.forms import without_arrow
from concordwidgets.data.cells.numbers import NumberMarks
from concordwidgets.data.cells.words import as_objects, text, unique_names
from concordwidgets.data.readers import grid
from concordwidgets.data.readers.delimited import text_sheet
from concordwidgets.data.readers.options import ReadOptions
from concordwidgets.data.table import Table, Vendor
from concordwidgets.runtime.errors import InputError, Remedy

BEGIN, END = b"!series_matrix_table_begin", b"!series_matrix_table_end"
ACCESSION = "geo_accession"


def is_series_matrix(content: bytes) -> bool:
    return content[:20].lstrip(b'"').startswith((b"!Series_", b"!Sample_"))


def series_table(content: bytes, file: str) -> Table:
    """A row for each sample: its accession, title and characteristics, and then the probes."""
    begin, end = content.find(BEGIN), content.rfind(END)
    if not 0 < begin < end:
        raise InputError(f"{file} is not a whole series matrix.", Remedy("download it again"))
    begin = content.index(b"\n", begin) + 1
    above = content[:begin].decode().splitlines()
    matrix = content[begin:end].rstrip(b'"\r\n\t' if content[end - 1 : end] == b'"' else b"\r\n")
    options = ReadOptions(separator="\t", header=1, decimal=".")
    sheet = text_sheet(matrix, file, options, content.count(b"\n", 0, begin))
    if not (samples := [text(cell) for row in sheet.top[:1] for cell in row[1:]]):
        raise InputError(f"{file} has no samples.")
    described = _read_sample_fields(above, len(samples))
    fields = {ACCESSION: samples} | {x: described[x] for x in described if x != ACCESSION}

    header_row = np.full(len(samples), len(above) + 1)
    columns = [as_objects(cells) for cells in fields.values()]
    table = grid.typed_table(list(fields), columns, header_row, file, NumberMarks("."))
    if len(sheet.top) > 1:  # sequencing studies keep their values in other files
        shape = sheet.shape(0, options)
        (names, *columns), rows = sheet.body(shape)
        by_probe = grid.typed_table(samples, columns, rows, file, shape.marks)
        probes = by_probe.transpose(list(without_arrow(names)))
        table.names += probes.names
        table.columns += probes.columns
        table.rows += probes.rows
    names = unique_names(table.names)
    vendor = Vendor("GEO series matrix", ACCESSION, tuple(names[: len(fields)]))
    return replace(table, names=names, vendor=vendor)


def _read_sample_fields(lines: list[str], samples: int) -> dict[str, list[Any]]:
    """The samples' fields. Each characteristic names itself, as a row need not hold just one."""
    fields: dict[str, list[Any]] = {}
    about = (line for line in lines if line.lstrip('"').startswith("!Sample_"))
    for label, *cells in csv.reader(about, delimiter="\t"):
        label = label.removeprefix("!Sample_")
        for sample, cell in enumerate(cells[:samples]):
            name, value = label, cell
            if label.startswith("characteristics") and ":" in cell:
                name, _, value = cell.partition(":")
                name += "" if label.endswith("ch1") else f" ({label[-3:]})"
            elif not label.startswith(("title", "source_name", "characteristics")):
                continue
            if text(value):
                known = fields.setdefault(text(name), [None] * samples)
                known[sample] = "; ".join(filter(None, [known[sample], text(value)]))
    return fields
