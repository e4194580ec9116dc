"""Olink's exports: wide, with rows about the assays above and below the samples, and long."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.codes import Codes
from concordwidgets.data.cells.forms import first_filled, take_rows, without_arrow
from concordwidgets.data.cells.numbers import limit_text
from concordwidgets.data.cells.words import as_objects, key, text, unique_names
from concordwidgets.data.column import Column
from concordwidgets.data.messages import quote_all, warn
from concordwidgets.data.readers import grid
from concordwidgets.data.readers.options import ReadOptions
from concordwidgets.data.table import Table, Vendor
from concordwidgets.runtime.errors import Remedy

ABOUT_ASSAYS = frozenset(
    {"uniprotid", "olinkid", "unit", "missingdatafreq", "normalization", "assaywarning"}
    | {"lod", "maxlod", "platelod", "platelql", "lowestquantifiablelevel", "lloq", "uloq"}
)
LODS = ("platelod", "lod", "lodnpx", "maxlod")  # the most specific first
CONTROL = re.compile(r"\b(?:inc|det|ext|amp)\w* (?:ctrl|control)", re.IGNORECASE)
# Labels, as `_label` gives them, of the columns and rows that hold the results of quality control.
QC_LABELS = ("qcwarning", "sampleqc", "assaywarning", "assayqc")
QC_WARNING = re.compile("warn|fail|excl")
NO_DATA = Codes(["No Data"])


def is_wide(sheet: grid.Sheet) -> bool:
    return {"assay", "olinkid"} <= {_label(row[0]) for row in sheet.top[:10] if row}


def wide_table(sheet: grid.Sheet, options: ReadOptions) -> Table:
    above = {_label(row[0]): place for place, row in enumerate(sheet.top[:10]) if row}
    shape = sheet.shape(above["assay"], options)
    columns, rows = sheet.body(replace(shape, least=1))
    header = [text(cell) for cell in sheet.top[shape.place]][: len(columns)]
    labels = as_objects(map(_label, without_arrow(columns[0])))
    is_sample = ~pd.Index(labels).isin({"", *ABOUT_ASSAYS}) & ~np.isin(rows, options.skip)
    samples = np.flatnonzero(is_sample)[: options.rows]
    used = [j for j, name in enumerate(header) if name]
    everything = Table(
        header, columns, pd.Index(rows), [rows] * len(header), sheet.file, shape.marks
    )

    def about(label: str, j: int) -> Column:
        return everything.at(j).take(np.flatnonzero(labels == label), everything)

    ids = {j: text(about("olinkid", j).values[0]) for j in used[1:]}
    assays = [j for j in ids if ids[j].startswith("OID") and not CONTROL.search(header[j])]
    names = dict(enumerate(unique_names(["SampleID", *header[1:]])))
    names.update(zip(assays, _tell_apart_names([(header[j], ids[j]) for j in assays]), strict=True))
    kept = [columns[j][samples] for j in used]
    table = grid.typed_table([names[j] for j in used], kept, rows[samples], sheet.file, shape.marks)

    # Each panel has a column of plates, which also names the plate of a row of limits.
    panels = sheet.top[above.get("panel", shape.place)]
    plates = {text(panels[j]): j for j in used if _label(header[j]) == "plateid"}

    def limits(kinds: tuple[str, ...], j: int) -> np.ndarray:
        found = []
        plate = plates.get(text(panels[j]), next(iter(plates.values()), None))
        for kind in (kind for kind in kinds if (labels == kind).any()):
            values = about(kind, j).lab_values().value
            if len(values) > 1 and plate is not None:
                by_plate = dict(zip(map(key, about(kind, plate).values), values, strict=True))
                own = everything.at(plate).values[samples]
                values = np.array([by_plate.get(key(each), np.nan) for each in own])
            found.append(values if len(values) == len(samples) else values[0])
        return first_filled([*found, np.full(len(samples), np.nan)])

    # Each panel has a column of warnings about samples, and one row has those about assays.
    checks = {text(panels[j]): j for j in used if _label(header[j]) in QC_LABELS}
    by_panel = {name: _has_warning(everything.at(j))[samples] for name, j in checks.items()}
    otherwise = (
        next(iter(by_panel.values())) if len(by_panel) == 1 else np.zeros(len(samples), bool)
    )
    cells, warned = list(table.columns), np.zeros(len(samples), int)
    for j in assays:
        place = used.index(j)
        column = table.at(place)
        flagged = by_panel.get(text(panels[j]), otherwise)
        if "assaywarning" in labels:
            flagged = flagged | _has_warning(about("assaywarning", j)).any()
        cells[place] = _censor_at_limits(
            column, limits(LODS, j), limits(("uloq",), j), options.below_lod
        )
        warned += flagged & pd.notna(cells[place])
        if options.qc_warnings == "drop":
            cells[place] = _blank_rows(cells[place], flagged)
    _report_warnings(warned, table.at(0), options.qc_warnings)
    annotations = tuple(names[j] for j in used if j not in assays)
    stated = {names[j]: about("unit", j).values for j in assays if "unit" in labels}
    return replace(
        table,
        columns=cells,
        units={name: text(unit[0]) for name, unit in stated.items()},
        vendor=Vendor("Olink", "SampleID", annotations),
    )


def is_long(table: Table) -> bool:
    named = all(map(table.has, ("SampleID", "OlinkID", "Assay")))
    return named and (table.has("NPX") or table.has("Quantified_value"))


def long_results(table: Table, below_lod: str, qc_warnings: str | None) -> tuple[Table, str, str]:
    """The table with each marker's name and value made ready, and the names of those columns."""
    value = table.column("NPX" if table.has("NPX") else "Quantified_value")
    labelled = {_label(name): name for name in table.names}

    def limits(*kinds: str) -> np.ndarray:
        found = [table.column(labelled[x]).lab_values().value for x in kinds if x in labelled]
        return first_filled([*found, np.full(len(table.index), np.nan)])

    places, ids = table.column("OlinkID").distinct
    first = np.unique(places, return_index=True)[1]
    assays = [text(cell) for cell in table.column("Assay").stored[first]]
    names = _tell_apart_names(list(zip(assays, map(text, ids), strict=False)))
    is_npx = _label(value.name) == "npx"
    lower = limits(*LODS) if is_npx else limits("lodquant", *LODS)
    upper = limits() if is_npx else limits("uloq")
    columns = list(table.columns)
    columns[table.place("Assay")] = as_objects(names)[places]
    results = _censor_at_limits(value, lower, upper, below_lod)
    flagged = np.zeros(len(places), bool)
    for label in labelled.keys() & QC_LABELS:
        flagged |= _has_warning(table.column(labelled[label]))
    is_control = np.array([bool(CONTROL.search(name)) for name in names])[places]
    warned = flagged & ~is_control & pd.notna(results)
    _report_warnings(warned, table.column("SampleID"), qc_warnings)
    results = _blank_rows(results, flagged) if qc_warnings == "drop" else results
    columns[table.place(value.name)] = results
    vendor = Vendor("Olink", "SampleID", tuple(name for name in names if CONTROL.search(name)))
    return replace(table, columns=columns, vendor=vendor), "Assay", value.name


