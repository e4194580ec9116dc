"""Newton's method with step halving, for any likelihood that is concave in a linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

MOST_ITERATIONS = 60
ROUND_OFF = 1e-10  # of a log likelihood, as a share of it
# The square of the last step, in standard errors, is under this.
# That step is still taken, which squares the error.
TOLERANCE = 1e-11
# A fit that takes more iterations is checked for separation. A coefficient counts as infinite if
# its last step moved some rows by this share of the largest move.
USUAL_ITERATIONS, STILL_MOVING = 8, 0.1


class Point(NamedTuple):
    """A log likelihood and its derivatives at some coefficients."""

    value: float
    score: np.ndarray
    information: np.ndarray
    residual: np.ndarray  # by row: the derivative in the row's linear predictor
    curvature: np.ndarray  # by row: its weight in the information
    fitted: np.ndarray  # by row: its mean; for Cox, its relative risk times its case weight
    risk_sets: tuple[np.ndarray, ...] = ()  # for Cox: their sizes, and the means of the columns


@dataclass(frozen=True)
class Maximum:
    coefficients: np.ndarray
    point: Point  # without the penalty
    converged: bool
    infinite: np.ndarray  # by term: the likelihood keeps rising as this coefficient grows


def maximise(
    likelihood: Callable[[np.ndarray, np.ndarray], Point],
    columns: np.ndarray,
    start: np.ndarray | None = None,
    penalty: np.ndarray | None = None,
) -> Maximum:
    """Maximise likelihood(columns, b) - sum(penalty b^2)/2, where `columns` is term x row.

    Collinear terms do not converge.
    """
    coefficients = np.zeros(len(columns)) if start is None else start
    step, best, converged = np.zeros(len(columns)), -np.inf, False
    iteration = 0
    while not converged and iteration < MOST_ITERATIONS:
        iteration += 1
        point = likelihood(columns, coefficients)
        value, score, information = point.value, point.score, point.information
        if penalty is not None:
            value -= penalty @ coefficients**2 / 2
            score, information = score - penalty * coefficients, information + np.diag(penalty)
        if not best - ROUND_OFF * abs(best) <= value < np.inf:  # The last step was too long.
            step = step / 2
            coefficients = coefficients - step
            continue
        if not len(columns):
            return Maximum(coefficients, point, True, np.zeros(0, np.bool_))
        _, proposed, singular = dposv(information, score)
        if singular:
            break
        best, step = value, proposed
        coefficients = coefficients + step
        converged = bool(step @ score < TOLERANCE)

    # Under separation the likelihood levels off, but each step still moves some rows by about 1.
    infinite = np.zeros(len(columns), np.bool_)
    if iteration > USUAL_ITERATIONS:
        moved = np.abs(step) * np.ptp(columns, axis=1)
        infinite = moved > STILL_MOVING * max(moved.max(), 1.0)
    return Maximum(coefficients, point, converged, infinite)


def cross(columns: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The sum over rows of weight z z'."""
    return np.asarray((columns * weight) @ columns.T)
