"""The ordinary fit to the uncensored rows (Oakes, section 2), with HC3 influences.

Whether a row is censored depends on its predictor and not on its response, so choosing the
uncensored rows does not bias the regression. That holds for any number of censored terms.
"""

from typing import NamedTuple

import numpy as np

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


def complete_case(sample: OakesSample, family: str = "gaussian") -> OakesFit:
    rows, columns, count = observed(sample), observed_design(sample), len(sample.y)
    y, (weight, total) = sample.y[rows], _weights(sample)
    if len(rows) <= columns.size:
        raise NoFit(f"Too few uncensored rows: {len(rows)} for {columns.size} coefficients.")
    if y.min() == y.max():
        raise NoFit("The response is constant in the uncensored rows.")
    fitted, precision, residual = np.full(count, np.nan), np.zeros(count), np.zeros(count)
    extras = {}
    if family == "gaussian":
        weighted, inverse, leverage, decided = _least_squares(sample)
        level = weight @ y / total
        deviation = weight * (y - level)
        coefficients = inverse @ columns.total(deviation)
        coefficients[0] += level
        mean = columns.combined(coefficients)
        squares = weight @ (y - mean) ** 2
        if squares <= 1e-24 * (deviation @ (y - level)):
            squares, mean = 0.0, y
        extras["sigma"] = (squares / (total - columns.size)) ** 0.5
        precision[rows] = 1 / extras["sigma"] ** 2 if squares else np.inf
    else:
        coefficients = _newton(columns, y, weight, LINKS[family])
        linear, variance = columns.combined(coefficients), np.zeros(count)
        mean, variance[rows] = LINKS[family].mean(linear), LINKS[family].variance(linear)
        weighted, inverse, leverage, decided = _projection(sample, variance)
        precision[rows] = 1 / variance[rows]

    fitted[rows], residual[rows] = mean, y - mean
    influence = sandwich(sample, weighted, inverse, residual, leverage, 1.0)
    extras["decided"] = decided
    return OakesFit(
        coefficients, influence, fitted, precision, _known_values(sample), extras=extras
    )


@shared
def _weights(sample: OakesSample) -> tuple[np.ndarray, float]:
    """Those of the uncensored rows, and their sum."""
    weight = copies(sample)[observed(sample)]
    return weight, weight.sum()


@shared
def _known_values(sample: OakesSample) -> np.ndarray:
    return np.where(sample.censoring == 0, sample.x, np.nan)


@shared
def _least_squares(sample: OakesSample) -> Projection:
    return _projection(sample, 1.0)


def _projection(sample: OakesSample, variance: np.ndarray | float) -> Projection:
    columns = recorded_design(sample)
    weighted = columns.holding(columns.values * (copies(sample) * ~sample.censoring.any(axis=0)))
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


def _newton(columns: DesignMatrix, y: np.ndarray, weight: np.ndarray, link: Link) -> np.ndarray:
    def log_likelihood(linear: np.ndarray) -> float:
        return weight @ (y * linear - link.cumulant(linear))

    coefficients = np.zeros(columns.size)
    coefficients[0] = link.link(np.average(y, weights=weight))
    linear = columns.combined(coefficients)
    best = log_likelihood(linear)
    for _ in range(60):
        inverse = invert(columns.cross(columns.values * (weight * link.variance(linear))))
        if not inverse.diagonal().all():
            break
        step = inverse @ columns.total(weight * (y - link.mean(linear)))
        change = columns.combined(step)
        if np.abs(change).max() < 1e-7:  # Newton's next step would be about the square of this.
            if np.median(link.variance(linear)) < 1e-14:
                break
            return coefficients + step
        for _ in range(40):
            value = log_likelihood(linear + change)
            if value >= best - 1e-9 * abs(best):
                break
            step, change = step / 2, change / 2
        coefficients, linear, best = coefficients + step, linear + change, value
    raise NoFit(SEPARATED)
