"""Findings are worded and drawn as the data show them."""

import re

import numpy as np
import pytest

import concordwidgets as cw
from concordwidgets.output import plots
from tests.output.concordance.test_plots import drawn_text
from tests.output.test_report import Page


@pytest.fixture(scope="module")
def mgus():
    return cw.examples.mgus2()


@pytest.fixture(scope="module")
def screen():
    """Ten markers that predict, among 110 that do not."""
    data = cw.simulate(300, c=[0.68] * 10 + [0.5] * 110, censored=0.3, seed=2)
    return cw.rank(data, correction="bh", progress=False)


def words(figure):
    return " ".join(drawn_text(figure))


def test_groups_with_their_own_horizons_say_so(mgus):
    result = cw.concordance(mgus, by="sex").sel(outcome="progression")
    ends = result["horizon_used"].max("biomarker").values
    expected = f"up to {ends[0]:.0f} months (sex = F) and {ends[1]:.0f} months (sex = M)"
    figure = plots.forest(result)
    assert expected in words(figure)
    assert expected in cw.methods(result)
    assert sum(" to " in text.get_text() for text in figure.axes[0].texts) == 6


def test_a_marker_under_one_half_is_described_as_the_data_show_it(pbc):
    result = cw.concordance(pbc, direction=1).sel(outcome="death")
    row = cw.table(result, journal=True).iloc[0]
    assert (row["Marker"], row["Direction"]) == ("bili", "higher is worse (reverse declared)")
    assert "0.239 (0.202 to 0.280)  higher is worse (reverse used)" in [
        text.get_text() for text in plots.forest(result).axes[0].texts
    ]
    assert "run against the direction used for bili, copper and chol" in cw.sentence(result)


def test_the_heatmap_shows_directions(compared):
    (ax,) = plots.heatmap(compared, biomarker=["bili", "albumin"]).axes
    assert [text.get_text()[-1] for text in ax.texts] == ["↑", "↑", "↓", "↓"]


def test_directions_from_all_groups_are_said_to_be(pbc):
    footnote = cw.table(cw.concordance(pbc, by="sex"), journal=True).attrs["footnotes"][0]
    assert "taken from all groups together" in footnote


def test_sentence_and_report_tell_one_story():
    data = cw.examples.pbc()
    result, ranked = cw.compare(data), cw.rank(data)
    headline = cw.sentence(ranked, outcome="death")
    assert "better than every other" in headline
    page = Page(cw.report([result, ranked], parts=["findings", "tables"]))
    assert headline.partition(" The analysis left out")[0] in page.text
    assert "do not show" not in page.text
    assert page.text.count("C-index of each marker") == 1


def test_a_wide_panel_leads_with_its_discoveries(screen):
    found = (screen["c_p_adjusted"] <= 0.05).values.ravel()
    assert 10 <= found.sum() <= 13
    assert f"{found.sum()} of the 120 markers differ from chance" in cw.sentence(screen)
    (ax,) = plots.volcano(screen).axes
    (filled,) = (x for x in ax.lines if x.get_marker() == "o" and x.get_markerfacecolor() != "none")
    np.testing.assert_allclose(filled.get_ydata(), -np.log10(screen["c_p"].values[found, 0]))
    np.testing.assert_allclose(filled.get_xdata()[:10], 0.5 - screen["c"].values[:10, 0])
    assert "Benjamini-Hochberg correction for 120 tests" in cw.table_text(
        cw.table(screen, journal=True)
    )
    assert "*" not in words(plots.heatmap(screen, top=5))


def test_the_scatter_counts_events_up_to_the_horizon(pbc):
    (ax,) = plots.scatter(pbc, "bili", "albumin", "death", horizon=1000).axes
    death = pbc.sel(outcome="death")
    assert (
        len(ax.collections[-1].get_offsets())
        == ((death.event == 1) & (death.response <= 1000)).sum()
    )
    assert "up to 1,000 days" in ax.get_title("left")


def test_a_survey_an_adjustment_and_delayed_entry_are_told():
    table = cw.examples.table("pbc").assign(
        w=lambda t: 1 + t["id"] % 3, s=lambda t: t["id"] % 8, psu=lambda t: t["id"] // 8 % 2
    )
    died = {"death": cw.TimeToEvent("time", "status", 2, entry="start")}
    survey = cw.Survey(weights="w", strata="s", psu="psu")
    data = cw.dataset(table.assign(start=table["id"] % 30), ["bili"], died, ["age"], survey=survey)
    result = cw.concordance(data, adjust="age")
    caption = "adjusted for age, allowing for the survey design"
    assert caption in cw.table(result, journal=True).attrs["caption"]
    assert caption in cw.sentence(result)
    assert caption in words(plots.forest(result)).lower()
    text = cw.methods(result)
    for said in ("strata s and sampling units psu", "with 8 degrees", "entry was delayed"):
        assert said in text
    assert not re.search(
        "jackknife|Kaplan-Meier|fixed rule", text + cw.table(result).attrs["basis"]
    )


