import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.data.roles.guesses import Role
from concordwidgets.widgets.tabs.data.choices import Limit
from concordwidgets.widgets.tabs.data.draft import Draft
from concordwidgets.widgets.tabs.data.files import File
from concordwidgets.widgets.tabs.data.steps import dataset


@pytest.fixture
def draft(tmp_path):
    def draft(table):
        pd.DataFrame(table).to_csv(path := tmp_path / "table.csv", index=False)
        return Draft(File(path))

    return draft


MEASURED = [0.5 + 0.37 * row for row in range(24)]
ZERO_ONE = [0, 1] * 12


def test_suggestions_for_pbc_never_guess_which_code_is_death(draft, pbc):
    pbc_draft = draft(cw.examples.table("pbc"))
    assert set(pbc_draft.having(Role.BIOMARKER)) == set(pbc.biomarker.values)
    assert pbc_draft.having(Role.SUBJECT) == ["id"]
    assert pbc_draft.codes("status") == {0: 232, 1: 25, 2: 161}
    with pytest.raises(ValueError, match="Tick the code of 'status'"):
        dataset(pbc_draft)
    pbc_draft.choices.endpoints[0].name, pbc_draft.choices.endpoints[0].event = "death", [2]
    made = dataset(pbc_draft).run().sel(biomarker=pbc.biomarker)
    assert (cw.concordance(made).c == cw.concordance(pbc).c).all()


def test_each_status_finds_its_own_time(draft):
    endpoints = draft(cw.examples.table("rotterdam")).choices.endpoints
    found = [(each.time, each.status, each.event) for each in endpoints]
    assert found == [("rtime", "recur", [1]), ("dtime", "death", [1])]


@pytest.mark.parametrize(
    ("times", "statuses", "paired"),
    [
        ("OS_months RFS_months", "OS_event RFS_event", ["OS_months", "RFS_months"]),
        ("OS_MONTHS DFS_MONTHS", "DFS_STATUS OS_STATUS", ["DFS_MONTHS", "OS_MONTHS"]),
        ("ptime futime", "pstat death", ["ptime", "futime"]),
        ("days_to_relapse days_to_death", "death relapse", ["days_to_death", "days_to_relapse"]),
        ("OS_months PFS_months", "OS_event RFS_event", ["OS_months", None]),
        ("time_a time_b", "died relapse", [None, None]),
    ],
)
def test_times_are_paired_by_name_or_not_at_all(draft, times, statuses, paired):
    table = dict.fromkeys(["x", *times.split()], MEASURED)
    guessed = draft(table | dict.fromkeys(statuses.split(), ZERO_ONE))
    assert [each.time for each in guessed.choices.endpoints] == paired
    if None in paired:
        with pytest.raises(ValueError, match="Which Time goes with"):
            dataset(guessed)


def test_one_is_not_taken_for_the_event_in_a_column_of_censoring(draft):
    (endpoint,) = draft({"x": MEASURED, "time": MEASURED, "CNSR": ZERO_ONE}).choices.endpoints
    assert endpoint.event == []


def test_flags_find_their_markers(draft):
    flagged = draft(
        {"lead": MEASURED, "lead_below_lod": [1, 1] + [0] * 22, "age": MEASURED}
        | {"age_topcoded": ZERO_ONE, "score": MEASURED}
    )
    assert list(map(vars, flagged.choices.limits)) == [vars(Limit("lead", "lead_below_lod"))]
    flagged.choices.limits[0].limit = 1.0
    flagged.assign(["age"], Role.BIOMARKER)
    second = dataset(flagged).run().isel(subject=1)
    assert second.marker_censoring.values.tolist() == [-1, 1]
    assert second.marker.values.tolist() == [1.0, MEASURED[1]]
    flagged.assign(["lead"], Role.UNUSED)
    assert [limit.marker for limit in flagged.choices.limits] == ["age"]


def test_a_column_with_a_typo_is_not_dropped_and_its_roles_survive_the_mend(draft):
    broken = draft({"crp": ["<0.5", "1.2.3", *MEASURED[2:]], "memory": MEASURED})
    broken.assign(["memory"], Role.OUTCOME)
    with pytest.raises(ValueError, match=r"'crp', row 3 .*'1\.2\.3'"):
        dataset(broken).run()
    mended = draft({"crp": ["<0.5", *MEASURED[1:]], "memory": MEASURED})
    assert mended.adopt(broken.choices) == []
    assert dataset(mended).run().outcome.values.tolist() == ["memory"]


def test_grades_and_dates(draft):
    table = {"x": MEASURED, "grade": ["mild", "bad", "none"] * 8, "seen": ZERO_ONE}
    dated = draft(table | {"first": ["2020-01-01"] * 24, "last": ["2020-01-31"] * 24})
    for name, role in {"grade": Role.OUTCOME, "last": Role.TIME, "seen": Role.STATUS}.items():
        dated.assign([name], role)
    dated.choices.orders["grade"], dated.choices.endpoints[0].start = (
        ["none", "mild", "bad"],
        "first",
    )
    assert dataset(dated).run().response[:3].values.tolist() == [[30, 1], [30, 2], [30, 0]]


