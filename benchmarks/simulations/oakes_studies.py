"""Simulated studies with a censored predictor, and the summary of repeated fits to them."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit, log_ndtr, ndtr, stdtrit

from concordwidgets.engine.inference.sampling import Sampling
from concordwidgets.engine.oakes.regression import Regression, fit_regression
from concordwidgets.engine.oakes.sample import OakesSample, Recipe

Study = Callable[[Generator, int], OakesSample]

CENSORING = {
    "none": lambda random, n: np.full(n, np.inf),
    "rate 0.5": lambda random, n: random.exponential(2, n),
    "rate 1": lambda random, n: random.exponential(1, n),
    "rate 2": lambda random, n: random.exponential(0.5, n),
    "uniform(0, 2)": lambda random, n: random.uniform(0, 2, n),
    "rate 0.5, capped at 1.5": lambda random, n: np.minimum(random.exponential(2, n), 1.5),
    "fixed at 1.2": lambda random, n: np.full(n, 1.2),
}


def seen(t, limit, y, z=None, strata=None, side=1) -> OakesSample:
    """What is recorded of the true values `t`."""
    t = np.atleast_2d(t)
    censored = side * t > side * limit
    z = np.empty((0, len(y))) if z is None else np.atleast_2d(z).astype(float)
    return OakesSample(
        np.where(censored, limit, t), side * censored.astype(np.int8), y * 1.0, z, strata
    )


def respond(random, family, linear) -> np.ndarray:
    if family == "binomial":
        return random.random(len(linear)) < expit(linear - 1)
    if family == "poisson":
        return random.poisson(np.exp(linear))
    return linear + random.normal(size=len(linear))


def paper(random, n, censoring="rate 0.5", family="gaussian", slope=1.0) -> OakesSample:
    """Oakes's model: a unit exponential predictor, and standard normal errors."""
    t = random.exponential(size=n)
    y = respond(random, family, slope * t)
    return seen(t, CENSORING[censoring](random, n), y)


def visits(random, n) -> OakesSample:
    """A gamma time seen only at half-yearly visits, with heavy-tailed errors."""
    t, end = np.ceil(2 * random.gamma(2, size=n)) / 2, random.integers(1, 10, n) / 2
    return seen(t, end, t + random.standard_t(5, n))


def laboratories(random, n) -> OakesSample:
    """A logged marker under one of five limits, with skewed errors that grow with it."""
    t, limit = random.normal(size=n), random.choice([-1.2, -0.8, -0.4, 0, 0.4], n)
    return seen(t, limit, t + (random.exponential(size=n) - 1) * np.exp(t / 4), side=-1)


def carriers(random, n, slope=0.0) -> OakesSample:
    """A yes or no that 4% have, with a log-normal response and nothing censored."""
    t = (random.random(n) < 0.04) * 1.0
    return seen(t, np.inf, slope * t + random.lognormal(size=n))


def limits(random, n, family="gaussian", slope=1.0, by_sex=False) -> OakesSample:
    """A logged marker under one of three limits, which may differ by sex as the response does."""
    sex = by_sex * random.integers(2, size=n)
    t, limit = random.normal(sex / 2), random.choice([0, -0.5, -1], n)
    y = respond(random, family, slope * t + sex / 2)
    return seen(t, limit, y, sex if by_sex else None, side=-1)


def sites(random, n) -> OakesSample:
    """Three sites that differ in their Weibull times, their follow-up and their responses."""
    site = random.integers(3, size=n)
    t, end = random.weibull(1.5, n) * (1 + site / 2), random.uniform(0, 3 + site)
    return seen(t, end, t - site + random.normal(size=n), [site == 1, site == 2])


