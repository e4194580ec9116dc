"""What a regression found, in plain words: for one fit, for its groups, or for a panel."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.output import formats, wording
from concordwidgets.output.oakes import phrases, tables
from concordwidgets.output.oakes.adjustment import (
    adjusted_for,
    censored_covariates,
    describe_adjustment,
    last_model,
)
from concordwidgets.output.results import alpha_of, choose, labels_of

MOST_NAMED = 5
_ALSO_CALLED = {"biomarker": "predictor", "outcome": "response"}


def sentence(result: xr.Dataset, **at: Any) -> str:
    """The finding. Of several adjustment sets it describes the last, with the others after it."""
    result = choose(result, **{_ALSO_CALLED.get(dim, dim): label for dim, label in at.items()})
    result = result.compute()
    main = last_model(result)
    rows = tables.fits(main)
    if rows.empty:
        raise ValueError("The result is empty: no fit is left in it.")
    if len(rows) == 1:
        said = _describe_one_fit(result, next(rows.itertuples()))
    elif len(rows.drop_duplicates(["predictor", "response"])) == 1:
        said = _describe_groups(main, rows)
    else:
        said = _describe_panel(main, rows)
    return " ".join(filter(None, [*said, *censored_covariates(main)]))


def _describe_panel(result: xr.Dataset, rows: pd.DataFrame) -> list[str]:
    alpha, p = alpha_of(result), rows["p_adjusted"].to_numpy(float)
    count = wording.count_significant(result, p, "slope", _within(result))
    found = rows[p <= alpha].sort_values("p", kind="stable")
    slopes = [f"{_state_slope(result, row)}." for row in found.head(MOST_NAMED).itertuples()]
    said = [*slopes, count]
    if len(found) > MOST_NAMED:
        said = [count, f"These {MOST_NAMED} had the smallest p-values.", *slopes]
    if adjustment := describe_adjustment(result):
        model = f"from {labels_of(result, 'fit')[0]}, " if "fit" in result.coords else ""
        said.append(f"All are {model}{adjustment}.")
    said += _count_interactions(result, rows)
    said += describe_shapes(result, rows)
    if untested := int(np.isnan(p).sum()):
        said.append(f"Another {untested:,} could not be tested.")
    if noted := int((rows["note"][~np.isnan(p)] != "").sum()):
        said.append(f"The table has a note on {noted:,} of those tested.")
    return said


def describe_shapes(result: xr.Dataset, rows: pd.DataFrame) -> Iterator[str]:
    """Say which of a panel's fits have a trend over groups, and which bend."""
    alpha = alpha_of(result)

    def name_fits(fits: pd.DataFrame, test: str) -> str:
        found = fits[fits[test] <= alpha].sort_values(test).to_dict("records")
        names = (
            f"{x['response']} on {x['predictor']} ({formats.p_phrase(x[test], alpha)})"
            for x in found
        )
        return formats.listing(names, MOST_NAMED)

    if "exposure_group" in result.coords and "trend_p" in rows and rows["trend_p"].notna().any():
        trends = tables.groups(result).drop_duplicates(["response", "predictor", "trend_p"])
        which = name_fits(trends, "trend_p_adjusted") or "no fit"
        after = f", after {corrected}" if (corrected := wording.correction(result)) else ""
        yield f"A trend over groups of the predictor was shown for {which}{after}."
    if "nonlinear_p" in rows and rows["nonlinear_p"].notna().any():
        verdict = "No fit was shown to depart from a straight line"
        if bent := name_fits(rows, "nonlinear_p"):
            verdict = f"A straight line may be a poor description of {bent}"
        yield f"{verdict}, by an uncorrected test of non-linearity."


def _count_interactions(result: xr.Dataset, rows: pd.DataFrame) -> list[str]:
    if "interaction_p" not in rows or "group" not in result.dims:
        return []
    made = OakesProvenance.of(result)
    tested = rows.dropna(subset="interaction_p").drop_duplicates(["predictor", "response"])
    differing = tested[tested["interaction_p_adjusted"] <= made.alpha].sort_values("interaction_p")
    names = (
        f"{row.response} on {row.predictor} (interaction {_interaction_p(result, row)})"
        for row in differing.itertuples()
    )
    which = f": {formats.listing(names, MOST_NAMED)}" if len(differing) else ""
    return [
        f"The slope differed by {formats.listing(made.by)} in {len(differing):,} of the "
        f"{len(tested):,} regressions tested, at {wording.significance(result)}{which}."
    ]


def _interaction_p(result: xr.Dataset, row: Any) -> str:
    said = formats.p_phrase(row.interaction_p, alpha_of(result))
    if row.interaction_p_adjusted != row.interaction_p:
        said += f"; corrected {formats.p_phrase(row.interaction_p_adjusted, alpha_of(result))}"
    return said


