"""The methods of `combine`, written from the options and the models that a result records."""

from collections.abc import Iterator

import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.models.final_model import FinalModel, read_models
from concordwidgets.analysis.models.provenance import ModelProvenance
from concordwidgets.output import designs, follow_up, wording
from concordwidgets.output.concordance.methods import follow_up_methods
from concordwidgets.output.formats import listing, plain_number
from concordwidgets.output.models import phrases
from concordwidgets.output.models.risk_words import risk_methods
from concordwidgets.output.models.risks import has

_KINDS = {LOGISTIC: "logistic regression", LEAST_SQUARES: "least squares"}
_SPLINE = "a restricted cubic spline{} with knots at the 10th, 50th and 90th percentiles"
_FORMS = {
    "spline": _SPLINE.format(""),
    "spline of score": _SPLINE.format(" of the normal score"),
    "spline and value": _SPLINE.format(" of the normal score") + ", plus the plain value",
    "normal score": "a straight line in the normal score",
    "categories": "categories",
    "line": "a straight line",
}
_TRANSFORMS = {
    "normal": "as normal scores, the standard normal quantiles of their mid-ranks",
    "log2": "as logarithms (a grade, or a marker with two values, as it was)",
    "none": "as measured",
}


def write_methods(result: xr.Dataset) -> Iterator[str]:
    yield "A prediction model was developed and internally validated (Collins et al. 2024)."
    yield from _models(result)
    yield from _markers(result)
    yield from _cross_validation(result)
    yield "The final model was fitted to all subjects."
    if has(result, "calibration_curve"):
        yield (
            "The final model's calibration was assessed in the subjects that it was fitted to, and "
            "so is apparent."
        )
    yield from designs.with_errors(ModelProvenance.of(result))


def _models(result: xr.Dataset) -> Iterator[str]:
    """Describe each outcome's model, and its base once for the outcomes that coded it alike."""
    made = ModelProvenance.of(result)
    kinds: dict[str, list[str]] = {}
    bases: dict[str, list[str]] = {}
    for part, final in read_models(result):
        kinds.setdefault(_kind(part, final), []).append(part["outcome"].item())
        if final and final.terms:
            bases.setdefault(_base(final), []).append(part["outcome"].item())
    for kind, outcomes in kinds.items():
        yield f"The prediction model for {listing(outcomes)} was {kind}."
    if designs.has_competing_events(result):
        yield (
            "Where events competed, each cause had its own Cox model with the same predictors, and "
            "risks were the cumulative incidences that the two models gave together."
        )
    if made.delayed_entry:
        yield "Under delayed entry, subjects were at risk only from their entry."
    if not made.base:
        yield "The base model had no covariates."
    for terms, outcomes in bases.items():
        yield f"The base model{f' for {listing(outcomes)}' if len(bases) > 1 else ''} held {terms}."


def _kind(part: xr.Dataset, final: FinalModel | None) -> str:
    if (kind := part["model"].item()) != COX:
        return _KINDS[kind]
    span = "on all follow-up"
    if final and final.is_cut:
        span = f"with follow-up censored at {follow_up.time(part, final.baseline.times[-1])}"
    return f"Cox regression {span}, using Efron's method for tied times (Efron 1977)"


def _base(final: FinalModel) -> str:
    named = {form: [term.name for term in final.terms if term.form == form] for form in _FORMS}
    return "; ".join(f"{listing(x, 30)} as {_FORMS[form]}" for form, x in named.items() if x)


def _markers(result: xr.Dataset) -> Iterator[str]:
    made = ModelProvenance.of(result)
    count = f"{made.markers:,} " if made.markers else ""
    yield (
        f"The {count}candidate markers entered {_TRANSFORMS[made.transform]}. A missing marker "
        "counted as its median, and subjects without the outcome or the base were left out."
    )
    if made.detection_limits and made.transform == "normal":
        yield "An added marker's value beyond a detection limit had the mean rank of its interval."
    elif made.detection_limits:
        yield "An added marker's value beyond a detection limit was set to that limit."
    if made.limited_base:
        yield f"A plain value of {listing(made.limited_base)} beyond a limit was set to that limit."
    if made.keep and made.keep < (made.markers or 0):
        best = "marker with the largest score test" + " beside the base model was"
        if made.keep > 1:
            best = f"{made.keep:,} markers with the largest score tests beside the base model were"
        yield f"The {best} kept."
    if made.penalty is None:
        yield (
            "The markers' coefficients, and not the base model's, were shrunk by a ridge penalty, "
            "chosen by five-fold cross-validation of a quadratic approximation to the likelihood."
        )
    elif made.penalty:
        yield (
            f"The markers' coefficients were shrunk by a ridge penalty of "
            f"{plain_number(made.penalty)}."
        )
    else:
        yield "The markers' coefficients were not penalised."


def _cross_validation(result: xr.Dataset) -> Iterator[str]:
    made = ModelProvenance.of(result)
    rules = ["balanced on events"] if phrases.models(result) != [LEAST_SQUARES] else []
    rules += ["with clusters kept whole"] if made.cluster or made.survey else []
    times = "time" if made.repeats == 1 else "times"
    rules.append(f"repeated {made.repeats} {times} (seed {made.seed})")
    yield (
        f"Internal validation was by {made.folds}-fold cross-validation, {', '.join(rules)}. Every "
        "step that learns from data, from ranks and knots to the choice of markers and penalty, "
        "was repeated inside each training set, and only subjects of the same fold were compared."
    )
    # Version 0.1.0 judged no risks, and ranked by the linear predictor even where events competed.
    by_risk = designs.has_competing_events(result) and "brier" in result
    ranked = "predicted risk" if by_risk else "linear predictor"
    yield phrases.describe_discrimination(result, f"each model's {ranked}")
    yield from follow_up_methods(result)
    yield (
        f"The variance of the gain in {wording.measure(result)} was the mean of the repeats' "
        "paired variances plus the variance between repeats."
    )
    if has(result, "brier"):
        yield (
            "Brier scores and net benefits came from the held-out risks of each repeat, and were "
            "pooled over the repeats as the gain was. Risk classes came from the first repeat."
        )
        yield from risk_methods(result)
