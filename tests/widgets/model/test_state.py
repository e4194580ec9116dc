import html
import threading

import numpy as np
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.widgets.model.options import SHARED
from concordwidgets.widgets.model.selection import Selection
from concordwidgets.widgets.tabs import TABS
from concordwidgets.widgets.tabs.overview.steps import rows


def test_results_are_those_of_the_functions(explore, pbc):
    workbench = explore(pbc, method="harrell", predictor="death", response="albumin")
    xr.testing.assert_identical(workbench.result, cw.compare(pbc, method="harrell"))
    xr.testing.assert_identical(workbench.ranking, cw.rank(pbc, method="harrell"))
    xr.testing.assert_identical(workbench.fit, cw.oakes(pbc, "death", "albumin", per_subject=True))
    workbench.pair = ("bili", "albumin")
    planned = cw.power(workbench.result, "bili", "albumin", "death", delta=0.05)
    xr.testing.assert_allclose(workbench.power, planned, rtol=1e-12)
    assert cw.sentence(workbench.power) == cw.sentence(planned)
    assert cw.methods(workbench.power) == cw.methods(planned)


def test_no_tab_takes_a_name_that_has_another_meaning(explore):
    own = [name for tab in TABS.values() for name in (*tab.settings, *tab.attributes)]
    assert len(set(own)) == len(own)
    assert not set(own) & {*SHARED, *dir(cw.widgets.Workbench), *vars(explore())}


def test_a_result_is_never_stale(explore, pbc):
    workbench = explore(pbc)
    death = pbc.sel(outcome="death")
    for horizon in (500, 3000, 1200):
        workbench.horizon = horizon - 1
        workbench.horizon = horizon
        events = int(((death.event == 1) & (death.response <= horizon)).sum())
        for result in (workbench.result, workbench.ranking):
            assert result.events.sel(biomarker="bili", outcome="death") == events


def test_a_subgroup_keeps_its_ends_and_drops_those_without_a_value(explore, pbc):
    table = cw.examples.table("pbc")
    low = table.age.sort_values().iloc[100]
    workbench = explore(pbc, subgroup={"sex": "f", "age": (low, None), "trt": (None, None)})
    expected = (table.sex == "f") & (table.age >= low) & table.trt.notna()
    assert workbench.result.n.sel(biomarker="bili", outcome="death") == expected.sum()


@pytest.mark.parametrize("slicing", [{"subgroup": {"sex": ["m"]}}, {"horizon": 200}])
def test_slicing_cannot_turn_a_marker_round(explore, pbc, slicing):
    workbench, whole = explore(pbc, **slicing), cw.concordance(pbc)
    for result in (workbench.result, workbench.ranking):
        xr.testing.assert_equal(result.direction, whole.direction)
        assert (result.c < 0.5).any()  # which directions taken from the slice would have hidden
        assert not result.direction_declared.any()
        assert "was declared" not in cw.methods(result)


def test_declared_directions_survive_slicing(explore, pbc):
    result = explore(pbc, direction={"bili": 1}, horizon=2000).result
    assert (result.direction.sel(biomarker="bili") == 1).all()
    assert result.direction_declared.sum() == 2
    assert result.attrs["direction"] == "mixed"


def test_hiding_changes_no_corrected_p_value_and_no_best_set(explore, pbc):
    workbench, two = explore(pbc), ["albumin", "chol"]
    before, ranked = workbench.result, workbench.ranking
    workbench.update(markers=two, outcomes="death")
    kept = {"biomarker": two, "outcome": ["death"]}
    xr.testing.assert_identical(workbench.result, before.sel(**kept, versus=two))
    assert (workbench.result.p_adjusted > workbench.result.p).any()
    xr.testing.assert_identical(workbench.ranking, ranked.sel(**kept))
    assert not workbench.ranking.in_best_set.any()


def test_groups_leave_out_subjects_without_one(explore, pbc):
    result = explore(pbc, by="trt").result
    assert result.n.sel(biomarker="bili", outcome="death").values.tolist() == [158, 154]


def test_a_subgroup_can_avoid_missing_weights(explore, pbc):
    workbench = explore(pbc, weights="trt")
    assert workbench.result is None
    assert "is missing" in workbench.error
    workbench.subgroup = {"trt": (None, None)}
    assert workbench.result.attrs["subjects"] == 312


def test_an_error_clears_every_result_until_it_is_mended(explore, pbc):
    workbench = explore(pbc)
    assert workbench.fit is not None and workbench.power is not None
    workbench.subgroup = {"age": (200, None)}
    assert [workbench.result, workbench.ranking, workbench.fit, workbench.power] == [None] * 4
    assert workbench.error == "No subject is in the subgroup age: from 200."
    workbench.subgroup = {}
    assert workbench.result is not None and workbench.error == ""


