"""The methods of a regression, written from what its result records."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from concordwidgets.analysis.models.base import COX, LEAST_SQUARES, LOGISTIC
from concordwidgets.analysis.regression.result import RegressionProvenance
from concordwidgets.analysis.regression.rows import Shown
from concordwidgets.analysis.regression.specification import MULTIVARIABLE, UNIVARIABLE
from concordwidgets.output import designs, wording
from concordwidgets.output.formats import capitalise, listing
from concordwidgets.output.regression import phrases, tidy
from concordwidgets.output.results import labels_of

_MODELS = {
    COX: "Cox regression, with Efron's method for tied times (Efron 1977)",
    LOGISTIC: "logistic regression",
    LEAST_SQUARES: "least squares",
}
_FORMS = {
    Shown.CATEGORIES: "as categories",
    Shown.TWO_VALUES: "as the contrast of two values",
    Shown.LINE: "as a straight line",
    Shown.LOGARITHM: "as a straight line in the logarithm",
    Shown.NORMAL_SCORE: "as a straight line in the normal score",
    Shown.SPLINE: "as a curve",
}


def write_methods(result: xr.Dataset) -> Iterator[str]:
    """Yield the sentences of the methods, each of which can stand alone."""
    made, rows = RegressionProvenance.of(result), tidy.terms(result)
    yield from _describe_models(result, made)
    yield from _describe_terms(result, made)
    if "hazard" in rows:
        yield "Where events competed, each cause had a Cox model of its own hazard."
        if rows["coefficient"][rows["hazard"] == "fine_gray"].notna().any():
            curves = f"for each group of {listing(made.censoring_by)}" if made.censoring_by else ""
            yield (
                "The subdistribution hazard was modelled too (Fine and Gray 1999), with weights "
                f"from a Kaplan-Meier curve of censoring {curves}".strip()
                + "."
            )
    yield from _describe_errors(result, made)
    if rows["proportional_p"].notna().any():
        yield (
            "Each term's proportional hazards were checked by a score test against the rank of the "
            "event times (Grambsch and Therneau 1994)."
        )
    if "period" in result.coords:
        yield "Each period of follow-up was also fitted on its own."
    yield from _describe_interactions(result, made)


def _describe_models(result: xr.Dataset, made: RegressionProvenance) -> Iterator[str]:
    outcomes, models = labels_of(result, "outcome"), labels_of(result, "model")
    for model in dict.fromkeys(models):
        yield f"The model for {listing(outcomes[models == model])} was {_MODELS[model]}."
    if horizons := phrases.name_horizons(result):
        yield f"The regression used the follow-up {horizons}, and censored the rest."
    if made.delayed_entry:
        yield "Under delayed entry, subjects were at risk only from their entry."
    fits = labels_of(result, "fit").tolist()
    if made.models:
        held = [f"{fit} held {listing(made.models[fit], 30)}" for fit in fits if fit in made.models]
        yield f"{capitalise('; '.join(held))}."
    elif len(made.terms) > 1:
        ways = {
            UNIVARIABLE: "one at a time (univariable)",
            MULTIVARIABLE: "together (multivariable)",
        }
        yield f"The terms {listing(made.terms, 30)} were fitted {listing(ways[x] for x in fits)}."
    yield "All regressions of an outcome used the subjects who had that outcome and every term."
    if made.strata:
        own = dict.fromkeys("baseline hazard" if each == COX else "intercept" for each in models)
        yield f"Each stratum of {listing(made.strata)} had its own {' or '.join(own)}."
    if made.strata and LOGISTIC in models:
        yield "Any matched sets with one case each were fitted by conditional logistic regression."


def _describe_terms(result: xr.Dataset, made: RegressionProvenance) -> Iterator[str]:
    forms = {each.variable: each.form for each in phrases.describe_terms(result).values()}
    parts = [
        f"{listing(names, 30)} {words}"
        for form, words in _FORMS.items()
        if (names := [name for name, its in forms.items() if its == form])
    ]
    yield f"The regression took {'; '.join(parts)}."
    if {Shown.NORMAL_SCORE, Shown.SPLINE} & set(forms.values()):
        yield "A normal score is the standard normal quantile of a value's mid-rank."
    if Shown.SPLINE in forms.values():
        knots = np.unique(result["knots"].values[result["knots"].values > 0]).astype(int)
        if len(knots):
            count = f"{knots[0]} to {knots[-1]}" if len(knots) > 1 else knots[0]
            yield (
                f"A curve was a restricted cubic spline of the normal score, with {count} knots as "
                "the events allowed, plus the plain value, against which its curvature was tested."
            )
        is_line = (result["form"] == Shown.SPLINE) & (result["knots"] == 0)
        if (is_line & result["coefficient"].notnull()).any():
            yield "Where the data allowed no spline, a curve was a line in the normal score."
    if made.limited:
        yield (
            f"A value of {listing(made.limited)} beyond a limit had the mean rank of its interval "
            "in a normal score, and otherwise counted as that limit."
        )


def _describe_errors(result: xr.Dataset, made: RegressionProvenance) -> Iterator[str]:
    if made.weights or made.cluster or made.survey:
        floor = ", or the model's if larger for a term that few subjects carried"
        floor = floor if made.errors == "larger" else ""
        yield f"Wald tests and intervals used the design's standard errors{floor}."
    elif made.errors == "model":
        yield "Wald tests and intervals used the model-based standard errors."
    else:
        outside_cox = " (HC3 outside Cox regression; MacKinnon and White 1985)"
        yield (
            "Wald tests and intervals used the larger of the model-based and sandwich standard "
            f"errors{outside_cox if set(labels_of(result, 'model')) != {COX} else ''}, with "
            "Student's t."
        )
    yield from designs.sentences(made, "strata", "censoring_by", "by")
    if made.cluster:
        yield f"Standard errors allowed for clustering by {listing(made.cluster)}."
    if made.survey:
        yield (
            "A regression's tests lost one of the design's degrees of freedom for each further "
            "coefficient, up to half of them."
        )
    yield "The p-values of a regression's terms were not corrected for multiplicity."


def _describe_interactions(result: xr.Dataset, made: RegressionProvenance) -> Iterator[str]:
    if made.by:
        yield f"Each group of {listing(made.by)} had a regression of its own."
    elif "subgroup" in result.coords:
        factors = listing(dict.fromkeys(labels_of(result, "factor")), 30)
        yield f"The effect of {made.terms[0]} was also fitted within each subgroup of {factors}."
    if "interaction_p" not in result or result["interaction_p"].isnull().all():
        return
    yield (
        "Interaction was tested by a Wald test that the separate fits had equal coefficients. For "
        "that test a number entered as a three-knot spline of its normal score, whose bend was "
        "held equal across groups."
    )
    if correction := wording.correction(result):
        source = wording.SOURCES[str(made.correction)]
        yield f"Each fit's tests of interaction are also given after {correction} ({source})."
