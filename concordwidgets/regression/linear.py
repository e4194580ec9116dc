"""Iterated generalized least squares and its sandwich, on which most of the estimators rest."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.compiled import kernel, summing_kernel
from concordwidgets.regression.sample import Fit, NoFit

MOST_ITERATIONS = 200
TOLERANCE = 1e-10
LARGEST_LEVERAGE = 0.9
NO_CONVERGENCE = "The fit did not converge."
SINGULAR = "The fit is singular."


class CurveError(NamedTuple):
    """The error that censored rows share because one estimated curve gives all their means.

    The rows are in order along each curve. Two of them have as covariance the sum of `gap` from
    the later one to the `last` of the curve, over the product of their values of `survival`.
    """

    rows: np.ndarray
    survival: np.ndarray
    gap: np.ndarray
    last: np.ndarray


NO_CURVE_ERROR = CurveError(np.empty(0, np.intp), np.empty(0), np.empty(0), np.empty(0, bool))


class Solution(NamedTuple):
    coefficients: np.ndarray
    weight: np.ndarray
    weighted: np.ndarray  # The design times the inverse of the working covariance.
    inverse: np.ndarray  # Of the information.
    fitted: np.ndarray


@summing_kernel
def cross(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T`, for a product known to be symmetric."""
    terms, rows = left.shape
    product = np.empty((terms, terms))
    for a in range(terms):
        for b in range(a + 1):
            total = 0.0
            for row in range(rows):
                total += left[a, row] * right[b, row]
            product[a, b] = product[b, a] = total
    return product


@kernel
def invert(matrix: np.ndarray) -> np.ndarray:
    """Invert cross-products. A term that the earlier ones determine gets a row and column of 0."""
    terms = len(matrix)
    inverse, along = np.empty((terms, terms)), np.empty(terms)
    for k in range(terms):  # Border the inverse of the first k terms with the next one.
        pivot = matrix[k, k]
        for a in range(k):
            along[a] = 0.0
            for b in range(k):
                along[a] += inverse[a, b] * matrix[b, k]
            pivot -= along[a] * matrix[a, k]
        scale = 1.0 / pivot if pivot > TOLERANCE * matrix[k, k] else 0.0
        for a in range(k):
            for b in range(k):
                inverse[a, b] += along[a] * along[b] * scale
            inverse[a, k] = inverse[k, a] = -along[a] * scale
        inverse[k, k] = scale
    return inverse


@kernel
def weigh(
    design: np.ndarray,
    weight: np.ndarray,
    slope: float,
    rows: np.ndarray,
    survival: np.ndarray,
    gap: np.ndarray,
    last: np.ndarray,
) -> np.ndarray:
    """Divide the design by the covariance diag(1 / weight) + slope^2 * (curve error), in O(n)."""
    terms, count = design.shape
    weighted = np.empty((terms, count))
    for a in range(terms):
        for row in range(count):
            weighted[a, row] = weight[row] * design[a, row]

    passed, totals = np.empty(len(rows)), np.empty((len(rows), terms))
    precision, carried = 0.0, np.empty(terms)
    for a in range(terms):
        carried[a] = 0.0
    for k in range(len(rows)):
        scale = 1.0 / survival[k]
        precision += weight[rows[k]] * scale * scale
        passed[k] = 0.0 if last[k] else 1.0 / (1.0 + slope * slope * gap[k] * precision)
        precision *= passed[k]
        for a in range(terms):
            totals[k, a] = carried[a] + weighted[a, rows[k]] * scale
            carried[a] = totals[k, a] * passed[k]
    for k in range(len(rows) - 1, -1, -1):
        scale = weight[rows[k]] / survival[k]
        for a in range(terms):
            carried[a] = passed[k] * (carried[a] + slope * slope * gap[k] * totals[k, a])
            weighted[a, rows[k]] -= carried[a] * scale
    return weighted


def reweighted(
    design: np.ndarray,
    y: np.ndarray,
    spread: np.ndarray,
    start: Fit,
    error: CurveError = NO_CURVE_ERROR,
) -> Solution:
    """Repeat least squares with variances sigma^2 + slopes' spread slopes until the slopes settle.

    `spread` holds each row's conditional variance of the predictor, or for two predictors the
    variances and the covariance. `start` is the complete-case fit, and supplies sigma.
    """
    terms, pair = len(start.coefficients), spread.ndim == 2
    origin = np.zeros(len(design))
    origin[:terms] = start.coefficients
    residual = y - origin @ design
    noise = start.extras["sigma"] ** 2
    coefficients = origin
    for _ in range(MOST_ITERATIONS):
        slope = coefficients[1]
        if pair:
            other = coefficients[2]
            weight = 1 / (noise + np.array([slope**2, other**2, 2 * slope * other]) @ spread)
        else:
            weight = 1 / (noise + slope**2 * spread)
        weighted = weigh(design, weight, slope, *error)
        inverse = invert(cross(weighted, design))
        before, coefficients = coefficients, origin + inverse @ (weighted @ residual)
        if all(
            abs(coefficients[k] - before[k])
            <= TOLERANCE * (abs(coefficients[k]) + inverse[k, k] ** 0.5)
            for k in range(1, 2 + pair)
        ):
            if not inverse.diagonal()[:terms].all():
                raise NoFit(SINGULAR)
            return Solution(coefficients, weight, weighted, inverse, coefficients @ design)
    raise NoFit(NO_CONVERGENCE)


def sandwich(
    gradient: np.ndarray, weighted: np.ndarray, inverse: np.ndarray, residual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's effect on the coefficients per unit of its response, and its influence."""
    effect = inverse @ weighted
    leverage = np.einsum("ai,ai->i", effect, gradient)
    return effect, effect * (residual / (1 - leverage.clip(0, LARGEST_LEVERAGE)))


def as_fit(solution: Solution, terms: int, mean: np.ndarray, influence: np.ndarray | None) -> Fit:
    """The first `terms` coefficients. Without influences, a bootstrap must fill the covariance."""
    covariance = np.full((terms, terms), np.nan)
    if influence is not None:
        covariance = cross(influence[:terms], influence[:terms])
    return Fit(
        solution.coefficients[:terms],
        covariance,
        solution.fitted,
        solution.weight,
        mean,
        influence=None if influence is None else influence[1],
    )
