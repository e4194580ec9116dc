"""The record that presents a result of `regress`, and its section in a report."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from concordwidgets.analysis.regression.result import RegressionProvenance
from concordwidgets.output import designs, wording
from concordwidgets.output.presentation import Block, Picture, Presentation
from concordwidgets.output.regression import findings, phrases, tidy
from concordwidgets.output.regression.methods import write_methods
from concordwidgets.output.regression.tables import TABLES
from concordwidgets.output.results import alpha_of, labels_of

MOST_CURVES = 6  # panels of one figure
MOST_TERMS_DRAWN, MOST_SERIES = 30, 6


def _basis(result: xr.Dataset) -> dict[str, str]:
    made = RegressionProvenance.of(result)
    errors = (
        "the model's" if made.errors == "model" else "the larger of the model's and the sandwich's"
    )
    return {
        "Standard errors": "the design's"
        if made.weights or made.cluster or made.survey
        else errors,
        "Follow-up": phrases.name_horizons(result),
        "Design": designs.brief(made),
    }


def _section(result: xr.Dataset) -> Iterator[Block]:
    parts = findings.split_outcomes(result)
    for part in parts:
        yield from findings.write_findings(part)
    for part in parts:
        last = part.isel(fit=[-1]) if "fit" in part.dims else part
        # Where groups stand side by side, one fit makes a table long enough.
        crowded = part.sizes.get("group", 1) > 1
        yield TABLES["terms"].printed(
            last if crowded and not RegressionProvenance.of(part).models else part
        )
        yield from filter(len, (TABLES[rows].printed(last) for rows in ("subgroups", "periods")))
    pictures = [picture for part in parts for picture in enumerate(_pictures(part))]
    yield from (picture for _, picture in sorted(pictures, key=lambda each: each[0]))


def _pictures(part: xr.Dataset) -> Iterator[Picture]:
    """The forest plot, and then only the curves that show a departure from its one number."""
    rows = tidy.last_fit(tidy.terms(part))
    rows = rows[rows["hazard"] == "event"] if "hazard" in rows else rows
    if rows["coefficient"].isna().all() or part.sizes.get("group", 1) > MOST_SERIES:
        return
    outcome, confidence = labels_of(part, "outcome")[0], wording.confidence(part)
    effect = phrases.name_effects(rows["model"])
    if len(by_subgroup := tidy.subgroups(part)):
        what = f"The {effect} of {by_subgroup['variable'].iloc[0]} for {outcome} within subgroups"
        yield Picture(f"{what}, with {confidence}.", "forest", part)
    elif part.sizes.get("term", 1) <= MOST_TERMS_DRAWN:
        shown = part.isel(fit=slice(-MOST_SERIES, None), missing_dims="ignore")
        yield Picture(f"Each term's {effect} for {outcome}, with {confidence}.", "forest", shown)
    if curved := _clearest(rows, "curvature_p", alpha_of(part)):
        caption = f"The terms whose effect on {outcome} is not a straight line, with {confidence}."
        yield Picture(caption, "spline", part, curved)
    if changing := _clearest(rows, "proportional_p", findings.CLEAR_DEPARTURE):
        caption = (
            f"The hazard ratios for {outcome} that change with time, smoothed, with {confidence}. "
            "The dotted line is the model's overall ratio."
        )
        yield Picture(caption, "hazards", part, changing)


def _clearest(rows: pd.DataFrame, test: str, most: float) -> list[str]:
    """Give the terms with the smallest p-values, if those are under `most`."""
    clear = rows[(rows[test] < most) & rows["coefficient"].notna()].sort_values(test, kind="stable")
    return list(dict.fromkeys(clear["term"]))[:MOST_CURVES]


REGRESS = Presentation(
    heading="Regression",
    tables=TABLES,
    basis=_basis,
    sentence=findings.sentence,
    methods=write_methods,
    section=_section,
    outcomes=designs.outcomes,
)
