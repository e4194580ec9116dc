"""Each form of the Data tab gives the dataset that the same call from Python gives."""

import numpy as np
import pytest
import xarray as xr

import concordwidgets as cw
from tests.data.readers.test_several_tables import BEADS
from tests.data.readers.test_vendors import written
from tests.widgets.pointing import answer, assign, choose, control, press, rest, tick, upload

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
    xr.testing.assert_equal(made(panel), expected)
    assert "joined on &#x27;id&#x27; of the clinical table" in panel.summary.html

    app = explore().widget.panels["Data"]
    upload(app, bytes(panel.loader.snapshot()), "analysis.json")
    upload(app, table.drop(columns=MARKERS))
    assert "Now open assays.csv" in app.notice.html
    upload(app, assays, "assays.csv", app.assay_upload)
    xr.testing.assert_identical(app.state.data, panel.state.data)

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


def test_labels_units_and_edited_categories_are_used_and_saved(panel, explore, cohort):
    upload(panel, table := cohort())
    tick(panel, "Event", "2")
    press(panel, "Add a label or unit")
    choose(panel, "Variable", "status")
    control(panel, "Label").value = "Death from any cause"
    control(panel, "Name").value = "death"
    press(panel, "Add a label or unit")
    choose(panel, "Variable", "crp", 1)
    control(panel, "Its unit", 1).value = "mg/L"
    press(panel, "Edit categories")
    choose(panel, "Covariate", "site")
    for code in (1, 2):
        control(panel, f"Name for {code}").value = "North"
    tick(panel, "Put first", "6")
    site = cw.Categories("site", {6: "6", 1: "North", 2: "North", 3: "3", 4: "4", 5: "5"})
    expected = cw.dataset(
        table,
        MARKERS,
        {"death": DEATH["status"]},
        ["age", site, "weight"],
        "id",
        labels={"death": "Death from any cause"},
        units={"crp": "mg/L"},
    )
    xr.testing.assert_identical(made(panel), expected)
    assert "crp (mg/L)" in panel.summary.html
    app = explore().widget.panels["Data"]
    upload(app, bytes(panel.loader.snapshot()), "analysis.json")
    upload(app, table)
    xr.testing.assert_identical(app.state.data, expected)


def test_another_outcomes_event_competes_or_counts(panel):
    upload(panel, cw.examples.table("mgus2"))
    choose(panel, "Time", "ptime")
    choose(panel, "Time", "futime", 1)
    tick(panel, "Competing outcome", "death")
    assert np.bincount(made(panel).event[:, 0]).tolist() == [409, 115, 860]
    tick(panel, "Competing outcome")
    tick(panel, "Counts too", "death")
    control(panel, "Name", 1).value = "any death"
    assert np.bincount(made(panel).event[:, 0]).tolist() == [409, 975]
    press(panel, "Remove", 1)
    press(panel, "Use these roles")
    assert "'any death', which was removed" in panel.building_status.shown["message"]


def test_a_sample_id_that_both_files_name_needs_no_question(panel, cohort):
    table = cohort().assign(id=range(1, 121), SampleID=range(120, 0, -1))
    upload(panel, table.drop(columns=MARKERS).rename(columns={"id": "patient_id"}))
    tick(panel, "Event", "2")
    upload(panel, table[["SampleID", *MARKERS]], "assays.csv", panel.assay_upload)
    assert (made(panel).marker.values == table[MARKERS].to_numpy()).all()


def test_questions_about_a_join_are_answered_by_a_press(panel, cohort):
    table = cohort().assign(id=range(1, 121), tube=range(120, 0, -1))
    upload(panel, table.drop(columns=MARKERS))
    tick(panel, "Event", "2")
    assign(panel, "Not used", "tube")
    assays = table[["tube", *MARKERS]].rename(columns={"tube": "SampleID"})
    upload(panel, assays.iloc[[*range(120), 0]], "assays.csv", panel.assay_upload)
    answer(panel, "Join on 'tube'")
    press(panel, "Use these roles")
    answer(panel, "mean")
    assert (made(panel).marker.values == table[MARKERS].to_numpy()).all()


@pytest.mark.parametrize("name", ["plate.txt", "plate.xlsx"])
def test_the_blocks_of_a_file_are_in_the_menu_of_sheets(panel, tmp_path, name):
    upload(panel, written(tmp_path / name, BEADS).read_bytes(), name)
    choose(panel, "Sheet", "Result")
    rest(panel)
    assert panel.draft.table["IL6"].tolist() == [0.25, 0.5, 0.75, 1]
