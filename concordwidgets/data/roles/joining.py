"""The clinical table and the assays, with one row for each subject."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.words import key
from concordwidgets.data.column import Column
from concordwidgets.data.intake import Intake
from concordwidgets.data.messages import listed, shown, unknown, warn
from concordwidgets.data.roles.ids import Match, id_column, index_ids, subject_ids
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

if TYPE_CHECKING:
    from concordwidgets.data.roles.assays import Long

UNIT_OF = re.compile(r"(.+?)[ _.(]+(?:units?|uom)\)?", re.IGNORECASE)


@dataclass
class Tables:
    clinical: Table
    subjects: pd.Index
    owner: np.ndarray | None = None  # each clinical row's subject, if some have several rows
    assays: Table | None = None
    long: "Long | None" = None
    match: Match | None = None
    unit_columns: dict[str, str] = field(default_factory=dict)  # by the key of their marker

    def column(self, source: Any) -> Column:
        if self.assays is None or pd.api.types.is_list_like(source):
            return self._by_subject(self.clinical.column(source))
        ours, theirs = self.clinical.has(source), self.assays.has(source)
        if ours and theirs and not self.assays.is_annotation(source):
            remedy = Remedy("rename or drop one")
            raise InputError(f"Both tables have a column {shown(source)}.", remedy)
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

    def long_of(self, marker: Column) -> "Long | None":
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
            without_assays=self.match.without_assays if self.match else 0,
            unmatched_samples=self.match.unmatched_samples if self.match else 0,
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
        assays = self.assays and replace(self.assays.with_missing(theirs), not_missing=not_missing)
        return replace(self, clinical=clinical, assays=assays)

    def _by_subject(self, column: Column) -> Column:
        """Several rows count as one subject only where they agree."""
        if self.owner is None:
            return column
        first = np.unique(self.owner, return_index=True)[1]
        cells = column.distinct[0]
        if (differs := cells != cells[first][self.owner]).any():
            owners = np.unique(self.owner[differs])
            raise InputError(
                f"Column {shown(self.subjects.name)} repeats the subject ids "
                f"{listed(self.subjects[owners])} ({column.places(np.isin(self.owner, owners))}), "
                f"with different values of {shown(column.name)}.",
                Remedy("keep one row for each subject"),
                Remedy(
                    "if each row is an observation, such as one eye, make the id a covariate "
                    "instead and cluster by it",
                    "cluster",
                ),
            )
        return column.take(first, replace(self.clinical, subjects=self.subjects))


def joined(clinical: Table, subject: Any, assays: Any, decimal: str | None = None) -> Tables:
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
                f"{len(ids):,} rows hold {len(unique):,} subjects, as {shown(ids.name)} repeats "
                f"{listed(repeated, 3)}. Each subject counts once.",
                subjects=repeated,
            )
    elif assays is not None and not clinical.index.name:
        remedy = Remedy("name their column", "subject")
        raise InputError("The assays are joined on the subject ids.", remedy)
    else:
        tables = Tables(clinical, index_ids(clinical.index))
    if assays is not None:
        from concordwidgets.data.roles.assays import aligned  # which imports readers

        tables.assays, tables.long, tables.match = aligned(assays, tables.subjects, decimal)
    names = map(str, [*clinical.names, *(tables.assays.names if tables.assays else ())])
    units = (UNIT_OF.fullmatch(name) for name in names if "u" in name.lower())
    tables.unit_columns = {key(match[1]): match[0] for match in units if match}
    return tables
