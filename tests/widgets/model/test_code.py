"""Shown code is run, and must give what the workbench shows."""

from types import SimpleNamespace

import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import concordwidgets as cw
from concordwidgets.widgets.model import host
from concordwidgets.widgets.model.steps import literal

VIEWS = [
    {"tab": "Overview", "sort": "name", "search": "a", "only": "informative"},
    {"tab": "Overview", "markers": ["chol", "bili"], "outcomes": ["stage"], "correction": "maxt"},
    {"tab": "Pairs", "subgroup": {"sex": ["f"], "age": (40, 65.5)}, "horizon": {"death": 2000}},
    {"tab": "Pairs", "by": "trt", "group": 2, "missing": "complete", "pair": ("ast", "trig")},
    {"tab": "Pairs", "versus": "bili", "direction": {("ast", "death"): 1}, "horizon": 1500},
    {"tab": "Oakes", "by": "sex", "covariates": "age", "response": "albumin", "level": 0.9},
    {"tab": "Oakes", "predictors": ["bili", "ast"], "oakes_options": {"transform": "log2"}},
    {"tab": "Curves", "subgroup": {"sex": ["f"]}, "roc_markers": ["ast"], "cutoffs": {"ast": [90]}},
    {"tab": "Added value", "base": ["age", "bili"], "base_linear": ["age"], "by": "trt"},
    {"tab": "Power", "by": "sex", "weights": "age", "power_options": {"n": 900}},
    {"tab": "Export", "strata": "sex", "cluster": ["trt", "edema"], "subgroup": {"trt": [1, 2]}},
]


def run(code, **variables):
    figures = []
    *steps, view = code.replace("from IPython.display import display", "").split("\ncw.explore(")
    exec("".join(steps), variables | {"display": figures.append}, variables)
    variables["reopen"] = lambda explore: eval(f"explore({view}", variables | {"explore": explore})
    return variables, figures


@pytest.mark.parametrize("view", VIEWS)
def test_the_code_gives_the_same_results_and_draws_the_view(explore, pbc, view):
    workbench = explore(pbc, **view)
    made, figures = run(workbench.code())
    names = {"result": "result", "ranking": "ranking", "fit": "fit", "study": "power"}
    names |= {"curves": "curves", "added": "added_value"}
    assert made.keys() & names and figures
    for name in made.keys() & names:
        xr.testing.assert_identical(made[name], getattr(workbench, names[name]))
    again = made["reopen"](explore)
    assert again.chosen() == workbench.chosen() and again.data.identical(pbc)


def test_the_figure_lists_the_rows_on_show(explore, pbc):
    _, (_, forest, _) = run(explore(pbc, sort="name", search="al").code())
    assert [label.get_text() for label in forest.axes[0].get_yticklabels()] == [
        "albumin",
        "alk.phos",
    ]


def test_the_curve_ends_at_the_pair_on_show(explore, pbc):
    workbench = explore(pbc, tab="Pairs", missing="complete", pair=("bili", "albumin"))
    cell = {"biomarker": "bili", "versus": "albumin", "outcome": "death"}
    curve = run(workbench.code())[0]["curve"].sel(cell).isel(horizon=-1)
    assert curve.delta == pytest.approx(workbench.result.delta.sel(cell).item())


def test_awkward_names_stay_text(explore):
    names = ['a"); raise SystemExit #', "back\\slash's", "µg/dL {0}"]
    table = cw.examples.table("pbc").rename(
        columns=dict(zip(["bili", "albumin", "sex"], names, strict=True))
    )
    data = cw.dataset(table, [*names[:2], "chol"], ["stage"], [names[2]])
    workbench = explore(data, tab="Pairs", subgroup={names[2]: ["f"]}, markers=names[:2])
    made, _ = run(workbench.code(), workbench=workbench)
    xr.testing.assert_identical(made["result"], workbench.result)


@pytest.mark.parametrize("names", [("first", "data"), ("cohort", "second"), ("model", "subjects")])
def test_the_code_never_overwrites_a_variable_that_it_reads(explore, pbc, monkeypatch, names):
    first, second = (pbc.isel(subject=slice(start, None, 2)) for start in (0, 1))
    workbench = explore(first, tab="Combine", combined=["bili"], cohort=second)
    variables = dict(zip(names, (first, second), strict=True)) | {"workbench": workbench}
    monkeypatch.setattr(host, "_shell", lambda: SimpleNamespace(user_ns=variables))
    code = workbench.code()
    twice, _ = run(code, **run(code, **variables)[0])
    xr.testing.assert_identical(twice["validation"], workbench.validation)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
        lambda inner: st.lists(inner, max_size=30) | st.dictionaries(st.text(), inner),
    )
)
def test_a_literal_reads_back_as_its_value(value):
    assert eval(literal(value)) == value


def test_the_code_of_all_tabs_together_gives_each_its_own_subjects(explore, pbc):
    slices = {"subgroup": {"age": (40, None)}, "by": "sex", "markers": ["bili", "ast", "chol"]}
    workbench = explore(pbc, tab="Export", base=["age"], combined=["ast"], **slices)
    workbench.settle(*workbench.scheduler.own.keys() - {"Power"})
    made, _ = run(workbench.code())
    names = {"fit": "fit", "roc": "roc", "curves": "curves", "added": "added_value"}
    for name, attribute in (names | {"model": "model", "result": "result"}).items():
        xr.testing.assert_identical(made[name], getattr(workbench, attribute))
    assert made["description"].equals(workbench.description)


def test_the_code_of_export_is_as_fresh_as_that_of_each_tab(explore, pbc):
    workbench = explore(pbc, tab="Export", response="albumin")
    assert workbench.fit is not None
    workbench.response = "protime"
    assert run(workbench.code())[0]["fit"].response.item() == "protime"
