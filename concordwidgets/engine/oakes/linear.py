"""Iterated generalized least squares, on which most of the estimators rest (Oakes, section 3).

A censored row enters with the conditional mean m of its predictor, and with the working variance
sigma^2 + slope^2 v, where v is the conditional variance. With D the design and Omega the working
covariance, A = Omega^-1 D and the coefficients are (A'D)^-1 A'y. Omega depends on the slope, so
this is repeated until the slope settles.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.oakes.columns import DesignMatrix, symmetric_product, totals
from concordwidgets.engine.oakes.fit import OakesFit, Sandwich, sandwich
from concordwidgets.engine.oakes.sample import OakesSample, row_counts
from concordwidgets.runtime.compiled import summing_kernel
from concordwidgets.runtime.errors import NoFit

MOST_ITERATIONS = 200
TOLERANCE = 1e-10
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


def join_curve_errors(errors: list[CurveError]) -> CurveError:
    if len(errors) == 1:
        return errors[0]
    return CurveError(*map(np.concatenate, zip(NO_CURVE_ERROR, *errors, strict=True)))


class Solution(NamedTuple):
    columns: DesignMatrix  # D
    weighted: DesignMatrix  # A
    inverse: np.ndarray  # (A'D)^-1
    coefficients: np.ndarray  # Those of the model, and then any of the tail.
    terms: int  # How many are the model's.
    weight: np.ndarray
    fitted: np.ndarray

    def influence(self, sample: OakesSample, residual: np.ndarray | None = None) -> Sandwich:
        """Each row's influence through its own response, with the curves held fixed."""
        residual = sample.y - self.fitted if residual is None else residual
        leverage = self.columns.leverage(self.weighted.values, self.inverse)
        return sandwich(sample, self.weighted, self.inverse[: self.terms], residual, leverage)

    def as_fit(self, mean: np.ndarray, influence: Sandwich | Callable[[], Sandwich]) -> OakesFit:
        return OakesFit(self.coefficients[: self.terms], influence, self.fitted, self.weight, mean)


@summing_kernel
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


@summing_kernel
def remove_curve_error(
    weighted: np.ndarray, weight: np.ndarray, slope: float, error: CurveError
) -> None:
    """Turn weight D into Omega^-1 D in O(n), for Omega = diag(1 / weight) + slope^2 curve error.

    The columns of `weighted` are those of `error.rows`, in their order. The error is a random
    walk along the curve, so a pass each way solves it, as in a Kalman smoother. With S the
    survival and c = slope^2 gap:

        forward    P += weight / S^2,  b += weight D / S,  kept = 1 / (1 + c P),  P, b *= kept
        backward   u = kept u + c b,   A = weight (D - u / S)

    P is held as `precision / scale`, so that no row waits for the last one's division. `carried` is
    first b and then u.
    """
    _, survival, gap, last = error
    terms, count = len(weighted), len(survival)
    passed, pulls = np.empty(count), np.empty((count, terms))
    precision, scale, carried = 0.0, 1.0, np.zeros(terms)
    for k in range(count):
        reciprocal, c = 1.0 / survival[k], slope * slope * gap[k]
        precision += weight[k] * reciprocal * reciprocal * scale
        before, scale = scale, scale + c * precision
        kept = passed[k] = 0.0 if last[k] else before / scale
        if last[k] or scale > 1e50:
            precision, scale = 0.0 if last[k] else precision / scale, 1.0
        for a in range(terms):
            total = carried[a] = (carried[a] + weighted[a, k] * reciprocal) * kept
            pulls[k, a] = total * c
    for k in range(count - 1, -1, -1):
        kept, pull = passed[k], weight[k] / survival[k]
        for a in range(terms):
            total = carried[a] = kept * carried[a] + pulls[k, a]
            weighted[a, np.uint64(k)] -= total * pull


