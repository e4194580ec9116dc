"""Least squares for a whole panel in one kernel, where the fit is complete case and unremarkable.

It gives what estimators/complete_case.py gives, without a trip through Python for each fit. A
predictor that needs a note, or a curve for each pattern of covariates, is left to the general path.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from concordwidgets.engine.models.errors import LEAST_RESIDUAL_SHARE
from concordwidgets.engine.models.terms import EVENTS_FOR_A_SPLINE
from concordwidgets.engine.oakes.choice import FEWEST_UNCENSORED
from concordwidgets.engine.oakes.curve import MOST_PATTERNS
from concordwidgets.engine.oakes.linear import invert
from concordwidgets.engine.oakes.sample import has_one_limit, singles_out
from concordwidgets.runtime.compiled import summing_kernel

NEARLY_EXACT = 1e-12  # A fit that leaves this share of the response's sum of squares needs care.


class Censoring(IntEnum):
    """What the automatic rule asks of a predictor's censored values."""

    NONE = 0
    ONE_LIMIT = 1
    MANY_PATTERNS = 2  # There are several limits, and too many patterns of covariates for curves.
    SEVERAL_LIMITS = 3  # They lie on one side, and curves can serve.
    BOTH_SIDES = 4


class PanelFits(NamedTuple):
    """Arrays by predictor. The terms are centred, and run: intercept, predictor, covariates."""

    done: np.ndarray  # If not, the predictor's other entries mean nothing.
    censoring: np.ndarray
    used: np.ndarray  # The number of uncensored rows.
    means: np.ndarray  # (predictor, term)
    coefficients: np.ndarray  # (predictor, response, term)
    model: np.ndarray  # (predictor, response, term, term): the model's covariance
    sandwich: np.ndarray  # The same, by HC3.


def fit_panel(
    x: np.ndarray,
    flags: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    references: np.ndarray,
    pattern: np.ndarray,
    always_complete_case: bool,
) -> PanelFits:
    """Fit each row of `y` to each row of `x` and the covariates `z`. Only `x` may hold NaN.

    `references` has the indicator of each covariate's reference category, and `pattern` numbers
    the distinct columns of `z`.
    """
    predictors, terms = len(x), 2 + len(z)
    matrices = predictors, len(y), terms, terms
    found = PanelFits(
        np.zeros(predictors, np.bool_),
        np.zeros(predictors, np.int64),
        np.zeros(predictors, np.int64),
        np.zeros((predictors, terms)),
        np.zeros(matrices[:3]),
        np.zeros(matrices),
        np.zeros(matrices),
    )
    _fit_each(x, flags, y, z, references, pattern, always_complete_case, found)
    return found


@summing_kernel
def _fit_each(
    x: np.ndarray,
    flags: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    references: np.ndarray,
    pattern: np.ndarray,
    always_complete_case: bool,
    found: PanelFits,
) -> None:
    subjects = np.empty(x.shape[1], np.uint32)
    for k in range(len(x)):
        found.censoring[k] = _classify_censoring(x[k], flags[k], pattern)
        needs_curves = found.censoring[k] == Censoring.SEVERAL_LIMITS and len(z) > 0
        if not always_complete_case and (
            needs_curves or found.censoring[k] == Censoring.BOTH_SIDES
        ):
            continue
        used = 0
        for subject in range(x.shape[1]):  # A branch here could not be foreseen.
            subjects[used] = subject
            used += (flags[k, subject] == 0) & ~np.isnan(x[k, subject])
        found.used[k], rows = used, subjects[:used]
        if used < max(FEWEST_UNCENSORED, EVENTS_FOR_A_SPLINE * (len(z) + 2)):
            continue
        columns = np.ones((2 + len(z), used))
        _take(x[k : k + 1], rows, columns[1:2])
        _take(z, rows, columns[2:])
        indicators, responses = np.empty((len(references), used)), np.empty((len(y), used))
        _take(references, rows, indicators)
        _take(y, rows, responses)
        if not (_any_singles_out(columns[1:]) or _any_singles_out(indicators)):
            found.done[k] = _solve(columns, responses, found, k)


