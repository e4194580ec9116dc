"""Published and independently computed values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from tests.definition import Sample

PBC_PAIRS = pd.read_csv(Path(__file__).parents[2] / "expected" / "pbc_pairs.csv")
TIED = Sample(
    np.array([1, 2, 2, 2, 3, 4, 4, 5, 6, 6, 7, 7.0]),
    np.array([1, 1, 1, 0, 0, 1, 0, 1, 1, 0, 1, 0]),
    np.array([[1, 3, 2, 2, 5, 2, 4, 4, 6, 3, 6, 5], [2, 1, 4, 4, 3, 5, 1, 2, 6, 6, 3, 3.0]]).T,
)


@pytest.fixture(scope="module")
def pbc():
    return cw.examples.pbc()


@pytest.mark.parametrize("row", list(PBC_PAIRS.itertuples()), ids=lambda row: str(row.Index))
def test_pbc_pairs(pbc, row):
    result = cw.compare(
        pbc,
        direction={row.biomarker: row.direction_a, row.versus: row.direction_b},
        method=row.method,
        ties=row.ties,
        variance=row.variance,
        horizon=None if np.isnan(row.horizon) else row.horizon,
    ).sel(outcome="death")
    a = result.sel(biomarker=row.biomarker, versus=row.versus)
    b = result.sel(biomarker=row.versus, versus=row.biomarker)
    found = [a.pair_c, b.pair_c, a.pair_c_se, b.pair_c_se]
    np.testing.assert_allclose(found, [row.c_a, row.c_b, row.se_a, row.se_b], rtol=1e-8)
    for name in ("pair_n", "delta", "delta_se", "statistic", "df", "p"):
        np.testing.assert_allclose(a[name], getattr(row, name), rtol=1e-8, err_msg=name)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.7179496, 0.6103981, 0.1802333, 0.5734852]),
        ({"variance": "fixed_weights"}, [0.7179496, 0.6103981, 0.1455702, 0.4600109]),
        ({"horizon": 4}, [0.9100682, 0.6116938, 0.2024240, 0.2377534]),
        ({"method": "harrell"}, [0.8139535, 0.6395349, 0.1750121, 0.3710078]),
    ],
)
def test_last_event_tied_with_a_censoring(options, expected):
    result = cw.compare(TIED.dataset(), direction=1, **options).squeeze()
    found = [*result.c.values, result.delta_se[0, 1], result.p[0, 1]]
    np.testing.assert_allclose(found, expected, rtol=0, atol=5e-8)
    if not options:
        assert result.df[0, 1] == pytest.approx(5.7304898, abs=5e-8)


def test_bilirubin_beats_albumin_by_default(pbc):
    pair = cw.compare(pbc).sel(biomarker="bili", versus="albumin", outcome="death")
    assert pair.statistic == pytest.approx(4.24, abs=0.005)
    assert (pair.direction, pair.direction_declared) == (-1, False)
    assert pair.delta_low > 0 and pair.p < pair.p_adjusted < 0.01
    assert "cause-specific" in pair.estimand.item()


def test_one_diluted_sample_does_not_tie_all_under_its_limit():
    table = cw.examples.table("pbc").assign(diluted=lambda table: table.index == 1)
    table.loc[1, "bili"] = 5
    data = cw.dataset(
        table,
        biomarkers={"bili": cw.Censored("bili", "diluted", side="left")},
        outcomes={"death": cw.TimeToEvent("time", "status", event=2)},
    )
    assert cw.concordance(data, method="harrell").c.item() == pytest.approx(0.783, abs=0.002)


def test_rotterdam_pgr_on_two_outcomes_over_ten_years():
    result = cw.contrast(cw.examples.rotterdam(), horizon=3652).sel(biomarker="pgr")
    pair = result.sel(outcome="recurrence", versus_outcome="death")
    assert pair.statistic == pytest.approx(-3.3, abs=0.1)
    assert pair.delta / np.hypot(*result.c_se.values) == pytest.approx(-1.9, abs=0.05)
