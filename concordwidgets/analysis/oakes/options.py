"""Checks that the regression's options go together."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from concordwidgets.analysis.checks import check_choice, check_whole
from concordwidgets.analysis.oakes.curves import Curves
from concordwidgets.analysis.oakes.inputs import ResponseColumn, list_names
from concordwidgets.analysis.oakes.transforms import TRANSFORMS
from concordwidgets.data.messages import quote, quote_all, unknown
from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.models.errors import ERRORS
from concordwidgets.engine.oakes.distributions import DISTRIBUTIONS
from concordwidgets.engine.oakes.families import count_family_events
from concordwidgets.engine.oakes.methods import FAMILIES, METHODS
from concordwidgets.engine.oakes.sample import Recipe
from concordwidgets.runtime.errors import InputError, Remedy

OWNERS = {option: name for name, method in METHODS.items() for option in method.options}


def check_method(
    recipe: Recipe, predictors: int, *, joint: bool, adjusted: bool, designed: bool
) -> None:
    """Refuse a method that cannot take this model or this design."""
    method = METHODS[recipe.method]
    if not predictors:
        raise InputError("The list of predictors is empty.", Remedy("name one", "predictors"))
    if joint and predictors < 2:
        raise InputError(
            "One model of several predictors needs at least two.", Remedy("add one", "predictors")
        )
    if method.two_predictors and not (joint and predictors == 2):
        raise InputError(
            f"The {method.name} method is for two predictors in one model.",
            Remedy("put just two together", "joint", "joint=True", True),
        )
    model = {"adjusted": adjusted or joint, "designed": designed}
    if what := method.cannot(recipe.family, **model):
        raise InputError(
            f"The {method.name} method cannot {what}.",
            Remedy("let the method be chosen automatically", "method", 'method="auto"', "auto"),
        )


def check_recipe(recipe: Recipe) -> None:
    check_choice("method", recipe.method, METHODS)
    check_choice("family", recipe.family, FAMILIES)
    check_choice("errors", recipe.errors, ERRORS)
    check_whole("resamples", recipe.resamples, 20)
    check_whole("seed", recipe.seed, 0)
    for name, owner in OWNERS.items():
        given = getattr(recipe, name)
        if owner != recipe.method and given is not None and given is not False:
            raise ValueError(f"`{name}` belongs to method={owner!r}, not {recipe.method!r}.")


def read_models(covariates: Any, left_out: list[Any]) -> tuple[list[Any], dict[str, list[str]]]:
    """All the covariates but those `left_out`, and any named adjustment sets of them."""
    sets = covariates if isinstance(covariates, Mapping) else {"": covariates}
    if not sets:
        raise InputError("There is no adjustment set.", Remedy("name one", "covariates"))
    sets = {name: [x for x in list_names(each) if x not in left_out] for name, each in sets.items()}
    models = {str(name): list(map(str, each)) for name, each in sets.items()}
    return list_names([x for each in sets.values() for x in each]), models if isinstance(
        covariates, Mapping
    ) else {}


def read_curves(
    linear: Any,
    covariates: list[Any],
    responses: list[ResponseColumn],
    family: str,
    sampling: Sampling,
    group: np.ndarray | None,
) -> Curves | None:
    """The curves are as flexible as the response and the group with the fewest events allow."""
    if linear is True or not covariates:
        return None
    names = [] if linear is False else list_names(linear)
    if others := [name for name in names if name not in covariates]:
        raise InputError(
            f"{quote_all(others)} cannot be linear, not being a covariate of the model.",
            Remedy("add it", "covariates"),
        )
    weight = sampling.case_weights
    members = [weight > 0] if group is None else [group == k for k in range(group.max() + 1)]
    known = (each.y[rows & ~np.isnan(each.y)] for each in responses for rows in members)
    events = min(count_family_events(y, family) for y in known)
    return Curves(list(map(str, names)), weight, events)


def read_transforms(transform: Any, predictors: list[Any], covariates: list[Any]) -> dict[str, str]:
    """Give the transforms by name. A single one applies to the predictors alone."""
    if not isinstance(transform, Mapping):
        transform = dict.fromkeys(predictors, transform)
    for name, chosen in transform.items():
        if name not in predictors and name not in covariates:
            raise unknown("predictor or covariate", name, [*predictors, *covariates])
        check_choice("transform", chosen, [*TRANSFORMS, None])
    return {str(name): chosen for name, chosen in transform.items() if chosen}


def fill_distributions(recipe: Recipe, predictors: list[Any], logged: Mapping[str, str]) -> Recipe:
    """A logged predictor is taken to be normal, unless it is given another distribution."""
    given: Any = recipe.distribution
    normal = {name: "normal" for name in predictors if str(name) in logged}
    if "distribution" not in METHODS[recipe.method].options or not normal:
        return recipe
    if given is None and len(normal) == len(predictors):
        return replace(recipe, distribution="normal")
    if given is None or isinstance(given, Mapping):
        return replace(recipe, distribution=normal | dict(given or {}))  # type: ignore[arg-type]
    return recipe


def by_predictor(
    recipe: Recipe, predictors: list[Any], joint: bool
) -> dict[str, Mapping[Any, Any]]:
    """Check the method's own options, and return those that are given by predictor."""
    mappings = {}
    for name in METHODS[recipe.method].options:
        given = getattr(recipe, name)
        values = [given]
        if isinstance(given, Mapping):
            if joint:
                raise ValueError(f"With joint=True, give one `{name}`: the censored predictor's.")
            if absent := [each for each in predictors if each not in given]:
                raise InputError(
                    f"The {name.replace('_', ' ')} has no entry for {quote_all(absent)}.",
                    Remedy("give one for each predictor", name),
                )
            mappings[name], values = given, [given[each] for each in predictors]
        for value in values:
            _check_value(name, value, recipe)
    return mappings


def _check_value(name: str, value: Any, recipe: Recipe) -> None:
    number = isinstance(value, Real) and 0 <= float(value) < np.inf
    if name == "distribution":
        if value is None:
            raise InputError(
                "The likelihood needs a distribution for the predictor.",
                Remedy(f"choose one of {quote_all(DISTRIBUTIONS)}", name),
                Remedy("take its logarithm, which is then modelled as normal", "transform"),
            )
        check_choice(name, value, DISTRIBUTIONS)
        if recipe.em and value != "exponential":
            raise InputError(
                f"EM is for the exponential distribution, not the {value}.",
                Remedy("maximise directly", "em", "em=False", False),
            )
    elif name == "rate" and value is not None and not (number and value > 0):
        raise InputError(
            f"The rate must be a positive number, not {quote(value)}.",
            Remedy("give another, or none so that it is estimated", name),
        )
    elif name.startswith("residual") and not (number or callable(value)):
        raise InputError(
            f"The method of known moments needs a {name.removeprefix('residual_')} of 0 or more, "
            "for the distance beyond the limit.",
            Remedy("give it", name),
        )
