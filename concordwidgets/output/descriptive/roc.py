"""Tables and words for ROC curves and cut-offs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.data.messages import shown
from concordwidgets.engine.descriptive.roc import MEASURES
from concordwidgets.output import designs, findings, follow_up, formats, journal, wording
from concordwidgets.output.descriptive import phrases
from concordwidgets.output.descriptive.phrases import CELL
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import (
    Grid,
    choose,
    labels_of,
    leading,
    rows_of,
    single,
    slices,
    with_limits,
)

_HEADS = dict(zip(MEASURES, ["Sensitivity", "Specificity", "PPV", "NPV"], strict=True))


def markers(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker."""
    columns = ["direction", "n", "cases", "controls", "prevalence", "horizon_used", "note"]
    return rows_of(result, CELL, [*with_limits("c", se=True), *columns])


def cutoffs(result: xr.Dataset) -> pd.DataFrame:
    """A row for each marker and cut-off."""
    grid = Grid(result, *CELL, "cut")
    columns = [name for measure in MEASURES for name in with_limits(measure, se=True)]
    asked = ~np.isnan(grid["cutoff"]) | ~np.isnan(grid["stated_specificity"])
    rows = grid.frame(["cutoff", "positive", "stated_specificity", *columns, "cutoff_note"], asked)
    return rows.drop(columns="cut").rename(columns={"cutoff_note": "note"})


def _journal_markers(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {
        f"AUC ({wording.confidence(result)})": journal.intervals(tidy, "c", digits),
        "Cases": journal.counts(tidy["cases"]),
        "Controls": journal.counts(tidy["controls"]),
    }
    return journal.assemble(tidy, columns, "Area under the ROC curve", [wording.directions(result)])


def _journal_cutoffs(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {"Positive if": tidy["positive"].tolist()}
    footnotes = [
        f"Each with its {wording.confidence(result)}. PPV and NPV, the positive and negative "
        "predictive values, hold at this sample's prevalence."
    ]
    if tidy["stated_specificity"].notna().any():
        columns["Cut-off"] = [
            "given" if np.isnan(stated) else f"for {formats.percent(stated)} specificity"
            for stated in tidy["stated_specificity"]
        ]
        footnotes.append("Where a cut-off was found from the data, the intervals allow for that.")
    for name, head in _HEADS.items():
        columns[f"{head}, %"] = phrases.percents(tidy, name, digits)
    return journal.assemble(tidy, columns, "Accuracy at cut-offs", footnotes)


def finding(result: xr.Dataset, **labels: Any) -> str:
    """One marker's AUC, and its accuracy at each cut-off."""
    cell = single(choose(result, **labels), CELL)
    marker, outcome = phrases.names(cell)
    if not len(rows := markers(cell)):
        raise ValueError(f"The result no longer holds {shown(marker)} on {shown(outcome)}.")
    area, setting = rows.iloc[0], f"{outcome} {follow_up.horizon(cell)}".strip()
    if np.isnan(area["c"]):
        return f"There is no ROC curve of {marker} for {setting}. {area['note']}".strip()
    cases, controls = (
        f"{area[name]:,.0f} {name.removesuffix('s') if area[name] == 1 else name}"
        for name in ("cases", "controls")
    )
    text = [
        f"For {setting}{wording.subgroup(cell)}, the AUC of {marker} was "
        f"{findings.estimate(cell, area, 'c')}, from {cases} and {controls}."
    ]
    for _, row in cutoffs(cell).dropna(subset="sensitivity").sort_values("cutoff").iterrows():
        sensitivity, specificity = (
            findings.estimate(cell, row, name, percent=True) for name in MEASURES[:2]
        )
        stated = row["stated_specificity"]
        why = "" if np.isnan(stated) else f", chosen for a specificity of {formats.percent(stated)}"
        text.append(
            f"With {marker} {row['positive']} as positive{why}, sensitivity was {sensitivity} and "
            f"specificity {specificity}."
        )
    return " ".join(text)


def sentences(result: xr.Dataset) -> Iterator[str]:
    """The methods."""
    made = ConcordanceProvenance.of(result)
    if timed := follow_up.timed_outcomes(result):
        yield (
            f"The ROC curves are time-dependent ({follow_up.horizons(result)}). Cases had "
            "had the event by then. Controls were free of it, and included any whose competing "
            "event had come first. Both were weighted by the inverse probability of being "
            "uncensored (Blanche et al. 2013)."
        )
    if len(timed) < len(labels_of(result, "outcome")):
        yield "For a yes/no outcome, the cases were those with its higher value."
    yield wording.directions(result)
    yield (
        "Intervals for sensitivity, specificity and predictive values are Wilson's (Wilson 1927), "
        "at the effective sample size given by each subject's influence."
    )
    if result["stated_specificity"].notnull().any():
        yield "Where a cut-off was set to reach a stated specificity, they allow for finding it."
    yield "No cut-off was chosen for its performance."
    yield from designs.with_errors(made)


def basis(result: xr.Dataset) -> dict[str, str]:
    design = designs.brief(ConcordanceProvenance.of(result))
    return {"Horizon": follow_up.horizons(result), "Design": design}


def section(result: xr.Dataset) -> Iterator[Block]:
    """What a report shows."""
    for part in slices(result, ["outcome"]):
        if part["c"].notnull().any():
            yield finding(leading(part, 1))
            yield Picture(f"ROC curves for {labels_of(part, 'outcome')[0]}.", "roc", part)
    yield from filter(len, (ROC.tables[rows].printed(result) for rows in ("markers", "cutoffs")))


ROC = Presentation(
    heading="ROC curves",
    tables={
        "cutoffs": TableForms(cutoffs, _journal_cutoffs),
        "markers": TableForms(markers, _journal_markers),
    },
    basis=basis,
    sentence=finding,
    methods=sentences,
    section=section,
    outcomes=phrases.outcomes,
)
