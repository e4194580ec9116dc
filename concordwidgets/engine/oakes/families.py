"""Logistic and Poisson responses. With these links the variance is also the mean's derivative."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

Function = Callable[[np.ndarray], np.ndarray]


class Link(NamedTuple):
    link: Function
    mean: Function
    variance: Function  # Of the linear predictor, like `mean`.
    cumulant: Function  # The log-likelihood is y * linear - cumulant(linear).


LINKS = {
    "binomial": Link(
        lambda mean: np.log(mean / (1 - mean)),
        expit,
        lambda linear: 0.5 / (1 + np.cosh(np.clip(linear, -700, 700))),
        lambda linear: np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear))),
    ),
    "poisson": Link(np.log, np.exp, np.exp, np.exp),
}
