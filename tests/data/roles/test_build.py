import json
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import concordwidgets as cw
from concordwidgets.data.layout import covariate, covariate_names

nan = np.nan


def marker(data):
    sides = data["marker_censoring"][:, 0].values.tolist() if "marker_censoring" in data else None
    return [None if np.isnan(x) else x for x in data["marker"].values[:, 0]], sides


def test_all_kinds_of_outcome_mix(build):
    grade = ["mild", "None", "SEVERE ", "NA", "mild", "none"]
    ordered = pd.Categorical(["lo", "hi", "lo", None, "hi", "hi"], ["lo", "hi"], ordered=True)
    data = build(
        {"grade": grade, "sick": ["Yes", "no", "", "YES", "n", "y"], "level": ordered},
        outcomes=[
            cw.TimeToEvent("time", "status"),
            cw.Ordered("grade", ["none", "mild", "severe"]),
            "sick",
            "level",
        ],
    )
    assert list(data["outcome"].values) == ["status", "grade", "sick", "level"]
    assert list(data["kind"].values) == ["time to event"] + ["uncensored"] * 3
    expected = [[1, 0, 2, nan, 1, 0], [1, 0, nan, 1, 0, 1], [0, 1, 0, nan, 1, 1]]
    assert_array_equal(data["response"].values.T[1:], expected)
    assert_array_equal(data["event"].values.T, [[1, 0, 1, 1, 0, 0]] + [[1] * 6] * 3)
    assert json.loads(data["levels"].values[1]) == ["none", "mild", "severe"]
    assert data["marker"].values.flags.f_contiguous


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_grades_never_take_their_order_from_the_alphabet(build, dtype):
    grade = pd.Series(["low", "high", "mid"] * 2, dtype=dtype)
    with pytest.raises(ValueError, match=r"'low', 'high', 'mid' are grades.*cw.Ordered\('grade'"):
        build({"grade": grade}, outcomes=["grade"])
    with pytest.raises(ValueError, match=r"row 2 \(subject 13\): 'mid' is not one of the levels"):
        build({"grade": grade}, outcomes=[cw.Ordered("grade", ["low", "high"])])


def test_levels_may_look_missing_or_differ_only_in_case(build):
    for levels in (["-", "+", "++"], ["aa", "Aa", "AA"]):
        data = build({"bili": levels * 2}, biomarkers=[cw.Ordered("bili", levels)])
        assert marker(data)[0] == [0, 1, 2, 0, 1, 2]


def test_lab_values_become_censored_markers(build):
    data = build({"bili": ["<0.5", "< 0,5", ">100", "NA", ".", 2.5]})
    assert marker(data) == ([0.5, 0.5, 100, None, None, 2.5], [-1, -1, 1, 0, 0, 0])


def test_a_typo_names_column_row_and_value(build):
    with pytest.raises(ValueError, match=r"'bili', row 3 \(subject 14\): '1.o' is not a number"):
        build({"bili": ["1", "2", "3", "1.o", "5", "6"]})


def test_words_for_a_limit_need_the_limit(build):
    cells = {"bili": ["<LOD", "ND", "<2", "3", "", "4"], "lod": [0.1, 0.2, 0, 0, 0, 0]}
    with pytest.raises(ValueError, match=r"row 0 .*'<LOD' is beyond a limit.*'ND'.*limits="):
        build(cells)
    expected = ([0.5, 0.5, 2, 3, None, 4], [-1, -1, -1, 0, 0, 0])
    assert marker(build(cells, limits={"bili": 0.5})) == expected
    assert marker(build(cells, biomarkers=[cw.Censored("bili", limit=0.5)])) == expected
    assert marker(build(cells, limits={"bili": "lod"}))[0][:2] == [0.1, 0.2]
    with pytest.raises(ValueError, match="no biomarker 'bil'"):
        build(cells, limits={"bil": 0.5})


def test_an_upper_limit_is_never_the_lower_one(build):
    cells = {"bili": ["<LOD", ">ULOQ", "1", "2", "3", "4"]}
    with pytest.raises(ValueError, match="'>ULOQ' is beyond a limit"):
        build(cells, limits={"bili": 0.5})
    assert marker(build(cells, limits={"bili": (0.5, 9)}))[0][:2] == [0.5, 9]


@pytest.mark.parametrize(
    "flag", [[1, 0, 0, 1, nan, 0], ["yes", "No", "", "TRUE", "", "n"], ["<", "", "=", "<", "", ""]]
)
def test_a_limit_replaces_filled_in_values(build, flag):
    data = build({"flag": flag}, biomarkers=[cw.Censored("bili", "flag", limit=2)])
    assert marker(data) == ([2, 0.25, 1234.5, 2, 3, 2.125], [-1, 0, 0, -1, 0, 0])
    with pytest.raises(ValueError, match="row 3 .* an empty cell is beyond a limit"):
        build({"flag": flag}, biomarkers=[cw.Censored("bili", "flag")])


