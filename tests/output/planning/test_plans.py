"""A plan's sentence, methods, tables and figure."""

import numpy as np
import pytest
import xarray as xr

import concordwidgets as cw


@pytest.fixture(scope="module")
def pbc():
    return cw.examples.pbc()


def test_a_plan_is_saved_whole_and_drawn(pbc, tmp_path):
    plan = cw.power(pbc, "bili", "albumin", "death", comparisons=36)
    cw.save(plan, tmp_path / "plan.nc")
    xr.testing.assert_identical(cw.load(tmp_path / "plan.nc"), plan)
    (ax,) = cw.plots.power(plan).axes
    np.testing.assert_array_equal(ax.lines[0].get_data(), [plan.curve_n, plan.curve_power])
    assert f"{int(plan.n)} subjects" in ax.texts[0].get_text()
    assert "over 36 tests" in ax.get_title(loc="left")


def test_an_uncensored_pilot_speaks_of_no_events(pbc):
    plan = cw.power(cw.compare(pbc, horizon=1826), "protime", "platelet", "stage")
    label = cw.plots.power(plan).axes[0].texts[0].get_text()
    text = " ".join([cw.methods(plan), *cw.table(plan, journal=True), label])
    assert not [word for word in ("events", "censoring-weighted", "horizon") if word in text]


def test_the_methods_name_the_pilots_design(pbc):
    pilot = cw.compare(pbc, by="sex", horizon=[1000, 2000], strata="edema")
    plan = cw.power(pilot.sel(group="f", horizon=2000), "bili", "albumin", "death")
    assert "(only subjects with sex = f; within strata of edema)" in cw.methods(plan)
    assert "up to 2,000 days" in cw.sentence(plan)


def test_the_sentence_is_fit_for_a_grant(pbc):
    assumed = cw.sentence(cw.power(c=[0.8, 0.65], correlation=0.5, censored=0.3, n=64))
    for words in (
        "paired test",
        "default horizon",
        "level of 0.05",
        "C of 0.8 and 0.65",
        "correlation of 0.50",
        "30% of times",
    ):
        assert words in assumed
    piloted = cw.sentence(cw.power(pbc, "bili", "albumin", "death"))
    covariance = (
        cw.covariance(pbc.sel(biomarker=["bili", "albumin"], outcome=["death"])).squeeze().values
    )
    correlation = covariance[0, 1] / np.sqrt(covariance.diagonal().prod())
    for words in ("C was 0.761 and 0.643", f"correlation of {correlation:.2f}", "61% of subjects"):
        assert words in piloted


def test_a_plan_states_its_assumptions():
    text = cw.methods(cw.power(c=[0.8, 0.6], correlation=0.4, censored=0.3, n=64, comparisons=3))
    for said in ("0.8 and 0.6", "correlation of 0.40", "30% of times", "among 3 tests", "64 sub"):
        assert said in text


def test_power(pbc):
    plan = cw.power(pbc, "bili", "albumin", "death", delta=0.05, n=1000)
    (row,) = cw.table(plan, journal=True).to_numpy().tolist()
    assert row == ["1,000", "385", f"{100 * plan['power'].item():.1f}"]
    np.testing.assert_array_equal(cw.table(plan, "curve")["power"], plan["curve_power"])
