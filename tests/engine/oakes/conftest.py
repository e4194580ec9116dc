import numpy as np
import pytest

from benchmarks.simulations.oakes_studies import seen
from concordwidgets.engine.oakes.sample import OakesSample


@pytest.fixture
def example():
    """Ten rows, with events tied to censored values and a censored maximum."""
    x = np.array([[1, 2, 2, 3, 4, 4, 5, 6, 7, 8.0]])
    censoring = np.array([[0, 0, 1, 0, 1, 0, 0, 1, 0, 1]], np.int8)
    y = np.array([1.2, 1.7, 5.1, 3.4, 6.0, 3.6, 5.5, 8.3, 6.6, 10.4])
    return OakesSample(x, censoring, y, np.empty((0, 10)))


@pytest.fixture
def tied():
    """Make a sample with many ties, a continuous covariate and, if asked, strata."""

    def make(seed, n=70, strata=1, family="gaussian", covariates=1):
        random = np.random.default_rng(seed)
        t, end = random.exponential([[1], [2]], (2, n)).round(1) + 0.1
        z = random.normal(size=(covariates, n))
        linear = 0.5 * (t + z.sum(axis=0))
        y = {
            "gaussian": 2 * linear + random.normal(size=n),
            "binomial": random.logistic(size=n) < linear - 0.5,
            "poisson": random.poisson(np.exp(1 + linear / 2)),
        }[family]
        return seen(t, end, y, z, random.integers(strata, size=n))

    return make
