"""Splines, quantiles and normal scores against their plain definitions."""

import json

import numpy as np
import pytest
from scipy import stats

from concordwidgets.engine.models.normal_scores import QuantileGrid, Ranked
from concordwidgets.engine.models.splines import KNOT_SHARES, interpolated_quantiles
from concordwidgets.engine.models.terms import LEAN, Covariate, Form, Term, learn_term, learn_terms
from concordwidgets.engine.privacy import private_quantiles
from tests.analysis.models import plain


@pytest.mark.parametrize("seed", range(5))
def test_weighted_quantiles_are_those_of_repeated_values(seed):
    rng = np.random.default_rng(seed)
    values, counts = np.sort(rng.normal(size=12)), rng.integers(0, 4, 12)
    shares = np.linspace(0, 1, 21)
    expected = np.quantile(np.repeat(values, counts), shares)
    np.testing.assert_allclose(interpolated_quantiles(values, counts * 1.0, shares), expected)


@pytest.mark.parametrize("knots", KNOT_SHARES)
def test_a_number_is_harrells_spline_of_its_normal_score_and_its_value(knots):
    x = np.random.default_rng(0).lognormal(size=200)
    each = Covariate.of("x", x)
    expected = [*plain.spline(plain.normal_scores(x), KNOT_SHARES[knots]), x - x.mean()]
    found = learn_term(each, np.ones(200), knots, plain=True).columns(each)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("x", "form", "events", "width"),
    [
        (np.arange(60) % 5, Form.AUTO, 100, 1),
        (np.arange(60) % 6, Form.LINE, 100, 1),
        (np.arange(60) % 6, Form.CATEGORIES, 100, 5),
        (np.ones(60), Form.AUTO, 100, 0),
        (np.arange(60), Form.AUTO, 8, 1),  # under three events for each coefficient
        (np.arange(60), Form.AUTO, 299, 3),
        (np.arange(60), Form.AUTO, 300, 5),
        (np.arange(60), Form.AUTO, 1000, 7),
        (np.maximum(np.arange(60), 40), Form.AUTO, 100, 2),  # two of three knots coincide
    ],
)
def test_how_a_number_enters(x, form, events, width):
    each = Covariate.of("x", x, form)
    (term,) = learn_terms([each], np.ones(60), events)
    assert term.columns(each).shape == (width, 60) and len(term.labels) == width


def test_a_crowded_model_takes_fewer_knots():
    covariates = [Covariate.of("x", np.arange(60))] * 7
    assert [len(learn_terms(covariates, np.ones(60), n)[0].knots) for n in (349, 350)] == [3, 5]


@pytest.mark.parametrize("seed", range(20))
def test_no_column_is_spanned_by_the_others(seed):
    rng = np.random.default_rng(seed)
    each = Covariate.of("x", rng.geometric(rng.uniform(0.3, 0.8), 200).clip(0, rng.integers(6, 9)))
    columns = learn_terms([each], np.ones(200), 5000)[0].columns(each)
    assert np.linalg.matrix_rank(np.vstack([columns, np.ones(200)])) == len(columns) + 1


def test_a_term_that_is_stored_holds_no_subjects_value_and_is_held_at_its_ends():
    x = np.random.default_rng(0).lognormal(size=400)
    (term,) = learn_terms([Covariate.of("x", x)], np.ones(400), 400, LEAN)
    assert not np.isin([*term.grid.value, *term.knots, *term.span, term.centre], x).any()
    assert not np.isin(private_quantiles(x, [0, 0.25, 1]), x).any()
    again = Term.from_dict(json.loads(json.dumps(term.to_dict())))
    new = Covariate.of("x", [1.0, x.max(), 1e6])
    np.testing.assert_array_equal(again.columns(new), term.columns(new))
    np.testing.assert_array_equal(*term.columns(new).T[1:])


def test_a_category_of_under_five_is_never_named():
    labels = np.array(["a", "b", "c"], object)
    each = Covariate("x", labels, np.repeat([0, 1, 2], [4, 5, 9]), Form.CATEGORIES)
    assert learn_term(each, np.ones(18)).labels == ["c", None]
    stored = learn_term(each, np.ones(18), rule=LEAN)
    assert (stored.levels, stored.merged) == (["c", "b"], 4)
    assert stored.columns(each).sum() == 5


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
