"""The Cox and two-predictor estimators, against their definitions."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from benchmarks.simulations import oakes_studies as studies
from concordwidgets.engine.oakes.curve import Curve
from concordwidgets.engine.oakes.estimators.cox import PredictorModel
from concordwidgets.engine.oakes.estimators.dabrowska import surface
from concordwidgets.engine.oakes.estimators.local_curves import find_local_moments
from concordwidgets.engine.oakes.regression import fit_regression
from concordwidgets.engine.oakes.sample import Recipe


def test_cox_model_and_its_restricted_means(tied):
    sample = tied(3, n=150, covariates=2)
    sample = sample.with_fields(z=sample.z + [[0.8], [0]] * sample.x)
    x, failed, z = sample.x[0], sample.censoring[0] == 0, sample.z
    expected = sm.PHReg(x, z.T, failed, ties="breslow").fit().params
    found = PredictorModel(Curve(x, sample.censoring[0], 1, np.arange(150)), z).coefficients
    assert_allclose(found, expected, atol=1e-7)

    fit = fit_regression(sample, Recipe("cox", resamples=20)).fit
    risk, cut = np.exp(expected @ z), x[~failed].max()
    times = np.unique(x[x <= cut])
    baseline = np.array([failed[x == t].sum() / risk[x >= t].sum() for t in times])
    for row in np.flatnonzero(~failed):
        later = times >= x[row]
        survival = np.exp(-risk[row] * np.cumsum(np.r_[0, baseline[later][1:]]))
        mean = x[row] + survival[:-1] @ np.diff(times[later])
        assert fit.mean[0, row] == pytest.approx(mean, abs=1e-6)
        assert fit.tail_share[0, row] == pytest.approx(survival[-1], abs=1e-6)
    share = fit.tail_share[0]
    design = np.column_stack([np.ones(150), fit.mean[0], *z, share, *(share * z)])
    assert_allclose(fit.coefficients, sm.WLS(sample.y, design, fit.weight).fit().params[:4])


def test_bootstrap_refits_whole_subjects_and_follows_its_seed():
    sample = studies.with_covariate(np.random.default_rng(0), 80)
    fit = fit_regression(sample, Recipe("cox", resamples=20, seed=4)).fit
    random = np.random.default_rng(4)
    resamples = [sample.take(random.integers(80, size=80)) for _ in range(20)]
    refits = [
        fit_regression(each, Recipe("cox", resamples=2)).fit.coefficients for each in resamples
    ]
    assert_allclose(fit.covariance, np.cov(refits, rowvar=False))


def rounded_pairs(n, censoring="rate 0.5"):
    sample = studies.two_predictors(np.random.default_rng(0), n, censoring)
    return sample.with_fields(x=sample.x.round(1))


def survival_at(edges, survival, s, t):
    cells = [
        np.searchsorted(edge[1:-1], at, "right") for edge, at in zip(edges, (s, t), strict=True)
    ]
    return survival[*cells]


def test_surface_is_empirical_without_censoring():
    sample = rounded_pairs(60, "none")
    edges, _, survival = surface(sample.x, sample.censoring, np.ones(len(sample.y)))
    for s in np.unique(sample.x[0]):
        for t in np.unique(sample.x[1]):
            expected = np.mean((sample.x[0] > s) & (sample.x[1] > t))
            assert survival_at(edges, survival, s, t) == pytest.approx(expected, abs=1e-12)


def plain_surface(sample):
    (a, b), (first, second) = sample.x, sample.censoring == 0
    s, t = np.unique(a), np.unique(b)
    factor = np.ones((len(s), len(t)))
    for i, j in np.ndindex(factor.shape):
        if (risk := (a >= s[i]) & (b >= t[j])).any():
            one, two = (first & (a == s[i]))[risk], (second & (b == t[j]))[risk]
            if apart := (1 - one.mean()) * (1 - two.mean()):
                factor[i, j] = 1 - (one.mean() * two.mean() - (one & two).mean()) / apart
    margins = [
        np.cumprod([1 - (failed & (x == u)).sum() / (x >= u).sum() for u in np.unique(x)])
        for x, failed in ((a, first), (b, second))
    ]
    return s, t, np.outer(*margins) * factor.cumprod(axis=0).cumprod(axis=1)


def test_surface_and_doubly_censored_moments():
    sample = rounded_pairs(90)
    s, t, expected = plain_surface(sample)
    edges, _, survival = surface(sample.x, sample.censoring, np.ones(len(sample.y)))
    assert_allclose(survival_at(edges, survival, s[:, None], t), expected, atol=1e-12)

    cell = fit_regression(sample, Recipe("dabrowska", resamples=20))
    assert "biased" in cell.note
    for row in np.flatnonzero(sample.censoring.all(axis=0)):
        i, j = s.searchsorted(sample.x[0, row]), t.searchsorted(sample.x[1, row])
        ratio = (expected[i:, j:] / expected[i, j]).clip(0, 1)
        excess = np.array([ratio[:-1, 0] @ np.diff(s[i:]), ratio[0, :-1] @ np.diff(t[j:])])
        assert_allclose(cell.fit.mean[:, row], sample.x[:, row] + excess)
        squares = [
            ratio[:-1, 0] @ np.diff((s[i:] - s[i]) ** 2),
            ratio[0, :-1] @ np.diff((t[j:] - t[j]) ** 2),
        ]
        product = np.diff(s[i:]) @ ratio[:-1, :-1] @ np.diff(t[j:])
        variances = squares - excess**2
        bound = np.sqrt(variances.prod())
        slopes, covariance = (
            cell.fit.coefficients[1:],
            (product - excess.prod()).clip(-bound, bound),
        )
        spread = slopes**2 @ variances + 2 * slopes.prod() * covariance
        assert 1 / cell.fit.weight[row] == pytest.approx(
            cell.complete.extras["sigma"] ** 2 + spread
        )


def test_local_curves_are_weighted_kaplan_meier():
    sample = rounded_pairs(150)
    found = find_local_moments(sample, tail_free=True)
    known = np.flatnonzero(sample.censoring[1] == 0)
    x, failed = sample.x[0, known], sample.censoring[0, known] == 0
    rank, cut = (rankdata(sample.x[1, known]) - 0.5) / len(x), x[~failed].max()
    for row in np.flatnonzero(~failed):
        distance = np.abs(rank - rank[row])
        width = min(0.6 * len(x) ** (-1 / 3), rank[row], 1 - rank[row])
        width = max(width, np.sort(distance)[9] + 0.5 / len(x))
        weight = np.maximum(1 - (distance / width) ** 2, 0)
        weight[weight < 1e-12] = 0
        mean, alive = 0.0, 1.0
        for t in np.unique(x[failed & (weight > 0) & (x > x[row]) & (x <= cut)]):
            hazard = weight[failed & (x == t)].sum() / weight[x >= t].sum()
            mean, alive = mean + alive * hazard * t, alive * (1 - hazard)
        assert found.mean[0, known[row]] == pytest.approx(mean + alive * cut)
        assert found.share[0, known[row]] == pytest.approx(alive)


@pytest.mark.parametrize("method", ["kernel", "dabrowska"])
def test_either_predictor_may_be_left_censored(method):
    sample, flip = rounded_pairs(120), np.array([[1], [-1]], np.int8)
    options = Recipe(method, resamples=20)
    fit = fit_regression(sample, options).fit
    mirrored = sample.with_fields(x=flip * sample.x, censoring=flip * sample.censoring)
    assert_allclose(
        fit_regression(mirrored, options).fit.coefficients, fit.coefficients * [1, 1, -1]
    )
