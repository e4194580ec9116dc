"""The Kaplan-Meier curve against SciPy."""

import numpy as np
from scipy import stats

from concordwidgets.engine.survival.kaplan_meier import kaplan_meier


def test_kaplan_meier():
    random = np.random.default_rng(0)
    step, failed = random.integers(0, 12, 200), random.random(200) < 0.6
    expected = stats.ecdf(stats.CensoredData.right_censored(step, ~failed)).sf.probabilities
    np.testing.assert_allclose(kaplan_meier(step, failed, np.ones(200))[2], expected)
