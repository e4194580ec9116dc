import pytest

import concordwidgets as cw


def test_a_clear_difference_has_one_verdict_and_the_sign_of_its_table(pbc):
    result = cw.compare(pbc.sel(biomarker=["bili", "albumin"], outcome="death"))
    verdict = "bili predicts death (over all follow-up to 13.1 years) better than albumin: C is "
    assert cw.sentence(result) == (
        f"{verdict}0.761 against 0.643 in the 418 subjects with both, a difference of 0.119 "
        "(95% CI 0.063 to 0.174; p < 0.001)."
    )
    turned = result.sortby("biomarker")
    assert cw.table(turned, journal=True)["Difference (95% CI)"][0] == "-0.119 (-0.174 to -0.063)"
    assert (
        cw.sentence(turned)
        == cw.sentence(result, "albumin", "bili")
        == (
            f"{verdict}0.643 for albumin against 0.761 for bili in the 418 subjects with both, a "
            "difference of -0.119 (95% CI -0.174 to -0.063; p < 0.001)."
        )
    )


def test_the_verdict_rests_on_the_corrected_p_value():
    result = cw.compare(cw.examples.pbc())
    cell = result.sel(biomarker="bili", versus="copper", outcome="death")
    assert cell["p"] < 0.05 < cell["p_adjusted"]
    text = cw.sentence(cell)
    assert text.startswith("The lead of bili over copper for death")
    assert "is not significant once every comparison is allowed for" in text
    assert cw.sentence(result, "chol", "trig", "death").startswith("The data do not show whether")
    assert "uncorrected 95% CI" in text
    assert "after Holm correction for 72 tests" in text


def test_a_marker_in_the_wrong_direction_is_not_called_a_worse_predictor(pbc):
    text = cw.sentence(cw.compare(pbc, direction=1), "bili", "albumin", "death")
    assert text.startswith("In the directions used, albumin has a higher C for death")
    assert text.endswith("The data run against the direction used for bili.")


def test_it_names_the_group_and_the_horizon(pbc):
    result = cw.compare(pbc, by="edema", horizon=[1000, 2000])
    assert "death (edema = 0, up to 2,000 days)" in cw.sentence(
        result, "bili", "chol", "death", group=0, horizon=2000
    )
    assert "stage (edema = 0) " in cw.sentence(
        result, "bili", "chol", "stage", group=0, horizon=2000
    )


def test_a_pair_without_a_test_says_why(pbc):
    text = cw.sentence(cw.compare(pbc, horizon=1), "bili", "chol", "death")
    assert "could not be tested" in text
    assert text.endswith("no comparable pair.")


def test_it_asks_for_what_is_ambiguous(compared):
    with pytest.raises(ValueError, match="outcome=, from 'death' and 'stage'"):
        cw.sentence(compared, "bili", "chol")
    with pytest.raises(ValueError, match="no versus 'Chol'"):
        cw.sentence(compared, "bili", "Chol", "death")


def test_a_pair_that_may_end_sooner_does_not_claim_its_first_markers_horizon():
    result = cw.compare(cw.examples.pbc(), censoring_by="sex")
    assert "(up to 3,820 days)" in cw.sentence(result, "bili", "platelet", "death")
    assert "(up to 3,820 days)" in cw.sentence(result, "platelet", "bili", "death")
    assert "(up to 4,079 days)" in cw.sentence(result, "bili", "albumin", "death")


@pytest.mark.parametrize(
    ("options", "outcome"),
    [({"measure": "auc", "horizon": 1826}, "stage"), ({"horizon": 10}, "death")],
)
def test_an_untested_pair_gives_the_reason_why_its_marker_has_no_estimate(pbc, options, outcome):
    result = cw.compare(pbc, **options).sel(outcome=[outcome])
    reason = result["note"].sel(biomarker="bili").item()
    assert reason[1:] in cw.sentence(result, "bili", "albumin")
    assert set(cw.table(result, "pairs")["note"]) == {reason}
