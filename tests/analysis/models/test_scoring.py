"""Applying a model to another cohort: what is converted, matched, pointed out and refused."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.analysis.models.adapt import guess_classes

GRADES = ["low", "middle", "high"]


def cohort(seed, n=600):
    """Simulated subjects."""
    rng = np.random.default_rng(seed)
    age, male, z, grade = (
        rng.normal(60, 10, n),
        rng.integers(0, 2, n),
        rng.normal(size=n),
        rng.integers(0, 3, n),
    )
    linear = 0.03 * (age - 60) + 0.3 * male + 0.7 * z + 0.4 * grade
    time, end = rng.exponential(2500 * np.exp(-linear)), rng.uniform(0, 4000, n)
    table = {"age": age, "male": male, "x": np.exp(z), "grade": np.array(GRADES)[grade]}
    table |= {"site": rng.choice(["North", "South"], n), "z": rng.normal(size=n)}
    table["dose"] = np.where(rng.random(n) < 0.7, 0, rng.lognormal(size=n))
    return pd.DataFrame(table | {"t": np.minimum(time, end), "e": 1 * (time < end)})


def read(table, unit="days", grades=GRADES, **options):
    markers = {"x": "x", "z": "z", "dose": "dose", "grade": cw.Ordered("grade", grades)}
    death = cw.TimeToEvent("t", "e", unit=unit)
    return cw.dataset(table, markers, {"death": death}, ["age", "male", "site"], **options)


@pytest.fixture(scope="module")
def model():
    data = read(cohort(1), units={"x": "µg/L"})
    return cw.combine(data, base=["age", "male", "site"], horizon="3 years", repeats=1, folds=2)


@pytest.fixture(scope="module")
def new():
    return cohort(2)


def risks(model, data, **options):
    return cw.predict(model, data, **options).risk.values[:, 0]


def test_times_in_another_stated_unit_are_converted(model, new):
    in_months = read(new.assign(t=new.t / 30.4375), "months")
    before = in_months.copy(deep=True)
    names = ["c", "brier", "observed_to_expected", "risk_horizon"]
    xr.testing.assert_allclose(
        cw.validate(model, in_months)[names], cw.validate(model, read(new))[names]
    )
    xr.testing.assert_identical(in_months, before)


def test_times_without_a_unit_are_refused_only_if_they_are_far_off(model, new):
    assert cw.validate(model, read(new, None)).c == cw.validate(model, read(new)).c
    with pytest.raises(ValueError, match="no stated unit"):
        cw.validate(model, read(new.assign(t=new.t / 7), None))


def test_entry_times_are_converted_too():
    table = cw.examples.table("mgus2").assign(exit=lambda t: t.age + t.futime / 12)

    def by_age(rows, unit, factor):
        rows = rows.assign(age=rows.age * factor, exit=rows.exit * factor)
        death = cw.TimeToEvent("exit", "death", entry="age", unit=unit)
        return cw.dataset(rows, ["hgb"], {"death": death})

    model = cw.combine(by_age(table[::2], "years", 1), repeats=1, folds=2)
    years, months = (risks(model, by_age(table[1::2], *x)) for x in (("years", 1), ("months", 12)))
    assert np.isfinite(years).mean() > 0.9
    np.testing.assert_allclose(months, years)


def test_a_stated_unit_must_be_the_models_however_it_is_spelt(model, new):
    np.testing.assert_array_equal(risks(model, read(new, units={"x": "ug/l"})), risks(model, new))
    with pytest.raises(ValueError, match="'x' in µg/L, but here it is in mg/L"):
        cw.predict(model, read(new, units={"x": "mg/L"}))


def test_grades_and_categories_are_matched_by_their_words(model, new):
    expected = risks(model, read(new))
    np.testing.assert_array_equal(risks(model, read(new, grades=GRADES[::-1])), expected)
    np.testing.assert_array_equal(risks(model, new.assign(site=new.site.str.upper())), expected)
    upper = new.grade != "low"
    np.testing.assert_array_equal(
        risks(model, read(new[upper], grades=GRADES[1:])), expected[upper]
    )
    assert risks(model, new.iloc[0].to_dict()) == expected[0]


def test_an_outcomes_grades_are_matched_by_their_words(new):
    def graded(table, levels):
        return cw.dataset(table, ["x"], {"grade": cw.Ordered("grade", levels)})

    model = cw.combine(graded(cohort(1), GRADES), repeats=1, folds=2)
    plain, reverse = (cw.validate(model, graded(new, x)) for x in (GRADES, GRADES[::-1]))
    assert plain.c == reverse.c and plain.brier == reverse.brier


@pytest.mark.parametrize(("column", "label"), [("site", "East"), ("male", 2), ("grade", "other")])
def test_a_few_unseen_labels_get_no_risk_and_many_are_refused(model, new, column, label):
    def with_unseen(count):
        return new.assign(**{column: new[column].mask(new.index < count, label)})

    with pytest.warns(cw.DataWarning, match=f"60 subjects' category of '{column}'"):
        found = risks(model, with_unseen(60))
    assert np.isnan(found[:60]).all()
    np.testing.assert_array_equal(found[60:], risks(model, new)[60:])
    assert cw.validate(model, read(with_unseen(60), grades=[*GRADES, "other"])).n == 540
    with pytest.raises(ValueError, match=f"'{column}' has categories .* 61 of 600"):
        cw.predict(model, with_unseen(61))


@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("x", lambda x: x * 10),
        ("dose", lambda x: x / 10),  # whose median is zero
        ("age", lambda x: x / 2.5),  # under fivefold, but outside the first cohort's range
        ("z", lambda x: x + 10),
    ],
)
def test_a_column_in_other_units_is_refused_until_it_is_accepted(model, new, column, change):
    other = new.assign(**{column: change(new[column])})
    for apply in (cw.predict, cw.validate):
        with pytest.raises(ValueError, match=f"other units: '{column}'.*accept="):
            apply(model, read(other))
    assert f"'{column}'" in cw.validate(model, read(other), accept=column).note.item()
    assert np.isfinite(risks(model, other[:9])).all()  # Too few rows to tell.


@pytest.mark.parametrize(
    ("column", "change"),
    [("x", lambda x: x * 2.5), ("age", lambda x: x + 13), ("age", lambda x: 60 + (x - 60) / 3)],
)
def test_a_smaller_shift_is_pointed_out(model, new, column, change):
    with pytest.warns(cw.DataWarning, match=f"Levels differ .*'{column}'"):
        cw.predict(model, new.assign(**{column: change(new[column])}))


def test_cohorts_from_the_same_population_are_not_refused(model):
    for seed in range(10, 30):
        assert not cw.predict(model, cohort(seed, 150)).note.item()


def test_a_value_beyond_the_range_is_held_and_flagged(model, new):
    one = new.iloc[0].to_dict()
    usual, old, older = (cw.predict(model, one | {"age": age}) for age in (60, 120, 500))
    assert old.risk == older.risk and old.beyond_range == usual.beyond_range + 1


def test_subjects_that_where_blanked_get_no_risk_and_no_say(model, new):
    data = read(new.assign(site=new.site.mask(new.index < 300, "East")))
    found = risks(model, data.where(data.site != "East"))
    assert np.isnan(found[:300]).all()
    np.testing.assert_array_equal(found[300:], risks(model, new)[300:])


@pytest.mark.parametrize("name", ["site: South", "age: spline", "(intercept)"])
def test_a_marker_may_be_named_like_a_term(new, name):
    def fitted(marker):
        data = cw.dataset(new, {marker: "x"}, ["e"], ["age", "site"])
        return risks(cw.combine(data, base=["age", "site"], repeats=1, folds=2), data)

    np.testing.assert_array_equal(fitted(name), fitted("x"))


def test_a_model_that_was_cut_says_how_to_get_a_later_risk(model, new):
    with pytest.raises(ValueError, match='follow_up="all"'):
        cw.predict(model, new, horizon="5 years")


def test_adapt_renames_cuts_recodes_and_converts(model, new):
    other = new.assign(
        years=new.age,
        sex=new.male + 1,
        x=new.x / 1000,
        grade=new.grade.map({"low": "G1", "middle": "G2", "high": "G3"}),
        site=np.where(new.site == "North", 50.0, 49.9),
    ).drop(columns=["age", "male"])
    death = {"any death": cw.TimeToEvent("t", "e", unit="days")}
    data = cw.dataset(
        other, ["years", "x", "site"], death, ["sex", "grade", "z", "dose"], units={"x": "mg/L"}
    )
    options = {
        "names": {"age": "years", "male": "sex", "death": "any death"},
        "classes": {"site": {"North": None, "South": "<50"}},
        "labels": {"male": {1: 0, 2: 1}, "grade": {"G1": "low", "G2": "middle", "G3": "high"}},
        "factors": {"x": 1000},
    }
    adapted = cw.adapt(model, data, **options)
    np.testing.assert_allclose(risks(model, adapted), risks(model, new))
    finding = cw.sentence(cw.validate(model, adapted))
    assert "any death" in finding and "1 as 0" in finding and "by 1000" in finding

    mistakes = {
        "no category 'West'": {"classes": {"site": {"North": None, "West": 50}}},
        "not yet told apart": {"classes": {"site": {"North": None, "South": None}}},
        "must hold numbers": {"factors": {"grade": 2}},
        "no covariate or marker 'age'": {"names": {}},
        "no predictor 'y'": {"factors": {"y": 2}},
    }
    for words, mistake in mistakes.items():
        with pytest.raises(ValueError, match=words):
            cw.adapt(model, data, **options | mistake)


@pytest.mark.parametrize(
    ("labels", "ends"),
    [
        (["20-50", "<=20", ">50"], {"<=20": "<=20", "20-50": "<=50", ">50": None}),
        (["<50", "50 to <65", "≥65"], {"<50": "<50", "50 to <65": "<65", "≥65": None}),
        (["0", "1-3", "4+"], {"0": "<=0", "1-3": "<=3", "4+": None}),
        (["<40", "40-59", "60+"], {"<40": "<40", "40-59": "<=59", "60+": None}),
        (["T1", "T2", "T3"], {}),
    ],
)
def test_the_ends_of_classes_are_read_from_their_labels(labels, ends):
    assert list(guess_classes(labels).items()) == list(ends.items())
