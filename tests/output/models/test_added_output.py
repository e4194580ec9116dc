"""What the output of `added_value` must say, and must not, so that it does not mislead."""

import numpy as np
import pytest

import concordwidgets as cw
from benchmarks.simulations.cohorts import study


@pytest.fixture(scope="module")
def screen():
    data = study(np.random.default_rng(0), "time", 300, effects=[0.9, -0.8] + [0] * 38)
    return cw.added_value(data, ["age", "male"])


def test_a_gain_that_may_be_nil_has_its_upper_limit_alone(screen):
    table, tidy = cw.table(screen, journal=True), cw.table(screen)
    has_interval = table["Gain (95% CI)"].str.contains(" to ")
    assert (has_interval == (tidy["p_adjusted"] <= 0.05)).all() and not has_interval.all()
    useless = tidy.loc[tidy["p"].idxmax()]
    assert f"at most {useless['gain_high']:.3f}" in cw.sentence(screen, useless["biomarker"])
    written = {
        text.get_text().replace("−", "-") for text in cw.plots.gains(screen, top=None).axes[0].texts
    }
    assert set(table["Gain (95% CI)"]) <= written
    assert not any("orrected gain" in column for column in table)


def test_the_leader_of_a_screen_is_called_flattered_and_a_single_marker_is_not(screen):
    assert "flattered" in cw.sentence(screen) and "flattered" not in cw.sentence(screen, "m0")


def test_the_volcano_draws_each_effect_against_its_p_and_names_the_findings(screen):
    ax = cw.plots.volcano(screen).axes[0]
    points = np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == "o"])
    expected = np.column_stack([screen.coefficient, -np.log10(screen.p)])
    np.testing.assert_allclose(np.sort(points, axis=0), np.sort(expected, axis=0))
    assert {text.get_text() for text in ax.texts} == {"m0", "m1"}
    ratios = [float(label.get_text()) for label in ax.get_xticklabels()]
    np.testing.assert_allclose(ratios, np.exp(ax.get_xticks()), rtol=0.02)


def test_early_and_late_ratios_are_in_the_table_and_the_sentence():
    data = cw.examples.rotterdam().sel(biomarker=["pgr"], outcome="recurrence")
    result = cw.added_value(data, "size")
    for text in cw.sentence(result), cw.table(result, journal=True)["Note"].item():
        assert (
            f"{result.early_ratio.item():.2f}" in text and f"{result.late_ratio.item():.2f}" in text
        )


def test_an_interaction_is_reported_once_for_each_marker():
    result = cw.added_value(cw.examples.gbsg().sel(biomarker=["pgr", "er"]), "size", by="hormon")
    shown = [p for p in cw.table(result, journal=True)["Corrected interaction p"] if p]
    assert list(map(float, shown)) == pytest.approx(
        result.interaction_p_adjusted.values[:, 0], 0.05
    )
    assert cw.sentence(result).count("interaction p") == 1
    assert "Interaction" in cw.methods(result)


def test_the_methods_say_which_follow_up_was_fitted():
    data = cw.examples.pbc().sel(outcome="death", biomarker=["bili"])
    for options, is_cut in [
        ({}, False),
        ({"horizon": 900}, True),
        ({"horizon": 900, "follow_up": "all"}, False),
    ]:
        text = cw.methods(cw.added_value(data, **options))
        assert ("regression on all follow-up" in text) != is_cut
