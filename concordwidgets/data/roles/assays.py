"""An assay table of any shape, as a column for each marker in the order of the subjects."""

import re
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.forms import taken
from concordwidgets.data.cells.words import as_objects, key, text, unique_names
from concordwidgets.data.column import Column, TakenRows
from concordwidgets.data.messages import listed, unknown
from concordwidgets.data.readers import olink
from concordwidgets.data.readers.files import open_table
from concordwidgets.data.roles.declared import Assays, LongAssays, MarkersAsRows
from concordwidgets.data.roles.ids import Match, id_column, match_samples, whole_ids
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

    def beside(self, marker: Column, name: Any) -> Column:
        return self.table.column(name).take(self.sources[marker.name], marker.table)


def aligned(
    assays: Any, subjects: pd.Index, decimal: str | None
) -> tuple[Table, Long | None, Match]:
    form = assays if isinstance(assays, Assays | LongAssays | MarkersAsRows) else Assays(assays)
    below_lod = form.below_lod if isinstance(form, Assays) else "censor"
    table = open_table(form.table, decimal=decimal, below_lod=below_lod)
    if isinstance(form, MarkersAsRows) and not table.vendor:
        table, samples = _transposed(table, form)
        match = match_samples(samples, subjects)
        return _in_order(table, match.owner, subjects, samples), None, match

    own = getattr(form, "subject", None)
    if isinstance(form, Assays) and olink.is_long(table):
        table, name, value = olink.long_results(table, below_lod)
        form = LongAssays(table, name, value)
    ids = _sample_ids(table, own, subjects.name)
    match = match_samples(whole_ids(ids), subjects)
    if isinstance(form, LongAssays):
        return *_widened(table, form, match.owner, subjects), match
    return _in_order(_without(table, ids.name), match.owner, subjects, ids), None, match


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
    if form.unit is None:
        form = replace(form, unit=next(filter(table.has, UNIT_NAMES), None))
    places, cells = named.distinct
    used = owner >= 0
    named.refuse(named.each(lambda cell: not text(cell)) & used, "names no marker")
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

    columns = [taken(results.stored, rows) for rows in sources.values()]
    numbers = [TakenRows(results.rows, rows) for rows in sources.values()]
    wide = replace(table, names=list(sources), columns=columns, rows=numbers)
    return replace(wide, index=subjects, subjects=subjects), Long(table, form, sources)


def _transposed(table: Table, form: MarkersAsRows) -> tuple[Table, np.ndarray]:
    if form.biomarker is None and table.index.dtype.kind == "O":
        names = table.index.to_numpy()
    else:
        column = table.at(0) if form.biomarker is None else id_column(table, form.biomarker)
        if form.biomarker is None and column.kind == "f":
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
    return table.transposed(unique_names(names, "marker")), samples


def _in_order(
    assays: Table, owner: np.ndarray, subjects: pd.Index, ids: Column | np.ndarray
) -> Table:
    """The table with a row for each subject, who may own only one of its samples."""
    if (twice := _repeated(owner)).any():
        where = f" ({ids.places(twice)})" if isinstance(ids, Column) else ""
        repeated = listed(pd.unique((ids.values if isinstance(ids, Column) else ids)[twice]))
        raise InputError(f"The assay table repeats the subject ids {repeated}{where}.", ONE_EACH)
    source = np.full(len(subjects), -1)
    source[owner[owner >= 0]] = np.flatnonzero(owner >= 0)
    return replace(assays.take(source, subjects), subjects=subjects)
