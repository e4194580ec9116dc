"""Limits and tests against SciPy's, and pooling against Rubin's rules by hand."""

import numpy as np
import pytest
from scipy import special, stats

from concordwidgets.engine.inference.estimates import Estimates
from concordwidgets.engine.inference.pooling import pool
from concordwidgets.engine.inference.wald import Estimate, Interval, JointTest, Scale, infer

VALUES, VARIANCES = np.array([0.61, 0.70, 0.66, 0.64]), np.array([4, 5, 3, 4]) * 1e-3


def test_limits_and_p_of_a_mean_are_those_of_the_t_test():
    x = np.random.default_rng(0).normal(0.3, 1, 12)
    found, expected = (
        infer(Estimate(x.mean(), x.var(ddof=1) / 12, 11), 0.9),
        stats.ttest_1samp(x, 0),
    )
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(0.9))
    assert found.p == pytest.approx(expected.pvalue)


@pytest.mark.parametrize(
    ("scale", "null"), [(Scale.LOG, 1), (Scale.LOGIT, 0.5), (Scale.LOG_LOG, np.exp(-1))]
)
def test_a_limit_touches_the_null_at_the_level_of_the_p_value(scale, null):
    estimate = Estimate(0.7, 0.02, 30, scale)
    assert min(abs(np.array(estimate.limits(1 - estimate.p_value())) - null)) < 1e-8
    narrow = Estimate(0.7, 1e-10, np.inf, scale).limits(0.95)
    assert np.diff(narrow) == pytest.approx(2 * 1.959964e-5, rel=1e-5)


@pytest.mark.parametrize("yes", [0, 7, 20])
def test_wilsons_limits(yes):
    found = Estimate(yes / 20, np.nan, np.inf, Scale.WILSON, size=20).limits(0.95)
    assert found == pytest.approx(stats.binomtest(yes, 20).proportion_ci(method="wilson"))


def test_rubins_rules_by_hand():
    pooled = pool([Estimate(q, u, 50) for q, u in zip(VALUES, VARIANCES, strict=True)])
    between = 1.25 * VALUES.var(ddof=1)
    total = VARIANCES.mean() + between
    share, r = between / total, between / VARIANCES.mean()
    old, observed = 3 / share**2, 51 / 53 * 50 * (1 - share)
    df = old * observed / (old + observed)
    expected = VALUES.mean(), total, df, (r + 2 / (df + 3)) / (r + 1)
    assert (pooled.value, pooled.variance, pooled.df, pooled.fmi) == pytest.approx(expected)


def test_a_share_is_pooled_on_its_scale():
    pairs = list(zip(VALUES, VARIANCES, strict=True))
    pooled = pool([Estimate(q, u, 50, Scale.LOGIT) for q, u in pairs])
    logits = pool([Estimate(special.logit(q), u / (q * (1 - q)) ** 2, 50) for q, u in pairs])
    assert pooled.limits(0.95) == pytest.approx(special.expit(logits.limits(0.95)))
    at_the_end = pool([Estimate(q, u, 50, Scale.LOG_LOG) for q, u in [(1.0, 0.0), (0.9, 0.01)]])
    assert (at_the_end.value, at_the_end.variance) == pytest.approx((0.95, 0.0125))


def test_imputations_that_agree_give_the_plain_estimate():
    pooled = pool([Estimate(0.7, 0.01, 20, Scale.LOGIT)] * 3)
    assert (pooled.value, pooled.variance, pooled.df, pooled.fmi) == pytest.approx(
        (0.7, 0.01, 20, 0)
    )


def test_a_joint_test_of_one_coefficient_is_its_t_test():
    pairs = list(zip(VALUES - 0.5, VARIANCES, strict=True))
    joint = pool([JointTest(np.array([q]), np.array([[u]]), 50) for q, u in pairs])
    assert joint.p_value() == pytest.approx(pool([Estimate(q, u, 50) for q, u in pairs]).p_value())


def test_a_joint_test_ignores_units_and_repeated_terms():
    rows = np.array([[1e-6, 0], [0, 1e6], [1, 1]])
    found = JointTest(rows @ [1.0, 2.0], rows @ rows.T, 40).p_value()
    assert found == pytest.approx(stats.f.sf(5 / 2, 2, 40))


def test_an_interval_widens_by_the_spread_between_imputations():
    pooled = pool([Interval(q, q - 0.1, q + 0.2, 0.95) for q in VALUES])
    spread = stats.t.ppf(0.975, 3) * np.sqrt(1.25 * VALUES.var(ddof=1))
    assert pooled.high - pooled.value == pytest.approx(np.hypot(0.2, spread))
    assert pooled.value - pooled.low == pytest.approx(np.hypot(0.1, spread))


def test_what_fails_in_one_imputation_fails_in_all():
    good = {"x": Estimate(1.0, 1.0, 9), "n": 10, "note": "", "notes": np.array(["", "a"], object)}
    bad = {"n": 12, "note": "No fit.", "notes": np.array(["b", "a"], object)}
    pooled = pool([good, bad])
    assert "x" not in pooled
    assert (pooled["n"], pooled["note"], list(pooled["notes"])) == (11, "No fit.", ["b", "a"])


def test_p_values_are_never_averaged():
    with pytest.raises(TypeError, match="trend_p"):
        pool([{"trend_p": 0.1}, {"trend_p": 0.2}])


def test_pooled_influences_give_the_total_covariance():
    random = np.random.default_rng(0)
    found = [
        Estimates(random.normal(size=3), random.normal(size=(3, 9)), np.full(3, 8.0))
        for _ in range(4)
    ]
    values = np.array([each.value for each in found])
    total = np.mean([each.covariance() for each in found], axis=0) + 1.25 * np.cov(values.T)
    assert pool(found).covariance() == pytest.approx(total)
