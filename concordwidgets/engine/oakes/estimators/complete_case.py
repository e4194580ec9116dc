"""The ordinary fit to the uncensored rows (Oakes, section 2).

Whether a row is censored depends on its predictor and not on its response, so choosing the
uncensored rows does not bias the regression. That holds for any number of censored terms.

With D_i a row's terms, mu_i = G(coefficients'D_i) its mean and w_i its case weight, the fit solves

    sum of w_i D_i (y_i - mu_i) = 0

Its errors follow the rule that all regressions share (engine/models/errors.py). In least squares
a censored row has w_i = 0, since arithmetic on all rows is faster than picking the others.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.models.errors import Errors, estimate_errors, residual_df
from concordwidgets.engine.models.fit import Fit, fit, hold_categories
from concordwidgets.engine.models.likelihoods import LeastSquares
from concordwidgets.engine.oakes.columns import DesignMatrix, design_at_limits, observed_design
from concordwidgets.engine.oakes.families import LINKS
from concordwidgets.engine.oakes.fit import OakesFit, Sandwich, sandwich
from concordwidgets.engine.oakes.linear import TOLERANCE, invert
from concordwidgets.engine.oakes.sample import (
    OakesSample,
    Recipe,
    observed_rows,
    once_per_sample,
    term_means,
    uncensored_weights,
)
from concordwidgets.runtime.errors import NoFit

EXACT = 1e-24  # A fit that leaves this share of the response's sum of squares has no residuals.


class Projection(NamedTuple):
    """What the fit needs of the design."""

    weighted: DesignMatrix  # w D
    products: np.ndarray  # The sum of w D D' times the variance of the response.
    inverse: np.ndarray
    leverage: np.ndarray
    # A row of leverage 1, such as the only one of a category, has no residual to learn from.
    alone: np.ndarray


def complete_case(sample: OakesSample, family: str = "gaussian") -> OakesFit:
    rows, terms = observed_rows(sample), design_at_limits(sample).size
    if len(rows) <= terms:
        raise NoFit(f"Too few uncensored rows: {len(rows)} for {terms} coefficients.")
    deviation = sample.y - sample.y[rows[0]]
    if not (spread := uncensored_weights(sample).weight.dot(deviation * deviation)):
        raise NoFit("The response is constant in the uncensored rows.")
    if 0 in least_squares(sample).inverse.diagonal().tolist():
        raise NoFit("The predictor and covariates are collinear in the uncensored rows.")
    if family == "gaussian":
        return _fit_linear(sample, deviation, spread)
    return _fit_generalized(sample, family)


def _fit_linear(sample: OakesSample, deviation: np.ndarray, spread: float) -> OakesFit:
    columns, y, (used, weight, total) = (
        design_at_limits(sample),
        sample.y,
        uncensored_weights(sample),
    )
    weighted, _, inverse, leverage, alone = least_squares(sample)
    coefficients = inverse.dot(weighted.total(deviation))
    coefficients[0] += y[observed_rows(sample)[0]]
    mean = columns.linear_predictor(coefficients)
    residual = y - mean
    squares = weight.dot(residual * residual)
    if squares <= EXACT * spread:
        squares, mean, residual = 0.0, y, np.zeros(len(y))
    extras = {"sigma": (squares / (total - columns.size)) ** 0.5}
    precision = used * extras["sigma"] ** -2 if squares else np.where(used, np.inf, 0)
    if len(alone):  # In columns, the effects of those rows on the coefficients.
        extras["decided"] = inverse @ columns.take(alone).spell_out()
    influence = sandwich(sample, weighted, inverse, residual, leverage, 1.0)
    return OakesFit(coefficients, influence, mean, precision, sample.x, extras=extras)


def _fit_generalized(sample: OakesSample, family: str) -> OakesFit:
    """A category in which all responses are alike is held, and the other subjects decide."""
    rows, link, (used, weight, _) = observed_rows(sample), LINKS[family], uncensored_weights(sample)
    columns, slopes = observed_design(sample).spell_out(), len(sample.x)
    names = ["", *["the predictor"] * slopes, *["a covariate"] * (len(columns) - slopes - 1)]
    likelihood = link.likelihood(sample.y[rows], weight[rows] / weight[rows].mean())
    start = np.zeros(len(columns))
    if family == "poisson":  # From a rate of 1, large counts would overflow.
        start[0] = np.log(np.average(likelihood.y, weights=likelihood.weight))
    model = fit(likelihood, columns, names, start, may_separate=True)
    if model.infinite[1 : 1 + slopes].any():
        raise NoFit("The predictor separates the responses perfectly, so its slope is infinite.")
    model = hold_categories(model)

    linear = design_at_limits(sample).linear_predictor(model.coefficients) * used
    mean, variance, extras = link.mean(linear), link.variance(linear), {}
    if len(alone := least_squares(sample).alone):
        extras["decided"] = model.inverse @ design_at_limits(sample).take(alone).spell_out()
    influence = partial(_generalized_influence, sample, mean, variance)
    return OakesFit(
        model.coefficients, influence, mean, used / variance, sample.x, extras=extras, model=model
    )


def _generalized_influence(sample: OakesSample, mean: np.ndarray, variance: np.ndarray) -> Sandwich:
    weighted, _, inverse, leverage, _ = _projection(
        sample, design_at_limits(sample).times(variance)
    )
    return sandwich(sample, weighted, inverse, sample.y - mean, leverage, 1.0)


def complete_case_errors(sample: OakesSample, complete: OakesFit, recipe: Recipe) -> Errors:
    """Apply the shared rule for errors to every coefficient, with the intercept `at_means`."""
    rows, terms = observed_rows(sample), len(complete.coefficients)
    if complete.model is None and sample.sampling is None:
        model = complete.extras["sigma"] ** 2 * least_squares(sample).inverse
        df = np.full(terms, residual_df(len(rows), terms, None, recipe.errors, dispersion=True))
        model, robust = (
            at_means(model, sample),
            at_means(complete.influence.covariance(sample), sample),
        )
        return Errors(_to_means(sample) @ complete.coefficients, model, robust, df, recipe.errors)

    fitted = complete.model or _as_model(sample, complete)
    errors = estimate_errors(fitted, _to_means(sample), observed_sampling(sample), recipe.errors)
    if recipe.family == "poisson" and recipe.errors == "larger":
        # Real counts seldom vary as Poisson's do, and a yes/no response always varies less.
        mean, (y, weight) = fitted.point.fitted, (sample.y[rows], fitted.likelihood.weight)
        dispersion = weight @ ((y - mean) ** 2 / mean) / (len(rows) - terms)
        return replace(errors, model=dispersion * errors.model)
    return errors


def at_means(covariance: np.ndarray, sample: OakesSample) -> np.ndarray:
    """The covariance with the intercept moved to the mean of every term, the strata's included.

    There it is nearly uncorrelated with the others, so the rule can widen each error on its own.
    """
    if not sample.indicators.size:
        return covariance
    return _to_means(sample) @ covariance @ _to_means(sample).T


@once_per_sample
def _to_means(sample: OakesSample) -> np.ndarray:
    """The other terms are centred already."""
    matrix, first = np.eye(len(term_means(sample))), 1 + len(sample.x) + len(sample.z)
    matrix[0, first:] = term_means(sample)[first:]
    return matrix


@once_per_sample
def observed_sampling(sample: OakesSample) -> Sampling | None:
    """The design of the uncensored rows."""
    return sample.sampling and sample.sampling.of(observed_rows(sample))


def _as_model(sample: OakesSample, complete: OakesFit) -> Fit:
    """The least-squares fit in the form that a design's errors take."""
    rows, columns = observed_rows(sample), observed_design(sample).spell_out()
    likelihood = LeastSquares(sample.y[rows], uncensored_weights(sample).weight[rows])
    point, inverse = likelihood(columns, complete.coefficients), least_squares(sample).inverse
    finite = np.zeros(len(columns), bool)
    return Fit(likelihood, columns, [], complete.coefficients, point, inverse, finite)


@once_per_sample
def least_squares(sample: OakesSample) -> Projection:
    return _projection(sample, design_at_limits(sample))


def _projection(sample: OakesSample, gradient: DesignMatrix) -> Projection:
    weighted = design_at_limits(sample).times(uncensored_weights(sample).weight)
    products = gradient.cross(weighted.values)
    inverse = invert(products)
    leverage = gradient.leverage(weighted.values, inverse)
    (alone,) = (leverage > 1 - TOLERANCE).nonzero()
    leverage[alone] = 0.0
    return Projection(weighted, products, inverse, leverage, alone)