def test_flags_are_checked(build, study):
    top = cw.Censored("bili", study["bili"] > 100, side="right")
    assert marker(build(biomarkers=[top]))[1] == [0, 0, 1, 0, 0, 0]
    with pytest.raises(ValueError, match="'time', row 0 .* is not a flag"):
        build(biomarkers=[cw.Censored("bili", "time")])
    with pytest.warns(cw.DataWarning, match="No value of 'bili' is censored"):
        build(biomarkers=[cw.Censored("bili", limit=1)])


def test_a_flag_the_wrong_way_round_is_noticed():
    table = cw.examples.table("pbc")
    with pytest.raises(ValueError, match="not where detected"):
        cw.dataset(table, [cw.Censored("bili", table["bili"] > 1, limit=1)], "stage")


def test_an_outcome_cannot_hold_limits(build):
    with pytest.raises(ValueError, match="'>30' is a limit, not a value"):
        build({"score": [1, 2, ">30", 4, 5, 6]}, outcomes=["score"])


def test_percentages_are_fractions_and_must_not_mix_with_plain_numbers(build):
    assert marker(build({"bili": ["50%", "12,5 %", "<1%", "0", "", "100%"]}))[0][:4] == [
        0.5,
        0.125,
        0.01,
        0,
    ]
    with pytest.raises(ValueError, match="'40' has no % sign"):
        build({"bili": ["50%", "40", "1%", "2%", "3%", "4%"]})


@pytest.mark.parametrize("dtype", ["Float64", "Int64", "float32", "category", "double[pyarrow]"])
def test_any_numeric_dtype(build, dtype):
    values = pd.Series([1, 2, None, 4, 5, 6]).astype(dtype)
    assert marker(build({"bili": values}))[0] == [1, 2, None, 4, 5, 6]


def test_infinite_decimal_and_negative_values_are_kept(build):
    data = build({"bili": [-np.inf, Decimal("1.234"), -1, 0, 1, 2]}, outcomes=["bili"])
    assert marker(data)[0] == [-np.inf, 1.234, -1, 0, 1, 2]
    assert data["response"].values[2, 0] == -1


def test_codes_for_missing(build):
    cells = {"bili": [-999, 1, 2, 9, 4, 5]}
    assert marker(build(cells, missing=[-999]))[0] == [None, 1, 2, 9, 4, 5]
    by_column = build(cells, missing={"bili": [-999, 9]})
    assert marker(by_column)[0] == [None, 1, 2, None, 4, 5]
    assert by_column["response"].values[4, 0] == 9
    words = {"bili": ["QNS", "-999.0", "<9", "9", "1", "2"]}
    assert marker(build(words, missing={"bili": ["qns", -999, 9]}))[0][:4] == [None, None, 9, None]


def test_series_are_matched_by_label(build, study):
    expected = build()
    shuffled = study.iloc[[3, 0, 5, 1, 4, 2]]
    for series in (shuffled["bili"], shuffled.set_index("id")["bili"], study["bili"].dropna()):
        assert build(biomarkers={"bili": series}).identical(expected)
    assert build(biomarkers={"bili": study["bili"].to_numpy()}).identical(expected)
    with pytest.raises(ValueError, match="matched to the table by label"):
        build(biomarkers={"bili": study["bili"].set_axis(range(1, 7))})
    with pytest.raises(ValueError, match="table with 6 rows"):
        build(biomarkers={"bili": [1, 2]})


def test_a_series_by_id_is_not_taken_for_one_by_row(build, study):
    study["id"] = [5, 4, 3, 2, 1, 0]
    assert build(biomarkers=[study.set_index("id")["bili"]]).identical(build())


def test_subject_ids_must_be_there_and_differ(build, study):
    repeated = pytest.raises(ValueError, match=r"repeats the subject ids 'a' \(rows 0, 2\)")
    with pytest.warns(cw.DataWarning, match="counts once"), repeated:
        build({"id": ["a", "b", "a ", "c", "d", "e"]})
    with pytest.raises(ValueError, match="row 1: an empty cell is no subject id"):
        build({"id": [1, None, 3, 4, 5, 6]})
    with pytest.raises(ValueError, match="index .* repeats 0, 1"):
        build(pd.concat([study, study]), subject=None)
    for subject in ("id", None):
        assert build(study.set_index("id"), subject=subject).identical(build())


def test_any_name_works(build, study, tmp_path):
    names = ["event", "subject", "c", "mg/dL", "mg_dL", "age group", "kind", "event_", "=1+1", "µ"]
    table = study.assign(**{name: np.arange(6) + place for place, name in enumerate(names)})
    data = build(table, biomarkers=names, outcomes=names, covariates=names)
    cw.save(data, tmp_path / "data.nc")
    data = cw.load(tmp_path / "data.nc")
    assert covariate_names(data) == list(data["biomarker"].values) == names
    for place, name in enumerate(names):
        assert covariate(data, name)[0] == data["marker"].sel(biomarker=name)[0] == place
    with pytest.raises(ValueError, match="no covariate 'agegroup'. Did you mean 'age group'"):
        covariate(data, "agegroup")


