"""An assay table of any shape, as a column for each marker in the order of the subjects."""

import re
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concordwidgets.data.cells.forms import take_rows
from concordwidgets.data.cells.words import as_objects, key, text, unique_names
from concordwidgets.data.column import Column, TakenRows
from concordwidgets.data.messages import quote, quote_all, warn, warn_of_controls
from concordwidgets.data.readers import olink
from concordwidgets.data.readers.files import open_table
from concordwidgets.data.roles.declared import Assays, LongAssays, MarkersAsRows
from concordwidgets.data.roles.ids import id_column
from concordwidgets.data.roles.matching import HEADER, Match, Subjects, match_samples
from concordwidgets.data.table import Table, Vendor
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.memory import check_memory

UNIT_NAMES = ("unit", "units", "uom", "unit of measure", "result unit", "result_unit")
REPEATS = {
    "mean": "take the mean of the replicates",
    "first": "use the first of each",
    "last": "use the last of each",
    "drop": "use none of the repeated results",
}
# How search engines for mass spectrometry mark decoys and contaminants: by a column, or a prefix.
DECOY_COLUMNS = ("Reverse", "Decoy", "Potential contaminant", "Contaminant")
DECOY_PREFIX = re.compile(r"REV__|CON__|rev_|DECOY_|contam_|Cont_")
BYTES_PER_RESULT = 32


@dataclass
class LongTable:
    """A table with a row for each result, whose other columns say more of each."""

    table: Table
    form: LongAssays
    sources: dict[str, np.ndarray]  # for each marker, each subject's row, or -1

    def beside(self, marker: Column, name: Any) -> Column:
        return self.table.column(name).take(self.sources[marker.name], marker.table)


class AlignedAssays(NamedTuple):
    """A column for each marker and a row for each subject, with any long table behind it."""

    table: Table
    long: LongTable | None = None


def align_assays(
    assays: Any, subjects: Subjects, has_outcome: np.ndarray, decimal: str | None
) -> tuple[list[AlignedAssays], Match]:
    """The assays in the order of the subjects, and how the two were matched.

    Where replicates are to be averaged, a second table holds each subject's second, and so on.
    """
    form = assays if isinstance(assays, Assays | LongAssays | MarkersAsRows) else Assays(assays)
    if form.repeats not in (None, *REPEATS):
        raise ValueError(f"repeats must be one of {quote_all(REPEATS)}, not {quote(form.repeats)}.")
    vendors = form if isinstance(form, Assays) else Assays(form.table)
    below_lod, qc_warnings = vendors.below_lod, vendors.qc_warnings
    table = open_table(form.table, decimal=decimal, below_lod=below_lod, qc_warnings=qc_warnings)
    own = getattr(form, "subject", None)
    if isinstance(form, MarkersAsRows) and not table.vendor:
        table, samples = _transpose_markers(table, form)
        match = match_samples(subjects, samples, None, form.join_on)
    else:
        if isinstance(form, Assays) and olink.is_long(table):
            table, name, value = olink.long_results(table, below_lod, qc_warnings)
            form = LongAssays(table, name, value, join_on=form.join_on, repeats=form.repeats)
        match = match_samples(subjects, table, own, form.join_on)
        if isinstance(form, LongAssays):
            return _widen_long_table(table, form, match, subjects.ids, has_outcome), match
        table = _drop_column(table, match.samples.name)
    aligned = []
    for rows in _resolve_repeats(match.owner, match, has_outcome, form.repeats):
        source = np.full(len(subjects.ids), -1)
        source[match.owner[rows]] = rows
        aligned.append(
            AlignedAssays(replace(table.take(source, subjects.ids), subjects=subjects.ids))
        )
    return aligned, match


def _resolve_repeats(
    slot: np.ndarray, match: Match, has_outcome: np.ndarray, repeats: str | None
) -> list[np.ndarray]:
    """The rows to use, in sets that fill no `slot` twice. A slot is a subject, or their marker."""
    rows = np.flatnonzero(match.owner >= 0)
    slots = pd.Series(slot[rows])
    if not (twice := slots.duplicated(keep=False).to_numpy()).any():
        return [rows]
    if repeats == "mean":
        turn = slots.groupby(slots).cumcount().to_numpy()
        return [rows[turn == each] for each in range(turn.max() + 1)]
    if repeats in ("first", "last"):
        return [rows[~slots.duplicated(keep=repeats).to_numpy()]]
    if repeats is None:
        repeated = np.isin(np.arange(len(slot)), rows[twice])
        ids = match.samples
        if (needed := repeated & has_outcome[match.owner]).any():
            named = quote_all(pd.unique(ids.values[needed]), 20)
            where = "" if ids.name == HEADER else f" ({ids.places(needed)})"
            raise InputError(
                f"The assay table repeats the subject ids {named}{where}.",
                *_repeats_remedies(),
            )
        controls = pd.unique(ids.values[repeated])
        warn(
            f"The repeated results of {quote_all(controls)} were left out, as they have no "
            f"outcome.",
            subjects=controls,
        )
    return [rows[~twice]]


