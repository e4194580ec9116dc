"""What the user has said about a table's columns, as plain values that can be saved."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from concordwidgets.data.cells.classes import order_classes
from concordwidgets.data.cells.words import text
from concordwidgets.data.roles.declared import Categories, Censored, Classes, Survey, TimeToEvent
from concordwidgets.data.roles.guesses import Role

MEANINGS = ("event", "competing", "censored")
EMPTY = ""


def _column(role: Role | None = None) -> Any:
    """A field that names a column. If there is a `role`, choosing the column gives it that."""
    return field(default=None, metadata={"role": role})


@dataclass(eq=False)
class Detail:
    """A row of the form below the columns."""

    def column_fields(self) -> dict[str, Role | None]:
        return {each.name: each.metadata["role"] for each in fields(self) if each.metadata}

    def columns(self) -> list[str]:
        named = (getattr(self, name) for name in self.column_fields())
        return [column for column in named if column is not None]


@dataclass(eq=False)
class Endpoint(Detail):
    name: str = ""
    time: str | None = _column(Role.TIME)
    status: str | None = _column(Role.STATUS)
    event: list[Any] = field(default_factory=list)
    competing: list[Any] = field(default_factory=list)
    censored: list[Any] = field(default_factory=list)
    start: str | None = _column()
    dayfirst: bool | None = None
    other_time: str | None = _column(Role.TIME)  # for those whose `time` is empty
    entry: str | None = _column()
    unit: Any = None
    # The names of other endpoints, whose events count as this one's, or compete with it.
    also: list[str] = field(default_factory=list)
    rivals: list[str] = field(default_factory=list)
    late_events: Any = None

    def role(self, endpoints: Collection["Endpoint"]) -> TimeToEvent:
        """The outcome, with the events that it takes from those other `endpoints`."""
        own = self._own_role()
        if not (self.also or self.rivals):
            return own
        events = {each.name: each._event_alone() for each in endpoints}
        return replace(
            own,
            competing=[*self.competing, *(events[name] for name in self.rivals)] or None,
            also=[events[name] for name in self.also] or None,
            late_events=self.late_events,
        )

    def _event_alone(self) -> TimeToEvent:
        censored = [*self.censored, *self.competing] if self.censored else None
        return replace(self._own_role(), competing=None, censored=censored, entry=None)

    def _own_role(self) -> TimeToEvent:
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

    def keep_only(self, codes: Collection[Any]) -> list[Any]:
        """Untick the codes that are not among these, and name them."""
        ticked = (code for meaning in MEANINGS for code in getattr(self, meaning))
        gone = [code for code in ticked if code != EMPTY and code not in codes]
        for meaning in MEANINGS:
            setattr(self, meaning, [code for code in getattr(self, meaning) if code not in gone])
        return gone

    def in_words(self) -> str:
        time = " or ".join(str(name) for name in (self.time, self.other_time) if name)
        time = f"{self.start} to {time}" if self.start else time
        entry = f", from {self.entry}" if self.entry else ""
        also = "".join(f", or {name}" for name in self.also)
        rivals = f"; competing: {', '.join(self.rivals)}" if self.rivals else ""
        return f"{time}{entry}; {self.status} = {', '.join(map(str, self.event))}{also}{rivals}"


@dataclass(eq=False)
class Limit(Detail):
    marker: str | None = _column()
    flag: str | None = _column(Role.FLAG)
    side: Any = "left"
    limit: float | None = None

    def role(self) -> Censored:
        return Censored(self.marker, self.flag, self.side, self.limit)


@dataclass(eq=False)
class Cut(Detail):
    column: str | None = _column()
    at: list[float] = field(default_factory=list)
    classes: int = 3  # of equal size, unless they are cut `at` given values

    @property
    def name(self) -> str:
        return f"{self.column} class"

    def role(self) -> Classes:
        return Classes(self.column, [*self.at] or self.classes)


@dataclass(eq=False)
class Recoding(Detail):
    """A covariate's categories in another order, or under other names."""

    column: str | None = _column()
    first: list[Any] = field(default_factory=list)  # codes that come before the others
    names: dict[str, str] = field(default_factory=dict)  # by the code as text

    def role(self, codes: Collection[Any], file_labels: Mapping[Any, str]) -> Categories:
        usual = order_classes(codes) or codes
        order = dict.fromkeys([*(code for code in self.first if code in codes), *usual])
        names = {x: self.names.get(text(x)) or text(file_labels.get(x, x)) for x in order}
        return Categories(self.column, names)


