"""A regression's tables, sentence, methods and report."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import concordwidgets as cw
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.output.oakes.presentation import OAKES
from concordwidgets.output.presentation import Picture


@pytest.fixture(scope="module")
def data():
    random, n = np.random.default_rng(0), 300
    lead, zinc = random.lognormal(size=(2, n))
    site = random.choice(["a", "b"], n).astype(object)
    site[:3] = "ID-1", "PAIR-2", "PAIR-2"
    table = pd.DataFrame({"lead": np.maximum(lead, 0.7), "under": lead < 0.7, "zinc": zinc})
    table["score"], table["noise"] = np.log2(lead) + random.normal(size=n), random.normal(size=n)
    table["ill"], table["site"] = (
        1 + (table["score"] > 0),
        pd.Categorical(site, ["a", "b", "ID-1", "PAIR-2"]),
    )
    return cw.dataset(
        table, [cw.Censored("lead", "under"), "zinc"], ["score", "noise", "ill"], ["site"]
    )


@pytest.fixture(scope="module")
def panel(data):
    return cw.oakes(data, None, ["score", "noise"], "site", transform="log2", groups=3, spline=True)


def test_the_default_with_one_limit_prints_each_number_once(panel):
    table = cw.table(panel, journal=True)
    assert not table.T.duplicated().any() and not table.columns.str.contains("Complete").any()
    row, cell = table.iloc[0], panel.sel(predictor="lead", response="score")
    assert int(row["Fitted"]) == cell["n_used"] == int(row["n"]) - int(row["Censored"])
    assert float(row["Slope per doubling (95% CI)"].split()[0]) == pytest.approx(
        cell["slope"].item(), abs=0.005
    )


def test_the_likelihood_stands_beside_complete_case(data):
    fit = cw.oakes(data, "lead", "score", transform="log2", method="likelihood")
    table = cw.table(fit, journal=True)
    assert {"Complete-case slope (95% CI)", "Agreement p"} <= set(table)
    assert table["Complete-case slope (95% CI)"][0] in cw.sentence(fit)
    (ax,) = cw.plots.oakes_distribution(fit).axes
    assert f"{fit['complete_case_slope'].item():.2f}" in ax.get_title("left").split("case")[1]
    heights = [bar.get_height() for bar in ax.patches]
    assert sum(heights) == pytest.approx(100) and heights[0] == pytest.approx(
        fit["n_censored"].item() / 3
    )
    assert ax.patches[1].get_x() == pytest.approx(0.7)


def test_a_logistic_fit_gives_odds_ratios_of_a_named_value(data):
    fit = cw.oakes(
        data, "lead", "ill", "zinc", family="binomial", event=2, transform="log2", groups=2
    )
    ratio = f"{fit['ratio'].item():.2f}"
    assert cw.table(fit, journal=True)["Odds ratio per doubling (95% CI)"][0].startswith(ratio)
    for rows in "regressions", "terms", "groups":
        assert set(cw.table(fit, rows, journal=True)["Response"]) == {"ill = 2"}
    assert cw.table(fit, "terms", journal=True)["Term"].tolist() == ["lead, per doubling", "zinc"]
    assert f"odds ratio for ill = 2 was {ratio}" in cw.sentence(fit) and "ill = 2" in cw.methods(
        fit
    )
    (ax,) = cw.plots.forest(fit).axes
    assert ax.get_xscale() == "log" and ax.lines[0].get_xdata() == pytest.approx(
        fit["ratio"].item()
    )


def test_each_method_states_its_own_assumptions(data):
    options = {
        "known_moments": {"residual_mean": 1, "residual_variance": 1},
        "likelihood": {"distribution": "lognormal"},
        "cox": {"resamples": 20},
    }
    every = {phrase for method in METHODS.values() for phrase in method.assumptions}
    for name in "complete_case", "tail_free", "kaplan_meier", *options:
        fit = cw.oakes(cw.simulate_regression(200), "x", method=name, **options.get(name, {}))
        for text in cw.methods(fit), fit.attrs["assumptions"]:
            assert {phrase for phrase in every if phrase in text} == set(METHODS[name].assumptions)


def test_a_panels_sentence_and_figures(panel):
    sentence = cw.sentence(panel)
    assert "Of the 4 slopes tested here, 1 had p ≤ 0.05 after Holm" in sentence
    assert "doubling of lead, mean score was" in sentence and "zinc" not in sentence
    assert "All are adjusted for site." in sentence
    assert "correction (women)." in cw.sentence(panel.assign_attrs(subgroup="women"))
    assert "The p-values of all the slopes were corrected together" in cw.methods(panel)
    assert cw.sentence(panel, "zinc", outcome="noise") == cw.sentence(
        panel.sel(predictor="zinc", response="noise")
    )
    for ax, response in zip(cw.plots.forest(panel).axes, ["score", "noise"], strict=True):
        drawn = np.concatenate([line.get_xydata() for line in ax.lines[:2]])
        assert_allclose(drawn[drawn[:, 1].argsort(), 0], panel["slope"].sel(response=response))
    cell = panel.sel(predictor="lead", response="score")
    groups, spline = cw.plots.oakes_shape(panel, "lead", "score").axes
    assert_allclose(groups.lines[0].get_ydata(), cell["group_difference"])
    assert_allclose(spline.lines[0].get_data(), [cell["spline_value"], cell["spline_difference"]])
    assert cw.table(cell, "groups", journal=True)["Values"][0] == "< 0.7"


def test_nothing_shared_singles_out_a_subject(data, panel):
    fit = cw.oakes(data, "zinc", "score", "site", per_subject=True)
    for text in cw.report([fit, panel]).html, cw.table(fit, "terms").to_csv():
        assert "site=b" in text and "ID-1" not in text and "PAIR-2" not in text


def test_any_slice_gives_true_output_or_a_clear_error(panel):
    whole = {rows: cw.table(panel, rows) for rows in ("regressions", "terms", "groups")}
    for part in [
        panel.sortby("predictor", ascending=False),
        panel.sortby("term").sortby("exposure_group", ascending=False).transpose(),
        panel.sel(response="noise", exposure_group=[2, 3]),
        panel.sel(predictor="lead", term="site=b", exposure_group=2),
        panel.where(panel["p"] < 0.05),
        panel.sel(predictor=["lead"], response="score").where(lambda r: r["coefficient_p"] < 0.05),
        panel.where(panel["p"] < 0.05, drop=True),
        panel.where(panel["coefficient_p"] < 0.05),
    ]:
        for rows, expected in whole.items():
            found = cw.table(part, rows)
            numbers = [name for name in found if name not in ("note", "reason")]
            assert len(found) and len(found[numbers].merge(expected[numbers])) == len(found)
            printed = cw.table(part, rows, journal=True)
            if rows == "groups":
                assert (
                    (printed["Difference (95% CI)"] == "reference")
                    == (found["exposure_group"] == 1)
                ).all()
        assert "could not" not in cw.sentence(part)


def test_a_time_to_an_event_is_named_with_its_unit():
    table = cw.examples.table("pbc")
    died = {"death": cw.TimeToEvent("time", "status", 2, unit="days"), "albumin": "albumin"}
    fit = cw.oakes(cw.dataset(table, ["bili"], died), ["death", "bili"], per_subject=True)
    assert "For each day of time to death," in cw.sentence(fit, "death")
    printed = cw.table(fit, journal=True)
    assert printed[["Predictor", "Per"]].values.tolist() == [
        ["time to death", "day"],
        ["bili", "unit"],
    ]
    assert cw.plots.oakes(fit, "death").axes[0].get_xlabel() == "time to death (days)"


def test_a_regression_names_the_estimators_that_ran(pbc):
    fit = cw.oakes(pbc, predictors=["bili", "death"], responses="albumin", covariates="sex")
    assert re.search("adjusted for sex.*tail-free.*HC3", cw.methods(fit))
    assert "tail-free" not in cw.methods(fit.sel(predictor="bili"))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"method": "kaplan_meier"}, "far tail of the predictor visible"),
        ({"method": "likelihood", "distribution": {"death": "weibull"}}, "Weibull for death"),
        ({"method": "exponential_components"}, "rate was estimated"),
        ({"method": "known_moments", "residual_mean": 900, "residual_variance": abs}, "mean 900"),
        ({"method": "cox", "covariates": "age", "resamples": 20}, "20 resamples"),
        ({"strata": "sex"}, "strata of sex"),
    ],
)
def test_a_regression_states_its_options(pbc, options, said):
    assert said in cw.methods(cw.oakes(pbc, predictors="death", responses="albumin", **options))


def test_slopes_keep_their_digits_in_any_unit(pbc):
    def slope(data):
        return cw.table(cw.oakes(data, predictors="bili"), journal=True)["Slope (95% CI)"][0]

    assert slope(pbc.assign(marker=pbc["marker"] * 1e4)) == slope(pbc).replace("0.0", "0.00000")


def test_a_logistic_fit_shows_its_odds_ratio(pbc):
    data = pbc.sel(outcome=["stage"])
    late = (data["response"] > 2).where(data["response"].notnull())
    fit = cw.oakes(data.assign(response=late), predictors="bili", family="binomial")
    shown = cw.table(fit, journal=True)["Odds ratio (95% CI)"][0]
    assert float(shown.split()[0]) == pytest.approx(np.exp(fit["slope"].item()), abs=0.005)


def test_the_methods_claim_a_test_of_agreement_only_if_one_was_made(data):
    modelled = cw.oakes(data, "lead", "score", method="likelihood", distribution="lognormal")
    fits = [modelled, cw.oakes(data, "lead", "score", method="cox", resamples=20)]
    tested = [bool(fit["agreement_p"].notnull().any()) for fit in fits]
    assert ["test of their agreement" in cw.methods(fit) for fit in fits] == tested == [True, False]


def test_downloads_say_what_they_are_adjusted_for(data, tmp_path):
    fit = cw.oakes(data, "lead", ["score", "noise"], "zinc", strata="site")
    cw.table(fit, path=tmp_path / "fit.csv")
    title = cw.plots.forest(fit).axes[0].get_title("left").replace("\n", " ")
    for text in (tmp_path / "fit.csv").read_text(), title, cw.sentence(fit, response="score"):
        assert "adjusted for zinc, within strata of site" in text


def test_a_report_draws_the_fit_that_bends_and_nothing_empty():
    random, n = np.random.default_rng(0), 300
    table = pd.DataFrame(random.normal(size=(n, 9))).add_prefix("x").assign(x8=np.arange(n) % 2)
    table["y"] = table.iloc[:, :5].sum(axis=1) + table["x7"] ** 2 + 5 * table["x8"]
    fit = cw.oakes(cw.dataset(table, "x*", ["y"]), spline=True)
    drawn = [block.caption for block in OAKES.section(fit) if isinstance(block, Picture)]
    assert "x7" in drawn[1] and not any("x8" in each or "x6" in each for each in drawn)
