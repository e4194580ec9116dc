"""A table whose columns are being given their roles, starting from a guess."""

import copy
import re
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from concordwidgets.data.readers.files import read_table
from concordwidgets.data.roles.declared import Censored, Ordered, TimeToEvent
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.quiet import heard
from concordwidgets.widgets.model.steps import Step, call

BIOMARKER, OUTCOME, TIME, STATUS = "Biomarker", "Outcome", "Time to event", "Event status"
COVARIATE, SUBJECT, FLAG, UNUSED = "Covariate", "Subject id", "Limit flag", "Not used"
ROLES = (BIOMARKER, OUTCOME, TIME, STATUS, COVARIATE, SUBJECT, FLAG, UNUSED)
MEANINGS = ("event", "competing", "censored")
EMPTY = ""
MOST_CODES = 20

_ROWS_SAMPLED = 500
_ID = re.compile(r"(^|_)([pe]?id|seqn|u?subjid|(subject|patient|participant|sample)(id)?)$")
_TIME = re.compile(r"(?<!pro)time|(^|_)(days|weeks|months|years|fu|follow_?up|duration)(_|$)")
_STATUS = re.compile(r"status|event|death|dead|died|recur|relapse|cens|cnsr")
_OUTCOME = re.compile(r"outcome|(^|_)(score|stage|response)(_|$)")
_COVARIATE = re.compile(
    r"(^|_)(age|sex|gender|weights?|wt|psu|strat(um|a)|site|cent(er|re)|cluster|batch|year|yr"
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
_LOWEST_DATE = 10_000


@dataclass
class Endpoint:
    name: str
    time: str
    status: str
    event: list[Any] = field(default_factory=list)
    competing: list[Any] = field(default_factory=list)
    censored: list[Any] = field(default_factory=list)
    start: str | None = None
    dayfirst: bool | None = None

    def role(self) -> TimeToEvent:
        return TimeToEvent(
            self.time,
            self.status,
            [*self.event],
            [*self.competing] or None,
            censored=[*self.censored] or None,
            start=self.start,
            dayfirst=self.dayfirst if self.start else None,
        )

    def tick(self, meaning: str, codes: list[Any]) -> None:
        """Give these codes one of the `MEANINGS`, and take them from the others."""
        for each in MEANINGS:
            others = [code for code in getattr(self, each) if code not in codes]
            setattr(self, each, codes if each == meaning else others)


@dataclass
class Limit:
    marker: str | None
    flag: str | None = None
    side: Any = "left"
    limit: float | None = None


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").lower()


def _are_dates(values: pd.Series) -> bool:
    sample = values.dropna().iloc[:_ROWS_SAMPLED]
    if sample.empty or (is_numeric_dtype(sample) and sample.min() < _LOWEST_DATE):
        return False
    return sample.dtype.kind == "M" or sample.astype(str).str.fullmatch(_DATE).mean() > 0.5


def _guess(name: str, values: pd.Series) -> str:
    words, sample = _words(name), values.iloc[:_ROWS_SAMPLED].dropna()
    if sample.empty:
        sample = values.dropna()
    distinct = sample.nunique()
    if _ID.search(words):
        return SUBJECT if values.is_unique else UNUSED
    if distinct == 0 or sample.dtype.kind == "m" or _are_dates(sample) or words.endswith("_date"):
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
        return TIME
    if _OUTCOME.search(words) and (numbers or few):
        return OUTCOME
    if numbers:
        return COVARIATE if few or _COVARIATE.search(words) else BIOMARKER
    return COVARIATE if distinct <= min(subgroups.MOST_CATEGORIES, len(sample) / 2) else UNUSED


class Draft:
    """The roles so far of a file's columns. `reading` holds options of `read_table`."""

    def __init__(self, path: str, reading: dict[str, Any]) -> None:
        self.path, self.reading = path, reading
        with heard() as self.warnings:
            self.table = read_table(path, **reading)
        self.value_labels = self.table.attrs.get("value_labels", {})
        self.table.attrs = {}  # pandas would copy them for every column
        self.roles = {name: _guess(str(name), values) for name, values in self.table.items()}
        self.missing = self.table.isna().sum().tolist()
        self.endpoints: list[Endpoint] = []
        self.limits: list[Limit] = []
        self.orders: dict[str, list[Any]] = {}
        self._codes: dict[str, dict[Any, int]] = {}
        # A column that is named as an id comes before one that merely counts the rows.
        for name in sorted(self.having(SUBJECT), key=lambda x: not _ID.search(_words(str(x))))[1:]:
            self.roles[name] = UNUSED
        self._suggest_flags(self.having(BIOMARKER))
        if not (self.having(TIME) and self.having(STATUS)):
            self.assign(self.having(TIME) + self.having(STATUS), COVARIATE)
        for status in self.having(STATUS):
            self.add_endpoint(status=status)
        self.assign(self._unpaired(TIME), COVARIATE)

    def adopt(self, earlier: "Draft | None") -> "Draft":
        """Keep the roles given to a table with the same columns, such as this before a mend."""
        if earlier is not None and list(earlier.roles) == list(self.roles):
            kept = earlier.roles, earlier.endpoints, earlier.limits, earlier.orders
            self.roles, self.endpoints, self.limits, self.orders = copy.deepcopy(kept)
            for endpoint in self.endpoints:
                codes = {EMPTY, *self.codes(endpoint.status)}
                for meaning in MEANINGS:
                    endpoint.tick(meaning, [x for x in getattr(endpoint, meaning) if x in codes])
        return self

    def having(self, role: str) -> list[str]:
        return [name for name, given in self.roles.items() if given == role]

    def codes(self, column: str) -> dict[Any, int]:
        """A column's values with their counts; empty if they are too many to be codes."""
        if column not in self._codes:
            self._codes[column] = subgroups.category_counts(self.table[column], MOST_CODES)
        return self._codes[column]

    def holds_numbers(self, column: str) -> bool:
        return is_numeric_dtype(self.table[column])

    def may_hold_dates(self, column: str) -> bool:
        return not self.holds_numbers(column) or bool(self.table[column].min() >= _LOWEST_DATE)

    def assign(self, columns: list[str], role: str) -> None:
        """Give these columns a role, and keep the outcomes and limits in step."""
        if role == SUBJECT:
            if len(columns) > 1:
                raise ValueError("Only one column can be the subject id.")
            self.roles |= dict.fromkeys(self.having(SUBJECT), UNUSED)
        changed = [name for name in columns if self.roles[name] != role]
        self.roles |= dict.fromkeys(changed, role)

        self.endpoints = [
            each
            for each in self.endpoints
            if (self.roles[each.time], self.roles[each.status]) == (TIME, STATUS)
        ]
        if role in (TIME, STATUS) and self.having(TIME) and self.having(STATUS):
            for status in self._unpaired(STATUS):
                self.add_endpoint(status=status)
            for time in self._unpaired(TIME):
                self.add_endpoint(time=time)

        for limit in list(self.limits):
            lost_marker = limit.marker is not None and self.roles[limit.marker] != BIOMARKER
            if lost_marker or (limit.flag is not None and self.roles[limit.flag] != FLAG):
                self.remove_limit(limit)
        if role == BIOMARKER:
            self._suggest_flags(changed)
        if role == FLAG:
            self.limits += [self._limit_for(flag, self.having(BIOMARKER)) for flag in changed]

    def add_endpoint(self, time: str | None = None, status: str | None = None) -> None:
        """Pair a time with a status: the nearest that is still free, where one is not given."""
        place = {name: index for index, name in enumerate(self.roles)}

        def nearest(role: str, other: str) -> str:
            candidates = self._unpaired(role) or self.having(role)
            return min(candidates, key=lambda name: abs(place[name] - place[other]))

        status = status or nearest(STATUS, time or self.having(TIME)[0])
        name = str(status)
        while name in (each.name for each in self.endpoints):
            name += " again"
        self.endpoints.append(endpoint := Endpoint(name, time or nearest(TIME, status), status))
        self.choose_status(endpoint, status)

    def choose_status(self, endpoint: Endpoint, status: str) -> None:
        # In a column named for censoring 1 is often not the event, so there the user must say.
        plain = set(self.codes(status)) == {0, 1} and not re.search("cens|cnsr", _words(status))
        endpoint.status, endpoint.competing, endpoint.censored = status, [], []
        endpoint.event = [code for code in self.codes(status) if plain and code == 1]

    def remove_endpoint(self, endpoint: Endpoint) -> None:
        self.endpoints = [each for each in self.endpoints if each is not endpoint]
        unpaired = self._unpaired(TIME) + self._unpaired(STATUS)
        self.assign([name for name in (endpoint.time, endpoint.status) if name in unpaired], UNUSED)

    def remove_limit(self, limit: Limit) -> None:
        self.limits = [each for each in self.limits if each is not limit]
        self.choose_flag(limit, None)

    def choose_flag(self, limit: Limit, flag: str | None) -> None:
        old, limit.flag = limit.flag, flag
        if old and self.roles[old] == FLAG and all(each.flag != old for each in self.limits):
            self.roles[old] = UNUSED
        if flag is not None:
            self.roles[flag] = FLAG

    def step(self) -> Step:
        """The step that makes the dataset; an error says what is still to be decided."""
        self._check()
        limits = {x.marker: Censored(x.marker, x.flag, x.side, x.limit) for x in self.limits}
        outcomes: dict[str, Any] = {x.name: x.role() for x in self.endpoints}
        for name in self.having(OUTCOME):
            outcomes[name] = Ordered(name, self.orders[name]) if self.orders.get(name) else name
        markers = {name: limits.get(name, name) for name in self.having(BIOMARKER)}
        options = {
            "biomarkers": markers if limits else list(markers),
            "outcomes": list(outcomes) if all(k == v for k, v in outcomes.items()) else outcomes,
            "covariates": self.having(COVARIATE),
            "subject": next(iter(self.having(SUBJECT)), None),
        }
        # From the file again, not from the table, so that errors give the file's own row numbers.
        given = {name: option for name, option in options.items() if option}
        return call("data", "dataset", self.path, **given, **self.reading)

    def _check(self) -> None:
        if not self.having(BIOMARKER):
            raise ValueError(f"Give at least one column the role {BIOMARKER}.")
        for role, partner in ((TIME, STATUS), (STATUS, TIME)):
            for name in self._unpaired(role):
                raise ValueError(f"{role} {name!r} needs a column with the role {partner}.")
        names = [each.name for each in self.endpoints] + self.having(OUTCOME)
        if not names:
            raise ValueError(
                f"Say what is to be predicted: give a score or grade the role {OUTCOME}, or two "
                f"columns the roles {TIME} and {STATUS}."
            )
        if len(set(names)) < len(names) or "" in names:
            raise ValueError("Each outcome needs a name of its own.")
        for endpoint in self.endpoints:
            if not endpoint.event:
                raise ValueError(f"Tick the code of {endpoint.status!r} that means the event.")
            if endpoint.start is None and _are_dates(self.table[endpoint.time]):
                raise ValueError(f"{endpoint.time!r} holds dates: choose its Start date.")
        markers = [limit.marker for limit in self.limits]
        for limit in self.limits:
            if limit.marker is None:
                raise ValueError("Each detection limit needs its biomarker: choose or remove it.")
            if markers.count(limit.marker) > 1:
                raise ValueError(f"{limit.marker!r} has two detection limits: remove one.")

    def _unpaired(self, role: str) -> list[str]:
        used = {name for each in self.endpoints for name in (each.time, each.status)}
        return [name for name in self.having(role) if name not in used]

    def _limit_for(self, flag: str, markers: list[str]) -> Limit:
        stem = _FLAG.sub("", _words(flag))
        same = [name for name in markers if _words(name) == stem]
        owners = same or [name for name in markers if _words(name).startswith(f"{stem}_")]
        side = "right" if _ABOVE.search(_words(flag)) else "left"
        return Limit(owners[0] if len(owners) == 1 else None, flag, side)

    def _suggest_flags(self, markers: list[str]) -> None:
        for flag, role in self.roles.items():
            if role in (COVARIATE, STATUS, UNUSED) and _FLAG.search(_words(flag)):
                limit = self._limit_for(flag, markers)
                taken = {None, *(each.marker for each in self.limits)}
                used = role == STATUS and flag not in self._unpaired(STATUS)
                if limit.marker not in taken and not used and 0 < len(self.codes(flag)) <= 2:
                    self.roles[flag] = FLAG
                    self.limits.append(limit)