@summing_kernel
def _classify_censoring(x: np.ndarray, flags: np.ndarray, pattern: np.ndarray) -> int:
    below = above = 0
    for subject in range(len(x)):
        below += flags[subject] < 0
        above += flags[subject] > 0
    if below + above == 0:
        return Censoring.NONE.value
    if below and above:
        return Censoring.BOTH_SIDES.value
    if has_one_limit(x, flags):
        return Censoring.ONE_LIMIT.value
    seen, patterns = np.zeros(len(x), np.bool_), 0
    for subject in range(len(x)):
        if not np.isnan(x[subject]) and not seen[pattern[subject]]:
            seen[pattern[subject]] = True
            patterns += 1
            if patterns > MOST_PATTERNS:
                return Censoring.MANY_PATTERNS.value
    return Censoring.SEVERAL_LIMITS.value


@summing_kernel
def _solve(columns: np.ndarray, responses: np.ndarray, found: PanelFits, k: int) -> bool:
    """With H = (D D')^-1 D, the coefficients are H y, and HC3 is H diag{e / (1 - l)}^2 H'."""
    terms, used = columns.shape
    for a in range(1, terms):
        found.means[k, a] = _centre(columns[a])
    products = np.empty((terms, terms))
    for a in range(terms):
        for b in range(a + 1):
            products[a, b] = products[b, a] = dot(columns[a], columns[b])
    inverse, solved, kept = invert(products), np.zeros((terms, used)), np.ones(used)
    for a in range(terms):
        if not inverse[a, a] > 0:
            return False
        for b in range(terms):
            add_multiple(solved[a], inverse[a, b], columns[b])
        for row in range(used):
            kept[row] -= solved[a, row] * columns[a, row]
    decisive = 0
    for row in range(used):
        decisive += kept[row] < LEAST_RESIDUAL_SHARE
        kept[row] = 1 / kept[row]  # From here on, 1 / (1 - leverage).
    if decisive:
        return False

    influence = np.empty((terms, used))
    for j, residual in enumerate(responses):
        level, coefficients = _centre(residual), found.coefficients[k, j]
        spread = dot(residual, residual)
        for a in range(1, terms):
            coefficients[a] = dot(solved[a], residual)
        for a in range(1, terms):
            add_multiple(residual, -coefficients[a], columns[a])
        coefficients[0], squares = level, dot(residual, residual)
        if not squares > NEARLY_EXACT * spread:
            return False
        for a in range(terms):
            for row in range(used):
                influence[a, row] = solved[a, row] * residual[row] * kept[row]
            for b in range(a + 1):
                robust = dot(influence[a], influence[b])
                found.sandwich[k, j, a, b] = found.sandwich[k, j, b, a] = robust
                plain = inverse[a, b] * squares / (used - terms)
                found.model[k, j, a, b] = found.model[k, j, b, a] = plain
    return True


@summing_kernel
def _any_singles_out(columns: np.ndarray) -> bool:
    count = 0
    for column in columns:
        count += singles_out(column)
    return count > 0


@summing_kernel
def _take(matrix: np.ndarray, rows: np.ndarray, taken: np.ndarray) -> None:
    for a in range(len(matrix)):
        source, target = matrix[a], taken[a]
        for place in range(len(rows)):
            target[place] = source[rows[place]]


@summing_kernel
def _centre(values: np.ndarray) -> float:
    """Subtract the mean and return it. Equal values become exactly zero."""
    first, total = values[0], 0.0
    for row in range(len(values)):
        total += values[row] - first
    mean = first + total / len(values)
    for row in range(len(values)):
        values[row] -= mean
    return mean


@summing_kernel
def dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for row in range(len(left)):
        total += left[row] * right[row]
    return total


@summing_kernel
def add_multiple(target: np.ndarray, factor: float, values: np.ndarray) -> None:
    for row in range(len(target)):
        target[row] += factor * values[row]
