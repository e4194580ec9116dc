"""`describe`: the subjects of a study, as the first table of a paper gives them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive import classes
from concordwidgets.analysis.descriptive.classes import FEW_VALUES, FEWEST_DESCRIBED
from concordwidgets.analysis.descriptive.grouping import NOT_KNOWN, groups_of
from concordwidgets.analysis.descriptive.markers import Marker, each_marker
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.analysis.provenance import Provenance
from concordwidgets.analysis.subjects import records_subjects
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.imputed import observed_data
from concordwidgets.data.messages import as_entered, unknown
from concordwidgets.data.times import time_units
from concordwidgets.engine.descriptive.balance import standardised_difference
from concordwidgets.engine.descriptive.quantiles import quantiles
from concordwidgets.engine.survival.kaplan_meier import reverse_kaplan_meier
from concordwidgets.runtime.errors import InputError, Remedy
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

EVERYONE, POOLED = "All subjects", "(other)"
BIOMARKER, COVARIATE, CATEGORY = "biomarker", "covariate", "category"
COUNTS = ("n", "missing", "below_limit", "above_limit", "events", "competing", "censored")
QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}
SHARES = ("share", "below_limit_share", "above_limit_share", "events_share", "competing_share")
NUMBERS = ("median_follow_up", "min", "max", *QUARTILES, *SHARES)
DIFFERENCE = "standardised_difference"
LABELS = ("variable", "category", "unit")
MOST_LABELS, MOST_IF_ASKED = 12, 60

Row = dict[str, Any]


@records_subjects()
def describe(
    data: xr.Dataset,
    by: Hashable | None = None,
    *,
    groups: int = 3,
    cuts: Sequence[float] | None = None,
    weights: str | None = None,
    cluster: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] = (),
    differences: bool = False,
) -> pd.DataFrame:
    """Summarise every marker, outcome and covariate. `table` with `journal=True` gives Table 1.

    Parameters
    ----------
    data : xarray.Dataset
        From `dataset`. A subject with no marker and no outcome, as after `where`, or with a weight
        of zero, is not counted.
    by : name, optional
        A covariate, outcome or marker whose groups are described beside all subjects.
    groups, cuts
        How a measurement in `by` is cut, as in `survival`.
    weights, cluster
        As in `compare`. They get no rows, and clusters change no number here. A survey's design is
        used without being named.
    categorical : name or list of names
        Covariates to list by category: numbers with over six values, or text with over twelve.
    differences : bool
        With `by`, add each variable's standardised difference between the groups.

    Returns
    -------
    pandas.DataFrame
        A row for each marker, outcome, covariate and category, in that order, by name or with `by`
        by group and name. Counts are of subjects, and all else is weighted.

        - `kind`: "biomarker", "time to event", "uncensored", "covariate" or "category";
        - `n`, `missing`: subjects with and without a value;
        - `below_limit`, `above_limit`: censored values of a marker, which are among its `n`;
        - `events`, `competing`, `censored`: how the times to event ended;
        - `median_follow_up`: the median time to censoring, in the outcome's `unit`;
        - `min`, `max`: the range of the values, limits and times as recorded;
        - `q1`, `median`, `q3`: -inf under the lowest limit, and inf over the highest;
        - `share`: that of a `category` among those who have its `variable`; likewise
          `below_limit_share`, `above_limit_share`, `events_share` and `competing_share`;
        - `standardised_difference`, if asked for: the largest between two groups, in the rows of
          all subjects. A time to event and a marker with limits have none.

    Notes
    -----
    Quantiles invert the weighted distribution function, which is the Kaplan-Meier curve where
    values are beyond a limit. Follow-up is by the reverse Kaplan-Meier method, and counts from
    entry. A group or quartiles need five subjects, and a category two. `min` and `max` are single
    subjects' values, so journal tables and reports leave them out. If one to four subjects are in
    no group shown, they are left out of all subjects too, or a subtraction would reveal them.

    References
    ----------
    Hyndman and Fan (1996), The American Statistician 50, 361-365, definition 2. Schemper and Smith
    (1996), Controlled Clinical Trials 17, 343-346. Yang and Dalton (2012), SAS Global Forum, 335.
    """
    data = layout.validate(observed_data(data))
    sample = Described(data, _find_observed_subjects(data), weights, cluster)
    members, weight = {EVERYONE: sample.present}, sample.sampling().weight
    if by is not None:
        members = groups_of(data, by, sample, groups, cuts)
        shown = np.any(list(members.values()), axis=0)
        few_hidden = np.count_nonzero(sample.present & ~shown) < FEWEST_DESCRIBED
        members = {EVERYONE: shown if few_hidden else sample.present, **members}
    elif differences:
        raise InputError("Differences need groups.", Remedy("name the groups' column", "by"))

    def describe_marker(marker: Marker) -> list[Row]:
        own_weight = sample.sampling(marker.name).weight
        return list(_Column(marker.name, members, own_weight, differences).marker(marker))

    rows = [row for some in each_marker(data, describe_marker) for row in some]
    for k, name in enumerate(data["outcome"].values):
        rows += _Column(name, members, weight, differences).outcome(data, k)
    names, categorical = layout.covariate_names(data), as_list(categorical)
    if strange := [name for name in categorical if name not in names]:
        raise unknown("covariate", strange[0], names)
    told = {*data["biomarker"].values, *data["outcome"].values, *sample.columns}
    for name in (name for name in names if name not in told):
        rows += _Column(name, members, weight, differences).covariate(data, name in categorical)

    place = {group: k for k, group in enumerate(members)}
    rows.sort(key=lambda row: (place[row["group"]], row["kind"] == CATEGORY))
    numbers = [*NUMBERS, DIFFERENCE] if differences else NUMBERS
    table = pd.DataFrame(rows, columns=["group", "name", "kind", *COUNTS, *numbers, *LABELS])
    table = table.astype(dict.fromkeys(COUNTS, "Int64") | dict.fromkeys(numbers, float))
    table[list(LABELS)] = table[list(LABELS)].astype(object).fillna("")
    table = table.set_index(["group", "name"])
    table = table.droplevel("group") if by is None else table
    by_name = [] if by is None else [as_entered(by)]
    table.attrs = Provenance(analysis="describe", by=by_name, **sample.recorded).attrs()
    return table


def _find_observed_subjects(data: xr.Dataset) -> np.ndarray:
    """The subjects who have an outcome or a marker."""
    observed = ~np.isnan(data.variables["response"].values).all(axis=1)
    if not observed.all():
        observed |= data.variables["marker"].notnull().any("biomarker").values
    return observed


@dataclass(frozen=True)
class _Column:
    """Makes the rows of one variable, for each group."""

    name: Hashable
    members: dict[str, np.ndarray]
    weight: np.ndarray | None
    differences: bool

    def marker(self, marker: Marker) -> Iterator[Row]:
        values, sides = marker.values, marker.sides
        for row, used in self._rows(BIOMARKER, values, values if sides is None else None):
            if sides is None:
                row |= {"below_limit": 0, "above_limit": 0}
            else:
                row |= self._count("below_limit", sides < 0, used)
                row |= self._count("above_limit", sides > 0, used)
            yield row | self._spread(values, used, sides)
        if sides is None:
            yield from self._categories(classes.few_values(values, 2))

    def outcome(self, data: xr.Dataset, k: int) -> Iterator[Row]:
        response, status = (data.variables[name].values[:, k] for name in ("response", "event"))
        if (kind := data["kind"].values[k]) != layout.TIME_TO_EVENT:
            levels = classes.outcome_levels(data, k)
            for row, used in self._rows(kind, response, response if levels is None else levels):
                yield row | self._spread(response, used)
            yield from self._categories(levels)
            return
        entry, censored = layout.entry_times(data)[k], status == CENSORED
        followed = response if entry is None else response - entry
        for row, used in self._rows(kind, response):
            yield row | {
                **_range(response[used]),
                **self._count("events", status == EVENT, used),
                **self._count("competing", status == COMPETING, used),
                "censored": np.count_nonzero(censored & used),
                "median_follow_up": self._median_follow_up(followed, censored, used),
                "unit": time_units(data)[k],
            }

    def covariate(self, data: xr.Dataset, categorical: bool) -> Iterator[Row]:
        values, levels = layout.covariate(data, str(self.name)), None
        if numeric := values.dtype.kind in "fiu" and not categorical:
            levels = classes.few_values(values)
        elif values.dtype.kind not in "mM":
            levels = layout.categories(data, str(self.name))
        compared = values if numeric and levels is None else levels
        for row, used in self._rows(COVARIATE, values, compared):
            yield row | self._spread(values, used) if numeric and levels is None else row
        yield from self._categories(levels, MOST_IF_ASKED if categorical else MOST_LABELS)

    def _rows(
        self, kind: str, values: Any, compared: Any = None
    ) -> Iterator[tuple[Row, np.ndarray]]:
        """Each group's row with its counts, and those of its members who have a value.

        The standardised difference is that of the numbers or categories in `compared`.
        """
        known = ~pd.isna(values) if self.weight is None else ~pd.isna(values) & (self.weight > 0)
        for group, members in self.members.items():
            n = np.count_nonzero(used := members & known)
            row = {"group": group, "name": self.name, "kind": kind, "variable": self.name}
            if self.differences and compared is not None and group == EVERYONE:
                row[DIFFERENCE] = self._difference(compared, known)
            yield row | {"n": n, "missing": np.count_nonzero(members) - n}, used

    def _difference(self, values: np.ndarray | pd.Categorical, known: np.ndarray) -> float:
        groups = [
            m & known for name, m in self.members.items() if name not in (EVERYONE, NOT_KNOWN)
        ]
        weight = np.ones(len(known)) if self.weight is None else self.weight
        if not isinstance(values, pd.Categorical):
            return standardised_difference(values[None].astype(float), groups, weight, sample=True)
        if len(values.categories) > MOST_IF_ASKED:
            return np.nan
        indicators = values.codes == np.arange(1, len(values.categories))[:, None]
        return standardised_difference(indicators.astype(float), groups, weight, sample=False)

    def _categories(self, levels: pd.Categorical | None, most: int = MOST_LABELS) -> Iterator[Row]:
        """A label that one subject alone has is pooled, and a column of ids or pairs has none."""
        if levels is None:
            return
        everyone = levels.codes[self.members[EVERYONE]]
        sizes = np.bincount(everyone[everyone >= 0], minlength=len(levels.categories))
        if np.count_nonzero(sizes) > min(most, max(sizes.sum() / FEWEST_DESCRIBED, FEW_VALUES)):
            return
        shown = {str(as_entered(levels.categories[k])): [k] for k in np.flatnonzero(sizes > 1)}
        if (sizes == 1).any():
            shown[POOLED] = list(np.flatnonzero(sizes == 1))
        for row, used in self._rows(CATEGORY, levels):
            for label, codes in shown.items():
                n, share = self._count("n", np.isin(levels.codes, codes), used).values()
                own = {"name": f"{self.name} = {label}", "category": label}
                yield row | own | {"n": n, "share": share, "missing": None}

    def _weights(self, used: np.ndarray) -> np.ndarray | None:
        return None if self.weight is None else self.weight[used]

    def _count(self, name: str, chosen: np.ndarray, used: np.ndarray) -> Row:
        share = np.average(chosen[used], weights=self._weights(used)) if used.any() else np.nan
        return {name: np.count_nonzero(chosen & used), f"{name}_share": share}

    def _spread(self, values: np.ndarray, used: np.ndarray, sides: np.ndarray | None = None) -> Row:
        if not used.all():
            values, sides = values[used], None if sides is None else sides[used]
        if len(values) < FEWEST_DESCRIBED:
            return _range(values)
        found = quantiles(values, list(QUARTILES.values()), self._weights(used), sides)
        return _range(values) | dict(zip(QUARTILES, found, strict=True))

    def _median_follow_up(self, time: np.ndarray, censored: np.ndarray, used: np.ndarray) -> float:
        weight = np.ones(len(used)) if self.weight is None else self.weight
        times, followed = reverse_kaplan_meier(time[used], censored[used], weight[used])
        return float(next(iter(times[followed <= 0.5 + 1e-12]), np.nan))


def _range(values: np.ndarray) -> Row:
    return {"min": as_entered(values.min()), "max": as_entered(values.max())} if len(values) else {}
