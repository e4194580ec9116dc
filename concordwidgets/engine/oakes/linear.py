"""Iterated generalized least squares and its sandwich, on which most of the estimators rest."""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.sample import Fit, NoFit
from concordwidgets.runtime.compiled import kernel, summing_kernel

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


def joined(errors: list[CurveError]) -> CurveError:
    return CurveError(*map(np.concatenate, zip(NO_CURVE_ERROR, *errors, strict=True)))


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
def remove_curve_error(
    weighted: np.ndarray,
    weight: np.ndarray,
    slope: float,
    rows: np.ndarray,
    survival: np.ndarray,
    gap: np.ndarray,
    last: np.ndarray,
) -> None:
    """Turn design * weight into design / {diag(1 / weight) + slope^2 curve error}, in O(n)."""
    terms = len(weighted)
    passed, totals = np.empty(len(rows)), np.empty((len(rows), terms))
    precision, carried = 0.0, np.zeros(terms)
    for k in range(len(rows)):
        row, reciprocal, error = rows[k], 1.0 / survival[k], slope * slope * gap[k]
        precision += weight[row] * reciprocal * reciprocal
        kept = passed[k] = 0.0 if last[k] else 1.0 / (1.0 + error * precision)
        precision *= kept
        for a in range(terms):
            total = carried[a] = (carried[a] + weighted[a, row] * reciprocal) * kept
            totals[k, a] = total * error
    for k in range(len(rows) - 1, -1, -1):
        row, kept = rows[k], passed[k]
        pull = weight[row] / survival[k]
        for a in range(terms):
            total = carried[a] = kept * carried[a] + totals[k, a]
            weighted[a, row] -= total * pull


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
    terms = len(start.coefficients)
    coefficients = np.zeros(len(design))
    coefficients[:terms] = start.coefficients
    residual, noise = y - coefficients @ design, start.extras["sigma"] ** 2
    weight, weighted = np.empty(len(y)), np.empty(design.shape)
    inverse, settled = _iterate(
        design, residual, spread.reshape(-1, len(y)), noise, coefficients, weight, weighted, *error
    )
    if not settled:
        raise NoFit(NO_CONVERGENCE)
    if not inverse.diagonal()[:terms].all():
        raise NoFit(SINGULAR)
    return Solution(coefficients, weight, weighted, inverse, coefficients @ design)


@summing_kernel
def _iterate(
    design: np.ndarray,
    first_residual: np.ndarray,
    spread: np.ndarray,
    noise: float,
    coefficients: np.ndarray,
    weight: np.ndarray,
    weighted: np.ndarray,
    rows: np.ndarray,
    survival: np.ndarray,
    gap: np.ndarray,
    last: np.ndarray,
) -> tuple[np.ndarray, bool]:
    """Update `coefficients`, `weight` and `weighted` in place."""
    terms, count = design.shape
    first, score, slopes = coefficients.copy(), np.empty(terms), 1 if len(spread) == 1 else 2
    for _ in range(MOST_ITERATIONS):
        slope, other = coefficients[1], coefficients[slopes]
        for row in range(count):
            variance = noise + slope * slope * spread[0, row]
            if slopes == 2:
                variance += other * other * spread[1, row] + 2 * slope * other * spread[2, row]
            weight[row] = 1.0 / variance
        for a in range(terms):
            for row in range(count):
                weighted[a, row] = weight[row] * design[a, row]
        remove_curve_error(weighted, weight, slope, rows, survival, gap, last)

        inverse, settled = invert(cross(weighted, design)), True
        for a in range(terms):
            total = 0.0
            for row in range(count):
                total += weighted[a, row] * first_residual[row]
            score[a] = total
        for a in range(terms):
            new = first[a]
            for b in range(terms):
                new += inverse[a, b] * score[b]
            if 1 <= a <= slopes:
                allowed = TOLERANCE * (abs(new) + np.sqrt(inverse[a, a]))
                settled &= abs(new - coefficients[a]) <= allowed
            coefficients[a] = new
        if settled:
            break
    return inverse, settled


def sandwich(
    gradient: np.ndarray, weighted: np.ndarray, inverse: np.ndarray, residual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's effect on the coefficients per unit of its response, and its influence."""
    effect = inverse @ weighted
    return effect, _influence(effect, gradient, residual)


@kernel
def _influence(effect: np.ndarray, gradient: np.ndarray, residual: np.ndarray) -> np.ndarray:
    terms, count = effect.shape
    factor, influence = np.zeros(count), np.empty((terms, count))
    for a in range(terms):
        for row in range(count):
            factor[row] += effect[a, row] * gradient[a, row]
    for row in range(count):
        factor[row] = residual[row] / (1 - min(max(factor[row], 0.0), LARGEST_LEVERAGE))
    for a in range(terms):
        for row in range(count):
            influence[a, row] = effect[a, row] * factor[row]
    return influence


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