def test_the_result_and_the_selection_can_be_observed(explore, pbc):
    workbench, results, pairs = explore(pbc), [], []
    first = workbench.result
    workbench.observe(results.append, "result")
    workbench.observe(lambda change: pairs.append(change.new), "pair")
    workbench.update(horizon=1000, method="harrell", pair=["chol", "bili"])
    workbench.settle()
    workbench.sort = "name"
    (change,) = results
    assert change.old is first and change.new is workbench.result
    assert pairs == [("chol", "bili")]


def test_an_observer_of_a_setting_reads_the_new_result(explore, pbc):
    workbench, seen = explore(pbc), []
    workbench.observe(lambda change: seen.append(workbench.result.attrs["method"]), "method")
    workbench.method = "harrell"
    assert seen == ["harrell"]


def test_changes_from_several_threads_end_in_the_right_result(explore, pbc):
    workbench = explore(pbc, tab="Pairs")
    assert workbench.widget.panels["Pairs"]

    def change(name, values):
        for value in values:
            setattr(workbench, name, value)

    changes = {"horizon": range(500, 3001, 100), "ties": ["half", "strict"] * 10}
    threads = [threading.Thread(target=change, args=each) for each in changes.items()]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert (workbench.result.attrs["horizon"], workbench.result.attrs["ties"]) == ("3000", "strict")
    assert workbench.widget.panels["Pairs"].status.error == ""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"markers": ["bilirubin"]}, "no biomarker 'bilirubin'"),
        ({"outcome": "deth"}, "Did you mean 'death'"),
        ({"pair": ("bili", "bili")}, "two different markers"),
        ({"subgroup": {"sex": ["F"]}}, "No subject has 'F' for 'sex'"),
        ({"subgroup": {"sex": ("f", "m")}}, "categories as a list"),
        ({"horizon": [100, 200]}, "one horizon"),
        ({"horizon": -1}, "zero or more"),
        ({"method": "uno"}, "must be one of"),
        ({"direction": {"bili": 2}}, "must be"),
        ({"by": ["sex", "trt"]}, "one covariate"),
        ({"horizons": 5}, "Did you mean 'horizon'"),
    ],
)
def test_a_refused_setting_changes_nothing(explore, pbc, settings, message):
    workbench = explore(pbc)
    with pytest.raises((ValueError, TypeError), match=message):
        workbench.update(ties="strict", **settings)
    assert workbench.options() == {}


def test_new_data_clears_the_choices_that_named_the_old(explore, pbc):
    workbench = explore(pbc, by="sex", pair=("bili", "chol"), horizon=900, method="harrell")
    workbench.data = data = cw.examples.flchain()
    xr.testing.assert_identical(workbench.result, cw.compare(data, method="harrell"))
    assert workbench.pair is None


def test_a_finished_result_can_be_set_and_looked_through(explore, pbc):
    workbench, result = explore(cw.examples.flchain()), cw.compare(pbc, by="sex")
    workbench.result = result
    assert workbench.data is None and workbench.result is result
    workbench.update(group="m", outcome="stage", pair=("chol", "bili"), tab="Pairs")
    sentence = cw.sentence(result, "chol", "bili", "stage", group="m")
    assert html.escape(sentence) in workbench.widget.panels["Pairs"].card.html
    with pytest.raises(ValueError, match="result of cw.compare"):
        workbench.result = pbc


def test_rows_follow_the_sort_the_search_and_the_filter(explore, pbc):
    workbench = explore(pbc, outcome="stage", only="best")
    ranking = workbench.ranking.sel(outcome="stage").sortby("rank")
    assert rows(Selection.of(workbench)) == ranking.biomarker[ranking.in_best_set].values.tolist()
    workbench.update(only="all", search="AL", sort="name")
    assert rows(Selection.of(workbench)) == ["albumin", "alk.phos"]
    workbench.update(only="informative", search="", outcome="stage")
    assert set(rows(Selection.of(workbench))) == set(ranking.biomarker[ranking.c_low > 0.5].values)


def test_a_picked_marker_starts_the_regression_and_never_replaces_its_terms(explore, pbc):
    workbench = explore(pbc, pair=("ast", "trig"))
    before = workbench.fit
    assert (before.predictor.item(), before.response.item()) == ("ast", "stage")
    workbench.update(marker="chol", outcome="death")
    assert workbench.fit is before
    assert Selection.of(workbench).pair == ("chol", "bili")


def test_chunked_and_hand_built_data(explore):
    random = np.random.default_rng(0)
    data = xr.Dataset(
        {
            "marker": (("subject", "biomarker"), random.normal(size=(60, 3))),
            "response": (("subject", "outcome"), random.normal(size=(60, 2))),
        }
    )
    workbench = explore(data.chunk(biomarker=2))
    xr.testing.assert_allclose(workbench.result.delta, cw.compare(data).delta)
    workbench.widget.panels["Overview"].table.handlers["pick"](marker="2", outcome="1")
    assert (workbench.marker, workbench.outcome) == (2, 1)


def test_no_two_tabs_have_a_setting_of_one_name():
    names = [*SHARED, *(name for tab in TABS.values() for name in tab.settings)]
    assert sorted(names) == sorted(set(names))
