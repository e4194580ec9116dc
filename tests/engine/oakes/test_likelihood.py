import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.optimize import minimize_scalar
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from benchmarks.simulations import oakes_studies as studies
from concordwidgets.engine.oakes.distributions import DISTRIBUTIONS, posterior
from concordwidgets.engine.oakes.estimators.likelihood import JointModel
from concordwidgets.engine.oakes.regression import fit_regression
from concordwidgets.engine.oakes.sample import Recipe, centre


def one_row(name, x=1.0, side=1, r=2.5, slope=1.0, sigma=1.0, location=0.0, shape=1.0):
    x, r, location = np.array([[x], [r], [location]], float)
    value, points, weights = posterior(name, x, side, r, slope, sigma, location, shape)
    return value[0], points[0] @ weights[0], points[0] ** 2 @ weights[0]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("exponential", {}, -2.368946415),
        ("weibull", {"shape": 2}, -2.550244964),
        ("lognormal", {}, -2.169779541),
        ("gamma", {"shape": 2}, -1.671229475),
        ("weibull", {"shape": 2, "side": -1}, -3.111905272),
        ("lognormal", {"side": -1}, -3.480149878),
        ("gamma", {"shape": 2, "side": -1}, -3.965771664),
        ("exponential", {"slope": -1}, -9.592419736),
        ("exponential", {"slope": 0}, -5.043938533),
        ("exponential", {"slope": 1e-12}, -5.043938533),
        ("exponential", {"r": -40}, -846.157174244),
        ("exponential", {"r": 60}, -59.5),
    ],
)
def test_log_likelihood_of_a_censored_row(name, options, expected):
    assert one_row(name, **options)[0] == pytest.approx(expected, abs=1e-8)
    if name == "exponential":  # The same by quadrature.
        assert_allclose(one_row("weibull", **options), one_row(name, **options), rtol=1e-8)


def test_moments_for_em():
    assert_allclose(one_row("exponential")[1:], [2.009160434, 4.522901085], rtol=0, atol=1e-8)


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_against_adaptive_quadrature(name, side):
    random = np.random.default_rng(0)
    x, r, slope, sigma, scale, shape = random.uniform(0.6, 2, 6) * [1, 1, -side, 1, 1, 1]
    density = {
        "exponential": stats.expon(scale=scale),
        "weibull": stats.weibull_min(shape, scale=scale),
        "lognormal": stats.lognorm(shape, scale=scale),
        "gamma": stats.gamma(shape, scale=scale),
        "normal": stats.norm(np.log(scale), shape),
    }[name]
    limits = (x, np.inf) if side > 0 else (density.support()[0], x)
    mass, first = (
        integrate.quad(
            lambda t, k=k: t**k * density.pdf(t) * stats.norm.pdf(r, slope * t, sigma), *limits
        )[0]
        for k in (0, 1)
    )
    shape = 1.0 if name == "exponential" else shape
    found = one_row(name, x, side, r, slope, sigma, np.log(scale), shape)
    assert_allclose(found[:2], [np.log(mass), first / mass], rtol=1e-6)


@pytest.mark.parametrize("em", [False, True])
def test_worked_example(example, em):
    fit = fit_regression(example, Recipe("likelihood", distribution="exponential", em=em)).fit
    extras = fit.extras
    found = [*fit.coefficients, extras["sigma"], np.exp(-extras["location"])]
    found += [extras["log_likelihood"], fit.covariance[1, 1] ** 0.5]
    expected = [0.213351, 0.946780, 0.368325, 0.190628, -28.876476, 0.076066]
    assert_allclose(found, expected, rtol=0, atol=1e-5)
    excess = fit.mean - example.x
    assert_allclose(excess, example.censoring / 0.190628, atol=1e-4)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_score_is_the_derivative_with_censoring_on_both_sides(name):
    sample = studies.parametric(np.random.default_rng(0), 40, "gamma")
    sample.censoring[0, :5] = -1
    model = JointModel(sample, name, independent=False)
    point = np.array([1, 0.8, 1.1, 0.1, -0.2, 0.3, 0.2])[: 6 + (name != "exponential")]
    numerical = approx_fprime(point, lambda at: model.evaluate(at)[0], centered=True)
    score = model.scores(model.evaluate(point)[1])
    assert_allclose(score.total(np.ones(40)), numerical, atol=1e-5)


@pytest.mark.parametrize("side", [-1, 1])
def test_em_reaches_the_maximum_with_a_covariate(side):
    sample = studies.parametric(np.random.default_rng(0), 100, side=side)
    direct, em = (
        fit_regression(sample, Recipe("likelihood", distribution="exponential", em=em)).fit
        for em in (False, True)
    )
    assert_allclose(em.coefficients, direct.coefficients, atol=1e-6)
    assert_allclose(em.covariance, direct.covariance, rtol=1e-4)


def test_errors_come_from_the_observed_information():
    sample = studies.parametric(np.random.default_rng(0), 60, "weibull")
    fit = fit_regression(sample, Recipe("likelihood", distribution="weibull")).fit
    model, extras = JointModel(sample, "weibull", independent=False), fit.extras
    means = centre(sample)

    def value(at):
        return model.evaluate(np.r_[at[0] + at[1:3] @ means, at[1:]])[0]

    def with_effect(effect):  # That of the covariate on the location, which is not reported.
        rest = np.log(extras["sigma"]), extras["location"], effect, np.log(extras["shape"])
        return np.r_[fit.coefficients, rest]

    best = with_effect(minimize_scalar(lambda effect: -value(with_effect(effect))).x)
    covariance = np.linalg.inv(-approx_hess(best, value))
    assert_allclose(fit.covariance, covariance[:3, :3], rtol=1e-4)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_units_do_not_matter(name):
    sample = studies.parametric(np.random.default_rng(1), 60, name)
    options = Recipe("likelihood", distribution=name)
    fit = fit_regression(sample, options).fit
    other = fit_regression(sample.with_fields(x=1e-9 * sample.x, y=1e3 * sample.y), options).fit
    assert other.coefficients[1] == pytest.approx(1e12 * fit.coefficients[1], rel=1e-5)
    assert other.covariance[1, 1] == pytest.approx(1e24 * fit.covariance[1, 1], rel=1e-4)
