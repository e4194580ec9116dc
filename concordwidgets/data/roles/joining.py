"""The clinical table and the assays, with one row for each subject."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.words import MISSING, key
from concordwidgets.data.column import Column
from concordwidgets.data.intake import Intake
from concordwidgets.data.messages import quote, quote_all, unknown, warn
from concordwidgets.data.roles.assays import AlignedAssays, LongTable, align_assays
from concordwidgets.data.roles.ids import id_column, index_ids, subject_ids
from concordwidgets.data.roles.matching import Subjects
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

UNIT_OF = re.compile(r"(.+?)[ _.(]+(?:units?|uom)\)?", re.IGNORECASE)


@dataclass
class Tables:
    clinical: Table
    subjects: pd.Index
    owner: np.ndarray | None = None  # each clinical row's subject, if some have several rows
    assays: Table | None = None
    long: LongTable | None = None
    replicates: list[AlignedAssays] = field(default_factory=list)  # to be averaged with the assays
    joined_on: str = ""  # the two columns, in words
    unjoined: tuple[int, int] = (0, 0)  # subjects without assays, and samples without a subject
    has_outcome: np.ndarray | None = None  # known only where assays are joined
    unit_columns: dict[str, str] = field(default_factory=dict)  # by the key of their marker

    def column(self, source: Any) -> Column:
        if self.assays is None or pd.api.types.is_list_like(source):
            return self._by_subject(self.clinical.column(source))
        ours, theirs = self.clinical.has(source), self.assays.has(source)
        if ours and theirs and not self.assays.is_annotation(source):
            remedy = Remedy("rename or drop one")
            raise InputError(f"Both tables have a column {quote(source)}.", remedy)
        if ours:
            return self._by_subject(self.clinical.column(source))
        if not theirs and not any(key(source) in key(name) for name in self.assays.names):
            raise unknown("column", source, [*self.clinical.names, *self.assays.names])
        return self.assays.column(source)

    def beside(self, marker: Column, source: Any) -> Column:
        """A marker's flag or limit, which a long table has on the rows of its results."""
        long = self.long_of(marker)
        if long and not pd.api.types.is_list_like(source) and long.table.has(source):
            return long.beside(marker, source)
        return self.column(source)

    def long_of(self, marker: Column) -> LongTable | None:
        return self.long if marker.table is self.assays else None

    def units(self, marker: Column) -> Column | None:
        """The column that gives each of a marker's values its unit."""
        if long := self.long_of(marker):
            return long.beside(marker, long.form.unit) if long.form.unit else None
        name = self.unit_columns.get(key(marker.name)) if self.unit_columns else None
        return self.column(name) if name else None

    def intake(self) -> Intake:
        """The counts of rows and subjects that a flow table starts from."""
        left_out = dict(self.clinical.left_out)
        if repeats := len(self.clinical.index) - len(self.subjects):
            left_out["a further row of the same subject"] = repeats
        return Intake(
            rows=len(self.subjects) + sum(left_out.values()),
            subjects=len(self.subjects),
            left_out=left_out,
            without_assays=self.unjoined[0],
            unmatched_samples=self.unjoined[1],
        )

    def has(self, name: Any) -> bool:
        return self.clinical.has(name) or (self.assays is not None and self.assays.has(name))

    def with_codes(self, missing: Any, not_missing: Any) -> "Tables":
        """Blank the user's codes for a missing value, and note the numbers that are no codes."""
        ours = theirs = missing
        if isinstance(missing, Mapping):
            theirs = {x: missing[x] for x in missing if self.assays and self.assays.has(x)}
            ours = {x: missing[x] for x in missing if x not in theirs or self.clinical.has(x)}
        clinical = replace(self.clinical.with_missing(ours), not_missing=not_missing)

        def declare(table: Table) -> Table:
            return replace(table.with_missing(theirs), not_missing=not_missing)

        replicates = [AlignedAssays(declare(table), long) for table, long in self.replicates]
        assays = self.assays and declare(self.assays)
        return replace(self, clinical=clinical, assays=assays, replicates=replicates)

    def with_each_replicate(self) -> list["Tables"]:
        """These tables, and the same with each further set of replicates as the assays."""
        return [self, *(replace(self, assays=x.table, long=x.long) for x in self.replicates)]

    def _by_subject(self, column: Column) -> Column:
        """Several rows count as one subject only where they agree."""
        if self.owner is None:
            return column
        first = np.unique(self.owner, return_index=True)[1]
        cells = column.distinct[0]
        differs = cells != cells[first][self.owner]
        if self.has_outcome is not None:  # a manifest lists a control once for each plate
            differs &= self.has_outcome[self.owner]
        if differs.any():
            owners = np.unique(self.owner[differs])
            raise InputError(
                f"Column {quote(self.subjects.name)} repeats the subject ids "
                f"{quote_all(self.subjects[owners])} "
                f"({column.places(np.isin(self.owner, owners))}), "
                f"with different values of {quote(column.name)}.",
                Remedy("keep one row for each subject"),
                Remedy(
                    "if each row is an observation, such as one eye, make the id a covariate "
                    "instead and cluster by it",
                    "cluster",
                ),
            )
        return column.take(first, replace(self.clinical, subjects=self.subjects))


