"""The pooled estimates beside those of the complete cases, and their place in any presentation."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.imputation.unimputed import PREFIX
from concordwidgets.output import formats, journal, wording
from concordwidgets.output.imputation.words import (
    ASSUMPTION,
    MAIN_ESTIMATES,
    describe_imputation,
    say_missing_information,
)
from concordwidgets.output.presentation import Block, Presentation, TableForms
from concordwidgets.output.regression.phrases import describe_terms
from concordwidgets.output.results import (
    Grid,
    analysis_of,
    labels_of,
    limits,
    name_class,
    provenance,
    with_limits,
)


def list_estimates(result: xr.Dataset) -> pd.DataFrame:
    """A row for each pooled estimate, with its `fmi` and what the observed values alone give."""
    main = MAIN_ESTIMATES[analysis_of(result)]
    grid = Grid(result, *(dim for dim in main.dims if dim in result.coords))
    keep = ~np.isnan(grid[main.name])
    if "versus" in grid.sizes:
        keep &= grid.distinct("biomarker", "versus")
    own = [main.subjects, *with_limits(main.name)]
    names = [*own, f"{main.name}_fmi", *(PREFIX + name for name in own)]
    if main.ratio:
        names += ["ratio", "scale"]
    if "tick" in main.dims:  # A curve's estimates are told apart by their band and time.
        names, keep = ["label", "time", *names], keep & (grid["time"] > 0)
    return grid.frame(grid.kept(names), keep)


def print_estimates(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    main = MAIN_ESTIMATES[analysis_of(result)]
    is_ratio = tidy["ratio"].notna().tolist() if "ratio" in tidy else [False] * len(tidy)

    def write(ratio: bool, value: float, low: float, high: float) -> str:
        if ratio:
            with np.errstate(over="ignore"):
                return formats.interval(np.exp(value), np.exp(low), np.exp(high), digits=2)
        if main.name == "probability":  # in per cent, as in the curves' own table
            return formats.interval(100 * value, 100 * low, 100 * high, max(digits - 2, 0))
        decimals = formats.decimals_for(high - low, 2) if main.ratio else digits
        return formats.interval(value, low, high, decimals)

    columns = {"Fit": tidy["fit"].astype(str).tolist()} if result.sizes.get("fit", 1) > 1 else {}
    if "term" in tidy:
        tidy = tidy.assign(term=_name_terms(tidy["term"], result))
    if "time" in tidy:
        values = journal.each(partial(name_class, result), tidy["biomarker"], tidy["label"])
        columns |= {"Values": values, "Time": journal.times(tidy, result, "time")}
    if "scale" in tidy:
        columns["Scale"] = tidy["scale"].tolist()
    for title, prefix in {"Imputed": "", "Complete cases": PREFIX}.items():
        if prefix + main.name in tidy:
            columns[f"{title}: n"] = journal.counts(tidy[prefix + main.subjects])
            rows = zip(is_ratio, *limits(tidy, prefix + main.name), strict=True)
            columns[f"{title} ({wording.confidence(result)})"] = [write(*row) for row in rows]
    columns["Missing information"] = [
        formats.MISSING if np.isnan(share) else f"{share:.0%}" for share in tidy[f"{main.name}_fmi"]
    ]

    notes = [
        "Complete cases: the same analysis of the values that were observed. Missing information: "
        "the share of the information on an estimate that was lost with the missing values."
    ]
    if PREFIX + main.name not in tidy:
        notes[0] = f"The observed values alone allow no analysis. {notes[0].partition('. ')[2]}"
    caption = f"{_name_estimates(result, is_ratio)} beside those of complete cases"
    return journal.assemble(tidy, columns, caption, notes)


def _name_terms(terms: pd.Series, result: xr.Dataset) -> pd.Series:
    """Name each term of a regression with what its estimate compares."""
    return terms.map({term: words.in_full() for term, words in describe_terms(result).items()})


def _name_estimates(result: xr.Dataset, is_ratio: list[bool]) -> str:
    name = MAIN_ESTIMATES[analysis_of(result)].name
    if name in ("c", "delta"):
        opening = "Differences in" if name == "delta" else "Estimates of"
        return f"{opening} {wording.measure(result)}"
    if name == "probability":
        return f"Estimates of {formats.listing(dict.fromkeys(labels_of(result, 'shows')))} (%)"
    if all(is_ratio):
        return "Ratios"
    return "Ratios and slopes" if any(is_ratio) else "Slopes"


BESIDE_COMPLETE_CASES = TableForms(list_estimates, print_estimates)


def add_imputation(plain: Presentation) -> Presentation:
    """The presentation of a pooled result: its analysis's own, and what imputation adds."""

    def basis(result: xr.Dataset) -> Mapping[str, str]:
        m = (provenance(result).imputation or {})["m"]
        return {**plain.basis(result), "Missing values": f"{m} imputations, pooled"}

    def methods(result: xr.Dataset) -> Iterator[str]:
        assert plain.methods
        yield from describe_imputation(result)
        yield from plain.methods(result)

    def section(result: xr.Dataset) -> Iterator[Block]:
        assert plain.section
        yield from plain.section(result)
        if finding := say_missing_information(result):
            yield from (finding, ASSUMPTION, BESIDE_COMPLETE_CASES.printed(result))

    tables = {**plain.tables, "imputation": BESIDE_COMPLETE_CASES}
    return replace(plain, tables=tables, basis=basis, methods=methods, section=section)
