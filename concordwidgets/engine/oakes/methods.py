"""One record for each method. The analysis, the output and the workbench all read these."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from concordwidgets.engine.oakes.estimators.cox import cox
from concordwidgets.engine.oakes.estimators.dabrowska import dabrowska
from concordwidgets.engine.oakes.estimators.exponential_components import (
    COMPONENTS,
    check_components,
    exponential_components,
)
from concordwidgets.engine.oakes.estimators.generalized import check_tail_free, fit_generalized
from concordwidgets.engine.oakes.estimators.guarded import fit_guarded
from concordwidgets.engine.oakes.estimators.kaplan_meier import kaplan_meier_means
from concordwidgets.engine.oakes.estimators.known_moments import known_moments
from concordwidgets.engine.oakes.estimators.likelihood import EDGES, check_distribution, likelihood
from concordwidgets.engine.oakes.estimators.local_curves import local_curves
from concordwidgets.engine.oakes.estimators.tail_free import tail_free
from concordwidgets.engine.oakes.fit import OakesEstimator, OakesFit
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, sides

FAMILIES = ("gaussian", "binomial", "poisson")

# Each assumption ends the sentence "It assumes that ...".
LINEAR = "the model is linear in the predictor"
NOT_BY_RESPONSE = "censoring does not depend on the response, given the terms of the model"
NOT_BY_PREDICTOR = "censoring is independent of the predictor"
VISIBLE_TAIL = "censoring leaves the far tail of the predictor visible"
EVERY_METHOD_ASSUMES = (LINEAR, NOT_BY_RESPONSE)

_JACKKNIFE = "infinitesimal jackknife standard errors that allow for the estimated curve"
_BOOTSTRAP = "bootstrap standard errors"
_BIASED = (
    "With two censored predictors this estimator is biased, badly so under a fixed limit or"
    " bounded follow-up. Compare the complete-case slope."
)
_TAIL_FREE = (
    "a tail-free form of the estimator of Oakes, which averages over the predictor's Kaplan-Meier "
    "curve as far as the last censored value and estimates a coefficient for what lies beyond"
)


def _check_one_side(sample: OakesSample, recipe: Recipe) -> None:
    sides(sample)


@dataclass(frozen=True)
class OakesMethod:
    name: str  # As in the middle of a sentence.
    description: str  # Ends "The fit used ...".
    errors: str  # Its standard errors in a simple random sample.
    linear: OakesEstimator
    generalized: OakesEstimator | None = None  # For logistic and Poisson regression.
    # Raises NoFit if these subjects cannot be fitted, as far as that is known without fitting.
    check: Callable[[OakesSample, Recipe], None] = lambda sample, recipe: None
    explanation: str = ""  # A sentence to follow the description.
    assumes: tuple[str, ...] = ()  # Beyond what every method does.
    options: tuple[str, ...] = ()  # The fields of `Recipe` that it alone reads.
    extras: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # With their dimensions.
    labels: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # Along those dimensions.
    takes_design: bool = False  # Weights, clusters and surveys.
    takes_covariates: bool = True
    two_predictors: bool = False
    own_curves: bool = False  # A curve for each stratum or pattern of covariates.
    many_strata: bool = False  # It reads `OakesSample.indicators`, so their number costs little.
    bootstrapped: bool = False  # In a simple random sample. A design always takes the influences.
    most_rows: float = math.inf
    caution: str = ""  # A note on every fit.

    def cannot(self, family: str, *, adjusted: bool, designed: bool) -> str:
        """What ends "The method cannot ..." for such a model; empty if it can fit it."""
        if family != "gaussian" and self.generalized is None:
            return "fit a logistic or Poisson model"
        if adjusted and not self.takes_covariates:
            return "take covariates or a second predictor"
        if designed and not self.takes_design:
            return "allow for weights, clusters or a survey's design"
        return ""

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    @property
    def assumptions(self) -> tuple[str, ...]:
        return (*EVERY_METHOD_ASSUMES, *self.assumes)


def _as_given(sample: OakesSample, complete: OakesFit, recipe: Recipe) -> OakesFit:
    return complete


_GUARDED = OakesMethod(
    "guarded",
    "a guarded estimate",
    _JACKKNIFE,
    fit_guarded,
    fit_guarded,
    check_tail_free,
    assumes=(f"{NOT_BY_PREDICTOR}, but returns toward complete case where it is not",),
    explanation=f"It moves from the complete-case fit toward {_TAIL_FREE}, but only as far as that "
    "lowers the variance and the two agree.",
    extras={"tail_coefficient": (), "guard_share": ()},
    takes_design=True,
    own_curves=True,
    many_strata=True,
)
METHODS = {
    # The rule in choice.py takes the guarded fit or complete case.
    "auto": replace(_GUARDED, name="automatic"),
    "complete_case": OakesMethod(
        "complete case",
        "the rows with an uncensored predictor alone",
        "HC3 standard errors (MacKinnon and White 1985)",
        _as_given,
        _as_given,
        takes_design=True,
        many_strata=True,
    ),
    "guarded": _GUARDED,
    "tail_free": OakesMethod(
        "tail-free",
        _TAIL_FREE,
        _JACKKNIFE,
        tail_free,
        fit_generalized,
        check_tail_free,
        assumes=(NOT_BY_PREDICTOR,),
        extras={"tail_coefficient": ()},
        own_curves=True,
        many_strata=True,
    ),
    "kaplan_meier": OakesMethod(
        "Kaplan-Meier",
        "the estimator of Oakes, which averages over the predictor's Kaplan-Meier curve",
        _JACKKNIFE,
        kaplan_meier_means,
        partial(fit_generalized, tail_free=False),
        _check_one_side,
        assumes=(NOT_BY_PREDICTOR, VISIBLE_TAIL),
        extras={"leftover": ()},
        own_curves=True,
        many_strata=True,
    ),
    "known_moments": OakesMethod(
        "known moments",
        "the weighted least squares of Oakes",
        "sandwich standard errors",
        known_moments,
        assumes=(NOT_BY_PREDICTOR, "the given mean and variance beyond each limit are right"),
        options=("residual_mean", "residual_variance"),
        many_strata=True,
    ),
    "exponential_components": OakesMethod(
        "exponential components",
        "the combination of component estimates that Oakes gives for an exponential predictor",
        "model-based standard errors",
        exponential_components,
        check=check_components,
        assumes=(NOT_BY_PREDICTOR, "the predictor is exponential", "the errors have one variance"),
        options=("rate", "second_moment"),
        extras={
            **dict.fromkeys(
                ["component_slope", "component_se", "component_weight"], ("component",)
            ),
            "rate": (),
        },
        labels={"component": COMPONENTS},
        takes_covariates=False,
    ),
    "likelihood": OakesMethod(
        "likelihood",
        "maximum likelihood with a model for the predictor",
        "standard errors from the observed information",
        likelihood,
        check=check_distribution,
        assumes=(
            NOT_BY_PREDICTOR,
            "the errors are normal with one variance",
            "the predictor has the chosen distribution, also beyond its limits",
        ),
        options=("distribution", "em"),
        extras={
            **dict.fromkeys(["log_likelihood", "sigma", "location", "shape"], ()),
            **dict.fromkeys(["edge_value", "measured_share", "model_share"], ("edge",)),
        },
        labels={"edge": range(EDGES)},
        takes_design=True,
        many_strata=True,
    ),
    "cox": OakesMethod(
        "Cox",
        "a tail-free form of the estimator of Oakes, with curves from a Cox model of the predictor",
        _BOOTSTRAP,
        cox,
        check=_check_one_side,
        assumes=(NOT_BY_PREDICTOR, "the predictor has proportional hazards in any covariates"),
        takes_design=True,
        bootstrapped=True,
    ),
    "kernel": OakesMethod(
        "kernel",
        "conditional means from Kaplan-Meier curves among subjects with a similar value of the "
        "other predictor, which can be biased",
        _BOOTSTRAP,
        local_curves,
        check=_check_one_side,
        assumes=(NOT_BY_PREDICTOR, VISIBLE_TAIL),
        two_predictors=True,
        bootstrapped=True,
        most_rows=20_000,
        caution=_BIASED,
    ),
    "dabrowska": OakesMethod(
        "Dabrowska",
        "the proposal of Oakes for two predictors, built on a bivariate survival estimate "
        "(Dabrowska 1988), which can be biased",
        _BOOTSTRAP,
        dabrowska,
        check=_check_one_side,
        assumes=(NOT_BY_PREDICTOR, VISIBLE_TAIL),
        two_predictors=True,
        bootstrapped=True,
        most_rows=2000,
        caution=_BIASED,
    ),
}
