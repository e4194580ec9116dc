"""One function and one record make a method, for the analysis, the output and the workbench."""

from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm

import concordwidgets as cw
from concordwidgets.engine.oakes.columns import design
from concordwidgets.engine.oakes.linear import solve_reweighted
from concordwidgets.engine.oakes.methods import METHODS, OakesMethod
from concordwidgets.engine.oakes.resampling import jackknife


def half_limit(sample, start, recipe):
    mean = np.where(sample.censoring < 0, sample.x / 2, sample.x)
    solution = solve_reweighted(sample, design(sample, mean), np.zeros(len(sample.y)), start)
    fit = solution.as_fit(mean, partial(jackknife, half_limit, sample, recipe))
    fit.extras["halved"] = np.count_nonzero(sample.censoring)
    return fit


def test_a_new_method_needs_only_its_record(monkeypatch, exposures, study):
    words = "half-limit", "half of each limit", "jackknife standard errors"
    method = OakesMethod(*words, half_limit, extras={"halved": ()}, takes_design=True)
    monkeypatch.setitem(METHODS, "half", method)
    data = study(exposures)

    fit = cw.oakes(data, "lead", "score", method="half")
    halved = exposures["lead"] / (1 + exposures["lead_under"])
    expected = sm.OLS(exposures["score"], sm.add_constant(halved.to_numpy())).fit(cov_type="HC3")
    assert fit["slope"].item() == pytest.approx(expected.params.iloc[1])
    assert fit["slope_se"].item() == pytest.approx(expected.bse.iloc[1], rel=1e-3)
    assert fit["halved"] == exposures["lead_under"].sum()
    assert "the method is half-limit" in cw.sentence(fit)
    assert "used half of each limit, with jackknife standard errors." in cw.methods(fit)
    assert "half-limit" in " ".join(cw.table(fit, journal=True).attrs["footnotes"])

    clustered = cw.oakes(data, "lead", "score", method="half", cluster="stratum")
    assert 1 < clustered["df"] <= 7 and clustered["slope_se"] != fit["slope_se"]
    workbench = cw.explore(data)
    workbench.predictor, workbench.response, workbench.oakes_method = "lead", "score", "half"
    assert workbench.fit["slope"] == fit["slope"]
