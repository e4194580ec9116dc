import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import concordwidgets as cw

WORDS = ["Dead", "alive", "dead ", "DEAD.", "transplant", "Alive"]


@pytest.fixture
def events(build):
    def events(status, **codes):
        data = build({"status": status}, outcomes=[cw.TimeToEvent("time", "status", **codes)])
        return data["event"].values[:, 0].tolist()

    return events


@pytest.mark.parametrize("codes", [[0, 1], [False, True], ["FALSE", "true"], ["0", "1.0"]])
def test_zero_one_and_true_false_need_no_event(events, codes):
    assert events(codes * 3) == [0, 1] * 3


@pytest.mark.parametrize(
    "status, counts",
    [
        ([0, 1, 2, 2, 0, 0], r"0 \(3\), 1 \(1\), 2 \(2\)"),
        ([1, 2] * 3, r"1 \(3\), 2 \(3\)"),
        (["yes", "no"] * 3, r"'no' \(3\), 'yes' \(3\)"),
        (WORDS, r"'alive' \(2\), 'Dead' \(3\), 'transplant' \(1\)"),
    ],
)
def test_other_codes_are_listed_with_their_counts(events, status, counts):
    with pytest.raises(ValueError, match=f"{counts}.*event="):
        events(status)
    with pytest.raises(ValueError, match=f"event code 7 occurs nowhere.*{counts}"):
        events(status, event=7)


def test_an_absent_event_is_allowed_only_in_a_zero_one_column(events):
    assert events([0] * 6, event=1) == [0] * 6
    with pytest.warns(cw.DataWarning, match="event code 2 occurs nowhere"):
        assert events([0, 1] * 3, event=2) == [0] * 6


def test_several_and_competing_codes(events, build):
    assert events([0, 1, 2, 3, 2, 0], event=[2, "3"], competing=1) == [0, 2, 1, 1, 1, 0]
    assert events(WORDS, event="dead", competing="Transplant") == [1, 0, 1, 1, 2, 0]
    assert events([0, 1] * 3, event=0) == [1, 0] * 3
    with pytest.raises(ValueError, match="two meanings"):
        events([0, 1, 2] * 2, event=2, competing=[1, 2])
    death = cw.examples.pbc().sel(outcome="death")
    assert (death["event_codes"].item(), death["censored_codes"].item()) == ("[2]", "[0, 1]")


def test_a_stray_status_word_is_no_silent_censoring(events):
    with pytest.raises(ValueError, match="row 2 .*'daed' is much like the code of an event"):
        events(["dead", "alive", "daed"] * 2, event="dead")
    with pytest.warns(cw.DataWarning, match=r"'alive' \(2\), 'deceased' \(2\) count as censor"):
        events(["dead", "alive", "deceased"] * 2, event="dead")
    assert events(WORDS, event="dead", censored=["alive", "transplant"]) == [1, 0, 1, 1, 0, 0]
    with pytest.raises(ValueError, match="'transplant' is none of the codes"):
        events(WORDS, event="dead", censored="alive")


def test_a_column_named_for_censoring_is_questioned(build):
    with pytest.warns(cw.DataWarning, match="the name suggests a censoring"):
        build({"CNSR": [0, 1] * 3}, outcomes=[cw.TimeToEvent("time", "CNSR")])


def test_half_an_outcome_is_reported_and_left_out(build):
    with pytest.warns(cw.DataWarning, match=r"a time but no status .*\(row 1\)") as caught:
        data = build({"status": [1, None, 1, 1, 0, 0]})
    assert caught[0].message.subjects == [12] and caught[0].filename.endswith("conftest.py")
    assert_array_equal(data["response"].values[:, 0], [5, np.nan, 8, 2, 9, 4])
    with pytest.warns(cw.DataWarning, match="a status but no time"):
        build({"time": [None, 1, 2, 3, 4, 5]})


def test_losing_every_censored_subject_is_an_error(events, build):
    with pytest.raises(ValueError, match="no subject is censored.*censored=''"):
        events([1, None] * 3)
    assert events([1, None] * 3, censored="") == [1, 0] * 3
    with pytest.raises(ValueError, match="needs the end of follow-up"):
        build({"time": [5, None, 8, 2, None, None]})


