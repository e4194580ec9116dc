"""The automatic rule: the guarded fit only where one curve can serve each group of subjects."""

import numpy as np

from concordwidgets.engine.oakes.curve import MOST_PATTERNS, groups
from concordwidgets.engine.oakes.sample import (
    OakesSample,
    observed_rows,
    once_per_sample,
    one_limit,
)

FEWEST_UNCENSORED = 20
BY_NAME = "Chosen by name."
NOTHING_CENSORED = "Nothing is censored, so this is the ordinary fit."
MANY_PATTERNS = f"The covariates form more than {MOST_PATTERNS} patterns."
NO_COVARIATES = "Enough rows are uncensored, and there are no covariates."
ONE_LIMIT = "With a single limit the censored rows add nothing to the slope."


def explain_one_limit(family: str) -> str:
    """The likelihood is recommended only for a linear model, since it fits no other."""
    if family != "gaussian":
        return ONE_LIMIT
    return (
        f"{ONE_LIMIT.removesuffix('.')}, unless the predictor's distribution is modelled, as the "
        "likelihood method does."
    )


def choose_method(sample: OakesSample, family: str) -> tuple[str, str]:
    """The method, and the reason for it."""
    if family != "gaussian" and sample.adjusted:
        return "complete_case", "A logistic or Poisson model has covariates."
    method, reason = _choose_by_censoring(sample)
    return method, explain_one_limit(family) if reason == ONE_LIMIT else reason


@once_per_sample
def _choose_by_censoring(sample: OakesSample) -> tuple[str, str]:
    if len(sample.x) > 1:
        return "complete_case", "More than one predictor is censored."
    if len(observed_rows(sample)) < FEWEST_UNCENSORED:
        return "complete_case", f"Fewer than {FEWEST_UNCENSORED} rows are uncensored."
    if sample.censoring.min() < 0 < sample.censoring.max():
        return "complete_case", "The predictor is censored both below and above."
    if sample.strata is not None:
        return "guarded", "The predictor is declared independent of covariates, within strata."
    if one_limit(sample)[0]:
        return "complete_case", ONE_LIMIT
    if not sample.adjusted:
        return "guarded", NO_COVARIATES
    if (patterns := groups(sample)) is None:
        return "complete_case", MANY_PATTERNS
    fewest = min(np.count_nonzero(sample.censoring[0, rows] == 0) for rows in patterns)
    if fewest < FEWEST_UNCENSORED:
        reason = f"A covariate pattern has under {FEWEST_UNCENSORED} uncensored rows."
        return "complete_case", reason
    return "guarded", "Each covariate pattern has enough uncensored rows for its own curve."
