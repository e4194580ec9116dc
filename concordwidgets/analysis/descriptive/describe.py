"""`describe`: the subjects of a study, as the first table of a paper gives them."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive import columns
from concordwidgets.analysis.descriptive.columns import FEW_VALUES, FEWEST, Marker
from concordwidgets.analysis.descriptive.grouping import groups_of
from concordwidgets.analysis.descriptive.sample import Described
from concordwidgets.analysis.provenance import Provenance
from concordwidgets.data import layout
from concordwidgets.data.cells.words import as_list
from concordwidgets.data.messages import plain, unknown
from concordwidgets.data.times import time_units
from concordwidgets.engine.descriptive.quantiles import quantiles
from concordwidgets.engine.survival.kaplan_meier import kaplan_meier
from concordwidgets.runtime.status import CENSORED, COMPETING, EVENT

EVERYONE, POOLED = "All subjects", "(other)"
BIOMARKER, COVARIATE, CATEGORY = "biomarker", "covariate", "category"
COUNTS = ("n", "missing", "below_limit", "above_limit", "events", "competing", "censored")
QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}
SHARES = ("share", "below_limit_share", "above_limit_share", "events_share", "competing_share")
NUMBERS = ("median_follow_up", "min", "max", *QUARTILES, *SHARES)
LABELS = ("variable", "category", "unit")
MOST_LABELS, MOST_IF_ASKED = 12, 60

Row = dict[str, Any]


def describe(
    data: xr.Dataset,
    by: Hashable | None = None,
    *,
    groups: int = 3,
    cuts: Sequence[float] | None = None,
    weights: str | None = None,
    cluster: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] = (),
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
          `below_limit_share`, `above_limit_share`, `events_share` and `competing_share`.

    Notes
    -----
    Quantiles invert the weighted distribution function, which is the Kaplan-Meier curve where
    values are beyond a limit. Follow-up is by the reverse Kaplan-Meier method, and counts from
    entry. A group or quartiles need five subjects, and a category two. `min` and `max` are single
    subjects' values, so journal tables and reports leave them out.

    References
    ----------
    Hyndman and Fan (1996), The American Statistician 50, 361-365, definition 2. Schemper and Smith
    (1996), Controlled Clinical Trials 17, 343-346.
    """
    data = layout.validate(data)
    sample = Described(data, _observed(data), weights, cluster)
    members = {EVERYONE: sample.present}
    if by is not None:
        members |= groups_of(data, by, sample, groups, cuts)

    def of_marker(marker: Marker) -> list[Row]:
        return list(_Column(marker.name, members, sample.weight(marker.name)).marker(marker))

    rows = [row for some in columns.each_marker(data, of_marker) for row in some]
    for k, name in enumerate(data["outcome"].values):
        rows += _Column(name, members, sample.weight()).outcome(data, k)
    names, categorical = layout.covariate_names(data), as_list(categorical)
    if strange := [name for name in categorical if name not in names]:
        raise unknown("covariate", strange[0], names)
    told = {*data["biomarker"].values, *data["outcome"].values, *sample.columns}
    for name in (name for name in names if name not in told):
        rows += _Column(name, members, sample.weight()).covariate(data, name in categorical)

    place = {group: k for k, group in enumerate(members)}
    rows.sort(key=lambda row: (place[row["group"]], row["kind"] == CATEGORY))
    table = pd.DataFrame(rows, columns=["group", "name", "kind", *COUNTS, *NUMBERS, *LABELS])
    table = table.astype(dict.fromkeys(COUNTS, "Int64") | dict.fromkeys(NUMBERS, float))
    table[list(LABELS)] = table[list(LABELS)].astype(object).fillna("")
    table = table.set_index(["group", "name"])
    table = table.droplevel("group") if by is None else table
    by_name = [] if by is None else [plain(by)]
    table.attrs = Provenance(analysis="describe", by=by_name, **sample.recorded).attrs()
    return table


def _observed(data: xr.Dataset) -> np.ndarray:
    """The subjects who have an outcome or a marker."""
    observed = ~np.isnan(data.variables["response"].values).all(axis=1)
    if not observed.all():
        observed |= data.variables["marker"].notnull().any("biomarker").values
    return observed