@dataclass(eq=False)
class Label(Detail):
    """How a marker, outcome or covariate is shown. What is left empty stays as the file has it."""

    variable: str | None = None
    label: str = ""
    unit: str = ""


@dataclass(eq=False)
class MissingCodes(Detail):
    """Values of a column that stand for no value; or that look as if they did, and are real."""

    column: str | None = _column()
    values: list[Any] = field(default_factory=list)
    every_marker: bool = False
    real: bool = False


@dataclass(eq=False)
class SurveyColumns(Detail):
    weights: str | None = _column(Role.UNUSED)
    strata: str | None = _column(Role.UNUSED)
    psu: str | None = _column(Role.UNUSED)


@dataclass(eq=False)
class Subsample(Detail):
    weights: str | None = _column(Role.UNUSED)
    markers: list[str] = field(default_factory=list)


# Each kind of detail, and the list of `Choices` that holds it.
_LISTS: dict[type[Detail], str] = {
    Endpoint: "endpoints",
    Limit: "limits",
    Cut: "cuts",
    Recoding: "recodings",
    Label: "labels",
    MissingCodes: "codes",
    SurveyColumns: "sampling",
    Subsample: "subsamples",
}


@dataclass(eq=False)
class Choices:
    roles: dict[str, Role] = field(default_factory=dict)
    orders: dict[str, list[Any]] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)
    endpoints: list[Endpoint] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    cuts: list[Cut] = field(default_factory=list)
    recodings: list[Recoding] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    codes: list[MissingCodes] = field(default_factory=list)
    sampling: list[SurveyColumns] = field(default_factory=list)  # none or one
    subsamples: list[Subsample] = field(default_factory=list)

    def having(self, role: Role) -> list[str]:
        return [name for name, given in self.roles.items() if given == role]

    def details(self, kind: type[Detail]) -> list[Any]:
        return getattr(self, _LISTS[kind])

    def unclaimed(self, role: Role, kind: type[Detail] = Endpoint) -> list[str]:
        """The columns of this role that no detail of this kind names."""
        used = {name for each in self.details(kind) for name in each.columns()}
        return [name for name in self.having(role) if name not in used]

    def variables(self) -> list[str]:
        """The names that the dataset's outcomes, markers and covariates will have."""
        roles = (Role.OUTCOME, Role.BIOMARKER, Role.COVARIATE)
        columns = [name for role in roles for name in self.having(role)]
        classes = [each.name for each in self.cuts if each.column]
        return [*(each.name for each in self.endpoints), *columns, *classes]

    def rename(self, endpoint: Endpoint, name: str) -> None:
        """Give an endpoint another name, also where other details name it."""
        old, endpoint.name = endpoint.name, name
        for each in self.endpoints:
            each.also = [name if other == old else other for other in each.also]
            each.rivals = [name if other == old else other for other in each.rivals]
        for label in self.labels:
            if label.variable == old:
                label.variable = name

    def survey(self) -> Survey | None:
        markers = set(self.having(Role.BIOMARKER))
        own: Any = {m: x.weights for x in self.subsamples for m in x.markers if m in markers}
        return next((Survey(x.weights, x.strata, x.psu, own or None) for x in self.sampling), None)

    def stored(self) -> dict[str, Any]:
        return asdict(self) | {"roles": {role.name.lower(): self.having(role) for role in Role}}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Choices":
        details: dict[str, Any] = {
            name: [kind(**each) for each in stored.get(name, [])] for kind, name in _LISTS.items()
        }
        roles = {
            name: Role[key.upper()] for key, names in stored["roles"].items() for name in names
        }
        return cls(roles, dict(stored["orders"]), list(stored["categories"]), **details)

    def keep_only(self, columns: Collection[str]) -> list[str]:
        """Drop what needs another column, and name those that were in use."""
        lost = [x for x, role in self.roles.items() if x not in columns and role != Role.UNUSED]
        self.roles = {name: role for name, role in self.roles.items() if name in columns}
        for details in map(self.details, _LISTS):
            lost += [name for each in details for name in each.columns() if name not in columns]
            details[:] = [x for x in details if all(name in columns for name in x.columns())]
        return list(dict.fromkeys(lost))
