"""Subjects' ids, and the assay table joined to the clinical one on them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import fit_for_gaps, narrowed
from concordwidgets.data.cells.words import MISSING, SUMMARIES, as_objects, distinct, key, text
from concordwidgets.data.column import Column, without_arrow
from concordwidgets.data.messages import listed, shown, unknown, warn
from concordwidgets.data.readers.files import open_table
from concordwidgets.data.readers.grid import unique_names
from concordwidgets.data.roles.declared import LongAssays, MarkersAsRows
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import Remedy


@dataclass
class Tables:
    """The clinical table and the assays, if there are any, with one row for each subject."""

    clinical: Table
    subjects: pd.Index
    assays: Table | None = None

    def column(self, source: Any) -> Column:
        if self.assays is None or pd.api.types.is_list_like(source):
            return self.clinical.column(source)
        holders = [table for table in (self.clinical, self.assays) if table.has(source)]
        if len(holders) == 2:
            raise ValueError(f"Both tables have a column {shown(source)}; rename or drop one.")
        if not holders and not any(key(source) in key(name) for name in self.assays.names):
            raise unknown("column", source, [*self.clinical.names, *self.assays.names])
        return (holders[0] if holders else self.assays).column(source)

    def has(self, name: Any) -> bool:
        return self.clinical.has(name) or (self.assays is not None and self.assays.has(name))

    def with_missing(self, codes: Mapping[Any, Any]) -> "Tables":
        """Blank each column's own codes for a missing value."""
        theirs = {name: codes[name] for name in codes if self.assays and self.assays.has(name)}
        ours = {name: codes[name] for name in codes if name not in theirs}
        assays = self.assays and self.assays.with_missing(theirs)
        return Tables(self.clinical.with_missing(ours), self.subjects, assays)


def joined(clinical: Table, subject: Any, assays: Any, **reading: Any) -> Tables:
    if len(clinical.index) == 0:
        raise ValueError("The table has no rows.")
    if subject is not None:
        subjects = _unique_ids(_id_column(clinical, subject))
        clinical = replace(clinical, subjects=subjects)
    elif assays is not None and not clinical.index.name:
        raise ValueError("To join the assays, name the column of subject ids with subject=.")
    else:
        subjects = _index_ids(clinical.index)
    if assays is None:
        return Tables(clinical, subjects)

    shaped = isinstance(assays, LongAssays | MarkersAsRows)
    table = open_table(assays.table if shaped else assays, **reading)
    if isinstance(assays, LongAssays):
        table, ids = _widened(table, assays, assays.subject or subjects.name)
    elif isinstance(assays, MarkersAsRows):
        table, ids = _transposed(table, assays)
    else:
        column = _id_column(table, subjects.name)
        ids = _unique_ids(column)
        table = _without(table, column.name)
    return Tables(clinical, subjects, _matched(table, ids, subjects))


def _id_column(table: Table, name: Any) -> Column:
    index = table.index
    if isinstance(name, str) and not table.has(name) and name in index.names:
        name = pd.Series(index.get_level_values(name), index)
    return table.column(name)


def _ids(column: Column) -> pd.Index:
    values = narrowed(column.values)
    if values.dtype == object:
        values = as_objects(map(text, values))
        words = [word.casefold().rstrip(":") for word in values]
        column.refuse(np.array([word in MISSING for word in words]), "is no subject id")
        column.refuse(
            np.array([word in SUMMARIES for word in words]),
            "is a summary, not a subject",
            Remedy("remove the row"),
        )
    column.refuse(pd.isna(values), "is no subject id")
    if values.dtype.kind == "f":
        lost = "is a decimal number so long that its last digits are lost"
        column.refuse(np.abs(values) >= 2**53, lost, Remedy("store the ids as text"))
    return pd.Index(values, values.dtype, name=column.name, copy=True)


def _unique_ids(column: Column) -> pd.Index:
    ids = _ids(column)
    if not ids.is_unique:
        raise ValueError(
            f"Column {shown(column.name)} repeats the subject ids "
            f"{listed(ids[ids.duplicated()].unique())} ({column.places(ids.duplicated(False))}). "
            "If one person has several rows, leave out subject=, make the column a covariate, "
            "and name it in the analysis's cluster=."
        )
    return ids


def _index_ids(index: pd.Index) -> pd.Index:
    if index.nlevels > 1:
        index = pd.Index([" ".join(map(text, labels)) for labels in index])
    if not index.is_unique:
        raise ValueError(
            "Without subject= the table's index names the subjects, but it repeats "
            f"{listed(index[index.duplicated()].unique())}. Give subject=, or reset the index."
        )
    return index


