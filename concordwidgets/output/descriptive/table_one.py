"""Table 1: the subjects of a study, as a journal prints them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive.describe import (
    BIOMARKER,
    CATEGORY,
    COVARIATE,
    DIFFERENCE,
    EVERYONE,
    POOLED,
    QUARTILES,
)
from concordwidgets.analysis.provenance import Provenance
from concordwidgets.data.layout import TIME_TO_EVENT
from concordwidgets.output import formats, journal
from concordwidgets.output.labels import with_unit
from concordwidgets.output.results import name_class

Line = tuple[str, list[str]]  # what is summarised, and a cell for each group

_COUNTED = {
    "events": "events",
    "competing": "competing events",
    "below_limit": "below a limit",
    "above_limit": "above a limit",
}
# A variable with just these two categories gets one line, for the second.
# A code of 1 may mean anything, so it is not called "yes".
_SECOND_OF_TWO: dict[tuple[str, ...], str] = {
    ("0", "1"): "coded 1",
    ("false", "true"): "yes",
    ("no", "yes"): "yes",
}


def characteristics(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    """Covariates, markers and then outcomes, with a column for each group."""
    made = Provenance.of(result)
    rows = tidy if "group" in tidy else tidy.assign(group="One group" if made.by else EVERYONE)
    groups = list(dict.fromkeys(rows["group"]))
    # Each variable's row, and each of its categories', by group.
    variables: dict[tuple, dict] = defaultdict(dict)
    categories: dict[Any, dict] = defaultdict(lambda: defaultdict(dict))
    for row in rows.to_dict("records"):
        if row["kind"] == CATEGORY:
            categories[row["variable"]][row["category"]][row["group"]] = row
        else:
            variables[row["kind"], row["name"]][row["group"]] = row

    sizes: dict[str, int] = {}
    names, lines, differences = [], [], []
    for kind, name in sorted(variables, key=lambda key: (key[0] != COVARIATE, key[0] != BIOMARKER)):
        of_groups = variables[kind, name]
        if len(of_groups) < len(groups):
            raise ValueError(f"The table no longer has {name!r} in every group. Select by name.")
        sizes |= {group: row["n"] + row["missing"] for group, row in of_groups.items()}
        levels = {label: list(map(each.get, groups)) for label, each in categories[name].items()}
        if name in made.by and kind == COVARIATE and levels:
            continue  # The heads of the columns say it all.
        own = list(_lines([of_groups[group] for group in groups], levels, digits))
        below = [""] * (len(own) - 1)
        names += [with_unit(result, name), *below]
        differences += [_difference(of_groups[groups[0]].get(DIFFERENCE, np.nan)), *below]
        lines += own

    columns = {"Characteristic": names, "Summary": [line[0] for line in lines]}
    for k, (group, size) in enumerate(sizes.items()):
        head = f"{made.by[0]} = {group}" if made.by and group.isdigit() else group
        head = name_class(result, made.by[0], head) if len(made.by) == 1 else head
        columns[f"{head} (n = {size:,})"] = [line[1][k] for line in lines]
    if any(differences):
        columns["Standardised difference"] = differences
    caption = "Characteristics of the subjects" + "".join(f", by {name}" for name in made.by)
    return journal.assemble(pd.DataFrame(), columns, caption, _footnotes(rows, sizes, made))


def _lines(rows: list[dict], levels: dict[str, list], digits: int) -> Iterator[Line]:
    """One variable's lines, from its row in each group and the rows of its categories."""
    if second := _SECOND_OF_TWO.get(tuple(map(str.lower, levels))):
        levels = {second: list(levels.values())[1]}
    for label, each in levels.items():
        yield f"{label}, n (%)", [_count(row, "n", "share") if row else "" for row in each]
    if not levels and not all(np.isnan(row["median"]) for row in rows):
        decimals = _decimals(rows, digits)
        yield "median (IQR)", [_quartiles(row, decimals) for row in rows]
    elif not levels and rows[0]["kind"] != TIME_TO_EVENT:
        yield "recorded, n", [formats.count(row["n"]) for row in rows]
    for name, words in _COUNTED.items():
        counts = [row[name] for row in rows if not pd.isna(row[name])]
        if any(counts) or (counts and name == "events"):
            yield f"{words}, n (%)", [_count(row, name, f"{name}_share") for row in rows]
    if rows[0]["kind"] == TIME_TO_EVENT:
        longest = np.fmax.reduce([row["median_follow_up"] for row in rows])
        unit, length = formats.spoken_unit(longest, rows[0]["unit"])
        decimals = 1 if length != 1 else formats.decimals_for(longest, digits)
        medians = [_number(row["median_follow_up"] / length, decimals) for row in rows]
        yield "median follow-up" + (f", {unit}" if unit else ""), medians
    if any(row["missing"] for row in rows):
        yield "missing, n", [formats.count(row["missing"]) for row in rows]