def _has_warning(column: Column) -> np.ndarray:
    return column.each(lambda cell: bool(QC_WARNING.search(key(cell))), bool)


def _blank_rows(stored: Any, rows: np.ndarray) -> Any:
    return take_rows(stored, np.where(rows, -1, np.arange(len(rows))))


def _report_warnings(values: np.ndarray, ids: Column, qc_warnings: str | None) -> None:
    """`values` counts, for each row, the values that have a warning."""
    if qc_warnings is None and values.any():
        samples = pd.unique(ids.values[values > 0])
        choice = "cw.Assays(..., qc_warnings='{}')".format
        warn(
            f"Values with a QC warning were kept: {values.sum():,} in all, from "
            f"{len(samples):,} of the samples ({quote_all(samples, 5)}).",
            Remedy("leave those values out", "qc_warnings", choice("drop"), "drop"),
            Remedy("keep them without this warning", "qc_warnings", choice("keep"), "keep"),
            subjects=samples,
        )


def _label(cell: Any) -> str:
    return re.sub(r"[\W_]", "", key(cell))


def _tell_apart_names(assays: list[tuple[str, str]]) -> list[str]:
    """A protein that is on several panels carries its OlinkID."""
    counts = Counter(key(name) for name, _ in assays)
    return [name if counts[key(name)] == 1 else f"{name} ({code})" for name, code in assays]


def _censor_at_limits(column: Column, lower: np.ndarray, upper: np.ndarray, below_lod: str) -> Any:
    """The values, with those beyond a limit written as "<1.5"."""
    if column.is_numeric:
        value, side = column.values, np.zeros(len(lower), np.int8)
    else:
        column = replace(column, stored=column.without(NO_DATA))
        value, side = column.lab_values()[:2]
    worded = np.isnan(value)
    below = (worded & (side < 0) & ~np.isnan(lower)) | ((value <= lower) & (below_lod == "censor"))
    above = worded & (side > 0) & ~np.isnan(upper)
    if not (below.any() or above.any()):
        return column.stored
    cells = column.values.astype(object)
    for sign, rows, limit in (("<", below, lower), (">", above, upper)):
        places, limits = pd.factorize(limit[rows])
        cells[rows] = as_objects(limit_text(sign, each) for each in limits)[places]
    return cells
