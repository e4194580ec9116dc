import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import concordwidgets as cw

WRITE = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}
SPSS_1960 = 11_903_760_000


def displayed(tmp_path, suffix, display, numbers):
    path = str(tmp_path / f"a.{suffix}")
    WRITE[suffix](pd.DataFrame({"t": numbers, "x": 1.5}), path, variable_format={"t": display})
    return cw.read_table(path)["t"]


@pytest.mark.parametrize(
    "suffix, display, number",
    [
        ("dta", "%td", 21_915),
        ("dta", "%tdDD/NN/CCYY", 21_915),
        ("dta", "%dD_m_Y", 21_915),
        ("dta", "%tm", 720),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 21_915 * 86_400_000),
        ("xpt", "DATE9.", 21_915),
        ("xpt", "MONYY7.", 21_915),
        ("xpt", "WORDDATE18.", 21_915),
        ("xpt", "DTDATE9.", 21_915 * 86_400),
        ("sav", "EDATE10", SPSS_1960 + 21_915 * 86_400),
        ("sav", "MOYR8", SPSS_1960 + 21_915 * 86_400),
    ],
)
def test_every_date_format_gives_dates(tmp_path, suffix, display, number):
    dates = displayed(tmp_path, suffix, display, [number, np.nan, 1e18])
    assert dates[0] == pd.Timestamp("2020-01-01") and pd.isna(dates[1]) and dates[2].year > 9000


@pytest.mark.parametrize(
    "suffix, display, hour",
    [("dta", "%tcHH:MM", 3_600_000), ("xpt", "TIME8.", 3600), ("sav", "DTIME11", 3600)],
)
def test_durations_do_not_wrap_at_24_hours(tmp_path, suffix, display, hour):
    lasted = displayed(tmp_path, suffix, display, [2.0 * hour, 50.0 * hour])
    assert list(lasted) == list(pd.to_timedelta([2, 50], "h"))


def test_statas_floats_are_their_decimals(build, study, tmp_path):
    cells = np.float32([0.7, 99.9, 2.2, 1, 3, 4])
    study.assign(bili=cells).to_stata(path := tmp_path / "a.dta", write_index=False, version=118)
    assert_array_equal(build(path, missing=[99.9])["marker"][:3, 0], [0.7, np.nan, 2.2])


@pytest.mark.parametrize("codes", ["129", "DAU"])
def test_labels_of_string_variables(build, study, tmp_path, codes):
    labels = {"status": dict(zip(codes, ["Dead", "Alive", "Unknown"], strict=True))}
    frame = study.assign(status=[codes[k] for k in (0, 1, 0, 0, 1, 2)])
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels=labels)
    role = [cw.TimeToEvent("time", "status", "dead")]
    for table in (path, cw.read_table(path)):
        with pytest.raises(ValueError, match="seems to mean no status.*Unknown"):
            build(table, outcomes=role)
        with pytest.warns(cw.DataWarning, match="no status"):
            data = build(table, outcomes=role, missing=["Unknown"])
        assert list(data["event"][:5, 0]) == [1, 0, 1, 1, 0] and np.isnan(data["response"][5, 0])


@pytest.mark.parametrize("suffix", WRITE)
def test_a_legacy_byte_in_a_label(build, study, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    WRITE[suffix](study, str(path), column_labels={"bili": "in Xmol/L"})
    path.write_bytes(path.read_bytes().replace(b"Xmol", b"\xb5mol"))
    assert build(path).identical(build(labels={"bili": "in µmol/L"}))
