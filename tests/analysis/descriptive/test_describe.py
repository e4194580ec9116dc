"""Table 1, against pandas and against repeated rows."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import concordwidgets as cw
from tests.analysis.descriptive.cohorts import cohort, dataset, repeated

TABLE = cohort()
QUARTILES = ["q1", "median", "q3"]


def test_each_group_against_pandas():
    found = cw.describe(dataset(TABLE, competing=True), by="arm")
    for group, rows in [("All subjects", TABLE), *TABLE.groupby("arm")]:
        own = found.loc[group]
        quartiles = np.quantile(rows["x"], [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
        np.testing.assert_allclose(own.loc["x", QUARTILES].astype(float), quartiles)
        assert own.loc["ill = 1", ["n", "share"]].tolist() == [
            rows["ill"].sum(),
            rows["ill"].mean(),
        ]
        assert own.loc["death", "competing_share"] == (rows["status"] == 2).mean()


@pytest.mark.parametrize("survey", [False, True])
def test_whole_weights_equal_repeated_rows(survey):
    table = TABLE.assign(x=TABLE["x"].where(TABLE["x"] >= -0.5, "<-0.5"))
    data = dataset(table, entry=True, survey=survey)
    weighted = cw.describe(data, by="x", weights=None if survey else "w")
    plain = cw.describe(dataset(repeated(table), entry=True), by="x").loc[weighted.index]
    columns = [*QUARTILES, "share", "below_limit_share", "events_share", "median_follow_up"]
    pd.testing.assert_frame_equal(weighted[columns], plain[columns])
    assert weighted.loc[("All subjects", "x"), "n"] == len(table)
    assert "w" not in set(weighted["variable"])


def test_quartiles_beyond_a_limit():
    values = ["<5"] * 50 + list(range(5, 40)) + [">40"] * 35
    described = cw.describe(dataset(TABLE.assign(x=values)))
    assert described.loc["x", QUARTILES].tolist() == [-np.inf, 14.5, np.inf]
    assert "14.5 (<5 to >40)" in cw.table(described, journal=True, digits=4).to_numpy()


def test_several_limits_follow_the_kaplan_meier_curve():
    limit = np.where(TABLE["arm"] == "a", -1.0, 0.5)
    under = TABLE["score"] < limit
    values = TABLE["score"].where(~under, [f"<{each}" for each in limit])
    peer = SurvfuncRight(-np.maximum(TABLE["score"], limit), ~under)
    assert cw.describe(dataset(TABLE.assign(x=values))).loc["x", "median"] == -peer.quantile(0.5)


def test_by_an_outcome_and_by_a_column_with_gaps():
    data = cw.examples.pbc()
    heads = list(cw.table(cw.describe(data, by="death"), journal=True).columns[2:])
    assert heads == ["All subjects (n = 418)", "no event (n = 257)", "event (n = 161)"]
    heads = list(cw.table(cw.describe(data, by="trt"), journal=True).columns[3:])
    assert heads == ["trt = 1 (n = 158)", "trt = 2 (n = 154)", "not known (n = 106)"]
    by_age = cw.describe(data, by="age", cuts=[50]).xs("age", level="name")
    assert by_age.loc["<50", "max"] < 50 <= by_age.loc["≥50", "min"]


def test_nobody_is_singled_out():
    names = np.array([f"Person {k}" for k in range(len(TABLE))], object)
    origin = np.array(["Atlantis", "Lemuria", "Lemuria", *["north", "south", "west"] * 39], object)
    data = dataset(TABLE).assign_coords(who=("subject", names), origin=("subject", origin))
    page = cw.report([cw.describe(data), cw.describe(data, by="origin")]).html
    assert "Person" not in page and "Atlantis" not in page and "Lemuria (n =" not in page
    assert "(other), n (%)" in page and "in no group large enough" in page
    with pytest.raises(ValueError, match="120 groups") as refusal:
        cw.describe(data, by="who")
    assert "Person" not in str(refusal.value)


def test_a_column_that_cannot_be_cut_is_named():
    with pytest.raises(ValueError, match="'x' gives no groups. The values do not vary"):
        cw.describe(dataset(TABLE.assign(x=1.0)), by="x")
