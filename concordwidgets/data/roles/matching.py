"""Which subject each sample of an assay table belongs to, and by which two columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from concordwidgets.data.cells.words import MISSING, key, text
from concordwidgets.data.column import Column
from concordwidgets.data.messages import quote, quote_all, unknown, warn
from concordwidgets.data.roles.ids import id_column, whole_ids
from concordwidgets.data.table import Table
from concordwidgets.runtime.errors import InputError, Remedy

HEADER = "the header"  # in place of a column's name, where the ids stand over the columns
# The name of a column of sample ids, as `_bare_name` gives it.
SAMPLE_ID = re.compile(r"(sample|specimen|tube|aliquot)(id|no|nr|number|name|code)?|barcode")


@dataclass
class Subjects:
    """The clinical table's side of a join."""

    table: Table
    ids: pd.Index
    of_row: np.ndarray  # each clinical row's place among the ids


@dataclass
class Match:
    """The samples' subjects, by one column of each table."""

    clinical: Any  # the name of the clinical column
    samples: Column
    owner: np.ndarray  # each assay row's place among the subjects, or -1

    @property
    def names_agree(self) -> bool:
        return _bare_name(self.clinical) == _bare_name(self.samples.name)

    def in_words(self) -> str:
        theirs = HEADER if self.samples.name == HEADER else quote(self.samples.name)
        return f"{quote(self.clinical)} of the clinical table and {theirs} of the assays"

    def subjects_without(self, subjects: Subjects) -> pd.Index:
        return subjects.ids[np.isin(np.arange(len(subjects.ids)), self.owner, invert=True)]

    def unmatched_samples(self) -> list[Any]:
        return pd.unique(whole_ids(self.samples)[self.owner < 0]).tolist()


def match_samples(subjects: Subjects, assays: Table | Column, own: Any, join_on: Any) -> Match:
    """Join on the columns that the user named, or else on the one that both tables name.

    `assays` is the table, or just its sample ids. `own` names its column of ids, and `join_on` the
    clinical one. Two ways to join that give a sample to different subjects are an error.
    """
    ways = _ways_to_join(subjects, assays, own, join_on)
    counts = [np.count_nonzero(each.owner >= 0) for each in ways]
    if max(counts) == 0:
        first = ways[0]
        ours = subjects.ids if join_on is None else subjects.table.column(join_on).values
        raise InputError(
            f"No subject is in both tables, by {first.in_words()}. The clinical ids are "
            f"{quote_all(ours, 5)}, and the assay ids "
            f"{quote_all(pd.unique(first.samples.values), 5)}.",
            _join_remedy("name the clinical column that holds the assays' ids"),
            Remedy("give the clinical table a column of those ids"),
        )
    named_alike = [x for x, count in zip(ways, counts, strict=True) if count and x.names_agree]
    # A few ids may coincide by chance, which makes no rival.
    likely = [x for x, count in zip(ways, counts, strict=True) if 2 * count >= max(counts)]
    match, *rivals = (named_alike if own is None else []) or likely
    for rival in rivals:
        if ((match.owner != rival.owner) & (match.owner >= 0) & (rival.owner >= 0)).any():
            raise InputError(
                f"The tables can be joined on {match.in_words()}, or on {rival.in_words()}, and "
                "these give samples to different subjects.",
                *(_join_remedy(f"choose {quote(x.clinical)}", x.clinical) for x in (match, rival)),
            )
    if match.clinical != subjects.ids.name:
        _refuse_shared_samples(subjects, subjects.table.column(match.clinical))
    _warn_about_match(match, subjects, guessed=own is None and join_on is None)
    return match


def _bare_name(name: Any) -> str:
    return re.sub(r"[\W_]", "", key(name))


def _join_remedy(action: str, column: Any = None) -> Remedy:
    code = f"join_on={'' if column is None else quote(column)} in cw.Assays or its like"
    return Remedy(action, "join_on", code, column)


