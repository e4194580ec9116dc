"""Oakes's four estimates of the slope on an exponential predictor, and their best combination.

His section 4. With scale = 1 / rate, SS the centred sum of squares of x in the uncensored (u) or
censored (c) rows, d and m their numbers, and sigma_c^2 = sigma^2 + (slope scale)^2:

    uncensored        the slope in u                     sigma^2 / SS_u
    censored          the slope in c                     sigma_c^2 / SS_c
    mean difference   (ybar_c - ybar_u) / distance       (sigma^2 / d + sigma_c^2 / m) / distance^2
    second moment     sqrt(s_c^2 - s_u^2) / scale        `fourth` / (2 slope scale^2)^2

where distance = scale + xbar_c - xbar_u, and s^2 is a residual variance.
"""

import numpy as np

from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.fit import OakesFit, Sandwich
from concordwidgets.engine.oakes.linear import solve_reweighted
from concordwidgets.engine.oakes.sample import OakesSample, Recipe, sides
from concordwidgets.runtime.errors import NoFit

COMPONENTS = ("uncensored", "censored", "mean_difference", "second_moment")


def check_components(sample: OakesSample, recipe: Recipe) -> None:
    if sides(sample)[0] < 0 or sample.x.min() < 0 or len(sample.z):
        raise NoFit("The components need a right-censored predictor that is never negative, alone.")


def exponential_components(sample: OakesSample, start: OakesFit, recipe: Recipe) -> OakesFit:
    x, y, censored = sample.x[0], sample.y, sample.censoring[0] != 0
    events, others = np.count_nonzero(~censored), np.count_nonzero(censored)
    scale = x.sum() / events if recipe.rate is None else 1 / recipe.rate
    mean = sample.x + scale * censored
    solution = solve_reweighted(sample, design(sample, mean), scale**2 * censored, start)
    columns = solution.columns.values

    slope, weight = solution.coefficients[1], solution.weight
    noise, censored_noise = 1 / weight[~censored][0], 1 / weight[censored][0]
    slope_u, squares_u, residual_u, moves_u = _line(x, y, ~censored)
    slope_c, squares_c, residual_c, moves_c = _line(x, y, censored)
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
    if not recipe.second_moment:
        used[3] = False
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
    if recipe.rate is None:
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
    fitted = coefficients @ columns

    # Each row's influence on the scale, on the four estimates, and so on the line.
    on_scale = (x - scale * ~censored) / events if recipe.rate is None else np.zeros(len(x))
    on_y, on_x, on_variance = (moves_c - moves_u)[1:]
    on_estimates = np.array(
        [
            moves_u[0],
            moves_c[0],
            (on_y - estimates[2] * (on_x + on_scale)) / distance,
            on_variance / (2 * slope * scale**2) - slope * on_scale / scale,
        ]
    )
    on_level = weight * (y - fitted) / weight.sum() - slope * censored_share * on_scale
    influence = Sandwich.dense(to_intercept @ [on_level, shares[used] @ on_estimates[used]])
    covariance = to_intercept @ joint @ to_intercept.T
    return OakesFit(
        coefficients, influence, fitted, weight, mean, simple_covariance=covariance, extras=extras
    )


def _line(x: np.ndarray, y: np.ndarray, rows: np.ndarray) -> tuple[float, float, float, np.ndarray]:
    """The slope, the sum of squares of x and the residual variance, where they exist.

    Then the influences on the slope, the mean of y, the mean of x and the residual variance.
    """
    count, sloped = np.count_nonzero(rows), np.ptp(x[rows]) > 0
    x, y = (x - x[rows].mean()) * (rows & sloped), (y - y[rows].mean()) * rows
    slope = x @ y / (x @ x)
    residual, freedom = (y - slope * x, count - 2) if sloped else (y, count - 1)
    variance = residual @ residual / freedom if freedom > 0 else np.nan
    on_variance = residual**2 - rows * (residual @ residual) / count
    influences = np.array([x * residual / (x @ x), y / count, x / count, on_variance / count])
    return slope, x @ x, variance, influences