def test_a_marker_of_one_subject_gives_away_neither_time_nor_status(pbc):
    data = pbc.sel(outcome=["death"]).copy(deep=True)
    data["marker"][1:, 1] = np.nan
    other = data.copy(deep=True)
    other["event"][0], other["response"][0] = 0, 401
    first, second = (cw.compare(each, direction=1).isel(biomarker=[1]) for each in (data, other))
    for rows in ("markers", "pairs"):
        assert cw.table(first, rows).equals(cw.table(second, rows))
    assert cw.table(first, "markers")["n"].item() == 1


def test_nothing_is_claimed_of_a_constant_or_absent_marker(pbc):
    data = pbc.sel(outcome=["death"]).copy(deep=True)
    data["marker"][:, 1], data["marker"][:, 2] = 1.0, np.nan
    result, (_, constant, absent, _) = cw.rank(data), data["biomarker"].values
    rows = cw.table(result, journal=True).set_index("Marker")
    assert rows.loc[constant, "Direction"] == rows.loc[absent, "Best set"] == "NA"
    assert rows.loc[constant, "Best set"] == "no" and "higher" not in cw.sentence(result, constant)


def test_an_outcome_without_an_auc_is_not_said_to_have_no_subjects(pbc):
    result = cw.concordance(pbc, measure="auc", horizon=["2 years", "5 years"])
    assert "0 subjects" not in cw.report(result, parts="findings").html
    assert "AUC at 5 years, 0.862" in cw.sentence(result, outcome="death", horizon="5 years")


def test_a_covariance_names_the_horizons_of_both_sides():
    matrix = cw.covariance(cw.examples.rotterdam().isel(biomarker=[0, 1]))
    part = matrix.sel(outcome="death", outcome_2="recurrence")
    both = "up to 13 years (rows) and up to 13.2 years (columns)"
    assert both in cw.table(part).attrs["basis"] and "13.2 years" in cw.methods(part)
    assert both in " ".join(drawn_text(cw.plots.covariance(part)))
    assert "(rows)" not in cw.table(matrix).attrs["basis"]


def test_dates_in_combined_groups_read_as_dates(pbc):
    day = np.array(["2020-01-01", "2021-06-01"], "M8[us]")[np.arange(418) % 2]
    result = cw.concordance(pbc.assign_coords(day=("subject", day)), by=["sex", "day"])
    assert result["group"].values[0] == "sex=f, day=2020-01-01"


@pytest.mark.parametrize(
    ("options", "who"),
    [
        ({}, "418 subjects with both"),
        ({"missing": "complete"}, "282 subjects with every marker"),
        ({"adjust": "trt"}, "312 subjects who were compared"),
    ],
)
def test_a_pairs_sentence_says_whom_it_counts(pbc, options, who):
    assert who in cw.sentence(cw.compare(pbc, **options), "bili", "albumin", "death")


def test_the_leaders_of_a_ranking_with_one_outcome_are_drawn(pbc):
    ranked = cw.rank(pbc.sel(outcome=["death"]))
    said = f"Leading 2 of 4 markers; {int(ranked['in_best_set'].sum())} in the best set"
    for plot in (plots.forest, plots.ranks):
        assert said in " ".join(drawn_text(plot(ranked, top=2)))


def test_the_end_of_follow_up_is_not_the_last_subjects_exact_time(pbc):
    shifted = pbc.assign(response=pbc["response"] / 45.9441)  # The last time is 104.366.
    assert "to 104 days," in cw.sentence(cw.concordance(shifted), outcome="death")


def test_an_automatic_horizon_has_four_digits_and_a_typed_one_all_of_its_own(mgus):
    data = mgus.sel(outcome=["progression"])
    data = data.assign(response=data["response"] * 1.0123457)  # The rule stops at 192.3457.
    for horizon, said in (("auto", "192.3 months"), (100.25, "100.25 months")):
        result = cw.concordance(data, horizon=horizon)
        table = cw.table_text(cw.table(result, journal=True))
        for text in (cw.sentence(result), cw.methods(result), table, words(plots.forest(result))):
            assert said in text and "192.34" not in text


def test_a_difference_between_outcomes_names_each_horizon():
    data = cw.examples.rotterdam().isel(biomarker=[0, 1])

    def titles(**options):
        return [ax.get_title("left") for ax in plots.differences(cw.contrast(data, **options)).axes]

    assert titles() == ["recurrence, up to 13.2 years\nminus death, up to 13 years"]
    assert titles(horizon=["2 years", "5 years"]) == [
        f"up to {years} years\nrecurrence minus death" for years in (2, 5)
    ]


def test_a_lost_variable_is_named_by_every_output(pbc):
    few = cw.survival(pbc.isel(biomarker=[0]))[["n", "note"]]
    for output in (cw.methods, cw.table, cw.report, plots.survival):
        with pytest.raises(ValueError, match="has lost"):
            output(few)
