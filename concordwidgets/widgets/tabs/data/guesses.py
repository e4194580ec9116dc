"""First suggestions from a table's names and values: roles, and which columns belong together."""

import re
from collections.abc import Sequence

import pandas as pd
from pandas.api.types import is_numeric_dtype

from concordwidgets.data.times import DAYS_IN
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.tabs.data.choices import (
    BIOMARKER,
    COVARIATE,
    OUTCOME,
    STATUS,
    SUBJECT,
    TIME,
    UNUSED,
    Limit,
)

MOST_CODES = 20
_ROWS_SAMPLED = 500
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
_LAB_VALUE = r"\s*([<>≤≥]=?\s*\w.*|[-+]?[\d.,]+(e[-+]?\d+)?|n\.?d\.?)\s*"
_DATE = (
    r"\s*(\d\d?([-/.]\d\d?[-/.])(\d\d|\d{4})|\d{4}[-/.]\d\d?[-/.]\d\d?"
    r"|(19|20)\d\d[01]\d[0-3]\d(\.0)?)([ T].*)?"
)
# A date that is stored as a number, as 20140430 or a spreadsheet's 41759, is at least this.
LOWEST_DATE = 10_000
# What is left of a name without these says which outcome it is of.
_OF_ANY_OUTCOME = re.compile(
    r"time|status|stat\b|event|cens\w*|cnsr|follow ?up|duration|(day|week|month|year)s?"
    r"|\b(fu|to|in|of|ind|flag|date)\b"
)


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", str(name)).strip("_").lower()


def are_dates(values: pd.Series) -> bool:
    sample = values.dropna().iloc[:_ROWS_SAMPLED]
    if sample.empty or (is_numeric_dtype(sample) and sample.min() < LOWEST_DATE):
        return False
    return sample.dtype.kind == "M" or sample.astype(str).str.fullmatch(_DATE).mean() > 0.5


def role(name: str, values: pd.Series) -> str:
    words, sample = _words(name), values.iloc[:_ROWS_SAMPLED].dropna()
    if sample.empty:
        sample = values.dropna()
    distinct = sample.nunique()
    if _PERSON.search(words) and distinct > 1:
        return SUBJECT
    if _ID.search(words):
        # Rows that repeat a subject must not pass for more subjects; a site's id repeats far more.
        return SUBJECT if 4 * values.nunique() > len(values) else UNUSED
    if distinct == 0 or sample.dtype.kind == "m" or are_dates(sample) or words.endswith("_date"):
        return UNUSED
    if distinct == 1 and not is_numeric_dtype(sample) and values.nunique(dropna=False) == 1:
        return UNUSED
    if len(values) > MOST_CODES and values.dtype.kind in "fiu" and (values.diff()[1:] == 1).all():
        return SUBJECT
    few = distinct <= subgroups.MOST_NUMBERED_CATEGORIES and distinct < len(sample)
    # A column of measurements with a typo is text, and must not be dropped for that.
    numbers = (
        is_numeric_dtype(sample) or sample.astype(str).str.fullmatch(_LAB_VALUE, False).mean() > 0.5
    )
    if few and _STATUS.search(words):
        return STATUS
    if numbers and not few and _TIME.search(words):
        before = is_numeric_dtype(sample) and sample.median() < 0  # such as the days to birth
        return COVARIATE if before else TIME
    if _OUTCOME.search(words) and (numbers or few):
        return OUTCOME
    if numbers:
        return COVARIATE if few or _COVARIATE.search(words) else BIOMARKER
    return COVARIATE if distinct <= min(subgroups.MOST_CATEGORIES, len(sample) / 2) else UNUSED


def subject_id(table: pd.DataFrame, candidates: Sequence[str]) -> str | None:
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


def event_codes(status: str, codes: Sequence[object]) -> list[object]:
    """In a column named for censoring 1 is often not the event, so there the user must say."""
    plain = set(codes) == {0, 1} and not re.search("cens|cnsr", _words(status))
    return [code for code in codes if plain and code == 1]


def unit(time: str) -> str | None:
    named = [each for each in DAYS_IN if each in _words(time).split("_")]
    return named[0] if len(named) == 1 else None


def limit(flag: str, markers: Sequence[str]) -> Limit:
    stem = _FLAG.sub("", _words(flag))
    same = [name for name in markers if _words(name) == stem]
    owners = same or [name for name in markers if _words(name).startswith(f"{stem}_")]
    side = "right" if _ABOVE.search(_words(flag)) else "left"
    return Limit(owners[0] if len(owners) == 1 else None, flag, side)


def times_of(statuses: Sequence[str], times: Sequence[str]) -> dict[str, str]:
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


def split_time(table: pd.DataFrame, status: str, times: Sequence[str]) -> tuple[str, str] | None:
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
