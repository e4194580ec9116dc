"""Checks of the regression's options, and their record in the result's attrs."""

import json
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from concordwidgets.data.messages import listed, shown
from concordwidgets.engine.oakes.choice import (
    BOOTSTRAPPED,
    FOR_EVERY_FAMILY,
    FOR_TWO_PREDICTORS,
    METHODS,
)
from concordwidgets.engine.oakes.distributions import DISTRIBUTIONS
from concordwidgets.engine.oakes.sample import Options

FAMILIES = ("gaussian", "binomial", "poisson")
CORRECTIONS = ("holm", "bh", "none")
OWNERS = {
    "residual_mean": "known_moments",
    "residual_variance": "known_moments",
    "rate": "exponential_components",
    "second_moment": "exponential_components",
    "distribution": "likelihood",
    "em": "likelihood",
}
BY_PREDICTOR = ("residual_mean", "residual_variance", "rate", "distribution")
ASSUMPTIONS = (
    "Every method assumes that the model is linear in the predictor, and that censoring does not "
    "depend on the response once the predictor and covariates are known. All but complete_case "
    "also assume that censoring is independent of the predictor, given the covariates."
)


def check(
    options: Options, predictors: list[Any], *, joint: bool, adjusted: bool
) -> dict[str, Mapping[Any, Any]]:
    """Refuse options that do not go together, and return those given by predictor."""
    method = options.method
    one_of("method", method, METHODS)
    one_of("family", options.family, FAMILIES)
    if not predictors:
        raise ValueError("`predictors` is empty.")
    if joint and len(predictors) != 2:
        raise ValueError(f"joint=True needs two predictors, not {len(predictors)}.")
    if method in FOR_TWO_PREDICTORS and not joint:
        raise ValueError(f"method={method!r} is for two predictors in one model: add joint=True.")
    if options.family != "gaussian" and method not in FOR_EVERY_FAMILY:
        raise ValueError(f"family={options.family!r} has the methods {listed(FOR_EVERY_FAMILY)}.")
    if method == "exponential_components" and (adjusted or joint):
        raise ValueError("method='exponential_components' takes one predictor and no covariates.")
    for name, least in ("resamples", 20), ("seed", 0):
        if not isinstance(value := getattr(options, name), Integral) or int(value) < least:
            raise ValueError(f"{name} must be a whole number from {least}, not {shown(value)}.")

    by_predictor = {}
    for name, owner in OWNERS.items():
        given = getattr(options, name)
        if method != owner:
            if given is not None and given is not False:
                raise ValueError(f"`{name}` belongs to method={owner!r}, not {method!r}.")
            continue
        values = [given]
        if name in BY_PREDICTOR and isinstance(given, Mapping):
            if joint:
                raise ValueError(f"With joint=True, give one `{name}`: the censored predictor's.")
            if absent := [each for each in predictors if each not in given]:
                raise ValueError(f"`{name}` has no entry for {listed(absent)}.")
            by_predictor[name], values = given, [given[each] for each in predictors]
        for value in values:
            _check_value(name, value, options)
    return by_predictor


def _check_value(name: str, value: Any, options: Options) -> None:
    number = isinstance(value, Real) and 0 <= float(value) < np.inf
    if name == "distribution":
        one_of(name, value, DISTRIBUTIONS)
        if options.em and value != "exponential":
            raise ValueError(f"em=True is for distribution='exponential', not {value!r}.")
    elif name == "rate" and value is not None and not (number and value > 0):
        raise ValueError(f"rate must be a positive number, or None to estimate it, not {value!r}.")
    elif name.startswith("residual") and not (number or callable(value)):
        raise ValueError(
            f"method='known_moments' needs `{name}`: a number from 0, or a function of the limit; "
            f"not {value!r}."
        )


def one_of(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {listed(choices, 12)}, not {shown(value)}.")


def recorded(options: Options) -> dict[str, Any]:
    """The options in effect, as text and numbers."""
    attrs: dict[str, Any] = {"method": options.method, "family": options.family}
    for name in ("independent", *OWNERS):
        value = getattr(options, name)
        if isinstance(value, Mapping):
            attrs[name] = json.dumps({str(key): _plain(each) for key, each in value.items()})
        elif value is not None and value is not False:
            attrs[name] = _plain(value)
    if options.method in BOOTSTRAPPED:
        attrs |= {"resamples": options.resamples, "seed": options.seed}
    return attrs | {"assumptions": ASSUMPTIONS}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    return "function" if callable(value) else 1 if value is True else float(value)
