"""Logistic and Poisson responses. With these links the variance is also the mean's derivative."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from concordwidgets.engine.models.likelihoods import Logistic, Poisson, count_events

LARGEST_LOG = 700  # Its exponential is still finite.

Function = Callable[[np.ndarray], np.ndarray]


class Link(NamedTuple):
    mean: Function
    variance: Function  # Both are functions of the linear predictor.
    likelihood: type[Logistic] | type[Poisson]


LINKS = {
    "binomial": Link(
        expit,
        lambda linear: 0.5 / (1 + np.cosh(np.clip(linear, -LARGEST_LOG, LARGEST_LOG))),
        Logistic,
    ),
    "poisson": Link(np.exp, np.exp, Poisson),
}


def count_family_events(y: np.ndarray, family: str) -> int:
    """What limits a fit to these responses: the rarer of yes and no, the counts, or the rows."""
    return count_events(LINKS[family].likelihood(y, np.ones(len(y)))) if family in LINKS else len(y)
