"""Corrected p-values against statsmodels."""

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from concordwidgets.engine.inference.multiplicity import adjust


@pytest.mark.parametrize(("correction", "name"), [("holm", "holm"), ("bh", "fdr_bh")])
@pytest.mark.parametrize("power", [1, 5, 40, 4000])
def test_corrections(correction, name, power):
    p = np.random.default_rng(power).random(1000) ** power
    p[:20], p[20:40] = np.nan, p[40]
    adjusted = adjust(p, correction)
    assert np.isnan(adjusted[:20]).all()
    np.testing.assert_allclose(adjusted[20:], multipletests(p[20:], method=name)[1], atol=1e-300)
