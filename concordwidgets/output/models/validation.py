"""The tables, sentence and report section of `validate`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.models.base import LEAST_SQUARES
from concordwidgets.analysis.models.validate import BY_RISK_GROUP, NUMBERS
from concordwidgets.output import findings, follow_up, formats, wording
from concordwidgets.output.designs import outcomes
from concordwidgets.output.journal import (
    assemble,
    counts,
    intervals,
    numbers,
    p_column,
)
from concordwidgets.output.models import methods, phrases
from concordwidgets.output.presentation import Block, Picture, Presentation, TableForms
from concordwidgets.output.results import alpha_of, rows_of, slices


def tidy_outcomes(result: xr.Dataset) -> pd.DataFrame:
    return rows_of(result, ("outcome",), ("model", "n", "events", *NUMBERS, "horizon_used", "note"))


def tidy_groups(result: xr.Dataset) -> pd.DataFrame:
    frame = rows_of(result, ("outcome", "risk_group"), BY_RISK_GROUP)
    return frame.dropna(subset="group_n").reset_index(drop=True)


def by_when(part: xr.Dataset) -> str:
    """Such as " by 5 years", for one outcome; empty if it is no time to an event."""
    horizon = part["risk_horizon"].item()
    return f" by {follow_up.time(part, horizon)}" if np.isfinite(horizon) else ""


def _risk_note(result: xr.Dataset) -> str:
    timed = [f"{part['outcome'].item()}{by_when(part)}" for part in slices(result) if by_when(part)]
    return f"Risks are those of {formats.listing(timed)}." if timed else ""


def performance(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    confidence = wording.confidence(result)
    error = "Mean squared error" if phrases.models(result) == [LEAST_SQUARES] else "Brier score"
    columns = {
        **phrases.count_columns(tidy),
        **phrases.gain_columns(tidy, result, digits, "of the score"),
        "p": p_column(tidy["p"], result),
        f"Calibration slope ({confidence})": intervals(tidy, "slope", digits - 1),
        "Observed": numbers(tidy["observed"], digits),
        "Expected": numbers(tidy["expected"], digits),
        f"Observed/expected ({confidence})": intervals(tidy, "observed_to_expected", digits - 1),
        error: numbers(tidy["brier"], digits),
        f"{error}, no model": numbers(tidy["brier_null"], digits),
    }
    columns = {head: cells for head, cells in columns.items() if set(cells) != {formats.MISSING}}
    footnotes = [
        "The p-value is that of the paired test of the gain. A calibrated model has a slope of 1 "
        "and as many events as expected; a slope under 1 means predictions that are too extreme.",
        _risk_note(result),
        phrases.follow_up_note(result),
    ]
    return assemble(
        tidy, columns, "Performance of the frozen model in the validation cohort", footnotes
    )


def groups(tidy: pd.DataFrame, result: xr.Dataset, digits: int) -> pd.DataFrame:
    columns = {
        "Predicted group": counts(tidy["risk_group"]),
        "n": counts(tidy["group_n"]),
        "Expected": numbers(tidy["group_predicted"], digits),
        f"Observed ({wording.confidence(result)})": intervals(tidy, "group_observed", digits),
    }
    caption = "Calibration in groups of predicted value, from the lowest"
    return assemble(tidy, columns, caption, [_risk_note(result)])


def _finding(part: xr.Dataset) -> str:
    row, opening = tidy_outcomes(part).iloc[0], findings.opening(part)
    if np.isnan(row["c"]):
        return f"{opening} the model could not be validated. {row['note']}"
    base, alpha = phrases.base(part) or "chance", alpha_of(part)
    verdict = f"the data do not show that the frozen score differed from {base}"
    if row["p"] <= alpha:
        verdict = f"the frozen score did {'better' if row['gain'] > 0 else 'worse'} than {base}"
    parts = [
        f"{opening} {verdict} in {phrases.subjects_followed(row)}: its "
        f"{wording.measure(part)} was "
        f"{findings.estimate(part, row, 'c')} against {formats.number(row['base_c'])}, a gain of "
        f"{findings.estimate(part, row, 'gain')}, {formats.p_phrase(row['p'], alpha)}."
    ]
    if np.isfinite(row["slope"]):
        parts.append(f"The calibration slope was {findings.estimate(part, row, 'slope', 2)}.")
    if np.isfinite(row["observed_to_expected"]):
        parts.append(
            f"The observed risk{by_when(part)} was {row['observed']:.1%} where "
            f"{row['expected']:.1%} was expected, a ratio of "
            f"{findings.estimate(part, row, 'observed_to_expected', 2)}."
        )
    if np.isfinite(row["brier_scaled"]):
        error = "mean squared error" if row["model"] == LEAST_SQUARES else "Brier score"
        parts.append(
            f"The {error} was {formats.number(row['brier'])}, against "
            f"{formats.number(row['brier_null'])} with no model."
        )
    return " ".join([*parts, row["note"]]).strip()


def section(result: xr.Dataset) -> Iterator[Block]:
    yield from map(_finding, slices(result))
    yield OUTCOMES.printed(result)
    if result["group_n"].notnull().any():
        caption = f"Observed against predicted, in groups, with {wording.confidence(result)}."
        yield Picture(f"{caption} The dashed line is perfect calibration.", "calibration", result)
        yield GROUPS.printed(result)


OUTCOMES, GROUPS = TableForms(tidy_outcomes, performance), TableForms(tidy_groups, groups)
VALIDATE = Presentation(
    heading="External validation",
    tables={"outcomes": OUTCOMES, "calibration": GROUPS},
    basis=phrases.basis,
    sentence=findings.of_each_setting(_finding),
    methods=methods.validate,
    section=section,
    outcomes=outcomes,
)