def test_what_is_missing_is_named(draft):
    bare = draft({"x": MEASURED, "y": MEASURED})
    with pytest.raises(ValueError, match="what is to be predicted"):
        dataset(bare)
    bare.assign(["y"], Role.TIME)
    with pytest.raises(ValueError, match="'y' needs a column with the role Event status"):
        dataset(bare)
    with pytest.raises(ValueError, match="Only one column"):
        bare.assign(["x", "y"], Role.SUBJECT)


@pytest.mark.parametrize(
    "spelling", ["%d.%m.%Y", "%d.%m.%y", "%Y.%m.%d", "%d/%m/%Y", "%Y-%m-%d", "%d%b%Y", "%B %d, %Y"]
)
def test_dates_are_not_biomarkers(draft, spelling):
    days = pd.date_range("2014-04-30", periods=24, freq="17D")
    table = {"x": MEASURED, "seen": days.strftime(spelling), "end": days.strftime("%Y%m%d")}
    dated = draft(table)
    assert dated.having(Role.BIOMARKER) == ["x"]
    assert [name for name in table if dated.may_hold_dates(name)] == ["seen", "end"]
    for name in ("seen", "end"):
        timed = draft(table | {"died": ZERO_ONE})
        timed.assign([name], Role.TIME), timed.assign(["died"], Role.STATUS)
        with pytest.raises(ValueError, match="holds dates: choose its Start date"):
            dataset(timed)


@pytest.mark.parametrize("word", ["BDL", "not detected", "Undetermined", "OOR <"])
def test_a_marker_that_is_mostly_under_its_limit_is_still_a_marker(draft, word):
    guessed = draft({"x": [word] * 15 + MEASURED[:9], "platelets": [20_000 + x for x in MEASURED]})
    assert guessed.having(Role.BIOMARKER) == ["x", "platelets"]


def test_a_running_number_is_not_a_biomarker(draft):
    table = {"Study no": range(7001, 7025), "x": MEASURED}
    assert draft(table).roles == {"Study no": Role.SUBJECT, "x": Role.BIOMARKER}
    named = draft(table | {"id": [f"p{row}" for row in range(24)]})
    assert (named.having(Role.SUBJECT), named.having(Role.BIOMARKER)) == (["id"], ["x"])


def test_a_gdc_file_counts_each_case_once_with_both_its_times(draft):
    cases = pd.DataFrame(
        {
            "cases.case_id": [f"u{row}" for row in range(24)],
            "cases.submitter_id": [f"s{row}" for row in range(24)],
            "size": MEASURED,
            "demographic.days_to_birth": [-20_000 - 7 * row for row in range(24)],
            "demographic.vital_status": ["Alive", "Dead"] * 12,
            "demographic.days_to_death": [500 + row if row % 2 else None for row in range(24)],
            "diagnoses.days_to_last_follow_up": [100 + 3 * row for row in range(24)],
            "diagnoses.progression_or_recurrence": "not reported",
        }
    )
    rows = cases.merge(pd.Series(list("abcde"), name="treatments.type"), how="cross")
    guessed = draft(rows.assign(**{"treatments.treatment_id": [f"t{x}" for x in rows.index]}))
    assert guessed.having(Role.SUBJECT) == ["cases.submitter_id"]
    (endpoint,) = guessed.choices.endpoints
    endpoint.event = ["Dead"]
    with pytest.warns(cw.DataWarning, match="counts once"):
        data = dataset(guessed).run()
    assert data.sizes["subject"] == 24 and data["response"][:2, 0].values.tolist() == [100, 501]


def test_statuses_in_words_without_a_time_leave_a_cbioportal_outcome_alone(draft):
    table = {"x": MEASURED, "DAYS_LAST_FOLLOWUP": MEASURED, "CANCER_STATUS": ["Free", "Not"] * 12}
    guessed = draft(table | {"OS_STATUS": ["0:LIVING", "1:DECEASED"] * 12, "OS_MONTHS": MEASURED})
    assert [(x.time, x.status) for x in guessed.choices.endpoints] == [("OS_MONTHS", "OS_STATUS")]
    assert guessed.having(Role.COVARIATE) == ["DAYS_LAST_FOLLOWUP", "CANCER_STATUS"]


def test_words_for_no_value_are_missing_and_are_no_codes(draft):
    guessed = draft({"x": MEASURED, "stage": ["I", "II", "[Not Available]"] * 8})
    assert guessed.codes("stage") == {"I": 8, "II": 8} and guessed.missing["stage"] == 8
