"""What the tables, sentences and figures of models say, whole and sliced."""

import numpy as np
import pytest

import concordwidgets as cw


@pytest.fixture(scope="module")
def added():
    base = {"base": ["age", "sex", "edema"], "categorical": "edema"}
    return cw.added_value(cw.examples.pbc(), **base, horizon=1826, versus="bili")


@pytest.fixture(scope="module")
def validated():
    first, second = (cw.examples.pbc().isel(subject=slice(k, None, 2)) for k in (0, 1))
    model = cw.combine(first, base=["age", "sex"], keep=2, horizon="5 years", repeats=1)
    return model, cw.validate(model, second)


def test_the_table_of_a_paper(added):
    row = cw.table(added.sel(outcome="death"), journal=True).set_index("Marker").loc["bili"]
    assert row["Hazard ratio per SD (95% CI)"] == "2.91 (2.33 to 3.65)"
    assert [row["Events"], row["Base C"], row["C with marker"]] == ["115", "0.694", "0.849"]
    assert "Slope per SD (95% CI)" in cw.table(added.sel(outcome="stage"), journal=True)
    assert len(cw.table(added.where(added.p_adjusted < 0.05))) == (added.p_adjusted < 0.05).sum()


def test_the_sentences_follow_the_tests(added):
    assert "8 of the 9 markers tested added to age, sex and edema" in cw.sentence(
        added, outcome="death"
    )
    assert "do not show that platelet added" in cw.sentence(added, "platelet", outcome="death")
    assert "bili added more to age, sex and edema than albumin" in cw.sentence(
        added, "albumin", "bili", "death"
    )
    text = cw.methods(added)
    assert "age as a restricted cubic spline" in text and "sex and edema as categories" in text


def test_the_figures_draw_the_results_numbers(added, validated):
    death = added.sel(outcome="death")
    for plot, name in ((cw.plots.gains, "gain"), (cw.plots.forest, "ratio")):
        ax = plot(death).axes[0]
        drawn = np.concatenate([line.get_xdata() for line in ax.lines if line.get_marker() == "o"])
        np.testing.assert_allclose(np.sort(drawn), np.sort(death[name]))
    assert ax.get_xscale() == "log" and "1,826" in ax.get_title("left")  # The horizon cut the fit.
    model, result = (each.sel(outcome="death") for each in validated)
    np.testing.assert_allclose(
        cw.plots.gains(model).axes[0].lines[0].get_ydata(), model.gain_by_size
    )
    points = cw.plots.calibration(result).axes[0].lines[0]
    np.testing.assert_allclose(points.get_ydata(), result.group_observed.dropna("risk_group"))


def test_one_report_holds_all_three(added, validated, tmp_path):
    cw.report(
        [added, *validated], tmp_path / "report.html", parts=["findings", "tables", "methods"]
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for words in ("Added value", "The final model", "err on the low side", "Brier score", "TRIPOD"):
        assert words in page


def test_the_methods_say_only_what_was_done():
    table = cw.examples.table("pbc")
    table["bili"] = table["bili"].astype(object).mask(table["bili"] < 0.7, "<0.7")
    data = cw.dataset(table, ["bili", "albumin"], ["stage"])
    text = cw.methods(cw.added_value(data, "bili", transform="log2"))
    assert "bili beyond a limit was set to that limit" in text and "mean rank" not in text
    assert "balanced on events" not in cw.methods(cw.combine(data, repeats=1))


def test_a_hazard_ratio_is_called_cause_specific_and_events_are_not_those_of_the_horizon():
    death = cw.TimeToEvent("time", "status", event=2, competing=1)
    data = cw.dataset(cw.examples.table("pbc"), ["bili"], {"death": death})
    assert "cause-specific hazard ratio" in cw.sentence(cw.added_value(data))
    for follow_up, is_whole in {"all": True, "horizon": False}.items():
        model = cw.combine(data, horizon=2000, follow_up=follow_up, repeats=1)
        assert ("events in all follow-up" in cw.sentence(model)) == is_whole
        assert (model.events == (data.event == 1).sum()) == is_whole


def test_the_final_model_explains_a_spline_only_if_it_has_one_and_heads_ratios_alone(validated):
    straight = cw.combine(cw.examples.pbc(), ["bili"], base=["age"], linear="age", repeats=1)
    for model, curved in (validated[0], True), (straight, False):
        table = cw.table(model, journal=True)
        assert any("as a curve" in note for note in table.attrs["footnotes"]) == curved
        assert "least squares" in set(model["model"].values) and "Hazard ratio" in table
