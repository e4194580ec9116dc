"""An assay table of any shape, as a column for each marker in the order of the subjects."""

import re
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import fit_for_gaps
from concordwidgets.data.cells.words import as_objects, distinct, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import listed, unknown
from concordwidgets.data.readers import olink
from concordwidgets.data.readers.files import open_table
from concordwidgets.data.readers.grid import unique_names
from concordwidgets.data.roles.declared import Assays, LongAssays, MarkersAsRows
from concordwidgets.data.roles.ids import id_column, owners, whole_ids
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory

UNIT_NAMES = ("unit", "units", "uom", "unit of measure", "result unit", "result_unit")
ONE_EACH = Remedy("keep one visit, or combine the replicates, first")


@dataclass
class Long:
    """A table with a row for each result, whose other columns say more of each."""

    table: Table
    form: LongAssays
    sources: dict[str, np.ndarray]  # for each marker, each subject's row, or -1

    @property
    def unit(self) -> Any:
        if self.form.unit is not None:
            return self.form.unit
        return next((name for name in UNIT_NAMES if self.table.has(name)), None)

    def beside(self, marker: Column, name: Any) -> Column:
        column = self.table.column(name)
        cells = _taken(column.stored, self.sources[marker.name])
        return Column(column.name, cells, marker.rows, marker.table)


def aligned(assays: Any, subjects: pd.Index, decimal: str | None) -> tuple[Table, Long | None]:
    form = assays if isinstance(assays, Assays | LongAssays | MarkersAsRows) else Assays(assays)
    below_lod = form.below_lod if isinstance(form, Assays) else "censor"
    table = open_table(form.table, decimal=decimal, below_lod=below_lod)
    if isinstance(form, MarkersAsRows) and not table.vendor:
        table, samples = _transposed(table, form)
        owner = owners(samples, subjects)
        if (twice := _repeated(owner)).any():
            repeated = listed(pd.unique(samples[twice]))
            raise InputError(f"The assay table repeats the subject ids {repeated}.", ONE_EACH)
        return _in_order(table, owner, subjects), None

    own = getattr(form, "subject", None)
    if isinstance(form, Assays) and olink.is_long(table):
        table, name, value = olink.long_results(table, below_lod)
        form = LongAssays(table, name, value)
    ids = _sample_ids(table, own, subjects.name)
    owner = owners(whole_ids(ids), subjects)
    if isinstance(form, LongAssays):
        return _widened(table, form, owner, subjects)
    if (twice := _repeated(owner)).any():
        raise InputError(
            f"The assay table repeats the subject ids {listed(pd.unique(ids.values[twice]))} "
            f"({ids.places(twice)}).",
            ONE_EACH,
        )
    return _in_order(_without(table, ids.name), owner, subjects), None


def _sample_ids(table: Table, own: Any, clinical: Any) -> Column:
    if own is not None:
        return id_column(table, own)
    if table.has(clinical) or clinical in table.index.names:
        return id_column(table, clinical)
    if table.vendor:
        return table.column(table.vendor.subject)
    code = "cw.Assays(table, subject=) or cw.LongAssays(..., subject=)"
    remedy = Remedy("name the assay table's own column of ids", "assay_subject", code)
    raise unknown("assay column", clinical, table.names, remedy)


def _repeated(owner: np.ndarray) -> np.ndarray:
    return pd.Index(owner).duplicated(keep=False) & (owner >= 0)


def _without(table: Table, name: Any) -> Table:
    kept = [known != name for known in table.names]
    names, cells, rows = (list(compress(x, kept)) for x in (table.names, table.columns, table.rows))
    return replace(table, names=names, columns=cells, rows=rows)


