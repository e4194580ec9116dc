"""A term that cannot be fitted is named, the other fits stand, and bad options are refused."""

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from tests.analysis.descriptive.cohorts import cohort

TABLE = cohort(200)


def study(**columns):
    table = TABLE.assign(**columns)
    death = cw.TimeToEvent("time", "status", event=1, censored=[0, 2])
    return cw.dataset(table, ["x"], {"death": death, "ill": "ill"}, ["arm", "w", *columns])


def test_collinear_terms_are_named_and_stand_alone():
    found = cw.regress(study(twice=2 * TABLE["w"]), ["w", "twice", "arm"])
    assert found["coefficient"].sel(fit="multivariable").isnull().all()
    assert found["coefficient"].sel(fit="univariable", term=["w", "twice"]).notnull().all()
    for note in found["note"].sel(fit="multivariable").values.ravel():
        assert "collinear" in note and "twice" in note and "arm" not in note and "Leave" in note


def test_a_category_without_events_leaves_the_other_terms():
    spared = (TABLE["status"] != 1) & (TABLE.index < 30)
    data = study(kind=np.where(spared, "c", TABLE["arm"]))
    found = cw.regress(data, ["kind", "x"], transform=None).sel(
        outcome="death", fit="multivariable"
    )
    assert found["ratio"].sel(term="kind=c").isnull() and found["joint_p"][:3].isnull().all()
    assert "no events" in found["note"].sel(term="kind=c").item()
    others = cw.regress(data.isel(subject=~spared.values), ["kind", "x"], transform=None)
    expected = others["coefficient"].sel(outcome="death", fit="multivariable").dropna("term")
    np.testing.assert_allclose(found["coefficient"].dropna("term"), expected, 1e-4)


def test_a_number_that_separates_is_named():
    data = study(test=TABLE["ill"] + np.linspace(0, 0.9, len(TABLE)))
    found = cw.regress(data, ["test", "x"], linear="test")
    assert found["ratio"].sel(outcome="ill", term="test").isnull().all()
    assert "separated by" in found["note"].sel(outcome="ill", term="x", fit="multivariable").item()
    assert found["ratio"].sel(outcome="death").notnull().all()


def test_a_rare_category_is_neither_named_nor_shown():
    found = cw.regress(study(town=np.where(TABLE.index < 3, "Tiny", TABLE["arm"])), ["town", "x"])
    assert found["term"].values.tolist() == ["town=a", "town=b", "x"]
    assert "Tiny" not in str(found.to_dict()) and "Tiny" not in cw.report(found).html


def test_a_category_that_is_rare_in_one_group_is_not_shown_there():
    kind = np.where(
        (TABLE["arm"] == "a") & (TABLE.index > 10), TABLE["w"].clip(upper=2), TABLE["w"]
    )
    found = cw.regress(study(kind=kind), "kind", categorical="kind", by="arm").sel(term="kind=3")
    assert found[["ratio", "category_n"]].sel(group="a").to_array().isnull().all()
    assert found["ratio"].sel(group="b").notnull().all() and found["interaction_p"].notnull().all()


def test_a_constant_gets_a_note():
    found = cw.regress(study(same=1.0), ["same", "x"])
    assert found["ratio"].sel(term="x").notnull().all()
    assert all("does not vary" in note for note in found["note"].sel(term="same").values.ravel())


def test_more_coefficients_than_events_are_refused():
    noise = {f"z{k}": z for k, z in enumerate(np.random.default_rng(0).normal(size=(15, 200)))}
    data = study(**noise).sel(outcome=["death"]).isel(subject=slice(19))
    assert 10 <= (events := int((data["event"] == 1).sum())) < 15
    found = cw.regress(data, list(noise))
    assert found["ratio"].sel(fit="univariable").notnull().all()
    assert f"{events} for 15 coefficients" in found["note"].sel(fit="multivariable").values[0, 0]
    with pytest.raises(ValueError, match="15 coefficients"):
        cw.regress(data, {"All": list(noise)})


