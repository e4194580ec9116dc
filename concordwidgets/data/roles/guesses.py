"""First suggestions from a table's names and values: roles, and which columns belong together."""

import math
import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from concordwidgets.data.cells.dates import SERIAL, day_of
from concordwidgets.data.cells.numbers import read_cell
from concordwidgets.data.cells.words import text
from concordwidgets.data.readers import olink
from concordwidgets.data.table import Table, Vendor
from concordwidgets.data.times import DAYS_IN


class Role(StrEnum):
    """What a column is for. A saved analysis has the name in small letters, the user the value."""

    BIOMARKER = "Biomarker"
    OUTCOME = "Outcome"
    TIME = "Time to event"
    STATUS = "Event status"
    COVARIATE = "Covariate"
    SUBJECT = "Subject id"
    FLAG = "Limit flag"
    UNUSED = "Not used"


# Past these counts of distinct values a column is a measurement or an identifier.
MOST_NUMBERED_CATEGORIES, MOST_CODES, MOST_CATEGORIES = 8, 20, 30
_ROWS_SAMPLED, _CELLS_TRIED = 500, 20
_ID = re.compile(r"(^|_)([pe]?id|seqn|u?subjid|(subject|patient|participant|sample)(id)?)$")
_PERSON = re.compile(r"(^|_)(subject|patient|participant|person|cases?)(_submitter)?_?id$")
_TIME = re.compile(r"(?<!pro)time|(^|_)(days|weeks|months|years|fu|follow_?up|duration)(_|$)")
_LAST_SEEN = re.compile(r"last_(follow_?up|contact|seen)")
_STATUS = re.compile(r"status|stat$|event|death|dead|died|recur|relapse|cens|cnsr")
_OUTCOME = re.compile(r"outcome|(^|_)(score|stage|response)(_|$)")
_COVARIATE = re.compile(
    r"(^|_)(age|sex|gender|weights?|wt|psu|strat(um|a)|site|cent(er|re)|cluster|batch|year|[a-z]{0,4}yr"
    r"|bmi|education|income)(_|$)"
)
_FLAG = re.compile(r"_(below|under|above|over|top_?coded|[lu]?lo[dq]|bdl|censored|flag)(_.*)?$")
_ABOVE = re.compile(r"_(above|over|top_?coded|ulo[dq])")
# A date that is stored as a number, as 20140430 or a spreadsheet's 41759, is at least this.
LOWEST_DATE = 10_000
# What is left of a name without these says which outcome it is of.
_OF_ANY_OUTCOME = re.compile(
    r"time|status|stat\b|event|cens\w*|cnsr|follow ?up|duration|(day|week|month|year)s?"
    r"|\b(fu|to|in|of|ind|flag|date)\b"
)
_OF_LONG_ASSAYS = {
    "subject": r"(sample|subject|patient)?[ _]?id",
    "biomarker": r"assay|analyte|(bio)?marker|test|protein|gene",
    "value": r"npx|value|result|concentration",
}


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", str(name)).strip("_").lower()


