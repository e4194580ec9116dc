"""Tables and words for outcomes in the groups of a marker or of another column."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.descriptive.curves import DISTRIBUTION, INCIDENCE, SURVIVAL
from concordwidgets.analysis.descriptive.survival import (
    CAUSE_SPECIFIC,
    FINE_GRAY,
    GRAY,
    SurvivalProvenance,
)
from concordwidgets.output import designs, findings, follow_up, formats, journal, wording
from concordwidgets.output.descriptive import phrases
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import (
    Grid,
    alpha_of,
    choose,
    labels_of,
    limits,
    rows_of,
    single,
    slices,
    with_limits,
)

CELL = ("outcome", "biomarker", "group")
_DETAILS = [x for name in ("median_time", "ratio", "competing_ratio") for x in with_limits(name)]
_MOST_IN_A_REPORT = 30
_FEWEST_AT_RISK = 10
_PARTS = {2: "halves", 3: "thirds", 4: "quarters", 5: "fifths", 10: "tenths"}
_INCIDENCE_TESTS = {
    GRAY: "Gray's test (Gray 1988)",
    FINE_GRAY: "the design-based Wald test of the groups in a model of the subdistribution hazard "
    "(Fine and Gray 1999)",
    CAUSE_SPECIFIC: "the log-rank test of the cause-specific hazard",
}


def is_timed(result: xr.Dataset) -> bool:
    return bool((labels_of(result, "shows") != DISTRIBUTION).any())


def groups(result: xr.Dataset) -> pd.DataFrame:
    """A row for each group, or one with the note where a marker gave none."""
    columns = ["label", "n", "events", "competing", "p", "q1", "median", "q3"]
    grid = Grid(result, *CELL, "band")
    empty = np.isnan(grid["n"]).all(axis=-1, keepdims=True) & pd.notna(grid["note"])
    keep = ~np.isnan(grid["n"]) | (empty & (np.arange(grid.sizes["band"]) == 0))
    return grid.frame([*columns, *with_limits("mean", se=True), *grid.kept(_DETAILS), "note"], keep)


def times(result: xr.Dataset) -> pd.DataFrame:
    """A row for each group and time at which it has an estimate."""
    columns = ["label", "shows", "time", "at_risk", *with_limits("probability", se=True)]
    if "time_unit" in result.coords:
        columns.append("time_unit")
    return rows_of(result, (*CELL, "band", "tick"), columns, "probability").drop(columns="tick")


def shares(result: xr.Dataset) -> pd.DataFrame:
    """A row for each group and grade of an outcome."""
    columns = ["label", "category_name", *with_limits("share", se=True)]
    return rows_of(result, (*CELL, "band", "category"), columns, "share")


def _journal_groups(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {"Values": _name_bands(tidy, result)}
    for name, head in {"n": "n", "events": "Events", "competing": "Competing events"}.items():
        if name == "n" or tidy[name].any():
            columns[head] = journal.blank_if_missing(journal.counts(tidy[name]))
    details, footnotes = _journal_details(tidy, result)
    columns |= details
    if "imputation" in result.attrs:
        footnotes.append("Counts are rounded means over the imputations.")
    if tidy["p"].notna().any():
        first = tidy["p"].where(~tidy.duplicated([dim for dim in CELL if dim in tidy]))
        tests = _test_names(result)
        head = f"{tests[0][0].upper()}{tests[0][1:]} p" if len(tests) == 1 else "p"
        columns[head] = journal.blank_if_missing(journal.p_column(first, result))
        footnotes.append("Each p-value compares all of a column's groups, and is not corrected.")
        if len(tests) > 1:
            footnotes.append(f"Test: log-rank, or {tests[1]} where events compete.")
    if tidy["mean"].notna().any():
        scale = tidy["mean"].abs().groupby(tidy["outcome"]).transform("max")
        decimals = scale.map(lambda each: formats.decimals_for(each, digits))
        for head, names in {
            f"Mean ({wording.confidence(result)})": ["mean", "mean_low", "mean_high"],
            "Median (IQR)": ["median", "q1", "q3"],
        }.items():
            cells = journal.each(formats.interval, *(tidy[name] for name in names), decimals)
            columns[head] = journal.blank_if_missing(cells)
    return _assemble(tidy, result, columns, "Outcomes", footnotes)


def _assemble(
    tidy: pd.DataFrame, result: xr.Dataset, columns: dict, what: str, footnotes: Any = ()
) -> pd.DataFrame:
    names = labels_of(result, "biomarker")
    by = formats.listing(names) if len(names) <= 3 else "group of each marker"
    table = journal.assemble(tidy, columns, f"{what} by {by}", footnotes)
    has_covariate = set(map(str, names)) & set(SurvivalProvenance.of(result).categories)
    return table.rename(columns={"Marker": "Variable"}) if has_covariate else table


def _name_band(result: xr.Dataset, column: object, label: object) -> str:
    """Such as "<20 fmol/mg", or the name of a category."""
    if not isinstance(label, str) or not label:
        return ""
    is_cut = str(column) not in SurvivalProvenance.of(result).categories
    return f"{label} {wording.unit_of(result, column) if is_cut else ''}".strip()


def _name_bands(tidy: pd.DataFrame, result: xr.Dataset) -> list[str]:
    return journal.each(cache(partial(_name_band, result)), tidy["biomarker"], tidy["label"])


def _write_median(row: Any, unit: str, longest: float) -> tuple[list[str], str]:
    """A median and its limits, in the unit that suits the `longest` median, and that unit."""
    unit, length = formats.spoken_unit(longest, unit)
    digits = 1 if length != 1 else formats.decimals_for(longest)
    values = [each / length for each in limits(row, "median_time")]
    return ["not reached" if np.isnan(x) else formats.number(x, digits) for x in values], unit


def _journal_details(tidy: pd.DataFrame, result: xr.Dataset) -> tuple[dict, list[str]]:
    """The columns of medians and hazard ratios, with their footnotes."""
    columns, footnotes, interval = {}, [], wording.confidence(result)
    if "median_time" in tidy and tidy["median_time"].notna().any():
        outcomes = labels_of(result, "outcome")
        units = dict(zip(outcomes, follow_up.units(result), strict=True))
        has_median = dict(zip(outcomes, labels_of(result, "shows") == SURVIVAL, strict=True))
        longest = tidy.groupby("outcome")["median_time"].max()

        def write(row: Any) -> str:
            outcome = row["outcome"]
            if not has_median[outcome] or np.isnan(row["n"]):
                return ""
            (median, low, high), unit = _write_median(row, units[outcome], longest[outcome])
            if np.isnan(row["median_time"]):
                return median
            return f"{f'{median} {unit}'.strip()} ({low} to {high})"

        columns[f"Median survival ({interval})"] = [write(row) for _, row in tidy.iterrows()]
    heads = {"ratio": "Hazard ratio", "competing_ratio": "Competing hazard ratio"}
    for name, head in heads.items():
        if name in tidy and tidy[name].notna().any():
            cells = journal.blank_if_missing(journal.intervals(tidy, name, 2))
            first = (tidy["band"] == 1) & tidy[name].notna()
            columns[f"{head} ({interval})"] = np.where(first, "Reference", cells).tolist()
            footnotes = ["Hazard ratios are unadjusted, and are averages over all follow-up."]
    return columns, footnotes


def _journal_times(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    tidy = tidy[tidy["time"] > 0]
    units = tidy["time_unit"] if "time_unit" in tidy else pd.Series("", tidy.index)
    columns = {
        "Values": _name_bands(tidy, result),
        "Time": journal.each(formats.time, tidy["time"], units),
        "At risk": journal.counts(tidy["at_risk"]),
    }
    for shows in dict.fromkeys(tidy["shows"]):
        cells = np.where(tidy["shows"] == shows, phrases.percents(tidy, "probability", digits), "")
        columns[f"{shows.capitalize()}, % ({wording.confidence(result)})"] = cells.tolist()
    return _assemble(tidy, result, columns, "Time to event", [conditional(result)])


def _journal_shares(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {
        "Values": _name_bands(tidy, result),
        "Grade": tidy["category_name"].tolist(),
        f"Share, % ({wording.confidence(result)})": phrases.percents(tidy, "share", digits),
    }
    return _assemble(tidy, result, columns, "Grades of each outcome")


def conditional(result: xr.Dataset) -> str:
    """With delayed entry, whom the curves describe."""
    starts = np.unique(result["start"].values[result["start"].notnull().values])
    if not starts.any():
        return ""
    when = "the time when every group had ten at risk"
    if len(starts) == 1 and len(labels_of(result, "outcome")) == 1:
        when = follow_up.time(result, float(f"{starts[0]:.4g}"))
    return f"Among those free of the event at {when}."


def _test_names(result: xr.Dataset) -> list[str]:
    """The tests that compared the result's curves."""
    tests = {SURVIVAL: "log-rank", INCIDENCE: SurvivalProvenance.of(result).incidence_test}
    return [test for shows, test in tests.items() if shows in labels_of(result, "shows")]


