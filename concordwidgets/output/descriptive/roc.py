"""Tables and words for ROC curves and cut-offs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.concordance.provenance import ConcordanceProvenance
from concordwidgets.analysis.descriptive.cutoffs import STATED
from concordwidgets.data.messages import quote
from concordwidgets.engine.descriptive.roc import CELLS, MEASURES, RATIOS
from concordwidgets.output import designs, findings, follow_up, formats, journal, wording
from concordwidgets.output.descriptive import phrases
from concordwidgets.output.descriptive.phrases import CELL
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import (
    Grid,
    choose,
    keep_top,
    labels_of,
    rows_of,
    single,
    slices,
    with_limits,
)

_HEADS = dict(zip(MEASURES, ["Sensitivity", "Specificity", "PPV", "NPV"], strict=True))


def tidy_markers(result: xr.Dataset) -> pd.DataFrame:
    """Give a row for each marker."""
    columns = ["direction", "n", "cases", "controls", "prevalence", "horizon_used", "note"]
    return rows_of(result, CELL, [*with_limits("c", se=True), *columns])


def tidy_cutoffs(result: xr.Dataset) -> pd.DataFrame:
    """Give a row for each marker and cut-off."""
    grid = Grid(result, *CELL, "cut")
    shares, ratios = (
        [name for measure in measures for name in with_limits(measure, se=True)]
        for measures in (MEASURES, RATIOS)
    )
    columns = ["cutoff", "positive", *STATED[::-1], *shares, *ratios, *CELLS, "cutoff_note"]
    asked = np.any([~np.isnan(grid[name]) for name in ["cutoff", *grid.kept(STATED)]], axis=0)
    # A result of version 0.1.0 has no stated sensitivity, ratios or counts.
    later = [name for name in (STATED[0], *ratios, *CELLS) if name not in result]
    rows = grid.frame([name for name in columns if name not in later], asked)
    return rows.reindex(columns=[*CELL, *columns]).rename(columns={"cutoff_note": "note"})


def _read_stated(row: Any) -> tuple[str, str] | None:
    """Give the measure for which a cut-off was found, and its value; None for a given cut-off."""
    for measure in MEASURES[:2]:
        if not np.isnan(share := row[f"stated_{measure}"]):
            return measure, formats.percent(share)
    return None


def _cutoff_columns(tidy: pd.DataFrame) -> journal.TextColumns:
    columns = {"Positive if": tidy["positive"].tolist()}
    if any(stated := [_read_stated(row) for row in tidy[list(STATED)].to_dict("records")]):
        columns["Cut-off"] = [f"for {each[1]} {each[0]}" if each else "given" for each in stated]
    return columns


def _journal_markers(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {
        f"AUC ({wording.confidence(result)})": journal.intervals(tidy, "c", digits),
        "Cases": journal.counts(tidy["cases"]),
        "Controls": journal.counts(tidy["controls"]),
    }
    return journal.assemble(tidy, columns, "Area under the ROC curve", [wording.directions(result)])


def _journal_cutoffs(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = _cutoff_columns(tidy)
    footnotes = [
        f"Each with its {wording.confidence(result)}. PPV and NPV, the positive and negative "
        "predictive values, hold at this sample's prevalence."
    ]
    if "Cut-off" in columns:
        footnotes.append("Where a cut-off was found from the data, the intervals allow for that.")
    for name, head in _HEADS.items():
        columns[f"{head}, %"] = phrases.percents(tidy, name, digits)
    return journal.assemble(tidy, columns, "Accuracy at cut-offs", footnotes)


def _journal_counts(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns, made = _cutoff_columns(tidy), ConcordanceProvenance.of(result)
    for name in CELLS:
        columns[name.replace("_", " ").capitalize()] = journal.each(
            formats.plain_number, tidy[name].round(1)
        )
    for name, head in zip(RATIOS, ["LR+", "LR−"], strict=True):
        cells = journal.intervals(tidy, name, max(digits - 1, 1))
        columns[f"{head} ({wording.confidence(result)})"] = [x.replace("inf", "∞") for x in cells]
    footnotes = [
        "LR+ and LR− are the likelihood ratios: a positive result multiplies the odds of being a "
        "case by LR+, and a negative one by LR−."
    ]
    if follow_up.timed_outcomes(result):
        footnotes.append(
            "The counts leave out subjects who were censored before the horizon. The measures "
            "allow for them, so they can differ from the ratios of the counts."
        )
    if made.weights or made.survey:
        footnotes.append("Counts are of subjects, and the measures are weighted.")
    caption = "Test results and likelihood ratios at cut-offs"
    return journal.assemble(tidy, columns, caption, footnotes)


def state_finding(result: xr.Dataset, **labels: Any) -> str:
    """State one marker's AUC, and its accuracy at each cut-off."""
    cell = single(choose(result, **labels), CELL)
    marker, outcome = phrases.names(cell)
    if not len(rows := tidy_markers(cell)):
        raise ValueError(f"The result no longer holds {quote(marker)} on {quote(outcome)}.")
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
    for _, row in tidy_cutoffs(cell).dropna(subset="sensitivity").sort_values("cutoff").iterrows():
        sensitivity, specificity = (
            findings.estimate(cell, row, name, percent=True) for name in MEASURES[:2]
        )
        stated = _read_stated(row)
        why = f", chosen for a {stated[0]} of {stated[1]}" if stated else ""
        text.append(
            f"With {marker} {row['positive']} as positive{why}, sensitivity was {sensitivity} and "
            f"specificity {specificity}."
        )
        if all(0 < row[name] < np.inf for name in RATIOS):
            positive, negative = (findings.estimate(cell, row, name, 2) for name in RATIOS)
            text.append(
                f"A positive result multiplied the odds by {positive}, and a negative one by "
                f"{negative}."
            )
    return " ".join(text)


