"""The ordinary fit to the uncensored rows (Oakes, section 2).

Whether a row is censored depends on its predictor and not on its response, so choosing the
uncensored rows does not bias the regression. That holds for any number of censored terms.

With D_i a row's terms, mu_i = G(coefficients'D_i) its mean and w_i its case weight, the fit solves

    sum of w_i D_i (y_i - mu_i) = 0

Its influences are those of HC3 (MacKinnon and White 1985). A censored row has w_i = 0, since
arithmetic on all rows is faster than picking the others.
"""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.newton import Point, maximise
from concordwidgets.engine.oakes.columns import DesignMatrix, design_at_limits, observed_design
from concordwidgets.engine.oakes.families import LINKS, Link
from concordwidgets.engine.oakes.fit import OakesFit, sandwich
from concordwidgets.engine.oakes.linear import TOLERANCE, invert
from concordwidgets.engine.oakes.sample import OakesSample, observed, shared, uncensored
from concordwidgets.runtime.errors import NoFit

SEPARATED = (
    "The fit did not converge: the predictor or a covariate may separate the responses perfectly."
)


class Projection(NamedTuple):
    """What the fit needs of the design."""

    weighted: DesignMatrix  # w D
    products: np.ndarray  # The sum of w D D' times the variance of the response.
    inverse: np.ndarray
    leverage: np.ndarray
    # A row of leverage 1, such as the only one of a category, has no residual to learn from.
    alone: np.ndarray


def complete_case(sample: OakesSample, family: str = "gaussian") -> OakesFit:
    rows, columns, y = observed(sample), design_at_limits(sample), sample.y
    used, weight, total = uncensored(sample)
    if len(rows) <= columns.size:
        raise NoFit(f"Too few uncensored rows: {len(rows)} for {columns.size} coefficients.")
    deviation = y - y[rows[0]]
    if not (spread := weight.dot(deviation * deviation)):
        raise NoFit("The response is constant in the uncensored rows.")

    if family == "gaussian":
        weighted, _, inverse, leverage, alone = least_squares(sample)
        coefficients = inverse.dot(weighted.total(deviation))
        coefficients[0] += y[rows[0]]
        mean = columns.combined(coefficients)
        residual = y - mean
        squares = weight.dot(residual * residual)
        if squares <= 1e-24 * spread:
            squares, mean, residual = 0.0, y, 0 * y
        extras = {"sigma": (squares / (total - columns.size)) ** 0.5}
        precision = used * extras["sigma"] ** -2 if squares else np.where(used, np.inf, 0)
    else:
        link = LINKS[family]
        coefficients = _maximum_likelihood(observed_design(sample), y[rows], weight[rows], link)
        linear = columns.combined(coefficients) * used
        mean, variance, extras = link.mean(linear), link.variance(linear), {}
        weighted, _, inverse, leverage, alone = _projection(sample, columns.times(variance))
        residual, precision = y - mean, used / variance
    if 0 in inverse.diagonal().tolist():
        raise NoFit("The predictor and covariates are collinear in the uncensored rows.")

    influence = sandwich(sample, weighted, inverse, residual, leverage, 1.0)
    if len(alone):  # In columns, the effects of those rows on the coefficients.
        extras["decided"] = inverse @ columns.take(alone).by_unit(np.arange(len(alone)), len(alone))
    return OakesFit(coefficients, influence, mean, precision, sample.x, extras=extras)


@shared
def least_squares(sample: OakesSample) -> Projection:
    return _projection(sample, design_at_limits(sample))


def _projection(sample: OakesSample, gradient: DesignMatrix) -> Projection:
    weighted = design_at_limits(sample).times(uncensored(sample).weight)
    products = gradient.cross(weighted.values)
    inverse = invert(products)
    leverage = gradient.leverage(weighted.values, inverse)
    (alone,) = (leverage > 1 - TOLERANCE).nonzero()
    leverage[alone] = 0.0
    return Projection(weighted, products, inverse, leverage, alone)


def _maximum_likelihood(
    columns: DesignMatrix, y: np.ndarray, weight: np.ndarray, link: Link
) -> np.ndarray:
    def likelihood(_: np.ndarray, coefficients: np.ndarray) -> Point:
        linear = columns.combined(coefficients)
        mean, curvature = link.mean(linear), weight * link.variance(linear)
        value, residual = weight @ (y * linear - link.cumulant(linear)), weight * (y - mean)
        information = columns.cross(columns.values * curvature)
        return Point(value, columns.total(residual), information, residual, curvature, mean)

    start, ranges = np.zeros(columns.size), np.zeros((columns.size, 2))
    start[0] = link.link(weight @ y / weight.sum())
    # To tell an infinite coefficient, the solver reads only how far each term ranges.
    ranges[columns.term, 1] = np.ptp(columns.values, axis=1)
    found = maximise(likelihood, ranges, start)
    if not found.converged or found.infinite.any():
        raise NoFit(SEPARATED)
    return found.coefficients
