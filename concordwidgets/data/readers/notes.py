"""Rows that are not subjects: descriptions under the header, and totals or footnotes at the end."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from concordwidgets.data.cells.numbers import NumberMarks, is_number, lab_values, read_cell
from concordwidgets.data.cells.words import MISSING, UNIT, key, text
from concordwidgets.data.messages import quote, quote_all, skip_remedy, warn
from concordwidgets.data.table import Table

GDC_CASE, GDC_PRIMARY = "cases.submitter_id", "diagnoses.diagnosis_is_primary_disease"
# The label of a row that says something of each column, perhaps in numbers.
ABOUT_COLUMNS = re.compile(
    r"units?|(sub)?group|(.* )?name|label|description|l?lo[dq]|uloq|%? ?cv ?%?"
    r"|(?=.*(%|rate))(% ?)?(success|detect(ed|ion)|missing|call)( rate)? ?\(?%?\)?"
)
MOST_DESCRIPTIONS, COLUMNS_SAMPLED, ROWS_SAMPLED = 10, 40, 5
TOTALS = ["total", "totals", "subtotal", "grand total", "sum"]
STATISTICS = {
    **dict.fromkeys(TOTALS, ("sum", "mean", "count")),
    **dict.fromkeys(["mean", "average"], ("mean",)),
    **dict.fromkeys(["min", "minimum"], ("min",)),
    **dict.fromkeys(["max", "maximum"], ("max",)),
    **dict.fromkeys(["n", "count"], ("count",)),
    "median": ("median",),
    "sd": ("std",),
}


def is_footnote(cells: Sequence[Any]) -> bool:
    """Whether a row's filled cells are a remark: words, in one cell."""
    return (
        len(cells) == 1
        and isinstance(cells[0], str)
        and bool(re.match(r"[*#\u2020\u2021`]|.*[^\W\d]{2}.*[ :].*[^\W\d]{2}|.*:", cells[0]))
    )


class Heading(NamedTuple):
    """The columns' names, with what the rows under them say of each column."""

    names: list[str]
    labels: dict[str, str]
    units: dict[str, str]
    descriptions: int  # how many rows under the header are not subjects


def read_heading(
    header: list[Any], columns: list[Any], kept: np.ndarray, rows: np.ndarray, file: str
) -> Heading:
    """Take other names and units from the rows under the header that describe the columns."""
    # Below, the column that labels the rows comes first.
    first = _find_row_labels(columns[:COLUMNS_SAMPLED], kept)
    order = [first, *range(first), *range(first + 1, len(columns))]
    if not (count := _count_descriptions([columns[j] for j in order[:COLUMNS_SAMPLED]], kept)):
        return Heading(header, {}, {}, 0)
    header, columns = [header[j] for j in order], [columns[j] for j in order]
    described = [[text(column[row]) for column in columns] for row in kept[:count]]
    names, labels, units = [text(cell) for cell in header], [], []
    if _share_of_units(likeliest := max(described, key=_share_of_units)) >= 1 / 3:
        described.remove(likeliest)
        units = ["", *("" if key(x) in MISSING else _without_brackets(x) for x in likeliest[1:])]
    for cells in described:
        if _are_names(cells[1:]) and not key(cells[0]).endswith("group"):
            # Of two sets of names, the shorter selects and the longer is shown.
            short, labels = sorted((names, cells), key=lambda each: len("".join(each[1:])))
            names = [own or other for own, other in zip(short, labels, strict=True)]
            break
    if count > 1:
        numbers = quote_all(rows[kept[:count]], MOST_DESCRIPTIONS)
        warn(f"Rows {numbers} of {file} describe the columns, not subjects, and were left out.")
    else:
        warn(
            f"Row {rows[kept[0]]} of {file} holds units or names, not a subject, and was left out."
        )
    return Heading(
        [names[j] for j in np.argsort(order)],
        {name: label for name, label in zip(names[1:], labels[1:], strict=False) if label},
        {name: unit for name, unit in zip(names, units, strict=False) if unit},
        count,
    )


def _find_row_labels(columns: list[Any], kept: np.ndarray) -> int:
    """The place of the column with labels such as "unit", which is usually the first."""
    if len(kept) and any(x.dtype.kind == "f" and not np.isnan(x[kept[0]]) for x in columns):
        return 0  # Most files begin with a subject's numbers, and need no search.
    for place, column in enumerate(columns):
        if any(ABOUT_COLUMNS.fullmatch(key(cell)) for cell in column[kept[:MOST_DESCRIPTIONS]]):
            return place
    return 0


def _count_descriptions(columns: list[Any], kept: np.ndarray) -> int:
    """How many of the first rows describe the columns. A row of numbers under an unknown label
    counts if it lies between two that do, and the label is unlike the ids."""
    count, ids = 0, columns[0]
    for place, row in enumerate(kept[:-1][:MOST_DESCRIPTIONS]):
        label = key(ids[row])
        if is_number(label):
            break
        below = kept[place + 1 :][: MOST_DESCRIPTIONS + ROWS_SAMPLED][-ROWS_SAMPLED:]
        if _is_description(label, columns, row, below):
            count = place + 1
        elif count == 0 or label in MISSING or _has_digits([label]) or not _has_digits(ids[below]):
            break  # It may be a subject.
    return count


