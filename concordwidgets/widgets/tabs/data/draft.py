"""A table whose columns are being given their roles, starting from a guess."""

import copy
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from concordwidgets.data.cells.words import MISSING, key
from concordwidgets.widgets.model import subgroups
from concordwidgets.widgets.model.quiet import heard
from concordwidgets.widgets.tabs.data import guesses
from concordwidgets.widgets.tabs.data.choices import (
    BIOMARKER,
    COVARIATE,
    EMPTY,
    FLAG,
    MEANINGS,
    STATUS,
    SUBJECT,
    TIME,
    UNUSED,
    Choices,
    Endpoint,
    Limit,
)
from concordwidgets.widgets.tabs.data.files import File


class Draft:
    """`choices` holds all that was decided, and these methods keep its parts in step."""

    def __init__(self, file: File) -> None:
        with heard() as self.warnings:
            self.own = file.read()
        self.file, self.reading = file, dict(file.reading)
        self.value_labels = self.own.attrs.get("value_labels", {})
        vendor = self.own.attrs.get("vendor")
        self.own.attrs = {}  # pandas would copy them for every column
        for name, values in self.own.select_dtypes(["object", "string"]).items():
            # As for the dataset, so that "[Not Available]" is not offered as a grade or a status.
            if absent := [x for x in values.dropna().unique() if key(x) in MISSING]:
                self.own[name] = values.mask(values.isin(absent))
        self.choices = choices = Choices()
        self._lent: dict[str, str] = {}
        if vendor:  # whose format says which columns are markers
            told = {
                name: guesses.role(name, self.own[name])
                for name in vendor["annotations"]
                if name in self.own
            }
            told = {name: COVARIATE if role == BIOMARKER else role for name, role in told.items()}
            told = {name: UNUSED if role == SUBJECT else role for name, role in told.items()}
            choices.roles = (
                dict.fromkeys(self.own.columns, BIOMARKER) | told | {vendor["subject"]: SUBJECT}
            )
        self._take(self.own)
        if subject := guesses.subject_id(self.own, self.having(SUBJECT)):
            self.assign([subject], SUBJECT)
            # A subject may have a row for each treatment. Without those columns they count once.
            within = self.own.groupby(subject)[self.having(COVARIATE)].nunique().max()
            self.assign([name for name, values in within.items() if values > 1], UNUSED)
        self._suggest_flags(self.having(BIOMARKER))
        if not (self.having(TIME) and self.having(STATUS)):
            self.assign(self.having(TIME) + self.having(STATUS), COVARIATE)
        self._pair()
        if any(each.time for each in choices.endpoints):  # Most others in words are no outcomes.
            alone = [each.status for each in choices.endpoints if each.status and not each.time]
            self.assign([name for name in alone if not self.holds_numbers(name)], COVARIATE)
        if all(each.time for each in choices.endpoints):
            self.assign(self.unpaired(TIME), COVARIATE)

    def _take(self, table: pd.DataFrame) -> None:
        self.table, self.missing = table, table.isna().sum().to_dict()
        self._codes: dict[str, dict[Any, int]] = {}
        self._dates: list[str] | None = None
        known = self.roles
        self.choices.roles = {x: known.get(x) or guesses.role(x, table[x]) for x in table.columns}

    @property
    def roles(self) -> dict[str, str]:
        return self.choices.roles

    def having(self, role: str) -> list[str]:
        return self.choices.having(role)

    def attach(self, assays: pd.DataFrame | None, all_markers: bool = False) -> None:
        """Put the joined columns of an assay file after the table's own, in place of any before."""
        table = self.own
        if assays is not None:
            assays = assays.drop(columns=table.columns, errors="ignore").set_axis(table.index)
            table = pd.concat([table, assays], axis=1)
        new = [name for name in table.columns if name not in self.roles]
        self.choices.keep_only(set(table.columns))
        self.roles.update(dict.fromkeys(new if all_markers else (), BIOMARKER))
        self._take(table)
        self.roles.update({x: UNUSED for x in new if self.roles[x] in (TIME, STATUS, SUBJECT)})
        self._suggest_flags([name for name in new if self.roles[name] == BIOMARKER])

    def adopt(self, earlier: Choices) -> list[str]:
        """Take over choices that were made before. Returns what could not be kept, in words."""
        self.choices = choices = copy.deepcopy(earlier)
        lost = [f"the column {name}" for name in choices.keep_only(set(self.table.columns))]
        new = [name for name in self.table.columns if name not in choices.roles]
        # A new column joins no analysis unasked.
        self.roles.update(dict.fromkeys(new, UNUSED))
        self._take(self.table)
        for each in choices.endpoints:
            codes = {EMPTY, *(self.codes(each.status) if each.status else ())}
            for meaning in MEANINGS:
                ticked = getattr(each, meaning)
                lost += [f"the code {x} of {each.status}" for x in ticked if x not in codes]
                setattr(each, meaning, [code for code in ticked if code in codes])
        return lost

    def codes(self, column: str) -> dict[Any, int]:
        """A column's values with their counts; empty if they are too many to be codes."""
        if column not in self._codes:
            self._codes[column] = subgroups.category_counts(self.table[column], guesses.MOST_CODES)
        return self._codes[column]

    def holds_numbers(self, column: str) -> bool:
        return is_numeric_dtype(self.table[column])

    def dates(self) -> list[str]:
        if self._dates is None:
            self._dates = [
                x
                for x, role in self.roles.items()
                if role != BIOMARKER and guesses.are_dates(self.table[x])
            ]
        return self._dates

    def may_hold_dates(self, column: str) -> bool:
        values = self.table[column]
        return not self.holds_numbers(column) or bool(values.min() >= guesses.LOWEST_DATE)

    def assign(self, columns: list[str], role: str) -> None:
        """Give these columns a role, and keep the outcomes and limits in step."""
        choices = self.choices
        if role == SUBJECT:
            if len(columns) > 1:
                raise ValueError("Only one column can be the subject id.")
            self.roles.update(dict.fromkeys(self.having(SUBJECT), UNUSED))
        changed = [name for name in columns if self.roles[name] != role]
        self.roles.update(dict.fromkeys(changed, role))
        self._lent = {name: own for name, own in self._lent.items() if name not in changed}

        choices.endpoints = [each for each in choices.endpoints if each.status not in changed]
        for each in choices.endpoints:
            each.time, each.other_time = (
                None if name in changed else name for name in (each.time, each.other_time)
            )
        if role in (TIME, STATUS):
            self._pair()

        for limit in list(choices.limits):
            lost_marker = limit.marker is not None and self.roles[limit.marker] != BIOMARKER
            if lost_marker or (limit.flag is not None and self.roles[limit.flag] != FLAG):
                self.remove_limit(limit)
        if role == BIOMARKER:
            self._suggest_flags(changed)
        if role == FLAG:
            choices.limits += [guesses.limit(flag, self.having(BIOMARKER)) for flag in changed]

    # Times to event

    def unpaired(self, role: str) -> list[str]:
        used = {name for each in self.choices.endpoints for name in each.columns()}
        return [name for name in self.having(role) if name not in used]

    def _pair(self) -> None:
        for status in self.unpaired(STATUS):
            self.choose_status(self.add_endpoint(), status)
        undecided = {x.status: x for x in self.choices.endpoints if x.status and not x.time}
        for status in list(undecided):
            if both := guesses.split_time(self.table, status, self.unpaired(TIME)):
                self.choose_time(endpoint := undecided.pop(status), "time", both[0])
                self.choose_time(endpoint, "other_time", both[1])
        for status, time in guesses.times_of(list(undecided), self.unpaired(TIME)).items():
            self.choose_time(undecided[status], "time", time)

    def add_endpoint(self) -> Endpoint:
        self.choices.endpoints.append(endpoint := Endpoint())
        return endpoint

    def add_dated_endpoint(self) -> None:
        """From the first column of dates to the last, for the user to check in the form."""
        waiting = [each for each in self.choices.endpoints if not each.time]
        endpoint = waiting[0] if waiting else self.add_endpoint()
        endpoint.start = self.dates()[0]
        self.choose_time(endpoint, "time", self.dates()[-1])
        named = [x for x in self.having(COVARIATE) if guesses.is_named_status(x) and self.codes(x)]
        if endpoint.status is None and len(named) == 1:
            self.choose_status(endpoint, named[0])

    def choose_time(self, endpoint: Endpoint, which: str, time: str | None) -> None:
        self._replace(endpoint, which, time, TIME)
        if which == "time" and time is not None:
            endpoint.unit = guesses.unit(time) or endpoint.unit

    def choose_status(self, endpoint: Endpoint, status: str) -> None:
        if endpoint.name in ("", endpoint.status):
            name = str(status)
            while name in (each.name for each in self.choices.endpoints):
                name += " again"
            endpoint.name = name
        self._replace(endpoint, "status", status, STATUS)
        endpoint.event = guesses.event_codes(status, list(self.codes(status)))
        endpoint.competing, endpoint.censored = [], []

    def remove_endpoint(self, endpoint: Endpoint) -> None:
        for which, role in (("time", TIME), ("other_time", TIME), ("status", STATUS)):
            self._replace(endpoint, which, None, role)
        self.choices.endpoints = [each for each in self.choices.endpoints if each is not endpoint]

    def _replace(self, endpoint: Endpoint, which: str, column: str | None, role: str) -> None:
        old = getattr(endpoint, which)
        setattr(endpoint, which, column)
        self.lend(column, role, instead_of=old if old in self.unpaired(role) else None)

    def lend(self, column: str | None, role: str, instead_of: str | None) -> None:
        """Give a menu's column its role, and the one before it, which arrows may pass, its own."""
        if instead_of is not None:
            self.roles[instead_of] = self._lent.pop(instead_of, UNUSED)
        if column is not None and self.roles[column] != role:
            self._lent[column], self.roles[column] = self.roles[column], role

    # Detection limits

    def remove_limit(self, limit: Limit) -> None:
        self.choices.limits = [each for each in self.choices.limits if each is not limit]
        self.choose_flag(limit, None)

    def choose_flag(self, limit: Limit, flag: str | None) -> None:
        old, limit.flag = limit.flag, flag
        free = old and self.roles[old] == FLAG and all(x.flag != old for x in self.choices.limits)
        self.lend(flag, FLAG, instead_of=old if free else None)

    def _suggest_flags(self, markers: list[str]) -> None:
        for flag, role in self.roles.items():
            if role in (COVARIATE, STATUS, UNUSED) and guesses.is_named_flag(flag):
                limit = guesses.limit(flag, markers)
                taken = {None, *(each.marker for each in self.choices.limits)}
                used = role == STATUS and flag not in self.unpaired(STATUS)
                if limit.marker not in taken and not used and 0 < len(self.codes(flag)) <= 2:
                    self.roles[flag] = FLAG
                    self.choices.limits.append(limit)
