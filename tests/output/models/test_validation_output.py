"""What the tables, findings and figures of `validate` say."""

import re

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.output.table import table_names

BASE = ["age", "nodes"]


@pytest.fixture(scope="module")
def gbsg():
    table = cw.examples.table("gbsg")
    table["zq_old"] = 1 - np.exp(-0.35 * np.sqrt(table.nodes))
    table["zq_new"] = 1 - np.exp(-0.6 * np.sqrt(table.nodes) * (1 + table.pgr) ** -0.17)
    relapse = {"relapse": cw.TimeToEvent("rfstime", "status", unit="days")}
    labels = {"zq_old": "Old score", "zq_new": "New score", "pgr": "Progesterone receptor"}
    markers = ["pgr", "zq_old", "zq_new"]
    return cw.dataset(table, markers, relapse, [*BASE, "hormon"], labels=labels)


@pytest.fixture(scope="module")
def rotterdam():
    table = cw.examples.table("rotterdam").query("nodes > 0")
    table["state"] = 7 * table.recur
    relapse = {"relapse": cw.TimeToEvent("rtime", "state", event=7, unit="days")}
    return cw.dataset(table, ["pgr"], relapse, BASE)


@pytest.fixture(scope="module")
def model(rotterdam):
    return cw.combine(rotterdam, base=BASE, horizon="5 years", repeats=1, folds=2)


@pytest.fixture(scope="module")
def given(gbsg):
    return cw.validate("zq_new", gbsg, versus="zq_old", horizon=1826.5, thresholds=0.3)


def drawn(ax):
    """Each line's points, as rows of x and y."""
    return [np.array(line.get_data(), float) for line in ax.lines]


def has_line(ax, x, y):
    wanted = np.array([x, y])
    return any(
        line.shape == wanted.shape and np.allclose(line, wanted, equal_nan=True)
        for line in drawn(ax)
    )


def test_the_finding_counts_patients_at_the_users_thresholds_alone(gbsg, given):
    found, text = given.squeeze(), cw.sentence(given)
    cases, controls = (
        1000 * (found[f"{name}_treated"] - found[f"base_{name}_treated"]).item()
        for name in ("cases", "controls")
    )
    assert cases - controls * 3 / 7 == pytest.approx(1000 * found["net_benefit_gain"].item())
    assert f"{cases:.0f} more cases" in text and f"{controls:.0f} more needlessly" in text
    assert "1,000 patients" not in cw.sentence(cw.validate("zq_new", gbsg, horizon=1826.5))


def test_each_row_of_the_decisions_adds_up(given):
    table = cw.table(given, "decisions", journal=True)
    assert table["Decided by"].tolist() == ["Treat all", "Old score", "New score"]
    cases, controls = (table[name].astype(int) for name in ("Cases treated", "Treated needlessly"))
    benefit, gain = (table.iloc[:, k].str.split().str[0].astype(float) for k in (-2, -1))
    assert cases[0] + controls[0] == 1000
    np.testing.assert_allclose((cases - controls * 3 / 7) / 1000, benefit, atol=0.0013)
    np.testing.assert_allclose(gain[:2], benefit[2] - benefit[:2], atol=0.0015)


def test_risks_that_are_worse_than_no_model_are_said_to_be_so(gbsg, given):
    too_high = cw.validate("zq_new", gbsg, horizon="1 year")
    assert too_high["c_low"] > 0.5 and too_high["brier"] > too_high["brier_null"]
    first, _, rest = cw.sentence(too_high).partition(". ")
    assert "worse than no model" in first and "chance" not in first
    assert "better than" not in rest and "too high" in rest
    assert "worse" not in cw.sentence(given)


def test_given_risks_show_their_labels(given):
    tables = [cw.table(given, rows, journal=True) for rows in table_names(given)]
    text = " ".join(f"{table.to_string()} {table.attrs['caption']}" for table in tables)
    legend = cw.plots.decision_curve(given).legends[0].get_texts()
    text += cw.sentence(given) + cw.methods(given) + " ".join(each.get_text() for each in legend)
    assert "zq_" not in text and "New score" in text and "Old score" in text