def _without(table: Table, name: Any) -> Table:
    kept = [place for place, known in enumerate(table.names) if known != name]
    return replace(
        table,
        names=[table.names[place] for place in kept],
        columns=[table.columns[place] for place in kept],
        rows=[table.rows[place] for place in kept],
    )


def _widened(table: Table, form: LongAssays, subject: Any) -> tuple[Table, pd.Index]:
    owner, ids = pd.factorize(_ids(_id_column(table, subject)))
    named, results = table.column(form.biomarker), table.column(form.value)
    places, cells = distinct(named.values)
    named.refuse(np.array([not text(cell) for cell in cells])[places], "names no marker")
    marker, keys = pd.factorize(as_objects(map(key, cells[:-1])))
    names = {key(cell): text(cell) for cell in reversed(cells[:-1])}
    marker = marker[places]
    named.refuse(
        pd.Index(marker * len(ids) + owner).duplicated(keep=False),
        "has more than one result for the same subject",
        Remedy("keep one visit, or combine the replicates, first"),
    )
    source = np.full((len(keys), len(ids)), -1)
    source[marker, owner] = np.arange(len(owner))
    wide = replace(
        table,
        names=[names[each] for each in keys],
        columns=[_taken(results.stored, each) for each in source],
        rows=[results.rows[each] for each in source],
    )
    return wide, ids


def _transposed(table: Table, form: MarkersAsRows) -> tuple[Table, pd.Index]:
    if form.biomarker is None and table.index.dtype.kind == "O":
        names = table.index.to_numpy()
    else:
        column = table.at(0) if form.biomarker is None else _id_column(table, form.biomarker)
        names, table = column.values, _without(table, column.name)
    if not table.columns:
        raise ValueError("The assay table has no columns for subjects.")
    repeated = [x for x in table.names if re.fullmatch(r".+ \(column \d+\)", text(x))]
    ids = pd.Index(as_objects(map(text, table.names)), object)
    if repeated := repeated or list(ids[ids.duplicated()]):
        raise ValueError(f"The assay table repeats the subject ids {listed(repeated)}.")
    columns = [np.asarray(without_arrow(column)) for column in table.columns]
    numeric = all(column.dtype.kind in "fiub" for column in columns)
    cells = np.array(columns, np.float64 if numeric else object).T
    rows = [np.broadcast_to(np.array(row), len(ids)) for row in table.rows[0]]
    return replace(table, names=unique_names(names, "marker"), columns=list(cells), rows=rows), ids


def _matched(assays: Table, ids: pd.Index, subjects: pd.Index) -> Table:
    """The assays in the order of the subjects, with a warning of who did not match."""
    ours, theirs = subjects, ids
    if not (ours.dtype.kind in "iu" and theirs.dtype.kind in "iu"):
        # Spreadsheets strip zeros from 007. Ignore them and case, unless that confuses two ids.
        for form in (lambda x: re.sub(r"^0+(?=\d+$)", "", key(x)), text):
            ours, theirs = (pd.Index([form(x) for x in each], object) for each in (subjects, ids))
            if ours.is_unique and theirs.is_unique:
                break
    source = theirs.get_indexer(ours)
    if (source < 0).all():
        raise ValueError(
            f"No subject is in both tables. The clinical ids are {listed(subjects, 5)}, and the "
            f"assay ids {listed(ids, 5)}."
        )
    for unmatched, fate in (
        (subjects[source < 0], "subjects have no assays, so their markers are missing"),
        (ids[~theirs.isin(ours)], "ids in the assays are no subject's, and were left out"),
    ):
        if len(unmatched):
            warn(f"{len(unmatched):,} {fate}: {listed(unmatched, 20)}.", subjects=unmatched)
    return replace(
        assays,
        columns=[_taken(column, source) for column in assays.columns],
        rows=[_Rows(rows, source) for rows in assays.rows],
        index=subjects,
        subjects=subjects,
    )


@dataclass
class _Rows:
    """Row numbers in a new order, looked up only if a message needs them."""

    rows: Any
    source: np.ndarray

    def __getitem__(self, place: Any) -> Any:
        return self.rows[self.source[place]]


def _taken(column: Any, source: np.ndarray) -> Any:
    """The cells at `source`, and a missing value where it is -1."""
    return pd.api.extensions.take(fit_for_gaps(column), source, allow_fill=True)
