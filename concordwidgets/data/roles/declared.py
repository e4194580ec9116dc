"""How users say what their columns mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import pandas as pd

from concordwidgets.data.cells.words import as_list
from concordwidgets.data.times import DAYS_IN

# A column's name, a Series (matched by label) or an array (matched by position).
Source: TypeAlias = Any
Repeats: TypeAlias = Literal["mean", "first", "last", "drop"]
MOST_TIME_COLUMNS = 5  # a longer list holds one column's values


@dataclass(frozen=True)
class TimeToEvent:
    """A censored outcome.

    Parameters
    ----------
    time : column or list of columns
        Time to the event or to censoring. With `start`, the date of either. Of several columns,
        such as days to death and days to the last visit, each subject's first filled one counts.
        But an event that has a column of its own is never dated from another.
    status : column
        What happened at `time`. Only 0/1 and true/false need no `event`.
    event : code or list of codes, optional
        The status of the event. A code that is neither this nor `competing` is a censoring.
    competing : code, TimeToEvent or list of them, optional
        Events after which the event can no longer happen: codes of `status`, or events with their
        own columns, as in ``competing=cw.TimeToEvent("futime", "death")``.
    also : TimeToEvent or list of them, optional
        Further events that count as the event, as death does in "relapse or death". The first to
        happen counts. Further events take `start`, `unit` and `dayfirst` from this one.
    late_events : {"count", "censor"}, optional
        What becomes of an event after follow-up for another has ended, such as a death years after
        the last check for relapse. By default it counts, with a warning.
    censored : code or list of codes, optional
        The status of a censoring. If given, any code that was not named is an error.
        The code "" stands for an empty cell.
    start : column, optional
        The date from which time is counted.
    entry : column, optional
        When each subject came under observation, on the scale of `time`: the age at enrolment if
        `time` is the age at exit. With `start`, it is a date too.
    unit : {"hours", "days", "weeks", "months", "years"}, optional
        The unit that plain numbers are in, or that dates and durations are turned into (days by
        default). A year has 365.25 days and twelve equal months.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February. Needed only where the dates themselves do not tell.
    """

    time: Source
    status: Source
    event: Any = None
    competing: Any = None
    _: KW_ONLY
    also: Any = None
    late_events: Literal["count", "censor"] | None = None
    censored: Any = None
    start: Source = None
    entry: Source = None
    unit: Literal["hours", "days", "weeks", "months", "years"] | None = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        if self.unit is not None and self.unit not in DAYS_IN:
            raise ValueError(f"unit must be one of {', '.join(DAYS_IN)}, not {self.unit!r}.")
        if self.late_events not in (None, "count", "censor"):
            raise ValueError(f"late_events must be 'count' or 'censor', not {self.late_events!r}.")
        if len(self.further("also")) < len(as_list(self.also)):
            raise TypeError("also takes a cw.TimeToEvent. For several codes, write event=[1, 2].")
        for each in (*self.further("also"), *self.further("competing")):
            if each.entry is not None or each.further("also") or each.further("competing"):
                raise ValueError("Give the entry and all further events to the outer TimeToEvent.")

    def further(self, option: Literal["also", "competing"]) -> list["TimeToEvent"]:
        """The events of that option that have their own columns."""
        return [each for each in as_list(getattr(self, option)) if isinstance(each, TimeToEvent)]

    def competing_codes(self) -> list[Any]:
        """The competing events that are codes of `status`."""
        return [each for each in as_list(self.competing) if not isinstance(each, TimeToEvent)]

    def time_columns(self) -> list[Source]:
        """The one or several sources of the time. A list of numbers is one column's values."""

        def is_column(each: Any) -> bool:
            is_name = isinstance(each, str) and not re.fullmatch(r"[\d.]+", each)
            return is_name or isinstance(each, pd.Series)

        is_list = isinstance(self.time, list | tuple) and 0 < len(self.time) <= MOST_TIME_COLUMNS
        return list(self.time) if is_list and all(map(is_column, self.time)) else [self.time]


@dataclass(frozen=True)
class Censored:
    """A marker that is known, for some subjects, only to lie beyond a limit.

    Cells such as "<0.5" and ">100" are censored without it.

    Parameters
    ----------
    value : column
        The measurements.
    flag : column, optional
        True (1, yes) where the value is censored, or the signs "<" and ">".
    side : {"left", "right"}
        "left" if the true value is below the limit, "right" if above.
    limit : number or column, optional
        The limit. It replaces whatever was filled in where `flag` is true, and stands for
        words such as "<LOD" and "ND".
    """

    value: Source
    flag: Source = None
    side: Literal["left", "right"] = "left"
    limit: Any = None

    def __post_init__(self) -> None:
        if self.side not in ("left", "right"):
            raise ValueError(f"side must be 'left' or 'right', not {self.side!r}.")