def _describe_groups(result: xr.Dataset, rows: pd.DataFrame) -> list[str]:
    """One predictor and one response, in each group of `by`."""
    made, first = OakesProvenance.of(result), next(rows.itertuples())
    said = []
    for row in rows.itertuples():
        if np.isnan(row.slope):
            said += [f"For {wording.group_name(result, row.group)} there is no fit.", row.note]
        else:
            said.append(f"{_state_slope(result, row)}.")
    ending = f"{adjusted_for(result, first.predictor)}{_within(result)}"
    if ending:
        said.append(f"Each group was fitted on its own{ending}.")
    by = formats.listing(made.by)
    if np.isnan(getattr(first, "interaction_p", np.nan)):
        return [*said, f"Whether the slope differs by {by} could not be tested."]
    verdict = "The slope differs"
    if first.interaction_p_adjusted > made.alpha:
        verdict = "The data do not show that the slope differs"
    return [*said, f"{verdict} by {by} (interaction {_interaction_p(result, first)})."]


def _within(result: xr.Dataset) -> str:
    design = ", allowing for the survey's design" if OakesProvenance.of(result).survey else ""
    return f"{wording.subgroup(result)}{design}"


def _state_slope(result: xr.Dataset, row: Any) -> str:
    """Such as "For each doubling of lead, mean score was 1.2 points lower (95% CI ...)"."""
    made, family = OakesProvenance.of(result), phrases.family_of(result)
    response = phrases.response_names(result)[row.response]
    value, limits = phrases.effect_and_limits(family, row.slope, row.slope_low, row.slope_high)
    unit = wording.unit_of(result, response)
    change = f"mean {response} differed by {value} {unit}".strip()
    if family.is_ratio:
        change = f"the {family.effect.lower()} for {response} was {value}"
    elif (
        row.slope_low > 0 or row.slope_high < 0
    ):  # Both limits point one way, so a word can say it.
        ends = sorted([abs(row.slope_low), abs(row.slope_high)])
        value, limits = phrases.effect_and_limits(family, abs(row.slope), *ends)
        size = f"{value} {unit}".strip()
        change = f"mean {response} was {size} {'higher' if row.slope > 0 else 'lower'}"
    evidence = []
    if limits:
        evidence = [f"{wording.confidence(result)} {limits}"]
        evidence.append(formats.p_phrase(row.p, made.alpha))
        if wording.correction(result):
            evidence.append(f"corrected {formats.p_phrase(row.p_adjusted, made.alpha)}")
    opening = f"Where {wording.group_name(result, row.group)}, for" if made.by else "For"
    return (
        f"{opening} each {phrases.steps(result)[row.predictor]} of "
        f"{phrases.predictor_names(result)[row.predictor]}, {change} "
        f"({'; '.join(evidence) or 'no interval'})"
    )


def _describe_one_fit(models: xr.Dataset, row: Any) -> list[str]:
    result = last_model(models)
    alpha, family = alpha_of(result), phrases.family_of(result)
    if np.isnan(row.slope):
        failed = f"{row.response} could not be regressed on {row.predictor}"
        where = f" where {wording.group_name(result, row.group)}" if hasattr(row, "group") else ""
        return [f"{failed}{where}{wording.subgroup(result)}.", row.note]
    said = [f"{_state_slope(result, row)}{adjusted_for(result, row.predictor)}{_within(result)}."]
    said += _quote_other_models(models, row)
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
        complete = f"Complete case gives {phrases.effect(family, *limits)}"
        if np.isfinite(agreement := getattr(row, "agreement_p", np.nan)):
            p = formats.p_phrase(agreement, alpha)
            complete += f"; the test that the censored rows agree with it gives {p}"
        said.append(f"{complete}.")
    for name, test in ("trend_p", "trend over groups"), ("nonlinear_p", "non-linearity"):
        if np.isfinite(found := getattr(row, name, np.nan)):
            said.append(f"The test of {test} gives {formats.p_phrase(found, alpha)}.")
    return [*said, *_quote_sensitivity(result), row.note]


def _quote_other_models(result: xr.Dataset, row: Any) -> list[str]:
    if result.sizes.get("fit", 1) == 1:
        return []
    family, said = phrases.family_of(result), []
    for name in labels_of(result, "fit")[:-1]:
        model = result.sel(fit=name)
        for other in tables.fits(model).dropna(subset="slope").itertuples():
            if (other.predictor, other.response) == (row.predictor, row.response):
                effect = phrases.effect(family, other.slope, other.slope_low, other.slope_high)
                adjustment = describe_adjustment(model, row.predictor) or "unadjusted"
                said.append(f"{name}, {adjustment}, gives {effect}.")
    return said


def _quote_sensitivity(result: xr.Dataset) -> list[str]:
    if "approach" not in result.dims:
        return []
    said = []
    for row in tables.sensitivity(result).dropna(subset="sensitivity_slope").itertuples():
        limits = row.sensitivity_slope, row.sensitivity_low, row.sensitivity_high
        effect = phrases.effect(phrases.family_of(result), *limits)
        if row.approach == "likelihood":
            said.append(f"The likelihood, which trusts its distribution, gives {effect}.")
            said.append(row.note)
        elif row.approach == "substitution":
            said.append(f"Substituting limit/√2, which is biased, gives {effect}.")
    return said