def join_tables(
    clinical: Table,
    subject: Any,
    assays: Any,
    decimal: str | None = None,
    outcome_columns: Sequence[Any] = (),
) -> Tables:
    """Find the subjects and their assays. Repeats matter only for those with an outcome."""
    if len(clinical.index) == 0:
        raise InputError("The table has no rows.")
    if subject is not None:
        ids = subject_ids(id_column(clinical, subject))
        tables = Tables(replace(clinical, subjects=ids), ids)
        if not ids.is_unique:
            tables.owner, unique = pd.factorize(ids)
            tables.subjects = unique.rename(ids.name)
            repeated = ids[ids.duplicated()].unique()
            warn(
                f"{len(ids):,} rows hold {len(unique):,} subjects, as {quote(ids.name)} repeats "
                f"{quote_all(repeated, 3)}. Each subject counts once.",
                subjects=repeated,
            )
    elif assays is not None and not clinical.index.name:
        remedy = Remedy("name their column", "subject")
        raise InputError("The assays are joined on the subject ids.", remedy)
    else:
        tables = Tables(clinical, index_ids(clinical.index))
    if assays is not None:
        of_row = np.arange(len(clinical.index)) if tables.owner is None else tables.owner
        subjects = Subjects(tables.clinical, tables.subjects, of_row)
        tables.has_outcome = _has_outcome(subjects, outcome_columns)
        aligned, match = align_assays(assays, subjects, tables.has_outcome, decimal)
        (tables.assays, tables.long), *tables.replicates = aligned
        tables.joined_on = match.in_words()
        tables.unjoined = len(match.subjects_without(subjects)), len(match.unmatched_samples())
    names = map(str, [*clinical.names, *(tables.assays.names if tables.assays else ())])
    units = (UNIT_OF.fullmatch(name) for name in names if "u" in name.lower())
    tables.unit_columns = {key(match[1]): match[0] for match in units if match}
    return tables


def _has_outcome(subjects: Subjects, columns: Sequence[Any]) -> np.ndarray:
    """Who has anything in these columns, unlike a control. All do if the columns are elsewhere."""
    clinical = subjects.table
    if not (columns and all(isinstance(x, str) and clinical.has(x) for x in columns)):
        return np.ones(len(subjects.ids), bool)
    filled = np.zeros(len(clinical.index), bool)
    for column in map(clinical.column, columns):
        if column.is_numeric:
            filled |= pd.notna(column.values)
        else:
            filled |= column.each(lambda cell: key(cell) not in MISSING)
    return np.bincount(subjects.of_row, filled) > 0