def small_strata(random, n) -> OakesSample:
    """Named strata of ten subjects each, and a continuous covariate."""
    stratum, z = np.arange(n) // 10, random.normal(size=n)
    t = random.exponential(1 + stratum % 3 / 2)
    terms = np.vstack([z, stratum == np.arange(1, stratum.max() + 1)[:, None]])
    y = t + z + stratum % 4 + random.normal(size=n)
    return seen(t, random.uniform(0, 4, n), y, terms, stratum)


def heavy_tail(random, n) -> OakesSample:
    """A log-normal predictor, most of whose mean lies beyond the end of follow-up."""
    t = random.lognormal(0, 1.5, n)
    return seen(t, random.uniform(0, 4, n), t + random.normal(size=n))


def with_covariate(random, n, censoring="rate 0.5") -> OakesSample:
    """An exponential predictor whose mean is exp(z / 2)."""
    z = random.normal(size=n)
    t = random.exponential(np.exp(z / 2))
    return seen(t, CENSORING[censoring](random, n), t + z + random.normal(size=n), z)


def _dependent_exponentials(random, n, copula=0.5) -> np.ndarray:
    first, other = random.normal(size=(2, n))
    return -log_ndtr(np.array([first, copula * first + np.sqrt(1 - copula**2) * other]))


def informative(random, n, copula=0.5, family="gaussian", slope=1.0) -> OakesSample:
    """Oakes's margins, with a Gaussian copula between the predictor and its censoring."""
    t, end = _dependent_exponentials(random, n, copula)
    return seen(t, 2 * end, respond(random, family, slope * t))


def _in_units(random, n, design, variables) -> np.ndarray:
    """Standard normal variables, a twentieth of whose variance the subjects of a unit share."""
    shared = random.normal(size=(variables, 30))[:, np.arange(n) % 30]
    own = random.normal(size=(variables, n))
    return own if design == "weights" else np.sqrt(0.05) * shared + np.sqrt(0.95) * own


