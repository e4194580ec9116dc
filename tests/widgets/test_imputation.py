"""Imputation as a choice for missing values in the workbench."""

import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.widgets.model import exports
from tests.widgets.model.test_code import run
from tests.widgets.pointing import choose, control, error, opened, tick


@pytest.fixture(scope="module")
def data(pbc):
    return pbc.sel(biomarker=["bili", "chol", "copper"], outcome=["death"])


def same(found, expected, name):
    xr.testing.assert_allclose(found[name], expected[name])


def test_one_choice_imputes_for_every_tab_that_pools(explore, data):
    workbench = explore(
        data, base=["ascites"], marker="copper", predictor="copper", response="chol"
    )
    control(bar := workbench.widget.slicing, "Method and design").value = True
    choose(bar, "Missing values", "Impute them")
    assert workbench.imputations == 20
    workbench.imputations = 3
    tick(bar, "Impute from", "age", "ascites")

    imputed = cw.impute(data, m=3, covariates=["age", "ascites"])
    same(workbench.result, cw.compare(imputed), "delta_se")
    same(workbench.added_value, cw.added_value(imputed, "ascites"), "coefficient")
    assert (workbench.roc.n == 418).all() and (workbench.fit.n == 418).all()
    assert workbench.power.attrs["pilot_n"] < 418
    assert ("result", "imputation") in exports.tables(workbench)

    choose(bar, "Missing values", "Those with all")
    assert workbench.imputations is None and (workbench.result.n < 300).all()


def test_the_code_imputes_as_the_workbench_did(explore, data):
    chosen = {"by": "trt", "subgroup": {"bili": (0.5, None)}, "impute_from": ["age"]}
    workbench = explore(data, imputations=2, predictor="copper", response="chol", **chosen)
    for workbench.tab in ("Overview", "Pairs", "Added value", "Curves", "Oakes", "Export"):
        assert error(opened(workbench)) == ""
    made, _ = run(workbench.code(), workbench=workbench)
    kept = data.trt.notnull() & (data.marker.sel(biomarker="bili") >= 0.5)
    assert made["imputed"].sizes["subject"] == kept.sum()
    assert {"result", "ranking", "added", "roc", "fit"} <= set(
        results := exports.results(workbench)
    )
    for name, step in results.items():
        xr.testing.assert_equal(made[name], step.run())
        assert "bili" in made[name].attrs["subgroup"]


def test_a_saved_analysis_keeps_the_choice(explore, data, tmp_path):
    first = explore(data, imputations=3, impute_from=["age"], seed=4)
    first.save(path := tmp_path / "analysis.json")
    same(explore(data, analysis=path).result, first.result, "c_se")


def test_a_refusal_points_to_the_control(explore, data):
    workbench = explore(data, imputations=2, impute_from=["age"], adjust="edema")
    assert "Impute from" in workbench.error


def test_clusters_are_imputed_as_categories(explore, data):
    data = data.assign_coords(site=data.subject % 8)
    assert explore(data, imputations=2, cluster="site").result.attrs["clusters"] == 8