def _mostly(sample: pd.Series, test: Callable[[Any], object]) -> bool:
    """Whether more than half of some cells from all over the sample pass."""
    cells = sample.iloc[:: len(sample) // _CELLS_TRIED or 1].tolist()
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _is_date(cell: Any) -> bool:
    """A spreadsheet's day number could as well be a measurement."""
    return not (SERIAL.fullmatch(text(cell)) or math.isnan(day_of(cell, dayfirst=True)))


def are_dates(values: pd.Series) -> bool:
    sample = values.dropna().iloc[:_ROWS_SAMPLED]
    if sample.empty or (is_numeric_dtype(sample) and sample.min() < LOWEST_DATE):
        return False
    return sample.dtype.kind == "M" or _mostly(sample, _is_date)


def guess_roles(table: pd.DataFrame, vendor: Vendor | None = None) -> dict[str, Role]:
    """Each column's likely role. A vendor's format says which are the markers and the ids."""
    if vendor is None:
        return {name: _guess_role(name, values) for name, values in table.items()}
    found = dict.fromkeys(table.columns, Role.BIOMARKER)
    for name in found.keys() & vendor.annotations:
        role = _guess_role(name, table[name])
        found[name] = {Role.BIOMARKER: Role.COVARIATE, Role.SUBJECT: Role.UNUSED}.get(role, role)
    return {name: Role.SUBJECT if name == vendor.subject else role for name, role in found.items()}


def _guess_role(name: str, values: pd.Series) -> Role:
    words, sample = _words(name), values.iloc[:_ROWS_SAMPLED].dropna()
    if sample.empty:
        sample = values.dropna()
    distinct = sample.nunique()
    if _PERSON.search(words) and distinct > 1:
        return Role.SUBJECT
    if _ID.search(words):
        # Rows that repeat a subject must not pass for more subjects; a site's id repeats far more.
        return Role.SUBJECT if 4 * values.nunique() > len(values) else Role.UNUSED
    if distinct == 0 or sample.dtype.kind == "m" or are_dates(sample) or words.endswith("_date"):
        return Role.UNUSED
    if distinct == 1 and not is_numeric_dtype(sample) and values.nunique(dropna=False) == 1:
        return Role.UNUSED
    if len(values) > MOST_CODES and values.dtype.kind in "fiu" and (values.diff()[1:] == 1).all():
        return Role.SUBJECT
    few = distinct <= MOST_NUMBERED_CATEGORIES and distinct < len(sample)
    # A column of measurements with a typo is text, and must not be dropped for that.
    numbers = is_numeric_dtype(sample) or _mostly(sample, read_cell)
    if few and _STATUS.search(words):
        return Role.STATUS
    if numbers and not few and _TIME.search(words):
        before = is_numeric_dtype(sample) and sample.median() < 0  # such as the days to birth
        return Role.COVARIATE if before else Role.TIME
    if _OUTCOME.search(words) and (numbers or few):
        return Role.OUTCOME
    if numbers:
        return Role.COVARIATE if few or _COVARIATE.search(words) else Role.BIOMARKER
    return Role.COVARIATE if distinct <= min(MOST_CATEGORIES, len(sample) / 2) else Role.UNUSED


def guess_subject_id(table: pd.DataFrame, candidates: Sequence[str]) -> str | None:
    """A person's id comes first even if it repeats: by a row's own id they would count twice."""

    def merits(name: str) -> tuple[bool, ...]:
        words = _words(name)
        person, named = bool(_PERSON.search(words)), bool(_ID.search(words))
        return person, named, table[name].is_unique, "submitter" in words

    return max(candidates, key=merits, default=None)


def is_named_status(name: str) -> bool:
    return bool(_STATUS.search(_words(name)))


def is_named_flag(name: str) -> bool:
    return bool(_FLAG.search(_words(name)))


def guess_event_codes(status: str, codes: Sequence[object]) -> list[object]:
    """In a column named for censoring 1 is often not the event, so there the user must say."""
    plain = set(codes) == {0, 1} and not re.search("cens|cnsr", _words(status))
    return [code for code in codes if plain and code == 1]


def guess_time_unit(time: str) -> str | None:
    named = [each for each in DAYS_IN if each in _words(time).split("_")]
    return named[0] if len(named) == 1 else None


def guess_flagged_marker(flag: str, markers: Sequence[str]) -> tuple[str | None, str]:
    """The marker that a flag belongs to, if its name leaves no doubt, and the side of its limit."""
    stem = _FLAG.sub("", _words(flag))
    same = [name for name in markers if _words(name) == stem]
    owners = same or [name for name in markers if _words(name).startswith(f"{stem}_")]
    side = "right" if _ABOVE.search(_words(flag)) else "left"
    return owners[0] if len(owners) == 1 else None, side


def pair_times(statuses: Sequence[str], times: Sequence[str]) -> dict[str, str]:
    """Each status's time, where the names leave no doubt. The order of columns says nothing."""
    stem = {name: _stem(name) for name in (*statuses, *times)}

    def same(a: str, b: str) -> bool:
        return a == b

    def abbreviated(a: str, b: str) -> bool:
        return bool(a and b) and (a.startswith(b) or b.startswith(a))

    def unnamed(a: str, b: str) -> bool:
        return not (a and b) or len(statuses) == len(times) == 1

    pairs: dict[str, str] = {}
    for match in (same, abbreviated, unnamed):
        free = [time for time in times if time not in pairs.values()]
        found = {
            status: [time for time in free if match(stem[status], stem[time])]
            for status in statuses
            if status not in pairs
        }
        for status, candidates in found.items():
            if len(candidates) == 1 and sum(candidates[0] in x for x in found.values()) == 1:
                pairs[status] = candidates[0]
    return pairs


def find_split_time(
    table: pd.DataFrame, status: str, times: Sequence[str]
) -> tuple[str, str] | None:
    """A time that only those of one status have, and the last follow-up of all the others."""
    codes = table[status]
    found = [
        (time, last)
        for time in times
        if codes[table[time].notna()].nunique() == 1 < codes.nunique()
        and codes[table[time].notna()].notna().all()
        for last in times
        if not _LAST_SEEN.search(_words(time)) and _LAST_SEEN.search(_words(last))
    ]
    return found[0] if len(found) == 1 else None


def _stem(name: str) -> str:
    rest = _OF_ANY_OUTCOME.sub(" ", _words(name).replace("_", " "))
    return "".join(word for word in rest.split() if word != "fu")


def vendor_of(table: Table) -> str:
    """The name of an assay file's format; empty if it is no vendor's."""
    if olink.is_long(table):
        return "Olink"
    return table.vendor.format if table.vendor else ""


def guess_assay_layout(
    table: Table, subject: Any, ids: Sequence[Any]
) -> tuple[str, dict[str, str]]:
    """Whether an assay table is "wide", "long" or has "markers" as rows, and its columns' parts.

    `subject` names the clinical table's column of ids, and `ids` are its values.
    """
    if vendor_of(table):
        return "wide", {}
    # Columns that are named after the subjects, perhaps with a sample's suffix.
    starts, names = tuple(x for x in ids if isinstance(x, str)), table.names[:100]
    if 2 * sum(str(name).startswith(starts) for name in names) > len(names):
        return "markers", {}
    columns = {}
    for part, pattern in _OF_LONG_ASSAYS.items():
        like = [name for name in table.names if re.fullmatch(pattern, str(name), re.IGNORECASE)]
        if like and not (part == "subject" and subject in table.names):
            columns[part] = like[0]
    return "long" if {"biomarker", "value"} <= columns.keys() else "wide", columns


def is_mended(earlier: pd.DataFrame, table: pd.DataFrame) -> bool:
    """Whether two tables hold the same study: half of their rows, or of their columns, agree.

    Names cannot tell, since two cohorts may share their columns and even the name of their file.
    """
    shared = [name for name in table.columns if name in earlier.columns]
    if 2 * len(shared) < len(earlier.columns):
        return False
    # A mend can turn a column of text into numbers, so only those that are numbers in both count.
    numbers = [name for name in shared if earlier[name].dtype.kind in "fiu"]
    if not (numbers := [name for name in numbers if table[name].dtype.kind in "fiu"][:40]):
        return earlier.equals(table)
    old, new = (each[numbers].astype(float) for each in (earlier, table))
    same_columns = sum(old[name].equals(new[name]) for name in numbers)
    old, new = (pd.util.hash_pandas_object(each, index=False) for each in (old, new))
    return 2 * same_columns > len(numbers) or bool(new.isin(old).mean() >= 0.5)
