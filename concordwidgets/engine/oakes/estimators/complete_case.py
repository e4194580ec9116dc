"""The ordinary fit to the uncensored rows, with HC3 standard errors."""

import numpy as np

from concordwidgets.engine.oakes.families import FAMILIES, Family
from concordwidgets.engine.oakes.linear import TOLERANCE, cross, invert
from concordwidgets.engine.oakes.sample import Fit, NoFit, Sample, design, observed, shared

SEPARATED = (
    "The fit did not converge: the predictor or a covariate may separate the responses perfectly."
)


@shared
def observed_design(sample: Sample) -> np.ndarray:
    return design(sample, sample.x).take(observed(sample), axis=1)


def complete_case(sample: Sample, family: str = "gaussian") -> Fit:
    rows, columns = observed(sample), observed_design(sample)
    y = sample.y[rows]
    if len(rows) <= len(columns):
        raise NoFit(f"Too few uncensored rows: {len(rows)} for {len(columns)} coefficients.")
    if y.min() == y.max():
        raise NoFit("The response is constant in the uncensored rows.")
    extras = {}
    if family == "gaussian":
        effect, inflation, decided = _least_squares(sample)
        level = y.sum() / len(y)
        deviation = y - level
        coefficients = effect @ deviation
        coefficients[0] += level
        mean = coefficients @ columns
        residual = y - mean
        squares = residual @ residual
        if squares <= 1e-24 * (deviation @ deviation):
            squares, residual = 0.0, np.zeros(len(y))
        extras["sigma"] = (squares / (len(y) - len(columns))) ** 0.5
        weight = 1 / extras["sigma"] ** 2 if squares else np.inf
    else:
        coefficients = _newton(columns, y, FAMILIES[family])
        linear = coefficients @ columns
        mean, variance = FAMILIES[family].mean(linear), FAMILIES[family].variance(linear)
        effect, inflation, decided = _effects(columns, columns * variance)
        residual, weight = y - mean, 1 / variance

    influence = effect * (residual * inflation)
    covariance = cross(influence, influence)
    count = len(sample.y)
    fit = Fit(
        coefficients,
        covariance,
        fitted=np.full(count, np.nan),
        weight=np.zeros(count),
        conditional_mean=_known_values(sample),
        influence=np.zeros(count),
        extras={**extras, "decided": decided},
    )
    assert fit.influence is not None
    fit.fitted[rows], fit.weight[rows], fit.influence[rows] = mean, weight, influence[1]
    return fit


@shared
def _known_values(sample: Sample) -> np.ndarray:
    return np.where(sample.censoring == 0, sample.x, np.nan)


@shared
def _least_squares(sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return _effects(observed_design(sample), observed_design(sample))


def _effects(
    columns: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's effect on the coefficients, and HC3's factor for its residual.

    A row of leverage 1, such as the only one of a category, has no residual to learn from. The
    third array holds the effects of such rows.
    """
    inverse = invert(cross(columns, gradient))
    if not inverse.diagonal().all():
        raise NoFit("The predictor and covariates are collinear in the uncensored rows.")
    effect = inverse @ columns
    room = 1 - np.einsum("ai,ai->i", effect, gradient)
    alone = room < TOLERANCE
    room[alone] = np.inf
    return effect, 1 / room, effect[:, alone]


def _newton(columns: np.ndarray, y: np.ndarray, family: Family) -> np.ndarray:
    def log_likelihood(linear: np.ndarray) -> float:
        return y @ linear - family.cumulant(linear).sum()

    coefficients = np.zeros(len(columns))
    coefficients[0] = family.link(y.mean())
    linear = coefficients @ columns
    best = log_likelihood(linear)
    for _ in range(60):
        inverse = invert(cross(columns, columns * family.variance(linear)))
        if not inverse.diagonal().all():
            break
        step = inverse @ (columns @ (y - family.mean(linear)))
        change = step @ columns
        if np.abs(change).max() < 1e-7:  # Newton's next step would be about the square of this.
            if np.median(family.variance(linear)) < 1e-14:
                break
            return coefficients + step
        for _ in range(40):
            value = log_likelihood(linear + change)
            if value >= best - 1e-9 * abs(best):
                break
            step, change = step / 2, change / 2
        coefficients, linear, best = coefficients + step, linear + change, value
    raise NoFit(SEPARATED)
