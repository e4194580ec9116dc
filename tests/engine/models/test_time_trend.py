"""The test of proportional hazards and its curve against R, and the likelihood of one period."""

import numpy as np
import pytest

import concordwidgets as cw
from concordwidgets.engine.models.fit import fit
from concordwidgets.engine.models.time_trend import TimeTrend, restrict_to_period
from concordwidgets.engine.survival.cox import Cox

TABLE = cw.examples.table("gbsg")
TIME, EVENT = TABLE["rfstime"].to_numpy(float), TABLE["status"].to_numpy(bool)
COLUMNS = np.array([TABLE["grade"] == 2, TABLE["grade"] == 3, np.log1p(TABLE["pgr"])], float)
NAMES = ["grade", "grade", "pgr"]


def test_the_score_test_is_that_of_r():
    """The values are from cox.zph, given the mid-rank of each time among the events."""
    found = fit(cox := Cox.of(TIME, EVENT), COLUMNS, NAMES)
    tests = [TimeTrend(cox).test(found, np.eye(3)[rows]).wald() for rows in ([0, 1], [2])]
    np.testing.assert_allclose(tests, [(13.02960925, 2), (7.14240804, 1)], 1e-5)


def test_the_curve_is_that_of_the_scaled_schoenfeld_residuals():
    """The values are from R, by least squares on a natural spline with the same knots."""
    found = fit(cox := Cox.of(TIME, EVENT), COLUMNS, NAMES)
    curves, factor = TimeTrend(cox).smooth(found, np.eye(3)[2:], np.array([365, 1500]))
    np.testing.assert_allclose(curves[0], [-0.309945903, -0.138756544], 1e-5)
    assert (factor > 1).all()


def test_a_period_is_late_entry_and_early_censoring():
    late = TIME > 365
    cut = Cox.of(
        TIME[late].clip(max=1000), (EVENT & (TIME <= 1000))[late], entry=np.full(late.sum(), 365)
    )
    period = restrict_to_period(Cox.of(TIME, EVENT), 365, 1000)
    expected = fit(cut, COLUMNS[:, late], NAMES).coefficients
    assert fit(period, COLUMNS, NAMES).coefficients == pytest.approx(expected)
