"""Only what is on show is computed, and a pair that is tested alone says so."""

import threading

import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.analysis.concordance import parts
from concordwidgets.widgets.model.selection import Selection
from tests.widgets.pointing import choose, opened, text


@pytest.fixture
def calls(monkeypatch):
    """The analyses that have been started, each with its number of markers."""
    made = []

    def noted(name, function):
        def analysis(data, progress=None, **options):
            made.append((name, data.sizes["biomarker"]))
            return function(data, progress=progress, **options)

        return analysis

    for name in ("concordance", "rank", "compare", "added_value"):
        monkeypatch.setattr(cw, name, noted(name, getattr(cw, name)))
    return made


def test_a_hidden_tab_costs_nothing(explore, pbc, calls):
    workbench = explore(pbc)
    opened(workbench)
    assert calls == [("concordance", 9), ("rank", 9)]
    workbench.tab = "Added value"
    opened(workbench)
    workbench.tab = "Pairs"
    opened(workbench)
    calls.clear()
    workbench.method = "harrell"
    assert workbench.result.attrs["method"] == "harrell"
    assert [call for call in calls if call[1] == 9] == [("compare", 9)]


@pytest.mark.parametrize(
    ("tab", "analysis"), [("Overview", "rank"), ("Added value", "added_value")]
)
def test_work_goes_on_behind_another_tab_until_it_is_out_of_date(
    explore, pbc, monkeypatch, tab, analysis
):
    release = threading.Event()
    monkeypatch.setattr(cw, analysis, lambda data, **options: release.wait())
    workbench = explore(pbc, tab=tab)
    assert workbench.widget and workbench.scheduler.analysis.wait()
    job = workbench.scheduler.jobs_of(tab)[-1]
    workbench.tab = "Data"
    assert job.pending
    workbench.horizon = 1000
    assert not job.pending
    release.set()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"horizon": {"death": 1500}, "subgroup": {"sex": ["f"]}},
        {"direction": {"chol": 1, "ast": 1}, "by": "sex"},
        {"adjust": ["age", "bili"], "missing": "complete"},
        {"adjust": "bili"},
    ],
)
def test_a_pair_tested_alone_is_the_same_pair(explore, pbc, monkeypatch, options):
    pair = {"biomarker": "chol", "versus": "albumin", "outcome": "death"}
    together = explore(pbc, **options).result.sel(pair)
    monkeypatch.setattr(parts, "MOST_IN_ALL_PAIRS", 5)
    workbench = explore(pbc, pair=("chol", "albumin"), **options)
    assert "delta" not in workbench.result
    alone = Selection.of(workbench).compare_pair("pair").run().sel(pair)
    names = ["delta", "delta_se", "p", "pair_n", "direction", "direction_declared"]
    xr.testing.assert_allclose(alone[names], together[names])


def test_too_many_pairs_leave_one_with_the_size_of_its_family(explore, pbc, monkeypatch, calls):
    monkeypatch.setattr(parts, "MOST_PAIRWISE_WORK", 10_000)
    workbench = explore(pbc, tab="Pairs", pair=("bili", "chol"))
    choose(panel := opened(workbench), "Against", "copper")
    card = text(opened(workbench).card)
    assert panel.matrix.shown is None and ("compare", 9) not in calls
    p = cw.compare(pbc).p.sel(biomarker="bili", versus="copper", outcome="death").item()
    assert "not corrected" in card and "Holm" not in card
    assert f"for all 72 tests: p = {72 * p:.2f}" in card
    assert "cw.compare(two" in workbench.code()
    workbench.update(versus="bili", markers=["chol", "ast"], pair=None)
    assert workbench.result.delta.shape[:2] == (2, 1)
    assert Selection.of(workbench).pair == ("ast", "bili")
    workbench.update(versus=None, missing="available")
    assert workbench.result.attrs["family_size"] == 72