def _count(row: dict, count: str, share: str) -> str:
    if np.isnan(row[share]):
        return formats.MISSING
    return f"{formats.count(row[count])} ({100 * row[share]:.1f})"


def _decimals(rows: list[dict], digits: int) -> int:
    """Enough to show the median and the distance between the quartiles, whatever the unit."""
    known = [rows[0][name] for name in QUARTILES if np.isfinite(rows[0][name])]
    scales = [abs(each) for each in (*known[:1], np.ptp(known or [0])) if each]
    decimals = formats.decimals_for(min(scales, default=1.0), max(digits - 1, 1))
    printed = [row[name] for row in rows for name in QUARTILES if np.isfinite(row[name])]
    # Whole numbers need no decimals, and halves need one.
    needed = (k for k in range(decimals) if all(round(each, k) == each for each in printed))
    return next(needed, decimals)


def _difference(value: float) -> str:
    if np.isinf(value):
        return "no overlap"
    return "" if np.isnan(value) else formats.number(value, 2)


def _number(value: float, decimals: int) -> str:
    decimals = min(decimals, formats.decimals_for(value, 4))
    mark = "," if abs(value) >= 10_000 else ""  # A year has none.
    return formats.MISSING if np.isnan(value) else f"{value:z{mark}.{decimals}f}"


def _quartiles(row: dict, decimals: int) -> str:
    if np.isnan(row["median"]):
        return formats.MISSING
    beyond = {
        -np.inf: f"<{formats.plain_number(row['min'])}",
        np.inf: f">{formats.plain_number(row['max'])}",
    }
    q1, median, q3 = (beyond.get(row[name]) or _number(row[name], decimals) for name in QUARTILES)
    return f"{median} ({q1} to {q3})"


def _footnotes(rows: pd.DataFrame, sizes: dict[str, int], made: Provenance) -> Iterator[str]:
    yield "IQR: first to third quartile. Percentages are of the subjects who have a value."
    if made.weights or made.survey:
        yield "Counts are of subjects; percentages, medians and quartiles are weighted."
    if (rows["kind"] == TIME_TO_EVENT).any():
        yield "Median follow-up is by the reverse Kaplan-Meier method."
        if rows["median_follow_up"][rows["kind"] == TIME_TO_EVENT].isna().any():
            yield "NA: not reached."
    if DIFFERENCE in rows:
        yield (
            "A standardised difference is the distance between two groups in pooled standard "
            "deviations; with more groups, the largest."
        )
    if (rows["category"] == POOLED).any():
        yield f"{POOLED}: the categories that only one subject has."
    in_groups = [size for group, size in sizes.items() if group != EVERYONE]
    if in_groups and sum(in_groups) < sizes.get(EVERYONE, 0):
        yield "Some subjects are in no group shown. A group needs five subjects."
    elif sizes.get(EVERYONE, np.inf) < (made.subjects or 0):
        yield "Fewer than five subjects were in no group large enough to show, and are left out."