def test_names_are_found_exactly_before_loosely(build, study):
    assert build(study.rename(columns=lambda name: f" {name.upper()}")).identical(build())
    table = study.assign(CO=1.0, Co=2.0)
    assert marker(build(table, biomarkers=["Co"]))[0][0] == 2
    with pytest.raises(ValueError, match="Several columns are called 'co'"):
        build(table, biomarkers=["co"])
    with pytest.raises(ValueError, match="no column 'bilir'. Did you mean 'bili'"):
        build(biomarkers=["bilir"])


def test_patterns_pass_over_columns_with_other_roles(build):
    cells = {"IL_6 [pg]": 1.0, "il_8 [pg]": 2.0, "il_flag": 0}

    def chosen(biomarkers):
        return list(build(cells, biomarkers=biomarkers)["biomarker"].values)

    assert chosen("il_? [pg]") == chosen(re.compile(r"_\d")) == ["IL_6 [pg]", "il_8 [pg]"]
    assert chosen([cw.Censored("bili", "il_flag"), "*"]) == ["bili", "IL_6 [pg]", "il_8 [pg]"]
    with pytest.raises(ValueError, match="pattern 'tnf.' matches none"):
        chosen("tnf*")


def test_the_dataset_and_the_table_share_nothing(build, study):
    before = study.copy()
    data = build(study, covariates=["time"], biomarkers=[cw.Censored("bili", "status", limit=0.3)])
    for name in ("marker", "response", "time"):
        data[name].values[:] = 0
    pd.testing.assert_frame_equal(study, before)


def test_categories_and_words_for_missing(build):
    def sites(cells):
        return ["gap" if pd.isna(x) else x for x in covariate(build({"site": cells}), "site")]

    assert sites(["F", "M ", "NA", None, "None", "."]) == ["F", "M", "gap", "gap", "None", "gap"]
    with pytest.warns(cw.DataWarning, match="'NA' was kept as a category"):
        assert sites(["EU", "NA", "AS"] * 2) == ["EU", "NA", "AS"] * 2
    assert sites(pd.Categorical(["Europe", "NA"] * 3)) == ["Europe", "NA"] * 3
    assert sites(["+", "-"] * 3) == ["+", "-"] * 3
    assert sites(["01", "1"] * 3) == ["01", "1"] * 3
    assert sites(["1.5", "NA"] * 3) == [1.5, "gap"] * 3
    with pytest.warns(cw.DataWarning, match="'Male', 'male' were kept as separate"):
        sites(["Male", "male"] * 3)


def test_a_typo_does_not_turn_a_covariate_into_categories():
    table = cw.examples.table("pbc").astype({"age": object})
    table.loc[7, "age"] = "6o"
    with pytest.raises(ValueError, match="'age', row 7: '6o' is not a number"):
        cw.dataset(table, ["bili"], ["stage"], ["age"])


def test_a_series_indexed_by_a_column_is_matched_on_that_column():
    table = pd.DataFrame({"id": [1, 2, 3, 4], "score": [5, 6, 7, 8]})
    visits = pd.DataFrame({"id": [1, 1, 2, 3], "crp": [10.0, 12.0, 20.0, 30.0]})
    data = cw.dataset(table, [visits.groupby("id")["crp"].mean()], ["score"])
    np.testing.assert_array_equal(data["marker"].values[:, 0], [11, 20, 30, np.nan])


def test_a_limit_that_leaves_lower_numbers_uncensored_gives_a_warning():
    table = pd.DataFrame({"crp": [0.35, 2.0, 3.0], "score": [5, 6, 7]})
    with pytest.warns(cw.DataWarning, match="No value of 'crp' is censored"):
        cw.dataset(table, ["crp"], ["score"], limits={"crp": 0.5})
    cw.dataset(table, ["crp"], ["score"], limits={"crp": (0.1, 100)})


@pytest.mark.parametrize("dtype", ["string[pyarrow]", "string[python]"])
def test_text_gives_the_same_however_pandas_holds_it(study, build, dtype):
    cells = {
        "id": ["a", "b ", "c", "d", "e", "f"],
        "status": ["1", "0", " 1", "1", "0", "0"],
        "bili": ["<0.3", " 0.25", "1,234.5", None, "", "≥9"],
        "site": ["Zürich", "Köln ", None, "Köln", "NA", ""],
    }
    as_objects = study.assign(**{name: pd.Series(x, dtype=object) for name, x in cells.items()})
    data = build(as_objects.astype(dict.fromkeys(cells, dtype)))
    assert data.identical(build(as_objects))
    np.testing.assert_array_equal(data["marker"][:, 0], [0.3, 0.25, 1234.5, np.nan, np.nan, 9])


def test_numbers_held_as_text_are_read_from_tables_that_were_put_together():
    table = pd.DataFrame({"x": ["1.5", "2.5", "0.5"], "y": [1, 2, 3]}, dtype="string[pyarrow]")
    stacked = pd.concat([table[:2], table[2:]])  # Arrow keeps its text in two pieces.
    assert_array_equal(cw.dataset(stacked, ["x"], ["y"])["marker"][:, 0], [1.5, 2.5, 0.5])
