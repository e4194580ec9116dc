from datetime import date

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.data.cells.codes import find_suspect_codes

MEASURED = [9.1, 7.4, 8.2, 6.3, 6.9, 4.4, 5.2, 3.1, 3.8, 2.2]


def marker(cells, labels=None, **options):
    table = pd.DataFrame({"x": cells, "y": range(len(cells))})
    table.attrs["value_labels"] = {"x": labels or {}}
    return cw.dataset(table, ["x"], ["y"], **options)["marker"].values[:, 0]


@pytest.mark.parametrize(
    "codes", [[-999], [-999, -888], [9999], [99, 99], [-3, -1], [-9], [999.9, 9999]]
)
@pytest.mark.parametrize("form", [float, str])
def test_a_code_is_an_error_that_is_answered_either_way(codes, form):
    cells = list(map(form, [*codes, *MEASURED]))
    with pytest.raises(ValueError, match="'x', row 0: .* looks like a code") as caught:
        marker(cells)
    missing, keep = caught.value.remedies
    assert np.isnan(marker(cells, missing=missing.value)).sum() == len(codes)
    for answer in (keep.value, codes, True):
        assert list(marker(cells, not_missing=answer)) == [*codes, *MEASURED]


@pytest.mark.parametrize(
    "values",
    [
        [-999, -950, -870, -400, 30],  # Hounsfield units
        [-2, -1, 0, 1, 2, 2],  # copy numbers
        [-1, 1, 1, -1],
        [-5, 0, 5, 10, 15],
        [-1, 0, 3, 4, 8, 12],
        [-1, -0.4, 0.2, 1.3, 2.5],
        [20, 45, 70, 99, 99],
        [120, 480, 999],
        [0, 0, 99, 99],
    ],
)
def test_ordinary_negative_and_large_values_pass(values):
    assert list(marker(values)) == values


def test_thousands_of_skewed_columns_raise_no_false_alarm():
    rng = np.random.default_rng(0)
    counts = rng.negative_binomial(0.5, 1 / (1 + rng.lognormal(2, 2, (5000, 1))), (5000, 40))
    logs = rng.normal(rng.uniform(0, 4, (5000, 1)), 1, (5000, 40)).round(2)
    assert not any(find_suspect_codes(column.astype(float), 10_000) for column in [*counts, *logs])


@pytest.mark.parametrize("digits", [2, 9])
def test_the_log_of_half_a_count_is_no_code(digits):
    counts = np.random.default_rng(0).negative_binomial(1, 0.05, 300)
    for logs in (np.log2(counts + 0.5), np.log2(np.maximum(counts, 0.5)), np.log10(counts + 0.1)):
        assert marker(logs.round(digits)).min() == -1


def test_small_codes_beside_counts_but_not_in_the_tail_of_a_score():
    rng = np.random.default_rng(0)
    nodes, receptors = (cw.examples.table("gbsg")[name] for name in ("nodes", "pgr"))
    for counts in (nodes - 1, receptors, rng.poisson(8, 300), rng.integers(60, 600, 300)):
        for code in (-1, -9):
            assert find_suspect_codes(np.array([*counts, *[code] * 60], float), 10) == [code]
    assert find_suspect_codes(np.array([*receptors, -1.0]), 10) == [-1]
    scores = rng.normal(rng.uniform(2, 9, (300, 1)), 3, (300, 400)).round()
    assert np.mean([bool(find_suspect_codes(score, 10)) for score in scores]) < 0.01


def test_a_lone_code_in_a_wide_panel():
    rng = np.random.default_rng(0)
    npx, rfu = rng.normal(5, 1, 90).round(5), rng.lognormal(6, 0.4, 90).round(1)
    for values, code in ((npx, 99), (npx, -1), (rfu, 9999), (rfu, -1)):
        assert find_suspect_codes(np.append(values, code), 7000) == [code]


@pytest.mark.parametrize(
    "codes, others",
    [
        ([-555, -555], [*MEASURED, 1.1, 1.7]),
        ([-9.99], MEASURED),
        ([9999], [*MEASURED, np.inf]),
        ([-9], [0, 1, 1]),
        ([7, 9, 9, 9], [1, 2, 2]),
    ],
)
def test_other_customary_codes(codes, others):
    assert find_suspect_codes(np.array([*codes, *others], float), 10, True) == sorted(set(codes))


def test_codes_in_durations_statuses_and_long_float32(build):
    time = pd.to_timedelta([5, 9999, 8, 2, 9, 4], "D")
    with pytest.raises(ValueError, match="looks like a code") as caught:
        build({"time": time})
    for missing in (caught.value.remedies[0].value, [9999]):
        with pytest.warns(cw.DataWarning, match="no time"):
            assert np.isnan(build({"time": time}, missing=missing)["response"][1, 0])
    for code in (-1, 9):
        with pytest.raises(ValueError, match="seems to mean no status"):
            build({"status": [0, 1, code] * 2}, outcomes=[cw.TimeToEvent("time", "status", 1)])
    assert np.isnan(marker(np.float32([99999999, *MEASURED]), missing=[99999999])[0])


def test_codes_in_times_and_covariates(build):
    with pytest.raises(ValueError, match="'time', row 1 .*9999 lies far"):
        build({"time": [5, 9999, 8, 2, 9, 4]})
    with pytest.raises(ValueError, match="'site', row 0 .*999 lies far"):
        build({"site": [999, 50, 61, 72, 45, 38]})


def test_a_label_among_measurements_marks_a_code_whatever_its_words():
    cells, labels = [0, *MEASURED], {0: "haemolysed"}
    with pytest.raises(ValueError, match="0 is labelled 'haemolysed'"):
        marker(cells, labels)
    assert np.isnan(marker(cells, labels, missing=["haemolysed"])[0])
    assert marker(cells, labels, not_missing=[0])[0] == 0
    assert list(marker(range(11), {0: "no pain", 10: "worst"})) == list(range(11))


@pytest.mark.parametrize(
    "dtype", ["float32", "Float32", "double[pyarrow]", "string", "category", object]
)
@pytest.mark.parametrize("code", [99.9, "99.90", np.float32(99.9)])
def test_missing_matches_in_every_type(dtype, code):
    cells = pd.Series([99.9, *MEASURED]).astype(dtype)
    np.testing.assert_array_equal(marker(cells, missing=[code]), [np.nan, *MEASURED])
    assert np.isnan(marker(np.float32([99.9, *MEASURED]).astype(float), missing=[code])[0])


@pytest.mark.parametrize(
    "code", ["9999-12-31", "31/12/9999", "12/31/9999", "31 Dec 9999", 99991231, date(9999, 12, 31)]
)
def test_missing_matches_a_date_however_either_is_written(build, code):
    days = [date(9999, 12, 31), *(date(2021, 1, 13 + k) for k in range(5))]
    role = [cw.TimeToEvent("end", "status", start="start")]
    for end in (
        days,
        np.array(days, "M8[s]"),
        pd.array(days, "date32[pyarrow]"),
        [each.strftime("%d.%m.%Y") for each in days],
        [int(each.strftime("%Y%m%d")) for each in days],
    ):
        with pytest.warns(cw.DataWarning, match="a status but no time"):
            data = build({"start": "2021-01-01", "end": end}, outcomes=role, missing=[code])
        np.testing.assert_array_equal(data["response"][:, 0], [np.nan, 12, 13, 14, 15, 16])


def test_a_code_for_all_columns_spares_the_ids(build):
    assert 11 in build(missing=[11])["subject"]