def _repeats_remedies() -> list[Remedy]:
    ways = [Remedy(action, "repeats", f"repeats={way!r}", way) for way, action in REPEATS.items()]
    return [replace(ways[0], code="cw.Assays(..., repeats='mean')"), *ways[1:]]


def _drop_column(table: Table, name: Any) -> Table:
    kept = [known != name for known in table.names]
    names, cells, rows = (list(compress(x, kept)) for x in (table.names, table.columns, table.rows))
    return replace(table, names=names, columns=cells, rows=rows)


def _widen_long_table(
    table: Table, form: LongAssays, match: Match, subjects: pd.Index, has_outcome: np.ndarray
) -> list[AlignedAssays]:
    named, results = table.column(form.biomarker), table.column(form.value)
    for name in (form.flag, form.limit, form.unit):
        if isinstance(name, str):
            table.place(name)
    if form.unit is None:
        form = replace(form, unit=next(filter(table.has, UNIT_NAMES), None))
    places, cells = named.distinct
    used = match.owner >= 0
    named.refuse(named.each(lambda cell: not text(cell)) & used, "names no marker")
    folded = as_objects(key(cell).rstrip(".") for cell in cells)
    marker, keys = pd.factorize(folded)
    by_count = np.argsort(np.bincount(places, minlength=len(cells)), kind="stable")
    names = {folded[place]: text(cells[place]) for place in by_count}  # the commonest spelling
    marker = marker[places]
    slot = marker * len(subjects) + match.owner
    row_sets = _resolve_repeats(slot, match, has_outcome, form.repeats)
    check_memory(
        BYTES_PER_RESULT * len(row_sets) * len(keys) * len(subjects),
        f"A table of {len(keys) - 1:,} markers by {len(subjects):,} subjects",
        Remedy("check which column names the marker"),
    )
    aligned = []
    for rows in row_sets:
        source = np.full((len(keys), len(subjects)), -1)
        source[marker[rows], match.owner[rows]] = rows
        sources = {names[each]: own for each, own in zip(keys, source, strict=True) if each}
        columns = [take_rows(results.stored, own) for own in sources.values()]
        numbers = [TakenRows(results.rows, own) for own in sources.values()]
        wide = replace(table, names=list(sources), columns=columns, rows=numbers)
        wide = replace(wide, index=subjects, subjects=subjects)
        aligned.append(AlignedAssays(wide, LongTable(table, form, sources)))
    return aligned


def _transpose_markers(table: Table, form: MarkersAsRows) -> tuple[Table, Column]:
    """The table with a row for each sample, and the samples' ids."""
    if form.biomarker is None and table.index.dtype.kind == "O":
        names = table.index.to_numpy()
    else:
        column = table.at(0) if form.biomarker is None else id_column(table, form.biomarker)
        if form.biomarker is None and column.kind == "f":
            code = "cw.MarkersAsRows(table, biomarker=)"
            remedy = Remedy("name the column that does", "biomarker", code)
            column.refuse(column.values % 1 > 0, "is a measurement, and names no marker", remedy)
        names, table = column.values, _drop_column(table, column.name)
    names = unique_names(names, "marker")
    is_decoy = np.array([bool(DECOY_PREFIX.match(name)) for name in names])
    for flags in [table.column(name) for name in DECOY_COLUMNS if table.has(name)]:
        is_decoy |= flags.each(lambda cell: key(cell) in ("+", "true"), bool)
        table = _drop_column(table, flags.name)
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
    ids = Column(HEADER, samples, np.arange(len(samples)) + 2, table)
    table = table.transpose(names)
    if decoys := list(compress(names, is_decoy)):
        warn_of_controls(decoys, table.file, "decoys and contaminants")
        table = replace(table, vendor=Vendor("mass spectrometry", "", tuple(decoys)))
    return table, ids
