"""A table whose columns are being given their roles, starting from a guess."""

import copy
from functools import cache
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from concordwidgets.data.cells.words import MISSING, key
from concordwidgets.data.roles import guesses
from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.model.jobs import collect_warnings
from concordwidgets.widgets.model.subgroups import category_counts
from concordwidgets.widgets.tabs.data.choices import Choices, Detail, Endpoint, Limit, Recoding
from concordwidgets.widgets.tabs.data.files import File, plain_frame
from concordwidgets.widgets.tabs.data.summary import preview


class Draft:
    """`choices` holds all that was decided, and these methods keep its parts in step."""

    def __init__(self, file: File) -> None:
        with collect_warnings() as self.warnings:
            read = file.read()
        self.file, self.reading = file, dict(file.reading)
        self.own, self.value_labels = plain_frame(read), read.value_labels
        for name, values in self.own.select_dtypes(["object", "string"]).items():
            # As for the dataset, so that "[Not Available]" is not offered as a grade or a status.
            if absent := [x for x in values.dropna().unique() if key(x) in MISSING]:
                self.own[name] = values.mask(values.isin(absent))
        self.choices = Choices(guesses.guess_roles(self.own, read.vendor))
        self._lent: dict[str, Role] = {}  # the earlier role of each column that a menu has taken
        self._use_table(self.own)
        self._suggest_details()

    def _use_table(self, table: pd.DataFrame) -> None:
        self.table, self.missing = table, table.isna().sum().to_dict()
        self.preview = preview(table, self.missing)
        # A column's values with their counts; empty if they are too many to be codes.
        self.codes = cache(lambda column: category_counts(table[column], guesses.MOST_CODES))
        others = (name for name, role in self.roles.items() if role != Role.BIOMARKER)
        self.dates = [name for name in others if guesses.are_dates(table[name])]

    def _suggest_details(self) -> None:
        """Suggest one subject id, and limits and outcomes, from each column's likely role."""
        choices = self.choices
        if subject := guesses.guess_subject_id(self.own, self.having(Role.SUBJECT)):
            self.assign([subject], Role.SUBJECT)
            # A subject may have a row for each treatment. Without those columns they count once.
            within = self.own.groupby(subject)[self.having(Role.COVARIATE)].nunique().max()
            self.assign([name for name, values in within.items() if values > 1], Role.UNUSED)
        self._suggest_flags(self.having(Role.BIOMARKER))
        if not (self.having(Role.TIME) and self.having(Role.STATUS)):
            self.assign(self.having(Role.TIME) + self.having(Role.STATUS), Role.COVARIATE)
        self._pair_times_and_statuses()
        if any(each.time for each in choices.endpoints):  # Most others in words are no outcomes.
            alone = [each.status for each in choices.endpoints if each.status and not each.time]
            self.assign([name for name in alone if not self.holds_numbers(name)], Role.COVARIATE)
        if all(each.time for each in choices.endpoints):
            self.assign(choices.unclaimed(Role.TIME), Role.COVARIATE)

    @property
    def roles(self) -> dict[str, Role]:
        return self.choices.roles

    def having(self, role: Role) -> list[str]:
        return self.choices.having(role)

    def attach(self, assays: pd.DataFrame | None, all_markers: bool = False) -> None:
        """Put the joined columns of an assay file after the table's own, in place of any before."""
        table = self.own
        if assays is not None:
            assays = assays.drop(columns=table.columns, errors="ignore").set_axis(table.index)
            table = pd.concat([table, assays], axis=1)
        new = [name for name in table.columns if name not in self.roles]
        self.choices.keep_only(set(table.columns))
        roles = (
            dict.fromkeys(new, Role.BIOMARKER) if all_markers else guesses.guess_roles(table[new])
        )
        roles |= {
            name: Role.UNUSED
            for name in new
            if roles[name] in (Role.TIME, Role.STATUS, Role.SUBJECT)
        }
        roles |= self.roles
        self.choices.roles = {name: roles[name] for name in table.columns}
        self._use_table(table)
        self._suggest_flags([name for name in new if roles[name] == Role.BIOMARKER])

    def adopt(self, earlier: Choices) -> list[str]:
        """Take over choices that were made before. Returns what could not be kept, in words."""
        self.choices = choices = copy.deepcopy(earlier)
        lost = [f"the column {name}" for name in choices.keep_only(set(self.table.columns))]
        # A new column joins no analysis unasked.
        choices.roles = {name: choices.roles.get(name, Role.UNUSED) for name in self.table.columns}
        for each in choices.endpoints:
            gone = each.keep_only(self.codes(each.status) if each.status else ())
            lost += [f"the code {code} of {each.status}" for code in gone]
        return lost

    def holds_numbers(self, column: str) -> bool:
        return is_numeric_dtype(self.table[column])

    def may_hold_dates(self, column: str) -> bool:
        values = self.table[column]
        return not self.holds_numbers(column) or bool(values.min() >= guesses.LOWEST_DATE)

    def assign(self, columns: list[str], role: Role) -> None:
        """Give these columns a role, and keep the outcomes and limits in step."""
        choices = self.choices
        if role == Role.SUBJECT:
            if len(columns) > 1:
                raise ValueError("Only one column can be the subject id.")
            self.roles.update(dict.fromkeys(self.having(Role.SUBJECT), Role.UNUSED))
        changed = [name for name in columns if self.roles[name] != role]
        self.roles.update(dict.fromkeys(changed, role))
        self._lent = {name: own for name, own in self._lent.items() if name not in changed}

        choices.endpoints = [each for each in choices.endpoints if each.status not in changed]
        for each in choices.endpoints:
            each.time, each.other_time = (
                None if name in changed else name for name in (each.time, each.other_time)
            )
        if role in (Role.TIME, Role.STATUS):
            self._pair_times_and_statuses()

        for limit in list(choices.limits):
            lost_marker = limit.marker is not None and self.roles[limit.marker] != Role.BIOMARKER
            if lost_marker or (limit.flag is not None and self.roles[limit.flag] != Role.FLAG):
                self.remove(limit)
        choices.recodings = [each for each in choices.recodings if each.column not in changed]
        if role == Role.BIOMARKER:
            self._suggest_flags(changed)
        if role == Role.FLAG:
            choices.limits += [_guess_limit(flag, self.having(Role.BIOMARKER)) for flag in changed]

    # The details

    def add(self, kind: type[Detail]) -> Any:
        self.choices.details(kind).append(detail := kind())
        return detail

    def remove(self, detail: Detail) -> None:
        for name in detail.column_fields():
            self.choose(detail, name, None)
        self.choices.details(type(detail)).remove(detail)
        if not self.choices.sampling and self.choices.subsamples:
            self.remove(self.choices.subsamples[0])

    def choose(self, detail: Detail, name: str, column: str | None) -> None:
        """Put a column in a detail's field, and lend it the role that it needs there.

        The column before it, which arrow keys may only have passed, gets its own role back.
        """
        if isinstance(detail, Endpoint) and column is not None:
            self._suggest_for(detail, name, column)
        if isinstance(detail, Recoding) and column != detail.column:
            detail.first, detail.names = [], {}
        old, role = getattr(detail, name), detail.column_fields()[name]
        setattr(detail, name, column)
        if role is None:
            return
        if old in self.choices.unclaimed(role, type(detail)):
            self.roles[old] = self._lent.pop(old, Role.UNUSED)
        if column is None or self.roles[column] == role:
            return
        # A column of the survey's design may stay a covariate, but is no marker.
        if role != Role.UNUSED or self.roles[column] == Role.BIOMARKER:
            self._lent[column], self.roles[column] = self.roles[column], role

    def add_dated_endpoint(self) -> None:
        """Add follow-up from the first column of dates to the last, for the user to check."""
        waiting = [each for each in self.choices.endpoints if not each.time]
        endpoint = waiting[0] if waiting else self.add(Endpoint)
        endpoint.start = self.dates[0]
        self.choose(endpoint, "time", self.dates[-1])
        named = [
            x for x in self.having(Role.COVARIATE) if guesses.is_named_status(x) and self.codes(x)
        ]
        if endpoint.status is None and len(named) == 1:
            self.choose(endpoint, "status", named[0])

    def _suggest_for(self, endpoint: Endpoint, name: str, column: str) -> None:
        """What a new time says of the unit, and a new status of the name and the codes."""
        if name == "time":
            endpoint.unit = guesses.guess_time_unit(column) or endpoint.unit
        elif name == "status":
            if endpoint.name in ("", endpoint.status):
                title = str(column)
                while title in (each.name for each in self.choices.endpoints):
                    title += " again"
                self.choices.rename(endpoint, title)
            endpoint.event = guesses.guess_event_codes(column, list(self.codes(column)))
            endpoint.competing, endpoint.censored = [], []

    def _pair_times_and_statuses(self) -> None:
        """Give each status a time to event of its own, with the time that seems to go with it."""
        unclaimed = self.choices.unclaimed
        for status in unclaimed(Role.STATUS):
            self.choose(self.add(Endpoint), "status", status)
        undecided = {x.status: x for x in self.choices.endpoints if x.status and not x.time}
        for status in list(undecided):
            if both := guesses.find_split_time(self.table, status, unclaimed(Role.TIME)):
                self.choose(endpoint := undecided.pop(status), "time", both[0])
                self.choose(endpoint, "other_time", both[1])
        for status, time in guesses.pair_times(list(undecided), unclaimed(Role.TIME)).items():
            self.choose(undecided[status], "time", time)

    def _suggest_flags(self, markers: list[str]) -> None:
        for flag, role in self.roles.items():
            if role in (Role.COVARIATE, Role.STATUS, Role.UNUSED) and guesses.is_named_flag(flag):
                limit = _guess_limit(flag, markers)
                taken = {None, *(each.marker for each in self.choices.limits)}
                used = role == Role.STATUS and flag not in self.choices.unclaimed(Role.STATUS)
                if limit.marker not in taken and not used and 0 < len(self.codes(flag)) <= 2:
                    self.roles[flag] = Role.FLAG
                    self.choices.limits.append(limit)


def _guess_limit(flag: str, markers: list[str]) -> Limit:
    marker, side = guesses.guess_flagged_marker(flag, markers)
    return Limit(marker, flag, side)