def describe_test(cell: xr.Dataset, p: float) -> str:
    """Such as "log-rank p = 0.012"; empty without a test."""
    return "" if np.isnan(p) else f"{_test_names(cell)[0]} {formats.p_phrase(p, alpha_of(cell))}"


def finding(result: xr.Dataset, **labels: Any) -> str:
    """The lowest group against the highest, at the last time at which each has ten at risk."""
    return " ".join(_find_in_groups(choose(result, **labels)))


def _find_in_groups(result: xr.Dataset) -> list[str]:
    """A finding for each class of `within`, all at one time, so that they can be compared."""
    cells = [single(each, CELL) for each in slices(result, ["group"])]
    latest = np.fmin.reduce([_choose_time(cell, np.inf) for cell in cells])
    return [_find_in_group(cell, latest) for cell in cells]


def _choose_time(cell: xr.Dataset, latest: float) -> float:
    """The last time up to `latest` at which both end groups have ten at risk, else the first."""
    bands = groups(cell).dropna(subset="n")["band"]
    if not is_timed(cell) or len(bands) < 2:
        return np.nan
    rows = times(cell)
    rows = rows[rows["band"].isin([bands.min(), bands.max()]) & (rows["time"] > 0)]
    fewest = rows.groupby("time")["at_risk"].agg(["min", "size"]).query("size == 2")
    enough = fewest.index[(fewest["min"] >= _FEWEST_AT_RISK) & (fewest.index <= latest)]
    return enough.max() if len(enough) else fewest.index.min()