def _oversampled(random, exposure, design) -> tuple[Sampling, np.ndarray]:
    """15 strata of two units, and the subjects who are drawn from them.

    A third of those are oversampled fivefold, and are more exposed: with them the weights span
    about 30 to 1.
    """
    n = len(exposure)
    unit, weight = np.arange(n) % 30, random.lognormal(0, 0.35, n)
    # Keep all who are oversampled, and one in five of the rest.
    oversampled = random.random(n) < 0.2 * ndtr(exposure)
    rows = np.flatnonzero(oversampled | (random.random(n) < 0.2))
    weight[~oversampled] *= 5
    sampling = {
        "survey": Sampling(unit, 30, True, weight, np.arange(30) // 2),
        "cluster": Sampling(unit, 30, True, weight),
        "weights": Sampling(np.arange(n), n, False, weight),
    }[design]
    return sampling, rows


def surveyed(
    random, n, family="gaussian", slope=0.0, one_limit=False, design="survey"
) -> OakesSample:
    """A survey of a logged marker which, weighted, is standard normal."""
    t, error = _in_units(random, n, design, 2)
    sampling, rows = _oversampled(random, t, design)
    if family == "binomial":
        y = ndtr(error) < expit(slope * t - 1)
    elif family == "poisson":
        y = random.poisson(np.exp(slope * t + 0.3 * error))
    else:
        y = slope * t + error
    limit = -0.5 if one_limit else random.choice([0, -0.5, -1], n)
    return seen(t, limit, y, side=-1).with_fields(sampling=sampling).take(rows)


def surveyed_times(random, n, two=False, censoring="rate 0.5", design="survey") -> OakesSample:
    """A survey of the subjects of `with_covariate`, or of `two_predictors`."""
    first, other, error = _in_units(random, n, design, 3)
    sampling, rows = _oversampled(random, first, design)
    if two:
        t, z = -log_ndtr(-np.array([first, 0.5 * first + np.sqrt(0.75) * other])), None
        y = t.sum(axis=0) + error
    else:
        t, z = -log_ndtr(-first[None]) * np.exp(other / 2), other
        y = t[0] + z + error
    ends = np.array([CENSORING[censoring](random, n) for _ in t])
    return seen(t, ends, y, z).with_fields(sampling=sampling).take(rows)


def two_predictors(random, n, censoring="rate 0.5") -> OakesSample:
    t = _dependent_exponentials(random, n)
    ends = np.array([CENSORING[censoring](random, n) for _ in t])
    return seen(t, ends, t.sum(axis=0) + random.normal(size=n))


def parametric(random, n, distribution="exponential", side=1) -> OakesSample:
    """A predictor whose scale depends on a covariate, under one limit or uniform follow-up."""
    z = random.normal(size=n)
    t = {
        "exponential": partial(random.exponential, 1),
        "weibull": partial(random.weibull, 2),
        "lognormal": partial(random.lognormal, 0, 0.7),
        "gamma": partial(random.gamma, 2, 0.5),
        "normal": partial(random.normal, 1, 1),
    }[distribution](n)
    t = t + 0.3 * z if distribution == "normal" else t * np.exp(0.3 * z)
    limit = random.uniform(0, 3, n) if side > 0 else 0.6
    return seen(t, limit, t + z + random.normal(size=n), z, side=side)


class Summary(NamedTuple):
    bias: float
    sd: float
    mean_se: float
    coverage: float  # In percent of the runs with an interval.
    runs: int

    def agrees_with(self, reference: Sequence[float], runs: int) -> bool:
        """Within Monte Carlo error of another simulation's bias, SD, mean SE and coverage."""
        bias, sd, mean_se, coverage = reference
        error = np.sqrt(1 / self.runs + 1 / runs)
        return (
            abs(self.bias - bias) <= 4 * error * sd
            and abs(self.sd / sd - 1) <= 3.5 * error
            and not abs(self.mean_se / mean_se - 1) > 3.5 * error  # NaN where there is none.
            and abs(self.coverage - coverage)
            <= max(1, 4 * error * np.sqrt(coverage * (100 - coverage)))
        )


def repeat(label: str, study: Study, n: int, runs: int, methods: Sequence[Recipe]):
    """For each run, the fits of all the methods to one study. The label sets the seed."""
    random = np.random.default_rng([zlib.crc32(label.encode()), n])
    for _ in range(runs):
        sample = study(random, n)
        yield [fit_regression(sample, options) for options in methods]


def slope_and_error(cell: Regression) -> tuple[float, float, float]:
    """The slope, its standard error and its df."""
    if cell.fit is None:
        return np.nan, np.nan, np.nan
    return cell.fit.coefficients[1], cell.fit.covariance[1, 1] ** 0.5, cell.fit.df[1]


def summarise(estimates: np.ndarray, truth: float) -> Summary:
    slope, error, df = estimates[np.isfinite(estimates[:, :2]).all(axis=1)].T
    covered = np.abs(slope - truth) <= stdtrit(df, 0.975) * error
    return Summary(
        slope.mean() - truth, slope.std(ddof=1), error.mean(), 100 * covered.mean(), len(slope)
    )


def measure(
    label: str, study: Study, n: int, runs: int, methods: Sequence[Recipe], truth: float = 1.0
) -> list[Summary]:
    fits = repeat(label, study, n, runs, methods)
    estimates = np.array([[slope_and_error(cell) for cell in cells] for cells in fits])
    return [summarise(each, truth) for each in estimates.swapaxes(0, 1)]


def against_complete_case(
    label: str, study: Study, n: int, runs: int, family: str = "gaussian", truth: float = 1.0
) -> list[Summary]:
    """Complete case and the default, which holds that fit too."""
    estimates = []
    for (cell,) in repeat(label, study, n, runs, [Recipe("auto", family, per_subject=False)]):
        estimates.append([slope_and_error(cell._replace(fit=cell.complete)), slope_and_error(cell)])
    return [summarise(each, truth) for each in np.swapaxes(estimates, 0, 1)]
