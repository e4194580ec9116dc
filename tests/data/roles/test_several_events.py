"""Outcomes whose events, or whose times, are in several columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import concordwidgets as cw

DEATH = cw.TimeToEvent("dtime", "death")


def read(table, role):
    data = cw.dataset(pd.DataFrame(table).assign(x=1.5), ["x"], {"y": role})
    return data["response"].values[:, 0], data["event"].values[:, 0]


def test_mgus_has_the_published_counts_of_progression_and_death():
    # As in the vignette "Multi-state models and competing risks" of R's survival.
    data = cw.examples.mgus2().sel(outcome="progression before death")
    assert np.bincount(data["event"]).tolist() == [409, 115, 860]
    table = cw.examples.table("mgus2")
    assert_array_equal(data["response"], table["ptime"].where(table["pstat"] == 1, table["futime"]))


def test_relapse_or_death_in_rotterdam_either_way():
    table = cw.examples.table("rotterdam")
    relapsed, died = table["recur"] == 1, table["death"] == 1
    late = ~relapsed & died & (table["rtime"] < table["dtime"])
    with pytest.warns(cw.DataWarning, match="43 subjects .* for 'recur' had ended"):
        time, event = read(table, cw.TimeToEvent("rtime", "recur", also=DEATH))
    assert_array_equal(event, relapsed | died)
    assert_array_equal(time, table["dtime"].where(died & ~relapsed, table["rtime"]))
    time, event = read(table, cw.TimeToEvent("rtime", "recur", also=DEATH, late_events="censor"))
    assert_array_equal(event, (relapsed | died) & ~late)
    assert_array_equal(time, table["rtime"])


def test_dates_that_are_filled_in_only_for_those_with_the_event():
    table = {
        "start": ["2020-01-01"] * 5,
        "relapse on": ["2020-01-11", None, None, "2020-01-21", "2020-03-01"],
        "relapse": ["yes", "no", "no", "yes", "yes"],
        "graft on": [None, None, None, None, "2020-01-06"],
        "graft": [0, 0, 0, 0, 1],
        "dtime": ["2020-02-01", "2020-01-31", "2020-01-16", "2020-01-21", "2020-04-01"],
        "death": [1, 1, 0, 1, 0],
    }
    graft = cw.TimeToEvent("graft on", "graft")
    role = cw.TimeToEvent("relapse on", "relapse", "yes", [DEATH, graft], start="start")
    assert_array_equal(read(table, role), [[10, 30, 15, 20, 5], [1, 2, 0, 1, 2]])
    role = cw.TimeToEvent("relapse on", "relapse", "yes", graft, also=DEATH, start="start")
    assert_array_equal(read(table, role), [[10, 30, 15, 20, 5], [1, 1, 0, 1, 2]])


def test_units_are_converted_and_an_unknown_status_is_no_censoring():
    table = {"t": [6, 24, 9], "e": [1, 0, 0], "dtime": [2, 2, 1], "death": [0, 1, None]}
    death = cw.TimeToEvent("dtime", "death", unit="years")
    with pytest.warns(cw.DataWarning, match="'death': subjects with a time but no status"):
        time, event = read(table, cw.TimeToEvent("t", "e", also=death, unit="months"))
    assert_allclose(time, [6, 24, np.nan])
    assert event.tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match="known unit"):
        read(table, cw.TimeToEvent("t", "e", also=death))


def test_a_pattern_passes_over_the_columns_of_a_further_event():
    table = cw.examples.table("mgus2")[["hgb", "ptime", "pstat", "futime", "death"]]
    role = cw.TimeToEvent("ptime", "pstat", competing=cw.TimeToEvent("futime", "death"))
    assert cw.dataset(table, "*", [role])["biomarker"].values.tolist() == ["hgb"]


@pytest.mark.parametrize("columns", [["died", "seen"], ["seen", "died"]])
def test_a_death_is_never_dated_at_the_last_visit(columns):
    table = {
        "died": [30, 45, None, None, None, None],
        "seen": [10, None, 20, 50, 60, 70],
        "state": ["dead", "dead", "dead", "alive", "alive", "graft"],
    }
    with pytest.warns(cw.DataWarning, match="'died': .* no time .*row 2") as caught:
        time, _ = read(table, cw.TimeToEvent(columns, "state", "dead", "graft"))
    assert_array_equal(time, [30, 45, np.nan, 50, 60, 70])
    assert caught[0].message.subjects == [2]


def test_two_sites_columns_are_both_read():
    table = {"a": [1, 2, None, None], "b": [None, None, 3, 4], "e": [1, 0, 1, 0]}
    assert_array_equal(read(table, cw.TimeToEvent(["a", "b"], "e"))[0], [1, 2, 3, 4])


@pytest.mark.parametrize(
    "ends, start",
    [([-0.5, 3, 4, 5], None), (["2019-12-25", "2020-02-01", "2020-03-01", "2020-04-01"], "start")],
)
def test_the_remedy_for_an_impossible_time_works(ends, start):
    table = pd.DataFrame({"t": ends, "e": [0, 1, 0, 1], "x": 1.5, "start": "2020-01-01"})
    role = [cw.TimeToEvent("t", "e", start=start)]
    with pytest.raises(ValueError, match="missing=") as refusal:
        cw.dataset(table, ["x"], role)
    with pytest.warns(cw.DataWarning, match="left out"):
        data = cw.dataset(table, ["x"], role, missing=refusal.value.remedies[-1].value)
    assert data["response"].isnull().values.ravel().tolist() == [True, False, False, False]