def solve_reweighted(
    sample: OakesSample,
    columns: DesignMatrix,
    spread: np.ndarray,
    start: OakesFit,
    error: CurveError = NO_CURVE_ERROR,
) -> Solution:
    """Repeat least squares with variances sigma^2 + slopes' spread slopes until the slopes settle.

    `spread` holds each row's conditional variance of the predictor, or for two predictors the
    variances and the covariance. `start` is the complete-case fit, and supplies sigma. A row
    whose columns are all 0, the intercept's too, is left out.
    """
    terms, count = len(start.coefficients), len(sample.y)
    coefficients = np.zeros(columns.size)
    coefficients[:terms] = start.coefficients
    residual, noise = sample.y - columns.linear_predictor(coefficients), start.extras["sigma"] ** 2
    spread = spread.reshape(-1, count)
    if not len(error.rows):
        error = error._replace(rows=np.flatnonzero(spread.any(axis=0)))
    weight, weighted = row_counts(sample) * columns.values[0], np.empty(columns.values.shape)
    inverse, settled = iterate_weights(
        coefficients, weight, weighted, residual, spread, noise, columns, error
    )
    if not settled:
        raise NoFit(NO_CONVERGENCE)
    if 0 in inverse.diagonal().tolist()[:terms]:
        raise NoFit(SINGULAR)
    if sample.sampling is not None:
        weight /= row_counts(sample)
    fitted = columns.linear_predictor(coefficients)
    return Solution(
        columns, columns.with_values(weighted), inverse, coefficients, terms, weight, fitted
    )


@summing_kernel
def iterate_weights(
    coefficients: np.ndarray,
    weight: np.ndarray,
    weighted: np.ndarray,
    first_residual: np.ndarray,
    spread: np.ndarray,
    noise: float,
    columns: DesignMatrix,
    error: CurveError,
) -> tuple[np.ndarray, bool]:
    """Update the first three arguments in place. `weight` comes as the case weights.

    Only `error.rows` have a spread, so the others' part of A'D and of A'r is summed once.
    """
    (values, group, term, size), rows = columns, error.rows
    own_values, own_spread = _take_columns(values, rows), _take_columns(spread, rows)
    own_group = np.empty(len(rows) if len(group) else 0, np.intp)
    own_residual, case_weight = np.empty(len(rows)), np.empty(len(rows))
    own_weight, own_weighted = np.empty(len(rows)), np.empty(own_values.shape)
    for k, row in enumerate(rows):
        own_residual[k], case_weight[k], weight[row] = first_residual[row], weight[row], 0.0
        if len(group):
            own_group[k] = group[row]
    for row in range(len(weight)):
        weight[row] /= noise
    _multiply(values, weight, weighted)
    products = symmetric_product(weighted, values, group, term, size)
    scores = totals(weighted, first_residual, group, term, size)

    first, slopes = coefficients.copy(), 1 if len(spread) == 1 else 2
    last_slope = last_new = np.nan
    for _ in range(MOST_ITERATIONS):
        slope, other = coefficients[1], coefficients[slopes]
        for k in range(len(rows)):
            variance = noise + slope * slope * own_spread[0, k]
            if slopes == 2:
                variance += other * other * own_spread[1, k] + 2 * slope * other * own_spread[2, k]
            own_weight[k] = case_weight[k] / variance
        _multiply(own_values, own_weight, own_weighted)
        remove_curve_error(own_weighted, own_weight, slope, error)

        own_products = symmetric_product(own_weighted, own_values, own_group, term, size)
        own_scores = totals(own_weighted, own_residual, own_group, term, size)
        for a in range(size):
            for b in range(size):
                own_products[a, b] += products[a, b]
        inverse, settled = invert(own_products), True
        for a in range(size):
            new = first[a]
            for b in range(size):
                new += inverse[a, b] * (scores[b] + own_scores[b])
            if 1 <= a <= slopes:
                allowed = TOLERANCE * (abs(new) + np.sqrt(inverse[a, a]))
                settled &= abs(new - coefficients[a]) <= allowed
            coefficients[a] = new
        if settled:
            break
        # Where each step is a small part of the last, a secant reaches their sum at once.
        ratio = (coefficients[1] - last_new) / (slope - last_slope)
        last_slope, last_new = slope, coefficients[1]
        if slopes == 1 and abs(ratio) < 0.2:
            coefficients[1] = slope + (last_new - slope) / (1 - ratio)
    for k, row in enumerate(rows):
        weight[row] = own_weight[k]
        for a in range(len(values)):
            weighted[a, row] = own_weighted[a, k]
    return inverse, settled


@summing_kernel
def _take_columns(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    picked = np.empty((len(matrix), len(columns)))
    for a in range(len(matrix)):
        for k in range(len(columns)):
            picked[a, k] = matrix[a, np.uint64(columns[k])]
    return picked


@summing_kernel
def _multiply(matrix: np.ndarray, factor: np.ndarray, product: np.ndarray) -> None:
    for a in range(len(matrix)):
        for k in range(len(factor)):
            product[a, k] = matrix[a, k] * factor[k]