def _find_in_group(cell: xr.Dataset, latest: float) -> str:
    marker, outcome = phrases.names(cell)
    if group := wording.setting(cell, ["group"]):
        outcome = f"{outcome}, among those with {group}"
    bands = groups(cell).dropna(subset="n").sort_values("band")
    if len(bands) < 2:
        note = cell["note"].values.ravel()[0]
        reason = note if isinstance(note, str) and note else "The result no longer has two of them."
        return f"There are no groups of {marker} to compare on {outcome}. {reason}"
    ends = bands.iloc[[0, -1]]
    if is_timed(cell):
        rows = times(cell).query("band in @ends.band and time > 0").sort_values("band")
        if np.isnan(time := _choose_time(cell, latest)):
            return f"The groups of {marker} were not followed to any of these times on {outcome}."
        what = f"{labels_of(cell, 'shows')[0]} at {follow_up.time(cell, time)}"
        at_time = rows[rows["time"] == time].iterrows()
        told = [findings.estimate(cell, row, "probability", percent=True) for _, row in at_time]
    elif (rows := shares(cell))["category_name"].nunique() == 2:
        yes = rows["category_name"][rows["category"].idxmax()]
        rows = rows.query("band in @ends.band and category_name == @yes").sort_values("band")
        what = f"the share with the value {yes}"
        told = [findings.estimate(cell, row, "share", percent=True) for _, row in rows.iterrows()]
    else:
        what, digits = "the mean", formats.decimals_for(ends["mean"].abs().max())
        told = [findings.estimate(cell, row, "mean", digits) for _, row in ends.iterrows()]
    test = describe_test(cell, bands["p"].iloc[0])
    test = test and f" ({test}{f' over all {len(bands)} groups' if len(bands) > 2 else ''})"
    names = [_name_group(cell, label) for label in ends["label"]]
    said = [
        f"For {outcome}{wording.subgroup(cell)}, {what} was {told[0]} with {names[0]}, and "
        f"{told[1]} with {names[1]}{test}.",
        *_say_details(cell, ends, names),
        conditional(cell),
    ]
    return " ".join(filter(None, said))


def _name_group(cell: xr.Dataset, label: str) -> str:
    """Such as "pgr <20" or "arm = placebo"."""
    column = labels_of(cell, "biomarker")[0]
    is_category = str(column) in SurvivalProvenance.of(cell).categories
    return f"{column}{' = ' if is_category else ' '}{_name_band(cell, column, label)}"


def _say_details(cell: xr.Dataset, ends: pd.DataFrame, names: list[str]) -> Iterator[str]:
    first, last = ends.iloc[0], ends.iloc[1]
    if np.isfinite(last.get("ratio", np.nan)) and first["band"] == 1:
        ratio = findings.estimate(cell, last, "ratio", 2)
        yield f"The hazard ratio of {names[1]} against {names[0]} was {ratio}."
    if "median_time" in ends and ends["median_time"].notna().any():
        medians = []
        for row in (first, last):
            (median, *_), unit = _write_median(row, follow_up.unit(cell), ends["median_time"].max())
            medians.append(median if np.isnan(row["median_time"]) else f"{median} {unit}".strip())
        yield f"Median survival was {medians[0]} with {names[0]}, and {medians[1]} with {names[1]}."