def test_a_unit_far_beyond_the_values_gets_a_remedy_and_a_finite_ratio_in_print():
    found = cw.regress(study(molar=1e-10 * (TABLE["x"] + 5)), "molar", linear="molar")
    assert "shorter" in found["note"].values[0, 0, 0]
    assert "inf" not in cw.table_text(cw.table(found, journal=True)) + cw.sentence(found)


def test_a_date_is_a_number_of_days():
    dates = pd.Timestamp("2001-01-01") + pd.to_timedelta(TABLE.index * 7, "D")
    data = study(seen=dates, days=TABLE.index * 7.0)
    seen, days = (cw.regress(data, name, per={name: 365}) for name in ("seen", "days"))
    np.testing.assert_allclose(seen["ratio"], days["ratio"])
    assert "against 2001-" in cw.table_text(cw.table(cw.regress(data, "seen"), journal=True))


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        ([], {}, "at least one term"),
        (["arn"], {}, "Did you mean 'arm'"),
        (["death"], {}, "is an outcome"),
        ({"": ["x"]}, {}, "needs a name"),
        (["x"], {"linear": "w"}, "not among the terms"),
        (["x"], {"linear": "x", "spline": "x"}, "two ways"),
        (["x"], {"transform": "sqrt"}, "transform must be"),
        (["x"], {"transform": "log2"}, "no logarithm"),
        (["arm"], {"per": {"arm": 2}}, "holds text"),
        (["x"], {"per": {"x": 0}}, "above 0"),
        (["w"], {"per": {"w": 1}, "transform": {"w": "log2"}}, "above 1"),
        (["x"], {"per": {"x": 2}, "spline": "x"}, "straight line"),
        (["arm"], {"reference": {"arm": "c"}}, "has no category 'c'"),
        (["x"], {"categorical": "x", "reference": {"x": 9}}, "has no category"),
        (["x", "arm"], {"by": "arm"}, "forms the groups"),
        (["x"], {"by": "arm", "subgroups": "w"}, "takes one"),
        (["x"], {"subgroups": "x"}, "cannot form subgroups"),
        (["x"], {"subgroups": "ill"}, "is an outcome"),
        (["x"], {"horizon": [3, 5]}, "one horizon"),
        (["x"], {"horizon": 5, "periods": [7]}, "the horizon"),
        (["x"], {"errors": "robust"}, "errors"),
        (["x"], {"correction": "maxt"}, "correction"),
    ],
)
def test_bad_options(terms, options, message):
    with pytest.raises(ValueError, match=message):
        cw.regress(study(), terms, **options)


def test_the_events_of_a_few_unnamed_subjects_cannot_be_found_by_subtraction():
    data = study(town=np.where(TABLE.index < 1, "Tiny", TABLE["arm"]))
    found = cw.regress(data, ["town"]).sel(outcome="death")
    assert found["category_n"].sum() == 199 and found["category_events"].isnull().sum() == 1
    assert any("under five" in note for note in cw.table(found, journal=True).attrs["footnotes"])


def test_a_crowded_model_says_so():
    data = study().sel(outcome=["death"]).isel(subject=slice(19))
    found = cw.regress(data, ["x", "w", "arm"])
    assert "for 3 coefficients" in cw.sentence(found)
    assert (found["note"].sel(fit="univariable") == "").all()
    assert "NA" not in cw.table(found, journal=True).to_numpy()


def test_a_group_of_under_five_is_not_even_counted():
    found = cw.regress(study(site=np.where(TABLE.index < 2, "c", TABLE["arm"])), "x", by="site")
    assert (found["n"].sel(group="c") == 0).all() and found["events"].sel(group="c").isnull().all()
    assert found["interaction_p"].notnull().all() and "for interaction" in cw.sentence(found)
