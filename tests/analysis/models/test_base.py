"""The base model's score, against statsmodels, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.discrete.conditional_models import ConditionalLogit

import concordwidgets as cw
from concordwidgets.analysis.models.adjust import fit_score
from concordwidgets.analysis.models.base import Base
from concordwidgets.engine.models.fit import fit_base
from concordwidgets.runtime.errors import NoFit


@pytest.fixture(scope="module")
def pbc():
    return cw.examples.pbc()


def score_of(base, outcome=0, weight=None):
    sample, score = base.sample(outcome, weight), np.full(len(base.response), np.nan)
    score[sample.subjects] = fit_score(sample)
    return score


@pytest.mark.parametrize("yes_no", [True, False])
def test_logistic_and_least_squares_scores_are_those_of_statsmodels(pbc, yes_no):
    data = pbc.isel(outcome=[1]).copy(deep=True)
    if yes_no:
        data["response"] = (3.0 + 4 * (data.response > 3)).where(data.response.notnull())
    score = score_of(Base(data, ["age", "sex", "copper"], linear=["age", "copper"]))
    x = np.column_stack([data.age, data.sex == "m", data.marker.sel(biomarker="copper")])
    y = data.response.values[:, 0]
    rows = ~np.isnan(x).any(axis=1) & ~np.isnan(y)
    x, y = sm.add_constant(x[rows]), y[rows]
    peer = sm.Logit(y == 7, x).fit(disp=0) if yes_no else sm.OLS(y, x).fit()
    np.testing.assert_allclose(score[rows], x @ peer.params, atol=1e-8)
    assert np.isnan(score[~rows]).all()


def test_matched_sets_get_the_conditional_likelihood():
    rng = np.random.default_rng(0)
    sets, case = np.repeat(np.arange(40), 3), np.tile([1, 0, 0], 40)
    table = pd.DataFrame({"case": case, "x": rng.normal(size=120) + case, "m": 1.0 * sets})
    data = cw.dataset(table, biomarkers=["m"], outcomes=["case"], covariates=["x"])
    _, found = fit_base(Base(data, "x", linear="x").sample(0, stratum=sets))
    peer = ConditionalLogit(case, table[["x"]], groups=sets).fit(method="newton", disp=0)
    np.testing.assert_allclose(found.coefficients, peer.params, rtol=1e-6)
    with pytest.raises(ValueError, match="at most 5 strata"):
        Base(data, "x").sample(0, stratum=sets // 2)


def test_a_base_that_holds_the_outcome_is_an_error(pbc):
    death = pbc.sel(outcome="death", drop=True)
    data = pbc.assign_coords(years=death.response / 365.25, status=death.event * 2)
    for name in ("death", "years", "status"):
        with pytest.raises(ValueError, match=f"holds '{name}', which .* outcome"):
            score_of(Base(data, ["age", name]))


def test_collinear_covariates_are_named(pbc):
    data = pbc.assign_coords(male=pbc.sex == "m")
    for outcome in (0, 1):
        with pytest.raises(NoFit, match="collinear: sex and male"):
            score_of(Base(data, ["age", "sex", "male"]), outcome)


def test_the_scale_of_weights_and_covariates_does_not_matter(pbc):
    weight = np.random.default_rng(0).uniform(1, 5, 418)
    one = score_of(Base(pbc, ["age", "sex"]), 0, weight)
    other = score_of(
        Base(pbc.assign_coords(age=pbc.age * 1e-9 + 1e-4), ["age", "sex"]), 0, weight * 1e4
    )
    np.testing.assert_allclose(one, other, atol=1e-8)
