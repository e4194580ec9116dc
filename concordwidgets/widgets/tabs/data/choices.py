"""What the user has said about a table's columns, as plain values that can be saved."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from concordwidgets.data.roles.declared import Censored, Classes, Survey, TimeToEvent

BIOMARKER, OUTCOME, TIME, STATUS = "Biomarker", "Outcome", "Time to event", "Event status"
COVARIATE, SUBJECT, FLAG, UNUSED = "Covariate", "Subject id", "Limit flag", "Not used"
# Each role under the name that a saved analysis has for it.
ROLES = {
    "biomarker": BIOMARKER,
    "outcome": OUTCOME,
    "time": TIME,
    "status": STATUS,
    "covariate": COVARIATE,
    "subject": SUBJECT,
    "flag": FLAG,
    "unused": UNUSED,
}
MEANINGS = ("event", "competing", "censored")
EMPTY = ""


def _column() -> Any:
    return field(default=None, metadata={"column": True})


@dataclass
class Detail:
    """A row of the form below the columns."""

    def columns(self) -> list[str]:
        named = (getattr(self, each.name) for each in fields(self) if each.metadata.get("column"))
        return [name for name in named if name is not None]


@dataclass
class Endpoint(Detail):
    name: str = ""
    time: str | None = _column()
    status: str | None = _column()
    event: list[Any] = field(default_factory=list)
    competing: list[Any] = field(default_factory=list)
    censored: list[Any] = field(default_factory=list)
    start: str | None = _column()
    dayfirst: bool | None = None
    other_time: str | None = _column()  # for those whose `time` is empty
    entry: str | None = _column()
    unit: Any = None

    def role(self) -> TimeToEvent:
        return TimeToEvent(
            [self.time, self.other_time] if self.other_time else self.time,
            self.status,
            [*self.event],
            [*self.competing] or None,
            censored=[*self.censored] or None,
            start=self.start,
            entry=self.entry,
            unit=self.unit,
            dayfirst=self.dayfirst if self.start else None,
        )

    def tick(self, meaning: str, codes: list[Any]) -> None:
        """Give these codes one of the `MEANINGS`, and take them from the others."""
        for each in MEANINGS:
            others = [code for code in getattr(self, each) if code not in codes]
            setattr(self, each, codes if each == meaning else others)

    def in_words(self) -> str:
        time = " or ".join(str(name) for name in (self.time, self.other_time) if name)
        time = f"{self.start} to {time}" if self.start else time
        entry = f", from {self.entry}" if self.entry else ""
        return f"{time}{entry}; {self.status} = {', '.join(map(str, self.event))}"


@dataclass
class Limit(Detail):
    marker: str | None = _column()
    flag: str | None = _column()
    side: Any = "left"
    limit: float | None = None

    def role(self) -> Censored:
        return Censored(self.marker, self.flag, self.side, self.limit)


@dataclass
class Cut(Detail):
    column: str | None = _column()
    at: list[float] = field(default_factory=list)
    classes: int = 3  # of equal size, unless they are cut `at` given values

    def role(self) -> Classes:
        return Classes(self.column, [*self.at] or self.classes)


@dataclass
class Codes(Detail):
    """Values of a column that stand for no value; or that look as if they did, and are real."""

    column: str | None = _column()
    values: list[Any] = field(default_factory=list)
    every_marker: bool = False
    real: bool = False


@dataclass
class Sampling(Detail):
    weights: str | None = _column()
    strata: str | None = _column()
    psu: str | None = _column()


@dataclass
class Subsample(Detail):
    weights: str | None = _column()
    markers: list[str] = field(default_factory=list)


_DETAILS: dict[str, type[Detail]] = {
    "endpoints": Endpoint,
    "limits": Limit,
    "cuts": Cut,
    "codes": Codes,
    "sampling": Sampling,
    "subsamples": Subsample,
}


@dataclass
class Choices:
    roles: dict[str, str] = field(default_factory=dict)
    orders: dict[str, list[Any]] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)
    endpoints: list[Endpoint] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)
    codes: list[Codes] = field(default_factory=list)
    sampling: list[Sampling] = field(default_factory=list)  # none or one
    subsamples: list[Subsample] = field(default_factory=list)

    def having(self, role: str) -> list[str]:
        return [name for name, given in self.roles.items() if given == role]

    def survey(self) -> Survey | None:
        markers = set(self.having(BIOMARKER))
        own: Any = {m: x.weights for x in self.subsamples for m in x.markers if m in markers}
        return next((Survey(x.weights, x.strata, x.psu, own or None) for x in self.sampling), None)

    def stored(self) -> dict[str, Any]:
        return asdict(self) | {"roles": {key: self.having(role) for key, role in ROLES.items()}}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Choices":
        details: dict[str, Any] = {
            name: [kind(**each) for each in stored.get(name, [])] for name, kind in _DETAILS.items()
        }
        roles = {name: ROLES[key] for key, names in stored["roles"].items() for name in names}
        return cls(roles, dict(stored["orders"]), list(stored["categories"]), **details)

    def keep_only(self, columns: Collection[str]) -> list[str]:
        """Drop what needs another column, and name those that were in use."""
        lost = [x for x, role in self.roles.items() if x not in columns and role != UNUSED]
        self.roles = {name: role for name, role in self.roles.items() if name in columns}
        for kind in _DETAILS:
            details = getattr(self, kind)
            lost += [name for each in details for name in each.columns() if name not in columns]
            setattr(self, kind, [x for x in details if all(c in columns for c in x.columns())])
        return list(dict.fromkeys(lost))
