"""Designs that would throw the data away, or single out a subject."""

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from tests.definition import random_sample

PBC, ROTTERDAM = cw.examples.pbc(), cw.examples.rotterdam()


def test_censoring_groups_that_end_before_half_of_the_events():
    options = {"strata": ["meno", "size"], "censoring_by": "chemo"}
    words = r"meno=1, size=>50, chemo=1 \(5 subjects\).* stop at 164, with 54 of its 1,518 events"
    with pytest.raises(ValueError, match=words):
        cw.compare(ROTTERDAM, **options)
    with pytest.raises(ValueError, match="stop at 164"):
        cw.compare(ROTTERDAM, horizon=1826, **options)
    assert cw.compare(ROTTERDAM, horizon=164, **options).events[0, 0] == 54
    by_group = cw.concordance(ROTTERDAM, by="meno", strata="size", censoring_by="chemo")
    assert by_group.c.sel(group=0).notnull().all() and by_group.c.sel(group=1).isnull().all()
    assert "censoring group" in by_group.note.values[0, 0, 1]


def test_strata_that_leave_many_alone_but_not_matched_pairs():
    with pytest.raises(ValueError, match="'age' leave 309 of the 418 subjects with 'death' alone"):
        cw.compare(PBC, strata="age")
    matched = PBC.assign_coords(pair=(PBC.subject - 1) // 2)
    result = cw.compare(matched, strata="pair").sel(outcome="death")
    time, died = (PBC[name].values[:, 0].reshape(-1, 2) for name in ("response", "event"))
    compared = died[np.arange(209), time.argmin(axis=1)] == 1
    both = compared & PBC.marker.sel(biomarker="chol").notnull().values.reshape(-1, 2).all(axis=1)
    counts = result.n.sel(biomarker=["bili", "chol"]).values.tolist()
    assert counts == [2 * compared.sum(), 2 * both.sum()]
    assert result.pair_n.sel(biomarker="bili", versus="chol") == 2 * both.sum()
    assert result.events.sel(biomarker="chol") == died[both].sum()


def test_fewer_than_five_clusters():
    data = PBC.assign_coords(psu=PBC.subject % 3, site=PBC.subject % 6 + 6 * (PBC.sex == "m"))
    with pytest.raises(ValueError, match=r"3 clusters \(0, 1, 2\).*at least 5.*cw.Survey"):
        cw.compare(data, strata="edema", cluster="psu")
    result = cw.concordance(data.where(data.site < 10), by="sex", cluster="site")
    assert result.c_se.sel(group="f").notnull().all() and result.c_se.sel(group="m").isnull().all()
    assert "fewer than 5 clusters" in result.note.values[0, 0, 1]


def test_no_interval_of_a_difference_passes_one():
    result = cw.compare(random_sample(3, 6, 30).dataset())
    assert (result.delta_low.min(), result.delta_high.max()) == (-1, 1)


def test_no_group_or_curve_singles_out_a_subject():
    named = PBC.assign_coords(pair=(PBC.subject - 1) // 2, odd=PBC.subject == 1)
    with pytest.raises(ValueError, match="418 of 418 subjects in groups of fewer than 5"):
        cw.compare(named, by="pair")
    alone = cw.compare(named, by="odd").sel(group=True)
    assert not alone[["n", "events", "outcome_n", "outcome_events", "pair_n"]].to_dataarray().any()
    assert alone.horizon_used.isnull().all() and "fewer than 5" in alone.note.values[0, 0]
    curves = cw.diagnostics(named, strata="pair")
    assert curves.curve.values.tolist() == ["all"]
    np.testing.assert_allclose(curves.censoring_survival, cw.diagnostics(PBC).censoring_survival)


def test_ordered_groups_keep_their_order():
    order = ["young", "middle", "old"]
    table = cw.examples.table("pbc").assign(ages=lambda t: pd.qcut(t.age, 3, labels=order))
    data = cw.dataset(table, ["bili"], {"death": cw.TimeToEvent("time", "status", 2)}, ["ages"])
    result = cw.contrast(data, by="ages")
    assert result.group.values.tolist() == result.versus_group.values.tolist() == order


def test_an_annotation_with_the_name_of_a_dimension_is_kept_beside_it():
    result = cw.compare(PBC.assign_coords(group=("biomarker", list("aaabbbccc"))), by="sex")
    assert result.group.values.tolist() == ["f", "m"] and result.group_.dims == ("biomarker",)
