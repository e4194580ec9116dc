"""Models for the predictor, and the likelihood of a row in which it is censored.

`location` is the log of the scale (for the normal, the mean). `shape` is the Weibull or gamma
shape, or the standard deviation of the normal or of the log-normal's log.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

DISTRIBUTIONS = ("exponential", "weibull", "lognormal", "gamma", "normal")
LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)

# Panels of the quadrature end where the predictor's tail has dropped by these logs,
# and where the response's density has.
TAIL_DROPS = np.array([0, 1e-6, 1e-3, 0.05, 0.5, 2, 5, 10, 20, 40, 80, 160])
RESPONSE_DROPS = np.array([0.5, 2, 5, 10, 20, 40])
POINTS, WEIGHTS = np.polynomial.legendre.leggauss(12)


class Posterior(NamedTuple):
    """Each censored row's log-likelihood, and points with weights that stand for its predictor."""

    log_likelihood: np.ndarray
    points: np.ndarray  # (row, point)
    weights: np.ndarray


def log_normal(standard: np.ndarray) -> np.ndarray:
    return -0.5 * standard**2 - LOG_ROOT_2PI


def log_density(name: str, t: np.ndarray, location: np.ndarray, shape: float) -> np.ndarray:
    if name == "exponential":
        return -location - t * np.exp(-location)
    if name == "normal":
        return log_normal((t - location) / shape) - np.log(shape)
    return _log_density_of_log(name, np.log(t) - location, shape) - np.log(t)


def _log_density_of_log(name: str, u: np.ndarray, shape: float) -> np.ndarray:
    """The log density of u = log(T) - location. An exponential is a Weibull of shape 1."""
    if name == "lognormal":
        return log_normal(u / shape) - np.log(shape)
    if name == "gamma":
        return shape * u - np.exp(u) - special.gammaln(shape)
    scaled = shape * u
    return np.log(shape) + scaled - np.exp(scaled)


def share_below(name: str, t: float, location: np.ndarray, shape: float) -> np.ndarray:
    """The distribution function."""
    if name == "normal":
        return special.ndtr((t - location) / shape)
    u = np.log(t) - location
    if name == "lognormal":
        return special.ndtr(u / shape)
    return special.gammainc(shape, np.exp(u)) if name == "gamma" else -np.expm1(-np.exp(shape * u))


def scores(name: str, t: np.ndarray, location: np.ndarray, shape: float) -> list[np.ndarray]:
    """Derivatives of the log density in the location and, if there is one, the log of the shape."""
    if name == "exponential":
        return [t * np.exp(-location) - 1]
    u = (t if name == "normal" else np.log(t)) - location
    if name == "weibull":
        excess = np.expm1(shape * u)
        return [shape * excess, 1 - shape * u * excess]
    if name == "gamma":
        return [np.exp(u) - shape, shape * (u - special.digamma(shape))]
    return [u / shape**2, (u / shape) ** 2 - 1]


def rows_at_a_time(name: str, side: int) -> int:
    """Few where each is integrated: larger arrays of points would each be fresh memory to map."""
    return 8192 if name == "normal" or (name == "exponential" and side > 0) else 56


def posterior(
    name: str,
    x: np.ndarray,
    side: int,
    residual: np.ndarray,
    slope: float,
    sigma: float,
    location: np.ndarray,
    shape: float,
) -> Posterior:
    """Integrate over T beyond x. `residual` is the response less all but slope * T."""
    if name == "normal":
        return _normal(x, side, residual, slope, sigma, location, shape)
    if name == "exponential" and side > 0:
        return _exponential(x, residual, slope, sigma, np.exp(-location))

    ends = _tail_ends(name, x[:, None], side, location[:, None], shape)
    if slope != 0:
        low, high = np.exp(ends.min(axis=1, keepdims=True)), np.exp(ends.max(axis=1, keepdims=True))
        peak = residual[:, None] / slope
        nearest = peak.clip(low, high)
        reach = np.sqrt((nearest - peak) ** 2 + 2 * (sigma / slope) ** 2 * RESPONSE_DROPS)
        more = np.concatenate([nearest, peak - reach, peak + reach], axis=1)
        ends = np.concatenate([ends, np.log(more.clip(low, high))], axis=1)
    ends.sort(axis=1)
    half = np.diff(ends, axis=1)[..., None] / 2
    log_t = (ends[:, :-1, None] + half * (1 + POINTS)).reshape(len(x), -1)
    t = np.exp(log_t)
    log_terms = _log_density_of_log(name, log_t - location[:, None], shape)
    log_terms += log_normal((residual[:, None] - slope * t) / sigma)
    largest = log_terms.max(axis=1)
    weights = np.exp(log_terms - largest[:, None]) * (half * WEIGHTS).reshape(len(x), -1)
    total = weights.sum(axis=1)
    return Posterior(largest + np.log(total / sigma), t, weights / total[:, None])