def test_a_validation_is_external_only_if_the_user_says_so(model, gbsg):
    for external in (False, True):
        result = cw.validate(model, gbsg, external=external)
        page = cw.report(result, parts=["findings", "tables", "methods"]).html
        assert bool(re.search("external(ly)? validat", page, re.IGNORECASE)) == external


def test_both_cohorts_are_named_and_described_from_a_saved_model(model, rotterdam, gbsg, tmp_path):
    cw.save(model, tmp_path / "model.nc")
    names = {"development": "Rotterdam", "cohort": "GBSG"}
    result = cw.validate(cw.load(tmp_path / "model.nc"), gbsg, **names)
    rows = cw.table(result, "cohorts").set_index(["cohort", "name"])
    for cohort, data in zip(rows.index.unique("cohort"), (rotterdam, gbsg), strict=True):
        names, columns = [*BASE, "pgr", "relapse"], ["n", "q1", "median", "q3", "events"]
        own, expected = rows.loc[cohort].loc[names, columns], cw.describe(data).loc[names, columns]
        pd.testing.assert_frame_equal(own, expected, check_dtype=False, check_index_type=False)
    assert rows[["min", "max"]].isna().all(axis=None)
    table = cw.table(result, "cohorts", journal=True)
    assert "Rotterdam" in table.columns[2] and "GBSG" in table.columns[3]
    assert "Progesterone receptor" in set(table["Characteristic"])
    page = cw.report(result, parts=["methods"]).html
    assert re.search("n Rotterdam: [^.]*status 7[^.]*. In GBSG: [^.]*status 1", page)


def test_the_figures_draw_the_results_numbers(given):
    found = given.squeeze()
    grid = found["risk_grid"]
    ax = cw.plots.calibration(given).axes[0]
    assert has_line(ax, found["group_predicted"], found["group_observed"])
    assert has_line(ax, grid, found["calibration_curve"])
    ax = cw.plots.decision_curve(given).axes[0]
    for name in ("decision_curve", "base_decision_curve", "treat_all_curve"):
        assert has_line(ax, grid, found[name])
    difference = found["decision_curve"] - found["base_decision_curve"]
    assert has_line(cw.plots.decision_curve(given, gain=True).axes[0], grid, difference)
    ax, highest = cw.plots.risk_classes(given).axes[0], found.isel(risk_class=-1)
    assert has_line(ax, found["class_time"] / 365.25, 1 - highest["class_curve"])
    assert has_line(ax, [1826.5 / 365.25], [1 - highest["class_predicted"].item()])


def test_the_forest_has_a_row_for_each_group_that_is_left(model, gbsg):
    result = cw.validate(model, gbsg, by="hormon")
    axes = cw.plots.forest(result).axes
    for ax, name in zip(axes, ["c", "observed_to_expected", "risk_slope"], strict=True):
        assert has_line(ax, result[name].values.ravel(), [0, 1])
    (row,) = cw.plots.forest(result.where(result["n"] < 300)).axes[0].get_yticklabels()
    assert row.get_text() == "hormon = 1"


def test_each_outcome_has_its_own_subjects_in_the_table_of_cohorts():
    first, second = (cw.examples.pbc().isel(subject=slice(k, None, 2)) for k in (0, 1))
    model = cw.combine(first, ["bili"], base="age", repeats=1, folds=2)
    result = cw.validate(model, second)
    table = cw.table(result, "cohorts", journal=True).query("Characteristic == 'Subjects'")
    assert table["Development"].astype(int).tolist() == model["n"].values.tolist()
    assert table["Validation"].astype(int).tolist() == result["n"].values.tolist()


def test_risks_may_be_covariates_with_spaces_in_their_names():
    table = {"new risk": np.linspace(0.1, 0.9, 60), "old risk": np.tile([0.3, 0.6], 30)}
    table |= {"x": np.arange(60.0), "ill": np.tile([0, 1, 1], 20)}
    data = cw.dataset(table, ["x"], ["ill"], ["new risk", "old risk"])
    page = cw.report(cw.validate("new risk", data, versus="old risk"), parts="tables").html
    assert "new risk" in page and "old risk" in page
