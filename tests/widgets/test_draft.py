import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.widgets.tabs.data import draft as roles
from concordwidgets.widgets.tabs.data.draft import Draft, Limit


@pytest.fixture
def draft(tmp_path):
    def draft(table):
        pd.DataFrame(table).to_csv(path := tmp_path / "table.csv", index=False)
        return Draft(str(path), {})

    return draft


MEASURED = [0.5 + 0.37 * row for row in range(24)]
ZERO_ONE = [0, 1] * 12


def test_suggestions_for_pbc_never_guess_which_code_is_death(draft, pbc):
    pbc_draft = draft(cw.examples.table("pbc"))
    assert set(pbc_draft.having(roles.BIOMARKER)) == set(pbc.biomarker.values)
    assert pbc_draft.having(roles.SUBJECT) == ["id"]
    assert pbc_draft.codes("status") == {0: 232, 1: 25, 2: 161}
    with pytest.raises(ValueError, match="Tick the code of 'status'"):
        pbc_draft.step()
    pbc_draft.endpoints[0].name, pbc_draft.endpoints[0].event = "death", [2]
    made = pbc_draft.step().run().sel(biomarker=pbc.biomarker)
    assert (cw.concordance(made).c == cw.concordance(pbc).c).all()


def test_each_status_finds_its_own_time(draft):
    endpoints = draft(cw.examples.table("rotterdam")).endpoints
    found = [(each.time, each.status, each.event) for each in endpoints]
    assert found == [("rtime", "recur", [1]), ("dtime", "death", [1])]


def test_one_is_not_taken_for_the_event_in_a_column_of_censoring(draft):
    (endpoint,) = draft({"x": MEASURED, "time": MEASURED, "CNSR": ZERO_ONE}).endpoints
    assert endpoint.event == []


def test_flags_find_their_markers(draft):
    flagged = draft(
        {"lead": MEASURED, "lead_below_lod": [1, 1] + [0] * 22, "age": MEASURED}
        | {"age_topcoded": ZERO_ONE, "score": MEASURED}
    )
    assert flagged.limits == [Limit("lead", "lead_below_lod")]
    flagged.limits[0].limit = 1.0
    flagged.assign(["age"], roles.BIOMARKER)
    second = flagged.step().run().isel(subject=1)
    assert second.marker_censoring.values.tolist() == [-1, 1]
    assert second.marker.values.tolist() == [1.0, MEASURED[1]]
    flagged.assign(["lead"], roles.UNUSED)
    assert [limit.marker for limit in flagged.limits] == ["age"]


def test_a_column_with_a_typo_is_not_dropped_and_its_roles_survive_the_mend(draft):
    broken = draft({"crp": ["<0.5", "1.2.3", *MEASURED[2:]], "memory": MEASURED})
    broken.assign(["memory"], roles.OUTCOME)
    with pytest.raises(ValueError, match=r"'crp', row 3 .*'1\.2\.3'"):
        broken.step().run()
    mended = draft({"crp": ["<0.5", *MEASURED[1:]], "memory": MEASURED}).adopt(broken)
    assert mended.step().run().outcome.values.tolist() == ["memory"]


def test_grades_and_dates(draft):
    table = {"x": MEASURED, "grade": ["mild", "bad", "none"] * 8, "seen": ZERO_ONE}
    dated = draft(table | {"first": ["2020-01-01"] * 24, "last": ["2020-01-31"] * 24})
    for name, role in {"grade": roles.OUTCOME, "last": roles.TIME, "seen": roles.STATUS}.items():
        dated.assign([name], role)
    dated.orders["grade"], dated.endpoints[0].start = ["none", "mild", "bad"], "first"
    assert dated.step().run().response[:3].values.tolist() == [[30, 1], [30, 2], [30, 0]]


def test_what_is_missing_is_named(draft):
    bare = draft({"x": MEASURED, "y": MEASURED})
    with pytest.raises(ValueError, match="what is to be predicted"):
        bare.step()
    bare.assign(["y"], roles.TIME)
    with pytest.raises(ValueError, match="'y' needs a column with the role Event status"):
        bare.step()
    with pytest.raises(ValueError, match="Only one column"):
        bare.assign(["x", "y"], roles.SUBJECT)


@pytest.mark.parametrize("spelling", ["%d.%m.%Y", "%d.%m.%y", "%Y.%m.%d", "%d/%m/%Y", "%Y-%m-%d"])
def test_dates_are_not_biomarkers(draft, spelling):
    days = pd.date_range("2014-04-30", periods=24, freq="17D")
    table = {"x": MEASURED, "seen": days.strftime(spelling), "end": days.strftime("%Y%m%d")}
    dated = draft(table)
    assert dated.having(roles.BIOMARKER) == ["x"]
    assert [name for name in table if dated.may_hold_dates(name)] == ["seen", "end"]
    for name in ("seen", "end"):
        timed = draft(table | {"died": ZERO_ONE})
        timed.assign([name], roles.TIME), timed.assign(["died"], roles.STATUS)
        with pytest.raises(ValueError, match="holds dates: choose its Start date"):
            timed.step()


def test_a_running_number_is_not_a_biomarker(draft):
    table = {"Study no": range(7001, 7025), "x": MEASURED}
    assert draft(table).roles == {"Study no": roles.SUBJECT, "x": roles.BIOMARKER}
    named = draft(table | {"id": [f"p{row}" for row in range(24)]})
    assert (named.having(roles.SUBJECT), named.having(roles.BIOMARKER)) == (["id"], ["x"])