def _tail_ends(
    name: str, x: np.ndarray, side: int, location: np.ndarray, shape: float
) -> np.ndarray:
    """Logs of the values beyond x at which the chance of lying further out has dropped."""
    u = np.log(x) - location
    if name == "lognormal":
        ends = -side * shape * special.ndtri_exp(special.log_ndtr(-side * u / shape) - TAIL_DROPS)
    elif name == "gamma":
        tail, inverse = special.gammaincc, special.gammainccinv
        if side < 0:
            tail, inverse = special.gammainc, special.gammaincinv
        ends = np.log(inverse(shape, tail(shape, np.exp(u)) * np.exp(-TAIL_DROPS)))
    elif side > 0:
        ends = np.log(np.exp(shape * u) + TAIL_DROPS) / shape
    else:
        ends = np.log(-np.log1p(np.expm1(-np.exp(shape * u)) * np.exp(-TAIL_DROPS))) / shape
    ends[:, 0] = u[:, 0]
    return np.maximum(ends, -600) + location


def _exponential(
    x: np.ndarray, residual: np.ndarray, slope: float, sigma: float, rate: np.ndarray
) -> Posterior:
    """Given its response, an exponential predictor is a truncated normal."""
    u = (residual - slope * x) / sigma
    common = np.log(rate) - rate * x + log_normal(u) - np.log(sigma)
    if abs(slope) < 1e-100 * sigma * rate.min():
        return _two_points(common - np.log(rate), x + 1 / rate, 1 / rate)
    spread = sigma / abs(slope)
    log_ratio, excess, deviation = _normal_tail(rate * spread - np.sign(slope) * u)
    return _two_points(common + np.log(spread) + log_ratio, x + spread * excess, spread * deviation)


def _normal(
    x: np.ndarray,
    side: int,
    residual: np.ndarray,
    slope: float,
    sigma: float,
    mean: np.ndarray,
    deviation: float,
) -> Posterior:
    total = np.hypot(sigma, slope * deviation)
    surprise = (residual - slope * mean) / total
    spread = deviation * sigma / total
    bound = side * (x - mean - surprise * slope * deviation**2 / total) / spread
    _, excess, scatter = _normal_tail(bound)
    log_likelihood = log_normal(surprise) - np.log(total) + special.log_ndtr(-bound)
    return _two_points(log_likelihood, x + side * spread * excess, spread * scatter)


def _normal_tail(bound: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log of Mills's ratio, and the mean and deviation of a standard normal's excess over bound."""
    near = np.maximum(bound, -25)  # Under it the tail's chance is 1, and erfcx would overflow.
    log_ratio = np.log(np.sqrt(np.pi / 2) * special.erfcx(near / np.sqrt(2)))
    log_ratio += (bound**2 - near**2) / 2
    excess = np.exp(-log_ratio) - bound
    variance = 1 - excess * (bound + excess)
    if (
        far := bound > 20
    ).any():  # These differences cancel; Laplace's continued fraction does not.
        rest = 0.0
        for level in range(12, 1, -1):
            rest = level / (bound[far] + rest)
        excess[far] = 1 / (bound[far] + rest)
        variance[far] = excess[far] * (rest - excess[far])
    return log_ratio, excess, np.sqrt(variance)


def _two_points(log_likelihood: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> Posterior:
    """Exact where, as for these two models, the scores are quadratic in the predictor."""
    points = np.array([mean - deviation, mean + deviation]).T  # Rows lie together, for speed.
    return Posterior(log_likelihood, points, np.full_like(points, 0.5))