class _Column:
    """Makes the rows of one variable, for each group."""

    def __init__(
        self, name: Hashable, members: dict[str, np.ndarray], weight: np.ndarray | None
    ) -> None:
        self.name, self.members, self.weight = name, members, weight

    def marker(self, marker: Marker) -> Iterator[Row]:
        levels = columns.few_values(marker.values, 2) if marker.sides is None else None
        for row, used in self._rows(BIOMARKER, ~np.isnan(marker.values)):
            sides = None if marker.sides is None else marker.sides[used]
            for name, side in (("below_limit", -1), ("above_limit", 1)):
                row |= {name: 0} if sides is None else self._count(name, sides == side, used)
            yield row | self._spread(marker.values, used, sides)
            yield from self._categories(row, used, levels)

    def outcome(self, data: xr.Dataset, k: int) -> Iterator[Row]:
        response, status = (data.variables[name].values[:, k] for name in ("response", "event"))
        kind, entry = data["kind"].values[k], layout.entry_times(data)[k]
        levels = None if kind == layout.TIME_TO_EVENT else columns.outcome_levels(data, k)
        for row, used in self._rows(kind, ~np.isnan(response)):
            row |= self._spread(response, used)
            if kind == layout.TIME_TO_EVENT:
                row |= dict.fromkeys(QUARTILES, np.nan) | {"unit": time_units(data)[k]}
                row |= self._count("events", status[used] == EVENT, used)
                row |= self._count("competing", status[used] == COMPETING, used)
                row["censored"] = np.count_nonzero(censored := status[used] == CENSORED)
                followed = (response if entry is None else response - entry)[used]
                row["median_follow_up"] = _median_follow_up(followed, censored, self._of(used))
            yield row
            yield from self._categories(row, used, levels)

    def covariate(self, data: xr.Dataset, categorical: bool) -> Iterator[Row]:
        values, levels = layout.covariate(data, str(self.name)), None
        measured = values.dtype.kind in "fiu" and not categorical
        if measured:
            levels = columns.few_values(values)
        elif values.dtype.kind not in "mM":
            levels = layout.categories(data, str(self.name))
        for row, used in self._rows(COVARIATE, ~pd.isna(values)):
            yield row | self._spread(values, used) if measured and levels is None else row
            yield from self._categories(
                row, used, levels, MOST_IF_ASKED if categorical else MOST_LABELS
            )

    def _rows(self, kind: str, known: np.ndarray) -> Iterator[tuple[Row, np.ndarray]]:
        known = known if self.weight is None else known & (self.weight > 0)
        for group, members in self.members.items():
            n = np.count_nonzero(used := members & known)
            row = {"group": group, "name": self.name, "kind": kind, "variable": self.name}
            yield row | {"n": n, "missing": np.count_nonzero(members) - n}, used

    def _of(self, used: np.ndarray) -> np.ndarray:
        return np.ones(np.count_nonzero(used)) if self.weight is None else self.weight[used]

    def _count(self, name: str, chosen: np.ndarray, used: np.ndarray) -> Row:
        share = np.average(chosen, weights=self._of(used)) if len(chosen) else np.nan
        return {name: np.count_nonzero(chosen), f"{name}_share": share}

    def _spread(self, values: np.ndarray, used: np.ndarray, sides: np.ndarray | None = None) -> Row:
        values, weight = values[used], None if self.weight is None else self.weight[used]
        row = {"min": plain(values.min()), "max": plain(values.max())} if len(values) else {}
        if len(values) >= FEWEST:
            found = quantiles(values.astype(float), list(QUARTILES.values()), weight, sides)
            row.update(zip(QUARTILES, found, strict=True))
        return row

    def _categories(
        self, of: Row, used: np.ndarray, levels: Any, most: int = MOST_LABELS
    ) -> Iterator[Row]:
        """A label that one subject alone has is pooled, and a column of ids or pairs has none."""
        if levels is None:
            return
        everyone = levels.codes[self.members[EVERYONE]]
        sizes = np.bincount(everyone[everyone >= 0], minlength=len(levels.categories))
        if np.count_nonzero(sizes) > min(most, max(sizes.sum() / FEWEST, FEW_VALUES)):
            return
        shown = {str(plain(levels.categories[k])): [k] for k in np.flatnonzero(sizes > 1)}
        if (sizes == 1).any():
            shown[POOLED] = list(np.flatnonzero(sizes == 1))
        for label, codes in shown.items():
            n, share = self._count("n", np.isin(levels.codes[used], codes), used).values()
            row = {"group": of["group"], "name": f"{self.name} = {label}", "kind": CATEGORY}
            yield row | {"variable": self.name, "category": label, "n": n, "share": share}


def _median_follow_up(time: np.ndarray, censored: np.ndarray, weight: np.ndarray) -> float:
    times, step = np.unique(time, return_inverse=True)
    # At a tied time, events leave before censorings.
    followed = kaplan_meier(2 * step + censored, censored, weight)[2]
    reached = np.flatnonzero(followed <= 0.5 + 1e-12)
    return float(times[reached[0] // 2]) if len(reached) else np.nan
