"""Oakes's four estimates of the slope on an exponential predictor, and their best combination."""

import numpy as np

from concordwidgets.engine.oakes.linear import reweighted
from concordwidgets.engine.oakes.sample import Fit, NoFit, Options, Sample, design, sides

COMPONENTS = ("uncensored", "censored", "mean_difference", "second_moment")


def exponential_components(sample: Sample, start: Fit, options: Options) -> Fit:
    x, y, censored = sample.x[0], sample.y, sample.censoring[0] != 0
    if sides(sample)[0] < 0 or x.min() < 0 or len(sample.z):
        raise NoFit("The components need a right-censored predictor that is never negative, alone.")
    events, others = np.count_nonzero(~censored), np.count_nonzero(censored)
    scale = x.sum() / events if options.rate is None else 1 / options.rate
    mean = sample.x + scale * censored
    columns = design(sample, mean)
    solution = reweighted(columns, y, scale**2 * censored, start)

    slope, weight = solution.coefficients[1], solution.weight
    noise, censored_noise = 1 / weight[~censored][0], 1 / weight[censored][0]
    slope_u, squares_u, residual_u = _line(x[~censored], y[~censored])
    slope_c, squares_c, residual_c = _line(x[censored], y[censored])
    distance = scale + x[censored].mean() - x[~censored].mean()
    estimates = np.array(
        [
            slope_u,
            slope_c,
            (y[censored].mean() - y[~censored].mean()) / distance,
            np.sign(slope) * np.sqrt(np.maximum(residual_c - residual_u, 0)) / scale,
        ]
    )
    shift = slope * scale
    fourth = 2 * noise**2 / events + (2 * noise**2 + 4 * noise * shift**2 + 8 * shift**4) / others
    covariance = np.diag(
        [
            noise / squares_u,
            censored_noise / squares_c,
            (noise / events + censored_noise / others) / distance**2,
            fourth / (2 * shift * scale) ** 2,
        ]
    )
    # The censored responses are skewed, which ties their mean to their variance.
    skew = slope * shift / others
    covariance[2, 3] = covariance[3, 2] = skew / distance

    used = np.isfinite(estimates) & np.isfinite(covariance.diagonal())
    used[3] &= options.second_moment
    errors = np.sqrt(covariance.diagonal())
    correlation = (covariance / np.outer(errors, errors))[np.ix_(used, used)]
    shares = np.zeros(4)
    shares[used] = np.linalg.solve(correlation, 1 / errors[used]) / errors[used]
    variance = 1 / shares.sum()
    shares *= variance
    slope = shares[used] @ estimates[used]

    # The line passes through the weighted means. Both it and the slope feel an estimated rate.
    level, middle = np.average(y, weights=weight), np.average(columns[1], weights=weight)
    censored_share = weight[censored].sum() / weight.sum()
    together = shares[3] * censored_share * skew
    joint = np.array([[1 / weight.sum(), together], [together, variance]])
    if options.rate is None:
        through_rate = slope * np.array([censored_share * scale, shares[2:].sum()])
        joint += np.outer(through_rate, through_rate) / events
        errors[2:] = np.sqrt(errors[2:] ** 2 + slope**2 / events)
    to_intercept = np.array([[1, -middle], [0, 1]])
    coefficients = to_intercept @ [level, slope]
    extras = {
        "component_slope": estimates,
        "component_se": np.where(np.isfinite(estimates), errors, np.nan),
        "component_weight": shares,
        "rate": 1 / scale,
    }
    covariance = to_intercept @ joint @ to_intercept.T
    return Fit(coefficients, covariance, coefficients @ columns, weight, mean, extras=extras)


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """The slope, the sum of squares of x and the residual variance, where they exist."""
    if x.min() == x.max():
        return np.nan, np.float64(0), y.var(ddof=1) if len(y) > 1 else np.nan
    x, y = x - x.mean(), y - y.mean()
    slope = x @ y / (x @ x)
    residual = y - slope * x
    return slope, x @ x, residual @ residual / (len(y) - 2) if len(y) > 2 else np.nan