def sentences(result: xr.Dataset) -> Iterator[str]:
    """The methods."""
    made, shows = SurvivalProvenance.of(result), labels_of(result, "shows")
    columns = [str(name) for name in (*labels_of(result, "biomarker"), *made.by)]
    markers = [name for name in columns if name not in made.categories]
    given = [name for name in markers if name in (made.cuts or {})]
    for name in given:
        cuts = formats.listing(map(formats.plain_number, (made.cuts or {})[name]))
        yield (
            f"The values of {name} were cut at {cuts} {wording.unit_of(result, name)}".strip() + "."
        )
    if len(given) < len(markers):
        parts = _PARTS.get(made.groups, f"{made.groups} equal groups")
        each = "Each other measurement" if given else "Each measurement"
        yield f"{each} was cut into {parts}, as nearly as ties allowed."
    if SURVIVAL in shows:
        robust = made.weights or made.cluster or made.survey
        yield (
            "Survival, which means freedom from the event, was estimated by the Kaplan-Meier "
            "method (Kaplan and Meier 1958), and compared by the log-rank test"
            f"{', with a robust variance (Binder 1992)' if robust else ''}."
        )
    if INCIDENCE in shows:
        tested = ((result["shows"] == INCIDENCE) & result["p"].notnull()).any()
        test = f", and compared by {_INCIDENCE_TESTS[made.incidence_test]}" if tested else ""
        yield (
            "Where events competed, the cumulative incidence was estimated (Aalen and Johansen "
            f"1978){test}."
        )
    if is_timed(result):
        yield (
            "The curves' intervals are pointwise and were formed on the log(-log) scale, and their "
            "tests were not corrected for multiplicity."
        )
    if "median_time" in result and result["median_time"].notnull().any():
        yield "Median survival and its limits were where a curve and its limits reached one half."
    if "ratio" in result and result["ratio"].notnull().any():
        causes = " for each cause" if INCIDENCE in shows else ""
        yield f"Hazard ratios between the curves came from an unadjusted Cox model{causes}."
    if result["start"].notnull().any():
        yield (
            "Subjects were at risk from their entry. The curves begin when every group had ten at "
            "risk, and describe those who were free of the event then."
        )
    if DISTRIBUTION in shows:
        yield "Uncensored outcomes were summarised by their means, quantiles and shares."
    yield from designs.with_errors(made)


def _caption_figure(cell: xr.Dataset) -> str:
    marker, outcome = phrases.names(cell)
    within = "".join(f", within classes of {x}" for x in SurvivalProvenance.of(cell).by)
    if not is_timed(cell):
        return f"The distribution of {outcome} by {marker}{within}."
    is_survival = labels_of(cell, "shows")[0] == SURVIVAL
    curves = "Kaplan-Meier curves" if is_survival else "Cumulative incidence"
    return (
        f"{curves} of {outcome} by {marker}{within}, with pointwise {wording.confidence(cell)} "
        "and the numbers at risk."
    )


def section(result: xr.Dataset) -> Iterator[Block]:
    """What a report shows."""
    first = result.isel(biomarker=slice(_MOST_IN_A_REPORT), missing_dims="ignore")
    for cell in slices(first, CELL[:2]):
        if pd.notna(cell["note"].values).any():
            yield from _find_in_groups(cell)
        if cell["n"].notnull().any():
            yield Picture(_caption_figure(cell), "survival", cell)
    if result.sizes.get("group", 1) > 1:
        yield (
            "Whether the curves differ more in one class than in another needs a test of "
            "interaction. Separate p-values do not show it."
        )
    tables = SURVIVAL_CURVES.tables
    # A figure shows the curves at every time, so their table is only for times that were asked for.
    shown = [name for name in tables if name != "times" or SurvivalProvenance.of(result).times]
    yield from filter(len, (tables[name].printed(result) for name in shown))


SURVIVAL_CURVES = Presentation(
    heading="Outcomes by group",
    tables={
        "groups": TableForms(groups, _journal_groups),
        "times": TableForms(times, _journal_times),
        "shares": TableForms(shares, _journal_shares),
    },
    basis=lambda result: {"Design": designs.brief(SurvivalProvenance.of(result))},
    sentence=finding,
    methods=sentences,
    works={
        "Fine and Gray 1999": "Fine JP, Gray RJ (1999). A proportional hazards model for the "
        "subdistribution of a competing risk. Journal of the American Statistical Association 94, "
        "496–509.",
        "Gray 1988": "Gray RJ (1988). A class of K-sample tests for comparing the cumulative "
        "incidence of a competing risk. Annals of Statistics 16, 1141–1154.",
    },
    section=section,
    outcomes=phrases.outcomes,
)
