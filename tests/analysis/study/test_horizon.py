"""The default horizon, and horizons as users give them."""

import numpy as np
import pytest
import xarray as xr

import concordwidgets as cw
from tests.definition import automatic_horizon, fit, random_sample


@pytest.mark.parametrize(
    ("example", "outcome", "horizon", "events", "effective", "c", "whole_c"),
    [
        ("mgus2", 0, 190, 106, (13.0, 79.7), [0.544332, 0.506855, 0.604425], [0.733, 0.713, 0.652]),
        ("rotterdam", 1, 4751, 1253, (496.5, 1119.3), [0.560948, 0.501863], [0.525, 0.530]),
        ("gbsg", 0, 2093, 296, (217.5, 279.1), [0.616312], [0.627]),
    ],
)
def test_real_cohorts(example, outcome, horizon, events, effective, c, whole_c):
    markers = ["hgb", "creat", "mspike"] if example == "mgus2" else ["pgr", "er"][: len(c)]
    data = getattr(cw.examples, example)().isel(outcome=[outcome]).sel(biomarker=markers)
    cut, whole = cw.concordance(data), cw.concordance(data, horizon=None)
    np.testing.assert_allclose(cut.c.values.ravel(), c, atol=5e-7)
    np.testing.assert_allclose(whole.c.values.ravel(), whole_c, atol=5e-4)
    assert (cut.horizon_used == horizon).all() and cut.horizon_cut.all()
    assert not whole.horizon_cut.any() and cw.diagnostics(data).events == events
    found = [cw.diagnostics(data, horizon=h).effective_events.item() for h in (None, "auto")]
    np.testing.assert_allclose(found, effective, atol=0.05)


def test_pbc_harrell_and_uncensored_outcomes_are_not_cut():
    pbc = cw.concordance(cw.examples.pbc())
    assert not pbc.horizon_cut.any() and pbc.events.sel(biomarker="bili")[0] == 161
    assert not cw.concordance(cw.examples.mgus2(), method="harrell").horizon_cut.any()


def test_a_marker_whose_own_subjects_lean_on_late_events_stops_sooner():
    # Of its 300 subjects, 50 have early events, 247 are then lost, and one has a late event.
    sample = random_sample(0, 500, 2)
    sample.time[:], sample.status[:] = np.r_[1:301, np.linspace(0.5, 400, 200)], 1
    sample.status[np.r_[50:297, 298:300]], sample.markers[300:, 1] = 0, np.nan
    rows = ~np.isnan(sample.markers[:, 1])
    result = cw.compare(sample.dataset(), direction=1).squeeze()
    assert result.horizon_used[1] == automatic_horizon(sample, rows) < result.horizon_used[0]
    assert result.pair_horizon[0, 1] == result.horizon_used[1]
    assert result.c[1] == pytest.approx(fit(sample, 1, 1, rows)[0])


def test_groups_choose_their_own_and_a_contrast_takes_the_earliest():
    data = cw.examples.mgus2().isel(outcome=[0], biomarker=[2])
    apart = cw.concordance(data, by="sex").horizon_used.values.ravel()
    assert apart[0] != apart[1]
    assert (cw.contrast(data, by="sex").horizon_used == apart.min()).all()


def test_horizons_by_label_and_with_units():
    data, by_outcome = cw.examples.rotterdam(), {"death": 3000, "recurrence": 1000}
    labelled = xr.DataArray(list(by_outcome.values()), {"outcome": list(by_outcome)})
    found = cw.concordance(data, horizon=labelled)
    xr.testing.assert_identical(found, cw.concordance(data, horizon=by_outcome))
    assert found.horizon_used[0].values.tolist() == [1000, 3000]
    partly = cw.concordance(data, horizon={"recurrence": "5 years"})
    assert partly.horizon_used[0].values.tolist() == [1826.25, 4751]
    listed = cw.concordance(cw.examples.mgus2(), horizon=["5 years", 120])
    assert listed.horizon.values.tolist() == [60, 120]
    with pytest.raises(ValueError, match=r"unit of time .* not known"):
        cw.concordance(random_sample(0).dataset(), horizon="5 years")
    with pytest.raises(ValueError, match="is not a time"):
        cw.concordance(data, horizon="soon")


def test_a_group_without_events_does_not_cut_a_contrast_of_the_others():
    data = cw.examples.pbc().sel(outcome=["death"], biomarker=["bili", "albumin"])
    recent = ((data.event[:, 0] == 0) & (data.response[:, 0] < 900)).values
    data = data.assign_coords(site=("subject", np.where(recent, "new", data.sex)))
    found, without = (cw.contrast(d, by="site") for d in (data, data.isel(subject=~recent)))
    tested = {"group": ["f", "m"], "versus_group": ["f", "m"]}
    np.testing.assert_allclose(found.p.sel(tested), without.p)
    assert "different times" not in str(cw.table(found, journal=True).attrs)
    with pytest.raises(ValueError, match="no variance to share out. No events"):
        cw.influential(data.isel(subject=recent), "bili", "albumin")


def test_those_at_risk_include_classes_without_a_case():
    data = cw.examples.mgus2().sel(outcome="progression", biomarker="hgb")
    found = cw.concordance(data, measure="auc", horizon=[24, 60], adjust="age").squeeze()
    followed = data.response[data.marker.notnull()]
    assert found.at_risk.values.tolist() == [(followed >= time).sum() for time in (24, 60)]
