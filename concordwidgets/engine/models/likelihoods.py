"""The logistic, Poisson and least-squares likelihoods, with the same methods as Cox's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from concordwidgets.engine.newton import Point, cross
from concordwidgets.engine.survival.cox import Cox

# Weights count as repeated rows if the heaviest and the lightest stand for at most so many.
MOST_COPIES, MOST_FOR_THE_LIGHTEST = 100, 16


@dataclass(frozen=True)
class _IndependentRows:
    y: np.ndarray
    weight: np.ndarray

    def among(self, rows: np.ndarray) -> Self:
        """The likelihood of the rows with these numbers."""
        return replace(self, y=self.y[rows], weight=self.weight[rows])

    def score_residuals(self, columns: np.ndarray, point: Point) -> np.ndarray:
        """Each row's part of the score, as term x row, with its case weight."""
        return columns * point.residual


@dataclass(frozen=True)
class Logistic(_IndependentRows):
    """sum w {y eta - log(1 + exp(eta))}, for y of 0 or 1."""

    def __call__(self, columns: np.ndarray, coefficients: np.ndarray) -> Point:
        linear = coefficients @ columns
        odds = np.exp(-np.abs(linear))  # of the less likely class, which cannot overflow
        likely = 1 / (1 + odds)
        mean = 0.5 + np.copysign(likely - 0.5, linear)
        value = self.weight @ (self.y * linear - np.maximum(linear, 0) + np.log(likely))
        residual, curvature = self.weight * (self.y - mean), self.weight * odds * likely * likely
        information = cross(columns, curvature)
        return Point(value, columns @ residual, information, residual, curvature, mean)


@dataclass(frozen=True)
class Poisson(_IndependentRows):
    """sum w {y eta - exp(eta)}, for counts y."""

    def __call__(self, columns: np.ndarray, coefficients: np.ndarray) -> Point:
        linear = coefficients @ columns
        mean = np.exp(linear)
        residual, curvature = self.weight * (self.y - mean), self.weight * mean
        value, information = self.weight @ (self.y * linear - mean), cross(columns, curvature)
        return Point(value, columns @ residual, information, residual, curvature, mean)


@dataclass(frozen=True)
class LeastSquares(_IndependentRows):
    """-sum w (y - eta)^2 / (2 scale). The scale is y's variance, so that its unit cannot matter."""

    scale: float = 1.0

    def __call__(self, columns: np.ndarray, coefficients: np.ndarray) -> Point:
        mean = coefficients @ columns
        error, curvature = self.y - mean, self.weight / self.scale
        residual = curvature * error
        information = cross(columns, curvature)
        return Point(
            -residual @ error / 2, columns @ residual, information, residual, curvature, mean
        )


Likelihood = Cox | Logistic | Poisson | LeastSquares


def count_events(likelihood: Likelihood) -> int:
    """What limits a fit: the events, the rarer class of a yes/no outcome, or else the rows."""
    if isinstance(likelihood, Cox):
        return int(np.count_nonzero(likelihood.observed))
    if isinstance(likelihood, Logistic):
        cases = int(np.count_nonzero(likelihood.y))
        return min(cases, len(likelihood.y) - cases)
    if isinstance(likelihood, Poisson):
        return int(min(likelihood.y.sum(), len(likelihood.y)))
    return len(likelihood.y)


def case_weights(weight: np.ndarray) -> np.ndarray:
    """Put positive weights on a scale that the user's own cannot change.

    Weights in the ratio of small whole numbers, such as 2 to 3, become those numbers, so that
    knots and Efron's rule are those of repeated rows. Any others get a mean of 1.
    """
    if not len(weight):
        return weight
    ratio = weight / weight.min()
    for least in range(1, MOST_FOR_THE_LIGHTEST + 1):
        copies = least * ratio
        if copies.max() > MOST_COPIES + 0.5:
            break
        if np.abs(copies - np.rint(copies)).max() < 1e-9:
            return np.rint(copies)
    return weight / weight.mean()
