"""The methods of `added_value`, written from the options that a result records."""

from collections.abc import Iterator

import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.output import designs, wording
from concordwidgets.output.concordance.methods import follow_up_methods
from concordwidgets.output.designs import has_competing_events
from concordwidgets.output.formats import listing, percent
from concordwidgets.output.models import phrases
from concordwidgets.output.results import labels_of

Sentences = Iterator[str]

_MODELS = {
    COX: "Cox regression on {span}, with Efron's method for tied times (Efron 1977)",
    LOGISTIC: "logistic regression",
    LEAST_SQUARES: "least squares",
}
_FORMS = {
    "spline": "as a restricted cubic spline with knots at the 10th, 50th and 90th percentiles",
    "spline and value": "as a restricted cubic spline of the normal score together with the plain "
    "value (with fewer knots, or as a line in the normal score, where events were few)",
    "normal score": "as its normal score",
    "categories": "as categories",
    "line": "as a straight line",
}
_TRANSFORMS = {
    "normal": "as its normal score, the standard normal quantile of its mid-rank, so that effects "
    "are per SD of the ranked marker",
    "log2": "as its logarithm to base 2, so that effects are per doubling",
    "none": "as measured, so that effects are per unit",
}


def _describe_model(result: xr.Dataset) -> Sentences:
    made = ModelProvenance.of(result)
    outcomes, models = labels_of(result, "outcome"), labels_of(result, "model")
    span = "follow-up to the horizon" if phrases.is_cut(result) else "all follow-up"
    for model in phrases.models(result):
        kind = _MODELS[model].format(span=span)
        yield f"The model for {listing(outcomes[models == model])} was {kind}."
    if has_competing_events(result):
        yield "Hazards were cause-specific."
    if made.delayed_entry:
        yield "Under delayed entry, subjects were at risk only from their entry."
    if not made.base:
        yield "The base model had no covariates."
        return
    parts = [
        f"{listing(names, 30)} {words}"
        for form, words in _FORMS.items()
        if (names := [name for name, its in (made.forms or {}).items() if its == form])
    ]
    yield f"The base model held {'; '.join(parts)}."
    if made.limited_base:
        yield f"A value of {listing(made.limited_base)} beyond a limit was set to that limit."


def _describe_discrimination(result: xr.Dataset) -> Sentences:
    score = "each model's linear predictor"
    if "competing_p" in result:
        score += " or, with competing events, of the cumulative incidence that it predicted"
    yield phrases.describe_discrimination(result, score)
    yield from follow_up_methods(result)


def _describe_limits(made: ModelProvenance) -> Sentences:
    if made.detection_limits and made.transform == "normal":
        yield "An added marker's value beyond a detection limit had the mean rank of its interval."


def _describe_errors(result: xr.Dataset) -> str:
    made = ModelProvenance.of(result)
    if made.weights or made.cluster or made.survey:
        error = "its design-based standard error"
        if made.errors != "model" and result["model_se"].notnull().any():
            error += " (or the model's, if larger, for a marker that few subjects carried)"
    elif made.errors == "model":
        return "Each coefficient had its model-based standard error and Wald's test."
    else:
        error = "the larger of its model-based and sandwich standard errors"
        if phrases.models(result) != [COX]:
            error += " (HC3 outside Cox regression; MacKinnon and White 1985)"
        if made.errors and COX in phrases.models(result):
            error += ", its variance multiplied by n/(n − coefficients) in Cox regression,"
    return f"Each coefficient was tested with {error} and Student's t."


def write_methods(result: xr.Dataset) -> Sentences:
    made, name = ModelProvenance.of(result), wording.measure(result)
    yield from _describe_model(result)
    yield (
        f"Each marker was added in turn, {_TRANSFORMS[made.transform]}; a marker with two values "
        "gave the contrast between them."
    )
    yield from _describe_limits(made)
    which = "every marker" if made.missing == "complete" else "that marker"
    yield f"Both models were fitted to the subjects who had the outcome, the base and {which}."
    if made.strata:
        yield "Each stratum had its own baseline hazard or intercept."
        if LOGISTIC in phrases.models(result):
            yield "Matched sets with one case each were fitted by conditional logistic regression."
    if "explained_by_base" in result and made.base:
        yield "A marker was not tested if the base explained over 95% of its normal score."
    yield (
        f"Added value was tested by the marker's coefficient, and not by the difference in "
        f"{name}, whose test is invalid for nested models (Demler et al. 2012)."
    )
    yield _describe_errors(result)
    if made.survey and made.base:
        yield (
            "The test of a marker had the design's degrees of freedom less one for each "
            "coefficient of the base model, and at least half of them."
        )
    yield from wording.correction_methods(result)
    if COX in phrases.models(result):
        yield (
            "Each marker's proportional hazards were checked by a score test against the rank of "
            "the event times (Grambsch and Therneau 1994)."
        )
    if "early_ratio" in result and result["early_ratio"].notnull().any():
        yield (
            "Where hazards were clearly not proportional, the model was fitted again before and "
            "after a round time near the median of the event times."
        )
    if "interaction_p" in result:
        yield (
            "Interaction was tested by Wald's test of the marker's slopes in separate fits to each "
            "group, on normal scores from all subjects, with any curvature held equal."
        )
        if made.correction != "none":
            yield "The tests of interaction were corrected as a family of their own."
    yield from _describe_discrimination(result)
    yield (
        f"The {percent(made.level)} interval for the gain in {name} took the gains at the limits "
        "of the marker's coefficient and widened them by their paired errors."
    )
    if "delta" in result:
        yield (
            "Two markers' gains were compared by the paired test of their two scores (Liu et al. "
            "2012), both fitted to the subjects who had both markers."
        )
        if made.correction != "none":
            yield "The comparisons of gains were corrected as a family of their own."
    yield from designs.with_errors(made)
