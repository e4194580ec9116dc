from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import concordwidgets as cw


def days(start, end, real=None, **options):
    table = pd.DataFrame({"start": start, "end": end}).assign(x=1, status=1)
    role = cw.TimeToEvent("end", "status", start=None if start is None else "start", **options)
    return cw.dataset(table, ["x"], [role], not_missing=real)["response"].values[:, 0].tolist()


@pytest.mark.parametrize(
    "start, end, expected",
    [
        ("01-Jan-1974", "01-Jan-76", 730),
        ("01JAN74", "01JAN76", 730),
        ("01JAN74:00:00:00", "01JAN1976:12:00:00", 730.5),
        ("31-Dec-99", "01-Mar-00", 61),
        ("Jan 5, 98", "Jan 5, 01", 1096),
        ("25-Jan-05", "02-Feb-05", 8),  # with the year first it would end before it starts
        ("98-Jan-05", "99-Jan-06", 366),
    ],
)
def test_two_digit_years_owe_nothing_to_the_clock(start, end, expected):
    assert days([start], [end]) == [expected]


def test_two_digit_years_that_leave_it_open():
    with pytest.raises(ValueError, match="'19-Jan-05' is ambiguous.*dayfirst="):
        days(["19-Jan-05"], ["20-Mar-07"])
    assert days(["19-Jan-05"], ["20-Mar-07"], dayfirst=True) == [790]
    assert days(["19-Jan-05"], ["20-Mar-07"], dayfirst=False) == [427]
    with pytest.raises(ValueError, match="four digits"):
        days(["01-Jan-45"], ["01-Jan-44"])


def test_stand_ins_for_no_date():
    start, end = ["2010-01-01", "2011-05-06"], ["2015-01-01", "2016-01-01"]
    for date in ("1900-01-01", "1899-12-30", "1970-01-01", "0001-01-01"):
        with pytest.raises(ValueError, match=f"'start', row 0: '{date}' looks like a stand-in"):
            days([date, start[1]], end)
    for date in ("9999-12-31", "2099-12-31"):
        with pytest.raises(ValueError, match=f"'end', row 1: .*missing={{'end': \\['{date}'\\]"):
            days(start, [end[0], date])
    assert days(["1970-01-01", start[1]], end, real=["1970-01-01"])[0] == 16436
    assert days(["1900-01-01", "1903-04-05"], ["1995-01-01"] * 2)[0] == 34698


@pytest.mark.parametrize(
    "cells",
    [
        ["12:00", "36:00:00", "240:00"],
        ["0 days 12:00:00", "1 day, 12:00:00", "10 days"],
        [time(12), timedelta(hours=36), timedelta(10)],
        pd.array([timedelta(x) for x in (0.5, 1.5, 10)], "duration[s][pyarrow]"),
    ],
)
def test_durations(cells):
    assert_allclose(days(None, cells, unit="hours"), [12, 36, 240])


def test_a_time_in_two_columns(build):
    nan = np.nan
    cells = {"died": [5, nan, 8, 2, nan, nan], "seen": [3, 1300, nan, nan, 9, 4]}
    data = build(
        cells, outcomes={"death": cw.TimeToEvent(["died", "seen"], "status")}, biomarkers="*"
    )
    assert data["response"].equals(build()["response"]) and "seen" not in data["biomarker"]
    with pytest.warns(cw.DataWarning, match="2 of these 2 had the event.*another column"):
        build(cells, outcomes=[cw.TimeToEvent("seen", "status")])
    with pytest.raises(ValueError, match="3 of the 3 subjects with the event"):
        build({"time": [nan, 1, nan, nan, 2, 3]})
