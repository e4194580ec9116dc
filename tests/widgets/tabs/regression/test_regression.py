"""The Regression tab."""

import xarray as xr

import concordwidgets as cw
from concordwidgets.widgets.model import exports
from tests.widgets.model.test_code import run
from tests.widgets.pointing import choose, control, error, opened, rest, text, tick, type_in


def test_table_two_by_pointing_and_its_code(explore, pbc):
    panel = opened(workbench := explore(pbc, tab="Regression"))
    assert workbench.regression is None
    tick(panel, "Terms", "sex", "age", "edema", "bili", "albumin")
    choose(panel, "Markers", "Per doubling")
    choose(panel, "age: form", "Straight line")
    type_in(panel, "Per", "10")
    choose(panel, "edema: form", "Categories")
    choose(panel, "albumin: form", "Per SD of ranks")
    choose(panel, "sex: reference", "m")
    type_in(panel, "Periods split at", "5 years")
    options = {"per": {"age": 10}, "categorical": ["edema"], "reference": {"sex": "m"}}
    options |= {"transform": {"bili": "log2"}, "periods": {"death": ["5 years"]}}
    expected = cw.regress(pbc, workbench.terms, **options)
    xr.testing.assert_identical(workbench.regression, expected)
    assert cw.sentence(expected, outcome="death") in text(panel.summary)
    assert {"Table 2", "Hazard ratios in each period"} <= set(exports.tables(workbench).values())
    made, figures = run(workbench.code())
    xr.testing.assert_identical(made["regression"], expected)
    assert len(figures) == 2

    choose(panel, "age: form", "Curve")  # Its step waits until it is a line again.
    workbench.update(outcome="stage")
    assert not error(panel) and "58 against 43" in text(panel.summary)
    assert list(exports.figures(workbench, "Regression")) == [
        "Forest plot of the terms",
        "A term's curve",
    ]


def test_nested_models(explore, pbc):
    panel = opened(workbench := explore(pbc, tab="Regression", terms=["bili"]))
    choose(panel, "Models", "Models 1 to 3")
    tick(panel, "Model 2 adds", "age")
    assert not {"age", "bili"} & set(control(panel, "Model 3 adds").values)
    tick(panel, "Model 3 adds", "sex")
    models = {"Model 1": ["bili"], "Model 2": ["bili", "age"], "Model 3": ["bili", "age", "sex"]}
    xr.testing.assert_identical(workbench.regression, cw.regress(pbc, models))
    choose(panel, "Models", "Alone and together")
    assert not error(panel) and workbench.regression["term"].values.tolist() == ["bili"]


def test_groups_come_before_subgroups_and_are_no_term(explore):
    data = cw.examples.gbsg()
    panel = opened(workbench := explore(data, tab="Regression", terms=["hormon", "pgr"]))
    control(panel, "Effect by subgroup").value = True
    tick(panel, "Within classes of", "meno", "pgr")
    type_in(panel, "Cut pgr at", "20")
    expected = cw.regress(data, ["hormon", "pgr"], subgroups={"meno": None, "pgr": [20]})
    xr.testing.assert_identical(workbench.regression, expected)
    workbench.by = "hormon"
    xr.testing.assert_identical(workbench.regression, cw.regress(data, ["pgr"], by="hormon"))
    rest(panel)
    assert "for interaction" in text(panel.summary)


def test_a_refusal_names_a_control(explore):
    panel = opened(explore(cw.examples.gbsg(), tab="Regression", terms=["pgr"]))
    choose(panel, "Markers", "Per doubling")
    assert "no logarithm" in error(panel) and "own menu" in error(panel) and "=" not in error(panel)
    choose(panel, "pgr: form", "Curve")
    assert not error(panel) and "against" in text(panel.summary)


def test_imputed_terms_are_pooled(explore, pbc):
    workbench = explore(pbc, tab="Regression", terms=["age", "copper"], imputations=3)
    assert workbench.regression["n"].sel(outcome="death") == 418
    assert "Table 2 beside complete cases" in exports.tables(workbench).values()