def _ways_to_join(subjects: Subjects, assays: Table | Column, own: Any, on: Any) -> list[Match]:
    """The join on the subject ids, and that on each clinical column of sample ids."""
    clinical, subject = subjects.table, subjects.ids.name

    def partner(name: Any) -> Column | None:
        if isinstance(assays, Column):
            return assays
        if own is not None:
            return id_column(assays, own)
        if assays.has(name) or name in assays.index.names:
            return id_column(assays, name)
        if alike := [each for each in assays.names if _bare_name(each) == _bare_name(name)]:
            return assays.column(alike[0])
        return assays.column(assays.vendor.subject) if assays.vendor else None

    names = [subject]
    if on is not None:
        names = [subject if key(on) == key(subject) else clinical.column(on).name]
    else:
        vendor = assays.vendor.subject if isinstance(assays, Table) and assays.vendor else None
        theirs = {_bare_name(each) for each in (own, vendor) if isinstance(each, str)}
        bare = {name: _bare_name(name) for name in clinical.names if name != subject}
        names += [name for name in bare if bare[name] in theirs or SAMPLE_ID.fullmatch(bare[name])]
    ways = [
        Match(name, samples, _find_owners(whole_ids(samples), subjects, name))
        for name in names
        if (samples := partner(name)) is not None
    ]
    if not ways:
        assert isinstance(assays, Table)
        code = "cw.Assays(table, subject=) or cw.LongAssays(..., subject=)"
        remedy = Remedy("name the assay table's own column of ids", "assay_subject", code)
        raise unknown("assay column", names[0], assays.names, remedy)
    return ways


def _find_owners(samples: np.ndarray, subjects: Subjects, name: Any) -> np.ndarray:
    """Each sample's place among the subjects, or -1, by the clinical column of that name."""
    ours, subject = subjects.ids, np.arange(len(subjects.ids))
    if name != ours.name:
        column = subjects.table.column(name)
        ours = pd.Index(whole_ids(column))
        rows = _has_id(column) & ~ours.duplicated()
        ours, subject = ours[rows], subjects.of_row[rows]
    places, ids = pd.factorize(samples, use_na_sentinel=False)
    if ours.dtype.kind in "iu" and ids.dtype.kind in "iu":
        found = ours.get_indexer(ids)
    else:
        # Spreadsheets strip zeros from 007. Ignore them and case, unless that confuses two ids.
        forms: list[Callable[[Any], str]] = [lambda x: re.sub(r"^0+(?=\d+$)", "", key(x)), text]
        for form in forms:
            known, theirs = (pd.Index([form(x) for x in each], object) for each in (ours, ids))
            if known.is_unique and theirs[theirs.isin(known)].is_unique:
                break
        found = known.get_indexer(theirs)
    return np.append(subject, -1)[found][places]


def _has_id(column: Column) -> np.ndarray:
    return column.each(lambda cell: key(cell) not in MISSING, bool)


def _refuse_shared_samples(subjects: Subjects, column: Column) -> None:
    owners = pd.Series(subjects.of_row).groupby(column.distinct[0]).transform("nunique")
    shared = (owners > 1).to_numpy() & _has_id(column)
    column.refuse(shared, "is the sample of more than one subject", Remedy("mend the ids"))


def _warn_about_match(match: Match, subjects: Subjects, guessed: bool) -> None:
    """Warn of a join that needs a look, and of those on either side who have no match."""
    joined = f"The tables were joined on {match.in_words()}."
    # Numbers from 1 match whatever they count, so a match proves nothing.
    if guessed and match.samples.is_numeric and not match.names_agree:
        action = "if these are the same ids, confirm it"
        warn(f"{joined} Numbers may match by chance.", _join_remedy(action, match.clinical))
    absent, strangers = match.subjects_without(subjects), match.unmatched_samples()
    for ids, fate in (
        (absent, "subjects have no assays, so their markers are missing"),
        (strangers, "ids in the assays are no subject's, and were left out"),
    ):
        if len(ids):
            warn(f"{len(ids):,} {fate}: {quote_all(ids, 20)}. {joined}", subjects=ids)
