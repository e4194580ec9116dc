"""The ordinary fit to the uncensored rows (Oakes, section 2), with HC3 influences.

Whether a row is censored depends on its predictor and not on its response, so choosing the
uncensored rows does not bias the regression. That holds for any number of censored terms.
"""

from typing import NamedTuple

import numpy as np

from concordwidgets.engine.newton import Point, maximise
from concordwidgets.engine.oakes.columns import DesignMatrix, observed_design, recorded_design
from concordwidgets.engine.oakes.families import LINKS, Link
from concordwidgets.engine.oakes.fit import OakesFit, sandwich
from concordwidgets.engine.oakes.linear import TOLERANCE, invert
from concordwidgets.engine.oakes.sample import OakesSample, copies, observed, shared
from concordwidgets.runtime.errors import NoFit

SEPARATED = (
    "The fit did not converge: the predictor or a covariate may separate the responses perfectly."
)


class Projection(NamedTuple):
    """What the fit needs of the design. Censored rows have a weight of 0."""

    weighted: DesignMatrix  # The design times the case weights.
    inverse: np.ndarray
    leverage: np.ndarray
    # A row of leverage 1, such as the only one of a category, has no residual to learn from.
    # These are the effects of such rows on the coefficients, in columns.
    decided: np.ndarray


class Measured(NamedTuple):
    """The uncensored rows, as factors: arithmetic on all rows is faster than picking these."""

    one: np.ndarray  # 0 in the others
    blank: np.ndarray  # 0, and NaN in the others
    known: np.ndarray  # Each predictor, with NaN where it is censored.
    weight: np.ndarray
    total: float


def complete_case(sample: OakesSample, family: str = "gaussian") -> OakesFit:
    rows, columns = observed(sample), recorded_design(sample)
    measured, blank, known, weight, total = _measured(sample)
    if len(rows) <= columns.size:
        raise NoFit(f"Too few uncensored rows: {len(rows)} for {columns.size} coefficients.")
    y = sample.y
    deviation = y - y[rows[0]]
    if not (spread := weight.dot(deviation * deviation)):
        raise NoFit("The response is constant in the uncensored rows.")
    extras = {}
    if family == "gaussian":
        weighted, inverse, leverage, decided = _least_squares(sample)
        coefficients = inverse.dot(weighted.total(deviation))
        coefficients[0] += y[rows[0]]
        mean = columns.combined(coefficients)
        squares = weight.dot((y - mean) ** 2)
        if squares <= 1e-24 * spread:
            squares, mean = 0.0, y
        extras["sigma"] = (squares / (total - columns.size)) ** 0.5
        precision = measured * extras["sigma"] ** -2 if squares else np.where(measured, np.inf, 0)
    else:
        link = LINKS[family]
        coefficients = _maximum_likelihood(observed_design(sample), y[rows], weight[rows], link)
        linear = columns.combined(coefficients) * measured
        mean, variance = link.mean(linear), link.variance(linear)
        weighted, inverse, leverage, decided = _projection(sample, variance)
        precision = measured / variance

    influence = sandwich(sample, weighted, inverse, y - mean, leverage, 1.0)
    extras["decided"] = decided
    return OakesFit(coefficients, influence, mean + blank, precision, known, extras=extras)


@shared
def _measured(sample: OakesSample) -> Measured:
    one, blank = np.zeros(len(sample.y)), np.full(len(sample.y), np.nan)
    one[observed(sample)], blank[observed(sample)] = 1.0, 0.0
    known = sample.x + blank if len(sample.x) == 1 else np.where(sample.censoring, np.nan, sample.x)
    weight = copies(sample) * one
    return Measured(one, blank, known, weight, weight.sum())


@shared
def _least_squares(sample: OakesSample) -> Projection:
    return _projection(sample, 1.0)


def _projection(sample: OakesSample, variance: np.ndarray | float) -> Projection:
    columns = recorded_design(sample)
    weighted = columns.holding(columns.values * _measured(sample).weight)
    gradient = columns.holding(columns.values * variance)
    inverse = invert(gradient.cross(weighted.values))
    if not inverse.diagonal().all():
        raise NoFit("The predictor and covariates are collinear in the uncensored rows.")
    leverage = gradient.leverage(weighted.values, inverse)
    alone = np.flatnonzero(leverage > 1 - TOLERANCE)
    decided = np.empty((columns.size, 0))
    if len(alone):
        decided = inverse @ columns.take(alone).by_unit(np.arange(len(alone)), len(alone))
        leverage[alone] = 0.0
    return Projection(weighted, inverse, leverage, decided)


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
