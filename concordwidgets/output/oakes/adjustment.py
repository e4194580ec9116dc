"""What a regression was adjusted for, in words, and whom that left out."""

from typing import Any

import numpy as np
import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance, variables_of_terms
from concordwidgets.output import formats
from concordwidgets.output.results import labels_of

WHY_LEFT_OUT = (
    "A value filled in for them would leave part of the confounding in the estimate, whereas "
    "leaving them out costs only precision."
)


def last_model(result: xr.Dataset) -> xr.Dataset:
    """The last of several adjustment sets, which is usually the fullest and the one to quote."""
    return result.isel(fit=-1) if "fit" in result.dims else result


def describe_adjustment(result: xr.Dataset, predictor: Any = None) -> str:
    """Such as "adjusted for age and sex, within strata of site"; empty if there is neither.

    With several adjustment sets, it names each: "Model 1, unadjusted; Model 2, adjusted for age".
    """
    if result.sizes.get("fit", 1) > 1:
        return "; ".join(
            f"{name}, {describe_adjustment(result.sel(fit=name), predictor) or 'unadjusted'}"
            for name in labels_of(result, "fit")
        )
    made, constant = OakesProvenance.of(result), constant_covariates(result)
    names = made.models[labels_of(result, "fit")[0]] if made.models else made.covariates
    names = [name for name in names if name not in (predictor, *made.strata, *constant)]
    if made.joint:
        names.append("the other predictor" if len(made.predictors) < 3 else "the other predictors")
    parts = [f"adjusted for {formats.listing(names, 30)}"] if names else []
    if strata := [name for name in made.strata if name not in constant]:
        parts.append(f"within strata of {formats.listing(strata, 30)}")
    return ", ".join(parts)


def adjusted_for(result: xr.Dataset, predictor: Any = None) -> str:
    """Describe the adjustment as the end of a sentence, with its comma or colon."""
    if not (words := describe_adjustment(result, predictor)):
        return ""
    return f": {words}" if result.sizes.get("fit", 1) > 1 else f", {words}"


def constant_covariates(result: xr.Dataset) -> set[str]:
    """The covariates with one value in every fit, such as sex if only women have the response."""
    coding = OakesProvenance.of(result).coding or {}
    constant = {name for name, levels in coding.items() if levels and len(levels) == 1}
    constant -= set(OakesProvenance.of(result).with_small_categories)
    if "term" not in result.dims or not {"coefficient", "term_mean"} <= set(result.variables):
        return constant
    mean, coefficient = (
        result.variables[name].transpose("term", ...).values.reshape(result.sizes["term"], -1)
        for name in ("term_mean", "coefficient")
    )
    # A constant has no coefficient, and as a code or an indicator its mean is a whole number.
    known = ~np.isnan(mean)
    fixed = known.any(axis=1) & (~known | (np.isnan(coefficient) & (mean % 1 == 0))).all(axis=1)
    variables = variables_of_terms(result)[0]
    for name, levels in coding.items():
        own = variables == name
        if own.sum() == (len(levels) - 1 if levels else 1) > 0 and fixed[own].all():
            constant.add(name)
    return constant


def censored_covariates(result: xr.Dataset) -> list[str]:
    """The sentences on the subjects whom a censored covariate kept out of the fits, if any."""
    if not (censored := OakesProvenance.of(result).censored_covariates):
        return []
    who = "the subjects"
    if "n_covariate_censored" in result:
        counts = result.variables["n_covariate_censored"]
        counts = counts.sum("group") if "group" in counts.dims else counts
        low, high = float(counts.min()), float(counts.max())
        if not high > 0:
            return []
        who = f"{'' if low == high else 'up to '}{high:,.0f} subject{'s' if high > 1 else ''}"
    return [
        f"Adjusting for {' or '.join(censored)} left out {who} in whom it is censored, as by a "
        f"detection limit. {WHY_LEFT_OUT}"
    ]
