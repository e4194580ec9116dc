"""A regression's methods paragraph, by what ran in each fit and not by what was asked for."""

from collections.abc import Iterator, Mapping
from itertools import chain

import xarray as xr

from concordwidgets.analysis.oakes.provenance import OakesProvenance
from concordwidgets.engine.oakes.methods import EVERY_METHOD_ASSUMES, METHODS
from concordwidgets.output import designs, formats, wording
from concordwidgets.output.formats import listing
from concordwidgets.output.oakes import phrases
from concordwidgets.output.oakes.adjustment import adjusted_for, constant_covariates
from concordwidgets.output.oakes.tables import fits, grid_of
from concordwidgets.output.results import labels_of

_SPELLED = {"function": "a function of the limit", "weibull": "Weibull", "lognormal": "log-normal"}


def sentences(result: xr.Dataset) -> Iterator[str]:
    made, ran = OakesProvenance.of(result), fits(result)["method"].value_counts()
    ran = ran.drop("none", errors="ignore")
    yield from _model(result, made)
    if made.method == "auto":
        yield "The handling of censored predictor values was chosen for each fit by a fixed rule."
    for name, count in ran.items():
        which = "The fit" if ran.sum() == 1 else "All fits"
        if len(ran) > 1:
            which = f"Of the {ran.sum():,} fits, {count:,}"
        method = METHODS[str(name)]
        by_rule = made.errors and name == "complete_case"  # A later sentence gives that.
        errors = "" if by_rule or _has_design(made) else f", with {method.errors}"
        yield f"{which} used {method.description}{errors}. {method.explanation}".strip()
    yield f"Every fit assumes that {_that(EVERY_METHOD_ASSUMES)}."
    if others := [METHODS[name] for name in ran.index if name != "complete_case"]:
        for method in (each for each in others if each.assumes):
            yield f"The {method.name} fit also assumes that {_that(method.assumes)}."
        yield from _options(result, made)
        has_test = "agreement_p" in result and result["agreement_p"].notnull().any()
        tested = ", with a test of their agreement" if has_test else ""
        yield f"The complete-case fit is reported alongside{tested}."
    yield from _shape(result, made)
    yield "Subjects with a missing value were left out of that fit alone."
    yield from _further_analyses(result, made)
    yield from _errors(made, set(ran.index))
    yield from wording.correction_methods(result, "the slopes")
    if made.models and wording.correction(result):
        yield "Each adjustment set was corrected on its own."
    if "trend_p" in result and wording.correction(result):
        yield "The tests of trend were corrected as a family of their own."


def _that(assumptions: tuple[str, ...]) -> str:
    if len(assumptions) == 1:
        return assumptions[0]
    return f"{', that '.join(assumptions[:-1])}, and that {assumptions[-1]}"


def _model(result: xr.Dataset, made: OakesProvenance) -> Iterator[str]:
    on = "the predictors together" if made.joint else "each predictor"
    adjusted = adjusted_for(result.assign_attrs(joint=0))  # The sentence says that itself.
    model = phrases.family_of(result).model
    yield f"Each response was related to {on} by {model} regression{adjusted}."
    if made.models:
        yield "All adjustment sets were fitted to the same subjects."
    if made.curves:
        yield (
            f"The adjustment for {listing(made.curves, 30)} was by a restricted cubic spline of "
            "the normal score beside the plain value, as flexible as the number of events allowed."
        )
    numbers = [name for name, levels in (made.coding or {}).items() if levels is None]
    if lines := [
        name for name in numbers if name not in {*(made.curves or ()), *constant_covariates(result)}
    ]:
        yield f"The adjustment for {listing(lines, 30)} was by a straight line."
    if dates := listing(made.in_days):
        yield f"As a covariate, {dates} entered as a number of days."
    if "modelled" in result.coords:
        yield f"The odds were those of {listing(phrases.response_names(result).values(), 30)}."
    by_step: dict[str, list[str]] = {}
    for name in dict.fromkeys(
        [*map(str, labels_of(result, "predictor")), *(made.transforms or ())]
    ):
        if transform := made.transform_of(name):
            by_step.setdefault(transform.step, []).append(name)
    for step, names in by_step.items():
        yield (
            f"Logarithms were taken of {listing(names)}, and of any limits, so that estimates are "
            f"per {step}."
        )
    for name in made.covariates:
        if made.transform_of(name, covariate=True) is None and name in chain(*by_step.values()):
            yield f"As a covariate, {name} was not logged."
    if made.censored_covariates:
        censored = " or ".join(made.censored_covariates)
        yield f"Adjusting for {censored} left out the subjects in whom it was censored."


def _option(made: OakesProvenance, name: str) -> str:
    """An option that may have been given by predictor."""

    def text(value: str | float | None) -> str:
        if isinstance(value, str):
            return _SPELLED.get(value, value)
        return "estimated" if value is None else formats.plain_number(value)

    if isinstance(value := made.option(name), Mapping):
        return listing(f"{text(each)} for {key}" for key, each in value.items())
    return text(value)