def test_negative_times_name_their_rows(build):
    with pytest.raises(ValueError, match=r"row 1 \(subject 12\): -3 is a negative.*row 4 \(-1\)"):
        build({"time": [0, -3, 8, 2, -1, 4]})


START = pd.Series(pd.to_datetime(["2020-01-31", "2020-02-01", "2019-12-05"] * 2))
DAYS = [0, 29, 400, 1, 366, 45]
END = START + pd.to_timedelta(DAYS, "D")


@pytest.fixture
def follow_up(build):
    def follow_up(start, end, **options):
        role = cw.TimeToEvent("end", "status", start="start", **options)
        return build({"start": start, "end": end}, outcomes=[role])["response"].values[:, 0]

    return follow_up


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d%b%Y"]
    + ["%Y%m%d", "%d/%m/%Y 00:00", "%Y-%m-%dT00:00:00Z", "%Y.%m.%d"],
)
def test_spellings_of_dates(follow_up, form):
    assert_array_equal(follow_up(START.dt.strftime(form), END.dt.strftime(form)), DAYS)
    assert_array_equal(follow_up(START.dt.strftime(form), END), DAYS)


def test_dates_as_dates_numbers_and_durations(follow_up, build):
    assert_allclose(follow_up(START, END.dt.date, unit="years"), np.divide(DAYS, 365.25))
    compact = [each.dt.strftime("%Y%m%d").astype(int) for each in (START, END)]
    assert_array_equal(follow_up(*compact), DAYS)
    assert_array_equal(follow_up(43000, np.add(DAYS, 43000)), DAYS)
    assert_array_equal(build({"time": END - START})["response"].values[:, 0], DAYS)
    with pytest.raises(ValueError, match="43000 is a day number among dates"):
        follow_up(43000, END)
    for dates in (END, END.astype(str), compact[1]):
        with pytest.raises(ValueError, match="is a date.*start="):
            build({"time": dates})


def test_day_or_month_first_is_never_guessed(follow_up):
    with pytest.raises(ValueError, match="'01/02/2024' is ambiguous.*dayfirst="):
        follow_up("01/02/2024", "01/03/2024")
    assert follow_up("01/02/2024", "01/03/2024", dayfirst=True)[0] == 29
    assert follow_up("01/02/2024", "01/03/2024", dayfirst=False)[0] == 1
    with pytest.raises(ValueError, match="'03/14/2024' has no such month"):
        follow_up("13/02/2024", "03/14/2024")
    with pytest.raises(ValueError, match="'24/01/31' is ambiguous"):
        follow_up("24/01/31", "24/02/28")


@pytest.mark.parametrize("end", ["2024-03", "March 2024", "2024", "2024/31/01", "2023-02-30", "x"])
def test_part_of_a_date_is_not_filled_in(follow_up, end):
    with pytest.raises(ValueError, match="'end', row 0 .* is not a whole date"):
        follow_up("2020-01-01", end)


def test_an_end_before_the_start(follow_up):
    with pytest.raises(ValueError, match="is before the start date in 'start'"):
        follow_up(END, START)


def with_statuses(statuses, event, labels=None):
    table = pd.DataFrame({"x": [1, 2, 3], "time": [4, 5, 6], "status": statuses})
    table.attrs["value_labels"] = {"status": labels or {}}
    return cw.dataset(table, ["x"], [cw.TimeToEvent("time", "status", event)])


@pytest.mark.parametrize("event, other", [("yes", "Y"), (1, "yes"), ("yes", "1")])
def test_another_way_to_write_yes_is_not_a_censoring(event, other):
    with pytest.raises(ValueError, match="row 2.*much like the code of an event"):
        with_statuses([str(event), "no", other], event)


@pytest.mark.parametrize("code, labels", [(-999, None), (9, {9: "Unknown"})])
def test_a_status_that_looks_missing_is_not_silently_a_censoring(code, labels):
    with pytest.raises(ValueError, match=f"{code} would count as a censoring.*missing=.*censored="):
        with_statuses([1, 0, code], 1, labels)
