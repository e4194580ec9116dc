import io

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.data.layout import categories, covariate, marker_grades, validate

GRADES = ["none", "mild", "severe"]
CELLS = ["severe", "none", None, "mild", "none", "mild"]


def test_categories_keep_their_order(build, study):
    coded = study.assign(grade=[3, 1, None, 2, 1, 2])
    coded.attrs["value_labels"] = {"grade": dict(enumerate(GRADES, 1))}
    declared = pd.Categorical(CELLS, GRADES, ordered=True)
    for data in (
        build({"grade": CELLS}, covariates=[cw.Ordered("grade", GRADES)]),
        build({"grade": declared}, covariates=["grade"]),
        build(coded, covariates=["grade"]),
        build(coded, covariates=[cw.Categories("grade")]),
        build(coded, covariates=[cw.Categories("grade", {1: "none", 2: "mild", 3: "severe"})]),
        build().assign_coords(grade=("subject", declared)),
    ):
        cw.save(data, file := io.BytesIO())
        found = categories(cw.load(file), "grade")
        assert list(found.categories) == GRADES and list(found.codes) == [2, 0, -1, 1, 0, 1]
        assert list(categories(data.isel(subject=[0, 1]), "grade").categories) == ["none", "severe"]
    assert list(categories(build(), "site").categories) == ["Köln", "Zürich"]


@pytest.mark.parametrize(
    "cuts, labels, codes",
    [
        ([9, 4.5], ["<4.5", "4.5 to <9", "≥9"], [1, 2, 1, 0, 2, 0]),
        (2, ["<8", "≥8"], [0, 1, 1, 0, 1, 0]),
    ],
)
def test_classes(build, cuts, labels, codes):
    found = categories(build(covariates=[cw.Classes("time", cuts)]), "time")
    assert list(found.categories) == labels and list(found.codes) == codes


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", object])
def test_long_ids_never_pass_through_floats(build, study, tmp_path, dtype):
    ids = [10**17 + k for k in (1, 2, 2, 3, 4)]
    table = study.assign(family=pd.Series([None, *ids], dtype=dtype))
    table.to_parquet(tmp_path / "a.parquet")
    whole = study.assign(family=[-1, *ids])
    assays = pd.DataFrame({"id": study["id"][1:], "family": ids})
    with pytest.warns(cw.DataWarning, match="no assays"):
        joined = build(covariates=["family"], assays=assays)
    for data in (
        build(table, covariates=["family"]),
        build(tmp_path / "a.parquet", covariates=["family"]),
        build(whole, covariates=["family"], missing=[-1]),
        joined,
    ):
        assert list(categories(data, "family").codes) == [-1, 0, 1, 1, 2, 3]
    with pytest.raises(ValueError, match="last digits are lost"):
        categories(build(whole.astype({"family": float}), covariates=["family"]), "family")


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float[pyarrow]", "float16"])
def test_narrow_floats_are_the_decimals_that_they_print_as(build, dtype):
    typed = [0.7, 2.2, 99.9, 0.1, 62.3, 5]
    cells = dict.fromkeys(["bili", "time", "site"], pd.Series(typed).astype(dtype))
    data = build(cells, missing={"bili": [99.9]})
    assert data["response"].values[:, 0].tolist() == list(covariate(data, "site")) == typed
    np.testing.assert_array_equal(data["marker"][:3, 0], [0.7, 2.2, np.nan])
    by_hand = validate(data.assign(response=data["response"].astype("float32")))
    assert by_hand["response"].values[:, 0].tolist() == typed


@pytest.mark.parametrize(
    "classes",
    [
        ["<=20", "20-50", ">50"],
        ["under 5", "5 to 9", "10 to 14", "15 and over", "not asked"],
        ["0", "1-3", "4–9", "10+"],
        ["≤2 cm", ">2-5 cm", ">5 cm"],
        ["<0,5", "0,5-1,5", "≥1,5"],
        ["<900", "900-1,499", "1,500 or more"],
        ["(-inf, 5]", "(5, 10]", "(10, inf]"],
    ],
)
def test_classes_are_ordered_by_their_numbers(build, classes):
    cells = pd.Series(np.resize(classes[::-1], 6))
    for column, role in (
        (cells, "size"),
        (cells.astype("category"), "size"),
        (cells, cw.Categories("size")),
    ):
        data = build({"size": column}, covariates=[role])
        assert list(categories(data, "size").categories) == classes


def test_classes_are_grades_but_limits_among_numbers_are_not(build):
    data = build({"bili": ["<=20", "20-50", ">50"] * 2})
    assert data["marker"].values.ravel().tolist() == [0, 1, 2] * 2
    assert marker_grades(data) == {"bili": {"<=20": 0, "20-50": 1, ">50": 2}}
    with pytest.raises(ValueError, match="'20-50' is not a number"):
        build({"bili": ["<5", "20-50", "7"] * 2})


def test_categories_are_ordered_renamed_and_merged(build):
    role = cw.Categories("stage", {3: "late", 1: "early", 4: "late", 2: "early"})
    found = categories(build({"stage": [1, 2, 3, 4, None, 1]}, covariates=[role]), "stage")
    assert list(found.categories) == ["late", "early"]
    assert found.codes.tolist() == [1, 1, 0, 0, -1, 1]


def test_a_files_grade_codes_outlive_a_selection_without_the_top_grade(tmp_path):
    table = pd.DataFrame({"grade": [1, 2, 3] * 4, "score": np.arange(12.0)})
    table.to_stata(tmp_path / "study.dta", value_labels={"grade": dict(enumerate(GRADES, 1))})
    data = cw.dataset(tmp_path / "study.dta", [cw.Ordered("grade", GRADES)], ["score"])
    lower = data.isel(subject=table["grade"].to_numpy() < 3)
    numbers = dict(zip(GRADES, data["marker"].values[:3, 0], strict=True))
    assert marker_grades(lower) == {"grade": numbers}