def _options(result: xr.Dataset, made: OakesProvenance) -> Iterator[str]:
    method = METHODS[made.method]
    if "distribution" in method.options:
        scale = " on the scale of the model" if made.transform or made.transforms else ""
        fitted = ", fitted by EM" if made.em else ""
        yield f"The predictor's distribution{scale} was {_option(made, 'distribution')}{fitted}."
    if "residual_mean" in method.options:
        yield (
            f"The distance beyond the limit had mean {_option(made, 'residual_mean')} and "
            f"variance {_option(made, 'residual_variance')}."
        )
    if "rate" in method.options:
        included = "included" if made.second_moment else "left out"
        yield f"The rate was {_option(made, 'rate')}, and the second moment was {included}."
    if made.resamples:
        yield f"The bootstrap drew {made.resamples:,} resamples (seed {made.seed})."
    if made.strata and method.own_curves:
        others = made.joint or set(made.covariates) - set(made.strata)
        assumed = ", where it was assumed to be independent of the other covariates"
        yield (
            f"The predictor had its own curve within strata of {listing(made.strata)}"
            f"{assumed if others else ''}."
        )
    elif made.independent and made.method not in ("cox", "known_moments"):
        yield "The predictor was declared independent of the covariates."
    elif "one_curve" in result and (grid_of(result)["one_curve"] == 1).any():
        yield "The predictor was assumed to be independent of the covariates."


def _shape(result: xr.Dataset, made: OakesProvenance) -> Iterator[str]:
    if "trend_p" in result:
        quantiles = "weighted quantiles" if made.survey or made.weights else "quantiles"
        yield (
            f"Each predictor was also cut into groups at its {quantiles}, as far as its limits "
            "allowed, and the trend was tested by the slope on the groups' numbers."
        )
        if fits(result)["n_censored"].any():
            yield phrases.PLACING
    if "nonlinear_p" in result:
        yield (
            "Linearity was tested against a restricted cubic spline of the measured values, with "
            "knots at their 10th, 50th and 90th percentiles."
        )


def _further_analyses(result: xr.Dataset, made: OakesProvenance) -> Iterator[str]:
    if made.by:
        yield (
            f"Each group of {listing(made.by)} was fitted on its own. Interaction was tested by "
            "comparing the groups' slopes among the uncensored subjects (Wald test), allowing the "
            "predictor one curve that was common to all groups: a restricted cubic spline with "
            "three knots, if it had over five values."
        )
        if result["interaction_p"].size > result.sizes.get("fit", 1) and wording.correction(result):
            yield "The tests of interaction were corrected as a family of their own."
    if made.in_small_groups:
        yield f"Groups of under five subjects were left out ({made.in_small_groups:,} in all)."
    if made.sensitivity:
        if made.family == "gaussian":
            yield "A sensitivity analysis used maximum likelihood with a model for the predictor."
        yield "A sensitivity analysis put limit/√2 for values under a limit, which is biased."


def _has_design(made: OakesProvenance) -> bool:
    return bool(made.survey or made.cluster or made.weights)


def _errors(made: OakesProvenance, ran: set[str]) -> Iterator[str]:
    yield from designs.sentences(made, "strata", "by")
    tests = f"The {formats.percent(made.level)} intervals and two-sided p-values"
    if made.survey:
        yield f"Intervals are {formats.percent(made.level)}, and p-values are two-sided."
        if made.errors and (made.covariates or made.joint):
            yield "Each further slope took one of the design's degrees of freedom, up to half."
    elif made.cluster:
        most = "at most " if made.errors else ""
        yield (
            f"Sandwich standard errors allowed for clusters of {listing(made.cluster)}. {tests} "
            f"used Student's t, with {most}one degree of freedom fewer than a fit had clusters."
        )
    elif not made.errors:  # The first release had one reference for every method.
        sandwich = "sandwich standard errors and " if made.weights else ""
        yield f"{tests} used {sandwich}the normal distribution."
    else:
        yield from _error_rule(made, ran, tests)


def _error_rule(made: OakesProvenance, ran: set[str], tests: str) -> Iterator[str]:
    if made.weights:
        yield "Standard errors were those of the sandwich, which allows for the weights."
    elif made.errors == "larger":
        yield (
            "The standard error of an ordinary or complete-case fit was the larger of the model's "
            "and the sandwich's (HC3; MacKinnon and White 1985)."
        )
    else:
        yield "An ordinary or complete-case fit had the model's own standard errors."
    if "guarded" in ran and not made.weights:
        yield "A guarded fit's errors were scaled by complete case's error over its sandwich error."
    reference = "Student's t"
    if made.errors == "model" and made.family != "gaussian" and not made.weights:
        reference = "the normal distribution"
    elif others := [METHODS[name].name for name in sorted(ran - {"complete_case", "guarded"})]:
        reference += f", but the normal distribution for the {listing(others)} fit"
    yield f"{tests} used {reference}."
