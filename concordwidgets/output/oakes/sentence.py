"""What a regression found, in plain words: for one fit, or for a panel."""

from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import formats, wording
from concordwidgets.output.oakes import phrases
from concordwidgets.output.oakes.tables import fits
from concordwidgets.output.results import alpha_of, choose

MOST_NAMED = 5
_ALSO_CALLED = {"biomarker": "predictor", "outcome": "response"}


def sentence(result: xr.Dataset, **at: Any) -> str:
    result = choose(result, **{_ALSO_CALLED.get(dim, dim): label for dim, label in at.items()})
    result = result.compute()
    rows = fits(result)
    if rows.empty:
        raise ValueError("The result is empty: no fit is left in it.")
    if len(rows) == 1:
        return " ".join(filter(None, _one_fit(result, next(rows.itertuples()))))

    made, p = OakesProvenance.of(result), rows["p_adjusted"].to_numpy(float)
    said = [wording.count_significant(result, p, "slope", _within(result))]
    found = rows[p <= alpha_of(result)].sort_values("p", kind="stable")
    if len(found) > MOST_NAMED:
        said.append(f"These {MOST_NAMED} had the smallest p-values.")
    said += [f"{_finding(result, row)}." for row in found.head(MOST_NAMED).itertuples()]
    if adjusters := phrases.adjusters(made):
        said.append(f"All are adjusted for {adjusters}.")
    if "nonlinear_p" in rows and (bent := int((rows["nonlinear_p"] <= alpha_of(result)).sum())):
        said.append(
            f"In {bent:,} of the fits the test of non-linearity had p ≤ {made.alpha:g}, with no "
            "correction: a slope may describe those poorly."
        )
    if untested := int(np.isnan(p).sum()):
        said.append(f"Another {untested:,} could not be tested.")
    if noted := int((rows["note"][~np.isnan(p)] != "").sum()):
        said.append(f"The table has a note on {noted:,} of those tested.")
    return " ".join(said)


def _within(result: xr.Dataset) -> str:
    made = OakesProvenance.of(result)
    design = ", allowing for the survey's design" if made.survey else ""
    return f"{wording.subgroup(result)}{design}"


def _finding(result: xr.Dataset, row: Any) -> str:
    """Such as "For each doubling of lead, mean score differs by -1.2 (95% CI ...; p = 0.01)"."""
    made, family = OakesProvenance.of(result), phrases.family_of(result)
    response = phrases.response_names(result)[row.response]
    value, limits = phrases.effect_and_limits(family, row.slope, row.slope_low, row.slope_high)
    evidence = []
    if limits:
        evidence = [f"{wording.confidence(result)} {limits}"]
        evidence.append(formats.p_phrase(row.p, made.alpha))
        if wording.correction(result):
            evidence.append(f"corrected {formats.p_phrase(row.p_adjusted, made.alpha)}")
    change = f"mean {response} differs by"
    if family.is_ratio:
        change = f"the {family.effect.lower()} for {response} is"
    return (
        f"For each {phrases.steps(result)[row.predictor]} of "
        f"{phrases.predictor_names(result)[row.predictor]}, {change} {value} "
        f"({'; '.join(evidence) or 'no interval'})"
    )


def _one_fit(result: xr.Dataset, row: Any) -> list[str]:
    made, alpha = OakesProvenance.of(result), alpha_of(result)
    if np.isnan(row.slope):
        failed = f"{row.response} could not be regressed on {row.predictor}"
        return [f"{failed}{wording.subgroup(result)}.", row.note]
    said = [f"{_finding(result, row)}{phrases.adjusted_for(made, row.predictor)}{_within(result)}."]
    n, used = formats.count(row.n), getattr(row, "n_used", None)
    subjects = f"There are {n} subjects"
    if used is not None:
        subjects = (
            f"The fit used {'all' if used == row.n else f'{formats.count(used)} of'} {n} subjects"
        )
    if row.n_censored:
        subjects += f"; {row.predictor} is censored in {formats.count(row.n_censored)}"
        subjects += f", and the method is {phrases.method_name(row.method)}"
    said.append(f"{subjects}.")
    if row.method != "complete_case":
        limits = row.complete_case_slope, row.complete_case_low, row.complete_case_high
        complete = f"Complete case gives {phrases.effect(phrases.family_of(result), *limits)}"
        if np.isfinite(agreement := getattr(row, "agreement_p", np.nan)):
            p = formats.p_phrase(agreement, alpha)
            complete += f"; the test that the censored rows agree with it gives {p}"
        said.append(f"{complete}.")
    for name, test in ("trend_p", "trend over groups"), ("nonlinear_p", "non-linearity"):
        if np.isfinite(found := getattr(row, name, np.nan)):
            said.append(f"The test of {test} gives {formats.p_phrase(found, alpha)}.")
    return [*said, row.note]
