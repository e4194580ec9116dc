import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import concordwidgets as cw
from concordwidgets.data.layout import covariate, covariate_names, validate
from concordwidgets.data.survey import survey_of

TABLE = pd.DataFrame(
    {
        "stratum": [9, 9, 9, 10, 10, 10, 11, 11],
        "psu": [1, 2, 2, 3, 1, 2, 1, 2],
        "weight": [1.5, 2, 3, 4, 5, 6, 7, 0],
        "sub_weight": [3, 4, np.nan, 8, np.nan, 9, np.nan, 0],
        "lead": np.arange(8.0),
        "arsenic": [1, 2, np.nan, 4, np.nan, 6, np.nan, np.nan],
        "score": np.arange(8.0)[::-1],
    }
)
SURVEY = cw.Survey("weight", "stratum", "psu", {"arsenic": "sub_weight"})


def surveyed(table=TABLE, survey=SURVEY, **options):
    return cw.dataset(table, "*", ["score"], survey=survey, **options)


def reloaded(data):
    cw.save(data, file := io.BytesIO())
    return cw.load(file)


def test_units_are_nested_in_strata():
    data = surveyed()
    design = survey_of(data)
    assert list(data["biomarker"].values) == ["lead", "arsenic"] and not covariate_names(data)
    assert (design.units, len(set(design.stratum_of_unit))) == (7, 3)
    assert len(set(design.unit)) == 7 and design.unit[1] == design.unit[2]
    assert_array_equal(
        pd.factorize(design.stratum_of_unit[design.unit])[0], [0, 0, 0, 1, 1, 1, 2, 2]
    )
    assert_array_equal(design.weight, TABLE["weight"])
    assert_array_equal(design.marker_weights["arsenic"], TABLE["sub_weight"].fillna(0))
    assert design.columns["marker_weights"] == {"arsenic": "sub_weight"}
    assert survey_of(cw.dataset(TABLE, ["lead"], ["score"])) is None


@pytest.mark.parametrize(
    "subset",
    [
        lambda data: data.sel(subject=[3, 0]),
        lambda data: data.isel(subject=slice(2)).sel(biomarker="arsenic", outcome="score"),
        lambda data: data.where(data["subject"] > 5, drop=True),
        lambda data: data.where(data["subject"] > 5),
        lambda data: data.drop_sel(subject=[0, 1, 2]).chunk(),
        lambda data: dict(data.groupby("survey_stratum"))["10"],
        lambda data: xr.concat([data.sel(subject=[7]), data.sel(subject=[1])], "subject"),
        lambda data: reloaded(data.sel(subject=[4, 5])),
    ],
)
def test_the_whole_design_outlives_any_choice_of_subjects(subset):
    whole, part = survey_of(surveyed()), validate(subset(surveyed()))
    design, kept = survey_of(part), part["subject"].values
    assert_array_equal(design.stratum_of_unit, whole.stratum_of_unit)
    assert_array_equal(design.unit, whole.unit[kept])
    assert_array_equal(design.weight, whole.weight[kept])
    assert_array_equal(design.marker_weights["arsenic"], whole.marker_weights["arsenic"][kept])


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"psu": [1, 2, 2, 3, 1, 2, 1, 1]}, "the stratum '11' has only one sampling unit"),
        ({"psu": [1, 2, 2, 3, None, 2, 1, 2]}, "'psu', row 4: an empty cell gives no sampling"),
        ({"weight": [1, -2, 3, 4, 5, 6, 7, 8]}, "'weight', row 1: -2 is not a weight"),
        ({"weight": [1, None, 3, 4, 5, 6, 7, 8]}, "'weight', row 1: an empty cell gives no weight"),
        ({"arsenic": 1.0}, "'sub_weight', row 2: an empty cell gives no weight"),
    ],
)
def test_faults_of_a_design(changes, message):
    with pytest.raises(ValueError, match=message):
        surveyed(TABLE.assign(**changes))


def test_a_damaged_design_is_never_taken_for_none():
    data = surveyed()
    for damaged in (
        data.drop_vars("survey_weight"),
        data.drop_vars("survey_weight_1"),
        data.drop_attrs(),
    ):
        with pytest.raises(ValueError, match="removed"):
            survey_of(damaged)
    other = TABLE.assign(stratum=TABLE["stratum"] + 5).set_axis(range(8, 16))
    for survey in (SURVEY, cw.Survey("weight")):
        with pytest.raises(ValueError, match="no place in this survey"):
            survey_of(xr.concat([surveyed(x, survey) for x in (TABLE, other)], "subject"))


def test_covariates_may_have_the_names_of_the_layout():
    names = ["survey_weight", "survey_stratum", "survey_unit", "entry_time", "time_unit"]
    plain = cw.dataset(TABLE, ["lead"], ["score"]).drop_vars("time_unit")
    stored = plain.assign_coords(
        {x: ("subject", TABLE["psu"].values, {"covariate": x}) for x in names}
    )
    built = surveyed(covariates=dict.fromkeys(names, "psu"))
    for data in (stored, validate(stored), validate(stored.sel(outcome="score")), built):
        assert sorted(covariate_names(data)) == sorted(names)
        assert all((covariate(data, name) == TABLE["psu"]).all() for name in names)
    assert survey_of(stored) is None and "entry_time" not in validate(stored)
    assert_array_equal(survey_of(built).weight, TABLE["weight"])