@dataclass(frozen=True)
class Ordered:
    """An outcome, marker or covariate held as grades.

    Parameters
    ----------
    value : column
        The grades.
    levels : list
        Every grade, from the lowest to the highest. Letter case and outer spaces are ignored.
    """

    value: Source
    levels: Sequence[Any]


@dataclass(frozen=True)
class Categories:
    """A covariate whose codes name categories, such as centres 1, 2 and 3.

    Parameters
    ----------
    value : column
        The codes.
    labels : dict, optional
        A name for every code, in the order in which to show them. The first is the reference, and
        codes with the same name are merged.
    """

    value: Source
    labels: Mapping[Any, Any] | None = None


@dataclass(frozen=True)
class Classes:
    """A covariate cut into ordered classes, such as "<50", "50 to <65" and "≥65".

    Parameters
    ----------
    value : column
        The numbers.
    cuts : list of numbers, or int
        The values at which a new class starts, or how many classes of about equal size to make.
    """

    value: Source
    cuts: Sequence[float] | int


@dataclass(frozen=True)
class Survey:
    """The design of a sample survey, which every analysis of the dataset then follows.

    Build the dataset from the survey's whole table and choose subgroups afterwards, so that they
    are analysed as domains.

    Parameters
    ----------
    weights : column, optional
        The sampling weights. A subject with a weight of 0 is outside the sample.
    strata : column, optional
        The sampling strata, each of which needs two or more units.
    psu : column, optional
        The primary sampling units, nested in the strata. By default each subject is one.
    marker_weights : dict, optional
        For each marker that was measured on a subsample, the column of its own weights.
    """

    weights: Source = None
    strata: Source = None
    psu: Source = None
    marker_weights: Mapping[str, Source] | None = None


@dataclass(frozen=True)
class Assays:
    """An assay table with one row for each sample, or a vendor's file, with its options.

    Parameters
    ----------
    table : path or DataFrame
        Use `read_table` first if the file needs other options.
    subject : str, optional
        The column of ids, if it is called neither as in the clinical table nor as in the format.
    below_lod : {"censor", "keep"}
        What becomes of the values that an Olink file reports at or below its limit of detection.
    qc_warnings : {"keep", "drop"}, optional
        What becomes of the values that Olink's quality control warns of. By default they are kept,
        and a warning counts them.
    join_on : str, optional
        The clinical column that holds the assays' ids, if those are not the subject ids.
    repeats : {"mean", "first", "last", "drop"}, optional
        What to do with several results for one subject. By default they are an error.
    """

    table: Any
    subject: str | None = None
    below_lod: Literal["censor", "keep"] = "censor"
    _: KW_ONLY
    join_on: str | None = None
    repeats: Repeats | None = None
    qc_warnings: Literal["keep", "drop"] | None = None


@dataclass(frozen=True)
class LongAssays:
    """An assay table with one row for each subject and marker.

    Parameters
    ----------
    table : path or DataFrame
        Use `read_table` first if the file needs options.
    biomarker : str
        The column that names the marker.
    value : str
        The column of results.
    subject : str, optional
        The column of subject ids, if it is not called as in the clinical table.
    flag, limit : str, optional
        The columns that mark a result as censored and give its lower limit, as in `Censored`.
    unit : str, optional
        The column of units, if it is not called "unit". A marker in two units is an error.
    join_on : str, optional
        The clinical column that holds the assays' ids, if those are not the subject ids.
    repeats : {"mean", "first", "last", "drop"}, optional
        What to do with several results for one subject. By default they are an error.
    """

    table: Any
    biomarker: str
    value: str
    subject: str | None = None
    flag: str | None = None
    limit: str | None = None
    unit: str | None = None
    _: KW_ONLY
    join_on: str | None = None
    repeats: Repeats | None = None


@dataclass(frozen=True)
class MarkersAsRows:
    """An assay table with one row for each marker and one column for each subject.

    Parameters
    ----------
    table : path or DataFrame
        Use `read_table` first if the file needs options.
    biomarker : str, optional
        The column that names the marker; by default the first, or a DataFrame's text index.
    join_on : str, optional
        The clinical column that holds the assays' ids, if those are not the subject ids.
    repeats : {"mean", "first", "last", "drop"}, optional
        What to do with several results for one subject. By default they are an error.
    """

    table: Any
    biomarker: str | None = None
    _: KW_ONLY
    join_on: str | None = None
    repeats: Repeats | None = None