def _is_description(label: str, columns: list[Any], row: int, below: np.ndarray) -> bool:
    cells = [column[row] for column in columns]
    if ABOUT_COLUMNS.fullmatch(label) and label not in map(key, columns[0][below]):
        return True
    if any(map(is_number, cells)):
        return False
    if all(key(cell) in MISSING for cell in cells):
        return True
    over_numbers = [
        cell for cell, x in zip(cells, columns, strict=True) if any(map(is_number, x[below]))
    ]
    words = [key(cell) for cell in over_numbers if read_cell(cell) is None]
    if any(map(UNIT.fullmatch, words)):
        return True
    # A failed sample has words too, such as QNS, but the same ones, and an id like the others.
    if not words or 2 * len(words) <= len(over_numbers) or re.search(r"\d", label):
        return False
    return not label or len(set(words)) > 2 or (len(words) > 1 and _has_digits(columns[0][below]))


def _has_digits(ids: Any) -> bool:
    """Whether most of these ids have a digit, as labels of other rows seldom do."""
    return 2 * sum(bool(re.search(r"\d", text(each))) for each in ids) > len(ids)


def _share_of_units(cells: list[str]) -> float:
    if key(cells[0]) in ("unit", "units"):
        return 1.0
    words = [key(cell) for cell in cells[1:] if key(cell) not in MISSING]
    return sum(bool(UNIT.fullmatch(word)) for word in words) / max(len(words), 1)


def _without_brackets(unit: str) -> str:
    return re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit)


def _are_names(cells: list[str]) -> bool:
    """Whether nearly every column has a word of its own."""
    words = [cell for cell in cells if read_cell(cell) is None]
    return len(set(words)) == len(words) > max(1, 0.8 * len(cells))


def without_totals(columns: list[Any], kept: np.ndarray, rows: np.ndarray, file: str) -> np.ndarray:
    """Leave out, with a warning, totals and footnotes at the end."""

    def cells(row: int) -> list[Any]:
        return [column[row] for column in columns if not pd.isna(column[row])]

    while len(kept) > 1:
        last = kept[-1]
        if _is_bare_total(columns, kept):
            warn(f"Row {rows[last]} of {file} sums or averages the others, and was left out.")
            kept = kept[:-1]
            continue
        first = next(column for column in columns if not pd.isna(column[last]))
        if first.dtype.kind == "f":
            break
        row = f"Row {rows[last]} of {file} ({quote(first[last])})"
        if not (
            _is_summary(columns, first, kept) or (len(columns) > 2 and is_footnote(cells(last)))
        ):
            label = first[last]
            if _statistic(label) not in ("", "n") and pd.Series(first).eq(label).sum() == 1:
                remedy = skip_remedy([rows[last]], "if it is no subject or marker, leave it out")
                warn(f"{row} was kept, since its numbers do not sum up the rows above.", remedy)
            break
        warn(f"{row} is no subject, and was left out.")
        kept = kept[:-1]
    return kept


def _statistic(cell: Any) -> str:
    word = key(cell).rstrip(":")
    return word if word in STATISTICS else ""


def _is_summary(columns: list[Any], labels: Any, kept: np.ndarray) -> bool:
    """Whether the last row is what its label says. MAX is also a gene, and SD a person."""
    last = kept[-1]
    if not (word := _statistic(labels[last])):
        return False
    # The row may be one of several, which all sum up the same rows.
    ends = [len(kept) - 1]
    while ends[-1] > 1 and _statistic(labels[kept[ends[-1] - 1]]):
        ends.append(ends[-1] - 1)
    if all(map(is_number, labels[kept[: ends[-1]][-50:]])):
        return True  # a word among numbered ids
    numbers = [_numbers(column[kept]) for column in columns[:30] if column is not labels]
    numbers = [values for values in numbers if not np.isnan(values[-1])]
    for end in ends:
        agree = [_agrees(values[-1], pd.Series(values[:end]), word) for values in numbers]
        if agree and np.mean(agree) > 0.6:
            return True
    return False


def _numbers(cells: Any) -> np.ndarray:
    return cells if cells.dtype.kind == "f" else lab_values(cells, NumberMarks()).value


def _agrees(stated: float, values: pd.Series, word: str) -> bool:
    """Whether a number is the statistic, rounded to as many decimals as it shows."""
    slack = 0.51 * 10.0 ** -len(text(stated).partition(".")[2]) + 1e-9 * abs(stated)
    return any(abs(values.agg(statistic) - stated) <= slack for statistic in STATISTICS[word])


def _is_bare_total(columns: list[Any], kept: np.ndarray) -> bool:
    """Whether the last row has no label, and only the sums or means of the rows above."""
    above, last = kept[:-1], kept[-1]
    if not pd.isna(columns[0][last]) or pd.isna(columns[0][above]).any() or len(above) < 3:
        return False
    for column in columns:
        if not pd.isna(column[last]):
            values = pd.Series(_numbers(column[kept]))
            summaries = [values[:-1].sum(), values[:-1].mean()]
            if not np.isclose(values.iloc[-1], summaries, rtol=1e-3).any():
                return False
    return True


def keep_primary_diagnoses(table: Table) -> Table:
    """Leave out the GDC's rows for recurrences and other cancers, whose times differ."""
    if not (GDC_PRIMARY in table.names and GDC_CASE in table.names):
        return table
    cases = table.column(GDC_CASE).values
    primary = table.column(GDC_PRIMARY).each(key) == "true"
    with_primary = set(cases[primary])
    kept = np.flatnonzero(primary | [case not in with_primary for case in cases])
    if len(kept) == len(cases):
        return table
    warn(
        f"{len(cases) - len(kept):,} rows of {table.file} are about other diagnoses than the "
        "primary one, and were left out."
    )
    left_out = {**table.left_out, "not the primary diagnosis": len(cases) - len(kept)}
    return replace(table.take(kept, table.index[: len(kept)]), left_out=left_out)
