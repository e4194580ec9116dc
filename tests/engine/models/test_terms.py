"""Splines, quantiles and normal scores against their plain definitions."""

import numpy as np
import pytest
from scipy import stats

from concordwidgets.engine.models.normal_scores import QuantileGrid, Ranked
from concordwidgets.engine.models.terms import Covariate, interpolated_quantiles, learn


def covariate(x, **how):
    return Covariate("x", *np.unique(x, return_inverse=True), **how)


@pytest.mark.parametrize("seed", range(5))
def test_weighted_quantiles_are_those_of_repeated_values(seed):
    rng = np.random.default_rng(seed)
    values, counts = np.sort(rng.normal(size=12)), rng.integers(0, 4, 12)
    shares = np.linspace(0, 1, 21)
    expected = np.quantile(np.repeat(values, counts), shares)
    np.testing.assert_allclose(interpolated_quantiles(values, counts * 1.0, shares), expected)


def test_the_spline_is_harrells():
    x = np.random.default_rng(0).lognormal(size=200)
    term = learn(covariate(x), np.ones(200))
    a, b, c = np.quantile(x, [0.1, 0.5, 0.9])
    first, second, third = (np.maximum(x - knot, 0) ** 3 for knot in (a, b, c))
    curved = (first - second * (c - a) / (c - b) + third * (b - a) / (c - b)) / (c - a) ** 2
    np.testing.assert_allclose(term.columns(covariate(x)), [x - b, curved], atol=1e-12)


@pytest.mark.parametrize(
    ("x", "how", "width"),
    [
        (np.arange(60) % 6, {}, 2),
        (np.arange(60) % 5, {}, 1),
        (np.arange(60) % 6, {"linear": True}, 1),
        (np.arange(60) % 6, {"categorical": True}, 5),
        (np.maximum(np.arange(60), 40), {}, 1),  # two knots coincide
        (np.ones(60), {}, 0),
    ],
)
def test_how_a_number_enters(x, how, width):
    each = covariate(x * 1.0, **how)
    assert learn(each, np.ones(60)).columns(each).shape == (width, 60)


def test_normal_scores_are_of_midranks_and_weights_repeat_rows():
    rng = np.random.default_rng(1)
    values, counts = rng.integers(0, 9, (2, 40)) * 1.0, rng.integers(1, 4, 40)
    repeated = np.repeat(values, counts, axis=1)
    expected = stats.norm.ppf((stats.rankdata(repeated, axis=1) - 0.5) / counts.sum())
    found = Ranked.of(values, None).normal_scores(counts * 1.0)
    np.testing.assert_allclose(np.repeat(found, counts, axis=1), expected, atol=1e-12)


def test_a_value_beyond_a_limit_gets_the_mean_rank_of_its_interval():
    values = np.array([[1.0, 1, 2, 3, 5, 5, 9, 8]])  # <1 <1 2 3 <5 5 9 >8
    side = np.array([[-1, -1, 0, 0, -1, 0, 0, 1]])
    ranks = 8 * stats.norm.cdf(Ranked.of(values, side).normal_scores(np.ones(8))[0]) + 0.5
    np.testing.assert_allclose(ranks, [2, 2, 3.5, 4.5, 3, 6, 7.5, 7.5])


def test_the_frozen_grid_gives_nearly_the_same_scores_and_no_extreme():
    rng = np.random.default_rng(2)
    values = np.maximum(rng.lognormal(size=2000) - 0.5, 0)  # a quarter are exactly zero
    side = -((values < 1) & (rng.random(2000) < 0.2)).astype(np.int8)
    values[side < 0], values[:50] = 1.0, np.nan
    exact = Ranked.of(values[None], side[None]).normal_scores(np.ones(2000))[0]
    grid = QuantileGrid.of(values, side, np.ones(2000))
    error = np.abs(grid.normal_scores(values, side) - exact)
    assert error[(values == 0) | (side < 0) | np.isnan(values)].max() < 1e-12
    assert np.quantile(error, 0.99) < 0.03
    assert len(grid.value) < 110 and grid.value.max() < np.nanmax(values)
