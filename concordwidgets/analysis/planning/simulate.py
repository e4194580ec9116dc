"""Simulated studies, as ordinary datasets."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, ndtri

from concordwidgets.analysis.checks import check_choice
from concordwidgets.analysis.planning.model import Population, censored_share, whole_number
from concordwidgets.data import layout
from concordwidgets.runtime.errors import Remedy
from concordwidgets.runtime.memory import check_memory

Targets: TypeAlias = Sequence[float] | Mapping[str, Any] | np.ndarray | pd.DataFrame

# The value that is exceeded with a given probability.
UPPER_QUANTILE = {
    "exponential": lambda tail: -np.log(tail),
    "normal": lambda tail: -ndtri(tail),
    "lognormal": lambda tail: np.exp(-ndtri(tail)),
}


def simulate(
    n: int,
    c: Targets,
    *,
    censored: float | Mapping[str, float | None] | None = 0.0,
    correlation: Any = None,
    outcome_correlation: Any = 0.5,
    seed: int = 0,
) -> xr.Dataset:
    """Simulate a study in which every marker's true concordance is known.

    Markers and outcomes are jointly normal. A time to event is the exponential of its normal
    outcome, censored by an independent uniform time, as in Liu, Jin and Graziano (2012).

    Parameters
    ----------
    n
        The number of subjects.
    c
        The true C of each marker: a list, or a mapping by name. For several outcomes, a mapping
        by marker and then outcome, or a DataFrame with a row for each marker. Under 0.5, a higher
        marker goes with a smaller outcome. It is the C of the uncensored outcome.
    censored
        The expected share of censored times, or None for a score in place of a time to event.
        A mapping by outcome gives each its own.
    correlation
        Spearman correlation between the markers: one number, or a matrix. By default they are
        independent given the outcomes, and so correlated only through them.
    outcome_correlation
        Spearman correlation between the outcomes before censoring: one number, or a matrix.
    seed
        The same seed gives the same study.

    Returns
    -------
    xarray.Dataset
        Like one from `dataset`, with a `source` attribute that says that it is simulated.

    Notes
    -----
    A marker with concordance C has the normal correlation sin(pi (C - 1/2)) with its outcome. `c`
    holds over all times; an analysis estimates it only up to its horizon.

    References
    ----------
    Liu, Jin and Graziano (2012). Comparing paired biomarkers in predicting quantitative health
    outcome subject to random censoring. Statistical Methods in Medical Research.

    Examples
    --------
    >>> data = cw.simulate(300, {"new": 0.75, "old": 0.70}, censored=0.3, correlation=0.5)
    >>> cw.compare(data)
    """
    n, seed = whole_number("n", n, 2), whole_number("seed", seed, 0)
    model = Population(c, censored, correlation, outcome_correlation)
    _check_size(n, sum(model.c.shape))
    marker, response, event = model.draw(np.random.default_rng(seed), n)
    arrays = {"marker": marker, "response": response, "event": event}
    return _dataset(arrays, list(model.c.index), list(model.c.columns), model.timed, seed)


def simulate_regression(
    n: int,
    *,
    slope: float = 1.0,
    intercept: float = 0.0,
    noise: float = 1.0,
    family: str = "gaussian",
    distribution: str = "exponential",
    censored: float = 1 / 3,
    side: str = "right",
    limit: str = "random",
    seed: int = 0,
) -> xr.Dataset:
    """Simulate a response that depends on a censored predictor. The defaults are Oakes's model.

    Parameters
    ----------
    n
        The number of subjects.
    slope, intercept
        Of the response on the predictor's true value.
    noise
        Standard deviation of the normal errors of a Gaussian response.
    family : {"gaussian", "binomial", "poisson"}
        With the identity, logit or log link.
    distribution : {"exponential", "normal", "lognormal"}
        The standard form of the predictor's distribution.
    censored
        The expected share of censored values.
    side : {"right", "left"}
        "right" hides high values, as the end of follow-up does; "left" hides low ones, as a
        detection limit does.
    limit : {"random", "fixed"}
        A limit for each subject, independent of the predictor and with a hazard proportional to
        its own (in reverse, on the left), or one limit for all.
    seed
        The same seed gives the same study.

    Returns
    -------
    xarray.Dataset
        The outcome "y" and two biomarkers: the censored "x", and "x_true", which no real study
        would have.

    Notes
    -----
    The mean of y, or its logit or log, is intercept + slope x_true. Censoring never depends on y.
    A random limit's survival function is that of x_true to the power s / (1 - s), which censors
    the share s. The defaults give exponential values and limits with the rates 1 and 1/2.

    References
    ----------
    Oakes. Regression when the predictor may be censored, section 2.

    Examples
    --------
    >>> data = cw.simulate_regression(500, distribution="normal", side="left", limit="fixed")
    >>> cw.oakes(data, predictors="x", responses="y")
    """
    n, seed = whole_number("n", n, 2), whole_number("seed", seed, 0)
    share = censored_share(censored)
    check_choice("family", family, ("gaussian", "binomial", "poisson"))
    check_choice("distribution", distribution, UPPER_QUANTILE)
    check_choice("side", side, ("right", "left"))
    check_choice("limit", limit, ("random", "fixed"))
    for name, number in ("slope", slope), ("intercept", intercept), ("noise", noise):
        if not (isinstance(number, Real) and math.isfinite(number)):
            raise ValueError(f"{name} must be a finite number, not {number!r}.")
    if noise < 0:
        raise ValueError(f"noise is a standard deviation, and cannot be {noise!r}.")
    _check_size(n, 3)

    # Values and limits are drawn as the probability of lying beyond them, on the censored side.
    random = np.random.default_rng(seed)
    beyond_value, uniform = random.random((2, n))
    beyond_limit = uniform ** (1 / share - 1) if limit == "random" and share else share
    tails = np.array([np.maximum(beyond_value, beyond_limit), beyond_value])
    marker = UPPER_QUANTILE[distribution](tails if side == "right" else 1 - tails)
    censoring = np.where(tails > beyond_value, 1 if side == "right" else -1, 0).astype(np.int8)

    linear = intercept + slope * marker[1]
    if family == "gaussian":
        y = random.normal(linear, noise)
    elif family == "poisson":
        y = random.poisson(np.exp(linear))
    else:
        y = random.random(n) < expit(linear)
    arrays = {"marker": marker, "marker_censoring": censoring, "response": y[None].astype(float)}
    arrays["event"] = np.ones((1, n), np.int8)
    return _dataset(arrays, ["x", "x_true"], ["y"], np.array([False]), seed)


def _check_size(n: int, columns: int) -> None:
    check_memory(32 * n * columns, f"Simulating {n:,} subjects", Remedy("ask for fewer"))


def _dataset(
    arrays: dict[str, np.ndarray], biomarkers: list, outcomes: list, timed: np.ndarray, seed: int
) -> xr.Dataset:
    kind = np.where(timed, layout.TIME_TO_EVENT, layout.UNCENSORED).astype(object)
    coords = {
        "subject": np.arange(1, arrays["marker"].shape[1] + 1),
        "biomarker": np.array(biomarkers, object),
        "outcome": np.array(outcomes, object),
        "kind": ("outcome", kind),
    }
    variables = {name: (layout.DIMENSIONS[name], array.T) for name, array in arrays.items()}
    return xr.Dataset(variables, coords, {"source": f"Simulated data, seed {seed}"})