def _widened(
    table: Table, form: LongAssays, owner: np.ndarray, subjects: pd.Index
) -> tuple[Table, Long]:
    named, results = table.column(form.biomarker), table.column(form.value)
    for name in (form.flag, form.limit, form.unit):
        if isinstance(name, str):
            table.place(name)
    places, cells = distinct(named.values)
    used = owner >= 0
    named.refuse(np.array([not text(cell) for cell in cells])[places] & used, "names no marker")
    folded = as_objects(key(cell).rstrip(".") for cell in cells)
    marker, keys = pd.factorize(folded)
    by_count = np.argsort(np.bincount(places, minlength=len(cells)), kind="stable")
    names = {folded[place]: text(cells[place]) for place in by_count}  # the commonest spelling
    marker = marker[places]
    twice = _repeated(np.where(used, marker * len(subjects) + owner, -1))
    named.refuse(twice, "has more than one result for the same subject", ONE_EACH)
    request = f"A table of {len(keys) - 1:,} markers by {len(subjects):,} subjects"
    check_memory(
        32 * len(keys) * len(subjects), request, Remedy("check which column names the marker")
    )
    source = np.full((len(keys), len(subjects)), -1)
    source[marker[used], owner[used]] = np.flatnonzero(used)
    sources = {names[each]: rows for each, rows in zip(keys, source, strict=True) if each}

    columns = [_taken(results.stored, rows) for rows in sources.values()]
    numbers = [_Rows(results.rows, rows) for rows in sources.values()]
    wide = replace(table, names=list(sources), columns=columns, rows=numbers)
    return replace(wide, index=subjects, subjects=subjects), Long(table, form, sources)


def _transposed(table: Table, form: MarkersAsRows) -> tuple[Table, np.ndarray]:
    if form.biomarker is None and table.index.dtype.kind == "O":
        names = table.index.to_numpy()
    else:
        column = table.at(0) if form.biomarker is None else id_column(table, form.biomarker)
        if form.biomarker is None and column.values.dtype.kind == "f":
            code = "cw.MarkersAsRows(table, biomarker=)"
            remedy = Remedy("name the column that does", "biomarker", code)
            column.refuse(column.values % 1 > 0, "is a measurement, and names no marker", remedy)
        names, table = column.values, _without(table, column.name)
    if not table.columns:
        raise InputError("The assay table has no columns for subjects.")
    if re.fullmatch(r"Unnamed: \d+", text(table.names[-1])) and pd.notna(table.columns[-1]).all():
        raise InputError(
            "The last column of the assay table has values but no subject's id. If its header was "
            "one cell short, as R writes it, every id stands over another subject's values.",
            Remedy("give the file itself in place of the DataFrame"),
            Remedy("drop that column"),
        )
    samples = as_objects(re.sub(r"(?<=.) \(column \d+\)$", "", text(x)) for x in table.names)
    columns = [table.at(place).values for place in range(len(samples))]
    numeric = all(column.dtype.kind in "fiub" for column in columns)
    cells = np.array(columns, np.float64 if numeric else object).T
    rows = [np.broadcast_to(np.array(row), len(samples)) for row in table.rows[0]]
    turned = replace(table, names=unique_names(names, "marker"), columns=list(cells), rows=rows)
    return turned, samples


def _in_order(assays: Table, owner: np.ndarray, subjects: pd.Index) -> Table:
    source = np.full(len(subjects), -1)
    source[owner[owner >= 0]] = np.flatnonzero(owner >= 0)
    columns = [_taken(column, source) for column in assays.columns]
    rows = [_Rows(rows, source) for rows in assays.rows]
    return replace(assays, columns=columns, rows=rows, index=subjects, subjects=subjects)


@dataclass
class _Rows:
    """Row numbers in a new order, looked up only if a message needs them."""

    rows: Any
    source: np.ndarray

    def __getitem__(self, place: Any) -> Any:
        return self.rows[self.source[place]]


def _taken(column: Any, source: np.ndarray) -> Any:
    """The cells at `source`, and a missing value where it is -1."""
    if source.min() >= 0:
        return column.take(source)
    cells = fit_for_gaps(column.take(np.maximum(source, 0)))
    return pd.api.extensions.take(
        cells, np.where(source < 0, -1, np.arange(len(source))), allow_fill=True
    )
