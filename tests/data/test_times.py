import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import concordwidgets as cw
from concordwidgets.data.layout import covariate_names, entry_times, validate
from concordwidgets.data.times import in_own_unit, time_units


@pytest.mark.parametrize(
    "time, unit, expected",
    [
        ("5 years", "days", 1826.25),
        ("5 Years", "months", 60),
        ("18mo", "years", 1.5),
        ("1,400 days", "weeks", 200),
        ("2.2 y", "years", 2.2),
        ("30", "", 30),
        (np.float32(2.2), "", 2.2),
    ],
)
def test_a_time_in_the_outcomes_own_unit(time, unit, expected):
    assert in_own_unit(time, unit, "death") == expected


def test_a_time_that_cannot_be_placed():
    with pytest.raises(ValueError, match="unit of time of 'death' is not known.*unit='days'"):
        in_own_unit("5 years", "", "death")
    for time in ("5 m", "1,5 years", "-1 year", "soon"):
        with pytest.raises(ValueError, match="is not a time"):
            in_own_unit(time, "days", "death")


def test_outcomes_keep_their_unit(build, study):
    born = pd.Timestamp("2000-01-01")
    lasted = pd.to_timedelta(study["time"], "D")
    outcomes = [
        cw.TimeToEvent("time", "status"),
        cw.TimeToEvent("time", "status", unit="months"),
        cw.TimeToEvent("lasted", "status"),
        cw.TimeToEvent("end", "status", start="born", unit="weeks"),
        "time",
    ]
    cells = {"lasted": lasted, "born": born, "end": born + lasted}
    data = build(cells, outcomes=dict(zip("abcde", outcomes, strict=True)))
    assert time_units(data) == ["", "months", "days", "weeks", ""]
    assert_array_equal(data["response"][1], [1300, 1300, 1300, 1300 / 7, 1300])
    assert time_units(data.drop_vars("time_unit")) == [""] * 5 and "entry_time" not in data
    assert time_units(cw.examples.mgus2().sel(outcome="death")) == ["months"]


def test_delayed_entry(build):
    entry = [0, 1000, 7.5, 1, 2, 3]
    outcomes = {"late": cw.TimeToEvent("time", "status", entry="entry"), "score": "bili"}
    data = build({"entry": entry}, outcomes=outcomes)
    late, score = entry_times(data)
    assert list(late) == entry and score is None
    one = data.sel(outcome="late")
    assert covariate_names(one) == ["site"] and list(entry_times(validate(one))[0]) == entry
    with pytest.raises(
        ValueError, match=r"row 0 .*5 is an entry at or after the exit.*row 3 \(9\)"
    ):
        build({"entry": [5, 0, 0, 9, 0, 0]}, outcomes=outcomes)
    with pytest.raises(ValueError, match="entry at or after the exit, for subjects 12, 13"):
        validate(data.assign(response=data["response"].clip(max=6)))
    with pytest.warns(cw.DataWarning, match="no entry time are left out"):
        assert np.isnan(build({"entry": [None, *entry[1:]]}, outcomes=outcomes)["response"][0, 0])


def test_age_as_the_time_scale_from_three_dates(build):
    dates = {"born": "02/01/1950", "joined": "02/01/2010", "left": "31/12/2019"}
    role = cw.TimeToEvent("left", "status", start="born", entry="joined", unit="years")
    data = build(dates, outcomes=[role])
    assert_allclose([data["entry_time"][0, 0], data["response"][0, 0]], [60, 70], atol=0.01)