def describe_methods(result: xr.Dataset) -> Iterator[str]:
    """Write the sentences of the methods."""
    made = ConcordanceProvenance.of(result)
    if timed := follow_up.timed_outcomes(result):
        competing = ", and included those whose competing event had come first"
        yield (
            f"The ROC curves are time-dependent ({follow_up.horizons(result)}). Cases had "
            "had the event by then. Controls were free of it"
            f"{competing if designs.has_competing_events(result) else ''}. Both were weighted by "
            "the inverse probability of being uncensored (Blanche et al. 2013)."
        )
    if len(timed) < len(labels_of(result, "outcome")):
        yield "For a yes/no outcome, the cases were those with its higher value."
    yield wording.directions(result)
    yield (
        "Intervals for sensitivity, specificity and predictive values are Wilson's (Wilson 1927), "
        "at the effective sample size given by each subject's influence."
    )
    stated = [m for m in MEASURES[:2] if np.isfinite(result.get(f"stated_{m}", np.nan)).any()]
    if stated:
        yield (
            f"Where a cut-off was set to reach a stated {' or '.join(stated)}, the intervals of "
            "those measures allow for finding it."
        )
    if RATIOS[0] in result:
        yield "Intervals for likelihood ratios were formed on the log scale (Simel et al. 1991)."
    yield "No cut-off was chosen for its performance."
    yield from designs.with_errors(made)


def basis(result: xr.Dataset) -> dict[str, str]:
    design = designs.brief(ConcordanceProvenance.of(result))
    return {"Horizon": follow_up.horizons(result), "Design": design}


def section(result: xr.Dataset) -> Iterator[Block]:
    """Give the findings, figures and tables that a report shows."""
    for part in slices(result, ["outcome"]):
        if part["c"].notnull().any():
            yield state_finding(keep_top(part, 1))
            yield Picture(f"ROC curves for {labels_of(part, 'outcome')[0]}.", "roc", part)
    yield from filter(len, (ROC.tables[rows].printed(result) for rows in ("markers", "cutoffs")))
    if CELLS[0] in result and result[CELLS[0]].notnull().any():
        yield ROC.tables["counts"].printed(result)


ROC = Presentation(
    heading="ROC curves",
    tables={
        "cutoffs": TableForms(tidy_cutoffs, _journal_cutoffs),
        "markers": TableForms(tidy_markers, _journal_markers),
        "counts": TableForms(tidy_cutoffs, _journal_counts),
    },
    basis=basis,
    sentence=state_finding,
    methods=describe_methods,
    works={
        "Simel et al. 1991": (
            "Simel DL, Samsa GP, Matchar DB (1991). Likelihood ratios with confidence: sample size "
            "estimation for diagnostic test studies. Journal of Clinical Epidemiology 44, 763–770."
        )
    },
    section=section,
    outcomes=phrases.outcomes,
)
