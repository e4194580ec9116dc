"""The ids of subjects."""

from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.forms import narrow_to_integers
from concordwidgets.data.cells.words import MISSING, as_objects, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import quote_all, skip_remedy
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

# Max and SD can be people.
NEVER_A_SUBJECT = frozenset({"total", "totals", "subtotal", "grand total", "mean", "average"})


def id_column(table: Table, name: Any) -> Column:
    index = table.index
    if isinstance(name, str) and not table.has(name) and name in index.names:
        name = pd.Series(index.get_level_values(name), index)
    return table.column(name)


def subject_ids(column: Column) -> pd.Index:
    values = whole_ids(column)
    if values.dtype == object:
        values = as_objects(map(text, values))
        words = [word.casefold().rstrip(":") for word in values]
        column.refuse(np.array([word in MISSING for word in words]), "is no subject id")
        summary = np.array([word in NEVER_A_SUBJECT for word in words])
        skip = [skip_remedy(column.rows[summary][:10])] if column.table.file else []
        column.refuse(summary, "is a summary, not a subject", Remedy("remove the row"), *skip)
    column.refuse(pd.isna(values), "is no subject id")
    return pd.Index(values, values.dtype, name=column.name, copy=True)


def whole_ids(column: Column) -> np.ndarray:
    values = narrow_to_integers(column.values)
    if values.dtype.kind == "f":
        lost = "is a decimal number so long that its last digits are lost"
        column.refuse(np.abs(values) >= 2**53, lost, Remedy("store the ids as text"))
    return values


def index_ids(index: pd.Index) -> pd.Index:
    if index.nlevels > 1:
        index = pd.Index([" ".join(map(text, labels)) for labels in index])
    if not index.is_unique:
        raise InputError(
            "The table's index names the subjects, but it repeats "
            f"{quote_all(index[index.duplicated()].unique())}.",
            Remedy("name the column of subject ids", "subject"),
            Remedy("reset the index"),
        )
    return index
