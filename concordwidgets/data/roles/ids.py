"""Subjects' ids, and which of them an assay table's ids are."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concordwidgets.data.cells.forms import narrowed
from concordwidgets.data.cells.words import MISSING, as_objects, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import listed, skip_remedy, warn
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
    values = narrowed(column.values)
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
            f"{listed(index[index.duplicated()].unique())}.",
            Remedy("name the column of subject ids", "subject"),
            Remedy("reset the index"),
        )
    return index


class Match(NamedTuple):
    """Which subject each sample of an assay table belongs to."""

    owner: np.ndarray  # each sample's place among the subjects, or -1
    without_assays: int
    unmatched_samples: int


def match_samples(samples: np.ndarray, subjects: pd.Index) -> Match:
    """Find each sample's subject, and warn of those on either side who have no match."""
    places, ids = pd.factorize(samples, use_na_sentinel=False)
    if subjects.dtype.kind in "iu" and ids.dtype.kind in "iu":
        owner = subjects.get_indexer(ids)
    else:
        # Spreadsheets strip zeros from 007. Ignore them and case, unless that confuses two ids.
        for form in (lambda x: re.sub(r"^0+(?=\d+$)", "", key(x)), text):
            ours, theirs = (pd.Index([form(x) for x in each], object) for each in (subjects, ids))
            if ours.is_unique and theirs[theirs.isin(ours)].is_unique:
                break
        owner = ours.get_indexer(theirs)
    if (owner < 0).all():
        raise InputError(
            f"No subject is in both tables. The clinical ids are {listed(subjects, 5)}, and the "
            f"assay ids {listed(ids, 5)}.",
            Remedy("name the clinical column that holds the assays' ids", "subject"),
            Remedy("if those are of samples, give the clinical table a column of sample ids"),
        )
    absent = subjects[np.isin(np.arange(len(subjects)), owner, invert=True)]
    for unmatched, fate in (
        (absent, "subjects have no assays, so their markers are missing"),
        (ids[owner < 0].tolist(), "ids in the assays are no subject's, and were left out"),
    ):
        if len(unmatched):
            warn(f"{len(unmatched):,} {fate}: {listed(unmatched, 20)}.", subjects=unmatched)
    return Match(owner[places], len(absent), int((owner < 0).sum()))
