"""Each form of the Data tab gives the dataset that the same call from Python gives."""

import pytest
import xarray as xr

import concordwidgets as cw
from tests.widgets.pointing import assign, choose, control, press, rest, tick, upload

MARKERS, COVARIATES = ["crp", "il6", "tnf"], ["age", "site", "weight"]
DEATH = {"status": cw.TimeToEvent("os_months", "status", [2], unit="months")}


def made(panel):
    press(panel, "Use these roles")
    assert panel.building_status.shown is None
    return panel.state.data


def test_classes_categories_and_the_yes_of_two_values(panel, cohort):
    upload(panel, table := cohort().assign(response=[1, 2, 2] * 40))
    tick(panel, "Event", "2")
    choose(panel, "Yes, in response", "1 (n = 40)")
    tick(panel, "Codes that are categories", "site")
    press(panel, "Cut a number into classes")
    choose(panel, "Number", "age")
    control(panel, "Cut at").value = "65, 50,5"
    covariates = {"age": "age", "site": cw.Categories("site"), "weight": "weight"}
    expected = cw.dataset(
        table,
        MARKERS,
        DEATH | {"response": cw.Ordered("response", [2, 1])},
        covariates | {"age class": cw.Classes("age", [50.5, 65])},
        "id",
    )
    xr.testing.assert_identical(made(panel), expected)
    assert "os_months; status = 2" in panel.summary.html


def test_a_survey_with_a_subsample_and_delayed_entry(panel, cohort):
    table = cohort().assign(psu=[1] * 60 + [2] * 60, wtsub=lambda t: 2 * t.weight, entered=0.5)
    upload(panel, table)
    tick(panel, "Event", "2")
    assign(panel, "Not used", "psu", "entered")
    choose(panel, "Entry time", "entered")
    choose(panel, "Unit", "years")
    press(panel, "Add a survey design")
    press(panel, "Add subsample weights")
    for label, name in {
        "Survey weights": "weight",
        "Survey strata": "site",
        "Sampling units": "psu",
        "Subsample weights": "wtsub",
    }.items():
        choose(panel, label, name)
    tick(panel, "For the markers", "tnf")
    death = {"status": cw.TimeToEvent("os_months", "status", [2], entry="entered", unit="years")}
    survey = cw.Survey("weight", "site", "psu", {"tnf": "wtsub"})
    expected = cw.dataset(table, MARKERS, death, COVARIATES, "id", survey=survey)
    xr.testing.assert_identical(made(panel), expected)


def test_follow_up_from_two_dates_takes_one_press(panel, cohort):
    dates = {"enrolled": "2020-01-01", "last_seen": "2020-01-31", "died": [0, 1] * 60}
    upload(panel, cohort()[MARKERS].assign(**dates))
    press(panel, "Add follow-up from two dates")
    assert (made(panel).response == 30).all() and made(panel).event.sum() == 60


def test_a_time_that_is_split_over_two_columns(panel, cohort):
    table = cohort()
    died = table.status == 2
    split = {"days_to_death": table.os_months[died], "days_to_visit": table.os_months[~died]}
    upload(panel, table.drop(columns="os_months").assign(**split))
    choose(panel, "Time", "days_to_death")
    choose(panel, "Or else", "days_to_visit")
    tick(panel, "Event", "2")
    assert made(panel).response.values.ravel().tolist() == table.os_months.tolist()


@pytest.mark.parametrize(
    "layout", ["each subject, or a vendor's file", "each measurement", "each marker"]
)
def test_an_assay_file_is_joined_and_saved(panel, explore, cohort, layout):
    table = cohort()
    assays = table[["id", *MARKERS]].iloc[::-1]
    if layout == "each measurement":
        assays = assays.melt("id", var_name="Assay", value_name="NPX").rename(
            columns={"id": "SampleID"}
        )
    elif layout == "each marker":
        assays = assays.set_index("id").T.reset_index(names="protein")
    upload(panel, table.drop(columns=MARKERS))
    tick(panel, "Event", "2")
    upload(panel, assays, "assays.csv", panel.assay_upload)
    choose(panel, "One row for", layout)
    rest(panel)
    expected = cw.dataset(table, MARKERS, DEATH, COVARIATES, "id")
    xr.testing.assert_identical(made(panel), expected)

    app = explore().widget.panels["Data"]
    upload(app, bytes(panel.loader.snapshot()), "analysis.json")
    upload(app, table.drop(columns=MARKERS))
    assert "Now open assays.csv" in app.notice.html
    upload(app, assays, "assays.csv", app.assay_upload)
    xr.testing.assert_identical(app.state.data, expected)

    press(panel, "Remove the assay file")
    assert not set(MARKERS) & set(panel.draft.roles)


@pytest.mark.parametrize(
    ("typed", "codes"),
    [
        ("-7, -8;-9,-1 9,9", ["-7", "-8", "-9", "-1", "9,9"]),
        ("""can't, "don't know" 'not done'""", ["can't", "don't know", "not done"]),
        ("'not done", []),
    ],
)
def test_codes_for_no_value_as_people_type_them(panel, cohort, typed, codes):
    upload(panel, cohort())
    press(panel, "Add a code for no value")
    field = control(panel, "Codes")
    field.value = typed
    assert panel.draft.choices.codes[0].values == codes
    assert ("is not closed" in field.description) == (not codes)
    field.value += " 0"  # What it then shows means the same.
    assert panel.draft.choices.codes[0].values == [*codes, "0"]


def test_subsample_weights_are_never_dropped_in_silence(panel, cohort):
    def refusal():
        press(panel, "Use these roles")
        assert panel.state.data is None
        return panel.building_status.shown["message"]

    upload(panel, table := cohort().assign(wtsub=2.5))
    tick(panel, "Event", "2")
    press(panel, "Add a survey design")
    press(panel, "Add subsample weights")
    choose(panel, "Survey weights", "weight")
    choose(panel, "Subsample weights", "wtsub")
    assert "tick the markers" in refusal()
    tick(panel, "For the markers", "tnf")
    assign(panel, "Not used", "tnf")
    assert "tick the markers" in refusal()
    tick(panel, "For the markers", "il6")
    press(panel, "Add subsample weights")
    choose(panel, "Subsample weights", "age", place=1)
    control(panel, "For the markers", 1).index = [1]
    assert "'il6' has more than one subsample" in refusal()
    control(panel, "For the markers", 1).index = [0]
    upload(panel, table.drop(columns="weight"))
    assert "need a survey design" in refusal()
